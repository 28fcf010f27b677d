//! Rodinia's nearest neighbour, for many queries, by a search of a k-d tree with a stack.

use super::prelude::*;

const BLOCK: usize = 128;
const STACK: usize = 32;
const NO_CHILD: u32 = u32::MAX;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Node {
    point: [f32; 3],
    axis: u32,
    below: u32,
    above: u32,
}

#[device]
fn squared_distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    let (dx, dy, dz) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    dx * dx + dy * dy + dz * dz
}

kernels!(
    pub fn kd_tree(tree: &[Node], queries: &[[f32; 3]], nearest: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        let Some(&query) = queries.get(i) else { return };
        let mut least = f32::INFINITY;
        let mut best = 0;
        // Subtrees to visit, each with the least squared distance that it can hold.
        let mut stack = [(0_u32, 0.0_f32); STACK];
        let mut len = 1;
        while len > 0 {
            len -= 1;
            let (at, bound) = stack[len];
            if bound >= least {
                continue;
            }
            let node = &tree[at as usize];
            let distance = squared_distance(node.point, query);
            if distance < least {
                least = distance;
                best = at;
            }
            let gap = query[node.axis as usize] - node.point[node.axis as usize];
            let (near, far) =
                if gap < 0.0 { (node.below, node.above) } else { (node.above, node.below) };
            if far != NO_CHILD {
                stack[len] = (far, gap * gap);
                len += 1;
            }
            if near != NO_CHILD {
                stack[len] = (near, bound);
                len += 1;
            }
        }
        nearest[i] = best;
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "kd_tree",
    sizes: Sizes { test: 600, cpu: 20_000, gpu: Some(500_000) },
    prepare,
};

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let mut tree = Vec::new();
    grow(&mut tree, &mut points(n / 8, 1), 0);
    job!(gpu, kd_tree[n.div_ceil(BLOCK), BLOCK](
        ; tree = tree, queries = points(n, 2); nearest = zeros(n)
    ), lengths = [n], reference = reference)
}

/// Appends a balanced tree of these points, and gives its root.
fn grow(tree: &mut Vec<Node>, points: &mut [[f32; 3]], axis: usize) -> u32 {
    if points.is_empty() {
        return NO_CHILD;
    }
    let (below, &mut point, above) =
        points.select_nth_unstable_by(points.len() / 2, |a, b| a[axis].total_cmp(&b[axis]));
    let root = tree.len();
    tree.push(Node { point, axis: axis as u32, below: NO_CHILD, above: NO_CHILD });
    tree[root].below = grow(tree, below, (axis + 1) % 3);
    tree[root].above = grow(tree, above, (axis + 1) % 3);
    root as u32
}

fn reference(tree: &[Node], queries: &[[f32; 3]], nearest: &mut [u32]) {
    for (nearest, &query) in nearest.iter_mut().zip(queries) {
        let distances = tree.iter().map(|node| squared_distance(node.point, query));
        *nearest = (0..).zip(distances).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
    }
}

impl Element for Node {
    fn numbers(values: Vec<Self>) -> Numbers {
        let words = |node: Self| {
            let [x, y, z] = node.point.map(f32::to_bits);
            [x, y, z, node.axis, node.below, node.above]
        };
        Numbers::U32(values.into_iter().flat_map(words).collect())
    }
}
