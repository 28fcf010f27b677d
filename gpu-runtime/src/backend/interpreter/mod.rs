//! The interpreter: the reference engine, which runs one warp instruction at a time.
//!
//! `docs/interpreter.md` explains how it schedules threads, and how to observe it.

mod access;
mod account;
mod analysis;
mod barrier;
mod block;
mod cluster;
mod compute;
mod director;
mod division;
mod execute;
mod grid;
mod hurry;
mod inspect;
mod lanes;
mod limits;
mod meeting;
mod observer;
mod permutation;
mod position;
mod program;
mod registers;
mod setup;
mod simd;
mod stall;
mod unit;
mod warp;
mod words;

use std::sync::Arc;

pub(crate) use analysis::Obstacle;
pub(crate) use director::{Choices, Directions, Plan, Points, WINDOW};
pub(crate) use inspect::{Inbox, OwnPlace, own_places};
pub(crate) use lanes::{Lanes, Value, lanes_of, lanes_where};
pub(crate) use limits::surely_fits;
pub(crate) use observer::{Instruction, Interest, Meeting, Observer, Transfer, Watcher};
pub(crate) use program::{Action, Pc, Program, Step};
pub(crate) use simd::vectorised;
pub(crate) use unit::Source;

use crate::Dim3;
use crate::backend::cpu::{Argument, Launch};
use crate::error::Error;
use crate::ir::Kernel;
use crate::launch::launch_values;
use crate::sync::lock;

/// How the simulated card schedules threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub seed: Option<u64>,
    /// How many blocks the whole card holds at once.
    pub resident_blocks: usize,
    /// Volta or newer.
    pub independent_threads: bool,
}

impl Schedule {
    /// What its seed means for a program: a plan if the order of atomics can show there.
    pub fn plan(self, program: &Program) -> Option<Plan> {
        let plan = Plan::of_seed(self.seed?, program.kernel.name);
        plan.filter(|_| !program.steering().points.is_empty())
    }

    /// The seed that shuffles blocks, warps and the arms of branches.
    fn shuffle(self, program: &Program) -> Option<u64> {
        Plan::of_seed(self.seed?, program.kernel.name)?.shuffle()
    }
}

/// Runs a kernel with nothing observing it.
#[cfg(test)]
pub(crate) fn run(
    kernel: &Arc<Kernel>,
    launch: &Launch<'_>,
    schedule: Schedule,
) -> Result<(), Error> {
    observe(&Program::of(kernel), launch, schedule, &[])
}

/// Runs a kernel, and tells the observers what happens. Their watchers are dropped by the time
/// that this returns.
pub(crate) fn observe(
    program: &Program,
    launch: &Launch<'_>,
    schedule: Schedule,
    observers: &[&dyn Observer],
) -> Result<(), Error> {
    let (shuffle, plan) = (schedule.shuffle(program), schedule.plan(program));
    let setup = setup::Setup::new(program, launch, Schedule { seed: shuffle, ..schedule }, plan);
    grid::run(&setup, observers);
    setup.finish().0
}

/// As [`observe`], by a plan in place of the schedule's seed. It also gives the choices of a path.
pub(crate) fn observe_plan(
    program: &Program,
    launch: &Launch<'_>,
    (schedule, plan): (Schedule, Plan),
    observers: &[&dyn Observer],
) -> (Result<(), Error>, Choices) {
    let schedule = Schedule { seed: plan.shuffle(), ..schedule };
    let setup = setup::Setup::new(program, launch, schedule, Some(plan));
    grid::run(&setup, observers);
    setup.finish()
}

/// Why running all lanes in lockstep could give a wrong result for this launch, if it could.
pub(crate) fn required(
    kernel: &Arc<Kernel>,
    (grid, block): (Dim3, Dim3),
    arguments: &[Argument],
) -> Option<Obstacle> {
    let program = Program::of(kernel);
    let obstacle = || analysis::obstacle(&program, block);
    let obstacle = *lock(&program.verdicts).entry(block).or_insert_with(obstacle);
    let waiting = || program.polls.waiting(kernel, &launch_values(kernel, grid, block, arguments));
    let first_wait = || {
        let waiting = (!program.polls.is_empty()).then(waiting)?;
        let site = program.loops.iter().find(|it| waiting.contains(&it.label))?.site;
        Some(Obstacle { site, reason: "a loop waits for another thread" })
    };
    obstacle.or_else(first_wait)
}
