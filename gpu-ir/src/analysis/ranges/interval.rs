//! Intervals of true integers, which never wrap.

use std::ops::{Add, Mul, Sub};

use crate::ir::Scalar;

/// All integers from `low` up to and with `high`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// Products are cut off here, far outside every type, so that sums of them cannot overflow.
const HUGE: i128 = 1 << 120;

impl Interval {
    #[inline]
    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    #[inline]
    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// The values of an integer type or of `Bool`.
    pub const fn of(ty: Scalar) -> Self {
        Self::new(ty.range().0, ty.range().1)
    }

    pub const fn at_least(low: i128) -> Self {
        Self::new(low, HUGE)
    }

    pub const fn at_most(high: i128) -> Self {
        Self::new(-HUGE, high)
    }

    /// The least interval that has all of these.
    pub fn around(values: [i128; 4]) -> Self {
        values.into_iter().map(Self::point).fold(Self::point(values[0]), Self::hull)
    }

    #[inline]
    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline]
    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn fits(self, ty: Scalar) -> bool {
        self.is_within(Self::of(ty))
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What both have. If that is nothing, no thread gets to where both hold and any answer is
    /// true, so this gives `self`.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    /// For a factor whose products with the ends cannot overflow.
    pub(super) fn scaled(self, factor: i128) -> Self {
        let (a, b) = (self.low * factor, self.high * factor);
        Self::new(a.min(b), a.max(b))
    }

    /// The integers whose product with a positive `factor` lies inside, if there are any.
    pub(super) fn divided(self, factor: i128) -> Option<Self> {
        let (low, high) = (-(-self.low).div_euclid(factor), self.high.div_euclid(factor));
        (low <= high).then_some(Self::new(low, high))
    }

    /// The multiple of a type's modulus that moves all of the interval into that type, if one does.
    pub(super) fn shift_into(self, ty: Scalar) -> Option<i128> {
        let (whole, modulus) = (Self::of(ty), modulus(ty));
        if self.is_within(whole) {
            return Some(0);
        }
        let shift = -(self.low - whole.low).div_euclid(modulus) * modulus;
        (self.high + shift <= whole.high && self.high < HUGE).then_some(shift)
    }

    /// What its values become in a type.
    pub fn wrapped(self, ty: Scalar) -> Self {
        self.shift_into(ty).map_or(Self::of(ty), |shift| self + Self::point(shift))
    }
}

/// The number of values of an integer type or of `Bool`.
pub(super) fn modulus(ty: Scalar) -> i128 {
    i128::from(ty.mask()) + 1
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.low - other.high, self.high - other.low)
    }
}

impl Mul for Interval {
    type Output = Self;

    /// If a product is too large to hold, the result reaches equally far to both sides.
    fn mul(self, other: Self) -> Self {
        let product =
            |a: i128, b: i128| a.checked_mul(b).filter(|it| it.unsigned_abs() < HUGE as u128);
        let corners = [
            product(self.low, other.low),
            product(self.low, other.high),
            product(self.high, other.low),
            product(self.high, other.high),
        ];
        match corners {
            [Some(a), Some(b), Some(c), Some(d)] => Self::around([a, b, c, d]),
            _ => Self::new(-HUGE, HUGE),
        }
    }
}
