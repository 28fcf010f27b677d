//! How workers share a grid's blocks, and when they give up on one.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Fault, Launch, Limit};
use crate::error::Error;
use crate::ir::Kernel;
use crate::sync::{lock, unpoisoned};

/// Hands out blocks in rising order, and keeps the fault of the lowest one that has any.
///
/// A fault cancels only the blocks above it. Those below it all run to their end, so the same
/// fault is reported at any number of workers.
#[derive(Debug)]
pub(crate) struct Queue<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    started: Instant,
    next: AtomicUsize,
    /// No block from this one on is wanted.
    end: AtomicUsize,
    fault: Mutex<Option<(usize, Fault)>>,
}

/// Why a block that is still running has to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// A lower block has failed. Abandon this one, and report nothing.
    Cancelled,
    /// Report [`Fault::Timeout`] with this limit.
    Timeout(Option<Duration>),
}

impl<'a> Queue<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Self {
        let (next, end) = (AtomicUsize::new(0), launch.grid.count().into());
        Self { kernel, launch, started: Instant::now(), next, end, fault: Mutex::new(None) }
    }

    /// The next blocks to run, in order: at most `most`, and fewer towards the end of the grid so
    /// that the workers finish together. After a fault, drop the rest of the range.
    pub fn take(&self, most: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let size = |next: usize| ((end - next) / (4 * self.launch.workers.max(1))).clamp(1, most);
        let advance = |next| (next < end).then(|| next + size(next));
        let first = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        // A huge grid can outlast the clock without any loop.
        if let Err(Stop::Timeout(limit)) = self.poll(first, false) {
            self.fail(first, Fault::Timeout { site: self.kernel.site, thread: 0, limit });
            return None;
        }
        Some(first..first + size(first))
    }

    /// How many blocks have been handed out.
    pub fn taken(&self) -> usize {
        self.next.load(Relaxed)
    }

    /// Whether the result of a block still matters.
    #[inline]
    pub fn wants(&self, block: usize) -> bool {
        block < self.end.load(Relaxed)
    }

    /// For a block in a loop to call about once a millisecond. `exhausted` says that it has made
    /// more iterations than its engine allows by default, which a wall-clock limit overrides.
    pub fn poll(&self, block: usize, exhausted: bool) -> Result<(), Stop> {
        match self.launch.limit {
            _ if !self.wants(block) => Err(Stop::Cancelled),
            Limit::Default if exhausted => Err(Stop::Timeout(None)),
            Limit::WallClock(limit) if self.has_outlasted(limit) => Err(Stop::Timeout(Some(limit))),
            _ => Ok(()),
        }
    }

    fn has_outlasted(&self, limit: Duration) -> bool {
        let elapsed = self.started.elapsed();
        elapsed > limit && elapsed.saturating_sub(self.launch.delay.total()) > limit
    }

    pub fn fail(&self, block: usize, fault: Fault) {
        let mut lowest = lock(&self.fault);
        if lowest.as_ref().is_none_or(|(lowest, _)| block < *lowest) {
            *lowest = Some((block, fault));
            self.end.fetch_min(block, Relaxed);
        }
    }

    /// The launch's result, once every worker has returned.
    pub fn finish(self) -> Result<(), Error> {
        let Launch { grid, block, output, .. } = *self.launch;
        match unpoisoned(self.fault.into_inner()) {
            None => Ok(()),
            Some((at, fault)) => {
                output.discard_after(at);
                Err(fault.into_error(self.kernel, grid, block, at))
            }
        }
    }
}
