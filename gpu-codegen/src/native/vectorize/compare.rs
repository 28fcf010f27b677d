//! Comparisons, and when all lanes agree on one.

use super::Emitter;
use super::value::{Guess, Hint, Val, is_wide};
use crate::ir::{Binary, Compare, Fit, Scalar};
use crate::native::lir::{Cond, Logic, Relation, Value, Width};

impl Emitter<'_> {
    /// Scalars that, if they are 1, show that a `Bool` holds in all lanes, and in none.
    pub fn agreement(&self, val: &Val) -> [Value; 2] {
        match (val.as_uniform(), val.hint) {
            (Some(holds), _) => [holds, self.b.not(holds)],
            (_, Hint::Agree { all, none }) => [all, none],
            _ => [self.b.constant(0); 2],
        }
    }

    /// The `Bool` with these masks, unless its agreement already settles it.
    pub fn agreed(&self, [all, none]: [Value; 2], masks: impl FnOnce() -> Vec<Value>) -> Val {
        let hint = match [all, none].map(|flag| self.b.decided(flag)) {
            [Some(true), _] => return self.constant(Scalar::Bool, 1),
            [_, Some(true)] => return self.constant(Scalar::Bool, 0),
            [Some(false), Some(false)] => Hint::None,
            _ => Hint::Agree { all, none },
        };
        Val { hint, ..Val::lanes(Scalar::Bool, masks()) }
    }

    pub fn compare(&self, op: Compare, x: &Val, y: &Val) -> Val {
        let (b, ty) = (self.b, x.ty);
        let not = |val: &Val| self.logic(Binary::Xor, val, &self.constant(Scalar::Bool, 1));
        match op {
            Compare::Ne => not(&self.compare(Compare::Eq, x, y)),
            Compare::Gt => self.compare(Compare::Lt, y, x),
            Compare::Ge => self.compare(Compare::Le, y, x),
            _ if ty.is_float() => {
                self.settle(Val::lanes(Scalar::Bool, self.compare_lanes(op, x, y)), &[x, y])
            }
            Compare::Le => not(&self.compare(Compare::Lt, y, x)),
            Compare::Eq if ty == Scalar::Bool => not(&self.logic(Binary::Xor, x, y)),
            Compare::Lt if ty == Scalar::Bool => self.logic(Binary::And, &not(x), y),
            _ => match (x.as_uniform(), y.as_uniform(), self.guess(x).zip(self.guess(y))) {
                (Some(x), Some(y), _) if op == Compare::Eq => {
                    Val::uniform(Scalar::Bool, b.test(Cond::Equal, x, y))
                }
                (Some(x), Some(y), _) => Val::uniform(Scalar::Bool, self.less(ty, x, y)),
                (.., guesses) => {
                    let agreement = guesses.map(|(x, y)| self.compare_lines(op, ty, x, y));
                    let agreement = agreement.unwrap_or([b.constant(0); 2]);
                    self.agreed(agreement, || self.compare_lanes(op, x, y))
                }
            },
        }
    }

    /// Two lines that do not wrap are in one order throughout if they are at both ends.
    fn compare_lines(&self, op: Compare, ty: Scalar, x: Guess, y: Guess) -> [Value; 2] {
        let b = self.b;
        let [(straight_x, at_x), (straight_y, at_y)] =
            [x, y].map(|guess| self.ends(ty, guess.line, self.extremes()));
        let valid = b.and(b.and(x.holds, y.holds), b.and(straight_x, straight_y));
        // The end where `x - y` is greatest, and the other one.
        let top = usize::from(x.line.stride > y.line.stride);
        let bottom = usize::from(x.line.stride < y.line.stride);
        let always_less = self.less(ty, at_x[top], at_y[top]);
        let [all, none] = if op == Compare::Lt {
            [always_less, b.not(self.less(ty, at_x[bottom], at_y[bottom]))]
        } else if x.line.stride == y.line.stride {
            let equal = b.test(Cond::Equal, at_x[0], at_y[0]);
            [equal, b.not(equal)]
        } else {
            [b.constant(0), b.or(always_less, self.less(ty, at_y[bottom], at_x[bottom]))]
        };
        [b.and(valid, all), b.and(valid, none)]
    }

    /// The masks of `Eq` or `Lt` on numbers, or of `Le` on floats.
    pub fn compare_lanes(&self, op: Compare, x: &Val, y: &Val) -> Vec<Value> {
        let (b, ty) = (self.b, x.ty);
        let equal = |x, y| b.compare(Relation::Equal, x, y);
        let less =
            |x, y| if ty.is_signed() { b.compare(Relation::Greater, y, x) } else { b.below(x, y) };
        let fit = x.fit.min(y.fit);
        if ty != Scalar::I32 && fit != Fit::Unknown {
            let [x, y] = [x, y].map(|val| self.as_word(val, fit));
            return self.compare_lanes(op, &x, &y);
        }
        if is_wide(ty) {
            let each = |([x0, x1], [y0, y1]): ([Value; 2], [Value; 2])| {
                let low = if op == Compare::Eq { equal(x0, y0) } else { b.below(x0, y0) };
                let tied = b.logic(Logic::And, equal(x1, y1), low);
                if op == Compare::Eq { tied } else { b.logic(Logic::Or, less(x1, y1), tied) }
            };
            return self.pairs(x).into_iter().zip(self.pairs(y)).map(each).collect();
        }
        let width = Width::of(ty);
        let each = |(x, y)| match (op, ty.is_float()) {
            (Compare::Eq, false) => equal(x, y),
            (_, false) => less(x, y),
            (Compare::Eq, true) => b.compare(Relation::FloatEqual(width), x, y),
            (Compare::Lt, true) => b.compare(Relation::FloatLess(width), x, y),
            (_, true) => b.compare(Relation::FloatAtMost(width), x, y),
        };
        let masks: Vec<_> = self.vectors(x).into_iter().zip(self.vectors(y)).map(each).collect();
        match width {
            Width::Single => masks,
            Width::Double => masks.chunks(2).map(|half| b.join_masks(half[0], half[1])).collect(),
        }
    }
}
