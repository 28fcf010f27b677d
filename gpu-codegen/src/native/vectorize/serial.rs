//! Loops that a gang's lanes run one after another.
//!
//! Where each lane walks a list or a tree of its own, every access is a gather and the gang waits for
//! its slowest lane. One lane at a time has scalar code and real branches instead. A loop is built for
//! all lanes abreast first, and again in this way if that looks cheaper.

use super::memory::Origin;
use super::scopes::State;
use super::value::{Form, Val};
use super::{Emitter, Slow};
use crate::ir::analysis::{Regs, Slice};
use crate::ir::{Effects, Inst, Label, Scalar, Stmt, contains, walk};
use crate::native::lir::{Count, Known, Odds, Value};

/// What some code does, apart from its cold paths.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Work {
    /// Values that it computes, and how many words those have that differ between lanes.
    values: u32,
    varying_words: u32,
    /// Accesses in which each lane has a place of its own.
    reads: u32,
    writes: u32,
    /// Branches that part the lanes.
    splits: u32,
    /// Loops that stay loops, and those that the lanes leave one by one.
    loops: u32,
    ragged: u32,
}

impl Work {
    pub fn with(self, val: &Val) -> Self {
        let words = if matches!(val.form, Form::Lanes(_)) { val.ty.bytes().div_ceil(4) } else { 0 };
        Self { values: self.values + 1, varying_words: self.varying_words + words as u32, ..self }
    }

    pub fn with_slow(self, way: Slow) -> Self {
        match way {
            Slow::Gather | Slow::Strided => Self { reads: self.reads + 1, ..self },
            Slow::Scatter => Self { writes: self.writes + 1, ..self },
            _ => self,
        }
    }

    pub fn with_split(self) -> Self {
        Self { splits: self.splits + 1, ..self }
    }

    pub fn with_loop(self, is_ragged: bool) -> Self {
        Self { loops: self.loops + 1, ragged: self.ragged + u32::from(is_ragged), ..self }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            values: self.values + other.values,
            varying_words: self.varying_words + other.varying_words,
            reads: self.reads + other.reads,
            writes: self.writes + other.writes,
            splits: self.splits + other.splits,
            loops: self.loops + other.loops,
            ragged: self.ragged + other.ragged,
        }
    }

    /// Compares the cycles for one iteration of one lane. A lane by itself waits for the loads that
    /// decide its way, if the loop `chases` them; lanes abreast overlap theirs.
    fn is_faster_serially(self, words: usize, chases: bool) -> bool {
        let [values, varying, reads, writes, splits] =
            [self.values, self.varying_words, self.reads, self.writes, self.splits].map(f64::from);
        let busy = if self.ragged > 0 { 0.5 } else { 1.0 } * if splits > 0.0 { 0.75 } else { 1.0 };
        let abreast = (1.2 * reads + 2.5 * writes + 0.5 * varying / words as f64) / busy;
        let serial = 0.35 * (values + writes) + 3.0 * splits + if chases { 6.0 } else { 0.0 };
        self.loops > 0 && abreast > serial.max(3.0)
    }
}

