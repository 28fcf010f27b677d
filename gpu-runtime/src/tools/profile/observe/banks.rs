//! The passes that one request takes through shared memory's banks.

use super::sectors::is_even;
use crate::backend::interpreter::{Lanes, lanes_of};

pub const BANKS: u64 = 32;

/// What lanes that want the same word do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// They get it in one pass, and pairs of lanes can share a wide element: a load.
    Broadcast,
    /// One pass serves them all: a store, or an atomic increment.
    Merge,
    /// Each needs a pass of its own: any other atomic.
    Queue,
}

/// The wavefronts of a request, and how many it would take without conflicts.
pub fn wavefronts(offsets: &Lanes, lanes: u32, width: usize, sharing: Sharing) -> (u32, u32) {
    // A pass moves 128 bytes, so wide elements are served by the half or quarter warp.
    let mut group = (128 / width).min(32);
    if lanes == u32::MAX && is_even(offsets, width as u64) {
        return (32 / group as u32, 32 / group as u32);
    }
    if lanes == u32::MAX && sharing == Sharing::Broadcast && is_even(offsets, 0) {
        let passes = (16 / group as u32).max(1);
        return (passes, passes);
    }
    if group < 32 && sharing == Sharing::Broadcast && is_paired(offsets, lanes) {
        group *= 2;
    }
    let (mut all, mut ideal) = (0, 0);
    for first in (0..32).step_by(group) {
        let served = lanes & (u32::MAX >> (32 - group)) << first;
        if served != 0 {
            all += deepest_bank(offsets, served, sharing);
            ideal += 1;
        }
    }
    (all, ideal)
}

/// Whether each lane wants the same element as its neighbour, or as the lane two away.
fn is_paired(offsets: &Lanes, lanes: u32) -> bool {
    [1, 2].into_iter().any(|distance| {
        lanes_of(lanes).all(|lane| {
            let other = lane ^ distance;
            lanes >> other & 1 == 0 || offsets[lane] == offsets[other]
        })
    })
}

/// Wide elements are aligned, so two of them clash exactly if their first words do.
#[inline]
fn deepest_bank(offsets: &Lanes, lanes: u32, sharing: Sharing) -> u32 {
    // For each bank, its first word, and the lanes that first asked for each of its words.
    let (mut first, mut askers, mut deepest) = ([0; BANKS as usize], [0_u32; BANKS as usize], 1);
    for lane in lanes_of(lanes) {
        let word = offsets[lane % 32] / 4;
        let bank = (word % BANKS) as usize;
        if askers[bank] == 0 {
            (first[bank], askers[bank]) = (word, 1 << lane);
        } else if sharing == Sharing::Queue
            || (word != first[bank]
                && lanes_of(askers[bank]).all(|other| offsets[other % 32] / 4 != word))
        {
            askers[bank] |= 1 << lane;
            deepest = deepest.max(askers[bank].count_ones());
        }
    }
    deepest
}

/// Gives the lanes whose address an earlier lane has too, and tells `repeat` of each and of how
/// many came before it.
pub fn repeats(offsets: &Lanes, lanes: u32, mut repeat: impl FnMut(usize, u32)) -> u32 {
    // Only lanes whose addresses hash alike need comparing.
    let (mut alike, mut repeated) = ([0_u32; 256], 0);
    for lane in lanes_of(lanes) {
        let offset = offsets[lane % 32];
        let alike = &mut alike[(offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize];
        let before = lanes_of(*alike).filter(|&other| offsets[other % 32] == offset).count();
        *alike |= 1 << lane;
        if before > 0 {
            repeated |= 1 << lane;
            repeat(lane, before as u32);
        }
    }
    repeated
}
