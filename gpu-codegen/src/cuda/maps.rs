//! Tensor maps, which the driver encodes for each launch and the entry takes as parameters.

use crate::ir::{Kernel, RegionId, UnitCall, UnitOp};

/// The map of one buffer, whose shape is the next parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Map {
    pub region: RegionId,
    /// Those of a tile.
    pub rows: usize,
    pub columns: usize,
    pub is_swizzled: bool,
}

impl Map {
    pub const BYTES: usize = 128;

    /// The one whose address a call gives.
    pub fn of(call: &UnitCall) -> Option<Self> {
        let region = call.access.as_ref().filter(|_| call.op == UnitOp::Map)?.address.region;
        let [rows, columns, swizzled] = [0, 1, 2].map(|at| call.constant(at));
        Some(Self { region, rows, columns, is_swizzled: swizzled != 0 })
    }

    /// In the order of the entry's parameters.
    pub fn all(kernel: &Kernel) -> Vec<Self> {
        kernel.distinct_units(Self::of)
    }
}
