//! How workers share a grid's blocks, and when they give up on one.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::backend::cpu::Launch;
use crate::error::Error;
use crate::ir::analysis::finite_loops;
use crate::ir::{Kernel, Label};
use crate::launch::{Fault, Limit};
use crate::sync::{lock, unpoisoned};

/// A launch that has run for this long says so.
const LONG: Duration = Duration::from_secs(10);

/// Hands out blocks in rising order, and keeps the fault of the lowest one that has any.
///
/// A fault cancels only the blocks above it. Those below it all run to their end, so the same
/// fault is reported at any number of workers.
#[derive(Debug)]
pub(crate) struct Queue<'a> {
    kernel: &'a Kernel,
    /// The kernel before it was optimised, by which its loops are judged.
    written: &'a Kernel,
    launch: &'a Launch<'a>,
    started: Instant,
    next: AtomicUsize,
    /// No block from this one on is wanted.
    end: AtomicUsize,
    fault: Mutex<Option<(usize, Fault)>>,
    finished: AtomicUsize,
    notice: Once,
    finite_loops: OnceLock<FxHashSet<Label>>,
}

/// Why a block that is still running has to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// A lower block has failed. Abandon this one, and report nothing.
    Cancelled,
    /// Report [`Fault::Timeout`] with this limit.
    Timeout(Duration),
}

impl<'a> Queue<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Self {
        Self {
            kernel,
            written: kernel,
            launch,
            started: Instant::now(),
            next: 0.into(),
            end: launch.grid.count().into(),
            fault: Mutex::new(None),
            finished: 0.into(),
            notice: Once::new(),
            finite_loops: OnceLock::new(),
        }
    }

    pub fn written_as(self, written: &'a Kernel) -> Self {
        Self { written, ..self }
    }

    /// The next blocks to run, in order: at most `most`, and fewer towards the end of the grid so
    /// that the workers finish together. After a fault, drop the rest of the range.
    pub fn take(&self, most: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let size = |next: usize| ((end - next) / (4 * self.launch.workers.max(1))).clamp(1, most);
        let advance = |next| (next < end).then(|| next + size(next));
        let first = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        // A huge grid can outlast the clock without any loop.
        if let Err(Stop::Timeout(limit)) = self.poll(first) {
            self.fail(first, Fault::Timeout { site: self.kernel.site, thread: 0, limit });
            return None;
        }
        Some(first..first + size(first))
    }

    /// The number of the next cluster in the grid's own order.
    pub fn take_cluster(&self) -> Option<usize> {
        let number = self.take(1)?.start;
        let wanted = || self.wants(self.launch.block_of(number, 0));
        (number < self.launch.clusters() && wanted()).then_some(number)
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

    pub fn count_finished(&self, blocks: usize) {
        self.finished.fetch_add(blocks, Relaxed);
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// The loops that surely end in this launch. The first call takes a while.
    pub fn finite_loops(&self) -> &FxHashSet<Label> {
        let prove = || finite_loops(self.written, Some(&self.launch.values(self.written)));
        self.finite_loops.get_or_init(prove)
    }

    /// For a block in a loop to call about once a millisecond.
    pub fn poll(&self, block: usize) -> Result<(), Stop> {
        // Not `eprintln!`, which a test would hold back until it has ended.
        let terminal = || Some(io::stderr()).filter(IsTerminal::is_terminal);
        let elapsed = self.elapsed();
        self.tell_if_long(elapsed, terminal);
        match self.launch.limit {
            _ if !self.wants(block) => Err(Stop::Cancelled),
            Limit::WallClock(limit) if self.has_outlasted(limit) => Err(Stop::Timeout(limit)),
            _ => Ok(()),
        }
    }

    fn has_outlasted(&self, limit: Duration) -> bool {
        let elapsed = self.started.elapsed();
        elapsed > limit && elapsed.saturating_sub(self.launch.delay.total()) > limit
    }

    pub(super) fn tell_if_long<W: Write>(&self, elapsed: Duration, to: impl FnOnce() -> Option<W>) {
        if elapsed < LONG || self.notice.is_completed() {
            return;
        }
        let elapsed = elapsed.saturating_sub(self.launch.delay.total());
        if elapsed < LONG {
            return;
        }
        self.notice.call_once(|| {
            let Some(mut terminal) = to() else { return };
            let (name, seconds) = (self.kernel.name, elapsed.as_secs());
            let (finished, all) = (self.finished.load(Relaxed), self.launch.grid.count());
            let text = format!(
                "note: kernel `{name}` is still running after {seconds} s; \
                 {finished} of {all} blocks have finished\n"
            );
            // A terminal that has gone away must not fail the launch.
            let _ = terminal.write_all(text.as_bytes());
        });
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
        if let Some((at, _)) = *lock(&self.fault) {
            self.launch.output.discard_after(at);
        }
        self.finish_alone()
    }

    /// The same for one worker that stopped at the first fault, so that all output is repeatable.
    pub fn finish_alone(self) -> Result<(), Error> {
        let Launch { grid, block, .. } = *self.launch;
        match unpoisoned(self.fault.into_inner()) {
            None => Ok(()),
            Some((at, fault)) => Err(fault.into_error(self.kernel, grid, block, at)),
        }
    }
}
