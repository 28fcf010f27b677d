//! What a device was asked to do, and the [`Timeline`] that follows from it.

use std::time::Duration;

use super::timeline::{Category, Span, Timeline};
use super::timing::{Link, Transfer};

/// A journal keeps no more than this, so that a long run needs bounded memory.
const MOST_ENTRIES: usize = 200_000;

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
