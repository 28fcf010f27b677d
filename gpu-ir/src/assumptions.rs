//! What the optimiser may take for granted about a launch.
//!
//! Nothing is ever assumed of a buffer's contents: another stream may change those at any time.

use crate::analysis::ranges::Interval;
use crate::ir::{Axis, Builtin, Kernel, ParamKind, Reg, Scalar};

/// The limits of every card.
const MOST_THREADS: i128 = 1024;
const MOST_BLOCKS: [i128; 3] = [i32::MAX as i128, 65535, 65535];
const MOST_ELEMENTS: i128 = (1 << 48) - 1;

/// A number that a launch gives to all of its threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The size of the block or the grid, the dynamic shared memory, or a buffer's misalignment.
    Builtin(Builtin),
    /// An integer or a `Bool` at this offset of a parameter that is passed by value.
    Scalar { param: usize, offset: usize, reg: Reg },
    /// The number of elements of a buffer.
    Len { param: usize, reg: Reg },
    /// Whether an optional buffer is there.
    Present { param: usize, reg: Reg },
}

impl Input {
    /// All that a kernel has.
    pub fn all(kernel: &Kernel) -> Vec<Self> {
        let sizes = [Builtin::BlockDim, Builtin::GridDim].map(|vector| Axis::ALL.map(vector));
        let builtins = sizes.into_iter().flatten().chain([Builtin::DynamicSharedBytes]);
        let mut inputs: Vec<_> = builtins.map(Self::Builtin).collect();
        for (param, declared) in kernel.params.iter().enumerate() {
            match declared.kind {
                ParamKind::Value { ref scalars, .. } => {
                    let whole = scalars.iter().filter(|&&(_, reg)| !kernel.ty(reg).is_float());
                    inputs.extend(whole.map(|&(offset, reg)| Self::Scalar { param, offset, reg }));
                }
                ParamKind::Buffer { region, len, present, .. } => {
                    inputs.push(Self::Len { param, reg: len });
                    inputs.extend(present.map(|reg| Self::Present { param, reg }));
                    inputs.push(Self::Builtin(Builtin::Misalignment(region)));
                }
            }
        }
        inputs
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Builtin(_) => None,
            Self::Scalar { reg, .. } | Self::Len { reg, .. } | Self::Present { reg, .. } => {
                Some(reg)
            }
        }
    }

    pub fn ty(self, kernel: &Kernel) -> Scalar {
        self.reg().map_or(Scalar::U64, |reg| kernel.ty(reg))
    }

    /// The values that it can have in any launch.
    pub fn limits(self, kernel: &Kernel) -> Interval {
        match self {
            Self::Builtin(Builtin::BlockDim(_)) => Interval::new(1, MOST_THREADS),
            Self::Builtin(Builtin::GridDim(axis)) => Interval::new(1, MOST_BLOCKS[axis as usize]),
            Self::Builtin(Builtin::Misalignment(_)) => Interval::new(0, 15),
            Self::Builtin(_) | Self::Len { .. } => Interval::new(0, MOST_ELEMENTS),
            Self::Scalar { .. } | Self::Present { .. } => Interval::of(self.ty(kernel)),
        }
    }
}

/// What is known of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assumption {
    pub input: Input,
    pub range: Interval,
    /// The range has one value, and the code may have that in place of the input. Otherwise the
    /// range only serves in proofs, so that launches with other values often get the same code.
    pub is_folded: bool,
}

/// One for each of [`Input::all`], in that order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions(pub Vec<Assumption>);

impl Assumptions {
    /// Those that hold in every launch.
    pub fn none(kernel: &Kernel) -> Self {
        let general =
            |input: Input| Assumption { input, range: input.limits(kernel), is_folded: false };
        Self(Input::all(kernel).into_iter().map(general).collect())
    }

    /// Whether they hold in a launch whose inputs have these values.
    #[inline]
    pub fn admit(&self, values: &[i128]) -> bool {
        self.0.iter().zip(values).all(|(assumed, &value)| assumed.range.contains(value))
    }
}
