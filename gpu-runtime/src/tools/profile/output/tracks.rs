//! The rows on which a timeline's spans are drawn.
//!
//! Each stream has one for its work and one for its named ranges. Readers of Chrome's format need the
//! spans of a row to nest, so one that crosses another goes to a further row.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use crate::tools::profile::timeline::{Category, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Track {
    stream: usize,
    is_for_ranges: bool,
    layer: usize,
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stream {
            0 => f.write_str("host")?,
            stream => write!(f, "stream {stream}")?,
        }
        if self.is_for_ranges {
            f.write_str(" ranges")?;
        }
        if self.layer > 0 { write!(f, " {}", self.layer + 1) } else { Ok(()) }
    }
}

/// The tracks in their order, and for each span the position of its own among them.
pub(super) fn assign(spans: &[Span]) -> (Vec<Track>, Vec<usize>) {
    let mut order = Vec::from_iter(0..spans.len());
    tiny_sort::stable::sort_by_key(&mut order, |&index| {
        (spans[index].start, Reverse(spans[index].duration))
    });
    let mut groups = BTreeMap::<_, Layers>::new();
    let mut own = vec![Track::default(); spans.len()];
    for index in order {
        let Span { stream, category, start, duration, .. } = spans[index];
        let is_for_ranges = category == Category::Range;
        let layer =
            groups.entry((stream, is_for_ranges)).or_default().place(start, start + duration);
        own[index] = Track { stream, is_for_ranges, layer };
    }
    let tracks = Vec::from_iter(BTreeSet::from_iter(own.iter().copied()));
    let rows = own.iter().map(|track| tracks.partition_point(|other| other < track)).collect();
    (tracks, rows)
}

#[derive(Default)]
struct Layers {
    /// For each layer, the ends of its open spans, the innermost last.
    open: Vec<Vec<Duration>>,
    /// Each layer, by the time until which it has room.
    by_room: BTreeSet<(Duration, usize)>,
}

impl Layers {
    /// Spans must come by their starts. Gives the layer.
    fn place(&mut self, start: Duration, end: Duration) -> usize {
        while let Some(&(_, layer)) = self.by_room.first().filter(|(until, _)| *until <= start) {
            self.by_room.pop_first();
            self.open[layer].pop();
            self.by_room.insert((self.open[layer].last().copied().unwrap_or(Duration::MAX), layer));
        }
        let fitting = self.by_room.range((end, 0)..).next().copied();
        let (room, layer) = fitting.unwrap_or((Duration::MAX, self.open.len()));
        self.open.resize(self.open.len().max(layer + 1), Vec::new());
        self.open[layer].push(end);
        self.by_room.remove(&(room, layer));
        self.by_room.insert((end, layer));
        layer
    }
}
