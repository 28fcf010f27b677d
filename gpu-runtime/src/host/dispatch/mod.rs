//! The back ends behind one trait: the simulator and a real card.

mod divergence;
mod executor;
mod real;
mod shipping;
mod simulated;
mod simulation;
mod slow_lines;
mod storage;
mod work;

use std::borrow::Cow;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

pub(super) use executor::{Executor, Outcome, Stamp, Timer, Timing, Touch};
pub(super) use real::open;
use shipping::Shipping;
pub(super) use simulated::Simulator;
use slow_lines::SlowLines;
pub(super) use storage::{Kind, Place, Storage};

pub(super) use work::Work;

use crate::backend::cuda;
use crate::backend::native::InstructionSet;
use crate::error::Error;
use crate::frontend::lower::KernelDef;
use crate::ir::{Kernel, Target};
use crate::launch::{self, Geometry, Inputs, Variant, Window};
use crate::model::Capability;
use crate::tools::check::Coverage;
use crate::tools::profile::Subject;

/// What runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// The simulator's interpreter, which can check a kernel and suspend single lanes.
    Interpreter,
    /// The simulator's machine code for this CPU's vector instructions.
    Native(InstructionSet),
    /// A real GPU.
    Cuda,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interpreter => f.pad("interpreter"),
            Self::Native(set) => f.pad(&format!("native ({set})")),
            Self::Cuda => f.pad("CUDA"),
        }
    }
}

/// What a device does its work with. The simulator's two engines share one, since they share its
/// memory and it chooses between them for each launch.
pub(super) trait Backend: fmt::Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// `None` for the simulator.
    fn card(&self) -> Option<cuda::Gpu>;

    /// Whether the kernels that it is given are to run on a card, now or later.
    fn wants_card_kernels(&self) -> bool;

    /// That of the native engine, if nothing asks for the interpreter or for a card's kernels.
    fn instruction_set(&self) -> Option<InstructionSet> {
        None
    }

    fn allocate(&self, bytes: usize, kind: Kind) -> Result<Storage, Error>;

    /// Whether to look for races of copies and fills on streams.
    fn checks_transfers(&self) -> bool;

    /// Whether a warning is an error.
    fn is_strict(&self) -> bool {
        false
    }

    /// The steps of all launches that have ended, if it counts them.
    fn work(&self) -> Option<u64> {
        None
    }

    /// A compiler's count for the code that is right for any launch with blocks of `threads`.
    fn registers(&self, kernel: &Arc<Kernel>, threads: usize) -> Result<Option<usize>, Error>;

    /// Chooses an engine and compiles the kernel for it.
    fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error>;
}

/// A launch that has passed the card's limits.
pub(super) struct Request<'a> {
    pub def: KernelDef,
    /// Lowered for CUDA.
    pub kernel: &'a Arc<Kernel>,
    /// The oldest architecture that can run it.
    pub capability: Capability,
    /// The compiler's count with which the launch was admitted, if that could have refused it.
    pub registers: Option<usize>,
    pub shape: Geometry,
    pub arguments: &'a [Argument],
    /// How many blocks the whole card holds at once.
    pub resident_blocks: &'a dyn Fn() -> usize,
    /// It goes on a stream, where it may race with others.
    pub queued: bool,
    /// What the profiler needs, if it is to watch.
    pub subject: Option<Arc<Subject>>,
}

impl Request<'_> {
    /// The optimised form of one of the kernel's flavors that suits this launch.
    fn variant<M>(
        &self,
        kernel: &Arc<Kernel>,
        target: Target,
        may_fold: bool,
        arguments: &mut Vec<launch::Argument<M>>,
    ) -> Result<Arc<Variant>, Error> {
        let Geometry { grid, block, dynamic_shared, .. } = self.shape;
        launch::variant(kernel, target, Inputs { grid, block, dynamic_shared, may_fold, arguments })
    }
}

#[derive(Debug)]
pub(super) enum Argument {
    Value(Vec<u8>),
    /// The start and the number of elements.
    Buffer(Option<(Place, usize)>),
}

impl Argument {
    /// `memory` gives the allocation of a storage that is of the launch's own device.
    fn for_engine<M>(&self, memory: fn(&Storage) -> Option<&Arc<M>>) -> launch::Argument<M> {
        match self {
            Self::Value(bytes) => launch::Argument::Value(bytes.clone()),
            Self::Buffer(buffer) => {
                launch::Argument::Buffer(buffer.as_ref().map(|(start, len)| {
                    let memory =
                        memory(&start.storage).expect("a launch refuses another device's buffer");
                    Window { memory: memory.clone(), offset: start.offset, len: *len }
                }))
            }
        }
    }
}

/// How a launch will run, and why.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub engine: Engine,
    pub reason: Cow<'static, str>,
    pub checked: bool,
    /// The compiler's count, on a real card.
    pub registers: Option<usize>,
    pub slow_lines: Option<Arc<SlowLines>>,
    /// Under a work limit, the steps that it took when it last ran.
    pub work: Option<Arc<AtomicU64>>,
    /// If other schedules are explored, how many were when it first ran.
    pub coverage: Option<Arc<OnceLock<Coverage>>>,
}
