//! The order in which a seed starts the clusters of a grid.

/// A seeded permutation of `0..count`, which takes no memory.
///
/// Each round permutes the numbers below a power of two. Repeating them until the result is small
/// enough permutes the smaller range.
pub(super) struct Permutation {
    count: u64,
    mask: u64,
    shift: u32,
    /// An odd factor and a term for each round.
    keys: [(u64, u64); 4],
}

impl Permutation {
    pub fn new(count: usize, seed: u64) -> Self {
        let bits = (usize::BITS - count.leading_zeros()).max(4);
        let mut random = fastrand::Rng::with_seed(seed);
        let keys = [(); 4].map(|()| (random.u64(..) | 1, random.u64(..)));
        Self { count: count as u64, mask: u64::MAX >> (64 - bits), shift: bits / 2, keys }
    }

    pub fn number_at(&self, position: usize) -> usize {
        self.walk(position, |number| {
            self.keys.iter().fold(number, |number, &(factor, term)| {
                let mixed = number.wrapping_mul(factor).wrapping_add(term) & self.mask;
                mixed ^ mixed >> self.shift
            })
        })
    }

    pub fn position_of(&self, number: usize) -> usize {
        self.walk(number, |number| {
            self.keys.iter().rfold(number, |number, &(factor, term)| {
                let high = number >> self.shift;
                let mixed = number ^ high ^ high >> self.shift;
                mixed.wrapping_sub(term).wrapping_mul(reciprocal(factor)) & self.mask
            })
        })
    }

    fn walk(&self, start: usize, rounds: impl Fn(u64) -> u64) -> usize {
        let mut number = rounds(start as u64);
        while number >= self.count {
            number = rounds(number);
        }
        number as usize
    }
}

/// Modulo 2^64. An odd number is its own modulo 8, and each of Newton's steps doubles those bits.
fn reciprocal(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))))
}

#[cfg(test)]
mod tests {
    use super::Permutation;

    #[test]
    fn a_shuffled_grid_has_every_block_once() {
        for count in [1, 2, 3, 16, 17, 1000] {
            let permutation = Permutation::new(count, 7);
            let mut order: Vec<_> = (0..count).map(|at| permutation.number_at(at)).collect();
            assert!(count < 16 || !order.is_sorted());
            order.sort_unstable();
            assert!(order.into_iter().eq(0..count));
        }
    }

    #[test]
    fn a_number_gives_its_position_back() {
        for (seed, count) in [1, 17, 100, 1000, 1 << 40, (1 << 63) - 1].into_iter().enumerate() {
            let permutation = Permutation::new(count, seed as u64);
            for position in (0..count).rev().take(1000) {
                assert_eq!(permutation.position_of(permutation.number_at(position)), position);
            }
        }
    }
}
