//! Puts the values of a launch in place of the inputs that have them.

use rustc_hash::FxHashMap;

use crate::assumptions::{Assumptions, Input};
use crate::ir::{Builtin, Kernel, Op, Operand, Reg, Stmt, walk_mut};

/// Only where an assumption says that its input is folded.
pub fn specialise(kernel: &mut Kernel, assumptions: &Assumptions) {
    let mut builtins: FxHashMap<Builtin, Operand> = FxHashMap::default();
    let mut regs: FxHashMap<Reg, Operand> = FxHashMap::default();
    for assumed in assumptions.0.iter().filter(|assumed| assumed.is_folded) {
        let Some(value) = assumed.range.as_point() else { continue };
        let value = Operand::constant(assumed.input.ty(kernel), value as u64);
        match assumed.input {
            Input::Builtin(builtin) => {
                builtins.insert(builtin, value);
                let only = Operand::usize(0);
                match builtin {
                    _ if value != Operand::usize(1) => {}
                    Builtin::BlockDim(axis) => _ = builtins.insert(Builtin::ThreadIdx(axis), only),
                    Builtin::GridDim(axis) => _ = builtins.insert(Builtin::BlockIdx(axis), only),
                    _ => {}
                }
            }
            other => regs.extend(other.reg().map(|reg| (reg, value))),
        }
    }
    walk_mut(&mut kernel.body, &mut |inst| {
        if let Stmt::Assign { op, .. } = &mut inst.stmt
            && let Op::Builtin(builtin) = op
            && let Some(&value) = builtins.get(builtin)
        {
            *op = Op::Copy(value);
        }
        inst.stmt.operands_mut(|operand| {
            *operand = operand.as_reg().and_then(|reg| regs.get(&reg)).copied().unwrap_or(*operand);
        });
    });
}
