//! Stores. None writes an inactive lane's bytes in global memory: another block may own them.

use super::exchange::Length;
use super::memory::Span;
use super::tracks::{Track, is_straight};
use super::value::{Line, Val};
use super::{Emitter, Slow};
use crate::ir::{Address, Scalar};
use crate::native::frame::OVERHANG;
use crate::native::lir::{Int, Read, Shift, Value, Width, Word, Write};

impl Emitter<'_> {
    pub fn store(&self, address: &Address, values: &[Val]) {
        let (b, types) = (self.b, values.iter().map(|val| val.ty));
        let spans = self.spans(address, types.clone().map(Scalar::bytes).sum());
        self.forget_reads(Some(address.region));
        let scalars: Option<Vec<_>> = values.iter().map(Val::as_uniform).collect();
        if let Some((scalars, places)) = scalars.zip(self.scalar_places(&spans, types)) {
            for ((ty, address), scalar) in places.into_iter().zip(scalars) {
                b.store(Write::Scalar(ty.bytes() as u8), address, scalar);
            }
            return;
        }
        let planes = self.pack(values);
        for (span, planes) in spans.iter().zip(planes.chunks(spans[0].units)) {
            let by_lane = || {
                self.store_lanes(span, planes, self.state.mask);
                Vec::new()
            };
            match self.track(span).and_then(|track| Some((self.orders(span, &track)?, track))) {
                Some((orders, track)) => {
                    let together = || {
                        self.store_track(span, planes, &track, &orders);
                        Vec::new()
                    };
                    b.either(track.holds, together, by_lane)
                }
                None => by_lane(),
            };
        }
    }

    /// For each part, its lanes in the order of their addresses, if their bytes then follow each other.
    fn orders(&self, span: &Span, track: &Track) -> Option<Vec<Vec<usize>>> {
        let is_near = track.width() + span.size() <= OVERHANG as i64;
        if !is_near && !is_straight(&track.steps, span.size()) {
            return None;
        }
        let order = |steps: &[i64]| {
            let mut lanes = Vec::from_iter(0..steps.len());
            tiny_sort::stable::sort_by_key(&mut lanes, |&lane| steps[lane]);
            is_straight(&Vec::from_iter(lanes.iter().map(|&lane| steps[lane])), span.size())
                .then_some(lanes)
        };
        track.steps.chunks(self.b.words).map(order).collect()
    }

    fn store_track(
        &self,
        span: &Span,
        planes: &[Vec<Value>],
        track: &Track,
        orders: &[Vec<usize>],
    ) {
        let (b, mask) = (self.b, self.state.mask);
        if !span.private && is_straight(&track.steps, span.size()) {
            self.note_stream(track.start, span.size());
        }
        if let Some(shorts) = self.in_short_lanes(span, track, &planes[0]) {
            let write = if span.bytes == 1 { Write::Bytes } else { Write::Vector(4) };
            for (vector, pair) in shorts.into_iter().zip(0..) {
                b.store(write, b.offset(track.start, track.steps[2 * pair * b.words]), vector);
            }
            return;
        }
        let sorted = |part: usize, words| b.permute(words, b.vector(|at| orders[part][at] as u32));
        let plane =
            |plane: &Vec<Value>| self.parts().map(|part| sorted(part, plane[part])).collect();
        let planes: Vec<Vec<_>> = planes.iter().map(plane).collect();
        let active = |(part, on): (usize, Value)| {
            let words = sorted(part, b.select(Width::Single, on, b.all(1), b.all(0)));
            b.below(b.all(0), words)
        };
        let mask = match orders.iter().all(|order| order.is_sorted()) {
            true => mask,
            false => {
                self.bits(&self.masks(mask).into_iter().enumerate().map(active).collect::<Vec<_>>())
            }
        };
        let first = |part: usize| track.steps[part * b.words + orders[part][0]];
        let starts: Vec<_> = self.parts().map(|part| b.offset(track.start, first(part))).collect();
        self.store_together(span, &planes, &starts, mask);
    }

    fn in_short_lanes(&self, span: &Span, track: &Track, words: &[Value]) -> Option<Vec<Value>> {
        let loads =
            self.short_loads.as_ref().filter(|_| self.has_short_lanes(span, track))?.borrow();
        words.as_chunks().0.iter().map(|&parts| loads.narrowed(self.b, parts)).collect()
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

    /// For the lanes in `mask`, whose bytes follow each other from the start of their part.
    fn store_together(&self, span: &Span, planes: &[Vec<Value>], starts: &[Value], mask: Value) {
        let (b, address) = (self.b, |part: usize| starts[part]);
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
        let singly = |part: usize, lanes: Value| {
            let first = b.offset(address(part), -span.size() * (part * b.words) as i64);
            let offset = Val::line(Scalar::U64, Line { base: b.constant(0), stride: span.size() });
            self.store_lanes(&Span { origin: first, offset, ..*span }, planes, lanes);
        };
        let of_part =
            |part: usize| b.int_by(Int::And, mask, ((1 << b.words) - 1) << (part * b.words));
        if b.as_constant(mask).is_some() {
            for part in self.parts() {
                match b.as_constant(of_part(part)).map_or(0, i64::count_ones) as usize {
                    0 => {}
                    lanes if lanes == b.words => whole(part),
                    _ if vectorized => partial(part),
                    _ => singly(part, of_part(part)),
                }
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
                    self.parts().for_each(|part| {
                        let some = || {
                            singly(part, of_part(part));
                            Vec::new()
                        };
                        b.either(b.equals(of_part(part), 0), Vec::new, some);
                    });
                }
                Vec::new()
            };
            b.either(b.equals(mask, (1 << self.gangs.lanes) - 1), all, some);
        }
    }

    fn store_lanes(&self, span: &Span, planes: &[Vec<Value>], lanes: Value) {
        let b = self.b;
        if span.offset.as_uniform().is_none()
            && b.as_constant(lanes).is_none_or(|it| it.count_ones() > 1)
        {
            self.note_slow(Slow::Scatter);
        }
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
