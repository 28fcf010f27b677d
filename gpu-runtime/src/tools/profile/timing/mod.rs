//! The estimated time of a launch: a few blocks on a model of one SM, scaled up to the grid.

mod blame;
mod channel;
mod l1;
mod memory;
mod schedule;
mod sm;
mod transfer;
mod unit;

pub(super) use schedule::{Listing, Request, Scheduler};
pub(crate) use transfer::{Link, Transfer};

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Subject;
use super::attribution::Attribution;
use super::data::{Bound, Estimate, Stall};
use super::dram::Dram;
use super::hardware::{
    BLOCK_START_SECONDS, BLOCK_TURNAROUND, FLOAT_LATENCY, FLOAT_UPDATE, INBOUND_SECTOR, ISSUE,
    LAUNCH_SECONDS, LINE, OUTBOUND_PACKET, SLICE_UPDATE, Speeds,
};
use super::machine::Machine;
use super::observe::{Access, Record};
use crate::backend::interpreter::Program;
use channel::Channel;
use memory::{Memory, Rates};
use sm::{Run, Sm};

/// How many times the traced blocks fill an SM. That shows the pace between the start and the end.
const WAVES: usize = 5;

/// A resource that is busy for less of the time than this does not set it.
const SATURATED: f64 = 0.6;

/// A launch as the model needs it.
pub(super) struct Work<'a> {
    pub subject: &'a Subject,
    pub program: &'a Program,
    pub machine: &'a Machine,
    /// For each traced block, those of its warps.
    pub listings: &'a [Vec<Listing>],
    pub attribution: &'a Attribution<'a>,
    /// For each step.
    pub accesses: &'a [Option<Access>],
    pub record: &'a Record,
    pub dram: &'a Dram,
    /// For each allocation, the share that earlier work has left in L2.
    pub held: &'a [f64],
    pub blocks: usize,
    pub stored_sectors: u64,
    pub l1_bytes: usize,
}

pub(super) struct Timing {
    pub seconds: f64,
    pub estimate: Estimate,
    /// The mean number of warps on the SM.
    pub resident_warps: f64,
    pub l1_hit_rate: Option<f64>,
    /// Those that are read and those that are written, with local memory's, from an empty L2.
    pub dram_sectors: [f64; 2],
    /// Each step's share of the time.
    pub shares: Vec<f64>,
    /// The share of the time that atomics on one stretch of memory need.
    pub hot_spot: f64,
}

/// How many blocks to trace.
pub(super) fn traced_blocks(subject: &Subject, blocks: usize) -> usize {
    blocks.div_ceil(subject.card.multiprocessors).min(WAVES * subject.resident().min(32))
}

pub(super) fn estimate(work: &Work<'_>) -> Timing {
    let Work { subject, record, blocks, .. } = *work;
    let speeds = Speeds::of(&subject.card);
    let own_blocks = blocks.div_ceil(subject.card.multiprocessors) as f64;
    let sm = simulate(work, &speeds, own_blocks / blocks as f64);
    let run = &sm.run;

    // The busiest SM has this many times the work that the model ran.
    let (instructions, sampled) = (work.attribution.total(), record.blocks.max(1) as f64);
    let scale = instructions / blocks as f64 * own_blocks / run.instructions.max(1.0);
    let modelled = run.end + (scale - 1.0) * run.instructions * pace(run, subject.resident());

    let updates = busiest_slice(&record.updates, speeds.slices) * blocks as f64 / sampled;
    // The traced blocks cannot tell whether the others add to their sectors too, but the record can.
    let to_grid = scale * blocks as f64 / own_blocks;
    let sums = sm.memory.float_sums.values().copied().fold(0.0, f64::max) * to_grid;
    let hot_spot = (updates * SLICE_UPDATE).max(sums.min(updates) * FLOAT_UPDATE);
    let units = sm.partitions.iter().flat_map(|it| it.units.iter().chain([&it.scheduler]));
    let starting = blocks as f64 * BLOCK_START_SECONDS * speeds.hertz;
    let (fetching, writing) = work.dram.efforts(work.held);
    let mut efforts = [fetching.iter().sum(), writing];
    let mut dram = [work.dram.fetched(), work.dram.written()];
    for ((all, effort), local) in dram.iter_mut().zip(&mut efforts).zip(sm.memory.overflow) {
        all.add(local, to_grid);
        *effort += local.effort * to_grid;
    }
    let effort = efforts[0] + efforts[1];
    let efficiency = channel::efficiency(efforts[1] / effort.max(1.0));
    let mut demands = [
        (Bound::Dram, effort * speeds.dram_sector(efficiency)),
        (Bound::L2, (sm.memory.l2_busy() * scale).max(hot_spot)),
        (Bound::L1AndShared, sm.memory.l1_busy() * scale),
        (Bound::Issue, units.map(|unit| unit.busy).fold(0.0, f64::max) * scale),
        (Bound::Launch, starting),
    ];
    // One block or one warp that has far more to do than the traced ones can outlast them all.
    let per_step = instructions / blocks as f64 * sampled / record.steps.max(1) as f64;
    let per_instruction = (run.warp_cycles / run.instructions.max(1.0)).min(FLOAT_LATENCY.into());
    let longest_warp = record.longest_warp as f64 * per_step * per_instruction;
    let longest_block = record.longest_block as f64 * per_step * ISSUE / speeds.schedulers as f64;
    // Demand comes in bursts, so resources that are all nearly saturated hold each other up.
    let together = demands.iter().map(|demand| demand.1.powi(6)).sum::<f64>().sqrt();
    let together = libm::cbrt(together);
    let cycles = [together, longest_warp, longest_block].into_iter().fold(modelled, f64::max);

    let overhead = LAUNCH_SECONDS * speeds.hertz;
    demands[4].1 += overhead;
    let utilisation = demands.map(|(bound, demand)| (bound, demand / (cycles + overhead)));
    let busiest = utilisation.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let bound = busiest.filter(|it| it.1 >= SATURATED).map_or(Bound::Latency, |it| it.0);
    let busy = std::array::from_fn(|resource| demands[resource].1 / cycles.max(1.0));
    let Memory { loaded, missed, .. } = sm.memory;
    Timing {
        seconds: (cycles + overhead) / speeds.hertz,
        estimate: Estimate {
            bound: if overhead > cycles { Bound::Launch } else { bound },
            utilisation: utilisation.to_vec(),
            instructions_per_cycle: run.instructions * scale / cycles.max(1.0),
            stalls: stall_shares(run),
        },
        resident_warps: run.warp_cycles * scale / modelled.max(1.0),
        l1_hit_rate: (loaded > 0).then(|| 1.0 - missed as f64 / loaded as f64),
        dram_sectors: dram.map(|moved| moved.sectors),
        shares: work.attribution.shares(&blame::shares(&run.blames, busy)),
        hot_spot: hot_spot / (cycles + overhead),
    }
}

