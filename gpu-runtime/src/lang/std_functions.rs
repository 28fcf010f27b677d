//! The device versions of free functions of `std`, which the macro finds by name.

pub use super::iter::sources as iter;
use crate::device;

#[device(__model)]
pub fn drop<T>(_: T) {}

#[device(__model)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[device(__model)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device(__model)]
pub fn take<T: Default>(place: &mut T) -> T {
    replace(place, T::default())
}

#[device(__model)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[device(__model)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[device(__model)]
pub fn size_of<T>() -> usize {
    const { std::mem::size_of::<T>() }
}

#[device(__model)]
pub fn align_of<T>() -> usize {
    const { std::mem::align_of::<T>() }
}

#[device(__model)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(each: F) -> [T; N] {
    intrinsic!(FromFn)
}
