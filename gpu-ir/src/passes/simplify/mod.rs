//! Carries constants and copies forward in SSA form, and folds what then is known: operations,
//! addresses, checks, branches, and jumps that lead to a test which they settle.

mod blocks;
mod operations;
mod threading;

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{diverges, only_leaves};
use crate::ir::{
    Binary, Body, Carried, Compare, FaultKind, Head, Inst, Kernel, Label, Op, Operand, Reg, Scalar,
    SiteId, Stmt, Unary, cannot_overflow,
};

/// Which branches that only choose values may become operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches {
    /// Only those of `&&` and `||`, and those on a flag that a loop carries, as iterators have. The
    /// tools then see the branches that the user wrote.
    Keep,
    /// All short ones.
    Select,
}

/// One walk. What it leaves unused is for [`remove_dead`](super::remove_dead), after which another
/// may find more.
pub fn simplify(kernel: &mut Kernel, branches: Branches) {
    let (body, count) = (mem::take(&mut kernel.body), kernel.regs.len());
    let mut simplifier = Simplifier {
        kernel,
        branches,
        replaced: vec![None; count],
        ops: vec![None; count],
        truths: vec![None; count],
        assumed: Vec::new(),
        continuations: FxHashMap::default(),
        flags: FxHashSet::default(),
    };
    kernel.body = simplifier.nested(body, None);
}

struct Simplifier<'a> {
    kernel: &'a mut Kernel,
    branches: Branches,
    /// For each register, the value that stands for it from now on.
    replaced: Vec<Option<Operand>>,
    ops: Vec<Option<Op>>,
    /// The `Bool`s whose value the branches around this point have settled, and those in order.
    truths: Vec<Option<bool>>,
    assumed: Vec<Reg>,
    continuations: FxHashMap<Label, threading::Continuation>,
    /// The `Bool`s that loops carry.
    flags: FxHashSet<Operand>,
}

