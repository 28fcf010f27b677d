//! Races between jobs that nothing orders.
//!
//! Two rivals race if the bytes that they really touched conflict. A kernel's are known only when
//! it has ended, so whichever of the two ends later makes the comparison.

use std::fmt;
use std::mem;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use super::overlap;
use crate::check::Effect;
use crate::error::{Error, ErrorKind};
use crate::host::backend::Touch;
use crate::sync::lock;

/// Names a job to the user.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// Such as `kernel` or `a copy`.
    pub what: &'static str,
    pub kernel: Option<&'static str>,
    pub stream: usize,
    /// Counts the stream's launches, copies, fills and callbacks from 1.
    pub operation: u64,
    pub caller: &'static Location<'static>,
}

impl Origin {
    fn subject(&self) -> String {
        let Self { what, stream, .. } = self;
        match self.kernel {
            Some(name) => format!("{what} `{name}` on stream {stream}"),
            None => format!("{what} on stream {stream}"),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} (its operation {}, queued at {})",
            self.subject(),
            self.operation,
            self.caller
        )
    }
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
    /// The kernel's name for the buffer.
    name: Option<&'static str>,
    /// Where the buffer starts in its allocation, and the size of an element.
    layout: (usize, usize),
    footprint: OnceLock<Vec<Touch>>,
    /// The rivals that ended first.
    early: Mutex<Vec<Arc<Trace>>>,
}

impl Trace {
    pub fn new(origin: Origin, name: Option<&'static str>, layout: (usize, usize)) -> Self {
        Self { origin, name, layout, footprint: OnceLock::new(), early: Mutex::default() }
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
        for rival in rivals {
            let mut early = lock(&rival.early);
            match rival.footprint.get() {
                Some(_) => ended.push(rival.clone()),
                None => early.push(self.clone()),
            }
        }
        ended.iter().find_map(|rival| self.race(rival))
    }

    fn race(&self, other: &Self) -> Option<Error> {
        let (ours, theirs) = (self.footprint.get()?, other.footprint.get()?);
        let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b)));
        pairs.filter(|(a, b)| conflict(a.effect, b.effect)).find_map(|(a, b)| {
            Some(report(first_shared(&a.bytes, &b.bytes)?, [(self, a), (other, b)]))
        })
    }

    fn element(&self, byte: usize) -> usize {
        (byte - self.layout.0) / self.layout.1
    }
}

fn report(byte: usize, sides: [(&Trace, &Touch); 2]) -> Error {
    let named = sides.iter().find_map(|(trace, _)| Some((trace.name?, trace.element(byte))));
    let memory = match named {
        Some((name, index)) => format!("`{name}[{index}]`"),
        None => format!("element {} of a buffer", byte / sides[0].0.layout.1),
    };
    let [first, second] = sides.map(|(trace, _)| trace.origin.subject());
    let title = format!("data race on {memory} between {first} and {second}");
    let mut error = Error::new(ErrorKind::DataRace, title);
    for (trace, touch) in sides {
        let verb = touch.effect.participle();
        if let Some(place) = touch.place {
            error = error.at(place, format!("{verb} on stream {}", trace.origin.stream));
        }
        error = error.note(format!("{verb} by {}", trace.origin));
    }
    error.help("nothing orders the two streams: add `later.wait(&earlier.record()?)?` between them")
}
