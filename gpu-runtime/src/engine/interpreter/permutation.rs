//! The order in which a seed starts the clusters of a grid.

/// The number at a position in a seeded permutation of `0..count`, which takes no memory.
pub(super) fn shuffled(position: usize, count: usize, seed: u64) -> usize {
    let bits = (usize::BITS - count.leading_zeros()).max(4);
    let mask = u64::MAX >> (64 - bits);
    let mut number = position as u64;
    // Each round permutes the numbers below a power of two. Repeating them until the result is
    // small enough permutes the smaller range.
    loop {
        let mut keys = fastrand::Rng::with_seed(seed);
        for _ in 0..4 {
            number = number.wrapping_mul(keys.u64(..) | 1).wrapping_add(keys.u64(..)) & mask;
            number ^= number >> (bits / 2);
        }
        if number < count as u64 {
            return number as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shuffled_grid_has_every_block_once() {
        for count in [1, 2, 3, 16, 17, 1000] {
            let mut order: Vec<_> = (0..count).map(|at| super::shuffled(at, count, 7)).collect();
            assert!(count < 16 || !order.is_sorted());
            order.sort_unstable();
            assert!(order.into_iter().eq(0..count));
        }
    }
}
