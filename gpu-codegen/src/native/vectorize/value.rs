//! What a register holds in the lanes of a gang.

use super::Emitter;
use crate::ir::{Fit, Scalar};
use crate::native::lir::{Half, Int, Known, Logic, Op, Shift, Value, Width, Word};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Val {
    pub ty: Scalar,
    pub form: Form,
    pub hint: Hint,
    /// In the active lanes.
    pub fit: Fit,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Line(Line),
    /// A gang is one or more *parts*, of as many lanes as a vector has words. A `Bool` has a mask
    /// for each part. A 64-bit integer has the low words of all parts and then the high ones. An
    /// `f64` has two vectors for each part. Any other type has one, extended as its sign asks.
    Lanes(Vec<Value>),
}

/// `base + stride * lane`, wrapped to the type. Only integers have a stride other than 0.
/// The scalar is extended as the type's sign asks; that of a float is its bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Line {
    pub base: Value,
    pub stride: i64,
}

/// A line that the lanes follow whenever the scalar `holds` is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Guess {
    pub holds: Value,
    pub line: Line,
}

/// A cheaper way to the value that mostly works.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hint {
    None,
    Guess(Guess),
    /// Scalars that, if they are 1, show that a `Bool` holds in all lanes or in none.
    Agree {
        all: Value,
        none: Value,
    },
}

/// How a value is held where paths meet, or across a barrier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Line(i64),
    /// A 64-bit integer whose high words are zero.
    Narrow,
    Lanes,
}

pub(super) fn is_wide(ty: Scalar) -> bool {
    matches!(ty, Scalar::I64 | Scalar::U64)
}

impl Val {
    pub fn line(ty: Scalar, line: Line) -> Self {
        Self { ty, form: Form::Line(line), hint: Hint::None, fit: Fit::Unknown }
    }

    pub fn uniform(ty: Scalar, base: Value) -> Self {
        Self::line(ty, Line { base, stride: 0 })
    }

    pub fn lanes(ty: Scalar, vectors: impl IntoIterator<Item = Value>) -> Self {
        Self {
            ty,
            form: Form::Lanes(vectors.into_iter().collect()),
            hint: Hint::None,
            fit: Fit::Unknown,
        }
    }

    /// A 64-bit integer, from the low and the high words of each part.
    pub fn pairs(ty: Scalar, pairs: impl IntoIterator<Item = [Value; 2]>) -> Self {
        let (low, high): (Vec<_>, Vec<_>) =
            pairs.into_iter().map(|[low, high]| (low, high)).unzip();
        Self::lanes(ty, low.into_iter().chain(high))
    }

    pub fn fitting(self, fit: Fit) -> Self {
        Self { fit: self.fit.max(fit), ..self }
    }

    pub fn as_uniform(&self) -> Option<Value> {
        if let Form::Line(Line { base, stride: 0 }) = self.form { Some(base) } else { None }
    }
}