impl Simplifier<'_> {
    fn op(&self, value: Operand) -> Option<&Op> {
        self.ops.get(value.as_reg()?.index())?.as_ref()
    }

    fn truth(&self, cond: Operand) -> Option<bool> {
        match cond {
            Operand::Reg(reg) => self.truths.get(reg.index()).copied().flatten(),
            Operand::Const(value) => Some(value.bits != 0),
        }
    }

    /// The plainest way to say a value here.
    fn resolve(&self, mut value: Operand) -> Operand {
        while let Operand::Reg(reg) = value {
            value = match (self.replaced.get(reg.index()), self.truth(value), self.op(value)) {
                (Some(&Some(other)), ..) => other,
                (_, Some(holds), _) => Operand::bool(holds),
                (_, _, Some(&Op::Select(cond, a, b))) => match self.truth(cond) {
                    Some(true) => a,
                    Some(false) => b,
                    None => break,
                },
                _ => break,
            };
        }
        value
    }

    /// A value without a name takes that of the variable that it stands for.
    fn replace(&mut self, reg: Reg, value: Operand) {
        if let Operand::Reg(source) = value
            && self.kernel.regs[source.index()].name.is_none()
        {
            self.kernel.regs[source.index()].name = self.kernel.regs[reg.index()].name.clone();
        }
        self.replaced[reg.index()] = Some(value);
    }

    fn assume(&mut self, cond: Operand, holds: bool) {
        let Some(reg) = cond.as_reg().filter(|_| self.truth(cond).is_none()) else { return };
        let Some(truth) = self.truths.get_mut(reg.index()) else { return };
        *truth = Some(holds);
        self.assumed.push(reg);
        match self.op(cond) {
            Some(&Op::Unary(Unary::Not, a)) => self.assume(a, !holds),
            Some(&Op::Binary(op @ (Binary::And | Binary::Or), a, b))
                if holds == (op == Binary::And) =>
            {
                self.assume(a, holds);
                self.assume(b, holds);
            }
            // One side has the other value, so this is the side that was taken.
            Some(&Op::Select(choice, a, b)) if a == Operand::bool(!holds) => {
                self.assume(choice, false);
                self.assume(b, holds);
            }
            Some(&Op::Select(choice, a, b)) if b == Operand::bool(!holds) => {
                self.assume(choice, true);
                self.assume(a, holds);
            }
            _ => {}
        }
    }

    /// Forgets afterwards what `inner` has assumed.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.assumed.len();
        let result = inner(self);
        self.assumed.drain(mark..).for_each(|reg| self.truths[reg.index()] = None);
        result
    }

    fn nested(&mut self, body: Body, given: Option<(Operand, bool)>) -> Body {
        self.scoped(|this| {
            if let Some((cond, holds)) = given {
                this.assume(cond, holds);
            }
            let mut out = Body::with_capacity(body.len());
            this.body(body, &mut out);
            out
        })
    }

    fn body(&mut self, body: Body, out: &mut Body) {
        let mut rest = body.into_iter();
        while let Some(Inst { site, stmt }) = rest.next().filter(|_| !diverges(out)) {
            match stmt {
                Stmt::If { cond, then, otherwise } => {
                    self.branch(site, cond, [then, otherwise], out)
                }
                Stmt::Block { label, results, body } => {
                    self.note_continuation(label, &results, rest.as_slice());
                    self.block(site, label, results, body, out);
                }
                Stmt::Loop { label, head, body } => self.repeat(site, label, head, body, out),
                simple => self.simple(site, simple, out),
            }
        }
    }

    fn simple(&mut self, site: SiteId, mut stmt: Stmt, out: &mut Body) {
        stmt.operands_mut(|operand| *operand = self.resolve(*operand));
        if let Some(access) = stmt.access_mut() {
            self.fold_address(&mut access.address);
        }
        match stmt {
            Stmt::Assign { dst, ref mut op } => {
                *op = self.reduce(op.clone(), self.kernel.ty(dst));
                if let Op::Copy(value) = *op {
                    return self.replace(dst, value);
                }
                self.ops[dst.index()] = Some(op.clone());
            }
            Stmt::Load { ref dsts, ref access } => {
                if let Some(values) = self.known_entries(dsts, &access.address) {
                    return dsts.iter().zip(values).for_each(|(&dst, it)| self.replace(dst, it));
                }
            }
            Stmt::Bounds { index, len, message } => match (index.as_bits(), len.as_bits()) {
                (Some(index), Some(len)) if index < len => return,
                (Some(_), Some(_)) | (_, Some(0)) => {
                    let kind = FaultKind::OutOfBounds;
                    stmt = Stmt::Fault { kind, message, values: vec![index, len] };
                }
                _ => {}
            },
            Stmt::CheckOverflow { op, a, b } if cannot_overflow(op, self.kernel.ty(a), a, b) => {
                return;
            }
            Stmt::Break(label, values) => stmt = self.thread(label, values),
            _ => {}
        }
        out.push(Inst { site, stmt });
    }

    fn branch(&mut self, site: SiteId, cond: Operand, mut arms: [Body; 2], out: &mut Body) {
        let mut cond = self.resolve(cond);
        if let Some(holds) = self.truth(cond) {
            return self.body(mem::take(&mut arms[usize::from(!holds)]), out);
        }
        if let Some(negated) = self.negation(cond) {
            cond = negated;
            arms.reverse();
        }
        let [then, otherwise] = arms;
        let mut then = self.nested(then, Some((cond, true)));
        let mut otherwise = self.nested(otherwise, Some((cond, false)));
        if diverges(&then) != diverges(&otherwise) {
            self.assume(cond, diverges(&otherwise));
        }
        // What follows a guard needs no branch around it.
        let mut rest = match (diverges(&then), diverges(&otherwise)) {
            (true, false) => mem::take(&mut otherwise),
            (false, true) if only_leaves(&otherwise) => mem::take(&mut then),
            _ => Body::new(),
        };
        if !then.is_empty() || !otherwise.is_empty() {
            out.push(Inst { site, stmt: Stmt::If { cond, then, otherwise } });
        }
        out.append(&mut rest);
    }

    /// What a condition that has no name is the opposite of.
    fn negation(&self, cond: Operand) -> Option<Operand> {
        let is_named = self.kernel.regs[cond.as_reg()?.index()].name.is_some();
        match *self.op(cond).filter(|_| !is_named)? {
            Op::Unary(Unary::Not, inner) => Some(inner),
            Op::Compare(Compare::Eq, inner, other) if other == Operand::bool(false) => Some(inner),
            _ => None,
        }
    }

    fn repeat(&mut self, site: SiteId, label: Label, mut head: Head, body: Body, out: &mut Body) {
        // A value that the loop only hands on is its first one throughout.
        head.carried.retain(|carried| {
            let first = self.resolve(carried.first);
            let is_fixed =
                carried.next == carried.reg.into() || self.resolve(carried.next) == first;
            if is_fixed {
                self.replace(carried.reg, first);
            }
            !is_fixed
        });
        let regs = head.carried.iter().map(|carried| Operand::from(carried.reg));
        self.flags.extend(regs.filter(|&reg| self.kernel.ty(reg) == Scalar::Bool));
        let mut inner = Body::with_capacity(body.len());
        self.scoped(|this| {
            this.body(body, &mut inner);
            if !diverges(&inner) {
                let mut nexts: Vec<_> = head.carried.iter().map(|it| it.next).collect();
                let exits = this.thread_into_loop(&head, &inner, &mut nexts);
                inner.extend(exits);
                head.carried.iter_mut().zip(nexts).for_each(|(it, next)| it.next = next);
            }
        });
        let mut firsts: Vec<_> = head.carried.iter().map(|it| it.first).collect();
        out.extend(self.thread_into_loop(&head, &inner, &mut firsts));
        head.carried.iter_mut().zip(firsts).for_each(|(it, first)| it.first = first);
        if diverges(&inner) {
            let start = |it: &Carried| Stmt::Assign { dst: it.reg, op: Op::Copy(it.first) };
            out.extend(head.carried.iter().map(|it| Inst { site, stmt: start(it) }));
            out.append(&mut inner);
        } else {
            out.push(Inst { site, stmt: Stmt::Loop { label, head, body: inner } });
        }
    }
}
