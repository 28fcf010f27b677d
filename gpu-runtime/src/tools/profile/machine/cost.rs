//! The machine instructions that one statement becomes on its own.
//!
//! The counts are those of NVRTC 13's code for capability 9.0, on the path for ordinary values.

use std::ops::AddAssign;

use crate::ir::{
    Binary, Builtin, Kernel, MatrixFormat, Op, Operand, Scalar, Stmt, Unary, UnitCall, UnitOp,
    WarpOp,
};
use crate::tools::profile::hardware::{
    BARRIER_LATENCY, BRANCH_LATENCY, DOUBLE_LATENCY, FLOAT_LATENCY, INTEGER_LATENCY, L1_LATENCY,
    L2_LATENCY, SPECIAL_LATENCY,
};

/// The unit that an instruction needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Float32,
    Float64,
    /// Logic, shifts, comparisons and selections: `LOP3`, `SHF`, `LEA`, `ISETP`, `SEL` and so on.
    Logic,
    /// `IMAD`, which shares half of the lanes for `f32`.
    Multiply,
    Special,
    /// `mma`.
    Tensor,
    /// As much of a `wgmma` as one `mma` does. It takes nothing of the scheduler.
    Product,
    /// An addition or a move, which goes to whichever of the two integer units is less busy.
    Add,
    /// `IMAD.WIDE` and `IMAD.HI`. They hold up the scheduler and both integer units.
    Wide,
    /// Arithmetic on pairs of 16-bit floats, in the unit of `IMAD`.
    Half,
    /// An instruction for the registers that a whole warp shares. It needs only the scheduler.
    Uniform,
    Memory,
    Warp,
    Control,
}

impl Class {
    pub const COUNT: usize = Self::Control as usize + 1;

