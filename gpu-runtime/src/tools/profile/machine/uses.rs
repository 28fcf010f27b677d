//! What each value of a kernel in SSA form is used for, and how wide it is.

use super::linear::Sums;
use crate::ir::{Binary, Inst, Kernel, Op, Operand, Stmt, walk};

/// Each vector is indexed by register.
pub(super) struct Uses {
    /// How many operands read it.
    pub readers: Vec<u32>,
    /// How many of those need more than an address that is a multiple of it.
    pub as_data: Vec<u32>,
    /// It needs only one register of the card.
    narrow: Vec<bool>,
    /// Some statement needs more of it than its lower 32 bits.
    pub needs_upper: Vec<bool>,
}

impl Uses {
    pub fn of(kernel: &Kernel, sums: &Sums) -> Self {
        let narrow = kernel.regs.iter().map(|reg| reg.ty.bytes() <= 4).collect();
        let zeros = vec![0; kernel.regs.len()];
        let needs_upper = vec![false; kernel.regs.len()];
        let mut uses = Self { readers: zeros.clone(), as_data: zeros, narrow, needs_upper };
        let mut all = Vec::new();
        walk(&kernel.body, &mut |inst| all.push(inst));
        for Inst { stmt, .. } in &all {
            stmt.reads(|reg| uses.readers[reg.index()] += 1);
            match stmt {
                Stmt::Assign { dst, op } => {
                    uses.narrow[dst.index()] |= kernel.ty(*dst).is_integer() && uses.fits(op);
                }
                _ => {
                    uses.count_data(stmt);
                    stmt.reads(|reg| uses.needs_upper[reg.index()] = true);
                }
            }
        }
        for Inst { stmt, .. } in all.iter().rev() {
            let Stmt::Assign { dst, ref op } = *stmt else { continue };
            if uses.as_data[dst.index()] > 0 || sums.get(dst).is_none() {
                uses.count_data(stmt);
            }
            let is_low = uses.narrow[dst.index()] || !uses.needs_upper[dst.index()];
            if !(is_low && kernel.ty(dst).is_integer() && ignores_upper(kernel, op)) {
                stmt.reads(|reg| uses.needs_upper[reg.index()] = true);
            }
        }
        uses
    }

    fn count_data(&mut self, stmt: &Stmt) {
        stmt.reads(|reg| self.as_data[reg.index()] += 1);
        let terms = stmt.access().into_iter().flat_map(|access| &access.address.terms);
        for reg in terms.filter_map(|term| term.index.as_reg()) {
            self.as_data[reg.index()] -= 1;
        }
    }

    fn fits(&self, op: &Op) -> bool {
        match *op {
            Op::Builtin(_) => true,
            Op::Copy(a) | Op::Cast(a) | Op::Binary(Binary::Div, a, _) => self.is_narrow(a),
            Op::Binary(Binary::Shr, a, by) => self.is_narrow(a) || by.as_bits() >= Some(32),
            Op::Binary(Binary::And | Binary::Min | Binary::Rem, a, b) => {
                self.is_narrow(a) || self.is_narrow(b)
            }
            Op::Binary(Binary::Or | Binary::Xor | Binary::Max, a, b) | Op::Select(_, a, b) => {
                self.is_narrow(a) && self.is_narrow(b)
            }
            _ => false,
        }
    }

    pub fn is_narrow(&self, operand: Operand) -> bool {
        match operand {
            Operand::Reg(reg) => self.narrow[reg.index()],
            Operand::Const(value) => value.bits >> 32 == 0,
        }
    }
}

/// Whether the lower bits of its result follow from those of its operands.
pub(super) fn ignores_upper(kernel: &Kernel, op: &Op) -> bool {
    use Binary::{Add, And, Mul, Or, Sub, Xor};
    match *op {
        Op::Copy(from) | Op::Cast(from) => kernel.ty(from).is_integer(),
        Op::Binary(op, ..) | Op::Exact(op, ..) => matches!(op, Add | Sub | Mul | And | Or | Xor),
        _ => false,
    }
}
