//! Finds the host methods that Rust calls in place of a device method of the same name.
//!
//! Typed code calls twins, which only device methods have. Rust tries one type after another as
//! the `self` of a method call, and for each an inherent method before a trait's. So a host method
//! wins in two ways:
//!
//! - It takes a type that comes earlier. The call offers a decoy for each such type, see
//!   [`Earlier`], and does not compile if anything else answers.
//! - It is inherent, and the device method is a trait's. The trait's impl, where the type has a
//!   name, looks for it with [`host_methods!`](crate::__host_methods).
//!
//! The second is an error once the call is built, which `cargo check` does not do:
//!
//! ```compile_fail,E0080
//! # use gpu_runtime::prelude::*;
//! # #[device] trait Step: Sized { fn abs_sub(self, _: f32) -> f32 { 1.0 } }
//! # #[device] impl Step for f32 {}
//! # #[kernel] fn step(x: &mut f32) {
//! *x = x.abs_sub(1.0);
//! # }
//! # let _ = step(&mut Device::new().unwrap().zeros(1).unwrap());
//! ```
//!
//! ```
//! # use gpu_runtime::prelude::*;
//! # #[device] trait Step: Sized { fn abs_sub(self, _: f32) -> f32 { 1.0 } }
//! # #[device] impl Step for f32 {}
//! # #[kernel] fn step(x: &mut f32) {
//! *x = Step::abs_sub(*x, 1.0);
//! # }
//! # let _ = step(&mut Device::new().unwrap().zeros(1).unwrap());
//! ```

use std::marker::PhantomData;

use super::{Called, Named, Pair, diverge};
use crate::lang::mirror::own;

/// A receiver's type and the type of `self` in the twin that was called for it. `Types` are the
/// types that Rust tries before that one, and `N` where there are fewer than three.
pub trait Earlier<N> {
    type Types;

    fn earlier(&self, _: N) -> Self::Types {
        diverge()
    }
}

macro_rules! earlier {
    ($([$($generics:tt)*] $receiver:ty => $taken:ty: $types:ty;)*) => {$(
        impl<'a, N, $($generics)*> Earlier<N> for Pair<$receiver, $taken> {
            type Types = $types;
        }
    )*};
}

