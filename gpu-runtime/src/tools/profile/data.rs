//! What the profiler tells about one launch.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::counters::{Counters, ratio};
use super::figures::Figures;

/// What one launch did on the simulated card, how long a real one might take, and why.
///
/// It dereferences to its [`Counters`], prints as a short table, and serialises through serde.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The name of the card.
    pub device: String,
    /// The blocks along each dimension.
    pub grid: [usize; 3],
    /// The threads of a block along each dimension.
    pub block: [usize; 3],
    /// If only this many blocks ran, and every count is scaled up from them.
    pub sampled_blocks: Option<usize>,
    /// The time that the card would take, launch included, with what earlier work has left in L2.
    /// The model is validated only for the H100.
    #[serde(rename = "estimated_time_us", serialize_with = "microseconds")]
    pub estimated_time: Duration,
    /// What sets that time.
    pub estimate: Estimate,
    /// The counts of the whole launch.
    pub counters: Counters,
    /// What the caches would do.
    pub caches: Caches,
    /// How the blocks fill the card.
    pub residency: Residency,
    /// Each source line that did anything, in the order of files and lines.
    pub lines: Vec<Line>,
    /// What to change, in the order of the time that it would save.
    pub advice: Vec<Advice>,
    /// What only the page shows.
    #[serde(skip)]
    pub(super) figures: Figures,
}

pub(super) fn microseconds<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(time.as_nanos() as f64 / 1e3)
}

impl Deref for Profile {
    type Target = Counters;

    fn deref(&self) -> &Counters {
        &self.counters
    }
}

impl Profile {
    /// Floating-point operations for each byte of DRAM traffic; `None` without any traffic.
    #[must_use]
    pub fn arithmetic_intensity(&self) -> Option<f64> {
        let bytes = self.caches.dram_read_bytes + self.caches.dram_write_bytes;
        (bytes > 0).then(|| ratio(self.flops.total(), bytes, 0.0))
    }
}

/// The reasons for an estimated time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// What sets the time.
    pub bound: Bound,
    /// For each bound but latency, the share of the time that it would need alone.
    pub utilisation: Vec<(Bound, f64)>,
    /// The warp instructions that a busy SM issues in a cycle.
    pub instructions_per_cycle: f64,
    /// Each cause's share of the time in which warps issue nothing, the largest first.
    pub stalls: Vec<(Stall, f64)>,
}

/// Defines enums that print as the given words.
macro_rules! named {
    ($($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum $name { $($(#[$case_doc])* $case,)* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$case => $text,)* })
            }
        }
    )*};
}

named! {
    /// What can set a kernel's time.
    Bound {
        /// The bandwidth of the device's memory.
        Dram = "DRAM",
        /// The L2 cache, which also does all global atomics.
        L2 = "L2",
        /// The unit that serves shared memory, the L1 cache and shuffles.
        L1AndShared = "L1 and shared",
        /// The warp schedulers, or the busiest kind of arithmetic unit.
        Issue = "issue rate",
        /// Starting the kernel and its blocks.
        Launch = "launch",
        /// Waits that the resident warps are too few to hide.
        Latency = "latency",
    }

    /// Why a warp issues nothing.
    Stall {
        /// It waits for global, local or texture memory.
        GlobalMemory = "global memory",
        /// It waits for shared or constant memory, or for a shuffle.
        SharedMemory = "shared memory",
        /// The queue to memory is full.
        MemoryQueue = "memory queue",
        /// It waits for the result of arithmetic.
        Dependency = "dependency",
        /// The arithmetic unit that it needs is busy.
        BusyUnit = "busy unit",
        /// It waits for the rest of its block.
        Barrier = "barrier",
        /// It waits for a branch to be resolved.
        Branch = "branch",
        /// It is ready, and the scheduler has chosen another warp.
        NotSelected = "not selected",
    }
}

impl Stall {
    /// In the order of their discriminants.
    pub(super) const ALL: [Self; 8] = [
        Self::GlobalMemory,
        Self::SharedMemory,
        Self::MemoryQueue,
        Self::Dependency,
        Self::BusyUnit,
        Self::Barrier,
        Self::Branch,
        Self::NotSelected,
    ];
}

/// Estimates from models of the caches, which start empty.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Caches {
    /// The share of loaded sectors that L1 had; `None` if nothing was loaded.
    pub l1_hit_rate: Option<f64>,
    /// The share of the rest that L2 had.
    pub l2_hit_rate: Option<f64>,
    /// The bytes read from the device's memory.
    pub dram_read_bytes: u64,
    /// The bytes written to it. What stays in L2 at the end does not count.
    pub dram_write_bytes: u64,
    /// Those of `dram_read_bytes` that earlier work has left in L2, so that they take no time of DRAM.
    pub reused_bytes: u64,
    /// The bytes of each SM that serve as L1 cache.
    pub l1_bytes: usize,
    /// Those that serve as shared memory.
    pub shared_bytes: usize,
}

/// How a launch's blocks fill the card.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Residency {
    /// The share of an SM's warp slots that the blocks could fill.
    pub theoretical_occupancy: f64,
    /// The mean share that they would fill on a busy SM. An estimate.
    pub achieved_occupancy: f64,
    /// The blocks that an SM holds at once.
    pub blocks_per_sm: usize,
    /// The grid, in multiples of the blocks that the whole card holds.
    pub waves: f64,
    /// The registers of a thread.
    pub registers: usize,
    /// How many more it would likely need not to spill any to local memory.
    pub spilled_registers: usize,
}

/// One line of source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// From 1.
    pub line: u32,
    /// Its text.
    pub text: &'static str,
    /// Its estimated share of the time, by the resources that it uses and the waits that it causes.
    /// The shares of all lines add up to 1.
    pub time_share: f64,
    /// The same with the shares of the device functions that it calls.
    pub time_share_with_calls: f64,
    /// What it did, wherever its function was called from.
    pub counters: Counters,
}

/// Something that slows a kernel down, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// The line at fault, or the kernel's first if it is about the launch.
    pub line: u32,
    /// Such as "32-way bank conflict on `tile`".
    pub problem: String,
    /// Such as "pad the row to 33".
    pub fix: String,
    /// Roughly the share of `estimated_time` that the fix would save, from 0 to 1. `None` if the
    /// estimate leaves the problem out, as it does spills.
    pub saving: Option<f64>,
}

impl Advice {
    /// Such as " (saves about 40%)".
    pub(super) fn worth(&self) -> String {
        match self.saving {
            None => String::new(),
            Some(..0.015) => " (saves little in a launch this small)".to_owned(),
            Some(saving) => format!(" (saves about {:.0}%)", (saving * 100.0).min(99.0)),
        }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}: {}{}", self.file, self.line, self.problem, self.fix, self.worth())
    }
}