    pub fn of_float(ty: Scalar) -> Self {
        if ty == Scalar::F64 { Self::Float64 } else { Self::Float32 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Indexed by [`Class`].
    pub counts: [u16; Class::COUNT],
    /// The cycles until the result can be used.
    pub latency: u16,
}

impl Cost {
    pub const FREE: Self = Self { counts: [0; Class::COUNT], latency: 0 };

    /// Instructions of one class, about two thirds of which depend on each other.
    pub const fn of(class: Class, count: u16) -> Self {
        let each = match class {
            Class::Special => SPECIAL_LATENCY,
            Class::Float32 => FLOAT_LATENCY,
            Class::Float64 | Class::Wide => DOUBLE_LATENCY,
            Class::Tensor | Class::Memory | Class::Warp => L1_LATENCY,
            Class::Control => BRANCH_LATENCY,
            Class::Product | Class::Uniform => 0,
            _ => INTEGER_LATENCY,
        };
        let mut counts = [0; Class::COUNT];
        counts[class as usize] = count;
        Self { counts, latency: each.saturating_mul(count - (count + 1) / 3) }
    }

    pub fn and(mut self, class: Class, count: u16) -> Self {
        self += Self::of(class, count);
        self
    }

    pub fn taking(self, latency: u16) -> Self {
        Self { latency, ..self }
    }

    pub fn count(&self, class: Class) -> u16 {
        self.counts[class as usize]
    }

    /// The instructions that the scheduler issues.
    pub fn total(&self) -> u32 {
        let all: u32 = self.counts.iter().map(|&count| u32::from(count)).sum();
        all - u32::from(self.count(Class::Product))
    }

    /// Only the unit of logic gives a carry.
    pub(super) fn addition(is_long: bool) -> Self {
        Self::of(Class::Add, 1).and(Class::Logic, is_long.into())
    }

    /// A quotient or a root: an approximation from the special unit, steps of Newton's method, and a
    /// branch around the code for hard cases.
    pub(super) fn refined(ty: Scalar) -> Self {
        let (steps, tests, latency) = if ty == Scalar::F64 { (8, 2, 100) } else { (4, 1, 56) };
        let arithmetic = Self::of(Class::Special, 1).and(Class::of_float(ty), steps);
        arithmetic
            .and(Class::Logic, tests)
            .and(Class::Add, tests)
            .and(Class::Control, 3)
            .taking(latency)
    }

    /// A quotient of two `f32` variables. The special unit also looks for the hard cases.
    fn quotient() -> Self {
        Self::of(Class::Special, 2).and(Class::Float32, 5).and(Class::Control, 3).taking(58)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        for (count, more) in self.counts.iter_mut().zip(other.counts) {
            *count = count.saturating_add(more);
        }
        self.latency = self.latency.saturating_add(other.latency);
    }
}

/// `is_narrow` says whether an integer of 64 bits is known to fit 32. An access gets no address, and
/// a call of a routine is free.
pub fn of_statement(kernel: &Kernel, stmt: &Stmt, is_narrow: &dyn Fn(Operand) -> bool) -> Cost {
    let control = |count| Cost::of(Class::Control, count);
    match *stmt {
        Stmt::Assign { dst, ref op } => of_operation(kernel, op, kernel.ty(dst), is_narrow),
        Stmt::Load { .. } | Stmt::Store { .. } | Stmt::Atomic { .. } => Cost::of(Class::Memory, 1),
        Stmt::Bounds { index, len, .. } => {
            control(1).and(Class::Logic, if is_narrow(index) && is_narrow(len) { 1 } else { 2 })
        }
        Stmt::Warp { op: WarpOp::Shuffle { .. }, dst, .. } => {
            Cost::of(Class::Warp, kernel.ty(dst).bytes().div_ceil(4) as u16)
        }
        Stmt::Warp { op: WarpOp::MatchAny | WarpOp::MatchAll | WarpOp::Reduce(_), .. } => {
            Cost::of(Class::Warp, 1)
        }
        Stmt::Warp { .. } => Cost::of(Class::Logic, 1).taking(2 * INTEGER_LATENCY),
        Stmt::Barrier { reach, .. } => control(1).taking(BARRIER_LATENCY[reach as usize]),
        Stmt::Fence(_) => control(1).taking(L2_LATENCY as u16),
        Stmt::Print { .. } => control(50).taking(L2_LATENCY as u16),
        Stmt::Unit(ref call) => of_unit(call),
        Stmt::If { .. } => control(1),
        _ => Cost::FREE,
    }
}

fn of_operation(
    kernel: &Kernel,
    op: &Op,
    result: Scalar,
    is_narrow: &dyn Fn(Operand) -> bool,
) -> Cost {
    let logic = |count| Cost::of(Class::Logic, count);
    let words = |ty: Scalar| ty.bytes().div_ceil(4) as u16;
    match *op {
        Op::Copy(_) | Op::Bitcast(_) | Op::Call(..) => Cost::FREE,
        Op::Builtin(Builtin::ThreadIdx(_) | Builtin::BlockIdx(_) | Builtin::LaneId) => {
            Cost::of(Class::Uniform, 1).taking(L1_LATENCY)
        }
        // The rest are operands in constant memory.
        Op::Builtin(_) => Cost::FREE,
        Op::Cast(from) => match (kernel.ty(from), result) {
            (Scalar::Bool, _) => logic(1),
            (ty, Scalar::F32) if ty.is_integer() && is_narrow(from) => logic(1),
            // Rust's casts saturate, and make 0 of a NaN. The card's do so only for 32 bits.
            (ty, _) if ty.is_float() && result.is_integer() && result.bytes() != 4 => {
                logic(words(result)).and(Class::Special, 1)
            }
            (ty, _) if ty.is_float() || result.is_float() => Cost::of(Class::Special, 1),
            _ => Cost::FREE,
        },
        Op::Compare(_, a, _) if kernel.ty(a) == Scalar::F64 => Cost::of(Class::Float64, 1),
        Op::Compare(_, a, b) => logic(if is_narrow(a) && is_narrow(b) { 1 } else { 2 }),
        Op::Select(_, a, b) => logic(if is_narrow(a) && is_narrow(b) { 1 } else { 2 }),
        Op::MulAdd(..) => Cost::of(Class::of_float(result), 1),
        Op::Unary(op, _) => match op {
            // These are modifiers of an operand, or truth tables.
            Unary::Neg | Unary::Abs | Unary::Not => Cost::FREE,
            Unary::FromHalf => Cost::of(Class::Float32, 1),
            Unary::ToHalf => logic(1),
            Unary::Sqrt => Cost::refined(result),
            Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven => {
                Cost::of(Class::Special, 1)
            }
            Unary::CountOnes | Unary::ReverseBits => Cost::of(Class::Special, words(result)),
            Unary::LeadingZeros => Cost::of(Class::Special, words(result)).and(Class::Add, 1),
            Unary::TrailingZeros => Cost::of(Class::Special, 2 * words(result)),
            Unary::Exp | Unary::Exp2 | Unary::Cbrt => library(17),
            Unary::Sin | Unary::Cos => library(17).and(Class::Special, 1).and(Class::Add, 4),
            Unary::Erf | Unary::Asinh | Unary::Acosh | Unary::Atanh => library(42),
            _ => library(28),
        },
        Op::Binary(op, first, by) if result.is_float() => match op {
            Binary::Add | Binary::Sub | Binary::Mul => Cost::of(Class::of_float(result), 1),
            Binary::Div if has_exact_reciprocal(by, result) => Cost::of(Class::of_float(result), 1),
            Binary::Div
                if result == Scalar::F32
                    && by.as_bits().is_none()
                    && !has_exact_reciprocal(first, result) =>
            {
                Cost::quotient()
            }
            Binary::Div => Cost::refined(result),
            Binary::Min | Binary::Max if result == Scalar::F64 => logic(4).and(Class::Float64, 1),
            Binary::Min | Binary::Max | Binary::CopySign => logic(1),
            Binary::Rem => logic(16).and(Class::Float32, 12).and(Class::Control, 8),
            Binary::Pow => library(90),
            _ => library(30),
        },
        Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
            of_integers(op, result, b, [is_narrow(a), is_narrow(b)])
        }
    }
}

/// `narrow` says for each operand whether it fits 32 bits.
pub(super) fn of_integers(op: Binary, ty: Scalar, second: Operand, narrow: [bool; 2]) -> Cost {
    let (is_long, are_narrow) = (ty.bytes() == 8, narrow == [true; 2]);
    let words = if are_narrow { 1 } else { 2 };
    let logic = |count| Cost::of(Class::Logic, count);
    let constant = second.as_bits();
    match op {
        Binary::Add | Binary::Sub => Cost::addition(is_long),
        Binary::Mul if !is_long && constant.is_some_and(u64::is_power_of_two) => {
            Cost::of(Class::Add, 1)
        }
        Binary::Mul if !is_long => Cost::of(Class::Multiply, 1),
        Binary::Mul if constant.is_some_and(u64::is_power_of_two) => logic(2),
        Binary::Mul => {
            let long_factors = narrow.iter().filter(|&&is_narrow| !is_narrow).count() as u16;
            Cost::of(Class::Wide, 1).and(Class::Multiply, long_factors)
        }
        Binary::MulHigh => Cost::of(Class::Wide, 4).and(Class::Add, 3),
        Binary::Shl if !is_long && constant.is_some() => Cost::of(Class::Add, 1),
        Binary::Shl | Binary::Shr if is_long && constant == Some(32) => Cost::FREE,
        Binary::Shl | Binary::Shr if is_long && constant.is_some_and(|by| by > 32) => logic(1),
        Binary::Shl if is_long => logic(2),
        Binary::And if narrow.contains(&true) => logic(1),
        Binary::Min | Binary::Max if !are_narrow => logic(4),
        Binary::Div | Binary::Rem => {
            let remainder = u16::from(op == Binary::Rem);
            match constant {
                Some(by) if by.is_power_of_two() => logic(if ty.is_signed() { 3 } else { 1 }),
                Some(_) if are_narrow => {
                    logic(1).and(Class::Wide, 1).and(Class::Multiply, remainder)
                }
                Some(_) => {
                    logic(2).and(Class::Wide, 5).and(Class::Add, 4).and(Class::Multiply, remainder)
                }
                // There is no divider: it goes through a float's reciprocal, and corrects that. A
                // long division first looks whether its operands fit 32 bits, as most do.
                None => {
                    let test = if are_narrow { 0 } else { 4 };
                    let short =
                        Cost::of(Class::Special, 3).and(Class::Wide, 2).and(Class::Multiply, 3);
                    short.and(Class::Add, 5).and(Class::Logic, 4 + test).and(Class::Control, test)
                }
            }
        }
        _ => logic(words),
    }
}

/// What is left of an integer division once the reciprocal of its divisor is at hand.
pub(super) fn of_repeated_division() -> Cost {
    Cost::of(Class::Wide, 1).and(Class::Multiply, 1).and(Class::Add, 3).and(Class::Logic, 3)
}

/// Whether a float is a constant power of two.
fn has_exact_reciprocal(operand: Operand, ty: Scalar) -> bool {
    let digits = if ty == Scalar::F64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    operand.as_bits().is_some_and(|bits| bits.trailing_zeros() >= digits - 1)
}

/// A function of `f64`: a range reduction, and a polynomial whose coefficients take two moves each.
fn library(steps: u16) -> Cost {
    let polynomial = Cost::of(Class::Float64, steps).and(Class::Uniform, steps);
    polynomial.and(Class::Special, 1).and(Class::Add, 6).and(Class::Logic, 5).and(Class::Control, 3)
}

fn of_unit(call: &UnitCall) -> Cost {
    use UnitOp::*;
    let control = Cost::of(Class::Control, 1);
    match call.op {
        Multiply { format: MatrixFormat::F64, .. } => Cost::of(Class::Tensor, 4),
        Multiply { .. } => Cost::of(Class::Tensor, 2),
        // Each thread has four sums of each fragment of 16 × 8.
        GroupMultiply { .. } => {
            let steps = call.constant(0) as u16;
            let fragments = steps.saturating_mul(call.dsts.len() as u16 / 4);
            Cost::of(Class::Product, fragments).and(Class::Uniform, steps.saturating_mul(3))
        }
        Product { .. } => Cost::of(Class::Product, 2 * call.constant(1) as u16),
        // The two halves of a copy are one instruction.
        Copy { .. } | LoadTile { .. } | StoreTile | TensorLoad { .. } | TensorStore => {
            Cost::of(Class::Memory, 1)
        }
        BarrierInit | BarrierArrive | BarrierRelease | BarrierTest => {
            Cost::of(Class::Control, 1).taking(L1_LATENCY)
        }
        Commit(_) | Wait(_) | WaitForReads | ProxyFence | NamedArrive { .. } | GroupVote => control,
        Clock | SetRegisters => control,
        Assembly(_) => Cost::of(Class::Add, 1),
        _ => Cost::FREE,
    }
}
