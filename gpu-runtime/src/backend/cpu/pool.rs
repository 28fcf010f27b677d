//! The one pool of worker threads that all simulated devices share.
//!
//! The thread that launches does its own launch's work, and pool threads join it as they become
//! free. It never waits for one to start and never runs anybody else's work, so a launch ends
//! whatever the pool is busy with and whichever locks its caller holds.

#![allow(unsafe_code)]

use std::any::Any;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, ErrorKind};
use crate::sync::lock;

static POOL: OnceLock<ThreadPool> = OnceLock::new();

/// Helpers end within a block of the caller, which is mostly sooner than a sleeper could be woken.
const PATIENCE: Duration = Duration::from_micros(200);

/// Starts the pool if need be, with `threads` workers (`None`: one a core), and gives its size.
/// The first call decides.
pub(crate) fn start(threads: Option<usize>) -> Result<usize, Error> {
    if let Some(pool) = POOL.get() {
        return Ok(pool.current_num_threads());
    }
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.unwrap_or_else(cores).max(1);
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    let pool = builder.thread_name(|n| format!("gpu-worker-{n}")).build().map_err(|cause| {
        let title = format!("cannot start {threads} worker threads: {cause}");
        Error::new(ErrorKind::DeviceUnavailable, title).help("ask for fewer with `GPU_WORKERS`")
    })?;
    Ok(POOL.get_or_init(|| pool).current_num_threads())
}

/// Runs `work` on up to `workers` threads at once, at least once, and returns when all of those
/// runs have ended. `work` takes blocks from a queue of its own until none is left.
pub(crate) fn run(workers: usize, work: &(dyn Fn() + Sync)) {
    let Some(pool) = POOL.get().filter(|_| workers > 1) else { return work() };
    // SAFETY: only the lifetime changes. A helper gets the reference from `Job::state` and counts
    // itself as running under the same lock. `Closing`, which is dropped before this function
    // returns or unwinds, takes the reference away and waits until that count is zero.
    let erased = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Work>(work) };
    let state = State { work: Some(erased), running: 0, panic: None };
    let job = Arc::new(Job { state: Mutex::new(state), idle: Condvar::new() });
    {
        let _closing = Closing(&job);
        for _ in 1..workers.min(pool.current_num_threads()) {
            let job = Arc::clone(&job);
            pool.spawn(move || job.help());
        }
        work();
    }
    let panic = job.lock().panic.take();
    if let Some(panic) = panic {
        resume_unwind(panic);
    }
}

type Work = &'static (dyn Fn() + Sync);

struct Job {
    state: Mutex<State>,
    idle: Condvar,
}

struct State {
    /// `None` once the caller has run out of work: a helper that comes later has nothing to do.
    work: Option<Work>,
    running: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Job {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn help(&self) {
        let mut state = self.lock();
        let Some(work) = state.work else { return };
        state.running += 1;
        drop(state);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let mut state = self.lock();
        state.running -= 1;
        state.panic = state.panic.take().or(outcome.err());
        drop(state);
        self.idle.notify_one();
    }
}

struct Closing<'a>(&'a Job);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let job = self.0;
        job.lock().work = None;
        let started = Instant::now();
        while job.lock().running > 0 && started.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        drop(job.idle.wait_while(job.lock(), |state| state.running > 0));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn launches_from_a_parallel_iterator_under_a_mutex_all_finish() {
        start(None).unwrap();
        let total = Mutex::new(0);
        (0..200).into_par_iter().for_each(|_| {
            let mut total = total.lock().unwrap();
            let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
            run(4, &|| {
                while next.fetch_add(1, Relaxed) < 500 {
                    done.fetch_add(1, Relaxed);
                }
            });
            *total += done.into_inner();
        });
        assert_eq!(total.into_inner().unwrap(), 200 * 500);
    }
}
