//! What a device's handles, buffers and streams share.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::dispatch::{Backend, Executor};
use super::invalid;
use super::monitor::Meter;
use super::order::{Point, Timeline};
use super::profiling::Recorder;
use super::stream::IdleStreams;
use crate::error::{Error, ErrorKind, Finding};
use crate::frontend::lower::Flavor;
use crate::model::Properties;
use crate::sync::lock;
use crate::tools::profile::Leftovers;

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
    /// What profiled launches have left in a simulated card's L2.
    pub leftovers: Arc<Mutex<Leftovers>>,
    /// How its kernels are lowered for a card.
    pub card_flavor: Flavor,
    pub meter: Arc<Meter>,
    /// The bytes of a simulated card that buffers have taken.
    used: AtomicUsize,
    /// One for each stream that is alive.
    pub timelines: Mutex<Vec<Arc<Timeline>>>,
    pub streams_made: AtomicUsize,
    pub idle_streams: Mutex<Weak<IdleStreams>>,
    pub warnings: Mutex<Vec<Finding>>,
}

impl Context {
    pub fn new(
        backend: Box<dyn Backend>,
        properties: Properties,
        recorder: Option<Recorder>,
        card_flavor: Flavor,
    ) -> Self {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        Self {
            number: OPENED.fetch_add(1, Relaxed) + 1,
            properties,
            backend,
            recorder,
            leftovers: Arc::default(),
            card_flavor,
            meter: Arc::default(),
            used: AtomicUsize::new(0),
            timelines: Mutex::default(),
            streams_made: AtomicUsize::new(0),
            idle_streams: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub fn is_simulated(&self) -> bool {
        self.backend.card().is_none()
    }

    pub fn executor(&self) -> Result<Executor, Error> {
        let stream = self.backend.card().map(|gpu| gpu.stream()).transpose()?;
        Ok(Executor::new(stream, self.meter.clone()))
    }

    /// The last job of each stream.
    pub fn queued(&self) -> Vec<Point> {
        lock(&self.timelines).iter().map(Timeline::last).collect()
    }

    /// Lets the streams end their work, but for those that might be waiting for this thread. This
    /// orders nothing.
    pub fn catch_up(&self) {
        if !Timeline::in_callback() {
            self.queued().iter().filter(|last| !last.is_held_up()).for_each(Point::block);
        }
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
        self.backend
            .card()
            .map_or_else(|| Ok((total - self.used.load(Relaxed), total)), |gpu| gpu.memory())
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
