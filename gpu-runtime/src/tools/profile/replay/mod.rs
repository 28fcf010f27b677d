//! Runs the card's code for the traced warps, to learn which instructions they issue.
//!
//! The interpreter runs the program as it was written, which has other branches and loops. So each
//! traced warp goes once more, alone, through the [`Machine`]'s kernel. It changes no memory, and gets
//! what it loads from its log. Only the values that steer it are computed.

mod memory;
mod values;
mod warp;
mod windows;

use super::machine::Machine;
use super::observe::{Access, Origin, Record, Route, bases, origins};
use super::timing::Listing;
use crate::backend::cpu::Launch;
use crate::ir::{Space, Stmt, UnitOp, walk};
use warp::{Block, Warp};
use windows::Windows;

/// The instructions that the listings of a launch may hold between them.
const MOST_LISTED: usize = 1 << 20;
/// The share of all steps beyond which the model of time would take longer than the launch itself.
const LISTED_SHARE: f64 = 1.0 / 64.0;
/// What each warp, and all of them together, may list in any case.
const LEAST_LISTED: (usize, usize) = (2048, 1 << 15);
/// How many times its share a warp may list, if it is longer than the others.
const MOST_SHARES: usize = 4;

/// Where tables lie: past all allocations, and each far from the next.
const TABLES: (u64, u64) = (1 << 62, 1 << 32);

pub(super) struct Replay {
    /// For each statement.
    pub issues: Vec<Issues>,
    /// For each traced block, the instructions of each warp.
    pub blocks: Vec<Vec<Listing>>,
}

/// How often the traced warps issued the instructions of a statement, and with how many lanes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Issues {
    pub runs: u64,
    pub lanes: u64,
}

/// What all warps of a replay share.
struct Setting<'a> {
    machine: &'a Machine,
    /// With the arguments of the machine's kernel.
    launch: &'a Launch<'a>,
    /// For each statement.
    accesses: Vec<Option<Access>>,
    /// For each region.
    bases: Vec<u64>,
    origins: Vec<Option<Origin>>,
    /// For each register.
    is_read: Vec<bool>,
    /// For each register that holds a tensor map: its region, and the bytes of a tile.
    maps: Vec<Option<(usize, u64)>>,
    most_listed: usize,
}

/// An SM holds `resident` blocks. This recurses as deep as the kernel nests.
pub(super) fn replay(
    machine: &Machine,
    launch: &Launch<'_>,
    record: &Record,
    resident: usize,
) -> Replay {
    let kernel = &machine.kernel;
    let (bases, mut is_read) = (bases(kernel, launch), vec![false; kernel.regs.len()]);
    walk(&kernel.body, &mut |inst| inst.stmt.reads(|reg| is_read[reg.index()] = true));
    let (mut accesses, mut maps) = (Vec::new(), vec![None; kernel.regs.len()]);
    walk(&kernel.body, &mut |inst| {
        let mut access = Access::of(kernel, &inst.stmt, &bases, &|reg| is_read[reg.index()]);
        // The CUDA writer puts a table in global memory.
        if let Some((access, own)) = access.as_mut().zip(inst.stmt.access())
            && let Space::Table(_) = kernel.region(own.address.region).space
        {
            access.route = Route::Global;
            access.base = TABLES.0 + TABLES.1 * own.address.region.index() as u64;
        }
        accesses.push(access);
        if let Stmt::Unit(call) = &inst.stmt
            && let (UnitOp::Map, Some(access)) = (call.op, &call.access)
        {
            let region = access.address.region;
            let bytes = call.constant(0) * call.constant(1) * kernel.region(region).element.size();
            maps[call.dsts[0].index()] = Some((region.index(), bytes as u64));
        }
    });

    let warps = record.traces.iter().map(|trace| trace.warps.len()).sum::<usize>().max(1);
    let steps = record.steps as f64 * launch.grid.count() as f64 / record.blocks.max(1) as f64;
    let affordable = ((steps * LISTED_SHARE) as usize).max(LEAST_LISTED.1) / warps;
    let room = affordable.max(LEAST_LISTED.0).min(MOST_LISTED / warps);
    let (origins, most_listed) = (origins(kernel).collect(), MOST_SHARES * room);
    let setting = Setting { machine, launch, accesses, bases, origins, is_read, maps, most_listed };
    let windows = windows(&setting, record, room);

    let mut issues = vec![Issues::default(); machine.code.len()];
    let mut registers = warp::parameters(&setting);
    let (mut blocks, last_wave) = (Vec::new(), record.traces.len().saturating_sub(1) / resident);
    for (index, trace) in record.traces.iter().enumerate() {
        // Blocks that run side by side show the same stretches, since they may share data in L1.
        let windows = windows.shifted((index / resident) as f64 / last_wave.max(1) as f64);
        let block = &mut Block { number: trace.block, windows, barriers: Vec::new() };
        let warps = trace.warps.iter().enumerate().map(|(number, (log, steps))| {
            Warp::new(&setting, &mut registers, &mut issues, block, number, log).run(*steps).0
        });
        blocks.push(warps.collect());
    }
    Replay { issues, blocks }
}

/// Those with which the mean warp lists `room` instructions. The longest warp runs once beforehand, to
/// show what a step of the interpreter comes to.
fn windows(setting: &Setting<'_>, record: &Record, room: usize) -> Windows {
    let warps = record.traces.iter().flat_map(|trace| {
        trace
            .warps
            .iter()
            .enumerate()
            .map(move |(number, (log, steps))| (*steps, trace, number, log))
    });
    let mean =
        warps.clone().map(|it| it.0 as f64).sum::<f64>() / warps.clone().count().max(1) as f64;
    let longest = warps.max_by_key(|it| it.0).filter(|_| mean > room as f64);
    let Some((steps, trace, number, log)) = longest else { return Windows::ALL };

    let mut issues = vec![Issues::default(); setting.machine.code.len()];
    let registers = &mut warp::parameters(setting);
    let block = &mut Block { number: trace.block, windows: Windows::NONE, barriers: Vec::new() };
    let statements = Warp::new(setting, registers, &mut issues, block, number, log).run(steps).1;
    let instructions: u64 = issues.iter().map(|it| it.runs).sum();
    let to_mean = mean / steps as f64;
    Windows::new(statements as f64 * to_mean, instructions as f64 * to_mean, room as f64)
}
