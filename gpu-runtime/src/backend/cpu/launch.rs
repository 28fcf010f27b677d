//! What an engine is given to run.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::memory::Memory;
use crate::Dim3;
use crate::ir::analysis::LaunchValues;
use crate::ir::{Kernel, Region};
use crate::launch::{Limit, Output, launch_values};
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
    pub fn values(&self, kernel: &Kernel) -> LaunchValues {
        launch_values(kernel, self.grid, self.block, self.arguments)
    }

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

pub(crate) type Argument = crate::launch::Argument<Memory>;

/// The time that a launch has waited for other launches or in a debugger, which counts against no limit.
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
