//! Writes the code that works out, before a nest of loops, how far its values can reach.
//!
//! This is interval arithmetic in `I64`s, done when the kernel runs. Each step may add conditions to
//! the test: that a value does not wrap in its own type, and that it is small enough for the next
//! step not to overflow. If any fails, the ends mean nothing, and the checked nest runs.

use rustc_hash::FxHashSet;

use super::Path;
use crate::analysis::ranges::Interval;
use crate::analysis::{Counter, Definitions, Sharing};
use crate::ir::{Binary, Builder, Builtin, Compare, Op, Operand, Reg, Scalar};

use Scalar::{I64, U64};

/// How many values the span of one index may look at.
const MOST_STEPS: u32 = 64;
/// A sum of two of these cannot overflow.
const LARGE: Interval = Interval::new(-(1 << 61), 1 << 61);
/// Nor can a product of two that are no larger than this.
const LARGEST_FACTOR: i128 = i32::MAX as i128;

/// `low + gap <= high`, for two values of one type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub low: Operand,
    pub high: Operand,
    pub gap: i128,
}

/// Two `I64`s. Some integer between them equals the value modulo the size of its type.
#[derive(Clone, Copy, Debug)]
struct Span {
    low: Operand,
    high: Operand,
    /// What is known of both ends without running anything.
    limits: Interval,
}

fn number(value: i128) -> Operand {
    Operand::constant(I64, value as u64)
}

impl Span {
    fn fixed(limits: Interval) -> Self {
        Self { low: number(limits.low), high: number(limits.high), limits }
    }

    fn is_point(self) -> bool {
        self.low == self.high
    }
}

pub(super) struct Spans<'a> {
    builder: Builder<'a>,
    pub definitions: &'a Definitions,
    ranges: &'a [Interval],
    /// The values that the nest assigns.
    inside: &'a FxHashSet<Reg>,
    /// The spans are over all threads of the block, so the test is the same in all of them.
    is_for_block: bool,
    conditions: Vec<Operand>,
    covered: usize,
    steps: u32,
}

impl<'a> Spans<'a> {
    pub fn new(
        builder: Builder<'a>,
        definitions: &'a Definitions,
        ranges: &'a [Interval],
        inside: &'a FxHashSet<Reg>,
        is_for_block: bool,
    ) -> Self {
        let conditions = Vec::new();
        Self {
            builder,
            definitions,
            ranges,
            inside,
            is_for_block,
            conditions,
            covered: 0,
            steps: 0,
        }
    }

    /// The test, if it stands for any check.
    pub fn finish(mut self) -> Option<Operand> {
        let both = |all, &condition: &Operand| self.builder.binary(Binary::And, all, condition);
        (self.covered > 0).then(|| self.conditions.iter().fold(Operand::bool(true), both))
    }

    /// Extends the test so that it shows these orders in every iteration, if it can.
    pub fn cover(&mut self, path: &Path, orders: &[Order]) -> bool {
        let cover = |this: &mut Self| {
            for order in orders {
                this.steps = 0;
                let low = this.exact(order.low, path, path.orders.len())?;
                let high = this.exact(order.high, path, path.orders.len())?;
                // Where both sides move, their extremes say too little, and the test would fail.
                if !low.is_point() && !high.is_point() {
                    return None;
                }
                let compare = if order.gap == 0 { Compare::Le } else { Compare::Lt };
                this.require(compare, low.high, high.low)?;
            }
            Some(())
        };
        let is_covered = self.attempt(cover).is_some();
        self.covered += usize::from(is_covered);
        is_covered
    }

    /// Takes back what `inner` has added if it gives up.
    fn attempt<T>(&mut self, inner: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let lengths = (self.conditions.len(), self.builder.body.len());
        let result = inner(self);
        if result.is_none() {
            self.conditions.truncate(lengths.0);
            self.builder.body.truncate(lengths.1);
        }
        result
    }

    /// Gives up if the condition can never hold.
    fn require(&mut self, op: Compare, a: Operand, b: Operand) -> Option<()> {
        let condition = self.builder.compare(op, a, b);
        self.conditions.push(condition);
        (condition != Operand::bool(false)).then_some(())
    }

    fn within(&mut self, span: Span, allowed: Interval) -> Option<Span> {
        if span.limits.low < allowed.low {
            self.require(Compare::Ge, span.low, number(allowed.low))?;
        }
        if span.limits.high > allowed.high {
            self.require(Compare::Le, span.high, number(allowed.high))?;
        }
        Some(Span { limits: span.limits.meet(allowed), ..span })
    }

