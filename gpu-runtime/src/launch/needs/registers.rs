//! An estimate of a thread's registers, from the values that are live at once.

use crate::ir::analysis::{Regs, walk_live};
use crate::ir::{
    Body, Builtin, Inst, Kernel, Op, ParamKind, Reg, RegInfo, Scalar, Space, Stmt, walk,
};
use crate::model::Capability;

/// What today's compiler takes beyond the live values: fixed registers, temporaries, and room to
/// start loads early. Calibrated against NVRTC for capability 9.0.
const BASE: usize = 16;

/// What the generated code's function for reporting a fault takes, and so any kernel that calls it.
const FAULT_REPORT: usize = 28;

/// What a compiler for the first two generations, which had few registers, took beyond the values.
const EARLY_BASE: usize = 4;

/// The 32-bit registers that a thread would take if nothing limited them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    current: usize,
    /// Before capability 3.0, indices and addresses took one register each.
    early: usize,
}

impl Estimate {
    pub(super) fn of(kernel: &Kernel) -> Self {
        let mut least = 0;
        walk(&kernel.body, &mut |inst| {
            if matches!(inst.stmt, Stmt::Bounds { .. } | Stmt::Fault { .. }) {
                least = FAULT_REPORT;
            }
        });
        Self { current: least.max(BASE + peak(kernel, 2)), early: EARLY_BASE + peak(kernel, 1) }
    }

    pub fn on(self, capability: Capability) -> usize {
        if capability.major < 3 { self.early } else { self.current }
    }
}

/// The most registers that are live at once, if an index or an address takes `index` of them.
fn peak(kernel: &Kernel, index: u8) -> usize {
    let mut weights = weights(&kernel.regs, &kernel.body, index);
    // Parameters stay in constant memory.
    for param in &kernel.params {
        match &param.kind {
            ParamKind::Value { scalars, .. } => {
                scalars.iter().for_each(|(_, reg)| weights[reg.index()] = 0);
            }
            ParamKind::Buffer { len, .. } => weights[len.index()] = 0,
        }
    }
    // What has a fixed place in local memory is loaded where it is needed, as in a copy of an array.
    walk(&kernel.body, &mut |Inst { stmt, .. }| {
        if let Stmt::Load { access, .. } = stmt
            && kernel.region(access.address.region).space == Space::Local
            && access.address.terms.is_empty()
        {
            stmt.dsts().for_each(|dst| weights[dst.index()] = 0);
        }
    });
    let mut routines: Vec<usize> = Vec::new();
    for routine in &kernel.routines {
        let weights = self::weights(&routine.regs, &routine.body, index);
        routines.push(most_live(&routine.body, &weights, &|stmt| call(stmt, &routines)));
    }
    let extra = |stmt: &Stmt| call(stmt, &routines) + address(kernel, stmt, index);
    most_live(&kernel.body, &weights, &extra)
}

/// The greatest sum, at any point of `body`, of the weights of the registers that will be read
/// again. `weights` has one for each register; `extra` is what a statement takes for itself.
fn most_live(body: &[Inst], weights: &[u8], extra: &dyn Fn(&Stmt) -> usize) -> usize {
    let weight = |reg: &Reg| usize::from(weights[reg.index()]);
    let mut most = 0;
    walk_live(body, &|reg| weight(&reg) > 0, &mut |Inst { stmt, .. }, after| {
        let mut operands = Regs::new();
        stmt.reads(|reg| _ = operands.insert(reg));
        let is_kept = |reg: &&Reg| !operands.contains(reg) && stmt.dsts().all(|dst| dst != *reg);
        // No thread has more registers than this counts.
        let before = after.iter().filter(is_kept).chain(&operands).take(256);
        most = most.max(before.map(weight).sum::<usize>() + extra(stmt));
    });
    most
}

/// The hardware registers that each value takes.
fn weights(regs: &[RegInfo], body: &Body, index: u8) -> Vec<u8> {
    let of_type = |reg: &RegInfo| match reg.ty {
        // Predicates have registers of their own.
        Scalar::Bool => 0,
        Scalar::U64 | Scalar::I64 => index,
        ty => ty.bytes().div_ceil(4) as u8,
    };
    let mut weights = vec![0; regs.len()];
    walk(body, &mut |Inst { stmt, .. }| {
        let most = match stmt {
            Stmt::Assign { op: Op::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId), .. } => 1,
            Stmt::Assign { op: Op::Builtin(_), .. } => 0,
            _ => 2,
        };
        for dst in stmt.dsts() {
            let weight = &mut weights[dst.index()];
            *weight = of_type(&regs[dst.index()]).min(most).max(*weight);
        }
    });
    weights
}

fn call(stmt: &Stmt, routines: &[usize]) -> usize {
    match stmt {
        Stmt::Assign { op: Op::Call(routine, _), .. } => routines[routine.0 as usize],
        _ => 0,
    }
}

fn address(kernel: &Kernel, stmt: &Stmt, index: u8) -> usize {
    stmt.access().map_or(0, |access| match kernel.region(access.address.region).space {
        Space::Global { .. } => index.into(),
        _ => 1,
    })
}
