//! The instruction set that every back end implements.
//!
//! Integer vectors have 32-bit elements, which are called words here. A vector of `f64` has half as
//! many elements, and one of *shorts* twice as many.

use crate::ir::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A parameter of a block.
    Param,
    Const(i64),
    /// A constant vector: an index into the function's `constants`.
    Words(u32),
    /// A constant mask, with a bit for each word.
    Flags(u32),
    /// The address of the worker's frame.
    Frame,
    /// Eight bytes at this offset in the frame, which do not change while the function runs.
    Input(i32),

    Int(Int),
    Count(Count),
    /// Keeps the bits that fit the type, and extends them as its sign asks.
    Extend(Scalar),
    /// 1 if the condition holds for the operands, else 0.
    Test(Cond),
    /// The third operand if the condition holds for the first two, else the fourth.
    Pick(Cond),

    Word(Word),
    Shift(Shift, u8),
    /// On shorts: a sum, a difference, a product or its upper half, a minimum or a maximum.
    Short(Word),
    ShortShift(Shift, u8),
    Float(Float, Width),
    /// Of the operands `a`, `b` and `c`, rounded once.
    Fused(Fused, Width),
    Convert(Convert),
    /// Interleaves that half of the words of two vectors.
    Zip(Half),
    /// The even (`Low`) or odd words of two vectors, those of the first one first.
    Unzip(Half),
    /// Within each 16 bytes, interleaves that half of the elements of two vectors.
    Unpack(Width, Half),
    /// The words of the first operand that the second one numbers.
    Permute,
    Splat(Width),
    /// The element of a vector whose elements are all the same, zero-extended.
    First(Width),

    Compare(Relation),
    /// The second operand where the first, a mask, holds; elsewhere the third.
    Select(Width),
    /// The words of the first operand where these bits are set; elsewhere those of the second.
    Blend(u32),
    Logic(Logic),
    MaskToBits,
    /// Ignores the bits past the last word.
    BitsToMask,
    /// From a mask of words, the mask for that half of them as `f64`.
    SplitMask(Half),
    /// The reverse, from both halves.
    JoinMasks,

    /// The first two operands of every access are the base and the index of its address.
    Load(Read, At),
    Store(Write, At),
    /// Adds the third operand, and gives the old value zero-extended.
    AtomicAdd(Width, At),
    /// Stores the fourth operand if the cell equals the third, and gives the old value likewise.
    AtomicSwapIf(Width, At),
    /// Of any address: it never faults.
    Prefetch(At),
    /// Orders all accesses before it with all after it.
    Fence,
    /// Orders the loads before it with all accesses after it.
    Acquire,
    /// Runs a service, which keeps all registers. If it says so, the function returns.
    Call(u32),
    /// Sets the fuel that [`End::Spend`](super::End::Spend) takes from.
    Refuel(u32),
    /// Returns. A later call goes on here, without fuel, if [`RESUME`](super::super::frame::RESUME) has
    /// this number. It keeps no register.
    Suspend(u32),
}

impl Op {
    /// Belongs to no block, and is made anew wherever it is used.
    pub fn is_constant(self) -> bool {
        matches!(
            self,
            Self::Const(_) | Self::Words(_) | Self::Flags(_) | Self::Frame | Self::Input(_)
        )
    }

    pub fn has_effect(self) -> bool {
        matches!(
            self,
            Self::Store(..)
                | Self::AtomicAdd(..)
                | Self::AtomicSwapIf(..)
                | Self::Prefetch(_)
                | Self::Fence
                | Self::Acquire
                | Self::Call(_)
                | Self::Refuel(_)
                | Self::Suspend(_)
        )
    }

    /// Its result depends on its operands alone, so it may run anywhere that they are known.
    pub fn is_pure(self) -> bool {
        !self.has_effect() && !matches!(self, Self::Load(..) | Self::Param)
    }

    pub fn address(self) -> Option<At> {
        match self {
            Self::Load(_, at)
            | Self::Store(_, at)
            | Self::Prefetch(at)
            | Self::AtomicAdd(_, at)
            | Self::AtomicSwapIf(_, at) => Some(at),
            _ => None,
        }
    }

    pub fn commutes(self) -> bool {
        match self {
            Self::Int(op) => matches!(op, Int::Add | Int::Mul | Int::And | Int::Or | Int::Xor),
            Self::Word(op) => !matches!(op, Word::Sub | Word::Shift(_)),
            Self::Float(op, _) => matches!(op, Float::Add | Float::Mul),
            Self::Compare(op) => matches!(op, Relation::Equal | Relation::FloatEqual(_)),
            Self::Logic(_) | Self::Test(Cond::Equal) => true,
            _ => false,
        }
    }
}

/// The address `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct At {
    pub shift: u8,
    pub offset: i32,
}

/// Shift amounts are less than 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Int {
    Add,
    Sub,
    Mul,
    /// Unsigned, and 0 for a divisor of 0.
    Div,
    And,
    Or,
    Xor,
    Shift(Shift),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shift {
    Left,
    Right,
    /// To the right, repeating the sign.
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Count {
    Ones,
    LeadingZeros,
    TrailingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cond {
    Equal,
    /// Signed.
    Less,
    /// Unsigned.
    Below,
}

/// Shift amounts are less than 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Add,
    Sub,
    Mul,
    /// The upper half of the unsigned product.
    MulHigh,
    And,
    Or,
    Xor,
    Shift(Shift),
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Float {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fused {
    /// `a * b + c`.
    Add,
    /// `a * b - c`.
    Sub,
    /// `c - a * b`.
    SubFrom,
}

/// Conversions to an integer truncate, and give anything for a value that does not fit `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Convert {
    IntToSingle,
    SingleToInt,
    IntToDouble(Half),
    SingleToDouble(Half),
    /// From two vectors.
    DoublesToInt,
    /// From two vectors.
    DoublesToSingle,
    /// From an `f16` in the low bits of each word.
    HalfToSingle,
    SingleToHalf,
}

/// On words unless it says otherwise. No relation of floats holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    /// Signed.
    Greater,
    FloatEqual(Width),
    FloatLess(Width),
    FloatAtMost(Width),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    And,
    Or,
    Xor,
}

/// The size of an element: 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Single,
    Double,
}

impl Width {
    pub fn of(ty: Scalar) -> Self {
        if ty.bytes() == 8 { Self::Double } else { Self::Single }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Half {
    Low,
    High,
}

impl Half {
    pub const BOTH: [Self; 2] = [Self::Low, Self::High];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Read {
    /// Extended as the type's sign asks.
    Scalar(Scalar),
    /// Consecutive numbers of 1, 2 or 4 bytes, each zero-extended to a word.
    Vector(u8),
    /// Consecutive bytes, each zero-extended to a short.
    Bytes,
    /// Repeats 1, 2, 4, 8 or 16 bytes.
    Splat(u8),
    /// A word from each of the byte offsets in the third operand. Not on every target.
    Gather,
}

/// The third operand is the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Write {
    /// The low 1, 2, 4 or 8 bytes.
    Scalar(u8),
    /// The low 1, 2 or 4 bytes of each word, consecutively.
    Vector(u8),
    /// The low byte of each short, consecutively.
    Bytes,
    /// The words where the fourth operand holds, and no other bytes. Not on every target.
    Masked,
}
