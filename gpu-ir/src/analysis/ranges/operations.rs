//! The interval of an operation's result, from those of its operands.

use super::Interval;
use crate::ir::{Binary, Scalar, Unary};

pub(super) fn unary(op: Unary, ty: Scalar, a: Interval) -> Interval {
    match op {
        Unary::Neg => (Interval::point(0) - a).wrapped(ty),
        Unary::Not => (Interval::point(-1) - a).wrapped(ty),
        Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
            Interval::new(0, ty.bits().into())
        }
        _ => Interval::of(ty),
    }
}

pub(super) fn binary(op: Binary, ty: Scalar, a: Interval, b: Interval) -> Interval {
    let whole = Interval::of(ty);
    let is_amount = b.is_within(Interval::new(0, i128::from(ty.bits()) - 1));
    // No thread divides by zero.
    let divisor = Interval::new(b.low.max(1), b.high.max(1));
    let magnitude = a.high.max(-a.low);
    match op {
        Binary::Add => (a + b).wrapped(ty),
        Binary::Sub => (a - b).wrapped(ty),
        Binary::Mul => (a * b).wrapped(ty),
        Binary::MulHigh if !ty.is_signed() => {
            let high = |a: i128, b: i128| ((a as u128 * b as u128) >> 64) as i128;
            Interval::new(high(a.low, b.low), high(a.high, b.high))
        }
        Binary::Div if b.low >= 0 => corners(a, divisor, |a, b| a / b),
        Binary::Div => Interval::new(-magnitude, magnitude).meet(whole),
        Binary::Rem if a.low >= 0 && a.high < b.low => a,
        Binary::Rem => {
            let most = b.high.max(-b.low).max(1) - 1;
            Interval::new(a.low.clamp(-most, 0), a.high.clamp(0, most))
        }
        Binary::And => match (a.low >= 0, b.low >= 0) {
            (true, true) => Interval::new(0, a.high.min(b.high)),
            (true, false) => Interval::new(0, a.high),
            (false, true) => Interval::new(0, b.high),
            (false, false) => whole,
        },
        Binary::Or | Binary::Xor if a.low >= 0 && b.low >= 0 => {
            let ones = (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
            let low = if op == Binary::Or { a.low.max(b.low) } else { 0 };
            Interval::new(low, ones.min(a.high + b.high))
        }
        Binary::Shl if is_amount => (a * Interval::new(1 << b.low, 1 << b.high)).wrapped(ty),
        Binary::Shr if is_amount => corners(a, b, |a, b| a >> b),
        Binary::Shr => a.hull(Interval::point(0)),
        Binary::Min => Interval::new(a.low.min(b.low), a.high.min(b.high)),
        Binary::Max => Interval::new(a.low.max(b.low), a.high.max(b.high)),
        _ => whole,
    }
}

/// For a function that is monotonic in each argument.
fn corners(a: Interval, b: Interval, f: impl Fn(i128, i128) -> i128) -> Interval {
    Interval::around([f(a.low, b.low), f(a.low, b.high), f(a.high, b.low), f(a.high, b.high)])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Between some of the values at which bytes behave specially.
    fn intervals(ty: Scalar) -> Vec<Interval> {
        let ends = [-128, -127, -9, -1, 0, 1, 3, 7, 8, 100, 127, 128, 254, 255];
        let all = ends.into_iter().flat_map(|low| ends.map(|high| Interval::new(low, high)));
        all.filter(|it| it.low <= it.high && it.fits(ty)).collect()
    }

    fn samples(of: Interval) -> [i128; 5] {
        let inside = |value: i128| value.clamp(of.low, of.high);
        [of.low, inside(of.low + 1), inside(2), inside(of.high - 1), of.high]
    }

    #[test]
    fn the_interval_of_a_binary_operation_holds_its_results() {
        for ty in [Scalar::U8, Scalar::I8] {
            let ops = Binary::ALL.iter().filter(|op| op.meaning(ty, (0, 0)).is_some());
            for (&op, a) in ops.flat_map(|op| intervals(ty).into_iter().map(move |a| (op, a))) {
                for b in intervals(ty) {
                    let found = binary(op, ty, a, b);
                    assert!(found.fits(ty), "{op:?} {a:?} {b:?}");
                    for (x, y) in samples(a).into_iter().flat_map(|x| samples(b).map(|y| (x, y))) {
                        let faults = matches!(op, Binary::Div | Binary::Rem)
                            && (y == 0 || (x, y) == (-128, -1));
                        let bits = op.meaning(ty, (x as u8 as u64, y as u8 as u64)).unwrap();
                        assert!(faults || found.contains(ty.integer(bits)), "{ty} {op:?} {x} {y}");
                    }
                }
            }
        }
    }
}
