//! What is known at one point of a kernel, and the questions that it answers.

use smallvec::SmallVec;

use super::linear::{Atom, Linear};
use super::{Interval, operations};
use crate::analysis::Definitions;
use crate::ir::{Binary, Compare, Op, Operand, Reg, RegInfo, Scalar, Unary};

/// How many relations one question may try, and how many of the latest about each atom.
const RELATIONS_TRIED: u32 = 24;
const RELATIONS_OF_AN_ATOM: usize = 6;
/// How far a question follows operations back to their operands.
const DEEPEST: u32 = 6;

/// The values that a sum of atoms can have. Its last factor is positive, and its constant 0.
pub(super) type Relation = (Linear, Interval);

#[derive(Debug)]
pub(super) struct Known {
    pub range: Interval,
    /// The value that the atom is, if it is one.
    pub reg: Option<Reg>,
    /// Those that end in this atom.
    pub relations: Vec<Relation>,
    /// When its range was last worked out from its operands.
    pub epoch: u32,
}

/// What has been assumed on the way to a point.
#[derive(Clone, Copy, Debug)]
pub(super) enum Condition {
    Is(Operand, bool),
    Less(Operand, Operand),
}

/// How to take back one change.
#[derive(Debug)]
pub(super) enum Undo {
    Range(Atom, Interval),
    Relation(Atom),
    Form(Reg, Option<Linear>),
    Truth(Reg, Option<bool>),
    Condition,
}

/// Each integer value has a *form*: a sum of atoms that equals it modulo the size of its type. So
/// wrapping needs no thought until a question is asked. If the sum's interval then lies within one
/// period, the value is that sum up to a constant.
#[derive(Debug)]
pub struct Facts<'a> {
    pub(super) regs: &'a [RegInfo],
    pub(super) definitions: &'a Definitions,
    pub(super) atoms: Vec<Known>,
    pub(super) forms: Vec<Option<Linear>>,
    pub(super) truths: Vec<Option<bool>>,
    pub(super) conditions: Vec<Condition>,
    /// What a block's `Bool` result shows by its value: the way on which the block was left.
    pub(super) implied: rustc_hash::FxHashMap<(Reg, bool), Vec<Condition>>,
    pub(super) undo: Vec<Undo>,
    /// Counts the changes of what is assumed.
    pub(super) epoch: u32,
    pub(super) depth: u32,
}

