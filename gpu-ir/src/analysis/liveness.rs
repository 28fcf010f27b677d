//! Which registers hold a value that is still to be read, in a body that is not in SSA form.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::{Inst, InstId, Label, Reg, Stmt};

pub type Regs = BTreeSet<Reg>;

/// Visits each statement once, from the last to the first, with the registers that are live after
/// it. Only those that are `tracked` count.
pub fn walk_live(
    body: &[Inst],
    tracked: &dyn Fn(Reg) -> bool,
    visit: &mut dyn FnMut(&Inst, &Regs),
) {
    let mut walk =
        Walk { tracked, visit, exits: FxHashMap::default(), starts: FxHashMap::default() };
    walk.body(body, &mut Regs::new(), true);
}

/// What is live where control flow parts and meets.
#[derive(Debug, Default)]
pub struct Liveness {
    after: FxHashMap<InstId, Rc<Regs>>,
    starts: FxHashMap<Label, Rc<Regs>>,
}

impl Liveness {
    /// Keeps what is live after each statement that holds others, and after those that are `wanted`.
    pub fn of(
        body: &[Inst],
        tracked: &dyn Fn(Reg) -> bool,
        wanted: &mut dyn FnMut(&Inst, &Regs) -> bool,
    ) -> Self {
        let mut after = FxHashMap::default();
        let visit = &mut |inst: &Inst, live: &Regs| {
            if wanted(inst, live) || inst.stmt.bodies().next().is_some() {
                after.insert(inst.id(), Rc::new(live.clone()));
            }
        };
        let (exits, starts) = Default::default();
        let mut walk = Walk { tracked, visit, exits, starts };
        walk.body(body, &mut Regs::new(), true);
        let starts = walk.starts;
        Self { after, starts }
    }

    pub fn after(&self, inst: &Inst) -> &Rc<Regs> {
        &self.after[&inst.id()]
    }

    /// At the start of the body of a block or a loop.
    pub fn at_start(&self, label: Label) -> &Rc<Regs> {
        &self.starts[&label]
    }
}

struct Walk<'a> {
    tracked: &'a dyn Fn(Reg) -> bool,
    visit: &'a mut dyn FnMut(&Inst, &Regs),
    /// What is live after each enclosing block and loop.
    exits: FxHashMap<Label, Regs>,
    starts: FxHashMap<Label, Rc<Regs>>,
}

impl Walk<'_> {
    /// Turns what is live after a body into what is live before it. Unless `is_final`, that lacks
    /// what only a later iteration of a loop around it reads.
    fn body(&mut self, body: &[Inst], live: &mut Regs, is_final: bool) {
        for inst in body.iter().rev() {
            if is_final {
                (self.visit)(inst, live);
            }
            match &inst.stmt {
                Stmt::If { then, otherwise, .. } => {
                    let mut other = live.clone();
                    self.body(then, live, is_final);
                    self.body(otherwise, &mut other, is_final);
                    live.append(&mut other);
                }
                Stmt::Block { label, body, .. } => {
                    self.exits.insert(*label, live.clone());
                    self.labelled(*label, body, live, is_final);
                }
                Stmt::Loop { label, body, .. } => {
                    // One round finds what is live at the head; only the statements need a second.
                    self.exits.insert(*label, std::mem::take(live));
                    if is_final {
                        self.body(body, live, false);
                    }
                    self.labelled(*label, body, live, is_final);
                }
                Stmt::Break(label, _) => live.clone_from(&self.exits[label]),
                Stmt::Return | Stmt::Fault { .. } => live.clear(),
                stmt => stmt.dsts().for_each(|dst| _ = live.remove(dst)),
            }
            inst.stmt.reads(|reg| {
                if (self.tracked)(reg) {
                    live.insert(reg);
                }
            });
        }
    }

    fn labelled(&mut self, label: Label, body: &[Inst], live: &mut Regs, is_final: bool) {
        self.body(body, live, is_final);
        self.exits.remove(&label);
        if is_final {
            self.starts.insert(label, Rc::new(live.clone()));
        }
    }
}
