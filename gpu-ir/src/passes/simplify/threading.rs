//! Jump threading: a thread that is bound to leave at the next guard leaves at once.
//!
//! This is what melts iterators. An adaptor says that it has ended by a flag, by a `None` or by
//! moving its position to the end, and the loop finds that out later. Once the jump is threaded, the
//! threads that stay have no such case, and the position is a plain counter.
//!
//! Only jumps are moved, and only past operations without effects. So no statement that threads
//! must run together is ever copied.

use smallvec::SmallVec;

use super::Simplifier;
use crate::analysis::Guard;
use crate::ir::{Body, Head, Inst, Label, Op, Operand, Reg, Scalar, Stmt, fold};

/// How many statements a jump looks ahead.
const FARTHEST: usize = 12;

/// What comes after a block, up to its last guard within reach.
pub(super) struct Continuation {
    results: Vec<Reg>,
    code: Body,
}

/// The operations and guards with which a body starts, up to the last of those guards.
fn leading_guards(body: &[Inst]) -> &[Inst] {
    let is_guard = |inst: &Inst| Guard::of(&inst.stmt).is_some();
    let is_simple = |inst: &&Inst| matches!(inst.stmt, Stmt::Assign { .. }) || is_guard(inst);
    let simple = &body[..body.iter().take(FARTHEST).take_while(is_simple).count()];
    &simple[..simple.iter().rposition(is_guard).map_or(0, |last| last + 1)]
}

impl Simplifier<'_> {
    pub(super) fn note_continuation(&mut self, label: Label, results: &[Reg], rest: &[Inst]) {
        let code = leading_guards(rest);
        if !results.is_empty() && !code.is_empty() {
            let continuation = Continuation { results: results.to_vec(), code: code.to_vec() };
            self.continuations.insert(label, continuation);
        }
    }

    /// The jump that does what one to the end of this block would come to.
    pub(super) fn thread(&self, mut label: Label, mut values: Vec<Operand>) -> Stmt {
        while let Some(Continuation { results, code }) = self.continuations.get(&label)
            && let Some(exit) = self.exit_taken(code, results.iter().copied().zip(values.clone()))
            && let Stmt::Break(farther, brought) = exit.stmt
        {
            (label, values) = (farther, brought);
        }
        Stmt::Break(label, values)
    }

    /// For a way into a loop's body, on which its carried registers get `values`: guards for the
    /// conditions under which the iteration would leave at once. The values then assume they passed.
    pub(super) fn thread_into_loop(
        &mut self,
        head: &Head,
        body: &[Inst],
        values: &mut [Operand],
    ) -> Body {
        let (code, mut guards) = (leading_guards(body), Body::new());
        for at in 0..if code.is_empty() { 0 } else { values.len() } {
            let value = self.resolve(values[at]);
            let cond = match self.op(value) {
                Some(&Op::Select(cond, ..)) => cond,
                _ if self.kernel.ty(value) == Scalar::Bool => value,
                _ => continue,
            };
            for holds in [true, false] {
                if self.truth(cond).is_some() {
                    break;
                }
                let exit = self.scoped(|this| {
                    this.assume(cond, holds);
                    let regs = head.carried.iter().map(|carried| carried.reg);
                    this.exit_taken(code, regs.zip(values.iter().map(|&it| this.resolve(it))))
                });
                let Some(exit) = exit else { continue };
                let (site, mut arms) = (exit.site, [Body::new(), Body::new()]);
                arms[usize::from(!holds)].push(exit);
                let [then, otherwise] = arms;
                guards.push(Inst { site, stmt: Stmt::If { cond, then, otherwise } });
                self.assume(cond, !holds);
            }
        }
        values.iter_mut().for_each(|value| *value = self.resolve(*value));
        guards
    }

    /// The `Break` by which a thread surely leaves some code, if its registers start out as `given`.
    fn exit_taken(
        &self,
        code: &[Inst],
        given: impl Iterator<Item = (Reg, Operand)>,
    ) -> Option<Inst> {
        // A register of the code itself that is not known stands for nothing here.
        let mut known: SmallVec<[(Reg, Option<Operand>); 16]> =
            given.map(|(reg, value)| (reg, Some(value))).collect();
        let value = |known: &[(Reg, Option<Operand>)], operand: Operand| {
            let own = known.iter().find(|(reg, _)| operand == (*reg).into());
            own.map_or(Some(self.resolve(operand)), |(_, value)| *value)
        };
        for inst in code {
            if let Stmt::Assign { dst, op } = &inst.stmt {
                known.push((*dst, self.foresee(op, self.kernel.ty(*dst), |it| value(&known, it))));
            } else if let Some(guard) = Guard::of(&inst.stmt)
                && value(&known, guard.cond)?.as_bits()? == u64::from(guard.leaves_if)
            {
                let values = guard.values.iter().map(|&it| value(&known, it));
                let stmt = Stmt::Break(guard.label, values.collect::<Option<_>>()?);
                return Some(Inst { site: inst.site, stmt });
            }
        }
        None
    }

    /// The result of an operation, if what is known of its operands settles it.
    fn foresee(
        &self,
        op: &Op,
        ty: Scalar,
        value: impl Fn(Operand) -> Option<Operand>,
    ) -> Option<Operand> {
        let (mut op, mut unknown) = (op.clone(), SmallVec::<[Operand; 3]>::new());
        op.operands_mut(|operand| match value(*operand) {
            Some(known) => *operand = known,
            None => unknown.push(*operand),
        });
        // The register of an unknown value may also hold the last iteration's, so none but a
        // constant operand may settle the result beside it.
        let mut regs = 0;
        op.operands(|operand| regs += usize::from(operand.as_reg().is_some()));
        let is_sound = unknown.is_empty() || regs == 1;
        fold(&self.kernel.regs, ty, &op).filter(|it| is_sound && !unknown.contains(it))
    }
}
