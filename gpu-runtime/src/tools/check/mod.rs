//! The checker: observers of the interpreter that find what a GPU hides.
//!
//! `docs/checking.md` says what it finds, and `race` how it decides that two accesses race.

mod budget;
mod case;
mod checker;
mod cluster;
mod copies;
mod effect;
mod explore;
mod finite;
mod footprint;
mod leases;
mod log;
mod masks;
mod named;
mod overflow;
mod phases;
mod proxy;
mod race;
mod registers;
mod strict;
mod uninit;
mod warpgroups;
mod work;

use std::sync::Arc;

pub(crate) use effect::Effect;
pub use explore::{Coverage, Exploration};
pub(crate) use explore::{Effort, explore};
pub(crate) use finite::NanTracer;
pub(crate) use footprint::Touched;
pub(crate) use strict::without_allowed_races;
pub(crate) use work::WorkCounter;

use crate::backend::cpu::Launch;
use crate::backend::interpreter::{self, Observer, Program, Schedule};
use crate::error::Error;
use crate::ir::Kernel;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Checks {
    /// Races, uninitialised reads, warp masks and overflow.
    pub findings: bool,
    /// The budget for shadow memory in bytes, if the user has set one.
    pub shadow_budget: Option<usize>,
    /// The bytes of it that the records of earlier jobs of the launch's stream take.
    pub kept: usize,
}

/// Interprets a kernel of the `Checked` or `Followed` flavor under the checks.
///
/// With `findings`, it keeps the record of which bytes are written. `touched` receives what the
/// launch did to each buffer, even if it fails. `others` watch the same launch.
pub(crate) fn observe(
    kernel: &Arc<Kernel>,
    launch: &Launch<'_>,
    schedule: Schedule,
    checks: Checks,
    touched: Option<&mut Vec<Touched>>,
    others: &[&dyn Observer],
) -> Result<(), Error> {
    let program = Program::of(kernel);
    let account = budget::Account::open(&budget::PROCESS, checks.shadow_budget, checks.kept);
    let mut checker = checks.findings.then(|| checker::Checker::new(&program, launch, &account));
    if let Some(checker) = &mut checker {
        checker.inbox = others.iter().find_map(|observer| observer.inbox());
    }
    let footprint = touched.is_some().then(|| footprint::Footprint::new(kernel, launch, &account));

    let mut observers = Vec::new();
    observers.extend(checker.iter().map(|observer| observer as &dyn Observer));
    observers.extend(footprint.iter().map(|observer| observer as &dyn Observer));
    // A debugger among them knows of a finding at the event that shows it.
    observers.extend(others);
    let result = interpreter::observe(&program, launch, schedule, &observers);

    if let Some((touched, footprint)) = touched.zip(footprint) {
        touched.extend(footprint.finish());
    }
    match checker {
        Some(checker) => checker.finish(result),
        None => result,
    }
}
