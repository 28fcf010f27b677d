//! Runs blocks that wait for each other: those of a cluster, or all of a cooperative grid.
//!
//! Each block of a *team* has a frame of its own. At a barrier of the team its code returns, with all
//! its state in the frame. A *round* runs every block up to there, and then checks that they agree.

use std::cmp::Ordering;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gpu_codegen::native::frame;
use gpu_codegen::native::positions::{self, Stop};
use smallvec::SmallVec;

use super::frames::Frames;
use super::worker::{Run, Worker};
use crate::backend::cpu::pool;
use crate::ir::{Kernel, Reach};
use crate::launch::budget::{MANY_MEETINGS, SHARED_BUDGETS, cpu_time};
use crate::launch::{Fault, Scene};
use crate::sync::lock;

/// A cluster's time is measured once in so many rounds.
const TIMED_ROUNDS: u32 = 16;
/// The most parts in which workers take the blocks of a round.
const SHARES: usize = 64;

/// What a kernel's blocks do together.
#[derive(Debug)]
pub(super) struct Teamwork {
    pub reach: Reach,
    stops: Vec<Stop>,
}

impl Teamwork {
    /// `None` if the blocks of an adapted kernel need nothing of each other.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let meets = kernel.regions.iter().any(|region| region.name == positions::REGION);
        let reach = if kernel.grid_barrier().is_some() { Reach::Grid } else { Reach::Cluster };
        (meets || kernel.has_remote()).then(|| Self { reach, stops: positions::stops(kernel) })
    }
}

/// The stop that a block has noted, with the iterations of its loops.
#[derive(Debug, PartialEq)]
struct Position {
    stop: usize,
    iterations: SmallVec<[u64; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// It has yet to run, or waits at a barrier.
    Running,
    /// It has ended in this round.
    Ended,
    Gone,
    Failed,
}

struct Member<'a> {
    worker: Worker<'a>,
    state: State,
}

pub(super) struct Team<'a> {
    run: &'a Run<'a>,
    teamwork: &'a Teamwork,
    members: Vec<Mutex<Member<'a>>>,
}

impl<'a> Team<'a> {
    pub fn new(run: &'a Run<'a>, teamwork: &'a Teamwork, frames: &'a Frames) -> Self {
        let member = |at: usize| {
            let worker = Worker::new(run, frames.get(at));
            let first = frames.get(if teamwork.reach == Reach::Grid { at } else { 0 });
            worker.frame.set(frame::FIRST_FRAME, first.address() as u64);
            worker.frame.set(frame::FRAME_STRIDE, frames.stride() as u64);
            Mutex::new(Member { worker, state: State::Gone })
        };
        Self { run, teamwork, members: (0..frames.count()).map(member).collect() }
    }

    /// Runs the blocks that `block_of` numbers, on some workers. Gives whether all ran to their end.
    pub fn run(&self, block_of: impl Fn(usize) -> usize, workers: usize) -> bool {
        for (at, member) in self.members.iter().enumerate() {
            let mut member = lock(member);
            member.worker.start(block_of(at));
            if let Some(notes) = self.run.program.needs.position {
                member.worker.frame.set(notes + positions::RAN_OFF_THE_END, 0);
            }
            member.state = State::Running;
        }
        // What the loops around the team's barriers are charged.
        let (mut charged, mut measured_at) = (Duration::ZERO, None);
        for round in 0.. {
            let is_grid = self.teamwork.reach == Reach::Grid;
            let sharers = if is_grid && round < MANY_MEETINGS { SHARED_BUDGETS } else { 1 };
            let spent = if is_grid {
                self.shared_round(charged, workers)
            } else {
                self.round(charged, &AtomicUsize::new(0));
                // Reading the clock can take longer than a cluster's round.
                let now = (round % TIMED_ROUNDS == 1).then(cpu_time);
                now.map_or(Duration::ZERO, |now| now - measured_at.replace(now).unwrap_or(now))
            };
            charged += spent / sharers.min(self.members.len() as u32);
            match self.meet() {
                State::Running => {}
                state => return state != State::Failed,
            }
        }
        unreachable!("a round's number does not run out")
    }

    /// Gives the CPU time that it took.
    fn shared_round(&self, charged: Duration, workers: usize) -> Duration {
        let (next, spent) = (AtomicUsize::new(0), Mutex::new(Duration::ZERO));
        pool::run(workers, &|| {
            let started = cpu_time();
            self.round(charged, &next);
            *lock(&spent) += cpu_time() - started;
        });
        *lock(&spent)
    }

