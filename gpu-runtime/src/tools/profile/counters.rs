//! Counts of what warps did. They add up over lines and over launches.

use std::ops::AddAssign;

use serde::Serialize;

/// Defines structs whose fields all add up.
macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    )*};
}

counters! {
    /// Accesses that move 32-byte sectors.
    Traffic {
        /// One for each time that a warp ran an access.
        requests: u64,
        /// The sectors that the requests touched, each request counted on its own.
        sectors: u64,
        /// The fewest sectors that could have held the bytes of each request.
        ideal_sectors: u64,
    }

    /// Accesses that are served in passes: to shared memory's banks, or to constant memory.
    Passes {
        /// One for each time that a warp ran an access.
        requests: u64,
        /// The passes that the requests took.
        wavefronts: u64,
        /// The passes beyond those that the width of the accesses needs.
        conflicts: u64,
    }

    /// Atomics that change a cell. `atomic_load` and `atomic_store` count as loads and stores.
    Atomics {
        /// One for each time that a warp ran an atomic.
        requests: u64,
        /// One for each lane of those requests.
        operations: u64,
        /// The operations whose cell an earlier lane of the same request had too.
        collisions: u64,
        /// Sectors in global memory; wavefronts in shared memory.
        transactions: u64,
    }

    /// Warp instructions, of the code that a card would get for the launch. An estimate.
    Instructions {
        /// `f32` arithmetic.
        float32: u64,
        /// `f64` arithmetic.
        float64: u64,
        /// Integer arithmetic, addresses, comparisons and selections.
        integer: u64,
        /// Reciprocals, roots, conversions and bit counts, which share a slow unit.
        special: u64,
        /// Matrix instructions. A product of fragments takes two, or four for `f64`. A warpgroup's
        /// product counts as the products of fragments that it covers.
        tensor: u64,
        /// Loads, stores and atomics.
        memory: u64,
        /// Shuffles, votes and other warp operations.
        warp: u64,
        /// Branches, barriers and waits.
        control: u64,
    }

    /// The source's `if`s and loop tests.
    Branches {
        /// One for each time that a warp ran one.
        executed: u64,
        /// Those where the warp's lanes went both ways.
        divergent: u64,
    }

    /// Floating-point operations of single threads. A fused multiply-add counts as two.
    Flops {
        /// On `f32`.
        float32: u64,
        /// On `f64`.
        float64: u64,
        /// On tensor cores, in any type. A sparse product counts the values that it keeps.
        tensor: u64,
    }

    /// What a launch, or one line of it, did. The same launch always gives the same counts.
    Counters {
        /// Loads from buffers, asynchronous copies included.
        global_loads: Traffic,
        /// Stores to buffers.
        global_stores: Traffic,
        /// Atomics on buffers.
        global_atomics: Atomics,
        /// Loads from shared memory.
        shared_loads: Passes,
        /// Stores to shared memory, asynchronous copies included.
        shared_stores: Passes,
        /// Atomics on shared memory.
        shared_atomics: Atomics,
        /// Loads, stores and atomics that go through `map_shared_rank`.
        cluster_accesses: Passes,
        /// Loads from constant memory, which takes a pass for each different address.
        constant_loads: Passes,
        /// Loads of texels.
        texture_loads: Traffic,
        /// Loads from a thread's arrays that cannot live in registers.
        local_loads: Traffic,
        /// Stores to such arrays.
        local_stores: Traffic,
        /// Warp instructions by class.
        instructions: Instructions,
        /// The active lanes of all those instructions together.
        thread_instructions: u64,
        /// Branches, and how often they split a warp.
        branches: Branches,
        /// One for each time that a warp came to a barrier.
        barriers: u64,
        /// Floating-point operations.
        flops: Flops,
    }
}

/// `part / whole`, or `otherwise` if there is no whole.
pub(super) fn ratio(part: u64, whole: u64, otherwise: f64) -> f64 {
    if whole == 0 { otherwise } else { part as f64 / whole as f64 }
}

impl Traffic {
    /// How well the accesses coalesce, from 0 to 1: the ideal sectors over the actual ones.
    #[must_use]
    pub fn efficiency(&self) -> f64 {
        ratio(self.ideal_sectors, self.sectors, 1.0)
    }
}

impl Instructions {
    /// Those of all classes.
    #[must_use]
    pub fn total(&self) -> u64 {
        self.by_class().iter().map(|class| class.1).sum()
    }

    pub(super) fn by_class(&self) -> [(&'static str, u64); 8] {
        [
            ("f32", self.float32),
            ("f64", self.float64),
            ("integer", self.integer),
            ("special", self.special),
            ("tensor", self.tensor),
            ("memory", self.memory),
            ("warp", self.warp),
            ("control", self.control),
        ]
    }
}

impl Flops {
    /// Those of all kinds.
    #[must_use]
    pub fn total(&self) -> u64 {
        self.float32 + self.float64 + self.tensor
    }
}

impl Counters {
    /// The extra passes that shared loads and stores took for bank conflicts.
    #[must_use]
    pub fn bank_conflicts(&self) -> u64 {
        self.shared_loads.conflicts + self.shared_stores.conflicts
    }

    /// The mean number of active lanes in an instruction: 32 at best.
    #[must_use]
    pub fn active_lanes(&self) -> f64 {
        ratio(self.thread_instructions, self.instructions.total(), 32.0)
    }
}
