//! The order of queued work: who must wait for whom, and who races with whom.
//!
//! Each stream has a [`Timeline`] that numbers its jobs. A job's [`Point`] adds a vector clock:
//! the latest job of each other stream that it follows through events. The host is one more party.
//! Once any of its threads has waited for a job, that job is *seen*: it precedes all work that is
//! queued later, so clocks and allocations forget it. That keeps all of this bounded by the work
//! that nobody has waited for.
//!
//! Each allocation's [`Ledger`] lists its unseen uses. The host waits for those before it touches
//! the memory, and a job that is queued finds its rivals among them: the uses that its clock does
//! not follow. Both depend only on the order of the host's calls, never on timing.

mod claims;
mod faults;
mod footprints;
mod lingering;
mod origin;
mod point;
mod race;
mod tenure;
mod timeline;
mod uses;
mod waits;

use std::ops::Range;

pub(super) use claims::{Claim, Holder};
pub(super) use faults::combine;
pub(super) use footprints::Turn;
#[cfg(feature = "mpi")]
pub(super) use lingering::Lingering;
pub(super) use lingering::{catch_up_with_dropped_streams, may_linger};
pub(super) use origin::{Label, Origin};
pub(super) use point::{Point, wait_for};
pub(super) use race::{Parameter, Trace};
pub(super) use tenure::Tenure;
pub(super) use timeline::{Finisher, Timeline};

/// Who uses which addresses of an allocation.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub uses: uses::Uses,
    pub claims: claims::Claims,
}

/// The first byte that two ranges share.
pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Option<usize> {
    Some(a.start.max(b.start)).filter(|&start| start < a.end.min(b.end))
}
