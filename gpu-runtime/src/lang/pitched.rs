//! Views of two and three dimensions that check each index.
//!
//! Each is a reference to a struct of a slice and its shape, which a launch passes as two
//! parameters.
//!
//! Indexing must give a reference, so a plane cannot be a new struct. It is the volume's own, and
//! the reference carries `z` where a slice's would carry its length. A parameter starts with 0
//! there.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::device;
use crate::lang::primitives::{part, reinterpret};

/// A kernel's view of a [`Buffer2D`](crate::Buffer2D), or of one plane of a [`Slice3D`].
///
/// `m[y]` is a row, as a slice of `width` elements, so `m[y][x]` checks both indices.
#[device(__model)]
pub struct Slice2D<T: 'static> {
    elements: &'static [T],
    /// Width, height, depth and pitch.
    shape: [usize; 4],
}

/// A kernel's view of a [`Buffer3D`](crate::Buffer3D).
///
/// `v[z]` is a [`Slice2D`], so `v[z][y][x]` checks all three indices.
#[device(__model)]
pub struct Slice3D<T: 'static> {
    elements: &'static [T],
    shape: [usize; 4],
}

#[device(__model)]
fn row<'a, T: 'static>(plane: &Slice2D<T>, y: usize) -> &'a mut [T] {
    let [width, height, _, pitch] = plane.shape;
    if y >= height {
        fault!(OutOfBounds, "the row is {y}, but the height is {height}");
    }
    let z = reinterpret::<&Slice2D<T>, &[Slice2D<T>]>(plane).len();
    part(plane.elements, z.wrapping_mul(height).wrapping_add(y).wrapping_mul(pitch), width)
}

#[device(__model)]
fn plane<'a, T: 'static>(volume: &Slice3D<T>, z: usize) -> &'a mut Slice2D<T> {
    let depth = volume.depth();
    if z >= depth {
        fault!(OutOfBounds, "the plane is {z}, but the depth is {depth}");
    }
    let whole = reinterpret::<&Slice3D<T>, &[Slice3D<T>]>(volume);
    reinterpret::<&mut [Slice3D<T>], &mut Slice2D<T>>(part(whole, 0, z))
}

macro_rules! view {
    ($view:ident, $find:ident -> $found:ty, $(#[$doc:meta] $side:ident = $at:literal),*) => {
        #[device(__model)]
        impl<T: 'static> $view<T> {$(
            #[$doc]
            #[must_use]
            pub fn $side(&self) -> usize {
                self.shape[$at]
            }
        )*}

        #[device(__model)]
        impl<T: 'static> Index<usize> for $view<T> {
            type Output = $found;

            fn index(&self, index: usize) -> &$found {
                $find(self, index)
            }
        }

        #[device(__model)]
        impl<T: 'static> IndexMut<usize> for $view<T> {
            fn index_mut(&mut self, index: usize) -> &mut $found {
                $find(self, index)
            }
        }

        impl<T> fmt::Debug for $view<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view)).finish_non_exhaustive()
            }
        }
    };
}

view!(
    Slice2D, row -> [T],
    /** The elements of a row. */ width = 0,
    /** The number of rows. */ height = 1
);
view!(
    Slice3D, plane -> Slice2D<T>,
    /** The elements of a row. */ width = 0,
    /** The rows of a plane. */ height = 1,
    /** The number of planes. */ depth = 2
);
