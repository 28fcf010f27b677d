//! Locks that do not stay poisoned, and threads with deep stacks.
//!
//! No user's code runs under this crate's locks, so a panic leaves nothing half done.

use std::sync::{LockResult, Mutex, MutexGuard, PoisonError};
use std::thread;

/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    unpoisoned(mutex.lock())
}

pub(crate) fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Runs a part of the compiler, which recurses as deep as a kernel nests, whatever stack the caller
/// has. The error says why it gave no result.
pub(crate) fn on_large_stack<T: Send>(
    name: &str,
    work: impl FnOnce() -> T + Send,
) -> Result<T, String> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| format!("the thread `{name}` did not start: {error}"))?;
        thread
            .join()
            .map_err(|_| format!("the thread `{name}` panicked, and its message is printed above"))
    })
}
