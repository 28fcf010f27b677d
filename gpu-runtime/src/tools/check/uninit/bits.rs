//! Which bits of one value are undefined, and what each operation makes of them.
//!
//! A bit of a result counts as defined only if it would be the same whatever the undefined bits of
//! the operands were. Where no rule here shows that, the whole result is undefined.

use crate::backend::interpreter::Pc;
use crate::ir::{self, Binary, Op, Operand, Scalar, Unary};

/// The load or shuffle that an undefined value came from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub pc: Pc,
    pub thread: usize,
    /// The byte offset that it loaded, or the lane that it read.
    pub at: usize,
}

/// The undefined part of a value. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Undefined {
    pub bits: u64,
    /// For each byte that has one of those bits.
    origins: [Origin; 8],
}

impl Undefined {
    pub fn new(bits: u64, origin: Origin) -> Self {
        Self { bits, origins: [origin; 8] }
    }

    /// That of its lowest undefined byte.
    pub fn origin(&self) -> Origin {
        self.origins[self.bits.trailing_zeros() as usize / 8 % 8]
    }

    /// The undefined bits of one byte, with their origin.
    pub fn byte(&self, at: usize) -> (u8, Origin) {
        ((self.bits >> (8 * at)) as u8, self.origins[at])
    }

    /// Makes more bits undefined. A byte keeps its first origin.
    pub fn add(&mut self, bits: u64, origin: Origin) {
        let before = self.bits;
        for at in bytes_of(bits).filter(|at| before >> (8 * at) & 0xff == 0) {
            self.origins[at] = origin;
        }
        self.bits |= bits;
    }

    pub fn or(mut self, other: &Self) -> Self {
        if self.bits == 0 {
            return *other;
        }
        for at in bytes_of(other.bits) {
            self.add(other.bits & 0xff << (8 * at), other.origins[at]);
        }
        self
    }

    pub fn within(self, mask: u64) -> Self {
        Self { bits: self.bits & mask, ..self }
    }

    /// All of a result that depends on this value in a way that is not followed.
    pub fn spoil(&self, ty: Scalar) -> Self {
        Self::new(if self.bits == 0 { 0 } else { ty.mask() }, self.origin())
    }

    /// For an operation in which each bit of the result is 0 or a copy of one of the operand's.
    fn moved(&self, operation: impl Fn(u64) -> Option<u64>) -> Self {
        let mut result = Self::default();
        for at in bytes_of(self.bits) {
            let bits = operation(self.bits & 0xff << (8 * at));
            result.add(bits.expect("the operation takes this type"), self.origins[at]);
        }
        result
    }

    /// Adds the bits that carries may reach. They take the origin of the nearest byte below.
    fn carried(mut self, reached: u64) -> Self {
        let mut origin = self.origin();
        for at in 0..8 {
            if let (1.., own) = self.byte(at) {
                origin = own;
            }
            self.add(reached & 0xff << (8 * at), origin);
        }
        self
    }
}

fn bytes_of(bits: u64) -> impl Iterator<Item = usize> {
    (0..8).filter(move |at| bits >> (8 * at) & 0xff != 0)
}

/// One lane's value of an operand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Partial {
    /// Its undefined bits mean nothing.
    pub value: u64,
    pub undefined: Undefined,
}

impl Partial {
    fn least(&self) -> u64 {
        self.value & !self.undefined.bits
    }

    fn greatest(&self) -> u64 {
        self.value | self.undefined.bits
    }

    /// The exponent, if it is a defined power of two.
    fn log(&self) -> Option<u32> {
        (self.undefined.bits == 0 && self.value.is_power_of_two()).then(|| self.value.ilog2())
    }
}

/// The undefined part of a result of type `to`. The operands have the type `from`.
pub(super) fn of_result(
    op: &Op,
    (from, to): (Scalar, Scalar),
    read: impl Fn(Operand) -> Partial,
) -> Undefined {
    match *op {
        Op::Copy(a) | Op::Bitcast(a) | Op::Unary(Unary::Not, a) => read(a).undefined,
        Op::Unary(op @ Unary::ReverseBits, a) => {
            read(a).undefined.moved(|bits| op.meaning(from, (bits, 0)))
        }
        Op::Cast(a) if !from.is_float() && !to.is_float() => {
            read(a).undefined.moved(|bits| ir::cast(from, to, (bits, 0)))
        }
        Op::Binary(op, a, b) => of_binary(op, from, &read(a), &read(b)),
        Op::Select(cond, a, b) => {
            let cond = read(cond);
            let chosen = read(if cond.value == 0 { b } else { a });
            chosen.undefined.or(&cond.undefined.spoil(to))
        }
        _ => {
            let mut all = Undefined::default();
            op.operands(|&operand| all = all.or(&read(operand).undefined.spoil(to)));
            all
        }
    }
}

