//! One resident block, which takes turns with the others.

use fastrand::Rng;

use super::account::Account;
use super::director::BlockViews;
use super::execute::Turn;
use super::observer::{Observer, Watcher};
use super::position::Position;
use super::registers::Scratch;
use super::setup::Setup;
use super::stall::{self, Cycle};
use super::unit::Named;
use super::warp::{State, Warp};
use crate::error::{Error, ErrorKind, Finding};
use crate::ir::Reach;
use crate::launch::Fault;

/// The rounds of waiting, with memory changing, after which a block lets other blocks run.
pub(super) const ROUNDS: usize = 64;

/// In a directed run, the cost of the steps after which a block that waits has a pause.
const SHORT_SLICE: u64 = 200;

/// The room that a block takes. Once it has finished, the next one starts in the same room.
pub(super) struct Block<'s, 'a> {
    pub setup: &'s Setup<'a>,
    pub warps: Vec<Warp<'a>>,
    pub common: Common<'a>,
    /// How its last turn ended.
    pub outcome: Outcome,
    /// The watchers that have turned this block down.
    resting: Vec<Box<dyn Watcher + 'a>>,
    cycle: Cycle,
}

/// What the warps of a block share.
#[derive(Default)]
pub(super) struct Common<'a> {
    pub index: usize,
    pub position: [usize; 3],
    /// Its number in its cluster, and the linear number of that cluster's lowest block.
    pub rank: usize,
    pub leader: usize,
    /// Shared and local memory.
    pub own: Vec<u64>,
    /// During its turn, that of the cluster's other blocks, by rank.
    pub others: Vec<Vec<u64>>,
    pub named: [Named; 16],
    pub scratch: Scratch,
    pub watchers: Vec<Box<dyn Watcher + 'a>>,
    /// The watchers are told of stretches, not of single steps.
    pub skimming: bool,
    /// Threads that have returned since the last barrier.
    pub returns: Vec<Position>,
    /// The cost of all steps so far.
    pub time: u64,
    pub paused_at: u64,
    /// During its turn, that of its cluster.
    pub account: Account,
    /// Counts instructions that changed any memory.
    pub changes: u64,
    /// Counts those that changed global memory, until the scheduler takes the count.
    pub global_changes: u64,
    random: Option<Rng>,
    /// The seed has ended the running warp's turn.
    pub preempted: bool,
    /// In a directed run, how many of its threads are held, and which writes they must see.
    pub held: u32,
    pub views: BlockViews,
    /// The part of `time` that the watchers have been told of.
    told: u64,
}

/// Why a block cannot go on.
pub(super) enum Halt {
    Cancelled,
    Fault(Box<Fault>),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

impl From<Finding> for Halt {
    fn from(finding: Finding) -> Self {
        Fault::Described(finding.into()).into()
    }
}

/// That of several blocks is the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Finished,
    /// It waits for other blocks at a barrier.
    Gathered(Reach),
    /// It will do the same for ever, unless another block changes memory.
    Stalled,
    /// Some of its threads are held, and the others have had their turn.
    Held,
    /// It waits, and may get on by itself.
    Yielded,
}

impl Common<'_> {
    /// With a seed, true once in `odds` times.
    #[inline]
    pub fn coin(&mut self, odds: u32) -> bool {
        self.random.as_mut().is_some_and(|random| random.u32(..odds) == 0)
    }

    pub fn pause(&mut self, finished: bool) -> Result<(), Halt> {
        let cost = self.time - std::mem::replace(&mut self.told, self.time);
        let verdict = self.watchers.iter_mut().try_for_each(|watcher| {
            watcher.worked(cost);
            watcher.pause(finished)
        });
        verdict.map_err(|error| Fault::Described(error).into())
    }
}

