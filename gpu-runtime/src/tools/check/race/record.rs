//! An access, packed into a word.

/// A block's logical time. An access is known to whoever knows a later time of its thread.
pub(super) type Time = u32;

/// From the top: block, time, access point, warp, first lane, last lane. It is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Record(pub u64);

const POINT_SHIFT: u32 = 15;

impl Record {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn with_lanes(self, first: usize, last: usize) -> Self {
        Self(self.0 & !0x3ff | (first << 5 | last) as u64)
    }

    #[inline]
    pub fn warp(self) -> usize {
        self.0 as usize >> 10 & 31
    }

    #[inline]
    pub fn first(self) -> usize {
        self.0 as usize >> 5 & 31
    }

    #[inline]
    pub fn last(self) -> usize {
        self.0 as usize & 31
    }

    #[inline]
    pub fn lanes(self) -> u32 {
        u32::MAX << self.first() & u32::MAX >> (31 - self.last())
    }

    /// The warp and the lanes, as one number.
    #[inline]
    pub fn threads(self) -> u64 {
        self.0 & ((1 << POINT_SHIFT) - 1)
    }
}

/// The widths of the fields that depend on the launch. The time gets what the others leave.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    time_shift: u32,
    block_shift: u32,
}

impl Layout {
    pub fn new(points: usize, blocks: usize) -> Self {
        let bits = |count: usize| usize::BITS - count.leading_zeros();
        let time_shift = POINT_SHIFT + bits(points);
        // No launch gets through 2^30 blocks under the checker, however many it asks for.
        let block_shift = (64 - bits(blocks).clamp(1, 30)).clamp(time_shift + 8, time_shift + 31);
        Self { time_shift, block_shift }
    }

    pub fn holds(self, block: usize, time: Time) -> bool {
        (block as u64) < u64::MAX >> self.block_shift
            && time >> (self.block_shift - self.time_shift) == 0
    }

    /// A record that still lacks its lanes.
    #[inline]
    pub fn pack(self, block: usize, time: Time, point: u32, warp: usize) -> Record {
        let when = (block as u64) << self.block_shift | u64::from(time) << self.time_shift;
        Record(when | u64::from(point) << POINT_SHIFT | (warp as u64) << 10)
    }

    #[inline]
    pub fn block(self, record: Record) -> usize {
        (record.0 >> self.block_shift) as usize
    }

    #[inline]
    pub fn time(self, record: Record) -> Time {
        ((record.0 & ((1 << self.block_shift) - 1)) >> self.time_shift) as Time
    }

    #[inline]
    pub fn point(self, record: Record) -> usize {
        ((record.0 & ((1 << self.time_shift) - 1)) >> POINT_SHIFT) as usize
    }
}
