//! Loads in which each lane reads from a place of its own.
//!
//! Reading 16 bytes in each lane and transposing them costs no more than reading one word, if only
//! that one is used. The other three are kept, since fields of a struct and elements of a row tend to
//! follow.

use std::array::from_fn;

use smallvec::SmallVec;

use super::exchange::Length;
use super::memory::Span;
use super::value::Val;
use super::{Emitter, Slow};
use crate::ir::{RegionId, Scalar};
use crate::native::lir::{Half, Read, Value, Width};

/// How many earlier reads are kept.
const MOST_KEPT: usize = 8;

/// The addresses of some lanes, but for a constant.
#[derive(Clone, Debug, PartialEq)]
struct Places {
    origin: Value,
    mask: Value,
    terms: Vec<SmallVec<[(Value, u32); 4]>>,
    steps: Vec<u32>,
}

/// Four consecutive words of each lane, which no store has overwritten since they were read.
#[derive(Clone, Debug)]
pub(super) struct Quad {
    region: RegionId,
    places: Places,
    first: i64,
    /// The parts of each word in turn.
    vectors: Vec<Value>,
}

/// The address of a lane, by its number in the gang.
pub(super) type Addresses<'a> = &'a dyn Fn(usize) -> Value;

impl Emitter<'_> {
    pub fn gathers(&self, span: &Span) -> bool {
        self.target.gathers() && span.bytes == 4 && !self.target.large
    }

    /// After a store to this region, or with `None` after what may have changed any.
    pub fn forget_reads(&self, region: Option<RegionId>) {
        let behind = |region| self.plan.kernel.behind(region);
        self.quads
            .borrow_mut()
            .retain(|quad| region.is_some_and(|it| behind(it) != behind(quad.region)));
    }

    /// The parts of each word of a span in turn. `read` gives those of a span of four words, which
    /// starts so many bytes into this one.
    pub fn by_quads(&self, span: &Span, read: impl Fn(&Span, i64) -> Vec<Value>) -> Vec<Value> {
        let (b, parts) = (self.b, self.parts().len());
        let sums: Vec<_> =
            self.low_words(&span.offset).into_iter().map(|it| b.as_sum(it)).collect();
        let ((origin, ahead), constant) = (b.split(span.origin), sums[0].constants[0]);
        let steps =
            sums.iter().flat_map(|it| &it.constants).map(|it| it.wrapping_sub(constant)).collect();
        let terms = sums.into_iter().map(|sum| sum.terms).collect();
        let places = Places { origin, mask: self.state.mask, terms, steps };
        let word = |unit: usize| {
            let at = ahead + i64::from(constant as i32) + 4 * unit as i64;
            let holds = |quad: &&Quad| {
                quad.places == places
                    && matches!(at - quad.first, 0 | 4 | 8 | 12)
                    && b.reaches(quad.vectors[0])
            };
            let kept = self.quads.borrow().iter().rfind(holds).cloned();
            let quad = kept.unwrap_or_else(|| {
                let origin = b.offset(span.origin, 4 * unit as i64);
                let vectors = read(
                    &Span { origin, offset: span.offset.clone(), units: 4, ..*span },
                    4 * unit as i64,
                );
                let quad = Quad { region: span.region, places: places.clone(), first: at, vectors };
                let mut quads = self.quads.borrow_mut();
                if quads.len() == MOST_KEPT {
                    quads.remove(0);
                }
                quads.push(quad.clone());
                quad
            });
            quad.vectors[(at - quad.first) as usize / 4 * parts..][..parts].to_vec()
        };
        (0..span.units).flat_map(word).collect()
    }

    /// A vector for each unit, from single reads for the `lanes` of one part.
    pub fn assemble_lanes(
        &self,
        span: &Span,
        part: usize,
        lanes: u32,
        address: Addresses<'_>,
    ) -> Vec<Value> {
        let b = self.b;
        let merged = |lanes: &mut dyn Iterator<Item = usize>, bytes: u8, offset: i64| {
            let read =
                |lane| b.load(Read::Splat(bytes), b.offset(address(part * b.words + lane), offset));
            let covered = |lane: usize| if bytes == 16 { 0xF << (lane & !3) } else { 1 << lane };
            let blend =
                |rest: Option<Value>, lane| {
                    let own = read(lane);
                    Some(rest.map_or(own, |rest| {
                        b.select(Width::Single, b.flags(covered(lane)), own, rest)
                    }))
                };
            lanes.fold(None, blend).unwrap_or(b.all(0))
        };
        let active = || (0..b.words).filter(move |lane| lanes >> lane & 1 == 1);
        if span.units != 4 {
            return (0..span.units)
                .map(|unit| merged(&mut active(), span.bytes, 4 * unit as i64))
                .collect();
        }
        let rows: [_; 4] =
            from_fn(|row| merged(&mut active().filter(|lane| lane % 4 == row), 16, 0));
        let word = |first: Half, second: Half| {
            let [upper, lower] =
                [0, 2].map(|row| b.unpack(Width::Single, first, rows[row], rows[row + 1]));
            b.unpack(Width::Double, second, upper, lower)
        };
        Half::BOTH
            .into_iter()
            .flat_map(|first| Half::BOTH.map(|second| word(first, second)))
            .collect()
    }

    /// For any offsets.
    pub fn gather(&self, span: &Span) -> Vec<Value> {
        let b = self.b;
        self.note_slow(Slow::Gather);
        if self.target.large
            || (b.is_cold() && !self.gathers(span) && span.units == 1 && self.parts().len() > 2)
        {
            return (0..span.units).flat_map(|unit| self.gather_in_a_loop(span, unit)).collect();
        }
        let by_instruction = self.gathers(span) && span.units < 4;
        // An inactive lane reads the start of the region, which some active lane shows to exist.
        let offsets = self.low_words(&span.offset).into_iter().zip(self.masks(self.state.mask));
        let offsets: Vec<_> = match b.as_constant(self.state.mask) {
            Some(_) if !by_instruction => offsets.map(|(offsets, _)| offsets).collect(),
            _ => offsets
                .map(|(offsets, on)| b.select(Width::Single, on, offsets, b.all(0)))
                .collect(),
        };
        if by_instruction {
            let unit = |unit| {
                let origin = b.offset(span.origin, 4 * unit as i64);
                offsets.iter().map(move |&offsets| b.gather(origin, offsets))
            };
            return (0..span.units).flat_map(unit).collect();
        }
        let place = self.stash(&Val::lanes(Scalar::U32, offsets));
        let address = |lane: usize| {
            b.add(span.origin, b.load(Read::Scalar(Scalar::U32), b.frame(place.offset + 4 * lane)))
        };
        let part = |part| {
            self.assemble_lanes(span, part, self.known_lanes(part).unwrap_or(u32::MAX), &address)
        };
        by_unit(&self.parts().map(part).collect::<Vec<_>>())
    }

    /// Slower, but short, and right for any offset.
    fn gather_in_a_loop(&self, span: &Span, unit: usize) -> Vec<Value> {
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
pub(super) fn by_unit(parts: &[Vec<Value>]) -> Vec<Value> {
    (0..parts[0].len()).flat_map(|unit| parts.iter().map(move |part| part[unit])).collect()
}
