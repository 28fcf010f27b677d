//! Values that move in a straight line with a loop's counter, and tests of their range.
//!
//! Let `d` be how far the counter has come from its first value: it stays within `0..=span`.
//! Wrapping sums and products of the counter and of fixed values equal `first ± slope × d` modulo
//! the size of their type. If that line, taken over the true integers, starts and ends inside
//! `0..limit`, then it never wraps, and so the value itself stays inside.

use rustc_hash::{FxHashMap, FxHashSet};

use super::carried;
use super::prelude::Prelude;
use crate::ir::{
    Binary, Body, Compare, Label, Op, Operand, Reg, RegInfo, Scalar, SiteId, Stmt, Unary, walk,
};

const ZERO: Operand = Operand::usize(0);
const TRUE: Operand = Operand::bool(true);
/// Longer chains of definitions are not followed.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
struct Line {
    first: Operand,
    /// A `U64`.
    slope: Operand,
    falling: bool,
    /// The condition under which this describes the value.
    valid: Operand,
}

impl Line {
    fn fixed(first: Operand) -> Self {
        Self { first, slope: ZERO, falling: false, valid: TRUE }
    }

    fn is_fixed(self) -> bool {
        self.slope == ZERO
    }
}

struct Counter {
    reg: Reg,
    /// The position of its assignment, and its line before and after that.
    update: usize,
    lines: [Line; 2],
    span: Operand,
}

/// A test that stands for checks inside a loop.
pub(super) struct Guard {
    /// The code that computes it.
    pub prelude: Body,
    pub test: Operand,
    /// That code may also go before the assignment of the counter's first value.
    pub covers_start: bool,
}

/// One loop. A position is the index of a statement directly in its body.
pub(super) struct Analysis<'a> {
    prelude: Prelude<'a>,
    /// For each register that the loop assigns: its operation, if there is only that one.
    definitions: FxHashMap<Reg, Option<(&'a Op, usize)>>,
    carried: FxHashSet<Reg>,
    counter: Option<Counter>,
    lines: FxHashMap<Reg, Option<Line>>,
    depth: usize,
    /// A register and the value that it has just been given.
    start: Option<(Reg, Operand)>,
    /// Some index that was tested moves with the counter.
    moves: bool,
}

impl<'a> Analysis<'a> {
    /// `None` unless the loop starts by comparing a counter with a fixed bound.
    pub fn new(
        regs: &'a mut Vec<RegInfo>,
        site: SiteId,
        label: Label,
        body: &'a Body,
        start: Option<(Reg, Operand)>,
    ) -> Option<Self> {
        let mut definitions = FxHashMap::default();
        for (position, inst) in body.iter().enumerate() {
            walk(std::slice::from_ref(inst), &mut |inst| {
                let op = if let Stmt::Assign { op, .. } = &inst.stmt { Some(op) } else { None };
                for &dst in inst.stmt.dsts() {
                    let only = op.map(|op| (op, position));
                    definitions.entry(dst).and_modify(|other| *other = None).or_insert(only);
                }
            });
        }
        let prelude = Prelude::new(regs, site);
        let (carried, lines) = (carried(body), FxHashMap::default());
        let mut analysis = Self {
            prelude,
            definitions,
            carried,
            counter: None,
            lines,
            depth: 0,
            start,
            moves: false,
        };

        let header = body.iter().position(|inst| !matches!(inst.stmt, Stmt::Assign { .. }))?;
        let Stmt::If { cond, then, otherwise } = &body[header].stmt else { return None };
        let leaves = |arm: &Body| arm.first().is_some_and(|it| it.stmt == Stmt::leave(label));
        let &Op::Compare(compare, a, b) = analysis.definition(*cond)? else { return None };
        let (falling, strict) = match (compare, leaves(then), leaves(otherwise)) {
            (Compare::Lt, false, true) | (Compare::Ge, true, false) => (false, true),
            (Compare::Le, false, true) | (Compare::Gt, true, false) => (false, false),
            (Compare::Gt, false, true) | (Compare::Le, true, false) => (true, true),
            (Compare::Ge, false, true) | (Compare::Lt, true, false) => (true, false),
            _ => return None,
        };
        analysis.counter = [(a, b, falling), (b, a, !falling)].into_iter().find_map(
            |(counter, bound, falling)| {
                analysis.counter(counter.as_reg()?, bound, (falling, strict), (body, header))
            },
        );
        analysis.lines.clear();
        analysis.counter.is_some().then_some(analysis)
    }

