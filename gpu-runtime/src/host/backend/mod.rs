//! The two back ends behind one interface: the simulator and a real card.

mod executor;
mod real;
mod simulated;
mod storage;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(super) use executor::{Clock, Executor, Outcome, Stamp, Timer, Touch, Work};
pub(super) use real::open;
pub(super) use simulated::Simulator;
pub(super) use storage::{Kind, Place, Storage};

use crate::Dim3;
use crate::cuda;
use crate::engine::native::InstructionSet;
use crate::engine::{self, Window};
use crate::error::Error;
use crate::ir::Kernel;
use crate::lower::KernelDef;
use crate::profile::Subject;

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
        f.pad(match self {
            Self::Interpreter => "interpreter",
            Self::Native(InstructionSet::Avx2) => "native (AVX2)",
            Self::Native(InstructionSet::Avx512) => "native (AVX-512)",
            Self::Native(InstructionSet::Neon) => "native (NEON)",
            Self::Cuda => "CUDA",
        })
    }
}

#[derive(Debug)]
pub(super) enum Backend {
    Simulated(Simulator),
    Real { gpu: cuda::Gpu, timeout: Option<Duration> },
}

/// A launch that has passed the card's limits.
#[derive(Debug)]
pub(super) struct Request<'a> {
    pub def: KernelDef,
    /// Lowered for CUDA.
    pub kernel: &'a Arc<Kernel>,
    /// What [`Backend::compile`] gave.
    pub function: Option<Arc<cuda::Function>>,
    pub shape: Shape,
    pub arguments: &'a [Argument],
    /// How many blocks the whole card holds at once.
    pub resident_blocks: usize,
    /// It goes on a stream, where it may race with others.
    pub queued: bool,
    /// What the profiler needs, if it is to watch.
    pub subject: Option<Arc<Subject>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    pub cooperative: bool,
    pub dynamic_shared: usize,
}

#[derive(Debug)]
pub(super) enum Argument {
    Value(Vec<u8>),
    /// The start and the number of elements.
    Buffer(Option<(Place, usize)>),
}

impl Argument {
    /// `memory` gives the allocation of a storage that is of the launch's own device.
    fn for_engine<M>(&self, memory: fn(&Storage) -> Option<&Arc<M>>) -> engine::Argument<M> {
        match self {
            Self::Value(bytes) => engine::Argument::Value(bytes.clone()),
            Self::Buffer(buffer) => {
                engine::Argument::Buffer(buffer.as_ref().map(|(start, len)| {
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
}

impl Backend {
    /// On a real GPU, the kernel's code for blocks of `threads`, whose registers decide a launch.
    pub fn compile(
        &self,
        kernel: &Arc<Kernel>,
        threads: usize,
    ) -> Result<Option<Arc<cuda::Function>>, Error> {
        match self {
            Self::Simulated(_) => Ok(None),
            Self::Real { gpu, .. } => gpu.function(kernel, threads).map(Some),
        }
    }

    /// Chooses an engine and compiles the kernel for it.
    pub fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error> {
        match self {
            Self::Simulated(simulator) => simulator.prepare(request),
            Self::Real { timeout, .. } => Ok(real::prepare(*timeout, request)),
        }
    }
}