impl<'s, 'a> Block<'s, 'a> {
    pub fn new(setup: &'s Setup<'a>, observers: &[&'a dyn Observer]) -> Self {
        Self {
            setup,
            warps: (0..setup.warps()).map(|index| Warp::new(setup, index)).collect(),
            common: Common::default(),
            outcome: Outcome::Finished,
            resting: observers.iter().map(|observer| observer.watcher()).collect(),
            cycle: Cycle::default(),
        }
    }

    pub fn start(&mut self, index: usize) -> Result<(), Halt> {
        let (setup, common) = (self.setup, &mut self.common);
        (common.index, common.position) = (index, setup.launch.grid.position(index).to_array());
        self.outcome = Outcome::Yielded;
        let words = setup.own_bytes / 8;
        common.own.clear();
        common.own.try_reserve_exact(words).map_err(|_| {
            let (bytes, name) = (setup.own_bytes, setup.kernel.name);
            let title = format!("the host has no room for the {bytes} bytes of variables that a block of kernel `{name}` needs");
            Fault::Described(Error::new(ErrorKind::OutOfMemory, title))
        })?;
        common.own.resize(words, 0);
        common.returns.clear();
        common.named = Default::default();
        (common.time, common.paused_at, common.told) = (0, 0, 0);
        if setup.is_directed() {
            common.held = 0;
            common.views.clear();
        }
        let seed = |seed: u64| Rng::with_seed(Rng::with_seed(seed).u64(..) ^ index as u64).fork();
        common.random = setup.schedule.seed.map(seed);
        self.resting.append(&mut common.watchers);
        common.watchers.extend(self.resting.extract_if(.., |watcher| watcher.start(index)));
        common.skimming = common.random.is_none()
            && !setup.is_directed()
            && common.watchers.iter().all(|it| it.skims());
        self.warps.iter_mut().for_each(|warp| warp.start(setup));
        self.cycle = Cycle::default();
        Ok(())
    }

    /// Another block has changed memory.
    pub fn wake(&mut self) {
        self.common.changes += 1;
        if matches!(self.outcome, Outcome::Stalled | Outcome::Held) {
            self.outcome = Outcome::Yielded;
        }
    }

    /// Runs until the block ends, or waits for something that another block could do.
    pub fn turn(&mut self) -> Result<Outcome, Halt> {
        let mut rounds = 0;
        loop {
            let changes = self.common.changes;
            let outcome = self.round()?;
            let is_due = match outcome {
                // Thousands of blocks may wait, each for too few steps to come to a pause.
                None | Some(Outcome::Held) => {
                    self.setup.is_directed() && self.common.time - self.common.told >= SHORT_SLICE
                }
                Some(_) => true,
            };
            if is_due {
                self.common.pause(outcome == Some(Outcome::Finished))?;
            }
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
            rounds += 1;
            let idle = self.common.changes == changes;
            if idle && self.has_stalled() {
                return Ok(Outcome::Stalled);
            }
            if (idle || rounds >= ROUNDS) && stall::can_be_woken(self) {
                return Ok(Outcome::Yielded);
            }
        }
    }

    fn has_stalled(&mut self) -> bool {
        self.cycle.closes(self.common.changes, self.common.time, |since| {
            let print = |warp| stall::fingerprint(self.setup.program, warp, None, since);
            self.warps.iter().map(print).fold(0, u64::wrapping_add)
        })
    }

    /// Gives every lane its turn, through as many barriers as the block can pass. Gives `None` if
    /// lanes are left that wait in a loop.
    fn round(&mut self) -> Result<Option<Outcome>, Halt> {
        for warp in self.warps.iter_mut().filter(|warp| warp.has_yielded()) {
            warp.wake(|path| matches!(path.state, State::Yielded(_)).then_some(path.pc));
        }
        loop {
            self.run_warps()?;
            if self.common.held > 0 {
                return Ok(Some(Outcome::Held));
            }
            if self.warps.iter().any(Warp::has_yielded) {
                return Ok(None);
            }
            if let Some(outcome) = self.pass_barrier()? {
                return Ok(Some(outcome));
            }
        }
    }

    fn run_warps(&mut self) -> Result<(), Halt> {
        let (setup, block) = (self.setup, &mut self.common);
        if block.random.is_none() {
            let order = setup.director().map(|director| director.warp_order());
            let count = self.warps.len();
            for position in 0..count {
                let index = order.map_or(position, |order| order.member(position, count));
                Turn { setup, block, warp: &mut self.warps[index] }.run()?;
            }
            return Ok(());
        }
        let mut waiting: Vec<_> = self.warps.iter_mut().collect();
        while let Some(random) = block.random.as_mut().filter(|_| !waiting.is_empty()) {
            let warp = waiting.swap_remove(random.usize(..waiting.len()));
            Turn { setup, block, warp }.run()?;
            if warp.can_run() && !warp.is_stopped(setup.schedule.independent_threads) {
                waiting.push(warp);
            }
        }
        Ok(())
    }
}
