//! Which callbacks wait for which jobs, so that a wait that would close a cycle is refused.
//!
//! A job's clock has all that it follows through streams and events, and nothing can be queued
//! ahead of it later. So only a callback's own wait can close a cycle, at the moment it starts.

use std::sync::Mutex;

use super::point::Mark;
use crate::error::Error;
use crate::host::invalid;
use crate::sync::lock;

/// The streams whose callbacks wait, each with the jobs that it waits for.
static WAITS: Mutex<Vec<(TimelineId, Vec<Mark>)>> = Mutex::new(Vec::new());

/// The address of a timeline, which its worker keeps alive.
pub(super) type TimelineId = usize;

/// The wait of one callback, until this is dropped.
pub(super) struct Wait(TimelineId);

impl Wait {
    /// Refuses to let the running callback of `waiter` wait for `jobs`, if they wait for it.
    pub fn begin(waiter: TimelineId, jobs: Vec<Mark>) -> Result<Self, Error> {
        let mut waits = lock(&WAITS);
        let (mut needed, mut visited) = (Vec::from_iter(&jobs), Vec::new());
        while let Some(Mark { timeline, job }) = needed.pop() {
            let id = timeline.id();
            if timeline.has_ended(*job) || visited.contains(&id) {
                continue;
            }
            if id == waiter {
                return Err(refusal(waiter, &jobs));
            }
            // A callback that is running comes before every job of its stream that has not ended.
            visited.push(id);
            needed.extend(waits.iter().filter(|wait| wait.0 == id).flat_map(|wait| &wait.1));
        }
        waits.push((waiter, jobs));
        Ok(Self(waiter))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        lock(&WAITS).retain(|wait| wait.0 != self.0);
    }
}

fn refusal(waiter: TimelineId, jobs: &[Mark]) -> Error {
    if jobs.iter().any(|it| it.timeline.id() == waiter && !it.timeline.has_ended(it.job)) {
        invalid("a callback cannot wait for work that is queued after it")
            .note("that work starts only when the callback has returned")
    } else {
        invalid("a callback cannot wait for work that waits for it")
            .note("that work follows a callback of another stream, which is waiting for this one")
            .help("order streams with `later.wait(&earlier.record()?)?`, which blocks no callback")
    }
}
