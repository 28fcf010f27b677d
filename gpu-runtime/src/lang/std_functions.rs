//! The device versions of free functions of `std`, which the macro finds by name.

use std::cmp::Ordering;

#[cfg(feature = "glam")]
pub use super::ecosystem::glam::constructors::*;
pub use super::iter::sources as iter;
use super::primitives::{part, reinterpret, select};
use crate::device;
#[cfg(not(feature = "glam"))]
pub use crate::frontend::form::{
    HostFunction as dvec2, HostFunction as dvec3, HostFunction as dvec4, HostFunction as ivec2,
    HostFunction as ivec3, HostFunction as ivec4, HostFunction as uvec2, HostFunction as uvec3,
    HostFunction as uvec4, HostFunction as vec2, HostFunction as vec3, HostFunction as vec3a,
    HostFunction as vec4,
};

#[device(__stands_for = std::mem::drop)]
pub fn drop<T>(value: T) {
    intrinsic!(Drop)
}

#[device(__stands_for = std::mem::forget)]
pub fn forget<T>(_: T) {}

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

#[device(__stands_for = std::cmp::min_by)]
pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_le() { a } else { b }
}

#[device(__stands_for = std::cmp::max_by)]
pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_gt() { a } else { b }
}

#[device(__stands_for = std::cmp::min_by_key)]
pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T {
    if key(&b) < key(&a) { b } else { a }
}

#[device(__stands_for = std::cmp::max_by_key)]
pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T {
    if key(&b) < key(&a) { a } else { b }
}

#[device(__stands_for = std::slice::from_ref)]
pub fn from_ref<T>(item: &T) -> &[T] {
    part::<T, T>(reinterpret(item), 0, 1)
}

#[device(__stands_for = std::slice::from_mut)]
pub fn from_mut<T>(item: &mut T) -> &mut [T] {
    part::<T, T>(reinterpret(item), 0, 1)
}

#[device(__stands_for = std::convert::identity)]
pub fn identity<T>(value: T) -> T {
    value
}

/// `std` promises nothing more.
#[device(__stands_for = std::hint::black_box)]
pub fn black_box<T>(value: T) -> T {
    value
}

#[device(__stands_for = std::hint::spin_loop)]
pub fn spin_loop() {}

#[device(__stands_for = std::hint::select_unpredictable)]
pub fn select_unpredictable<T>(condition: bool, if_true: T, if_false: T) -> T {
    select(condition, if_true, if_false)
}
