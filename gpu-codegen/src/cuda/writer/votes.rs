//! Makes a warp, or a warpgroup, leave a kernel as a whole when one of its threads does.
//!
//! `mma` and `ldmatrix` need all 32 lanes, and `wgmma` and `setmaxnreg` all four warps. Wherever a
//! thread may have left after a fault or a timeout, the others vote first, and leave too if it has.
//!
//! A warp must also wait for its products before it leaves, and only all lanes together can. If
//! there is another way out, the compiler makes each product wait for the last. So while one may be
//! in flight, a thread that fails goes on to a vote.

use std::mem;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::cuda::passes::Waiting;
use crate::ir::{
    Body, Compare, Effects, FaultKind, Inst, Kernel, Op, Operand, Pipeline, Reg, RegInfo, Scalar,
    Scope, SiteId, Stmt, Unary, UnitCall, UnitOp, WarpOp, walk,
};

pub(super) fn keep_warps_whole(kernel: &mut Kernel, waiting: &Waiting) {
    let fences = kernel.has_remote();
    let mut body = mem::take(&mut kernel.body);
    let mut tile_loads = FxHashSet::default();
    walk(&body, &mut |inst| {
        if let Some(UnitOp::LoadTile { .. }) = operation(inst) {
            tile_loads.insert(inst.site);
        }
    });
    Votes { regs: &mut kernel.regs, waiting, tile_loads, fences }
        .insert(&mut body, State::default());
    kernel.body = body;
}

/// What may lack a thread that has left since the last vote.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    #[default]
    None,
    Group,
    /// And so its warpgroup too.
    Warp,
}

#[derive(Clone, Copy, Default)]
struct State {
    doubt: Doubt,
    /// A warpgroup's product may be in flight.
    is_multiplying: bool,
}

struct Votes<'a> {
    regs: &'a mut Vec<RegInfo>,
    waiting: &'a Waiting,
    tile_loads: FxHashSet<SiteId>,
    /// Lanes that leave must first complete their stores to other blocks.
    fences: bool,
}

fn operation(inst: &Inst) -> Option<UnitOp> {
    if let Stmt::Unit(call) = &inst.stmt { Some(call.op) } else { None }
}

/// Whether a statement, or one that it holds, passes a test.
fn any(inst: &Inst, test: impl Fn(&Inst) -> bool) -> bool {
    let mut found = false;
    walk(std::slice::from_ref(inst), &mut |inst| found |= test(inst));
    found
}

/// Whether each thread that starts a statement comes to the next, unless it leaves the kernel.
fn goes_on(inst: &Inst) -> bool {
    let mut own = FxHashSet::default();
    walk(std::slice::from_ref(inst), &mut |inst| {
        if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } = inst.stmt {
            own.insert(label);
        }
    });
    !any(inst, |inst| match &inst.stmt {
        Stmt::Break(label, _) => !own.contains(label),
        stmt => *stmt == Stmt::Return,
    })
}

/// For each statement, whether a whole warp runs it: it lies on a straight way from or to one that
/// needs that.
fn run_by_whole_warps(body: &[Inst]) -> Vec<bool> {
    let needs_it = |inst: &Inst| operation(inst).is_some_and(UnitOp::needs_whole_warp);
    if !body.iter().any(needs_it) {
        return vec![false; body.len()];
    }
    let stretches = body.chunk_by(|one, other| goes_on(one) && goes_on(other));
    stretches.flat_map(|stretch| vec![stretch.iter().any(needs_it); stretch.len()]).collect()
}