impl Emitter<'_> {
    /// Whether nothing but a race could tell in which order the lanes run a statement.
    pub fn may_be_serial(&self, inst: &Inst) -> bool {
        let (note, body) = (self.notes.get(inst), std::slice::from_ref(inst));
        let shows_order = Effects::ORDERS | Effects::MEETS | Effects::REPORTS;
        let may_race = |stmt: &Stmt| stmt.access().is_some_and(|it| it.allow_race);
        self.gang.floor.is_some()
            && self.gang.lane.is_none()
            && note.loops
            && !note.escapes
            && !Effects::of(body, &self.plan.kernel.regs).intersects(shows_order)
            && !contains(body, &may_race)
    }

    pub fn serial_or_abreast(&mut self, inst: &Inst, label: Label) -> bool {
        if !self.discoveries.serial.contains(&label) {
            let checkpoint = self.checkpoint();
            let before = self.work.take();
            let reached = self.statement(inst);
            let work = self.work.get();
            if self.b.is_cold() || !work.is_faster_serially(self.b.words, self.chases(inst)) {
                self.work.set(before.plus(work));
                return reached;
            }
            self.roll_back(checkpoint);
            self.discoveries.serial.insert(label);
            walk(std::slice::from_ref(inst), &mut |inner| {
                if let Stmt::Loop { label, .. } = inner.stmt {
                    self.discoveries.carried.remove(&label);
                }
            });
        }
        let work = self.work.get();
        let reached = self.lane_by_lane(inst);
        self.work.set(work);
        reached
    }

    /// Whether what a loop loads decides when it ends.
    fn chases(&self, inst: &Inst) -> bool {
        let mut chases = false;
        walk(std::slice::from_ref(inst), &mut |inner| {
            if let Stmt::Loop { body, .. } = &inner.stmt {
                let deciding = Slice::of_loop(&self.plan.kernel, body, |_| false).insts;
                chases |= deciding.iter().any(|it| matches!(it.stmt, Stmt::Load { .. }));
            }
        });
        chases
    }

    fn lane_by_lane(&mut self, inst: &Inst) -> bool {
        let (b, outside, gang) = (self.b, self.state.clone(), self.gang);
        self.site.set(inst.site);
        self.note_slow(Slow::Serial);
        let (mut touched, mut assigned) = (Regs::new(), Regs::new());
        walk(std::slice::from_ref(inst), &mut |inner| {
            inner.stmt.reads(|reg| _ = touched.insert(reg));
            assigned.extend(inner.stmt.dsts());
        });
        touched.extend(&assigned);
        // These places last until all lanes have run, so no statement may take them.
        let temporaries = self.temporaries.take();
        self.temporaries_taken.set(0);
        let given = outside.env.iter().filter(|(reg, _)| touched.contains(reg));
        let stashed = |val: &Val| matches!(val.form, Form::Lanes(_)).then(|| self.stash(val));
        let given: Vec<_> = given.map(|(&reg, val)| (reg, val, stashed(val))).collect();
        let stored = |ty| if ty == Scalar::Bool { Scalar::U32 } else { ty };
        let results = self.liveness.after(inst).intersection(&assigned);
        let results: Vec<_> =
            results.map(|&reg| (reg, self.place_for_lanes(stored(self.ty(reg))))).collect();
        self.temporaries.replace(temporaries);

        // Scalar code has few instructions for each access, so one more would count.
        let regions = self.regions.clone();
        for (at, &origin) in regions.iter().enumerate() {
            if let Origin::Pointer(cell) = origin {
                self.regions[at] = Origin::Held(self.cell(cell));
            }
        }

        let [left, faulted] = b.open_loop(&[outside.mask, b.constant(0)])[..] else {
            unreachable!()
        };
        let lane = b.count(Count::TrailingZeros, left);
        b.assume(lane, Known::between(0, self.gangs.lanes as i64 - 1));
        let env =
            given.iter().map(|&(reg, val, place)| (reg, self.lane_of(val, place, lane))).collect();
        self.state = State { mask: b.constant(1), env, parked: vec![None; self.scopes.len()] };
        (self.gang.lane, self.gang.full, self.gang.floor) =
            (Some(lane), 1, Some(self.scopes.len()));
        let exits = std::mem::take(&mut self.exits);
        self.forget_reads(None);
        let mut ends: Vec<_> = Vec::new();
        if self.statement(inst) {
            for &(reg, place) in &results {
                let Some(val) = self.state.env.get(&reg) else { continue };
                let scalar =
                    self.settle(val.clone(), &[]).as_uniform().expect("one lane has one value");
                self.set_lane(place, lane, scalar);
            }
            ends.push((b.current(), faulted));
        }
        // Only a fault leaves the statement early. A later lane may yet meet an earlier one.
        ends.extend(
            std::mem::replace(&mut self.exits, exits).into_iter().map(|it| (it, b.constant(1))),
        );
        (self.state, self.gang, self.regions) = (outside.clone(), gang, regions);
        self.forget_reads(None);
        let (blocks, flags): (Vec<_>, Vec<Value>) = ends.into_iter().unzip();
        if blocks.is_empty() {
            b.close_loop();
            return false;
        }
        b.join(&blocks);
        let (faulted, left) = (b.phi(&blocks, &flags), b.and(left, b.offset(left, -1)));
        b.close_loop_while(b.not(b.equals(left, 0)), &[left, faulted]);
        let can_fault = flags.contains(&b.constant(1));
        let [sound, failed] =
            b.fork(if can_fault { b.equals(faulted, 0) } else { b.constant(1) }, Odds::Mostly);
        self.exits.extend(failed);
        let Some(sound) = sound else { return false };
        b.switch(sound);
        for (reg, place) in results {
            let (ty, val) = (self.ty(reg), self.fetch(place));
            self.set(
                reg,
                if ty == Scalar::Bool { self.of_planes(ty, &self.planes(&val)) } else { val },
            );
        }
        true
    }
}
