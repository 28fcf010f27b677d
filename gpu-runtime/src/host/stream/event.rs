//! Marks in a stream that others can wait for.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::job::Action;
use super::{Stream, poll};
use crate::error::Error;
use crate::host::context::Context;
use crate::host::dispatch::Stamp;
use crate::host::invalid;
use crate::host::order::{self, Point};
use crate::tools::profile::Activity;

/// The end of the work that a stream had been given when it recorded this.
#[derive(Clone)]
pub struct Event {
    pub(super) point: Point,
    pub(super) stamp: Arc<OnceLock<Stamp>>,
    context: Arc<Context>,
}

impl Stream {
    /// Marks the end of the work that has been queued so far.
    ///
    /// # Errors
    ///
    /// None on today's devices. A failure of the driver comes back from the next wait.
    #[track_caller]
    pub fn record(&self) -> Result<Event, Error> {
        let stamp = Arc::<OnceLock<Stamp>>::default();
        let point = self.push("an event", Activity::Moment, Action::Record(stamp.clone())).0;
        Ok(Event { point, stamp, context: self.context.clone() })
    }

    /// Holds this stream's later work back until `event`, which may be of any device. The host
    /// does not wait.
    ///
    /// # Errors
    ///
    /// As for [`Self::record`].
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        self.push("a wait", Activity::Moment, Action::Wait(event.clone()));
        Ok(())
    }
}

impl Event {
    /// Waits until the stream has reached this event.
    ///
    /// # Errors
    ///
    /// Every fault of the work before it that nobody has collected.
    pub fn synchronize(&self) -> Result<(), Error> {
        order::wait_for(std::slice::from_ref(&self.point))
    }

    /// Whether the stream has reached it, without waiting. If so, this counts as
    /// [`Self::synchronize`].
    ///
    /// # Errors
    ///
    /// As for [`Self::synchronize`].
    pub fn is_done(&self) -> Result<bool, Error> {
        poll(self.point.clone())
    }

    /// Waits for both events, and gives the time from `start` to this one, or zero if this one
    /// came first. A real GPU measures it; on the simulator it is the time that simulating took.
    ///
    /// # Errors
    ///
    /// As for [`Self::synchronize`], or `InvalidConfiguration` for events of two devices.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration, Error> {
        if !Arc::ptr_eq(&self.context, &start.context) {
            return Err(invalid("events of two devices have no common clock")
                .note(format!("they belong to {} and {}", start.context, self.context)));
        }
        order::wait_for(&[start.point.clone(), self.point.clone()])?;
        self.stamp.wait().since(start.stamp.wait())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.context)
    }
}
