//! Texture objects, which the driver makes and the entry takes as parameters.

use crate::ir::{Kernel, RegionId, UnitCall, UnitOp};

/// How a kernel samples one texture, whose description is the next parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampled {
    pub region: RegionId,
    /// The number of the runtime's `Channel`.
    pub channel: usize,
    pub channels: usize,
    pub dimensions: usize,
    pub by_layers: bool,
}

impl Sampled {
    /// The one whose object a call gives.
    pub fn of(call: &UnitCall) -> Option<Self> {
        let region = call.access.as_ref().filter(|_| call.op == UnitOp::Texture)?.address.region;
        let [channel, channels, dimensions, by_layers] = [0, 1, 2, 3].map(|at| call.constant(at));
        Some(Self { region, channel, channels, dimensions, by_layers: by_layers != 0 })
    }

    /// In the order of the entry's parameters.
    pub fn all(kernel: &Kernel) -> Vec<Self> {
        kernel.distinct_units(Self::of)
    }
}
