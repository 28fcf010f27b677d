//! What keeps a loop going.

use rustc_hash::FxHashSet;

use crate::backend::interpreter::program::{Pc, Program, Step};
use crate::ir::analysis::Slice;
use crate::ir::{Inst, Reg, Space, Stmt, walk};

/// What has to change, if memory does not, for a loop to do anything new. A count of attempts
/// that only matters after the loop is no part of it.
#[derive(Debug)]
pub(crate) struct LoopState {
    pub regs: Vec<Reg>,
    /// It reads memory that another block could write.
    pub sees_other_blocks: bool,
}

impl LoopState {
    pub fn of(program: &Program, index: usize) -> Self {
        let kernel = &program.kernel;
        let slice = Slice::of_loop(kernel, body(program, index), |stmt| {
            matches!(
                stmt,
                Stmt::Store { .. }
                    | Stmt::Atomic { .. }
                    | Stmt::Bounds { .. }
                    | Stmt::Fault { .. }
                    | Stmt::Barrier { .. }
                    | Stmt::Warp { .. }
                    | Stmt::Unit(_)
                    | Stmt::Loop { .. }
            )
        });
        let mut accesses = slice.insts.iter().filter_map(|inst| inst.stmt.access());
        let sees_other_blocks = accesses.any(|access| {
            let region = access.address.region;
            matches!(kernel.region(region).space, Space::Global { writable: true, .. })
                || kernel.remote(region).is_some()
        });
        Self { regs: slice.regs.into_iter().collect(), sees_other_blocks }
    }
}

fn body(program: &Program, index: usize) -> &[Inst] {
    let mut found = &[][..];
    walk(&program.kernel.body, &mut |inst| match &inst.stmt {
        Stmt::Loop { label, body, .. } if *label == program.loops[index].label => found = body,
        _ => {}
    });
    found
}

/// Whether a load is all that keeps a loop going which does nothing else to memory.
pub(crate) fn spins(program: &Program, load: Pc) -> bool {
    let Some(access) = program.steps[load].stmt().and_then(Stmt::access) else { return false };
    program.loops_around(load).next().is_some_and(|index| {
        let steps = &program.steps[program.loops[index].steps.clone()];
        let mut indices = access.address.terms.iter().filter_map(|term| term.index.as_reg());
        let decisive = Slice::of_loop(&program.kernel, body(program, index), |_| false).insts;
        steps.iter().filter_map(Step::stmt).filter_map(Stmt::access).count() == 1
            && !indices.any(|reg| advances(program, index, reg))
            && decisive.iter().any(|inst| inst.stmt.access().is_some())
    })
}

/// Whether a register is computed from a value that one iteration hands to the next.
fn advances(program: &Program, index: usize, reg: Reg) -> bool {
    let steps = &program.loops[index].steps;
    let (mut pending, mut seen) = (vec![reg], FxHashSet::from_iter([reg]));
    while let Some(reg) = pending.pop() {
        let assigns = |step: &&Step| step.writes().any(|dst| dst == reg);
        for step in program.steps[steps.clone()].iter().filter(assigns) {
            if program.slots.life(reg).start < steps.start {
                return true;
            }
            step.reads(|operand| pending.extend(seen.insert(operand).then_some(operand)));
        }
    }
    false
}
