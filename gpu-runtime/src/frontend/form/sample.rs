//! Values made up on the host, to ask the host's own code what rustc does not say.

use super::{Slot, Ty, Value, VariantRef};

/// How many values of a type, or of one variant, are tried.
pub(super) const ROUNDS: u64 = 64;
/// No value of more bytes than a thread can hold is made, and only two of more than `SMALL`.
pub(super) const LARGEST: usize = 512 << 10;
const SMALL: usize = 4 << 10;
/// A type may refer to itself.
const MOST_REFERENCES: u32 = 4;

/// Decides the parts of one value. Round 0 gives zeros, and the others small and large numbers.
#[derive(Debug)]
pub struct Sampler {
    random: Option<fastrand::Rng>,
    /// The variant of the outermost enum.
    variant: Option<usize>,
    references: u32,
}

impl Sampler {
    pub(super) fn value<T: Value>(round: u64, variant: Option<usize>) -> Option<Box<T>> {
        let random = (round > 0).then(|| fastrand::Rng::with_seed(round));
        Self { random, variant, references: 0 }.unless_too_large()
    }

    fn unless_too_large<T: Value + ?Sized>(&mut self) -> Option<Box<T>> {
        if T::ty().layout().size > LARGEST { None } else { T::sample(self) }
    }

    pub(super) fn bits(&mut self) -> u64 {
        self.random.as_mut().map_or(0, |random| random.u64(..) >> [0, 56, 62][random.usize(..3)])
    }

    /// One of an enum's `count` variants.
    pub fn variant(&mut self, count: usize) -> usize {
        self.variant.take().unwrap_or_else(|| self.bits() as usize % count)
    }

    /// What a reference points at, which is never freed.
    pub(super) fn target<'a, T: Value + ?Sized>(&mut self) -> Option<&'a mut T> {
        if self.references == MOST_REFERENCES {
            return None;
        }
        self.references += 1;
        let target = self.unless_too_large::<T>().map(Box::leak);
        self.references -= 1;
        target
    }
}

impl<T: Value> Slot<T> {
    /// The variant that a pattern names, where `is_it` matches that pattern. Under `use … as`,
    /// its spelling may be that of another, so it is `spelled` only if no value can tell.
    pub fn variant(self, spelled: VariantRef, is_it: fn(&T) -> bool) -> VariantRef {
        if !T::IS_ENUM {
            return VariantRef::Index(0);
        }
        find_variant(&T::ty(), spelled, &|round, variant| {
            Sampler::value::<T>(round, Some(variant)).map(|value| is_it(&value))
        })
    }
}

fn find_variant(
    ty: &Ty,
    spelled: VariantRef,
    matches: &dyn Fn(u64, usize) -> Option<bool>,
) -> VariantRef {
    let Some(adt) = ty.adt() else { return VariantRef::Unknown };
    let (likely, mut without_values) = (adt.variant(spelled), Vec::new());
    for variant in likely.into_iter().chain(0..adt.variants.len()) {
        match (0..ROUNDS).find_map(|round| matches(round, variant)) {
            Some(true) => return VariantRef::Index(variant),
            Some(false) => {}
            None if Some(variant) == likely => return spelled,
            None => without_values.push(variant),
        }
    }
    match without_values[..] {
        [only] => VariantRef::Index(only),
        _ => VariantRef::Unknown,
    }
}

/// Whether the host's `clone` gives back each value that is tried. Rust asks that of a `Copy`
/// type, but does not enforce it, and nothing tells a derived impl from another.
#[must_use]
pub fn clones_as_copy<T: Value + Clone>() -> bool {
    if T::ty().scalar().is_some() {
        return true;
    }
    let rounds = if size_of::<T>() > SMALL { 2 } else { ROUNDS };
    let mut values = (0..rounds).filter_map(|round| Sampler::value::<T>(round, None));
    values.all(|value| T::clone(&value).constant() == value.constant())
}
