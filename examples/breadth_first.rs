//! Breadth-first search, with a launch for each level. A warp shares the edges of one vertex, so a
//! vertex with many edges leaves no lanes idle.

use std::collections::VecDeque;

use gpu_runtime::prelude::*;

const UNSEEN: u32 = u32::MAX;

/// The edges of vertex `v` are `edges[offsets[v]..offsets[v + 1]]`.
#[kernel]
fn expand(
    offsets: &[usize],
    edges: &[u32],
    frontier: &[u32],
    level: u32,
    depths: &mut [u32],
    next: &mut [u32],
    len: &mut u32,
) {
    let warp = (blockIdx.x * blockDim.x + threadIdx.x) / WARP_SIZE;
    let Some(v) = frontier.get(warp).map(|&v| v as usize) else { return };
    for chunk in edges[offsets[v]..offsets[v + 1]].chunks(WARP_SIZE) {
        let edge = chunk.get(lane_id()).copied();
        let found = edge.filter(|&w| atomic_min(&mut depths[w as usize], level) == UNSEEN);

        // One atomic makes room for all that the warp found.
        let finders = ballot_sync(FULL_MASK, found.is_some());
        let start = if lane_id() == 0 { atomic_add(len, finders.count_ones()) } else { 0 };
        let start = shfl_sync(FULL_MASK, start, 0);
        if let Some(w) = found {
            let before = finders & ((1 << lane_id()) - 1);
            next[(start + before.count_ones()) as usize] = w;
        }
    }
}

fn main() -> Result<(), gpu_runtime::Error> {
    let (n, mut random) = (2000, fastrand::Rng::with_seed(1));
    let (mut offsets, mut edges) = (vec![0], Vec::new());
    for v in 0..n {
        let degree = if v % 100 == 0 { 200 } else { random.usize(..6) };
        edges.extend((0..degree).map(|_| random.u32(..n as u32)));
        offsets.push(edges.len());
    }
    let mut expected = vec![UNSEEN; n];
    expected[0] = 0;

    let gpu = Device::new()?;
    let graph = (gpu.upload(&offsets)?, gpu.upload(&edges)?);
    let mut depths = gpu.upload(&expected)?;
    let (mut frontier, mut next) = (gpu.zeros(n)?, gpu.uninit(n)?);
    let (mut level, mut waiting) = (0, 1_usize);
    while waiting > 0 {
        level += 1;
        let (now, mut len) = (frontier.view(..waiting)?, gpu.zeros(1)?);
        let call = expand(&graph.0, &graph.1, &now, level, &mut depths, &mut next, &mut len);
        gpu.launch(waiting.div_ceil(8), 8 * WARP_SIZE, call)?;
        waiting = len.to_vec()?[0] as usize;
        std::mem::swap(&mut frontier, &mut next);
    }

    let mut queue = VecDeque::from([0]);
    while let Some(v) = queue.pop_front() {
        for w in edges[offsets[v]..offsets[v + 1]].iter().map(|&w| w as usize) {
            if expected[w] == UNSEEN {
                expected[w] = expected[v] + 1;
                queue.push_back(w);
            }
        }
    }
    assert_eq!(depths.to_vec()?, expected);
    println!("the depths of {n} vertices are right, in {level} levels");
    Ok(())
}
