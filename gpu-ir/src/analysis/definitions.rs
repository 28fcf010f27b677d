//! Where each value of a kernel in SSA form comes from.

use rustc_hash::FxHashSet;

use crate::ir::{Builtin, Inst, Kernel, Op, Operand, Reg, Stmt, walk};

/// The registers that a body assigns, however deep.
pub fn assigned_in(body: &[Inst]) -> FxHashSet<Reg> {
    let mut assigned = FxHashSet::default();
    walk(body, &mut |inst| assigned.extend(inst.stmt.dsts()));
    assigned
}

/// The threads in which a value is the same, each time that they compute it, because it follows
/// from the parameters and the built-in variables alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Launch,
    Block,
    None,
}

#[derive(Debug)]
pub struct Definitions {
    ops: Vec<Option<Op>>,
    sharing: Vec<Sharing>,
}

impl Definitions {
    pub fn of(kernel: &Kernel) -> Self {
        let count = kernel.regs.len();
        let mut this = Self { ops: vec![None; count], sharing: vec![Sharing::None; count] };
        for reg in kernel.params.iter().flat_map(|param| param.kind.regs()) {
            this.sharing[reg.index()] = Sharing::Launch;
        }
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Assign { dst, op } = &inst.stmt {
                let mut sharing = match *op {
                    Op::Builtin(builtin) => sharing_of(builtin),
                    _ => Sharing::Launch,
                };
                op.operands(|&operand| sharing = sharing.max(this.sharing(operand)));
                this.sharing[dst.index()] = sharing;
                this.ops[dst.index()] = Some(op.clone());
            }
        });
        this
    }

    /// The operation that gives a value, if an `Assign` does.
    pub fn op(&self, value: Operand) -> Option<&Op> {
        self.ops.get(value.as_reg()?.index())?.as_ref()
    }

    pub fn sharing(&self, value: Operand) -> Sharing {
        let Operand::Reg(reg) = value else { return Sharing::Launch };
        self.sharing.get(reg.index()).copied().unwrap_or(Sharing::None)
    }
}

fn sharing_of(builtin: Builtin) -> Sharing {
    match builtin {
        Builtin::ThreadIdx(_) | Builtin::LaneId => Sharing::None,
        Builtin::BlockIdx(_) | Builtin::ClusterIdx(_) | Builtin::ClusterBlockIdx(_) => {
            Sharing::Block
        }
        Builtin::BlockDim(_)
        | Builtin::GridDim(_)
        | Builtin::ClusterDim(_)
        | Builtin::DynamicSharedBytes
        | Builtin::Misalignment(_) => Sharing::Launch,
    }
}
