//! What a block does so that it can be stopped, for good or for a while.

use super::Emitter;
use crate::ir::{Inst, Label, Stmt};
use crate::native::frame;
use crate::native::lir::{Op, Value};
use crate::native::services::{Suspect, Task};

/// About a millisecond's worth.
pub(super) const FUEL: u32 = 1 << 21;

impl Emitter<'_> {
    /// Lets the other blocks of the team catch up.
    pub fn suspend(&mut self) {
        let b = self.b;
        self.suspensions += 1;
        self.set_cell(frame::RESUME, b.constant(self.suspensions.into()));
        b.effect(Op::Suspend(self.suspensions));
        self.set_cell(frame::RESUME, b.constant(0));
        // The next loop to go round asks whether the block should stop.
        b.effect(Op::Refuel(0));
    }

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
        let lanes = match (self.gang.floor, self.gang.lane) {
            (None, _) => self.target.threads(),
            (_, None) => self.gangs.lanes,
            (_, Some(_)) => 4,
        };
        let [fuelled, dry] = b.spend((statements(body) * lanes / 8).clamp(1, 4095) as u16);
        b.switch(fuelled);
        b.repeat(next);
        b.switch(dry);
        self.serve(Task::Poll(inst.site, self.suspects.clone()), &[], None);
        b.effect(Op::Refuel(FUEL));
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