impl Votes<'_> {
    /// Takes the state at the start of the body, and gives that at its end.
    fn insert(&mut self, body: &mut Body, mut state: State) -> State {
        let is_whole = run_by_whole_warps(body);
        for (mut inst, is_whole) in mem::take(body).into_iter().zip(is_whole) {
            let site = inst.site;
            if let Some(op) = operation(&inst).filter(|op| op.needs_whole_warp()) {
                if state.doubt == Doubt::Warp {
                    body.extend(self.vote(site, Operand::bool(true), state));
                    state.doubt = Doubt::Group;
                }
                if state.doubt == Doubt::Group && op.needs_whole_group() {
                    body.extend(self.group_vote(site, state));
                    state.doubt = Doubt::None;
                }
                state.is_multiplying = match &inst.stmt {
                    Stmt::Unit(call) if op == UnitOp::Wait(Pipeline::Products) => {
                        state.is_multiplying && call.constant(0) > 0
                    }
                    _ => state.is_multiplying || matches!(op, UnitOp::GroupMultiply { .. }),
                };
            } else if is_whole && state.is_multiplying && self.can_be_contained(&inst) {
                let has_passed = self.contain(inst, body);
                body.extend(self.vote(site, has_passed.into(), state));
                state.doubt = Doubt::Group;
                continue;
            } else if let Stmt::If { then, otherwise, .. } = &mut inst.stmt {
                let [one, other] = [then, otherwise].map(|arm| self.insert(arm, state));
                state.doubt = one.doubt.max(other.doubt);
                state.is_multiplying = one.is_multiplying || other.is_multiplying;
            } else {
                let before = state;
                if any(&inst, |inst| self.can_split_warp(inst)) {
                    state.doubt = Doubt::Warp;
                }
                state.is_multiplying |= any(&inst, |inst| {
                    matches!(operation(inst), Some(UnitOp::GroupMultiply { .. }))
                });
                match &mut inst.stmt {
                    Stmt::Loop { body, .. } => _ = self.insert(body, state),
                    Stmt::Block { body, .. } => _ = self.insert(body, before),
                    _ => {}
                }
            }
            body.push(inst);
        }
        state
    }

    /// All lanes give a load the same tile, so they all pass the test of its alignment, or none does.
    /// NVRTC mostly drops that test, and could not drop a vote.
    fn can_split_warp(&self, inst: &Inst) -> bool {
        match &inst.stmt {
            Stmt::Fault { kind: FaultKind::Misaligned, .. } => {
                !self.tile_loads.contains(&inst.site)
            }
            Stmt::Bounds { .. } | Stmt::Fault { .. } => true,
            Stmt::Loop { label, .. } => self.waiting.polling.contains(label),
            _ => false,
        }
    }

    /// Whether it has a way out of the kernel, after which no other thread could wait for this one.
    fn can_be_contained(&self, inst: &Inst) -> bool {
        let effects = Effects::of(std::slice::from_ref(inst), self.regs);
        let is_exit =
            |inst: &Inst| matches!(inst.stmt, Stmt::Fault { .. }) || self.can_split_warp(inst);
        !effects.intersects(Effects::MEETS) && any(inst, is_exit)
    }

    /// Appends a statement so that a thread goes on where it would leave. Gives the register that
    /// says whether it has got through.
    fn contain(&mut self, inst: Inst, body: &mut Body) -> Reg {
        let (site, has_passed, cond) = (inst.site, self.reg(Scalar::Bool), self.reg(Scalar::Bool));
        let set = |value| Stmt::Assign { dst: has_passed, op: Op::Copy(Operand::bool(value)) };
        let (dsts, values) = (smallvec![cond], smallvec![]);
        let then = vec![inst, Inst { site, stmt: set(true) }];
        body.extend(
            [
                set(false),
                Stmt::Unit(UnitCall { op: UnitOp::Contain, dsts, values, access: None }),
                Stmt::If { cond: cond.into(), then, otherwise: Body::new() },
            ]
            .map(|stmt| Inst { site, stmt }),
        );
        has_passed
    }

    /// A ballot waits for the lanes that have not exited, and has a 0 for each of the others.
    fn vote(&mut self, site: SiteId, stays: Operand, state: State) -> [Inst; 3] {
        let (present, is_partial) = (self.reg(Scalar::U32), self.reg(Scalar::Bool));
        let all = Operand::constant(Scalar::U32, u32::MAX.into());
        [
            Stmt::Warp { dst: present, op: WarpOp::Ballot, mask: all, value: stays },
            Stmt::Assign { dst: is_partial, op: Op::Compare(Compare::Ne, present.into(), all) },
            self.leave_if(site, is_partial, state),
        ]
        .map(|stmt| Inst { site, stmt })
    }

    fn group_vote(&mut self, site: SiteId, state: State) -> [Inst; 3] {
        let (is_whole, is_partial) = (self.reg(Scalar::Bool), self.reg(Scalar::Bool));
        let (dsts, values) = (smallvec![is_whole], smallvec![]);
        [
            Stmt::Unit(UnitCall { op: UnitOp::GroupVote, dsts, values, access: None }),
            Stmt::Assign { dst: is_partial, op: Op::Unary(Unary::Not, is_whole.into()) },
            self.leave_if(site, is_partial, state),
        ]
        .map(|stmt| Inst { site, stmt })
    }

    fn leave_if(&self, site: SiteId, cond: Reg, state: State) -> Stmt {
        let (op, values) = (UnitOp::Wait(Pipeline::Products), smallvec![Operand::usize(0)]);
        let wait = Stmt::Unit(UnitCall { op, dsts: smallvec![], values, access: None });
        let steps = [
            state.is_multiplying.then_some(wait),
            self.fences.then_some(Stmt::Fence(Scope::Device)),
            Some(Stmt::Return),
        ];
        let then = steps.into_iter().flatten().map(|stmt| Inst { site, stmt }).collect();
        Stmt::If { cond: cond.into(), then, otherwise: Body::new() }
    }

    fn reg(&mut self, ty: Scalar) -> Reg {
        self.regs.push(RegInfo::new(ty));
        Reg(self.regs.len() as u32 - 1)
    }
}
