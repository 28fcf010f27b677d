//! Streams: queues of work that run while the host goes on.

mod event;
mod job;
mod worker;

use std::any::TypeId;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::{fmt, mem};

pub use event::Event;

use super::allocation::Span;
use super::buffer::{Buffer, Transfer};
use super::context::Context;
use super::device::Device;
use super::launch::{self, Call, Purpose, Report, facts};
use super::order::{self, Origin, Point, Timeline};
use super::profiling::Queued;
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::tools::profile::Activity;
use crate::{DeviceCopy, Dim3};
use job::{Access, Action, Job};

/// With this many jobs queued, queuing another waits, as it does in CUDA.
const DEPTH: u64 = 1024;

/// A queue of launches, copies, fills and callbacks. They run in order, while the host and other
/// streams go on.
///
/// A bad configuration fails at the call. A fault inside a kernel, or a panic in a callback, comes
/// back from the next wait for that work or for any that follows it; later work still runs.
///
/// # Panics
///
/// Dropping a stream waits for it, and panics with a fault that nobody has collected. If the
/// thread is already panicking, it prints the fault instead.
pub struct Stream {
    pub(super) context: Arc<Context>,
    /// What the last sequence of launches left for the next.
    pub(super) scratch: Mutex<Vec<Span>>,
    /// Counts the streams of its device from 1.
    number: usize,
    timeline: Arc<Timeline>,
    /// That of each kernel's latest launch, in the order of their first ones.
    reports: Mutex<Vec<(TypeId, Report)>>,
    queue: Mutex<Queue>,
    worker: Option<JoinHandle<()>>,
}

struct Queue {
    sender: mpsc::Sender<Job>,
    operations: u64,
}

impl Device {
    /// A new stream.
    ///
    /// # Errors
    ///
    /// `OutOfResources` if the system refuses the thread that each stream has.
    pub fn stream(&self) -> Result<Stream, Error> {
        let context = self.context.clone();
        let number = context.streams_made.fetch_add(1, Relaxed) + 1;
        let (timeline, (sender, jobs)) = (Arc::<Timeline>::default(), mpsc::channel());
        let worker = worker::Worker::new(context.backend.executor()?, timeline.clone());
        let thread = thread::Builder::new().name(format!("gpu stream {number}"));
        let worker = thread.spawn(move || worker.serve(&jobs)).map_err(|cause| {
            Error::new(ErrorKind::OutOfResources, format!("cannot start a stream: {cause}"))
        })?;
        lock(&context.timelines).push(timeline.clone());
        let queue = Mutex::new(Queue { sender, operations: 0 });
        let (scratch, reports) = Default::default();
        Ok(Stream { context, scratch, number, timeline, reports, queue, worker: Some(worker) })
    }

    /// Waits for all work that has been queued on this device's streams.
    ///
    /// # Errors
    ///
    /// Every fault of that work that nobody has collected.
    pub fn synchronize(&self) -> Result<(), Error> {
        let points: Vec<Point> = lock(&self.context.timelines).iter().map(Timeline::last).collect();
        order::wait_for(&points)
    }
}

impl Stream {
    /// Queues a kernel. Its buffers stay alive until it has ended, even if they are dropped.
    ///
    /// # Errors
    ///
    /// What [`Device::validate`] refuses.
    #[track_caller]
    pub fn launch(
        &self,
        grid: impl Into<Dim3>,
        block: impl Into<Dim3>,
        call: Call<'_>,
    ) -> Result<(), Error> {
        let grid = grid.into();
        let (work, report) =
            launch::prepare(&self.context, grid, block.into(), &call, Purpose::Queue)?;
        let kernel = &facts(call.def)?.kernel;
        let accesses = call.buffers().map(|(param, span, writes)| {
            Access::new(span.clone(), writes, call.parameter(kernel, param))
        });
        let action = Action::Work { work, accesses: accesses.collect(), checked: report.checked() };
        self.push("kernel", self.context.kernel_activity(call.def.name, grid), action);
        let mut reports = lock(&self.reports);
        match reports.iter_mut().find(|(id, _)| *id == call.def.id) {
            Some((_, latest)) => *latest = report,
            None => reports.push((call.def.id, report)),
        }
        Ok(())
    }

    /// Waits for all work that has been queued, and gives the report of each kernel's latest launch
    /// on this stream, those of primitives included. They have no times and no profiles.
    ///
    /// # Errors
    ///
    /// As for [`Self::synchronize`].
    pub fn reports(&self) -> Result<Vec<Report>, Error> {
        let reports = lock(&self.reports).iter().map(|(_, report)| report.clone()).collect();
        self.synchronize().map(|()| reports)
    }

    /// Queues a copy between two buffers. Either may be pinned, and one may be on another device.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if the lengths differ, or if neither is on this stream's device.
    #[track_caller]
    pub fn copy<T: DeviceCopy>(&self, to: &mut Buffer<T>, from: &Buffer<T>) -> Result<(), Error> {
        self.transfer("a copy", Transfer::copy(to, from)?)
    }

    /// Queues a copy of `values`, as they are now, to a buffer.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if the lengths differ, or if the buffer is on another device.
    #[track_caller]
    pub fn write<T: DeviceCopy>(&self, to: &mut Buffer<T>, values: &[T]) -> Result<(), Error> {
        self.transfer("a write", Transfer::write(to, values)?)
    }

