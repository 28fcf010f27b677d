//! The table of operations: the types that each takes, and what it computes.
//!
//! Constant folding and both CPU engines take their meaning from here. Values are bits, as
//! [`Const`](super::Const) describes them.

use super::Scalar;

/// Receives the scalar meaning of an operation as a function of its own type, so that a loop
/// over lanes is compiled once for each operation. A unary one ignores its second argument.
pub trait Meaning {
    type Output;
    fn with(
        self,
        function: impl Fn(u64, u64) -> u64 + Copy + Send + Sync + 'static,
    ) -> Self::Output;
}

/// Applies a meaning to one pair of values.
impl Meaning for (u64, u64) {
    type Output = u64;
    #[inline]
    fn with(self, function: impl Fn(u64, u64) -> u64) -> u64 {
        function(self.0, self.1)
    }
}

trait Bits: Copy {
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty: |$bits:ident| $of:expr, |$value:ident| $to:expr;)*) => {$(
        impl Bits for $ty {
            #[inline(always)]
            fn of($bits: u64) -> Self { $of }
            #[inline(always)]
            fn bits(self) -> u64 { let $value = self; $to }
        }
    )*};
}

bits! {
    bool: |b| b != 0, |v| v.into();
    i8: |b| b as i8, |v| (v as u8).into();
    i16: |b| b as i16, |v| (v as u16).into();
    i32: |b| b as i32, |v| (v as u32).into();
    i64: |b| b as i64, |v| v as u64;
    u8: |b| b as u8, |v| v.into();
    u16: |b| b as u16, |v| v.into();
    u32: |b| b as u32, |v| v.into();
    u64: |b| b, |v| v;
    f32: |b| f32::from_bits(b as u32), |v| v.to_bits().into();
    f64: |b| f64::from_bits(b), |v| v.to_bits();
}

/// Runs `$body` with `$T` standing for the Rust type of `$ty`, if that is in the class.
macro_rules! if_type {
    (integer, $($rest:tt)*) => {
        if_type!([I8 i8 I16 i16 I32 i32 I64 i64 U8 u8 U16 u16 U32 u32 U64 u64], $($rest)*)
    };
    (float, $($rest:tt)*) => { if_type!([F32 f32 F64 f64], $($rest)*) };
    (number, $($rest:tt)*) => {{ if_type!(integer, $($rest)*); if_type!(float, $($rest)*) }};
    (logical, $($rest:tt)*) => {{ if_type!(integer, $($rest)*); if_type!([Bool bool], $($rest)*) }};
    (any, $($rest:tt)*) => {{ if_type!(logical, $($rest)*); if_type!(float, $($rest)*) }};
    ([$($scalar:ident $rust:ident)*], $ty:expr, $T:ident => $body:expr) => {
        match $ty {
            $(Scalar::$scalar => { type $T = $rust; $body })*
            _ => {}
        }
    };
}

/// Defines an enum of operations from rows of `Name { types => meaning, ... }`.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident($a:ident, $b:ident: $T:ident) {
        $($(#[$row_doc:meta])* $op:ident { $($class:tt => $meaning:expr),+ })*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$row_doc])* $op,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// Hands the meaning for operands of type `ty` to `user`; `None` if there is none.
            #[inline]
            #[allow(unused_variables, clippy::bool_comparison, trivial_numeric_casts)]
            pub fn meaning<M: Meaning>(self, ty: Scalar, user: M) -> Option<M::Output> {
                match self {$(
                    Self::$op => {$(
                        if_type!($class, ty, $T => return Some(user.with(|a, b| {
                            let ($a, $b) = (<$T as Bits>::of(a), <$T as Bits>::of(b));
                            Bits::bits($meaning)
                        })));
                    )+}
                )*}
                None
            }
        }
    };
}

