//! What a cell has to remember of its accesses.
//!
//! A record is dropped only if every later access that would race with it is sure to race with
//! one that stays. That holds in three cases:
//!
//! 1. A plain write follows it. The two are either ordered or reported.
//! 2. An access of its own kind follows it in happens-before order.
//! 3. Two records of its kind stay that are too far apart for anything but a barrier to order a
//!    third thread after both, and that barrier would order this one too.
//!
//! So a cell usually holds a write and up to two reads. Only in a kernel that hands data over with
//! fences does it list every reader, since each may or may not take part in that.

use super::Race;
use super::order::Order;
use super::plan::{Distance, Kind, Plan, Point};
use super::record::Record;
use crate::tools::check::Effect;

/// One instruction's accesses, on their way into the histories of their cells.
pub(super) struct Visit<'a> {
    plan: &'a Plan,
    order: &'a Order,
    point: Point,
    new: Record,
    /// The lowest record of this block, and its lowest since the last barrier.
    block_start: Record,
    interval_start: Record,
    /// Records below this are of no use: nothing outside the block sees its shared memory.
    dead_below: Record,
    pub races: Vec<Race>,
}

impl<'a> Visit<'a> {
    #[inline]
    pub fn new(plan: &'a Plan, order: &'a Order, point: u32, warp: usize, global: bool) -> Self {
        let new = plan.layout.pack(order.block, order.now, point, warp);
        let interval_start = plan.layout.pack(order.block, order.floor, 1, 0);
        Self {
            plan,
            order,
            point: *plan.point(new),
            new,
            block_start: plan.layout.pack(order.block, 0, 1, 0),
            interval_start,
            dead_below: if global { Record(1) } else { interval_start },
            races: Vec::new(),
        }
    }

    /// Moves on to a run of lanes with one address.
    #[inline]
    pub fn begin(&mut self, first: usize, last: usize) {
        self.new = self.new.with_lanes(first, last);
        if first != last && self.point.kind.effect == Effect::Write {
            self.races.push([(self.new, first), (self.new, first + 1)]);
        }
    }

    /// The access as a cell without a history would keep it, if it is of one lane.
    #[inline]
    pub fn record(&self) -> Record {
        self.new
    }

    /// Whether a record and the access are of one and the same thread.
    #[inline]
    pub fn is_own(&self, old: Record) -> bool {
        self.plan.distance(old, self.new) == Distance::Same
    }

    /// Compares the access with some records, and empties the places of those that it makes
    /// useless. Gives the record that the cell has to add, if any.
    #[inline(always)]
    pub fn check(&mut self, records: &mut [Record]) -> Option<Record> {
        let (new, Point { kind, observes, .. }) = (self.new, self.point);
        // The first record of this kind that stays, and how far the others are from it.
        let mut peers: Option<(Record, Distance)> = None;
        for place in &mut *records {
            let old = *place;
            if old < self.dead_below {
                *place = Record::NONE;
                continue;
            }
            let old_kind = self.plan.point(old).kind;
            let past_barrier = (self.block_start..self.interval_start).contains(&old);
            let own = self.is_own(old);
            if !past_barrier && !own && kind.conflicts(old_kind, self.in_block(old)) {
                self.compare(old);
            }
            if kind.effect == Effect::Write {
                *place = Record::NONE;
            } else if old_kind == kind {
                if past_barrier || own || observes || self.follows(old) {
                    *place = Record::NONE;
                } else {
                    let (first, spread) = peers.unwrap_or((old, Distance::Same));
                    peers = Some((first, spread.max(self.plan.distance(first, old))));
                }
            } else if own
                && old_kind.effect == Effect::Write
                && self.plan.layout.time(old) == self.order.now
            {
                // The thread's own write, just now, left nothing else here and races with more.
                return None;
            }
        }
        if observes {
            // Each lane has seen what those before it did.
            return Some(new.with_lanes(new.last(), new.last()));
        }
        if let Some(((first, spread), sealed)) = peers.zip(self.plan.sealed) {
            let distance = self.plan.distance(first, new);
            if spread >= sealed.max(distance) {
                return None;
            }
            if distance >= sealed {
                let spare = |old: Record| {
                    old != first && old != Record::NONE && self.plan.point(old).kind == kind
                };
                records.iter_mut().filter(|old| spare(**old)).for_each(|old| *old = Record::NONE);
            }
        }
        Some(new)
    }

    #[inline]
    fn in_block(&self, record: Record) -> bool {
        self.plan.layout.block(record) == self.order.block
    }

    /// The lanes of a record that one lane of the new access does not know of.
    #[inline]
    fn unknown(&self, old: Record, lanes: u32, lane: usize) -> u32 {
        let (block, time) = (self.plan.layout.block(old), self.plan.layout.time(old));
        self.order.unknown((self.new.warp(), lane), (block, old.warp(), lanes), time)
    }

