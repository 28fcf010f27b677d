//! Integer overflow, which Rust checks in a debug build.

use super::case::Case;
use super::log::Key;
use crate::backend::interpreter::{Instruction, Value, lanes_where, surely_fits};
use crate::error::ErrorKind;
use crate::ir::{Operand, Overflow, Scalar};
use crate::launch::Scene;

#[inline]
pub(super) fn check(
    case: &mut Case<'_>,
    instruction: &Instruction<'_>,
    lanes: u32,
    op: Overflow,
    operands: [Operand; 2],
) {
    let ty = instruction.step.ty;
    let [a, b]: [Value<'_>; 2] = operands.map(|operand| instruction.value(operand));
    if surely_fits(op, ty, a, b, lanes) {
        return;
    }
    let other_ty = case.scene.kernel.ty(operands[1]);
    let numbers = |lane| (ty.integer(a.at(lane)), other_ty.integer(b.at(lane)));
    let failed = lanes_where(lanes, |lane| !fits(op, ty, numbers(lane)));
    if failed == 0 {
        return;
    }
    let (scene, block, site) = (case.scene, case.block, instruction.step.site);
    case.log.record(Key::Overflow(site), block, failed.count_ones().into(), || {
        let lane = failed.trailing_zeros() as usize;
        let (thread, (a, b)) = (instruction.thread(lane), numbers(lane));
        // The IR does not tell `usize` from `u64`.
        let name = if ty.bits() == 64 {
            format!("`{ty}` or `{}size`", &ty.to_string()[..1])
        } else {
            format!("`{ty}`")
        };
        let (label, method) = match op {
            Overflow::Add => (format!("{a} + {b} does not fit in {name}"), "add"),
            Overflow::Sub => (format!("{a} - {b} does not fit in {name}"), "sub"),
            Overflow::Mul => (format!("{a} * {b} does not fit in {name}"), "mul"),
            Overflow::Neg => (format!("-({a}) does not fit in {name}"), "neg"),
            Overflow::Shift => (
                format!("a shift by {b} of a value with {} bits", ty.bits()),
                "shl` or `wrapping_shr",
            ),
        };
        let finding = scene
            .finding_of(ErrorKind::Overflow, "integer overflow", block, thread)
            .at(scene.place(site, block, thread, label));
        let mend = match op {
            // Wrapping would turn a negative index into a huge one.
            Overflow::Sub if ty == Scalar::U64 => return finding.help(Scene::SIGNED_INDEX),
            Overflow::Sub if !ty.is_signed() => {
                "compare the two first, or compute in a signed type"
            }
            Overflow::Shift => "keep the amount below the number of bits, or shift a wider type",
            _ => "compute in a wider type",
        };
        finding.help(format!(
            "{mend}; only arithmetic that is meant to be modular, as in a hash, takes \
             `wrapping_{method}`"
        ))
    });
}

fn fits(op: Overflow, ty: Scalar, (a, b): (i128, i128)) -> bool {
    let exact = match op {
        Overflow::Add => a + b,
        Overflow::Sub => a - b,
        Overflow::Mul => a.saturating_mul(b),
        Overflow::Neg => -a,
        Overflow::Shift => return (0..ty.bits().into()).contains(&b),
    };
    let (least, greatest) = ty.range();
    (least..=greatest).contains(&exact)
}
