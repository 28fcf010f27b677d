//! What `std` knows of an iterator's type. It chooses by that how `zip`, `take` and `fuse` work,
//! and closures with effects can tell.

use std::cell::Cell;
use std::iter::FusedIterator;
use std::marker::PhantomData;

use crate::device;

#[device(__model)]
#[derive(Clone, Copy, Debug)]
pub struct Markers {
    /// It may run a closure or a method of the user's.
    pub(super) has_effects: bool,
    /// Its `size_hint` is exact.
    pub(super) has_trusted_len: bool,
    /// It has `item_of_indexed`, which `zip` and a fold of `take` use in place of `next`.
    pub(super) is_indexed: bool,
    /// It is indexed or, like the items of an array, is so for a fold of `zip`.
    pub(super) is_indexed_in_folds: bool,
    pub(super) has_at_most_one: bool,
    /// Nothing can tell by which methods its items are taken, a `None` is final, and it has at most
    /// 2⁶⁴ items. An adaptor then calls it in one place, so code grows only linearly with a chain.
    pub(super) is_plain: bool,
    /// It is plain, has no effects, and has `advance`. `skip` and `step_by` then move its front at
    /// once, and need no state of their own.
    pub(super) can_advance: bool,
    /// It can advance, is indexed, and has `truncate`, which does the same for `take`.
    pub(super) can_truncate: bool,
    /// It advances through a `rev`, whose `nth` then finds an item with less ado than `next` does.
    pub(super) is_reversed: bool,
    /// All that it takes its items from are ranges with an end, slices or arrays.
    pub(crate) is_finite: bool,
}

impl Markers {
    pub(super) const UNKNOWN: Self = Self::NO_EFFECTS.with_effects();
    pub(super) const NO_EFFECTS: Self = Self {
        has_effects: false,
        has_trusted_len: false,
        is_indexed: false,
        is_indexed_in_folds: false,
        has_at_most_one: false,
        is_plain: false,
        can_advance: false,
        can_truncate: false,
        is_reversed: false,
        is_finite: false,
    };
    pub(super) const TRUSTED_LEN: Self = Self { has_trusted_len: true, ..Self::NO_EFFECTS };
    pub(super) const FINITE: Self = Self { is_finite: true, ..Self::TRUSTED_LEN };
    pub(super) const INDEXED: Self = Self {
        is_indexed: true,
        is_indexed_in_folds: true,
        can_truncate: true,
        ..Self::FINITE.advancing()
    };

    pub(super) const fn with_effects(self) -> Self {
        Self { has_effects: true, can_advance: false, can_truncate: false, ..self }
    }

    pub(super) const fn advancing(self) -> Self {
        Self { is_plain: true, can_advance: true, ..self }
    }

    /// For an adaptor that calls a closure, and of which nothing else is known.
    pub(super) const fn watched(self) -> Self {
        Self { is_plain: self.is_plain, is_finite: self.is_finite, ..Self::UNKNOWN }
    }

    /// For an adaptor that passes on some of the items, as a closure says.
    pub(super) const fn filtered(self) -> Self {
        Self { has_at_most_one: self.has_at_most_one, ..self.watched() }
    }

    pub(super) const fn only_effects(self) -> Self {
        Self { has_effects: self.has_effects, is_finite: self.is_finite, ..Self::NO_EFFECTS }
    }

    pub(super) const fn only_effects_and_len(self) -> Self {
        Self { has_trusted_len: self.has_trusted_len, ..self.only_effects() }
    }

    /// For an adaptor over two iterators.
    pub(super) const fn joined(self, other: Self) -> Self {
        Self {
            has_effects: self.has_effects || other.has_effects,
            has_trusted_len: self.has_trusted_len && other.has_trusted_len,
            is_indexed: self.is_indexed && other.is_indexed,
            is_indexed_in_folds: self.is_indexed_in_folds && other.is_indexed_in_folds,
            has_at_most_one: false,
            is_plain: self.is_plain && other.is_plain && !self.has_effects && !other.has_effects,
            can_advance: self.can_advance && other.can_advance,
            is_reversed: self.is_reversed || other.is_reversed,
            can_truncate: self.can_truncate && other.can_truncate,
            is_finite: self.is_finite && other.is_finite,
        }
    }
}

/// Its default, which the host computes, says whether `I` is a `FusedIterator`.
#[device(__model)]
pub(super) struct IsFused<I>(pub(super) bool, PhantomData<I>);

impl<I> Default for IsFused<I> {
    /// Only `std` can ask that of any type: its `fuse` polls such an iterator even after the end.
    fn default() -> Self {
        struct Empty<'a, I>(&'a Cell<u32>, PhantomData<I>);

        impl<I: FusedIterator> FusedIterator for Empty<'_, I> {}

        impl<I> Iterator for Empty<'_, I> {
            type Item = ();

            fn next(&mut self) -> Option<()> {
                self.0.update(|polls| polls + 1);
                None
            }
        }

        let polls = Cell::new(0);
        let mut fused = Empty::<I>(&polls, PhantomData).fuse();
        fused.next();
        fused.next();
        Self(polls.get() == 2, PhantomData)
    }
}
