//! Which lanes of which registers hold undefined values.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::backend::interpreter::{Action, Instruction, Pc, Program, Step, lanes_of};
use crate::ir::{Operand, Reg};
use crate::tools::check::budget::{table_bytes, vec_bytes};

/// The load or shuffle that an undefined value came from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub pc: Pc,
    pub thread: usize,
    /// The byte offset that it loaded, or the lane that it read.
    pub at: usize,
}

/// The undefined lanes of one value.
#[derive(Clone, Debug, Default)]
pub(super) struct Marks {
    pub lanes: u32,
    origins: [Origin; 32],
}

impl Marks {
    pub fn origin(&self, lane: usize) -> Option<Origin> {
        (self.lanes >> lane & 1 == 1).then(|| self.origins[lane])
    }

    pub fn mark(&mut self, lane: usize, origin: Origin) {
        self.lanes |= 1 << lane;
        self.origins[lane] = origin;
    }

    pub fn take_from(&mut self, other: &Self, lanes: u32) {
        lanes_of(other.lanes & lanes).for_each(|lane| self.mark(lane, other.origins[lane]));
    }
}

/// It holds only registers with an undefined lane, so it is empty for most kernels.
#[derive(Clone, Debug, Default)]
pub(super) struct WarpMarks {
    regs: FxHashMap<Reg, Box<Marks>>,
    /// Branches that only compute values, with the lanes in them whose condition was undefined.
    choices: Vec<(Range<Pc>, Marks)>,
}

impl WarpMarks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.regs.is_empty() && self.choices.is_empty()
    }

    pub fn bytes(&self) -> usize {
        table_bytes(&self.regs) + self.regs.len() * size_of::<Marks>() + vec_bytes(&self.choices)
    }

    pub fn clear(&mut self) {
        self.regs.clear();
        self.choices.clear();
    }

    #[inline]
    pub fn get(&self, operand: Operand) -> Option<&Marks> {
        if self.regs.is_empty() {
            None
        } else {
            self.regs.get(&operand.as_reg()?).map(|marks| &**marks)
        }
    }

    /// Assigns some lanes of a register; with `None`, defined values.
    #[inline]
    pub fn set(&mut self, reg: Reg, lanes: u32, new: Option<&Marks>) {
        if let Some(new) = new.filter(|new| new.lanes & lanes != 0) {
            let marks = self.regs.entry(reg).or_default();
            marks.lanes &= !lanes;
            marks.take_from(new, lanes);
        } else if !self.regs.is_empty()
            && let Some(marks) = self.regs.get_mut(&reg)
        {
            marks.lanes &= !lanes;
            if marks.lanes == 0 {
                self.regs.remove(&reg);
            }
        }
    }

    /// A branch that only chooses between values, as in `max` or `exp`, is arithmetic rather than
    /// a use: all that it could assign is undefined once the lanes have left it.
    ///
    /// This sees each instruction first, and says whether it is a branch that uses nothing.
    pub fn choose(&mut self, program: &Program, instruction: &Instruction<'_>) -> bool {
        let (pc, mut lanes) = (instruction.pc, instruction.lanes);
        let mut choices = std::mem::take(&mut self.choices);
        for (steps, marks) in choices.iter_mut().filter(|(steps, _)| !steps.contains(&pc)) {
            let left = marks.lanes & lanes;
            if left != 0 {
                let assigned = program.steps[steps.clone()].iter().flat_map(Step::writes);
                assigned.for_each(|reg| self.set(reg, left, Some(marks)));
                marks.lanes &= !left;
            }
        }
        choices.retain(|(_, marks)| marks.lanes != 0);
        self.choices = choices;

        let Action::Branch { cond, .. } = instruction.step.action else { return false };
        lanes = self.choices.iter().fold(lanes, |lanes, (_, marks)| lanes & !marks.lanes);
        let Some(undefined) = self.get(cond).filter(|marks| marks.lanes & lanes != 0) else {
            return true;
        };
        let marks = Marks { lanes: undefined.lanes & lanes, ..*undefined };
        program.pure_choice(pc).map(|steps| self.choices.push((steps, marks))).is_some()
    }
}
