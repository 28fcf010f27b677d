//! Builds vector and mask instructions, simplified.

use super::{
    Builder, Class, Convert, Float, Fused, Half, Logic, Op, Relation, Shift, Value, Width, Word,
};

pub(super) fn evaluate(op: Word, a: u32, b: u32) -> u32 {
    match op {
        Word::Add => a.wrapping_add(b),
        Word::Sub => a.wrapping_sub(b),
        Word::Mul => a.wrapping_mul(b),
        Word::MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Word::And => a & b,
        Word::Or => a | b,
        Word::Xor => a ^ b,
        Word::Shift(Shift::Left) => a.wrapping_shl(b),
        Word::Shift(Shift::Right) => a.wrapping_shr(b),
        Word::Shift(Shift::Signed) => (a as i32).wrapping_shr(b) as u32,
        Word::Min { signed: false } => a.min(b),
        Word::Max { signed: false } => a.max(b),
        Word::Min { signed: true } => (a as i32).min(b as i32) as u32,
        Word::Max { signed: true } => (a as i32).max(b as i32) as u32,
    }
}

impl Builder {
    /// The constant vector with this word everywhere.
    pub fn all(&self, word: u32) -> Value {
        self.vector(|_| word)
    }

    /// The word that a vector has everywhere, if it is known.
    pub fn as_all(&self, value: Value) -> Option<u32> {
        let known = self.known(value);
        (known.least == known.most).then_some(known.least as u32)
    }

    fn make(&self, op: Op, args: &[Value]) -> Value {
        let value = self.pure(op, Class::Vector, args);
        self.as_all(value).map_or(value, |word| self.all(word))
    }

    pub fn word(&self, op: Word, a: Value, b: Value) -> Value {
        match (self.as_vector(a), self.as_vector(b)) {
            (Some(a), Some(b)) => return self.vector(|at| evaluate(op, a[at], b[at])),
            (Some(_), None) if Op::Word(op).commutes() => return self.word(op, b, a),
            _ => {}
        }
        let most = self.known(a).most as u64;
        match (op, self.as_all(b)) {
            (Word::Add | Word::Sub | Word::Or | Word::Xor | Word::Shift(_), Some(0)) => a,
            (Word::Mul | Word::And, Some(0)) => b,
            (Word::And, Some(k)) if (u64::from(k) + 1).is_power_of_two() && most <= k.into() => a,
            (Word::Mul, Some(k)) if k.is_power_of_two() => {
                self.shift(Shift::Left, a, k.trailing_zeros())
            }
            (Word::MulHigh, Some(k @ 2..)) if k.is_power_of_two() => {
                self.shift(Shift::Right, a, 32 - k.trailing_zeros())
            }
            (Word::Shift(shift), Some(by)) => self.make(Op::Shift(shift, by as u8 % 32), &[a]),
            _ => self.make(Op::Word(op), &[a, b]),
        }
    }

    /// An operation whose second operand has one constant everywhere.
    pub fn word_by(&self, op: Word, a: Value, b: u32) -> Value {
        self.word(op, a, self.all(b))
    }

    pub fn shift(&self, shift: Shift, a: Value, by: u32) -> Value {
        self.word_by(Word::Shift(shift), a, by)
    }

    pub fn float(&self, op: Float, width: Width, args: &[Value]) -> Value {
        self.make(Op::Float(op, width), args)
    }

    pub fn fused(&self, op: Fused, width: Width, args: [Value; 3]) -> Value {
        self.make(Op::Fused(op, width), &args)
    }

    pub fn convert(&self, op: Convert, args: &[Value]) -> Value {
        self.make(Op::Convert(op), args)
    }

    pub fn zip(&self, half: Half, a: Value, b: Value) -> Value {
        self.undone(Op::Unzip, half, a, b).unwrap_or_else(|| self.make(Op::Zip(half), &[a, b]))
    }

    pub fn unzip(&self, half: Half, a: Value, b: Value) -> Value {
        self.undone(Op::Zip, half, a, b).unwrap_or_else(|| self.make(Op::Unzip(half), &[a, b]))
    }

    pub fn unpack(&self, width: Width, half: Half, a: Value, b: Value) -> Value {
        self.make(Op::Unpack(width, half), &[a, b])
    }

    /// One of the two vectors from which `shuffle` made `a` and `b`.
    fn undone(&self, shuffle: fn(Half) -> Op, half: Half, a: Value, b: Value) -> Option<Value> {
        let (low, high) = self.pair(a, shuffle(Half::Low))?;
        let same = self.pair(b, shuffle(Half::High))? == (low, high);
        same.then_some(if half == Half::Low { low } else { high })
    }

    pub fn permute(&self, a: Value, positions: Value) -> Value {
        if positions == self.vector(|at| at as u32) || self.as_all(a).is_some() {
            return a;
        }
        match (self.as_vector(a), self.as_vector(positions)) {
            (Some(a), Some(from)) => self.vector(|at| a[from[at] as usize % self.words]),
            _ => self.make(Op::Permute, &[a, positions]),
        }
    }

    pub fn splat(&self, width: Width, a: Value) -> Value {
        match self.op(a) {
            Op::Const(bits) if width == Width::Single => self.all(bits as u32),
            Op::Const(bits) => self.vector(|at| (bits >> (32 * (at % 2))) as u32),
            Op::First(of) if of == width => self.args(a)[0],
            _ => self.make(Op::Splat(width), &[a]),
        }
    }

