//! Instructions for the units beside a thread's own: the tensor cores and the copy engine.

use smallvec::SmallVec;

use super::{Access, MatrixFormat, Operand, Reg};

#[derive(Clone, Debug, PartialEq)]
pub struct UnitCall {
    pub op: UnitOp,
    pub dsts: SmallVec<[Reg; 4]>,
    pub values: SmallVec<[Operand; 4]>,
    pub access: Option<Access>,
}

/// An *address* is a `U64` that means something only to these operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnitOp {
    /// A product of fragments: see `matrix`.
    Multiply { format: MatrixFormat, sparse: bool },
    /// PTX's `ldmatrix`. Each lane reads 16 bytes of shared memory, and gets four `U32`s of what
    /// the warp has read: see `matrix::tile_source`.
    LoadTile { transposed: bool },
    /// Only on the simulator: fails unless all lanes have the same values.
    SameTile,
    /// Gives the address of a place in shared memory, and does not touch it.
    Locate,
    /// The reading half of a copy, from global memory. It gives the address. The values are the
    /// number of bytes, and for a bulk copy the address of its barrier.
    Source { bulk: bool },
    /// The writing half, to shared memory. Its values are those of the `Source`, and that one's
    /// result. The simulator copies at once, and leaves it to the checker to mind the wait.
    Copy { bulk: bool },
    /// Makes a group of the thread's copies since the last one, other than bulk copies.
    Commit,
    /// Waits for all groups but the latest, whose number is the constant value.
    Wait,
    /// `(barrier, count)`. On the simulator only the checker minds it, and a store sets the word.
    BarrierInit,
    /// `(barrier)`. The simulator adds 1 to the barrier's word.
    BarrierArrive,
    /// Only on a card: `(barrier, parity)`. Gives whether the phase of that parity has ended.
    BarrierTest,
    /// Only on the simulator: `(barrier, phase)`. The thread has seen that phase still open, and will
    /// look again.
    BarrierPending,
    /// Only on the simulator: `(barrier, phase)`. The thread has seen that phase end.
    BarrierPassed,
}

impl UnitOp {
    /// Whether all 32 lanes of a warp must run it together.
    #[inline]
    pub fn needs_whole_warp(self) -> bool {
        matches!(self, Self::Multiply { .. } | Self::LoadTile { .. } | Self::SameTile)
    }

    #[inline]
    pub fn has_access(self) -> bool {
        self.is_copy() || matches!(self, Self::LoadTile { .. } | Self::Locate)
    }

    /// Whether it is either half of a copy.
    #[inline]
    pub fn is_copy(self) -> bool {
        matches!(self, Self::Source { .. } | Self::Copy { .. })
    }

    #[inline]
    pub fn is_bulk(self) -> bool {
        matches!(self, Self::Source { bulk: true } | Self::Copy { bulk: true })
    }
}

impl UnitCall {
    /// If it moves bytes, a number that they come in multiples of, and are aligned to.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self.op {
            UnitOp::Source { bulk: false } | UnitOp::Copy { bulk: false } => {
                self.values[0].as_bits().map(|bytes| bytes as usize)
            }
            UnitOp::LoadTile { .. } | UnitOp::Source { .. } | UnitOp::Copy { .. } => Some(16),
            _ => None,
        }
    }
}
