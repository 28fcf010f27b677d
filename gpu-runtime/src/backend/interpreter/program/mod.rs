//! A kernel flattened into a list of steps.
//!
//! Steps stand in the order of the source, and only the last step of a loop jumps backwards. So
//! if the lanes with the lowest position always run first, `then` runs before `else`, and lanes
//! meet again at the end of each construct.

mod decode;
mod flatten;
mod slots;

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

pub(super) use decode::{Decoded, Function, Input, Kind, Load, Rare};
pub(super) use slots::Slots;

use super::analysis::{self, LoopState, Steering};
use crate::Dim3;
use crate::ir::analysis::Polls;
use crate::ir::{Kernel, Label, Operand, Reach, Reg, Region, Scalar, SiteId, Space, Stmt, UnitOp};
use crate::launch::cache;

/// The position of a step.
pub(crate) type Pc = usize;

#[derive(Debug)]
pub(crate) struct Program {
    pub kernel: Arc<Kernel>,
    pub steps: Vec<Step>,
    /// For each step.
    pub(super) decoded: Vec<Decoded>,
    pub(super) loops: Vec<Loop>,
    pub(super) polls: Polls,
    pub(super) slots: Slots,
    pub(super) has_barrier: bool,
    pub(super) has_grid_barrier: bool,
    /// The order of blocks could show in the results of a kernel that has no race.
    pub order_matters: bool,
    steering: OnceLock<Steering>,
    /// For each block shape, why the lanes cannot run in lockstep.
    pub(super) verdicts: Mutex<FxHashMap<Dim3, Option<analysis::Obstacle>>>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub site: SiteId,
    pub action: Action,
    /// The type of the value that it moves, or else of its first operand.
    pub ty: Scalar,
    /// It does the work of a unit, which other steps describe.
    pub stands_in: bool,
    /// Roughly how long it takes, which paces the block's pauses.
    pub(super) cost: u8,
    /// The innermost loop that holds it.
    pub(super) inside: Option<usize>,
    /// Lanes that wait further on do not need the old value of its destinations.
    pub(super) exclusive: bool,
    /// If it is the last of some steps that the same lanes run without a break, the first of them.
    pub(super) ends_stretch: Option<Pc>,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Any statement but `If`, `Loop`, `Block`, `Break` and `Return`.
    Do(Stmt),
    /// Lanes whose condition is false go to `otherwise`. Both arms end at `join`.
    Branch {
        cond: Operand,
        otherwise: Pc,
        join: Pc,
    },
    /// Leaves the construct that starts at `from`.
    Jump {
        from: Pc,
        to: Pc,
    },
    /// Comes just before this loop.
    Enter(usize),
    /// The last step of this loop.
    Repeat(usize),
    Return,
    /// The end of the kernel.
    End,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub site: SiteId,
    pub label: Label,
    pub steps: Range<Pc>,
    pub parent: Option<usize>,
    /// The number of loops around it.
    pub depth: usize,
    /// It holds a barrier or a step of a tensor core, so threads count their iterations.
    pub counted: bool,
    state: OnceLock<LoopState>,
}

impl Program {
    /// Flattens a kernel, unless the cache has its program.
    pub fn of(kernel: &Arc<Kernel>) -> Arc<Self> {
        cache::get(kernel, (), || Arc::new(Self::new(kernel)))
    }

    fn new(kernel: &Arc<Kernel>) -> Self {
        let mut flat = flatten::flatten(kernel);
        let slots = Slots::assign(kernel, &mut flat);
        let mut program = Self {
            kernel: kernel.clone(),
            has_barrier: flat.steps.iter().any(Step::is_barrier),
            has_grid_barrier: kernel.grid_barrier().is_some(),
            decoded: flat.steps.iter().map(|step| decode::decode(kernel, &slots, step)).collect(),
            steps: flat.steps,
            loops: flat.loops,
            polls: Polls::of(kernel),
            slots,
            order_matters: false,
            steering: OnceLock::new(),
            verdicts: Mutex::default(),
        };
        program.order_matters = analysis::order_matters(&program);
        program.mark_stretches();
        program.mark_stand_ins();
        program
    }

    fn mark_stand_ins(&mut self) {
        let is = |step: &Step, op| matches!(step.stmt(), Some(Stmt::Unit(call)) if call.op == op);
        let mut pending: Vec<Pc> =
            (0..self.steps.len()).filter(|&pc| is(&self.steps[pc], UnitOp::StandIn)).collect();
        while let Some(pc) = pending.pop() {
            let was_marked = std::mem::replace(&mut self.steps[pc].stands_in, true);
            if !was_marked && !is(&self.steps[pc], UnitOp::Resume) {
                pending.extend(self.successors(pc));
            }
        }
    }

    fn mark_stretches(&mut self) {
        let mut joined = vec![false; self.steps.len() + 1];
        for step in &self.steps {
            step.target().into_iter().for_each(|target| joined[target] = true);
            if let Action::Branch { join, .. } = step.action {
                joined[join] = true;
            }
        }
        let mut first = 0;
        for (pc, step) in self.steps.iter_mut().enumerate() {
            use Stmt::{Assign, Atomic, Bounds, Load, Store};
            let goes_on = matches!(
                step.stmt(),
                Some(Assign { .. } | Bounds { .. } | Load { .. } | Store { .. } | Atomic { .. })
            );
            if !goes_on || joined[pc + 1] {
                step.ends_stretch = Some(std::mem::replace(&mut first, pc + 1));
            }
        }
    }

    pub fn steering(&self) -> &Steering {
        self.steering.get_or_init(|| Steering::of(self))
    }

