//! What keeps a kernel well-defined when threads leave it early, after a fault or a timeout.
//!
//! Barriers and warp operations stop waiting for a thread that has exited. Three things do not:
//!
//! - `mma` and `ldmatrix` need all 32 lanes. Wherever one may have left, the others vote first, and
//!   leave too if it has.
//! - An asynchronous copy writes shared memory that the next block may have by then.
//! - So may a store to another block of the cluster.

use std::mem;

use rustc_hash::FxHashSet;

use super::helpers::Helpers;
use crate::backend::cuda::passes::Waiting;
use crate::ir::{
    Body, Compare, Const, FaultKind, Inst, Kernel, Op, Operand, Reg, RegInfo, Scalar, Scope,
    SiteId, Stmt, UnitOp, WarpOp, walk,
};

const COPIES: &str = "\
// Keeps a thread until its copies have ended.
struct Copies {
    __device__ ~Copies() { asm volatile(\"cp.async.wait_all;\" ::: \"memory\"); }
};
";

/// Of a thread that starts a copy and one that fails to wait for it, whichever leaves later stays.
const BULK_COPIES: &str = "\
// Only the end of a phase tells that a bulk copy has ended, and after a fault the phase may lack an
// arrival for good. So the block then stays for longer than it takes to fill all shared memory.
struct BulkCopies {
    volatile Status* status;
    bool may_be_in_flight;

    __device__ ~BulkCopies() {
        if (!may_be_in_flight || !(status->lowest | status->closed)) return;
        for (const u64 start = clock64(); clock64() - start < 1ull << 23;) __nanosleep(10000);
    }
};
";

/// What the threads of one kernel must see to when they leave it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaving {
    copies: bool,
    /// The kernel has bulk copies, and its threads can leave early.
    pub bulk_copies: bool,
    remote_stores: bool,
}

impl Leaving {
    pub fn of(kernel: &Kernel, waiting: &Waiting) -> Self {
        let (mut copies, mut bulk_copies) = (false, false);
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Unit(call) = &inst.stmt {
                copies |= call.op == UnitOp::Copy { bulk: false };
                bulk_copies |= call.op == UnitOp::Copy { bulk: true };
            }
        });
        bulk_copies &= any(&kernel.body, |inst| is_early_exit(inst, waiting));
        Self { copies, bulk_copies, remote_stores: kernel.has_remote() }
    }

    /// The expressions that a thread evaluates before it fails or gives up.
    pub fn early_steps(self) -> Vec<&'static str> {
        let mut steps = Vec::new();
        if self.bulk_copies {
            steps.push("bulk_copies.may_be_in_flight = true");
        }
        if self.remote_stores {
            steps.push("__threadfence()");
        }
        steps
    }

    /// The declarations whose destructors run at every exit.
    pub fn guards(self, helpers: &mut Helpers) -> Vec<&'static str> {
        let mut guards = Vec::new();
        if self.copies {
            helpers.define("Copies", COPIES.to_owned());
            guards.push("Copies copies;");
        }
        if self.bulk_copies {
            helpers.define("BulkCopies", BULK_COPIES.to_owned());
            guards.push("BulkCopies bulk_copies{status, false};");
        }
        guards
    }
}

fn any(body: &[Inst], test: impl Fn(&Inst) -> bool) -> bool {
    let mut found = false;
    walk(body, &mut |inst| found |= test(inst));
    found
}

fn is_early_exit(inst: &Inst, waiting: &Waiting) -> bool {
    match &inst.stmt {
        Stmt::Bounds { .. } | Stmt::Fault { .. } => true,
        Stmt::Loop { label, .. } => waiting.polling.contains(label),
        _ => false,
    }
}

/// Makes a warp leave as a whole, before an instruction that needs a lane which has left.
pub(super) fn keep_warps_whole(kernel: &mut Kernel, waiting: &Waiting) {
    let mut body = mem::take(&mut kernel.body);
    let fences = kernel.has_remote();
    let mut tile_loads = FxHashSet::default();
    walk(&body, &mut |inst| {
        if let Stmt::Unit(call) = &inst.stmt
            && let UnitOp::LoadTile { .. } = call.op
        {
            tile_loads.insert(inst.site);
        }
    });
    Votes { regs: &mut kernel.regs, waiting, tile_loads, fences }.insert(&mut body, false);
    kernel.body = body;
}

struct Votes<'a> {
    regs: &'a mut Vec<RegInfo>,
    waiting: &'a Waiting,
    tile_loads: FxHashSet<SiteId>,
    /// Lanes that leave must first complete their stores to other blocks.
    fences: bool,
}

impl Votes<'_> {
    /// `in_doubt` says that a lane may have left since the last vote. Gives the same for the end.
    fn insert(&mut self, body: &mut Body, mut in_doubt: bool) -> bool {
        for mut inst in mem::take(body) {
            if let Stmt::Unit(call) = &inst.stmt
                && call.op.needs_whole_warp()
            {
                if mem::take(&mut in_doubt) {
                    body.extend(self.vote(inst.site));
                }
            } else if let Stmt::If { then, otherwise, .. } = &mut inst.stmt {
                in_doubt = self.insert(then, in_doubt) | self.insert(otherwise, in_doubt);
            } else {
                let before = in_doubt;
                in_doubt |= any(std::slice::from_ref(&inst), |inst| self.can_split_warp(inst));
                match &mut inst.stmt {
                    Stmt::Loop { body, .. } => _ = self.insert(body, in_doubt),
                    Stmt::Block { body, .. } => _ = self.insert(body, before),
                    _ => {}
                }
            }
            body.push(inst);
        }
        in_doubt
    }

    /// All lanes give a load the same tile, so they all pass the test of its alignment, or none does.
    /// NVRTC mostly drops that test, and could not drop a vote.
    fn can_split_warp(&self, inst: &Inst) -> bool {
        let tests_alignment = matches!(inst.stmt, Stmt::Fault { kind: FaultKind::Misaligned, .. });
        is_early_exit(inst, self.waiting)
            && !(tests_alignment && self.tile_loads.contains(&inst.site))
    }

    /// A ballot waits for the lanes that have not exited, and has a 0 for each of the others.
    fn vote(&mut self, site: SiteId) -> [Inst; 3] {
        let [present, is_partial] = [Scalar::U32, Scalar::Bool].map(|ty| {
            self.regs.push(RegInfo::new(ty));
            Reg(self.regs.len() as u32 - 1)
        });
        let all = Operand::Const(Const { ty: Scalar::U32, bits: u32::MAX.into() });
        let fence = self.fences.then_some(Stmt::Fence(Scope::Device));
        let leave = fence.into_iter().chain([Stmt::Return]).map(|stmt| Inst { site, stmt });
        [
            Stmt::Warp { dst: present, op: WarpOp::Ballot, mask: all, value: Operand::bool(true) },
            Stmt::Assign { dst: is_partial, op: Op::Compare(Compare::Ne, present.into(), all) },
            Stmt::If { cond: is_partial.into(), then: leave.collect(), otherwise: Body::new() },
        ]
        .map(|stmt| Inst { site, stmt })
    }
}
