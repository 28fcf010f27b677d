//! A warp's worth of values, and masks of lanes.

use super::simd::vectorised;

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

    /// As [`Self::spread`], with room that costs nothing unless it is used.
    #[inline(always)]
    pub fn row(self, room: &'a mut Option<Lanes>) -> &'a Lanes {
        match self {
            Self::Same(bits) => room.insert([bits; 32]),
            Self::Each(lanes) => lanes,
        }
    }

    /// The lanes in which a `Bool` is true.
    #[inline(always)]
    pub fn truth(self) -> u32 {
        match self {
            Self::Same(bits) => (bits as u32 & 1).wrapping_neg(),
            Self::Each(values) => vectorised(
                #[inline(always)]
                move || low_bits(values),
            ),
        }
    }

    /// The bits that any lane has set, even an inactive one.
    #[inline(always)]
    pub fn union(self) -> u64 {
        let values = match self {
            Self::Same(bits) => return bits,
            Self::Each(values) => values,
        };
        let (mut bits, mut lane) = (0, 0);
        while lane < 32 {
            bits |= values[lane];
            lane += 1;
        }
        bits
    }
}

#[inline(always)]
fn low_bits(values: &Lanes) -> u32 {
    let (mut mask, mut lane) = (0, 0);
    while lane < 32 {
        mask |= (values[lane] & 1) << lane;
        lane += 1;
    }
    mask as u32
}

/// The lanes whose value is 0.
#[inline]
pub(super) fn zeros(values: &Lanes) -> u32 {
    vectorised(
        #[inline(always)]
        move || {
            let (mut mask, mut lane) = (0, 0);
            while lane < 32 {
                mask |= (!values[lane] & values[lane].wrapping_sub(1)) >> 63 << lane;
                lane += 1;
            }
            mask as u32
        },
    )
}

/// All ones in each lane of a mask, and 0 in the others.
#[inline(always)]
pub(super) fn lane_masks(lanes: u32) -> Lanes {
    static QUADS: [[u64; 4]; 16] = {
        let (mut quads, mut at) = ([[0; 4]; 16], 0);
        while at < 64 {
            quads[at / 4][at % 4] = (((at / 4) >> (at % 4)) as u64 & 1).wrapping_neg();
            at += 1;
        }
        quads
    };
    let (mut masks, mut quad) = ([[0; 4]; 8], 0);
    while quad < 8 {
        masks[quad] = QUADS[lanes as usize >> (4 * quad) & 15];
        quad += 1;
    }
    bytemuck::cast(masks)
}

/// The offset of the first lane, if the lanes of a mask are neighbours and each one's offset is
/// `step` after the one before.
#[inline(always)]
pub(super) fn consecutive(offsets: &Lanes, lanes: u32, step: u64) -> Option<u64> {
    let first = lanes.trailing_zeros() % 32;
    let (start, count) = (offsets[first as usize], lanes.count_ones());
    let last = (first + count - 1) as usize % 32;
    if lanes >> first != u32::MAX >> (32 - count)
        || offsets[last].wrapping_sub(start) != u64::from(count - 1) * step
    {
        return None;
    }
    let (masks, mut lane, mut strays) = (lane_masks(lanes), 0, 0);
    let base = start.wrapping_sub(u64::from(first) * step);
    while lane < 32 {
        // A step is a small number, and a product of 32 bits is quicker.
        let expected = base.wrapping_add(lane as u64 * u64::from(step as u32));
        strays |= (offsets[lane] ^ expected) & masks[lane];
        lane += 1;
    }
    (strays == 0).then_some(start)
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
