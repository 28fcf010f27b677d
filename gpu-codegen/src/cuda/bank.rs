//! The card's bank of constant memory, into which a launch copies its `#[constant]` buffers.

use std::cmp::Reverse;

use crate::ir::{Kernel, RegionId, RegionKind, Stmt, walk};

pub const BANK: &str = "constant_bank";
pub(super) const BANK_BYTES: usize = 64 << 10;

/// The buffers in the bank, in their order there. The most aligned come first, so none needs padding.
///
/// One stays in global memory if the copy engine or inline PTX is given its address, or if it is read
/// as wider numbers than it is aligned for.
pub(super) fn in_bank(kernel: &Kernel) -> Vec<RegionId> {
    let (mut read, mut excluded) = (Vec::new(), Vec::new());
    walk(&kernel.body, &mut |inst| {
        let Some(id) = inst.stmt.access().map(|access| access.address.region) else { return };
        let region = kernel.region(id);
        match &inst.stmt {
            _ if region.kind != RegionKind::Constant => {}
            Stmt::Load { dsts, .. } if kernel.ty(dsts[0]).bytes() <= region.align => read.push(id),
            _ => excluded.push(id),
        }
    });
    read.retain(|id| !excluded.contains(id));
    tiny_sort::stable::sort_by_key(&mut read, |&id| (Reverse(kernel.region(id).align), id));
    read.dedup();
    read
}
