//! Taking slices apart: into arrays, from the end, and at separators.

use std::ops::{RangeFrom, RangeTo};

use crate::device;
use crate::lang::iter::{ArrayWindows, ChunkBy, Chunks, Split};
use crate::lang::primitives::{element, part, reinterpret};

/// `[T]` has each row's two methods, for a shared and for a unique reference.
macro_rules! both {
    ($methods:ident {$($own:tt)*} $(
        $name:ident $name_mut:ident [$($generics:tt)*] ($slice:ident $(, $argument:ident: $ty:ty)*)
        -> $shared:ty, $unique:ty $body:block
    )*) => {
        #[device(__extends = $methods)]
        impl<T> [T] {
            $($own)*
            $(
                fn $name<$($generics)*>(&self $(, $argument: $ty)*) -> $shared {
                    let $slice = self;
                    $body
                }

                fn $name_mut<$($generics)*>(&mut self $(, $argument: $ty)*) -> $unique {
                    let $slice: &[T] = self;
                    $body
                }
            )*
        }
    };
}

/// The `len` elements from `start`, as a reference of any kind to a slice or an array.
#[device(__model)]
fn piece<T, R>(slice: &[T], start: usize, len: usize) -> R {
    reinterpret(part::<T, T>(slice, start, len))
}

/// `count` arrays from `start`, as a reference of either kind.
#[device(__model)]
fn arrays<T, R, const N: usize>(slice: &[T], start: usize, count: usize) -> R {
    reinterpret(part::<T, [T; N]>(slice, start, count))
}

#[device(__model)]
fn whole_arrays(len: usize, size: usize) -> (usize, usize) {
    assert!(size != 0, "the size of a chunk or a window is 0");
    (len / size, len % size)
}

both! {
    SlicePartMethods {
        fn array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
            ArrayWindows::of(self)
        }

        fn strip_prefix<P: Whole<T> + ?Sized>(&self, prefix: &P) -> Option<&[T]>
        where
            T: PartialEq,
        {
            let (front, back) = self.split_at_checked(prefix.whole().len())?;
            (*front == *prefix.whole()).then_some(back)
        }

        fn strip_suffix<P: Whole<T> + ?Sized>(&self, suffix: &P) -> Option<&[T]>
        where
            T: PartialEq,
        {
            let (front, back) = self.split_at(self.len().checked_sub(suffix.whole().len())?);
            (*back == *suffix.whole()).then_some(front)
        }
    }

    first_chunk first_chunk_mut [const N: usize] (slice) -> Option<&[T; N]>, Option<&mut [T; N]> {
        (slice.len() >= N).then(|| piece(slice, 0, N))
    }

    last_chunk last_chunk_mut [const N: usize] (slice) -> Option<&[T; N]>, Option<&mut [T; N]> {
        Some(piece(slice, slice.len().checked_sub(N)?, N))
    }

    as_array as_mut_array [const N: usize] (slice) -> Option<&[T; N]>, Option<&mut [T; N]> {
        (slice.len() == N).then(|| piece(slice, 0, N))
    }

    split_first_chunk split_first_chunk_mut [const N: usize] (slice)
    -> Option<(&[T; N], &[T])>, Option<(&mut [T; N], &mut [T])> {
        let rest = slice.len().checked_sub(N)?;
        Some((piece(slice, 0, N), piece(slice, N, rest)))
    }

    split_last_chunk split_last_chunk_mut [const N: usize] (slice)
    -> Option<(&[T], &[T; N])>, Option<(&mut [T], &mut [T; N])> {
        let rest = slice.len().checked_sub(N)?;
        Some((piece(slice, 0, rest), piece(slice, rest, N)))
    }

    split_at_checked split_at_mut_checked [] (slice, middle: usize)
    -> Option<(&[T], &[T])>, Option<(&mut [T], &mut [T])> {
        let rest = slice.len().checked_sub(middle)?;
        Some((piece(slice, 0, middle), piece(slice, middle, rest)))
    }

    as_chunks as_chunks_mut [const N: usize] (slice) -> (&[[T; N]], &[T]), (&mut [[T; N]], &mut [T]) {
        let (count, rest) = whole_arrays(slice.len(), N);
        (arrays::<T, _, N>(slice, 0, count), piece(slice, count * N, rest))
    }

    as_rchunks as_rchunks_mut [const N: usize] (slice) -> (&[T], &[[T; N]]), (&mut [T], &mut [[T; N]]) {
        let (count, rest) = whole_arrays(slice.len(), N);
        (piece(slice, 0, rest), arrays::<T, _, N>(slice, rest, count))
    }

    rchunks rchunks_mut [] (slice, size: usize) -> Chunks<&[T]>, Chunks<&mut [T]> {
        Chunks::of(slice, size, size, 1).reversed()
    }

    rchunks_exact rchunks_exact_mut [] (slice, size: usize) -> Chunks<&[T]>, Chunks<&mut [T]> {
        Chunks::of(slice, size, size, size).reversed()
    }

    chunk_by chunk_by_mut [F: FnMut(&T, &T) -> bool] (slice, f: F) -> ChunkBy<&[T], F>, ChunkBy<&mut [T], F> {
        ChunkBy { rest: reinterpret(slice), f }
    }

    split split_mut [F: FnMut(&T) -> bool] (slice, f: F) -> Split<&[T], F>, Split<&mut [T], F> {
        Split::of(slice, f, usize::MAX, false)
    }

    rsplit rsplit_mut [F: FnMut(&T) -> bool] (slice, f: F) -> Split<&[T], F>, Split<&mut [T], F> {
        Split::of(slice, f, usize::MAX, true)
    }

    splitn splitn_mut [F: FnMut(&T) -> bool] (slice, n: usize, f: F) -> Split<&[T], F>, Split<&mut [T], F> {
        Split::of(slice, f, n, false)
    }

    rsplitn rsplitn_mut [F: FnMut(&T) -> bool] (slice, n: usize, f: F) -> Split<&[T], F>, Split<&mut [T], F> {
        Split::of(slice, f, n, true)
    }

    split_inclusive split_inclusive_mut [F: FnMut(&T) -> bool] (slice, f: F)
    -> Split<&[T], F>, Split<&mut [T], F> {
        Split::inclusive(slice, f)
    }
}

