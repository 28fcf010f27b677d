//! What the absence of a thread can do to the others.
//!
//! A thread that fails leaves the kernel. The hardware stops waiting for it at barriers and warp
//! operations, but the others then go on with values that it never provided. They may loop for
//! ever, or fail in turn. So loops that depend on other threads look now and then whether to give
//! up, and threads count their meetings, which puts a cause before its consequences.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::ir::analysis::Polls;
use crate::ir::{
    DeclaredEffects, Inst, Kernel, Label, Reach, Reg, RegionId, Space, Stmt, UnitCall, UnitOp,
    contains, walk,
};

#[derive(Debug, Default)]
pub(in crate::cuda) struct Waiting {
    /// The loops that must look whether to give up.
    pub polling: FxHashSet<Label>,
    pub can_leave_early: bool,
    /// Barriers of a cluster or the grid.
    pub count_meetings: bool,
    pub count_barriers: bool,
    pub count_warp_operations: bool,
    /// The kernel has a fence, so whatever an atomic reads may announce other threads' writes.
    pub fences: bool,
}

impl Waiting {
    pub fn of(kernel: &Kernel) -> Self {
        let has = |test: fn(&Stmt) -> bool| contains(&kernel.body, &test);
        let fails = has(is_check);
        let barriers = has(|stmt| matches!(stmt, Stmt::Barrier { .. }));
        let warp_operations = has(|stmt| matches!(stmt, Stmt::Warp { .. }));
        let can_be_missed = fails && (barriers || warp_operations || has(is_atomic));

        let (taint, polls) = (Taint::of(kernel), Polls::of(kernel));
        let mut polling = FxHashSet::default();
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Loop { label, body, .. } = &inst.stmt {
                let mut exits = Exits::default();
                exits.find(&taint, body, &mut Vec::new(), false);
                // C++ lets a compiler assume that a loop without effects ends.
                let endless = !exits.foreign && !exits.own;
                if polls.contains(*label) || endless || (can_be_missed && !exits.own) {
                    polling.insert(*label);
                }
            }
        });
        // The hardware's named barriers would wait for ever for a thread that has left.
        let mut named = FxHashSet::default();
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Loop { label, body, .. } = &inst.stmt
                && body
                    .iter()
                    .any(|it| matches!(&it.stmt, Stmt::Unit(call) if call.op == UnitOp::NamedTest))
            {
                named.insert(*label);
            }
        });
        if !fails && polling.is_subset(&named) {
            polling.clear();
        }
        Self {
            can_leave_early: fails || !polling.is_empty(),
            polling,
            count_meetings: fails
                && has(|it| {
                    matches!(it, Stmt::Barrier { reach: Reach::Cluster | Reach::Grid, .. })
                }),
            count_barriers: fails && barriers,
            count_warp_operations: warp_operations && taint.reaches_check,
            fences: has(|stmt| matches!(stmt, Stmt::Fence(_))),
        }
    }
}

fn is_check(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Bounds { .. } | Stmt::Fault { .. })
}

fn is_atomic(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Atomic { .. }) || matches!(stmt, Stmt::Unit(call) if call.op.is_poll())
}

/// The ways out of one loop.
#[derive(Default)]
struct Exits {
    /// One that depends on other threads.
    foreign: bool,
    /// One that does not.
    own: bool,
}

impl Exits {
    fn find(&mut self, taint: &Taint<'_>, body: &[Inst], inner: &mut Vec<Label>, foreign: bool) {
        for Inst { stmt, .. } in body {
            match stmt {
                Stmt::Break(label, _) if inner.contains(label) => {}
                Stmt::Break(..) | Stmt::Return if foreign => self.foreign = true,
                Stmt::Break(..) | Stmt::Return => self.own = true,
                Stmt::Loop { label, body, .. } | Stmt::Block { label, body, .. } => {
                    inner.push(*label);
                    self.find(taint, body, inner, foreign);
                    inner.pop();
                }
                _ => {
                    let foreign = foreign || taint.is_read_by(stmt);
                    stmt.bodies().for_each(|arm| self.find(taint, arm, inner, foreign));
                }
            }
        }
    }
}

/// The values that depend on what other threads did.
struct Taint<'a> {
    kernel: &'a Kernel,
    /// For each register, the numbers of the statements from its first mention to its last.
    spans: Vec<Option<Range<usize>>>,
    regs: FxHashSet<Reg>,
    locals: FxHashSet<RegionId>,
    reaches_check: bool,
}

impl<'a> Taint<'a> {
    fn of(kernel: &'a Kernel) -> Self {
        let (mut spans, mut at) = (vec![None; kernel.regs.len()], 0);
        walk(&kernel.body, &mut |inst| {
            let mut extend = |reg: Reg| spans[reg.index()].get_or_insert(at..at).end = at + 1;
            inst.stmt.reads(&mut extend);
            inst.stmt.dsts().copied().for_each(extend);
            at += 1;
        });
        let (regs, locals) = Default::default();
        let mut taint = Self { kernel, spans, regs, locals, reaches_check: false };
        loop {
            let known = taint.regs.len() + taint.locals.len();
            taint.spread(&kernel.body, &mut 0, None);
            if taint.regs.len() + taint.locals.len() == known {
                return taint;
            }
        }
    }

    fn is_read_by(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        stmt.reads(|reg| found |= self.regs.contains(&reg));
        found
    }

    fn is_source(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Atomic { .. } | Stmt::Warp { .. } | Stmt::Barrier { .. } => true,
            Stmt::Unit(UnitCall { op: UnitOp::Assembly(assembly), .. }) => {
                assembly.declared != DeclaredEffects::NONE
            }
            Stmt::Unit(call) => call.op.needs_whole_warp() || is_atomic(stmt),
            Stmt::Load { access, .. } => match self.kernel.region(access.address.region).space {
                Space::Global { writable, .. } => writable,
                Space::Shared | Space::DynamicShared | Space::Remote { .. } => true,
                Space::Local => self.locals.contains(&access.address.region),
                Space::Table(_) | Space::Parameter { .. } => false,
            },
            _ => false,
        }
    }

    /// `branch` has the statements of the innermost tainted `If` around `body`. Its condition
    /// taints only what outlives it, so that a counted loop inside stays a counted loop.
    fn spread(&mut self, body: &[Inst], at: &mut usize, branch: Option<&Range<usize>>) {
        for inst in body {
            let stmt = &inst.stmt;
            let tainted = self.is_source(stmt) || self.is_read_by(stmt);
            for &reg in stmt.dsts() {
                let outlives =
                    (branch.zip(self.spans[reg.index()].as_ref())).is_some_and(|(branch, span)| {
                        span.start < branch.start || span.end > branch.end
                    });
                if tainted || outlives {
                    self.regs.insert(reg);
                }
            }
            if tainted || branch.is_some() {
                self.reaches_check |= is_check(stmt);
                self.locals.extend(stmt.access().map(|access| access.address.region));
            }
            let mut own = *at..*at;
            if tainted {
                walk(std::slice::from_ref(inst), &mut |_| own.end += 1);
            }
            *at += 1;
            for inner in stmt.bodies() {
                self.spread(inner, at, if tainted { Some(&own) } else { branch });
            }
        }
    }
}
