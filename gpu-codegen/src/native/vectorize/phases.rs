//! Runs a phase for every gang, and keeps what the gangs need in later ones.

use super::Emitter;
use super::scopes::State;
use super::value::{Shape, Val};
use crate::ir::analysis::Regs;
use crate::ir::{Inst, Label, Reg, Scalar, Stmt, walk};
use crate::native::frame;
use crate::native::lir::{Class, Count, Int, Odds, Read, Value, Write};

/// The most statements, over all vectors of all gangs, in a phase that is built for each gang.
const UNROLLED_STATEMENTS: usize = 768;

/// Some statements of a phase, with the values that come from their homes before them and go there after.
struct Piece<'a> {
    restored: Vec<Reg>,
    /// The phase, if lanes can leave these statements for its end.
    scope: Option<&'a Inst>,
    body: &'a [Inst],
    kept: Vec<Reg>,
}

impl Emitter<'_> {
    pub fn phase(&mut self, inst: &Inst, label: Label, body: &[Inst]) -> bool {
        let (b, note) = (self.b, self.notes.get(inst));
        let (mut read, mut assigned, mut branches) = (Regs::new(), Regs::new(), false);
        walk(body, &mut |inner| {
            inner.stmt.operands(|operand| read.extend(operand.as_reg()));
            assigned.extend(inner.stmt.dsts());
            branches |= matches!(inner.stmt, Stmt::If { .. });
        });
        let varies = |reg: &&Reg| !self.plan.uniform[reg.index()];
        let needed = |reg: &&Reg| read.contains(reg) || assigned.contains(reg);
        let before = self.liveness.at_start(label).iter().filter(varies).filter(needed);
        let restored: Vec<Reg> = before.copied().collect();
        let after = self.liveness.after(inst).intersection(&assigned).filter(varies);
        let kept: Vec<Reg> = after.copied().collect();

        let pieces = self.pieces(inst, body, restored, kept);

        // Where a gang's position is known, so are most tests of the thread's index.
        let statements = note.size as usize * self.gangs.count() * self.parts().len();
        let small = !note.loops && statements <= UNROLLED_STATEMENTS && b.size() < super::AMPLE;
        let unrolled = small && branches && self.plan.phases.len() > 1;
        let (outside, exits) = (self.state.clone(), std::mem::take(&mut self.exits));
        let services = self.services.borrow().len();
        self.each_gang(unrolled, &mut |this| {
            this.start_gang(&outside, &mut |this| {
                this.forget_reads(None);
                if this.in_pieces(&pieces) {
                    this.finish();
                }
            });
            b.join(&std::mem::take(&mut this.exits));
        });
        (self.state, self.exits) = (outside, exits);

        if self.services.borrow()[services..].iter().any(|service| service.task.defers_fault()) {
            let [sound, faulted] = b.fork(b.equals(self.cell(frame::FAULTED), 0), Odds::Mostly);
            faulted.into_iter().for_each(|block| self.return_from(block));
            b.join(sound.as_slice());
        }
        if self.alive.is_some() && note.returns {
            let [ended, living] = b.fork(b.equals(self.cell(frame::LIVING), 0), Odds::Even);
            self.exits.extend(ended);
            b.join(living.as_slice());
        }
        true
    }

    /// Cuts a phase so that a value is restored just before it is needed, and kept as soon as it is
    /// final. Many of them would otherwise be spilled on the way in and out.
    fn pieces<'b>(
        &self,
        phase: &'b Inst,
        body: &'b [Inst],
        restored: Vec<Reg>,
        kept: Vec<Reg>,
    ) -> Vec<Piece<'b>> {
        if body.iter().any(|inst| self.notes.get(inst).escapes) {
            return vec![Piece { restored, scope: Some(phase), body, kept }];
        }
        let runs = body.chunk_by(|a, b| a.stmt.access().is_some() && b.stmt.access().is_some());
        let piece = |body| Piece { restored: Vec::new(), scope: None, body, kept: Vec::new() };
        let mut pieces: Vec<_> = runs.map(piece).collect();
        let (mut restored, mut kept) = (Regs::from_iter(restored), Regs::from_iter(kept));
        for piece in &mut pieces {
            walk(piece.body, &mut |inst| {
                inst.stmt.reads(|reg| piece.restored.extend(restored.take(&reg)));
                piece.restored.extend(inst.stmt.dsts().filter_map(|dst| restored.take(dst)));
            });
        }
        for piece in pieces.iter_mut().rev() {
            walk(piece.body, &mut |inst| {
                piece.kept.extend(inst.stmt.dsts().filter_map(|dst| kept.take(dst)))
            });
        }
        pieces
    }

    /// Gives whether any lane can reach the end.
    fn in_pieces(&mut self, pieces: &[Piece<'_>]) -> bool {
        pieces.iter().all(|piece| {
            piece.restored.iter().for_each(|&reg| self.restore(reg));
            let reached = match piece.scope.and_then(|phase| Some((phase, self.plan.phase(phase)?)))
            {
                Some((phase, (label, _))) => {
                    self.open_scope(phase, Some(label));
                    let reached = self.body(piece.body);
                    self.close_scope(reached)
                }
                None => self.body(piece.body),
            };
            if reached {
                piece.kept.iter().for_each(|&reg| self.keep(reg));
            }
            reached
        })
    }

    fn return_from(&self, block: crate::native::lir::BlockId) {
        self.b.switch(block);
        self.b.ret();
    }

    /// Builds `body` for a gang with all its lanes, and if some may have returned, for that too.
    fn start_gang(&mut self, outside: &State, body: &mut dyn FnMut(&mut Self)) {
        let (b, full) = (self.b, self.gang.full);
        let mask = match self.alive {
            Some(alive) => b.load(Read::Scalar(Scalar::U32), self.own(alive, 4)),
            None => b.constant(full),
        };
        let [whole, reduced] = b.fork(b.equals(mask, full), Odds::Even);
        if let Some(whole) = whole {
            b.switch(whole);
            self.state = State { mask: b.constant(full), ..outside.clone() };
            body(self);
        }
        if let Some(reduced) = reduced {
            b.switch(reduced);
            let [empty, partial] = b.fork(b.equals(mask, 0), Odds::Mostly);
            self.exits.extend(empty);
            b.join(partial.as_slice());
            self.state = State { mask, ..outside.clone() };
            let versions = self.versions.take();
            body(self);
            self.versions = versions;
        }
    }

    /// Marks all of a new block's threads as alive, if one can return before the last phase.
    pub fn revive(&mut self) {
        let body = &self.plan.kernel.body;
        let mut tracked = false;
        walk(body, &mut |inst| {
            let is_last = body.last().is_some_and(|last| std::ptr::eq(inst, last));
            tracked |= self.plan.phase(inst).is_some() && self.notes.get(inst).returns && !is_last;
        });
        if tracked {
            let (b, alive) = (self.b, self.reserve(4 * self.gangs.count()));
            self.alive = Some(alive);
            self.set_cell(frame::LIVING, b.constant(self.target.threads() as i64));
            self.each_gang(false, &mut |this| {
                b.store(Write::Scalar(4), this.own(alive, 4), b.constant(this.gang.full));
            });
        }
    }

    /// The active lanes return from the kernel.
    pub fn retire(&mut self) -> bool {
        let (b, mask) = (self.b, self.state.mask);
        if let (Some(alive), Some(_)) = (self.alive, self.gang.floor) {
            let address = self.own(alive, 4);
            let rest = b.int(Int::Xor, b.load(Read::Scalar(Scalar::U32), address), mask);
            b.store(Write::Scalar(4), address, rest);
            let living = b.int(Int::Sub, self.cell(frame::LIVING), b.count(Count::Ones, mask));
            self.set_cell(frame::LIVING, living);
        }
        self.leave()
    }

    /// The address of this gang's element in an array in the frame.
    pub fn own(&self, array: usize, bytes: usize) -> Value {
        self.b.add(self.b.frame(array), self.b.scale(self.gang.index, bytes as i64))
    }

    /// The addresses of this gang's copy of a register: one for each of `count` vectors.
    fn home(&mut self, reg: Reg, count: usize) -> impl Iterator<Item = Value> {
        let (b, vector) = (self.b, 4 * self.b.words);
        // Room for the widest shape, since the shape may yet change.
        let room = self.gangs.count() * self.gangs.lanes * self.ty(reg).bytes().max(4);
        let layout = self.layout.get_mut();
        let array = *self.homes.entry(reg).or_insert_with(|| layout.reserve(room));
        let start = self.own(array, count * vector);
        (0..count).map(move |at| b.offset(start, (at * vector) as i64))
    }

    fn restore(&mut self, reg: Reg) {
        let (b, ty) = (self.b, self.ty(reg));
        let Some(shape) = *self.discoveries.kept.entry(reg).or_default() else { return };
        let like = self.components(ty, None, shape);
        let val = if b.class(like[0]) == Some(Class::Vector) {
            let vectors = self.home(reg, like.len()).map(|at| b.load(Read::Vector(4), at));
            let vectors: Vec<_> = vectors.collect();
            self.assemble(ty, shape, &vectors)
        } else {
            let scalars = self.home(reg, 1).map(|at| b.load(Read::Scalar(Scalar::U64), at));
            let scalars: Vec<_> = scalars.collect();
            match shape {
                Shape::Lanes => Val::lanes(ty, self.masks(scalars[0])),
                _ => self.assemble(ty, shape, &scalars),
            }
        };
        self.set(reg, val);
    }

    fn keep(&mut self, reg: Reg) {
        let b = self.b;
        let Some(val) = self.state.env.get(&reg).cloned() else { return };
        let before = self.discoveries.kept.get(&reg).copied();
        let shape = self.widen(before.flatten(), &val);
        self.discoveries.stale |= before.is_some_and(|before| before != Some(shape));
        self.discoveries.kept.insert(reg, Some(shape));
        let mut components = self.components(val.ty, Some(&val), shape);
        if b.class(components[0]) == Some(Class::Mask) {
            components = vec![self.bits(&components)];
        }
        for (address, value) in self.home(reg, components.len()).zip(components) {
            let is_vector = b.class(value) == Some(Class::Vector);
            b.store(if is_vector { Write::Vector(4) } else { Write::Scalar(8) }, address, value);
        }
    }
}
