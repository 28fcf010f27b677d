//! Cuts a kernel at its barriers.
//!
//! The result is a kernel that a whole block runs once, with no barriers but those of its team. Its outer statements are
//! uniform over the block. Among them stand *phases*: labelled blocks that every gang of lanes
//! runs in turn.

mod block_loads;
mod liveness;
mod notes;
mod rematerialise;
mod split;
mod statements;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use liveness::live_values;
pub(super) use notes::Notes;

use crate::ir::{Inst, Kernel, Label, MessageId, Op, Reg, Stmt};

/// The message of the fault that stands for barrier divergence. Its values are the lowest thread
/// at the barrier and the lowest that is not.
pub const DIVERGENCE: MessageId = MessageId(u32::MAX);

#[derive(Debug)]
pub(super) struct Plan {
    pub kernel: Kernel,
    /// A phase changes no register that is uniform over the block: the statements after it repeat
    /// what it does to those.
    pub phases: FxHashSet<Label>,
    /// For each register, whether it is the same in all threads of a block.
    pub uniform: Vec<bool>,
    /// Whether it is the same in the lanes of a gang, as what they load from one address is.
    pub scalar: Vec<bool>,
    /// Registers that are cheap functions of the thread's position and the parameters. They are
    /// computed where they are used, and never kept.
    pub rematerialised: FxHashMap<Reg, Op>,
}

impl Plan {
    pub fn new(kernel: &Kernel) -> Self {
        let rematerialised = rematerialise::rematerialised(kernel);
        split::split(kernel, rematerialised)
    }

    /// The label and the body of a statement that is a phase.
    pub fn phase<'a>(&self, inst: &'a Inst) -> Option<(Label, &'a [Inst])> {
        match &inst.stmt {
            Stmt::Block { label, body, .. } if self.phases.contains(label) => Some((*label, body)),
            _ => None,
        }
    }
}
