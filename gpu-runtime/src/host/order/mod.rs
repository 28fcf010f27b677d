//! The order of queued work: who must wait for whom, and who races with whom.
//!
//! Each stream has a [`Timeline`] that numbers its jobs. A job's [`Point`] adds a vector clock:
//! the latest job of each other stream that it follows through events. The host is one more party.
//! Once any of its threads has waited for a job, that job is *seen*: it precedes all work that is
//! queued later, so clocks and allocations forget it. That keeps all of this bounded by the work
//! that nobody has waited for.
//!
//! Each allocation lists its unseen [`Uses`]. The host waits for those before it touches the
//! memory, and a job that is queued finds its rivals among them: the uses that its clock does not
//! follow. Both depend only on the order of the host's calls, never on timing.

mod point;
mod race;
mod timeline;
mod uses;
mod waits;

use std::ops::Range;

pub(super) use point::{Point, combine, wait_for};
pub(super) use race::{Origin, Parameter, Trace};
pub(super) use timeline::Timeline;
pub(super) use uses::Uses;

/// The first byte that two ranges share.
pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Option<usize> {
    Some(a.start.max(b.start)).filter(|&start| start < a.end.min(b.end))
}
