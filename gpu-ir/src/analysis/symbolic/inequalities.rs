//! Shows that linear inequalities have no integer solution, by Fourier–Motzkin elimination.

use smallvec::{SmallVec, smallvec};

use super::terms::{Term, Terms};

/// Past this many inequalities, elimination gives up.
const MOST: usize = 200;

/// A bit for each case distinction that a conclusion rests on.
pub(super) type Reasons = u128;

/// `Σ factor × variable + constant`. As an inequality, it says that this is at most 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Linear {
    /// Sorted by variable, and without a factor of 0.
    factors: SmallVec<[(Term, i128); 4]>,
    pub constant: i128,
    pub reasons: Reasons,
}

impl Linear {
    pub fn number(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn variable(term: Term) -> Self {
        Self { factors: smallvec![(term, 1)], ..Self::default() }
    }

    /// `self + other × by`, unless that overflows.
    pub fn plus(mut self, other: &Self, by: i128) -> Option<Self> {
        for &(variable, factor) in &other.factors {
            let factor = factor.checked_mul(by)?;
            match self.factors.binary_search_by_key(&variable, |it| it.0) {
                Ok(at) => self.factors[at].1 = self.factors[at].1.checked_add(factor)?,
                Err(at) => self.factors.insert(at, (variable, factor)),
            }
        }
        self.factors.retain(|it| it.1 != 0);
        self.constant = self.constant.checked_add(other.constant.checked_mul(by)?)?;
        self.reasons |= other.reasons;
        Some(self)
    }

    fn factor(&self, variable: Term) -> i128 {
        self.factors.iter().find(|it| it.0 == variable).map_or(0, |it| it.1)
    }

    /// The same inequality for integers, with factors that have no common divisor.
    fn tightened(mut self) -> Self {
        let mut divisor = 0;
        for &(_, factor) in &self.factors {
            let mut other = factor.saturating_abs();
            while other != 0 {
                (divisor, other) = (other, divisor % other);
            }
        }
        if divisor > 1 {
            self.factors.iter_mut().for_each(|it| it.1 /= divisor);
            let rounds_up = self.constant.rem_euclid(divisor) != 0;
            self.constant = self.constant.div_euclid(divisor) + i128::from(rounds_up);
        }
        self
    }

    /// The least and the greatest value that the variables' ranges allow.
    fn range(&self, terms: &Terms) -> Option<(i128, i128)> {
        let (mut least, mut most) = (self.constant, self.constant);
        for &(variable, factor) in &self.factors {
            let (low, high) = terms[variable].range;
            let (one, other) = (low.checked_mul(factor)?, high.checked_mul(factor)?);
            least = least.checked_add(one.min(other))?;
            most = most.checked_add(one.max(other))?;
        }
        Some((least, most))
    }
}

/// The reasons of a contradiction, if it finds one. Leaving an inequality out is always sound.
pub(super) fn contradiction(terms: &Terms, mut new: Vec<Linear>) -> Option<Reasons> {
    let mut kept: Vec<Linear> = Vec::new();
    loop {
        for inequality in new.drain(..).map(Linear::tightened) {
            match inequality.range(terms) {
                Some((1.., _)) => return Some(inequality.reasons),
                Some((_, ..=0)) | None => continue,
                Some(_) => {}
            }
            match kept.iter_mut().find(|other| other.factors == inequality.factors) {
                Some(other) if other.constant >= inequality.constant => {}
                Some(other) => *other = inequality,
                None => kept.push(inequality),
            }
        }
        let variable = cheapest_variable(&kept).filter(|_| kept.len() <= MOST)?;
        let [mut uppers, mut lowers] = [1, -1].map(|sign| {
            Vec::from_iter(kept.extract_if(.., |it| it.factor(variable).signum() == sign))
        });
        let (least, most) = terms[variable].range;
        uppers.extend(Linear::number(-most).plus(&Linear::variable(variable), 1));
        lowers.extend(Linear::number(least).plus(&Linear::variable(variable), -1));
        for upper in &uppers {
            new.extend(lowers.iter().filter_map(|lower| {
                let scaled =
                    Linear::default().plus(upper, lower.factor(variable).checked_neg()?)?;
                scaled.plus(lower, upper.factor(variable))
            }));
        }
    }
}

/// The one whose elimination makes the fewest inequalities.
fn cheapest_variable(inequalities: &[Linear]) -> Option<Term> {
    let mut uses = Vec::from_iter(inequalities.iter().flat_map(|it| it.factors.iter().copied()));
    tiny_sort::stable::sort(&mut uses);
    let pairs = |uses: &&[(Term, i128)]| {
        let lowers = uses.iter().filter(|it| it.1 < 0).count();
        lowers * (uses.len() - lowers)
    };
    Some(uses.chunk_by(|a, b| a.0 == b.0).min_by_key(pairs)?[0].0)
}