operations! {
    /// An operation on one value. The result has the operand's type, unless
    /// `result` says otherwise.
    Unary(a, _unused: T) {
        Neg { integer => a.wrapping_neg(), float => -a }
        Not { logical => !a }
        Abs { float => a.abs() }
        Sqrt { float => a.sqrt() }
        Floor { float => a.floor() }
        Ceil { float => a.ceil() }
        Trunc { float => a.trunc() }
        RoundEven { float => a.round_ties_even() }
        CountOnes { [U32 u32 U64 u64] => a.count_ones() as T }
        LeadingZeros { [U32 u32 U64 u64] => a.leading_zeros() as T }
        TrailingZeros { [U32 u32 U64 u64] => a.trailing_zeros() as T }
        ReverseBits { [U32 u32 U64 u64] => a.reverse_bits() }
        /// Widens the `f16` with these bits.
        FromHalf { [U16 u16] => half::f16::from_bits(a).to_f32() }
        /// The bits of the nearest `f16`, ties to even.
        ToHalf { [F32 f32] => half::f16::from_f32(a).to_bits() }
        Exp { [F64 f64] => a.exp() }
        Exp2 { [F64 f64] => a.exp2() }
        ExpM1 { [F64 f64] => a.exp_m1() }
        Ln { [F64 f64] => a.ln() }
        Ln1p { [F64 f64] => a.ln_1p() }
        Log2 { [F64 f64] => a.log2() }
        Log10 { [F64 f64] => a.log10() }
        Cbrt { [F64 f64] => a.cbrt() }
        Sin { [F64 f64] => a.sin() }
        Cos { [F64 f64] => a.cos() }
        Tan { [F64 f64] => a.tan() }
        Asin { [F64 f64] => a.asin() }
        Acos { [F64 f64] => a.acos() }
        Atan { [F64 f64] => a.atan() }
        Sinh { [F64 f64] => a.sinh() }
        Cosh { [F64 f64] => a.cosh() }
        Tanh { [F64 f64] => a.tanh() }
        Asinh { [F64 f64] => a.asinh() }
        Acosh { [F64 f64] => a.acosh() }
        Atanh { [F64 f64] => a.atanh() }
        Erf { [F64 f64] => libm::erf(a) }
    }
}

impl Unary {
    #[inline]
    pub fn result(self, operand: Scalar) -> Scalar {
        match self {
            Self::FromHalf => Scalar::F32,
            Self::ToHalf => Scalar::U16,
            _ => operand,
        }
    }
}

operations! {
    /// An operation on two values of one type, which is also that of the result.
    /// Integer arithmetic wraps.
    Binary(a, b: T) {
        Add { integer => a.wrapping_add(b), float => a + b }
        Sub { integer => a.wrapping_sub(b), float => a - b }
        Mul { integer => a.wrapping_mul(b), float => a * b }
        /// The upper half of the full product.
        MulHigh {
            [U64 u64] => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            [I64 i64] => ((i128::from(a) * i128::from(b)) >> 64) as i64
        }
        /// No active lane divides an integer by zero or `MIN` by -1, so an engine may give
        /// any result there, as long as it does not trap.
        Div { integer => a.checked_div(b).unwrap_or(0), float => a / b }
        /// The same holds as for `Div`.
        Rem { integer => a.checked_rem(b).unwrap_or(0), float => a % b }
        And { logical => a & b }
        Or { logical => a | b }
        Xor { logical => a ^ b }
        /// The amount is taken modulo the width.
        Shl { integer => a.wrapping_shl(b as u32) }
        /// The amount is taken modulo the width. Signed types shift their sign in.
        Shr { integer => a.wrapping_shr(b as u32) }
        /// A NaN loses to a number, and -0 is less than +0.
        Min {
            integer => a.min(b),
            float => if a < b || b.is_nan() || (a == b && a.is_sign_negative()) { a } else { b }
        }
        /// A NaN loses to a number, and -0 is less than +0.
        Max {
            integer => a.max(b),
            float => if a > b || b.is_nan() || (a == b && a.is_sign_positive()) { a } else { b }
        }
        CopySign { float => a.copysign(b) }
        Pow { [F64 f64] => a.powf(b) }
        Atan2 { [F64 f64] => a.atan2(b) }
        Hypot { [F64 f64] => a.hypot(b) }
        /// The sum of the `f16`s with these bits. A `U32` holds two.
        AddF16 { [U16 u16] => add_f16(a, b), [U32 u32] => each_half(a, b, add_f16) }
        /// The same for `bf16`.
        AddBf16 { [U16 u16] => add_bf16(a, b), [U32 u32] => each_half(a, b, add_bf16) }
    }
}

