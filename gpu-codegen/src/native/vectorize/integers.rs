//! Integer arithmetic in lanes. That of 64 bits is built from words, so whatever is known to be
//! zero or is never used drops out.

use super::Emitter;
use super::value::{Val, is_wide};
use crate::ir::{Binary, Compare, Fit, Scalar, Unary};
use crate::native::lir::{Convert, Float, Half, Relation, Shift, Value, Width, Word};
use crate::native::services::Computation;

type Pair = [Value; 2];

const SIGN: u32 = 1 << 31;

impl Emitter<'_> {
    pub fn integer_lanes(&self, op: Binary, x: &Val, y: &Val) -> Val {
        let (b, ty) = (self.b, x.ty);
        let fit = x.fit.min(y.fit);
        let of_words = |words: Vec<Value>| self.of_words(words, fit == Fit::Signed, ty);
        match op {
            Binary::Min | Binary::Max if is_wide(ty) && fit != Fit::Unknown => {
                let [x, y] = [x, y].map(|val| self.as_word(val, fit));
                return of_words(self.vectors(&self.integer_lanes(op, &x, &y)));
            }
            Binary::Div | Binary::Rem if ty.bits() >= 32 && fit == Fit::Natural => {
                let each = |(x, y)| match (op, self.divide_unsigned(true, x, y)) {
                    (Binary::Div, quotient) => quotient,
                    (_, quotient) => b.word(Word::Sub, x, b.word(Word::Mul, quotient, y)),
                };
                return of_words(
                    self.low_words(x).into_iter().zip(self.low_words(y)).map(each).collect(),
                );
            }
            _ => {}
        }
        if !is_wide(ty) {
            let sides = self.vectors(x).into_iter().zip(self.vectors(y));
            return Val::lanes(ty, sides.map(|(x, y)| self.on_words(op, ty, x, y)));
        }
        let sides = || self.pairs(x).into_iter().zip(self.pairs(y));
        let on_low =
            || self.narrow(ty, sides().map(|(x, y)| self.on_words(op, Scalar::U32, x[0], y[0])));
        let served = || self.compute(Computation::Binary(op), &[x, y], ty);
        match op {
            Binary::MulHigh => served(),
            Binary::Div | Binary::Rem => {
                let small = |(x, y): (Pair, Pair)| {
                    b.compare(Relation::Equal, b.word(Word::Or, x[1], y[1]), b.all(0))
                };
                self.guarded(&sides().map(small).collect::<Vec<_>>(), on_low, served)
            }
            Binary::Min | Binary::Max if self.is_narrow(x) && self.is_narrow(y) => on_low(),
            Binary::Min | Binary::Max => {
                let less = Val::lanes(Scalar::Bool, self.compare_lanes(Compare::Lt, x, y));
                if op == Binary::Min { self.select(&less, x, y) } else { self.select(&less, y, x) }
            }
            _ => Val::pairs(ty, sides().map(|(x, y)| self.on_pairs(op, ty, x, y))),
        }
    }

    pub fn on_words(&self, op: Binary, ty: Scalar, x: Value, y: Value) -> Value {
        let (b, signed) = (self.b, ty.is_signed());
        let shift = |shift| b.word(Word::Shift(shift), x, b.word_by(Word::And, y, ty.bits() - 1));
        let word = match op {
            Binary::Add => b.word(Word::Add, x, y),
            Binary::Sub => b.word(Word::Sub, x, y),
            Binary::Mul => b.word(Word::Mul, x, y),
            Binary::Shl => shift(Shift::Left),
            Binary::Div => self.divide(signed, x, y),
            Binary::Rem => b.word(Word::Sub, x, b.word(Word::Mul, self.divide(signed, x, y), y)),
            Binary::Shr => return shift(if signed { Shift::Signed } else { Shift::Right }),
            Binary::And => return b.word(Word::And, x, y),
            Binary::Or => return b.word(Word::Or, x, y),
            Binary::Xor => return b.word(Word::Xor, x, y),
            Binary::Min => return b.word(Word::Min { signed }, x, y),
            Binary::Max => return b.word(Word::Max { signed }, x, y),
            _ => unreachable!("{op:?} is not defined for {ty}"),
        };
        self.wrap(ty, word)
    }

    fn divide(&self, signed: bool, x: Value, y: Value) -> Value {
        let b = self.b;
        if signed {
            let [sign_x, sign_y] = [x, y].map(|word| b.shift(Shift::Signed, word, 31));
            let negate_if = |word, sign| b.word(Word::Sub, b.word(Word::Xor, word, sign), sign);
            let magnitude = self.divide(false, negate_if(x, sign_x), negate_if(y, sign_y));
            return negate_if(magnitude, b.word(Word::Xor, sign_x, sign_y));
        }
        self.divide_unsigned(b.known(x).most < SIGN.into(), x, y)
    }

    /// A `small` dividend has 31 bits.
    fn divide_unsigned(&self, small: bool, x: Value, y: Value) -> Value {
        let b = self.b;
        match b.as_all(y).map(u64::from) {
            Some(k) if k.is_power_of_two() => b.shift(Shift::Right, x, k.trailing_zeros()),
            // Granlund and Montgomery, "Division by invariant integers using multiplication".
            Some(k @ 1..) => {
                let log = k.ilog2() + 1;
                let scaled = if small {
                    b.word_by(Word::MulHigh, x, ((1 << (31 + log)) / k + 1) as u32)
                } else {
                    let part =
                        b.word_by(Word::MulHigh, x, ((((1 << log) - k) << 32) / k + 1) as u32);
                    b.word(Word::Add, b.shift(Shift::Right, b.word(Word::Sub, x, part), 1), part)
                };
                b.shift(Shift::Right, scaled, log - 1)
            }
            // An `f64` has the bits to spare for the quotient to round to the right integer.
            _ => {
                let double = |op, args: &[Value]| b.float(op, Width::Double, args);
                let quotients = Half::BOTH.map(|half| {
                    let dividend = match small {
                        true => b.convert(Convert::IntToDouble(half), &[x]),
                        false => self.unsigned_to_double(half, x),
                    };
                    let quotient =
                        double(Float::Div, &[dividend, self.unsigned_to_double(half, y)]);
                    let biased = || [double(Float::Floor, &[quotient]), self.double(SIGN.into())];
                    if small { quotient } else { double(Float::Sub, &biased()) }
                });
                let words = b.convert(Convert::DoublesToInt, &quotients);
                b.word_by(Word::Xor, words, if small { 0 } else { SIGN })
            }
        }
    }

    pub fn wide_sum(&self, x: Pair, y: Pair) -> Pair {
        let b = self.b;
        let (low, high) = (b.word(Word::Add, x[0], y[0]), b.word(Word::Add, x[1], y[1]));
        if b.known(x[0]).most + b.known(y[0]).most <= u32::MAX.into() {
            return [low, high];
        }
        [low, b.select(Width::Single, b.below(low, y[0]), b.word_by(Word::Add, high, 1), high)]
    }

    fn on_pairs(&self, op: Binary, ty: Scalar, x: Pair, y: Pair) -> Pair {
        let b = self.b;
        let select = |mask, x, y| b.select(Width::Single, mask, x, y);
        let shift = |shift, word, by| b.word(Word::Shift(shift), word, by);
        let by = || b.word_by(Word::And, y[0], 31);
        // The bits that cross between the words, in two steps since no shift can be by 32.
        let crossing = |to, word| shift(to, b.shift(to, word, 1), b.word_by(Word::Xor, by(), 31));
        let far = || b.below(b.all(0), b.word_by(Word::And, y[0], 32));
        match op {
            Binary::Add => self.wide_sum(x, y),
            Binary::Sub => {
                let [low, high] = [0, 1].map(|at| b.word(Word::Sub, x[at], y[at]));
                [low, select(b.below(x[0], y[0]), b.word_by(Word::Sub, high, 1), high)]
            }
            Binary::Mul => {
                let cross =
                    b.word(Word::Add, b.word(Word::Mul, x[0], y[1]), b.word(Word::Mul, x[1], y[0]));
                [
                    b.word(Word::Mul, x[0], y[0]),
                    b.word(Word::Add, b.word(Word::MulHigh, x[0], y[0]), cross),
                ]
            }
            Binary::Shl => {
                let [low, high] = x.map(|word| shift(Shift::Left, word, by()));
                let high = b.word(Word::Or, high, crossing(Shift::Right, x[0]));
                [select(far(), b.all(0), low), select(far(), low, high)]
            }
            Binary::Shr => {
                let (kind, fill) = match ty {
                    Scalar::I64 => (Shift::Signed, b.shift(Shift::Signed, x[1], 31)),
                    _ => (Shift::Right, b.all(0)),
                };
                let low =
                    b.word(Word::Or, shift(Shift::Right, x[0], by()), crossing(Shift::Left, x[1]));
                let high = shift(kind, x[1], by());
                [select(far(), high, low), select(far(), fill, high)]
            }
            _ => [0, 1].map(|at| self.on_words(op, Scalar::U32, x[at], y[at])),
        }
    }

    /// Counts or reverses the bits of a `U32` or a `U64`.
    pub fn bit_operation(&self, op: Unary, x: &Val) -> Val {
        let b = self.b;
        if x.ty == Scalar::U32 {
            return Val::lanes(
                x.ty,
                self.vectors(x).into_iter().map(|word| self.word_bits(op, word)),
            );
        }
        let each = |pair: Pair| {
            let [low, high] = pair.map(|word| self.word_bits(op, word));
            let both = b.word(Word::Add, low, high);
            let is_zero = |word| b.compare(Relation::Equal, word, b.all(0));
            let count = match op {
                Unary::ReverseBits => return [high, low],
                Unary::LeadingZeros => b.select(Width::Single, is_zero(pair[1]), both, high),
                Unary::TrailingZeros => b.select(Width::Single, is_zero(pair[0]), both, low),
                _ => both,
            };
            [count, b.all(0)]
        };
        Val::pairs(x.ty, self.pairs(x).into_iter().map(each))
    }

    fn word_bits(&self, op: Unary, word: Value) -> Value {
        let b = self.b;
        let not = |word| b.word_by(Word::Xor, word, u32::MAX);
        // Each field of `width` bits with its neighbour: the lower ones, and the upper ones.
        let fields = |word, width: u32| {
            let lower = u32::MAX / ((1 << width) + 1);
            [word, b.shift(Shift::Right, word, width)].map(|word| b.word_by(Word::And, word, lower))
        };
        let widths = [1, 2, 4, 8, 16].into_iter();
        let ones = match op {
            Unary::ReverseBits => {
                return widths.fold(word, |word, width| {
                    let [lower, upper] = fields(word, width);
                    b.word(Word::Or, b.shift(Shift::Left, lower, width), upper)
                });
            }
            Unary::LeadingZeros if b.as_vector(word).is_some() => {
                let words = b.as_vector(word).unwrap_or_default();
                return b.vector(|at| words[at].leading_zeros());
            }
            // The exponent as a float. Without the bit below the highest, that cannot round up.
            Unary::LeadingZeros => {
                let isolated = b.word(Word::And, word, not(b.shift(Shift::Right, word, 1)));
                let exponent =
                    b.shift(Shift::Right, b.convert(Convert::IntToSingle, &[isolated]), 23);
                let zeros = b.word(Word::Sub, b.all(127 + 31), exponent);
                let zeros = b.word_by(Word::Max { signed: true }, zeros, 0);
                return b.word_by(Word::Min { signed: false }, zeros, 32);
            }
            Unary::TrailingZeros => b.word(Word::And, not(word), b.word_by(Word::Sub, word, 1)),
            _ => word,
        };
        let bytes = [1, 2, 4].into_iter().fold(ones, |word, width| {
            let [lower, upper] = fields(word, width);
            b.word(Word::Add, lower, upper)
        });
        b.shift(Shift::Right, b.word_by(Word::Mul, bytes, 0x0101_0101), 24)
    }
}
