//! Sums of multiples of unknown integers.

use smallvec::{SmallVec, smallvec};

/// Together these keep the value of a sum of 64-bit atoms far below the ends of an `i128`.
const MOST_TERMS: usize = 8;
const LARGEST_FACTOR: u64 = 1 << 44;
const LARGEST_CONSTANT: u128 = 1 << 112;

/// An integer that the analysis does not take apart: a parameter, a loaded value, a quotient, or
/// the number of a loop's iteration. Later ones have higher numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Atom(pub u32);

/// `constant + Σ factor × atom`, over the true integers.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Linear {
    /// In the order of their atoms. No factor is 0.
    pub terms: SmallVec<[(Atom, i64); 4]>,
    pub constant: i128,
}

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    pub fn atom(atom: Atom) -> Self {
        Self { terms: smallvec![(atom, 1)], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor × other`, unless that is too large to keep.
    pub fn plus(&self, factor: i128, other: &Self) -> Option<Self> {
        let constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        let mut terms = self.terms.clone();
        for &(atom, own) in &other.terms {
            let added = i64::try_from(i128::from(own).checked_mul(factor)?).ok()?;
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => terms[at].1 = terms[at].1.checked_add(added)?,
                Err(at) => terms.insert(at, (atom, added)),
            }
        }
        terms.retain(|term| term.1 != 0);
        let is_small = terms.len() <= MOST_TERMS
            && terms.iter().all(|term| term.1.unsigned_abs() <= LARGEST_FACTOR)
            && constant.unsigned_abs() <= LARGEST_CONSTANT;
        is_small.then_some(Self { terms, constant })
    }

    pub fn times(&self, factor: i128) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    /// The terms without their common factor, with the last one positive, and that factor.
    pub fn primitive(&self) -> (Self, i128) {
        let divisor = self.terms.iter().fold(0, |so_far, term| gcd(so_far, term.1.abs())).max(1);
        let divisor = divisor * self.terms.last().map_or(1, |last| last.1.signum());
        let terms = self.terms.iter().map(|&(atom, factor)| (atom, factor / divisor)).collect();
        (Self { terms, constant: 0 }, divisor.into())
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
