//! When each kernel, copy and named range of a device ran.

use std::time::Duration;

use serde::Serialize;

use super::data::microseconds;

/// The kernels, copies and named ranges of one device, on each of its streams.
///
/// A real GPU measures the times. The simulator estimates each duration, and starts everything as
/// early as streams, events and the host's waits allow, as if the host itself took no time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The name of the card.
    pub device: String,
    /// Whether the times are measured, as opposed to estimated.
    pub measured: bool,
    /// What has ended, in the order in which it was queued.
    pub spans: Vec<Span>,
    /// Whether later work is missing, because there was too much.
    pub truncated: bool,
}

/// One stretch of a [`Timeline`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// The name of the kernel or the range, or such as "copy to the device".
    pub name: String,
    /// What it is.
    pub category: Category,
    /// Streams count from 1. The device's own calls, which wait, are 0.
    pub stream: usize,
    /// From the opening of the device.
    #[serde(rename = "start_us", serialize_with = "microseconds")]
    pub start: Duration,
    /// How long it lasted.
    #[serde(rename = "duration_us", serialize_with = "microseconds")]
    pub duration: Duration,
    /// What a copy or a fill moved.
    pub bytes: Option<usize>,
}

/// What a [`Span`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "mpi", derive(serde::Deserialize))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Category {
    /// A launch.
    Kernel,
    /// A copy or a fill.
    Copy,
    /// A range that the program named.
    Range,
}

impl Timeline {
    /// Such as "NVIDIA H100 (estimated)".
    pub(super) fn title(&self) -> String {
        format!("{} ({})", self.device, if self.measured { "measured" } else { "estimated" })
    }
}
