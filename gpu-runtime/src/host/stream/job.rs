//! What a stream's worker is given to do.

use std::sync::{Arc, OnceLock};

use super::Event;
use crate::error::Error;
use crate::host::allocation::Span;
use crate::host::dispatch::{Stamp, Timer, Touch, Work};
use crate::host::order::{Origin, Parameter, Point, Trace};
use crate::tools::check::Effect;

pub(super) struct Job {
    pub point: Point,
    pub origin: Origin,
    pub action: Action,
    /// If profiling is on.
    pub timer: Option<Timer>,
}

#[allow(clippy::large_enum_variant, reason = "nearly every job is work")]
pub(super) enum Action {
    Work {
        work: Work,
        accesses: Vec<Access>,
        checked: bool,
    },
    /// The start or the end of a named range.
    Mark,
    Record(Arc<OnceLock<Stamp>>),
    Wait(Event),
    Callback(Box<dyn FnOnce() + Send>),
}

/// A buffer that a job uses, and keeps alive.
pub(super) struct Access {
    span: Span,
    writes: bool,
    param: Option<Parameter>,
    trace: Option<Arc<Trace>>,
    rivals: Vec<(Point, Arc<Trace>)>,
}

/// Enters a job among the uses of its buffers. One that is checked has an origin.
pub(super) fn announce(accesses: &mut [Access], point: &Point, checked: Option<Origin>) {
    // All rivals are found first, so that no two jobs can each wait for the other.
    if let Some(origin) = checked {
        for Access { span, writes, param, trace, rivals } in &mut *accesses {
            *rivals = span.allocation.uses.rivals(point, &span.bytes(), *writes);
            let layout = (span.offset, span.element_bytes);
            *trace = Some(Arc::new(Trace::new(point.own.clone(), origin, param.clone(), layout)));
        }
    }
    for Access { span, writes, trace, .. } in accesses {
        span.allocation.uses.add(point, span.bytes(), *writes, trace.clone());
    }
}

impl Access {
    pub fn new(span: Span, writes: bool, param: Option<Parameter>) -> Self {
        Self { span, writes, param, trace: None, rivals: Vec::new() }
    }

    /// Lets rivals go first, so that the values and the report of a race do not depend on timing.
    /// A callback might be waiting for this very job, so a rival behind one is left to report.
    pub fn yield_to_rivals(&self) {
        for (rival, _) in self.rivals.iter().filter(|(rival, _)| !rival.is_held_up()) {
            rival.block();
        }
    }

    /// Its race, if it has one. It takes its share of what a kernel `touched`.
    pub fn end(&self, point: &Point, touched: &mut Vec<(usize, Touch)>) -> Option<Error> {
        let trace = self.trace.as_ref()?;
        let footprint = match self.param {
            Some(Parameter { index, .. }) => {
                touched.extract_if(.., |it| it.0 == index).map(|it| it.1).collect()
            }
            None => {
                let effect = if self.writes { Effect::Write } else { Effect::Read };
                vec![Touch { effect, bytes: vec![self.span.bytes()], place: None }]
            }
        };
        let rivals: Vec<_> = self.rivals.iter().map(|(_, trace)| trace.clone()).collect();
        let race = trace.end(footprint, &rivals);
        self.span.allocation.uses.supersede(point, &self.span.bytes(), self.writes, trace);
        race
    }
}
