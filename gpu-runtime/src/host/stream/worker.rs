//! The thread that does a stream's jobs.
//!
//! On the simulator a job has ended when the worker has started it. A card runs ahead, and the
//! worker waits for it only when someone asks, when the next job needs the host, or after a pause.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::Event;
use super::job::{Access, Action, Job};
use crate::error::{Error, ErrorKind};
use crate::host::dispatch::{Executor, Outcome, Stamp, Timer, Work};
use crate::host::order::{self, Origin, Point, Timeline};

/// How long to look out for another job before waiting for the card, which would hold it up.
const PAUSE: Duration = Duration::from_micros(500);

pub(super) struct Worker {
    executor: Executor,
    timeline: Arc<Timeline>,
    /// The last job that was started, until it is known to have ended.
    running: Option<(u64, Origin)>,
    /// The launches whose outcomes the executor still owes.
    launches: Vec<(u64, Origin)>,
    held: Vec<Access>,
}

impl Worker {
    pub fn new(executor: Executor, timeline: Arc<Timeline>) -> Self {
        Self { executor, timeline, running: None, launches: Vec::new(), held: Vec::new() }
    }

    pub fn serve(mut self, jobs: &Receiver<Job>) {
        self.timeline.adopt();
        while let Some(Job { point, origin, action, timer }) = self.next(jobs) {
            let number = point.own.job;
            let is_callback = matches!(action, Action::Callback(_));
            let kind = if is_callback { ErrorKind::Panic } else { ErrorKind::Internal };
            if let Err(error) = contain(kind, origin, || self.start(&point, origin, action, timer))
            {
                self.leave(number, origin, Err(error).into());
            }
            self.running = Some((number, origin));
            if is_callback || !self.executor.runs_ahead() || self.timeline.is_awaited(number) {
                self.finish();
            }
        }
        // Anything that is left belongs to a stream that its own callback dropped.
        Timeline::abandon();
        if let Err(fault) = order::combine(self.timeline.take_faults(u64::MAX)) {
            eprintln!("{}", unseen(&fault));
        }
        self.timeline.print_until(u64::MAX);
    }

    fn next(&mut self, jobs: &Receiver<Job>) -> Option<Job> {
        if let Some((running, _)) = self.running {
            let start = Instant::now();
            while !self.timeline.is_awaited(running) && start.elapsed() < PAUSE {
                match jobs.try_recv() {
                    Ok(job) => return Some(job),
                    Err(_) => thread::yield_now(),
                }
            }
            self.finish();
        }
        jobs.recv().ok()
    }

    fn start(&mut self, point: &Point, origin: Origin, action: Action, timer: Option<Timer>) {
        let number = point.own.job;
        match action {
            Action::Work { mut work, accesses, .. } => {
                if let Work::Simulate(launch) = &mut work {
                    launch.leave_room_for(|| self.timeline.kept_bytes());
                }
                self.work(point, origin, work.timed(timer), accesses)
            }
            Action::Mark => drop(timer.map(|timer| self.executor.start(Work::Timed(None, timer)))),
            Action::Record(stamp) => {
                let recorded = self.executor.record().unwrap_or_else(|error| {
                    self.leave(number, origin, Err(error).into());
                    Stamp::Host(Instant::now())
                });
                stamp.get_or_init(|| recorded);
            }
            Action::Wait(event) => self.wait(&event),
            Action::Callback(function) => {
                self.finish();
                // Printing runs the user's code too, whose panic must not take the function with it.
                let reached = contain(ErrorKind::Panic, origin, || point.reach_predecessors());
                self.leave(number, origin, reached.flatten().into());
                function();
            }
        }
    }

    fn work(&mut self, point: &Point, origin: Origin, work: Work, accesses: Vec<Access>) {
        let number = point.own.job;
        accesses.iter().for_each(Access::yield_to_rivals);
        match self.executor.start(work) {
            Some(mut outcome) => {
                // A race comes first: it may be the cause of the kernel's own fault.
                let races =
                    accesses.iter().filter_map(|access| access.end(point, &mut outcome.touched));
                if let Err(race) = order::combine(races) {
                    self.timeline.leave(number, Err(race).into());
                }
                self.leave(number, origin, outcome);
            }
            None => self.launches.push((number, origin)),
        }
        self.held.extend(accesses);
    }

    fn wait(&mut self, event: &Event) {
        // Others may be waiting for what has been started, so settle that before blocking.
        if event.stamp.get().is_none() {
            self.finish();
        }
        if !self.executor.wait_on_card(event.stamp.wait()) {
            self.finish();
            event.point.block();
        }
    }

    /// Waits for all that has been started, and lets its buffers go before anyone wakes.
    fn finish(&mut self) {
        let Some((running, origin)) = self.running.take() else { return };
        let launches = mem::take(&mut self.launches);
        match self.executor.finish() {
            Ok(outcomes) => {
                for ((number, origin), outcome) in launches.into_iter().zip(outcomes) {
                    self.leave(number, origin, outcome);
                }
            }
            Err(error) => {
                // Nothing tells which job the card failed in, so trust none that it was running.
                let note = format!("at or before {origin}");
                self.timeline.leave(self.timeline.next_to_end(), Err(error.note(note)).into());
            }
        }
        self.held.clear();
        self.timeline.advance(running);
    }

    fn leave(&self, number: u64, origin: Origin, mut outcome: Outcome) {
        outcome.error = outcome.error.map(|error| error.note(format!("in {origin}")));
        self.timeline.leave(number, outcome);
    }
}

/// Runs part of a job, and turns its panic into an error.
fn contain<T>(kind: ErrorKind, origin: Origin, part: impl FnOnce() -> T) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(part)).map_err(|payload| {
        let error = Error::new(kind, format!("panic in {}: {}", origin.what, message(&*payload)));
        let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) else {
            return error;
        };
        let note = format!("dropping the panic's payload panicked too: {}", message(&*second));
        // Dropping this one could panic in turn, without end.
        mem::forget(second);
        error.note(note)
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}

pub(super) fn unseen(fault: &Error) -> String {
    format!("a stream was dropped with a fault that `synchronize()` would have returned:\n{fault}")
}
