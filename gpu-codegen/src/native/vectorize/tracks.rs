//! Accesses in which the distances between the lanes' addresses are constants.

use super::Emitter;
use super::memory::Span;
use super::value::Form;
use crate::ir::Scalar;
use crate::native::lir::Value;

/// Lanes that lie further apart could be mistaken for each other, modulo 2³².
const WIDEST_PATTERN: u64 = 1 << 24;

/// Where the lanes of an access lie, whenever the scalar `holds` is 1.
#[derive(Clone, Debug)]
pub(super) struct Track {
    pub holds: Value,
    /// The address of lane 0, whether it is active or not.
    pub start: Value,
    /// For each lane, its distance from there.
    pub steps: Vec<i64>,
}

impl Track {
    /// The distance from the lowest address to the highest.
    pub fn width(&self) -> i64 {
        let steps = || self.steps.iter().copied();
        steps().max().unwrap_or(0) - steps().min().unwrap_or(0)
    }
}

/// Whether each of some steps lies `stride` beyond the one before.
pub(super) fn is_straight(steps: &[i64], stride: i64) -> bool {
    steps.windows(2).all(|pair| pair[1] - pair[0] == stride)
}

impl Emitter<'_> {
    pub fn track(&self, span: &Span) -> Option<Track> {
        self.pattern(span).or_else(|| {
            let guess = self.guess(&span.offset)?;
            let steps = (0..self.gangs.lanes as i64).map(|lane| lane * guess.line.stride).collect();
            Some(Track {
                holds: guess.holds,
                start: self.b.add(span.origin, guess.line.base),
                steps,
            })
        })
    }

    /// Whether the small integers of an access can be in lanes of 16 bits, two parts to a vector.
    pub fn has_short_lanes(&self, span: &Span, track: &Track) -> bool {
        let is_whole = self.b.as_constant(self.state.mask) == Some((1 << self.gangs.lanes) - 1);
        span.size() <= 2
            && self.parts().len() > 1
            && is_whole
            && is_straight(&track.steps, span.size())
    }

    /// For offsets such as `t ^ 4` or `t / 16 * 64 + t % 16`: a scalar, and a constant for each lane.
    fn pattern(&self, span: &Span) -> Option<Track> {
        let b = self.b;
        if self.target.large || matches!(span.offset.form, Form::Line(_)) {
            return None;
        }
        let sums: Vec<_> =
            self.low_words(&span.offset).into_iter().map(|it| b.as_sum(it)).collect();
        let scalar =
            b.scalar_part(&sums[0]).filter(|_| sums.iter().all(|it| it.terms == sums[0].terms))?;
        let first = sums[0].constants[0];
        let constants = sums.iter().flat_map(|sum| &sum.constants);
        let steps: Vec<_> = constants.map(|it| i64::from(it.wrapping_sub(first) as i32)).collect();
        if steps.iter().any(|step| step.unsigned_abs() > WIDEST_PATTERN) {
            return None;
        }
        // An active lane's offset fits 31 bits. So the lowest, which may be negative, fits an `i32`.
        let lowest = steps.iter().copied().min()?;
        let offset = b.extend(Scalar::I32, b.offset(scalar, i64::from(first as i32) + lowest));
        let start = b.offset(b.add(span.origin, offset), -lowest);
        Some(Track { holds: b.constant(1), start, steps })
    }
}
