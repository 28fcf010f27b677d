//! Tiles of a warp with masks of their own, beside shuffles of the whole warp.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{warp_reduce, warp_scan};

use super::pair::{Pair, Share, pairs};

/// That of this thread's aligned run of `width` lanes.
#[device]
fn tile_mask(width: usize) -> u32 {
    (FULL_MASK >> (WARP_SIZE - width)) << (lane_id() / width * width)
}

pairs! { |n, x, keys, i, t, row|
    tile_shuffles Element {
        let mut sum = x[i];
        for distance in [8, 4, 2, 1] {
            sum += shfl_xor_sync(tile_mask(16), sum, distance);
        }
        sum
    } {
        let mut sum = x[i];
        for step in 0..4 {
            sum += shfl_xor_sync(FULL_MASK, sum, 8 >> step);
        }
        sum
    }

    tile_reduce Element {
        warp_reduce(tile_mask(16), keys[i], |a, b| a + b) as f32
    } {
        let mut sum = keys[i];
        for step in 0..4 {
            sum += shfl_xor_sync(FULL_MASK, sum, 1 << step);
        }
        sum as f32
    }

    tile_scan Element {
        warp_scan(tile_mask(8), keys[i], 0, |a, b| a + b).inclusive as f32
    } {
        let mut sum = keys[i];
        for step in 0..3 {
            let before = shfl_up_sync(FULL_MASK, sum, 1 << step);
            sum += if lane_id() % 8 >= 1 << step { before } else { 0 };
        }
        sum as f32
    }

    tile_ballot Element {
        ballot_sync(tile_mask(8), x[i] > 0.5).count_ones() as f32
    } {
        (ballot_sync(FULL_MASK, x[i] > 0.5) >> (lane_id() & 24) & 0xFF).count_ones() as f32
    }

    tile_in_a_branch Element {
        let mut most = x[i];
        if keys[i / 16] < 900 {
            for step in 0..4 {
                most = most.max(shfl_xor_sync(tile_mask(16), most, 1 << step));
            }
        }
        most
    } {
        let mut most = x[i];
        for step in 0..4 {
            most = most.max(shfl_xor_sync(FULL_MASK, most, 1 << step));
        }
        if keys[i / 16] < 900 { most } else { x[i] }
    }

    match_any Element {
        match_any_sync(FULL_MASK, keys[i] % 4).count_ones() as f32
    } {
        let (key, mut peers) = (keys[i] % 4, 0);
        for value in 0..4 {
            let lanes = ballot_sync(FULL_MASK, key == value);
            peers = if key == value { lanes } else { peers };
        }
        peers.count_ones() as f32
    }
}
