//! The counts in shared memory through which some warps of a block wait for each other.
//!
//! The hardware's own ways wait for ever for a warp that has left after a fault. A loop that reads
//! a count can give up.

use super::helpers::{Helpers, NUMBERS};
use crate::ir::{Kernel, UnitOp};

/// A word for each of 8 warpgroups and of 16 named barriers, and one for the spare registers.
const WORDS: usize = 25;
pub(in crate::cuda) const TALLY_BYTES: usize = (4 * WORDS).next_multiple_of(16);

const TALLIES: &str = "\
// The counts through which warps wait for each other, where one of them may have left.
struct Tallies {
    u32 *group, *barriers, *spare, votes, registers;

    __device__ Tallies(u32* words, u32 registers)
        : group(words + thread_number() / 128), barriers(words + 8), spare(words + 24), votes(0), registers(registers) {
        for (u32 at = thread_number(); at < 25; at += blockDim.x * blockDim.y * blockDim.z) words[at] = 0;
        __syncthreads();
    }

    // The lowest bit of a warpgroup's word says that a thread has left. The others count warps.
    __device__ ~Tallies() { atomicOr(group, 1); }

    __device__ __forceinline__ bool is_group_whole() {
        if (thread_number() % 32 == 0) atomicAdd(group, 2);
        votes += 8;
        u32 seen;
        do seen = *(volatile u32*)group; while ((int)(seen - votes) < 0 && !(seen & 1));
        return __all_sync(0xffffffff, (int)(seen - votes) >= 0);
    }

    // A named barrier's word has its round above the threads that have come. Gives that round.
    __device__ __forceinline__ u32 arrive(u32 id, u32 threads) {
        u32 before = 0;
        __threadfence_block();
        if (thread_number() % 32 == 0) {
            before = atomicAdd(barriers + id, 32);
            if ((before & 0xffff) + 32 == threads) atomicAdd(barriers + id, 0x10000 - threads);
        }
        return __shfl_sync(0xffffffff, before, 0) >> 16;
    }

    __device__ __forceinline__ bool has_ended(u32 id, u32 round) {
        if (*(volatile u32*)(barriers + id) >> 16 == round) return false;
        __threadfence_block();
        return true;
    }

    // `spare` counts what warps have given up, for each of their threads.
    __device__ __forceinline__ bool reserve(u32 count) {
        if (count <= registers) return true;
        const u32 needed = 4 * (count - registers), seen = *(volatile u32*)spare;
        return seen >= needed && atomicCAS(spare, seen, seen - needed) == seen;
    }

    __device__ __forceinline__ void note_registers(u32 count) {
        if (count < registers && thread_number() % 32 == 0) atomicAdd(spare, registers - count);
        registers = count;
    }
};
";

/// Whether a kernel may need them.
pub(in crate::cuda) fn has_tallies(kernel: &Kernel) -> bool {
    let needs_them = |op: UnitOp| op.needs_whole_group() || op == UnitOp::NamedTest;
    kernel.unit_site(needs_them).is_some()
}

impl Helpers {
    /// The declarations with which a kernel that has tallies starts.
    pub fn tallies(&mut self, kernel: &Kernel) -> [String; 2] {
        self.define("thread_number", NUMBERS.to_owned());
        self.define("Tallies", TALLIES.to_owned());
        let registers = kernel.options.starting_registers().unwrap_or_default();
        [
            format!("__shared__ u32 tally_words[{WORDS}];"),
            format!("Tallies tallies(tally_words, {registers});"),
        ]
    }
}
