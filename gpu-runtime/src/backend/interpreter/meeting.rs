//! Warp operations: lanes wait for those that their mask names, wherever these call from.

use smallvec::SmallVec;

use super::analysis::pairs;
use super::execute::Turn;
use super::lanes::{Lanes, Value, lanes_of, lanes_where};
use super::observer::Meeting;
use super::program::{Pc, Program};
use super::warp::{State, Warp};
use crate::error::Finding;
use crate::ir::{Operand, Reg, Stmt, WarpOp};
use crate::launch::Scene;

/// The destination, operation, mask and value of a warp operation.
fn call(program: &Program, pc: Pc) -> (Reg, WarpOp, Operand, Operand) {
    match program.steps[pc].stmt() {
        Some(&Stmt::Warp { dst, op, mask, value }) => (dst, op, mask, value),
        _ => unreachable!("lanes meet at warp operations only"),
    }
}

/// Waiting lanes with the same operation and the same mask.
struct Group {
    calls: SmallVec<[(Pc, u32); 2]>,
    lanes: u32,
    mask: u32,
}

impl Warp<'_> {
    fn mask_at(&self, program: &Program, pc: Pc) -> Value<'_> {
        self.regs.get(call(program, pc).2)
    }

    fn groups(&self, program: &Program) -> SmallVec<[Group; 2]> {
        let mut groups = SmallVec::<[Group; 2]>::new();
        for path in self.paths_in(State::AtWarpOp) {
            let (op, masks) = (call(program, path.pc).1, self.mask_at(program, path.pc));
            let mut left = path.lanes;
            while let Some(lane) = lanes_of(left).next() {
                let mask = masks.at(lane) as u32;
                let lanes = lanes_where(left, |other| masks.at(other) as u32 == mask);
                left &= !lanes;
                let fits = |group: &Group| {
                    group.mask == mask && pairs(call(program, group.calls[0].0).1, op)
                };
                let at = groups.iter().position(fits).unwrap_or_else(|| {
                    groups.push(Group { calls: SmallVec::new(), lanes: 0, mask });
                    groups.len() - 1
                });
                groups[at].calls.push((path.pc, lanes));
                groups[at].lanes |= lanes;
            }
        }
        groups
    }

    /// The finding for lanes that wait at a warp operation, once no lane of the block can run.
    pub(super) fn stranded(
        &self,
        program: &Program,
        scene: Scene<'_>,
        block: usize,
    ) -> Option<Finding> {
        let groups = self.groups(program);
        let Group { calls, lanes, mask } =
            groups.iter().min_by_key(|group| self.thread(group.lanes))?;
        let (pc, waiting) = calls[0];
        let absent = mask & self.alive & !lanes;
        let mut finding =
            scene.absent_lane(block, program.steps[pc].site, self.thread(waiting), *mask, absent);
        let lowest = absent & absent.wrapping_neg();
        if let Some(path) = self.paths.iter().find(|path| path.lanes & lowest != 0) {
            let thread = self.thread(lowest);
            let mut label = format!("{} waits here instead", scene.thread(thread));
            if path.state == State::AtWarpOp {
                label +=
                    &format!(", with the mask {:#010x}", self.mask_at(program, path.pc).at(thread));
            }
            finding = finding.at(scene.place(program.steps[path.pc].site, block, thread, label));
        }
        Some(finding)
    }
}

impl Turn<'_, '_> {
    /// Brings lanes to a warp operation. With `true`, they have completed it and can go on;
    /// otherwise they are back among the warp's paths.
    pub(super) fn arrive(&mut self, pc: Pc, lanes: u32) -> bool {
        let program = self.setup.program;
        let (dst, op, mask, _) = call(program, pc);
        if op == WarpOp::ActiveMask {
            self.set(dst, self.warp.write(lanes, program.steps[pc].exclusive), Some(lanes.into()));
            return true;
        }
        if let Value::Same(mask) = self.warp.regs.get(mask)
            && mask as u32 & self.warp.alive & !lanes == 0
        {
            self.complete(&[(pc, lanes)], lanes, mask as u32, program.steps[pc].exclusive);
            return true;
        }
        self.warp.park(pc, lanes, State::AtWarpOp);
        self.hold_meetings();
        false
    }

