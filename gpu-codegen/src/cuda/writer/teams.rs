//! The code that lets blocks work together. On a card as on the simulator, a thread that returns
//! or fails must neither strand a barrier nor take its block's shared memory away.

use super::helpers::{Helpers, NUMBERS};
use crate::cuda::status::Layout;
use crate::ir::{Kernel, RANK_STRIDE, Reach};

const CLUSTER_SYNC: &str = "\
__device__ inline void cluster_sync() {
    asm volatile(\"barrier.cluster.arrive; barrier.cluster.wait;\" ::: \"memory\");
}
";

const STAY: &str = "\
// Touching a block that has exited would destroy the context. So the last thread of each block
// stays, and takes part in the cluster's barriers, until all blocks are done.
struct Stay {
    u32 *threads, *blocks, size;

    __device__ Stay(u32* counts) : threads(counts), blocks(counts + 1) {
        asm(\"mov.u32 %0, %%cluster_nctarank;\" : \"=r\"(size));
        if (thread_number() == 0) *threads = blockDim.x * blockDim.y * blockDim.z, *blocks = size;
        cluster_sync();
    }

    __device__ ~Stay() {
        if (atomicSub(threads, 1) != 1) return;
        for (u32 rank = 0; rank < size; rank++) atomicSub((u32*)in_cluster(blocks, rank * RANK_STRIDE), 1);
        do cluster_sync(); while (*(volatile u32*)blocks != 0);
    }
};
";

const GRID_SYNC: &str = "\
// From the lowest bit, the word counts threads that wait, threads that have left, and rounds.
// Gives the round in which `amount` was added.
__device__ inline u64 grid_count(u64* word, u64 amount) {
    const u64 all = (u64)gridDim.x * gridDim.y * gridDim.z * blockDim.x * blockDim.y * blockDim.z;
    __threadfence();
    const u64 now = atomicAdd(word, amount) + amount, waiting = now & 0xffffff;
    if (waiting != 0 && waiting + (now >> 24 & 0xffffff) == all) atomicAdd(word, (1ull << 48) - waiting);
    return now >> 48;
}

// Thread 0 waits for its whole block, unless it has left.
__device__ inline void grid_sync(u64* word) {
    const u32 present = __syncthreads_count(true);
    const bool leads = thread_number() == 0, is_led = __syncthreads_or(leads);
    if (leads || !is_led) {
        const u64 round = grid_count(word, is_led ? present : 1);
        while (*(volatile u64*)word >> 48 == round) {}
        __threadfence();
    }
    __syncthreads();
}

// Excuses a thread from the grid's barriers when it leaves the kernel.
struct Excuse {
    u64* word;

    __device__ ~Excuse() {
        const u32 lanes = __activemask();
        __syncwarp(lanes);
        if (thread_number() % 32 == __ffs(lanes) - 1) grid_count(word, (u64)__popc(lanes) << 24);
    }
};
";

impl Helpers {
    /// A call of the barrier with this reach.
    pub fn barrier(&mut self, reach: Reach) -> String {
        match reach {
            Reach::Block => "__syncthreads()".to_owned(),
            Reach::Cluster => format!("{}()", self.define("cluster_sync", CLUSTER_SYNC.to_owned())),
            Reach::Grid => "grid_sync(&status->grid_barrier)".to_owned(),
        }
    }

    /// The function that gives an address in a remote region.
    pub fn in_cluster(&mut self) -> &'static str {
        self.define("RANK_STRIDE", format!("#define RANK_STRIDE {RANK_STRIDE}\n"));
        let body = [
            "char* mapped;",
            "asm(\"mapa.u64 %0, %1, %2;\" : \"=l\"(mapped) : \"l\"(own), \"r\"(offset / RANK_STRIDE));",
            "return mapped + offset % RANK_STRIDE;",
        ];
        self.function("char*", "in_cluster", "void* own, u32 offset", &body)
    }

    /// The declarations with which the kernel must start.
    pub fn guards(&mut self, kernel: &Kernel, layout: &Layout) -> Vec<&'static str> {
        let mut guards = Vec::new();
        if kernel.has_remote() || layout.has_grid_barrier {
            self.define("thread_number", NUMBERS.to_owned());
        }
        if kernel.has_remote() {
            self.barrier(Reach::Cluster);
            self.in_cluster();
            self.define("Stay", STAY.to_owned());
            guards.extend(["__shared__ u32 stay_counts[2];", "Stay stay(stay_counts);"]);
        }
        if layout.has_grid_barrier {
            self.define("Excuse", GRID_SYNC.to_owned());
            guards.push("Excuse excuse{&status->grid_barrier};");
        }
        guards
    }
}
