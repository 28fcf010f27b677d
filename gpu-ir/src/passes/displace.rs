//! Moves the constant of an index such as `i + 1` into the offset of its address.
//!
//! Neighbouring accesses then share one address. NVIDIA's compiler does not find that by itself once
//! the index has been narrowed, since it has to extend the sum again.

use crate::analysis::Definitions;
use crate::ir::{Binary, Kernel, Op, Operand, walk_mut};

/// A greater constant is no neighbour's, or stands for a negative one.
const FARTHEST: u64 = 1 << 16;

/// For SSA form.
pub fn displace(kernel: &mut Kernel) {
    let definitions = Definitions::of(kernel);
    walk_mut(&mut kernel.body, &mut |inst| {
        let Some(access) = inst.stmt.access_mut() else { return };
        for term in &mut access.address.terms {
            while let Some(&Op::Binary(Binary::Add, a, b)) = definitions.op(term.index)
                && let (index, Operand::Const(by)) | (Operand::Const(by), index) = (a, b)
                && by.bits <= FARTHEST
            {
                term.index = index;
                let bytes = by.bits.wrapping_mul(term.stride);
                access.address.offset = access.address.offset.wrapping_add(bytes);
            }
        }
    });
}
