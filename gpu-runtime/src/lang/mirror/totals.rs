//! `Sum` and `Product`.

// Under these names the macro does not ask for their mirrors, which are being defined here.
use std::iter::{Product as HostProduct, Sum as HostSum};

use crate::frontend::form::Value;
use crate::{Number, device};

macro_rules! totals {
    ($($name:ident $host:ident $method:ident $op:tt, $single:literal, $start:expr;)*) => {$(
        #[device(__mirror)]
        #[diagnostic::on_unimplemented(
            message = "items of `{A}` cannot be combined into a `{Self}` in device code",
            note = "put `#[device]` on the `impl` of `Sum` or `Product`"
        )]
        pub trait $name<A: Value = Self>: $host<A> + Value {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self;
        }

        /// As in `std`, a sum of floats starts from -0, and `half`'s types are combined as `f32`.
        #[device(__mirror)]
        impl<T: Number> $name<T> for T {
            fn $method<I: Iterator<Item = T>>(items: I) -> T {
                if T::IS_HALF {
                    return T::narrowed(items.fold($single, |total, item| total $op item.widened()));
                }
                let start = if T::IS_FLOAT { T::narrowed($single) } else { $start };
                items.fold(start, |total, item| total $op item)
            }
        }

        #[device(__mirror)]
        impl<'a, T: Number + $host<&'a T>> $name<&'a T> for T {
            fn $method<I: Iterator<Item = &'a T>>(items: I) -> T {
                items.copied().$method()
            }
        }

        #[device(__mirror)]
        impl<A: Value, T: $name<A>> $name<Option<A>> for Option<T> {
            fn $method<I: Iterator<Item = Option<A>>>(items: I) -> Self {
                let mut is_whole = true;
                let total = items.map_while(|item| { is_whole = item.is_some(); item }).$method::<T>();
                is_whole.then_some(total)
            }
        }

        #[device(__mirror)]
        impl<A: Value, E, T: $name<A>> $name<Result<A, E>> for Result<T, E> {
            fn $method<I: Iterator<Item = Result<A, E>>>(items: I) -> Self {
                let mut error = None;
                let total = items.map_while(|item| { error = item.err(); item.ok() }).$method::<T>();
                error.map_or(Ok(total), |error| Err(error))
            }
        }
    )*};
}

totals! {
    Sum HostSum sum +, -0.0, T::ZERO;
    Product HostProduct product *, 1.0, T::ONE;
}
