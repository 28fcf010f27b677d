//! Tips for branches and loops that leave lanes idle.

use std::ops::Range;

use super::carried::Dependence;
use super::pattern::Pattern;
use super::{Evidence, Gain, Tip};
use crate::backend::interpreter::{Action, Pc};
use crate::ir::{Operand, Stmt};
use crate::tools::profile::counters::ratio;
use crate::tools::profile::data::Bound;
use crate::tools::profile::observe::{Effect, Route};

/// Fewer idle lanes than this share are not worth regrouping threads for.
const IDLE: f64 = 0.25;

/// The most steps of an `if` that the compiler computes both ways.
const LONGEST_SELECTION: usize = 12;

/// A share of the time that is not worth a search for its cause.
const NEGLIGIBLE: f64 = 0.0005;

const RELIEVES: &[Bound] = &[Bound::Issue, Bound::L1AndShared, Bound::L2];

pub(super) fn add_tips(evidence: &Evidence<'_>, tips: &mut Vec<Tip>) {
    let (program, loops) = (evidence.work.program, &evidence.loops);
    for steps in loops.iter().filter(|steps| evidence.tally(steps.start - 1).runs > 0) {
        tips.extend(evidence.uneven(steps).or_else(|| evidence.serial(steps)));
    }
    for (pc, step) in program.steps.iter().enumerate() {
        if let Action::Branch { cond, otherwise, join } = step.action
            && evidence.by_step[pc].branches.divergent > 0
        {
            // Inner loops end first.
            let around = loops.iter().find(|steps| steps.contains(&pc));
            let end = evidence.reunion(pc..join);
            if around.is_none_or(|steps| end < steps.end) {
                tips.extend(evidence.divergent(pc, cond, [pc + 1..otherwise, otherwise..end]));
            }
        }
    }
}

