//! Turns the body of a recursive function into a loop, each round of which starts a call or goes
//! on with one.
//!
//! The IR has no `goto`. So a round that goes on runs the body again with `resume` set to the number
//! of a marker. It skips every statement before that marker, and takes the branches that lead to it.

use rustc_hash::FxHashMap;

use super::state::{Flow, Lowerer, Place, Pointer, Val};
use crate::frontend::form::Ty;
use crate::ir::analysis::{Liveness, Regs, assigned_in};
use crate::ir::{Binary, Body, Compare, Head, Inst, Label, Op, Operand, Reg, Scalar, Stmt, walk};

pub(super) struct Machine {
    /// The number of calls that are under way, and the number of those around the present one.
    pub depth: Reg,
    pub level: Reg,
    /// The registers that carry arguments and results from one call to another.
    pub shared: Regs,
    /// The blocks that stand for inner calls, in order. Each passes its arguments.
    pub markers: Vec<Label>,
}

struct Rounds {
    machine: Machine,
    resume: Reg,
    /// Leaving this block starts the next round.
    round: Label,
    /// The marker that each call waits at.
    waiting: Pointer,
    /// What each marker saves, and the stack of each such register.
    saved: FxHashMap<Label, Regs>,
    stacks: FxHashMap<Reg, Pointer>,
    /// No marker is in a loop that may never end.
    is_counted: bool,
}

fn number(marker: usize) -> Operand {
    Operand::constant(Scalar::U32, marker as u64)
}

impl Rounds {
    /// The number of the last marker in `body`. They count from 1.
    fn last_in(&self, body: &[Inst]) -> Option<usize> {
        let mut last = None;
        walk(body, &mut |inst| last = self.marker(inst).or(last));
        last
    }

    fn marker(&self, inst: &Inst) -> Option<usize> {
        let Stmt::Block { label, .. } = inst.stmt else { return None };
        self.machine.markers.iter().position(|it| *it == label).map(|at| at + 1)
    }
}

impl Lowerer {
    pub(super) fn emit_machine(&mut self, mut machine: Machine, body: Body) -> Flow {
        machine.shared.extend(self.recursion.lasting.iter().chain([&machine.depth]));
        let own: Regs =
            assigned_in(&body).into_iter().filter(|reg| !machine.shared.contains(reg)).collect();
        let (depth, base, end) = (machine.depth, self.ir.reg(Scalar::U64), self.ir.label());
        let mut rounds = self.rounds(machine, &body, &own)?;
        let (resume, round) = (rounds.resume, rounds.round);
        self.ir.copy(base, depth.into());
        self.ir.copy(resume, number(0));

        let (body, _) = self.nested(|this| {
            this.resumable(body, &mut rounds)?;
            this.ir.push(Stmt::Assign {
                dst: depth,
                op: Op::Binary(Binary::Sub, depth.into(), Operand::usize(1)),
            });
            let has_caller = this.ir.compare(Compare::Ne, depth.into(), base.into());
            this.jump_unless(has_caller, end);
            let caller = this.ir.binary(Binary::Sub, depth.into(), Operand::usize(1));
            let marker =
                this.read(Place::Memory(rounds.waiting.item(&Ty::plain(Scalar::U32), caller)))?;
            this.ir.copy(resume, marker.parts[0]);
            Ok(())
        })?;
        let site = self.ir.site;
        let head = Head { is_counted: rounds.is_counted, ..Head::default() };
        let mut whole = Inst {
            site,
            stmt: Stmt::Loop {
                label: end,
                head,
                body: vec![Inst { site, stmt: Stmt::block(round, body) }],
            },
        };

        // No round reads what an earlier one left in these, although the branches seem to allow it.
        let stale =
            Liveness::of(std::slice::from_ref(&whole), &|reg| own.contains(&reg), &mut |_, _| {
                false
            });
        let clear = |&dst: &Reg| Inst {
            site,
            stmt: Stmt::Assign { dst, op: Op::Copy(Operand::constant(self.ir.ty(dst.into()), 0)) },
        };
        let cleared: Vec<_> = stale.at_start(round).iter().map(clear).collect();
        whole.stmt.bodies_mut().for_each(|body| drop(body.splice(..0, cleared.iter().cloned())));
        self.ir.push(whole.stmt);
        Ok(())
    }

