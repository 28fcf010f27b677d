//! What an engine is given to run.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Output;
use super::memory::Memory;
use crate::Dim3;
use crate::ir::Region;
use crate::sync::lock;

/// A launch that has passed the device's checks.
#[derive(Debug)]
pub(crate) struct Launch<'a> {
    pub grid: Dim3,
    pub block: Dim3,
    /// The blocks of a cluster. The grid is a multiple of it.
    pub cluster: Dim3,
    pub dynamic_shared: usize,
    /// One for each of the kernel's parameters.
    pub arguments: &'a [Argument],
    /// The most threads of the pool to use.
    pub workers: usize,
    pub limit: Limit,
    pub delay: Delay,
    /// Where `println!` goes.
    pub output: &'a Output,
}

impl Launch<'_> {
    /// How the user would name the scalar at a byte offset of a region.
    pub fn path(&self, region: &Region, offset: usize) -> String {
        region.path_in(offset, |param| match &self.arguments[param] {
            Argument::Value(bytes) => Some(bytes),
            Argument::Buffer(_) => None,
        })
    }
}

/// Clusters have linear numbers as blocks do, and so has each block within its cluster: its rank.
impl Launch<'_> {
    fn cluster_grid(&self) -> Dim3 {
        self.grid.combine(self.cluster, |grid, cluster| grid / cluster)
    }

    pub fn clusters(&self) -> usize {
        self.cluster_grid().count()
    }

    pub fn block_of(&self, cluster: usize, rank: usize) -> usize {
        let corner =
            self.cluster_grid().position(cluster).combine(self.cluster, |at, size| at * size);
        self.grid.linear(corner.combine(self.cluster.position(rank), |corner, own| corner + own))
    }

    /// A block's cluster and its rank.
    pub fn cluster_of(&self, block: usize) -> (usize, usize) {
        let split =
            |part: fn(usize, usize) -> usize| self.grid.position(block).combine(self.cluster, part);
        let (cluster, within) = (split(|at, size| at / size), split(|at, size| at % size));
        (self.cluster_grid().linear(cluster), self.cluster.linear(within))
    }
}

/// `M` is the kind of allocation.
#[derive(Debug)]
pub(crate) enum Argument<M = Memory> {
    /// In the device's layout.
    Value(Vec<u8>),
    /// `None` for an optional slice that is absent.
    Buffer(Option<Window<M>>),
}

/// The part of an allocation that a kernel sees as a slice.
#[derive(Debug)]
pub(crate) struct Window<M = Memory> {
    pub memory: Arc<M>,
    /// In bytes.
    pub offset: usize,
    /// In elements.
    pub len: usize,
}

/// When to give up on a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// A generous count of loop iterations for each block.
    Default,
    WallClock(Duration),
}

/// The time that a launch has waited for other launches, which counts against no limit.
#[derive(Debug, Default)]
pub(crate) struct Delay(Mutex<Duration>);

impl Delay {
    /// Runs `wait`. Meanwhile the launch's other workers block in both of these methods.
    pub fn during(&self, wait: impl FnOnce()) {
        let mut total = lock(&self.0);
        let start = Instant::now();
        wait();
        *total += start.elapsed();
    }

    pub fn total(&self) -> Duration {
        *lock(&self.0)
    }
}
