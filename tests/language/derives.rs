//! Derived comparisons and clones, with and without `#[device]` on the type.

use std::cmp::Ordering;

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

macro_rules! levels {
    ($($name:ident $repr:ident: $first:expr, $second:expr, $third:expr;)*) => {$(
        #[device]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[repr($repr)]
        enum $name {
            A = $first,
            B = $second,
            C = $third,
        }

        #[device]
        impl $name {
            fn compared(t: usize) -> (i8, bool, bool, u64) {
                let all = [Self::A, Self::B, Self::C];
                let (a, b) = (all[t % 3], all[t / 3 % 3]);
                (a.cmp(&b) as i8, a < b, a == b, a.max(b) as u64)
            }
        }
    )*};
}

levels! {
    Unsigned u64: u64::MAX, 0, 1 << 63;
    Signed i64: 0, i64::MIN, i64::MAX;
    Wide i128: 1 << 64, 0, -(1 << 100);
    Narrow u8: 255, 128, 127;
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(usize)]
#[derive(DeviceCopy)]
#[allow(clippy::enum_clike_unportable_variant)]
enum Depth {
    Bottomless = usize::MAX,
    Shallow = 2,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(test, derive(DeviceCopy))]
struct Spot {
    at: [f32; 2],
    depth: Option<Depth>,
}

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
enum Mark {
    Nothing,
    Number(u8),
    Place(Spot),
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceCopy)]
enum Hollow {
    Round(),
    Curly {},
    Bare,
}

/// Its total order is the reverse of its partial one.
#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
struct Contrary(usize);

#[device]
#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for Contrary {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, std::cmp::PartialOrd, Ord)]
enum Entry<T> {
    Blank,
    Filled(T, usize),
}

#[device]
fn mark(n: usize) -> Mark {
    let depth = [None, Some(Depth::Shallow), Some(Depth::Bottomless)][n % 3];
    match n % 8 {
        0 => Mark::Nothing,
        1 | 2 => Mark::Number(n as u8),
        3 => Mark::Place(Spot { at: [0.0, f32::NAN], depth }),
        _ => Mark::Place(Spot { at: [if n < 6 { 0.0 } else { -0.0 }, 1.0], depth }),
    }
}

same_as_rust! {
    fn discriminants_of_every_width_keep_their_order(t) -> [(i8, bool, bool, u64); 4] {
        [Unsigned::compared(t), Signed::compared(t), Wide::compared(t), Narrow::compared(t)]
    }

    fn an_enum_without_fields_is_ordered_without_the_attribute(t) -> [bool; 4] {
        let all = [Depth::Bottomless, Depth::Shallow];
        let (a, b) = (all[t % 2], all[t / 2 % 2]);
        [a < b, a <= b, &a > &b, a >= b]
    }

    fn equality_needs_no_attribute(t) -> [bool; 3] {
        let (a, b) = (mark(t % 8), mark(t / 8));
        assert_ne!(mark(1).clone() == a, mark(1) != a);
        [a == b, &a != &b, Some((a, 1)) == Some((b, 1))]
    }

    fn variants_with_empty_lists_of_fields_are_numbered(t) -> (usize, bool) {
        let hollow = [Hollow::Round(), Hollow::Curly {}, Hollow::Bare][t % 3];
        (hollow as usize, hollow < Hollow::Curly {})
    }

    fn a_derived_total_order_is_that_of_the_fields(t) -> (i8, Option<i8>) {
        let entry = |n: usize| if n == 0 { Entry::Blank } else { Entry::Filled(Contrary(n / 2), n) };
        let (a, b) = (entry(t % 6), entry(t / 6));
        (a.cmp(&b) as i8, a.partial_cmp(&b).map(|order| order as i8))
    }
}

#[test]
fn an_order_that_only_the_host_has_is_refused() {
    #[derive(Clone, Copy, PartialEq, DeviceCopy)]
    enum Medal {
        Gold,
        Silver,
    }
    impl PartialOrd for Medal {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (*other as u8).partial_cmp(&(*self as u8))
        }
    }
    #[kernel]
    fn run(out: &mut [bool]) {
        out[0] = Medal::Gold > Medal::Silver;
    }
    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, run), ErrorKind::Unsupported, &["`PartialOrd` of its own"]);
    });
}

#[test]
fn a_clone_that_is_no_copy_is_refused() {
    #[derive(Copy, DeviceCopy)]
    struct Draft(u8, bool);
    #[allow(clippy::non_canonical_clone_impl)]
    impl Clone for Draft {
        fn clone(&self) -> Self {
            Self(self.0, false)
        }
    }
    #[device]
    #[derive(Clone)]
    struct Folder(Draft);
    #[kernel]
    fn run<const WAY: u8>(out: &mut [Draft]) {
        let draft = out[0];
        match WAY {
            0 => out[0] = draft.clone(),
            1 => out[0] = [draft; 2].clone()[1],
            2 => out.fill(draft),
            3 => out[0] = [draft].iter().cloned().next().unwrap(),
            4 => out[0] = Some(&draft).cloned().unwrap(),
            5 => out[0] = std::iter::repeat(draft).next().unwrap(),
            _ => out[0] = Folder(draft).clone().0,
        }
    }
    each_engine(|gpu| {
        for kernel in [run::<0>, run::<1>, run::<2>, run::<3>, run::<4>, run::<5>, run::<6>] {
            let refused = outputs(gpu, 1, kernel).map(drop);
            assert_error(refused, ErrorKind::Unsupported, &["more than copy"]);
        }
    });
}

#[device]
struct Reciprocal(usize);

#[device]
impl PartialEq for Reciprocal {
    fn eq(&self, other: &Self) -> bool {
        10 / self.0 == 10 / other.0
    }
}

#[device]
#[derive(PartialEq)]
struct Tagged(#[cfg(false)] String, Reciprocal, #[cfg(test)] u32);

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceCopy)]
enum Level {
    #[cfg(false)]
    Never,
    Low,
    #[cfg(true)]
    High,
}

same_as_rust! {
    fn a_derived_equality_starts_with_the_plain_numbers(t) -> bool {
        Tagged(Reciprocal(t), t as u32) == Tagged(Reciprocal(7), 6)
    }

    fn fields_and_variants_may_be_conditional(t) -> bool {
        [Level::Low, Level::High][t % 2] < Level::High
    }
}
