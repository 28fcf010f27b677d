//! The checked launches that were given bytes of an allocation to write, while some are unwritten.

use std::ops::Range;
use std::sync::Mutex;

use crate::Dim3;
use crate::ir::Location;
use crate::sync::lock;

/// An allocation remembers this many, for different parts of it.
const MOST_WRITERS: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Writer {
    pub kernel: &'static str,
    pub parameter: String,
    /// That of the parameter.
    pub location: Location,
    pub grid: Dim3,
    pub block: Dim3,
    pub bytes: Range<usize>,
    pub is_primitive: bool,
    pub has_failed: bool,
}

/// The latest is last.
#[derive(Debug, Default)]
pub(crate) struct Writers(Mutex<Vec<Writer>>);

impl Writers {
    pub fn add(&self, writer: Writer) {
        let mut all = lock(&self.0);
        all.retain(|earlier| earlier.bytes != writer.bytes);
        if all.len() == MOST_WRITERS {
            all.remove(0);
        }
        all.push(writer);
    }

    /// The latest that had any of these bytes.
    pub fn latest(&self, bytes: Range<usize>) -> Option<Writer> {
        lock(&self.0).iter().rfind(|it| overlap(&it.bytes, &bytes)).cloned()
    }

    pub(super) fn forget(&self, bytes: Range<usize>) {
        lock(&self.0).retain(|it| !overlap(&it.bytes, &bytes));
    }

    /// Makes the writers of `bytes` those of the same number of bytes from `start` in `source`.
    pub(super) fn copy(&self, bytes: Range<usize>, source: &Self, start: usize) {
        let from = start..start + bytes.len();
        let mut copied = lock(&source.0).clone();
        copied.retain(|it| from.start <= it.bytes.start && it.bytes.end <= from.end);
        self.forget(bytes.clone());
        for writer in copied {
            let moved = bytes.start + (writer.bytes.start - start);
            self.add(Writer { bytes: moved..moved + writer.bytes.len(), ..writer });
        }
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
