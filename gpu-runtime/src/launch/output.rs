//! What a kernel prints.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use smallvec::SmallVec;

use crate::ir::{Kernel, MessageId};
use crate::sync::lock;

/// The most messages that one launch prints.
const CAPACITY: usize = 1 << 16;

/// Collects a launch's output from all workers, keeps a bounded part, and prints it in block and
/// thread order. The part that it keeps is the first in that order, whatever the schedule.
#[derive(Debug, Default)]
pub(crate) struct Output(Mutex<Kept>);

#[derive(Debug, Default)]
struct Kept {
    /// By block, thread and order of arrival.
    prints: BTreeMap<(usize, usize, u64), Print>,
    arrived: u64,
    dropped: u64,
}

#[derive(Debug)]
struct Print {
    message: MessageId,
    values: SmallVec<[u64; 4]>,
    to_stderr: bool,
}

impl Output {
    /// Records one `Print`. `block` and `thread` are linear; a thread's calls come in order.
    pub fn push(
        &self,
        block: usize,
        thread: usize,
        message: MessageId,
        values: &[u64],
        to_stderr: bool,
    ) {
        let mut kept = self.lock();
        kept.arrived += 1;
        let key = (block, thread, kept.arrived);
        if kept.prints.len() == CAPACITY {
            kept.dropped += 1;
            if kept.prints.last_key_value().is_some_and(|(last, _)| *last < key) {
                return;
            }
            kept.prints.pop_last();
        }
        kept.prints.insert(key, Print { message, values: values.into(), to_stderr });
    }

    pub fn is_empty(&self) -> bool {
        let kept = self.lock();
        kept.prints.is_empty() && kept.dropped == 0
    }

    /// Counts messages that the device had no room for.
    #[cfg(feature = "cuda")]
    pub fn count_dropped(&self, messages: u64) {
        self.lock().dropped += messages;
    }

    /// Forgets the blocks after one that failed: how far they got depends on the workers' timing.
    pub fn discard_after(&self, block: usize) {
        self.lock().prints.split_off(&(block + 1, 0, 0));
    }

    /// Prints through `print!` and `eprint!` on the calling thread, so that a test captures it.
    pub fn flush(self, kernel: &Kernel) {
        let Kept { prints, dropped, .. } = std::mem::take(&mut *self.lock());
        for Print { message, values, to_stderr } in prints.values() {
            let text = (kernel.message(*message).render)(values);
            if *to_stderr { eprint!("{text}") } else { print!("{text}") }
        }
        if dropped > 0 {
            let (name, shown) = (kernel.name, prints.len());
            eprintln!(
                "warning: kernel `{name}` printed {shown} messages; {dropped} more were dropped"
            );
        }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        lock(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_messages_in_block_order_are_kept_whenever_they_arrive() {
        let output = Output::default();
        for block in (0..CAPACITY + 5).rev() {
            output.push(block, 0, MessageId(0), &[], false);
        }
        let kept = output.lock();
        assert!(kept.prints.keys().map(|key| key.0).eq(0..CAPACITY));
        assert_eq!(kept.dropped, 5);
    }
}
