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
}

impl Uses {
    pub fn of(kernel: &Kernel, sums: &Sums) -> Self {
        let narrow = kernel.regs.iter().map(|reg| reg.ty.bytes() <= 4).collect();
        let zeros = vec![0; kernel.regs.len()];
        let mut uses = Self { readers: zeros.clone(), as_data: zeros, narrow };
        let mut all = Vec::new();
        walk(&kernel.body, &mut |inst| all.push(inst));
        for Inst { stmt, .. } in &all {
            stmt.reads(|reg| uses.readers[reg.index()] += 1);
            match stmt {
                Stmt::Assign { dst, op } => {
                    uses.narrow[dst.index()] |= kernel.ty(*dst).is_integer() && uses.fits(op);
                }
                _ => uses.count_data(stmt),
            }
        }
        for Inst { stmt, .. } in all.iter().rev() {
            if let Stmt::Assign { dst, .. } = *stmt
                && (uses.as_data[dst.index()] > 0 || sums.get(dst).is_none())
            {
                uses.count_data(stmt);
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
