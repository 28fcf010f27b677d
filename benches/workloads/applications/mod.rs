//! Kernels of whole applications, written as a user would write them and tuned to no engine.
//!
//! Each file has a kernel, its inputs, and a reference in plain Rust that gives the same bits.
//! `../../gpu/applications.cu` and `../../peers/applications.cl` have the same algorithms.

mod conv_layer;
mod held_out;
mod hotspot;
mod kd_tree;
mod kmeans;
mod layernorm;
mod lennard_jones;
mod needleman;
mod pathfinder;
mod sad;
mod sgemm;
mod sha256;
mod stencil_3d;

pub use held_out::HELD_OUT;

use crate::suite::Workload;

/// The set that the compiler is tuned on.
pub const APPLICATIONS: &[Workload] = &[
    hotspot::WORKLOAD,
    stencil_3d::WORKLOAD,
    pathfinder::WORKLOAD,
    conv_layer::WORKLOAD,
    sgemm::WORKLOAD,
    layernorm::WORKLOAD,
    kmeans::WORKLOAD,
    needleman::WORKLOAD,
    kd_tree::WORKLOAD,
    sha256::WORKLOAD,
    sad::WORKLOAD,
    lennard_jones::WORKLOAD,
];

/// What the definition of an application needs.
mod prelude {
    pub use gpu_runtime::Error;
    pub use gpu_runtime::prelude::*;

    pub use crate::suite::inputs::*;
    pub use crate::suite::numbers::{Element, Numbers};
    pub use crate::suite::{Job, Math, Sizes, Typed, Workload};
}
