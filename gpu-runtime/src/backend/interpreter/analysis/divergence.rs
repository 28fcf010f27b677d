//! Where the threads of a warp, or of a block, can part ways.

use crate::Dim3;
use crate::backend::interpreter::program::{Action, Pc, Program};
use crate::ir::{Axis, Binary, Builtin, Compare, Op, Operand, Shuffle, Space, Stmt, WarpOp};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Group {
    /// An aligned run of a warp's lanes, as many as a power of two.
    Lanes(usize),
    Block,
}

/// How a value differs among the threads of a group that compute it together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    /// The same for all, and a multiple of the number of lanes.
    Round,
    Same,
    /// The same but for the remainder by that, as `threadIdx.x` often is.
    LowBits,
    Any,
}

impl Spread {
    fn is_same(self) -> bool {
        matches!(self, Self::Round | Self::Same)
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Round | Self::Same, Self::Round | Self::Same) => Self::Same,
            _ => Self::Any,
        }
    }
}

/// For each step, whether it can send some threads of a group forwards and leave others behind.
/// Threads that return do not count.
pub(super) fn splits(program: &Program, block: Dim3, group: Group) -> Vec<bool> {
    let mut analysis = Analysis {
        program,
        block,
        group,
        regs: vec![None; program.kernel.regs.len()],
        splits: vec![false; program.steps.len()],
        parted_at: vec![None; program.steps.len()],
    };
    while (0..program.steps.len()).fold(false, |grown, pc| analysis.visit(pc) | grown) {}
    analysis.splits
}

/// The steps that threads miss when they take the jump at `pc`, in pieces, each with the step at
/// which they can first have parted from those who run it.
pub(super) fn missed(program: &Program, pc: Pc) -> impl Iterator<Item = (Pc, std::ops::Range<Pc>)> {
    let target = program.steps[pc].target().unwrap_or(pc);
    let around = program.loops_around(pc).map(|index| program.loops[index].steps.clone());
    let left = around.take_while(move |steps| steps.end <= target).last();
    [(pc, pc + 1..target)].into_iter().chain(left.map(|steps| (steps.start, steps)))
}

struct Analysis<'a> {
    program: &'a Program,
    block: Dim3,
    group: Group,
    regs: Vec<Option<Spread>>,
    splits: Vec<bool>,
    /// The latest step at which threads that miss this one can have parted from the others.
    parted_at: Vec<Option<Pc>>,
}

impl Analysis<'_> {
    /// Whether it has learnt something new.
    fn visit(&mut self, pc: Pc) -> bool {
        let step = &self.program.steps[pc];
        let splits = match &step.action {
            Action::Branch { cond, .. } => !self.of(*cond).is_same(),
            Action::Jump { from, .. } => self.parted_at[pc] >= Some(*from),
            Action::Do(stmt) => {
                let result = self.result(stmt);
                return step.writes().fold(false, |grown, reg| {
                    // Threads that parted before the register's life began never read it.
                    let partial = self.parted_at[pc] >= Some(self.program.slots.life(reg).start);
                    let result = if partial { Spread::Any } else { result };
                    let known = &mut self.regs[reg.index()];
                    let joined = known.map_or(result, |known| known.join(result));
                    (known.replace(joined) != Some(joined)) | grown
                });
            }
            _ => false,
        };
        let new = splits && !std::mem::replace(&mut self.splits[pc], true);
        for (since, steps) in missed(self.program, pc).filter(|_| new) {
            self.parted_at[steps].iter_mut().for_each(|at| *at = Some(since).max(*at));
        }
        new
    }

    fn of(&self, operand: Operand) -> Spread {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()].unwrap_or(Spread::Same),
            Operand::Const(value) => self.number(value.bits),
        }
    }

    fn lanes(&self) -> usize {
        if let Group::Lanes(lanes) = self.group { lanes } else { 32 }
    }

    fn number(&self, value: u64) -> Spread {
        if value.is_multiple_of(self.lanes() as u64) { Spread::Round } else { Spread::Same }
    }

    fn result(&self, stmt: &Stmt) -> Spread {
        let mut same = true;
        stmt.operands(|&operand| same &= self.of(operand).is_same());
        let same = match stmt {
            Stmt::Assign { op, .. } => match self.refined(op) {
                Some(spread) => return spread,
                None => same,
            },
            Stmt::Load { access, .. } => {
                let local = self.program.kernel.region(access.address.region).space == Space::Local;
                same && !local && !access.allow_race
            }
            Stmt::Barrier { .. } => true,
            &Stmt::Warp { op, mask, .. } => {
                let shared = match op {
                    WarpOp::Shuffle { kind: Shuffle::Index, lane, width } => {
                        self.of(lane).is_same() && width.as_bits() >= Some(self.lanes() as u64)
                    }
                    WarpOp::Shuffle { .. } | WarpOp::MatchAny => false,
                    _ => true,
                };
                shared && self.group != Group::Block && self.of(mask).is_same()
            }
            _ => false,
        };
        if same { Spread::Same } else { Spread::Any }
    }

    /// What is known beyond "the same operands give the same result".
    fn refined(&self, op: &Op) -> Option<Spread> {
        use Spread::{LowBits, Round, Same};
        let is_integer = |operand| self.program.kernel.ty(operand).is_integer();
        let whole_lanes = u64::from(self.lanes().ilog2())..8;
        Some(match *op {
            Op::Builtin(builtin) => self.builtin(builtin),
            Op::Copy(a) => self.of(a),
            Op::Cast(a) if is_integer(a) => self.of(a),
            Op::Binary(op, a, b) if is_integer(a) => match (op, self.of(a), self.of(b)) {
                (Binary::Add | Binary::Sub, Round, Round) => Round,
                (Binary::Add, Round, LowBits) | (Binary::Add | Binary::Sub, LowBits, Round) => {
                    LowBits
                }
                (Binary::Mul, Round, Round | Same) | (Binary::Mul, Same, Round) => Round,
                (Binary::Shl, Round | Same, _) if whole_lanes.contains(&b.as_bits()?) => Round,
                (Binary::Shl, Round, Round | Same) => Round,
                (Binary::And, LowBits, Round) => Round,
                (Binary::Div, LowBits, Round) if !self.program.kernel.ty(a).is_signed() => Same,
                (Binary::Shr, LowBits, _) if whole_lanes.contains(&b.as_bits()?) => Same,
                _ => return None,
            },
            Op::Compare(op, a, b) if is_integer(a) => match (op, self.of(a), self.of(b)) {
                (Compare::Lt | Compare::Ge, LowBits, Round) => Same,
                (Compare::Gt | Compare::Le, Round, LowBits) => Same,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn builtin(&self, builtin: Builtin) -> Spread {
        let size = |axis: Axis| self.block.to_array()[axis as usize];
        let warp_in_one_row = self.group != Group::Block
            && (self.block.x.is_multiple_of(self.lanes()) || self.block.x == self.block.count());
        match builtin {
            Builtin::ThreadIdx(axis) if size(axis) == 1 => Spread::Round,
            Builtin::ThreadIdx(Axis::X) if warp_in_one_row => Spread::LowBits,
            Builtin::ThreadIdx(_) if warp_in_one_row => Spread::Same,
            Builtin::LaneId if self.group != Group::Block => Spread::LowBits,
            Builtin::ThreadIdx(_) | Builtin::LaneId => Spread::Any,
            Builtin::BlockDim(axis) => self.number(size(axis) as u64),
            _ => Spread::Same,
        }
    }
}
