//! Branches, jumps, and the merging of their values.

use super::data::common_type;
use super::state::{Flow, Lowerer, Merge, Place, Stop, Val, reached};
use crate::frontend::form::{Arm, Expr, Node, Pat};
use crate::ir::{Binary, Body, Label, Operand, Scalar, Stmt};

/// A longer `match` is a flat list of tests rather than a nest of `else`.
const LONGEST_NESTED_MATCH: usize = 8;

/// A pattern that has matched, and whose variables are still to be bound.
pub(super) type Pending = Option<(Pat, Place)>;

impl Lowerer {
    /// Runs `inner` into a body of its own. Its result is `None` if it diverged.
    pub(super) fn nested<T>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(Body, Option<T>)> {
        let outer = self.ir.swap(Vec::new());
        let result = reached(self.scoped(inner));
        Ok((self.ir.swap(outer), result?))
    }

    /// Calls `arm` with `true` and then `false`, or only with the one that a constant chooses.
    pub(super) fn fork(
        &mut self,
        cond: Operand,
        mut arm: impl FnMut(&mut Self, bool) -> Flow,
    ) -> Flow {
        if let Some(bits) = cond.as_bits() {
            return arm(self, bits != 0);
        }
        let (then, first) = self.nested(|this| arm(this, true))?;
        let (otherwise, second) = self.nested(|this| arm(this, false))?;
        self.ir.push(Stmt::If { cond, then, otherwise });
        first.or(second).ok_or(Stop::Diverged)
    }

    pub(super) fn when(&mut self, cond: Operand, mut then: impl FnMut(&mut Self) -> Flow) -> Flow {
        self.fork(cond, |this, taken| if taken { then(this) } else { Ok(()) })
    }

    pub(super) fn unless(
        &mut self,
        cond: Operand,
        mut otherwise: impl FnMut(&mut Self) -> Flow,
    ) -> Flow {
        self.fork(cond, |this, taken| if taken { Ok(()) } else { otherwise(this) })
    }

    pub(super) fn jump<T>(&mut self, label: Label) -> Flow<T> {
        self.drop_for_jump(Some(label))?;
        self.ir.jump(label);
        Err(Stop::Diverged)
    }

    /// For a condition that is not a constant.
    pub(super) fn jump_unless(&mut self, cond: Operand, label: Label) {
        let outer = self.ir.swap(Vec::new());
        self.ir.jump(label);
        let otherwise = self.ir.swap(outer);
        self.ir.push(Stmt::If { cond, then: Vec::new(), otherwise });
    }

    /// A block that jumps to `label` leave.
    pub(super) fn labelled(&mut self, label: Label, inner: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (body, end) = self.nested(inner)?;
        if self.ir.is_jumped_to(label) {
            self.ir.push(Stmt::block(label, body));
            return Ok(());
        }
        self.ir.kernel.body.extend(body);
        end.ok_or(Stop::Diverged)
    }

    /// Adds one branch's value to `merge`.
    pub(super) fn deliver(&mut self, merge: &mut Merge, value: Val) -> Flow {
        let value = self.divert(value, merge.none)?;
        let value = self.unite_callables(value, merge.result.as_ref().map(|result| &result.ty))?;
        let result = merge.result.get_or_insert_with(|| {
            merge.agreed = value.parts.iter().copied().map(Some).collect();
            let regs = value.parts.iter().map(|&part| self.ir.reg(self.ir.ty(part)).into());
            Val { ty: value.ty.clone(), parts: regs.collect() }
        });
        result.ty = common_type(&result.ty, &value.ty);
        let value = self.coerce(value, &result.ty)?;
        if value.parts.len() != result.parts.len() {
            return self.mismatch();
        }
        for ((dst, agreed), part) in result.parts.iter().zip(&mut merge.agreed).zip(value.parts) {
            *agreed = agreed.filter(|agreed| *agreed == part);
            dst.as_reg().into_iter().for_each(|dst| self.ir.copy(dst, part));
        }
        Ok(())
    }

    /// Runs `branches`, which deliver their values to the merge.
    pub(super) fn merged(
        &mut self,
        none: Option<Label>,
        branches: impl FnOnce(&mut Self, &mut Merge) -> Flow,
    ) -> Flow<Val> {
        let mut merge = Merge { none, ..Merge::default() };
        branches(self, &mut merge)?;
        merge.finish()
    }

    /// Sends the threads whose `Option` is `None` to the label, if there is one.
    pub(super) fn divert(&mut self, mut value: Val, none: Option<Label>) -> Flow<Val> {
        if let (Some(label), Some(tag)) = (none, value.parts.first_mut()) {
            let is_some = std::mem::replace(tag, Operand::bool(true));
            self.unless(is_some, |this| this.jump(label))?;
        }
        Ok(value)
    }

