//! k-means clustering by Lloyd's algorithm. The host and the kernel share `nearest`.

use gpu_runtime::prelude::*;

const K: usize = 4;

type Point = [f32; 3];

/// The points that chose one centre.
#[derive(Clone, Copy, Default, DeviceCopy)]
struct Cluster {
    sum: Point,
    count: u32,
}

/// Each block gathers in shared memory, and adds to the global clusters once.
#[kernel]
fn assign(points: &[Point], centres: [Point; K], clusters: &mut [Cluster]) {
    #[shared]
    let mut of_block: [Cluster; K];
    let t = threadIdx.x;
    if t < K {
        of_block[t] = Cluster::default();
    }
    syncthreads();

    for i in grid_stride(points.len()) {
        let point = points[i];
        absorb(&mut of_block[nearest(point, &centres)], Cluster { sum: point, count: 1 });
    }
    syncthreads();

    if t < K {
        absorb(&mut clusters[t], of_block[t]);
    }
}

#[device]
fn nearest(point: Point, centres: &[Point]) -> usize {
    let distance = |to: &Point| to.iter().zip(point).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    centres.iter().map(distance).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
}

#[device]
fn absorb(cluster: &mut Cluster, part: Cluster) {
    for (sum, x) in cluster.sum.iter_mut().zip(part.sum) {
        atomic_add(sum, x);
    }
    atomic_add(&mut cluster.count, part.count);
}

fn main() -> Result<(), gpu_runtime::Error> {
    // Whole coordinates add up exactly, in any order.
    let mut random = fastrand::Rng::with_seed(1);
    let points: Vec<Point> = (0..4000).map(|_| [(); 3].map(|()| random.u8(..).into())).collect();
    let mut centres: [Point; K] = std::array::from_fn(|k| points[k]);

    let gpu = Device::new()?;
    let on_device = gpu.upload(&points)?;
    for _ in 0..3 {
        let mut clusters = gpu.zeros(K)?;
        gpu.launch(8, 128, assign(&on_device, centres, &mut clusters))?;
        let clusters = clusters.to_vec()?;

        for (k, cluster) in clusters.iter().enumerate() {
            let own: Vec<_> = points.iter().filter(|&&p| nearest(p, &centres) == k).collect();
            assert_eq!(cluster.count as usize, own.len());
            assert_eq!(cluster.sum, [0, 1, 2].map(|axis| own.iter().map(|p| p[axis]).sum::<f32>()));
        }
        centres = std::array::from_fn(|k| clusters[k].sum.map(|x| x / clusters[k].count as f32));
    }
    println!("{K} centres after 3 steps: {centres:.0?}");
    Ok(())
}
