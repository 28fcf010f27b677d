//! From the record of a launch to its profile.

use std::collections::BTreeMap;

use super::advice;
use super::attribution::{Attribution, blame_hot_spot};
use super::counters::{Atomics, Branches, Counters, Passes, Traffic};
use super::data::{Caches, Line, Profile, Residency};
use super::dram::{self, Dram};
use super::figures::{CardCode, Figures};
use super::hardware::{LINE, SECTOR, Speeds, shared_carveout};
use super::leftovers::Part;
use super::machine::Machine;
use super::observe::sample::Patch;
use super::observe::{Access, Counter, Effect, Route, Steps, Tally, allocation_of, bases, window};
use super::replay::replay;
use super::timing::{self, Timing, Work};
use super::{Subject, seconds};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Action, Pc, Program, Step};
use crate::ir::{Kernel, Location, Region, Scalar, SiteId, Space, Stmt, walk};
use crate::model::WARP;
use crate::sync::lock;

/// `launch` has the arguments of the machine's kernel. If there are `patches`, only their blocks ran.
pub(super) fn summarise(
    subject: &Subject,
    launch: &Launch<'_>,
    program: &Program,
    machine: &Machine,
    code: CardCode,
    counter: &Counter<'_>,
    patches: &[Patch],
) -> Profile {
    let (card, blocks) = (&subject.card, launch.grid.count());
    let accesses = &in_memory(program, &machine.kernel, &counter.accesses)[..];
    let mut record = counter.take_record();
    let ran = record.blocks.max(1) as u128;
    let scaled = |count: u64, _| ((u128::from(count) * blocks as u128 + ran / 2) / ran) as u64;
    record.tallies.iter_mut().for_each(|tally| tally.merge(&Tally::default(), scaled));
    let footprint = std::mem::take(&mut record.footprint);

    let replay = replay(machine, launch, &record, subject.resident());
    let attribution = &Attribution::new(program, &record, machine, &replay.issues);
    let count = |pc: Pc| {
        let (instructions, thread_instructions) = attribution.instructions(pc);
        let exact = count(program, &counter.steps, pc, accesses[pc], &record.tallies[pc]);
        Counters { instructions, thread_instructions, ..exact }
    };
    let by_step: Vec<Counters> = (0..program.steps.len()).map(count).collect();
    let mut counters = Counters::default();
    by_step.iter().for_each(|&step| counters += step);

    let wave = subject.resident() * card.multiprocessors;
    let sizes = launch.arguments.iter().map(|it| window(it).map_or(0, |it| it.memory.len()));
    let sizes: Vec<usize> = sizes.collect();
    let dram = dram::replay(footprint, patches, &sizes, Speeds::of(card).l2_bytes, wave);
    let held = &lock(&subject.leftovers).enter(&parts(program, launch, &dram), card.l2_cache)[..];
    let shared_bytes =
        shared_carveout(card, subject.occupancy.allocated_shared * subject.resident());
    let l1_bytes = card.l1_and_shared_per_sm.saturating_sub(shared_bytes);
    let stored_sectors = counters.global_stores.sectors + counters.global_atomics.transactions;
    let (record, dram, listings) = (&record, &dram, &replay.blocks[..]);
    let work = Work {
        subject,
        program,
        machine,
        listings,
        attribution,
        accesses,
        record,
        dram,
        held,
        blocks,
        stored_sectors,
        l1_bytes,
    };
    let mut timing = timing::estimate(&work);
    blame_hot_spot(&mut timing, accesses);

    let mut profile = Profile {
        kernel: program.kernel.name,
        device: card.name.clone(),
        grid: launch.grid.to_array(),
        block: launch.block.to_array(),
        sampled_blocks: (record.blocks < blocks).then_some(record.blocks),
        estimated_time: seconds(timing.seconds),
        estimate: timing.estimate.clone(),
        caches: caches(&counters, &timing, &work, [l1_bytes, shared_bytes]),
        residency: residency(subject, &timing, blocks),
        lines: lines(program, &by_step, &timing.shares),
        advice: Vec::new(),
        figures: Figures::new(subject, program, accesses, record, &counters, code),
        counters,
    };
    profile.advice = advice::advise(&work, &timing, &profile, &by_step);
    profile
}

