//! Charges CPU time to the loops that may never end.
//!
//! A cluster has one account, whose time runs only during its own turns. Each pause charges the time
//! since the last one to the loops around the lanes that are running, as a sampling profiler would.

use std::time::Duration;

use super::program::Program;
use super::setup::Setup;
use crate::launch::budget::{MANY_MEETINGS, SHARED_BUDGETS, cpu_time, culprit};

/// A launch looks for suspects when it has run for this part of the budget.
const GRACE: u32 = 16;

/// The loops that may never end in one launch.
#[derive(Debug)]
pub(super) struct Suspects {
    pub budget: Duration,
    is_suspect: Vec<bool>,
}

impl Suspects {
    /// `None` in a young launch, so that a short one pays for neither proofs nor clocks.
    pub fn when_due<'s>(setup: &'s Setup<'_>) -> Option<&'s Self> {
        setup.suspects.get().or_else(|| {
            let budget = setup.launch.limit.budget()?;
            let finite =
                (setup.queue.elapsed() > budget / GRACE).then(|| setup.queue.finite_loops())?;
            let is_suspect = setup.program.loops.iter().map(|it| !finite.contains(&it.label));
            Some(setup.suspects.get_or_init(|| Self { budget, is_suspect: is_suspect.collect() }))
        })
    }

    /// Those among a loop and the loops around it, the innermost first.
    pub fn around(&self, program: &Program, index: Option<usize>) -> impl Iterator<Item = usize> {
        let nest = std::iter::successors(index, |&index| program.loops[index].parent);
        nest.filter(|&index| self.is_suspect[index])
    }
}

/// The most that some threads have done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    /// They have stayed in the loops that they were in.
    #[default]
    Spinning,
    /// They have got somewhere else, but within a loop that may never end.
    Circling,
    /// They have got on outside all such loops, which cannot happen for ever.
    Advancing,
}

#[derive(Debug, Default)]
pub(super) struct Account {
    /// For each loop, its cost since it was last entered.
    costs: Vec<Duration>,
    /// The worker's CPU time when this turn began, or at its last pause.
    read_at: Option<Duration>,
    /// What earlier turns have taken since the last pause.
    uncharged: Duration,
    /// Since the scheduler last asked.
    activity: Activity,
    /// Some thread of the launch has advanced since the last pause.
    excused: bool,
}

impl Account {
    pub fn start_turn(&mut self, setup: &Setup<'_>) {
        self.read_at = setup.suspects.get().map(|_| cpu_time());
    }

    pub fn end_turn(&mut self) {
        if let Some(read_at) = self.read_at.take() {
            self.uncharged += cpu_time() - read_at;
        }
    }

    pub fn note(&mut self, activity: Activity) {
        self.activity = self.activity.max(activity);
        self.excused |= activity == Activity::Advancing;
    }

    pub fn take_activity(&mut self) -> Activity {
        std::mem::take(&mut self.activity)
    }

    /// Another cluster has advanced, so what this one waits for may yet happen.
    pub fn excuse(&mut self) {
        self.excused = true;
    }

    /// Lanes enter a loop.
    #[inline]
    pub fn enter(&mut self, setup: &Setup<'_>, index: usize) {
        let Some(suspects) = setup.suspects.get() else { return };
        if let Some(cost) = self.costs.get_mut(index) {
            *cost = Duration::ZERO;
        }
        let outer = suspects.around(setup.program, setup.program.loops[index].parent).next();
        self.note(if outer.is_some() { Activity::Circling } else { Activity::Advancing });
    }

    /// At a pause in a loop. Gives the loop that has used up its budget, if one has.
    pub fn charge(&mut self, setup: &Setup<'_>, index: usize) -> Option<usize> {
        let suspects = Suspects::when_due(setup)?;
        self.end_turn();
        self.start_turn(setup);
        let cost = std::mem::take(&mut self.uncharged);
        let nest = Vec::from_iter(suspects.around(setup.program, Some(index)));
        if nest.is_empty() {
            self.note(Activity::Advancing);
            return None;
        }
        self.costs.resize(setup.waits.len(), Duration::ZERO);
        if std::mem::take(&mut self.excused) {
            let waiting = self.costs.iter_mut().zip(&setup.waits).filter(|(_, waits)| **waits);
            waiting.for_each(|(cost, _)| *cost = Duration::ZERO);
        }
        nest.iter().for_each(|&index| self.costs[index] += cost);
        culprit(suspects.budget, nest.iter().rev().map(|&index| (index, self.costs[index])))
    }
}

/// The time for which the resident blocks have taken turns without any of them advancing.
///
/// Their own budgets would add up to hours, so they share some as well.
#[derive(Debug, Default)]
pub(super) struct Standstill {
    /// The scheduler's CPU time when a thread last advanced, and when one did more than spin.
    since: Option<(Duration, Duration)>,
    /// How often all have had a turn since the former.
    pub sweeps: u32,
    /// Counts the advances.
    pub advances: u64,
}

impl Standstill {
    pub fn note(&mut self, activity: Activity) {
        match (activity, &mut self.since) {
            (Activity::Advancing, _) => {
                *self = Self { advances: self.advances + 1, ..Self::default() }
            }
            (Activity::Circling, Some((_, moved))) => *moved = cpu_time(),
            _ => {}
        }
    }

    /// If it has lasted too long, what the blocks have done meanwhile.
    pub fn overdue(&mut self, setup: &Setup<'_>) -> Option<Activity> {
        let (budget, now) = (Suspects::when_due(setup)?.budget, cpu_time());
        let (advanced, moved) = *self.since.get_or_insert((now, now));
        let budgets = if self.sweeps > MANY_MEETINGS { 1 } else { SHARED_BUDGETS };
        if now - moved > budget {
            Some(Activity::Spinning)
        } else {
            (now - advanced > budget * budgets).then_some(Activity::Circling)
        }
    }
}
