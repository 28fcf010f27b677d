//! Read-only images that kernels sample at fractional coordinates.

use std::{any, fmt};

use super::pitched::{complete, require_filled};
use super::{Buffer, ViewMut};
use crate::DeviceCopy;
use crate::error::Error;
use crate::host::device::Device;
use crate::host::invalid;

/// The longest side of a texture of 1, 2 and 3 dimensions, on cards since Pascal.
const MAX_EXTENT: [[usize; 3]; 3] = [[131_072, 1, 1], [131_072, 65_536, 1], [16_384; 3]];

/// What a texture gives outside its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addressing {
    /// The nearest texel of the edge.
    #[default]
    Clamp,
    /// The texture again, repeated without end.
    Wrap,
    /// Zero.
    Border,
}

/// What a texture gives between the centres of its texels, which lie at 0.5, 1.5 and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that holds the point.
    #[default]
    Nearest,
    /// A blend of the nearest 2, 4 or 8, with weights in steps of 1/256 as in hardware.
    Linear,
}

/// How a texture is sampled. The default clamps, takes the nearest texel, and counts in texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sampler {
    addressing: [Addressing; 3],
    filter: Filter,
    normalized: bool,
}

impl Sampler {
    /// The same addressing along every axis.
    pub fn addressing(self, addressing: Addressing) -> Self {
        self.addressing_by_axis([addressing; 3])
    }

    /// The addressing along `x`, `y` and `z`.
    pub fn addressing_by_axis(self, addressing: [Addressing; 3]) -> Self {
        Self { addressing, ..self }
    }

    /// Sets the filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Whether coordinates run from 0 to 1 across the texture, rather than to its size.
    pub fn normalized(self, normalized: bool) -> Self {
        Self { normalized, ..self }
    }
}

/// Texels in `D` dimensions with a [`Sampler`]. Kernels read it with `tex1d`, `tex2d` or `tex3d`.
pub struct Texture<T, const D: usize> {
    pub(in crate::host) texels: Buffer<T>,
    extent: [usize; D],
    sampler: Sampler,
}

/// A texture for `tex1d`.
pub type Texture1D<T> = Texture<T, 1>;

/// A texture for `tex2d`.
pub type Texture2D<T> = Texture<T, 2>;

/// A texture for `tex3d`.
pub type Texture3D<T> = Texture<T, 3>;

impl Device {
    /// A new texture of `[width]`, `[width, height]` or `[width, height, depth]` with a copy of
    /// `texels`, in which `x` varies fastest.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if a side is 0 or longer than hardware allows, or unless the texels
    /// fill the extent; otherwise as for [`Self::upload`].
    pub fn texture<T: DeviceCopy, const D: usize>(
        &self,
        extent: [usize; D],
        texels: &[T],
        sampler: Sampler,
    ) -> Result<Texture<T, D>, Error> {
        const { assert!(D >= 1 && D <= 3, "a texture has one, two or three dimensions") };
        let limit = &MAX_EXTENT[D - 1][..D];
        if extent.iter().zip(limit).any(|(side, most)| !(1..=*most).contains(side)) {
            return Err(invalid(format!("a texture cannot have the extent {extent:?}"))
                .help(format!("each side must be at least 1, and at most as in {limit:?}")));
        }
        require_filled(&extent, texels.len())?;
        Ok(Texture { texels: self.upload(texels)?, extent, sampler })
    }
}

impl<T, const D: usize> Texture<T, D> {
    /// The length of each side, `x` first.
    #[must_use]
    pub fn extent(&self) -> [usize; D] {
        self.extent
    }

    /// Changes how later calls sample it.
    pub fn set_sampler(&mut self, sampler: Sampler) {
        self.sampler = sampler;
    }

    /// The texels, for copies and for kernels that read them as a slice.
    #[must_use]
    pub fn texels(&self) -> &Buffer<T> {
        &self.texels
    }

    /// The texels, for copies and for kernels that write them.
    pub fn texels_mut(&mut self) -> ViewMut<'_, T> {
        self.texels.part_mut(0..self.texels.len())
    }

    /// What a kernel is told: the extent, the addressing of each axis, the filter, the scale.
    pub(in crate::host) fn description(&self) -> [u32; 8] {
        let Sampler { addressing, filter, normalized } = self.sampler;
        let [width, height, depth] = complete(self.extent).0.map(|side| side as u32);
        let [x, y, z] = addressing.map(|addressing| addressing as u32);
        [width, height, depth, x, y, z, filter as u32, normalized.into()]
    }
}

impl<T, const D: usize> fmt::Debug for Texture<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (texel, device) = (any::type_name::<T>(), self.texels.span.context());
        write!(f, "Texture{D}D({:?} of {texel} on {device}, {:?})", self.extent, self.sampler)
    }
}
