//! Scalar types, and the registers and constants that hold them.

use std::fmt;

use super::RegInfo;

/// The type of a register. `usize` and `isize` are the 64-bit types; `f16` and `bf16` are `U16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Scalar {
    pub const ALL: [Self; 11] = {
        use Scalar::{Bool, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
    };

    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The unsigned integer type of the same size.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The bits that a value of this type may have set.
    #[inline]
    pub const fn mask(self) -> u64 {
        match self {
            Self::Bool => 1,
            _ => u64::MAX >> (64 - self.bits()),
        }
    }

    /// The least and the greatest value of an integer type or `Bool`.
    #[inline]
    pub const fn range(self) -> (i128, i128) {
        let all = self.mask() as i128;
        if self.is_signed() { (-(all / 2) - 1, all / 2) } else { (0, all) }
    }

    /// The number that `bits` stand for in an integer type or `Bool`.
    #[inline]
    pub const fn integer(self, bits: u64) -> i128 {
        if self.is_signed() {
            let spare = 64 - self.bits();
            ((bits << spare) as i64 >> spare) as i128
        } else {
            bits as i128
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A value and its type. Here and wherever a scalar travels as a `u64`, its bits are
/// zero-extended, those of signed types too, and a `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    pub ty: Scalar,
    pub bits: u64,
}

impl Const {
    /// Keeps the low bits that fit `ty`.
    #[inline]
    pub const fn new(ty: Scalar, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    #[inline]
    pub const fn integer(self) -> i128 {
        self.ty.integer(self.bits)
    }
}

impl fmt::Display for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits != 0),
            Scalar::F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            Scalar::F64 => write!(f, "{:?}", f64::from_bits(self.bits)),
            _ => write!(f, "{}", self.integer()),
        }
    }
}

/// A variable of one thread: an index into the kernel's (or a routine's) `regs`.
/// It may be assigned more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Const(Const),
}

impl Operand {
    #[inline]
    pub const fn constant(ty: Scalar, bits: u64) -> Self {
        Self::Const(Const::new(ty, bits))
    }

    #[inline]
    pub const fn usize(value: usize) -> Self {
        Self::constant(Scalar::U64, value as u64)
    }

    #[inline]
    pub const fn bool(value: bool) -> Self {
        Self::constant(Scalar::Bool, value as u64)
    }

    /// Its type, where the registers are `regs`.
    #[inline]
    pub fn ty(self, regs: &[RegInfo]) -> Scalar {
        match self {
            Self::Reg(reg) => regs[reg.index()].ty,
            Self::Const(value) => value.ty,
        }
    }

    #[inline]
    pub const fn as_reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            Self::Const(_) => None,
        }
    }

    /// The bits, if this is a constant.
    #[inline]
    pub const fn as_bits(self) -> Option<u64> {
        match self {
            Self::Reg(_) => None,
            Self::Const(value) => Some(value.bits),
        }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}
