//! The parts of an error, as data.

use std::ops::Range;

use super::ErrorKind;
use crate::Dim3;
use crate::ir::{Kernel, Location, SiteId};

/// One thing that went wrong. It prints as one report.
///
/// It serialises with serde, in the format of `docs/compatibility.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    kind: ErrorKind,
    pub(crate) severity: Severity,
    pub(crate) title: String,
    pub(crate) element: Option<String>,
    pub(crate) ranges: Vec<Range<usize>>,
    pub(crate) count: u64,
    pub(crate) launches: u64,
    pub(crate) seed: Option<u64>,
    /// A thread that went around a barrier, and that the engine followed no further.
    pub(crate) absent_thread: Option<usize>,
    pub(crate) steps: Vec<Place>,
    pub(super) places: Vec<Place>,
    pub(super) remarks: Vec<Remark>,
    /// The call of the user's that it came from.
    pub(super) launch: Option<&'static std::panic::Location<'static>>,
    /// The same on a stream, where a note tells of it.
    pub(super) queued: Option<&'static std::panic::Location<'static>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Remark {
    Help(String),
    Note(String),
}

impl Finding {
    pub(crate) fn new(kind: ErrorKind, title: String) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            title,
            element: None,
            ranges: Vec::new(),
            count: 1,
            launches: 1,
            seed: None,
            absent_thread: None,
            steps: Vec::new(),
            places: Vec::new(),
            remarks: Vec::new(),
            launch: None,
            queued: None,
        }
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.places.push(place);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.remarks.push(Remark::Help(help.into()));
        self
    }

    /// For when the cause has turned out to be another than the helps supposed.
    pub(crate) fn replace_helps(&mut self, help: &str) {
        self.remarks.retain(|remark| !matches!(remark, Remark::Help(_)));
        self.remarks.insert(0, Remark::Help(help.to_owned()));
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.remarks.push(Remark::Note(note.into()));
        self
    }

    /// Whether two launches that report these have the same mistake, whichever threads make it.
    pub(crate) fn is_same_bug(&self, other: &Self) -> bool {
        let is_among = |place: &Place, all: &[Place]| all.iter().any(|it| it.is_at(place));
        self.kind == other.kind
            && (!self.places.is_empty()
                || (&self.title, self.queued) == (&other.title, other.queued))
            && self.places.iter().all(|place| is_among(place, &other.places))
            && other.places.iter().all(|place| is_among(place, &self.places))
    }

    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The first line of the report, without `error: ` or `warning: `.
    #[must_use]
    pub fn title(&self) -> &str {
        &self.title
    }

    /// For a race or an uninitialised read, the memory in question, such as `tile[3][4]`.
    #[must_use]
    pub fn element(&self) -> Option<&str> {
        self.element.as_deref()
    }

    /// For a read by the host, the first 16 stretches of elements that nothing wrote. They count
    /// from the start of the buffer or view that was read.
    #[must_use]
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    /// How often it happened at these places. The rest of the finding describes one occasion.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// In how many launches, or other operations, of a stream or a graph it happened. They share one
    /// finding, which describes the first and [counts](Self::count) for all.
    #[must_use]
    pub fn launches(&self) -> u64 {
        self.launches
    }

    /// The seed that replays it, if it took another schedule than the launch's own to show it.
    #[must_use]
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// For the first finding of a run under a seed or another schedule: the few atomics, fences and
    /// accesses that led to it, in their order. Each one's label says what happened there.
    #[must_use]
    pub fn steps(&self) -> &[Place] {
        &self.steps
    }

    /// What the report advises.
    pub fn helps(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().filter_map(|remark| match remark {
            Remark::Help(text) => Some(text.as_str()),
            Remark::Note(_) => None,
        })
    }

    /// What else the report says, apart from its counts and its calls.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().filter_map(|remark| match remark {
            Remark::Note(text) => Some(text.as_str()),
            Remark::Help(_) => None,
        })
    }

    /// The places in the source, the primary one first.
    #[must_use]
    pub fn places(&self) -> &[Place] {
        &self.places
    }
}

/// A stretch of source that a finding points at, and the thread that was there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub(super) location: Location,
    pub(super) label: String,
    /// The block and the thread.
    actor: Option<(Dim3, Dim3)>,
    /// Each device function on the way here and where it was called, the innermost first.
    pub(super) calls: Vec<(&'static str, Location)>,
}

impl Place {
    pub(crate) fn new(location: Location, label: String) -> Self {
        Self { location, label, actor: None, calls: Vec::new() }
    }

    pub(crate) fn of_site(kernel: &Kernel, site: SiteId, label: String) -> Self {
        let mut site = kernel.site(site);
        let mut place = Self::new(site.location, label);
        while let Some(caller) = site.caller.map(|caller| kernel.site(caller)) {
            place.calls.push((site.function, caller.location));
            site = caller;
        }
        place
    }

    pub(crate) fn is_of(&self, kernel: &Kernel, site: SiteId) -> bool {
        self.location == kernel.site(site).location
    }

    pub(crate) fn by(self, actor: (Dim3, Dim3)) -> Self {
        Self { actor: Some(actor), ..self }
    }

    /// Whether the two are the same source, reached through the same calls, and either both or
    /// neither are about a thread.
    pub(crate) fn is_at(&self, other: &Self) -> bool {
        self.location == other.location
            && self.calls == other.calls
            && self.actor.is_some() == other.actor.is_some()
    }

    /// The path of the file, as `file!()` gives it.
    #[must_use]
    pub fn file(&self) -> &str {
        self.location.file
    }

    /// The line, counted from 1.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.location.line
    }

    /// The column in characters, counted from 1.
    #[must_use]
    pub fn column(&self) -> u32 {
        self.location.column
    }

    /// What the report says about this place.
    #[must_use]
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The `blockIdx` of the thread that was here.
    #[must_use]
    pub fn block(&self) -> Option<Dim3> {
        self.actor.map(|(block, _)| block)
    }

    /// The `threadIdx` of the thread that was here.
    #[must_use]
    pub fn thread(&self) -> Option<Dim3> {
        self.actor.map(|(_, thread)| thread)
    }
}
