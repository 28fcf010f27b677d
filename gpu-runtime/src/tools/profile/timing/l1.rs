//! Which sectors an SM's L1 holds, and since when.

use crate::tools::profile::hardware::LINE;

const WAYS: usize = 8;

#[derive(Clone, Copy)]
struct Way {
    line: u64,
    used: u64,
    arrivals: [f64; 4],
}

const EMPTY: Way = Way { line: u64::MAX, used: 0, arrivals: [f64::INFINITY; 4] };

pub(super) struct Lines {
    /// Each set gets its ways when it is first used.
    sets: Vec<Vec<Way>>,
    uses: u64,
}

impl Lines {
    pub fn new(bytes: usize) -> Self {
        Self { sets: vec![Vec::new(); (bytes / LINE as usize / WAYS).clamp(1, 1 << 12)], uses: 0 }
    }

    fn set_of(&self, line: u64) -> usize {
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        ((hash * self.sets.len() as u64) >> 32) as usize
    }

    pub fn holds(&self, line: u64) -> bool {
        self.sets[self.set_of(line)].iter().any(|way| way.line == line)
    }

    /// Finds a line, or makes room for it. Gives the time at which each of its sectors arrives, which
    /// is infinite if nobody has asked for it.
    pub fn arrivals(&mut self, line: u64) -> &mut [f64; 4] {
        let index = self.set_of(line);
        let set = &mut self.sets[index];
        set.resize(WAYS, EMPTY);
        let at = set.iter().position(|way| way.line == line).unwrap_or_else(|| {
            let oldest = (0..WAYS).min_by_key(|&way| set[way].used).unwrap_or(0);
            set[oldest] = Way { line, ..EMPTY };
            oldest
        });
        self.uses += 1;
        set[at].used = self.uses;
        &mut set[at].arrivals
    }
}
