//! Schedules the clusters of a grid, which mostly are single blocks.
//!
//! Workers run them in parallel as long as the order cannot show in the results. Otherwise one
//! worker runs them all, so that a launch does the same every time, and blocks that wait for each
//! other take turns.

use std::sync::Mutex;

use super::account::{Activity, Standstill};
use super::block::{Block, Halt, Outcome};
use super::cluster::{Cluster, Failure};
use super::director::Held;
use super::observer::Observer;
use super::permutation::Permutation;
use super::setup::Setup;
use super::warp::State;
use super::{barrier, stall};
use crate::backend::cpu::{Stop, pool};
use crate::launch::Fault;
use crate::sync::lock;

pub(super) fn run<'a>(setup: &Setup<'a>, observers: &[&'a dyn Observer]) {
    let mut card = Card {
        setup,
        observers,
        waiting: Vec::new(),
        gathered: Vec::new(),
        spare: Vec::new(),
        drawn: 0,
        changes: 0,
        standstill: Standstill::default(),
        held_for: None,
    };
    card.in_parallel(&|held| start_clusters(setup, observers, held));
    card.run();
}

fn halt(setup: &Setup<'_>, (block, halt): Failure) {
    if let Halt::Fault(fault) = halt {
        setup.queue.fail(block, *fault);
    }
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
    while let Some(number) = setup.queue.take_cluster() {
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
    spare: Vec<Cluster<'s, 'a>>,
    /// With a seed or a plan, how far its order has got.
    drawn: usize,
    /// Counts changes to global memory.
    changes: u64,
    standstill: Standstill,
    /// If threads are held, how often the others have had a turn since the last release.
    held_for: Option<u32>,
}

struct Resident<'s, 'a> {
    cluster: Cluster<'s, 'a>,
    /// The card's count of changes after its last turn.
    seen: u64,
    /// And its count of advances.
    advances: u64,
    stalled: bool,
}

impl<'s, 'a> Card<'s, 'a> {
    /// Runs `work` on each worker, unless one alone must run the launch, and holds what it leaves.
    fn in_parallel(&mut self, work: &(dyn Fn(&mut Vec<Cluster<'s, 'a>>) + Sync)) {
        let Setup { launch, schedule, program, .. } = self.setup;
        let (workers, held) = (launch.workers.min(launch.clusters()), Mutex::new(Vec::new()));
        let is_planned = schedule.seed.is_some() || self.setup.is_directed();
        if workers > 1 && !is_planned && !program.order_matters {
            pool::run(workers, &|| {
                let mut own = Vec::new();
                work(&mut own);
                lock(&held).append(&mut own);
            });
        }
        tiny_sort::stable::sort_by_key(&mut lock(&held), Cluster::first);
        self.hold(&mut lock(&held));
    }

    fn hold(&mut self, clusters: &mut Vec<Cluster<'s, 'a>>) {
        for mut cluster in clusters.drain(..) {
            self.standstill.note(cluster.account.take_activity());
            let advances = self.standstill.advances;
            self.waiting.push(Resident { cluster, seen: u64::MAX, advances, stalled: false });
        }
    }

    fn run(&mut self) {
        let room = (self.setup.schedule.resident_blocks / self.setup.launch.cluster.count()).max(1);
        let patience = self.setup.director().map_or(0, |director| director.patience());
        loop {
            let (mut active, mut overdue) = (false, None);
            for resident in std::mem::take(&mut self.waiting) {
                let is_asleep = resident.stalled && resident.seen == self.changes;
                if is_asleep || overdue.is_some() || self.is_cut_short() {
                    self.waiting.push(resident);
                } else {
                    active = true;
                    self.turn(resident);
                    overdue = self.standstill.overdue(self.setup);
                }
            }
            if let Some(activity) = overdue {
                // After a fault, blocks that wait are its victims.
                match self.suspect(activity) {
                    _ if self.has_failed() => return,
                    Some((block, fault)) => return self.setup.queue.fail(block, fault),
                    None => self.standstill.note(Activity::Advancing),
                }
            }
            self.standstill.sweeps += u32::from(active);
            // New blocks get as many turns as the waiting ones, so that neither holds the other up.
            let (mut turns, drawn) = (self.waiting.len().max(1), self.drawn);
            while turns > 0
                && self.waiting.len() < room
                && !self.holds_enough()
                && !self.is_cut_short()
            {
                let Some(number) = self.next_cluster() else { break };
                if is_omitted(self.setup, self.observers, number) {
                    continue;
                }
                let mut cluster =
                    self.spare.pop().unwrap_or_else(|| Cluster::new(self.setup, self.observers));
                active = true;
                match cluster.start(number, self.observers) {
                    Ok(()) => {
                        self.standstill.note(Activity::Advancing);
                        let (seen, advances) = (self.changes, self.standstill.advances);
                        let left = self.turn(Resident { cluster, seen, advances, stalled: false });
                        turns -= usize::from(left);
                    }
                    Err(failure) => halt(self.setup, failure),
                }
            }
            if self.is_cut_short() {
                return;
            }
            match self.held_for {
                Some(_) if self.drawn != drawn => {}
                Some(sweeps) if active && sweeps < patience => self.held_for = Some(sweeps + 1),
                Some(_) => self.release(),
                None => {
                    if !active && !self.pass_barrier() {
                        return self.report_deadlock();
                    }
                }
            }
        }
    }

    /// A run that follows a plan ends at its first fault.
    fn is_cut_short(&self) -> bool {
        self.setup.is_directed() && self.has_failed()
    }

    /// Whether so many blocks are under way that held threads should go on before another starts.
    fn holds_enough(&self) -> bool {
        let warps = self.waiting.len() * self.setup.launch.cluster.count() * self.setup.warps();
        self.held_for.is_some()
            && self.waiting.len() >= 3
            && self.setup.director().is_some_and(|director| warps >= director.most_warps())
    }

    /// Lets those of the held threads go on that the director picks.
    fn release(&mut self) {
        let mut held = Vec::new();
        for (cluster, resident) in self.waiting.iter().enumerate() {
            let blocks = resident.cluster.blocks.iter().enumerate();
            for (rank, block) in blocks.filter(|(_, block)| block.common.held > 0) {
                for warp in &block.warps {
                    let paths = warp.paths_in(State::Held);
                    held.extend(paths.map(|it| Held {
                        cluster,
                        rank,
                        warp: warp.index,
                        lanes: it.lanes,
                    }));
                }
            }
        }
        let mut left: u32 = held.iter().map(|group| group.lanes.count_ones()).sum();
        if let Some(mut director) = self.setup.director() {
            director.release(&mut held);
        }
        for Held { cluster, rank, warp, lanes } in held {
            let resident = &mut self.waiting[cluster];
            let block = &mut resident.cluster.blocks[rank];
            block.warps[warp].release(lanes);
            block.common.held -= lanes.count_ones();
            block.wake();
            resident.stalled = false;
            left -= lanes.count_ones();
        }
        self.held_for = (left > 0).then_some(0);
    }

    /// Says whether the cluster needs no more turns, unless it is after a grid barrier.
    fn turn(&mut self, Resident { mut cluster, seen, advances, .. }: Resident<'s, 'a>) -> bool {
        let first = cluster.first();
        let has_waited = cluster.blocks.iter().any(|block| block.common.time > 0);
        if seen != self.changes {
            cluster.blocks.iter_mut().for_each(Block::wake);
        }
        if advances != self.standstill.advances {
            cluster.account.excuse();
        }
        let outcome = if self.setup.queue.wants(first) {
            cluster.turn()
        } else {
            Err((first, Halt::Cancelled))
        };
        for block in &mut cluster.blocks {
            self.changes += std::mem::take(&mut block.common.global_changes);
            if block.common.held > 0 {
                self.held_for.get_or_insert(0);
            }
        }
        self.standstill.note(cluster.account.take_activity());
        match outcome {
            Ok(outcome @ (Outcome::Finished | Outcome::Gathered(_))) => {
                // With a grid barrier, a block that has finished comes by again and again.
                let has_left = outcome == Outcome::Finished && !self.setup.program.has_grid_barrier;
                self.standstill.note(if has_left {
                    Activity::Advancing
                } else {
                    Activity::Circling
                });
                if self.setup.program.has_grid_barrier {
                    self.gathered.push(cluster);
                    return true;
                }
            }
            Ok(Outcome::Stalled) if !cluster.blocks.iter().any(stall::can_be_woken) => {
                self.report_stall(cluster.blocks.iter(), 0);
            }
            Ok(outcome) => {
                let (seen, advances) = (self.changes, self.standstill.advances);
                let stalled = matches!(outcome, Outcome::Stalled | Outcome::Held);
                self.waiting.push(Resident { cluster, seen, advances, stalled });
                return false;
            }
            // It may have been waiting for the block that failed.
            Err((_, Halt::Fault(fault)))
                if matches!(*fault, Fault::Timeout { .. } | Fault::Endless { .. })
                    && has_waited
                    && self.has_failed() => {}
            Err(failure) => halt(self.setup, failure),
        }
        self.spare.push(cluster);
        true
    }

    /// The lowest block that keeps running in a loop that may never end, with its fault.
    fn suspect(&self, activity: Activity) -> Option<(usize, Fault)> {
        let (program, suspects) = (self.setup.program, self.setup.suspects.get()?);
        let running = self.waiting.iter().filter(|it| !it.stalled).map(|it| &it.cluster);
        let blocks = running.chain(&self.gathered).flat_map(|cluster| &cluster.blocks);
        let faults = blocks.filter_map(|block| {
            let mut paths =
                block.warps.iter().flat_map(|it| it.paths.iter().map(move |path| (it, path)));
            paths.find_map(|(warp, path)| {
                let mut nest = suspects.around(program, program.steps[path.pc].inside);
                let index = if activity == Activity::Spinning { nest.next() } else { nest.last() }?;
                let (site, thread) = (program.loops[index].site, warp.thread(path.lanes));
                Some((block.common.index, Fault::Endless { site, thread }))
            })
        });
        faults.min_by_key(|&(block, _)| block)
    }

    /// For when no block can run. Says whether the grid has passed a barrier.
    fn pass_barrier(&mut self) -> bool {
        if !self.waiting.is_empty() || self.has_failed() {
            return false;
        }
        tiny_sort::stable::sort_by_key(&mut self.gathered, Cluster::first);
        let mut blocks: Vec<_> = self.gathered.iter_mut().flat_map(|it| &mut it.blocks).collect();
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
        let clusters = launch.clusters();
        let shuffled = schedule.seed.map(|seed| Permutation::new(clusters, seed));
        let number = match (shuffled, self.setup.director()) {
            (None, None) => return queue.take_cluster(),
            _ if self.drawn == clusters => return None,
            (Some(order), _) if self.has_failed() => {
                // Only lower blocks still matter, and in a huge grid the shuffle would never get to
                // them. Once the time is up, the fault that is known says more than a timeout.
                let lower = || queue.poll(0).ok().and_then(|()| queue.take_cluster());
                return std::iter::from_fn(lower)
                    .find(|&number| order.position_of(number) >= self.drawn);
            }
            (Some(order), _) => order.number_at(self.drawn),
            (None, Some(director)) => director.cluster_order().member(self.drawn, clusters),
        };
        let first = launch.block_of(number, 0);
        self.drawn += 1;
        if let Err(Stop::Timeout(limit)) = queue.poll(first) {
            queue.fail(first, Fault::Timeout { site: kernel.site, thread: 0, limit });
            return None;
        }
        Some(number)
    }

    /// After a fault, blocks that wait are its victims, and the fault is what to report.
    fn report_deadlock(&self) {
        if !self.waiting.is_empty() && !self.has_failed() {
            let launch = self.setup.launch;
            let started = self.drawn.max(self.setup.queue.taken());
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
        tiny_sort::stable::sort_by_key(&mut blocks, |block| block.common.index);
        let finding = stall::report(self.setup, &blocks, unstarted);
        halt(self.setup, (blocks[0].common.index, finding.into()));
    }
}
