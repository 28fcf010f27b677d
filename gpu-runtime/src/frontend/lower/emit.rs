//! Appends statements to a kernel, folding constants on the way.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{
    Binary, Body, Compare, Effects, Inst, Kernel, Label, Message, MessageId, Op, Operand, Reg,
    Region, RegionId, Scalar, Site, SiteId, Stmt, Unary, fold,
};

/// What a statement may do to the memory that a thread sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Region(RegionId),
    Anything,
}

pub(super) struct Emitter {
    /// Its body is the one being appended to: that of the innermost open construct.
    pub kernel: Kernel,
    /// The source of what is emitted next.
    pub site: SiteId,
    /// The number of statements so far.
    pub emitted: usize,
    /// Those of the statements so far. A loop starts with anything, for its earlier iterations.
    pub changes: Vec<Change>,
    sites: FxHashMap<Site, SiteId>,
    /// For each label, whether anything jumps to it.
    jumped_to: Vec<bool>,
}

impl Emitter {
    pub fn new(kernel: Kernel, site: SiteId) -> Self {
        let (changes, sites, jumped_to) = Default::default();
        Self { kernel, site, emitted: 0, changes, sites, jumped_to }
    }

    pub fn enter(&mut self, site: Site) {
        self.site = *self.sites.entry(site).or_insert_with(|| {
            self.kernel.sites.push(site);
            SiteId(self.kernel.sites.len() as u32 - 1)
        });
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.emitted += 1;
        match &stmt {
            Stmt::Store { access, .. } if access.address.region != RegionId::UNRESOLVED => {
                self.changes.push(Change::Region(access.address.region));
            }
            _ if stmt.effects(&self.kernel.regs).intersects(Effects::WRITES | Effects::ORDERS) => {
                self.changes.push(Change::Anything);
            }
            _ => {}
        }
        self.kernel.body.push(Inst { site: self.site, stmt });
    }

    /// Makes `body` the one to append to, and gives the one that was.
    pub fn swap(&mut self, body: Body) -> Body {
        std::mem::replace(&mut self.kernel.body, body)
    }

    pub fn reg(&mut self, ty: Scalar) -> Reg {
        self.kernel.new_reg(ty)
    }

    /// Gives a temporary the name of the variable that it is bound to.
    pub fn name(&mut self, operand: Operand, name: impl FnOnce() -> String) {
        if let Operand::Reg(reg) = operand {
            self.kernel.regs[reg.index()].name.get_or_insert_with(name);
        }
    }

    pub fn region(&mut self, region: Region) -> RegionId {
        self.kernel.regions.push(region);
        RegionId(self.kernel.regions.len() as u32 - 1)
    }

    pub fn message(
        &mut self,
        template: impl Into<String>,
        render: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) -> MessageId {
        self.kernel.messages.push(Message { template: template.into(), render: Arc::new(render) });
        MessageId(self.kernel.messages.len() as u32 - 1)
    }

    pub fn label(&mut self) -> Label {
        self.jumped_to.push(false);
        self.kernel.new_label()
    }

    pub fn jump(&mut self, label: Label) {
        self.jumped_to[label.0 as usize] = true;
        self.push(Stmt::leave(label));
    }

    pub fn is_jumped_to(&self, label: Label) -> bool {
        self.jumped_to[label.0 as usize]
    }

    pub fn ty(&self, operand: Operand) -> Scalar {
        self.kernel.ty(operand)
    }

    pub fn copy(&mut self, dst: Reg, value: Operand) {
        self.push(Stmt::Assign { dst, op: Op::Copy(value) });
    }

    pub fn op(&mut self, ty: Scalar, op: Op) -> Operand {
        fold(&self.kernel.regs, ty, &op).unwrap_or_else(|| {
            let dst = self.reg(ty);
            self.push(Stmt::Assign { dst, op });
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

    /// Whether `a` is the constant with these bits.
    pub fn is(&mut self, a: Operand, bits: u64) -> Operand {
        self.compare(Compare::Eq, a, Operand::constant(self.ty(a), bits))
    }
}
