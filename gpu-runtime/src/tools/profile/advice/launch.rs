//! Tips for the launch as a whole: its blocks, its grid, and the latency that they fail to hide.

use std::ops::Range;

use super::carried::Dependence;
use super::pattern::Pattern;
use super::{Evidence, Gain, Tip};
use crate::backend::interpreter::Pc;
use crate::ir::{Builtin, Op, Stmt};
use crate::model::{Limiter, WARP};
use crate::tools::profile::counters::ratio;
use crate::tools::profile::data::{Bound, Stall};
use crate::tools::profile::observe::{Access, Effect, Route};

/// A thread that runs an access this often has work to share with more threads.
const MANY_RUNS: u64 = 4;

/// The bytes of the widest load.
const VECTOR: usize = 16;

pub(super) fn add_tips(evidence: &Evidence<'_>, tips: &mut Vec<Tip>) {
    tips.extend(evidence.spills());
    tips.extend(evidence.ragged());
    tips.extend(evidence.short_blocks());
    let is_waiting = evidence.profile.estimate.bound == Bound::Latency;
    let shape = evidence.few_blocks().or_else(|| evidence.few_warps().filter(|_| is_waiting));
    tips.extend(shape.or_else(|| evidence.few_loads().filter(|_| is_waiting)));
}

fn tip(problem: String, fix: &str, gain: Gain) -> Option<Tip> {
    Some(Tip { step: None, problem, fix: fix.to_owned(), gain: Some(gain) })
}

