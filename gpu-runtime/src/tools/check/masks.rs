//! Masks of warp operations that omit a caller, or name a lane that does not come.

use super::case::Case;
use super::log::Key;
use crate::backend::interpreter::Meeting;
use crate::error::ErrorKind;

pub(super) fn check(
    case: &mut Case<'_>,
    &Meeting { warp, calls, mask, missing, .. }: &Meeting<'_>,
) {
    let (scene, block) = (case.scene, case.block);
    let lowest = |lanes: u32| warp * 32 + lanes.trailing_zeros() as usize;
    for &(pc, lanes) in calls {
        let (site, omitted) = (case.program.steps[pc].site, lanes & !mask);
        if omitted != 0 {
            case.log.record(Key::CallerNotInMask(site), block, omitted.count_ones().into(), || {
                let (thread, lane) = (lowest(omitted), omitted.trailing_zeros());
                let label = format!("lane {lane} calls this, but the mask {mask:#010x} omits it");
                scene
                    .finding_of(ErrorKind::InvalidWarpMask, "invalid warp mask", block, thread)
                    .at(scene.place(site, block, thread, label))
                    .help("the mask must name every lane that makes the call")
            });
        } else if missing != 0 {
            let describe = || scene.absent_lane(block, site, lowest(lanes), mask, missing);
            case.log.record(Key::AbsentLane(site), block, 1, describe);
        }
    }
}
