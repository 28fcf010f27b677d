//! Loops. A `for` calls its iterator, which the optimiser turns into a counter where it is one.

use super::emit::Change;
use super::state::{Flow, JumpTarget, Lowerer, Merge, Place, Stop, Val};
use crate::frontend::form::{Expr, ForLoop, Node, Pattern, VariantRef};
use crate::ir::{Head, Label, Stmt};

impl Lowerer {
    /// Runs `inner` with a new loop as the target of jumps. It gets the label that leaves it.
    fn with_loop(
        &mut self,
        number: u32,
        none: Option<Label>,
        inner: impl FnOnce(&mut Self, Label) -> Flow,
    ) -> Flow<Merge> {
        let (exit, merge) = (self.label(), Merge { none, ..Merge::default() });
        self.frame.targets.push(JumpTarget { number: Some(number), exit, next: None, merge });
        let end = inner(self, exit);
        let target = self.frame.targets.pop();
        end?;
        Ok(self.expect(target)?.merge)
    }

    fn repeat_until(
        &mut self,
        label: Label,
        head: Head,
        iteration: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.ir.changes.push(Change::Anything);
        let (body, _) = self.nested(|this| this.dropping(iteration))?;
        self.ir.push(Stmt::Loop { label, head, body });
        if self.ir.is_jumped_to(label) { Ok(()) } else { Err(Stop::Diverged) }
    }

    /// The user's body of the innermost loop, in a block for `continue` to leave.
    fn iteration(&mut self, body: Node) -> Flow {
        let next = self.label();
        self.frame.targets.last_mut().into_iter().for_each(|target| target.next = Some(next));
        self.labelled(next, |this| {
            // Even a loop on one line has a step in each iteration.
            this.scope.line = None;
            this.eval(body).map(drop)
        })
    }

    pub(super) fn next_iteration(&mut self, number: u32) -> Flow<Val> {
        let next = self.find_target(Some(number)).and_then(|at| self.frame.targets[at].next);
        self.jump(self.expect(next)?)
    }

    pub(super) fn endless(&mut self, number: u32, body: Node, none: Option<Label>) -> Flow<Val> {
        let repeat = |this: &mut Self, exit| {
            let (is_library, is_counted) = (!this.in_user_code(), this.frame.is_in_finite_next);
            let head = Head { is_library, is_counted, ..Head::default() };
            this.repeat_until(exit, head, |this| this.iteration(body))
        };
        self.with_loop(number, none, repeat)?.finish()
    }

    pub(super) fn while_loop(&mut self, number: u32, cond: Node, body: Node) -> Flow<Val> {
        self.with_loop(number, None, |this, exit| {
            this.repeat_until(exit, Head::default(), |this| {
                this.scoped(|this| {
                    this.while_condition(cond, exit)?;
                    this.iteration(body)
                })?;
                this.step_around();
                Ok(())
            })
        })?;
        Ok(Val::unit())
    }

    fn while_condition(&mut self, cond: Node, exit: Label) -> Flow {
        let function = self.function();
        // `while let Some(..) = iterator.next()` leaves from where the `None` is made.
        if let (_, Expr::Is(option, pattern)) = function.expr(cond)
            && let (_, Expr::Method { callee, .. }) = function.expr(option)
            && let (_, Pattern::Tuple(VariantRef::Named("Some") | VariantRef::OfOption("Some"), _)) =
                function.pattern(pattern)
            && self.returns_option(callee.describe)
        {
            let start = self.owned();
            let place = Place::Value(self.eval_or(option, Some(exit))?);
            self.refuse_temporaries(start)?;
            if place.ty().needs_drop() && !self.takes_all_of_option(pattern, place.ty()) {
                return self.refuse_destructor("a temporary here");
            }
            let matches = self.test(pattern, &place)?;
            self.unless(matches, |this| this.jump(exit))?;
            return self.bind(pattern, place);
        }
        let (holds, pending) = self.condition(cond)?;
        self.step_condition(cond, holds);
        self.unless(holds, |this| this.jump(exit))?;
        self.record_chain(cond)?;
        self.bind_pending(pending)
    }

    pub(super) fn in_finite_next<T>(
        &mut self,
        is_in: bool,
        inner: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.frame.is_in_finite_next, is_in);
        let result = inner(self);
        self.frame.is_in_finite_next = outer;
        result
    }

    pub(super) fn for_loop(&mut self, repeat: ForLoop) -> Flow<Val> {
        let source = self.eval(repeat.source)?;
        let iterator = self.call(repeat.into_iter, vec![source], None)?;
        let iterator = self.borrow(Place::Value(iterator), true)?;
        self.with_loop(repeat.target, None, |this, exit| {
            let head =
                Head { unroll: repeat.unroll, is_counted: repeat.is_finite, ..Head::default() };
            this.repeat_until(exit, head, |this| {
                let next = |this: &mut Self| this.call(repeat.next, vec![iterator], Some(exit));
                let item = this.in_finite_next(repeat.is_finite, next)?;
                let item = this.own(Place::Value(this.expect(item.field("0"))?))?;
                this.scoped(|this| {
                    this.bind(repeat.pattern, item)?;
                    this.iteration(repeat.body)
                })?;
                this.step_around();
                Ok(())
            })
        })?;
        Ok(Val::unit())
    }
}