/// `share` is the part of the grid that this SM runs, and so its part of what all SMs share.
fn simulate<'a>(work: &Work<'a>, speeds: &Speeds, share: f64) -> Sm<'a> {
    let Subject { card, occupancy, .. } = work.subject;
    let filled = (work.blocks as f64 * share / work.subject.resident() as f64).min(1.0);
    let warps = (occupancy.warps_per_sm * card.multiprocessors.min(work.blocks)) as f64 * filled;
    let local_room = speeds.l2_bytes as f64 / LINE as f64 / warps.max(1.0);
    let (fetching, writing) = work.dram.efforts(work.held);
    let fetched = fetching.iter().zip(&work.dram.reads).map(|it| it.0 / it.1.asked.max(1.0));
    let link = |(alone, all): (f64, f64)| alone.max(all / (share * card.multiprocessors as f64));
    let writes = writing / (fetching.iter().sum::<f64>() + writing).max(1.0);
    let rates = Rates {
        local_past_l2: local_misses(work.listings, local_room),
        outbound_packet: link(OUTBOUND_PACKET),
        inbound_sector: link(INBOUND_SECTOR),
        slices: speeds.slices * share,
        fetched: fetched.collect(),
        written: writing / work.stored_sectors.max(1) as f64,
    };
    let start_interval = BLOCK_START_SECONDS * speeds.hertz / share;
    let memory = Memory::new(rates, work.l1_bytes, Channel::new(speeds, share, writes));
    let mut sm = Sm::new(speeds, memory, start_interval, &work.machine.code);
    sm.run(work.listings, work.subject.resident());
    sm
}

/// `updates` are those of stretches of memory, which go to the slices of L2 in turn.
fn busiest_slice(updates: &[u64], slices: f64) -> f64 {
    let slices = (slices.round() as usize).clamp(1, updates.len().max(1));
    let of_slice = |first: usize| updates.iter().skip(first).step_by(slices).sum::<u64>();
    (0..slices).map(of_slice).max().unwrap_or(0) as f64
}

/// The share of the accesses to local memory that miss, if L2 has room for this many lines of each
/// warp. It keeps those that are used most, such as the bottom of a stack.
fn local_misses(blocks: &[Vec<Listing>], room: f64) -> f64 {
    let mut uses = FxHashMap::<u64, u64>::default();
    for line in blocks.iter().flatten().flat_map(Listing::local_lines) {
        *uses.entry(line).or_default() += 1;
    }
    let mut uses: Vec<u64> = uses.into_values().collect();
    tiny_sort::stable::sort_by_key(&mut uses, |&count| Reverse(count));
    uses.iter().skip(room as usize).sum::<u64>() as f64 / uses.iter().sum::<u64>().max(1) as f64
}

/// The cycles for each instruction while the SM is full: over whole waves, less the first and last.
fn pace(run: &Run, resident: usize) -> f64 {
    let waves = run.starts.len() / resident;
    if waves < 3 {
        return (run.end + BLOCK_TURNAROUND) / run.instructions.max(1.0);
    }
    let wave = |index: usize| {
        let starts = run.starts[index * resident..][..resident].iter();
        starts.fold((0.0, 0.0), |sum, start| (sum.0 + start.0, sum.1 + start.1))
    };
    let (first, last) = (wave(1), wave(waves - 1));
    (last.0 - first.0) / (last.1 - first.1).max(1.0)
}

fn stall_shares(run: &Run) -> Vec<(Stall, f64)> {
    let all: f64 = run.stalls.iter().sum();
    let causes = Stall::ALL.into_iter().zip(run.stalls).filter(|cause| cause.1 > 0.0);
    let mut shares: Vec<_> = causes.map(|(cause, cycles)| (cause, cycles / all)).collect();
    tiny_sort::stable::sort_by(&mut shares, |a, b| b.1.total_cmp(&a.1));
    shares
}