    /// `left && right` or `left || right`.
    pub(super) fn short_circuit(
        &mut self,
        op: Binary,
        left: Operand,
        mut right: impl FnMut(&mut Self) -> Flow<Operand>,
    ) -> Flow<Operand> {
        let decided = op == Binary::Or;
        let merged = self.merged(None, |this, merge| {
            this.fork(left, |this, holds| {
                let value = if holds == decided {
                    Operand::bool(decided)
                } else {
                    this.dropping(&mut right)?
                };
                this.deliver(merge, Val::scalar(Scalar::Bool, value))
            })
        });
        merged.map(|value| value.parts[0])
    }

    /// A condition's value. If it is a `let`, the binding is left to the branch that needs it.
    pub(super) fn condition(&mut self, node: Node) -> Flow<(Operand, Pending)> {
        let (site, Expr::Is(value, pattern)) = self.frame.function.expr(node) else {
            return Ok((self.dropping(|this| this.operand(node))?, None));
        };
        self.at(site, |this| {
            let place = this.conditional_scrutinee(value, pattern)?;
            Ok((this.test(pattern, &place)?, Some((pattern, place))))
        })
    }

    pub(super) fn bind_pending(&mut self, pending: Pending) -> Flow {
        pending.map_or(Ok(()), |(pattern, place)| self.bind(pattern, place))
    }

    pub(super) fn if_else(
        &mut self,
        cond: Node,
        then: Node,
        otherwise: Option<Node>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let (outcome, mut pending) = self.condition(cond)?;
        self.step_condition(cond, outcome);
        self.merged(none, |this, merge| {
            this.fork(outcome, |this, holds| {
                let value = this.dropping(|this| {
                    Ok(match (holds, otherwise) {
                        (true, _) => {
                            this.bind_pending(pending.take())?;
                            this.record_chain(cond)?;
                            this.eval_or(then, none)?
                        }
                        (false, Some(otherwise)) => {
                            this.step_before(otherwise);
                            this.eval_or(otherwise, none)?
                        }
                        (false, None) => Val::unit(),
                    })
                })?;
                this.deliver(merge, value)
            })
        })
    }

    pub(super) fn choose(
        &mut self,
        scrutinee: Node,
        arms: &[Arm],
        none: Option<Label>,
    ) -> Flow<Val> {
        let patterns: Vec<_> = arms.iter().map(|arm| arm.pattern).collect();
        let (place, end) = (self.scrutinee(scrutinee, &patterns)?, self.label());
        let (flat, nested) = arms.split_at(arms.len().saturating_sub(LONGEST_NESTED_MATCH));
        self.merged(none, |this, merge| {
            this.labelled(end, |this| {
                for arm in flat {
                    let (cond, mut pending) = this.arm_condition(arm, &place)?;
                    this.when(cond, |this| {
                        this.arm_body(arm, pending.take(), merge)?;
                        this.jump(end)
                    })?;
                }
                this.nested_arms(nested, &place, merge)
            })
        })
    }

    fn nested_arms(&mut self, arms: &[Arm], place: &Place, merge: &mut Merge) -> Flow {
        match arms {
            [] => Err(Stop::Diverged),
            // Rust has checked that the arms are exhaustive. A tag that a race has left with no
            // variant ends here too.
            [last] => self.arm_body(last, Some((last.pattern, place.clone())), merge),
            [arm, rest @ ..] => {
                let (cond, mut pending) = self.arm_condition(arm, place)?;
                self.fork(cond, |this, holds| {
                    if holds {
                        this.arm_body(arm, pending.take(), merge)
                    } else {
                        this.nested_arms(rest, place, merge)
                    }
                })
            }
        }
    }

    fn arm_body(&mut self, arm: &Arm, pending: Pending, merge: &mut Merge) -> Flow {
        let value = self.dropping(|this| {
            match pending {
                Some((pattern, place)) => this.bind(pattern, place)?,
                None => this.record_matched(arm.pattern)?,
            }
            this.step_before(arm.body);
            this.eval_or(arm.body, merge.none)
        })?;
        self.deliver(merge, value)
    }
}

impl Merge {
    /// The value after the branches have joined. What they agreed on stays known.
    pub(super) fn finish(self) -> Flow<Val> {
        let mut value = self.result.ok_or(Stop::Diverged)?;
        for (part, agreed) in value.parts.iter_mut().zip(self.agreed) {
            *part = agreed.unwrap_or(*part);
        }
        Ok(value)
    }
}
