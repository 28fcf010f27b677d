//! The simulated device's global memory.
//!
//! Blocks on different workers may race on it, and so may streams and the host. All Rust code
//! therefore reaches it through [`Cells`]; `words` has the argument for why that is sound.

mod cells;
mod mirror;
mod words;
mod writers;
mod written;

use std::ops::Range;

pub(crate) use cells::Cells;
pub(crate) use mirror::with_mirrors;
pub(crate) use words::Words;
pub(crate) use writers::{Writer, Writers};
pub(crate) use written::{Written, spans};

/// The alignment of an allocation, and the readable margin on each side of it.
const MARGIN: usize = 256;

/// One allocation: zeroed, aligned to 256 bytes, and shared by racing workers.
///
/// Its methods panic on a range that leaves it.
#[derive(Debug)]
pub(crate) struct Memory {
    words: Words,
    /// The word at which the allocation starts.
    first: usize,
    len: usize,
    written: Written,
    writers: Writers,
    /// The address of the other library's memory that this stands for, if it is a mirror.
    original: Option<usize>,
}

impl Memory {
    /// `None` if the host lacks the memory. Unless `initialized`, the checker reports reads of
    /// bytes that nothing has written.
    pub fn new(bytes: usize, initialized: bool) -> Option<Self> {
        Self::of(Words::zeroed, bytes, initialized)
    }

    /// The same with arbitrary contents, in storage that earlier scratch may have had.
    pub fn scratch(bytes: usize) -> Option<Self> {
        Self::of(Words::recycled, bytes, false)
    }

    fn of(words: fn(usize) -> Option<Words>, bytes: usize, initialized: bool) -> Option<Self> {
        let words = words(bytes.checked_add(3 * MARGIN)?.div_ceil(8))?;
        let first = (MARGIN + words.as_ptr().addr().wrapping_neg() % MARGIN) / 8;
        let written = Written::new(bytes, initialized)?;
        Some(Self {
            words,
            first,
            len: bytes,
            written,
            writers: Writers::default(),
            original: None,
        })
    }

    /// Where the host and other libraries find it.
    pub fn address(&self) -> usize {
        self.original.unwrap_or_else(|| self.as_ptr().expose_provenance())
    }

    /// With a guard page just past the margin at its end, or else at its start.
    #[cfg(all(test, unix))]
    pub fn guarded(bytes: usize, at_end: bool) -> Self {
        let count = (bytes.next_multiple_of(MARGIN) + 2 * MARGIN) / 8;
        let words = Words::guarded(count);
        let first = MARGIN / 8 + if at_end { words.len() - count } else { 0 };
        Self {
            words,
            first,
            len: bytes,
            written: Written::new(bytes, true).unwrap(),
            writers: Writers::default(),
            original: None,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// For the native engine. 256 bytes before the start and after the end may be read.
    pub fn as_ptr(&self) -> *mut u8 {
        self.words.as_ptr().wrapping_add(self.first).cast_mut().cast()
    }

    /// The bytes, for a kernel's accesses. These leave the record of written bytes alone.
    pub fn cells(&self) -> Cells<'_> {
        Cells(&self.words[self.first..][..self.len.div_ceil(8)])
    }

    pub fn written(&self) -> &Written {
        &self.written
    }

    pub fn writers(&self) -> &Writers {
        &self.writers
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        self.cells().read(self.range(offset, bytes.len()).start, bytes);
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.mark_written(offset, bytes.len());
        self.cells().write(offset, bytes);
    }

    /// Copies, together with the record of which bytes were written. The ranges may overlap.
    pub fn copy_from(&self, offset: usize, source: &Memory, source_offset: usize, bytes: usize) {
        const CHUNK: usize = 4096;
        let from = source.range(source_offset, bytes).start;
        self.written.copy(self.range(offset, bytes), &source.written, from);
        if !self.written.is_complete() {
            self.writers.copy(offset..offset + bytes, &source.writers, from);
        }
        let mut buffer = [0; CHUNK];
        let copy = |done: usize| {
            let chunk = &mut buffer[..CHUNK.min(bytes - done)];
            source.cells().read(from + done, chunk);
            self.cells().write(offset + done, chunk);
        };
        let chunks = (0..bytes).step_by(CHUNK);
        let backwards = std::ptr::eq(self, source) && offset > from;
        if backwards { chunks.rev().for_each(copy) } else { chunks.for_each(copy) }
    }

    /// Counts a range as written: an unchecked launch could write it.
    pub fn mark_written(&self, offset: usize, bytes: usize) {
        self.written.mark(self.range(offset, bytes));
    }

    /// Counts a range as never written.
    pub fn forget(&self, offset: usize, bytes: usize) {
        self.written.forget(self.range(offset, bytes));
        self.writers.forget(offset..offset + bytes);
    }

    fn range(&self, offset: usize, bytes: usize) -> Range<usize> {
        assert!(offset <= self.len && bytes <= self.len - offset, "a range leaves its allocation");
        offset..offset + bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_is_aligned_and_zero_or_refused() {
        for len in [0, 1, 1000, 3 << 20] {
            let memory = Memory::new(len, false).unwrap();
            let mut bytes = vec![1; len];
            memory.read(0, &mut bytes);
            assert_eq!((memory.as_ptr().addr() % 256, bytes), (0, vec![0; len]));
        }
        assert!(Memory::new(usize::MAX, true).is_none());
        assert!(Memory::new(1 << 62, true).is_none());
    }

    #[test]
    fn writes_and_overlapping_copies_agree_with_a_vector() {
        const LEN: usize = 9001;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10 {
            let memories = [false, true].map(|written| Memory::new(LEN, written).unwrap());
            let mut models = [false, true].map(|written| vec![(0, written); LEN]);
            for _ in 0..12 {
                let len = random.usize(..=LEN) >> random.usize(..10);
                let [to, from] = [(); 2].map(|()| (random.usize(..2), random.usize(..=LEN - len)));
                let new = if random.bool() {
                    let bytes: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
                    memories[to.0].write(to.1, &bytes);
                    bytes.into_iter().map(|byte| (byte, true)).collect()
                } else {
                    memories[to.0].copy_from(to.1, &memories[from.0], from.1, len);
                    models[from.0][from.1..][..len].to_vec()
                };
                models[to.0][to.1..][..len].copy_from_slice(&new);
            }
            for (memory, model) in memories.iter().zip(&models) {
                for (at, &expected) in model.iter().enumerate() {
                    let mut byte = [0];
                    memory.read(at, &mut byte);
                    assert_eq!((byte[0], memory.written().covers(at..at + 1)), expected);
                }
            }
        }
    }

    #[test]
    fn racing_stores_to_neighbouring_bytes_all_arrive() {
        let memory = Memory::new(8, true).unwrap();
        std::thread::scope(|scope| {
            for at in 0..4 {
                let cells = memory.cells();
                scope.spawn(move || {
                    for round in 0..50_000 {
                        cells.store(at, 0xff, round & 0xff);
                        assert_eq!(cells.load(at, 0xff), round & 0xff);
                    }
                });
            }
        });
    }
}
