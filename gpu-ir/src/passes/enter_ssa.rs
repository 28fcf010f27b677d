//! From registers to SSA form.

use std::mem;

use rustc_hash::FxHashMap;

use super::diverges;
use crate::analysis::{Liveness, Regs};
use crate::ir::{Body, Carried, Head, Inst, Kernel, Label, Operand, Reg, SiteId, Stmt, walk};

/// Gives each assignment a register of its own. One that is read before it is written gives zero.
pub fn enter_ssa(kernel: &mut Kernel) {
    let body = mem::take(&mut kernel.body);
    let mut current: Vec<_> = kernel.regs.iter().map(|reg| Operand::constant(reg.ty, 0)).collect();
    let mut is_param = vec![false; current.len()];
    for param in kernel.params.iter().flat_map(|param| param.kind.regs()) {
        (current[param.index()], is_param[param.index()]) = (param.into(), true);
    }
    let liveness = Liveness::of(&body, &|reg| !is_param[reg.index()], &mut |_, _| false);
    let (is_taken, undo, exits) = (vec![false; current.len()], Vec::new(), FxHashMap::default());
    let mut out = Body::new();
    Renamer { kernel, liveness, current, is_taken, undo, exits }.body(&body, &mut out);
    kernel.body = out;
}

struct Renamer<'a> {
    kernel: &'a mut Kernel,
    liveness: Liveness,
    /// For each old register, the value that it has here.
    current: Vec<Operand>,
    /// Whether its own number has gone to one of its values.
    is_taken: Vec<bool>,
    undo: Vec<(Reg, Operand)>,
    /// For each open block, the old registers that become its results.
    exits: FxHashMap<Label, Vec<Reg>>,
}

/// Those of the `live` registers that a statement assigns, however deep.
fn changed(inst: &Inst, live: &Regs) -> Vec<Reg> {
    let mut changed = Regs::new();
    if !live.is_empty() {
        walk(std::slice::from_ref(inst), &mut |inner| {
            changed.extend(inner.stmt.dsts().filter(|dst| live.contains(dst)));
        });
    }
    changed.into_iter().collect()
}

impl Renamer<'_> {
    fn value(&self, operand: Operand) -> Operand {
        operand.as_reg().map_or(operand, |reg| self.current[reg.index()])
    }

    fn assign(&mut self, old: Reg) -> Reg {
        let is_taken = mem::replace(&mut self.is_taken[old.index()], true);
        let new = if is_taken { self.kernel.new_reg_like(old) } else { old };
        self.undo.push((old, mem::replace(&mut self.current[old.index()], new.into())));
        new
    }

    fn undo_since(&mut self, mark: usize) {
        for (reg, value) in self.undo.drain(mark..).rev() {
            self.current[reg.index()] = value;
        }
    }

    fn leave(&self, site: SiteId, label: Label) -> Inst {
        let values = self.exits[&label].iter().map(|&reg| self.value(reg.into()));
        Inst { site, stmt: Stmt::Break(label, values.collect()) }
    }

    /// A body that goes on to the end of the block `end`, if that has results.
    fn nested(&mut self, body: &[Inst], end: Option<(SiteId, Label)>) -> Body {
        let (mark, mut out) = (self.undo.len(), Body::new());
        self.body(body, &mut out);
        if let Some((site, label)) = end
            && !self.exits[&label].is_empty()
            && !diverges(&out)
        {
            out.push(self.leave(site, label));
        }
        self.undo_since(mark);
        out
    }

    /// Wraps what `inner` makes of a statement in a block whose results are what it changes.
    fn block(&mut self, inst: &Inst, label: Label, inner: impl FnOnce(&mut Self) -> Body) -> Stmt {
        self.exits.insert(label, changed(inst, self.liveness.after(inst)));
        let body = inner(self);
        let olds = self.exits.remove(&label).unwrap_or_default();
        Stmt::Block { label, results: olds.into_iter().map(|old| self.assign(old)).collect(), body }
    }

    fn body(&mut self, body: &[Inst], out: &mut Body) {
        for inst in body {
            if diverges(out) {
                break;
            }
            let site = inst.site;
            let stmt = match &inst.stmt {
                Stmt::If { cond, then, otherwise } => {
                    self.branch(inst, self.value(*cond), [then, otherwise], out);
                    continue;
                }
                Stmt::Block { label, body, .. } => {
                    self.block(inst, *label, |this| this.nested(body, Some((site, *label))))
                }
                Stmt::Loop { label, head, body } => {
                    let olds = changed(inst, self.liveness.at_start(*label));
                    self.block(inst, *label, |this| {
                        vec![Inst { site, stmt: this.repeat(&olds, head, body) }]
                    })
                }
                Stmt::Break(label, _) => self.leave(site, *label).stmt,
                simple => {
                    let mut stmt = simple.clone();
                    stmt.operands_mut(|operand| *operand = self.value(*operand));
                    stmt.dsts_mut().for_each(|dst| *dst = self.assign(*dst));
                    stmt
                }
            };
            out.push(Inst { site, stmt });
        }
    }

    fn repeat(&mut self, olds: &[Reg], head: &Head, body: &[Inst]) -> Stmt {
        let (mark, mut out) = (self.undo.len(), Body::new());
        let enter = |&old: &Reg| {
            let (first, reg) = (self.value(old.into()), self.assign(old));
            Carried { reg, first, next: reg.into() }
        };
        let mut carried: Vec<_> = olds.iter().map(enter).collect();
        self.body(body, &mut out);
        for (carried, &old) in carried.iter_mut().zip(olds) {
            carried.next = self.value(old.into());
        }
        self.undo_since(mark);
        let head = Head { carried, ..head.clone() };
        Stmt::Loop { label: self.kernel.new_label(), head, body: out }
    }

    fn branch(&mut self, inst: &Inst, cond: Operand, arms: [&Body; 2], out: &mut Body) {
        let site = inst.site;
        let branch =
            |[then, otherwise]: [Body; 2]| Inst { site, stmt: Stmt::If { cond, then, otherwise } };
        if changed(inst, self.liveness.after(inst)).is_empty() {
            return out.push(branch(arms.map(|arm| self.nested(arm, None))));
        }
        let label = self.kernel.new_label();
        let stmt = self.block(inst, label, |this| {
            vec![branch(arms.map(|arm| this.nested(arm, Some((site, label)))))]
        });
        out.push(Inst { site, stmt });
    }
}
