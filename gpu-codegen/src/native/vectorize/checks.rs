//! Bounds checks, faults and printing.

use super::Emitter;
use super::gangs::WARP;
use super::value::{Form, Guess, Line, Val};
use crate::ir::{Compare, FaultKind, Inst, MessageId, Operand, Scalar};
use crate::native::lir::{Cond, Count, Int, Odds, Value};
use crate::native::services::{Raise, Task};

impl Emitter<'_> {
    /// Tries ever more exact tests, and faults when the exact one fails.
    pub fn bounds(
        &mut self,
        inst: &Inst,
        index: Operand,
        len: Operand,
        message: MessageId,
    ) -> bool {
        let b = self.b;
        let (index, len) = (self.operand(index), self.operand(len));
        let quick = self.guess(&index).zip(len.as_uniform());
        let mut passed = Vec::new();
        let mut fails = |test| {
            let [inside, outside] = b.fork(test, Odds::Mostly);
            passed.extend(inside);
            outside.inspect(|&block| b.switch(block)).is_some()
        };
        let may_fault = quick.is_none_or(|(guess, len)| fails(self.all_inside(guess, len)))
            && match (&index.form, len.as_uniform()) {
                (Form::Line(line), Some(len)) => {
                    let exact = line.stride == 0 || b.as_constant(self.state.mask).is_some();
                    exact || fails(self.active_inside(*line, len))
                }
                _ => {
                    let inside = self.compare_lanes(Compare::Lt, &index, &len);
                    fails(self.in_all_lanes(&inside))
                }
            };
        if may_fault {
            self.raise(inst, FaultKind::OutOfBounds, message, true, vec![index, len]);
        }
        match passed[..] {
            [] => return false,
            [only] => b.switch(only),
            _ => _ = b.join(&passed),
        }
        true
    }

    /// Whether the guess holds, and is below `len` in every lane that could be active.
    fn all_inside(&self, Guess { holds, line }: Guess, len: Value) -> Value {
        let (b, (first, last)) = (self.b, self.extremes());
        let lowest = b.offset(line.base, line.stride * if line.stride < 0 { last } else { first });
        let span = b.constant(line.stride.abs() * (last - first));
        let room =
            b.pick(b.test(Cond::Below, len, span), b.constant(0), b.int(Int::Sub, len, span));
        b.and(holds, b.test(Cond::Below, lowest, room))
    }

    fn active_inside(&self, line: Line, len: Value) -> Value {
        let (b, mask) = (self.b, self.state.mask);
        let last = b.int_by(Int::Xor, b.count(Count::LeadingZeros, mask), 63);
        let mut ends = [b.count(Count::TrailingZeros, mask), last]
            .map(|lane| b.add(line.base, b.scale(lane, line.stride)));
        if line.stride < 0 {
            ends.reverse();
        }
        b.and(b.not(b.test(Cond::Below, ends[1], ends[0])), b.test(Cond::Below, ends[1], len))
    }

    pub fn fault(
        &mut self,
        inst: &Inst,
        kind: FaultKind,
        message: MessageId,
        values: &[Operand],
    ) -> bool {
        self.raise(inst, kind, message, false, self.operands(values));
        false
    }

    /// A gang narrower than a warp lets the others run on, since one of them may fault earlier in
    /// the order of a warp that runs as a whole.
    fn raise(
        &mut self,
        inst: &Inst,
        kind: FaultKind,
        message: MessageId,
        bounds: bool,
        mut values: Vec<Val>,
    ) {
        let is_narrow = self.gangs.lanes < WARP || self.gang.lane.is_some();
        let deferred = is_narrow && self.gang.floor.is_some();
        let loops = if deferred { &self.iterations[..] } else { &[] };
        values.extend(loops.iter().map(|&(_, number)| Val::uniform(Scalar::U64, number)));
        let raise = Raise {
            site: inst.site,
            kind,
            message,
            bounds,
            deferred,
            loops: loops.iter().map(|&(position, _)| position).collect(),
            position: self.notes.get(inst).position,
        };
        self.serve(Task::Raise(raise), &values.iter().collect::<Vec<_>>(), None);
        if deferred {
            self.finish();
        } else {
            self.b.ret();
        }
    }

    pub fn print(&self, message: MessageId, values: &[Operand], to_stderr: bool) {
        let values = self.operands(values);
        self.serve(Task::Print { message, to_stderr }, &values.iter().collect::<Vec<_>>(), None);
    }
}
