//! JSON in Chrome's trace format, whose readers skip the keys that they do not know.

use serde::Serialize;

use super::merged::Merged;
use crate::profile::timeline::{Category, Timeline, track_name};

/// More keys do not change it.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    format_version: u32,
    trace_events: Vec<Event<'a>>,
    kernels: &'a [Merged],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Event<'a> {
    /// Names a process or a thread.
    Label { ph: &'a str, name: &'a str, pid: usize, tid: usize, args: Label },
    Span {
        ph: &'a str,
        name: &'a str,
        cat: Category,
        pid: usize,
        tid: usize,
        ts: f64,
        dur: f64,
        args: Size,
    },
}

#[derive(Serialize)]
struct Label {
    name: String,
}

#[derive(Serialize)]
struct Size {
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<usize>,
}

impl Timeline {
    /// The timeline in Chrome's trace format, which Perfetto opens.
    #[must_use]
    pub fn to_chrome_trace(&self) -> String {
        trace(std::slice::from_ref(self), &[])
    }
}

/// Each device is a process, and each of its tracks a thread.
fn events(timeline: &Timeline, pid: usize) -> Vec<Event<'_>> {
    let thread = |(stream, ranges): (usize, bool)| 2 * stream + usize::from(ranges) + 1;
    let label =
        |what, tid, name| Event::Label { ph: "M", name: what, pid, tid, args: Label { name } };
    let mut events = vec![label("process_name", 0, timeline.title())];
    let tracks = timeline.tracks().into_iter();
    events.extend(tracks.map(|track| label("thread_name", thread(track), track_name(track))));
    events.extend(timeline.spans.iter().map(|span| {
        let [ts, dur] = [span.start, span.duration].map(|time| time.as_nanos() as f64 / 1e3);
        let (tid, args) = (thread(span.track()), Size { bytes: span.bytes });
        Event::Span { ph: "X", name: &span.name, cat: span.category, pid, tid, ts, dur, args }
    }));
    events
}

pub(super) fn trace(timelines: &[Timeline], kernels: &[Merged]) -> String {
    let events = timelines.iter().zip(1..).flat_map(|(timeline, pid)| events(timeline, pid));
    let file = File { format_version: FORMAT_VERSION, trace_events: events.collect(), kernels };
    let mut bytes = vec![0; (file.trace_events.len() << 7) + ((kernels.len() + 1) << 14)];
    loop {
        // Its only error is a lack of room.
        match serde_json_core::to_slice(&file, &mut bytes) {
            Ok(len) => return String::from_utf8_lossy(&bytes[..len]).into_owned(),
            Err(_) => bytes.resize(2 * bytes.len(), 0),
        }
    }
}
