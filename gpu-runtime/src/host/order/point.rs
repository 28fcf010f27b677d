//! A job's place in the order of all streams, and the host's waits for it.

use std::cell::RefCell;
use std::sync::Arc;
use std::{fmt, iter};

use super::waits::Wait;
use super::{Timeline, combine};
use crate::error::Error;

thread_local! {
    /// On a stream's thread, the jobs that its callbacks are known to follow. When a callback runs
    /// is a matter of timing, so its waits order only the work that it queues itself.
    static FOLLOWED: RefCell<Vec<Mark>> = const { RefCell::new(Vec::new()) };
}

/// Adds `marks` to a clock, and drops from it what the host has seen.
fn join<'a>(clock: &mut Vec<Mark>, marks: impl IntoIterator<Item = &'a Mark>) {
    for mark in marks {
        if !clock.iter().any(|kept| kept.covers(mark)) {
            clock.retain(|kept| !mark.covers(kept));
            clock.push(mark.clone());
        }
    }
    clock.retain(|mark| !mark.is_seen());
}

/// One job of one stream.
#[derive(Clone)]
pub struct Mark {
    pub timeline: Arc<Timeline>,
    pub job: u64,
}

impl Mark {
    /// Whether the two are of one stream.
    pub fn is_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.timeline, &other.timeline)
    }

    fn covers(&self, other: &Self) -> bool {
        self.is_beside(other) && self.job >= other.job
    }

    pub(super) fn is_seen(&self) -> bool {
        self.timeline.is_seen(self.job)
    }

    /// The clock of this job, which follows the clock `before` and any `event`.
    pub(super) fn clock(&self, before: &Arc<[Self]>, event: Option<&Point>) -> Arc<[Self]> {
        if event.is_none() && !Timeline::in_callback() {
            return before.clone();
        }
        let mut clock =
            if Timeline::in_callback() { FOLLOWED.with_borrow(Vec::clone) } else { Vec::new() };
        join(&mut clock, before.iter().chain(event.into_iter().flat_map(Point::marks)));
        clock.retain(|mark| !self.covers(mark));
        clock.into()
    }
}

/// Timelines refer to each other, so this leaves them out.
impl fmt::Debug for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {}", self.job)
    }
}

#[derive(Clone, Debug)]
pub struct Point {
    pub own: Mark,
    /// The latest job of each other stream that it follows, unless the host had seen that.
    pub(super) after: Arc<[Mark]>,
}

impl Point {
    fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.after.iter().chain(iter::once(&self.own))
    }

    pub fn follows(&self, other: &Self) -> bool {
        self.marks().any(|mark| mark.covers(&other.own))
    }

    /// The last job of `other`'s stream that precedes this one, which is just being queued.
    pub(super) fn floor(&self, other: &Self) -> Mark {
        let followed = self.marks().filter(|mark| mark.is_beside(&other.own)).map(|mark| mark.job);
        Mark { job: followed.fold(other.own.timeline.seen(), u64::max), ..other.own.clone() }
    }

    /// Whether the host has waited for it.
    pub fn is_seen(&self) -> bool {
        self.own.is_seen()
    }

    /// Whether a wait for it has nothing left to do. Dropping a stream waits for the work of others
    /// that it follows, and leaves their faults.
    pub(super) fn is_settled(&self) -> bool {
        self.is_seen() && !self.marks().any(|mark| mark.timeline.has_fault_until(mark.job))
    }

    /// Whether it has ended. Asking makes a stream on a card find out soon.
    pub fn has_ended(&self) -> bool {
        self.own.timeline.poll(self.own.job)
    }

    /// Whether it comes after a callback that has not ended, and that may wait for anything.
    pub fn is_held_up(&self) -> bool {
        self.marks().any(|mark| mark.timeline.has_callback_until(mark.job))
    }

    /// Blocks until it and all that it follows have ended. This orders nothing.
    pub fn block(&self) {
        self.marks().for_each(|mark| mark.timeline.block_until(mark.job));
    }

    /// All that comes before it.
    pub fn predecessors(&self) -> Self {
        Self { own: Mark { job: self.own.job - 1, ..self.own.clone() }, ..self.clone() }
    }

    /// Waits on the host's behalf, and prints what the kernels up to here have printed.
    pub fn reach(&self) -> Result<(), Error> {
        if let Some(waiter) = Timeline::current() {
            let _wait = Wait::begin(waiter, self.marks().cloned().collect())?;
            self.block();
            FOLLOWED.with_borrow_mut(|clock| join(clock, self.marks()));
        } else {
            self.block();
            self.marks().for_each(|mark| mark.timeline.see(mark.job));
        }
        self.marks().for_each(|mark| mark.timeline.print_until(mark.job));
        Ok(())
    }
}

/// Waits for `points`, and gives every fault before them that nobody has collected.
pub fn wait_for(points: &[Point]) -> Result<(), Error> {
    if points.is_empty() {
        return Ok(());
    }
    points.iter().try_for_each(Point::reach)?;
    crate::host::foreign::release_unused();
    let marks = points.iter().flat_map(Point::marks);
    combine(marks.flat_map(|mark| mark.timeline.take_faults(mark.job)))
}