impl Emitter<'_> {
    pub fn constant(&self, ty: Scalar, bits: u64) -> Val {
        let value = ty.integer(bits & ty.mask()) as i64;
        let fit = if ty.is_integer() { Fit::of(value.into(), value.into()) } else { Fit::Unknown };
        Val::uniform(ty, self.b.constant(value)).fitting(fit)
    }

    pub fn as_constant(&self, val: &Val) -> Option<i64> {
        self.b.as_constant(val.as_uniform()?)
    }

    pub fn parts(&self) -> std::ops::Range<usize> {
        0..self.gangs.lanes / self.b.words
    }

    /// The constant vector with `word(lane)` for the lanes of a part.
    pub fn per_lane(&self, part: usize, word: impl Fn(usize) -> u32) -> Value {
        self.b.vector(|at| word(part * self.b.words + at))
    }

    /// The vectors that [`Form::Lanes`] would have.
    pub fn vectors(&self, val: &Val) -> Vec<Value> {
        let mut vectors = self.computed_vectors(val);
        if is_wide(val.ty) && val.fit != Fit::Unknown {
            let (low, high) = vectors.split_at_mut(self.parts().len());
            for (&mut low, high) in low.iter_mut().zip(high) {
                *high = match val.fit {
                    Fit::Natural => self.b.all(0),
                    _ => self.b.shift(Shift::Signed, low, 31),
                };
            }
        }
        vectors
    }

    fn computed_vectors(&self, val: &Val) -> Vec<Value> {
        let b = self.b;
        let line = match val.form {
            Form::Lanes(ref vectors) => return vectors.clone(),
            Form::Line(line) => line,
        };
        let parts = self.parts();
        match val.ty {
            Scalar::Bool => {
                let spread = || b.bits_to_mask(b.scale(line.base, -1));
                vec![self.mask_of(line.base).unwrap_or_else(spread); parts.len()]
            }
            Scalar::F64 => vec![b.splat(Width::Double, line.base); 2 * parts.len()],
            Scalar::F32 => vec![b.splat(Width::Single, line.base); parts.len()],
            Scalar::I64 | Scalar::U64 => {
                let pairs: Vec<_> = parts.map(|part| self.spread(line, part)).collect();
                [0, 1].into_iter().flat_map(|at| pairs.iter().map(move |pair| pair[at])).collect()
            }
            ty => parts.map(|part| self.wrap(ty, self.spread(line, part)[0])).collect(),
        }
    }

    /// The mask that a uniform `Bool` was taken from, if it is at hand.
    pub fn mask_of(&self, flag: Value) -> Option<Value> {
        self.flags.borrow().get(&flag).copied().filter(|&mask| self.b.reaches(mask))
    }

    /// The low and high words of a line in one part.
    fn spread(&self, Line { base, stride }: Line, part: usize) -> [Value; 2] {
        let b = self.b;
        let step =
            |shift: u32| self.per_lane(part, |lane| ((stride * lane as i64) >> shift) as u32);
        let low = b.splat(Width::Single, base);
        let high = b.splat(Width::Single, b.int_by(Int::Shift(Shift::Right), base, 32));
        let span = stride * (self.gangs.lanes as i64 - 1);
        if (0..1 << b.known(base).zeros.min(32)).contains(&span) {
            return [b.word(Word::Add, low, step(0)), high];
        }
        self.wide_sum([low, high], [step(0), step(32)])
    }

    /// The low word of each lane of an integer.
    pub fn low_words(&self, val: &Val) -> Vec<Value> {
        let mut vectors = self.vectors(val);
        vectors.truncate(self.parts().len());
        vectors
    }

    /// The low words of a value with a `fit`, in the type that orders such values as their own does.
    pub fn as_word(&self, val: &Val, fit: Fit) -> Val {
        let is_signed = val.ty.is_signed() || fit == Fit::Natural;
        Val::lanes(if is_signed { Scalar::I32 } else { Scalar::U32 }, self.low_words(val))
    }

    /// The low and high words of each part of a 64-bit integer.
    pub fn pairs(&self, val: &Val) -> Vec<[Value; 2]> {
        let vectors = self.vectors(val);
        let (low, high) = vectors.split_at(self.parts().len());
        low.iter().zip(high).map(|(&low, &high)| [low, high]).collect()
    }

    pub fn is_narrow(&self, val: &Val) -> bool {
        self.pairs(val).iter().all(|&[_, high]| self.b.as_all(high) == Some(0))
    }

    /// A 64-bit integer from its low words.
    pub fn narrow(&self, ty: Scalar, low: impl IntoIterator<Item = Value>) -> Val {
        Val::pairs(ty, low.into_iter().map(|low| [low, self.b.all(0)]))
    }

    /// Reduces words to a type of at most 32 bits.
    pub fn wrap(&self, ty: Scalar, words: Value) -> Value {
        let (b, spare) = (self.b, 32 - ty.bits());
        if !ty.is_signed() {
            b.word_by(Word::And, words, ty.mask() as u32)
        } else if b.known(words).is_within(Known::of(ty)) {
            words
        } else {
            b.shift(Shift::Signed, b.shift(Shift::Left, words, spare), spare)
        }
    }

    /// The value as one or two planes of words, the low one first.
    pub fn planes(&self, val: &Val) -> Vec<Vec<Value>> {
        let (b, vectors) = (self.b, self.vectors(val));
        match val.ty {
            Scalar::Bool => {
                let word = |mask| b.select(Width::Single, mask, b.all(1), b.all(0));
                vec![vectors.into_iter().map(word).collect()]
            }
            Scalar::F64 => {
                let plane = |half| vectors.chunks(2).map(|v| b.unzip(half, v[0], v[1])).collect();
                Half::BOTH.map(plane).to_vec()
            }
            _ => vectors.chunks(self.parts().len()).map(<[_]>::to_vec).collect(),
        }
    }

    /// The reverse of [`Self::planes`]. A `Bool` is true unless its word is zero.
    pub fn of_planes(&self, ty: Scalar, planes: &[Vec<Value>]) -> Val {
        let b = self.b;
        match ty {
            Scalar::Bool => Val::lanes(ty, planes[0].iter().map(|&word| b.below(b.all(0), word))),
            Scalar::F64 => {
                let zipped =
                    |part: usize| Half::BOTH.map(|h| b.zip(h, planes[0][part], planes[1][part]));
                Val::lanes(ty, self.parts().flat_map(zipped))
            }
            _ => Val::lanes(ty, planes.concat()),
        }
    }

    /// A bit for each lane.
    pub fn bits(&self, masks: &[Value]) -> Value {
        let b = self.b;
        let opposite: Option<Vec<_>> = masks.iter().map(|&mask| b.inverted(mask)).collect();
        let bits = if let Some(opposite) = opposite {
            b.int_by(Int::Xor, self.bits(&opposite), (1 << self.gangs.lanes) - 1)
        } else if let Some((rest, flag)) = self.uniform_factor(masks) {
            b.and(self.bits(&rest), flag)
        } else {
            let shifted = |(part, &mask): (usize, &Value)| {
                b.scale(b.mask_to_bits(mask), 1_i64 << (part * b.words))
            };
            masks.iter().enumerate().map(shifted).fold(b.constant(0), |all, bits| b.or(all, bits))
        };
        if b.as_constant(bits).is_none() {
            self.masks.borrow_mut().insert(bits, masks.to_vec());
        }
        bits
    }

    /// If masks are others combined with a uniform `Bool`: those, and a scalar of all ones or none.
    fn uniform_factor(&self, masks: &[Value]) -> Option<(Vec<Value>, Value)> {
        let b = self.b;
        let factors = |&mask| {
            let (x, y) = b.pair(mask, Op::Logic(Logic::And))?;
            let flag = |mask| {
                let bits = b.bits_of(mask)?;
                b.known(bits).is_within(Known::between(-1, 0)).then_some(bits)
            };
            flag(x).map(|flag| (y, flag)).or_else(|| Some((x, flag(y)?)))
        };
        let (rest, flags): (Vec<_>, Vec<_>) = masks.iter().map(factors).collect::<Option<_>>()?;
        flags.iter().all(|&flag| flag == flags[0]).then(|| (rest, flags[0]))
    }

    /// The reverse of [`Self::bits`].
    pub fn masks(&self, bits: Value) -> Vec<Value> {
        let b = self.b;
        let earlier = self.masks.borrow().get(&bits).cloned();
        earlier.filter(|masks| masks.iter().all(|&mask| b.reaches(mask))).unwrap_or_else(|| {
            let shifted = |part| b.int_by(Int::Shift(Shift::Right), bits, (part * b.words) as i64);
            self.parts().map(|part| b.bits_to_mask(shifted(part))).collect()
        })
    }

    /// The scalar that says whether masks hold in every active lane.
    pub fn in_all_lanes(&self, masks: &[Value]) -> Value {
        let b = self.b;
        if b.as_constant(self.state.mask).is_none() {
            return b.test(
                super::Cond::Equal,
                b.and(self.bits(masks), self.state.mask),
                self.state.mask,
            );
        }
        let active = self.masks(self.state.mask);
        let excused = masks.iter().zip(active).map(|(&m, on)| b.logic(Logic::Or, m, b.invert(on)));
        let all = excused.fold(b.flags(u32::MAX), |all, mask| b.logic(Logic::And, all, mask));
        b.equals(b.mask_to_bits(all), (1 << b.words) - 1)
    }

    /// The narrowest shape that holds what `shape` does and may hold `val`. Only when it gives
    /// `shape` back does that surely hold `val`.
    pub fn widen(&self, shape: Option<Shape>, val: &Val) -> Shape {
        match (shape, &val.form) {
            (None, Form::Line(line)) => Shape::Line(line.stride),
            (Some(Shape::Line(stride)), Form::Line(line)) if stride == line.stride => {
                Shape::Line(stride)
            }
            (Some(Shape::Lanes), _) => Shape::Lanes,
            _ if !is_wide(val.ty) => Shape::Lanes,
            (Some(Shape::Line(_)), _) => Shape::Narrow,
            _ if self.is_narrow(val) => Shape::Narrow,
            _ => Shape::Lanes,
        }
    }

    /// The scalar or the vectors of a value in a shape. Zeros stand in for a missing value.
    pub fn components(&self, ty: Scalar, val: Option<&Val>, shape: Shape) -> Vec<Value> {
        let zero = self.constant(ty, 0);
        let val = val.unwrap_or(&zero);
        match (shape, &val.form) {
            // A float is computed in a vector, so it stays in one.
            (Shape::Line(_), Form::Line(line)) if ty.is_float() => {
                vec![self.b.splat(Width::of(ty), line.base)]
            }
            (Shape::Line(_), Form::Line(line)) => vec![line.base],
            (Shape::Line(_), Form::Lanes(_)) => unreachable!("the shape does not hold the value"),
            (Shape::Narrow, _) => self.low_words(val),
            (Shape::Lanes, _) => self.vectors(val),
        }
    }

    pub fn assemble(&self, ty: Scalar, shape: Shape, components: &[Value]) -> Val {
        match shape {
            Shape::Line(_) if ty.is_float() => {
                Val::uniform(ty, self.b.first(Width::of(ty), components[0]))
            }
            Shape::Line(stride) => Val::line(ty, Line { base: components[0], stride }),
            Shape::Narrow => self.narrow(ty, components.iter().copied()),
            Shape::Lanes => Val::lanes(ty, components.iter().copied()),
        }
    }
}
