//! Which bytes of a region hold defined values.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::marks::{Marks, Origin};
use crate::backend::cpu::memory::{Written, spans};
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Pc, Transfer, lanes_of};
use crate::ir::{Region, Space};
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
        /// For undefined bytes that something did write, where their value came from.
        origins: FxHashMap<usize, Origin>,
    },
    /// The undefined bytes of each thread. Rust sees to it that locals start defined.
    Local(FxHashMap<(usize, usize), Origin>),
}

/// The bytes of one of the scalars that a lane moves.
fn bytes(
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

    /// With `false`, [`Self::load`] has the details.
    #[inline]
    pub fn is_defined(&self, lanes: u32, transfer: &Transfer<'_>) -> bool {
        match self {
            Self::Defined | Self::Shared { undefined: 0, .. } => true,
            Self::Global { written, start } => transfer
                .ranges(lanes)
                .all(|range| written.covers(start + range.start..start + range.end)),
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
        let mut marks = Marks::default();
        for lane in lanes_of(instruction.lanes) {
            let range = bytes(instruction, transfer, lane, part);
            let origin = self.origin(instruction.pc, instruction.thread(lane), range);
            origin.into_iter().for_each(|origin| marks.mark(lane, origin));
        }
        marks
    }

    /// Where the value comes from that a thread reads at a step, if it is undefined.
    pub fn origin(&self, pc: Pc, thread: usize, mut range: Range<usize>) -> Option<Origin> {
        let here = Origin { pc, thread, at: range.start };
        match self {
            Self::Defined => None,
            Self::Global { written, start } => {
                (!written.covers(start + range.start..start + range.end)).then_some(here)
            }
            Self::Shared { defined, origins, .. } => {
                let byte = range.find(|&byte| defined[byte / 64] >> (byte % 64) & 1 == 0);
                byte.map(|byte| origins.get(&byte).copied().unwrap_or(here))
            }
            Self::Local(origins) => range.find_map(|byte| origins.get(&(thread, byte)).copied()),
        }
    }

    /// Notes a write of defined values.
    pub fn define(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        let ranges = transfer.ranges(instruction.lanes);
        match self {
            Self::Defined | Self::Shared { undefined: 0, .. } => {}
            Self::Global { written, start } => {
                ranges.for_each(|range| written.mark(*start + range.start..*start + range.end));
            }
            Self::Shared { defined, undefined, .. } => {
                for (at, mask) in ranges.flat_map(spans) {
                    *undefined -= (mask & !defined[at]).count_ones() as usize;
                    defined[at] |= mask;
                }
            }
            Self::Local(origins) if origins.is_empty() => {}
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
        for (lane, origin) in
            lanes_of(instruction.lanes).filter_map(|lane| Some((lane, marks.origin(lane)?)))
        {
            for byte in bytes(instruction, transfer, lane, part) {
                self.mark_byte(instruction.thread(lane), byte, origin);
            }
        }
    }

    pub fn mark_byte(&mut self, thread: usize, byte: usize, origin: Origin) {
        match self {
            Self::Shared { defined, undefined, origins, .. } => {
                // Of several lanes with one address, the first is the origin.
                if covers(defined, byte..byte + 1) {
                    *undefined += 1;
                    defined[byte / 64] &= !(1 << (byte % 64));
                    origins.insert(byte, origin);
                }
            }
            Self::Local(origins) => _ = origins.insert((thread, byte), origin),
            Self::Defined | Self::Global { .. } => {}
        }
    }
}
