//! Everything that kernels and the code that launches them usually need.

pub use half::{bf16, f16};

pub use crate::lang::atomics::*;
pub use crate::lang::builtins::{
    FULL_MASK, WARP_SIZE, blockDim, blockIdx, cluster_sync, clusterBlockIdx, clusterDim,
    clusterIdx, grid_sync, gridDim, lane_id, syncthreads, syncthreads_and, syncthreads_count,
    syncthreads_or, threadIdx, threadfence, threadfence_block,
};
pub use crate::lang::cluster::*;
pub use crate::lang::copies::*;
pub use crate::lang::vectors::*;
pub use crate::lang::views::exports::*;
pub use crate::lang::warp::*;
pub use crate::lang::{erf, grid_stride, rsqrt};
pub use crate::{
    Buffer, Device, DeviceCopy, ErrorKind, Float, Number, Report, SliceCast, device, kernel,
};
