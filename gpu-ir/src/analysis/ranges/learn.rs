//! How facts grow: by the definitions of values, and by the conditions on the way to a point.

use super::Interval;
use super::facts::{Condition, Facts, Relation, Undo};
use super::interval::modulus;
use super::linear::{Atom, Linear};
use crate::ir::{Binary, Compare, Op, Operand, Reg, Scalar, Unary};

/// How many earlier relations of an atom a new one is combined with, and into how many terms.
const RELATIONS_CHAINED: usize = 3;
const LONGEST_CHAINED: usize = 4;

impl Facts<'_> {
    /// Forgets afterwards what `inner` has assumed.
    pub fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.undo.len();
        let result = inner(self);
        self.forget_since(mark);
        result
    }

    /// Takes back all changes but the first `mark`.
    pub(super) fn forget_since(&mut self, mark: usize) {
        self.epoch += u32::from(self.undo.len() > mark);
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Range(atom, range) => self.atoms[atom.0 as usize].range = range,
                Undo::Relation(atom) => _ = self.atoms[atom.0 as usize].relations.pop(),
                Undo::Form(reg, form) => self.forms[reg.index()] = form,
                Undo::Truth(reg, truth) => self.truths[reg.index()] = truth,
                Undo::Condition => _ = self.conditions.pop(),
            }
        }
    }

    /// From here on a `Bool` has this value.
    pub fn assume(&mut self, cond: Operand, holds: bool) {
        self.remember(Condition::Is(cond, holds));
    }

    pub(super) fn remember(&mut self, condition: Condition) {
        self.conditions.push(condition);
        self.undo.push(Undo::Condition);
        self.learn(condition);
    }

    fn learn(&mut self, condition: Condition) {
        let (reg, holds) = match condition {
            Condition::Less(a, b) => return self.order(a, b, 1),
            Condition::Is(Operand::Reg(reg), holds) => (reg, holds),
            Condition::Is(Operand::Const(_), _) => return,
        };
        if self.truths[reg.index()].is_some() {
            return;
        }
        self.truths[reg.index()] = Some(holds);
        self.undo.push(Undo::Truth(reg, None));
        self.epoch += 1;
        let mut consequences = self.implied.get(&(reg, holds)).cloned().unwrap_or_default();
        match self.definitions.op(reg.into()) {
            Some(&Op::Copy(a)) => consequences.push(Condition::Is(a, holds)),
            Some(&Op::Unary(Unary::Not, a)) => consequences.push(Condition::Is(a, !holds)),
            Some(&Op::Binary(op @ (Binary::And | Binary::Or), a, b)) => {
                for (one, other) in [(a, b), (b, a)] {
                    if holds == (op == Binary::And) || self.truth(other) == Some(!holds) {
                        consequences.push(Condition::Is(one, holds));
                    }
                }
            }
            Some(&Op::Compare(op, a, b)) if self.ty(a).is_integer() => {
                self.learn_comparison(if holds { op } else { op.opposite() }, a, b);
            }
            _ => {}
        }
        consequences.into_iter().for_each(|consequence| self.learn(consequence));
    }

    fn learn_comparison(&mut self, op: Compare, a: Operand, b: Operand) {
        match op {
            Compare::Lt => self.order(a, b, 1),
            Compare::Le => self.order(a, b, 0),
            Compare::Gt => self.order(b, a, 1),
            Compare::Ge => self.order(b, a, 0),
            Compare::Eq => {
                self.order(a, b, 0);
                self.order(b, a, 0);
            }
            Compare::Ne => match self.difference(a, b) {
                Interval { high: 0, .. } => self.order(a, b, 1),
                Interval { low: 0, .. } => self.order(b, a, 1),
                _ => {}
            },
        }
    }

    /// From here on `a + gap <= b`.
    pub(super) fn order(&mut self, a: Operand, b: Operand, gap: i128) {
        let (whole, [range_a, range_b]) =
            (Interval::of(self.ty(a)), [a, b].map(|it| self.range(it)));
        self.confine(a, whole.meet(Interval::at_most(range_b.high - gap)));
        self.confine(b, whole.meet(Interval::at_least(range_a.low + gap)));
        if range_a.high + gap > range_b.low
            && range_a.as_point().or(range_b.as_point()).is_none()
            && let [Some(a), Some(b)] = [a, b].map(|it| self.exact(it).0)
            && let Some(difference) = b.plus(-1, &a)
        {
            self.relate(&difference, Interval::at_least(gap));
        }
    }

    /// From here on an integer is one of these values of its type.
    fn confine(&mut self, value: Operand, allowed: Interval) {
        let Operand::Reg(reg) = value else { return };
        let (form, modulus) = (self.form(value), modulus(self.ty(value)));
        let bounds = self.bounds(&form);
        // The multiples of the modulus by which the form may differ from the value.
        let Some(periods) = (bounds - allowed).divided(modulus) else { return };
        match periods.as_point().map(|period| allowed + Interval::point(period * modulus)) {
            Some(piece) if bounds.is_within(piece) => {}
            Some(piece) => self.relate(&form, piece),
            None => {
                let own = self.new_atom(allowed, None);
                self.undo.push(Undo::Form(reg, self.forms[reg.index()].replace(own)));
                self.epoch += 1;
            }
        }
    }

    /// From here on a sum has one of these values.
    pub(super) fn relate(&mut self, form: &Linear, range: Interval) {
        let range = self.plain_bounds(form).meet(range) - Interval::point(form.constant);
        let (mut sum, factor) = form.primitive();
        let range = range.scaled(factor.signum()).divided(factor.abs());
        let (Some(range), Some(&(atom, own))) = (range, sum.terms.last()) else { return };
        self.epoch += 1;
        if sum.terms.len() > 1 {
            let relations = &mut self.atoms[atom.0 as usize].relations;
            let earlier = relations.iter().rfind(|relation| relation.0 == sum);
            relations.push((sum.clone(), earlier.map_or(range, |earlier| range.meet(earlier.1))));
            self.undo.push(Undo::Relation(atom));
            self.deeper(|this| this.chain(atom));
        }
        sum.terms.pop();
        if let Some(range) = (range - self.plain_bounds(&sum)).divided(own.into())
            && self.narrow_atom(atom, range)
            && let Some(reg) = self.atoms[atom.0 as usize].reg
        {
            self.deeper(|this| this.confine_dividend(reg, this.atoms[atom.0 as usize].range));
        }
    }

    /// From `t < count` and `count <= len - first` follows `t < len - first`, which is what a later
    /// check asks. This relates what the latest relation of an atom and each earlier one leave.
    fn chain(&mut self, atom: Atom) {
        let relations = &self.atoms[atom.0 as usize].relations;
        let Some(((latest, range), earlier)) = relations.split_last() else { return };
        let factor = |sum: &Linear| i128::from(sum.terms.last().map_or(1, |last| last.1));
        let rest = |(sum, other): &Relation| {
            let rest = latest.times(factor(sum))?.plus(-factor(latest), sum)?;
            let range =
                *range * Interval::point(factor(sum)) - *other * Interval::point(factor(latest));
            (!rest.terms.is_empty() && rest.terms.len() <= LONGEST_CHAINED).then_some((rest, range))
        };
        let rests: Vec<_> = earlier.iter().rev().take(RELATIONS_CHAINED).filter_map(rest).collect();
        for (rest, range) in rests {
            if !self.bounds(&rest).is_within(range) {
                self.relate(&rest, range);
            }
        }
    }

    /// A test of `i / width` says something about `i` too.
    fn confine_dividend(&mut self, quotient: Reg, range: Interval) {
        let Some(&Op::Binary(op, a, b)) = self.definitions.op(quotient.into()) else { return };
        let (dividend, by) = (self.range(a), self.range(b));
        let divisor = match (op, by.as_point()) {
            (Binary::Div, _) if by.low > 0 => by,
            (Binary::Shr, Some(amount)) if (0..self.ty(a).bits().into()).contains(&amount) => {
                Interval::point(1 << amount)
            }
            _ => return,
        };
        if dividend.low >= 0 && range.low >= 0 {
            let below_next = Interval::new(0, divisor.high - 1);
            self.confine(a, dividend.meet(range * divisor + below_next));
        }
    }

    /// Notes, until the end of the scope, the operation that will give a value further on.
    pub fn foresee(&mut self, value: Operand, op: &Op) {
        if let Operand::Reg(dst) = value {
            self.undo.push(Undo::Form(dst, self.forms[dst.index()].clone()));
            self.define(dst, op);
        }
    }

    /// Notes the operation that gives a value.
    pub(super) fn define(&mut self, dst: Reg, op: &Op) {
        let ty = self.ty(dst.into());
        if !ty.is_integer() {
            return;
        }
        if let Some(mut form) = self.linear(op, ty) {
            form.constant %= modulus(ty);
            self.forms[dst.index()] = Some(form);
            return;
        }
        let range = match *op {
            Op::Select(cond, a, b) => {
                let arm = |(value, holds)| {
                    self.scoped(|this| {
                        this.assume(cond, holds);
                        this.range(value)
                    })
                };
                let [a, b] = [(a, true), (b, false)].map(arm);
                a.hull(b)
            }
            _ => self.evaluate(op, ty),
        };
        self.forms[dst.index()] = Some(self.new_atom(range, Some(dst)));
        if let Op::Binary(op, a, b) = *op {
            self.relate_to_operands(dst.into(), op, a, b);
        }
    }

    /// The form of an operation's result, if it follows from those of the operands.
    fn linear(&mut self, op: &Op, ty: Scalar) -> Option<Linear> {
        // Of all the factors that give the same product in this type, the one nearest to zero.
        let nearest =
            |factor: i128| (factor + modulus(ty) / 2).rem_euclid(modulus(ty)) - modulus(ty) / 2;
        match *op {
            Op::Copy(a) => Some(self.form(a)),
            Op::Cast(a) if !self.ty(a).is_integer() => None,
            Op::Cast(a) if self.ty(a).bits() >= ty.bits() => Some(self.form(a)),
            Op::Cast(a) => self.exact(a).0,
            Op::Unary(Unary::Neg, a) => self.form(a).times(-1),
            Op::Unary(Unary::Not, a) => Linear::constant(-1).plus(-1, &self.form(a)),
            Op::Select(cond, a, b) => {
                let chosen = if self.truth(cond)? { a } else { b };
                Some(self.form(chosen))
            }
            Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
                let (x, y) = (self.form(a), self.form(b));
                match (op, x.as_constant(), y.as_constant()) {
                    (Binary::Add, ..) => x.plus(1, &y),
                    (Binary::Sub, ..) => x.plus(-1, &y),
                    (Binary::Mul, _, Some(factor)) => x.times(nearest(factor)),
                    (Binary::Mul, Some(factor), _) => y.times(nearest(factor)),
                    (Binary::Shl, _, Some(amount)) => {
                        x.times(1 << amount.rem_euclid(ty.bits().into()))
                    }
                    (Binary::Min | Binary::Max, ..) => {
                        let is_less = self.is_at_most(a, b)?;
                        Some(if is_less == (op == Binary::Min) { x } else { y })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// `true` if `a <= b` here, and `false` if `b <= a`.
    pub fn is_at_most(&mut self, a: Operand, b: Operand) -> Option<bool> {
        let Interval { low, high } = self.difference(a, b);
        (high <= 0 || low >= 0).then_some(high <= 0)
    }

    /// What intervals alone would lose: `min(i, n) <= n` and `i % n < n`, whatever `n` is.
    fn relate_to_operands(&mut self, result: Operand, op: Binary, a: Operand, b: Operand) {
        use Binary::{And, Div, Max, Min, Rem, Shr};
        if !matches!(op, Min | Max | Div | Rem | Shr | And) {
            return;
        }
        let [is_natural_a, is_natural_b] = [a, b].map(|it| self.range(it).low >= 0);
        match op {
            Min => [a, b].into_iter().for_each(|it| self.order(result, it, 0)),
            Max => [a, b].into_iter().for_each(|it| self.order(it, result, 0)),
            Rem if is_natural_b => self.order(result, b, 1),
            And if is_natural_b => self.order(result, b, 0),
            _ => {}
        }
        if is_natural_a && (matches!(op, Rem | Shr | And) || op == Div && is_natural_b) {
            self.order(result, a, 0);
        }
        if op == Div
            && is_natural_a
            && let Some(divisor @ 2..) = self.range(b).as_point()
            && let [Some(dividend), Some(quotient)] = [a, result].map(|it| self.exact(it).0)
            && let Some(remainder) = dividend.plus(-divisor, &quotient)
        {
            self.relate(&remainder, Interval::new(0, divisor - 1));
        }
    }
}
