//! A summary of each statement and all that it holds.

use rustc_hash::FxHashMap;

use crate::ir::InstId;
use crate::ir::{Inst, Stmt};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Note {
    /// Its number in program order.
    pub position: u32,
    /// How many statements it is.
    pub size: u32,
    /// A thread can leave it by a `Break` or a `Return`.
    pub escapes: bool,
    /// It has only assignments and `If`.
    pub pure: bool,
    pub barrier: bool,
    pub loops: bool,
    pub returns: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Notes(FxHashMap<InstId, Note>);

impl Notes {
    pub fn of(body: &[Inst]) -> Self {
        let mut notes = Self::default();
        for inst in body {
            notes.take(inst, &mut Vec::new(), &mut 0);
        }
        notes
    }

    pub fn get(&self, inst: &Inst) -> Note {
        self.0[&inst.id()]
    }

    /// Also gives how many of the `labels` lie outside the farthest one that it breaks to.
    fn take(
        &mut self,
        inst: &Inst,
        labels: &mut Vec<crate::ir::Label>,
        count: &mut u32,
    ) -> (Note, usize) {
        let (stmt, depth) = (&inst.stmt, labels.len());
        let mut note = Note {
            position: *count,
            size: 1,
            escapes: false,
            pure: matches!(stmt, Stmt::Assign { .. } | Stmt::If { .. }),
            barrier: matches!(stmt, Stmt::Barrier { .. }),
            loops: matches!(stmt, Stmt::Loop { .. }),
            returns: matches!(stmt, Stmt::Return),
        };
        *count += 1;
        let mut reach = usize::MAX;
        match stmt {
            Stmt::Loop { label, .. } | Stmt::Block { label, .. } => labels.push(*label),
            Stmt::Break(label, _) => reach = labels.iter().rposition(|l| l == label).unwrap_or(0),
            _ => {}
        }
        for inner in stmt.bodies().flatten() {
            let (inner, inner_reach) = self.take(inner, labels, count);
            note.size += inner.size;
            note.pure &= inner.pure;
            note.barrier |= inner.barrier;
            note.loops |= inner.loops;
            note.returns |= inner.returns;
            reach = reach.min(inner_reach);
        }
        labels.truncate(depth);
        note.escapes = note.returns || reach < depth;
        self.0.insert(inst.id(), note);
        (note, reach)
    }
}