/// The NaN that a card's arithmetic gives, in both formats of 16 bits.
const HALF_NAN: u16 = 0x7fff;

#[inline]
fn add_f16(a: u16, b: u16) -> u16 {
    let sum = half::f16::from_bits(a) + half::f16::from_bits(b);
    if sum.is_nan() { HALF_NAN } else { sum.to_bits() }
}

#[inline]
fn add_bf16(a: u16, b: u16) -> u16 {
    let sum = half::bf16::from_bits(a) + half::bf16::from_bits(b);
    if sum.is_nan() { HALF_NAN } else { sum.to_bits() }
}

#[inline]
fn each_half(a: u32, b: u32, op: fn(u16, u16) -> u16) -> u32 {
    let half = |shift: u32| u32::from(op((a >> shift) as u16, (b >> shift) as u16)) << shift;
    half(0) | half(16)
}

impl Binary {
    /// Whether it takes the bits of integers for floats of 16 bits.
    #[inline]
    pub fn adds_halves(self) -> bool {
        matches!(self, Self::AddF16 | Self::AddBf16)
    }

    /// Whether the order of integer or `Bool` operands makes no difference.
    pub fn commutes(self) -> bool {
        use Binary::{Add, And, Max, Min, Mul, MulHigh, Or, Xor};
        matches!(self, Add | Mul | MulHigh | And | Or | Xor | Min | Max)
    }
}

operations! {
    /// A comparison of two values of one type. With a NaN, only `Ne` holds.
    Compare(a, b: T) {
        Eq { any => a == b }
        Ne { any => a != b }
        Lt { any => a < b }
        Le { any => a <= b }
        Gt { any => a > b }
        Ge { any => a >= b }
    }
}

impl Compare {
    /// The comparison of integers that holds when this one does not.
    pub fn opposite(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }

    /// The comparison that gives the same answer with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }
}

/// Rust's `as`, from any type to any but `Bool`; from `Bool`, only to integers.
#[inline]
#[allow(trivial_numeric_casts)]
pub fn cast<M: Meaning>(from: Scalar, to: Scalar, user: M) -> Option<M::Output> {
    if from == Scalar::Bool && to.is_integer() {
        return Some(user.with(|a, _| a));
    }
    if_type!(number, from, From => if_type!(number, to, To => {
        return Some(user.with(|a, _| (From::of(a) as To).bits()));
    }));
    None
}

/// `a * b + c` for a float type, rounded once.
#[inline]
pub fn mul_add(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    if ty == Scalar::F32 {
        f32::of(a).mul_add(f32::of(b), f32::of(c)).bits()
    } else {
        f64::of(a).mul_add(f64::of(b), f64::of(c)).bits()
    }
}

/// An indivisible access to an integer or a float of 32 or 64 bits, or a sum of `f16` or `bf16`. All
/// are relaxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    /// Compares bits, also of floats.
    CompareExchange,
    /// `Add`, `Sub`, `Min` or `Max`, or for integers `And`, `Or`, `Xor`, `AddF16` or `AddBf16`.
    Update(Binary),
    /// Unsigned: counts up to the value, then starts again at 0.
    Increment,
    /// Unsigned: counts down to 0, then starts again at the value.
    Decrement,
}

impl AtomicOp {
    /// What a cell that held `old` holds afterwards.
    #[inline]
    pub fn apply(self, ty: Scalar, old: u64, value: u64, expected: u64) -> u64 {
        match self {
            Self::Store | Self::Exchange => value,
            Self::CompareExchange if old == expected => value,
            Self::Load | Self::CompareExchange => old,
            Self::Update(op) => op.meaning(ty, (old, value)).unwrap_or(old),
            Self::Increment if old >= value => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > value => value,
            Self::Decrement => old - 1,
        }
    }
}
