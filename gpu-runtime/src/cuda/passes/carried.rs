//! Which registers bring a value into a body.

use rustc_hash::FxHashSet;

use super::reads;
use crate::ir::{Inst, Label, Reg, Stmt};

/// The registers that one run of `body` may read before it has assigned them. For a loop, all
/// others start afresh in each iteration.
pub(in crate::cuda) fn carried(body: &[Inst]) -> FxHashSet<Reg> {
    let mut flow = Flow::default();
    flow.run(body);
    flow.carried
}

#[derive(Default)]
struct Flow {
    carried: FxHashSet<Reg>,
    /// Certainly assigned at this point.
    assigned: FxHashSet<Reg>,
    /// The same, in order.
    journal: Vec<Reg>,
    open: Vec<Join>,
}

/// The point after a statement that holds bodies.
struct Join {
    label: Option<Label>,
    /// The length of the journal before the statement.
    mark: usize,
    /// What every path to here has assigned since; `None` until there is a path.
    common: Option<FxHashSet<Reg>>,
}

impl Flow {
    fn assign(&mut self, reg: Reg) {
        if self.assigned.insert(reg) {
            self.journal.push(reg);
        }
    }

    fn reach(&mut self, depth: usize) {
        let join = &mut self.open[depth];
        let since = self.journal[join.mark..].iter().copied();
        let on_all = |reg: &Reg| join.common.as_ref().is_none_or(|common| common.contains(reg));
        join.common = Some(since.filter(on_all).collect());
    }

    /// Gives whether the end of the body can be reached.
    fn run(&mut self, body: &[Inst]) -> bool {
        for Inst { stmt, .. } in body {
            reads(stmt, |reg| {
                if !self.assigned.contains(&reg) {
                    self.carried.insert(reg);
                }
            });
            stmt.dsts().for_each(|&reg| self.assign(reg));
            let goes_on = match *stmt {
                Stmt::Break(label, _) => {
                    if let Some(depth) = self.open.iter().rposition(|it| it.label == Some(label)) {
                        self.reach(depth);
                    }
                    false
                }
                Stmt::Return | Stmt::Fault { .. } => false,
                Stmt::If { .. } => self.nested(stmt, None),
                Stmt::Loop { label, .. } | Stmt::Block { label, .. } => {
                    self.nested(stmt, Some(label))
                }
                _ => true,
            };
            if !goes_on {
                return false;
            }
        }
        true
    }

    fn nested(&mut self, stmt: &Stmt, label: Option<Label>) -> bool {
        let (depth, mark) = (self.open.len(), self.journal.len());
        self.open.push(Join { label, mark, common: None });
        for body in stmt.bodies() {
            if self.run(body) && !matches!(stmt, Stmt::Loop { .. }) {
                self.reach(depth);
            }
            for reg in self.journal.drain(mark..) {
                self.assigned.remove(&reg);
            }
        }
        let common = self.open.pop().and_then(|join| join.common);
        common.map(|regs| regs.into_iter().for_each(|reg| self.assign(reg))).is_some()
    }
}
