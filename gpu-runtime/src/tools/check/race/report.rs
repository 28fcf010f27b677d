//! A race in words.

use super::Race;
use super::advice::Occasion;
use super::plan::{Distance, Plan};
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
    let (scene, region) = (case.scene, case.scene.kernel.region(region));
    let distance = match plan.distance(race[0].0, race[1].0) {
        Distance::Same => Distance::Lane,
        distance => distance,
    };
    case.log.record(key, blocks[0].max(blocks[1]), count.into(), || {
        let element = case.launch.path(region, offset);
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
            finding =
                finding.note(format!("it is the `{}` of the block of rank {rank}", region.name));
        }
        finding
    });
    if case.log.advices(key).is_some_and(|advices| advices.lacks(distance)) {
        let occasion = Occasion { region, points: [one, other], blocks, threads, distance };
        let advice = occasion.advise(case, plan);
        if let Some(advices) = case.log.advices(key) {
            advices.set(distance, advice);
        }
    }
}
