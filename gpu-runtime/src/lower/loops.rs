//! Loops. One over a range becomes a counter, which engines can reason about.

use super::place::len;
use super::state::{Flow, Lowerer, Merge, Place, Stop, Target, Val, reached};
use crate::form::{Expr, ForLoop, Node, Pattern, Ty, VariantRef};
use crate::ir::{Binary, Compare, Const, Label, Op, Operand, Scalar, Stmt};

/// `#[unroll]` is a hint, and a longer loop stays one.
const LONGEST_UNROLL: i128 = 1024;

/// A range of integers, perhaps reversed and then stepped.
struct Counted {
    ty: Scalar,
    start: Operand,
    end: Operand,
    inclusive: bool,
    reversed: bool,
    /// A `U64` that is not zero.
    step: Operand,
}

impl Counted {
    fn indices(len: Operand) -> Self {
        let (start, step) = (Operand::usize(0), Operand::usize(1));
        Self { ty: Scalar::U64, start, end: len, inclusive: false, reversed: false, step }
    }

    fn of(iterator: &Val) -> Option<Self> {
        let scalar = |name| iterator.field(name).and_then(|field| field.parts.first().copied());
        let name = iterator.ty.adt()?.name;
        match name {
            "std::Range" | "std::RangeInclusive" => {
                let inclusive = name == "std::RangeInclusive";
                if inclusive && scalar("exhausted")? != Operand::bool(false) {
                    return None;
                }
                let (ty, step) = (iterator.field("start")?.ty.scalar()?, Operand::usize(1));
                Some(Self {
                    ty,
                    start: scalar("start")?,
                    end: scalar("end")?,
                    inclusive,
                    reversed: false,
                    step,
                })
            }
            "std::GridStride" => {
                let (start, end, step) = (scalar("start")?, scalar("end")?, scalar("step")?);
                Some(Self { step, start, ..Self::indices(end) })
            }
            "std::Rev" | "std::StepBy" => {
                let inner = Self::of(&iterator.field("inner")?)
                    .filter(|inner| inner.step == Operand::usize(1))?;
                if name == "std::Rev" {
                    return Some(Self { reversed: !inner.reversed, ..inner });
                }
                let is_fresh = scalar("started")? == Operand::bool(false);
                is_fresh.then_some(Self { step: scalar("step")?, ..inner })
            }
            _ => None,
        }
    }

    /// Every value, if they are known and few.
    fn values(&self) -> Option<Vec<Operand>> {
        let [start, end] =
            [self.start, self.end].map(|bound| bound.as_bits().map(|bits| self.ty.integer(bits)));
        let (start, last, step) =
            (start?, end? - i128::from(!self.inclusive), i128::from(self.step.as_bits()?));
        let count = if last < start { 0 } else { (last - start) / step + 1 };
        let value = |at| if self.reversed { last - at * step } else { start + at * step };
        let values = (0..count).map(|at| Operand::constant(self.ty, value(at) as u64));
        (count <= LONGEST_UNROLL).then(|| values.collect())
    }

    /// Whether stepping past the last value stays inside the type.
    fn cannot_wrap(&self) -> bool {
        let (Some(step), (least, greatest)) = (self.step.as_bits(), self.ty.range()) else {
            return false;
        };
        let reach = i128::from(step) - i128::from(!self.inclusive);
        match if self.reversed { self.start } else { self.end } {
            Operand::Const(start) if self.reversed => start.integer() - reach >= least,
            Operand::Const(end) => end.integer() + reach <= greatest,
            Operand::Reg(_) => reach == 0,
        }
    }
}

impl Lowerer {
    /// Runs `inner` with a new loop as the target of jumps. It gets the label that leaves it.
    fn with_loop(
        &mut self,
        number: u32,
        none: Option<Label>,
        inner: impl FnOnce(&mut Self, Label) -> Flow,
    ) -> Flow<Merge> {
        let (exit, merge) = (self.ir.label(), Merge { none, ..Merge::default() });
        self.frame.targets.push(Target { number: Some(number), exit, next: None, merge });
        let end = inner(self, exit);
        let target = self.frame.targets.pop();
        end?;
        Ok(self.expect(target)?.merge)
    }

    fn repeat_until(&mut self, label: Label, iteration: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (body, _) = self.nested(iteration)?;
        self.ir.push(Stmt::repeat(label, body));
        if self.ir.is_jumped_to(label) { Ok(()) } else { Err(Stop::Diverged) }
    }

    /// The user's body of the innermost loop, in a block for `continue` to leave.
    fn iteration(&mut self, body: Node) -> Flow {
        let next = self.ir.label();
        self.frame.targets.last_mut().into_iter().for_each(|target| target.next = Some(next));
        self.labelled(next, |this| this.eval(body).map(drop))
    }

    pub(super) fn next_iteration(&mut self, number: u32) -> Flow<Val> {
        let next = self.find_target(Some(number)).and_then(|at| self.frame.targets[at].next);
        self.jump(self.expect(next)?)
    }

    pub(super) fn endless(&mut self, number: u32, body: Node, none: Option<Label>) -> Flow<Val> {
        let repeat = |this: &mut Self, exit| this.repeat_until(exit, |this| this.iteration(body));
        self.with_loop(number, none, repeat)?.finish()
    }

    pub(super) fn while_loop(&mut self, number: u32, cond: Node, body: Node) -> Flow<Val> {
        self.with_loop(number, None, |this, exit| {
            this.repeat_until(exit, |this| {
                this.while_condition(cond, exit)?;
                this.iteration(body)
            })
        })?;
        Ok(Val::unit())
    }

