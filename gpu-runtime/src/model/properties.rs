//! What a card has, and what it allows.

use std::fmt;
use std::str::FromStr;

use super::WARP;
use crate::Dim3;
use crate::error::{Error, ErrorKind};

/// A compute capability, such as 9.0. Later ones compare greater.
///
/// It parses from `"9.0"`, `"sm_90"` and `"compute_90"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Capability {
    /// The generation.
    pub major: u32,
    /// The revision within it.
    pub minor: u32,
}

impl Capability {
    /// The capability `major.minor`.
    #[must_use]
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

impl FromStr for Capability {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let parsed = match lower.strip_prefix("sm_").or_else(|| lower.strip_prefix("compute_")) {
            Some(digits) => digits.parse().ok().map(|both: u32| (both / 10, both % 10)),
            None => lower.split_once('.').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok())),
        };
        match parsed {
            Some((major @ 1..100, minor @ 0..10)) => Ok(Self { major, minor }),
            _ => {
                let title = format!("`{text}` is not a compute capability");
                Err(Error::new(ErrorKind::InvalidConfiguration, title)
                    .help("write it as `sm_90` or `9.0`"))
            }
        }
    }
}

/// The limits and the capacities of one card. Sizes are bytes.
///
/// To simulate a card of your own, change a copy of the nearest one:
///
/// ```
/// use gpu_runtime::{Device, Properties};
///
/// let mut small = Properties::named("t4")?;
/// small.name = "Half a T4".to_owned();
/// small.multiprocessors = 20;
/// let gpu = Device::builder().model(small).build()?;
/// assert_eq!(gpu.properties().multiprocessors, 20);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name, such as `GeForce RTX 4090`.
    pub name: String,
    /// It decides which features kernels may use.
    pub capability: Capability,
    /// The number of streaming multiprocessors (SMs).
    pub multiprocessors: usize,

    /// The most threads in a block.
    pub max_threads_per_block: usize,
    /// The most threads along each dimension of a block.
    pub max_block: Dim3,
    /// The most blocks along each dimension of a grid.
    pub max_grid: Dim3,
    /// The most threads that an SM holds at once.
    pub max_threads_per_sm: usize,
    /// The most blocks that an SM holds at once.
    pub max_blocks_per_sm: usize,
    /// The most that a kernel's parameters may take.
    pub max_parameter_bytes: usize,

    /// The 32-bit registers of an SM.
    pub registers_per_sm: usize,
    /// The most registers that one block may have.
    pub registers_per_block: usize,
    /// The most registers that one thread may have. The compiler spills what does not fit.
    pub max_registers_per_thread: usize,
    /// A warp's registers (a block's, before capability 2.0) round up to a multiple of this.
    pub register_granularity: usize,
    /// The parts of an SM, each with its own warps and an equal share of the registers.
    pub partitions_per_sm: usize,

    /// The shared memory of an SM, with as little as possible left to the L1 cache.
    pub shared_per_sm: usize,
    /// The most shared memory that a block may have without opting in.
    pub shared_per_block: usize,
    /// The most that it may have with [`Call::large_shared`](crate::Call::large_shared).
    pub shared_per_block_opt_in: usize,
    /// The shared memory that the system takes for each block.
    pub reserved_shared_per_block: usize,
    /// A block's shared memory rounds up to a multiple of this.
    pub shared_granularity: usize,

    /// The device's memory.
    pub global_memory: usize,
    /// The constant memory that a launch may use.
    pub constant_memory: usize,
    /// The most local memory that a thread may have.
    pub local_per_thread: usize,
    /// The L1 cache and the shared memory of an SM, together.
    pub l1_and_shared_per_sm: usize,
    /// The L2 cache of the whole card.
    pub l2_cache: usize,

    /// The boost clock of the SMs.
    pub clock_mhz: usize,
    /// The peak bandwidth of the device's memory, in 10⁹ bytes a second.
    pub memory_gb_per_second: f64,
    /// The `f32` multiply-adds that an SM starts in a cycle: its "CUDA cores".
    pub f32_lanes_per_sm: usize,
    /// The `f64` multiply-adds that an SM starts in a cycle.
    pub f64_lanes_per_sm: usize,
}

impl Properties {
    /// Whether the lanes of a warp make progress on their own, as they do since Volta.
    pub(crate) fn has_independent_threads(&self) -> bool {
        self.capability.major >= 7
    }

    /// Refuses a user's model that nothing could run on, or that no engine could simulate.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let any = usize::MAX;
        let ranges = [
            ("multiprocessors", self.multiprocessors, 1, 1 << 16),
            ("max_threads_per_block", self.max_threads_per_block, 1, 1024),
            ("max_grid.x", self.max_grid.x, 1, i32::MAX as usize),
            ("max_grid.y", self.max_grid.y, 1, 65535),
            ("max_grid.z", self.max_grid.z, 1, 65535),
            ("max_threads_per_sm", self.max_threads_per_sm, self.whole_warps(), 1 << 16),
            ("max_blocks_per_sm", self.max_blocks_per_sm, 1, 1 << 16),
            ("registers_per_sm", self.registers_per_sm, self.registers_per_block, any),
            ("max_registers_per_thread", self.max_registers_per_thread, 1, 1 << 16),
            ("register_granularity", self.register_granularity, 1, any),
            ("partitions_per_sm", self.partitions_per_sm, 1, any),
            ("shared_per_block", self.shared_per_block, 0, self.shared_per_block_opt_in),
            ("shared_per_block_opt_in", self.shared_per_block_opt_in, 0, 16 << 20),
            ("shared_granularity", self.shared_granularity, 1, any),
            ("shared_per_sm", self.shared_per_sm, self.largest_shared_allocation(), any),
            ("local_per_thread", self.local_per_thread, 0, 512 << 10),
        ];
        match ranges.iter().find(|(_, value, least, most)| value < least || value > most) {
            None => Ok(()),
            Some(&(field, value, least, most)) => {
                let bound = if value < least { ("at least", least) } else { ("at most", most) };
                let title = format!(
                    "the model `{}` has `{field}` = {value}, which must be {} {}",
                    self.name, bound.0, bound.1
                );
                Err(Error::new(ErrorKind::InvalidConfiguration, title))
            }
        }
    }

    fn whole_warps(&self) -> usize {
        self.max_threads_per_block.div_ceil(WARP).saturating_mul(WARP)
    }

    fn largest_shared_allocation(&self) -> usize {
        self.allocated_shared(self.shared_per_block_opt_in)
    }
}
