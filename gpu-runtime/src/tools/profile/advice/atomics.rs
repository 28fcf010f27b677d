//! Tips for atomics that collide, queue or keep L2 busy.

use super::{Evidence, Gain, Tip};
use crate::backend::interpreter::Pc;
use crate::ir::{AtomicOp, Binary, Stmt};
use crate::tools::profile::counters::ratio;
use crate::tools::profile::data::Bound;
use crate::tools::profile::observe::{Access, Effect, Route};

const COMBINE: &str = "combine the warp's values with shuffles, and update once";

pub(super) fn tip(evidence: &Evidence<'_>, pc: Pc, access: Access) -> Option<Tip> {
    // Exchanges cannot be combined, and locks are made of them.
    let Stmt::Atomic { op: AtomicOp::Update(op), dst, .. } = *evidence.stmt(pc)? else {
        return None;
    };
    let (tally, name) = (evidence.tally(pc), &evidence.work.program.region_at(pc)?.name);
    let example = evidence.work.record.examples.get(&pc)?;
    let collided = ratio(tally.collisions, tally.lanes, 0.0);
    let has_one_cell = tally.collisions + 2 * tally.runs > tally.lanes;
    let collide = format!("{:.0}% of the atomics on `{name}` collide", collided * 100.0);
    let own = evidence.timing.shares[pc];
    if access.route == Route::Shared {
        let bytes = evidence.work.program.region_at(pc)?.element.size();
        let fix = match has_one_cell {
            _ if collided < 0.5 || tally.cost < 2 * tally.ideal => return None,
            true => COMBINE,
            false if evidence.has_shared_room(bytes) => {
                "keep several copies of it, and let the lane choose one"
            }
            false => return None,
        };
        let gain = Gain::new(own * collided, &[Bound::L1AndShared, Bound::Latency]);
        return Some(Tip::at(pc, collide, fix, gain));
    }
    if access.route != Route::Global {
        return None;
    }

    let (blocks, touched) = (evidence.work.blocks as u64, evidence.touched(access));
    let tip = |problem: String, fix: &str, removed: f64| {
        let gain = Gain::new(own * removed, &[Bound::L2, Bound::L1AndShared, Bound::Latency]);
        Some(Tip::at(pc, problem, fix, gain))
    };
    // Where the compiler has combined a warp's values, the user would gain nothing by it.
    let is_combined = has_one_cell && access.combines;
    if collided >= 0.5 && has_one_cell && !is_combined {
        return tip(collide, COMBINE, collided);
    }
    let updates = if is_combined { tally.runs } else { tally.lanes };
    let is_single = has_one_cell && touched <= 64.0;
    let cells = if is_single { 1.0 } else { (touched / example.width as f64).max(1.0) };
    // What is left of the updates if each of this many blocks makes one for each cell.
    let left = |blocks: u64| blocks as f64 * cells / updates as f64;
    let fewest = blocks.min(2 * evidence.work.subject.card.multiprocessors as u64);
    let is_gathered = evidence.profile.shared_atomics.requests > 0 && left(blocks) >= 0.5;
    let queue = match collided >= 0.5 && !is_combined {
        true => collide.clone(),
        false => format!("the atomics on `{name}` queue for a few cache lines"),
    };
    if evidence.has_shared_room(touched as usize) || is_gathered {
        if left(blocks) <= 0.5 {
            let fix = match is_single {
                true if evidence.work.program.is_read(dst) => {
                    "combine the block's values, for example with `block_scan`, and update once"
                }
                true => {
                    "combine the block's values, for example with `block_reduce`, and update once"
                }
                false => "gather in shared memory, and update once for each block",
            };
            return tip(queue, fix, 1.0 - left(blocks));
        }
        // Fewer blocks hide less latency, so the queue must be what sets the pace.
        if left(fewest) <= 0.5 && evidence.timing.hot_spot >= 0.75 * evidence.timing.running() {
            let fix = match is_gathered || is_single {
                true => "launch fewer blocks, with more work for each",
                false => "launch fewer blocks, and let each gather its updates in shared memory",
            };
            return tip(queue, fix, 1.0 - left(fewest));
        }
    }
    if collided >= 0.5 && !is_combined {
        return tip(
            collide,
            "combine the values of lanes that share a cell, and update once",
            collided,
        );
    }
    // Most repeats of these change nothing.
    let is_idempotent = matches!(op, Binary::Min | Binary::Max | Binary::And | Binary::Or);
    let looks_first = evidence.fellows(pc).iter().any(|it| it.1.effect == Effect::Load);
    if is_idempotent && !looks_first && left(4) <= 1.0 {
        let fix = "skip those that would change nothing, by trying `atomic_load` first";
        let gain = Gain::new(own * 0.5, &[Bound::L2]);
        return Some(Tip::at(pc, format!("the atomics on `{name}` keep L2 busy"), fix, gain));
    }
    None
}
