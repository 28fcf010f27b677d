//! The types that device code can hold, and their constants.

use std::array::TryFromSliceError;
use std::cell::Cell;
use std::cmp::Ordering;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::num::TryFromIntError;
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};
use std::sync::Arc;

use super::Ty;
use crate::ir::Scalar;

/// A type that a thread can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "this type exists only on the host",
    note = "give your own struct or enum `#[derive(Clone, Copy, DeviceCopy)]`, or `#[device]` if \
            it holds references; use arrays and slices for `Vec`"
)]
pub trait Value {
    #[doc(hidden)]
    fn ty() -> Ty;
    #[doc(hidden)]
    fn constant(&self) -> Constant;
}

/// A value that the host computed. Its type says what the parts are.
#[derive(Clone, Debug)]
pub enum Constant {
    Bits(u64),
    /// A variant's index and its fields, or 0 and the elements of an array or a slice.
    Fields(usize, Vec<Constant>),
    Ref(Box<Constant>),
    Text(String),
    /// A closure, which exists only in device code.
    Unknown,
}

impl Constant {
    pub fn fields(variant: usize, fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Fields(variant, fields.into_iter().collect())
    }
}

/// Stands for the type of a closure.
#[derive(Debug)]
pub struct Opaque;

macro_rules! values {
    ($([$($generics:tt)*] $ty:ty: $described:expr, |$this:pat_param| $constant:expr;)*) => {$(
        impl<$($generics)*> Value for $ty {
            fn ty() -> Ty {
                $described
            }
            fn constant(&self) -> Constant {
                let $this = self;
                $constant
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty: $scalar:ident),*) => {
        values!($([] $ty: Ty::Scalar(Scalar::$scalar), |v| Constant::Bits(*v as u64);)*);
    };
}

integers!(bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, isize: I64);
integers!(u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);

fn half_ty(name: &'static str) -> Ty {
    Ty::declared(name, 0, 1, &[("", 0, &[("bits", u16::ty)])])
}

/// A type that refers to itself would otherwise be described without end.
fn reference(target: fn() -> Ty, mutable: bool) -> Ty {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let target = if depth < 8 { target() } else { Ty::Opaque };
    DEPTH.set(depth);
    Ty::Ref(Arc::new(target), mutable)
}

fn elements<T: Value>(items: &[T]) -> Constant {
    Constant::fields(0, items.iter().map(T::constant))
}

values! {
    [] f32: Ty::Scalar(Scalar::F32), |v| Constant::Bits(v.to_bits().into());
    [] f64: Ty::Scalar(Scalar::F64), |v| Constant::Bits(v.to_bits());
    [] half::f16: half_ty("std::f16"), |v| Constant::fields(0, [v.to_bits().constant()]);
    [] half::bf16: half_ty("std::bf16"), |v| Constant::fields(0, [v.to_bits().constant()]);
    [] str: Ty::Str, |v| Constant::Text(v.to_owned());
    [] Opaque: Ty::Opaque, |_| Constant::Unknown;
    [T: ?Sized] PhantomData<T>: Ty::tuple([]), |_| Constant::fields(0, []);
    [T: Value] [T]: Ty::Slice(Arc::new(T::ty())), |v| elements(v);
    [T: Value, const N: usize] [T; N]: Ty::Array(Arc::new(T::ty()), N), |v| elements(v);
    [T: Value + ?Sized] &T: reference(T::ty, false), |v| Constant::Ref(Box::new(T::constant(v)));
    [T: Value + ?Sized] &mut T: reference(T::ty, true), |_| Constant::Unknown;
    [T: Value] Option<T>:
        Ty::declared("std::Option", 1, 1, &[("None", 0, &[]), ("Some", 1, &[("0", T::ty)])]),
        |v| Constant::fields(v.is_some().into(), v.iter().map(T::constant));
    [T: Value, E: Value] Result<T, E>:
        Ty::declared("std::Result", 1, 1, &[("Err", 0, &[("0", E::ty)]), ("Ok", 1, &[("0", T::ty)])]),
        |v| Constant::fields(v.is_ok().into(), [v.as_ref().map_or_else(E::constant, T::constant)]);
    [] Ordering:
        Ty::declared("std::Ordering", 1, 1, &[("Less", -1, &[]), ("Equal", 0, &[]), ("Greater", 1, &[])]),
        |v| Constant::fields((*v as isize + 1) as usize, []);
    [T: Value + PartialOrd] RangeInclusive<T>:
        Ty::declared("std::RangeInclusive", 0, 1, &[("", 0, &[("start", T::ty), ("end", T::ty), ("exhausted", bool::ty)])]),
        |v| Constant::fields(0, [v.start().constant(), v.end().constant(), matches!(v.end_bound(), Bound::Excluded(_)).constant()]);
}

macro_rules! units {
    ($($name:ident)*) => {
        values!($([] $name:
            Ty::declared(concat!("std::", stringify!($name)), 0, 1, &[("", 0, &[])]),
            |_| Constant::fields(0, []);)*);
    };
}

units!(RangeFull Infallible TryFromIntError TryFromSliceError);

macro_rules! ranges {
    ($($name:ident { $($field:ident),* })*) => {
        values!($([T: Value] $name<T>:
            Ty::declared(concat!("std::", stringify!($name)), 0, 1, &[("", 0, &[$((stringify!($field), T::ty)),*])]),
            |v| Constant::fields(0, [$(v.$field.constant()),*]);)*);
    };
}

ranges!(Range { start, end } RangeFrom { start } RangeTo { end } RangeToInclusive { end });

/// Calls `$each!` with the type parameters and the field numbers of tuples up to 12.
macro_rules! for_tuples {
    ($each:ident) => {
        $each!();
        $each!(A 0);
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9, L 10);
        $each!(A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9, L 10, M 11);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple {
    ($($name:ident $at:tt),*) => {
        values!([$($name: Value),*] ($($name,)*):
            Ty::tuple([$($name::ty()),*]), |_v| Constant::fields(0, [$(_v.$at.constant()),*]););
    };
}

for_tuples!(tuple);
