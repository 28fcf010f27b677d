//! What a device's handles, buffers and streams share.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::dispatch::{Backend, Work};
use super::invalid;
use super::order::Timeline;
use super::profiling::Recorder;
use crate::error::{Error, ErrorKind};
use crate::model::Properties;

/// A card hands memory out in multiples of this.
const GRANULE: usize = 512;

#[derive(Debug)]
pub(super) struct Context {
    /// Counts the devices that the process has opened, to tell two of one model apart.
    pub number: usize,
    pub properties: Properties,
    pub backend: Box<dyn Backend>,
    /// `None` unless profiling is on.
    pub recorder: Option<Recorder>,
    /// The bytes of a simulated card that buffers have taken.
    used: AtomicUsize,
    /// One for each stream that is alive.
    pub timelines: Mutex<Vec<Arc<Timeline>>>,
    pub streams_made: AtomicUsize,
}

impl Context {
    pub fn new(
        backend: Box<dyn Backend>,
        properties: Properties,
        recorder: Option<Recorder>,
    ) -> Self {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        Self {
            number: OPENED.fetch_add(1, Relaxed) + 1,
            properties,
            backend,
            recorder,
            used: AtomicUsize::new(0),
            timelines: Mutex::default(),
            streams_made: AtomicUsize::new(0),
        }
    }

    pub fn is_simulated(&self) -> bool {
        self.backend.is_simulated()
    }

    /// Runs `work` to its end on this thread.
    pub fn run(&self, work: Work) -> Result<(), Error> {
        self.backend.executor()?.run(work)
    }

    /// Refuses `what`, which belongs to `owner`, unless that is this device.
    pub fn require_own(&self, owner: &Self, what: impl fmt::Display) -> Result<(), Error> {
        if std::ptr::eq(self, owner) {
            return Ok(());
        }
        Err(invalid(format!("{what} is on the wrong device"))
            .note(format!("it belongs to {owner}, but was used on {self}"))
            .help("copy it across with `copy_from`, or share one device with `Device::clone`"))
    }

    /// The free and the total bytes.
    pub fn memory(&self) -> Result<(usize, usize), Error> {
        let total = self.properties.global_memory;
        Ok(self.backend.memory()?.unwrap_or_else(|| (total - self.used.load(Relaxed), total)))
    }

    /// Takes `bytes` of a simulated card, and gives the amount to [`Self::release`] later.
    /// A real card keeps its own books.
    pub fn reserve(&self, bytes: usize) -> Option<usize> {
        let total = self.properties.global_memory;
        if !self.is_simulated() {
            return (bytes <= total).then_some(0);
        }
        let taken = bytes.checked_next_multiple_of(GRANULE)?;
        let take = |used: usize| used.checked_add(taken).filter(|&sum| sum <= total);
        self.used.fetch_update(Relaxed, Relaxed, take).ok().map(|_| taken)
    }

    pub fn release(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }

    pub fn out_of_memory(&self, len: usize, element_bytes: usize) -> Error {
        let bytes = len as u128 * element_bytes as u128;
        let title = format!("out of device memory: {len} elements need {bytes} bytes");
        let error = Error::new(ErrorKind::OutOfMemory, title);
        let Ok((free, total)) = self.memory() else { return error };
        let fitting = free / GRANULE * GRANULE / element_bytes.max(1);
        error
            .note(format!("the {} has {free} of its {total} bytes free", self.properties.name))
            .help(format!("at most {fitting} such elements would fit"))
    }
}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_simulated() { "simulated" } else { "real" };
        write!(f, "device {} (a {kind} {})", self.number, self.properties.name)
    }
}
