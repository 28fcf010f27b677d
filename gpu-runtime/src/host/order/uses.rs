//! The queued work that uses an allocation.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Point, Trace, overlap};
use crate::sync::lock;

#[derive(Debug, Default)]
pub struct Uses(Mutex<Vec<Use>>);

/// The unseen jobs of one stream that have the same rights to the same bytes.
#[derive(Debug)]
struct Use {
    bytes: Range<usize>,
    writes: bool,
    last: Point,
    /// Those that are checked, in order.
    traces: VecDeque<(Point, Arc<Trace>)>,
}

impl Use {
    fn conflicts(&self, bytes: &Range<usize>, writes: bool) -> bool {
        (writes || self.writes) && overlap(&self.bytes, bytes).is_some()
    }

    /// Whatever is not ordered after a job is not ordered after a later one of its stream
    /// either. So of two that touched the same bytes, the later finds every race.
    fn compact(&mut self) {
        while let Some((point, first)) = self.traces.front()
            && (point.own.is_seen() || self.traces.get(1).is_some_and(|it| it.1.repeats(first)))
        {
            self.traces.pop_front();
        }
    }
}

impl Uses {
    fn unseen(&self) -> MutexGuard<'_, Vec<Use>> {
        let mut uses = lock(&self.0);
        uses.retain(|it| !it.last.is_settled());
        uses
    }

    /// The jobs that a read or a write of `bytes` by the host has to wait for.
    pub fn conflicts(&self, bytes: &Range<usize>, writes: bool) -> Vec<Point> {
        let uses = self.unseen();
        uses.iter().filter(|it| it.conflicts(bytes, writes)).map(|it| it.last.clone()).collect()
    }

    /// The checked jobs that may race with one at `point`.
    pub fn rivals(
        &self,
        point: &Point,
        bytes: &Range<usize>,
        writes: bool,
    ) -> Vec<(Point, Arc<Trace>)> {
        let unordered = |(other, _): &&(Point, _)| !point.follows(other) && !other.own.is_seen();
        let uses = self.unseen();
        let conflicting = uses.iter().filter(|it| it.conflicts(bytes, writes));
        conflicting.flat_map(|it| it.traces.iter().rev().take_while(unordered)).cloned().collect()
    }

    pub fn add(&self, point: &Point, bytes: Range<usize>, writes: bool, trace: Option<Arc<Trace>>) {
        let mut uses = self.unseen();
        let same = |it: &Use| {
            (&it.bytes, it.writes) == (&bytes, writes)
                && Arc::ptr_eq(&it.last.own.timeline, &point.own.timeline)
        };
        let at = uses.iter().position(same).unwrap_or_else(|| {
            uses.push(Use { bytes, writes, last: point.clone(), traces: VecDeque::new() });
            uses.len() - 1
        });
        uses[at].last = point.clone();
        uses[at].compact();
        uses[at].traces.extend(trace.map(|trace| (point.clone(), trace)));
    }
}
