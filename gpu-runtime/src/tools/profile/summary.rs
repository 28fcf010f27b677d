//! From the record of a launch to its profile.

use std::collections::BTreeMap;

use super::advice::{self, Evidence};
use super::compiler::{self, Class, Code, Role};
use super::counters::{Atomics, Counters, Flops, Instructions, Passes, Traffic, ratio};
use super::data::{Caches, Figures, Line, Picture, Profile, Residency};
use super::dram::{self, Dram};
use super::hardware::{SECTOR, Speeds, shared_carveout};
use super::observe::sample::Patch;
use super::observe::{Access, Counter, Effect, Record, Route, Tally};
use super::timing::{self, Timing, Work};
use super::{Subject, seconds};
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Action, Pc, Program, Step, lanes_of};
use crate::ir::{Location, Scalar, Space, Stmt};
use crate::model::WARP;

/// If there are `patches`, only their blocks ran.
pub(super) fn summarise(
    subject: &Subject,
    launch: &Launch<'_>,
    program: &Program,
    counter: &Counter<'_>,
    patches: &[Patch],
) -> Profile {
    let (card, blocks, accesses) = (&subject.card, launch.grid.count(), &counter.accesses[..]);
    let mut record = counter.take_record();
    let ran = record.blocks.max(1) as u128;
    let scaled = |count: u64, _| ((u128::from(count) * blocks as u128 + ran / 2) / ran) as u64;
    record.tallies.iter_mut().for_each(|tally| tally.merge(&Tally::default(), scaled));

    record.shorten_traces(blocks);

    let runs = |pc: Pc| record.tallies[pc].runs;
    let code = compiler::compile(program, &counter.structure, &subject.for_card, &runs);
    let by_step: Vec<Counters> = (0..code.len())
        .map(|pc| count(&program.steps[pc], &code[pc], accesses[pc], &record.tallies[pc]))
        .collect();
    let mut counters = Counters::default();
    by_step.iter().for_each(|&step| counters += step);

    let wave = subject.resident() * card.multiprocessors;
    let (footprint, l2_bytes) = (std::mem::take(&mut record.footprint), Speeds::of(card).l2_bytes);
    let dram = dram::replay(footprint, patches, &sizes(program, launch), l2_bytes, wave);
    let shared_bytes =
        shared_carveout(card, subject.occupancy.allocated_shared * subject.resident());
    let l1_bytes = card.l1_and_shared_per_sm.saturating_sub(shared_bytes);
    let stored_sectors = counters.global_stores.sectors + counters.global_atomics.transactions;
    let (code, record, dram) = (&code[..], &record, &dram);
    let work =
        Work { subject, program, code, accesses, record, dram, blocks, stored_sectors, l1_bytes };
    let timing = timing::estimate(&work);

    let mut profile = Profile {
        kernel: program.kernel.name,
        device: card.name.clone(),
        grid: launch.grid.to_array(),
        block: launch.block.to_array(),
        sampled_blocks: (record.blocks < blocks).then_some(record.blocks),
        estimated_time: seconds(timing.seconds),
        estimate: timing.estimate.clone(),
        caches: caches(&counters, &timing, dram, [l1_bytes, shared_bytes]),
        residency: residency(subject, &timing, blocks),
        lines: lines(program, &by_step, &timing.shares),
        advice: Vec::new(),
        figures: figures(subject, &counters, pictures(program, accesses, code, record)),
        counters,
    };
    let evidence = Evidence { work: &work, timing: &timing, profile: &profile };
    profile.advice = advice::advise(&evidence);
    profile
}

pub(super) fn location(program: &Program, pc: Pc) -> Location {
    program.kernel.site(program.steps[pc].site).location
}

