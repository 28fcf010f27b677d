//! The warning for a host that reads elements which nothing has written.

use std::ops::Range;
use std::panic::Location;

use super::Buffer;
use crate::DeviceCopy;
use crate::backend::cpu::memory::{Memory, Writer};
use crate::error::{Error, ErrorKind, Finding, Place};
use crate::host::allocation::Span;
use crate::host::dispatch::Storage;
use crate::ir;

/// A finding lists this many stretches, and its title the first few of them.
const MOST_RANGES: usize = 16;
const MOST_IN_TITLE: usize = 3;

/// Decodes an element and encodes it again.
type Reencode = fn(&[u8], &mut [u8]);

/// How the host sees a span.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// `None` if all bytes of an element count.
    reencode: Option<Reencode>,
    /// The width and the pitch, if it leaves out the padding of rows.
    rows: Option<(usize, usize)>,
    caller: &'static Location<'static>,
}

impl Reading {
    #[track_caller]
    pub fn of<T: DeviceCopy>() -> Self {
        let reencode: Reencode = |from, to| T::decode(from).encode(to);
        Self {
            reencode: (!T::IS_BYTES).then_some(reencode),
            rows: None,
            caller: Location::caller(),
        }
    }

    pub fn in_rows(self, width: usize, pitch: usize) -> Self {
        Self { rows: Some((width, pitch)), ..self }
    }

    /// The number of an element of the span, among those that the host gets.
    fn index(&self, element: usize) -> usize {
        self.rows.map_or(element, |(width, pitch)| {
            element / pitch * width + (element % pitch).min(width)
        })
    }
}

/// The elements that nothing has written.
#[derive(Default)]
struct Gaps {
    /// The first few, as the host counts.
    ranges: Vec<Range<usize>>,
    stretches: usize,
    elements: usize,
    /// Where the last stretch ends.
    end: usize,
    /// Some of their bytes are written.
    has_partial: bool,
    /// In the allocation, the start of the first element.
    first_byte: usize,
}

impl Gaps {
    fn add(&mut self, range: Range<usize>) {
        if self.stretches == 0 || range.start > self.end {
            self.stretches += 1;
            if self.stretches <= MOST_RANGES {
                self.ranges.push(range.clone());
            }
        } else if self.stretches <= MOST_RANGES {
            self.ranges[self.stretches - 1].end = range.end;
        }
        self.elements += range.len();
        self.end = range.end;
    }
}

impl<T: DeviceCopy> Buffer<T> {
    /// For the host's read of all elements, once the work that writes them has ended.
    #[track_caller]
    pub(in crate::host) fn warn_if_unwritten(&self) -> Result<(), Error> {
        self.span.warn_if_unwritten(Reading::of::<T>())
    }
}

impl Span {
    /// Whether a checked launch has had any of it to write, and left some of its allocation out.
    #[cfg(feature = "dlpack")]
    pub(in crate::host) fn has_writer(&self) -> bool {
        let Storage::Simulated(memory) = &self.allocation.storage else { return false };
        memory.writers().latest(self.bytes()).is_some()
    }

    /// An error only on a strict device.
    pub(super) fn warn_if_unwritten(&self, reading: Reading) -> Result<(), Error> {
        let Storage::Simulated(memory) = &self.allocation.storage else { return Ok(()) };
        if memory.written().is_complete() || !self.context().backend.checks_transfers() {
            return Ok(());
        }
        let gaps = self.gaps(memory, reading);
        if gaps.elements == 0 {
            return Ok(());
        }
        let writer = memory.writers().latest(gaps.first_byte..gaps.first_byte + self.element_bytes);
        self.context().warn(self.describe(gaps, writer.as_ref(), reading))
    }

    fn gaps(&self, memory: &Memory, reading: Reading) -> Gaps {
        let (mut gaps, size) = (Gaps::default(), self.element_bytes);
        let mut add = |elements: Range<usize>, is_partial: bool| {
            if gaps.elements == 0 {
                gaps.first_byte = self.offset + elements.start * size;
            }
            gaps.add(reading.index(elements.start)..reading.index(elements.end));
            gaps.has_partial |= is_partial;
        };
        let mut next = 0;
        while let Some(gap) = memory.written().first_gap(self.part(next..self.len).bytes()) {
            let element = (gap.start - self.offset) / size;
            let (start, whole_end) = (self.offset + element * size, (gap.end - self.offset) / size);
            if gap.start == start && whole_end > element {
                add(element..whole_end, false);
                next = whole_end;
                continue;
            }
            let bytes = start..start + size;
            if reading.reencode.is_none_or(|reencode| matters(memory, bytes, reencode)) {
                add(element..element + 1, true);
            }
            next = element + 1;
        }
        gaps
    }