pub(super) fn location(program: &Program, pc: Pc) -> Location {
    program.kernel.site(program.steps[pc].site).location
}

/// The calls that lead to a step, the innermost first.
pub(super) fn calls(program: &Program, pc: Pc) -> impl Iterator<Item = Location> {
    let caller = |site: &SiteId| program.kernel.site(*site).caller;
    let sites = std::iter::successors(caller(&program.steps[pc].site), caller);
    sites.map(|site| program.kernel.site(site).location)
}

/// The accesses of the steps, less those to local arrays that a card's code keeps in registers.
fn in_memory(program: &Program, compiled: &Kernel, all: &[Option<Access>]) -> Vec<Option<Access>> {
    let mut is_used = vec![false; compiled.regions.len()];
    walk(&compiled.body, &mut |inst| {
        if let Some(access) = inst.stmt.access() {
            is_used[access.address.region.index()] = true;
        }
    });
    let stays = |region: &Region| {
        let place = program.kernel.site(region.site).location;
        let is_same = |(other, &is_used): (&Region, &bool)| {
            is_used && other.name == region.name && compiled.site(other.site).location == place
        };
        region.space != Space::Local || compiled.regions.iter().zip(&is_used).any(is_same)
    };
    let stays: Vec<bool> = program.kernel.regions.iter().map(stays).collect();
    let access = |(step, access): (&Step, &Option<Access>)| {
        access.filter(|_| {
            step.stmt().and_then(Stmt::access).is_some_and(|it| stays[it.address.region.index()])
        })
    };
    program.steps.iter().zip(all).map(access).collect()
}

/// The exact counters of a step.
fn count(
    program: &Program,
    steps: &Steps,
    pc: Pc,
    access: Option<Access>,
    tally: &Tally,
) -> Counters {
    let (step, mut counters) = (&program.steps[pc], Counters::default());
    let flops = u64::from(steps.flops[pc]) * tally.lanes;
    match step.action {
        Action::Do(Stmt::Unit(_)) => counters.flops.tensor = flops,
        Action::Do(Stmt::Barrier { .. }) => counters.barriers = tally.runs,
        _ if step.ty == Scalar::F64 => counters.flops.float64 = flops,
        _ => counters.flops.float32 = flops,
    }
    if steps.is_branch[pc] {
        let executed = if steps.continues_test[pc] { 0 } else { tally.runs };
        counters.branches = Branches { executed, divergent: tally.divergent };
    }
    if let Some(access) = access {
        count_access(&mut counters, access, tally);
    }
    counters
}

fn count_access(counters: &mut Counters, access: Access, tally: &Tally) {
    let &Tally { runs: requests, lanes, cost, ideal, collisions, .. } = tally;
    let traffic = Traffic { requests, sectors: cost, ideal_sectors: ideal };
    let passes = Passes { requests, wavefronts: cost, conflicts: cost - ideal };
    let atomics = Atomics { requests, operations: lanes, collisions, transactions: cost };
    match (access.route, access.effect) {
        (Route::Global, Effect::Load) => counters.global_loads = traffic,
        (Route::Global, Effect::Store) => counters.global_stores = traffic,
        (Route::Global, Effect::Atomic) => counters.global_atomics = atomics,
        (Route::Shared, Effect::Load) => counters.shared_loads = passes,
        (Route::Shared, Effect::Store) => counters.shared_stores = passes,
        (Route::Shared, Effect::Atomic) => counters.shared_atomics = atomics,
        (Route::Cluster, _) => counters.cluster_accesses = passes,
        (Route::Local, Effect::Load) => counters.local_loads = traffic,
        (Route::Local, _) => counters.local_stores = traffic,
        (Route::Texture, _) => counters.texture_loads = traffic,
        (Route::Constant, _) => counters.constant_loads = passes,
    }
}

