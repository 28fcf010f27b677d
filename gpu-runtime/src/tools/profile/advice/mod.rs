//! What slows a kernel down, and what to do about it.
//!
//! `accesses`, `atomics`, `branches`, `arithmetic` and `launch` each give tips. A tip needs more than
//! a bad count: the lanes' `pattern`, the `sources` of a value and what a loop has `carried` must show
//! that its fix applies, and that the kernel does not follow it already. `saving` then says what each
//! is worth.

mod accesses;
mod arithmetic;
mod atomics;
mod branches;
mod carried;
mod launch;
mod pattern;
mod saving;
mod sources;

use std::ops::Range;

use super::counters::{Counters, ratio};
use super::data::{Advice, Profile};
use super::hardware::LINE;
use super::observe::{Access, Effect, Tally, allocation_of};
use super::summary::location;
use super::timing::{Timing, Work};
use crate::backend::interpreter::{Action, Pc, Program};
use crate::ir::{Location, RegionId, Stmt};
use crate::model::WARP;
use saving::Gain;
use sources::Definitions;

/// A fix must save this share of the time for which the kernel runs.
const WORTHWHILE: f64 = 0.02;

struct Evidence<'a> {
    work: &'a Work<'a>,
    timing: &'a Timing,
    profile: &'a Profile,
    by_step: &'a [Counters],
    definitions: Definitions<'a>,
    /// For each region, the steps that have accessed it.
    users: Vec<Vec<(Pc, Access)>>,
    /// The steps of each loop. An inner one comes before its outer one.
    loops: Vec<Range<Pc>>,
}

struct Tip {
    /// `None` if it is about the launch.
    step: Option<Pc>,
    problem: String,
    fix: String,
    /// `None` if the model of time leaves the problem out.
    gain: Option<Gain>,
}

impl Tip {
    fn at(step: Pc, problem: String, fix: &str, gain: Gain) -> Self {
        Self { step: Some(step), problem, fix: fix.to_owned(), gain: Some(gain) }
    }

    fn share(&self) -> f64 {
        self.gain.map_or(0.0, |gain| gain.share)
    }
}

/// The advice that would save the most comes first.
pub(super) fn advise(
    work: &Work<'_>,
    timing: &Timing,
    profile: &Profile,
    by_step: &[Counters],
) -> Vec<Advice> {
    let (program, kernel) = (work.program, &work.program.kernel);
    let header = kernel.site(kernel.site).location;
    if is_in_library(header) {
        return Vec::new();
    }
    let (definitions, users) = (Definitions::of(program), vec![Vec::new(); kernel.regions.len()]);
    let loops = loops(program);
    let mut evidence = Evidence { work, timing, profile, by_step, definitions, users, loops };
    for (pc, &access) in work.accesses.iter().enumerate() {
        if let (Some(access), Some(region), 1..) =
            (access, evidence.region(pc), evidence.tally(pc).runs)
        {
            evidence.users[region.index()].push((pc, access));
        }
    }

    let mut tips = Vec::new();
    for &(pc, access) in evidence.users.iter().flatten() {
        tips.extend(match access.effect {
            Effect::Atomic => atomics::tip(&evidence, pc, access),
            Effect::Load | Effect::Store => accesses::tip(&evidence, pc, access),
        });
    }
    branches::add_tips(&evidence, &mut tips);
    arithmetic::add_tips(&evidence, &mut tips);
    launch::add_tips(&evidence, &mut tips);

    let mut advice = Vec::new();
    let (least, is_trial) =
        (WORTHWHILE * evidence.timing.running(), profile.residency.waves < 0.25);
    for tip in evidence.joined(tips) {
        let saving = tip.gain.map(|gain| evidence.saving(gain));
        // On a grid that leaves most of the card empty, waits hide what a larger one would pay for.
        let would_matter = is_trial && tip.step.is_some() && tip.share() >= WORTHWHILE;
        if saving.is_some_and(|saving| saving < least) && !would_matter {
            continue;
        }
        let Location { file, line, .. } = tip.step.map_or(header, |pc| location(program, pc));
        let mut problem = tip.problem;
        if let Some(call) = tip.step.and_then(|pc| call_of_helper(program, pc)) {
            problem += &format!(", in the call on line {} of the kernel", call.line);
        }
        advice.push(Advice { file, line, problem, fix: tip.fix, saving });
    }
    tiny_sort::stable::sort_by(&mut advice, |a, b| {
        b.saving.unwrap_or(-1.0).total_cmp(&a.saving.unwrap_or(-1.0))
    });
    advice
}