    fn describe(&self, gaps: Gaps, writer: Option<&Writer>, reading: Reading) -> Finding {
        let shown = gaps.ranges.iter().take(MOST_IN_TITLE).map(|range| format!("{range:?}"));
        let mut shown = Vec::from_iter(shown).join(", ");
        if gaps.stretches > MOST_IN_TITLE {
            shown += &format!(" and {} more stretches", gaps.stretches - MOST_IN_TITLE);
        }
        let what = if gaps.has_partial { "nothing wrote in full" } else { "nothing wrote" };
        let (count, all) = (gaps.elements, reading.index(self.len));
        let title = format!("the host reads {count} of {all} elements that {what}: {shown}");
        let (file, line, column) =
            (reading.caller.file(), reading.caller.line(), reading.caller.column());
        let read = ir::Location { file, line, column, width: 0, text: "" };
        let mut finding = Finding::new(ErrorKind::UninitializedRead, title)
            .at(Place::new(read, "they are zero here, and arbitrary on a real GPU".to_owned()));
        finding = match writer {
            Some(writer) => self.blame(finding, &gaps, writer),
            None if count == all => finding.help("launch the kernel that fills the buffer first"),
            None => finding.help(PART),
        };
        finding.ranges = gaps.ranges;
        finding
    }

    /// Adds the launch that should have written the first gap, and why it may not have.
    fn blame(&self, finding: Finding, gaps: &Gaps, writer: &Writer) -> Finding {
        let Writer { kernel, parameter, location, grid, block, .. } = writer;
        let (blocks, threads) = (grid.count(), grid.count().saturating_mul(block.count()));
        let len = writer.bytes.len() / self.element_bytes;
        let done = gaps.first_byte.saturating_sub(writer.bytes.start) / self.element_bytes;
        let is_flat = grid.count() == grid.x && block.count() == block.x;
        let shape = if is_flat {
            let noun = if blocks == 1 { "block" } else { "blocks" };
            format!("{blocks} {noun} of {} threads, {threads} in all, for {len} elements", block.x)
        } else {
            let cover = grid.combine(*block, usize::saturating_mul);
            format!("{grid} blocks of {block} threads, which cover {cover}")
        };
        let label = format!("kernel `{kernel}` had them as `{parameter}`");
        let mut finding = finding.at(Place::new(*location, label));
        if writer.has_failed {
            return finding.note("that launch failed");
        }
        if writer.is_primitive {
            return finding.help(PART);
        }
        finding = finding.note(format!("its launch had {shape}"));

        // Each thread or each block has written as many as any other, and the rest is left.
        let is_even = done > 0 && (done.is_multiple_of(threads) || done == blocks);
        finding.help(if gaps.has_partial {
            "write every field of each element".to_owned()
        } else if is_flat && gaps.stretches == 1 && is_even {
            let each = done / blocks;
            let needed = len.div_ceil(each);
            if needed == blocks + 1 && !len.is_multiple_of(each) {
                format!("the grid looks rounded down: `{len}_usize.div_ceil({each})` is {needed} blocks")
            } else {
                format!("the grid is too small: launch {needed} blocks, or loop with a grid stride")
            }
        } else if is_flat {
            format!("check the kernel's indices and conditions; {PART}")
        } else {
            "if a side of the grid is rounded down, compute it with `div_ceil`; otherwise check the \
             kernel's indices and conditions"
                .to_owned()
        })
    }
}

const PART: &str = "if only a part is meant to be filled, read only that part, with `view`";

/// Whether the value of an element depends on its unwritten bytes. Padding does not count, and nor
/// do the fields of an enum's other variants.
fn matters(memory: &Memory, bytes: Range<usize>, reencode: Reencode) -> bool {
    let mut element = vec![0; bytes.len()];
    memory.read(bytes.start, &mut element);
    let unwritten: Vec<_> = bytes.map(|at| !memory.written().covers(at..at + 1)).collect();
    let [zeros, ones] = [0, 1].map(|filler| {
        let gaps = element.iter_mut().zip(&unwritten).filter(|(_, is_gap)| **is_gap);
        gaps.for_each(|(byte, _)| *byte = filler);
        let mut value = vec![0; element.len()];
        reencode(&element, &mut value);
        value
    });
    zeros != ones
}
