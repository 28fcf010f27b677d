//! Races between jobs that nothing orders.
//!
//! Two rivals race if the bytes that they really touched conflict. A kernel's are known only when
//! it has ended, so whichever of the two ends later makes the comparison.

use std::fmt;
use std::hash::BuildHasher;
use std::mem;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxBuildHasher;

use super::overlap;
use super::point::Mark;
use crate::error::{Error, ErrorKind};
use crate::host::dispatch::Touch;
use crate::ir::Region;
use crate::sync::lock;
use crate::tools::check::Effect;

/// Names a job to the user.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// Such as `kernel` or `a copy`.
    pub what: &'static str,
    pub kernel: Option<&'static str>,
    /// The numbers of the device and of its stream.
    pub device: usize,
    pub stream: usize,
    /// Counts the stream's launches, copies, fills and callbacks from 1.
    pub operation: u64,
    pub caller: &'static Location<'static>,
}

impl Origin {
    /// Each device numbers its own streams, so one that stands `beside` another's says whose it is.
    fn stream(&self, beside: &Self) -> String {
        if self.device == beside.device {
            format!("stream {}", self.stream)
        } else {
            format!("stream {} of device {}", self.stream, self.device)
        }
    }

    fn subject(&self, beside: &Self) -> String {
        let (what, stream) = (self.what, self.stream(beside));
        match self.kernel {
            Some(name) => format!("{what} `{name}` on {stream}"),
            None => format!("{what} on {stream}"),
        }
    }

    fn describe(&self, beside: &Self) -> String {
        let Self { operation, caller, .. } = self;
        format!("{} (its operation {operation}, queued at {caller})", self.subject(beside))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(self))
    }
}

/// A kernel's parameter that takes a buffer.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub index: usize,
    pub region: &'static Region,
    /// The argument after it, if the buffer is pitched.
    pub shape: Option<Vec<u8>>,
}

fn conflict(a: Effect, b: Effect) -> bool {
    (a.writes() || b.writes()) && !(a.is_atomic() && b.is_atomic())
}

fn first_shared(mut a: &[Range<usize>], mut b: &[Range<usize>]) -> Option<usize> {
    loop {
        let (x, y) = (a.first()?, b.first()?);
        match overlap(x, y) {
            None if x.end <= y.end => a = &a[1..],
            None => b = &b[1..],
            shared => return shared,
        }
    }
}

/// What one checked job does to one of its buffers.
#[derive(Debug)]
pub struct Trace {
    origin: Origin,
    parameter: Option<Parameter>,
    /// Where the buffer starts in its allocation, and the size of an element.
    layout: (usize, usize),
    footprint: OnceLock<Vec<Touch>>,
    /// The rivals that ended first.
    early: Mutex<Vec<Arc<Trace>>>,
    job: Mark,
}

impl Trace {
    pub fn new(
        job: Mark,
        origin: Origin,
        parameter: Option<Parameter>,
        layout: (usize, usize),
    ) -> Self {
        Self { origin, parameter, layout, footprint: OnceLock::new(), early: Mutex::default(), job }
    }

    /// Tells the buffers of a kernel apart.
    pub(super) fn index(&self) -> usize {
        self.parameter.as_ref().map_or(0, |parameter| parameter.index)
    }

    /// A hash of the footprint, once there is one.
    pub(super) fn fingerprint(&self) -> Option<u64> {
        self.footprint.get().map(|footprint| FxBuildHasher.hash_one(footprint))
    }

    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.footprint.get().is_some_and(|own| Some(own) == other.footprint.get())
    }

    /// Records what the job touched, and gives its first race with a rival that has ended.
    pub fn end(self: &Arc<Self>, footprint: Vec<Touch>, rivals: &[Arc<Self>]) -> Option<Error> {
        let mut ended = {
            let mut early = lock(&self.early);
            self.footprint.get_or_init(|| footprint);
            mem::take(&mut *early)
        };
        self.job.timeline.keep(self.job.job, self.bytes());
        for rival in rivals {
            let mut early = lock(&rival.early);
            match rival.footprint.get() {
                Some(_) => ended.push(rival.clone()),
                None => early.push(self.clone()),
            }
        }
        ended.iter().find_map(|rival| self.race(rival))
    }

    /// What it takes once the job has ended. An allocation's list of uses about doubles its size.
    fn bytes(&self) -> usize {
        let Some(footprint) = self.footprint.get() else { return 0 };
        let touches = footprint.iter().map(|touch| size_of_val(touch) + size_of_val(&*touch.bytes));
        2 * size_of::<Self>() + touches.sum::<usize>()
    }

    fn race(&self, other: &Self) -> Option<Error> {
        let (ours, theirs) = (self.footprint.get()?, other.footprint.get()?);
        let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| conflict(a.effect, b.effect)).find_map(|(a, b)| {
            Some(report(first_shared(&a.bytes, &b.bytes)?, [(self, a), (other, b)]))
        })
    }

    /// A kernel's name for a byte of the allocation.
    fn path(&self, byte: usize) -> Option<String> {
        let Parameter { region, shape, .. } = self.parameter.as_ref()?;
        Some(region.path_in(byte - self.layout.0, |_| shape.as_deref()))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.job.timeline.release(self.job.job, self.bytes());
    }
}

fn report(byte: usize, sides: [(&Trace, &Touch); 2]) -> Error {
    let memory = match sides.iter().find_map(|(trace, _)| trace.path(byte)) {
        Some(path) => format!("`{path}`"),
        None => format!("element {} of a buffer", byte / sides[0].0.layout.1),
    };
    let [one, other] = sides.map(|(trace, _)| &trace.origin);
    let (first, second) = (one.subject(other), other.subject(one));
    let title = format!("data race on {memory} between {first} and {second}");
    let mut error = Error::new(ErrorKind::DataRace, title);
    for ((Trace { origin, .. }, touch), beside) in sides.into_iter().zip([other, one]) {
        let verb = touch.effect.participle();
        if let Some(place) = touch.place {
            error = error.at(place, format!("{verb} on {}", origin.stream(beside)));
        }
        error = error.note(format!("{verb} by {}", origin.describe(beside)));
    }
    error.help("nothing orders the two streams: add `later.wait(&earlier.record()?)?` between them")
}
