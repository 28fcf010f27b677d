//! The one stream of events that tools such as the checker see.
//!
//! Observers know nothing of each other, and cannot change what a block does, but for its clock.

use std::ops::Range;
use std::sync::Arc;

use super::director::Rotation;
use super::inspect::Inbox;
use super::lanes::{Lanes, Value, consecutive, lanes_of};
use super::program::{Pc, Step};
use super::simd::vectorised;
use super::warp::Warp;
use crate::error::Error;
use crate::ir::{Operand, Reach, RegionId};

/// A tool that watches one launch.
pub(crate) trait Observer: Sync {
    /// Makes a watcher, which is given one block after another. There are as many as there are
    /// blocks in flight. It should hand in its results when it is dropped.
    fn watcher(&self) -> Box<dyn Watcher + '_>;

    /// Whether this block should not run at all, for a tool that needs only a sample of the grid.
    fn omits(&self, _block: usize) -> bool {
        false
    }

    /// Where it wants the checker's findings, at the event that shows each.
    fn inbox(&self) -> Option<Arc<Inbox>> {
        None
    }
}

/// Sees the events of a block in the order in which they happen.
#[allow(unused_variables)]
pub(crate) trait Watcher: Send {
    /// The block with this linear number starts. With `false`, the watcher sees nothing of it.
    fn start(&mut self, block: usize) -> bool;

    /// Some lanes are about to run a step, of any kind. Its operands can still be read.
    fn execute(&mut self, instruction: &Instruction<'_>) {}

    /// With `false`, [`Self::execute`] may leave out this warp's assignments, loads, stores,
    /// branches and jumps, and its checks that pass. It is asked again after each event.
    fn needs_every_step(&self, warp: usize) -> bool {
        true
    }

    /// The loads and stores of a region that [`Self::access`] must get from a warp that does not need
    /// every step. The answer holds until that warp's next store to the region, or its next
    /// `execute`.
    fn interest(&self, region: RegionId) -> Interest {
        Interest::Everything
    }

    /// Whether [`Self::stretch`] would do in place of [`Self::execute`].
    fn skims(&self) -> bool {
        false
    }

    /// Some lanes have run the steps from `first` on, and are about to run the `last` of a straight
    /// stretch. It replaces `execute` if all watchers skim and no seed interrupts warps.
    fn stretch(&mut self, first: Pc, last: &Instruction<'_>) {}

    /// A load, store, atomic or copy has happened. A bulk copy comes one lane at a time.
    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {}

    /// A warp operation has all the lanes that it waited for.
    fn meet(&mut self, meeting: &Meeting<'_>) {}

    /// All of the block's remaining threads are at a barrier, and wait for other blocks.
    fn arrive(&mut self, reach: Reach) {}

    /// The block passes the barrier at which all of its remaining threads waited.
    fn barrier(&mut self, pc: Pc) {}

    /// What a card's clock would show to a warp now, if the tool can tell.
    fn cycles(&self, warp: usize) -> Option<u64> {
        None
    }

    /// Comes before each pause, with roughly the time of the block's steps since the last one, in
    /// additions.
    fn worked(&mut self, cost: u64) {}

    /// Called every few thousand steps, and with `finished` after the block's last one.
    /// An error ends the launch.
    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        Ok(())
    }
}

/// Which loads and stores of a region a watcher needs. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    Nothing,
    /// The stores, and the loads that give some lane a 0.
    ZerosAndStores,
    Everything,
    /// Each of them also comes to [`Watcher::execute`] first.
    Beforehand,
}

/// One step, for some lanes of one warp.
pub(crate) struct Instruction<'a> {
    pub pc: Pc,
    pub step: &'a Step,
    /// Its number within the block.
    pub warp: usize,
    /// The mask of the active lanes. It is never 0.
    pub lanes: u32,
    pub(super) state: &'a Warp<'a>,
    /// The block's own memory, and that of the others in its cluster.
    pub(super) memories: Memories<'a>,
}

pub(super) type Memories<'a> = (&'a Vec<u64>, &'a Vec<Vec<u64>>);

impl Instruction<'_> {
    #[inline]
    pub fn value(&self, operand: Operand) -> Value<'_> {
        self.state.regs.get(operand)
    }

    pub fn with_lanes(&self, lanes: u32) -> Self {
        Self { lanes, ..*self }
    }

    /// The linear number of a lane's thread within the block.
    pub fn thread(&self, lane: usize) -> usize {
        self.warp * 32 + lane
    }
}

pub(crate) struct Transfer<'a> {
    pub region: RegionId,
    /// For each active lane, in bytes from the start of the region.
    pub offsets: &'a Lanes,
    /// The bytes that each lane moves.
    pub width: usize,
    /// The lanes that wrote: not those of a load, or of a compare-and-swap that failed.
    pub stored: u32,
    /// For an atomic at a switch point of a run that follows a plan.
    pub trace: Option<&'a AtomicTrace>,
}

/// What each lane of an atomic did.
#[derive(Default)]
pub(crate) struct AtomicTrace {
    /// The order in which the lanes took effect. Without a trace, it is rising.
    pub order: Rotation,
    /// What each one read, and what it made of that.
    pub old: Lanes,
    pub new: Lanes,
    /// How many of the cell's latest logged writes it did not see. If it writes too, it has then
    /// taken effect just before the last of them.
    pub missed: [u8; 32],
    /// The lanes whose writes a later atomic may miss, until [`WINDOW`](super::WINDOW) more follow.
    pub logged: u32,
}

impl Transfer<'_> {
    /// The bytes that some lanes move, if they are neighbours and each carries on where the last one
    /// stopped.
    #[inline]
    pub fn one_range(&self, lanes: u32) -> Option<Range<usize>> {
        vectorised(
            #[inline(always)]
            move || {
                let start = consecutive(self.offsets, lanes, self.width as u64)? as usize;
                Some(start..start + lanes.count_ones() as usize * self.width)
            },
        )
    }

    /// The bytes that some lanes move. Lanes that carry on where the last one stopped, or repeat
    /// it, share a range.
    pub fn ranges(&self, lanes: u32) -> impl Iterator<Item = Range<usize>> {
        let mut whole = if lanes == 0 { None } else { self.one_range(lanes) };
        let left = if whole.is_some() { 0 } else { lanes };
        let mut starts = lanes_of(left).map(|lane| self.offsets[lane] as usize).peekable();
        std::iter::from_fn(move || {
            if whole.is_some() {
                return whole.take();
            }
            let first = starts.next()?;
            let mut last = first;
            while let Some(next) = starts.next_if(|&next| next == last || next == last + self.width)
            {
                last = next;
            }
            Some(first..last + self.width)
        })
    }
}

/// Lanes that complete a warp operation together, perhaps from several places in the kernel.
pub(crate) struct Meeting<'a> {
    pub warp: usize,
    /// Each place, with the lanes that are there.
    pub calls: &'a [(Pc, u32)],
    /// All those lanes.
    pub lanes: u32,
    /// The mask that they gave.
    pub mask: u32,
    /// Lanes that the mask names, and that did not come although they had not returned.
    pub missing: u32,
    /// For a shuffle, the lane that each one reads.
    pub sources: &'a [u8; 32],
}
