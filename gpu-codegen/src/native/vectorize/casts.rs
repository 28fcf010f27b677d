//! Rust's `as`.

use super::Emitter;
use super::value::{Guess, Line, Val, is_wide};
use crate::ir::{Compare, Fit, Scalar};
use crate::native::lir::{Convert, Float, Half, Logic, Relation, Shift, Value, Width, Word};
use crate::native::services::Computation;

const SIGN: u32 = 1 << 31;

impl Emitter<'_> {
    pub fn cast(&self, x: &Val, to: Scalar) -> Val {
        let result = match (x.ty.is_float(), to.is_float()) {
            _ if x.ty == to => return x.clone(),
            (false, false) => return self.resize(x, to),
            (false, true) => self.integer_to_float(x, to),
            (true, false) => self.float_to_integer(x, to),
            (true, true) => {
                let (b, vectors) = (self.b, self.vectors(x));
                let widened =
                    |v| Half::BOTH.map(|half| b.convert(Convert::SingleToDouble(half), &[v]));
                match to {
                    Scalar::F64 => Val::lanes(to, vectors.into_iter().flat_map(widened)),
                    _ => Val::lanes(
                        to,
                        vectors.chunks(2).map(|v| b.convert(Convert::DoublesToSingle, v)),
                    ),
                }
            }
        };
        self.settle(result, &[x])
    }

    fn resize(&self, x: &Val, to: Scalar) -> Val {
        let b = self.b;
        let guess = self.guess(x).map(|Guess { mut holds, line }| {
            if to.bytes() > x.ty.bytes() {
                holds = b.and(holds, self.ends(x.ty, line, (0, self.extremes().1)).0);
            }
            Guess { holds, line: Line { base: b.extend(to, line.base), ..line } }
        });
        self.guessed(to, guess, || match (is_wide(x.ty), is_wide(to)) {
            (true, true) => Val::lanes(to, self.vectors(x)),
            _ => self.of_words(self.planes(x).swap_remove(0), x.ty.is_signed(), to),
        })
    }

    /// An integer of any type from words, which are extended as `signed` says.
    pub fn of_words(&self, words: Vec<Value>, signed: bool, to: Scalar) -> Val {
        let words = words.into_iter();
        match (is_wide(to), signed) {
            (true, true) => {
                Val::pairs(to, words.map(|low| [low, self.b.shift(Shift::Signed, low, 31)]))
            }
            (true, false) => self.narrow(to, words),
            (false, _) => Val::lanes(to, words.map(|word| self.wrap(to, word))),
        }
    }

    pub fn unsigned_to_double(&self, half: Half, words: Value) -> Value {
        let b = self.b;
        if b.known(words).most < SIGN.into() {
            return b.convert(Convert::IntToDouble(half), &[words]);
        }
        let biased = b.convert(Convert::IntToDouble(half), &[b.word_by(Word::Xor, words, SIGN)]);
        b.float(Float::Add, Width::Double, &[biased, self.double(SIGN.into())])
    }

    /// Where a sum of two halves is taken, both are exact, so the result is rounded once.
    fn integer_to_float(&self, x: &Val, to: Scalar) -> Val {
        let (b, signed) = (self.b, x.ty.is_signed());
        if x.fit == Fit::Natural || (x.fit == Fit::Signed && signed) {
            return self.integer_to_float(&self.as_word(x, x.fit), to);
        }
        let double = |half, words, signed: bool| match signed {
            true => b.convert(Convert::IntToDouble(half), &[words]),
            false => self.unsigned_to_double(half, words),
        };
        let single = |words| {
            let convert = |words| b.convert(Convert::IntToSingle, &[words]);
            if signed || b.known(words).most < SIGN.into() {
                return convert(words);
            }
            let high = [convert(b.shift(Shift::Right, words, 16)), self.single(65536.0)];
            let halves = [
                b.float(Float::Mul, Width::Single, &high),
                convert(b.word_by(Word::And, words, 0xFFFF)),
            ];
            b.float(Float::Add, Width::Single, &halves)
        };
        let from_low = || Val::lanes(to, self.low_words(x).into_iter().map(single));
        match (is_wide(x.ty), to) {
            (false, Scalar::F32) => from_low(),
            (false, _) => {
                let halves = |words| Half::BOTH.map(|half| double(half, words, signed));
                Val::lanes(to, self.vectors(x).into_iter().flat_map(halves))
            }
            (true, Scalar::F32) => {
                let small = |[low, high]: [Value; 2]| {
                    let fill = if signed { b.shift(Shift::Signed, low, 31) } else { b.all(0) };
                    b.compare(Relation::Equal, high, fill)
                };
                let small: Vec<_> = self.pairs(x).into_iter().map(small).collect();
                self.guarded(&small, from_low, || self.compute(Computation::Cast, &[x], to))
            }
            (true, _) => {
                let each = |half, [low, high]: [Value; 2]| {
                    let low = double(half, low, false);
                    if b.as_all(high) == Some(0) {
                        return low;
                    }
                    let high = [double(half, high, signed), self.double(4_294_967_296.0)];
                    b.float(
                        Float::Add,
                        Width::Double,
                        &[b.float(Float::Mul, Width::Double, &high), low],
                    )
                };
                let halves = |pair| Half::BOTH.map(|half| each(half, pair));
                Val::lanes(to, self.pairs(x).into_iter().flat_map(halves))
            }
        }
    }

    fn float_to_integer(&self, x: &Val, to: Scalar) -> Val {
        let b = self.b;
        let float = |value: f64| match x.ty {
            Scalar::F32 => self.constant(x.ty, (value as f32).to_bits().into()),
            _ => self.constant(x.ty, value.to_bits()),
        };
        let truncated: Vec<_> = match x.ty {
            Scalar::F32 => {
                self.vectors(x).iter().map(|&v| b.convert(Convert::SingleToInt, &[v])).collect()
            }
            _ => self.vectors(x).chunks(2).map(|v| b.convert(Convert::DoublesToInt, v)).collect(),
        };
        let (least, most) = to.range();
        let least = least.max(i32::MIN.into()) as i32;
        let end = (most + 1).min(1 << 31) as f64;
        let number = self.compare_lanes(Compare::Eq, x, x);
        let above_least = self.compare_lanes(Compare::Le, &float(least.into()), x);
        let too_big = self.compare_lanes(Compare::Le, &float(end), x);
        let saturated = || {
            let each = |part: usize| {
                let select = |mask, x, y| b.select(Width::Single, mask, x, y);
                let low = select(number[part], b.all(least as u32), b.all(0));
                let word = select(above_least[part], truncated[part], low);
                select(too_big[part], b.all((end - 1.0) as u32), word)
            };
            self.of_words(self.parts().map(each).collect(), to.is_signed(), to)
        };
        if most <= i32::MAX.into() {
            return saturated();
        }
        let small = |part: usize| {
            let not_too_low = if to.is_signed() { above_least[part] } else { b.flags(u32::MAX) };
            b.logic(Logic::And, not_too_low, b.invert(too_big[part]))
        };
        let small: Vec<_> = self.parts().map(small).collect();
        self.guarded(&small, saturated, || self.compute(Computation::Cast, &[x], to))
    }
}