    /// Completes the warp operations that no longer wait for anybody.
    pub(super) fn hold_meetings(&mut self) {
        if self.warp.paths_in(State::AtWarpOp).next().is_none() {
            return;
        }
        for Group { calls, lanes, mask } in self.warp.groups(self.setup.program) {
            // Before Volta, an operation takes whichever lanes are active.
            if mask & self.warp.alive & !lanes == 0 || !self.setup.schedule.independent_threads {
                self.complete(&calls, lanes, mask, false);
                self.warp.paths.retain(|path| {
                    path.lanes &= !lanes;
                    path.lanes != 0
                });
                calls.iter().for_each(|&(pc, lanes)| self.warp.park(pc + 1, lanes, State::Ready));
            }
        }
    }

    fn complete(&mut self, calls: &[(Pc, u32)], lanes: u32, mask: u32, exclusive: bool) {
        let program = self.setup.program;
        let (regs, present) = (&self.warp.regs, lanes & mask);
        let (mut values, mut sources) = ([0; 32], [0; 32]);
        for &(pc, lanes) in calls {
            let (_, op, _, value) = call(program, pc);
            let value = regs.get(value);
            lanes_of(lanes & present).for_each(|lane| values[lane] = value.at(lane));
            if let WarpOp::Shuffle { kind, lane: argument, width } = op {
                let (argument, width) = (regs.get(argument), regs.get(width));
                for lane in lanes_of(lanes) {
                    let source =
                        kind.source(lane as u32, argument.at(lane) as u32, width.at(lane) as u32);
                    sources[lane] = source as u8 % 32;
                }
            }
        }
        let missing = mask & !lanes & (self.warp.alive | self.warp.finished);
        let meeting =
            Meeting { warp: self.warp.index, calls, lanes, mask, missing, sources: &sources };
        self.block.watchers.iter_mut().for_each(|watcher| watcher.meet(&meeting));
        self.block.views.meet(self.warp.index, lanes | mask & !missing);

        for &(pc, lanes) in calls {
            let (dst, op, ..) = call(program, pc);
            let result = &mut *self.block.scratch.result;
            let same = match op {
                WarpOp::Sync | WarpOp::ActiveMask => continue,
                WarpOp::Shuffle { .. } => {
                    // The lanes at another call may have handed in a wider type.
                    let bits = self.setup.kernel.ty(dst).mask();
                    *result = sources.map(|source| values[usize::from(source) % 32] & bits);
                    None
                }
                WarpOp::MatchAny => {
                    *result = values.map(|value| matching(&values, present, value).into());
                    None
                }
                WarpOp::Ballot => Some(Value::Each(&values).truth().into()),
                WarpOp::Any => Some((Value::Each(&values).truth() != 0).into()),
                WarpOp::All => Some((Value::Each(&values).truth() == present).into()),
                WarpOp::MatchAll => {
                    let first = values[present.trailing_zeros() as usize % 32];
                    Some(if matching(&values, present, first) == present {
                        present.into()
                    } else {
                        0
                    })
                }
                WarpOp::Reduce(op) => {
                    let combine = |a, b| op.meaning(program.steps[pc].ty, (a, b)).unwrap_or(a);
                    Some(lanes_of(present).map(|lane| values[lane]).reduce(combine).unwrap_or(0))
                }
            };
            self.set(dst, self.warp.write(lanes, exclusive), same);
        }
    }
}

fn matching(values: &Lanes, present: u32, value: u64) -> u32 {
    lanes_where(present, |lane| values[lane] == value)
}
