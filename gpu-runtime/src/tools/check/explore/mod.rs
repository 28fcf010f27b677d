//! Runs a launch again under other schedules, if atomics steer it and its own run was clean.
//!
//! Each further run is a real one under the checker, on a private [`sandbox`] of the buffers, so a
//! finding is of something that happened. [`plans`] says which runs to try. Their cost is counted,
//! not timed, so the verdict is the same on every machine.

mod causes;
mod coverage;
mod meter;
mod plans;
mod sandbox;
mod steps;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use coverage::{Coverage, Exploration};
use rustc_hash::FxHashSet;

use super::Checks;
use super::budget::{self, Account};
use super::checker::Checker;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{self, Choices, Observer, Plan, Program, Schedule};
use crate::error::{Error, ErrorKind, Finding};
use crate::launch::{Limit, Output, Scene};
use meter::{Meter, Survey};
use sandbox::{Originals, Sandbox};
use steps::Recorder;

/// The work that a launch may spend beyond its multiple of the first run: see [`Meter`].
const ALLOWANCE: u64 = 2_600_000;

/// A kernel gets all of that for this many clean launches on a device, and then less and less, so
/// that a loop of a thousand launches does not take a thousand times as long.
const GENEROUS_LAUNCHES: u64 = 16;

/// The search ends early after this many random runs in a row that did nothing new.
const REPETITIONS: u64 = 100;

/// The work for all paths of a launch, in allowances.
const ALLOWANCES_FOR_ALL: u64 = 1000;

/// How much to explore a launch.
#[derive(Debug)]
pub(crate) struct Effort {
    pub setting: Exploration,
    /// Counts its kernel's launches on its device that were explored and found clean.
    pub clean_launches: Arc<AtomicU64>,
    /// Receives how much that came to.
    pub coverage: Arc<OnceLock<Coverage>>,
}

/// Makes the launch's own run, which must add the given observers to its own, and then the others.
pub(crate) fn explore(
    (program, launch): (&Program, &Launch<'_>),
    (schedule, checks): (Schedule, Checks),
    effort: &Effort,
    own_run: impl FnOnce(&[&dyn Observer]) -> Result<(), Error>,
) -> Result<(), Error> {
    let originals = Originals::new(program, launch, budget::limit(checks.shadow_budget));
    let meter = Meter::new(program, launch, u64::MAX);
    let mut result = own_run(&[&originals, &meter]);
    let (first, plan) = (meter.finish(), schedule.plan(program));
    let mut coverage = Coverage { schedules: 1, partial: 0, is_complete: false };
    // A launch that has spent all its time or work must not be run again for its steps.
    let is_spent =
        |error: &Error| matches!(error.kind(), ErrorKind::Timeout | ErrorKind::WorkLimit);
    if result.as_ref().err().is_none_or(|error| plan.is_some() && !is_spent(error))
        && let Some(sandbox) = Sandbox::new(&originals)
    {
        let mut explorer = Explorer {
            program,
            launch,
            schedule,
            checks,
            sandbox,
            coverage: &mut coverage,
            left: 0,
            whole: 4 * first.work + ALLOWANCE / 16,
            reached: first.reached.iter().map(Option::is_some).collect(),
            behaviours: FxHashSet::default(),
            repetitions: 0,
        };
        result = match (result, plan) {
            (Err(error), Some(plan)) => Err(explorer.with_steps(error, plan)),
            (result, _) => result.and_then(|()| explorer.search(&first, effort)),
        };
    }
    effort.coverage.get_or_init(|| coverage);
    result
}

struct Explorer<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    schedule: Schedule,
    checks: Checks,
    sandbox: Sandbox<'a>,
    coverage: &'a mut Coverage,
    /// The work that is left to spend.
    left: u64,
    /// The work after which a run that is meant to be whole is given up.
    whole: u64,
    /// For each step, whether a real run has got there.
    reached: Vec<bool>,
    behaviours: FxHashSet<u64>,
    /// The runs since one showed a new behaviour.
    repetitions: u64,
}

struct Run {
    findings: Vec<Finding>,
    survey: Survey,
    choices: Choices,
    is_partial: bool,
}

