//! A warp's worth of values, and masks of lanes.

/// The bits of a scalar for each lane. Those of inactive lanes mean nothing.
pub(crate) type Lanes = [u64; 32];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    /// One value for all active lanes.
    Same(u64),
    Each(&'a Lanes),
}

impl<'a> Value<'a> {
    #[inline]
    pub fn at(self, lane: usize) -> u64 {
        match self {
            Self::Same(bits) => bits,
            Self::Each(lanes) => lanes[lane % 32],
        }
    }

    /// The value of every lane, in `scratch` if need be.
    #[inline]
    pub fn spread(self, scratch: &'a mut Lanes) -> &'a Lanes {
        match self {
            Self::Same(bits) => {
                *scratch = [bits; 32];
                scratch
            }
            Self::Each(lanes) => lanes,
        }
    }

    /// The lanes in which a `Bool` is true.
    #[inline]
    pub fn truth(self) -> u32 {
        match self {
            Self::Same(bits) => (bits as u32 & 1).wrapping_neg(),
            Self::Each(lanes) => lanes.iter().rfold(0, |mask, bits| mask << 1 | *bits as u32 & 1),
        }
    }

    /// The bits that any lane has set, even an inactive one.
    #[inline]
    pub fn union(self) -> u64 {
        match self {
            Self::Same(bits) => bits,
            Self::Each(lanes) => lanes.iter().fold(0, |all, bits| all | bits),
        }
    }
}

/// The lanes of a mask, in rising order.
#[inline]
pub(crate) fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Those lanes of a mask that pass a test.
#[inline]
pub(crate) fn lanes_where(mask: u32, mut test: impl FnMut(usize) -> bool) -> u32 {
    lanes_of(mask).fold(0, |passed, lane| passed | u32::from(test(lane)) << lane)
}
