//! The host's memory, which simulated devices keep their buffers in.
//!
//! Most systems grant more than they have, and kill the process once it is used. So the buffers of
//! all simulated devices are counted against what there is.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{cgroup, ram};
use crate::error::{Error, ErrorKind};

/// Any host has this much, so most programs never ask the system.
const SURELY_THERE: usize = 64 << 20;

static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// The memory and the swap space, or the limit of the process's control group if that is lower.
static TOTAL: LazyLock<usize> = LazyLock::new(|| {
    let limits = [ram::total(), cgroup::memory_limit(Path::new("/"))];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX) as usize
});

/// Bytes that count as taken until this is dropped.
#[derive(Debug, Default)]
pub(super) struct Room(usize);

impl Room {
    pub fn take(bytes: usize) -> Result<Self, Error> {
        let add = |taken: usize| {
            taken.checked_add(bytes).filter(|&sum| sum <= SURELY_THERE || sum <= *TOTAL)
        };
        TAKEN.fetch_update(Relaxed, Relaxed, add).map(|_| Self(bytes)).map_err(|taken| {
            refusal(bytes as u128).note(format!(
                "it has {} bytes, of which the buffers of simulated devices take {taken}",
                *TOTAL
            ))
        })
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        TAKEN.fetch_sub(self.0, Relaxed);
    }
}

/// An empty vector with room for `len` elements beside the buffers.
pub(super) fn with_capacity<T>(len: usize) -> Result<Vec<T>, Error> {
    make::<T, _>(len, |len| {
        let mut values = Vec::new();
        values.try_reserve_exact(len).ok().map(|()| values)
    })
}

/// What `allocate` makes for `len` elements, if there is room for them beside the buffers.
pub(super) fn make<T, V>(
    len: usize,
    allocate: impl FnOnce(usize) -> Option<V>,
) -> Result<V, Error> {
    let refused = || refusal(len as u128 * size_of::<T>() as u128);
    let _room = Room::take(len.checked_mul(size_of::<T>()).ok_or_else(refused)?)?;
    allocate(len).ok_or_else(refused)
}

pub(super) fn refusal(bytes: u128) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("the host has no room for {bytes} bytes"))
}
