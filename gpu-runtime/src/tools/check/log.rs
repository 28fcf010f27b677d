//! Collects findings: one for each pair of places, with a count.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::race::Advices;
use crate::backend::interpreter::Inbox;
use crate::error::{Error, ErrorKind, Finding, Place};
use crate::ir::SiteId;
use crate::launch::Scene;

/// A launch reports no more findings than this, and its fault.
const MOST_FINDINGS: usize = 100;

/// The kind and the places of a finding. A report lists findings in this order, causes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    InFlight {
        started: SiteId,
        used: SiteId,
    },
    Unfinished(SiteId),
    Unfenced {
        written: SiteId,
        used: SiteId,
    },
    Bytes(SiteId),
    /// Only if the launch has stalled: until then, the bytes could still have come.
    MissingBytes(SiteId),
    Phase(SiteId),
    /// The lower site first.
    Race(SiteId, SiteId),
    AbsentBlock(SiteId),
    Abandoned(SiteId),
    PartOfGroup(SiteId),
    Registers(SiteId),
    CallerNotInMask(SiteId),
    AbsentLane(SiteId),
    Uninitialized {
        origin: SiteId,
        used: SiteId,
    },
    Overflow(SiteId),
    NotFinite {
        made: SiteId,
        is_nan: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Log(BTreeMap<Key, Entry>, Option<Arc<Inbox>>);

#[derive(Debug)]
struct Entry {
    /// The highest block that the finding's occasion involves.
    block: usize,
    finding: Finding,
    /// For a race, from all of its occasions.
    advices: Advices,
}

impl Log {
    /// One that also puts each new finding in an inbox.
    pub fn telling(inbox: Option<Arc<Inbox>>) -> Self {
        Self(BTreeMap::new(), inbox)
    }

    /// Keeps the first occasion in the lowest block, which does not depend on the workers.
    pub fn record(
        &mut self,
        key: Key,
        block: usize,
        count: u64,
        describe: impl FnOnce() -> Finding,
    ) {
        match self.0.get_mut(&key) {
            Some(entry) if entry.block <= block => entry.finding.count += count,
            Some(entry) => {
                let count = count + entry.finding.count;
                (entry.block, entry.finding) = (block, describe());
                entry.finding.count = count;
            }
            None => {
                let mut finding = describe();
                finding.count = count;
                if let Some(inbox) =
                    self.1.as_ref().filter(|_| !matches!(key, Key::MissingBytes(_)))
                {
                    inbox.put(finding.clone());
                }
                self.0.insert(key, Entry { block, finding, advices: Advices::default() });
            }
        }
    }

    /// Those of a finding that has been recorded.
    pub fn advices(&mut self, key: Key) -> Option<&mut Advices> {
        self.0.get_mut(&key).map(|entry| &mut entry.advices)
    }

    /// A write whose index forgets `blockIdx` or `threadIdx` also races with the accesses around it,
    /// and no barrier mends that.
    fn advices_of_cause(&self, key: Key) -> Option<&Advices> {
        let Key::Race(a, b) = key else { return None };
        let writes = [a, b].into_iter().filter_map(|site| self.0.get(&Key::Race(site, site)));
        writes.map(|entry| &entry.advices).find(|advices| advices.has_forgotten_index())
    }

    /// Roughly: a finding is a few lines of text.
    pub fn bytes(&self) -> usize {
        self.0.len() << 10
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, Entry { block, finding, advices }) in other.0 {
            self.record(key, block, finding.count, || finding);
            if let Some(own) = self.advices(key) {
                own.merge(advices);
            }
        }
    }

    /// Adds the findings to what the launch itself came to.
    pub fn conclude(self, scene: Scene<'_>, result: Result<(), Error>) -> Result<(), Error> {
        let fault = result.err().map(|error| error.findings().to_vec()).unwrap_or_default();
        // Whether the blocks above a fault ran at all depends on the workers' timing.
        let last = fault.iter().flat_map(Finding::places).filter_map(Place::block);
        let last = last.map(|at| scene.grid.linear(at)).max();
        let has_stalled = fault.iter().any(|finding| finding.kind() == ErrorKind::Deadlock);
        let racing = |site| {
            self.0.keys().any(|key| matches!(*key, Key::Race(a, b) if a == site || b == site))
        };

        let (mut findings, mut left_out) = (Vec::<(Finding, Advices)>::new(), 0);
        for (key, Entry { block, finding, advices }) in &self.0 {
            // A read that races with the first write finds nothing on some schedules only.
            let incidental = matches!(*key, Key::Uninitialized { origin, .. } if racing(origin));
            let is_premature = matches!(key, Key::MissingBytes(_)) && !has_stalled;
            if incidental || is_premature || last.is_some_and(|last| *block > last) {
                continue;
            }
            let is_full = findings.len() == MOST_FINDINGS;
            let advices = self.advices_of_cause(*key).unwrap_or(advices).clone();
            match findings.iter_mut().find(|(known, _)| same_places(known, finding)) {
                Some((known, known_advices)) => {
                    known.count += finding.count;
                    known_advices.merge(advices);
                }
                None if is_full => left_out += finding.count,
                None => findings.push((finding.clone(), advices)),
            }
        }
        let advised = findings.into_iter().map(|(finding, advices)| advices.add_to(finding));
        let mut findings: Vec<_> = advised.collect();
        if let Some(last) = findings.pop_if(|_| left_out > 0) {
            findings.push(last.note(format!(
                "a launch reports {MOST_FINDINGS} findings; {left_out} more at other places are \
                 left out"
            )));
        }
        // A fault comes first, so that the error has one kind on every engine, unless the thread
        // only faulted because it took a value that nothing wrote for zero.
        let actor = |finding: &Finding| {
            finding.places().first().map(|place| (place.block(), place.thread()))
        };
        let is_cause = |finding: &mut Finding| {
            finding.kind() == ErrorKind::UninitializedRead
                && fault.first().map(actor) == Some(actor(finding))
        };
        let causes: Vec<_> = findings.extract_if(.., is_cause).collect();
        Error::of([causes, fault, findings].concat()).map_or(Ok(()), Err)
    }
}

/// The same lines of a device function are one place, whoever calls it.
fn same_places(one: &Finding, other: &Finding) -> bool {
    fn places(finding: &Finding) -> Vec<(&str, u32, u32)> {
        let places =
            finding.places().iter().map(|place| (place.file(), place.line(), place.column()));
        let mut places: Vec<_> = places.collect();
        tiny_sort::stable::sort(&mut places);
        places
    }
    one.kind() == other.kind() && places(one) == places(other)
}
