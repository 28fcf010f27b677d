//! Notes which integers have few bits, for an engine that keeps their types.
//!
//! The native engine has a vector for each word of a 64-bit integer. Where the high word follows from
//! the low one, it is never computed.

use rustc_hash::FxHashMap;

use crate::analysis::Definitions;
use crate::analysis::ranges::{Facts, walk_ranges};
use crate::assumptions::Assumptions;
use crate::ir::{Fit, Kernel, Operand, Scalar, Stmt};

/// For SSA form. Nothing may move code afterwards, since a value may fit only under its guards.
pub fn note_fits(kernel: &mut Kernel, assumptions: &Assumptions) {
    let definitions = Definitions::of(kernel);
    let (mut fits, mut results) = (vec![Fit::Unknown; kernel.regs.len()], FxHashMap::default());
    for assumed in &assumptions.0 {
        if let Some(reg) = assumed.input.reg().filter(|&reg| is_long(kernel.ty(reg))) {
            fits[reg.index()] = Fit::of(assumed.range.low, assumed.range.high);
        }
    }
    walk_ranges(kernel, &definitions, assumptions, &mut |inst, facts| match &inst.stmt {
        Stmt::Assign { .. } | Stmt::Loop { .. } => {
            inst.stmt.dsts().for_each(|&dst| fits[dst.index()] = fit(facts, dst.into()));
        }
        Stmt::Block { label, results: own, .. } => {
            own.iter().for_each(|result| fits[result.index()] = Fit::Natural);
            results.insert(*label, own.clone());
        }
        Stmt::Break(label, values) => {
            for (result, &value) in results[label].iter().zip(values) {
                fits[result.index()] = fits[result.index()].min(fit(facts, value));
            }
        }
        _ => {}
    });
    kernel.regs.iter_mut().zip(fits).for_each(|(reg, fit)| reg.fit = fit);
}

fn is_long(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I64 | Scalar::U64)
}

fn fit(facts: &mut Facts<'_>, value: Operand) -> Fit {
    let range = match facts.ty(value) {
        Scalar::U32 => facts.range(value),
        ty if is_long(ty) => facts.range_as(value, Scalar::I64),
        _ => return Fit::Unknown,
    };
    Fit::of(range.low, range.high)
}
