//! Which registers hold a value that is still to be read.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Id;
use crate::ir::{Inst, Kernel, Label, Op, Reg, Stmt, walk};

pub(crate) type Regs = BTreeSet<Reg>;

/// Registers that are never assigned, or that have a recipe, are never live.
#[derive(Debug, Default)]
pub(crate) struct Liveness {
    /// After each statement with a body, each atomic and barrier, and the last one of each body.
    after: FxHashMap<Id, Rc<Regs>>,
    /// At the start of the body of each loop and block.
    starts: FxHashMap<Label, Rc<Regs>>,
    ends: FxHashMap<Label, Rc<Regs>>,
    /// The most registers that are live at once, of those that differ between threads.
    pub peak: usize,
    tracked: Vec<bool>,
    uniform: Vec<bool>,
    changed: bool,
}

impl Liveness {
    pub fn of(kernel: &Kernel, recipes: &FxHashMap<Reg, Op>, uniform: &[bool]) -> Self {
        let mut tracked = vec![false; kernel.regs.len()];
        walk(&kernel.body, &mut |inst| {
            inst.stmt.dsts().for_each(|dst| tracked[dst.index()] = !recipes.contains_key(dst));
        });
        let mut this =
            Self { tracked, uniform: uniform.to_vec(), changed: true, ..Self::default() };
        while std::mem::take(&mut this.changed) {
            this.body(&kernel.body, Regs::new());
        }
        this
    }

    pub fn after(&self, inst: &Inst) -> &Rc<Regs> {
        &self.after[&(inst as Id)]
    }

    pub fn at_start(&self, label: Label) -> &Rc<Regs> {
        &self.starts[&label]
    }

    /// From what is live after a body to what is live before it.
    fn body(&mut self, body: &[Inst], mut live: Regs) -> Regs {
        for (from_end, inst) in body.iter().rev().enumerate() {
            let holds_bodies = inst.stmt.bodies().next().is_some();
            let is_asked = matches!(inst.stmt, Stmt::Atomic { .. } | Stmt::Barrier { .. });
            if from_end == 0 || holds_bodies || is_asked {
                self.after.insert(inst, Rc::new(live.clone()));
            }
            match &inst.stmt {
                Stmt::If { then, otherwise, .. } => {
                    let other = self.body(otherwise, live.clone());
                    live = self.body(then, live);
                    live.extend(other);
                }
                Stmt::Block { label, body, .. } => {
                    self.ends.insert(*label, Rc::clone(self.after(inst)));
                    live = self.body(body, live);
                    self.starts.insert(*label, Rc::new(live.clone()));
                }
                Stmt::Loop { label, body, .. } => {
                    self.ends.insert(*label, Rc::clone(self.after(inst)));
                    let assumed = Rc::clone(self.starts.entry(*label).or_default());
                    live = self.body(body, Regs::clone(&assumed));
                    self.changed |= live != *assumed;
                    self.starts.insert(*label, Rc::new(live.clone()));
                }
                Stmt::Break(label, _) => live = Regs::clone(&self.ends[label]),
                Stmt::Return | Stmt::Fault { .. } => live.clear(),
                stmt => stmt.dsts().for_each(|dst| _ = live.remove(dst)),
            }
            inst.stmt.operands(|operand| {
                live.extend(operand.as_reg().filter(|reg| self.tracked[reg.index()]));
            });
            // Counting stops where more make no difference to anybody.
            let varying = live.iter().filter(|reg| !self.uniform[reg.index()]);
            self.peak = self.peak.max(varying.take(32).count());
        }
        live
    }
}
