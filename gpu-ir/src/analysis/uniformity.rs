//! Which values and statements are the same for all threads of a block.

use rustc_hash::FxHashSet;

use crate::ir::{Builtin, Inst, InstId, Kernel, Label, Op, Operand, Space, Stmt};

/// Threads that have returned do not count.
#[derive(Debug)]
pub struct Uniformity<'a> {
    kernel: &'a Kernel,
    /// The loads from read-only buffers that give all threads the same value; `None` for all.
    loads: Option<&'a FxHashSet<InstId>>,
    pub regs: Vec<bool>,
    /// Statements that some threads of a block may run without the others.
    divergent: FxHashSet<InstId>,
    /// Loops that some threads may leave in an earlier iteration than others.
    ragged: FxHashSet<Label>,
    /// Labels that some threads may have left for already.
    awaited: Vec<Label>,
    changed: bool,
}

impl<'a> Uniformity<'a> {
    pub fn of(kernel: &'a Kernel, loads: Option<&'a FxHashSet<InstId>>) -> Self {
        let regs = vec![true; kernel.regs.len()];
        let (divergent, ragged, awaited) = Default::default();
        let mut this = Self { kernel, loads, regs, divergent, ragged, awaited, changed: true };
        while std::mem::take(&mut this.changed) {
            this.visit(&kernel.body, false);
        }
        this
    }

    pub fn operand(&self, operand: Operand) -> bool {
        operand.as_reg().is_none_or(|reg| self.regs[reg.index()])
    }

    pub fn is_divergent(&self, inst: &Inst) -> bool {
        self.divergent.contains(&inst.id())
    }

    pub fn is_ragged(&self, label: Label) -> bool {
        self.ragged.contains(&label)
    }

    fn visit(&mut self, body: &[Inst], inherited: bool) {
        for inst in body {
            let divergent = inherited || !self.awaited.is_empty();
            if divergent {
                self.changed |= self.divergent.insert(inst.id());
            }
            match &inst.stmt {
                Stmt::If { cond, then, otherwise } => {
                    let divergent = divergent || !self.operand(*cond);
                    self.visit(then, divergent);
                    self.visit(otherwise, divergent);
                }
                Stmt::Loop { label, body, .. } | Stmt::Block { label, body, .. } => {
                    self.visit(body, divergent || self.is_ragged(*label));
                    if matches!(inst.stmt, Stmt::Loop { .. }) && !self.awaited.is_empty() {
                        self.changed |= self.ragged.insert(*label);
                    }
                    self.awaited.retain(|awaited| awaited != label);
                }
                Stmt::Break(label, _) if divergent => self.awaited.push(*label),
                stmt if divergent || !self.gives_uniform(inst) => {
                    for dst in stmt.dsts() {
                        self.changed |= std::mem::replace(&mut self.regs[dst.index()], false);
                    }
                }
                _ => {}
            }
        }
    }

    fn gives_uniform(&self, inst: &Inst) -> bool {
        let stmt = &inst.stmt;
        let mut uniform = match stmt {
            Stmt::Barrier { .. } => return true,
            Stmt::Assign { op, .. } => {
                !matches!(op, Op::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId))
            }
            Stmt::Load { access, .. } => match self.kernel.region(access.address.region).space {
                Space::Table(_) | Space::Parameter { .. } => true,
                Space::Global { writable: false, .. } => {
                    self.loads.is_none_or(|loads| loads.contains(&inst.id()))
                }
                _ => false,
            },
            _ => false,
        };
        stmt.operands(|&operand| uniform &= self.operand(operand));
        uniform
    }
}
