//! Stores. None writes an inactive lane's bytes in global memory: another block may own them.

use super::Emitter;
use super::exchange::Length;
use super::memory::{Span, with_offsets};
use super::value::{Guess, Val};
use crate::backend::native::frame::OVERHANG;
use crate::backend::native::lir::{Read, Shift, Value, Width, Word, Write};
use crate::ir::{Address, Scalar};

impl Emitter<'_> {
    pub fn store(&self, address: &Address, values: &[Val]) {
        let (b, types) = (self.b, values.iter().map(|val| val.ty));
        let spans = self.spans(address, types.clone().map(Scalar::bytes).sum());
        let scalars: Option<Vec<_>> = values.iter().map(Val::as_uniform).collect();
        if let (Some(offset), Some(scalars)) = (spans[0].offset.as_uniform(), scalars) {
            let start = b.add(spans[0].origin, offset);
            for ((ty, at), scalar) in with_offsets(types).zip(scalars) {
                b.store(Write::Scalar(ty.bytes() as u8), b.offset(start, at as i64), scalar);
            }
            return;
        }
        let planes = self.pack(values);
        for (span, planes) in spans.iter().zip(planes.chunks(spans[0].units)) {
            let by_lane = |lanes| {
                self.store_lanes(span, planes, lanes);
                Vec::new()
            };
            match self.track(span).filter(|guess| guess.line.stride == span.size()) {
                Some(Guess { holds, line }) => {
                    let together = || {
                        self.store_together(span, planes, line.base);
                        Vec::new()
                    };
                    b.either(holds, together, || by_lane(self.state.mask))
                }
                None => by_lane(self.state.mask),
            };
        }
    }

    /// The planes of words that consecutive values make up in memory.
    fn pack(&self, values: &[Val]) -> Vec<Vec<Value>> {
        let (b, ty) = (self.b, values[0].ty);
        let planes: Vec<_> = values.iter().flat_map(|val| self.planes(val)).collect();
        if ty.bytes() >= 4 || values.len() == 1 {
            return planes;
        }
        let word = |fields: &[Vec<Value>], part: usize| {
            fields.iter().zip(0..).fold(b.all(0), |word, (field, at)| {
                let field = self.wrap(ty.unsigned(), field[part]);
                b.word(Word::Or, word, b.shift(Shift::Left, field, at * ty.bits()))
            })
        };
        let plane = |fields| self.parts().map(|part| word(fields, part)).collect();
        planes.chunks(4 / ty.bytes()).map(plane).collect()
    }

    /// For lanes whose bytes follow each other from `start`.
    fn store_together(&self, span: &Span, planes: &[Vec<Value>], start: Value) {
        let (b, mask) = (self.b, self.state.mask);
        if !span.private {
            self.note_stream(start, span.size());
        }
        let part_bytes = span.size() * b.words as i64;
        let address = |part: usize| b.offset(start, part_bytes * part as i64);
        let whole = |part: usize| {
            let vectors =
                self.interleave(&planes.iter().map(|plane| plane[part]).collect::<Vec<_>>());
            for (vector, at) in vectors.into_iter().zip(0..) {
                let address = b.offset(address(part), 4 * b.words as i64 * at);
                b.store(Write::Vector(span.bytes), address, vector);
            }
        };
        let blends = span.private && span.units == 1 && span.size() * 32 <= OVERHANG as i64;
        let masks = self.target.masks_stores() && span.size() == 4;
        let partial = |part: usize| {
            let (on, vector) = (self.masks(mask)[part], planes[0][part]);
            if blends && !self.target.masks_stores_fast() || !masks {
                let old = b.load(Read::Vector(span.bytes), address(part));
                let new = b.select(Width::Single, on, vector, old);
                b.store(Write::Vector(span.bytes), address(part), new);
            } else {
                b.store_masked(address(part), vector, on);
            }
        };
        let vectorized = blends || (masks && self.target.masks_stores_fast());
        if b.as_constant(mask).is_some() {
            let mut rest = 0;
            for part in self.parts() {
                match self.known_lanes(part).unwrap_or(0) {
                    0 => {}
                    lanes if lanes.count_ones() as usize == b.words => whole(part),
                    _ if vectorized => partial(part),
                    lanes => rest |= i64::from(lanes) << (part * b.words),
                }
            }
            if rest != 0 {
                self.store_lanes(span, planes, b.constant(rest));
            }
        } else if vectorized {
            self.parts().for_each(partial);
        } else {
            let all = || {
                self.parts().for_each(whole);
                Vec::new()
            };
            let some = || {
                if masks {
                    self.parts().for_each(partial)
                } else {
                    self.store_lanes(span, planes, mask)
                }
                Vec::new()
            };
            b.either(b.equals(mask, (1 << self.gangs.lanes) - 1), all, some);
        }
    }

    fn store_lanes(&self, span: &Span, planes: &[Vec<Value>], lanes: Value) {
        let b = self.b;
        let mut operands = vec![self.short_offset(span)];
        operands.extend(planes.iter().map(|plane| Val::lanes(Scalar::U32, plane.iter().copied())));
        let write = |own: &[Val]| {
            let start = b.add(span.origin, own[0].as_uniform()?);
            for (word, unit) in own[1..].iter().zip(0..) {
                b.store(Write::Scalar(span.bytes), b.offset(start, 4 * unit), word.as_uniform()?);
            }
            None
        };
        self.each_lane(lanes, Length::Short, &operands.iter().collect::<Vec<_>>(), None, &write);
    }
}