earlier! {
    [T: ?Sized] T => T: (N, N, N);
    [T] T => &'a T: (T, N, N);
    [T] T => &'a mut T: (T, &'a T, N);
    [T: 'a] &'a T => T: (&'a T, &'a &'a T, &'a mut &'a T);
    [T: 'a] &'a mut T => T: (&'a mut T, &'a &'a mut T, &'a mut &'a mut T);
    [T] &'a mut T => &'a T: (&'a mut T, &'a &'a mut T, T);
    [T] &'a mut [T] => &'a [T]: (&'a mut [T], &'a &'a mut [T], N);
    [T: ?Sized] &'a &'a mut T => &'a T: (&'a &'a mut T, &'a mut T, N);
    [T: 'a] &'a &'a T => T: (&'a &'a T, &'a &'a &'a T, &'a T);
    [T, const L: usize] [T; L] => &'a [T]: ([T; L], &'a [T; L], &'a mut [T; L]);
    [T, const L: usize] [T; L] => &'a mut [T]: ([T; L], &'a [T; L], &'a mut [T; L]);
    [T, const L: usize] &'a [T; L] => &'a [T]: (&'a [T; L], &'a &'a [T; L], [T; L]);
    [T, const L: usize] &'a mut [T; L] => &'a [T]: (&'a mut [T; L], &'a [T; L], [T; L]);
    [T, const L: usize] &'a mut [T; L] => &'a mut [T]: (&'a mut [T; L], &'a [T; L], [T; L]);
}

/// A type with a `Deref` of the user's, behind as many references as `Depth` says.
pub trait Wrapper<Depth> {
    type Peeled;
}

impl<W: own::Deref> Wrapper<()> for W {
    type Peeled = W;
}

impl<W: Wrapper<Depth>, Depth> Wrapper<(Depth,)> for &W {
    type Peeled = W::Peeled;
}

impl<W: Wrapper<Depth>, Depth> Wrapper<(Depth,)> for &mut W {
    type Peeled = W::Peeled;
}

/// For a twin that was found through such a `Deref`.
pub trait EarlierThanTarget<'a, N, W: 'a, Depth> {
    fn earlier(&self, _: N) -> (W, &'a W, &'a mut W) {
        diverge()
    }
}

impl<'a, N, A: Wrapper<Depth, Peeled: 'a>, B: ?Sized, Depth>
    EarlierThanTarget<'a, N, A::Peeled, Depth> for &Pair<A, B>
{
}

/// For the other pairs.
pub trait NoneEarlier<N> {
    fn earlier(&mut self, _: N) -> (N, N, N) {
        diverge()
    }
}

impl<N, A: ?Sized, B: ?Sized> NoneEarlier<N> for &Pair<A, B> {}

impl<A: ?Sized, B: ?Sized> Pair<A, B> {
    /// Notes the type of `self` in a twin.
    pub fn taken<R, C, K>(self, called: Called<R, C, B, K>) -> Called<R, C, B, K> {
        called
    }
}

impl<A: ?Sized + Named, B: ?Sized> Pair<A, B> {
    pub fn receiver(self) -> Receiver<true> {
        Receiver
    }
}

/// Whether a receiver is more than a type parameter, whose methods are those of its bounds.
#[derive(Debug)]
pub struct Receiver<const IS_NAMED: bool>;

impl<A: ?Sized + Named, B: ?Sized + Named> Pair<A, B> {
    pub fn are_named(self) -> bool {
        true
    }
}

pub trait UnnamedReceiver {
    fn receiver(&self) -> Receiver<false> {
        Receiver
    }

    fn are_named(&self) -> bool {
        false
    }
}

impl<A: ?Sized, B: ?Sized> UnnamedReceiver for Pair<A, B> {}

/// Gives a type to a module that cannot see its name.
pub trait Name {
    type Type: ?Sized;
}

/// A type for each const argument, so that one tuple can hold all arguments of a key.
#[allow(non_camel_case_types)]
pub mod constants {
    macro_rules! constants {
        ($($ty:ident)*) => {$(
            #[derive(Debug)]
            pub struct $ty<const VALUE: std::primitive::$ty>;
        )*};
    }

    constants!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
}

/// The key `K` if the condition holds, and else the key of a type without methods.
#[derive(Debug)]
pub struct If<const CONDITION: bool, K>(PhantomData<K>);

impl<K: Name> Name for If<true, K> {
    type Type = K::Type;
}

impl<K> Name for If<false, K> {
    type Type = Self;
}

pub type Subject<const CONDITION: bool, K> = <If<CONDITION, K> as Name>::Type;

pub trait Choose<Otherwise> {
    type Chosen;
}

impl<K, Otherwise> Choose<Otherwise> for If<true, K> {
    type Chosen = K;
}

impl<K, Otherwise> Choose<Otherwise> for If<false, K> {
    type Chosen = Otherwise;
}

pub type Either<const FIRST: bool, A, B> = <If<FIRST, A> as Choose<B>>::Chosen;

/// `Has::<K>::TYPE` says whether the arguments of the key meet their bounds, given [`HasNone`].
#[derive(Debug)]
pub struct Has<K>(PhantomData<K>);

impl<K: Name> Has<K> {
    pub const TYPE: bool = true;
}

pub trait HasNone {
    const TYPE: bool = false;
}

impl<K> HasNone for Has<K> {}

/// What a path gives if the type `T` has no item of its name. Unlike a function, it has a size.
#[derive(Debug)]
pub struct Absent<T: ?Sized>(pub u8, pub PhantomData<T>);

/// Beside each inherent device method stands a constant of this type.
#[derive(Debug)]
pub struct OnDevice;

pub const fn is_present<T>(_: &T) -> bool {
    size_of::<T>() == 0
}

#[diagnostic::on_unimplemented(
    message = "for some type arguments, a host method hides the one that kernels call",
    label = "`{Self}` has the name of a trait's method",
    note = "put `#[device]` on the `impl` of that method, or rename it"
)]
pub trait IsAbsent<T: ?Sized> {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> IsAbsent<T> for Absent<T> {}

impl<T: ?Sized> Absent<T> {
    pub fn allows(self, _: impl IsAbsent<T>, _: PhantomData<T>) {}
}

impl OnDevice {
    pub fn allows<M, T: ?Sized>(self, _: M, _: PhantomData<T>) {}
}

/// What the impl of a trait knows of host methods with the names of its own.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub found: &'static [(&'static str, bool)],
    /// The module that searched, which saw no method that is private to another.
    pub module: Option<&'static str>,
}

impl Search {
    pub const NONE: Self = Self { found: &[], module: None };
}

/// Whether `method` is among those that [`host_methods!`](crate::__host_methods) found.
#[must_use]
pub const fn is_among(mut found: &[(&str, bool)], method: &str) -> bool {
    while let [(name, is_found), rest @ ..] = found {
        if *is_found && is_same(name.as_bytes(), method.as_bytes()) {
            return true;
        }
        found = rest;
    }
    false
}

const fn is_same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([a, more_a @ ..], [b, more_b @ ..]) => *a == *b && is_same(more_a, more_b),
        _ => a.is_empty() && b.is_empty(),
    }
}

/// For each of some names, whether a type has an inherent function of that name without a device
/// version. No trait is in scope in the module, so only an inherent item beats the decoy.
///
/// A generic type is looked at with the first of the `instances` that meets its bounds, or with
/// `each`. An `open` key has its arguments left to inference, which finds an impl for any of them.
#[doc(hidden)]
#[macro_export]
macro_rules! __host_methods {
    ($methods:tt key $key:tt named { $($named:tt)* } $($instances:tt)*) => {{
        #[no_implicit_prelude]
        mod __probe {
            use $crate::__private::hiding::{
                Absent, Either, Has, HasNone as _, Subject, is_present,
            };
            $crate::__host_methods!(@declare $key $methods);
            $crate::__host_methods!(@find $methods $($instances)*);
        }
        $($named)*
        __probe::Search::FOUND
    }};
    (@declare { $($key:tt)* } [$($method:ident $marker:ident)*]) => {
        $($key)*
        // An impl of its own takes the trait of the impl around it out of scope.
        pub(super) struct Search;
        trait Decoy {
            $(
                const $method: Absent<Self> = Absent(0, ::core::marker::PhantomData);
                const $marker: Absent<Self> = Absent(0, ::core::marker::PhantomData);
            )*
        }
        impl<T: ?::core::marker::Sized> Decoy for T {}
    };
    (@find [$($method:ident $marker:ident)*] each $keys:tt) => {
        impl Search {
            pub(super) const FOUND: &'static [(&'static str, bool)] =
                &[$((::core::stringify!($method), $crate::__host_methods!(@any $method $marker $keys))),*];
        }
    };
    (@find [$($method:ident $marker:ident)*] instances [$float:ty, $unsigned:ty, $signed:ty] open $open:ty) => {
        type Instance = Either<
            { Has::<$float>::TYPE },
            $float,
            Either<{ Has::<$unsigned>::TYPE }, $unsigned, $signed>,
        >;
        impl Search {
            pub(super) const FOUND: &'static [(&'static str, bool)] =
                &[$((::core::stringify!($method), $crate::__host_methods!(@inherent $method $marker))),*];
        }
        $crate::__host_methods!(@open [$($method $marker)*] $open);
    };
    // A device method of this instance stands in the way of a search among the others.
    (@inherent $method:ident $marker:ident) => {
        is_present(&<Subject<{ Has::<Instance>::TYPE }, Instance>>::$marker)
            || $crate::__host_methods!(@any $method $marker [Instance])
    };
    (@any $method:ident $marker:ident [$($key:ty),*]) => {
        // A device method may be generic, and then its path would not compile.
        false $(|| is_present(&<Subject<{
            Has::<$key>::TYPE && !is_present(&<Subject<{ Has::<$key>::TYPE }, $key>>::$marker)
        }, $key>>::$method))*
    };
    (@open [$($method:ident $marker:ident)*] $open:ty) => {
        impl Search { fn other_arguments() {$({
            const IS_OPEN: bool =
                Has::<Instance>::TYPE && !$crate::__host_methods!(@inherent $method $marker);
            <Subject<IS_OPEN, $open>>::$marker.allows(
                <Subject<IS_OPEN, $open>>::$method,
                ::core::marker::PhantomData::<Subject<IS_OPEN, Instance>>,
            );
        })*}}
    };
}

/// Stands in for the macro of a trait that lacks `#[device]`, and gives the error that it is handed.
#[doc(hidden)]
#[macro_export]
macro_rules! __host_trait {
    (@items { $($refusal:tt)* } $($items:tt)*) => { $($refusal)* };
}
