//! What each register is used for.

use super::structure::Structure;
use crate::backend::interpreter::{Pc, Program};
use crate::ir::{Binary, Op, Operand, Scalar, Stmt, UnitOp};

/// Each vector is indexed by register.
pub(super) struct Uses {
    /// How many steps read it, not counting tests for faults.
    pub readers: Vec<u32>,
    /// Something other than an address depends on it.
    pub is_data: Vec<bool>,
    /// It needs all 64 bits. Indices are taken to cost what 32-bit ones do, as they nearly do.
    pub is_wide: Vec<bool>,
}

impl Uses {
    pub fn of(program: &Program, structure: &Structure) -> Self {
        let count = program.kernel.regs.len();
        let mut uses = Self {
            readers: vec![0; count],
            is_data: vec![false; count],
            is_wide: vec![false; count],
        };
        let mut data = Vec::new();
        for (step, _) in program.steps.iter().zip(&structure.useful).filter(|it| *it.1) {
            step.reads(|reg| uses.readers[reg.index()] += 1);
            match step.stmt() {
                Some(Stmt::Assign { .. } | Stmt::Load { .. }) => {}
                Some(Stmt::Store { values, .. }) => {
                    data.extend(values.iter().filter_map(|value| value.as_reg()));
                }
                Some(Stmt::Atomic { value, expected, .. }) => {
                    data.extend(value.as_reg().into_iter().chain(expected.as_reg()));
                }
                Some(Stmt::Unit(call)) if call.op == UnitOp::SameTile || call.access.is_some() => {}
                _ => step.reads(|reg| data.push(reg)),
            }
        }
        while let Some(reg) = data.pop() {
            if !std::mem::replace(&mut uses.is_data[reg.index()], true) {
                let steps = structure.assigned[reg.index()].iter().map(|&pc| &program.steps[pc]);
                for step in steps.filter(|step| matches!(step.stmt(), Some(Stmt::Assign { .. }))) {
                    step.reads(|input| data.push(input));
                }
            }
        }
        // The second round carries it round loops.
        (0..2).for_each(|_| uses.spread_width(program, structure));
        uses
    }

    fn spread_width(&mut self, program: &Program, structure: &Structure) {
        // A variable that is no counter, and that is scaled by other than a shift, is no index.
        let grows = |value: Operand, factor: Operand| {
            let Some(reg) = value.as_reg() else { return false };
            let counts = |&pc: &Pc| {
                matches!(program.steps[pc].stmt(),
                    Some(&Stmt::Assign { op: Op::Binary(Binary::Add | Binary::Sub, from, _), .. })
                        if from == value)
            };
            let steps = &structure.assigned[reg.index()];
            steps.len() > 1
                && steps.iter().any(|&pc| structure.inside[pc].is_some())
                && !steps.iter().any(counts)
                && !factor.as_bits().is_some_and(u64::is_power_of_two)
        };
        for stmt in program.steps.iter().filter_map(|step| step.stmt()) {
            let mut wide = match stmt {
                &Stmt::Assign { op: Op::Binary(Binary::Mul, a, b), .. } => {
                    grows(a, b) || grows(b, a)
                }
                Stmt::Assign { op, .. } => {
                    matches!(op, Op::Bitcast(_) | Op::Binary(Binary::MulHigh, ..))
                }
                _ => true,
            };
            stmt.operands(|&operand| wide |= self.has_width(operand));
            for &dst in stmt.dsts() {
                let long = matches!(program.kernel.ty(dst), Scalar::I64 | Scalar::U64);
                self.is_wide[dst.index()] |= wide && long && self.is_data[dst.index()];
            }
        }
    }

    pub fn has_width(&self, operand: Operand) -> bool {
        match operand {
            Operand::Reg(reg) => self.is_wide[reg.index()],
            Operand::Const(value) => {
                value.ty.is_integer() && i32::try_from(value.bits as i64 >> 1).is_err()
            }
        }
    }
}
