//! Which bytes of a region hold defined values.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bits::{Origin, Undefined};
use super::marks::Marks;
use crate::backend::cpu::memory::{Written, spans};
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Pc, Transfer, lanes_of, vectorised};
use crate::ir::{Region, Scalar, Space};
use crate::tools::check::budget::{table_bytes, vec_bytes};

pub(super) enum Contents<'a> {
    /// A constant, or a buffer that is written throughout.
    Defined,
    Global {
        written: &'a Written,
        start: usize,
    },
    Shared {
        /// A bit for each byte.
        defined: Vec<u64>,
        /// The bytes that are not defined: most kernels soon bring it to 0.
        undefined: usize,
        len: usize,
        /// For undefined bytes that something did write, their undefined bits and the origin.
        origins: FxHashMap<usize, (u8, Origin)>,
    },
    /// The undefined bytes of each thread. Rust sees to it that locals start defined.
    Local(FxHashMap<(usize, usize), (u8, Origin)>),
}

/// The bytes of one of the scalars that a lane moves.
pub(super) fn bytes(
    instruction: &Instruction<'_>,
    transfer: &Transfer<'_>,
    lane: usize,
    part: usize,
) -> Range<usize> {
    let size = instruction.step.ty.bytes();
    let start = transfer.offsets[lane] as usize + part * size;
    start..start + size
}

fn covers(defined: &[u64], range: Range<usize>) -> bool {
    spans(range).all(|(at, mask)| defined[at] & mask == mask)
}

/// Whether all that some lanes move is defined. It may say no for an access that is not aligned.
#[inline(always)]
fn covers_lanes(defined: &[u64], lanes: u32, transfer: &Transfer<'_>) -> bool {
    if let Some(range) = transfer.one_range(lanes) {
        return covers(defined, range);
    }
    let (bytes, mut missing) = ((1 << transfer.width) - 1, 0);
    for lane in lanes_of(lanes) {
        let at = transfer.offsets[lane % 32] as usize;
        missing |= bytes & !(defined[at / 64] >> (at % 64));
    }
    missing == 0
}

impl<'a> Contents<'a> {
    pub fn shared(len: usize) -> Self {
        let (defined, origins) = (vec![0; len.div_ceil(64)], FxHashMap::default());
        Self::Shared { defined, undefined: len, len, origins }
    }

    pub fn new(region: &Region, launch: &'a Launch<'a>) -> Self {
        match region.space {
            Space::Global { param, .. } => match &launch.arguments[param] {
                Argument::Buffer(Some(window)) if !window.memory.written().is_complete() => {
                    Self::Global { written: window.memory.written(), start: window.offset }
                }
                _ => Self::Defined,
            },
            Space::Shared => Self::shared(region.element.size()),
            Space::DynamicShared => Self::shared(launch.dynamic_shared),
            Space::Local => Self::Local(FxHashMap::default()),
            // A cluster keeps the contents of a remote region.
            Space::Table(_) | Space::Parameter { .. } | Space::Remote { .. } => Self::Defined,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Shared { defined, origins, .. } => vec_bytes(defined) + table_bytes(origins),
            Self::Local(origins) => table_bytes(origins),
            Self::Defined | Self::Global { .. } => 0,
        }
    }

    /// A block starts.
    pub fn start(&mut self) {
        match self {
            Self::Shared { defined, undefined, len, origins } => {
                defined.fill(0);
                *undefined = *len;
                origins.clear();
            }
            Self::Local(origins) => origins.clear(),
            Self::Defined | Self::Global { .. } => {}
        }
    }

    #[inline]
    pub fn is_all_defined(&self) -> bool {
        match self {
            Self::Defined | Self::Shared { undefined: 0, .. } => true,
            Self::Local(origins) => origins.is_empty(),
            Self::Global { .. } | Self::Shared { .. } => false,
        }
    }

