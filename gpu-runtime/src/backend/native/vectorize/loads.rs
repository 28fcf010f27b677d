//! Loads: of one scalar, of whole vectors, or lane by lane.

use super::Emitter;
use super::exchange::Length;
use super::memory::{Span, with_offsets};
use super::value::{Guess, Line, Val};
use crate::backend::native::frame::OVERHANG;
use crate::backend::native::lir::{Read, Shift, Value, Width};
use crate::ir::{Address, Scalar};

impl Emitter<'_> {
    /// Reads consecutive values. If they differ in type, each has at least four bytes.
    pub fn load(&self, address: &Address, types: &[Scalar]) -> Vec<Val> {
        let b = self.b;
        let spans = self.spans(address, types.iter().map(|ty| ty.bytes()).sum());
        let fields = with_offsets(types.iter().copied());
        if let Some(offset) = spans[0].offset.as_uniform() {
            let start = b.add(spans[0].origin, offset);
            return fields
                .map(|(ty, at)| self.load_scalar(ty, b.offset(start, at as i64)))
                .collect();
        }
        let vectors: Vec<_> = spans.iter().flat_map(|span| self.load_span(span)).collect();
        let planes: Vec<_> = vectors.chunks(self.parts().len()).map(<[_]>::to_vec).collect();
        let each = |(ty, at): (Scalar, usize)| {
            if ty.bytes() >= 4 {
                return self.of_planes(ty, &planes[at / 4..][..ty.bytes() / 4]);
            }
            let stored = if ty == Scalar::Bool { Scalar::U8 } else { ty };
            let field = |&word| self.wrap(stored, b.shift(Shift::Right, word, 8 * (at % 4) as u32));
            self.of_planes(ty, &[planes[at / 4].iter().map(field).collect()])
        };
        fields.map(each).collect()
    }

    pub fn load_scalar(&self, ty: Scalar, address: Value) -> Val {
        let b = self.b;
        let scalar = match ty {
            Scalar::Bool => b.not(b.equals(b.load(Read::Scalar(Scalar::U8), address), 0)),
            Scalar::F32 | Scalar::F64 => {
                b.first(Width::of(ty), b.load(Read::Splat(ty.bytes() as u8), address))
            }
            _ => b.load(Read::Scalar(ty), address),
        };
        Val::uniform(ty, scalar)
    }

    /// The parts of each unit in turn. Bits past a unit's own may be set.
    fn load_span(&self, span: &Span) -> Vec<Value> {
        let known = self.b.as_constant(self.state.mask).is_some();
        // Inactive lanes are read too, which is safe only near an active one.
        let near = known || span.size() * self.gangs.lanes as i64 <= OVERHANG as i64;
        let direct = |&Guess { line, .. }: &Guess| match line.stride {
            0 => true,
            stride if stride == span.size() => near,
            _ => known && !self.gathers(span),
        };
        match self.track(span).filter(direct) {
            Some(Guess { holds, line }) => {
                self.b.either(holds, || self.load_line(span, line), || self.load_lanes(span))
            }
            None => self.load_lanes(span),
        }
    }

    fn gathers(&self, span: &Span) -> bool {
        self.target.gathers() && span.bytes == 4 && !self.target.large
    }

    fn load_line(&self, span: &Span, Line { base, stride }: Line) -> Vec<Value> {
        let (b, words) = (self.b, self.b.words as i64);
        if !span.private && stride == span.size() {
            self.note_stream(base, stride);
        }
        let part = |part: usize| {
            let start = b.offset(base, stride * words * part as i64);
            let lanes = self.known_lanes(part).unwrap_or(u32::MAX);
            let near = lanes != 0 && stride * words <= OVERHANG as i64;
            if stride == span.size() && (near || lanes.count_ones() as usize >= b.words) {
                let vector =
                    |at| b.load(Read::Vector(span.bytes), b.offset(start, 4 * words * at as i64));
                return self.deinterleave(&(0..span.units).map(vector).collect::<Vec<_>>());
            }
            let lanes = if stride == 0 { 1 } else { lanes };
            self.assemble_lanes(span, lanes, &|lane| b.offset(start, stride * lane as i64))
        };
        by_unit(&self.parts().map(part).collect::<Vec<_>>())
    }

    /// A vector for each unit, put together from single reads for the `lanes` of one part.
    fn assemble_lanes(
        &self,
        span: &Span,
        lanes: u32,
        address: &dyn Fn(usize) -> Value,
    ) -> Vec<Value> {
        let b = self.b;
        let mut vectors = vec![None; span.units];
        for lane in (0..b.words).filter(|lane| lanes >> lane & 1 == 1) {
            let start = address(lane);
            for (unit, vector) in vectors.iter_mut().enumerate() {
                let read = b.load(Read::Splat(span.bytes), b.offset(start, 4 * unit as i64));
                let blend = |rest| b.select(Width::Single, b.flags(1 << lane), read, rest);
                *vector = Some(vector.map_or(read, blend));
            }
        }
        vectors.into_iter().map(|vector| vector.unwrap_or(b.all(0))).collect()
    }

    fn load_lanes(&self, span: &Span) -> Vec<Value> {
        let b = self.b;
        if self.target.large
            || (b.is_cold() && !self.gathers(span) && span.units == 1 && self.parts().len() > 2)
        {
            return (0..span.units).flat_map(|unit| self.load_in_a_loop(span, unit)).collect();
        }
        // An inactive lane reads the start of the region, which some active lane shows to exist.
        let offsets = self.low_words(&span.offset).into_iter().zip(self.masks(self.state.mask));
        let offsets: Vec<_> = match b.as_constant(self.state.mask) {
            Some(_) if !self.gathers(span) => offsets.map(|(offsets, _)| offsets).collect(),
            _ => offsets
                .map(|(offsets, on)| b.select(Width::Single, on, offsets, b.all(0)))
                .collect(),
        };
        if self.gathers(span) {
            let unit = |unit| {
                let origin = b.offset(span.origin, 4 * unit as i64);
                offsets.iter().map(move |&offsets| b.gather(origin, offsets))
            };
            return (0..span.units).flat_map(unit).collect();
        }
        let place = self.stash(&Val::lanes(Scalar::U32, offsets));
        let part = |part: usize| {
            self.assemble_lanes(span, self.known_lanes(part).unwrap_or(u32::MAX), &|lane| {
                let cell = b.frame(place.offset + 4 * (part * b.words + lane));
                b.add(span.origin, b.load(Read::Scalar(Scalar::U32), cell))
            })
        };
        by_unit(&self.parts().map(part).collect::<Vec<_>>())
    }

    /// Slower, but short, and right for any offset.
    fn load_in_a_loop(&self, span: &Span, unit: usize) -> Vec<Value> {
        let (b, ty) = (self.b, span.unit());
        let origin = b.offset(span.origin, 4 * unit as i64);
        let read =
            |offset: &[Val]| Some(self.load_scalar(ty, b.add(origin, offset[0].as_uniform()?)));
        let offset = self.short_offset(span);
        let lanes = self.each_lane(self.state.mask, Length::Long, &[&offset], Some(ty), &read);
        self.vectors(&lanes.expect("it has a result"))
    }
}

/// From the units of each part to the parts of each unit.
fn by_unit(parts: &[Vec<Value>]) -> Vec<Value> {
    (0..parts[0].len()).flat_map(|unit| parts.iter().map(move |part| part[unit])).collect()
}
