//! The queued work that uses an allocation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashMap;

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
    traces: BTreeMap<Key, (Point, Arc<Trace>)>,
    /// The latest of them that has ended, for each fingerprint.
    ended: FxHashMap<u64, Key>,
}

/// A job, and which of its buffers.
type Key = (u64, usize);

fn key(point: &Point, trace: &Trace) -> Key {
    (point.own.job, trace.index())
}

impl Use {
    fn conflicts(&self, bytes: &Range<usize>, writes: bool) -> bool {
        (writes || self.writes) && overlap(&self.bytes, bytes).is_some()
    }

    fn is_of(&self, point: &Point, bytes: &Range<usize>, writes: bool) -> bool {
        (&self.bytes, self.writes) == (bytes, writes)
            && Arc::ptr_eq(&self.last.own.timeline, &point.own.timeline)
    }

    fn forget_seen(&mut self) {
        while let Some(first) = self.traces.first_entry().filter(|it| it.get().0.is_seen()) {
            let (key, (_, trace)) = first.remove_entry();
            let latest = trace.fingerprint().filter(|print| self.ended.get(print) == Some(&key));
            latest.into_iter().for_each(|print| _ = self.ended.remove(&print));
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
        conflicting.flat_map(|it| it.traces.values().rev().take_while(unordered)).cloned().collect()
    }

    pub fn add(&self, point: &Point, bytes: Range<usize>, writes: bool, trace: Option<Arc<Trace>>) {
        let mut uses = self.unseen();
        let at = uses.iter().position(|it| it.is_of(point, &bytes, writes)).unwrap_or_else(|| {
            let (traces, ended) = Default::default();
            uses.push(Use { bytes, writes, last: point.clone(), traces, ended });
            uses.len() - 1
        });
        uses[at].last = point.clone();
        uses[at].forget_seen();
        uses[at].traces.extend(trace.map(|trace| (key(point, &trace), (point.clone(), trace))));
    }

    /// For a checked job that has ended. Whatever is not ordered after a job is not ordered after
    /// a later one of its stream either, so of two that touched the same bytes, the later finds
    /// every race and the earlier can go.
    pub fn supersede(&self, point: &Point, bytes: &Range<usize>, writes: bool, trace: &Trace) {
        let mut uses = lock(&self.0);
        if let Some(own) = uses.iter_mut().rfind(|it| it.is_of(point, bytes, writes))
            && let Some(print) = trace.fingerprint()
            && let Some(earlier) = own.ended.insert(print, key(point, trace))
            && own.traces.get(&earlier).is_some_and(|(_, earlier)| trace.repeats(earlier))
        {
            own.traces.remove(&earlier);
        }
    }
}
