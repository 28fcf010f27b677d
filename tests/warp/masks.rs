//! Groups of lanes with masks of their own, on the native engine too.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::warp_reduce;

use crate::support::each_engine;

/// It is associative, and tells the order of its operands: it composes two affine maps.
#[device]
fn compose(a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])]
}

#[kernel]
fn by_key(keys: &[u32], out: &mut [[u32; 5]]) {
    let (lane, key) = (lane_id() as u32, keys[threadIdx.x]);
    let peers = match_any_sync(FULL_MASK, key);
    out[threadIdx.x] = [
        peers,
        match_any_sync(FULL_MASK, key % 8),
        ballot_sync(peers, lane % 3 == 0),
        shfl_sync(peers, lane * 10, peers.ilog2() as usize),
        warp_reduce(peers, [2 * lane + 3, lane], compose)[1],
    ];
}

#[test]
fn each_group_of_a_partition_works_by_itself() {
    let partitions: [fn(u32) -> u32; 6] =
        [|_| 7, |l| l, |l| l / 8, |l| l % 5 * 8, |l| (l + 2) / 4, |l| (l | 1).ilog2() << 29];
    each_engine(|gpu| {
        for key in partitions {
            let alike = |key: &dyn Fn(u32) -> u32, lane| {
                (0..32).filter(|&other| key(other) == key(lane)).map(|it| 1_u32 << it).sum::<u32>()
            };
            let expected = (0..32).map(|lane| {
                let peers = alike(&key, lane);
                let members = (0..32).filter(|it| peers >> it & 1 == 1);
                let total = members.map(|it| [2 * it + 3, it]).reduce(compose).unwrap();
                let short = alike(&|it| key(it) % 8, lane);
                [peers, short, peers & 0x4924_9249, peers.ilog2() * 10, total[1]]
            });
            let keys = gpu.upload(&Vec::from_iter((0..32).map(key))).unwrap();
            let mut out = gpu.zeros(32).unwrap();
            gpu.launch(1, 32, by_key(&keys, &mut out)).unwrap();
            assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
        }
    });
}

#[test]
fn a_tile_may_lack_the_lanes_that_have_returned() {
    #[kernel]
    fn sums(out: &mut [u32]) {
        if threadIdx.x < out.len() {
            out[threadIdx.x] = warp_reduce(0xFF << (lane_id() & 24), 1, |a, b| a + b);
        }
    }

    each_engine(|gpu| {
        for len in [32, 24, 20, 19] {
            let mut out = gpu.zeros(len).unwrap();
            gpu.launch(1, len, sums(&mut out)).unwrap();
            let expected = (0..len).map(|lane| (len - lane / 8 * 8).min(8) as u32);
            assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
        }
    });
}

#[test]
fn a_distance_may_be_known_only_at_run_time() {
    #[kernel]
    fn shuffles(distances: &[usize], out: &mut [[u64; 4]]) {
        let (distance, value) = (distances[blockIdx.x], (threadIdx.x as u64) << 30);
        out[blockIdx.x * 32 + threadIdx.x] = [
            shfl_sync(FULL_MASK, value, distance),
            shfl_xor_sync(FULL_MASK, value, distance),
            shfl_up_sync(FULL_MASK, value, distance),
            shfl_down_sync(FULL_MASK, value, distance),
        ];
    }

    let sources = |(distance, lane): (u64, u64)| {
        let down = if lane + distance < 32 { lane + distance } else { lane };
        [distance, lane ^ distance, lane.checked_sub(distance).unwrap_or(lane), down]
    };
    let expected = (0..32 * 32).map(|at| sources((at / 32, at % 32)).map(|source| source << 30));
    each_engine(|gpu| {
        let (distances, mut out) =
            (gpu.upload(&Vec::from_iter(0..32)).unwrap(), gpu.zeros(32 * 32).unwrap());
        gpu.launch(32, 32, shuffles(&distances, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected.clone()));
    });
}
