//! The buffers whose contents decide where a kernel accesses memory.
//!
//! `const __restrict__` promises the compiler that nothing writes a buffer, so it may load a value
//! again instead of keeping it. Another stream can break that promise. Then the index that is used
//! need not be the one that was checked, so these buffers go without it.

use rustc_hash::FxHashSet;

use crate::ir::analysis::Slice;
use crate::ir::{Inst, Kernel, Reg, RegionId, Stmt, walk};

pub fn indexing_regions(kernel: &Kernel) -> FxHashSet<RegionId> {
    let (mut indices, mut assignments) = (FxHashSet::default(), vec![0; kernel.regs.len()]);
    walk(&kernel.body, &mut |Inst { stmt, .. }| {
        stmt.dsts().for_each(|dst| assignments[dst.index()] += 1);
        let terms = stmt.access().into_iter().flat_map(|access| &access.address.terms);
        indices.extend(terms.filter_map(|term| term.index.as_reg()));
        if let Stmt::Bounds { .. } = stmt {
            stmt.reads(|reg| _ = indices.insert(reg));
        }
    });
    let chooses = |Inst { stmt, .. }: &Inst| {
        let is_chosen = |dst: &Reg| !kernel.ty(*dst).is_float() && assignments[dst.index()] > 1;
        matches!(stmt, Stmt::Break(..)) || stmt.dsts().any(is_chosen)
    };
    // A branch that merely holds an access is taken once, whatever a later load would give.
    let follows = |Inst { stmt, .. }: &Inst| {
        !matches!(stmt, Stmt::If { .. }) || stmt.bodies().flatten().any(chooses)
    };
    let gives_index = |inst: &Inst| inst.stmt.dsts().any(|dst| indices.contains(dst));
    let slice = Slice::of(kernel, &kernel.body, &gives_index, &follows);
    slice.insts.iter().filter_map(|inst| Some(inst.stmt.access()?.address.region)).collect()
}