impl Explorer<'_> {
    fn search(&mut self, first: &Survey, effort: &Effort) -> Result<(), Error> {
        if first.contenders() < 2 {
            self.coverage.is_complete = true;
            return Ok(());
        }
        let earlier = effort.clean_launches.load(Relaxed);
        match effort.setting {
            Exploration::Off => {}
            Exploration::Default => {
                let allowance = ALLOWANCE * GENEROUS_LAUNCHES / earlier.max(GENEROUS_LAUNCHES);
                self.sample(first, allowance, 1)?;
            }
            Exploration::Times(times) => self.sample(first, ALLOWANCE, times.into())?,
            Exploration::All => {
                self.sample(first, ALLOWANCE, 1)?;
                self.left = ALLOWANCES_FOR_ALL * ALLOWANCE;
                self.try_all_paths()?;
                if !self.coverage.is_complete {
                    self.sample(first, ALLOWANCE, ALLOWANCES_FOR_ALL / 10)?;
                }
            }
        }
        effort.clean_launches.fetch_add(1, Relaxed);
        Ok(())
    }

    fn sample(&mut self, first: &Survey, allowance: u64, times: u64) -> Result<(), Error> {
        // Blocks that have no atomics in common ran side by side, and a few of them show as much as all.
        let side_by_side =
            if self.program.order_matters { 1 } else { self.launch.clusters().min(64) };
        // With its further observers, a run can take twice as long as one that is not explored.
        let own = first.work / side_by_side as u64;
        self.left = (own + own / 4 + allowance).saturating_mul(times);
        let mut plans = plans::Plans::new(self.program, self.launch, first, self.schedule.seed);
        for plan in plans.broadest() {
            self.try_plan(plan, self.left.saturating_sub(allowance / 3).max(self.left / 3))?;
        }
        if self.left > 2 * first.work {
            for thread in self.promising_winners() {
                self.try_plan(plans.led_by(thread), self.left / 2)?;
            }
        }
        plans.learn(&self.reached);
        // If there is not enough for a whole run of each, the beginnings of many show more.
        let share = (self.left / plans.systematic_count() as u64).max(allowance / 40);
        let share = if self.whole < allowance / 10 { self.whole } else { share };
        self.repetitions = 0;
        while self.left > 0 && (plans.has_systematic() || self.repetitions < REPETITIONS * times) {
            self.try_plan(plans.next(), share)?;
            plans.learn(&self.reached);
        }
        Ok(())
    }

    fn try_all_paths(&mut self) -> Result<(), Error> {
        let (mut path, mut has_gaps) =
            (0, self.launch.grid.count() > self.schedule.resident_blocks);
        while self.left > 0 {
            let Run { choices, is_partial, .. } = self.try_plan(Plan::Path(path), u64::MAX)?;
            has_gaps |= is_partial || choices.overflowed;
            // The very first path shows whether there are far too many.
            match choices.next_path().filter(|_| path > 0 || !has_gaps) {
                Some(next) => path = next,
                None => {
                    self.coverage.is_complete = !has_gaps;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Threads that would do something new or harmful if they won, each with its block.
    fn promising_winners(&mut self) -> Vec<(usize, usize)> {
        let Run { findings, survey, .. } =
            self.run(Plan::Unopposed, self.whole.min(self.left / 2), None);
        let pioneers = survey.reached.iter().zip(&self.reached).filter(|(_, known)| !**known);
        let mut threads = Vec::from_iter(pioneers.filter_map(|(thread, _)| *thread));
        for place in findings.iter().flat_map(Finding::places) {
            threads.extend(self.scene().actor(place));
        }
        let mut seen = FxHashSet::default();
        threads.retain(|&thread| seen.insert(thread));
        threads.truncate(8);
        threads
    }

    fn scene(&self) -> Scene<'_> {
        Scene { kernel: &self.program.kernel, grid: self.launch.grid, block: self.launch.block }
    }

    /// Fails with the report, if the run finds anything.
    fn try_plan(&mut self, plan: Plan, most_work: u64) -> Result<Run, Error> {
        let run = self.run(plan, most_work.min(self.whole).min(self.left), None);
        self.coverage.schedules += 1;
        self.coverage.partial += u64::from(run.is_partial);
        for (known, thread) in self.reached.iter_mut().zip(&run.survey.reached) {
            *known |= thread.is_some();
        }
        let is_new = self.behaviours.insert(run.survey.behaviour);
        self.repetitions = if is_new { 0 } else { self.repetitions + 1 };
        let Some(found) = Error::of(run.findings.clone()) else { return Ok(run) };
        // The seed replays the whole run, which may come to more.
        let whole = run.is_partial.then(|| self.run(plan, self.whole + ALLOWANCE, None).findings);
        let mut error = whole.and_then(Error::of).unwrap_or(found).note(format!(
            "the launch's own run was clean; this is schedule {} of those that were tried",
            self.coverage.schedules
        ));
        let seed = plan.seed(self.program.kernel.name);
        error.findings_mut().iter_mut().for_each(|finding| finding.seed = seed);
        Err(self.with_steps(error, plan))
    }

    /// Repeats a run that has failed, to tell how its first finding came about.
    fn with_steps(&mut self, mut error: Error, plan: Plan) -> Error {
        let recorder = Recorder::new(self.program, self.launch, &error.findings()[0]);
        self.run(plan, self.whole + ALLOWANCE, Some(&recorder));
        let (steps, help) = recorder.finish();
        let finding = &mut error.findings_mut()[0];
        finding.steps = steps;
        if let Some(help) = help {
            finding.replace_helps(help);
        }
        error
    }

    fn run(&mut self, plan: Plan, most_work: u64, recorder: Option<&Recorder<'_>>) -> Run {
        let (program, output) = (self.program, Output::default());
        let launch = Launch {
            arguments: self.sandbox.arguments(),
            workers: 1,
            limit: Limit::WallClock(Duration::MAX),
            delay: Default::default(),
            output: &output,
            ..*self.launch
        };
        let account = Account::open(&budget::PROCESS, self.checks.shadow_budget, self.checks.kept);
        let checker = Checker::new(program, &launch, &account);
        let meter = Meter::new(program, &launch, most_work);
        let fetcher = self.sandbox.start_run(&meter);
        let mut observers: Vec<&dyn Observer> = vec![&fetcher, &checker, &meter];
        observers.extend(recorder.map(|recorder| recorder as &dyn Observer));
        let (result, choices) =
            interpreter::observe_plan(program, &launch, (self.schedule, plan), &observers);
        let (result, survey) = (checker.finish(result), meter.finish());
        self.left = self.left.saturating_sub(survey.work);

        // A card starts blocks by their numbers, and kernels rely on that to wait for earlier ones.
        let may_starve =
            !plan.starts_in_order() && launch.grid.count() > self.schedule.resident_blocks;
        let is_no_bug = |finding: &mut Finding| match finding.kind() {
            ErrorKind::WorkLimit | ErrorKind::OutOfMemory => true,
            kind => kind == ErrorKind::Deadlock && may_starve,
        };
        let mut findings = result.err().map(|error| error.findings().to_vec()).unwrap_or_default();
        let is_partial = findings.extract_if(.., is_no_bug).count() > 0;
        Run { findings, survey, choices, is_partial }
    }
}
