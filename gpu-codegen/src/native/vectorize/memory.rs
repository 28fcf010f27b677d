//! Where regions lie, and what an access covers.

use super::Emitter;
use super::gangs::Gangs;
use super::value::Val;
use crate::ir::{Address, Binary, Kernel, RANK_STRIDE, RegionId, Scalar, Space};
use crate::native::adapt::positions;
use crate::native::frame::{self, Input, Layout, MOST_CLUSTER_FRAME_BYTES, OVERHANG};
use crate::native::lir::{Int, Known, Value};
use crate::native::plan::Plan;

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    /// The address is in this cell of the frame.
    Pointer(usize),
    /// It has been read from there into a register.
    Held(Value),
    Absolute(usize),
    Frame(usize),
    /// Where this region lies in the frame of the cluster's first block.
    Remote(RegionId),
    /// In the frame, with the words of a gang's lanes interleaved: one index that is the same in
    /// all lanes then names one vector. Each gang has a copy of this many bytes, or all share one.
    Interleaved(usize, usize),
}

pub(super) fn lay_out(
    plan: &Plan,
    gangs: &Gangs,
    tables: &[usize],
    inputs: &[Input],
    layout: &mut Layout,
) -> Vec<Origin> {
    layout.reserve(OVERHANG);
    let origin = |(region, &table): (&crate::ir::Region, &usize)| match region.space {
        Space::Global { param, .. } => {
            let at =
                inputs.iter().position(|input| matches!(input, Input::Start(of) if *of == param));
            Origin::Pointer(frame::INPUTS + 8 * at.expect("a buffer has a start"))
        }
        Space::Remote { of, .. } => Origin::Remote(of),
        Space::DynamicShared => Origin::Pointer(frame::DYNAMIC_SHARED),
        Space::Table(_) => Origin::Absolute(table),
        Space::Shared | Space::Parameter { .. } => {
            Origin::Frame(layout.reserve(region.element.size()))
        }
        Space::Local => {
            let bytes = region.element.size().min(1 << 30).next_multiple_of(4) * gangs.lanes;
            let own = if plan.phases.len() > 1 { bytes } else { 0 };
            Origin::Interleaved(layout.reserve(bytes + own * (gangs.count() - 1)), own)
        }
    };
    let origins = plan.kernel.regions.iter().zip(tables).map(origin).collect();
    layout.reserve(OVERHANG);
    origins
}

/// Each parameter that has a region, and its offset in the frame.
pub(super) fn parameter_arrays(kernel: &Kernel, origins: &[Origin]) -> Vec<(usize, usize)> {
    let all = kernel.regions.iter().zip(origins);
    all.filter_map(|(region, origin)| match (&region.space, origin) {
        (&Space::Parameter { param }, &Origin::Frame(offset)) => Some((param, offset)),
        _ => None,
    })
    .collect()
}

/// Where the blocks of a team note their position in the frame.
pub(super) fn position_notes(kernel: &Kernel, origins: &[Origin]) -> Option<usize> {
    kernel.regions.iter().zip(origins).find_map(|(region, origin)| match origin {
        &Origin::Frame(offset) if region.name == positions::REGION => Some(offset),
        _ => None,
    })
}

/// The bytes of one access in each lane, as one number of 1 or 2 bytes, or as words.
pub(super) struct Span {
    pub region: RegionId,
    pub origin: Value,
    /// A `U64`.
    pub offset: Val,
    /// Of a unit: 1, 2 or 4.
    pub bytes: u8,
    pub units: usize,
    /// No other worker touches the bytes around it.
    pub private: bool,
}

impl Span {
    pub fn size(&self) -> i64 {
        i64::from(self.bytes) * self.units as i64
    }

    pub fn unit(&self) -> Scalar {
        match self.bytes {
            1 => Scalar::U8,
            2 => Scalar::U16,
            _ => Scalar::U32,
        }
    }
}

