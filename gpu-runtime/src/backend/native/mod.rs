//! The native engine: it compiles a kernel's IR to vector machine code when the kernel is first
//! launched. `docs/native-engine.md` describes the design.

mod codegen;
mod copies;
mod executable;
mod frame;
mod lir;
mod plan;
mod program;
mod services;
mod target;
#[cfg(test)]
mod tests;
mod vectorize;
mod worker;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use self::program::MachineCode;
pub use self::target::InstructionSet;
use self::target::Target;
use self::worker::Worker;
use crate::Dim3;
use crate::backend::cpu::{Argument, Launch, Queue, pool};
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::launch::cache;

/// The most threads that a worker takes from the queue at once.
const BATCH_THREADS: usize = 1 << 16;
/// Less work than this is done sooner than another thread could wake up.
const ALONE: Duration = Duration::from_micros(20);

/// A kernel in machine code, for one block shape.
#[derive(Debug)]
pub(crate) struct Compiled {
    kernel: Arc<Kernel>,
    target: Target,
    usual: MachineCode,
    /// For buffers or grids that 31 bits cannot span.
    large: OnceLock<Result<MachineCode, String>>,
    /// How many nanoseconds a block took in the last launch.
    block_time: AtomicU64,
}

/// Compiles a kernel for one block shape, unless the cache has that. The error is
/// the reason why the interpreter has to run it instead.
pub(crate) fn compile(
    kernel: &Arc<Kernel>,
    block: Dim3,
    set: InstructionSet,
) -> Result<Arc<Compiled>, String> {
    let target = Target { set, block, large: false };
    let build =
        || Ok(Arc::new(Compiled::new(kernel, target, MachineCode::compile(kernel, target)?)));
    cache::get(kernel, target, build)
}

impl Compiled {
    fn new(kernel: &Arc<Kernel>, target: Target, usual: MachineCode) -> Self {
        let (kernel, block_time) = (Arc::clone(kernel), u64::MAX.into());
        Self { kernel, target, usual, large: OnceLock::new(), block_time }
    }

    /// `written` is the kernel before it was optimised.
    pub fn run(&self, written: &Kernel, launch: &Launch<'_>) -> Result<(), Error> {
        let (program, blocks) = (self.program(launch)?, launch.grid.count());
        let (queue, started) =
            (Queue::new(&self.kernel, launch).written_as(written), Instant::now());
        let (batch, starved) =
            ((BATCH_THREADS / launch.block.count()).max(1), AtomicBool::new(false));
        // Gives whether blocks are left when `enough` says to stop.
        let work = |enough: &dyn Fn() -> bool| {
            let Some(storage) = worker::storage(program, launch) else {
                starved.store(true, Relaxed);
                return false;
            };
            let mut worker = Worker::new(program, launch, &queue, &storage);
            while queue.take(batch).is_some_and(|blocks| worker.run(blocks)) {
                if enough() {
                    return true;
                }
            }
            false
        };
        let expected = self.block_time.load(Relaxed).saturating_mul(blocks as u64);
        let mut workers = 1;
        if Duration::from_nanos(expected) > ALONE || work(&|| started.elapsed() > 2 * ALONE) {
            workers = launch.workers.min(blocks);
            pool::run(workers, &|| _ = work(&|| false));
        }
        let total = (started.elapsed().as_nanos() as u64).saturating_mul(workers as u64);
        self.block_time.store(total / blocks.max(1) as u64, Relaxed);
        queue.finish()?;
        if starved.into_inner() {
            let title = format!("the host lacks the memory for a block of `{}`", self.kernel.name);
            return Err(Error::new(ErrorKind::OutOfMemory, title));
        }
        Ok(())
    }

    fn program(&self, launch: &Launch<'_>) -> Result<&MachineCode, Error> {
        let fits = |size: usize, limit: i64| size as u64 <= limit as u64;
        let short = |argument: &Argument| match argument {
            Argument::Buffer(Some(window)) => fits(window.memory.len(), self.target.len_limit()),
            _ => true,
        };
        let grid = launch.grid.to_array();
        if launch.arguments.iter().all(short)
            && fits(launch.dynamic_shared, self.target.len_limit())
            && (0..3).all(|axis| fits(grid[axis], self.target.grid_limit(axis)))
        {
            return Ok(&self.usual);
        }
        let build = || MachineCode::compile(&self.kernel, Target { large: true, ..self.target });
        self.large.get_or_init(build).as_ref().map_err(|reason| {
            let title =
                format!("cannot compile `{}` for a launch this large: {reason}", self.kernel.name);
            Error::new(ErrorKind::Unsupported, title).help("set `GPU_ENGINE=interpreter`")
        })
    }
}