fn loops(program: &Program) -> Vec<Range<Pc>> {
    let ends = (0..program.steps.len())
        .filter(|&pc| matches!(program.steps[pc].action, Action::Repeat(_)));
    ends.flat_map(|end| program.successors(end).map(move |start| start..end + 1)).collect()
}

/// The kernel's call of a device function that leads to a step. A closure is a part of its function.
fn call_of_helper(program: &Program, pc: Pc) -> Option<Location> {
    let (mut site, mut call) = (program.kernel.site(program.steps[pc].site), None);
    while let Some(caller) = site.caller.map(|caller| program.kernel.site(caller)) {
        if !site.function.starts_with('{') {
            call = Some(caller.location);
        }
        site = caller;
    }
    call
}

/// Users can change neither the kernels of the primitives nor their launches.
fn is_in_library(place: Location) -> bool {
    place.file.starts_with(&file!()[..file!().len() - "tools/profile/advice/mod.rs".len()])
}

impl Evidence<'_> {
    /// Makes one tip of all that have one fix for an array or for a line. It stands where most is lost.
    fn joined(&self, mut tips: Vec<Tip>) -> Vec<Tip> {
        let subject = |tip: &Tip| {
            let (program, pc) = (self.work.program, tip.step?);
            let site = program.region_at(pc).map_or(program.steps[pc].site, |region| region.site);
            let Location { file, line, .. } = program.kernel.site(site).location;
            Some((file, line, program.region_at(pc).map(|region| &region.name)))
        };
        tiny_sort::stable::sort_by(&mut tips, |a, b| b.share().total_cmp(&a.share()));
        let mut joined: Vec<Tip> = Vec::new();
        for tip in tips {
            match joined.iter_mut().find(|it| it.fix == tip.fix && subject(it) == subject(&tip)) {
                Some(Tip { gain: Some(gain), .. }) => gain.share += tip.share(),
                _ => joined.push(tip),
            }
        }
        joined
    }

    fn tally(&self, pc: Pc) -> &Tally {
        &self.work.record.tallies[pc]
    }

    fn stmt(&self, pc: Pc) -> Option<&Stmt> {
        self.work.program.steps[pc].stmt()
    }

    fn region(&self, pc: Pc) -> Option<RegionId> {
        Some(self.stmt(pc)?.access()?.address.region)
    }

    /// The steps that have accessed the region of this one, which is among them.
    fn fellows(&self, pc: Pc) -> &[(Pc, Access)] {
        self.region(pc).map_or(&[], |region| &self.users[region.index()])
    }

    /// The share of the time that an access spends on sectors or wavefronts beyond the fewest.
    fn wasted(&self, pc: Pc) -> f64 {
        self.timing.shares[pc] * (1.0 - ratio(self.tally(pc).ideal, self.tally(pc).cost, 1.0))
    }

    /// The bytes that the launch touches of the buffer of an access.
    fn touched(&self, access: Access) -> f64 {
        self.work.dram.touched[allocation_of(access.base / LINE)].min(self.spanned(access))
    }

    /// Those from the first of them to the last.
    fn spanned(&self, access: Access) -> f64 {
        self.work.dram.spanned[allocation_of(access.base / LINE)]
    }

    fn innermost_loop(&self, pc: Pc) -> Option<&Range<Pc>> {
        self.loops.iter().find(|steps| steps.contains(&pc))
    }

    /// The iterations of a loop each time that a warp gets to it.
    fn iterations(&self, steps: &Range<Pc>) -> f64 {
        let runs = steps.clone().map(|pc| self.tally(pc).runs).find(|&runs| runs > 0);
        ratio(runs.unwrap_or(0), self.tally(steps.start - 1).runs, 0.0)
    }

    /// Those of a block.
    fn threads(&self) -> usize {
        self.profile.block.iter().product()
    }

    /// Those of the grid.
    fn warps(&self) -> u64 {
        (self.work.blocks as u64).saturating_mul(self.threads().div_ceil(WARP) as u64)
    }

    /// Whether a block could have this many more bytes of shared memory, and an SM at least half as many
    /// blocks as now.
    fn has_shared_room(&self, bytes: usize) -> bool {
        let subject = self.work.subject;
        let (card, all) = (&subject.card, subject.shared_bytes.saturating_add(bytes));
        let resident = card.occupancy(self.threads(), subject.registers, all).blocks_per_sm;
        all <= card.shared_per_block && 2 * resident >= subject.resident()
    }
}