pub(super) fn of_binary(op: Binary, ty: Scalar, a: &Partial, b: &Partial) -> Undefined {
    let (first, second) = (a.undefined, b.undefined);
    let whole = || first.spoil(ty).or(&second.spoil(ty));
    let shifted = |value: &Undefined, op: Binary, amount: u64| {
        value.moved(|bits| op.meaning(ty, (bits, amount)))
    };
    let either = first.bits | second.bits;
    let result = match (op, a.log(), b.log()) {
        _ if ty.is_float() => whole(),
        // A defined bit can settle the result by itself.
        (Binary::And, ..) => first.within(b.greatest()).or(&second.within(a.greatest())),
        (Binary::Or, ..) => first.within(!b.least()).or(&second.within(!a.least())),
        (Binary::Xor, ..) => first.or(&second),
        (Binary::Shl | Binary::Shr, ..) if second.bits == 0 => shifted(&first, op, b.value),
        // A carry that is the same at both extremes is the same in between.
        (Binary::Add, ..) => {
            let least = a.least().wrapping_add(b.least());
            first.or(&second).carried(least ^ a.greatest().wrapping_add(b.greatest()))
        }
        (Binary::Sub, ..) => {
            let least = a.least().wrapping_sub(b.greatest());
            first.or(&second).carried(least ^ a.greatest().wrapping_sub(b.least()))
        }
        (Binary::Mul, _, Some(log)) => shifted(&first, Binary::Shl, log.into()),
        (Binary::Mul, Some(log), _) => shifted(&second, Binary::Shl, log.into()),
        (Binary::Mul, ..) => first.or(&second).carried(either | either.wrapping_neg()),
        (Binary::Div, _, Some(log)) if !ty.is_signed() => shifted(&first, Binary::Shr, log.into()),
        (Binary::Rem, _, Some(_)) if !ty.is_signed() => first.within(b.value - 1),
        (Binary::AddF16 | Binary::AddBf16, ..) => {
            let halves = [0xffff, 0xffff << 16].into_iter().filter(|half| either & half != 0);
            first.or(&second).carried(halves.sum())
        }
        _ => whole(),
    };
    result.within(ty.mask())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::ir::Reg;

    fn random_operand(random: &mut Rng, ty: Scalar) -> Partial {
        let (byte, bit) = (0xff << (8 * random.usize(..ty.bytes())), 1 << random.u32(..ty.bits()));
        let sparse = random.u64(..) & random.u64(..) & random.u64(..);
        let value = [random.u64(..), bit, !byte, sparse, 0][random.usize(..5)];
        let bits = [0, 0, byte, bit, sparse, !byte][random.usize(..6)];
        let undefined = Undefined::new(bits & ty.mask(), Origin::default());
        Partial { value: value & ty.mask(), undefined }
    }

    #[test]
    fn a_bit_that_counts_as_defined_does_not_depend_on_undefined_ones() {
        let (a, b, random) = (Reg(0).into(), Reg(1).into(), &mut Rng::with_seed(7));
        let unary = Unary::ALL.iter().map(|&op| Op::Unary(op, a));
        let binary = Binary::ALL.iter().map(|&op| Op::Binary(op, a, b));
        let ops: Vec<_> = unary.chain(binary).chain([Op::Cast(a)]).collect();
        let mut partly_defined = 0;
        for (op, from) in ops.iter().flat_map(|op| Scalar::ALL.map(|ty| (op, ty))) {
            for _ in 0..300 {
                let to = match *op {
                    Op::Unary(op, _) => op.result(from),
                    Op::Cast(_) => Scalar::ALL[random.usize(..Scalar::ALL.len())],
                    _ => from,
                };
                let compute = |[x, y]: [u64; 2]| match *op {
                    Op::Unary(op, _) => op.meaning(from, (x, y)),
                    Op::Binary(op, ..) => op.meaning(from, (x, y)),
                    _ => ir::cast(from, to, (x, y)),
                };
                let operands = [random_operand(random, from), random_operand(random, from)];
                let Some(result) = compute(operands.map(|it| it.value)) else { continue };
                let read = |operand| operands[usize::from(operand == b)];
                let undefined = of_result(op, (from, to), read).bits;
                partly_defined += u32::from(undefined != 0 && undefined != to.mask());
                for _ in 0..8 {
                    let others = operands.map(|it| it.value ^ random.u64(..) & it.undefined.bits);
                    let changed = compute(others).unwrap() ^ result;
                    assert_eq!(changed & !undefined, 0, "{op:?} {from} to {to}: {operands:x?}");
                }
            }
        }
        assert!(partly_defined > 5000, "only {partly_defined} results were partly defined");
    }
}
