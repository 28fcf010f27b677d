//! Pitched views and textures in kernels.
//!
//! Each is a reference to a struct of a slice and its shape, which a launch passes as two
//! parameters.

mod pitched;
mod texture;

pub use pitched::{Slice2D, Slice3D};
pub use texture::{Texel, tex1d, tex2d, tex3d};
