//! Where the histories of cells are kept. Memory follows the cells that a launch touches.

use std::sync::{Mutex, MutexGuard, OnceLock};

use super::history::{Lists, Visit};
use super::record::Record;
use super::runs::{Run, Share};
use crate::sync::lock;
use crate::tools::check::budget::{Charge, vec_bytes};

pub(super) const PAGE_CELLS: usize = 64;

/// The most records that a cell holds in its page.
const WIDEST: usize = 4;

/// In a cell's first place, it says that the second holds an index into the page's lists.
const LISTED: Record = Record(u64::MAX);

const CHUNK_PAGES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Page {
    /// The cells that have places in `records`, which has them in order.
    present: u64,
    /// The places of each cell, less one.
    extra: usize,
    records: Vec<Record>,
    lists: Vec<Lists>,
    /// No two have a cell in common, and none has one that is `present`.
    runs: Vec<Run>,
    /// The barriers that the grid had passed when the records were made.
    epoch: u32,
}

impl Page {
    /// Takes an access whole, if its cells are new or its own threads were the last to use them.
    #[inline(always)]
    pub fn admits_run(&mut self, share: Share, visit: &mut Visit<'_>, grown: &mut usize) -> bool {
        if self.present & share.cells != 0 {
            return false;
        }
        let lane = share.lanes.trailing_zeros() as usize;
        visit.begin(lane, lane);
        let Some(run) = self.runs.iter_mut().find(|run| run.share.cells & share.cells != 0) else {
            let before = vec_bytes(&self.runs);
            if self.runs.len() == self.runs.capacity() {
                self.runs.reserve_exact(self.runs.len().max(2));
            }
            self.runs.push(Run { share, record: visit.record() });
            *grown += vec_bytes(&self.runs) - before;
            return true;
        };
        if run.share != share || !visit.is_own(run.record) {
            return false;
        }
        // Each lane meets its own record, so all have the outcome of the first.
        let mut place = [run.record];
        match visit.check(&mut place) {
            None => true,
            Some(new) if place == [Record::NONE] => {
                run.record = new;
                true
            }
            Some(_) => false,
        }
    }

    /// Gives the cells of all runs their records.
    #[cold]
    fn expand_runs(&mut self, grown: &mut usize) {
        let mut runs = std::mem::take(&mut self.runs);
        for (cell, record) in runs.drain(..).flat_map(Run::records) {
            let rank = self.rank(cell);
            self.insert(cell, rank, grown);
            self.records[rank * (self.extra + 1)] = record;
        }
        self.runs = runs;
    }

    /// The number of cells below this one that have places.
    #[inline(always)]
    fn rank(&self, cell: usize) -> usize {
        (self.present & ((1 << cell) - 1)).count_ones() as usize
    }

    /// Gives places to a cell that has none.
    fn make_room(&mut self, cell: usize, grown: &mut usize) {
        if self.runs.iter().any(|run| run.share.cells >> cell & 1 == 1) {
            self.expand_runs(grown);
        } else {
            self.insert(cell, self.rank(cell), grown);
        }
    }

    #[inline(always)]
    pub fn admit(&mut self, cell: usize, visit: &mut Visit<'_>, grown: &mut usize) {
        if self.present >> cell & 1 == 0 {
            self.make_room(cell, grown);
        }
        let (rank, width) = (self.rank(cell), self.extra + 1);
        let places = &mut self.records[rank * width..][..width];
        if places[0] == LISTED {
            return self.lists[places[1].0 as usize].admit(visit, grown);
        }
        if let Some(new) = visit.check(places) {
            match places.iter_mut().find(|place| **place == Record::NONE) {
                Some(place) => *place = new,
                None => self.overflow(rank, new, visit, grown),
            }
        }
    }

    fn insert(&mut self, cell: usize, rank: usize, grown: &mut usize) {
        let (width, len) = (self.extra + 1, self.records.len());
        if len == self.records.capacity() {
            let more = len.max(2 * width).min(PAGE_CELLS * width - len);
            self.records.reserve_exact(more);
            *grown += more * size_of::<Record>();
        }
        self.present |= 1 << cell;
        for _ in 0..width {
            self.records.insert(rank * width, Record::NONE);
        }
    }

    #[cold]
    fn overflow(&mut self, rank: usize, new: Record, visit: &Visit<'_>, grown: &mut usize) {
        let width = self.extra + 1;
        if width < WIDEST {
            let mut wider = Vec::with_capacity(self.records.capacity() / width * (width + 1));
            for places in self.records.chunks(width) {
                wider.extend_from_slice(places);
                wider.push(Record::NONE);
            }
            wider[rank * (width + 1) + width] = new;
            *grown += (wider.capacity() - self.records.capacity()) * size_of::<Record>();
            (self.records, self.extra) = (wider, width);
        } else {
            let (places, mut lists) =
                (&mut self.records[rank * width..][..width], Lists::default());
            places.iter().chain([&new]).for_each(|&record| lists.push(record, visit, grown));
            places[..2].copy_from_slice(&[LISTED, Record(self.lists.len() as u64)]);
            let before = vec_bytes(&self.lists);
            self.lists.push(lists);
            *grown += vec_bytes(&self.lists) - before;
        }
    }

    /// Forgets the records and keeps the room, which the next block is likely to need as well.
    pub fn clear(&mut self) {
        self.runs.clear();
        self.lists.iter_mut().for_each(Lists::clear);
        if self.lists.is_empty() {
            return self.records.fill(Record::NONE);
        }
        self.records
            .chunks_mut(WIDEST)
            .filter(|places| places[0] != LISTED)
            .for_each(|places| places.fill(Record::NONE));
    }
}

#[inline]
pub(super) fn shared_page(pages: &mut Vec<Page>, index: usize) -> &mut Page {
    if index >= pages.len() {
        pages.resize_with(index + 1, Page::default);
    }
    &mut pages[index]
}

/// The pages of one buffer or remote region, which several blocks share.
pub(super) struct GlobalShadow(Box<[OnceLock<Chunk>]>);

type Chunk = Box<[Mutex<Page>]>;

/// The page that a worker used last, which its next lane probably needs too.
pub(super) type Locked<'a> = Option<(usize, MutexGuard<'a, Page>)>;

impl GlobalShadow {
    pub fn new(cells: usize, charge: &Charge) -> Self {
        let chunks = cells / (PAGE_CELLS * CHUNK_PAGES) + 1;
        charge.add(chunks * size_of::<OnceLock<Chunk>>());
        Self((0..chunks).map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub fn page<'a, 'l>(
        &'a self,
        index: usize,
        epoch: u32,
        locked: &'l mut Locked<'a>,
        grown: &mut usize,
    ) -> &'l mut Page {
        // Letting go first means that no worker ever holds two locks.
        locked.take_if(|(held, _)| *held != index);
        let (_, page) = locked.get_or_insert_with(|| {
            let chunk = self.0[index / CHUNK_PAGES].get_or_init(|| {
                *grown += CHUNK_PAGES * size_of::<Mutex<Page>>();
                (0..CHUNK_PAGES).map(|_| Mutex::default()).collect()
            });
            (index, lock(&chunk[index % CHUNK_PAGES]))
        });
        if page.epoch != epoch {
            page.epoch = epoch;
            page.clear();
        }
        page
    }
}
