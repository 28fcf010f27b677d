//! Appends operations to a body, folding constants on the way.

use super::{
    Binary, Body, Compare, Inst, Op, Operand, Reg, RegInfo, Scalar, SiteId, Stmt, Unary, fold,
};

#[derive(Debug)]
pub struct Builder<'a> {
    pub regs: &'a mut Vec<RegInfo>,
    pub body: &'a mut Body,
    /// The source of what is appended.
    pub site: SiteId,
}

impl Builder<'_> {
    pub fn ty(&self, operand: Operand) -> Scalar {
        operand.ty(self.regs)
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.body.push(Inst { site: self.site, stmt });
    }

    pub fn reg(&mut self, ty: Scalar) -> Reg {
        self.regs.push(RegInfo::new(ty));
        Reg(self.regs.len() as u32 - 1)
    }

    pub fn assign(&mut self, dst: Reg, op: Op) {
        self.push(Stmt::Assign { dst, op });
    }

    /// The result of an operation, which has the type `ty`.
    pub fn op(&mut self, ty: Scalar, op: Op) -> Operand {
        fold(self.regs, ty, &op).unwrap_or_else(|| {
            let dst = self.reg(ty);
            self.assign(dst, op);
            dst.into()
        })
    }

    pub fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        self.op(op.result(self.ty(a)), Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.op(self.ty(a), Op::Binary(op, a, b))
    }

    pub fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Operand {
        self.op(Scalar::Bool, Op::Compare(op, a, b))
    }

    pub fn select(&mut self, cond: Operand, a: Operand, b: Operand) -> Operand {
        self.op(self.ty(a), Op::Select(cond, a, b))
    }

    pub fn cast(&mut self, a: Operand, to: Scalar) -> Operand {
        self.op(to, Op::Cast(a))
    }
}
