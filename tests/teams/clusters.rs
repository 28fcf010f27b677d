//! Clusters: their indices, their barrier, and each other's shared memory.

use std::time::Duration;

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Report};

use crate::support::{
    assert_error, checked, each_engine, each_simulated, each_simulated_with, simulator,
};

#[kernel]
fn indices(out: &mut [[usize; 11]]) {
    out[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = [
        clusterDim.x,
        clusterDim.y,
        clusterDim.z,
        clusterIdx.x,
        clusterIdx.y,
        clusterIdx.z,
        clusterBlockIdx.x,
        clusterBlockIdx.y,
        clusterBlockIdx.z,
        cluster_rank(),
        cluster_size(),
    ];
}

#[test]
fn a_block_knows_its_cluster_and_its_place_in_it() {
    each_engine(|gpu| {
        for cluster in [None, Some((2, 2, 2)), Some((1, 3, 1)), Some((4, 1, 2))] {
            let (mut out, (a, b, c)) = (gpu.zeros(96).unwrap(), cluster.unwrap_or((1, 1, 1)));
            let call = cluster.into_iter().fold(indices(&mut out), |call, size| call.cluster(size));
            gpu.launch((4, 6, 4), 1, call).unwrap();
            let expected = (0..96).map(|at| (at % 4, at / 4 % 6, at / 24)).map(|(x, y, z)| {
                let rank = (z % c * b + y % b) * a + x % a;
                [a, b, c, x / a, y / b, z / c, x % a, y % b, z % c, rank, a * b * c]
            });
            assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
        }
    });
}

const THREADS: usize = 40;

/// Passes each thread's value round the cluster, by reading and by writing. A bit of `skipped`
/// leaves one of the barriers out.
#[kernel]
fn rotate(rounds: usize, skipped: u32, out: &mut [usize]) {
    #[shared]
    let mut ring: [usize; THREADS];
    #[shared]
    let mut inbox: [usize];
    let (t, next) = (threadIdx.x, (cluster_rank() + 1) % cluster_size());
    let block = blockIdx.y * gridDim.x + blockIdx.x;
    ring[t] = block * THREADS + t;
    for _ in 0..rounds {
        if skipped & 1 == 0 {
            cluster_sync();
        }
        let value = map_shared_rank(&ring, next)[THREADS - 1 - t];
        map_shared_rank_mut(inbox, next)[t] = value;
        if skipped & 2 == 0 {
            cluster_sync();
        }
        ring[t] = inbox[t] + 1;
    }
    out[block * THREADS + t] = ring[t];
}

fn rotated(
    gpu: &Device,
    cluster: (usize, usize),
    rounds: usize,
    skipped: u32,
) -> Result<Vec<usize>, Error> {
    let mut out = gpu.uninit(16 * 6 * THREADS)?;
    let call = rotate(rounds, skipped, &mut out).shared_bytes(8 * THREADS);
    gpu.launch((16, 6), THREADS, call.cluster(cluster).large_cluster())?;
    out.to_vec()
}

#[test]
fn blocks_read_and_write_each_others_shared_memory() {
    // Each block's values go to the block before it, and come back reversed.
    let reversed =
        (0..96 * THREADS).map(|at| at / THREADS * THREADS + THREADS - 1 - at % THREADS + 3);
    let expected = Vec::from_iter(reversed);
    each_engine(|gpu| {
        for cluster in [(1, 1), (2, 1), (2, 3), (16, 1)] {
            assert_eq!(rotated(gpu, cluster, 3, 0).unwrap(), expected, "{cluster:?}");
        }
    });
    for seed in 0..4 {
        let gpu = simulator().checks(true).seed(seed).build().unwrap();
        assert_eq!(rotated(&gpu, (2, 2), 3, 0).unwrap(), expected);
    }
}

#[test]
fn a_missing_cluster_barrier_is_a_race_between_blocks() {
    for skipped in [1, 2] {
        let parts = ["data race on shared", "of the block of rank", "cluster_sync()"];
        assert_error(rotated(&checked(), (2, 1), 2, skipped), ErrorKind::DataRace, &parts);
    }
}

/// Each block adds to the counter of one, and reads what that one has published.
#[kernel]
fn visit(target: usize, [before, after]: [bool; 2], leaves: bool, out: &mut [u32]) {
    #[shared]
    let mut count: u32;
    if threadIdx.x == 0 {
        atomic_store(&mut count, 0);
    }
    if leaves && cluster_rank() == target {
        return;
    }
    if before {
        cluster_sync();
    }
    atomic_add(map_shared_rank_mut(&mut count, target), 1);
    if after {
        cluster_sync();
        out[blockIdx.x * blockDim.x + threadIdx.x] = count;
    }
}

fn visited(
    gpu: &Device,
    target: usize,
    barriers: [bool; 2],
    leaves: bool,
) -> Result<Vec<u32>, Error> {
    let mut out = gpu.zeros(8 * 33)?;
    gpu.launch(8, 33, visit(target, barriers, leaves, &mut out).cluster(4))?;
    Ok(out.to_vec()?.into_iter().step_by(33).collect())
}

#[test]
fn atomics_reach_across_a_cluster() {
    each_engine(|gpu| {
        assert_eq!(visited(gpu, 2, [true; 2], false).unwrap(), [0, 0, 132, 0, 0, 0, 132, 0]);
        let parts = ["the rank is 4, but the cluster has 4 blocks"];
        assert_error(visited(gpu, 4, [true; 2], false), ErrorKind::OutOfBounds, &parts);
    });
}

#[test]
fn touching_a_block_that_may_not_be_running_is_a_finding_whichever_ran_first() {
    for target in [0, 3] {
        let with = |barriers, leaves| visited(&checked(), target, barriers, leaves);
        let (late, early) =
            (["may have exited", "`count`", "after the last"], ["may not have started"]);
        assert_error(with([true, false], false), ErrorKind::AbsentBlock, &late);
        assert_error(with([true, true], true), ErrorKind::AbsentBlock, &late);
        assert_error(with([false, true], false), ErrorKind::AbsentBlock, &early);
    }
}

/// One block fails before it has written, and the others then divide by what they find there.
#[kernel]
fn fail_in(culprit: usize, out: &mut [usize]) {
    #[shared]
    let mut divisor: usize;
    divisor = 0;
    assert!(cluster_rank() != culprit, "the cause");
    divisor = 2;
    cluster_sync();
    out[blockIdx.x] = 10 / *map_shared_rank(&divisor, culprit % cluster_size());
    cluster_sync();
}

#[test]
fn a_block_that_fails_is_reported_and_strands_nobody() {
    each_engine(|gpu| {
        let mut out = gpu.zeros(4).unwrap();
        let failed = gpu.launch(4, 1, fail_in(3, &mut out).cluster(4));
        assert_error(failed, ErrorKind::Panic, &["the cause", "block (3, 0, 0)"]);
        gpu.launch(4, 1, fail_in(4, &mut out).cluster(4)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [5; 4]);
    });
}

/// The first block hands a value to the second through a flag in that one's shared memory.
#[kernel]
fn hand_over(fences: bool, raises: bool, out: &mut [u32]) {
    #[shared]
    let mut cells: [u32; 2];
    cells[0] = 0;
    cluster_sync();
    if cluster_rank() == 1 {
        map_shared_rank_mut(&mut cells, 0)[1] = 7;
        if fences {
            threadfence();
        }
        atomic_add(&mut map_shared_rank_mut(&mut cells, 0)[0], raises.into());
    } else {
        while atomic_load(&cells[0]) == 0 {}
        out[0] = cells[1];
    }
}

#[test]
fn a_block_may_wait_for_a_flag_that_another_raises() {
    let run = |gpu: &Device, fences, raises| {
        let mut out = gpu.zeros(1)?;
        gpu.launch(2, 1, hand_over(fences, raises, &mut out).cluster(2)).and_then(|_| out.to_vec())
    };
    each_engine(|gpu| assert_eq!(run(gpu, true, true).unwrap(), [7]));
    assert_error(run(&checked(), false, true), ErrorKind::DataRace, &["cells[1]"]);
    each_simulated(|gpu| {
        _ = assert_error(run(gpu, true, false), ErrorKind::Deadlock, &["atomic_load"])
    });
}

#[kernel]
fn through_global(data: &mut [usize], distance: usize, meeting: usize, out: &mut [usize]) {
    data[blockIdx.x] = blockIdx.x;
    if blockIdx.x < meeting {
        cluster_sync();
    }
    out[blockIdx.x] = data[blockIdx.x ^ distance];
}

fn exchange(gpu: &Device, distance: usize, meeting: usize) -> Result<Report, Error> {
    let (mut data, mut out) = (gpu.zeros(8)?, gpu.zeros(8)?);
    gpu.launch(8, 1, through_global(&mut data, distance, meeting, &mut out).cluster(4))
}

#[test]
fn the_barrier_orders_global_memory_within_the_cluster_only() {
    exchange(&checked(), 3, 8).unwrap();
    assert_error(exchange(&checked(), 4, 8), ErrorKind::DataRace, &["global `data["]);
}

#[test]
fn a_block_that_goes_around_the_barrier_is_reported() {
    each_simulated(|gpu| {
        let parts = ["of block (6, 0, 0) went around", "all blocks of a cluster"];
        assert_error(exchange(gpu, 0, 6), ErrorKind::BarrierDivergence, &parts);
    });
}

#[kernel]
fn unwritten(data: &[u32], from_global: bool, out: &mut [u32]) {
    #[shared]
    let mut cells: [u32; 2];
    cells[cluster_rank()] = 1;
    cluster_sync();
    out[blockIdx.x] = map_shared_rank(if from_global { data } else { &cells[..] }, 1)[0];
    cluster_sync();
}

#[test]
fn only_shared_memory_is_mapped_and_each_block_has_its_own_undefined_bytes() {
    let run = |gpu: &Device, from_global| {
        gpu.launch(2, 1, unwritten(&gpu.zeros(2)?, from_global, &mut gpu.zeros(2)?).cluster(2))
    };
    each_engine(|gpu| _ = assert_error(run(gpu, true), ErrorKind::Panic, &["own shared memory"]));
    assert_error(run(&checked(), false), ErrorKind::UninitializedRead, &["shared `cells[0]`"]);
}

#[test]
fn a_cluster_that_the_card_cannot_form_is_refused_with_the_reason() {
    let launch = |name, grid: usize, cluster: usize| {
        let gpu = simulator().name(name).build()?;
        gpu.launch(grid, 1, indices(&mut gpu.zeros(grid)?).cluster(cluster))
    };
    assert_error(
        launch("a100", 2, 2),
        ErrorKind::Unsupported,
        &["a cluster needs compute capability 9.0"],
    );
    for (grid, cluster, part) in [
        (9, 9, "16 with `.large_cluster()`"),
        (9, usize::MAX, "too large"),
        (9, 0, "is empty"),
        (9, 4, "the next grid that is has (12, 1, 1)"),
    ] {
        assert_error(launch("h100", grid, cluster), ErrorKind::InvalidConfiguration, &[part]);
    }
}

#[test]
fn the_profiler_counts_accesses_to_other_blocks_apart() {
    let gpu = simulator().profile(true).build().unwrap();
    let mut out = gpu.zeros(8 * 33).unwrap();
    let report = gpu.launch(8, 33, visit(0, [true; 2], false, &mut out).cluster(4)).unwrap();
    let profile = report.profile().unwrap();
    assert_eq!((profile.cluster_accesses.requests, profile.shared_atomics.requests), (16, 0));
    assert_eq!(profile.barriers, 32);
}

#[kernel]
fn squares(values: &mut [f32]) {
    values[threadIdx.x] = (0..100).fold(values[threadIdx.x], |x, _| x * x + 1.0);
}

#[test]
fn an_estimate_samples_the_same_blocks_with_clusters_as_without() {
    let gpu = simulator().build().unwrap();
    let mut values = gpu.zeros(1024).unwrap();
    let [alone, clustered] = [(1, 1), (2, 4)].map(|cluster| {
        let call = squares(&mut values).cluster(cluster);
        let profile = gpu.estimate((400, 400), 1024, call).unwrap();
        (profile.sampled_blocks.unwrap(), profile.estimated_time)
    });
    assert_eq!(clustered, alone);
}

/// Each access through a block's own rank stands beside one to the variable itself.
#[kernel]
fn through_own_rank(data: &[u32], out: &mut [u32]) {
    #[shared]
    let mut cells: [u32; 2];
    let rank = cluster_rank();
    let own = map_shared_rank_mut(&mut cells, rank);
    own[0] = 1;
    out[0] = cells[0] + data[out.len()];
    cells[1] = 2;
    out[1] = std::mem::replace(&mut map_shared_rank_mut(&mut cells, rank)[1], 3) + cells[1];
    out[2] = cells[1] * {
        map_shared_rank_mut(&mut cells, rank)[1] = 4;
        10
    };
}

#[test]
fn a_block_that_maps_its_own_rank_gets_its_own_memory() {
    each_engine(|gpu| {
        let (data, mut out) = (gpu.upload(&[100; 4]).unwrap(), gpu.zeros(3).unwrap());
        gpu.launch(1, 1, through_own_rank(&data, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [101, 5, 30]);
    });
    // The CUDA writer moves loads and stores, but not past the other name of their memory.
    let gpu = checked();
    let source = through_own_rank(&gpu.zeros(4).unwrap(), &mut gpu.zeros(3).unwrap()).cuda_source();
    assert!(!source.split_once(") = 1;").unwrap().0.contains("cells[0]"), "{source}");
    assert!(!source.split_once(") = 4;").unwrap().1.contains("cells[1]"), "{source}");
}

/// The first cluster goes round until the second raises a flag. One block looks, and tells the other.
#[kernel]
fn poll_as_cluster(flag: &mut u32, rounds: &mut [u32]) {
    #[shared]
    let mut done: bool;
    if clusterIdx.x == 1 {
        return atomic_store(flag, 1);
    }
    loop {
        cluster_sync();
        rounds[blockIdx.x] += 1;
        if cluster_rank() == 0 {
            let seen = atomic_load(flag) == 1;
            (0..2).for_each(|rank| *map_shared_rank_mut(&mut done, rank) = seen);
        }
        cluster_sync();
        if done {
            break;
        }
    }
}

#[test]
fn a_cluster_that_waits_for_another_lets_it_run() {
    each_simulated_with(&simulator().timeout(Duration::from_secs(20)), |gpu| {
        let (mut flag, mut rounds) = (gpu.zeros(1).unwrap(), gpu.zeros(2).unwrap());
        let call = poll_as_cluster(&mut flag, &mut rounds).cluster(2);
        gpu.needing_interpreter().launch(4, 1, call).unwrap();
        let rounds = rounds.to_vec().unwrap();
        assert!(rounds[0] == rounds[1] && rounds[0] > 0, "{rounds:?}");
    });
}

/// The first block stays until all have checked in.
#[kernel]
fn check_in() {
    #[shared]
    let mut count: usize;
    atomic_store(&mut count, 0);
    cluster_sync();
    threadfence();
    atomic_add(map_shared_rank_mut(&mut count, 0), 1);
    while cluster_rank() == 0 && atomic_load(&count) < cluster_size() {}
}

#[test]
fn a_block_may_exit_once_it_has_seen_the_others_last_atomics() {
    each_simulated(|gpu| {
        _ = gpu.needing_interpreter().launch(4, 1, check_in().cluster(4)).unwrap()
    });
}
