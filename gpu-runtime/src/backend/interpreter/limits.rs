//! Tests of a whole warp at once, which show that no active lane fails a check.

use super::lanes::{Value, lane_masks};
use super::simd::{self, Test, vectorised};
use crate::ir::{Overflow, Scalar};

/// It passes only indices that are in bounds.
pub(super) fn bounds_test() -> Test {
    simd::test(
        #[inline(always)]
        |index, len, lanes| match (index, len) {
            (Value::Same(index), Value::Same(len)) => index < len,
            _ => surely_inside(index, len, lanes),
        },
    )
}

/// It passes only operands that do not overflow. Most are so small that their lengths show that.
pub(super) fn overflow_test(op: Overflow, ty: Scalar) -> Test {
    let room = ty.bits() - u32::from(ty.is_signed());
    match op {
        Overflow::Add => quick_or_full(op, ty, move |a, b| (a | b) >> (room - 1) == 0),
        Overflow::Mul => quick_or_full(op, ty, move |a, b| {
            (a | b) >> (room / 2) == 0 || length(a) + length(b) <= room
        }),
        Overflow::Shift => quick_or_full(op, ty, move |_, b| b < ty.bits().into()),
        Overflow::Sub | Overflow::Neg if ty.is_signed() => {
            quick_or_full(op, ty, move |a, b| (a | b) >> room == 0)
        }
        Overflow::Sub | Overflow::Neg => quick_or_full(op, ty, |_, _| false),
    }
}

/// `quick` is given the bits that any lane of each operand has.
fn quick_or_full(
    op: Overflow,
    ty: Scalar,
    quick: impl Fn(u64, u64) -> bool + Send + Sync + 'static,
) -> Test {
    simd::test(
        #[inline(always)]
        move |a, b, lanes| quick(a.union(), b.union()) || surely_fits(op, ty, a, b, lanes),
    )
}

/// The bits that `function` gives for any active lane.
#[inline(always)]
fn any(a: Value<'_>, b: Value<'_>, lanes: u32, function: impl Fn(u64, u64) -> u64) -> u64 {
    if let (Value::Same(a), Value::Same(b)) = (a, b) {
        return function(a, b);
    }
    let (mut first, mut second) = (None, None);
    let (a, b) = (a.row(&mut first), b.row(&mut second));
    let (mut bits, mut lane) = (0, 0);
    if lanes == u32::MAX {
        while lane < 32 {
            bits |= function(a[lane], b[lane]);
            lane += 1;
        }
    } else {
        let masks = lane_masks(lanes);
        while lane < 32 {
            bits |= function(a[lane], b[lane]) & masks[lane];
            lane += 1;
        }
    }
    bits
}

/// With `false`, an index may be out of bounds.
#[inline(always)]
pub(super) fn surely_inside(index: Value<'_>, len: Value<'_>, lanes: u32) -> bool {
    any(index, len, lanes, |index, len| index | !index.wrapping_sub(len)) >> 63 == 0
}

/// With `false`, the operation may leave its type.
#[inline(never)]
pub(crate) fn surely_fits(
    op: Overflow,
    ty: Scalar,
    a: Value<'_>,
    b: Value<'_>,
    lanes: u32,
) -> bool {
    vectorised(
        #[inline(always)]
        move || no_lane_overflows(op, ty, a, b, lanes),
    )
}

#[inline(always)]
fn no_lane_overflows(op: Overflow, ty: Scalar, a: Value<'_>, b: Value<'_>, lanes: u32) -> bool {
    // Each formula has the overflow in the type's top bit.
    let top = ty.bits() - 1;
    let overflows = match (op, ty.is_signed()) {
        (Overflow::Add, false) => any(a, b, lanes, |a, b| a & b | (a | b) & !a.wrapping_add(b)),
        (Overflow::Sub, false) => any(a, b, lanes, |a, b| !a & b | (!a | b) & a.wrapping_sub(b)),
        (Overflow::Add, true) => any(a, b, lanes, |a, b| !(a ^ b) & (a ^ a.wrapping_add(b))),
        (Overflow::Sub, true) => any(a, b, lanes, |a, b| (a ^ b) & (a ^ a.wrapping_sub(b))),
        (Overflow::Neg, true) => any(a, a, lanes, |a, _| a & a.wrapping_neg()),
        (Overflow::Neg, false) => return union(a, lanes) == 0,
        (Overflow::Shift, _) => return union(b, lanes) <= top.into(),
        (Overflow::Mul, false) => {
            return length(union(a, lanes)) + length(union(b, lanes)) <= ty.bits();
        }
        (Overflow::Mul, true) => {
            // The highest bit that differs from its neighbour bounds the magnitude.
            let changes = |value: u64, _| (value ^ value >> 1) & ty.mask() >> 1;
            return length(any(a, a, lanes, changes)) + length(any(b, b, lanes, changes)) < top;
        }
    };
    overflows >> top & 1 == 0
}

#[inline(always)]
fn union(value: Value<'_>, lanes: u32) -> u64 {
    any(value, value, lanes, |bits, _| bits)
}

#[inline(always)]
fn length(bits: u64) -> u32 {
    u64::BITS - bits.leading_zeros()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_index_at_or_past_the_length_is_surely_inside() {
        let edges = [0, 1, 2, 7, (1 << 63) - 1, 1 << 63, (1 << 63) + 1, u64::MAX - 1, u64::MAX];
        for (index, len) in edges.into_iter().flat_map(|index| edges.map(|len| (index, len))) {
            let passes = surely_inside(Value::Each(&[index; 32]), Value::Same(len), 1 << 9);
            assert!(index < len || !passes, "{index} of {len}");
            assert!(passes || index >= len || len >> 63 == 1, "{index} of {len}");
        }
    }

    #[test]
    fn nothing_that_overflows_passes() {
        use Overflow::{Add, Mul, Neg, Shift, Sub};
        let integers = Scalar::ALL.into_iter().filter(|ty| ty.is_integer());
        for (op, ty) in integers.flat_map(|ty| [Add, Sub, Mul, Neg, Shift].map(|op| (op, ty))) {
            let near = |bit: u32| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, 3 << bit];
            let edges = (0..ty.bits()).flat_map(near).flat_map(|it: u64| [it, it.wrapping_neg()]);
            let edges: Vec<u64> = edges.map(|bits| bits & ty.mask()).collect();
            let (test, (least, greatest)) = (overflow_test(op, ty), ty.range());
            for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
                let (x, y) = (ty.integer(a), ty.integer(b));
                let fits = match op {
                    Add => (least..=greatest).contains(&(x + y)),
                    Sub => (least..=greatest).contains(&(x - y)),
                    Mul => (least..=greatest).contains(&x.saturating_mul(y)),
                    Neg => (least..=greatest).contains(&-x),
                    Shift => (0..ty.bits().into()).contains(&y),
                };
                let mut lanes = [0; 32];
                lanes[5] = a;
                for first in [Value::Same(a), Value::Each(&lanes)] {
                    let passes = test(first, Value::Same(b), 1 << 5);
                    assert!(fits || !passes, "{op:?} {ty} {x} {y}");
                    assert!(passes || !fits || op == Mul, "{op:?} {ty} {x} {y}");
                }
            }
        }
    }
}
