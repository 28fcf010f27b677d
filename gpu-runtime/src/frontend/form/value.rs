//! The types that device code can hold, and their constants.

use std::array::TryFromSliceError;
use std::cell::Cell;
use std::char::{CharTryFromError, TryFromCharError};
use std::cmp::{Ordering, Reverse};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::num::{FpCategory, NonZero, Saturating, TryFromIntError, Wrapping};
use std::ops::{
    Bound, ControlFlow, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo,
    RangeToInclusive,
};
use std::sync::Arc;

use super::{Copying, Facts, Sampler, Ty, TyFn};
use crate::ir::{Scalar, Spelling};
use crate::{DeviceCopy, Texture, Unified};

/// A type that a thread can hold.
///
/// # Safety
///
/// `ty` and `constant` must describe the type as it is declared.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "this type exists only on the host",
    note = "give your own struct or enum `#[derive(Clone, Copy, DeviceCopy)]`, or `#[device]` if \
            it holds references; use arrays and slices for `Vec`"
)]
pub unsafe trait Value {
    #[doc(hidden)]
    const IS_ENUM: bool = false;
    #[doc(hidden)]
    fn ty() -> Ty;
    #[doc(hidden)]
    fn constant(&self) -> Constant;
    /// Some value of the type, if one can be made up.
    #[doc(hidden)]
    fn sample(_: &mut Sampler) -> Option<Box<Self>> {
        None
    }
}

/// A [`Value`] as a function knows it that has more than a type parameter for it.
pub trait Named {}

impl<T: Named + ?Sized> Named for &T {}
impl<T: Named + ?Sized> Named for &mut T {}

/// A value that the host computed. Its type says what the parts are.
#[derive(Clone, Debug, PartialEq)]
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

/// Each row has a type, its description, its constants and perhaps its samples.
macro_rules! values {
    ($([$($generics:tt)*] $ty:ty: $described:expr, |$this:pat_param| $constant:expr
        $(, |$sampler:pat_param| $sample:expr $(, $is_enum:literal)?)?;)*) => {$(
        impl<$($generics)*> Named for $ty {}

        unsafe impl<$($generics)*> Value for $ty {
            fn ty() -> Ty {
                $described
            }
            fn constant(&self) -> Constant {
                let $this = self;
                $constant
            }
            $(
                $(const IS_ENUM: bool = $is_enum;)?
                fn sample($sampler: &mut Sampler) -> Option<Box<Self>> {
                    Some(Box::new($sample))
                }
            )?
        }
    )*};
}

macro_rules! integers {
    ($spelling:ident: $($ty:ty: $scalar:ident),*) => {
        values!($([] $ty: Ty::Scalar(Scalar::$scalar, Spelling::$spelling), |v| Constant::Bits(*v as u64), |s| s.bits() as $ty;)*);
    };
}

