//! Undefined values in the operands and the cells of atomics.

use super::Tracker;
use super::bits::{self, Partial, Undefined};
use super::marks::Marks;
use super::memory::bytes;
use super::report::report;
use crate::backend::interpreter::{Instruction, Transfer};
use crate::ir::{AtomicOp, Operand, Reg, Space};
use crate::tools::check::case::Case;

impl Tracker<'_> {
    /// Sees an atomic after it has run. The operands are the value and the expected value.
    pub(super) fn atomic(
        &mut self,
        case: &mut Case<'_>,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
        (dst, op, operands): (Reg, AtomicOp, [Operand; 2]),
    ) {
        let (warp, contents) =
            (&mut self.warps[at.warp], &mut self.contents[transfer.region.index()]);
        let is_marked = operands.iter().any(|&operand| warp.get(operand).is_some());
        if !is_marked && contents.is_defined(at.lanes, transfer) {
            return warp.define(dst, at.lanes);
        }
        let ty = at.step.ty;
        let stored = |lane, old: Undefined| {
            let [value, expected] = operands.map(|operand| warp.at(operand, lane));
            match op {
                AtomicOp::Store | AtomicOp::Exchange => value,
                // Otherwise the result has already replaced the operand.
                AtomicOp::Update(op) if operands[0] != dst.into() => {
                    let old = Partial { value: at.value(dst.into()).at(lane), undefined: old };
                    let value = Partial { value: at.value(operands[0]).at(lane), undefined: value };
                    bits::of_binary(op, ty, &old, &value)
                }
                _ => expected.spoil(ty).or(&value.spoil(ty)).or(&old.spoil(ty)),
            }
        };
        let old = if op == AtomicOp::Load {
            contents.load(at, transfer, 0)
        } else if matches!(case.scene.kernel.region(transfer.region).space, Space::Global { .. }) {
            let old = contents.load(at, transfer, 0);
            contents.define(at, transfer);
            let new = Marks::of(at.lanes, |lane| stored(lane, old.at(lane)));
            report(case, at, &new, "updates global memory with it");
            old
        } else {
            // Each lane finds what those before it left.
            Marks::of(at.lanes, |lane| {
                let (thread, cell) = (at.thread(lane), bytes(at, transfer, lane, 0));
                let old = contents.read(at.pc, thread, cell.clone());
                contents.define(&at.with_lanes(1 << lane), transfer);
                contents.mark_scalar(thread, cell.start, &stored(lane, old));
                old
            })
        };
        warp.set(dst, at.lanes, old);
    }
}
