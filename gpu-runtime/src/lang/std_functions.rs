//! The device versions of free functions of `std`, which the macro finds by name.

pub use super::iter::sources as iter;
use crate::device;

#[device(__stands_for = std::mem::drop)]
pub fn drop<T>(_: T) {}

#[device(__stands_for = std::mem::replace)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[device(__stands_for = std::mem::swap)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device(__stands_for = std::mem::take)]
pub fn take<T: Default>(place: &mut T) -> T {
    replace(place, T::default())
}

#[device(__stands_for = std::cmp::min)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[device(__stands_for = std::cmp::max)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[device(__stands_for = std::mem::size_of)]
pub fn size_of<T>() -> usize {
    const { std::mem::size_of::<T>() }
}

#[device(__stands_for = std::mem::align_of)]
pub fn align_of<T>() -> usize {
    const { std::mem::align_of::<T>() }
}

#[device(__stands_for = std::array::from_fn)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(each: F) -> [T; N] {
    intrinsic!(FromFn)
}