    /// A span that holds the value itself. It may use the first `known` orders of the path.
    fn exact(&mut self, value: Operand, path: &Path, known: usize) -> Option<Span> {
        let ty = self.builder.ty(value);
        if let Operand::Const(constant) = value {
            let limits = Interval::point(constant.integer());
            return (ty.is_integer() && limits.is_within(LARGE)).then(|| Span::fixed(limits));
        }
        let span = self.span(value, path, known)?;
        self.within(span, Interval::of(ty).meet(LARGE))
    }

    fn span(&mut self, value: Operand, path: &Path, known: usize) -> Option<Span> {
        let ty = self.builder.ty(value);
        self.steps += 1;
        if self.steps > MOST_STEPS || !ty.is_integer() {
            return None;
        }
        let reg = match value {
            Operand::Reg(reg) => reg,
            Operand::Const(constant) => {
                let nearest = if ty == U64 { I64 } else { ty }.integer(constant.bits);
                return LARGE.contains(nearest).then(|| Span::fixed(Interval::point(nearest)));
            }
        };
        let is_shared = !self.is_for_block || self.definitions.sharing(value) <= Sharing::Block;
        if is_shared && !self.inside.contains(&reg) {
            let limits = self.ranges.get(reg.index())?.wrapped(I64);
            let end = self.builder.cast(value, I64);
            return self.within(Span { low: end, high: end, limits }, LARGE);
        }
        let mut span = match path.counters.iter().rfind(|counter| counter.carried.reg == reg) {
            Some(counter) => self.counter(counter, path, known)?,
            None => self.operation(self.definitions.op(value)?, path, known)?,
        };
        for (at, order) in path.orders[..known].iter().enumerate() {
            if order.low == value || order.high == value {
                span =
                    self.attempt(|this| this.guarded(value, span, order, path, at)).unwrap_or(span);
            }
        }
        Some(span)
    }

    /// Cuts off what a guard on the way keeps out.
    fn guarded(
        &mut self,
        value: Operand,
        span: Span,
        order: &Order,
        path: &Path,
        known: usize,
    ) -> Option<Span> {
        let span = self.within(span, Interval::of(self.builder.ty(value)).meet(LARGE))?;
        let is_low = order.low == value;
        let other = self.exact(if is_low { order.high } else { order.low }, path, known)?;
        let gap = number(order.gap);
        // If the ends cross, no thread gets past the guard, and any answer is right.
        Some(if is_low {
            let most = self.builder.binary(Binary::Sub, other.high, gap);
            let limits = span.limits.meet(Interval::at_most(other.limits.high - order.gap));
            Span { high: self.builder.binary(Binary::Min, span.high, most), limits, ..span }
        } else {
            let least = self.builder.binary(Binary::Add, other.low, gap);
            let limits = span.limits.meet(Interval::at_least(other.limits.low + order.gap));
            Span { low: self.builder.binary(Binary::Max, span.low, least), limits, ..span }
        })
    }

    /// The values with which a counter passes its guard.
    fn counter(&mut self, counter: &Counter, path: &Path, known: usize) -> Option<Span> {
        use Compare::{Ge, Gt, Le, Lt};
        let (rises, gap) = match (counter.advance, counter.compare) {
            (Binary::Add, Lt | Le) => (true, counter.compare == Lt),
            (Binary::Sub, Gt | Ge) => (false, counter.compare == Gt),
            _ => return None,
        };
        let [first, bound, step] = [counter.carried.first, counter.bound, counter.step];
        let (first, bound) = (self.exact(first, path, known)?, self.exact(bound, path, known)?);
        let step = self.exact(step, path, known)?;
        let step = self.within(step, Interval::new(0, LARGE.high))?;
        let back = if rises { Binary::Sub } else { Binary::Add };
        let last = self.arithmetic(back, bound, Span::fixed(Interval::point(gap.into())))?;
        // The step from the last value must not wrap around to one that passes again.
        let beyond = self.arithmetic(counter.advance, last, step)?;
        let whole = Interval::of(self.builder.ty(counter.bound)).meet(Interval::of(I64));
        self.within(
            beyond,
            if rises { Interval::at_most(whole.high) } else { Interval::at_least(whole.low) },
        )?;

        let (start, mut end) = if rises { (first.low, last.high) } else { (first.high, last.low) };
        if first.is_point() && step.high.as_bits().is_some_and(|step| step > 1) && step.is_point() {
            let distance = self.builder.binary(Binary::Sub, end, start);
            let rest = self.builder.binary(Binary::Rem, distance, step.high);
            end = self.builder.binary(Binary::Sub, end, rest);
        }
        let (low, high, limits) = match rises {
            true => (start, end, Interval::new(first.limits.low, last.limits.high)),
            false => (end, start, Interval::new(last.limits.low, first.limits.high)),
        };
        (limits.low <= limits.high).then_some(Span { low, high, limits })
    }

