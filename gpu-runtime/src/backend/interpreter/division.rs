//! Integer division for a whole warp, for which a CPU has no vector instruction.

use super::lanes::{Lanes, Value};
use super::simd::{EveryLane, map_lanes, vectorised};
use crate::ir::{Binary, Scalar};

/// Speeds up a `Div` or `Rem` where no operand is large or negative.
pub(super) fn quicker(op: Binary, ty: Scalar, general: EveryLane) -> EveryLane {
    let small_bits = (ty.bits() - u32::from(ty.is_signed())).min(31);
    Box::new(move |result, a, b| {
        let general = &general;
        vectorised(
            #[inline(always)]
            move || {
                if (a.union() | b.union()) >> small_bits == 0 {
                    divide_small(result, op, a, b);
                } else {
                    general(result, a, b);
                }
            },
        );
    })
}

/// Divides numbers below 2³¹ as floats, which a CPU can do for several lanes at once. A quotient
/// that is not whole is too far from the next whole number to be rounded up to it.
#[inline(always)]
fn divide_small(result: &mut Lanes, op: Binary, a: Value<'_>, b: Value<'_>) {
    // From here on floats are 1 apart, so a whole number is in the low bits of its sum with this.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    let float = |bits: u64| f64::from_bits(WHOLE.to_bits() | bits & 0x7fff_ffff) - WHOLE;
    let integer = |value: f64| (value + WHOLE).to_bits() & 0x7fff_ffff;
    let quotient = |a, b| (float(a) / float(b)).trunc();
    if op == Binary::Div {
        map_lanes(result, a, b, &|a, b| integer(quotient(a, b)));
    } else {
        map_lanes(result, a, b, &|a, b| integer(float(a) - quotient(a, b) * float(b)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dividing_as_floats_is_exact() {
        let (mut random, mut result) = (fastrand::Rng::with_seed(1), [0; 32]);
        for _ in 0..2000 {
            let divisor = (random.u64(..1 << 31) >> random.u32(..31)).max(1);
            // Just around a multiple, where rounding would show.
            let near = |_| (random.u64(..1 << 31) / divisor * divisor).abs_diff(random.u64(..2));
            let numbers: Lanes = std::array::from_fn(near);
            divide_small(&mut result, Binary::Div, Value::Each(&numbers), Value::Same(divisor));
            assert_eq!(result, numbers.map(|number| number / divisor));
            divide_small(&mut result, Binary::Rem, Value::Each(&numbers), Value::Same(divisor));
            assert_eq!(result, numbers.map(|number| number % divisor));
        }
    }
}
