//! Backward slices: some statements of a body, with all that decide whether and how they run.

use rustc_hash::FxHashSet;

use crate::ir::{Inst, Kernel, Label, Reg, RegionId, Stmt, walk};

#[derive(Debug)]
pub struct Slice<'a> {
    /// In program order.
    pub insts: Vec<&'a Inst>,
    /// The registers that they read.
    pub regs: FxHashSet<Reg>,
}

impl<'a> Slice<'a> {
    /// Starts from the ways out of the loop with this body, and from what `also` picks.
    pub fn of_loop(kernel: &Kernel, body: &'a [Inst], also: impl Fn(&Stmt) -> bool) -> Self {
        let is_root = |inst: &Inst| inst.stmt == Stmt::Return || also(&inst.stmt);
        Self::of(kernel, body, &is_root, &|_| true)
    }

    /// Starts from the roots, and from each `Break` that leaves `body`. It takes in the operands
    /// only of the statements that it `follows`.
    pub fn of(
        kernel: &Kernel,
        body: &'a [Inst],
        is_root: &dyn Fn(&Inst) -> bool,
        follows: &dyn Fn(&Inst) -> bool,
    ) -> Self {
        let (members, regs, loaded, scopes) = Default::default();
        let mut pass = Pass { kernel, is_root, follows, members, regs, loaded, scopes, passed: 0 };
        loop {
            let known = pass.members.len();
            pass.body(body);
            if pass.members.len() == known {
                break;
            }
        }
        let mut insts = Vec::new();
        walk(body, &mut |inst| insts.extend(pass.has(inst).then_some(inst)));
        Self { insts, regs: pass.regs }
    }
}

/// Walks backwards.
struct Pass<'a> {
    kernel: &'a Kernel,
    is_root: &'a dyn Fn(&Inst) -> bool,
    follows: &'a dyn Fn(&Inst) -> bool,
    members: FxHashSet<*const Inst>,
    regs: FxHashSet<Reg>,
    /// The regions that members load from.
    loaded: FxHashSet<RegionId>,
    scopes: Vec<Scope>,
    /// Counts the members that the walk has come by.
    passed: usize,
}

/// A block or a loop around the current statement.
struct Scope {
    label: Label,
    passed_at_end: usize,
    /// It is a loop in the slice, so every way out of it matters.
    repeats_members: bool,
}

impl Pass<'_> {
    fn has(&self, inst: &Inst) -> bool {
        self.members.contains(&std::ptr::from_ref(inst))
    }

    fn body(&mut self, body: &[Inst]) {
        for inst in body.iter().rev() {
            let (depth, passed_at_end) = (self.scopes.len(), self.passed);
            if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } = inst.stmt {
                let repeats_members = matches!(inst.stmt, Stmt::Loop { .. }) && self.has(inst);
                self.scopes.push(Scope { label, passed_at_end, repeats_members });
            }
            inst.stmt.bodies().for_each(|inner| self.body(inner));
            self.scopes.truncate(depth);
            if self.passed > passed_at_end || (self.is_root)(inst) || self.is_needed(&inst.stmt) {
                self.take(inst);
            }
        }
    }

    fn is_needed(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Break(label, _) => {
                let target = self.scopes.iter().rposition(|scope| scope.label == *label);
                target.is_none_or(|target| {
                    self.passed > self.scopes[target].passed_at_end
                        || self.scopes[target..].iter().any(|scope| scope.repeats_members)
                })
            }
            Stmt::Store { access, .. } | Stmt::Atomic { access, .. }
                if self.loaded.contains(&self.kernel.behind(access.address.region)) =>
            {
                true
            }
            _ => stmt.dsts().any(|dst| self.regs.contains(dst)),
        }
    }

    fn take(&mut self, inst: &Inst) {
        self.passed += 1;
        if self.members.insert(inst) && (self.follows)(inst) {
            inst.stmt.operands(|operand| self.regs.extend(operand.as_reg()));
            if let Stmt::Load { access, .. } = &inst.stmt {
                self.loaded.insert(self.kernel.behind(access.address.region));
            }
        }
    }
}
