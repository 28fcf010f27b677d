//! When each kernel, copy and named range of a device ran.

use std::time::Duration;

use serde::Serialize;

use super::data::microseconds;
use super::timing::{Link, Transfer};

/// A journal keeps no more than this, so that a long run needs bounded memory.
const MOST_ENTRIES: usize = 200_000;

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

/// Something that a stream or the host was asked to do.
#[derive(Clone, Debug)]
pub(crate) enum Activity {
    /// One that `fills` every SM runs alone. Smaller ones overlap.
    Kernel {
        name: &'static str,
        fills: bool,
    },
    Transfer(Transfer),
    /// An event or a callback.
    Moment,
    /// A wait for the entry with this index.
    Wait(usize),
    Open(String),
    /// The end of the range that this entry opened.
    Close(usize),
}

#[derive(Debug)]
struct Entry {
    stream: usize,
    activity: Activity,
    /// Once it has ended: its start if that was measured, and its duration.
    time: Option<(Option<Duration>, Duration)>,
}

/// What a device was asked to do, in the order of the host's calls.
#[derive(Debug)]
pub(super) struct Journal {
    device: String,
    measured: bool,
    entries: Vec<Entry>,
}

impl Journal {
    pub fn new(device: String, measured: bool) -> Self {
        Self { device, measured, entries: Vec::new() }
    }

    /// Gives the entry's index, unless the journal is full.
    pub fn add(&mut self, stream: usize, activity: Activity) -> Option<usize> {
        let index = Some(self.entries.len()).filter(|&index| index < MOST_ENTRIES)?;
        self.entries.push(Entry { stream, activity, time: None });
        Some(index)
    }

    pub fn end(&mut self, index: usize, start: Option<Duration>, duration: Duration) {
        self.entries[index].time = Some((start, duration));
    }

    pub fn timeline(&self) -> Timeline {
        let times = self.lay_out();
        let spans = self.entries.iter().zip(&times).filter_map(|(entry, &(mut start, end))| {
            entry.time?;
            let (name, category, bytes) = match &entry.activity {
                Activity::Kernel { name, .. } => (*name, Category::Kernel, None),
                Activity::Transfer(it) => (it.name(), Category::Copy, Some(it.bytes)),
                &Activity::Close(open) => {
                    let Activity::Open(name) = &self.entries[open].activity else { return None };
                    start = times[open].0;
                    (name.as_str(), Category::Range, None)
                }
                _ => return None,
            };
            let (name, stream, duration) = (name.into(), entry.stream, end.saturating_sub(start));
            Some(Span { name, category, stream, start, duration, bytes })
        });
        Timeline {
            device: self.device.clone(),
            measured: self.measured,
            spans: spans.collect(),
            truncated: self.entries.len() >= MOST_ENTRIES,
        }
    }

    /// The start and the end of each entry.
    fn lay_out(&self) -> Vec<(Duration, Duration)> {
        let streams = self.entries.iter().map(|entry| entry.stream + 1).max().unwrap_or(0);
        // When each stream is free, and each engine: the SMs, and a copier for each direction.
        let (mut streams, mut engines) = (vec![Duration::ZERO; streams], [Duration::ZERO; 4]);
        let mut times: Vec<(Duration, Duration)> = Vec::new();
        for Entry { stream, activity, time } in &self.entries {
            let (measured, duration) = time.unwrap_or_default();
            let mut start = streams[0].max(streams[*stream]);
            let engine = match *activity {
                Activity::Kernel { fills: true, .. } => Some(0),
                Activity::Transfer(Transfer { link, .. }) => match link {
                    Link::Fill | Link::OnDevice => Some(0),
                    Link::ToDevice => Some(1),
                    Link::ToHost => Some(2),
                    Link::Peer => Some(3),
                    Link::OnHost => None,
                },
                Activity::Wait(other) => {
                    start = start.max(times[other].1);
                    None
                }
                _ => None,
            };
            start = measured.unwrap_or(engine.map_or(start, |engine| start.max(engines[engine])));
            streams[*stream] = start + duration;
            engine.into_iter().for_each(|engine| engines[engine] = start + duration);
            times.push((start, start + duration));
        }
        times
    }
}

impl Timeline {
    /// Such as "NVIDIA H100 (estimated)".
    pub(super) fn title(&self) -> String {
        format!("{} ({})", self.device, if self.measured { "measured" } else { "estimated" })
    }

    /// The stream of each track, and whether it is for ranges. Those need one of their own, since
    /// the spans of a track must nest.
    pub(super) fn tracks(&self) -> Vec<(usize, bool)> {
        let mut tracks: Vec<_> = self.spans.iter().map(Span::track).collect();
        tracks.sort_unstable();
        tracks.dedup();
        tracks
    }
}

impl Span {
    pub(super) fn track(&self) -> (usize, bool) {
        (self.stream, self.category == Category::Range)
    }
}

pub(super) fn track_name((stream, ranges): (usize, bool)) -> String {
    let owner = if stream == 0 { "host".to_owned() } else { format!("stream {stream}") };
    if ranges { owner + " ranges" } else { owner }
}
