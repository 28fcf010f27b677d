//! What slows a kernel down, and what to do about it.

use rustc_hash::FxHashSet;

use super::counters::{Counters, ratio};
use super::data::{Advice, Bound, Profile, Stall};
use super::hardware::SLICE_STRETCH;
use super::observe::{Access, Effect, Example, Route, Tally, banks};
use super::summary::{describe, location};
use super::timing::{Timing, Work};
use crate::backend::interpreter::{Action, Pc, lanes_of};
use crate::ir::TEMPORARY;
use crate::ir::{Binary, Element, Op, Operand, Region, Space, Stmt};
use crate::model::{Limiter, WARP};

/// An access is worth a word if it takes this many times the sectors or wavefronts that it needs.
const WASTEFUL: f64 = 1.5;

/// Atomics that reach more stretches of memory than this in one request make no hot spot.
const FEW_STRETCHES: usize = 8;

pub(super) struct Evidence<'a> {
    pub work: &'a Work<'a>,
    pub timing: &'a Timing,
    pub profile: &'a Profile,
    pub by_step: &'a [Counters],
}

/// A problem and its fix.
type Tip = (String, String);

pub(super) fn advise(evidence: &Evidence<'_>) -> Vec<Advice> {
    let program = evidence.work.program;
    let mut found = Vec::new();
    for pc in (0..program.steps.len()).filter(|&pc| evidence.work.record.tallies[pc].runs > 0) {
        let tip = match evidence.work.accesses[pc] {
            Some(access) => evidence.access(pc, access),
            None => evidence.divergence(pc).or_else(|| evidence.division(pc)),
        };
        let place = location(program, pc);
        let share = || {
            let mut lines = evidence.profile.lines.iter();
            lines.find(|it| (it.file, it.line) == (place.file, place.line)).map(|it| it.time_share)
        };
        found.extend(tip.map(|tip| (share().unwrap_or(0.0), place, tip, pc)));
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A fix is given once for a line's loads or stores of an array, and once for a local array.
    let mut given = FxHashSet::default();
    found.retain(|(_, place, (_, fix), pc)| {
        let access = evidence.work.accesses[*pc];
        let is_local = access.is_some_and(|access| access.route == Route::Local);
        let line = (!is_local).then(|| (place.file, place.line, access.map(|it| it.effect as u8)));
        given.insert((line, program.region_at(*pc).map(|region| &region.name), fix.clone()))
    });
    let header = program.kernel.site(program.kernel.site).location;
    let of_launch = evidence.launch().into_iter().map(|tip| (header, tip));
    let all = found.into_iter().map(|(_, place, tip, _)| (place, tip)).chain(of_launch);
    all.map(|(at, (problem, fix))| Advice { file: at.file, line: at.line, problem, fix }).collect()
}

impl Evidence<'_> {
    fn access(&self, pc: Pc, access: Access) -> Option<Tip> {
        let Work { program, record, .. } = *self.work;
        let (region, example) = (program.region_at(pc)?, record.examples.get(&pc)?);
        let (tally, name) = (&record.tallies[pc], &region.name);
        let wasteful = ratio(tally.cost, tally.ideal, 1.0) >= WASTEFUL;
        match access.route {
            _ if access.effect == Effect::Atomic => self.contention(pc, access.route, name),
            Route::Shared if wasteful => {
                let ways = example.cost.0.div_ceil(example.cost.1);
                let fix = match self.padding(region) {
                    Some(row) => format!("pad the row to {row}"),
                    None => "let neighbouring lanes use neighbouring elements".to_owned(),
                };
                Some((format!("{ways}-way bank conflict on `{name}`"), fix))
            }
            // A few lanes that fetch a tile's edge cannot do better.
            Route::Global if wasteful && tally.cost >= tally.ideal + 2 * tally.runs => {
                let each = |sectors| ratio(sectors, tally.runs, 0.0);
                let (what, cost, ideal) = (describe(program, pc, access), tally.cost, tally.ideal);
                let (cost, ideal) = (each(cost), each(ideal));
                let problem =
                    format!("the {what} takes {cost:.1} sectors where {ideal:.1} would do");
                Some((problem, coalescing(region, example)))
            }
            Route::Constant if wasteful => Some((
                format!("up to {} addresses in one load of the constant `{name}`", example.cost.0),
                "constant memory serves one at a time, so use shared or global memory".to_owned(),
            )),
            Route::Local if access.effect == Effect::Load && name == TEMPORARY => Some((
                "an array that is iterated or indexed here is in local memory".to_owned(),
                "index it with constants, or in a short loop of a constant length".to_owned(),
            )),
            Route::Local if access.effect == Effect::Load => Some((
                format!("`{name}` is in local memory, since its index is known only at run time"),
                "index it with constants or with the counter of a short loop".to_owned(),
            )),
            _ => None,
        }
    }

    fn contention(&self, pc: Pc, route: Route, name: &str) -> Option<Tip> {
        const GATHER: &str = "gather in shared memory, and update once for each block";
        let (record, is_global) = (self.work.record, route == Route::Global);
        let tally = &record.tallies[pc];
        let collided = ratio(tally.collisions, tally.lanes, 0.0);
        if collided >= 0.5 && (is_global || tally.cost >= 2 * tally.ideal) {
            let has_one_cell = tally.collisions + 2 * tally.runs > tally.lanes;
            let fix = match (has_one_cell, is_global) {
                (true, _) => "combine the warp's values with shuffles, and update once",
                (false, true) => GATHER,
                (false, false) => "keep several copies of it, and let the lane choose one",
            };
            let problem = format!("{:.0}% of the atomics on `{name}` collide", collided * 100.0);
            return Some((problem, fix.to_owned()));
        }
        if !is_global || tally.lanes == tally.runs {
            return None;
        }
        let example = record.examples.get(&pc)?;
        let stretches = lanes_of(example.lanes).map(|lane| example.offsets[lane] / SLICE_STRETCH);
        if stretches.collect::<FxHashSet<_>>().len() > FEW_STRETCHES {
            let matters =
                self.profile.estimate.bound == Bound::L2 && self.timing.shares[pc] >= 0.25;
            let fix = "skip those that would change nothing, by trying `atomic_load` first";
            return matters.then(|| (format!("the atomics on `{name}` keep L2 busy"), fix.into()));
        }
        if self.timing.hot_spot < 0.5 {
            return None;
        }
        let is_gathered =
            self.profile.shared_atomics.requests > 0 || tally.runs <= record.blocks as u64;
        let fix = if is_gathered { "launch fewer blocks, with more work for each" } else { GATHER };
        Some((format!("the atomics on `{name}` queue for a few cache lines"), fix.to_owned()))
    }

    /// The shortest longer row with which the worst requests to a two-dimensional array would take
    /// the fewest wavefronts, if that saves at least a quarter.
    fn padding(&self, region: &Region) -> Option<usize> {
        let Work { program, record, accesses, .. } = *self.work;
        let mut array = &region.element;
        let (element, row) = loop {
            let Element::Array(inner, _) = array else { return None };
            match &**inner {
                Element::Array(cell, row) if !matches!(**cell, Element::Array(..)) => {
                    break (cell.size().max(1) as u64, *row as u64);
                }
                _ => array = inner,
            }
        };
        let own = |pc: Pc| program.region_at(pc).is_some_and(|it| std::ptr::eq(it, region));
        let examples = || record.examples.iter().filter(|example| own(*example.0));
        let wavefronts = |padding: u64| -> u64 {
            let each = examples().filter_map(|(&pc, example)| {
                let moved = |at: u64| at.wrapping_add(at / (row * element) * padding * element);
                let (offsets, sharing) = (example.offsets.map(moved), accesses[pc]?.sharing);
                let passes = banks::wavefronts(&offsets, example.lanes, example.width, sharing).0;
                Some(u64::from(passes) * record.tallies[pc].runs)
            });
            each.sum()
        };
        // Tiles and vectors must stay aligned.
        let widest = examples().map(|example| example.1.width as u64).max()?;
        let paddings = (1..=32).filter(|padding| (padding * element).is_multiple_of(widest));
        let (fewest, padding) = paddings.map(|padding| (wavefronts(padding), padding)).min()?;
        (fewest <= wavefronts(0) / 4 * 3).then_some((row + padding) as usize)
    }

    /// A branch that splits warps often, and leaves much of the kernel's work to few lanes.
    fn divergence(&self, pc: Pc) -> Option<Tip> {
        let Work { program, record, .. } = *self.work;
        let Action::Branch { join, .. } = program.steps[pc].action else { return None };
        let (tally, all) = (&record.tallies[pc], self.profile.instructions.total() as f64);
        if self.by_step[pc].branches.divergent == 0 {
            return None;
        }
        // The test of a loop holds lanes back until its last step.
        let leaves = program.steps[pc + 1..join].iter().find_map(|step| match step.action {
            Action::Jump { to, .. } if to > join && join - pc <= 3 => Some(to),
            _ => None,
        });
        let arrive = ratio(tally.lanes, tally.runs, 0.0);
        let most = if leaves.is_some() { WARP as f64 } else { arrive };
        let idle = (pc + 1..leaves.unwrap_or(join)).map(|at| {
            let Tally { runs, lanes, .. } = record.tallies[at];
            let each = ratio(self.by_step[at].instructions.total(), runs, 0.0);
            each * (runs as f64 - lanes as f64 / most)
        });
        let idle = idle.sum::<f64>() / all;
        let problem =
            format!("divergence idles the lanes of {:.0}% of the instructions", idle * 100.0);
        let fix = match leaves {
            Some(_) => {
                "give neighbouring threads about as many iterations, or share a loop among a warp"
            }
            None => "let whole warps go the same way, for example the lowest threads",
        };
        (idle >= 0.08 && (leaves.is_some() || tally.divergent * 4 >= tally.runs))
            .then(|| (problem, fix.to_owned()))
    }

    fn division(&self, pc: Pc) -> Option<Tip> {
        let (program, steps) = (self.work.program, &self.work.program.steps);
        let step = &steps[pc];
        let Stmt::Assign { op: Op::Binary(Binary::Div | Binary::Rem, _, Operand::Reg(_)), .. } =
            step.stmt()?
        else {
            return None;
        };
        if !step.ty.is_integer() {
            return None;
        }
        let same_place = |at: &Pc| location(program, *at) == location(program, pc);
        let own = (0..steps.len()).filter(same_place).map(|at| self.by_step[at].instructions);
        let (issued, special) =
            own.fold((0, 0), |sum, it| (sum.0 + it.total(), sum.1 + it.special));
        let share = ratio(issued, self.profile.instructions.total(), 0.0) * 100.0;
        (special > 0 && share >= 20.0).then(|| {
            let problem = format!("dividing by a variable takes {share:.0}% of the instructions");
            (problem, "divide by a constant, or use a mask or a shift".to_owned())
        })
    }

    /// What is wrong with the launch or the kernel as a whole.
    fn launch(&self) -> Vec<Tip> {
        let (&Work { subject, blocks, .. }, profile) = (self.work, self.profile);
        let (card, residency, bound) = (&subject.card, &profile.residency, profile.estimate.bound);
        let (threads, sms) = (profile.block.iter().product::<usize>(), card.multiprocessors);
        let mut tips = Vec::new();
        let mut tip = |problem: String, fix: &str| tips.push((problem, fix.to_owned()));
        if residency.spilled_registers > 0 {
            let (count, cap) = (residency.spilled_registers, residency.registers);
            let problem = format!("about {count} registers spill past the cap of {cap}");
            tip(problem, "loosen the launch bounds, or keep fewer values alive at once");
        }
        let slots = threads.next_multiple_of(WARP);
        if threads * 10 < slots * 9 {
            let problem = format!("a block of {threads} leaves {} lanes empty", slots - threads);
            tip(problem, "make it a multiple of 32 threads");
        }
        let doubles = ratio(profile.instructions.float64, profile.instructions.total(), 0.0);
        if doubles * card.f32_lanes_per_sm as f64 > card.f64_lanes_per_sm as f64
            && card.f64_lanes_per_sm * 8 <= card.f32_lanes_per_sm
        {
            let slower = card.f32_lanes_per_sm / card.f64_lanes_per_sm.max(1);
            tip(format!("this card does `f64` {slower} times slower than `f32`"), "use `f32`");
        }
        let waits = profile.estimate.stalls.first().map(|stall| stall.0);
        if bound == Bound::Launch && residency.waves > 1.0 {
            let problem = format!("starting {blocks} short blocks sets the pace");
            tip(problem, "give each thread more elements, for example with a grid-stride loop");
        } else if bound != Bound::Launch && blocks < sms {
            let problem = format!("the grid keeps only {blocks} of the {sms} SMs busy");
            tip(problem, "split the work into more blocks");
        } else if bound == Bound::Latency && residency.waves < 0.5 {
            let share = residency.waves * 100.0;
            let problem =
                format!("the grid fills {share:.0}% of the card, too little to hide latency");
            tip(problem, "split the work among more threads");
        } else if bound == Bound::Latency && residency.theoretical_occupancy <= 0.5 {
            let fix = match subject.occupancy.limited_by {
                Limiter::Registers => "use fewer registers, for example with `min_blocks`",
                Limiter::SharedMemory => "use less shared memory in each block",
                _ => "choose another block size",
            };
            tip(format!("too few warps to hide latency, at {}", subject.occupancy), fix);
        } else if bound == Bound::Latency && waits == Some(Stall::GlobalMemory) {
            let problem = "too few loads are on their way at once to hide their latency";
            tip(problem.to_owned(), "load several elements, or a `Float4`, before using any");
        }
        tips
    }
}

/// The fix for a request that takes too many sectors.
fn coalescing(region: &Region, example: &Example) -> String {
    let offsets: Vec<u64> = lanes_of(example.lanes).map(|lane| example.offsets[lane]).collect();
    let mut gaps: Vec<u64> = offsets.windows(2).map(|pair| pair[0].abs_diff(pair[1])).collect();
    gaps.sort_unstable();
    let gap = gaps.get(gaps.len() / 2).copied().unwrap_or(0);
    let regular = gaps.iter().filter(|&&other| other == gap).count() * 4 >= gaps.len() * 3;
    let is_element =
        matches!(region.space, Space::Global { .. }) && gap == region.element.size() as u64;
    match gap as usize {
        _ if !regular => "lanes scatter, so sort or group the indices".to_owned(),
        gap if gap <= example.width => "start each row at a multiple of 32 bytes".to_owned(),
        ..=16 if is_element => {
            "keep each field in a buffer of its own, or use a `Float4`".to_owned()
        }
        _ if is_element => "keep each field in a buffer of its own".to_owned(),
        _ => format!(
            "lanes are {gap} bytes apart, so let `threadIdx.x` step through neighbouring \
             elements, if need be through a tile in shared memory"
        ),
    }
}