impl Facts<'_> {
    pub fn ty(&self, value: Operand) -> Scalar {
        value.ty(self.regs)
    }

    /// The values that an integer or a `Bool` can have here.
    pub fn range(&mut self, value: Operand) -> Interval {
        self.range_as(value, self.ty(value))
    }

    /// The same, with its bits read as another integer type of its size.
    pub fn range_as(&mut self, value: Operand, ty: Scalar) -> Interval {
        if ty == Scalar::Bool {
            return self.truth(value).map_or(Interval::of(ty), |it| Interval::point(it.into()));
        }
        let form = self.form(value);
        self.bounds(&form).wrapped(ty)
    }

    /// The value that a `Bool` must have here, if there is only one.
    pub fn truth(&mut self, cond: Operand) -> Option<bool> {
        let Operand::Reg(reg) = cond else { return Some(cond.as_bits() == Some(1)) };
        self.truths[reg.index()].or_else(|| {
            self.deeper(|this| match *this.definitions.op(cond)? {
                Op::Copy(a) => this.truth(a),
                Op::Unary(Unary::Not, a) => this.truth(a).map(|it| !it),
                Op::Compare(op, a, b) => this.compare(op, a, b),
                Op::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                    let settling = op == Binary::Or;
                    let truths = [this.truth(a), this.truth(b)];
                    match truths {
                        _ if truths.contains(&Some(settling)) => Some(settling),
                        [Some(_), Some(_)] => Some(!settling),
                        _ => None,
                    }
                }
                _ => None,
            })?
        })
    }

    /// The answer that a comparison must have here, if there is only one.
    pub fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Option<bool> {
        if !self.ty(a).is_integer() {
            return None;
        }
        let Interval { low, high } = self.difference(a, b);
        let decided = |always: bool, never: bool| (always || never).then_some(always);
        match op {
            Compare::Lt => decided(high < 0, low >= 0),
            Compare::Le => decided(high <= 0, low > 0),
            Compare::Gt => decided(low > 0, high <= 0),
            Compare::Ge => decided(low >= 0, high < 0),
            Compare::Eq => decided(low == 0 && high == 0, low > 0 || high < 0),
            Compare::Ne => decided(low > 0 || high < 0, low == 0 && high == 0),
        }
    }

    /// The values of `a - b` over the true integers.
    pub fn difference(&mut self, a: Operand, b: Operand) -> Interval {
        let [(form_a, range_a), (form_b, range_b)] = [a, b].map(|it| self.exact(it));
        let apart = range_a - range_b;
        let is_relative = range_a.as_point().is_none() && range_b.as_point().is_none();
        match form_a.zip(form_b).filter(|_| is_relative).and_then(|(a, b)| a.plus(-1, &b)) {
            Some(form) => apart.meet(self.bounds(&form)),
            None => apart,
        }
    }

    /// Gives `None` rather than go too deep.
    pub(super) fn deeper<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == DEEPEST {
            return None;
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        Some(result)
    }

    /// That of a value about which nothing is known yet is a new atom.
    pub(super) fn form(&mut self, value: Operand) -> Linear {
        let reg = match value {
            Operand::Const(constant) => return Linear::constant(constant.integer()),
            Operand::Reg(reg) => reg,
        };
        if self.forms[reg.index()].is_none() {
            self.forms[reg.index()] = Some(self.new_atom(Interval::of(self.ty(value)), Some(reg)));
        }
        self.forms[reg.index()].clone().unwrap_or_default()
    }

    /// The form of a new atom, or a constant if the range has only one value.
    pub(super) fn new_atom(&mut self, range: Interval, reg: Option<Reg>) -> Linear {
        range.as_point().map(Linear::constant).unwrap_or_else(|| {
            self.atoms.push(Known { range, reg, relations: Vec::new(), epoch: self.epoch });
            Linear::atom(Atom(self.atoms.len() as u32 - 1))
        })
    }

    /// The sum that an integer equals with no wrapping, if there is one here, and its range.
    pub(super) fn exact(&mut self, value: Operand) -> (Option<Linear>, Interval) {
        let (mut form, ty) = (self.form(value), self.ty(value));
        let bounds = self.bounds(&form);
        let Some(shift) = bounds.shift_into(ty) else { return (None, Interval::of(ty)) };
        form.constant += shift;
        (Some(form), bounds + Interval::point(shift))
    }

    /// The values of a sum.
    pub(super) fn bounds(&mut self, form: &Linear) -> Interval {
        form.terms.iter().for_each(|&(atom, _)| self.refresh(atom));
        self.eliminate(form, Atom(u32::MAX), &mut RELATIONS_TRIED.clone())
    }

    /// The values of a sum, from the ranges of its atoms alone.
    pub(super) fn plain_bounds(&self, form: &Linear) -> Interval {
        form.terms.iter().fold(Interval::point(form.constant), |sum, &(atom, factor)| {
            sum + self.atoms[atom.0 as usize].range.scaled(factor.into())
        })
    }

    /// Takes a multiple of a relation out of the sum, so that one of its atoms goes, and bounds the
    /// rest in the same way. Only atoms before `limit` are tried, so that each order comes once.
    fn eliminate(&self, form: &Linear, limit: Atom, tries: &mut u32) -> Interval {
        let mut choices: SmallVec<[(Atom, Interval, Linear); 4]> = SmallVec::new();
        for &(atom, factor) in form.terms.iter().rev().filter(|term| term.0 < limit) {
            let relations = self.atoms[atom.0 as usize].relations.iter().rev();
            for (sum, range) in relations.take(RELATIONS_OF_AN_ATOM) {
                let own = sum.terms.last().map_or(1, |last| last.1);
                let times = i128::from(factor / own);
                if factor % own == 0
                    && let Some(rest) = form.plus(-times, sum)
                    && rest.terms.len() <= form.terms.len() + 1
                {
                    choices.push((atom, *range * Interval::point(times), rest));
                }
            }
        }
        tiny_sort::stable::sort_by_key(&mut choices, |(.., rest)| rest.terms.len());
        let mut bounds = self.plain_bounds(form);
        for (atom, taken, rest) in choices {
            let Some(left) = tries.checked_sub(1) else { break };
            *tries = left;
            bounds = bounds.meet(taken + self.eliminate(&rest, atom, tries));
        }
        bounds
    }

    /// What was assumed since an atom was computed may have narrowed its operands.
    fn refresh(&mut self, atom: Atom) {
        let known = &mut self.atoms[atom.0 as usize];
        let Some(reg) = known.reg.filter(|_| known.epoch != self.epoch) else { return };
        let Some(op) = self.definitions.op(reg.into()) else { return };
        known.epoch = self.epoch;
        let ty = self.ty(reg.into());
        if let Some(range) = self.deeper(|this| this.evaluate(op, ty)) {
            self.narrow_atom(atom, range);
        }
    }

    /// Gives whether that was news.
    pub(super) fn narrow_atom(&mut self, atom: Atom, range: Interval) -> bool {
        let known = &mut self.atoms[atom.0 as usize];
        let (old, new) = (known.range, known.range.meet(range));
        if new != old {
            known.range = new;
            self.undo.push(Undo::Range(atom, old));
        }
        new != old
    }

    /// The values of an integer operation, from those that its operands have here.
    pub(super) fn evaluate(&mut self, op: &Op, ty: Scalar) -> Interval {
        match *op {
            Op::Copy(a) => self.range(a),
            Op::Cast(a) if !self.ty(a).is_float() => self.range(a).wrapped(ty),
            Op::Unary(op, a) if self.ty(a) == ty => operations::unary(op, ty, self.range(a)),
            Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
                operations::binary(op, ty, self.range(a), self.range(b))
            }
            Op::Select(cond, a, b) => match self.truth(cond) {
                Some(holds) => self.range(if holds { a } else { b }),
                None => self.range(a).hull(self.range(b)),
            },
            _ => Interval::of(ty),
        }
    }
}
