//! The cache lines and sectors that one request touches.

use std::ops::Range;

use crate::backend::interpreter::{Lanes, lanes_of};
use crate::tools::profile::hardware::{LINE, SECTOR};

/// Some of the four sectors of a line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touch {
    pub line: u64,
    pub sectors: u8,
    /// Those of which it leaves some bytes out.
    pub partial: u8,
}

/// Room for the work of coalescing, and its result.
#[derive(Debug, Default)]
pub struct Coalescer {
    touches: [Touch; 32],
    /// For each of those lines, a bit for each byte of each sector.
    bytes: [[u32; 4]; 32],
    len: usize,
    /// A bit for the lowest six bits of the number of each line.
    seen: u64,
    /// For each of those bits, the first line that has it.
    places: [[u8; 32]; 2],
}

/// How many sectors a request touches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sectors {
    pub all: u32,
    /// The fewest that could hold its bytes.
    pub ideal: u32,
}

impl Coalescer {
    /// Accesses are aligned to their width, so none crosses a sector.
    pub fn coalesce(&mut self, base: u64, offsets: &Lanes, lanes: u32, width: usize) -> Sectors {
        (self.len, self.seen) = (0, 0);
        let width = width as u64;
        if lanes == u32::MAX
            && let Some(count) = self.regular(base, offsets, width)
        {
            return count;
        }
        lanes_of(lanes).for_each(|lane| self.add(base + offsets[lane % 32], width));
        let (mut count, mut bytes) = (Sectors::default(), 0);
        for (touch, sectors) in self.touches.iter_mut().zip(&self.bytes[..self.len]) {
            count.all += touch.sectors.count_ones();
            if *sectors == [u32::MAX; 4] {
                bytes += LINE as u32;
            } else {
                let lacking = sectors.iter().rfold(0, |all, &it| all << 1 | u8::from(it != !0));
                touch.partial = touch.sectors & lacking;
                bytes += sectors.iter().map(|it| it.count_ones()).sum::<u32>();
            }
        }
        Sectors { ideal: bytes.div_ceil(SECTOR as u32), ..count }
    }

    /// The usual case, in which each half of the warp covers a range of bytes. In a block that is
    /// 16 threads wide, those are two rows.
    #[inline]
    fn regular(&mut self, base: u64, offsets: &Lanes, width: u64) -> Option<Sectors> {
        let range = |half: &[u64; 16]| {
            let step = half[1].wrapping_sub(half[0]);
            let is_range = (step == 0 || step == width) && is_even(half, step);
            is_range.then(|| base + half[0]..base + half[15] + width)
        };
        let (low, high) = (range(offsets.first_chunk()?)?, range(offsets.last_chunk()?)?);
        let ranges = if (low.start..=low.end).contains(&high.start) {
            &[Range { end: low.end.max(high.end), ..low }][..]
        } else if (low.end - 1) / LINE < high.start / LINE {
            &[low, high]
        } else {
            return None;
        };
        let (mut count, mut bytes) = (Sectors::default(), 0);
        for &Range { start, end } in ranges {
            let (first, after) = (start / SECTOR, end.div_ceil(SECTOR));
            count.all += (after - first) as u32;
            bytes += end - start;
            let mut sectors = ((1_u32 << (after - first)) - 1) << (first % 4);
            let mut partial = u32::from(start % SECTOR != 0) << (first % 4)
                | u32::from(end % SECTOR != 0) << sectors.ilog2();
            for line in start / LINE..end.div_ceil(LINE) {
                self.touches[self.len] =
                    Touch { line, sectors: sectors as u8 & 0xf, partial: partial as u8 & 0xf };
                (self.len, sectors, partial) = (self.len + 1, sectors >> 4, partial >> 4);
            }
        }
        Some(Sectors { ideal: bytes.div_ceil(SECTOR) as u32, ..count })
    }

    /// Adds some bytes of one sector.
    #[inline]
    fn add(&mut self, at: u64, len: u64) {
        let (line, sector) = (at / LINE, (at % LINE / SECTOR) as usize);
        let (bit, place) =
            (1 << (line % 64), &mut self.places.as_flattened_mut()[line as usize % 64]);
        if self.seen & bit == 0 {
            (self.seen, *place) = (self.seen | bit, self.len as u8);
        }
        let mut index = usize::from(*place);
        while index < self.len && self.touches[index % 32].line != line {
            index += 1;
        }
        let (touch, bytes) = (&mut self.touches[index % 32], &mut self.bytes[index % 32]);
        if index == self.len {
            (*touch, *bytes, self.len) = (Touch { line, ..Touch::default() }, [0; 4], index + 1);
        }
        touch.sectors |= 1 << sector;
        bytes[sector] |= (((1_u64 << len) - 1) << (at % SECTOR)) as u32;
    }

    /// The lines of the last request.
    pub fn touches(&self) -> impl ExactSizeIterator<Item = Touch> {
        self.touches[..self.len].iter().copied()
    }
}

/// Whether each lane is `step` bytes after the last.
#[inline]
pub(super) fn is_even<const N: usize>(offsets: &[u64; N], step: u64) -> bool {
    let gaps = offsets.iter().zip(&offsets[1..]).map(|(last, next)| next.wrapping_sub(*last));
    gaps.fold(0, |odd, gap| odd | gap ^ step) == 0
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn sectors_are_those_of_the_single_bytes() {
        let (mut random, mut coalescer) = (fastrand::Rng::with_seed(1), Coalescer::default());
        for _ in 0..3000 {
            let width = 1 << random.u32(..5);
            let [start, row] = [(); 2].map(|()| random.u64(..70));
            let (step, noise) =
                (random.choice([0, 1, 1, 3, 2048]).unwrap(), random.choice([1, 1, 300]).unwrap());
            let lanes = if random.bool() { u32::MAX } else { random.u32(1..) };
            let offsets = std::array::from_fn(|lane| {
                (lane as u64 % 16 * step + lane as u64 / 16 * row + random.u64(..noise)) * width
            });
            let count = coalescer.coalesce(start * width, &offsets, lanes, width as usize);

            let firsts = lanes_of(lanes).map(|lane| start * width + offsets[lane]);
            let bytes: BTreeSet<_> = firsts.flat_map(|first| first..first + width).collect();
            let sectors: BTreeSet<_> = bytes.iter().map(|byte| byte / 32).collect();
            let partial =
                sectors.iter().filter(|&it| bytes.range(it * 32..it * 32 + 32).count() < 32);
            let [all, ideal] = [sectors.len(), bytes.len().div_ceil(32)].map(|it| it as u32);
            assert_eq!(count, Sectors { all, ideal });
            let listed = |mask: fn(Touch) -> u8| -> BTreeSet<u64> {
                let of =
                    |it: Touch| lanes_of(mask(it).into()).map(move |at| it.line * 4 + at as u64);
                coalescer.touches().flat_map(of).collect()
            };
            assert_eq!(listed(|it| it.sectors), sectors);
            assert_eq!(listed(|it| it.partial), partial.copied().collect());
            let lines: BTreeSet<_> = sectors.iter().map(|sector| sector / 4).collect();
            assert_eq!(coalescer.touches().len(), lines.len());
        }
    }
}
