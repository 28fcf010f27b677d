//! Runs the card's code for the traced warps, to learn which instructions they issue.
//!
//! The interpreter runs the program as it was written, which has other branches and loops. So each
//! traced warp goes once more, alone, through the [`Machine`]'s kernel. It changes no memory, and gets
//! what it loads from its log. Only the values that steer it are computed.

mod memory;
mod values;
mod warp;

use super::machine::Machine;
use super::observe::{Access, Origin, Record, bases, origins};
use super::timing::Listing;
use crate::backend::cpu::Launch;
use crate::ir::{Stmt, UnitOp, walk};
use warp::Warp;

/// The instructions that the listings of a launch may hold between them.
const MOST_LISTED: usize = 1 << 20;
/// The share of all steps beyond which the model of time would take longer than the launch itself.
const LISTED_SHARE: f64 = 1.0 / 64.0;
const LEAST_LISTED: usize = 2048;

pub(super) struct Replay {
    /// For each statement.
    pub issues: Vec<Issues>,
    /// For each traced block, the first instructions of each warp.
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

/// This recurses as deep as the kernel nests.
pub(super) fn replay(machine: &Machine, launch: &Launch<'_>, record: &Record) -> Replay {
    let kernel = &machine.kernel;
    let (bases, mut is_read) = (bases(kernel, launch), vec![false; kernel.regs.len()]);
    walk(&kernel.body, &mut |inst| inst.stmt.reads(|reg| is_read[reg.index()] = true));
    let (mut accesses, mut maps) = (Vec::new(), vec![None; kernel.regs.len()]);
    walk(&kernel.body, &mut |inst| {
        accesses.push(Access::of(kernel, &inst.stmt, &bases, &|reg| is_read[reg.index()]));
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
    let affordable = ((steps * LISTED_SHARE) as usize / warps).max(LEAST_LISTED);
    let most_listed = affordable.min(MOST_LISTED / warps);
    let origins = origins(kernel).collect();
    let setting = Setting { machine, launch, accesses, bases, origins, is_read, maps, most_listed };

    let mut issues = vec![Issues::default(); machine.code.len()];
    let mut registers = warp::parameters(&setting);
    let mut blocks = Vec::new();
    for trace in &record.traces {
        let warps = trace.warps.iter().enumerate().map(|(index, (log, steps))| {
            Warp::new(&setting, &mut registers, &mut issues, (trace.block, index), log).run(*steps)
        });
        blocks.push(warps.collect());
    }
    Replay { issues, blocks }
}