    /// The one operation that gives a register its value in each iteration, before any use.
    fn definition(&self, operand: Operand) -> Option<&'a Op> {
        let reg = operand.as_reg().filter(|reg| !self.carried.contains(reg))?;
        self.definitions.get(&reg)?.map(|(op, _)| op)
    }

    /// The counter must be assigned once, directly in the body and after the `header`.
    fn counter(
        &mut self,
        reg: Reg,
        bound: Operand,
        (falling, strict): (bool, bool),
        (body, header): (&Body, usize),
    ) -> Option<Counter> {
        let (first, ty) = (Operand::Reg(reg), self.prelude.ty(reg.into()));
        let (mut op, update) = (*self.definitions.get(&reg)?)?;
        if let Op::Copy(next) = *op {
            op = self.definition(next)?;
        }
        let forward = if falling { Binary::Sub } else { Binary::Add };
        let step = match *op {
            Op::Binary(op, a, step) if op == forward && a == first => step,
            Op::Binary(Binary::Add, step, b) if !falling && b == first => step,
            _ => return None,
        };
        if !ty.is_integer() || update <= header || body[update].stmt.dsts().next().is_none() {
            return None;
        }
        let (step, bound) = (self.line(step, 0)?.first, self.line(bound, 0)?.first);

        let p = &mut self.prelude;
        let first = self.start.filter(|start| start.0 == reg).map_or(first, |start| start.1);
        let one = Operand::constant(ty, 1);
        let backward = if falling { Binary::Add } else { Binary::Sub };
        let last = if strict { p.binary(backward, bound, one) } else { bound };
        let mut valid = TRUE;
        if !(strict && step == one) {
            // The step from the last value must not wrap around to one that passes again.
            let beyond = p.binary(forward, last, step);
            valid = p.compare(if falling { Compare::Le } else { Compare::Ge }, beyond, last);
            if ty.is_signed() {
                let forwards = p.compare(Compare::Ge, step, Operand::constant(ty, 0));
                valid = p.all(&[valid, forwards]);
            }
        }
        let (low, high) = if falling { (last, first) } else { (first, last) };
        let distance = p.binary(Binary::Sub, high, low);
        let distance = p.cast(distance, ty.unsigned());
        let mut span = p.cast(distance, Scalar::U64);
        if let Some(step @ 2..) = step.as_bits() {
            let rest = p.binary(Binary::Rem, span, Operand::constant(Scalar::U64, step));
            span = p.binary(Binary::Sub, span, rest);
        }
        let before = Line { first, slope: Operand::usize(1), falling, valid };
        let after = Line { first: p.binary(forward, first, step), ..before };
        Some(Counter { reg, update, lines: [before, after], span })
    }

    fn line(&mut self, operand: Operand, position: usize) -> Option<Line> {
        let Some((reg, &definition)) =
            operand.as_reg().and_then(|reg| Some((reg, self.definitions.get(&reg)?)))
        else {
            return Some(Line::fixed(operand));
        };
        if let Some(counter) = self.counter.as_ref().filter(|counter| counter.reg == reg) {
            return Some(counter.lines[usize::from(position > counter.update)]);
        }
        if let Some(&line) = self.lines.get(&reg) {
            return line;
        }
        let (op, position) = definition.filter(|_| !self.carried.contains(&reg))?;
        self.depth += 1;
        let ty = self.prelude.ty(operand);
        let line = if self.depth < MAX_DEPTH { self.evaluate(op, ty, position) } else { None };
        self.depth -= 1;
        self.lines.insert(reg, line);
        line
    }

    fn evaluate(&mut self, op: &Op, ty: Scalar, position: usize) -> Option<Line> {
        let mut inputs = Vec::new();
        op.operands(|&operand| inputs.push(self.line(operand, position)));
        let inputs: Vec<Line> = inputs.into_iter().collect::<Option<_>>()?;
        let mut op = op.clone();
        let mut firsts = inputs.iter().map(|line| line.first);
        op.operands_mut(|operand| *operand = firsts.next().unwrap_or(*operand));

        let p = &mut self.prelude;
        let mut valid = p.all(&inputs.iter().map(|line| line.valid).collect::<Vec<_>>());
        let (slope, falling) = match (&op, &inputs[..]) {
            // Its guard stays in the loop, and in C++ it must not run without it.
            (Op::Binary(Binary::Div | Binary::Rem, _, Operand::Reg(_)), _) => return None,
            _ if inputs.iter().all(|line| line.is_fixed()) => (ZERO, false),
            _ if !ty.is_integer() => return None,
            (Op::Copy(_), [a]) => (a.slope, a.falling),
            (Op::Unary(Unary::Neg, _), [a]) => (a.slope, !a.falling),
            (&Op::Binary(op @ (Binary::Add | Binary::Sub), ..), [a, b]) => {
                let b_falling = b.falling != (op == Binary::Sub);
                if !a.is_fixed() && !b.is_fixed() && a.falling != b_falling {
                    return None;
                }
                let falling = if a.is_fixed() { b_falling } else { a.falling };
                (p.binary(Binary::Add, a.slope, b.slope), falling)
            }
            (Op::Binary(Binary::Mul, ..), [a, factor] | [factor, a]) if factor.is_fixed() => {
                let factor = p.cast(factor.first, Scalar::U64);
                (p.binary(Binary::Mul, a.slope, factor), a.falling)
            }
            (Op::Binary(Binary::Shl, _, Operand::Const(amount)), [a, _]) => {
                let factor =
                    Operand::constant(Scalar::U64, 1 << (amount.bits % u64::from(ty.bits())));
                (p.binary(Binary::Mul, a.slope, factor), a.falling)
            }
            (&Op::Cast(from), &[a]) => {
                let from = p.ty(from);
                if ty.bits() > from.bits() {
                    // Widening keeps the line only if it has not wrapped in the narrow type.
                    let limit = Operand::constant(Scalar::U64, from.range().1 as u64 + 1);
                    valid = self.within(a, limit)?;
                }
                (a.slope, a.falling)
            }
            _ => return None,
        };
        Some(Line { first: self.prelude.emit(op, ty), slope, falling, valid })
    }

    fn within(&mut self, line: Line, limit: Operand) -> Option<Operand> {
        let (span, p) = (self.counter.as_ref()?.span, &mut self.prelude);
        let first = p.cast(line.first, Scalar::U64);
        let mut tests = vec![line.valid, p.compare(Compare::Lt, first, limit)];
        if !line.is_fixed() {
            let high = p.binary(Binary::MulHigh, span, line.slope);
            tests.push(p.compare(Compare::Eq, high, ZERO));
            let reach = p.binary(Binary::Mul, span, line.slope);
            let (compare, room) = if line.falling {
                (Compare::Le, first)
            } else {
                (Compare::Lt, p.binary(Binary::Sub, limit, first))
            };
            tests.push(p.compare(compare, reach, room));
        }
        Some(p.all(&tests))
    }

    /// A test that shows `index < len` at this position in every iteration, if there is one.
    pub fn always_below(&mut self, index: Operand, len: Operand, at: usize) -> Option<Operand> {
        let (index, len) = (self.line(index, at)?, self.line(len, at).filter(|it| it.is_fixed())?);
        let test = self.within(index, len.first)?;
        self.moves |= !index.is_fixed();
        Some(self.prelude.all(&[len.valid, test])).filter(|&test| test != Operand::bool(false))
    }

    /// The test that stands for all of `tests`, if it is worth a second copy of the loop.
    pub fn finish(mut self, tests: &[Operand]) -> Option<Guard> {
        tests.first()?;
        let test = self.prelude.all(tests);
        let covers_start =
            self.start.is_some_and(|start| Some(start.0) == self.counter.map(|it| it.reg));
        (self.moves || test == TRUE).then(|| Guard {
            prelude: self.prelude.computing(test),
            test,
            covers_start,
        })
    }
}