    fn operation(&mut self, op: &Op, path: &Path, known: usize) -> Option<Span> {
        use Binary::{Add, And, Div, Max, Min, Mul, Rem, Shl, Shr, Sub};
        match *op {
            Op::Builtin(Builtin::ThreadIdx(axis)) => {
                let size = self.builder.op(U64, Op::Builtin(Builtin::BlockDim(axis)));
                let size = self.builder.cast(size, I64);
                let high = self.builder.binary(Sub, size, number(1));
                Some(Span { low: number(0), high, limits: Interval::new(0, 1023) })
            }
            Op::Builtin(Builtin::LaneId) => Some(Span::fixed(Interval::new(0, 31))),
            Op::Cast(a) => self.exact(a, path, known),
            Op::Binary(op @ (Add | Sub | Mul), a, b) => {
                let (a, b) = (self.span(a, path, known)?, self.span(b, path, known)?);
                self.arithmetic(op, a, b)
            }
            Op::Binary(Shl, a, Operand::Const(amount))
                if amount.bits < amount.ty.bits().min(31).into() =>
            {
                let a = self.span(a, path, known)?;
                self.arithmetic(Mul, a, Span::fixed(Interval::point(1 << amount.bits)))
            }
            Op::Binary(op @ (Div | Shr), a, Operand::Const(by)) => {
                let divisor = match op {
                    Div => by.integer(),
                    _ => 1 << (by.bits % u64::from(by.ty.bits())),
                };
                let a =
                    self.exact(a, path, known).filter(|_| (1..LARGE.high).contains(&divisor))?;
                let a = self.within(a, Interval::at_least(0))?;
                let [low, high] =
                    [a.low, a.high].map(|it| self.builder.binary(Div, it, number(divisor)));
                let limits = Interval::new(a.limits.low / divisor, a.limits.high / divisor);
                Some(Span { low, high, limits })
            }
            Op::Binary(op @ (Rem | And), a, b) if op == And || !self.builder.ty(a).is_signed() => {
                let b = self.exact(b, path, known)?;
                let b = self.within(b, Interval::at_least(0))?;
                let high = self.builder.binary(Sub, b.high, number((op == Rem).into()));
                Some(Span { low: number(0), high, limits: Interval::new(0, b.limits.high) })
            }
            Op::Binary(op @ (Min | Max), a, b) => {
                let (a, b) = (self.exact(a, path, known)?, self.exact(b, path, known)?);
                let [low, high] = [(a.low, b.low), (a.high, b.high)]
                    .map(|it| self.builder.binary(op, it.0, it.1));
                Some(Span { low, high, limits: a.limits.hull(b.limits) })
            }
            _ => None,
        }
    }

    fn arithmetic(&mut self, op: Binary, a: Span, b: Span) -> Option<Span> {
        let (a, b) = (self.within(a, LARGE)?, self.within(b, LARGE)?);
        let (a, b, limits) = match op {
            Binary::Add => (a, b, a.limits + b.limits),
            Binary::Sub => (a, Span { low: b.high, high: b.low, ..b }, a.limits - b.limits),
            _ => {
                let is_safe = (a.limits * b.limits).fits(I64);
                let allowed = Interval::new(0, if is_safe { LARGE.high } else { LARGEST_FACTOR });
                let (a, b) = (self.within(a, allowed)?, self.within(b, allowed)?);
                (a, b, a.limits * b.limits)
            }
        };
        let low = self.builder.binary(op, a.low, b.low);
        let high = if a.is_point() && b.is_point() {
            low
        } else {
            self.builder.binary(op, a.high, b.high)
        };
        Some(Span { low, high, limits })
    }
}
