//! Computations in two spellings each: as a Rust programmer would write it, and as plain loops.

use gpu_runtime::Call;
use gpu_runtime::prelude::*;

/// The length of a row, the numbers, as many keys below 1,000, and the results.
pub type Spelling =
    for<'a> fn(usize, &'a Buffer<f32>, &'a Buffer<u32>, &'a mut Buffer<f32>) -> Call<'a>;

/// What a thread works on.
#[derive(Clone, Copy)]
pub enum Share {
    /// Every 32nd element of a row. A block of 32 × 4 threads has four rows.
    Row,
    /// One element, in blocks of 256.
    Element,
    /// Every so manyth element of all, in blocks of 256.
    Grid,
}

pub struct Pair {
    pub name: &'static str,
    pub share: Share,
    /// The idiomatic one, and the plain one.
    pub spellings: [Spelling; 2],
}

impl Share {
    /// The grid and the block for so many rows, which are a multiple of 8, of a multiple of 32 elements.
    pub fn shape(self, rows: usize, n: usize) -> (usize, (usize, usize)) {
        match self {
            Self::Row => (rows / 4, (32, 4)),
            Self::Element => (rows * n / 256, (256, 1)),
            Self::Grid => (rows / 8, (256, 1)),
        }
    }
}

/// Each row has two bodies that give one thread's result. They see the names between the bars: the
/// kernel's parameters, the thread's number in the grid, its lane and its warp's row.
macro_rules! pairs {
    (|$n:ident, $x:ident, $keys:ident, $i:ident, $t:ident, $row:ident|
        $($name:ident $share:ident $idiomatic:block $plain:block)*) => {
        $(
            #[allow(unused_variables, clippy::needless_range_loop, clippy::manual_range_contains)]
            mod $name {
                use super::*;

                pairs!(@kernel idiomatic $n $x $keys $i $t $row $idiomatic);
                pairs!(@kernel plain $n $x $keys $i $t $row $plain);
            }
        )*

        pub const PAIRS: &[Pair] = &[$(Pair {
            name: stringify!($name),
            share: Share::$share,
            spellings: [$name::idiomatic, $name::plain],
        }),*];
    };
    (@kernel $name:ident $n:ident $x:ident $keys:ident $i:ident $t:ident $row:ident $body:block) => {
        #[kernel]
        pub fn $name($n: usize, $x: &[f32], $keys: &[u32], out: &mut [f32]) {
            let ($t, $row) = (threadIdx.x, blockIdx.x * blockDim.y + threadIdx.y);
            let $i = $row * blockDim.x + $t;
            out[$i] = $body;
        }
    };
}

pub(crate) use pairs;
