//! The operator traits. The lowering does arithmetic on scalars itself, so their impls are empty.

use std::ops;

use crate::device;
use crate::frontend::form::Value;

macro_rules! binary {
    ($($name:ident $method:ident $op:tt $assign_name:ident $assign:ident $assign_op:tt $types:tt)*) => {$(
        #[device(__mirror)]
        #[diagnostic::on_unimplemented(
            message = "this operator on `{Self}` and `{Rhs}` cannot be used in device code",
            note = "put `#[device]` on its `impl`"
        )]
        pub trait $name<Rhs: Value = Self>: ops::$name<Rhs, Output: Value> + Value + Sized {
            fn $method(self, other: Rhs) -> Self::Output {
                self $op other
            }
        }

        #[device(__mirror)]
        #[diagnostic::on_unimplemented(
            message = "this operator on `{Self}` and `{Rhs}` cannot be used in device code",
            note = "put `#[device]` on its `impl`"
        )]
        pub trait $assign_name<Rhs: Value = Self>: ops::$assign_name<Rhs> + Value + Sized {
            fn $assign(&mut self, other: Rhs) {
                *self $assign_op other;
            }
        }

        scalars!($name $assign_name $types);
    )*};
}

macro_rules! scalars {
    ($name:ident $assign:ident shift) => {
        scalars!(@shift $name $assign u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
    };
    ($name:ident $assign:ident [$($more:ty)*]) => {
        scalars!(@same $name $assign u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize $($more)*);
    };
    (@same $name:ident $assign:ident $($ty:ty)*) => {$(
        impl $name for $ty {}
        impl $name<&$ty> for $ty {}
        impl $name<$ty> for &$ty {}
        impl $name<&$ty> for &$ty {}
        impl $assign for $ty {}
        impl $assign<&$ty> for $ty {}
    )*};
    (@shift $name:ident $assign:ident $($ty:ty)*) => {$(
        impl<Amount: Value> $name<Amount> for $ty where $ty: ops::$name<Amount, Output = $ty> {}
        impl<'a, Amount: Value> $name<Amount> for &'a $ty where &'a $ty: ops::$name<Amount, Output = $ty> {}
        impl<Amount: Value> $assign<Amount> for $ty where $ty: ops::$assign<Amount> {}
    )*};
}

binary! {
    Add add + AddAssign add_assign += [f32 f64]
    Sub sub - SubAssign sub_assign -= [f32 f64]
    Mul mul * MulAssign mul_assign *= [f32 f64]
    Div div / DivAssign div_assign /= [f32 f64]
    Rem rem % RemAssign rem_assign %= [f32 f64]
    BitAnd bitand & BitAndAssign bitand_assign &= [bool]
    BitOr bitor | BitOrAssign bitor_assign |= [bool]
    BitXor bitxor ^ BitXorAssign bitxor_assign ^= [bool]
    Shl shl << ShlAssign shl_assign <<= shift
    Shr shr >> ShrAssign shr_assign >>= shift
}

macro_rules! unary {
    ($($name:ident $method:ident $op:tt [$($ty:ty)*])*) => {$(
        #[device(__mirror)]
        #[diagnostic::on_unimplemented(
            message = "this operator on `{Self}` cannot be used in device code",
            note = "put `#[device]` on its `impl`"
        )]
        pub trait $name: ops::$name<Output: Value> + Value + Sized {
            fn $method(self) -> Self::Output {
                $op self
            }
        }

        $(impl $name for $ty {} impl $name for &$ty {})*
    )*};
}

unary! {
    Neg neg - [i8 i16 i32 i64 i128 isize f32 f64]
    Not not ! [u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool]
}

#[device(__mirror)]
pub trait Index<I: Value>: ops::Index<I, Output: Value> + Value {
    fn index(&self, index: I) -> &Self::Output;

    /// What `[..]` calls: a method of the user's may hide `index`.
    fn index_operator(&self, index: I) -> &Self::Output {
        self.index(index)
    }
}

#[device(__mirror)]
pub trait IndexMut<I: Value>: ops::IndexMut<I> + Index<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output;

    fn index_mut_operator(&mut self, index: I) -> &mut Self::Output {
        self.index_mut(index)
    }
}
