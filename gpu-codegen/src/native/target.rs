//! What code is compiled for.

use std::fmt;

/// A vector instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InstructionSet {
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512 F, VL, BW and DQ.
    Avx512,
    /// 64-bit Arm.
    Neon,
}

impl InstructionSet {
    /// Those that this CPU has, the best first.
    #[must_use]
    pub fn available() -> Vec<Self> {
        [Self::Avx512, Self::Avx2, Self::Neon]
            .into_iter()
            .filter(|set| set.is_available())
            .collect()
    }

    #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
    pub(super) fn is_available(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Self::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"),
            Self::Avx512 => {
                Self::Avx2.is_available() && has!("avx512f" "avx512vl" "avx512bw" "avx512dq")
            }
            Self::Neon => false,
        }
    }

    #[cfg(not(all(target_arch = "x86_64", target_pointer_width = "64")))]
    pub(super) fn is_available(self) -> bool {
        self == Self::Neon
            && cfg!(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little",
                target_pointer_width = "64"
            ))
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
            Self::Neon => "NEON",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub set: InstructionSet,
    pub block: [usize; 3],
    /// Unless this is set, code may keep offsets and thread positions in 31 bits.
    pub large: bool,
}

impl Target {
    pub fn threads(self) -> usize {
        self.block.iter().product()
    }

    /// How many words a vector has.
    pub fn words(self) -> usize {
        match self.set {
            InstructionSet::Neon => 4,
            InstructionSet::Avx2 => 8,
            InstructionSet::Avx512 => 16,
        }
    }

    pub fn vector_registers(self) -> usize {
        if self.set == InstructionSet::Avx2 { 16 } else { 32 }
    }

    /// That of AVX2 is slower than single loads on many CPUs.
    pub fn gathers(self) -> bool {
        self.set == InstructionSet::Avx512
    }

    pub fn masks_stores(self) -> bool {
        self.set != InstructionSet::Neon
    }

    /// Whether a masked store costs no more than a whole one.
    pub fn masks_stores_fast(self) -> bool {
        self.set == InstructionSet::Avx512
    }

    /// The most bytes in a region.
    pub fn len_limit(self) -> i64 {
        if self.large { i64::MAX } else { i32::MAX.into() }
    }

    /// The most blocks along an axis of the grid.
    pub fn grid_limit(self, axis: usize) -> i64 {
        if self.large { i64::MAX } else { self.len_limit() / self.block[axis] as i64 }
    }
}
