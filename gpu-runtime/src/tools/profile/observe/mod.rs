//! The observer of the interpreter that counts.

mod access;
pub mod banks;
mod clock;
mod footprint;
mod history;
mod log;
mod record;
pub mod sample;
mod sectors;
mod steps;
mod watcher;

use std::sync::Mutex;

use rustc_hash::FxHashSet;

pub(super) use access::{Access, Effect, Route, allocation_of, bases, window};
pub(super) use footprint::{Footprint, Visit};
pub(super) use history::Spell;
pub(super) use log::{Log, Origin, Reader};
pub(super) use record::{Example, Record, Tally};
pub(super) use sectors::{Coalescer, Touch};
pub(super) use steps::Steps;

use super::machine::Machine;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Observer, Program, Watcher};
use crate::ir::{Kernel, RegionId};
use crate::sync::lock;

/// The values that the logs of a launch may hold between them.
const MOST_LOGGED: usize = 1 << 22;

pub(super) struct Counter<'a> {
    program: &'a Program,
    pub steps: Steps,
    /// For each step.
    pub accesses: Vec<Option<Access>>,
    /// For each region whose contents a replay needs.
    logged: Vec<Option<Origin>>,
    warps: usize,
    last_block: usize,
    /// Only for a kernel that reads the clock.
    latencies: Option<Vec<u64>>,
    /// The blocks to trace.
    pub traced: Vec<usize>,
    /// With `true`, only these blocks run. With `false`, all others do.
    pub chosen: (bool, FxHashSet<usize>),
    pub record: Mutex<Record>,
}

impl<'a> Counter<'a> {
    pub fn new(
        program: &'a Program,
        for_card: &Kernel,
        machine: &Machine,
        launch: &Launch<'_>,
        traced: Vec<usize>,
    ) -> Self {
        let (steps, bases) = (Steps::of(program, for_card), bases(&program.kernel, launch));
        let accesses = program.steps.iter().zip(&steps.live).map(|(step, &live)| {
            let stmt = step.stmt().filter(|_| live)?;
            Access::of(&program.kernel, stmt, &bases, &|reg| program.is_read(reg))
        });
        let steering: Vec<_> = (origins(&machine.kernel).zip(&machine.steering.regions))
            .filter_map(|(origin, &steers)| origin.filter(|_| steers))
            .collect();
        let logged = origins(&program.kernel).map(|it| it.filter(|it| steering.contains(it)));
        Self {
            program,
            accesses: accesses.collect(),
            logged: logged.collect(),
            latencies: clock::latencies(program, &steps),
            steps,
            warps: launch.block.count().div_ceil(32),
            last_block: launch.grid.count().saturating_sub(1),
            traced,
            chosen: (false, FxHashSet::default()),
            record: Mutex::new(Record::new(program.steps.len())),
        }
    }

    /// The values of one lane.
    fn longest_log(&self) -> usize {
        MOST_LOGGED / (self.traced.len() * self.warps * 32).max(1)
    }

    pub fn take_record(&self) -> Record {
        let mut record = std::mem::take(&mut *lock(&self.record));
        tiny_sort::stable::sort_by_key(&mut record.traces, |trace| {
            self.traced.iter().position(|&it| it == trace.block)
        });
        record
    }
}

/// For each region.
pub(super) fn origins(kernel: &Kernel) -> impl Iterator<Item = Option<Origin>> {
    (0..kernel.regions.len() as u32).map(|region| Origin::of(kernel, RegionId(region)))
}

impl Observer for Counter<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(watcher::BlockCounter::new(self))
    }

    fn omits(&self, block: usize) -> bool {
        self.chosen.0 != self.chosen.1.contains(&block)
    }
}