/// A slice or an array.
#[device(__model)]
pub trait Whole<T> {
    fn whole(&self) -> &[T];
}

#[device(__model)]
impl<T> Whole<T> for [T] {
    fn whole(&self) -> &[T] {
        self
    }
}

#[device(__model)]
impl<T, const N: usize> Whole<T> for [T; N] {
    fn whole(&self) -> &[T] {
        self
    }
}

/// A range that reaches one end of a slice.
#[device(__model)]
pub trait OneSided: Sized {
    /// Where it is cut off, and whether it is the part before that.
    fn cut(self) -> (usize, bool);
}

#[device(__model)]
impl OneSided for RangeTo<usize> {
    fn cut(self) -> (usize, bool) {
        (self.end, true)
    }
}

#[device(__model)]
impl OneSided for RangeFrom<usize> {
    fn cut(self) -> (usize, bool) {
        (self.start, false)
    }
}

macro_rules! splitting_off {
    ($($methods:ident [$($mutable:tt)?] $part:ident $first:ident $last:ident;)*) => {$(
        #[device(__extends = $methods)]
        impl<'a, T> &'a $($mutable)? [T] {
            fn $part<R: OneSided>(&mut self, range: R) -> Option<&'a $($mutable)? [T]> {
                let (at, takes_front) = range.cut();
                let rest = self.len().checked_sub(at)?;
                let (front, back) = (piece(self, 0, at), piece(self, at, rest));
                *self = if takes_front { back } else { front };
                Some(if takes_front { front } else { back })
            }

            fn $first(&mut self) -> Option<&'a $($mutable)? T> {
                Some(element(self.$part(..1)?, 0))
            }

            fn $last(&mut self) -> Option<&'a $($mutable)? T> {
                Some(element(self.$part(self.len().checked_sub(1)?..)?, 0))
            }
        }
    )*};
}

splitting_off! {
    SliceRefMethods [] split_off split_off_first split_off_last;
    UniqueSliceRefMethods [mut] split_off_mut split_off_first_mut split_off_last_mut;
}
