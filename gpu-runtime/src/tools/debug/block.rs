//! Keeps track of a block's threads: where each is, and what its steps have handed over.

use std::mem::take;

use super::debuggee::Debuggee;
use crate::backend::interpreter::{Action, Instruction, Lanes, Pc, Value, lanes_of};
use crate::ir::{Event, Role, SiteId, Stmt};

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub number: usize,
    pub warps: Vec<Warp>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Warp {
    lanes: u32,
    rows: Vec<Row>,
    /// The latest step that told where each lane is in the source. Those that have `started` have one.
    positions: Row,
    pub started: u32,
    pub finished: u32,
    pub at_barrier: u32,
    /// At a warp operation that lacks lanes.
    pub at_meeting: u32,
    /// For each lane, the recursive calls that are under way. Empty until there is one.
    calls: Vec<Vec<Call>>,
}

/// A call of a function that was under way already. It shares its steps and rows with the first call.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub pc: Pc,
    pub first_call: SiteId,
    /// The lane's rows before the call.
    pub saved: Vec<u64>,
}

/// A value for each lane.
#[derive(Clone, Debug, Default)]
struct Row {
    same: u64,
    varies: bool,
    each: Option<Box<Lanes>>,
}

impl Row {
    fn get(&self) -> Value<'_> {
        match &self.each {
            Some(each) if self.varies => Value::Each(each),
            _ => Value::Same(self.same),
        }
    }

    /// `all` are the lanes of the warp.
    #[inline]
    fn set(&mut self, lanes: u32, all: u32, value: Value<'_>) {
        match value {
            Value::Same(bits) if lanes == all => (self.same, self.varies) = (bits, false),
            _ => self.set_each(lanes, all, value),
        }
    }

    fn set_each(&mut self, lanes: u32, all: u32, value: Value<'_>) {
        let each = self.each.get_or_insert_with(|| Box::new([0; 32]));
        match value {
            Value::Each(values) if lanes == all => **each = *values,
            _ => {
                if !self.varies {
                    each.fill(self.same);
                }
                lanes_of(lanes).for_each(|lane| each[lane % 32] = value.at(lane));
            }
        }
        self.varies = true;
    }
}

impl Warp {
    pub fn row(&self, row: usize) -> Value<'_> {
        self.rows[row].get()
    }

    pub fn position(&self, lane: usize) -> Option<Pc> {
        (self.started >> lane & 1 == 1).then(|| self.positions.get().at(lane) as Pc)
    }

    pub fn calls(&self, lane: usize) -> &[Call] {
        self.calls.get(lane).map_or(&[], Vec::as_slice)
    }

    /// Keeps the values of a `Step`.
    #[inline]
    pub fn keep(&mut self, debuggee: &Debuggee<'_>, instruction: &Instruction<'_>) {
        if let Some(Stmt::Step { values, .. }) = instruction.step.stmt() {
            for (&row, &value) in debuggee.targets[instruction.pc].iter().zip(values) {
                self.rows[row].set(instruction.lanes, self.lanes, instruction.value(value));
            }
        }
    }

    /// Notes all that a step does, except for the values of `Holds`, which are a write, and for those
    /// that only a trace shows.
    #[inline]
    pub fn track(&mut self, debuggee: &Debuggee<'_>, instruction: &Instruction<'_>) {
        let Instruction { pc, lanes, .. } = *instruction;
        match instruction.step.action {
            Action::Do(Stmt::Step { event, .. }) => match event {
                Event::Line { .. } | Event::Statement => self.arrive(pc, lanes),
                Event::Shows(_, Role::Returned) => {
                    self.arrive(pc, lanes);
                    self.keep(debuggee, instruction);
                }
                Event::Shows(_, Role::Bound | Role::Known) => self.keep(debuggee, instruction),
                Event::Shows(_, Role::Assigned | Role::Condition) | Event::Holds { .. } => {}
                Event::Recurses { first_call } => self.recurse(pc, lanes, first_call),
                Event::Resumes => self.resume(lanes, debuggee.first_copy),
            },
            Action::Do(Stmt::Barrier { .. }) => self.at_barrier |= lanes,
            Action::Do(Stmt::Warp { .. }) => self.at_meeting |= lanes,
            Action::Return | Action::End => self.finished |= lanes,
            _ => {}
        }
    }

    #[inline]
    fn arrive(&mut self, pc: Pc, lanes: u32) {
        self.positions.set(lanes, self.lanes, Value::Same(pc as u64));
        self.started |= lanes;
        self.at_meeting &= !lanes;
    }

    fn recurse(&mut self, pc: Pc, lanes: u32, first_call: SiteId) {
        self.calls.resize(32, Vec::new());
        for lane in lanes_of(lanes) {
            let saved = self.rows.iter().map(|row| row.get().at(lane)).collect();
            self.calls[lane].push(Call { pc, first_call, saved });
        }
    }

    /// The kernel restores its own locals, but knows nothing of the copies.
    fn resume(&mut self, lanes: u32, first_copy: usize) {
        for lane in lanes_of(lanes) {
            let Some(call) = self.calls.get_mut(lane).and_then(Vec::pop) else { continue };
            for (row, bits) in self.rows.iter_mut().zip(call.saved).skip(first_copy) {
                if row.get().at(lane) != bits {
                    row.set(1 << lane, self.lanes, Value::Same(bits));
                }
            }
        }
    }
}

impl Block {
    pub const EMPTY: Self = Self { number: 0, warps: Vec::new() };

    pub fn start(&mut self, debuggee: &Debuggee<'_>, number: usize) {
        self.number = number;
        self.warps.resize_with(debuggee.threads().div_ceil(32), Warp::default);
        for (index, warp) in self.warps.iter_mut().enumerate() {
            // No variable is in scope before its rows have been set.
            let (mut rows, positions) = (take(&mut warp.rows), take(&mut warp.positions));
            rows.resize_with(debuggee.rows, Row::default);
            *warp = Warp { lanes: debuggee.lanes(index), rows, positions, ..Warp::default() };
        }
    }

    pub fn pass_barrier(&mut self) {
        self.warps.iter_mut().for_each(|warp| warp.at_barrier = 0);
    }

    pub fn has_finished(&self) -> bool {
        self.warps.iter().all(|warp| warp.finished == warp.lanes)
    }

    pub fn position(&self, thread: usize) -> Option<Pc> {
        self.warps[thread / 32].position(thread % 32)
    }

    pub fn is_finished(&self, thread: usize) -> bool {
        self.warps[thread / 32].finished >> (thread % 32) & 1 == 1
    }
}