    /// Runs one block after another, as `next` hands them out.
    fn round(&self, charged: Duration, next: &AtomicUsize) {
        let share = self.members.len().div_ceil(SHARES);
        while let Some(members) = self.members.chunks(share).nth(next.fetch_add(1, Relaxed)) {
            for member in members {
                let Member { worker, state } = &mut *lock(member);
                if *state == State::Running {
                    *state = match worker.resume(charged) {
                        false => State::Failed,
                        true if worker.frame.get(frame::RESUME) == 0 => State::Ended,
                        true => State::Running,
                    };
                }
                if *state == State::Failed {
                    // The blocks before it have been handed out.
                    return next.store(SHARES, Relaxed);
                }
            }
        }
    }

    /// Gives the state of the whole team after a round.
    fn meet(&self) -> State {
        let mut members: SmallVec<[_; 16]> = self.members.iter().map(lock).collect();
        if members.iter().any(|member| member.state == State::Failed) {
            return State::Failed;
        }
        let first = members.iter().find(|member| member.state == State::Running);
        let state = first.map_or(State::Ended, |_| State::Running);
        if let Some(first) = first {
            let barrier = self.barrier(first);
            if let Some(fault) = members.iter().find_map(|it| self.divergence(first, &barrier, it))
            {
                self.run.queue.fail(first.worker.block(), fault);
                return State::Failed;
            }
        }
        for member in &mut members {
            if member.state == State::Ended {
                member.state = State::Gone;
                self.run.queue.count_finished(1);
            }
            if let Some(notes) = self.run.program.needs.position {
                let cells = self.teamwork.stops.iter().map(|stop| stop.notes);
                cells.for_each(|cell| member.worker.frame.set(notes + cell, 0));
            }
        }
        state
    }

    fn note(&self, member: &Member<'_>, cell: usize) -> u64 {
        self.run.program.needs.position.map_or(0, |notes| member.worker.frame.get(notes + cell))
    }

    fn thread(&self, member: &Member<'_>, cell: usize) -> Option<usize> {
        let rank = self.note(member, cell);
        (rank != 0).then(|| (positions::THREADS - rank) as usize)
    }

    fn position(&self, member: &Member<'_>, number: usize) -> Position {
        let stop = &self.teamwork.stops[number];
        let iterations =
            (0..stop.loops.len()).map(|depth| self.note(member, stop.iteration(depth)));
        Position { stop: number, iterations: iterations.collect() }
    }

    /// Of a block that waits.
    fn barrier(&self, member: &Member<'_>) -> Position {
        self.position(member, self.note(member, positions::BARRIER) as usize)
    }

    /// The lowest thread of a block that has ended without the excuse of an early `return`.
    fn went_around(&self, member: &Member<'_>, barrier: &Position) -> Option<usize> {
        let exits = self.teamwork.stops.iter().enumerate().filter(|(_, stop)| stop.is_exit);
        let returned = exits.filter_map(|(number, stop)| {
            self.thread(member, stop.notes)
                .filter(|_| self.is_past(&self.position(member, number), barrier))
        });
        returned.chain(self.thread(member, positions::RAN_OFF_THE_END)).min()
    }

    /// Whether a thread can only have got to a `return` by going around the barrier.
    fn is_past(&self, exit: &Position, barrier: &Position) -> bool {
        let loops =
            |it: &Position| self.teamwork.stops[it.stop].loops.iter().zip(it.iterations.clone());
        let common = loops(exit).zip(loops(barrier)).take_while(|(a, b)| a.0 == b.0);
        match common.map(|(a, b)| a.1.cmp(&b.1)).find(|order| order.is_ne()) {
            Some(order) => order == Ordering::Greater,
            None => positions::leads_to(self.run.written, barrier.stop, exit.stop),
        }
    }

    /// The fault, if `other` went around the barrier at which `first` waits.
    fn divergence(
        &self,
        first: &Member<'_>,
        barrier: &Position,
        other: &Member<'_>,
    ) -> Option<Fault> {
        let site = |position: &Position| self.teamwork.stops[position.stop].site;
        let (elsewhere, absent) = match other.state {
            State::Running => {
                let own = Some(self.barrier(other)).filter(|own| own != barrier)?;
                (
                    (own.stop != barrier.stop).then(|| site(&own)),
                    self.thread(other, self.teamwork.stops[own.stop].notes)?,
                )
            }
            State::Ended => (None, self.went_around(other, barrier)?),
            State::Gone | State::Failed => return None,
        };
        let (launch, waiting) =
            (self.run.launch, self.thread(first, self.teamwork.stops[barrier.stop].notes)?);
        let scene = Scene { kernel: self.run.written, grid: launch.grid, block: launch.block };
        let finding = scene.team_divergence(
            self.teamwork.reach,
            (site(barrier), first.worker.block(), waiting),
            (elsewhere, other.worker.block(), absent),
        );
        Some(Fault::Described(finding.into()))
    }
}
