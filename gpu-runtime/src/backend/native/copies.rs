//! Asynchronous copies as the loads and stores that they are here.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Body, Kernel, Reg, RegInfo, Scalar, Stmt, UnitCall, UnitOp};

/// Any other use of a unit keeps a kernel on the interpreter.
pub(super) fn made_synchronous(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    rewrite(&mut kernel.body, &mut kernel.regs, &mut FxHashMap::default());
    kernel
}

/// `words` has the registers that stand for the address of each source.
fn rewrite(
    body: &mut Body,
    regs: &mut Vec<RegInfo>,
    words: &mut FxHashMap<Reg, SmallVec<[Reg; 4]>>,
) {
    body.retain_mut(|inst| {
        inst.stmt.bodies_mut().for_each(|inner| rewrite(inner, regs, words));
        let Stmt::Unit(call @ UnitCall { op, dsts, values, access }) = &inst.stmt else {
            return true;
        };
        let address = dsts.first().copied().or_else(|| values.last()?.as_reg());
        let (Some(access), Some(address), Some(width)) = (access.clone(), address, call.width())
        else {
            return false;
        };
        let word = |_| {
            regs.push(RegInfo { ty: Scalar::U32, name: None });
            Reg(regs.len() as u32 - 1)
        };
        let dsts =
            words.entry(address).or_insert_with(|| (0..width / 4).map(word).collect()).clone();
        inst.stmt = match op {
            UnitOp::Source { .. } => Stmt::Load { dsts, access },
            _ => Stmt::Store { values: dsts.into_iter().map(Into::into).collect(), access },
        };
        true
    });
}
