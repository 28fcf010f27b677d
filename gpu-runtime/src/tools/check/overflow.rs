//! Integer overflow, which Rust checks in a debug build.

use super::case::Case;
use super::log::Key;
use crate::backend::interpreter::{Instruction, Value, lanes_where};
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
    let (ty, a, b) =
        (instruction.step.ty, instruction.value(operands[0]), instruction.value(operands[1]));
    if surely_fits(op, ty, a, b) {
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

/// A test of all lanes at once, which passes for the small numbers that most kernels compute.
#[inline]
fn surely_fits(op: Overflow, ty: Scalar, a: Value<'_>, b: Value<'_>) -> bool {
    let bits = |value: Value<'_>| u64::BITS - value.union().leading_zeros();
    let room = ty.bits() - u32::from(ty.is_signed());
    match op {
        Overflow::Add => bits(a).max(bits(b)) < room,
        Overflow::Mul => bits(a) + bits(b) <= room,
        Overflow::Shift => b.union() < ty.bits().into(),
        Overflow::Sub | Overflow::Neg => match (a, b) {
            (Value::Same(a), Value::Same(b)) => {
                op == Overflow::Sub && fits(op, ty, (ty.integer(a), ty.integer(b)))
            }
            _ => ty.is_signed() && bits(a).max(bits(b)) <= room,
        },
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_passes_nothing_that_overflows() {
        use Overflow::{Add, Mul, Neg, Shift, Sub};
        for (op, ty) in [Add, Sub, Mul, Neg, Shift]
            .into_iter()
            .flat_map(|op| [(op, Scalar::I8), (op, Scalar::U8)])
        {
            for (a, b) in (0..256).flat_map(|a| (0..256).map(move |b| (a, b))) {
                let exact = fits(op, ty, (ty.integer(a), ty.integer(b)));
                for first in [Value::Same(a), Value::Each(&[a; 32])] {
                    assert!(
                        exact || !surely_fits(op, ty, first, Value::Same(b)),
                        "{op:?} {ty} {a} {b}"
                    );
                }
            }
        }
    }
}
