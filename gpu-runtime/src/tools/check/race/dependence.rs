//! Which of a thread's indices a value can depend on. It may name too many, which costs only a hint.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::backend::interpreter::{Action, Pc, Program};
use crate::ir::{Builtin, Op, Operand, Reg, Space, Stmt};

/// After looking at this many steps, it takes a value to depend on everything.
const MOST_WORK: usize = 1 << 22;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Dependence {
    /// For each axis.
    pub block_index: [bool; 3],
    pub thread_index: [bool; 3],
    /// It is computed from what a buffer or shared memory holds.
    pub on_data: bool,
}

impl Dependence {
    const EVERYTHING: Self =
        Self { block_index: [true; 3], thread_index: [true; 3], on_data: true };

    /// That of some operands, each with the step that reads it.
    pub fn of(program: &Program, operands: impl IntoIterator<Item = (Operand, Pc)>) -> Self {
        let mut assignments = FxHashMap::<Reg, Vec<Pc>>::default();
        let mut constructs = Vec::<Range<Pc>>::new();
        for (pc, step) in program.steps.iter().enumerate() {
            step.writes().for_each(|reg| assignments.entry(reg).or_default().push(pc));
            match step.action {
                Action::Branch { join, .. } => constructs.push(pc..join),
                Action::Jump { from, to } => constructs.push(from..to),
                _ => {}
            }
        }

        let regs = operands.into_iter().filter_map(|(operand, pc)| Some((operand.as_reg()?, pc)));
        let mut pending: Vec<(Reg, Pc)> = regs.collect();
        let (mut found, mut seen, mut work) = (Self::default(), FxHashSet::default(), 0);
        while let Some((reg, used)) = pending.pop() {
            if !seen.insert((reg, used)) {
                continue;
            }
            for &pc in assignments.get(&reg).into_iter().flatten() {
                let step = &program.steps[pc];
                match (step.stmt(), program.region_at(pc).map(|region| &region.space)) {
                    (Some(Stmt::Assign { op: Op::Builtin(builtin), .. }), _) => found.add(*builtin),
                    (Some(Stmt::Assign { .. }), _) => {}
                    (Some(Stmt::Load { .. }), Some(space)) if !space.is_writable() => {
                        found.on_data |= matches!(space, Space::Global { .. });
                    }
                    _ => return Self::EVERYTHING,
                }
                step.reads(|reg| pending.push((reg, pc)));
                // Which assignment a thread has made last depends on the branches that it has left.
                let left = constructs.iter().filter(|it| it.contains(&pc) && !it.contains(&used));
                let steps = left.max_by_key(|steps| steps.len()).cloned().unwrap_or_default();
                work += constructs.len() + steps.len() + 1;
                if work > MOST_WORK {
                    return Self::EVERYTHING;
                }
                for branch in steps {
                    if let Action::Branch { cond, .. } = program.steps[branch].action {
                        pending.extend(cond.as_reg().map(|reg| (reg, branch)));
                    }
                }
            }
        }
        found
    }

    fn add(&mut self, builtin: Builtin) {
        match builtin {
            Builtin::ThreadIdx(axis) => self.thread_index[axis as usize] = true,
            Builtin::LaneId => self.thread_index = [true; 3],
            Builtin::BlockIdx(axis)
            | Builtin::ClusterIdx(axis)
            | Builtin::ClusterBlockIdx(axis) => self.block_index[axis as usize] = true,
            _ => {}
        }
    }
}
