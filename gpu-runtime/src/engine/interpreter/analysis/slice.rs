//! Which parts of a loop decide something.

use rustc_hash::FxHashSet;

use crate::engine::interpreter::program::{Action, Pc, Program};
use crate::ir::{Reg, Space, Stmt};

/// Some steps of a loop, with all the steps of that loop that they depend on.
pub(super) struct Slice {
    pub steps: Vec<Pc>,
    /// The registers that they read.
    pub regs: FxHashSet<Reg>,
}

impl Slice {
    /// Starts from the ways out of the loop, and from the steps that `also` picks.
    pub fn of(program: &Program, index: usize, also: impl Fn(&Action) -> bool) -> Self {
        let range = program.loops[index].steps.clone();
        let mut marked = vec![false; range.len()];
        let (mut regs, mut loaded) = (FxHashSet::default(), FxHashSet::default());
        let mut busy_loops = FxHashSet::default();
        let mut grown = true;
        while std::mem::take(&mut grown) {
            let mut next_marked = Pc::MAX;
            for pc in range.clone().rev() {
                let step = &program.steps[pc];
                let needed = || match &step.action {
                    action if also(action) => true,
                    Action::Return => true,
                    Action::Branch { otherwise: to, .. } | Action::Jump { to, .. } => {
                        *to >= range.end || next_marked < *to
                    }
                    Action::Repeat(inner) => *inner != index && busy_loops.contains(inner),
                    Action::Do(Stmt::Store { access, .. } | Stmt::Atomic { access, .. })
                        if loaded.contains(&program.kernel.behind(access.address.region)) =>
                    {
                        true
                    }
                    _ => step.writes().any(|reg| regs.contains(&reg)),
                };
                if !marked[pc - range.start] && needed() {
                    marked[pc - range.start] = true;
                    grown = true;
                    step.reads(|reg| _ = regs.insert(reg));
                    busy_loops.extend(program.loops_around(pc));
                    if let Action::Do(Stmt::Load { access, .. }) = &step.action {
                        loaded.insert(program.kernel.behind(access.address.region));
                    }
                }
                if marked[pc - range.start] {
                    next_marked = pc;
                }
            }
        }
        Self { steps: range.clone().filter(|pc| marked[pc - range.start]).collect(), regs }
    }
}

/// What has to change, if memory does not, for a loop to do anything new. A count of attempts
/// that only matters after the loop is no part of it.
#[derive(Debug)]
pub(crate) struct LoopState {
    pub regs: Vec<Reg>,
    /// It reads memory that another block could write.
    pub sees_other_blocks: bool,
    /// It reads through an atomic, or races on purpose.
    pub polls: bool,
}

impl LoopState {
    pub fn of(program: &Program, index: usize) -> Self {
        let slice = Slice::of(program, index, |action| match action {
            Action::Do(stmt) => matches!(
                stmt,
                Stmt::Store { .. }
                    | Stmt::Atomic { .. }
                    | Stmt::Bounds { .. }
                    | Stmt::Fault { .. }
                    | Stmt::Barrier { .. }
                    | Stmt::Warp { .. }
                    | Stmt::Unit(_)
            ),
            action => matches!(action, Action::Repeat(_)),
        });
        let decisive = Slice::of(program, index, |_| false).steps;
        let global = |&pc: &Pc| {
            let kernel = &program.kernel;
            program.steps[pc].stmt().and_then(Stmt::access).is_some_and(|access| {
                let region = access.address.region;
                matches!(kernel.region(region).space, Space::Global { writable: true, .. })
                    || kernel.remote(region).is_some()
            })
        };
        Self {
            regs: slice.regs.into_iter().collect(),
            sees_other_blocks: slice.steps.iter().any(global),
            polls: decisive.iter().any(|&pc| polls(program, pc)),
        }
    }
}

/// Whether a step reads what another thread may be writing at that time, with the user's consent.
pub(super) fn polls(program: &Program, pc: Pc) -> bool {
    let volatile = || {
        program.region_at(pc).is_some_and(|region| {
            region.space.is_shared() || matches!(region.space, Space::Global { writable: true, .. })
        })
    };
    match program.steps[pc].stmt() {
        Some(Stmt::Atomic { dst, .. }) => program.is_read(*dst) && volatile(),
        Some(Stmt::Load { access, .. }) => access.allow_race && volatile(),
        _ => false,
    }
}
