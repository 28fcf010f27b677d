//! Which lanes of which registers hold undefined bits.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bits::{Origin, Undefined};
use crate::backend::interpreter::{Action, Instruction, Pc, Program, Step, lanes_of};
use crate::ir::{Operand, Reg};
use crate::tools::check::budget::{table_bytes, vec_bytes};

/// The undefined lanes of one value.
#[derive(Clone, Debug, Default)]
pub(super) struct Marks {
    pub lanes: u32,
    /// For each of those lanes.
    parts: Vec<Undefined>,
}

impl Marks {
    /// Those that `part` gives for some lanes.
    pub fn of(lanes: u32, mut part: impl FnMut(usize) -> Undefined) -> Self {
        let mut marks = Self::default();
        for lane in lanes_of(lanes) {
            let part = part(lane);
            if part.bits != 0 {
                marks.parts.reserve_exact((lanes >> lane).count_ones() as usize);
                marks.parts.push(part);
                marks.lanes |= 1 << lane;
            }
        }
        marks
    }

    pub fn at(&self, lane: usize) -> Undefined {
        if self.lanes >> lane & 1 == 0 {
            return Undefined::default();
        }
        self.parts[(self.lanes & ((1 << lane) - 1)).count_ones() as usize]
    }

    pub fn origin(&self, lane: usize) -> Option<Origin> {
        (self.lanes >> lane & 1 == 1).then(|| self.at(lane).origin())
    }

    /// Gives some lanes the marks that they have in `new`.
    pub fn replace(&mut self, lanes: u32, new: Self) {
        if self.lanes & !lanes == 0 && new.lanes & !lanes == 0 {
            *self = new;
        } else if (self.lanes | new.lanes) & lanes != 0 {
            let part = |lane| if lanes >> lane & 1 == 1 { new.at(lane) } else { self.at(lane) };
            *self = Self::of(self.lanes & !lanes | new.lanes & lanes, part);
        }
    }

    fn bytes(&self) -> usize {
        vec_bytes(&self.parts)
    }
}

/// It holds only registers with an undefined lane, so it is empty for most kernels.
#[derive(Clone, Debug, Default)]
pub(super) struct WarpMarks {
    regs: FxHashMap<Reg, Marks>,
    /// Branches that only compute values, with the lanes in them whose condition was undefined.
    choices: Vec<(Range<Pc>, Marks)>,
}

impl WarpMarks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.regs.is_empty() && self.choices.is_empty()
    }

    pub fn bytes(&self) -> usize {
        let marks = self.regs.values().chain(self.choices.iter().map(|(_, marks)| marks));
        table_bytes(&self.regs) + vec_bytes(&self.choices) + marks.map(Marks::bytes).sum::<usize>()
    }

    pub fn clear(&mut self) {
        self.regs.clear();
        self.choices.clear();
    }

    #[inline]
    pub fn get(&self, operand: Operand) -> Option<&Marks> {
        if self.regs.is_empty() { None } else { self.regs.get(&operand.as_reg()?) }
    }

    /// The undefined part of an operand in one lane.
    pub fn at(&self, operand: Operand, lane: usize) -> Undefined {
        self.get(operand).map(|marks| marks.at(lane)).unwrap_or_default()
    }

    /// Assigns defined values to some lanes of a register.
    #[inline]
    pub fn define(&mut self, reg: Reg, lanes: u32) {
        if !self.regs.is_empty() {
            self.set(reg, lanes, Marks::default());
        }
    }

    /// Assigns some lanes of a register.
    pub fn set(&mut self, reg: Reg, lanes: u32, new: Marks) {
        if new.lanes & lanes != 0 {
            self.regs.entry(reg).or_default().replace(lanes, new);
        } else if let Some(marks) = self.regs.get_mut(&reg) {
            marks.replace(lanes, new);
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
                for reg in program.steps[steps.clone()].iter().flat_map(Step::writes) {
                    let ty = program.kernel.ty(reg);
                    self.set(reg, left, Marks::of(left, |lane| marks.at(lane).spoil(ty)));
                }
                marks.replace(left, Marks::default());
            }
        }
        choices.retain(|(_, marks)| marks.lanes != 0);
        self.choices = choices;

        let Action::Branch { cond, .. } = instruction.step.action else { return false };
        lanes = self.choices.iter().fold(lanes, |lanes, (_, marks)| lanes & !marks.lanes);
        let Some(undefined) = self.get(cond).filter(|marks| marks.lanes & lanes != 0) else {
            return true;
        };
        let marks = Marks::of(lanes, |lane| undefined.at(lane));
        program.pure_choice(pc).map(|steps| self.choices.push((steps, marks))).is_some()
    }
}