impl Evidence<'_> {
    /// Where the lanes meet again that go through some steps, or jump out of them.
    fn reunion(&self, steps: Range<Pc>) -> Pc {
        let all = &self.work.program.steps;
        let targets =
            steps.clone().filter(|&pc| self.tally(pc).runs > 0).map(|pc| match all[pc].action {
                Action::Jump { to, .. } => to,
                Action::Return => all.len(),
                _ => 0,
            });
        targets.fold(steps.end, Pc::max)
    }

    /// The runs and the lanes of the first of some steps that counts.
    fn entry(&self, steps: &Range<Pc>) -> Option<(f64, f64)> {
        let first = steps.clone().map(|pc| self.tally(pc)).find(|tally| tally.runs > 0)?;
        Some((first.runs as f64, first.lanes as f64))
    }

    /// The share of the time that some steps would not take if `idle` of their runs were not needed.
    /// Global memory has as much to do as before.
    fn freed(&self, steps: Range<Pc>, idle: f64) -> f64 {
        let is_freed = |&pc: &Pc| match self.work.accesses[pc] {
            Some(access) => access.effect != Effect::Atomic && access.route != Route::Global,
            None => !matches!(self.stmt(pc), Some(Stmt::Barrier { .. })),
        };
        steps.filter(is_freed).map(|pc| self.timing.shares[pc] * idle).sum()
    }

    /// Those of some steps whose idle lanes leave gaps in sectors, each with the share that this wastes.
    fn gaps(&self, steps: Range<Pc>) -> Vec<(Pc, f64)> {
        let gap = |pc: Pc| {
            self.work.accesses[pc]
                .filter(|it| it.route == Route::Global && it.effect != Effect::Atomic)?;
            let pattern = Pattern::of(self.work.record.examples.get(&pc)?, self.profile.block[0]);
            (pattern == Pattern::Gapped).then(|| (pc, self.wasted(pc)))
        };
        steps.filter_map(gap).collect()
    }

    /// Whether some steps wait for other threads, or need them to be in their lanes.
    fn cooperates(&self, mut steps: Range<Pc>) -> bool {
        steps.any(|pc| match self.stmt(pc) {
            Some(&Stmt::Atomic { dst, .. }) => self.work.program.is_read(dst),
            other => matches!(other, Some(Stmt::Warp { .. } | Stmt::Unit(_))),
        })
    }

    /// An `if` whose lanes could be regrouped into whole warps.
    fn divergent(&self, pc: Pc, cond: Operand, arms: [Range<Pc>; 2]) -> Option<Tip> {
        let tally = self.tally(pc);
        if tally.interleaved * 4 < tally.runs || self.cooperates(pc..arms[1].end) {
            return None;
        }
        // A short choice between values becomes a selection, which has no arms.
        let choice = self.work.program.pure_choice(pc);
        let has_loop = |steps: Range<Pc>| {
            self.work.program.steps[steps]
                .iter()
                .any(|step| matches!(step.action, Action::Repeat(_)))
        };
        if choice.is_some_and(|steps| steps.len() <= LONGEST_SELECTION && !has_loop(steps)) {
            return None;
        }
        let (arriving, mut share, mut most_idle) = (ratio(tally.lanes, tally.runs, 1.0), 0.0, 0.0);
        for arm in arms.clone() {
            // Work for one lane of a warp is that of its leader, and in the right place.
            let Some((runs, lanes)) = self.entry(&arm).filter(|it| it.1 > it.0) else { continue };
            let idle =
                (1.0 - lanes / runs / arriving) * ratio(tally.interleaved, tally.divergent, 0.0);
            if idle >= IDLE {
                (share, most_idle) = (share + self.freed(arm, idle), idle.max(most_idle));
            }
        }
        let [first, second] = arms.map(|arm| self.gaps(arm));
        let in_gaps: f64 = first.iter().chain(&second).map(|gap| gap.1).sum();
        if most_idle == 0.0 || share + in_gaps < NEGLIGIBLE {
            return None;
        }
        let fills =
            |gap: &(Pc, f64)| second.iter().any(|it| self.region(it.0) == self.region(gap.0));
        let sources = self.definitions.of_operand(pc, cond);
        let is_range_test = sources.block && !sources.remainder;
        let (fix, share) = if first.iter().any(fills) {
            let fix = "load and store once for both arms, outside the `if`, or let whole warps go the \
                       same way";
            (fix, share + in_gaps)
        } else if sources.hash || self.definitions.evolves(pc, cond) {
            return None;
        } else if sources.buffer {
            ("sort or group the data, so that whole warps go the same way", share + in_gaps)
        } else if sources.neighbours || sources.floats || is_range_test {
            return None;
        } else {
            ("let whole warps go the same way, for example the lowest threads", share)
        };
        let problem = format!("divergence idles {:.0}% of the lanes of an arm", most_idle * 100.0);
        Some(Tip::at(pc, problem, fix, Gain::new(share, RELIEVES)))
    }

    /// A loop that the lanes of a warp leave at different times.
    fn uneven(&self, steps: &Range<Pc>) -> Option<Tip> {
        let (entry, (runs, lanes)) = (self.tally(steps.start - 1), self.entry(steps)?);
        let slots = runs * ratio(entry.lanes, entry.runs, 1.0);
        let idle = 1.0 - lanes / slots;
        // Lanes that share a loop already differ by one iteration at most.
        if idle < IDLE || slots - lanes <= entry.lanes as f64 || self.cooperates(steps.clone()) {
            return None;
        }
        let test = steps.clone().find(|&pc| self.by_step[pc].branches.divergent > 0)?;
        let problem =
            format!("{:.0}% of the lanes of this loop wait for the longest", idle * 100.0);
        let Action::Branch { cond, .. } = self.work.program.steps[test].action else { return None };
        let share = self.freed(steps.clone(), idle);
        if share < NEGLIGIBLE {
            return None;
        }
        if !self.definitions.evolves(test, cond) {
            let fix = match self.definitions.dependence(steps) {
                Dependence::Recurrence => "give neighbouring threads about as many iterations",
                _ => {
                    "give neighbouring threads about as many iterations, or share a loop among a warp"
                }
            };
            return Some(Tip::at(test, problem, fix, Gain::new(share, RELIEVES)));
        }
        // The sum of several lengths varies less, but enough threads must be left to fill the card.
        let items = self.profile.residency.waves;
        let fix = "give each thread several items, and let it start its next within this loop";
        let gain = Gain::new(share * (1.0 - items.sqrt().recip()), RELIEVES);
        (items >= 2.0).then(|| Tip::at(test, problem, fix, gain))
    }

    /// A loop over shared memory that one thread runs for its whole block.
    fn serial(&self, steps: &Range<Pc>) -> Option<Tip> {
        let (entry, (runs, _)) = (self.tally(steps.start - 1), self.entry(steps)?);
        let is_alone = entry.lanes == entry.runs && entry.runs <= self.work.blocks as u64;
        let mut loads = steps.clone().filter(|&pc| {
            let is_load = |it: &_| matches!(it, (Route::Shared, Effect::Load));
            self.work.accesses[pc].is_some_and(|it| is_load(&(it.route, it.effect)))
        });
        let load = loads.find(|&pc| !self.definitions.of_address(pc).has_data())?;
        if !is_alone || self.threads() == 1 || runs < 32.0 * entry.runs as f64 {
            return None;
        }
        if self.definitions.dependence(steps) == Dependence::Recurrence {
            return None;
        }
        let problem = format!("one thread of {} runs this loop", self.threads());
        let fix = "share it among the block, for example with `block_reduce` or `block_scan`";
        let relieves = &[Bound::Issue, Bound::L1AndShared, Bound::Latency];
        Some(Tip::at(load, problem, fix, Gain::new(self.freed(steps.clone(), 0.9), relieves)))
    }
}
