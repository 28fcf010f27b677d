//! The built-in variables, barriers and fences.

#![allow(non_upper_case_globals)]

use std::ops::Deref;

use super::device_only;
use crate::{Dim3, device};

/// The number of threads in a warp.
pub const WARP_SIZE: usize = 32;

/// The mask that names every lane of a warp.
pub const FULL_MASK: u32 = u32::MAX;

macro_rules! variables {
    ($($(#[$doc:meta])* $name:ident: $ty:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// It has the `usize` fields `x`, `y` and `z`, which only device code can read.
        pub const $name: $ty = $ty;

        #[doc = concat!("The type of [`", stringify!($name), "`].")]
        #[device(__library)]
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct $ty;

        impl Deref for $ty {
            type Target = Dim3;

            #[track_caller]
            fn deref(&self) -> &Dim3 {
                device_only()
            }
        }
    )*};
}

variables! {
    /// The thread's position in its block.
    threadIdx: ThreadIdx;
    /// The block's position in the grid.
    blockIdx: BlockIdx;
    /// The number of threads in a block.
    blockDim: BlockDim;
    /// The number of blocks in the grid.
    gridDim: GridDim;
    /// The number of blocks in a [cluster](crate::Call::cluster): 1 unless the launch says more.
    clusterDim: ClusterDim;
    /// The cluster's position in the grid, counted in clusters.
    clusterIdx: ClusterIdx;
    /// The block's position in its cluster.
    clusterBlockIdx: ClusterBlockIdx;
}

/// The thread's position in its warp, from 0 to 31.
#[device(__model)]
#[must_use]
pub fn lane_id() -> usize {
    intrinsic!(LaneId)
}

/// Waits until every thread of the block has reached this barrier or has returned from the
/// kernel. What they wrote before it is visible to the block after it.
///
/// Threads must get here through the same calls and loop iterations. One that goes around a
/// barrier at which others wait is a [`BarrierDivergence`](crate::ErrorKind::BarrierDivergence).
#[device(__model)]
pub fn syncthreads() {
    intrinsic!(Barrier(__gpu::Reach::Block))
}

/// As [`syncthreads()`], and gives the number of threads for which `predicate` holds.
#[device(__model)]
pub fn syncthreads_count(predicate: bool) -> u32 {
    intrinsic!(BarrierVote(__gpu::BarrierOp::Count))
}

/// As [`syncthreads()`], and says whether `predicate` holds for every thread.
#[device(__model)]
pub fn syncthreads_and(predicate: bool) -> bool {
    intrinsic!(BarrierVote(__gpu::BarrierOp::And))
}

/// As [`syncthreads()`], and says whether `predicate` holds for any thread.
#[device(__model)]
pub fn syncthreads_or(predicate: bool) -> bool {
    intrinsic!(BarrierVote(__gpu::BarrierOp::Or))
}

/// As [`syncthreads()`], for all threads of the block's [cluster](crate::Call::cluster).
#[device(__model)]
pub fn cluster_sync() {
    intrinsic!(Barrier(__gpu::Reach::Cluster))
}

/// As [`syncthreads()`], for all threads of the grid. The launch must be
/// [cooperative](crate::Call::cooperative).
#[device(__model)]
pub fn grid_sync() {
    intrinsic!(Barrier(__gpu::Reach::Grid))
}

/// Orders the thread's earlier accesses before its later ones, for the whole device. Call it
/// between writing data and the atomic that tells other blocks so.
#[device(__model)]
pub fn threadfence() {
    intrinsic!(Fence(__gpu::Scope::Device))
}

/// As [`threadfence()`], for the threads of this block only.
#[device(__model)]
pub fn threadfence_block() {
    intrinsic!(Fence(__gpu::Scope::Block))
}
