//! Tells generated code what holds where it stands: whether an operator's trait is in scope, and
//! whether a type has a description.

use std::ops;

use super::{Slot, TyFn, Value, VariantRef};

/// `Probe.add(Probe)` is a `Probe` if `Add` is in scope, and `()` if not.
#[derive(Debug)]
pub struct Probe;

macro_rules! operators {
    ($($name:ident $method:ident($($rhs:ty)?))*) => {$(
        impl ops::$name for Probe {
            type Output = Self;

            fn $method(self $(, _: $rhs)?) -> Self {
                self
            }
        }

        impl Probe {
            pub fn $method(&self $(, _: $rhs)?) {}
        }
    )*};
}

operators! {
    Add add(Self) Sub sub(Self) Mul mul(Self) Div div(Self) Rem rem(Self) Shl shl(Self) Shr shr(Self)
    BitAnd bitand(Self) BitOr bitor(Self) BitXor bitxor(Self) Neg neg() Not not()
}

pub trait Answer {
    const IS_OPERATOR: bool;
}

impl Answer for Probe {
    const IS_OPERATOR: bool = true;
}

impl Answer for () {
    const IS_OPERATOR: bool = false;
}

pub const fn is_operator<A: Answer>(_: &impl Fn() -> A) -> bool {
    A::IS_OPERATOR
}

/// A bound that every type meets, or none.
pub trait Provided<const CONDITION: bool> {}

impl<T> Provided<true> for T {}

impl<T: Value> Slot<T> {
    /// The type's description, unless it is a closure, given [`IsNoValue`].
    #[inline(always)]
    pub fn ty_if_value(self) -> Option<TyFn> {
        Some(T::ty)
    }
}

pub trait IsNoValue<T> {
    fn ty_if_value(&self) -> Option<TyFn> {
        None
    }

    fn variant(&self, spelled: VariantRef, _: fn(&T) -> bool) -> VariantRef {
        spelled
    }
}

impl<T> IsNoValue<T> for Slot<T> {}
