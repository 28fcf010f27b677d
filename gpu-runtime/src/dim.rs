//! Extents and positions in three dimensions.

use std::fmt;

/// The size of a grid or a block, or a position in one.
///
/// Launches take anything that converts to it: `usize`, `(usize, usize)` or
/// `(usize, usize, usize)`. Dimensions that are left out are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The dimension that varies fastest.
    pub x: usize,
    /// The second dimension.
    pub y: usize,
    /// The dimension that varies slowest.
    pub z: usize,
}

impl Dim3 {
    /// The number of positions in this extent, or `usize::MAX` if there are more.
    #[must_use]
    pub fn count(self) -> usize {
        self.x.saturating_mul(self.y).saturating_mul(self.z)
    }

    /// The position that has the number `linear` in this extent.
    pub(crate) fn position(self, linear: usize) -> Self {
        let row = linear / self.x;
        (linear % self.x, row % self.y, row / self.y).into()
    }

    /// The number that a position has in this extent.
    pub(crate) fn linear(self, position: Self) -> usize {
        position.x + self.x * (position.y + self.y * position.z)
    }

    pub(crate) fn combine(self, other: Self, each: impl Fn(usize, usize) -> usize) -> Self {
        Self { x: each(self.x, other.x), y: each(self.y, other.y), z: each(self.z, other.z) }
    }

    pub(crate) fn to_array(self) -> [usize; 3] {
        [self.x, self.y, self.z]
    }
}

impl From<usize> for Dim3 {
    fn from(x: usize) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(usize, usize)> for Dim3 {
    fn from((x, y): (usize, usize)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(usize, usize, usize)> for Dim3 {
    fn from((x, y, z): (usize, usize, usize)) -> Self {
        Self { x, y, z }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}
