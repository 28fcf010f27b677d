//! Viewing a slice as one of another type.

use crate::frontend::form::{cast_slice, cast_slice_mut};
use crate::{Castable, device};

/// How far a slice starts from a multiple of 16 bytes.
#[device(__library)]
pub(in crate::lang) fn misalignment<T>(slice: &[T]) -> usize {
    intrinsic!(Misalignment, slice.as_ptr().addr() % 16)
}

/// The number of `U`s that fit the slice, which must start where one can.
#[device(__library)]
fn fitting<T: Castable, U: Castable>(slice: &[T]) -> usize {
    const {
        assert!(
            T::DATA_BYTES == T::SIZE && U::DATA_BYTES == U::SIZE,
            "a struct with padding cannot be cast"
        );
    };
    let (needed, past) = (const { U::LAYOUT.align }, misalignment(slice));
    if needed > const { T::LAYOUT.align } && past % needed != 0 {
        fault!(
            Misaligned,
            "this slice starts {} bytes past a multiple of {needed}, which its new element type needs",
            past % needed
        );
    }
    (slice.len() * T::SIZE).checked_div(size_of::<U>()).unwrap_or(0)
}

#[device(__library)]
fn recast<T: Castable, U: Castable>(slice: &[T], start: usize, len: usize) -> &[U] {
    intrinsic!(Part, cast_slice(slice, len))
}

#[device(__library)]
fn recast_mut<T: Castable, U: Castable>(slice: &mut [T], start: usize, len: usize) -> &mut [U] {
    intrinsic!(Part, cast_slice_mut(slice, len))
}

/// Keeps others from implementing [`SliceCast`].
pub trait PlainSlice {}

impl<T: Castable> PlainSlice for [T] {}

/// Views a slice of plain numbers, or of structs of them, as another such type: CUDA's `(float4 *)p`.
#[device(__library)]
pub trait SliceCast: PlainSlice {
    /// The same bytes as elements of type `U`, less any at the end that do not fill one.
    ///
    /// A slice that does not start at a multiple of `U`'s alignment is a
    /// [`Misaligned`](crate::ErrorKind::Misaligned) error.
    fn cast<U: Castable>(&self) -> &[U];

    /// As [`cast`](Self::cast), for writing.
    fn cast_mut<U: Castable>(&mut self) -> &mut [U];
}

#[device(__library)]
impl<T: Castable> SliceCast for [T] {
    fn cast<U: Castable>(&self) -> &[U] {
        recast(self, 0, fitting::<T, U>(self))
    }

    fn cast_mut<U: Castable>(&mut self) -> &mut [U] {
        let len = fitting::<T, U>(self);
        recast_mut(self, 0, len)
    }
}