    /// With `false`, [`Self::load`] has the details.
    #[inline]
    pub fn is_defined(&self, lanes: u32, transfer: &Transfer<'_>) -> bool {
        match self {
            Self::Defined | Self::Shared { undefined: 0, .. } => true,
            Self::Global { written, start } => transfer
                .ranges(lanes)
                .all(|range| written.covers(start + range.start..start + range.end)),
            Self::Shared { defined, .. } if transfer.width <= 16 => vectorised(
                #[inline(always)]
                || covers_lanes(defined, lanes, transfer),
            ),
            Self::Shared { defined, .. } => {
                transfer.ranges(lanes).all(|range| covers(defined, range))
            }
            Self::Local(origins) => origins.is_empty(),
        }
    }

    pub fn load(
        &self,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
        part: usize,
    ) -> Marks {
        Marks::of(instruction.lanes, |lane| {
            let range = bytes(instruction, transfer, lane, part);
            let undefined = self.read(instruction.pc, instruction.thread(lane), range);
            // Any bit of its byte makes a `Bool` true.
            let ty = instruction.step.ty;
            if ty == Scalar::Bool { undefined.spoil(ty) } else { undefined }
        })
    }

    /// The undefined part of up to 8 bytes that a thread reads at a step.
    pub fn read(&self, pc: Pc, thread: usize, range: Range<usize>) -> Undefined {
        let mut undefined = Undefined::default();
        for at in range.clone() {
            let unwritten = (u8::MAX, Origin { pc, thread, at });
            let byte = match self {
                Self::Defined => None,
                Self::Global { written, start } => {
                    (!written.covers(start + at..start + at + 1)).then_some(unwritten)
                }
                Self::Shared { defined, origins, .. } => (defined[at / 64] >> (at % 64) & 1 == 0)
                    .then(|| origins.get(&at).copied().unwrap_or(unwritten)),
                Self::Local(origins) => origins.get(&(thread, at)).copied(),
            };
            if let Some((bits, origin)) = byte {
                undefined.add(u64::from(bits) << (8 * (at - range.start)), origin);
            }
        }
        undefined
    }

    /// Notes a write of defined values.
    #[inline]
    pub fn define(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        if self.is_all_defined() {
            return;
        }
        let ranges = transfer.ranges(instruction.lanes);
        match self {
            Self::Defined => {}
            Self::Global { written, start } => {
                ranges.for_each(|range| written.mark(*start + range.start..*start + range.end));
            }
            Self::Shared { defined, undefined, .. } => {
                for (at, mask) in ranges.flat_map(spans) {
                    *undefined -= (mask & !defined[at]).count_ones() as usize;
                    defined[at] |= mask;
                }
            }
            Self::Local(origins) => {
                for lane in lanes_of(instruction.lanes) {
                    let start = transfer.offsets[lane] as usize;
                    (start..start + transfer.width)
                        .for_each(|byte| _ = origins.remove(&(instruction.thread(lane), byte)));
                }
            }
        }
    }

    /// Notes, after [`Self::define`], that one scalar of the write was undefined in some lanes.
    pub fn mark(
        &mut self,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
        part: usize,
        marks: &Marks,
    ) {
        for lane in lanes_of(instruction.lanes & marks.lanes) {
            let start = bytes(instruction, transfer, lane, part).start;
            self.mark_scalar(instruction.thread(lane), start, &marks.at(lane));
        }
    }

    /// As [`Self::mark`], for what one thread wrote from a byte on.
    pub fn mark_scalar(&mut self, thread: usize, start: usize, undefined: &Undefined) {
        for at in 0..8 {
            if let part @ (1.., _) = undefined.byte(at) {
                self.mark_byte(thread, start + at, part);
            }
        }
    }

    fn mark_byte(&mut self, thread: usize, byte: usize, part: (u8, Origin)) {
        match self {
            Self::Shared { defined, undefined, origins, .. } => {
                if covers(defined, byte..byte + 1) {
                    *undefined += 1;
                    defined[byte / 64] &= !(1 << (byte % 64));
                    origins.insert(byte, part);
                } else if let Some((bits, _)) = origins.get_mut(&byte) {
                    // Of several lanes with one address, the first is the origin.
                    *bits |= part.0;
                }
            }
            Self::Local(origins) => _ = origins.insert((thread, byte), part),
            Self::Defined | Self::Global { .. } => {}
        }
    }
}
