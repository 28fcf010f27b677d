//! The stretches of a long warp that the model of time runs.
//!
//! They are spread over the warp's whole life, so that each of its loops counts by its length.

/// Positions count the statements that a warp has run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    period: u64,
    length: u64,
    shift: u64,
}

impl Windows {
    pub const ALL: Self = Self { period: u64::MAX, length: u64::MAX, shift: 0 };
    pub const NONE: Self = Self { length: 0, ..Self::ALL };

    /// A shorter window would lose too many of the waits and of the hits in L1.
    const LEAST_INSTRUCTIONS: f64 = 800.0;
    const MOST: f64 = 16.0;

    /// For warps with this many statements and instructions, of which only `room` can be listed.
    pub fn new(statements: f64, instructions: f64, room: f64) -> Self {
        if instructions <= room {
            return Self::ALL;
        }
        let period = statements / (room / Self::LEAST_INSTRUCTIONS).floor().clamp(1.0, Self::MOST);
        let length = period * room / instructions;
        Self { period: period.ceil().max(1.0) as u64, length: length.ceil() as u64, shift: 0 }
    }

    /// The same, but later by this share of the gap between two.
    pub fn shifted(self, share: f64) -> Self {
        Self { shift: ((self.period - self.length.min(self.period)) as f64 * share) as u64, ..self }
    }

    pub fn leave_gaps(&self) -> bool {
        self.length < self.period
    }

    #[inline]
    pub fn hold(&self, position: u64) -> bool {
        let within = if position < self.period { position } else { position % self.period };
        within.wrapping_sub(self.shift) < self.length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_half_of_a_long_warp_gets_half_of_the_room() {
        for share in [0.0, 0.4, 1.0] {
            let windows = Windows::new(200_000.0, 100_000.0, 3200.0).shifted(share);
            let held = |range: std::ops::Range<u64>| range.filter(|&at| windows.hold(at)).count();
            assert_eq!([held(0..100_000), held(100_000..200_000)], [3200; 2]);
        }
        assert!((0..5000).all(|at| Windows::new(5000.0, 3000.0, 3200.0).shifted(0.5).hold(at)));
    }
}