    fn while_condition(&mut self, cond: Node, exit: Label) -> Flow {
        self.step_before(cond);
        let function = self.function();
        // `while let Some(..) = iterator.next()` leaves from where the `None` is made.
        if let (_, Expr::Is(option, pattern)) = function.expr(cond)
            && let (_, Expr::Method { callee, .. }) = function.expr(option)
            && let (_, Pattern::Tuple(VariantRef::Named("Some") | VariantRef::OfOption("Some"), _)) =
                function.pattern(pattern)
            && self.returns_option(callee.describe)
        {
            let place = Place::Value(self.eval_or(option, Some(exit))?);
            let matches = self.test(pattern, &place)?;
            self.unless(matches, |this| this.jump(exit))?;
            return self.bind(pattern, place);
        }
        let (holds, pending) = self.condition(cond)?;
        self.unless(holds, |this| this.jump(exit))?;
        self.bind_pending(pending)
    }

    pub(super) fn for_loop(&mut self, repeat: ForLoop) -> Flow<Val> {
        let source = self.eval(repeat.source)?;
        // A loop straight over an array or a slice counts its indices.
        let sequence = match &source.ty {
            Ty::Array(..) => Some(Place::Value(source.clone())),
            Ty::Ref(target, _) if target.item().is_some() => Some(self.deref(source.clone())?),
            _ => None,
        };
        let counted = sequence
            .as_ref()
            .map(|all| Counted::indices(len(all)))
            .or_else(|| Counted::of(&source));
        let values = counted.as_ref().and_then(Counted::values).filter(|_| repeat.unroll);
        let sequence = match sequence {
            Some(all) if values.is_none() => Some(Place::Memory(self.address(all, false)?)),
            other => other,
        };
        let body = |this: &mut Self, index: Operand| {
            let item = match (sequence.clone(), &source.ty) {
                (None, _) => Val::scalar(this.ir.ty(index), index),
                (Some(all), &Ty::Ref(_, mutable)) => {
                    this.element(all, index, mutable).and_then(|item| this.borrow(item, mutable))?
                }
                (Some(all), _) => {
                    this.element(all, index, false).and_then(|item| this.read(item))?
                }
            };
            this.item(repeat, item)
        };
        self.with_loop(repeat.target, None, |this, exit| match (values, counted) {
            (Some(values), _) => {
                this.labelled(exit, |this| values.into_iter().try_for_each(|at| body(this, at)))
            }
            (_, Some(counted)) => this.count(&counted, exit, body),
            _ => this.iterate(repeat, source.clone(), exit),
        })?;
        Ok(Val::unit())
    }

    fn item(&mut self, repeat: ForLoop, item: Val) -> Flow {
        self.bind(repeat.pattern, Place::Value(item))?;
        self.step_bound(repeat.pattern)?;
        self.iteration(repeat.body)
    }

    fn iterate(&mut self, repeat: ForLoop, source: Val, exit: Label) -> Flow {
        let iterator = self.call(repeat.into_iter, vec![source], None)?;
        let iterator = self.borrow(Place::Value(iterator), true)?;
        self.repeat_until(exit, |this| {
            let item = this.call(repeat.next, vec![iterator], Some(exit))?;
            this.item(repeat, this.expect(item.field("0"))?)
        })
    }

    fn count(
        &mut self,
        range: &Counted,
        exit: Label,
        body: impl FnOnce(&mut Self, Operand) -> Flow,
    ) -> Flow {
        let &Counted { ty, start, end, inclusive, reversed, step } = range;
        let (first, limit, advance) =
            if reversed { (end, start, Binary::Sub) } else { (start, end, Binary::Add) };
        let test = match (reversed, inclusive) {
            (false, false) => Compare::Lt,
            (false, true) => Compare::Le,
            (true, false) => Compare::Gt,
            (true, true) => Compare::Ge,
        };
        let (counter, stride) = (self.ir.reg(ty), self.ir.cast(step, ty));
        self.ir.copy(counter, first);
        self.repeat_until(exit, |this| {
            let more = this.ir.compare(test, counter.into(), limit);
            this.jump_unless(more, exit);
            // A copy, because a value that the body keeps must not change with the counter.
            let value = this.ir.reg(ty);
            let below = Op::Binary(Binary::Sub, counter.into(), Operand::Const(Const::new(ty, 1)));
            let op = if test == Compare::Gt { below } else { Op::Copy(counter.into()) };
            this.ir.push(Stmt::Assign { dst: value, op });
            let end = reached(body(this, value.into()))?;
            if let (Some(name), false) =
                (this.ir.kernel.regs[value.index()].name.clone(), test == Compare::Gt)
            {
                this.ir.name(counter.into(), || name);
            }
            end.ok_or(Stop::Diverged)?;
            if !range.cannot_wrap() {
                let (high, low) =
                    if reversed { (counter.into(), limit) } else { (limit, counter.into()) };
                let left = this.ir.binary(Binary::Sub, high, low);
                let left = this.ir.cast(left, ty.unsigned());
                let left = this.ir.cast(left, Scalar::U64);
                let is_last =
                    this.ir.compare(if inclusive { Compare::Lt } else { Compare::Le }, left, step);
                this.when(is_last, |this| this.jump(exit))?;
            }
            this.ir.push(Stmt::Assign {
                dst: counter,
                op: Op::Binary(advance, counter.into(), stride),
            });
            Ok(())
        })
    }
}
