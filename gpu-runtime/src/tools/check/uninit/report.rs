//! The use of an undefined value in words.

use super::bits::Origin;
use super::marks::Marks;
use crate::backend::interpreter::{Instruction, lanes_of};
use crate::error::ErrorKind;
use crate::tools::check::case::Case;
use crate::tools::check::log::Key;

#[cold]
pub(super) fn report(case: &mut Case<'_>, instruction: &Instruction<'_>, marks: &Marks, how: &str) {
    let (program, scene, block, used) =
        (case.program, case.scene, case.block, instruction.step.site);
    for (lane, Origin { pc, thread: reader, at }) in
        lanes_of(instruction.lanes).filter_map(|lane| Some((lane, marks.origin(lane)?)))
    {
        let (origin, user) = (program.steps[pc].site, instruction.thread(lane));
        case.log.record(Key::Uninitialized { origin, used }, block, 1, || {
            let who = scene.thread(reader);
            let region = program.region_at(pc);
            let element = region.map(|region| case.launch.path(region, at));
            let (what, label, help) = match region.zip(element.as_ref()) {
                None => (
                    "use of a value shuffled from an absent lane".to_owned(),
                    format!("{who} reads lane {at}, which does not take part"),
                    "read only lanes that are in the mask and have not returned, or leave their values unused",
                ),
                Some((region, element)) => {
                    let (space, help) = if region.space.is_shared() {
                        ("shared", "shared memory starts undefined: write it, and call `syncthreads()`, before reading it")
                    } else {
                        ("global", "a buffer from `uninit` starts undefined: write it first; one that kernels add to should come from `zeros`")
                    };
                    let label = format!("read by {who} before anything wrote it");
                    (format!("use of uninitialized {space} `{element}`"), label, help)
                }
            };
            let mut finding = scene
                .finding(ErrorKind::UninitializedRead, &what, block)
                .at(scene.place(used, block, user, format!("{} {how}", scene.thread(user))))
                .at(scene.place(origin, block, reader, label))
                .help(help);
            finding.element = element;
            finding
        });
    }
}