/// For each allocation, the bytes that the launch's buffers span in it.
fn parts<'a>(program: &Program, launch: &Launch<'a>, dram: &Dram) -> Vec<Option<Part<'a>>> {
    let mut parts: Vec<Option<Part<'a>>> = launch.arguments.iter().map(|_| None).collect();
    for (region, base) in program.kernel.regions.iter().zip(bases(&program.kernel, launch)) {
        let Space::Global { param, .. } = region.space else { continue };
        let Some(window) = window(&launch.arguments[param]) else { continue };
        let (start, allocation) = (window.offset, allocation_of(base / LINE));
        let end = start + window.len * region.element.size();
        let touched = dram.touched[allocation];
        let own = Part { memory: &window.memory, bytes: start..end, touched };
        let Part { bytes, .. } = parts[allocation].get_or_insert(own);
        *bytes = bytes.start.min(start)..bytes.end.max(end);
    }
    parts
}

fn lines(program: &Program, by_step: &[Counters], shares: &[f64]) -> Vec<Line> {
    let mut lines = BTreeMap::new();
    for (pc, &counters) in by_step.iter().enumerate() {
        if counters == Counters::default() && shares[pc] == 0.0 {
            continue;
        }
        // A line can be among its own callers, as with a closure, and still counts once.
        let mut counted = Vec::new();
        for Location { file, line, text, .. } in
            [location(program, pc)].into_iter().chain(calls(program, pc))
        {
            let entry = lines.entry((file, line)).or_insert_with(|| Line {
                file,
                line,
                text,
                time_share: 0.0,
                time_share_with_calls: 0.0,
                counters: Counters::default(),
            });
            if counted.is_empty() {
                entry.counters += counters;
                entry.time_share += shares[pc];
            }
            if !counted.contains(&(file, line)) {
                entry.time_share_with_calls += shares[pc];
                counted.push((file, line));
            }
        }
    }
    lines.into_values().collect()
}

fn caches(counters: &Counters, timing: &Timing, work: &Work<'_>, split: [usize; 2]) -> Caches {
    let Work { dram, held, .. } = *work;
    let reused = dram.reads.iter().zip(held).map(|(reads, held)| reads.fetched.sectors * held);
    let loaded = counters.global_loads.sectors + counters.texture_loads.sectors;
    let asked = timing.l1_hit_rate.map(|hits| (1.0 - hits) * loaded as f64).filter(|&it| it > 0.0);
    Caches {
        l1_hit_rate: timing.l1_hit_rate,
        l2_hit_rate: asked.map(|asked| (1.0 - dram.fetched().sectors / asked).max(0.0)),
        dram_read_bytes: timing.dram_sectors[0].round() as u64 * SECTOR,
        dram_write_bytes: timing.dram_sectors[1].round() as u64 * SECTOR,
        reused_bytes: reused.sum::<f64>().round() as u64 * SECTOR,
        l1_bytes: split[0],
        shared_bytes: split[1],
    }
}

fn residency(subject: &Subject, timing: &Timing, blocks: usize) -> Residency {
    let (card, theoretical_occupancy) = (&subject.card, subject.occupancy.fraction);
    let achieved = timing.resident_warps / (card.max_threads_per_sm / WARP) as f64;
    Residency {
        theoretical_occupancy,
        achieved_occupancy: achieved.min(theoretical_occupancy),
        blocks_per_sm: subject.resident(),
        waves: blocks as f64 / (subject.resident() * card.multiprocessors) as f64,
        registers: subject.registers,
        spilled_registers: subject.wanted_registers.saturating_sub(subject.registers),
    }
}

/// Such as "load of `tile`".
pub(super) fn describe(program: &Program, pc: Pc, access: Access) -> String {
    let name = program.region_at(pc).map_or("", |region| &region.name);
    match access.effect {
        Effect::Load => format!("load of `{name}`"),
        Effect::Store => format!("store to `{name}`"),
        Effect::Atomic => format!("atomic on `{name}`"),
    }
}