integers!(Plain: i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
integers!(Size: isize: I64, usize: U64);

fn half_ty(name: &'static str) -> Ty {
    Ty::declared(name, 0, 1, &[("", 0, &[("bits", u16::ty)])])
}

fn wide_ty(name: &'static str) -> Ty {
    Ty::declared(name, 0, 16, &[("", 0, &[("low", u64::ty), ("high", u64::ty)])])
}

fn wide_constant(value: u128) -> Constant {
    Constant::fields(0, [value as u64, (value >> 64) as u64].map(Constant::Bits))
}

fn wrapper_ty(name: &'static str, inner: TyFn) -> Ty {
    Ty::declared(name, 0, 1, &[("", 0, &[("0", inner)])])
}

/// A kernel has its elements.
fn unified_ty(elements: TyFn) -> Ty {
    let facts = Facts { is_passed_by_field: true, ..Facts::default() };
    Ty::declared("std::Unified", 0, 1, &[("", 0, &[("elements", elements)])]).with(facts)
}

macro_rules! non_zero {
    ($($ty:ty)*) => {
        values!($([] NonZero<$ty>: wrapper_ty("std::NonZero", <$ty>::ty),
            |v| Constant::fields(0, [v.get().constant()]), |s| Self::new(s.bits() as $ty).unwrap_or(Self::MAX);)*);
    };
}

non_zero!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

fn never_copy(ty: Ty) -> Ty {
    ty.with(Facts { copying: Copying::Never, ..Facts::default() })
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

fn sample_elements<T: Value>(sampler: &mut Sampler, len: usize) -> Option<Box<[T]>> {
    if len > super::sample::LARGEST {
        return None;
    }
    (0..len).map(|_| T::sample(sampler).map(|item| *item)).collect()
}

values! {
    [] bool: Ty::plain(Scalar::Bool), |v| Constant::Bits(u64::from(*v)), |s| s.bits() & 1 == 1;
    [] f32: Ty::plain(Scalar::F32), |v| Constant::Bits(v.to_bits().into()), |s| s.bits() as i64 as f32 / 2.0;
    [] f64: Ty::plain(Scalar::F64), |v| Constant::Bits(v.to_bits()), |s| s.bits() as i64 as f64 / 2.0;
    [] half::f16: half_ty("std::f16"), |v| Constant::fields(0, [v.to_bits().constant()]),
        |s| Self::from_bits(s.bits() as u16);
    [] half::bf16: half_ty("std::bf16"), |v| Constant::fields(0, [v.to_bits().constant()]),
        |s| Self::from_bits(s.bits() as u16);
    [] char: Ty::Scalar(Scalar::U32, Spelling::Char), |v| Constant::Bits(u64::from(*v)), |s| Self::from(s.bits() as u8);
    [] u128: wide_ty("std::u128"), |v| wide_constant(*v), |s| Self::from(s.bits()) << 64 | Self::from(s.bits());
    [] i128: wide_ty("std::i128"), |v| wide_constant(*v as u128), |s| *u128::sample(s)? as Self;
    [T: Value] Wrapping<T>: wrapper_ty("std::Wrapping", T::ty), |v| Constant::fields(0, [v.0.constant()]), |s| Self(*T::sample(s)?);
    [T: Value] Saturating<T>: wrapper_ty("std::Saturating", T::ty), |v| Constant::fields(0, [v.0.constant()]), |s| Self(*T::sample(s)?);
    [T: Value] Reverse<T>: wrapper_ty("std::Reverse", T::ty), |v| Constant::fields(0, [v.0.constant()]), |s| Self(*T::sample(s)?);
    [] FpCategory:
        Ty::declared("std::FpCategory", 1, 1, &[("Nan", 0, &[]), ("Infinite", 1, &[]), ("Zero", 2, &[]), ("Subnormal", 3, &[]), ("Normal", 4, &[])]),
        |v| Constant::fields(*v as usize, []),
        |s| [Self::Nan, Self::Infinite, Self::Zero, Self::Subnormal, Self::Normal][s.variant(5)], true;
    [B: Value, C: Value] ControlFlow<B, C>:
        Ty::declared("std::ControlFlow", 1, 1, &[("Break", 0, &[("0", B::ty)]), ("Continue", 1, &[("0", C::ty)])]),
        |v| match v { Self::Break(it) => Constant::fields(0, [it.constant()]), Self::Continue(it) => Constant::fields(1, [it.constant()]) },
        |s| if s.variant(2) == 0 { Self::Break(*B::sample(s)?) } else { Self::Continue(*C::sample(s)?) }, true;
    [T: DeviceCopy] Unified<T>: unified_ty(<&mut [T]>::ty), |_| Constant::Unknown;
    [] Opaque: Ty::Opaque, |_| Constant::Unknown;
    [T: ?Sized] PhantomData<T>: Ty::tuple([]), |_| Constant::fields(0, []), |_| Self;
    [T: Value, const N: usize] [T; N]: Ty::Array(Arc::new(T::ty()), N), |v| elements(v),
        |s| *Box::<Self>::try_from(sample_elements::<T>(s, N)?).ok()?;
    [T: Value] Option<T>:
        Ty::declared("std::Option", 1, 1, &[("None", 0, &[]), ("Some", 1, &[("0", T::ty)])]),
        |v| Constant::fields(v.is_some().into(), v.iter().map(T::constant)),
        |s| if s.variant(2) == 0 { None } else { Some(*T::sample(s)?) }, true;
    [T: Value, E: Value] Result<T, E>:
        Ty::declared("std::Result", 1, 1, &[("Err", 0, &[("0", E::ty)]), ("Ok", 1, &[("0", T::ty)])]),
        |v| Constant::fields(v.is_ok().into(), [v.as_ref().map_or_else(E::constant, T::constant)]),
        |s| if s.variant(2) == 0 { Err(*E::sample(s)?) } else { Ok(*T::sample(s)?) }, true;
    [] Ordering:
        Ty::declared("std::Ordering", 1, 1, &[("Less", -1, &[]), ("Equal", 0, &[]), ("Greater", 1, &[])]),
        |v| Constant::fields((*v as isize + 1) as usize, []), |s| s.variant(3).cmp(&1), true;
    [T: Value + PartialOrd] RangeInclusive<T>:
        never_copy(Ty::declared("std::RangeInclusive", 0, 1, &[("", 0, &[("start", T::ty), ("end", T::ty), ("exhausted", bool::ty)])])),
        |v| Constant::fields(0, [v.start().constant(), v.end().constant(), matches!(v.end_bound(), Bound::Excluded(_)).constant()]),
        |s| *T::sample(s)?..=*T::sample(s)?;
    // A kernel has its parts, and never a whole texture.
    [T: DeviceCopy, const D: usize] Texture<T, D>: Texture::<T, D>::parts_ty(), |_| Constant::Unknown;
}

impl Named for str {}

unsafe impl Value for str {
    fn ty() -> Ty {
        Ty::Str
    }

    fn constant(&self) -> Constant {
        Constant::Text(self.to_owned())
    }

    fn sample(_: &mut Sampler) -> Option<Box<Self>> {
        Some(Box::default())
    }
}

impl<T> Named for [T] {}

unsafe impl<T: Value> Value for [T] {
    fn ty() -> Ty {
        Ty::Slice(Arc::new(T::ty()))
    }

    fn constant(&self) -> Constant {
        elements(self)
    }

    fn sample(_: &mut Sampler) -> Option<Box<Self>> {
        Some(Box::default())
    }
}

unsafe impl<T: Value + ?Sized> Value for &T {
    fn ty() -> Ty {
        reference(T::ty, false)
    }

    fn constant(&self) -> Constant {
        Constant::Ref(Box::new(T::constant(self)))
    }

    fn sample(sampler: &mut Sampler) -> Option<Box<Self>> {
        Some(Box::new(sampler.target::<T>()?))
    }
}

unsafe impl<T: Value + ?Sized> Value for &mut T {
    fn ty() -> Ty {
        reference(T::ty, true)
    }

    fn constant(&self) -> Constant {
        Constant::Unknown
    }

    fn sample(sampler: &mut Sampler) -> Option<Box<Self>> {
        sampler.target::<T>().map(Box::new)
    }
}

macro_rules! units {
    ($($name:ident)*) => {
        values!($([] $name:
            Ty::declared(concat!("std::", stringify!($name)), 0, 1, &[("", 0, &[])]),
            |_| Constant::fields(0, []);)*);
    };
}

units!(RangeFull CharTryFromError TryFromCharError Infallible TryFromIntError TryFromSliceError);

macro_rules! ranges {
    ($($name:ident { $($field:ident),* } $copying:ident)*) => {
        values!($([T: Value] $name<T>:
            Ty::declared(concat!("std::", stringify!($name)), 0, 1, &[("", 0, &[$((stringify!($field), T::ty)),*])])
                .with(Facts { copying: Copying::$copying, ..Facts::default() }),
            |v| Constant::fields(0, [$(v.$field.constant()),*]),
            |s| $name { $($field: *T::sample(s)?),* };)*);
    };
}

ranges! {
    Range { start, end } Never
    RangeFrom { start } Never
    RangeTo { end } IfFieldsAre
    RangeToInclusive { end } IfFieldsAre
}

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
            Ty::tuple([$($name::ty()),*]), |_v| Constant::fields(0, [$(_v.$at.constant()),*]),
            |_s| ($(*$name::sample(_s)?,)*););
    };
}

for_tuples!(tuple);