    fn rounds(&mut self, machine: Machine, body: &Body, own: &Regs) -> Flow<Rounds> {
        let live = Liveness::of(body, &|reg| own.contains(&reg), &mut |_, _| false);
        let mut saved = FxHashMap::default();
        walk(body, &mut |inst| {
            if let Stmt::Block { label, .. } = inst.stmt
                && machine.markers.contains(&label)
            {
                saved.insert(label, Regs::clone(live.after(inst)));
            }
        });
        // With a stack for each, it stays known which regions a reference may point into.
        let mut stacks = FxHashMap::default();
        for reg in saved.values().flatten().copied().collect::<Regs>() {
            stacks.insert(reg, self.stack("saved", &Ty::plain(self.ir.ty(reg.into())))?);
        }
        let waiting = self.stack("waiting", &Ty::plain(Scalar::U32))?;
        let (resume, round) = (self.ir.reg(Scalar::U32), self.ir.label());
        Ok(Rounds { machine, resume, round, waiting, saved, stacks, is_counted: true })
    }

    /// Emits `body`. It is entered with `resume` at 0 or at one of its markers, and left with it at 0.
    fn resumable(&mut self, body: Body, rounds: &mut Rounds) -> Flow {
        let (site, last) = (self.ir.site, rounds.last_in(&body));
        let mut plain = Vec::new();
        for inst in body {
            let Some(own) = rounds.last_in(std::slice::from_ref(&inst)) else {
                plain.push(inst);
                continue;
            };
            self.ir.site = inst.site;
            let (cond, then) = (self.ir.is(rounds.resume.into(), 0), std::mem::take(&mut plain));
            self.ir.push(Stmt::If { cond, then, otherwise: Vec::new() });
            let is_due = match Some(own) == last {
                true => Operand::bool(true),
                false => self.ir.compare(Compare::Le, rounds.resume.into(), number(own)),
            };
            let mut inst = Some(inst);
            self.when(is_due, |this| inst.take().map_or(Ok(()), |inst| this.holder(inst, rounds)))?;
        }
        self.ir.kernel.body.extend(plain);
        self.ir.site = site;
        Ok(())
    }

    /// Emits a marker, or a statement that holds one.
    fn holder(&mut self, inst: Inst, rounds: &mut Rounds) -> Flow {
        let (marker, resume) = (rounds.marker(&inst), Operand::from(rounds.resume));
        let mut stmt = inst.stmt;
        match &mut stmt {
            Stmt::Block { label, body, .. } if marker.is_some() => {
                return self.suspend(
                    *label,
                    marker.unwrap_or_default(),
                    std::mem::take(body),
                    rounds,
                );
            }
            Stmt::If { cond, then, .. } => {
                let leads_to_then =
                    self.ir.compare(Compare::Le, resume, number(rounds.last_in(then).unwrap_or(0)));
                let is_fresh = self.ir.is(resume, 0);
                *cond = self.ir.select(is_fresh, *cond, leads_to_then);
            }
            Stmt::Loop { head, .. } => {
                rounds.is_counted &= head.is_counted;
                head.unroll = false;
            }
            _ => {}
        }
        for body in stmt.bodies_mut() {
            *body = self.nested(|this| this.resumable(std::mem::take(body), rounds))?.0;
        }
        self.ir.push(stmt);
        Ok(())
    }

    fn suspend(&mut self, label: Label, marker: usize, pass: Body, rounds: &Rounds) -> Flow {
        let level = self.ir.binary(Binary::Sub, rounds.machine.depth.into(), Operand::usize(1));
        let slots = rounds.saved[&label].iter().map(|&reg| {
            let ty = self.ir.ty(reg.into());
            (reg, ty, rounds.stacks[&reg].item(&Ty::plain(ty), level))
        });
        let slots: Vec<_> = slots.collect();
        let is_fresh = self.ir.is(rounds.resume.into(), 0);
        self.when(is_fresh, |this| {
            this.ir.kernel.body.extend(pass.iter().cloned());
            slots
                .iter()
                .try_for_each(|(reg, ty, slot)| this.store(slot, &Val::scalar(*ty, *reg)))?;
            let waiting = rounds.waiting.item(&Ty::plain(Scalar::U32), level);
            this.store(&waiting, &Val::scalar(Scalar::U32, number(marker)))?;
            this.ir.jump(rounds.round);
            Ok(())
        })?;
        for (reg, _, slot) in slots {
            let value = self.read(Place::Memory(slot))?;
            self.ir.copy(reg, value.parts[0]);
        }
        self.ir.copy(rounds.resume, number(0));
        Ok(())
    }
}
