//! Integers as sums of multiples of other values, which shows the addresses that differ by constants.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Address, Binary, Kernel, Op, Operand, Reg, Stmt, walk};

/// A longer sum counts as a value of its own.
const MOST_TERMS: usize = 8;

/// Registers in rising order, each with its factor.
pub(super) type Terms = SmallVec<[(Reg, i64); 3]>;

#[derive(Clone, Debug, Default)]
pub(super) struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Linear {
    fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(reg, own) in &other.terms {
            let more = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&reg.0, |term| term.0.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(more),
                Err(at) => self.terms.insert(at, (reg, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

/// For each register of a kernel in SSA form, its sum if it is one.
pub(super) struct Sums(Vec<Option<Linear>>);

impl Sums {
    pub fn of(kernel: &Kernel) -> Self {
        let mut sums = Self(vec![None; kernel.regs.len()]);
        walk(&kernel.body, &mut |inst| {
            let is_index = |value: Operand| {
                let ty = kernel.ty(value);
                ty.is_integer() && ty.bytes() >= 4
            };
            let Stmt::Assign { dst, ref op } = inst.stmt else { return };
            let sum = match *op {
                _ if !is_index(dst.into()) => None,
                Op::Copy(a) | Op::Cast(a) if is_index(a) => Some(sums.value(a)),
                Op::Binary(op, a, b) | Op::Exact(op, a, b) => sums.combine(op, a, b),
                _ => None,
            };
            sums.0[dst.index()] = sum.filter(|sum| sum.terms.len() <= MOST_TERMS);
        });
        sums
    }

    fn combine(&self, op: Binary, a: Operand, b: Operand) -> Option<Linear> {
        let (a, b) = (self.value(a), self.value(b));
        let scaled = |value, factor| Some(Linear::default().plus(value, factor));
        match op {
            Binary::Add => Some(a.plus(&b, 1)),
            Binary::Sub => Some(a.plus(&b, -1)),
            Binary::Mul if b.terms.is_empty() => scaled(&a, b.constant),
            Binary::Mul if a.terms.is_empty() => scaled(&b, a.constant),
            Binary::Shl if b.terms.is_empty() => scaled(&a, 1 << (b.constant & 63)),
            _ => None,
        }
    }

    pub fn get(&self, reg: Reg) -> Option<&Linear> {
        self.0[reg.index()].as_ref()
    }

    pub fn value(&self, operand: Operand) -> Linear {
        match operand {
            Operand::Reg(reg) => (self.get(reg).cloned())
                .unwrap_or_else(|| Linear { terms: smallvec![(reg, 1)], constant: 0 }),
            Operand::Const(value) => {
                // An unsigned constant near the top of its type stands for a negative one.
                let spare = 64 - value.ty.bits();
                Linear { terms: Terms::new(), constant: (value.bits << spare) as i64 >> spare }
            }
        }
    }

    /// In bytes.
    pub fn address(&self, address: &Address) -> Linear {
        let start = Linear { terms: Terms::new(), constant: address.offset as i64 };
        let terms = address.terms.iter();
        terms.fold(start, |sum, term| sum.plus(&self.value(term.index), term.stride as i64))
    }
}
