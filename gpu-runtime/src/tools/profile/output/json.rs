//! JSON in Chrome's trace format, whose readers skip the keys that they do not know.

use serde::Serialize;

use super::document::Document;
use super::merged::Merged;
use super::tracks;
use crate::tools::profile::timeline::{Category, Timeline};

/// What stands around the events and the kernels. More keys do not change the version.
const FRAME: [&str; 3] = [r#"{"formatVersion":1,"traceEvents":["#, r#"],"kernels":["#, "]}"];

/// The lists of the document that lie between those.
const EVENTS: usize = 1;
const KERNELS: usize = 3;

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
        Self::merged_chrome_trace(std::slice::from_ref(self))
    }

    /// Several timelines in one such trace, each as a process.
    #[must_use]
    pub fn merged_chrome_trace(timelines: &[Self]) -> String {
        let each = timelines.iter().enumerate().map(|(at, it)| items(at, &events(it, at + 1)));
        [FRAME[0], &each.collect::<String>(), FRAME[1], FRAME[2]].concat()
    }
}

/// Each device is a process, and each of its tracks a thread.
fn events(timeline: &Timeline, pid: usize) -> Vec<Event<'_>> {
    let label =
        |what, tid, name| Event::Label { ph: "M", name: what, pid, tid, args: Label { name } };
    let mut events = vec![label("process_name", 0, timeline.title())];
    let (tracks, rows) = tracks::assign(&timeline.spans);
    events
        .extend(tracks.iter().zip(1..).map(|(it, tid)| label("thread_name", tid, it.to_string())));
    events.extend(timeline.spans.iter().zip(rows).map(|(span, row)| {
        let [ts, dur] = [span.start, span.duration].map(|time| time.as_nanos() as f64 / 1e3);
        let (tid, args) = (row + 1, Size { bytes: span.bytes });
        Event::Span { ph: "X", name: &span.name, cat: span.category, pid, tid, ts, dur, args }
    }));
    events
}

pub(super) fn empty() -> Document {
    let mut document = Document::new(2 * FRAME.len() - 1);
    for (index, text) in FRAME.into_iter().enumerate() {
        document.set(2 * index, 0, text);
    }
    document
}

pub(super) fn set_kernel(document: &mut Document, index: usize, kernel: &Merged) {
    document.set(KERNELS, index, &items(index, std::slice::from_ref(kernel)));
}

pub(super) fn set_timeline(document: &mut Document, index: usize, timeline: &Timeline) {
    document.set(EVENTS, index, &items(index, &events(timeline, index + 1)));
}

/// Some values as the piece of an array that has this index.
fn items(index: usize, values: &[impl Serialize]) -> String {
    let mut bytes = vec![0; (values.len() << 7) + (1 << 14)];
    let len = loop {
        // Its only error is a lack of room.
        match serde_json_core::to_slice(&values, &mut bytes) {
            Ok(len) => break len,
            Err(_) => bytes.resize(2 * bytes.len(), 0),
        }
    };
    let separator = if index == 0 { "" } else { "," };
    format!("{separator}{}", String::from_utf8_lossy(&bytes[1..len - 1]))
}