impl Evidence<'_> {
    fn spills(&self) -> Option<Tip> {
        let (count, cap) =
            (self.profile.residency.spilled_registers, self.profile.residency.registers);
        let fix = match cap < self.work.subject.card.max_registers_per_thread {
            true => "loosen the launch bounds, or keep fewer values alive at once",
            false => "keep fewer values alive at once",
        };
        let problem = format!("about {count} registers spill past the cap of {cap}");
        (count > 0).then(|| Tip { step: None, problem, fix: fix.to_owned(), gain: None })
    }

    fn ragged(&self) -> Option<Tip> {
        let (threads, slots) = (self.threads(), self.threads().next_multiple_of(WARP));
        if threads * 10 >= slots * 9 || self.work.blocks == 1 {
            return None;
        }
        // Fuller warps are no sooner done, unless others had to wait for their places.
        let relieves: &[Bound] = match self.profile.residency.waves > 1.0 {
            true => &[Bound::Issue, Bound::L1AndShared, Bound::Launch, Bound::Latency],
            false => &[Bound::Issue, Bound::L1AndShared],
        };
        let problem = format!("a block of {threads} leaves {} lanes empty", slots - threads);
        let gain = Gain::new(1.0 - threads as f64 / slots as f64, relieves);
        tip(problem, "make it a multiple of 32 threads", gain)
    }

    fn short_blocks(&self) -> Option<Tip> {
        if self.profile.residency.waves <= 1.0
            || self.busy(Bound::Launch) < 0.6 * self.timing.running()
        {
            return None;
        }
        let reads_grid = |pc| {
            matches!(self.stmt(pc), Some(Stmt::Assign { op: Op::Builtin(Builtin::GridDim(_)), .. }))
        };
        let repeats = |it: &(Pc, Access)| self.work.program.repeats(it.0);
        let strides =
            (0..self.by_step.len()).any(reads_grid) && self.global().any(|it| repeats(&it));
        let fix = match strides {
            true => "launch fewer blocks",
            false => "give each thread more elements, for example with a grid-stride loop",
        };
        let problem = format!("starting {} short blocks sets the pace", self.work.blocks);
        tip(problem, fix, Gain::new(0.5, &[Bound::Launch]))
    }

    fn global(&self) -> impl Iterator<Item = (Pc, Access)> {
        self.users.iter().flatten().copied().filter(|it| it.1.route == Route::Global)
    }

    /// The loops in which threads go through data, and which more threads could share.
    fn loops_to_split(&self) -> Vec<&Range<Pc>> {
        let is_shareable = |steps: &&Range<Pc>| {
            let goes_through =
                |(pc, _): (Pc, Access)| steps.contains(&pc) && self.definitions.moves(pc, steps);
            self.iterations(steps) >= MANY_RUNS as f64
                && self.global().any(goes_through)
                && self.definitions.dependence(steps) == Dependence::Reduction
        };
        self.loops.iter().filter(is_shareable).collect()
    }

    /// The share of the running time that a grid would save whose loops were shared until `idle` of the
    /// card had work too. What a block does outside them, each further block does again, and there its
    /// atomics queue with those of the others.
    fn splitting(&self, idle: f64) -> Option<f64> {
        let loops = self.loops_to_split();
        let is_inside = |pc: &Pc| loops.iter().any(|steps| steps.contains(pc));
        let inside: f64 =
            (0..self.by_step.len()).filter(is_inside).map(|pc| self.timing.shares[pc]).sum();
        let atomics = self.global().filter(|it| it.1.effect == Effect::Atomic);
        let (mut all, mut repeated) = (0, 0);
        for (pc, _) in atomics {
            all += self.tally(pc).lanes;
            repeated += if is_inside(&pc) { 0 } else { self.tally(pc).lanes };
        }
        let queue = self.timing.hot_spot / self.timing.running() * ratio(repeated, all, 0.0);
        // A grid of n times the blocks takes `inside / n + queue * n` for these.
        let times = (inside / queue).sqrt().min(1.0 / (1.0 - idle));
        (!loops.is_empty() && times >= 2.0)
            .then(|| inside * (1.0 - 1.0 / times) - queue * (times - 1.0))
    }

    fn few_blocks(&self) -> Option<Tip> {
        let (blocks, sms) = (self.work.blocks, self.work.subject.card.multiprocessors);
        let (waves, bound) = (self.profile.residency.waves, self.profile.estimate.bound);
        if blocks * 4 <= sms * 3 && bound != Bound::Launch {
            let problem = format!("the grid keeps only {blocks} of the {sms} SMs busy");
            let share = 1.0 - blocks as f64 / sms as f64;
            if let Some(share) = self.splitting(share) {
                let relieves = &[Bound::Issue, Bound::L1AndShared, Bound::L2, Bound::Latency];
                return tip(problem, "split the work into more blocks", Gain::new(share, relieves));
            }
            // Smaller blocks help only while warps have to share a scheduler.
            let warps = self.threads().div_ceil(WARP) as f64;
            let share = share.min(1.0 - self.work.subject.card.partitions_per_sm as f64 / warps);
            let gain = Gain::new(share, &[Bound::Issue, Bound::L1AndShared]);
            return tip(problem, "launch more and smaller blocks", gain)
                .filter(|_| bound != Bound::Latency);
        }
        if bound != Bound::Latency || waves >= 0.5 {
            return None;
        }
        let gain = Gain::new(self.splitting(1.0 - waves)?, &[Bound::Latency]);
        let problem =
            format!("the grid fills {:.0}% of the card, too little to hide latency", waves * 100.0);
        tip(problem, "split the work among more threads", gain)
    }

    /// Room for more warps is of use only if blocks wait for it.
    fn few_warps(&self) -> Option<Tip> {
        let (subject, residency) = (self.work.subject, &self.profile.residency);
        let (occupancy, options) = (subject.occupancy, subject.for_card.options);
        if occupancy.fraction > 0.5 || residency.waves <= 1.0 {
            return None;
        }
        let is_capped = options.registers.is_some() || options.min_blocks.is_some();
        let fix = match occupancy.limited_by {
            Limiter::Registers if is_capped => "use fewer registers",
            Limiter::Registers => "use fewer registers, for example with `min_blocks`",
            Limiter::SharedMemory => "use less shared memory in each block",
            Limiter::Blocks => "make the blocks larger",
            Limiter::Warps => return None,
        };
        // Twice as many, or all that there are.
        let gain = Gain::new(1.0 - 1.0 / residency.waves.min(2.0), &[Bound::Latency]);
        tip(format!("too few warps to hide latency, at {occupancy}"), fix, gain)
    }

    /// For loads that could be vectors, and of which a thread has few on their way.
    fn few_loads(&self) -> Option<Tip> {
        if self.profile.estimate.stalls.first()?.0 != Stall::GlobalMemory {
            return None;
        }
        let is_narrow = |&(pc, access): &(Pc, Access)| {
            let Some(example) = self.work.record.examples.get(&pc) else { return false };
            let sources = self.definitions.of_address(pc);
            let loads = self.fellows(pc).iter().filter(|it| it.1.effect == Effect::Load).count();
            // Either a quarter of the threads still fill the card, or a quarter of the iterations
            // go through the same elements.
            let has_more = self.profile.residency.waves > 1.0
                || (self.tally(pc).runs >= MANY_RUNS * self.warps()
                    && self.innermost_loop(pc).is_some_and(|steps| {
                        self.definitions.dependence(steps) == Dependence::Reduction
                    }));
            access.effect == Effect::Load
                && 2 * loads * example.width <= VECTOR
                && example.cost.1 > 1
                && sources.thread
                && !sources.has_data()
                && has_more
                && Pattern::of(example, self.profile.block[0]) == Pattern::Neighbouring
        };
        let share: f64 = self.global().filter(is_narrow).map(|it| self.timing.shares[it.0]).sum();
        let problem = "too few loads are on their way at once to hide their latency".to_owned();
        let fix = "load 16 bytes in each thread, for example as a `Float4`";
        tip(problem, fix, Gain::new(0.5 * share, &[Bound::Latency])).filter(|_| share >= 0.3)
    }
}
