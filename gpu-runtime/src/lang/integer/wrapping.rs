//! `Wrapping`, `Saturating` and `Reverse`.

use std::cmp::{Ordering, Reverse};
use std::num::{Saturating, Wrapping};
// Under these names the macro does not ask for the mirrors, which are being defined here.
use std::{iter as host_iter, ops as host};

use super::Integer;
use crate::device;
use crate::lang::primitives::convert;

/// What stands for a `T` to the right of an operator: a `T`, a wrapped one, or a reference to either.
#[device(__model)]
pub trait Operand<T>: Sized {
    fn unwrapped(self) -> T;
}

macro_rules! operands {
    ($($ty:ty: |$value:ident| $unwrapped:expr;)*) => {$(
        #[device(__model)]
        impl<'a, T: Integer> Operand<T> for $ty {
            fn unwrapped(self) -> T {
                let $value = self;
                $unwrapped
            }
        }
    )*};
}

operands! {
    T: |value| value;
    &'a T: |value| *value;
    Wrapping<T>: |value| value.0;
    &'a Wrapping<T>: |value| value.0;
    Saturating<T>: |value| value.0;
    &'a Saturating<T>: |value| value.0;
}

macro_rules! operators {
    ($name:ident: $($trait:ident $method:ident $assign_trait:ident $assign:ident $right:ty: |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[device(__mirror)]
        impl<T: Integer, R: Operand<$right>> $trait<R> for $name<T> where Self: host::$trait<R, Output = Self> {
            fn $method(self, other: R) -> Self {
                let ($a, $b) = (self.0, other.unwrapped());
                $name($result)
            }
        }

        #[device(__mirror)]
        impl<T: Integer, R: Operand<$right>> $assign_trait<R> for $name<T> where Self: host::$assign_trait<R> {
            fn $assign(&mut self, other: R) {
                let ($a, $b) = (self.0, other.unwrapped());
                self.0 = $result;
            }
        }
    )*};
}

operators! {
    Wrapping:
    Add add AddAssign add_assign T: |a, b| a.wrapping_add(b);
    Sub sub SubAssign sub_assign T: |a, b| a.wrapping_sub(b);
    Mul mul MulAssign mul_assign T: |a, b| a.wrapping_mul(b);
    Div div DivAssign div_assign T: |a, b| a.wrapping_div(b);
    Rem rem RemAssign rem_assign T: |a, b| a.wrapping_rem(b);
    Shl shl ShlAssign shl_assign usize: |a, b| a.wrapping_shl(convert(b));
    Shr shr ShrAssign shr_assign usize: |a, b| a.wrapping_shr(convert(b));
}

operators! {
    Saturating:
    Add add AddAssign add_assign T: |a, b| a.saturating_add(b);
    Sub sub SubAssign sub_assign T: |a, b| a.saturating_sub(b);
    Mul mul MulAssign mul_assign T: |a, b| a.saturating_mul(b);
    Div div DivAssign div_assign T: |a, b| a.saturating_div(b);
    Rem rem RemAssign rem_assign T: |a, b| a % b;
}

macro_rules! common {
    ($($name:ident $negated:ident)*) => {$(
        operators! {
            $name:
            BitAnd bitand BitAndAssign bitand_assign T: |a, b| a & b;
            BitOr bitor BitOrAssign bitor_assign T: |a, b| a | b;
            BitXor bitxor BitXorAssign bitxor_assign T: |a, b| a ^ b;
        }

        #[device(__mirror)]
        impl<T: Integer> Not for $name<T> where Self: host::Not<Output = Self> {
            fn not(self) -> Self {
                $name(!self.0)
            }
        }

        #[device(__mirror)]
        impl<T: Integer> Neg for $name<T> where Self: host::Neg<Output = Self> {
            fn neg(self) -> Self {
                $name(self.0.$negated())
            }
        }

        orders!($name, |a, b| (a, b));
    )*};
}

/// Compares what two wrappers hold, in the order that the closure gives.
macro_rules! orders {
    ($name:ident, |$a:ident, $b:ident| ($left:ident, $right:ident)) => {
        #[device(__mirror)]
        impl<T: PartialEq> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        orders!(@ $name, $a $b $left $right, lt < le <= gt > ge >=);
    };
    (@ $name:ident, $a:ident $b:ident $left:ident $right:ident, $($method:ident $op:tt)*) => {
        #[device(__mirror)]
        impl<T: PartialOrd> PartialOrd for $name<T> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                let ($a, $b) = (self, other);
                $left.0.partial_cmp(&$right.0)
            }

            $(fn $method(&self, other: &Self) -> bool {
                let ($a, $b) = (self, other);
                $left.0 $op $right.0
            })*
        }

        #[device(__mirror)]
        impl<T: Ord> Ord for $name<T> {
            fn cmp(&self, other: &Self) -> Ordering {
                let ($a, $b) = (self, other);
                $left.0.cmp(&$right.0)
            }
        }
    };
}

common!(Wrapping wrapping_neg Saturating saturating_neg);
orders!(Reverse, |a, b| (b, a));

macro_rules! totals {
    ($($trait:ident $method:ident $start:ident $step:ident)*) => {$(
        #[device(__mirror)]
        impl<T: Integer, A: Operand<T>> $trait<A> for Wrapping<T> where Self: host_iter::$trait<A> {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self {
                Wrapping(items.fold(T::$start, |total, item| total.$step(item.unwrapped())))
            }
        }
    )*};
}

totals!(Sum sum ZERO wrapping_add Product product ONE wrapping_mul);

#[device(__extends = WrappingMethods)]
impl<T: Integer> Wrapping<T> {
    fn reverse_bits(self) -> Self {
        Wrapping(self.0.reverse_bits())
    }
}

macro_rules! forwarded {
    ([$($wrapped:ident $inner:ident($($argument:ident)?))*] [$($plain:ident -> $ty:ty),*]) => {
        #[device(__extends = SaturatingMethods)]
        impl<T: Integer> Saturating<T> {
            $(fn $wrapped(self $(, $argument: u32)?) -> Self {
                Saturating(self.0.$inner($($argument)?))
            })*

            $(fn $plain(self) -> $ty {
                self.0.$plain()
            })*

            fn from_be(value: Self) -> Self {
                value.to_be()
            }

            fn from_le(value: Self) -> Self {
                value
            }
        }
    };
}

forwarded! {
    [
        rotate_left rotate_left(n) rotate_right rotate_right(n) swap_bytes swap_bytes()
        reverse_bits reverse_bits() to_be to_be() to_le to_le() pow saturating_pow(exponent)
        abs saturating_abs() signum signum()
    ] [
        count_ones -> u32, count_zeros -> u32, leading_zeros -> u32, trailing_zeros -> u32,
        is_positive -> bool, is_negative -> bool, is_power_of_two -> bool
    ]
}
