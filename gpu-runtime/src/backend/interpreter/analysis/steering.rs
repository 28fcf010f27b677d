//! Where the order of atomics can show, and whether it decides what a kernel does.

use rustc_hash::FxHashSet;

use crate::backend::interpreter::program::{Action, Pc, Program, Step};
use crate::ir::{AtomicOp, Reg, RegionId, Space, Stmt, WarpOp};

#[derive(Debug, Default)]
pub(crate) struct Steering {
    /// The order of atomics can decide a branch, an address, an overflow, or what a fence hands over.
    pub steers: bool,
    /// The *switch points*: the atomics whose order can show, and then the fences too. Rising.
    pub points: Vec<Pc>,
    /// For each region, whether an atomic may read an older value there. That takes a history of
    /// each cell, which a racing plain write or another block's name for it would spoil.
    pub(in crate::backend::interpreter) may_be_stale: Vec<bool>,
    /// For each region, whether an atomic reads it and the result is used.
    pub(in crate::backend::interpreter) is_read: Vec<bool>,
    /// For each region, the sizes in bytes of its atomics, which are powers of two, as a mask.
    pub(in crate::backend::interpreter) widths: Vec<usize>,
    /// For each region, whether the kernel only writes it, as it does a count of retries.
    pub(in crate::backend::interpreter) is_ignored: Vec<bool>,
    /// The kernel asks which lanes are active, so it could tell that they have parted.
    pub(in crate::backend::interpreter) sees_lanes: bool,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    is_read: bool,
    /// What it ends up holding depends on which atomic came last.
    keeps_last: bool,
    /// The library keeps the state of a barrier in it.
    serves_unit: bool,
    allows_race: bool,
    is_loaded: bool,
    widths: usize,
}

impl Steering {
    pub fn of(program: &Program) -> Self {
        let kernel = &program.kernel;
        let uses = uses(program);
        let is_contended = |region: RegionId| {
            let Uses { is_read, keeps_last, serves_unit, .. } = uses[kernel.behind(region).index()];
            (is_read || keeps_last) && !serves_unit
        };
        let is_contest = |step: &Step| matches!(step.stmt(), Some(Stmt::Atomic { access, .. }) if is_contended(access.address.region));
        if !program.steps.iter().any(is_contest) {
            return Self::default();
        }
        let is_point = |step: &Step| {
            is_contest(step) || !step.stands_in && matches!(step.stmt(), Some(Stmt::Fence(_)))
        };
        let points =
            Vec::from_iter((0..program.steps.len()).filter(|&pc| is_point(&program.steps[pc])));
        let regions = || (0..kernel.regions.len() as u32).map(RegionId);
        let may_be_stale = regions().map(|region| {
            let Uses { is_read, serves_unit, allows_race, .. } = uses[region.index()];
            is_read && !serves_unit && !allows_race && kernel.remote(region).is_none()
        });
        let sees_lanes = program
            .steps
            .iter()
            .any(|step| matches!(step.stmt(), Some(Stmt::Warp { op: WarpOp::ActiveMask, .. })));
        let hands_over = uses.iter().any(|it| it.is_read && !it.serves_unit)
            && points.iter().any(|&pc| matches!(program.steps[pc].stmt(), Some(Stmt::Fence(_))));
        let behind = || regions().map(|region| uses[kernel.behind(region).index()]);
        let mut taint = Taint::default();
        taint.regs.extend(points.iter().flat_map(|&pc| program.steps[pc].writes()));
        taint
            .regions
            .extend(regions().filter(|&it| is_contended(it) && uses[it.index()].keeps_last));
        Self {
            steers: hands_over || taint.reaches_course(program),
            points,
            may_be_stale: may_be_stale.collect(),
            is_read: behind().map(|it| it.is_read).collect(),
            widths: behind().map(|it| it.widths).collect(),
            is_ignored: behind().map(|it| it.widths != 0 && !it.is_read && !it.is_loaded).collect(),
            sees_lanes,
        }
    }

    /// The number of a step among the switch points.
    pub fn point(&self, pc: Pc) -> Option<usize> {
        self.points.binary_search(&pc).ok()
    }
}

/// For each region that several threads can write. Those of a remote one count for its variable.
fn uses(program: &Program) -> Vec<Uses> {
    let kernel = &program.kernel;
    let mut all = vec![Uses::default(); kernel.regions.len()];
    for step in &program.steps {
        let Some((stmt, access)) = step.stmt().and_then(|it| Some((it, it.access()?))) else {
            continue;
        };
        let region = kernel.behind(access.address.region);
        let space = &kernel.region(region).space;
        if !space.is_shared() && !matches!(space, Space::Global { writable: true, .. }) {
            continue;
        }
        let uses = &mut all[region.index()];
        match *stmt {
            Stmt::Atomic { dst, op, value, .. } => {
                uses.is_read |= op != AtomicOp::Store && program.is_read(dst);
                uses.keeps_last |= match op {
                    AtomicOp::Store | AtomicOp::Exchange => value.as_reg().is_some(),
                    op => op == AtomicOp::CompareExchange,
                };
                uses.serves_unit |= step.stands_in;
                uses.widths |= step.ty.bytes();
            }
            Stmt::Store { .. } => uses.allows_race |= access.allow_race,
            _ => uses.is_loaded = true,
        }
    }
    all
}

/// What depends on the order of atomics.
#[derive(Default)]
struct Taint {
    regs: FxHashSet<Reg>,
    regions: FxHashSet<RegionId>,
}

impl Taint {
    fn reaches_course(&mut self, program: &Program) -> bool {
        loop {
            let known = self.regs.len() + self.regions.len();
            if program.steps.iter().any(|step| self.spread(program, step)) {
                return true;
            }
            if self.regs.len() + self.regions.len() == known {
                return false;
            }
        }
    }

    /// Says whether the step branches on what is tainted, or indexes with it.
    fn spread(&mut self, program: &Program, step: &Step) -> bool {
        let mut is_tainted = false;
        step.reads(|reg| is_tainted |= self.regs.contains(&reg));
        if matches!(
            step.action,
            Action::Branch { .. } | Action::Do(Stmt::Bounds { .. } | Stmt::CheckOverflow { .. })
        ) {
            return is_tainted;
        }
        if let Some(access) = step.stmt().and_then(Stmt::access) {
            let mut indices = access.address.terms.iter().filter_map(|term| term.index.as_reg());
            if indices.any(|index| self.regs.contains(&index)) {
                return true;
            }
            let region = program.kernel.behind(access.address.region);
            if is_tainted {
                self.regions.insert(region);
            }
            is_tainted |= self.regions.contains(&region);
        }
        if is_tainted {
            self.regs.extend(step.writes());
        }
        false
    }
}
