//! Schedules the clusters of a grid, which mostly are single blocks.
//!
//! Workers run them in parallel as long as the order cannot show in the results. Otherwise one
//! worker runs them all, so that a launch does the same every time, and blocks that wait for each
//! other take turns.

use std::sync::Mutex;

use super::block::{Block, Halt, Outcome};
use super::cluster::{Cluster, Failure};
use super::execute::BUDGET;
use super::observer::Observer;
use super::permutation::Permutation;
use super::setup::Setup;
use super::{barrier, stall};
use crate::engine::{Fault, Stop, pool};
use crate::sync::lock;

/// How many budgets the blocks of a grid share between them, if they meet at barriers.
const GRID_BUDGETS: u64 = 16;

pub(super) fn run<'a>(setup: &Setup<'a>, observers: &[&'a dyn Observer]) {
    let mut card = Card {
        setup,
        observers,
        waiting: Vec::new(),
        gathered: Vec::new(),
        spare: None,
        drawn: 0,
        changes: 0,
        spent: 0,
        outlasted: false,
    };
    card.in_parallel(&|held| start_clusters(setup, observers, held));
    card.run();
}

fn halt(setup: &Setup<'_>, (block, halt): Failure) {
    if let Halt::Fault(fault) = halt {
        setup.queue.fail(block, *fault);
    }
}

/// The number of the next cluster in the grid's own order.
fn take(setup: &Setup<'_>) -> Option<usize> {
    let number = setup.queue.take(1)?.start;
    let wanted = || setup.queue.wants(setup.launch.block_of(number, 0));
    (number < setup.launch.clusters() && wanted()).then_some(number)
}

/// Whether no block of a cluster should run.
fn is_omitted(setup: &Setup<'_>, observers: &[&dyn Observer], number: usize) -> bool {
    let blocks = || (0..setup.launch.cluster.count()).map(|it| setup.launch.block_of(number, it));
    observers.iter().any(|observer| blocks().all(|block| observer.omits(block)))
}

/// Runs a cluster for as long as it gets on by itself. `None` if it has failed.
fn settle(setup: &Setup<'_>, cluster: &mut Cluster<'_, '_>) -> Option<Outcome> {
    loop {
        match cluster.turn().map_err(|failure| halt(setup, failure)).ok()? {
            Outcome::Yielded => {}
            outcome => return Some(outcome),
        }
    }
}

/// Runs clusters until none is left, or one stalls: a racy kernel can wait without any atomic.
/// Those that the card still has to hold go to `held`.
fn start_clusters<'s, 'a>(
    setup: &'s Setup<'a>,
    observers: &[&'a dyn Observer],
    held: &mut Vec<Cluster<'s, 'a>>,
) {
    let mut room = None;
    while let Some(number) = take(setup) {
        if is_omitted(setup, observers, number) {
            continue;
        }
        let cluster = room.get_or_insert_with(|| Cluster::new(setup, observers));
        let started = cluster.start(number, observers).map_err(|failure| halt(setup, failure));
        match started.ok().and_then(|()| settle(setup, cluster)) {
            Some(Outcome::Stalled) => return held.extend(room),
            Some(_) if setup.program.has_grid_barrier => held.extend(room.take()),
            _ => {}
        }
    }
}

/// The clusters that the card holds at once.
struct Card<'s, 'a> {
    setup: &'s Setup<'a>,
    observers: &'s [&'a dyn Observer],
    waiting: Vec<Resident<'s, 'a>>,
    /// In a kernel with a grid barrier, those that are at it or have ended.
    gathered: Vec<Cluster<'s, 'a>>,
    spare: Option<Cluster<'s, 'a>>,
    /// With a seed, how far the shuffled order has got.
    drawn: usize,
    /// Counts changes to global memory.
    changes: u64,
    /// What waiting blocks have run since a block last finished.
    spent: u64,
    /// A grid that meets at barriers has used up its budgets.
    outlasted: bool,
}

struct Resident<'s, 'a> {
    cluster: Cluster<'s, 'a>,
    /// The card's count of changes after its last turn.
    seen: u64,
    stalled: bool,
}

impl<'s, 'a> Card<'s, 'a> {
    /// Runs `work` on each worker, unless one alone must run the launch, and holds what it leaves.
    fn in_parallel(&mut self, work: &(dyn Fn(&mut Vec<Cluster<'s, 'a>>) + Sync)) {
        let Setup { launch, schedule, program, .. } = self.setup;
        let (workers, held) = (launch.workers.min(launch.clusters()), Mutex::new(Vec::new()));
        if workers > 1 && schedule.seed.is_none() && !program.order_matters {
            pool::run(workers, &|| {
                let mut own = Vec::new();
                work(&mut own);
                lock(&held).append(&mut own);
            });
        }
        lock(&held).sort_by_key(Cluster::first);
        self.hold(&mut lock(&held));
    }

    fn hold(&mut self, clusters: &mut Vec<Cluster<'s, 'a>>) {
        let resident = |cluster| Resident { cluster, seen: u64::MAX, stalled: false };
        self.waiting.extend(clusters.drain(..).map(resident));
    }

    fn run(&mut self) {
        let room = (self.setup.schedule.resident_blocks / self.setup.launch.cluster.count()).max(1);
        loop {
            let mut active = false;
            for resident in std::mem::take(&mut self.waiting) {
                if resident.stalled && resident.seen == self.changes {
                    self.waiting.push(resident);
                } else {
                    active = true;
                    self.turn(resident);
                }
            }
            // New blocks get as many turns as the waiting ones, so that neither holds the other up.
            let mut turns = self.waiting.len().max(1);
            while turns > 0 && self.waiting.len() < room {
                let Some(number) = self.next_cluster() else { break };
                if is_omitted(self.setup, self.observers, number) {
                    continue;
                }
                let mut cluster =
                    self.spare.take().unwrap_or_else(|| Cluster::new(self.setup, self.observers));
                active = true;
                match cluster.start(number, self.observers) {
                    Ok(()) => {
                        let left =
                            self.turn(Resident { cluster, seen: self.changes, stalled: false });
                        turns -= usize::from(left);
                    }
                    Err(failure) => halt(self.setup, failure),
                }
            }
            if !active && !self.pass_barrier() {
                return self.report_deadlock();
            }
        }
    }

