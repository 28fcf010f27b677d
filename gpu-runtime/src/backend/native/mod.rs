//! The native engine: it has `gpu-codegen` compile a kernel when that is first launched, and runs
//! the code. `docs/native-engine.md` describes the design.

mod executable;
mod frames;
mod pages;
mod program;
mod services;
mod team;
#[cfg(test)]
mod tests;
mod worker;

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use gpu_codegen::native::InstructionSet;
pub(crate) use gpu_codegen::native::slow::Taken;
use gpu_codegen::native::{Target, adapt};

use self::frames::Frames;
use self::program::MachineCode;
use self::team::{Team, Teamwork};
use self::worker::{Run, Worker};
use crate::Dim3;
use crate::backend::cpu::{Argument, Launch, Queue, pool};
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, Reach};
use crate::launch::cache;

/// The most threads that a worker takes from the queue at once.
const BATCH_THREADS: usize = 1 << 16;
/// Less work than this is done sooner than another thread could wake up.
const ALONE: Duration = Duration::from_micros(20);

/// A kernel in machine code, for one block shape.
#[derive(Debug)]
pub(crate) struct Compiled {
    /// The kernel before it was optimised.
    written: Arc<Kernel>,
    kernel: Arc<Kernel>,
    teamwork: Option<Teamwork>,
    target: Target,
    usual: MachineCode,
    /// For buffers or grids that 31 bits cannot span.
    large: OnceLock<Result<MachineCode, String>>,
    /// How many nanoseconds a block took in the last launch.
    block_time: AtomicU64,
}

/// The kernel as the native engine takes it.
pub(crate) fn adapted(kernel: &Arc<Kernel>) -> Arc<Kernel> {
    #[derive(PartialEq)]
    struct Adapted;

    cache::get(kernel, Adapted, || adapt(kernel).map_or_else(|| Arc::clone(kernel), Arc::new))
}

/// Compiles a variant of an [`adapted`] kernel for one block shape, unless the cache has that. The
/// error is the reason why the interpreter has to run it instead.
pub(crate) fn compile(
    written: &Arc<Kernel>,
    variant: &Arc<Kernel>,
    block: Dim3,
    set: InstructionSet,
) -> Result<Arc<Compiled>, String> {
    let target = Target { set, block: block.to_array(), large: false };
    cache::get(variant, target, || Compiled::new(written, variant, target).map(Arc::new))
}

impl Compiled {
    fn new(written: &Arc<Kernel>, variant: &Arc<Kernel>, target: Target) -> Result<Self, String> {
        Ok(Self {
            written: Arc::clone(written),
            kernel: Arc::clone(variant),
            teamwork: Teamwork::of(written),
            target,
            usual: MachineCode::compile(variant, target)?,
            large: OnceLock::new(),
            block_time: u64::MAX.into(),
        })
    }

    pub fn may_be_slow(&self) -> bool {
        !self.usual.needs.counters.is_empty() || self.large.get().is_some()
    }

    /// Gives the slow ways that the launch took often, the most frequent first.
    pub fn run(&self, launch: &Launch<'_>) -> Result<Vec<Taken>, Error> {
        let (program, written) = (self.program(launch)?, &self.written);
        let queue = Queue::new(&self.kernel, launch).written_as(written);
        let counts = program.needs.counters.iter().map(|_| AtomicU64::new(0)).collect();
        let run = Run { program, written, launch, queue: &queue, counts };
        let starved = AtomicBool::new(false);
        let frames = |count| {
            let frames = program.frames(launch.dynamic_shared, count);
            starved.fetch_or(frames.is_none(), Relaxed);
            frames
        };
        match &self.teamwork {
            None => self.run_blocks(&run, &frames),
            Some(teamwork) if teamwork.reach == Reach::Grid => {
                if let Some(frames) = frames(launch.grid.count()) {
                    let workers = launch.workers.min(frames.count());
                    Team::new(&run, teamwork, &frames).run(|block| block, workers);
                }
            }
            Some(teamwork) => pool::run(launch.workers.min(launch.clusters()), &|| {
                let Some(frames) = frames(launch.cluster.count()) else { return };
                let team = Team::new(&run, teamwork, &frames);
                while queue
                    .take_cluster()
                    .is_some_and(|it| team.run(|rank| launch.block_of(it, rank), 1))
                {
                }
            }),
        }
        let taken = often_taken(&run);
        queue.finish()?;
        if starved.into_inner() {
            let title = format!("the host lacks the memory for a block of `{}`", self.kernel.name);
            return Err(Error::new(ErrorKind::OutOfMemory, title));
        }
        Ok(taken)
    }

    /// For blocks that need nothing of each other.
    fn run_blocks(&self, run: &Run<'_>, frames: &(dyn Fn(usize) -> Option<Frames> + Sync)) {
        let (launch, started) = (run.launch, Instant::now());
        let (blocks, batch) = (launch.grid.count(), (BATCH_THREADS / launch.block.count()).max(1));
        // Gives whether blocks are left when `enough` says to stop.
        let work = |enough: &dyn Fn() -> bool| {
            let Some(frames) = frames(1) else { return false };
            let mut worker = Worker::new(run, frames.get(0));
            while run.queue.take(batch).is_some_and(|blocks| worker.run(blocks)) {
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

fn often_taken(run: &Run<'_>) -> Vec<Taken> {
    let mut all = Vec::<Taken>::new();
    for (counter, count) in run.program.needs.counters.iter().zip(&run.counts) {
        let times = count.load(Relaxed);
        match all.iter_mut().find(|it| (it.site, it.way) == (counter.site, counter.way)) {
            Some(known) => known.times += times,
            None if times > 0 => all.push(Taken { site: counter.site, way: counter.way, times }),
            None => {}
        }
    }
    // Fewer are the edges of the data.
    let threads = run.launch.grid.count().saturating_mul(run.launch.block.count());
    all.retain(|taken| taken.times >= threads as u64 / 2);
    tiny_sort::stable::sort_by_key(&mut all, |taken| Reverse(taken.times));
    all
}