    /// Queues setting every element of a buffer to `value`.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if the buffer is on another device.
    #[track_caller]
    pub fn fill<T: DeviceCopy>(&self, buffer: &mut Buffer<T>, value: T) -> Result<(), Error> {
        self.transfer("a fill", Transfer::fill(buffer, value))
    }

    /// Queues a function for the stream's own thread. Later work starts when it has returned.
    ///
    /// It may use buffers, devices and other streams. Waiting in it for work that is queued after
    /// it is an error, and so is a wait that would make callbacks wait for each other.
    ///
    /// # Errors
    ///
    /// None on today's devices. A panic in the function comes back from the next wait.
    #[track_caller]
    pub fn callback(&self, function: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        self.push("a callback", Activity::Moment, Action::Callback(Box::new(function)));
        Ok(())
    }

    /// Waits for all work that has been queued.
    ///
    /// # Errors
    ///
    /// Every fault that nobody has collected, of that work and of what it waited for.
    pub fn synchronize(&self) -> Result<(), Error> {
        order::wait_for(&[self.timeline.last()])
    }

    /// Whether all work has ended, without waiting. If so, this counts as [`Self::synchronize`].
    ///
    /// # Errors
    ///
    /// As for [`Self::synchronize`].
    pub fn is_done(&self) -> Result<bool, Error> {
        poll(self.timeline.last())
    }

    #[track_caller]
    fn transfer(&self, what: &'static str, transfer: Transfer) -> Result<(), Error> {
        let activity = transfer.activity();
        let Transfer { work, target, source } = transfer;
        if !source.as_ref().is_some_and(|it| Arc::ptr_eq(it.context(), &self.context)) {
            self.context.require_own(target.context(), format_args!("the buffer of {what}"))?;
        }
        source.iter().try_for_each(Span::intact)?;
        let source = source.map(|span| Access::new(span, false, None));
        let accesses = source.into_iter().chain([Access::new(target, true, None)]).collect();
        let checked = self.context.backend.checks_transfers();
        self.push(what, activity, Action::Work { work, accesses, checked });
        Ok(())
    }

    /// Queues one end of a named range if profiling is on, and gives its entry on the timeline.
    pub(super) fn mark(&self, activity: Activity) -> Option<usize> {
        self.context.recorder.as_ref()?;
        self.push("a range", activity, Action::Mark).1
    }

    /// Gives the job's place in the order, and its entry on the timeline.
    #[track_caller]
    fn push(
        &self,
        what: &'static str,
        activity: Activity,
        mut action: Action,
    ) -> (Point, Option<usize>) {
        let kernel = if let Activity::Kernel { name, .. } = activity { Some(name) } else { None };
        let mut queue = lock(&self.queue);
        let event = if let Action::Wait(event) = &action { Some(&event.point) } else { None };
        let point = self.timeline.extend(event, matches!(action, Action::Callback(_)));
        let timer = self.context.recorder.as_ref().map(|recorder| {
            let queued = event.map_or(Queued::Activity(activity), Queued::Wait);
            recorder.add(&self.context.properties, Some((self.number, &point)), queued)
        });
        let entry = timer.as_ref().and_then(|timer| timer.ticket.index);
        if matches!(action, Action::Work { .. } | Action::Callback(_)) {
            queue.operations += 1;
        }
        let (stream, operation, caller) = (self.number, queue.operations, Location::caller());
        let origin =
            Origin { what, kernel, device: self.context.number, stream, operation, caller };
        if let Action::Work { accesses, checked, .. } = &mut action {
            job::announce(accesses, &point, checked.then_some(origin));
        }
        // The worker catches every panic, so it outlives the sender.
        let _ = queue.sender.send(Job { point: point.clone(), origin, action, timer });
        drop(queue);
        // A callback may hold up the very work that would make room.
        if point.own.job.is_multiple_of(DEPTH / 2)
            && !Timeline::in_callback()
            && !point.is_held_up()
        {
            self.timeline.block_until(point.own.job - DEPTH / 2);
        }
        (point, entry)
    }
}

fn poll(point: Point) -> Result<bool, Error> {
    if point.has_ended() { order::wait_for(&[point]).map(|()| true) } else { Ok(false) }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A callback cannot wait for a stream that waits for it: the worker then ends by itself.
        let reached = self.timeline.last().reach().is_ok();
        let faults = if reached { self.timeline.take_faults(u64::MAX) } else { Vec::new() };
        lock(&self.context.timelines).retain(|other| !Arc::ptr_eq(other, &self.timeline));
        self.timeline.close();
        drop(mem::replace(&mut lock(&self.queue).sender, mpsc::channel().0));
        if let Some(worker) = self.worker.take().filter(|_| reached && !self.timeline.is_current())
        {
            let _ = worker.join();
        }
        match order::combine(faults) {
            Ok(()) => {}
            Err(fault) if thread::panicking() => eprintln!("{}", worker::unseen(&fault)),
            Err(fault) => panic!("{}", worker::unseen(&fault)),
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} of {})", self.number, self.context)
    }
}