    /// The bytes of a block's static shared memory and of its threads' locals.
    pub fn own_bytes(&self, threads: usize) -> usize {
        let [shared, local] = [Space::Shared, Space::Local].map(|it| self.kernel.layout(&it).1);
        shared.saturating_add(local.saturating_mul(threads))
    }

    /// The bytes of one thread's registers.
    pub fn register_bytes(&self) -> usize {
        8 * self.slots.count
    }

    /// Whether a step is in a loop.
    pub fn repeats(&self, pc: Pc) -> bool {
        self.steps[pc].inside.is_some()
    }

    /// Whether anything reads the register.
    pub fn is_read(&self, reg: Reg) -> bool {
        self.slots.is_read(reg)
    }

    /// The region that a step accesses.
    pub fn region_at(&self, pc: Pc) -> Option<&Region> {
        Some(self.kernel.region(self.steps[pc].stmt()?.access()?.address.region))
    }

    /// The steps from a branch to where all its ways meet again, if they only compute values.
    pub fn pure_choice(&self, branch: Pc) -> Option<Range<Pc>> {
        let (mut pc, mut end) = (branch, branch + 1);
        while pc < end {
            let step = &self.steps[pc];
            let pure = match &step.action {
                Action::Do(Stmt::Load { .. }) => self.region_at(pc)?.space.is_constant(),
                Action::Do(stmt) => {
                    matches!(
                        stmt,
                        Stmt::Assign { .. } | Stmt::CheckOverflow { .. } | Stmt::Step { .. }
                    )
                }
                Action::Repeat(index) => self.loops[*index].steps.start > branch,
                action => !matches!(action, Action::Return | Action::End),
            };
            (pc, end) = (pure.then_some(pc + 1)?, end.max(step.target().unwrap_or(end)));
        }
        Some(branch..end)
    }

    /// Whether two steps are in one loop, with a barrier between them that no branch goes around.
    pub fn has_barrier_within_round(&self, first: Pc, second: Pc) -> bool {
        let is_skipped = |barrier: Pc| {
            let skips = |step: &Step| matches!(step.action, Action::Branch { join, .. } if (barrier + 1..=second).contains(&join));
            self.steps[first..barrier].iter().any(skips)
        };
        self.loops_around(first).any(|index| self.loops[index].steps.contains(&second))
            && (first..second).any(|pc| self.steps[pc].is_barrier() && !is_skipped(pc))
    }

    /// Whether a load waits, in a loop of its own, for its cell to change.
    pub fn spins(&self, load: Pc) -> bool {
        analysis::spins(self, load)
    }

    /// The loops around a step, the innermost first.
    pub(super) fn loops_around(&self, pc: Pc) -> impl Iterator<Item = usize> {
        std::iter::successors(self.steps[pc].inside, |&index| self.loops[index].parent)
    }

    pub(super) fn loop_state(&self, index: usize) -> &LoopState {
        self.loops[index].state.get_or_init(|| LoopState::of(self, index))
    }

    /// The steps that a thread can run next.
    pub fn successors(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let next = match self.steps[pc].action {
            Action::Do(_) | Action::Enter(_) => [Some(pc + 1), None],
            Action::Branch { otherwise, .. } => [Some(pc + 1), Some(otherwise)],
            Action::Jump { to, .. } => [Some(to), None],
            Action::Repeat(index) => [Some(self.loops[index].steps.start), None],
            Action::Return | Action::End => [None, None],
        };
        next.into_iter().flatten()
    }

    /// Which steps a thread can get to from `start`, if it passes only those that are `open`.
    pub(super) fn reachable(&self, start: Pc, open: impl Fn(Pc) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.steps.len()];
        let mut pending = vec![start];
        while let Some(pc) = pending.pop() {
            if !std::mem::replace(&mut reached[pc], true) && open(pc) {
                pending.extend(self.successors(pc));
            }
        }
        reached
    }

    /// Whether `later` can follow `earlier` in one iteration of the loops that hold both.
    pub(super) fn leads_to(&self, earlier: Pc, later: Pc) -> bool {
        let open = |pc: Pc| match self.steps[pc].action {
            Action::Repeat(index) => !self.loops[index].steps.contains(&later),
            _ => true,
        };
        earlier < later && self.reachable(earlier, open)[later]
    }
}

impl Step {
    pub fn stmt(&self) -> Option<&Stmt> {
        match &self.action {
            Action::Do(stmt) => Some(stmt),
            _ => None,
        }
    }

    pub(super) fn is_barrier(&self) -> bool {
        self.reach().is_some()
    }

    pub(super) fn needs_whole_warp(&self) -> bool {
        matches!(self.stmt(), Some(Stmt::Unit(call)) if call.op.needs_whole_warp())
    }

    /// That of a barrier.
    pub fn reach(&self) -> Option<Reach> {
        if let Action::Do(Stmt::Barrier { reach, .. }) = self.action { Some(reach) } else { None }
    }

    /// Where it may jump forwards to.
    pub(super) fn target(&self) -> Option<Pc> {
        match self.action {
            Action::Branch { otherwise: to, .. } | Action::Jump { to, .. } => Some(to),
            _ => None,
        }
    }

    /// Visits the registers that it reads.
    pub fn reads(&self, mut visit: impl FnMut(Reg)) {
        let mut visit = |operand: &Operand| operand.as_reg().into_iter().for_each(&mut visit);
        match &self.action {
            Action::Do(stmt) => stmt.operands(visit),
            Action::Branch { cond, .. } => visit(cond),
            _ => {}
        }
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> {
        self.stmt().into_iter().flat_map(Stmt::dsts).copied()
    }
}
