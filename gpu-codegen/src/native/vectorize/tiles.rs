//! The steps of tensor cores. In a kernel that has any, a gang is a warp.

use super::Emitter;
use super::exchange::Length;
use super::gangs::WARP;
use super::value::{Line, Val};
use crate::ir::{Address, MatrixFormat, Scalar, UnitCall, UnitOp, matrix};
use crate::native::frame::{Packing, Slot};
use crate::native::lir::{Odds, Read, Relation, Shift, Value, Word, Write};
use crate::native::services::{Service, Task};
use crate::native::tensor::Area;

/// What a lane reads in a `LoadTile`.
const ROW_BYTES: usize = 16;

impl Emitter<'_> {
    /// Gives whether any lane can get past it.
    pub fn unit(&mut self, call: &UnitCall) -> bool {
        let whole = self.b.equals(self.state.mask, u32::MAX.into());
        if !self.require(whole, Task::PartOfWarp(self.site.get()), &[]) {
            return false;
        }
        self.state.mask = self.b.constant(u32::MAX.into());
        let values = self.operands(&call.values);
        let results = match (call.op, &call.access) {
            (UnitOp::Multiply { format, sparse }, _) => self.multiply(format, sparse, &values),
            (UnitOp::LoadTile { transposed }, Some(access)) => {
                self.load_tile(&access.address, transposed)
            }
            (UnitOp::SameTile, _) => return self.require_same(&values),
            (op, _) => unreachable!("{op:?} is not in an adapted kernel that runs in lockstep"),
        };
        call.dsts.iter().zip(results).for_each(|(&dst, val)| self.set(dst, val));
        true
    }

    /// Unless the scalar `holds`, a service raises a fault.
    fn require(&self, holds: Value, fault: Task, operands: &[&Val]) -> bool {
        let b = self.b;
        let [passed, failed] = b.fork(holds, Odds::Mostly);
        if let Some(failed) = failed {
            b.switch(failed);
            self.serve(fault, operands, None);
            b.ret();
        }
        passed.inspect(|&block| b.switch(block)).is_some()
    }

    fn require_same(&self, values: &[Val]) -> bool {
        let (b, mut same) = (self.b, self.b.constant(1));
        let varying = values.iter().filter(|val| val.as_uniform().is_none());
        for plane in varying.flat_map(|val| self.planes(val)) {
            let first = b.permute(plane[0], b.all(0));
            let equal = |&part: &Value| b.compare(Relation::Equal, part, first);
            same = b.and(same, self.in_all_lanes(&plane.iter().map(equal).collect::<Vec<_>>()));
        }
        self.require(same, Task::SeveralTiles(self.site.get()), &Vec::from_iter(values))
    }

    fn area(&self) -> Area {
        *self.tensor_area.get_or_init(|| Area::reserve(&mut self.layout.borrow_mut()))
    }

    fn multiply(&self, format: MatrixFormat, sparse: bool, values: &[Val]) -> Vec<Val> {
        let (area, sums) = (self.area(), &values[values.len() - 8..]);
        let place = |(number, val): (usize, &Val)| {
            let packing = if val.ty == Scalar::F64 { Packing::Doubles } else { Packing::Words };
            Slot { ty: val.ty, offset: area.place(number), packing }
        };
        let places: Vec<_> = values.iter().chain(sums).enumerate().map(place).collect();
        values.iter().zip(&places).for_each(|(val, &place)| self.put(place, &self.vectors(val)));
        let slow = self.slow_cell(super::Slow::Product);
        let task = Task::Multiply { format, sparse, area, slow };
        self.call(Service { task, operands: places.clone(), result: None });
        places[values.len()..].iter().map(|&place| self.fetch(place)).collect()
    }

    /// The lanes' rows, one after the other, are the four words of all lanes.
    fn load_tile(&self, address: &Address, transposed: bool) -> Vec<Val> {
        let (b, rows) = (self.b, self.b.frame(self.area().place(0)));
        let span = self.spans(address, ROW_BYTES).swap_remove(0);
        let target = Val::line(Scalar::U64, Line { base: rows, stride: ROW_BYTES as i64 });
        let copy = |own: &[Val]| {
            let (from, to) = (b.add(span.origin, own[0].as_uniform()?), own[1].as_uniform()?);
            for at in [0, 8] {
                let bytes = b.load(Read::Scalar(Scalar::U64), b.offset(from, at));
                b.store(Write::Scalar(8), b.offset(to, at), bytes);
            }
            None
        };
        let operands = [&self.short_offset(&span), &target];
        self.each_lane(self.state.mask, Length::Long, &operands, None, &copy);
        let word = |word: usize| {
            let part = |part: usize| {
                b.load(Read::Vector(4), b.offset(rows, 4 * (word * WARP + part * b.words) as i64))
            };
            let plain: Vec<_> = self.parts().map(part).collect();
            Val::lanes(Scalar::U32, if transposed { self.transposed(&plain) } else { plain })
        };
        (0..4).map(word).collect()
    }

    /// For eight rows of eight 16-bit numbers.
    fn transposed(&self, words: &[Value]) -> Vec<Value> {
        let b = self.b;
        let part = |part: usize| {
            let [low, high] = [0, 1].map(|half| {
                let byte = |lane| {
                    let (reader, offset) = matrix::tile_source(true, lane, 0, half);
                    (reader * ROW_BYTES + offset) as u32
                };
                let word = self.pick_lanes(words, self.per_lane(part, |lane| byte(lane) / 4));
                let shift = self.per_lane(part, |lane| byte(lane) % 4 * 8);
                b.word(Word::Shift(Shift::Right), word, shift)
            });
            b.word(Word::Or, b.word_by(Word::And, low, 0xFFFF), b.shift(Shift::Left, high, 16))
        };
        self.parts().map(part).collect()
    }
}
