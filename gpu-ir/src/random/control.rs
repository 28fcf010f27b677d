//! Writes a random kernel's control flow.

use super::values::{INDICES, TYPES, Writer};
use crate::ir::{Binary, Body, Compare, FaultKind, MessageId, Op, Operand, Scalar, Stmt};

impl Writer {
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Body {
        let (outer, visible) = (std::mem::take(&mut self.body), self.visible.len());
        write(self);
        self.visible.truncate(visible);
        std::mem::replace(&mut self.body, outer)
    }

    pub fn when(&mut self, cond: Operand, write: impl FnOnce(&mut Self)) {
        let then = self.nested(write);
        self.push(Stmt::If { cond, then, otherwise: Vec::new() });
    }

    /// A number below 4. If it is `shared`, all threads of a block have the same one, although the
    /// compiler cannot always tell.
    fn count(&mut self, shared: bool) -> Operand {
        let number = match self.random.u8(..5) {
            0 => Operand::usize(self.random.usize(..4)),
            _ if !shared => self.expression(Scalar::U64, 1),
            1 => crate::ir::Reg(2).into(),
            2 => {
                let which = Operand::usize(self.random.usize(..INDICES));
                self.load_index(which)
            }
            _ => {
                let first = self.binary(Binary::Sub, self.global, self.thread);
                self.binary(Binary::Rem, first, Operand::usize(7))
            }
        };
        self.binary(Binary::And, number, Operand::usize(3))
    }

    fn condition(&mut self, shared: bool) -> Operand {
        if !shared {
            return self.expression(Scalar::Bool, 2);
        }
        let count = self.count(true);
        self.compare(Compare::Lt, count, Operand::usize(2))
    }

    /// `together` says that all threads of a block that have not returned come here.
    pub fn statements(&mut self, count: usize, depth: u32, together: bool) {
        for _ in 0..count {
            let shared = together && (self.barriers || self.warps) && self.random.u8(..3) > 0;
            // Threads must not leave by themselves for a label that the others reach together.
            let outer = (together && !shared).then(|| std::mem::take(&mut self.labels));
            match self.random.u8(..23) {
                0..3 if depth > 0 => self.branch(depth, shared),
                3..5 if depth > 0 => self.repeat(depth, shared),
                5 if depth > 0 => {
                    let label = self.kernel.new_label();
                    self.labels.push(label);
                    let body = self.nested(|this| this.statements(4, depth - 1, shared));
                    self.labels.pop();
                    self.push(Stmt::block(label, body));
                }
                6 | 7 => self.leave(shared),
                8..10 if together && self.barriers => self.exchange(),
                10..12 if self.warps => self.warp(together),
                12..15 => self.access(),
                15..18 => self.follow_index(),
                _ => self.assign(),
            }
            if let Some(outer) = outer {
                self.labels = outer;
            }
        }
    }

    fn assign(&mut self) {
        if self.random.bool() {
            let dst = self.pick(&self.variables.clone());
            let value = self.expression(self.kernel.ty(dst), 2);
            return self.push(Stmt::Assign { dst, op: Op::Copy(value) });
        }
        let ty = self.pick(&TYPES);
        let value = self.expression(ty, 2);
        self.publish(value);
    }

    fn branch(&mut self, depth: u32, shared: bool) {
        let cond = self.condition(shared);
        let [then, otherwise] = [1, 0].map(|least| {
            let count = self.random.usize(least..3);
            self.nested(|this| this.statements(count, depth - 1, shared))
        });
        self.push(Stmt::If { cond, then, otherwise });
    }

    fn repeat(&mut self, depth: u32, shared: bool) {
        let (label, count) = (self.kernel.new_label(), self.count(shared));
        let start = if shared || self.random.bool() { Operand::usize(0) } else { self.thread };
        let (counter, end) =
            (self.define(Scalar::U64, Op::Copy(start)), self.binary(Binary::Add, start, count));
        let dst = counter.as_reg().unwrap();
        self.labels.push(label);
        let body = self.nested(|this| {
            let done = this.compare(Compare::Ge, counter, end);
            this.when(done, |this| this.push(Stmt::leave(label)));
            this.push(Stmt::Assign {
                dst,
                op: Op::Binary(Binary::Add, counter, Operand::usize(1)),
            });
            this.visible.push(dst);
            this.statements(4, depth - 1, shared);
        });
        self.labels.pop();
        self.visible.push(dst);
        self.push(Stmt::repeat(label, body));
    }

    fn leave(&mut self, shared: bool) {
        let rarely = self.random.u8(..4) == 0;
        let stmt = match self.labels[..] {
            _ if rarely && self.faults => {
                let values = vec![self.expression(Scalar::I16, 1)];
                Stmt::Fault { kind: FaultKind::Panic, message: MessageId(0), values }
            }
            _ if rarely && !self.warps => Stmt::Return,
            [] => return,
            _ => Stmt::leave(self.pick(&self.labels.clone())),
        };
        let mut cond = self.condition(shared);
        if rarely && !shared {
            let also = self.condition(false);
            cond = self.binary(Binary::And, cond, also);
        }
        self.when(cond, |this| {
            if this.random.bool() {
                this.assign();
            }
            this.push(stmt);
        });
    }
}
