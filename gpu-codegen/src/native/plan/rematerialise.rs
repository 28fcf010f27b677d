//! The values that are computed where they are used, rather than kept.

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Kernel, Op, ParamKind, Reg, Stmt, walk};

/// The most operations for one value, those of its operands included.
const MOST_REMATERIALISED: u32 = 24;

/// Finds the integers and truth values that follow from the thread's position and the parameters
/// by a few cheap operations.
pub(super) fn rematerialised(kernel: &Kernel) -> FxHashMap<Reg, Op> {
    let mut assignments = vec![0_u32; kernel.regs.len()];
    walk(&kernel.body, &mut |inst| inst.stmt.dsts().for_each(|dst| assignments[dst.index()] += 1));
    let mut sizes: FxHashMap<Reg, u32> = FxHashMap::default();
    for param in &kernel.params {
        match &param.kind {
            ParamKind::Value { scalars, .. } => sizes.extend(scalars.iter().map(|&(_, r)| (r, 0))),
            ParamKind::Buffer { len, present, .. } => {
                sizes.extend(present.iter().chain([len]).map(|&reg| (reg, 0)));
            }
        }
    }
    let mut rematerialised = FxHashMap::default();
    walk(&kernel.body, &mut |inst| {
        let Stmt::Assign { dst, op } = &inst.stmt else { return };
        let cheap = match op {
            Op::Binary(Binary::Div | Binary::Rem, _, by) => {
                by.as_bits().is_some_and(u64::is_power_of_two)
            }
            Op::Binary(op, ..) => *op != Binary::MulHigh,
            _ => true,
        };
        let mut size = (cheap && !kernel.ty(*dst).is_float()).then_some(1);
        op.operands(|&operand| {
            let own = operand.as_reg().map_or(Some(0), |reg| sizes.get(&reg).copied());
            let own = own.filter(|_| !kernel.ty(operand).is_float());
            size = size.zip(own).map(|(size, own)| size + own);
        });
        if let Some(size @ ..=MOST_REMATERIALISED) = size.filter(|_| assignments[dst.index()] == 1)
        {
            sizes.insert(*dst, size);
            rematerialised.insert(*dst, op.clone());
        }
    });
    rematerialised
}
