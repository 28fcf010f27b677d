//! Real NVIDIA GPUs.
//!
//! [`writer`] turns the IR into CUDA C++, `compiler` hands that to NVRTC, and `card` runs the
//! result through the driver. Only the writer works with the `cuda` feature off.

#[cfg(not(feature = "cuda"))]
mod absent;
mod bank;
#[cfg(feature = "cuda")]
mod card;
#[cfg(feature = "cuda")]
mod compiler;
mod instructions;
mod interface;
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
mod maps;
mod passes;
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
mod status;
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
mod textures;
mod writer;

#[cfg(not(feature = "cuda"))]
pub(crate) use absent::{
    Allocation, Batch, Event, Function, Gpu, Graph, Saved, Saver, Stream, cards, compile_check,
    ptx, registers,
};
#[cfg(feature = "cuda")]
pub(crate) use card::{Allocation, Batch, Event, Function, Gpu, Graph, Stream, cards};
#[cfg(feature = "cuda")]
pub(crate) use compiler::{Saved, Saver, compile_check, ptx, registers};
pub(crate) use instructions::{Instruction, approximation};
pub(crate) use interface::{Command, Finished, Launch, Node, Place};
pub(crate) use passes::indexing_regions;

use self::maps::Map;
use self::textures::Sampled;
use crate::ir::passes::Divisor;
use crate::ir::{Kernel, Target};

/// What the entry takes beyond the user's parameters: the address of its [`status`].
pub(crate) const HIDDEN_PARAMETER_BYTES: usize = 8;

/// The shared memory that a block needs beyond its variables.
pub(crate) fn hidden_shared_bytes(kernel: &Kernel) -> usize {
    // If others reach into it, it counts who has left, so as to stay until they all have.
    let staying = if kernel.has_remote() { 16 } else { 0 };
    staying + if writer::has_tallies(kernel) { writer::TALLY_BYTES } else { 0 }
}

/// The most that a kernel's tensor maps and texture objects add to its parameters.
pub(crate) fn unit_parameter_bytes(kernel: &Kernel) -> usize {
    let maps = match Map::all(kernel).len() {
        0 => 0,
        maps => (maps + 1) * Map::BYTES,
    };
    maps + Sampled::all(kernel).len() * size_of::<u64>()
}

/// What to optimise a kernel for. Reciprocals may fill what every card leaves of its parameters.
pub(crate) fn target(kernel: &Kernel) -> Target {
    const PARAMETER_BYTES: usize = 4096;
    const MOST_RECIPROCALS: usize = 8;
    let taken = kernel.parameter_bytes() + unit_parameter_bytes(kernel) + HIDDEN_PARAMETER_BYTES;
    let room = PARAMETER_BYTES.saturating_sub(taken);
    Target::Gpu { reciprocals: MOST_RECIPROCALS.min(room / Divisor::BYTES) }
}

/// An optimised kernel as CUDA C++.
pub(crate) fn source(kernel: &Kernel) -> String {
    writer::write(kernel, None).text
}