    /// Whether a record happens before all that any thread of this block does from now on.
    fn block_knows(&self, old: Record) -> bool {
        let (block, time) = (self.plan.layout.block(old), self.plan.layout.time(old));
        old < self.dead_below
            || self.order.unknown_to_block((block, old.warp(), old.lanes()), time) == 0
    }

    /// Whether each thread of a record happens before some thread of the new access.
    #[inline]
    fn follows(&self, old: Record) -> bool {
        let same_warp = self.in_block(old) && old.warp() == self.new.warp();
        let others = old.lanes() & !if same_warp { self.new.lanes() } else { 0 };
        others == 0
            || (self.plan.sealed != Some(Distance::Lane)
                && self.unknown(old, others, self.new.first()) == 0)
    }

    #[inline(never)]
    fn compare(&mut self, old: Record) {
        for lane in self.new.first()..=self.new.last() {
            let unknown = self.unknown(old, old.lanes(), lane);
            if unknown != 0 {
                return self
                    .races
                    .push([(old, unknown.trailing_zeros() as usize), (self.new, lane)]);
            }
        }
    }
}

/// The history of a cell with many records, in a list for each kind. An access looks only at the
/// kinds that it conflicts with, and at the latest records of its own.
#[derive(Debug, Default)]
pub(super) struct Lists(Vec<List>);

#[derive(Debug)]
struct List {
    kind: Kind,
    records: Vec<Record>,
    /// All threads of the block `known_to` know of this many records at the start, so a block that
    /// comes after a whole grid goes through them only once.
    known: usize,
    known_to: usize,
}

impl Lists {
    #[inline(never)]
    pub fn admit(&mut self, visit: &mut Visit<'_>, grown: &mut usize) {
        let (kind, mut wanted) = (visit.point.kind, true);
        for list in &mut self.0 {
            if list.kind == kind && kind.effect != Effect::Write {
                wanted = list.prune(visit);
            } else if kind.conflicts(list.kind, false) {
                list.compare(visit);
            }
        }
        // Checked against nothing, the record comes back in the form in which it is kept.
        if let Some(new) = visit.check(&mut []).filter(|_| wanted) {
            self.push(new, visit, grown);
        }
    }

    pub fn push(&mut self, record: Record, visit: &Visit<'_>, grown: &mut usize) {
        let kind = visit.plan.point(record).kind;
        let at = self.0.iter().position(|list| list.kind == kind).unwrap_or_else(|| {
            *grown += 4 * size_of::<List>();
            self.0.push(List { kind, records: Vec::new(), known: 0, known_to: 0 });
            self.0.len() - 1
        });
        self.0[at].push(record, visit, grown);
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(List::clear);
    }
}

impl List {
    /// For an access of the list's own kind. Says whether its record is needed.
    fn prune(&mut self, visit: &mut Visit<'_>) -> bool {
        // Without fences, a list has one record for each lane of a warp at most.
        let latest = if visit.plan.hands_over { 4 } else { 64 };
        let start =
            if visit.point.observes { 0 } else { self.records.len().saturating_sub(latest) };
        let wanted = visit.check(&mut self.records[start..]).is_some();
        self.records.extract_if(start.., |old| *old == Record::NONE).for_each(drop);
        self.known = self.known.min(start);
        wanted
    }

    /// For an access that conflicts with the list's kind.
    fn compare(&mut self, visit: &mut Visit<'_>) {
        if std::mem::replace(&mut self.known_to, visit.order.block) != visit.order.block {
            self.known = 0;
        }
        let rest = &self.records[self.known..];
        self.known += rest.iter().take_while(|&&old| visit.block_knows(old)).count();
        // One race with a long list says enough.
        for latest in self.records[self.known..].rchunks_mut(32) {
            visit.check(latest);
            if !visit.races.is_empty() {
                break;
            }
        }
        if visit.point.kind.effect == Effect::Write {
            self.clear();
        }
    }

    fn push(&mut self, record: Record, visit: &Visit<'_>, grown: &mut usize) {
        let (records, layout) = (&mut self.records, visit.plan.layout);
        let capacity = records.capacity();
        if records.len() == capacity {
            // Threads that come again and again, as in a spin loop, need only their latest record.
            if capacity > 64 {
                records.retain(|&old| old >= visit.dead_below);
                records.sort_unstable_by_key(|&old| (layout.block(old), old.threads(), !old.0));
                records.dedup_by_key(|&mut old| (layout.block(old), old.threads()));
                self.known = 0;
            }
            records.reserve_exact(records.len().max(4));
            *grown += (records.capacity() - capacity) * size_of::<Record>();
        }
        records.push(record);
    }

    fn clear(&mut self) {
        self.records.clear();
        self.known = 0;
    }
}