    /// Says whether the cluster needs no more turns, unless it is after a grid barrier.
    fn turn(&mut self, Resident { mut cluster, seen, .. }: Resident<'s, 'a>) -> bool {
        let (first, before) = (cluster.first(), cluster.time());
        for block in &mut cluster.blocks {
            block.common.grid_exhausted = self.spent > BUDGET || self.outlasted;
            if seen != self.changes {
                block.wake();
            }
        }
        let outcome = if self.setup.queue.wants(first) {
            cluster.turn()
        } else {
            Err((first, Halt::Cancelled))
        };
        for block in &mut cluster.blocks {
            self.changes += std::mem::take(&mut block.common.global_changes);
        }
        match outcome {
            Ok(Outcome::Finished | Outcome::Gathered(_)) => {
                self.spent = 0;
                if self.setup.program.has_grid_barrier {
                    self.gathered.push(cluster);
                    return true;
                }
            }
            Ok(Outcome::Stalled) if !cluster.blocks.iter().any(stall::can_be_woken) => {
                self.report_stall(cluster.blocks.iter(), 0);
            }
            Ok(outcome) => {
                self.spent += cluster.time() - before;
                let stalled = outcome == Outcome::Stalled;
                self.waiting.push(Resident { cluster, seen: self.changes, stalled });
                return false;
            }
            // It may have been waiting for the block that failed.
            Err((_, Halt::Fault(fault)))
                if matches!(*fault, Fault::Timeout { .. }) && before > 0 && self.has_failed() => {}
            Err(failure) => halt(self.setup, failure),
        }
        self.spare = Some(cluster);
        true
    }

    /// For when no block can run. Says whether the grid has passed a barrier.
    fn pass_barrier(&mut self) -> bool {
        if !self.waiting.is_empty() || self.has_failed() {
            return false;
        }
        self.gathered.sort_by_key(Cluster::first);
        self.outlasted =
            self.gathered.iter().map(Cluster::time).sum::<u64>() > GRID_BUDGETS * BUDGET;
        let mut blocks: Vec<_> = self.gathered.iter_mut().flat_map(|it| &mut it.blocks).collect();
        blocks.iter_mut().for_each(|block| block.common.grid_exhausted = self.outlasted);
        if barrier::release(&mut blocks).map_err(|failure| halt(self.setup, failure)) != Ok(true) {
            return false;
        }
        if self.setup.schedule.seed.is_some() {
            let count = self.gathered.len();
            self.gathered.rotate_left(Permutation::new(count, self.changes).number_at(0));
        }
        let (setup, released) = (self.setup, Mutex::new(std::mem::take(&mut self.gathered)));
        self.in_parallel(&|held| {
            while let Some(mut cluster) = { lock(&released).pop() } {
                held.extend(settle(setup, &mut cluster).map(|_| cluster));
            }
        });
        self.hold(&mut lock(&released));
        true
    }

    fn has_failed(&self) -> bool {
        !self.setup.queue.wants(self.setup.launch.grid.count() - 1)
    }

    fn next_cluster(&mut self) -> Option<usize> {
        let Setup { queue, launch, kernel, schedule, .. } = self.setup;
        let Some(seed) = schedule.seed else { return take(self.setup) };
        let order = Permutation::new(launch.clusters(), seed);
        if self.drawn == launch.clusters() {
            return None;
        }
        if self.has_failed() {
            // Only lower blocks still matter, and in a huge grid the shuffle would never get to
            // them. Once the time is up, the fault that is known says more than a timeout.
            let lower = || queue.poll(0, false).ok().and_then(|()| take(self.setup));
            return std::iter::from_fn(lower)
                .find(|&number| order.position_of(number) >= self.drawn);
        }
        let number = order.number_at(self.drawn);
        let first = launch.block_of(number, 0);
        self.drawn += 1;
        if let Err(Stop::Timeout(limit)) = queue.poll(first, false) {
            queue.fail(first, Fault::Timeout { site: kernel.site, thread: 0, limit });
            return None;
        }
        Some(number)
    }

    /// After a fault, blocks that wait are its victims, and the fault is what to report.
    fn report_deadlock(&self) {
        if !self.waiting.is_empty() && !self.has_failed() {
            let launch = self.setup.launch;
            let started = match self.setup.schedule.seed {
                Some(_) => self.drawn,
                None => self.setup.queue.taken(),
            };
            let held = self.waiting.iter().map(|resident| &resident.cluster).chain(&self.gathered);
            let unstarted = launch.clusters().saturating_sub(started) * launch.cluster.count();
            self.report_stall(held.flat_map(|cluster| &cluster.blocks), unstarted);
        }
    }

    fn report_stall<'b>(&self, blocks: impl Iterator<Item = &'b Block<'s, 'a>>, unstarted: usize)
    where
        's: 'b,
    {
        let mut blocks: Vec<_> =
            blocks.filter(|block| block.outcome != Outcome::Finished).collect();
        blocks.sort_by_key(|block| block.common.index);
        let finding = stall::report(self.setup, &blocks, unstarted);
        halt(self.setup, (blocks[0].common.index, finding.into()));
    }
}
