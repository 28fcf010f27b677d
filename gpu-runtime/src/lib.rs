//! CUDA's programming model in stable Rust, on a simulated or a real GPU.
//!
//! Write a function with [`macro@kernel`], put its data in [`Buffer`]s on a [`Device`], and launch
//! it. The [`prelude`] has all that this takes, and CUDA's built-in variables and intrinsics.
//!
//! ```
//! use gpu_runtime::prelude::*;
//!
//! #[kernel]
//! fn squares(out: &mut [usize]) {
//!     let i = blockIdx.x * blockDim.x + threadIdx.x;
//!     out[i] = i * i;
//! }
//!
//! let gpu = Device::new()?;
//! let mut out = gpu.zeros(6)?;
//! gpu.launch(2, 3, squares(&mut out))?;
//! assert_eq!(out.to_vec()?, [0, 1, 4, 9, 16, 25]);
//! # Ok::<(), gpu_runtime::Error>(())
//! ```
//!
//! The device is a simulated H100 unless `GPU_DEVICE` names another card, or `cuda` for a real
//! one. In a debug build the simulator also reports races and undefined values.

#![warn(missing_docs)]

// Kernels use the host's constants and the bytes of its values, and must mean what its code does.
#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("gpu-runtime needs a 64-bit little-endian target, as CUDA does");

extern crate self as gpu_runtime;

mod backend;
mod dim;
mod error;
mod frontend;
pub mod groups;
mod host;
mod lang;
mod launch;
mod model;
pub mod prelude;
pub mod primitives;
pub mod random;
mod sync;
mod tools;

#[doc(hidden)]
pub mod __private;

use gpu_ir as ir;

pub use backend::native::InstructionSet;
pub use dim::Dim3;
pub use error::{Error, ErrorKind, Finding, Place};
pub use frontend::form::{Castable, DeviceClosure, DeviceCopy, Plain};
pub use gpu_macros::{DeviceCopy, device, device_closure, kernel};
#[cfg(feature = "mpi")]
pub use host::mpi;
pub use host::{
    Buffer, Buffer2D, Buffer3D, Call, Clock, Device, DeviceBuilder, Elapsed, Engine, Event, Filter,
    Graph, MemoryInfo, Migrations, Monitor, NamedRange, OnHost, PinnedSlice, PinnedSliceMut,
    Pitched, Report, Resources, Sample, Sampler, Sensors, Stream, Texel, TexelFormat, Texture,
    Texture1D, Texture2D, Texture3D, Unified, View, ViewMut,
};
pub use lang::{
    Float, GridStride, Number, Slice2D, Slice3D, SliceCast, intrinsics, tensor, vectors,
};
pub use launch::Addressing;
pub use model::{Capability, Limiter, Occupancy, Properties};
pub use tools::check::{Coverage, Exploration};
pub use tools::profile::Profile;

/// What the H100 added: copies of tiles by the copy engine, and products of four warps.
///
/// `docs/hopper.md` shows how the parts make a pipeline.
pub mod hopper {
    pub use crate::host::{Mapped, MappedMut, TensorShape};
    pub use crate::lang::hopper::{
        GroupFactor, MappedTile, SharedFactor, SwizzledTile, TensorMap, TensorMapMut, Tile,
        Transposed, WARPGROUP_SIZE, WarpgroupProduct, proxy_fence, set_registers, store_commit,
        store_wait, store_wait_read, warpgroup_commit, warpgroup_wait,
    };
}

/// Memory that is shared with other libraries. [`Stream`] has the methods that share it.
pub mod interop {
    #[cfg(feature = "dlpack")]
    pub use dlpk;

    #[cfg(feature = "dlpack")]
    pub use crate::host::DlpackElement;
    #[cfg(feature = "cudarc")]
    pub use crate::host::{CudarcLoan, CudarcLoanMut, CudarcScope};
    pub use crate::host::{Loan, LoanMut};
}

/// The parts of a [`Profile`], and the timeline of a device.
pub mod profiling {
    pub use crate::tools::profile::{
        Advice, Atomics, Bound, Branches, Caches, Category, Counters, Estimate, Flops,
        Instructions, Line, Passes, Residency, Span, Stall, Timeline, Traffic,
    };
}