fn count(step: &Step, code: &Code, access: Option<Access>, tally: &Tally) -> Counters {
    let every = u64::from(code.every.max(1));
    let of = |class: Class| u64::from(code.cost.counts[class as usize]) * tally.runs / every;
    let idle = match code.role {
        Role::Predicated(arms) => (0..2).map(|arm| u64::from(arms[arm]) * tally.skipped[arm]).sum(),
        _ => 0,
    };
    let flops = u64::from(code.flops) * tally.lanes;
    let mut counters = Counters {
        instructions: Instructions {
            float32: of(Class::Float32),
            float64: of(Class::Float64),
            integer: of(Class::Integer),
            special: of(Class::Special),
            tensor: of(Class::Tensor),
            memory: of(Class::Memory),
            warp: of(Class::Warp),
            control: of(Class::Control) + idle,
        },
        flops: match step.ty {
            _ if code.cost.counts[Class::Tensor as usize] > 0 => {
                Flops { tensor: flops, ..Flops::default() }
            }
            Scalar::F64 => Flops { float64: flops, ..Flops::default() },
            _ => Flops { float32: flops, ..Flops::default() },
        },
        ..Counters::default()
    };
    let issued = u128::from(counters.instructions.total());
    counters.thread_instructions =
        (issued * u128::from(tally.lanes) / u128::from(tally.runs.max(1))) as u64;
    if code.is_branch {
        (counters.branches.executed, counters.branches.divergent) = (tally.runs, tally.divergent());
    }
    if matches!(step.action, Action::Do(Stmt::Barrier { .. })) {
        counters.barriers = tally.runs;
    }
    if let Some(access) = access.filter(|_| code.role != Role::InRegisters) {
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

/// The bytes of the allocation that each region lies in.
fn sizes(program: &Program, launch: &Launch<'_>) -> Vec<usize> {
    let sizes = program.kernel.regions.iter().map(|region| match region.space {
        Space::Global { param, .. } => match &launch.arguments[param] {
            Argument::Buffer(Some(window)) => window.memory.len(),
            _ => 0,
        },
        _ => 0,
    });
    sizes.collect()
}

fn lines(program: &Program, by_step: &[Counters], shares: &[f64]) -> Vec<Line> {
    let mut lines = BTreeMap::new();
    for (pc, &counters) in by_step.iter().enumerate().filter(|it| *it.1 != Counters::default()) {
        let Location { file, line, text, .. } = location(program, pc);
        let empty = Line { file, line, text, time_share: 0.0, counters: Counters::default() };
        let line = lines.entry((file, line)).or_insert(empty);
        line.counters += counters;
        line.time_share += shares[pc];
    }
    lines.into_values().collect()
}

fn caches(counters: &Counters, timing: &Timing, dram: &Dram, split: [usize; 2]) -> Caches {
    let loaded = counters.global_loads.sectors + counters.texture_loads.sectors;
    let asked = timing.l1_hit_rate.map(|hits| (1.0 - hits) * loaded as f64).filter(|&it| it > 0.0);
    Caches {
        l1_hit_rate: timing.l1_hit_rate,
        l2_hit_rate: asked.map(|asked| (1.0 - dram.fetched().sectors / asked).max(0.0)),
        dram_read_bytes: timing.dram_sectors[0].round() as u64 * SECTOR,
        dram_write_bytes: timing.dram_sectors[1].round() as u64 * SECTOR,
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

fn figures(subject: &Subject, counters: &Counters, requests: Vec<Picture>) -> Figures {
    let (card, speeds) = (&subject.card, Speeds::of(&subject.card));
    let doubles = counters.flops.float64 > counters.flops.float32;
    let lanes = if doubles { card.f64_lanes_per_sm } else { card.f32_lanes_per_sm };
    let sizes = card.block_sizes(subject.for_card.options.max_threads.unwrap_or(usize::MAX));
    let occupancy = |threads| card.occupancy(threads, subject.registers, subject.shared_bytes);
    let Counters { flops, instructions, .. } = counters;
    let per_cycle = if flops.tensor > flops.float32 + flops.float64 {
        ratio(flops.tensor, instructions.tensor, 0.0) / speeds.tensor * speeds.schedulers as f64
    } else {
        2.0 * lanes.max(1) as f64
    };
    Figures {
        peak_flops: per_cycle * card.multiprocessors as f64 * speeds.hertz,
        peak_bytes_per_second: speeds.peak_bytes_per_second,
        occupancies: sizes.map(|threads| (threads, occupancy(threads).fraction)).collect(),
        requests,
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

/// The accesses that waste the most come first.
fn pictures(
    program: &Program,
    accesses: &[Option<Access>],
    code: &[Code],
    record: &Record,
) -> Vec<Picture> {
    const MOST: usize = 12;
    let is_shown = |pc: Pc| {
        accesses[pc].is_some_and(|access| matches!(access.route, Route::Shared | Route::Global))
            && code[pc].role != Role::InRegisters
    };
    let mut steps: Vec<Pc> = record.examples.keys().copied().filter(|&pc| is_shown(pc)).collect();
    steps.sort_by_key(|&pc| (!(record.tallies[pc].cost - record.tallies[pc].ideal), pc));
    let pictures = steps.into_iter().take(MOST).filter_map(|pc| {
        let (access, example) = (accesses[pc]?, &record.examples[&pc]);
        let shared = access.route == Route::Shared;
        // Only an allocation's alignment means anything.
        let base = if shared { access.base } else { access.base % 256 };
        Some(Picture {
            line: location(program, pc).line,
            what: describe(program, pc, access),
            shared,
            block: example.block,
            warp: example.warp,
            width: example.width,
            lanes: lanes_of(example.lanes).map(|it| (it, base + example.offsets[it])).collect(),
            cost: example.cost,
        })
    });
    pictures.collect()
}
