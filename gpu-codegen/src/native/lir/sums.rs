//! Vectors as sums, by which addresses that differ only by constants are told from all others.

use smallvec::{SmallVec, smallvec};

use super::{Builder, Class, Int, Known, Op, Shift, Value, Width, Word};

/// How many operations deep a vector is taken apart.
const REACH: u32 = 8;

/// In each word, `Σ factor × term + constant`, modulo 2³².
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sum {
    /// In order. A scalar stands for its low word in every position.
    pub terms: SmallVec<[(Value, u32); 4]>,
    pub constants: SmallVec<[u32; 16]>,
}

impl Sum {
    fn plus(mut self, other: Self) -> Self {
        for (term, factor) in other.terms {
            match self.terms.binary_search_by_key(&term, |it| it.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (term, factor)),
            }
        }
        self.terms.retain(|it| it.1 != 0);
        self.map(|at, constant| constant.wrapping_add(other.constants[at]))
    }

    fn times(mut self, by: u32) -> Self {
        self.terms.iter_mut().for_each(|it| it.1 = it.1.wrapping_mul(by));
        self.map(|_, constant| constant.wrapping_mul(by))
    }

    fn map(mut self, new: impl Fn(usize, u32) -> u32) -> Self {
        self.constants.iter_mut().enumerate().for_each(|(at, it)| *it = new(at, *it));
        self
    }
}

impl Builder {
    pub fn as_sum(&self, vector: Value) -> Sum {
        self.sum_within(vector, REACH)
    }

    /// The terms added up, if all are scalars. Only the low word of that counts.
    pub fn scalar_part(&self, sum: &Sum) -> Option<Value> {
        sum.terms.iter().try_fold(self.constant(0), |total, &(term, factor)| {
            let is_scalar = self.class(term) == Some(Class::Int);
            is_scalar.then(|| self.add(total, self.scale(term, (factor as i32).into())))
        })
    }

    fn term(&self, value: Value, constant: u32) -> Sum {
        let terms =
            if self.as_constant(value) == Some(0) { smallvec![] } else { smallvec![(value, 1)] };
        Sum { terms, constants: smallvec![constant; self.words] }
    }

    fn sum_within(&self, vector: Value, reach: u32) -> Sum {
        if let Some(words) = self.as_vector(vector) {
            return Sum { terms: smallvec![], constants: words[..].into() };
        }
        let taken_apart = reach.checked_sub(1).and_then(|reach| self.take_apart(vector, reach));
        taken_apart.unwrap_or_else(|| self.term(vector, 0))
    }

    fn take_apart(&self, vector: Value, reach: u32) -> Option<Sum> {
        let args = self.args(vector);
        let arg = |at: usize| self.sum_within(args[at], reach);
        match self.op(vector) {
            Op::Splat(Width::Single) => {
                let (term, constant) = self.split(args[0]);
                Some(self.term(term, constant as u32))
            }
            Op::Word(Word::Add) => Some(arg(0).plus(arg(1))),
            Op::Word(Word::Sub) => Some(arg(0).plus(arg(1).times(u32::MAX))),
            Op::Word(Word::Mul) => self.as_all(args[1]).map(|by| arg(0).times(by)),
            Op::Shift(Shift::Left, by) => Some(arg(0).times(1 << by)),
            Op::Word(op @ (Word::And | Word::Or | Word::Xor)) => {
                let bits = self.as_vector(args[1])?;
                self.with_bits(op, arg(0), &bits)
            }
            Op::Shift(Shift::Right, by) => {
                let sum = arg(0);
                let scalar = self.scalar_part(&sum)?;
                let (known, small) = (self.known(scalar), Known::between(0, i32::MAX.into()));
                let is_exact = known.zeros >= by
                    && known.is_within(small)
                    && sum.constants.iter().all(|&it| it <= i32::MAX as u32);
                let shifted = self.int_by(Int::Shift(Shift::Right), scalar, by.into());
                let (term, constant) = self.split(shifted);
                is_exact.then(|| {
                    self.term(term, constant as u32)
                        .map(|at, it| it.wrapping_add(sum.constants[at] >> by))
                })
            }
            _ => None,
        }
    }

    /// Below the lowest bit that the scalars can have, the constants alone decide.
    fn with_bits(&self, op: Word, mut sum: Sum, bits: &[u32]) -> Option<Sum> {
        let zeros = self.known(self.scalar_part(&sum)?).zeros;
        let high = u32::MAX.checked_shl(zeros.into()).unwrap_or(0);
        let high_bits_are = |wanted: u32| bits.iter().all(|bits| bits & high == wanted);
        match op {
            Word::And if high_bits_are(0) => sum.terms.clear(),
            Word::And if high_bits_are(high) => {}
            Word::Or | Word::Xor if high_bits_are(0) => {}
            _ => return None,
        }
        Some(sum.map(|at, constant| super::vector::evaluate(op, constant, bits[at])))
    }
}
