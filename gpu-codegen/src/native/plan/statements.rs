//! Writes the statements that splitting adds to a kernel.

use smallvec::smallvec;

use super::split::{Splitter, waiting_at, word};
use crate::ir::{
    Access, Address, AtomicOp, Binary, Body, Compare, Inst, Label, Op, Operand, Reg, RegInfo,
    Scalar, Scope, Stmt,
};

impl Splitter<'_> {
    pub fn inst(&self, stmt: Stmt) -> Inst {
        Inst { site: self.site, stmt }
    }

    pub fn assign(&self, dst: Reg, op: Op) -> Inst {
        self.inst(Stmt::Assign { dst, op })
    }

    pub fn label(&mut self) -> Label {
        self.plan.kernel.labels += 1;
        Label(self.plan.kernel.labels - 1)
    }

    fn reg(&mut self, ty: Scalar, uniform: bool) -> Reg {
        self.plan.kernel.regs.push(RegInfo::new(ty));
        self.plan.uniform.push(uniform);
        self.plan.scalar.push(uniform);
        Reg(self.plan.uniform.len() as u32 - 1)
    }

    /// Computes a value that is not needed beyond the next phase boundary.
    pub fn compute(&mut self, ty: Scalar, op: Op, body: &mut Body) -> Operand {
        let dst = self.reg(ty, false);
        body.push(self.assign(dst, op));
        dst.into()
    }

    pub fn phase(&mut self, body: Body) -> Inst {
        let label = self.label();
        self.plan.phases.insert(label);
        self.inst(Stmt::block(label, body))
    }

    fn parked(&mut self) -> Reg {
        let parked = self.parked.unwrap_or_else(|| self.reg(Scalar::U32, false));
        *self.parked.insert(parked)
    }

    pub fn set_parked(&mut self, value: Operand) -> Inst {
        let parked = self.parked();
        self.assign(parked, Op::Copy(value))
    }

    fn when_parked_is(&mut self, value: Operand, then: Body, otherwise: Body) -> Body {
        let (mut body, parked) = (Vec::new(), self.parked().into());
        let cond = self.compute(Scalar::Bool, Op::Compare(Compare::Eq, parked, value), &mut body);
        body.push(self.inst(Stmt::If { cond, then, otherwise }));
        body
    }

    pub fn when_running(&mut self, then: Body, otherwise: Body) -> Body {
        self.when_parked_is(word(0), then, otherwise)
    }

    /// Lets the threads that wait at a label run again.
    pub fn resume(&mut self, label: Label) -> Body {
        let run = vec![self.set_parked(word(0))];
        self.when_parked_is(waiting_at(label), run, Vec::new())
    }

    fn cell(&self, cell: u64) -> Access {
        let address = Address { region: self.cells, terms: smallvec![], offset: 4 * cell };
        Access { address, allow_race: true }
    }

    /// Adds a thread's vote to a cell.
    pub fn tally(&mut self, cell: u64, op: Binary, value: Operand) -> Inst {
        let (dst, access) = (self.reg(Scalar::U32, false), self.cell(cell));
        let (op, scope) = (AtomicOp::Update(op), Scope::Block);
        self.inst(Stmt::Atomic { dst, op, scope, value, expected: value, access })
    }

    /// Reads the result of a vote, and clears its cell.
    pub fn collect(&mut self, cell: u64, body: &mut Body) -> Operand {
        let dst = self.reg(Scalar::U32, true);
        body.push(self.inst(Stmt::Load { dsts: smallvec![dst], access: self.cell(cell) }));
        body.push(self.inst(Stmt::Store { values: smallvec![word(0)], access: self.cell(cell) }));
        dst.into()
    }
}
