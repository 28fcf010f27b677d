//! The methods of `Result`.

use super::derived::clone_of;
use super::iter::Owned;
use super::option::Borrowed;
use super::primitives::reinterpret;
use crate::device;

#[device(__extends = ResultMethods)]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        !self.is_ok()
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn unwrap_err(self) -> E {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }

    fn expect_err(self, message: &str) -> E {
        self.err().expect(message)
    }

    fn inspect<F: FnOnce(&T)>(self, f: F) -> Self {
        self.ok().inspect(f);
        self
    }

    fn inspect_err<F: FnOnce(&E)>(self, f: F) -> Self {
        self.err().inspect(f);
        self
    }

    fn iter(&self) -> Owned<&T, 1> {
        self.as_ref().into_iter()
    }

    fn iter_mut(&mut self) -> Owned<&mut T, 1> {
        self.as_mut().into_iter()
    }

    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        self.and_then(|_| other)
    }

    fn or<G>(self, other: Result<T, G>) -> Result<T, G> {
        self.or_else(|_| other)
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn expect(self, message: &str) -> T {
        let Ok(value) = self else { panic!("{message}") };
        value
    }

    fn unwrap(self) -> T {
        let Ok(value) = self else { panic!("called `Result::unwrap()` on an `Err` value") };
        value
    }

    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        self.map_or_else(default, |value| value)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> {
        Ok(f(self?))
    }

    fn map_err<G, F: FnOnce(E) -> G>(self, f: F) -> Result<T, G> {
        self.or_else(|error| Err(f(error)))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        self.ok().map_or(default, f)
    }

    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self {
            Ok(value) => f(value),
            Err(error) => default(error),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> {
        f(self?)
    }

    fn or_else<G, F: FnOnce(E) -> Result<T, G>>(self, f: F) -> Result<T, G> {
        self.map_or_else(f, |value| Ok(value))
    }
}

#[device(__extends = ResultRefMethods)]
impl<R: Borrowed, E> Result<R, E> {
    fn copied(self) -> Result<R::Target, E>
    where
        R::Target: Copy,
    {
        Ok(*reinterpret::<R, &R::Target>(self?))
    }

    fn cloned(self) -> Result<R::Target, E>
    where
        R::Target: Clone,
    {
        Ok(clone_of(reinterpret::<R, &R::Target>(self?)))
    }

    fn as_deref(&self) -> Result<&R::Target, &E> {
        Ok(reinterpret(*self.as_ref()?))
    }

    fn as_deref_mut(&mut self) -> Result<&mut R::Target, &mut E> {
        Ok(reinterpret(*self.as_mut()?))
    }
}

#[device(__extends = NestedResultMethods)]
impl<T, E> Result<Result<T, E>, E> {
    fn flatten(self) -> Result<T, E> {
        self?
    }
}

#[device(__extends = ResultOptionMethods)]
impl<T, E> Result<Option<T>, E> {
    fn transpose(self) -> Option<Result<T, E>> {
        self.map_or_else(|error| Some(Err(error)), |option| option.map(|value| Ok(value)))
    }
}
