//! What loops do so that a block can be stopped.

use super::Emitter;
use crate::backend::native::lir::{Op, Value};
use crate::backend::native::services::{Suspect, Task};
use crate::ir::{Inst, Label, Stmt};

impl Emitter<'_> {
    /// Before a loop. One that may never end has a budget each time that it is entered.
    pub fn note_entry(&mut self, inst: &Inst, label: Label) {
        if let Stmt::Loop { head, .. } = &inst.stmt
            && !head.is_counted
        {
            let label = head.origin.unwrap_or(label);
            let entered = self.reserve(8);
            self.set_cell(entered, self.b.constant(1));
            self.suspects.push(Suspect { label, site: inst.site, entered });
        }
    }

    /// Ends an iteration. Once in a while it asks whether the block should stop.
    pub fn go_round(&mut self, inst: &Inst, body: &[Inst], next: &[Value]) {
        let b = self.b;
        let lanes = self.gang.floor.map_or(self.target.block.count(), |_| self.gangs.lanes);
        let [fuelled, dry] = b.spend((statements(body) * lanes / 8).clamp(1, 4095) as u16);
        b.switch(fuelled);
        b.repeat(next);
        b.switch(dry);
        self.serve(Task::Poll(inst.site, self.suspects.clone()), &[], None);
        b.effect(Op::Refuel);
        b.repeat(next);
    }
}

/// About the most statements that an iteration runs, if each loop in it runs once.
fn statements(body: &[Inst]) -> usize {
    let each = |inst: &Inst| match &inst.stmt {
        // It takes as long as many others.
        Stmt::Atomic { .. } | Stmt::Print { .. } => 16,
        stmt => 1 + stmt.bodies().map(|inner| statements(inner)).max().unwrap_or(0),
    };
    body.iter().map(each).sum()
}
