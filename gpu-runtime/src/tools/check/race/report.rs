//! A race in words.

use super::Race;
use super::plan::{Distance, Plan, Point};
use crate::backend::interpreter::Program;
use crate::error::ErrorKind;
use crate::ir::{RANK_STRIDE, RegionId};
use crate::tools::check::Effect;
use crate::tools::check::case::Case;
use crate::tools::check::log::Key;

#[cold]
pub(super) fn race(
    case: &mut Case<'_>,
    plan: &Plan,
    region: RegionId,
    offset: usize,
    mut race: Race,
) {
    // The one who only reads is the victim, and comes first.
    if plan.point(race[0].0).kind.effect.writes() {
        race.reverse();
    }
    let [one, other] = race.map(|(record, _)| plan.point(record));
    let blocks = race.map(|(record, _)| plan.layout.block(record));
    let threads = race.map(|(record, lane)| record.warp() * 32 + lane);
    let key = Key::Race(one.site.min(other.site), one.site.max(other.site));
    let count = race[0].0.lanes().count_ones() - u32::from(race[0].0 == race[1].0);
    let scene = case.scene;
    case.log.record(key, blocks[0].max(blocks[1]), count.into(), || {
        let region = scene.kernel.region(region);
        let element = case.launch.path(region, offset);
        let distance = plan.distance(race[0].0, race[1].0);
        let label = |side: usize, effect: Effect| {
            let text = format!("{} by {}", effect.participle(), scene.thread(threads[side]));
            match distance {
                Distance::Block => format!("{text} of block {}", scene.grid.position(blocks[side])),
                _ => text,
            }
        };
        let gap = if distance == Distance::Block {
            "nothing to order them"
        } else {
            "no barrier between them"
        };
        let second = format!("{}, with {gap}", label(1, other.kind.effect));
        let space = if region.space.is_shared() { "shared" } else { "global" };
        let mut finding = scene
            .finding(ErrorKind::DataRace, &format!("data race on {space} `{element}`"), blocks[0])
            .at(scene.place(one.site, blocks[0], threads[0], label(0, one.kind.effect)))
            .at(scene.place(other.site, blocks[1], threads[1], second));
        finding.element = Some(element);
        if one.lasts != other.lasts {
            finding = finding.note("the copy lasts from its start to the wait for it");
        }
        if region.space.is_shared() && distance == Distance::Block {
            let rank = offset / RANK_STRIDE;
            return finding
                .note(format!("it is the `{}` of the block of rank {rank}", region.name))
                .help("call `cluster_sync()` between the two, or use atomics that lack `_block`");
        }
        advice(case.program, plan, [one, other], distance)
            .fold(finding, |finding, help| finding.help(help))
    });
}

fn advice(
    program: &Program,
    plan: &Plan,
    [one, other]: [&Point; 2],
    distance: Distance,
) -> impl Iterator<Item = &'static str> + use<> {
    let (effects, one_place) = ([one.kind.effect, other.kind.effect], one.site == other.site);
    let has_flag = plan.regions.iter().any(|facts| facts.is_flag);
    let atomics = effects.iter().filter(|effect| effect.is_atomic()).count();
    let both_write = effects.iter().all(|effect| effect.writes());
    let main = match distance {
        _ if atomics == 2 => {
            "an `atomic_*_block` is atomic only within its block: use the one without `_block`"
        }
        _ if effects[0] == Effect::Read && program.spins(one.pc) => {
            "to wait for another thread, use `atomic_load` and `atomic_store`, as CUDA uses \
             `volatile`: a GPU may read a plain value only once"
        }
        _ if both_write && one_place => {
            "let only one thread write each element, or use an atomic; if any of the values will \
             do, mark the statement `#[allow_race]`"
        }
        Distance::Block => {
            "blocks run in any order, and `syncthreads()` does not span them: use an atomic, \
             write to another buffer, split the kernel into two launches, or call `grid_sync()`"
        }
        _ if one_place => {
            "to update an element that threads share, use an atomic such as `atomic_add`; if they \
             take turns, call `syncthreads()` between the turns"
        }
        _ if program.has_barrier_within_round(one.pc.min(other.pc), one.pc.max(other.pc)) => {
            "the barrier between these lines does not hold back the loop's next round: call \
             `syncthreads()` at the end of the loop's body too"
        }
        _ if both_write => "call `syncthreads()` between the two writes",
        _ if one.pc < other.pc => {
            "if the read is to get the old value, keep that in a variable and call `syncthreads()` \
             before the write; if the new one, call it after the write"
        }
        _ => "call `syncthreads()` between the write and the read",
    };
    let extras = [
        (
            atomics == 1,
            "an atomic is safe only against other atomics: `atomic_load` and `atomic_store` replace plain accesses",
        ),
        (
            distance <= Distance::Lane && !one_place,
            "the lanes of a warp need not run in step; between them, `syncwarp` is enough",
        ),
        (
            has_flag && atomics == 0 && !plan.hands_over,
            "to hand data over through a lock or a counter, call `threadfence()` before the atomic that releases it",
        ),
        (
            has_flag && atomics == 0 && plan.hands_over,
            "a hand-over needs this order: the access, `threadfence()`, the atomic that releases, and the other thread's wait for it; if one thread releases for its block, `syncthreads()` comes before the atomic",
        ),
    ];
    [main]
        .into_iter()
        .chain(extras.into_iter().filter_map(|(applies, help)| applies.then_some(help)))
}
