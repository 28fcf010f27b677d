//! Leaving a block or a function with a value: `break`, `return` and `?`.

use super::state::{Flow, JumpTarget, Lowerer, Merge, Val};
use crate::frontend::form::{Describe, Node, Ty};
use crate::ir::{Label, Unary};

impl Lowerer {
    /// A labelled block, or with no `number` a function's body.
    pub(super) fn with_target(
        &mut self,
        number: Option<u32>,
        none: Option<Label>,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let (exit, at) = (self.label(), self.frame.targets.len());
        self.frame.targets.push(JumpTarget {
            number,
            exit,
            next: None,
            merge: Merge { none, ..Merge::default() },
        });
        let end = self.labelled(exit, |this| {
            let value = body(this)?;
            this.deliver_to(at, value)
        });
        let target = self.frame.targets.pop();
        end?;
        self.expect(target)?.merge.finish()
    }

    fn deliver_to(&mut self, at: usize, mut value: Val) -> Flow {
        if let (None, Some(result)) = (self.frame.targets[at].number, self.frame.result.clone()) {
            value = self.coerce(value, &result)?;
        }
        let mut merge = std::mem::take(&mut self.frame.targets[at].merge);
        let delivered = self.deliver(&mut merge, value);
        self.frame.targets[at].merge = merge;
        delivered
    }

    pub(super) fn find_target(&self, number: Option<u32>) -> Option<usize> {
        self.frame.targets.iter().rposition(|target| target.number == number)
    }

    /// `break`, or with no `number`, `return`.
    pub(super) fn leave(&mut self, number: Option<u32>, value: Option<Node>) -> Flow<Val> {
        let at = self.find_target(number);
        let none = at.and_then(|at| self.frame.targets[at].merge.none);
        let value = value.map_or(Ok(Val::unit()), |value| self.eval_or(value, none))?;
        // Only the kernel's own frame has no target for `return`.
        let Some(at) = at else { return self.exit() };
        self.deliver_to(at, value)?;
        self.jump(self.frame.targets[at].exit)
    }

    /// In an `Option` and a `Result` alike, the tag says "go on" and the failure's fields follow it.
    pub(super) fn question_mark(&mut self, tried: Node, conversion: Option<Describe>) -> Flow<Val> {
        let at = self.expect(self.find_target(None))?;
        let JumpTarget { exit, merge: Merge { none, .. }, .. } = self.frame.targets[at];
        let value = self.eval_or(tried, none)?;
        let success = |ty: &Ty| ty.adt()?.fields().last().cloned();
        let kept = self.expect(success(&value.ty))?;
        let has_failed = self.ir.unary(Unary::Not, value.parts[0]);
        self.when(has_failed, |this| {
            let mut result = this.zero(this.expect(this.frame.result.clone())?)?;
            let mut failure = value.parts[1..kept.leaf].to_vec();
            if let Some(conversion) = conversion {
                let error = this.expect(value.field("0"))?;
                failure = this.call(conversion, vec![error], None)?.parts;
            }
            let end = this
                .expect(success(&result.ty).filter(|field| field.leaf == 1 + failure.len()))?
                .leaf;
            result.parts[1..end].copy_from_slice(&failure);
            this.deliver_to(at, result)?;
            this.jump(exit)
        })?;
        Ok(value.part(&kept.ty, kept.leaf))
    }
}
