//! Where a thread waits that goes around a barrier.

use crate::backend::interpreter::program::{Action, Pc, Program};
use crate::ir::Stmt;

impl Program {
    /// The barrier that a thread comes to next if it misses this one, if the text leaves no other way.
    pub fn barrier_instead_of(&self, barrier: Pc) -> Option<Pc> {
        let goes_on = |pc: Pc| {
            let step = &self.steps[pc];
            !step.is_barrier() && !matches!(step.stmt(), Some(Stmt::Fault { .. }))
        };
        let mut predecessors = vec![Vec::new(); self.steps.len()];
        for pc in (0..self.steps.len()).filter(|&pc| goes_on(pc)) {
            // Coming back in another iteration is going around it too.
            if !matches!(self.steps[pc].action, Action::Repeat(_)) {
                self.successors(pc).for_each(|next| predecessors[next].push(pc));
            }
        }
        let (mut leads_there, mut pending) = (vec![false; self.steps.len()], vec![barrier]);
        while let Some(pc) = pending.pop() {
            if !std::mem::replace(&mut leads_there[pc], true) {
                pending.extend(&predecessors[pc]);
            }
        }

        let before = (0..barrier).filter(|&pc| leads_there[pc]);
        pending.extend(before.flat_map(|pc| self.successors(pc)).filter(|&pc| !leads_there[pc]));
        let (mut seen, mut stops) = (vec![false; self.steps.len()], Vec::new());
        while let Some(pc) = pending.pop() {
            if std::mem::replace(&mut seen[pc], true) {
                continue;
            }
            if self.steps[pc].is_barrier() || matches!(self.steps[pc].action, Action::End) {
                stops.push(pc);
            } else if goes_on(pc) {
                pending.extend(self.successors(pc));
            }
        }
        match stops[..] {
            [other] if other != barrier && self.steps[other].is_barrier() => Some(other),
            _ => None,
        }
    }
}
