//! Passes lanes through the frame: to services in Rust, and to scalar code that runs for each.

use super::value::{Form, Line, Val, is_wide};
use super::{Emitter, Slow};
use crate::ir::Scalar;
use crate::native::frame::{self, HIGH_WORDS, PLACE_BYTES, Packing, Slot};
use crate::native::lir::{Count, Int, Odds, Op, Read, Shift, Value, Width, Write};
use crate::native::services::{Computation, Service, Task};

/// Whether the code for one lane is short enough to be repeated for each.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    Short,
    Long,
}

impl Emitter<'_> {
    pub fn reserve(&self, bytes: usize) -> usize {
        self.layout.borrow_mut().reserve(bytes)
    }

    pub fn cell(&self, offset: usize) -> Value {
        self.b.load(Read::Scalar(Scalar::U64), self.b.frame(offset))
    }

    pub fn set_cell(&self, offset: usize, value: Value) {
        self.b.store(Write::Scalar(8), self.b.frame(offset), value);
    }

    /// A place that lasts until the next statement.
    fn place(&self, ty: Scalar, packing: Packing) -> Slot {
        let taken = self.temporaries_taken.replace(self.temporaries_taken.get() + 1);
        let mut all = self.temporaries.borrow_mut();
        if taken == all.len() {
            all.push(self.reserve(PLACE_BYTES));
        }
        Slot { ty, offset: all[taken], packing }
    }

    pub fn place_for_lanes(&self, ty: Scalar) -> Slot {
        let packing = match ty {
            Scalar::Bool => Packing::Bits,
            Scalar::F64 => Packing::Doubles,
            Scalar::I64 | Scalar::U64 => Packing::Pairs,
            _ => Packing::Words,
        };
        self.place(ty, packing)
    }

    /// The addresses of a place's vectors.
    fn addresses(&self, place: Slot) -> Vec<Value> {
        let (parts, vector) = (self.parts().len(), 4 * self.b.words);
        let offset = |at: usize| match place.packing {
            Packing::Pairs => at % parts * vector + at / parts * HIGH_WORDS,
            _ => at * vector,
        };
        let count = parts * place.ty.bytes().div_ceil(4);
        (0..count).map(|at| self.b.frame(place.offset + offset(at))).collect()
    }

    pub fn stash(&self, val: &Val) -> Slot {
        let vectors = match &val.form {
            Form::Line(Line { base, stride }) => {
                let place = self.place(val.ty, Packing::Line(*stride));
                self.set_cell(place.offset, *base);
                return place;
            }
            Form::Lanes(vectors) => vectors,
        };
        let place = self.place_for_lanes(val.ty);
        self.put(place, vectors);
        place
    }

    pub fn put(&self, place: Slot, vectors: &[Value]) {
        if place.packing == Packing::Bits {
            self.set_cell(place.offset, self.bits(vectors));
        } else {
            for (address, &vector) in self.addresses(place).into_iter().zip(vectors) {
                self.b.store(Write::Vector(4), address, vector);
            }
        }
    }

    pub fn fetch(&self, place: Slot) -> Val {
        let vector = |address| self.b.load(Read::Vector(4), address);
        match place.packing {
            Packing::Line(stride) => {
                Val::line(place.ty, Line { base: self.cell(place.offset), stride })
            }
            Packing::Bits => Val::lanes(place.ty, self.masks(self.cell(place.offset))),
            _ => Val::lanes(place.ty, self.addresses(place).into_iter().map(vector)),
        }
    }

    /// Calls into Rust for the active lanes. A result is uniform if the operands are.
    pub fn serve(&self, task: Task, operands: &[&Val], result: Option<Scalar>) -> Option<Val> {
        let b = self.b;
        let uniform = matches!(task, Task::Compute(_))
            && operands.iter().all(|val| val.as_uniform().is_some());
        self.set_cell(frame::LANES, if uniform { b.constant(1) } else { self.state.mask });
        self.set_cell(
            frame::FIRST_THREAD,
            b.add(self.gang.first, self.gang.lane.unwrap_or(b.constant(0))),
        );
        let operands = operands.iter().map(|val| self.stash(val)).collect();
        let place =
            |ty| if uniform { self.place(ty, Packing::Line(0)) } else { self.place_for_lanes(ty) };
        let result = result.map(place);
        self.call(Service { task, operands, result });
        result.map(|place| self.fetch(place))
    }

    pub fn call(&self, service: Service) {
        let mut services = self.services.borrow_mut();
        self.b.effect(Op::Call(services.len() as u32));
        services.push(service);
    }

    pub fn compute(&self, computation: Computation, operands: &[&Val], ty: Scalar) -> Val {
        self.note_slow(Slow::Call);
        self.serve(Task::Compute(computation), operands, Some(ty)).expect("it has a result")
    }

    /// The value of `usual` if `holds` is true in all active lanes, else that of `rare`.
    pub fn guarded(
        &self,
        holds: &[Value],
        usual: impl FnOnce() -> Val,
        rare: impl FnOnce() -> Val,
    ) -> Val {
        let b = self.b;
        let [then, otherwise] = b.fork(self.in_all_lanes(holds), Odds::Mostly);
        let within = |block, make: Box<dyn FnOnce() -> Val + '_>| {
            b.switch(block);
            let val = make();
            (b.current(), val)
        };
        let usual = then.map(|block| within(block, Box::new(usual)));
        let rare = otherwise.map(|block| within(block, Box::new(rare)));
        let (from, vals): (Vec<_>, Vec<_>) = usual.into_iter().chain(rare).unzip();
        b.join(&from);
        self.merge_vals(&from, &vals.iter().map(Some).collect::<Vec<_>>())
    }

    /// Runs `body` for each lane in `lanes`, the lowest first, on that lane's `operands` as uniform
    /// values. Some lane must be in `lanes`. If there is a `result`, it is what `body` gives.
    pub fn each_lane(
        &self,
        lanes: Value,
        length: Length,
        operands: &[&Val],
        result: Option<Scalar>,
        body: &dyn Fn(&[Val]) -> Option<Val>,
    ) -> Option<Val> {
        let b = self.b;
        let stashed = |val: &&Val| matches!(val.form, Form::Lanes(_)).then(|| self.stash(val));
        let places: Vec<_> = operands.iter().map(stashed).collect();
        let result = result.map(|ty| self.place_for_lanes(ty));
        let run = |lane: Value| {
            let own = |(val, place): (&&Val, &Option<Slot>)| self.lane_of(val, *place, lane);
            let given = body(&operands.iter().zip(&places).map(own).collect::<Vec<_>>());
            if let (Some(place), Some(scalar)) = (result, given.and_then(|val| val.as_uniform())) {
                self.set_lane(place, lane, scalar);
            }
        };
        match b.as_constant(lanes) {
            Some(bits) if bits.count_ones() == 1 || (length == Length::Short && !b.is_cold()) => {
                (0..32).filter(|lane| bits >> lane & 1 == 1).for_each(|lane| run(b.constant(lane)));
            }
            _ => {
                let left = b.open_loop(&[lanes])[0];
                run(b.count(Count::TrailingZeros, left));
                let left = b.and(left, b.offset(left, -1));
                b.close_loop_while(b.not(b.equals(left, 0)), &[left]);
            }
        }
        result.map(|place| self.fetch(place))
    }

    pub fn element(&self, place: Slot, lane: Value) -> Value {
        let bytes = if place.packing == Packing::Doubles { 8 } else { 4 };
        self.b.add(self.b.frame(place.offset), self.b.scale(lane, bytes))
    }

    /// One lane of a value, which is at `place` unless it is a line.
    pub fn lane_of(&self, val: &Val, place: Option<Slot>, lane: Value) -> Val {
        let (b, ty) = (self.b, val.ty);
        let read = |ty, address| b.load(Read::Scalar(ty), address);
        let scalar = match (&val.form, place) {
            (Form::Line(Line { base, stride: 0 }), _) => *base,
            (Form::Line(Line { base, stride }), _) => {
                b.extend(ty, b.add(*base, b.scale(lane, *stride)))
            }
            (_, Some(place)) if ty == Scalar::Bool => b.int_by(
                Int::And,
                b.int(Int::Shift(Shift::Right), self.cell(place.offset), lane),
                1,
            ),
            (_, Some(place)) if is_wide(ty) => {
                let low = self.element(place, lane);
                let high = read(Scalar::U32, b.offset(low, HIGH_WORDS as i64));
                b.or(read(Scalar::U32, low), b.scale(high, 1 << 32))
            }
            (_, Some(place)) if ty.is_float() => {
                let address = self.element(place, lane);
                b.first(Width::of(ty), b.load(Read::Splat(ty.bytes() as u8), address))
            }
            (_, Some(place)) => read(ty, self.element(place, lane)),
            (Form::Lanes(_), None) => unreachable!("lanes are stashed"),
        };
        Val::uniform(ty, scalar)
    }

    pub fn set_lane(&self, place: Slot, lane: Value, scalar: Value) {
        let (b, address) = (self.b, self.element(place, lane));
        b.store(
            Write::Scalar(if place.packing == Packing::Doubles { 8 } else { 4 }),
            address,
            scalar,
        );
        if place.packing == Packing::Pairs {
            let high = b.int_by(Int::Shift(Shift::Right), scalar, 32);
            b.store(Write::Scalar(4), b.offset(address, HIGH_WORDS as i64), high);
        }
    }
}
