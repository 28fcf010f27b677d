//! What is known of a value: always, and in the current block by the branches that lead there.

use super::{BlockId, Builder, Class, Cond, Int, Op, Read, Shift, Value, Word};
use crate::ir::Scalar;

/// Of a scalar as a signed number, or of every word of a vector as an unsigned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Known {
    pub least: i64,
    pub most: i64,
    /// This many of the low bits are zero.
    pub zeros: u8,
}

/// How far into a value's operands the facts from branches are followed.
const REACH: u32 = 3;
/// How many of the facts about a value are tried. It bounds the time for each question.
const LATEST_FACTS: usize = 32;

impl Known {
    pub const ANY: Self = Self::between(i64::MIN, i64::MAX);
    const WORD: Self = Self::between(0, u32::MAX as i64);

    pub const fn between(least: i64, most: i64) -> Self {
        Self { least, most, zeros: 0 }
    }

    pub const fn exactly(value: i64) -> Self {
        Self { least: value, most: value, zeros: value.trailing_zeros() as u8 }
    }

    /// All values of a type, as a scalar holds them.
    pub fn of(ty: Scalar) -> Self {
        let (least, most) = ty.range();
        Self::fitting(least, most, 0)
    }

    fn fitting(least: i128, most: i128, zeros: u8) -> Self {
        match (least.try_into(), most.try_into()) {
            (Ok(least), Ok(most)) => Self { least, most, zeros: zeros.min(64) },
            _ => Self { zeros: zeros.min(64), ..Self::ANY },
        }
    }

    pub fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.most <= other.most
    }

    pub(super) fn hull(self, other: Self) -> Self {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Self { least, most, zeros: self.zeros.min(other.zeros) }
    }

    fn meet(self, other: Self) -> Self {
        let (least, most) = (self.least.max(other.least), self.most.min(other.most));
        // Facts contradict each other only in code that never runs.
        if least > most { self } else { Self { least, most, zeros: self.zeros.max(other.zeros) } }
    }

    fn or_any_word(self) -> Self {
        if self.is_within(Self::WORD) { self } else { Self::WORD }
    }

    fn apply(op: Int, a: Self, b: Self) -> Self {
        let [a0, a1, b0, b1] = [a.least, a.most, b.least, b.most].map(i128::from);
        let common = a.zeros.min(b.zeros);
        let amount = (b0 == b1 && (0..63).contains(&b0)).then_some(b.least);
        match (op, amount) {
            (Int::Add, _) => Self::fitting(a0 + b0, a1 + b1, common),
            (Int::Sub, _) => Self::fitting(a0 - b1, a1 - b0, common),
            (Int::Mul, _) => {
                let mut corners = [a0 * b0, a0 * b1, a1 * b0, a1 * b1];
                tiny_sort::stable::sort(&mut corners);
                Self::fitting(corners[0], corners[3], a.zeros + b.zeros)
            }
            (Int::Div, _) if a0 >= 0 => Self::fitting(0, a1 / b0.max(1), 0),
            (Int::And, _) => {
                let zeros = a.zeros.max(b.zeros);
                let most = [a, b].into_iter().filter(|x| x.least >= 0).map(|x| x.most).min();
                let aligned = |most: i64| i128::from(most) >> zeros << zeros;
                Self::fitting(0, most.map_or(i128::MAX, aligned), zeros)
            }
            (Int::Or | Int::Xor, _) if a0 >= 0 && b0 >= 0 => {
                Self::fitting(0, ((a1.max(b1) + 1) as u128).next_power_of_two() as i128 - 1, common)
            }
            (Int::Shift(Shift::Left), Some(n)) => Self::apply(Int::Mul, a, Self::exactly(1 << n)),
            (Int::Shift(Shift::Right), Some(n)) if a0 < 0 => {
                Self::fitting(0, i128::from(u64::MAX >> n), 0)
            }
            (Int::Shift(_), Some(n)) => {
                Self::fitting(a0 >> n, a1 >> n, a.zeros.saturating_sub(n as u8))
            }
            (Int::Shift(Shift::Right | Shift::Signed), None) if a0 >= 0 => Self::fitting(0, a1, 0),
            _ => Self::ANY,
        }
    }

    fn apply_to_words(op: Word, a: Self, b: Self) -> Self {
        let int = match op {
            Word::Add => Int::Add,
            Word::Sub => Int::Sub,
            Word::Mul => Int::Mul,
            Word::And => Int::And,
            Word::Or => Int::Or,
            Word::Xor => Int::Xor,
            Word::Shift(Shift::Signed) if a.most > i32::MAX.into() => return Self::WORD,
            Word::Shift(shift) => Int::Shift(shift),
            Word::MulHigh => {
                return Self::between(0, ((a.most as u64 * b.most as u64) >> 32) as i64);
            }
            Word::Min { signed: false } => {
                return Self::between(a.least.min(b.least), a.most.min(b.most));
            }
            Word::Max { signed: false } => {
                return Self::between(a.least.max(b.least), a.most.max(b.most));
            }
            Word::Min { .. } | Word::Max { .. } => return a.hull(b),
        };
        Self::apply(int, a, b).or_any_word()
    }

    /// Whether a condition holds for all such operands, or for none.
    pub(super) fn decide(cond: Cond, a: Self, b: Self) -> Option<bool> {
        match cond {
            Cond::Equal if a.most < b.least || b.most < a.least => Some(false),
            Cond::Equal => (a.least == a.most && b.least == b.most).then_some(true),
            Cond::Below if b.least == 0 && b.most == 0 => Some(false),
            Cond::Below if a.least >= 0 && b.most < 0 => Some(true),
            Cond::Below if a.most < 0 && b.least >= 0 => Some(false),
            Cond::Below if (a.least < 0 || b.least < 0) && (a.most >= 0 || b.most >= 0) => None,
            Cond::Less | Cond::Below if a.most < b.least => Some(true),
            Cond::Less | Cond::Below => (a.least >= b.most).then_some(false),
        }
    }
}

