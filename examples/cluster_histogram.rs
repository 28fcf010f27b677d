//! A histogram with more bins than a block's shared memory holds. The blocks of a cluster keep a
//! part each, and count into each other's.

use gpu_runtime::prelude::*;

const CLUSTER: usize = 8;
/// 32 KiB in each block, and 256 KiB in all.
const BINS_PER_BLOCK: usize = 8192;
const BINS: usize = CLUSTER * BINS_PER_BLOCK;

#[kernel]
fn histogram(samples: &[u16], counts: &mut [u32]) {
    #[shared]
    let mut part: [u32; BINS_PER_BLOCK];
    for bin in (threadIdx.x..BINS_PER_BLOCK).step_by(blockDim.x) {
        part[bin] = 0;
    }
    // Every block of the cluster has started, and has cleared its part.
    cluster_sync();

    for i in grid_stride(samples.len()) {
        let (owner, bin) =
            (samples[i] as usize / BINS_PER_BLOCK, samples[i] as usize % BINS_PER_BLOCK);
        atomic_add(map_shared_rank_mut(&mut part[bin], owner), 1);
    }
    // Nobody counts any more, so each block may add up its part and exit.
    cluster_sync();

    for bin in (threadIdx.x..BINS_PER_BLOCK).step_by(blockDim.x) {
        if part[bin] > 0 {
            atomic_add(&mut counts[cluster_rank() * BINS_PER_BLOCK + bin], part[bin]);
        }
    }
}

fn main() -> Result<(), gpu_runtime::Error> {
    let squares: Vec<u16> = (0..100_000_u64).map(|i| (i * i) as u16).collect();

    let gpu = Device::new()?;
    let (samples, mut counts) = (gpu.upload(&squares)?, gpu.zeros::<u32>(BINS)?);
    gpu.launch(2 * CLUSTER, 256, histogram(&samples, &mut counts).cluster(CLUSTER))?;
    let counts = counts.to_vec()?;

    let mut expected = vec![0; BINS];
    squares.iter().for_each(|&square| expected[usize::from(square)] += 1);
    assert_eq!(counts, expected);
    let used = counts.iter().filter(|&&count| count > 0).count();
    println!("{used} of the {BINS} remainders are those of a square");
    Ok(())
}
