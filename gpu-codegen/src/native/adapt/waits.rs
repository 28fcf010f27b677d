//! A wait for an `AsyncBarrier` that the whole block makes together, as a barrier and one look.
//!
//! No thread gets past such a wait before its phase ends, so every arrival that it needs comes before
//! it. Once all threads are there, the phase has ended or never will. Any other wait stays a loop,
//! and leaves the kernel to the interpreter.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::rewrite;
use crate::ir::analysis::Uniformity;
use crate::ir::{
    FaultKind, Inst, Kernel, Label, Message, MessageId, Reach, Stmt, UnitCall, UnitOp, walk,
};

pub(super) fn make_barriers(kernel: &mut Kernel) {
    let (waits, message) = (made_together(kernel), MessageId(kernel.messages.len() as u32));
    let render = |values: &[u64]| {
        format!("all threads wait here for phase {}, which lacks arrivals or bytes", values[0])
    };
    kernel.messages.push(Message { template: String::new(), render: Arc::new(render) });
    rewrite(kernel, &mut |builder, _, stmt| match stmt {
        Stmt::Loop { label, mut body, .. } if waits.contains(&label) => {
            let at = body.iter().position(|inst| pending(inst).is_some()).unwrap_or_default();
            let values = Vec::from_iter(pending(&body[at]).map(|call| call.values[1]));
            body.truncate(at + 1);
            body[at].stmt = Stmt::Fault { kind: FaultKind::Deadlock, message, values };
            builder.push(Stmt::Barrier { reach: Reach::Block, vote: None });
            builder.push(Stmt::block(label, body));
        }
        other => builder.push(other),
    });
}

fn pending(inst: &Inst) -> Option<&UnitCall> {
    match &inst.stmt {
        Stmt::Unit(call) if call.op == UnitOp::BarrierPending => Some(call),
        _ => None,
    }
}

/// The loops in which all threads wait for one phase of one barrier.
fn made_together(kernel: &Kernel) -> FxHashSet<Label> {
    let (uniformity, mut waits) = (Uniformity::of(kernel, None), FxHashSet::default());
    walk(&kernel.body, &mut |inst| {
        let Stmt::Loop { label, body, .. } = &inst.stmt else { return };
        let Some(call) = body.iter().find_map(pending) else { return };
        let mut regions = FxHashSet::default();
        walk(body, &mut |it| regions.extend(it.stmt.access().map(|it| it.address.region)));
        if !uniformity.is_divergent(inst)
            && regions.len() == 1
            // Another block may yet end the phase.
            && regions.iter().all(|&region| kernel.remote(region).is_none())
            && call.values.iter().all(|&value| uniformity.operand(value))
        {
            waits.insert(*label);
        }
    });
    waits
}
