//! A text whose pieces can be replaced at a cost that does not depend on the rest.
//!
//! It is a row of lists of pieces. Each piece and each list ends in spare spaces, which JSON and
//! HTML ignore. What outgrows them gets half as much again, so that what follows it seldom moves.

use std::iter;
use std::ops::Range;

#[derive(Debug)]
pub(super) struct Document {
    text: Vec<u8>,
    lists: Vec<List>,
    changed: Vec<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
struct List {
    start: usize,
    room: usize,
    /// Where the room of each piece ends, from `start`.
    ends: Vec<usize>,
}

/// The room for `len` bytes that do not fit in `room`. Most pieces never change.
fn grown(room: usize, len: usize) -> usize {
    len + if room == 0 { len / 16 } else { len / 2 }
}

impl Document {
    pub fn new(lists: usize) -> Self {
        Self { text: Vec::new(), lists: vec![List::default(); lists], changed: Vec::new() }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The bytes that have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<Range<usize>> {
        std::mem::take(&mut self.changed)
    }

    /// Replaces a piece of a list. Those before it that were never set are empty.
    pub fn set(&mut self, list: usize, index: usize, piece: &str) {
        let ends = &mut self.lists[list].ends;
        if index >= ends.len() {
            ends.resize(index + 1, ends.last().copied().unwrap_or(0));
        }
        let offset = index.checked_sub(1).map_or(0, |before| ends[before]);
        let mut room = ends[index] - offset;
        if piece.len() > room {
            let more = grown(room, piece.len()) - room;
            self.widen(list, index, more);
            room += more;
        }
        let mut padded = piece.as_bytes().to_vec();
        padded.resize(room, b' ');
        let start = self.lists[list].start + offset;
        let old = &mut self.text[start..][..room];
        let differs = |(old, new): (&u8, &u8)| old != new;
        let first = iter::zip(&*old, &padded).position(differs);
        if let Some((first, last)) = first.zip(iter::zip(&*old, &padded).rposition(differs)) {
            old.copy_from_slice(&padded);
            self.changed.push(start + first..start + last + 1);
        }
    }

    fn widen(&mut self, list: usize, index: usize, more: usize) {
        let List { start, room, ref ends } = self.lists[list];
        let (end, used) = (ends[index], ends[ends.len() - 1] + more);
        if used > room {
            let (at, extra) = (start + room, grown(room, used) - room);
            self.text.splice(at..at, iter::repeat_n(b' ', extra));
            self.changed.push(at..self.text.len());
            self.lists[list].room += extra;
            self.lists[list + 1..].iter_mut().for_each(|later| later.start += extra);
        }
        self.text[start + end..start + used].rotate_right(more);
        self.changed.push(start + end..start + used);
        self.lists[list].ends[index..].iter_mut().for_each(|end| *end += more);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_changes_turn_a_copy_into_the_pieces_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut document, mut copy) = (Document::new(3), Vec::new());
        let mut pieces = vec![String::new(); 3 * 8];
        for round in 0..500 {
            let (list, index, len) = (random.usize(..3), random.usize(..8), random.usize(..=round));
            pieces[list * 8 + index] = (0..len).map(|_| random.alphabetic()).collect();
            document.set(list, index, &pieces[list * 8 + index]);
            copy.resize(document.text().len(), 0);
            for range in document.take_changes() {
                copy[range.clone()].copy_from_slice(&document.text()[range]);
            }
            assert_eq!(str::from_utf8(&copy).unwrap().replace(' ', ""), pieces.concat());
        }
    }
}
