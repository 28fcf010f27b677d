//! What a launch tells about itself.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Resources;
use crate::host::dispatch::{Choice, Engine};
use crate::model::Occupancy;
use crate::tools::profile::Profile;
use crate::{Coverage, Dim3, Place};

/// How a launch ran. It prints as one line.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) kernel: &'static str,
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    pub(super) choice: Choice,
    pub(super) resources: Resources,
    pub(super) occupancy: Occupancy,
    pub(super) elapsed: Duration,
    pub(super) profile: Option<Arc<Profile>>,
    pub(super) measured_time: Option<Duration>,
}

impl Report {
    /// The kernel's name.
    #[must_use]
    pub fn kernel(&self) -> &str {
        self.kernel
    }

    /// What ran the kernel.
    #[must_use]
    pub fn engine(&self) -> Engine {
        self.choice.engine
    }

    /// Why that engine did.
    #[must_use]
    pub fn reason(&self) -> &str {
        &self.choice.reason
    }

    /// The lines that kept a simulated launch from running at SIMD speed, each with the reason as its
    /// label: one that left the kernel to the interpreter, or those at which the native engine often
    /// served its threads one by one, the most frequent first.
    #[must_use]
    pub fn slow_lines(&self) -> Vec<Place> {
        self.choice.slow_lines.as_ref().map_or_else(Vec::new, |lines| lines.places())
    }

    /// Whether the checks were on, and so found nothing.
    #[must_use]
    pub fn checked(&self) -> bool {
        self.choice.checked
    }

    /// The schedules that the checks tried, if the kernel's course depends on its atomics.
    #[must_use]
    pub fn coverage(&self) -> Option<Coverage> {
        self.choice.coverage.as_ref()?.get().copied()
    }

    /// The steps that its threads took, if the device has a
    /// [`work_limit`](crate::DeviceBuilder::work_limit). That is the least limit that it passes.
    #[must_use]
    pub fn work(&self) -> Option<u64> {
        self.choice.work.as_ref().map(|steps| steps.load(Relaxed))
    }

    /// What each thread and each block took.
    #[must_use]
    pub fn resources(&self) -> Resources {
        self.resources
    }

    /// How full the blocks could make an SM.
    #[must_use]
    pub fn occupancy(&self) -> Occupancy {
        self.occupancy
    }

    /// How long the host waited for the kernel, without the time to compile it. On the simulator
    /// this says nothing about a card's speed. It is zero for a launch on a stream.
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The launch's counters and its estimated time, if a simulated device was profiling.
    #[must_use]
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    /// How long the kernel took by the card's own clock, if a real GPU was profiling.
    #[must_use]
    pub fn measured_time(&self) -> Option<Duration> {
        self.measured_time
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, grid, block, choice: Choice { engine, reason, .. }, elapsed, .. } = self;
        write!(f, "`{kernel}` ran {grid} blocks of {block} threads")?;
        if !elapsed.is_zero() {
            write!(f, " in {elapsed:.1?}")?;
        }
        write!(f, "; engine: {engine}, since {reason}")?;
        self.coverage().map_or(Ok(()), |coverage| write!(f, "; it tried {coverage}"))
    }
}
