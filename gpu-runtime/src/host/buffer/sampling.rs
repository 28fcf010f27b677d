//! Texture sampling, in software, with the arithmetic of NVIDIA's texture units.

use super::texture::{Addressing, Texture, Texture1D, Texture2D, Texture3D};
use crate::frontend::form::{Ty, Value};
use crate::lang::primitives::{element, reinterpret};
use crate::{DeviceCopy, device};

const WRAP: u32 = Addressing::Wrap as u32;
const BORDER: u32 = Addressing::Border as u32;

/// What a texture can hold: `f32`, or an array of them for several channels.
#[device(__library)]
pub trait Texel: DeviceCopy {
    /// What lies beyond a border.
    #[doc(hidden)]
    const BLANK: Self;

    /// `self + other * weight`.
    #[doc(hidden)]
    fn blend(self, other: Self, weight: f32) -> Self;
}

#[device(__library)]
impl Texel for f32 {
    const BLANK: Self = 0.0;

    fn blend(self, other: Self, weight: f32) -> Self {
        self + other * weight
    }
}

#[device(__library)]
impl<const N: usize> Texel for [f32; N] {
    const BLANK: Self = [0.0; N];

    fn blend(self, other: Self, weight: f32) -> Self {
        std::array::from_fn(|channel| self[channel] + other[channel] * weight)
    }
}

/// What a kernel has of a [`Texture`].
#[device(__model)]
struct TextureParts<T: 'static> {
    texels: &'static [T],
    /// Three sides, their addressing, whether to filter, whether coordinates are normalized.
    description: [u32; 8],
}

impl<T: DeviceCopy, const D: usize> Texture<T, D> {
    pub(crate) fn parts_ty() -> Ty {
        TextureParts::<T>::ty()
    }
}

/// The two texels along one axis around a coordinate, each with its weight. Their indices are
/// inside the texture whatever the coordinate is.
#[device(__library)]
fn taps(description: [u32; 8], axis: usize, coordinate: f32) -> [(usize, f32); 2] {
    let (size, addressing) = (description[axis] as i32, description[3 + axis]);
    let (linear, normalized) = (description[6] != 0, description[7] != 0);
    let side = size as f32;
    let (period, scale) = if normalized { (1.0, side) } else { (side, 1.0) };
    let turns = if addressing == WRAP { (coordinate / period).floor() } else { 0.0 };
    let at = ((coordinate - turns * period) * scale).clamp(-1.0, side + 1.0);

    // In fixed point with 8 bits of fraction. A NaN becomes 0.
    let fixed = if linear { ((at - 0.5) * 256.0).round() } else { at.floor() * 256.0 } as i32;
    let (first, share) = (fixed >> 8, (fixed & 255) as f32 / 256.0);
    let tap = |mut index: i32, weight: f32| {
        let outside = index < 0 || index >= size;
        if outside && addressing == WRAP {
            index += if index < 0 { size } else { -size };
        }
        let weight = if outside && addressing == BORDER { 0.0 } else { weight };
        (index.max(0).min(size - 1) as usize, weight)
    };
    [tap(first, 1.0 - share), tap(first + 1, share)]
}

#[device(__model)]
fn sample<T: Texel, const D: usize>(texture: &Texture<T, D>, point: [f32; D]) -> T {
    let TextureParts { texels, description } = *reinterpret::<_, &TextureParts<T>>(texture);
    let around: [_; D] = std::array::from_fn(|axis| taps(description, axis, point[axis]));
    let mut sum = T::BLANK;
    #[unroll]
    for corner in 0..1_usize << D {
        let (mut index, mut weight) = (0, 1.0);
        #[unroll]
        for axis in (0..D).rev() {
            let (at, share) = around[axis][corner >> axis & 1];
            (index, weight) = (index * description[axis] as usize + at, weight * share);
        }
        // A texel with all of the weight keeps its bits, and one with none cannot spread a NaN.
        if weight > 0.0 {
            let texel = *element(texels, index);
            sum = if weight == 1.0 { texel } else { sum.blend(texel, weight) };
        }
    }
    sum
}

/// Samples a texture of one dimension: CUDA's `tex1D`.
#[device(__model)]
pub fn tex1d<T: Texel>(texture: &Texture1D<T>, x: f32) -> T {
    sample(texture, [x])
}

/// Samples a texture of two dimensions: CUDA's `tex2D`.
#[device(__model)]
pub fn tex2d<T: Texel>(texture: &Texture2D<T>, x: f32, y: f32) -> T {
    sample(texture, [x, y])
}

/// Samples a texture of three dimensions: CUDA's `tex3D`.
#[device(__model)]
pub fn tex3d<T: Texel>(texture: &Texture3D<T>, x: f32, y: f32, z: f32) -> T {
    sample(texture, [x, y, z])
}
