//! Samples that are spread evenly over a grid.

use rustc_hash::FxHashSet;

use crate::Dim3;

/// Patches start this far apart. An odd distance lets them start at every alignment.
const PITCH: usize = 3;

/// Up to `count` different positions. Any first part of them is spread evenly too.
fn spread(extent: [usize; 3], count: usize) -> Vec<[usize; 3]> {
    // Multiples of these irrational numbers fill a line, a square and a cube without clumps.
    let root: f64 = match extent.iter().filter(|&&size| size > 1).count() {
        ..=1 => 1.618_033_988_749_895,
        2 => 1.324_717_957_244_746,
        _ => 1.220_744_084_605_76,
    };
    let position = |index: usize| {
        let mut step = 1.0;
        extent.map(|size| {
            step /= if size > 1 { root } else { 1.0 };
            ((0.5 + index as f64 * step).fract() * size as f64) as usize
        })
    };
    let mut seen = FxHashSet::default();
    (0..count * 4).map(position).filter(|&position| seen.insert(position)).take(count).collect()
}

fn linear(grid: Dim3, [x, y, z]: [usize; 3]) -> usize {
    grid.linear(Dim3 { x, y, z })
}

pub fn blocks(grid: Dim3, count: usize) -> Vec<usize> {
    spread(grid.to_array(), count).into_iter().map(|position| linear(grid, position)).collect()
}

/// Two neighbouring blocks along each dimension, so that what neighbours share shows.
#[derive(Clone, Debug)]
pub struct Patch {
    /// Each block, with how many of the grid are like it in which earlier neighbours they have.
    pub blocks: Vec<(usize, f64)>,
}

fn places(grid: Dim3) -> [usize; 3] {
    grid.to_array().map(|size| ((size + 1) / PITCH).max(1))
}

/// The most patches that are worth choosing, as opposed to running the whole grid.
pub fn most_patches(grid: Dim3) -> usize {
    places(grid).iter().product::<usize>() / 2
}

pub fn patches(grid: Dim3, count: usize) -> Vec<Patch> {
    let extent = Dim3::from((grid.x.min(2), grid.y.min(2), grid.z.min(2)));
    let patch = |place: [usize; 3]| {
        let blocks = (0..extent.count()).map(|index| {
            let within = extent.position(index).to_array();
            let alike = [0, 1, 2].map(|axis| match within[axis] {
                0 => 1.0,
                _ => (grid.to_array()[axis] - 1) as f64,
            });
            let position = [0, 1, 2].map(|axis| place[axis] * PITCH + within[axis]);
            (linear(grid, position), alike.iter().product())
        });
        Patch { blocks: blocks.collect() }
    };
    spread(places(grid), count).into_iter().map(patch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_lie_in_the_grid_share_no_block_and_each_stand_for_all_of_it() {
        for grid in [(2, 1, 1), (1000, 1, 1), (1, 77, 1), (31, 17, 1), (9, 2, 14)].map(Dim3::from) {
            let mut seen = FxHashSet::default();
            for Patch { blocks } in patches(grid, 40) {
                assert!(blocks.iter().all(|it| it.0 < grid.count() && seen.insert(it.0)));
                assert_eq!(blocks.iter().map(|it| it.1).sum::<f64>(), grid.count() as f64);
            }
            assert!(!seen.is_empty());
        }
    }
}
