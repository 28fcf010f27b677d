//! The methods of `Option`, `bool` and `Ordering`.

use std::cmp::Ordering;

use super::derived::clone_of;
use super::iter::Owned;
use super::primitives::{part, reinterpret};
use super::std_functions::replace;
use crate::device;
use crate::frontend::form::Value;

#[device(__extends = OptionMethods)]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        !self.is_some()
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn expect(self, message: &str) -> T {
        let Some(value) = self else { panic!("{message}") };
        value
    }

    fn unwrap(self) -> T {
        let Some(value) = self else { panic!("called `Option::unwrap()` on a `None` value") };
        value
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or(T::default())
    }

    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Option<U> {
        Some(f(self?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        if let Some(value) = self { f(value) } else { default }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        if let Some(value) = self { f(value) } else { default() }
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        self.ok_or_else(|| error)
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        self?;
        other
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, f: F) -> Option<U> {
        f(self?)
    }

    fn filter<P: FnOnce(&T) -> bool>(self, keep: P) -> Self {
        let value = self?;
        if keep(&value) { Some(value) } else { None }
    }

    fn or(self, other: Self) -> Self {
        if let Some(_) = self { self } else { other }
    }

    fn or_else<F: FnOnce() -> Self>(self, other: F) -> Self {
        if let Some(_) = self { self } else { other() }
    }

    fn xor(self, other: Self) -> Self {
        if self.is_some() && other.is_some() { None } else { self.or(other) }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    /// A `None` has the payload's place too, so that a local `Option` can stay in registers.
    fn as_ref(&self) -> Option<&T> {
        let (is_some, payload): &(bool, T) = reinterpret(self);
        reinterpret((*is_some, payload))
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        let (is_some, payload): &mut (bool, T) = reinterpret(self);
        reinterpret((*is_some, payload))
    }

    fn as_slice(&self) -> &[T] {
        let (is_some, payload): &(bool, [T; 1]) = reinterpret(self);
        part(payload, 0, *is_some as usize)
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        reinterpret(self.as_slice())
    }

    fn get_or_insert_default(&mut self) -> &mut T
    where
        T: Default,
    {
        self.get_or_insert(T::default())
    }

    fn take(&mut self) -> Self {
        replace(self, None)
    }

    fn replace(&mut self, value: T) -> Self {
        replace(self, Some(value))
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, value: F) -> &mut T {
        if self.is_none() {
            *self = Some(value());
        }
        self.as_mut().unwrap()
    }

    fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, is_taken: P) -> Self {
        if is_taken(self.as_mut()?) { self.take() } else { None }
    }

    fn inspect<F: FnOnce(&T)>(self, f: F) -> Self {
        f(self.as_ref()?);
        self
    }

    fn iter(&self) -> Owned<&T, 1> {
        self.as_ref().into_iter()
    }

    fn iter_mut(&mut self) -> Owned<&mut T, 1> {
        self.as_mut().into_iter()
    }
}

/// A reference of either kind.
pub trait Borrowed {
    type Target: ?Sized + Value;
}

impl<T: ?Sized + Value> Borrowed for &T {
    type Target = T;
}

impl<T: ?Sized + Value> Borrowed for &mut T {
    type Target = T;
}

#[device(__extends = OptionRefMethods)]
impl<R: Borrowed> Option<R> {
    fn copied(self) -> Option<R::Target>
    where
        R::Target: Copy,
    {
        Some(*reinterpret::<R, &R::Target>(self?))
    }

    fn cloned(self) -> Option<R::Target>
    where
        R::Target: Clone,
    {
        Some(clone_of(reinterpret::<R, &R::Target>(self?)))
    }

    fn as_deref(&self) -> Option<&R::Target> {
        Some(reinterpret((*self)?))
    }

    fn as_deref_mut(&mut self) -> Option<&mut R::Target> {
        Some(reinterpret((*self)?))
    }
}

#[device(__extends = NestedOptionMethods)]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[device(__extends = OptionPairMethods)]
impl<A, B> Option<(A, B)> {
    fn unzip(self) -> (Option<A>, Option<B>) {
        if let Some((a, b)) = self { (Some(a), Some(b)) } else { (None, None) }
    }
}

#[device(__extends = OptionResultMethods)]
impl<T, E> Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> {
        self.map_or(Ok(None), |result| result.map(|value| Some(value)))
    }
}

#[device(__extends = BoolMethods)]
impl bool {
    fn then<T, F: FnOnce() -> T>(self, value: F) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[device(__extends = OrderingMethods)]
impl Ordering {
    fn is_eq(self) -> bool {
        matches!(self, Ordering::Equal)
    }

    fn is_ne(self) -> bool {
        !self.is_eq()
    }

    fn is_lt(self) -> bool {
        matches!(self, Ordering::Less)
    }

    fn is_gt(self) -> bool {
        matches!(self, Ordering::Greater)
    }

    fn is_le(self) -> bool {
        !self.is_gt()
    }

    fn is_ge(self) -> bool {
        !self.is_lt()
    }

    fn reverse(self) -> Self {
        0.cmp(&(self as i32))
    }

    fn then(self, other: Self) -> Self {
        if self.is_eq() { other } else { self }
    }

    fn then_with<F: FnOnce() -> Self>(self, other: F) -> Self {
        if self.is_eq() { other() } else { self }
    }
}