    /// The element of a vector whose elements are all the same.
    pub fn first(&self, width: Width, a: Value) -> Value {
        match (self.as_vector(a), width) {
            (Some(words), Width::Single) => self.constant(words[0].into()),
            (Some(words), Width::Double) => {
                self.constant(i64::from(words[0]) | i64::from(words[1]) << 32)
            }
            (None, _) => self.pure(Op::First(width), Class::Int, &[a]),
        }
    }

    fn full(&self) -> u32 {
        (1 << self.words) - 1
    }

    /// The constant mask with the low bits of `bits`.
    pub fn flags(&self, bits: u32) -> Value {
        self.pure(Op::Flags(bits & self.full()), Class::Mask, &[])
    }

    fn as_flags(&self, mask: Value) -> Option<u32> {
        if let Op::Flags(bits) = self.op(mask) { Some(bits) } else { None }
    }

    pub fn compare(&self, relation: Relation, a: Value, b: Value) -> Value {
        let holds: Option<fn(u32, u32) -> bool> = match relation {
            Relation::Equal => Some(|a, b| a == b),
            Relation::Greater => Some(|a, b| a as i32 > b as i32),
            _ => None,
        };
        match (holds, self.as_vector(a), self.as_vector(b)) {
            (Some(holds), Some(a), Some(b)) => {
                self.flags((0..self.words).map(|at| u32::from(holds(a[at], b[at])) << at).sum())
            }
            _ => self.pure(Op::Compare(relation), Class::Mask, &[a, b]),
        }
    }

    /// Where `a < b`, unsigned.
    pub fn below(&self, a: Value, b: Value) -> Value {
        let (x, y) = (self.known(a), self.known(b));
        if x.most < y.least || x.least >= y.most {
            return self.flags(if x.most < y.least { u32::MAX } else { 0 });
        }
        let bias = if x.most.max(y.most) > i32::MAX.into() { 1 << 31 } else { 0 };
        let [a, b] = [a, b].map(|value| self.word_by(Word::Xor, value, bias));
        self.compare(Relation::Greater, b, a)
    }

    pub fn select(&self, width: Width, mask: Value, a: Value, b: Value) -> Value {
        if let Some(opposite) = self.inverted(mask) {
            return self.select(width, opposite, b, a);
        }
        match self.as_flags(mask) {
            _ if a == b => a,
            Some(0) => b,
            Some(bits) if bits == self.full() => a,
            Some(bits) => match (self.as_vector(a), self.as_vector(b)) {
                (Some(a), Some(b)) => {
                    self.vector(|at| if bits >> at & 1 == 1 { a[at] } else { b[at] })
                }
                _ => self.make(Op::Blend(bits), &[a, b]),
            },
            None => self.make(Op::Select(width), &[mask, a, b]),
        }
    }

    pub fn logic(&self, op: Logic, a: Value, b: Value) -> Value {
        match (op, self.as_flags(a), self.as_flags(b)) {
            (Logic::And, Some(a), Some(b)) => self.flags(a & b),
            (Logic::Or, Some(a), Some(b)) => self.flags(a | b),
            (Logic::Xor, Some(a), Some(b)) => self.flags(a ^ b),
            (_, Some(_), None) => self.logic(op, b, a),
            (Logic::And, _, Some(0)) => b,
            (_, _, Some(0)) => a,
            (_, _, Some(bits)) if bits == self.full() => match (op, self.inverted(a)) {
                (Logic::And, _) => a,
                (Logic::Or, _) => b,
                (Logic::Xor, Some(opposite)) => opposite,
                (Logic::Xor, None) => self.pure(Op::Logic(op), Class::Mask, &[a, b]),
            },
            _ => self.pure(Op::Logic(op), Class::Mask, &[a, b]),
        }
    }

    pub fn invert(&self, mask: Value) -> Value {
        self.logic(Logic::Xor, mask, self.flags(u32::MAX))
    }

    /// The mask that this one is the opposite of.
    pub fn inverted(&self, mask: Value) -> Option<Value> {
        let (opposite, ones) = self.pair(mask, Op::Logic(Logic::Xor))?;
        (self.as_flags(ones) == Some(self.full())).then_some(opposite)
    }

    pub fn mask_to_bits(&self, mask: Value) -> Value {
        match self.as_flags(mask) {
            Some(bits) => self.constant(bits.into()),
            None => self.pure(Op::MaskToBits, Class::Int, &[mask]),
        }
    }

    pub fn bits_to_mask(&self, bits: Value) -> Value {
        match self.op(bits) {
            Op::Const(bits) => self.flags(bits as u32),
            Op::MaskToBits => self.args(bits)[0],
            _ => self.pure(Op::BitsToMask, Class::Mask, &[bits]),
        }
    }

    /// The scalar that a mask was made from.
    pub fn bits_of(&self, mask: Value) -> Option<Value> {
        (self.op(mask) == Op::BitsToMask).then(|| self.args(mask)[0])
    }

    pub fn split_mask(&self, half: Half, mask: Value) -> Value {
        match self.pair(mask, Op::JoinMasks) {
            Some((low, _)) if half == Half::Low => low,
            Some((_, high)) => high,
            None => self.pure(Op::SplitMask(half), Class::Mask, &[mask]),
        }
    }

    pub fn join_masks(&self, low: Value, high: Value) -> Value {
        self.pure(Op::JoinMasks, Class::Mask, &[low, high])
    }
}
