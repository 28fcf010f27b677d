//! Loads: of one scalar, of whole vectors, or of vectors that are then permuted.

use super::gathers::by_unit;
use super::memory::{Span, with_offsets};
use super::tracks::{Track, is_straight};
use super::value::Val;
use super::{Emitter, Slow};
use crate::ir::{Address, Scalar, Space};
use crate::native::frame::{FARTHEST_OVERHANG, OVERHANG};
use crate::native::lir::{Count, Int, Logic, Read, Relation, Shift, Value, Width, Word};

/// The most vectors that are read and permuted for one part.
const MOST_WINDOWS: usize = 3;

/// How the lanes of one part are read, if they follow a track.
#[derive(Clone, Debug, PartialEq)]
enum Reading {
    /// All are at this step, or none is active.
    Same(Option<i64>),
    /// Their bytes follow each other.
    Consecutive,
    /// From the vectors that start at these steps, and have an element every so many bytes.
    Windows(Vec<i64>, u8),
    Apart,
}

impl Emitter<'_> {
    /// Reads consecutive values. If they differ in type, each has at least four bytes.
    pub fn load(&self, address: &Address, types: &[Scalar]) -> Vec<Val> {
        let b = self.b;
        let spans = self.spans(address, types.iter().map(|ty| ty.bytes()).sum());
        if let Space::Table(table) = &self.plan.kernel.region(address.region).space
            && let Some(start) = self.as_constant(&spans[0].offset)
        {
            let entry = |(ty, at): (Scalar, usize)| {
                let bytes = table.iter().skip((start as usize).saturating_add(at)).take(ty.bytes());
                self.constant(ty, bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            };
            return with_offsets(types.iter().copied()).map(entry).collect();
        }
        if let Some(places) = self.scalar_places(&spans, types.iter().copied()) {
            return places.into_iter().map(|(ty, address)| self.load_scalar(ty, address)).collect();
        }
        let fields = with_offsets(types.iter().copied());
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
        fields.map(|field| self.settle(each(field), &[&spans[0].offset])).collect()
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
        let b = self.b;
        let tracked = self.track(span).and_then(|track| {
            let readings: Vec<_> = self.parts().map(|it| self.reading(span, &track, it)).collect();
            self.may_read(span, &track, &readings).then_some((track, readings))
        });
        // `part` starts so many bytes into the span.
        let read = |part: &Span, ahead: i64| match &tracked {
            Some((track, readings)) => {
                let track = Track { start: b.offset(track.start, ahead), ..track.clone() };
                b.either(
                    track.holds,
                    || self.load_track(part, &track, readings),
                    || self.load_broken_track(part, &track, readings),
                )
            }
            None => self.gather(part),
        };
        let is_apart = match &tracked {
            Some((_, readings)) => {
                readings.contains(&Reading::Apart)
                    && readings.iter().all(|it| matches!(it, Reading::Apart | Reading::Same(_)))
            }
            None => !self.gathers(span) || span.units > 2,
        };
        if is_apart && span.bytes == 4 && !b.is_cold() && !self.target.large {
            self.by_quads(span, read)
        } else {
            read(span, 0)
        }
    }

    /// For lanes that have left their track. Mostly a row has ended among them, and they follow it
    /// from two starts: that of the first active lane, and that of the last.
    fn load_broken_track(&self, span: &Span, track: &Track, readings: &[Reading]) -> Vec<Value> {
        let (b, mask, stride) = (self.b, self.state.mask, track.steps[1]);
        let is_plain = |it: &Reading| matches!(it, Reading::Consecutive | Reading::Same(_));
        let is_near = track.width() + span.size() <= OVERHANG as i64;
        if self.target.large || !is_near || !readings.iter().all(is_plain) {
            return self.gather(span);
        }
        let offsets = self.low_words(&span.offset);
        let place = self.stash(&Val::lanes(Scalar::U32, offsets.clone()));
        let last = b.int_by(Int::Xor, b.count(Count::LeadingZeros, mask), 63);
        let starts = [b.count(Count::TrailingZeros, mask), last].map(|lane| {
            let own = b.load(Read::Scalar(Scalar::U32), self.element(place, lane));
            b.add(own, b.scale(lane, -stride))
        });
        let [early, late] = starts.map(|start| {
            let follows = |(part, &own): (usize, &Value)| {
                let back =
                    b.word(Word::Sub, own, self.per_lane(part, |lane| track.steps[lane] as u32));
                b.compare(Relation::Equal, back, b.splat(Width::Single, start))
            };
            Vec::from_iter(offsets.iter().enumerate().map(follows))
        });
        let either = early.iter().zip(&late).map(|(&x, &y)| b.logic(Logic::Or, x, y));
        let from_both = || {
            let [first, second] = starts.map(|start| {
                let track = Track { start: b.add(span.origin, start), ..track.clone() };
                if !span.private && stride > 0 {
                    // The next gang or block mostly goes on along the row.
                    b.prefetch(b.offset(track.start, 2 * stride * self.gangs.lanes as i64));
                }
                self.read_track(span, &track, readings)
            });
            let sides = early.iter().cycle().zip(first.into_iter().zip(second));
            sides.map(|(&on, (x, y))| b.select(Width::Single, on, x, y)).collect()
        };
        b.either(self.in_all_lanes(&Vec::from_iter(either)), from_both, || self.gather(span))
    }

    /// The lanes of a part that are read, each with its step.
    fn read_lanes(&self, track: &Track, part: usize) -> impl Iterator<Item = (usize, i64)> {
        let (words, lanes) = (self.b.words, self.known_lanes(part).unwrap_or(u32::MAX));
        let steps = track.steps[part * words..][..words].iter().copied();
        steps.enumerate().filter(move |(lane, _)| lanes >> lane & 1 == 1)
    }

    fn reading(&self, span: &Span, track: &Track, part: usize) -> Reading {
        let words = self.b.words;
        let mut steps: Vec<_> = self.read_lanes(track, part).map(|(_, step)| step).collect();
        let is_whole = steps.len() == words || span.size() * words as i64 <= OVERHANG as i64;
        tiny_sort::stable::sort(&mut steps);
        steps.dedup();
        if !steps.is_empty()
            && is_whole
            && is_straight(&track.steps[part * words..][..words], span.size())
        {
            return Reading::Consecutive;
        }
        if steps.len() < 2 {
            return Reading::Same(steps.first().copied());
        }
        let is_spaced = |bytes: i64| steps.iter().all(|step| (step - steps[0]) % bytes == 0);
        let Some(grain) = [4, span.bytes].into_iter().find(|&it| is_spaced(it.into())) else {
            return Reading::Apart;
        };
        steps.dedup_by(|step, start| *step - *start < i64::from(grain) * words as i64);
        let is_cheaper = span.units == 1 && steps.len() <= MOST_WINDOWS.min(words / 2);
        if is_cheaper { Reading::Windows(steps, grain) } else { Reading::Apart }
    }

    /// Unless the active lanes are known, all are read, which is safe only near an active one.
    fn may_read(&self, span: &Span, track: &Track, readings: &[Reading]) -> bool {
        let is_exact = |it: &Reading| matches!(it, Reading::Consecutive | Reading::Same(_));
        let beyond = if readings.iter().all(is_exact) { 0 } else { 4 * self.b.words as i64 };
        let reach = (track.width() + span.size() + beyond) as usize;
        if self.b.as_constant(self.state.mask).is_some() || reach <= OVERHANG {
            return true;
        }
        let fits = span.private && reach <= FARTHEST_OVERHANG;
        self.overhang.update(|so_far| if fits { so_far.max(reach) } else { so_far });
        fits
    }

    fn load_track(&self, span: &Span, track: &Track, readings: &[Reading]) -> Vec<Value> {
        if !span.private && is_straight(&track.steps, span.size()) {
            self.note_stream(track.start, span.size());
        }
        if readings.contains(&Reading::Apart) {
            self.note_slow(Slow::Strided);
        }
        let vectors = self.read_track(span, track, readings);
        if let Some(short_loads) = &self.short_loads
            && self.has_short_lanes(span, track)
        {
            for (&parts, pair) in vectors.as_chunks().0.iter().zip(0..) {
                let start = self.b.offset(track.start, track.steps[2 * pair * self.b.words]);
                short_loads.borrow_mut().add(self.b, parts, span.bytes, start);
            }
        }
        vectors
    }

    fn read_track(&self, span: &Span, track: &Track, readings: &[Reading]) -> Vec<Value> {
        let (b, words) = (self.b, self.b.words);
        let address = |lane: usize| b.offset(track.start, track.steps[lane]);
        // Parts often read the same bytes.
        let mut done: Vec<(Read, i64, Value)> = Vec::new();
        let mut load = |read: Read, step: i64| {
            let earlier = done.iter().find(|it| (it.0, it.1) == (read, step)).map(|it| it.2);
            done.push((
                read,
                step,
                earlier.unwrap_or_else(|| b.load(read, b.offset(track.start, step))),
            ));
            done[done.len() - 1].2
        };
        let part = |(part, reading): (usize, &Reading)| match *reading {
            Reading::Same(None) => vec![b.all(0); span.units],
            Reading::Same(Some(step)) => (0..span.units)
                .map(|unit| load(Read::Splat(span.bytes), step + 4 * unit as i64))
                .collect(),
            Reading::Consecutive => {
                let first = track.steps[part * words];
                let vector =
                    |at: usize| load(Read::Vector(span.bytes), first + (4 * words * at) as i64);
                self.deinterleave(&(0..span.units).map(vector).collect::<Vec<_>>())
            }
            Reading::Windows(ref starts, grain) => {
                let mut merged = None;
                for &start in starts {
                    let position = |step: i64| (step - start) / i64::from(grain);
                    let inside =
                        |&(_, step): &(usize, i64)| step >= start && position(step) < words as i64;
                    let lanes =
                        self.read_lanes(track, part).filter(inside).map(|it| 1 << it.0).sum();
                    let from = self
                        .per_lane(part, |lane| position(track.steps[lane]) as u32 % words as u32);
                    let own = b.permute(load(Read::Vector(grain), start), from);
                    merged =
                        Some(merged.map_or(own, |rest| {
                            b.select(Width::Single, b.flags(lanes), own, rest)
                        }));
                }
                Vec::from_iter(merged)
            }
            Reading::Apart => self.assemble_lanes(
                span,
                part,
                self.known_lanes(part).unwrap_or(u32::MAX),
                &address,
            ),
        };
        by_unit(&readings.iter().enumerate().map(part).collect::<Vec<_>>())
    }
}
