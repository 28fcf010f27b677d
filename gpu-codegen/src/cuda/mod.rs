//! Writes a kernel as CUDA C++, and says what that code takes beside the kernel's own parameters.

pub mod bank;
mod instructions;
pub mod maps;
mod passes;
pub mod status;
pub mod textures;
pub mod writer;

pub use self::instructions::{Instruction, approximation};
use self::maps::Map;
pub use self::passes::indexing_regions;
use self::textures::Sampled;
use crate::ir::passes::Divisor;
use crate::ir::{Kernel, Target};

/// What the entry takes beyond the user's parameters: the address of its [`status`].
pub const HIDDEN_PARAMETER_BYTES: usize = 8;

/// The shared memory that a block needs beyond its variables.
pub fn hidden_shared_bytes(kernel: &Kernel) -> usize {
    // If others reach into it, it counts who has left, so as to stay until they all have.
    let staying = if kernel.has_remote() { 16 } else { 0 };
    staying + if writer::has_tallies(kernel) { writer::TALLY_BYTES } else { 0 }
}

/// The most that a kernel's tensor maps and texture objects add to its parameters.
pub fn unit_parameter_bytes(kernel: &Kernel) -> usize {
    let maps = match Map::all(kernel).len() {
        0 => 0,
        maps => (maps + 1) * Map::BYTES,
    };
    maps + Sampled::all(kernel).len() * size_of::<u64>()
}

/// What to optimise a kernel for. Reciprocals may fill what every card leaves of its parameters.
pub fn target(kernel: &Kernel) -> Target {
    const PARAMETER_BYTES: usize = 4096;
    const MOST_RECIPROCALS: usize = 8;
    let taken = kernel.parameter_bytes() + unit_parameter_bytes(kernel) + HIDDEN_PARAMETER_BYTES;
    let room = PARAMETER_BYTES.saturating_sub(taken);
    Target::Gpu { reciprocals: MOST_RECIPROCALS.min(room / Divisor::BYTES) }
}
