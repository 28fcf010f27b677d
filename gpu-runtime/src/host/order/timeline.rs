//! The progress of one stream, and what its jobs have left for the host.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::panic::RefUnwindSafe;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};

use super::Point;
use super::faults::Faults;
use super::point::Mark;
use super::waits::TimelineId;
use crate::error::Error;
use crate::host::dispatch::Outcome;
use crate::sync::{lock, unpoisoned};

thread_local! {
    /// The timeline that this thread works on, if it is a stream's.
    static CURRENT: Cell<Option<TimelineId>> = const { Cell::new(None) };
}

/// Finds out that jobs on a card have ended.
pub trait Finisher: Send + Sync + RefUnwindSafe {
    /// Waits for the card on this thread, if it has been given `job` and nobody else does.
    fn finish_until(&self, job: u64);

    /// Has another thread do that soon, for the job that is wanted.
    fn hurry(&self);
}

/// Jobs are numbered from 1, and end in order.
#[derive(Debug, Default)]
pub struct Timeline {
    /// The last job that has ended.
    done: AtomicU64,
    /// The last job that the host has waited for.
    seen: AtomicU64,
    /// The last job that someone has asked about.
    wanted: AtomicU64,
    state: Mutex<State>,
    advanced: Condvar,
    /// For a card's stream.
    pub finisher: OnceLock<Weak<dyn Finisher>>,
}

#[derive(Debug, Default)]
struct State {
    /// The last job that was queued, and its clock.
    last: u64,
    after: Arc<[Mark]>,
    waiters: usize,
    /// The callbacks that have not ended.
    callbacks: VecDeque<u64>,
    printed: VecDeque<(u64, Outcome)>,
    faults: Faults,
    /// The bytes that the search for races keeps about each job, and their sum.
    kept: BTreeMap<u64, usize>,
    kept_bytes: usize,
}

impl Timeline {
    /// The last job that was queued, or the start.
    pub fn last(self: &Arc<Self>) -> Point {
        let state = lock(&self.state);
        Point { own: Mark { timeline: self.clone(), job: state.last }, after: state.after.clone() }
    }

    /// Numbers a new job, which also follows `event` if there is one.
    pub fn extend(self: &Arc<Self>, event: Option<&Point>, is_callback: bool) -> Point {
        let mut state = lock(&self.state);
        state.last += 1;
        let own = Mark { timeline: self.clone(), job: state.last };
        state.after = own.clock(&state.after, event);
        if is_callback {
            state.callbacks.push_back(own.job);
        }
        Point { own, after: state.after.clone() }
    }

    /// Forgets the clock, through which two streams may keep each other's timelines alive.
    pub fn close(&self) {
        lock(&self.state).after = Arc::default();
    }

    pub(super) fn id(&self) -> TimelineId {
        ptr::from_ref(self).addr()
    }

    /// Makes this thread the one that does the jobs.
    pub fn adopt(&self) {
        CURRENT.set(Some(self.id()));
    }

    /// Makes this an ordinary thread again, for the destructors of a callback's thread-locals.
    pub fn abandon() {
        CURRENT.set(None);
    }

    pub(super) fn current() -> Option<TimelineId> {
        CURRENT.get()
    }

    pub fn is_current(&self) -> bool {
        CURRENT.get() == Some(self.id())
    }

    /// Whether this is a stream's thread, where a user's code can only be a callback.
    pub fn in_callback() -> bool {
        CURRENT.get().is_some()
    }

    /// Counts bytes that are kept about `job`, until they are released or the host has seen it.
    pub(super) fn keep(&self, job: u64, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let mut state = lock(&self.state);
        *state.kept.entry(job).or_default() += bytes;
        state.kept_bytes += bytes;
    }

    pub(super) fn release(&self, job: u64, bytes: usize) {
        let state = &mut *lock(&self.state);
        let Some(left) = state.kept.get_mut(&job) else { return };
        *left -= bytes;
        state.kept_bytes -= bytes;
        if *left == 0 {
            state.kept.remove(&job);
        }
    }

    /// What is kept about jobs that the host has not seen.
    pub fn kept_bytes(&self) -> usize {
        let state = &mut *lock(&self.state);
        while let Some(first) = state.kept.first_entry().filter(|it| self.is_seen(*it.key())) {
            state.kept_bytes -= first.remove();
        }
        state.kept_bytes
    }

    /// Keeps what `job` printed and its fault, for the next wait.
    pub fn leave(&self, job: u64, Outcome { error, printed, .. }: Outcome) {
        if error.is_none() && printed.is_none() {
            return;
        }
        let mut state = lock(&self.state);
        if printed.is_some() {
            state.printed.push_back((job, Outcome { printed, ..Outcome::default() }));
        }
        if let Some(error) = error {
            state.faults.add(job, &error);
        }
    }

    /// Says that `job` and all before it have ended.
    pub fn advance(&self, job: u64) {
        let mut state = lock(&self.state);
        self.done.store(job, Release);
        while state.callbacks.pop_front_if(|callback| *callback <= job).is_some() {}
        if state.waiters > 0 {
            self.advanced.notify_all();
        }
    }

    /// Whether someone waits for a job up to `job` that has not ended.
    pub fn is_awaited(&self, job: u64) -> bool {
        (self.next_to_end()..=job).contains(&self.wanted.load(Relaxed))
    }

    pub fn next_to_end(&self) -> u64 {
        self.done.load(Relaxed) + 1
    }

    pub fn has_ended(&self, job: u64) -> bool {
        self.done.load(Acquire) >= job
    }

    fn finisher(&self) -> Option<Arc<dyn Finisher>> {
        self.finisher.get()?.upgrade()
    }

    pub(super) fn poll(&self, job: u64) -> bool {
        if !self.has_ended(job)
            && self.wanted.fetch_max(job, Relaxed) < job
            && let Some(finisher) = self.finisher()
        {
            finisher.hurry();
        }
        self.has_ended(job)
    }

    pub fn block_until(&self, job: u64) {
        if self.has_ended(job) {
            return;
        }
        self.wanted.fetch_max(job, Relaxed);
        if let Some(finisher) = self.finisher() {
            finisher.finish_until(job);
        }
        let mut state = lock(&self.state);
        state.waiters += 1;
        let state = self.advanced.wait_while(state, |_| !self.has_ended(job));
        unpoisoned(state).waiters -= 1;
    }

    pub(super) fn has_callback_until(&self, job: u64) -> bool {
        lock(&self.state).callbacks.front().is_some_and(|&callback| callback <= job)
    }

    pub(super) fn seen(&self) -> u64 {
        self.seen.load(Acquire)
    }

    pub(super) fn is_seen(&self, job: u64) -> bool {
        self.seen() >= job
    }

    pub(super) fn see(&self, job: u64) {
        self.seen.fetch_max(job, Release);
    }

    /// Prints what kernels up to `job` have printed.
    pub fn print_until(&self, job: u64) {
        let next = || lock(&self.state).printed.pop_front_if(|(at, _)| *at <= job);
        while let Some((_, outcome)) = next() {
            outcome.print();
        }
    }

    pub(super) fn has_fault_until(&self, job: u64) -> bool {
        lock(&self.state).faults.has_any_until(job)
    }

    /// Takes the faults up to `job`.
    pub fn take_faults(&self, job: u64) -> Option<Error> {
        lock(&self.state).faults.take_until(job)
    }
}
