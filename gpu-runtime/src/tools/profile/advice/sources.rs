//! What the values of a kernel are computed from. Any assignment to a register counts, wherever it is.

use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::backend::interpreter::{Pc, Program};
use crate::ir::{Axis, Binary, Builtin, Op, Operand, Reg, Space, Stmt};

pub(super) struct Definitions<'a> {
    pub program: &'a Program,
    /// For each register, the steps that assign it.
    steps: Vec<SmallVec<[Pc; 2]>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sources {
    /// The thread's index, or something else that is a thread's own.
    pub thread: bool,
    /// The block's index.
    pub block: bool,
    /// A variable that is assigned more than once, such as a loop's counter.
    pub changes: bool,
    /// What a buffer holds.
    pub buffer: bool,
    /// What shared memory holds, or another lane.
    pub neighbours: bool,
    /// What the same step has loaded before, as in a linked list.
    pub itself: bool,
    /// An exclusive or, as in a hash or a random number.
    pub hash: bool,
    /// A remainder, a quotient or some of an integer's bits.
    pub remainder: bool,
    /// Arithmetic on floats.
    pub floats: bool,
}

impl Sources {
    pub fn has_data(self) -> bool {
        self.buffer || self.neighbours
    }
}

impl<'a> Definitions<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut steps = vec![SmallVec::new(); program.kernel.regs.len()];
        for (pc, step) in program.steps.iter().enumerate() {
            step.writes().for_each(|reg| steps[reg.index()].push(pc));
        }
        Self { program, steps }
    }

    /// The steps that assign a register, in order.
    pub fn assignments(&self, reg: Reg) -> &[Pc] {
        &self.steps[reg.index()]
    }

    /// Whether a step among these goes into the address of an access.
    pub fn moves(&self, pc: Pc, steps: &Range<Pc>) -> bool {
        let regs = self.follow(pc, self.indices(pc)).1;
        regs.iter().map(|&reg| self.assignments(reg)).any(|all| {
            all.len() > 1 && all[0] < steps.start && all.iter().any(|it| steps.contains(it))
        })
    }

    fn indices(&self, pc: Pc) -> Vec<Reg> {
        let access = self.program.steps[pc].stmt().and_then(Stmt::access);
        let terms = access.map_or(&[][..], |access| &access.address.terms);
        terms.iter().filter_map(|term| term.index.as_reg()).collect()
    }

    /// Those of the address of an access.
    pub fn of_address(&self, pc: Pc) -> Sources {
        self.follow(pc, self.indices(pc)).0
    }

    /// Those of an operand of a step.
    pub fn of_operand(&self, pc: Pc, operand: Operand) -> Sources {
        self.follow(pc, Vec::from_iter(operand.as_reg())).0
    }

    /// Whether an operand of a step comes from a value that each thread works out from its own last
    /// one, by more than counting. Nobody can then tell beforehand which threads will be alike.
    pub fn evolves(&self, pc: Pc, operand: Operand) -> bool {
        /// Each takes a search of its own.
        const MOST_TRIED: usize = 64;
        let regs = self.follow(pc, Vec::from_iter(operand.as_reg())).1;
        let steps = regs.iter().flat_map(|reg| &self.steps[reg.index()]).filter(|&&pc| {
            let counts = |op| matches!(op, Binary::Add | Binary::Sub | Binary::Min);
            self.program.repeats(pc)
                && match self.program.steps[pc].stmt() {
                    Some(&Stmt::Assign { op: Op::Binary(op, ..), .. }) => !counts(op),
                    other => matches!(
                        other,
                        Some(Stmt::Load { .. } | Stmt::Assign { op: Op::MulAdd(..), .. })
                    ),
                }
        });
        steps.take(MOST_TRIED).any(|&pc| {
            let mut operands = Vec::new();
            self.program.steps[pc].reads(|reg| operands.push(reg));
            let sources = self.follow(pc, operands).0;
            sources.itself && sources.thread
        })
    }

    /// Also gives all the registers on the way.
    fn follow(&self, start: Pc, mut pending: Vec<Reg>) -> (Sources, FxHashSet<Reg>) {
        let (mut sources, mut seen) = (Sources::default(), FxHashSet::default());
        while let Some(reg) = pending.pop() {
            if !seen.insert(reg) {
                continue;
            }
            sources.changes |= self.steps[reg.index()].len() > 1;
            for &pc in &self.steps[reg.index()] {
                let step = &self.program.steps[pc];
                sources.itself |= pc == start;
                step.reads(|reg| pending.push(reg));
                match (step.stmt(), self.program.region_at(pc).map(|region| &region.space)) {
                    (Some(Stmt::Assign { op: Op::Builtin(builtin), .. }), _) => {
                        sources.thread |=
                            matches!(builtin, Builtin::ThreadIdx(_) | Builtin::LaneId);
                        sources.block |=
                            matches!(builtin, Builtin::BlockIdx(_)) || builtin.is_of_cluster();
                    }
                    (Some(Stmt::Assign { op, .. }), _) => {
                        sources.hash |=
                            matches!(op, Op::Binary(Binary::Xor, ..)) && step.ty.is_integer();
                        sources.remainder |= step.ty.is_integer()
                            && matches!(
                                op,
                                Op::Binary(
                                    Binary::Rem | Binary::Div | Binary::And | Binary::Shr,
                                    ..
                                )
                            );
                        sources.floats |= step.ty.is_float();
                    }
                    (_, Some(Space::Table(_) | Space::Parameter { .. })) => {}
                    (Some(Stmt::Load { .. }), Some(Space::Global { .. })) => sources.buffer = true,
                    _ => (sources.thread, sources.neighbours) = (true, true),
                }
            }
        }
        (sources, seen)
    }

    /// Whether a value is never anything but a power of two or zero, in blocks of this shape.
    pub fn is_power_of_two(&self, value: Operand, block: [usize; 3]) -> bool {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let steps = match value.as_reg() {
                None if value.as_bits().is_some_and(u64::is_power_of_two) => continue,
                Some(reg) if !seen.insert(reg) => continue,
                Some(reg) if !self.steps[reg.index()].is_empty() => &self.steps[reg.index()],
                _ => return false,
            };
            for &pc in steps {
                let Some(Stmt::Assign { op, .. }) = self.program.steps[pc].stmt() else {
                    return false;
                };
                match *op {
                    Op::Copy(a) | Op::Cast(a) | Op::Binary(Binary::Shl | Binary::Shr, a, _) => {
                        pending.push(a);
                    }
                    Op::Binary(Binary::Mul | Binary::Div, a, b) | Op::Select(_, a, b) => {
                        pending.extend([a, b]);
                    }
                    Op::Builtin(Builtin::BlockDim(Axis::X)) if block[0].is_power_of_two() => {}
                    _ => return false,
                }
            }
        }
        true
    }
}