impl Emitter<'_> {
    pub fn origin(&self, region: RegionId) -> Value {
        match self.regions[region.index()] {
            Origin::Pointer(cell) => self.b.input(cell),
            Origin::Held(address) => address,
            Origin::Absolute(address) => self.b.constant(address as i64),
            Origin::Frame(offset) => self.b.frame(offset),
            Origin::Interleaved(offset, own) => self.own(offset, own),
            Origin::Remote(of) => {
                let within = self.b.int(Int::Sub, self.origin(of), self.b.frame(0));
                self.b.add(self.b.input(frame::FIRST_FRAME), within)
            }
        }
    }

    /// One span, unless the words of an access do not lie together.
    pub fn spans(&self, address: &Address, size: usize) -> Vec<Span> {
        let usize = |value: u64| self.constant(Scalar::U64, value);
        let scaled = |val: &Val, by| self.binary(Binary::Mul, val, &usize(by));
        let mut terms: Vec<_> = address
            .terms
            .iter()
            .map(|term| scaled(&self.operand(term.index), term.stride))
            .collect();
        tiny_sort::stable::sort_by_key(&mut terms, |term| term.as_uniform().is_none());
        let sum = |sum: Val, term: &Val| self.binary(Binary::Add, &sum, term);
        let mut offset = terms.iter().fold(usize(address.offset), sum);
        let (region, origin) = (address.region, self.origin(address.region));
        let (bytes, units) = (size.min(4) as u8, size.div_ceil(4));
        let space = &self.plan.kernel.region(address.region).space;
        if let Space::Remote { .. } = space {
            let stride = self.b.input(frame::FRAME_STRIDE);
            self.b.assume(stride, Known::between(0, 2 * MOST_CLUSTER_FRAME_BYTES as i64));
            let [rank, within] = [Binary::Div, Binary::Rem]
                .map(|op| self.binary(op, &offset, &usize(RANK_STRIDE as u64)));
            offset =
                sum(self.binary(Binary::Mul, &rank, &Val::uniform(Scalar::U64, stride)), &within);
        }
        if *space != Space::Local {
            return vec![Span { region, origin, offset, bytes, units, private: space.is_shared() }];
        }
        let lanes = self.gangs.lanes as u64;
        let within = self.binary(Binary::And, &offset, &usize(if size < 4 { 3 } else { 0 }));
        let word = scaled(&self.binary(Binary::Sub, &offset, &within), lanes);
        let lane = scaled(&self.counting(self.b.constant(0)), 4);
        let offset = [within, lane].iter().fold(word, sum);
        let span = |unit: usize| {
            let origin = self.b.offset(origin, (4 * lanes) as i64 * unit as i64);
            Span { region, origin, offset: offset.clone(), bytes, units: 1, private: true }
        };
        (0..units).map(span).collect()
    }

    /// The address of each of some consecutive values, if all lanes have the same and no value is split.
    pub fn scalar_places(
        &self,
        spans: &[Span],
        types: impl Iterator<Item = Scalar>,
    ) -> Option<Vec<(Scalar, Value)>> {
        let size = spans[0].size() as usize;
        let place = |(ty, at): (Scalar, usize)| {
            let span = Some(&spans[at / size]).filter(|_| ty.bytes() <= size)?;
            let start = self.b.add(span.origin, span.offset.as_uniform()?);
            Some((ty, self.b.offset(start, (at % size) as i64)))
        };
        with_offsets(types).map(place).collect()
    }

    /// The offset in a type that holds it in every active lane.
    pub fn short_offset(&self, span: &Span) -> Val {
        match span.offset.form {
            super::value::Form::Lanes(_) if !self.target.large => {
                self.cast(&span.offset, Scalar::U32)
            }
            _ => span.offset.clone(),
        }
    }

    /// The active lanes of one part, if they are known.
    pub fn known_lanes(&self, part: usize) -> Option<u32> {
        let lanes = self.b.as_constant(self.state.mask)? >> (part * self.b.words);
        Some(lanes as u32 & ((1 << self.b.words) - 1))
    }
}

/// Consecutive types, each with its byte offset.
pub(super) fn with_offsets(
    types: impl Iterator<Item = Scalar>,
) -> impl Iterator<Item = (Scalar, usize)> {
    types.scan(0, |end, ty| Some((ty, std::mem::replace(end, *end + ty.bytes()))))
}
