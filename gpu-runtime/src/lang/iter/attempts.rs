//! What `try_fold` and its like take from a closure: the types that `?` works on.

use std::ops::ControlFlow;

use super::Iterator;
use super::walks::Walk;
use crate::device;
use crate::lang::primitives::reinterpret;

#[device(__model)]
pub trait Attempt: Sized {
    type Output;

    fn success(output: Self::Output) -> Self;

    fn output(self) -> Option<Self::Output>;
}

macro_rules! attempts {
    ($([$($generics:tt)*] $ty:ty: $success:path;)*) => {$(
        #[device(__model)]
        impl<T, $($generics)*> Attempt for $ty {
            type Output = T;

            fn success(output: T) -> Self {
                $success(output)
            }

            fn output(self) -> Option<T> {
                if let $success(output) = self { Some(output) } else { None }
            }
        }
    )*};
}

attempts! {
    [] Option<T>: Some;
    [E] Result<T, E>: Ok;
    [B] ControlFlow<B, T>: ControlFlow::Continue;
}

#[device(__model)]
pub(super) fn try_each<B, R: Attempt<Output = B>, I: Iterator>(
    items: &mut I,
    mut folded: B,
    mut f: impl FnMut(B, I::Item) -> R,
) -> R {
    while let Some(item) = items.next_in_walk(Walk::Search) {
        let attempt = f(folded, item);
        let Some(output) = attempt.output() else { return attempt };
        folded = output;
    }
    R::success(folded)
}

#[device(__extends = ControlFlowMethods)]
impl<B, C> ControlFlow<B, C> {
    fn is_break(&self) -> bool {
        matches!(self, ControlFlow::Break(_))
    }

    fn is_continue(&self) -> bool {
        !self.is_break()
    }

    fn break_value(self) -> Option<B> {
        reinterpret::<Self, Result<C, B>>(self).err()
    }

    fn continue_value(self) -> Option<C> {
        self.output()
    }
}