impl Builder {
    /// What holds wherever the value is used.
    pub fn known(&self, value: Value) -> Known {
        self.function.borrow().inst(value).known
    }

    /// Records what always holds of a value, although its operands do not show it.
    pub fn assume(&self, value: Value, known: Known) {
        let mut function = self.function.borrow_mut();
        let inst = &mut function.insts[value.index()];
        inst.known = inst.known.meet(known);
    }

    /// What holds of a new instruction's result.
    pub(super) fn derive(&self, op: Op, class: Option<Class>, args: &[Value]) -> Known {
        let arg = |at: usize| self.known(args[at]);
        match op {
            Op::Const(value) => Known::exactly(value),
            Op::Words(index) => {
                let function = self.function.borrow();
                let words = function.constants[index as usize].iter();
                words.map(|&word| Known::exactly(word.into())).reduce(Known::hull).expect("words")
            }
            Op::Int(op) => Known::apply(op, arg(0), arg(1)),
            Op::Count(_) => Known::between(0, 64),
            Op::Extend(ty) => Known { zeros: arg(0).zeros, ..Known::of(ty) },
            Op::Load(Read::Scalar(ty), _) if !ty.is_float() => Known::of(ty),
            Op::Test(_) => Known::between(0, 1),
            Op::Pick(_) => arg(2).hull(arg(3)),
            Op::MaskToBits => Known::between(0, (1 << self.words) - 1),
            Op::First(super::Width::Single) => arg(0),
            Op::Word(op) => Known::apply_to_words(op, arg(0), arg(1)),
            Op::Shift(shift, by) => {
                Known::apply_to_words(Word::Shift(shift), arg(0), Known::exactly(by.into()))
            }
            Op::Splat(super::Width::Single) | Op::Permute => arg(0).or_any_word(),
            Op::Select(_) => arg(1).hull(arg(2)),
            Op::Blend(_) | Op::Zip(_) | Op::Unzip(_) | Op::Unpack(..) => arg(0).hull(arg(1)),
            Op::Load(Read::Vector(bytes), _) => Known::between(0, (1 << (8 * bytes)) - 1),
            _ if class == Some(Class::Vector) => Known::WORD,
            _ => Known::ANY,
        }
    }

    /// What holds of a scalar in the current block.
    pub fn here(&self, value: Value) -> Known {
        self.refined(value, REACH)
    }

    fn refined(&self, value: Value, reach: u32) -> Known {
        let mut known = self.known(value);
        if known.least == known.most {
            return known;
        }
        if let Some(facts) = self.facts.borrow().get(&value) {
            let function = self.function.borrow();
            for &(block, fact) in facts.iter().rev().take(LATEST_FACTS) {
                if function.dominates(block, self.current()) {
                    known = known.meet(fact);
                }
            }
        }
        if let (Op::Int(op), 1..) = (self.op(value), reach) {
            let [a, b] = [0, 1].map(|at| self.refined(self.args(value)[at], reach - 1));
            known = known.meet(Known::apply(op, a, b));
        }
        known
    }

    /// The truth of a value that is 0 or 1, if it is known in the current block.
    pub fn decided(&self, condition: Value) -> Option<bool> {
        if let Some(opposite) = self.negated(condition) {
            return self.decided(opposite).map(|holds| !holds);
        }
        let known = self.here(condition);
        (known.least == known.most).then_some(known.least != 0)
    }

    pub(super) fn is_flag(&self, value: Value) -> bool {
        self.known(value).is_within(Known::between(0, 1))
    }

    pub(super) fn learn(&self, block: BlockId, value: Value, known: Known) {
        if self.as_constant(value).is_none() {
            self.facts.borrow_mut().entry(value).or_default().push((block, known));
        }
    }

    pub(super) fn learn_from_test(
        &self,
        block: BlockId,
        cond: Cond,
        args: [Value; 2],
        holds: bool,
    ) {
        let [a, b] = args.map(|arg| self.here(arg));
        let (of_a, of_b) = match (cond, holds) {
            (Cond::Equal, true) => (b, a),
            (Cond::Equal, false) if b.least == b.most && a.least == b.least => {
                (Known::between(a.least.saturating_add(1), a.most), b)
            }
            (Cond::Below, true) if b.least >= 0 => (Known::between(0, b.most - 1), b),
            (Cond::Below, false) if a.least >= 0 => {
                (Known::between(b.least.max(0), a.most), Known::between(0, a.most))
            }
            (Cond::Less, true) => (
                Known::between(a.least, b.most.saturating_sub(1)),
                Known::between(a.least.saturating_add(1), b.most),
            ),
            (Cond::Less, false) => {
                (Known::between(b.least, a.most), Known::between(b.least, a.most))
            }
            _ => return,
        };
        for (value, before, fact) in [(args[0], a, of_a), (args[1], b, of_b)] {
            if !before.is_within(fact) {
                self.learn(block, value, fact);
            }
        }
    }
}
