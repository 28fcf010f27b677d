//! Proves that threads will never get on, and says who waits where.
//!
//! Threads are stuck if they come back to the same steps with the same values while no memory
//! changes. Only the values that can matter count: see [`LoopState`](super::analysis::LoopState).

use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::Block;
use super::lanes::{Value, lanes_of};
use super::program::{Pc, Program};
use super::setup::Setup;
use super::warp::{State, Warp};
use crate::error::{ErrorKind, Finding};
use crate::ir::SiteId;

/// Finds a repetition in a sequence of states by Brent's method: it compares each with one that
/// it keeps, and replaces that one at doubling intervals.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cycle {
    changes: u64,
    kept: Option<u64>,
    kept_at: u64,
    states: u64,
}

impl Cycle {
    /// `changes` counts changes of memory. `fingerprint` is given the time of the kept state.
    pub fn closes(&mut self, changes: u64, now: u64, fingerprint: impl FnOnce(u64) -> u64) -> bool {
        if changes != self.changes {
            *self = Self { changes, kept: None, kept_at: now, states: 0 };
            return false;
        }
        let print = Some(fingerprint(self.kept_at));
        let closed = print == self.kept;
        self.states += 1;
        if closed || self.states.is_power_of_two() {
            (self.kept, self.kept_at) = (print, now);
        }
        closed
    }
}

/// A hash of where the lanes are, and of the state of the outermost loop that they have gone round
/// since a given time. `running` are lanes that are not among the warp's paths.
pub(super) fn fingerprint(
    program: &Program,
    warp: &Warp<'_>,
    running: Option<(Pc, u32)>,
    since: u64,
) -> u64 {
    let depth = warp.repeated_at.iter().position(|&time| time > since);
    let paths = warp.paths.iter().map(|path| (path.pc, path.lanes)).chain(running);
    let prints = paths.map(|(pc, lanes)| {
        let mut hasher = DefaultHasher::new();
        (warp.index, pc, lanes, depth).hash(&mut hasher);
        let outermost =
            program.loops_around(pc).filter(|&index| Some(program.loops[index].depth) >= depth);
        if let Some(index) = outermost.last() {
            let regs = program.loop_state(index).regs.iter();
            for &reg in regs.filter(|&&reg| program.slots.holds_at(reg, pc)) {
                match warp.regs.get(reg.into()) {
                    Value::Same(bits) => hasher.write_u64(bits),
                    Value::Each(values) => {
                        lanes_of(lanes).for_each(|lane| hasher.write_u64(values[lane]))
                    }
                }
            }
        }
        hasher.finish()
    });
    // The order of the paths means nothing.
    prints.fold(0, u64::wrapping_add)
}

/// The loops that the lanes of a block are in, with those around them.
fn loops<'b>(block: &'b Block<'_, '_>) -> impl Iterator<Item = usize> + 'b {
    let paths = block.warps.iter().flat_map(|warp| &warp.paths);
    paths.flat_map(|path| block.setup.program.loops_around(path.pc))
}

/// Whether a thread is in a loop that may go round until another does something.
pub(super) fn is_waiting(block: &Block<'_, '_>) -> bool {
    loops(block).any(|index| block.setup.waits[index])
}

/// Whether another block could end a stall.
pub(super) fn can_be_woken(block: &Block<'_, '_>) -> bool {
    loops(block).any(|index| block.setup.program.loop_state(index).sees_other_blocks)
}

const IN_LOOP: &str = "in this loop";

/// Threads that wait at one place.
struct Crowd {
    site: SiteId,
    what: &'static str,
    /// The first of them: its block and its thread.
    first: (usize, usize),
    threads: u32,
}

fn crowds(program: &Program, blocks: &[&Block<'_, '_>]) -> Vec<Crowd> {
    let mut crowds = Vec::<Crowd>::new();
    for block in blocks {
        for (warp, path) in
            block.warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)))
        {
            let here = program.steps[path.pc].site;
            let (site, what) = match path.state {
                State::Yielded(index) => (program.loops[index].site, IN_LOOP),
                State::AtBarrier => (here, "at this barrier"),
                State::AtWarpOp => (here, "here for the other lanes of the mask"),
                State::AtTile | State::Held | State::Ready | State::Deferred { .. } => {
                    (here, "here for the rest of the warp")
                }
            };
            let (first, threads) =
                ((block.common.index, warp.thread(path.lanes)), path.lanes.count_ones());
            match crowds.iter_mut().find(|crowd| (crowd.site, crowd.what) == (site, what)) {
                Some(crowd) => {
                    (crowd.first, crowd.threads) = (crowd.first.min(first), crowd.threads + threads)
                }
                None => crowds.push(Crowd { site, what, first, threads }),
            }
        }
    }
    tiny_sort::stable::sort_by_key(&mut crowds, |crowd| (crowd.what != IN_LOOP, crowd.first));
    crowds
}

/// The finding for blocks that have stalled, the lowest first, while `unstarted` others found no
/// room on the card.
pub(super) fn report(setup: &Setup<'_>, blocks: &[&Block<'_, '_>], unstarted: usize) -> Finding {
    let (program, scene, lowest) = (setup.program, setup.scene(), blocks[0].common.index);
    let waits = blocks.iter().any(|block| is_waiting(block));
    let mut finding = if waits {
        scene.finding(ErrorKind::Deadlock, "deadlock", lowest)
    } else {
        scene.finding(ErrorKind::Timeout, "timeout", lowest)
    };
    for Crowd { site, what, first: (block, thread), threads } in crowds(program, blocks) {
        let who = format!("{} of block {}", scene.thread(thread), scene.grid.position(block));
        let label = match threads {
            1 => format!("{who} waits {what}"),
            _ => format!("{who} and {} more wait {what}", threads - 1),
        };
        let remark = if !waits && what == IN_LOOP { ", which may never end" } else { "" };
        finding = finding.at(scene.place(site, block, thread, label + remark));
    }
    if !waits {
        return finding
            .note("in fact it can never end: nothing that it depends on changes any more");
    }
    finding = finding.note("no thread that can run changes memory, so the wait can never end");
    if blocks.iter().any(|block| block.warps.iter().any(Warp::can_run)) {
        finding = finding
            .note("before Volta, the lanes of a warp cannot overtake those that are in a loop")
            .help("take and release a lock within one iteration, or let only one lane of each warp take it");
    }
    if unstarted > 0 {
        let (held, all) = (blocks.len(), scene.grid.count());
        finding = finding
            .note(format!(
                "the card holds {held} of the {all} blocks at once, and {unstarted} cannot start"
            ))
            .help("if blocks wait for each other, launch no more than the card can hold");
    }
    finding
}
