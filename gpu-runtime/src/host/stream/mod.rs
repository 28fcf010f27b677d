//! Streams: queues of work that run while the host goes on.

mod allocate;
mod capture;
mod event;
mod graph;
mod job;
mod queue;
mod replay;
mod worker;

use std::any::TypeId;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

pub(super) use allocate::Spare;
pub use event::{Clock, Elapsed, Event};
pub use graph::Graph;
pub(super) use job::{Access, Action, Operation};
pub(super) use queue::Request;
pub(super) use replay::IdleStreams;

use super::allocation::Span;
use super::buffer::{Buffer, Transfer};
use super::context::Context;
use super::device::Device;
use super::dispatch::Executor;
use super::launch::{self, Call, Report};
use super::order::{self, Label, Point, Timeline};
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::tools::profile::Activity;
use crate::{DeviceCopy, Dim3};
use worker::{Message, Worker};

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
    queue: Mutex<queue::State>,
    spares: Arc<allocate::Spares>,
    /// Run the other branches of the graphs that it replays node by node.
    branches: Mutex<Vec<Arc<Stream>>>,
    worker: Arc<Worker>,
    thread: Option<JoinHandle<()>>,
    /// The same stream, as cudarc knows it.
    #[cfg(feature = "cudarc")]
    pub(super) in_cudarc: std::sync::OnceLock<Arc<cudarc::driver::CudaStream>>,
}

impl Device {
    /// A new stream.
    ///
    /// # Errors
    ///
    /// `OutOfResources` if the system refuses the thread that each stream has.
    pub fn stream(&self) -> Result<Stream, Error> {
        Stream::new(&self.context, self.context.executor()?)
    }

    /// Waits for all work that has been queued on this device's streams.
    ///
    /// # Errors
    ///
    /// Every fault of that work that nobody has collected.
    pub fn synchronize(&self) -> Result<(), Error> {
        order::catch_up_with_dropped_streams()?;
        order::wait_for(&self.context.queued())
    }
}

impl Stream {
    pub(super) fn new(context: &Arc<Context>, executor: Executor) -> Result<Self, Error> {
        let number = context.streams_made.fetch_add(1, Relaxed) + 1;
        let timeline = Arc::<Timeline>::default();
        let (worker, messages) = Worker::new(executor, timeline.clone());
        let (thread, served) =
            (thread::Builder::new().name(format!("gpu stream {number}")), worker.clone());
        let thread = thread.spawn(move || served.serve(&messages)).map_err(|cause| {
            Error::new(ErrorKind::OutOfResources, format!("cannot start a stream: {cause}"))
        })?;
        lock(&context.timelines).push(timeline.clone());
        let (scratch, reports, queue, spares, branches) = Default::default();
        Ok(Self {
            context: context.clone(),
            scratch,
            number,
            timeline,
            reports,
            queue,
            spares,
            branches,
            worker,
            thread: Some(thread),
            #[cfg(feature = "cudarc")]
            in_cudarc: Default::default(),
        })
    }

    /// The device that it belongs to.
    #[must_use]
    pub fn device(&self) -> Device {
        Device { context: self.context.clone() }
    }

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
        let label = Label::new("kernel");
        let queued = self.launch_as(label, grid.into(), block.into(), &call);
        queued.map_err(|error| error.launched_at(label.caller))
    }

    pub(super) fn launch_as(
        &self,
        label: Label,
        grid: Dim3,
        block: Dim3,
        call: &Call<'_>,
    ) -> Result<(), Error> {
        let (operation, report) = launch::operation(&self.context, label, grid, block, call)?;
        self.submit(&operation, Some(graph::Shape { kernel: call.def.id, grid, block }), None)?;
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
        self.transfer(Label::new("a copy"), Transfer::copy(to, from)?)
    }

    /// Queues a copy of `values`, as they are now, to a buffer.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if the lengths differ, or if the buffer is on another device.
    #[track_caller]
    pub fn write<T: DeviceCopy>(&self, to: &mut Buffer<T>, values: &[T]) -> Result<(), Error> {
        self.transfer(Label::new("a write"), Transfer::write(to, values)?)
    }

    /// Queues setting every element of a buffer to `value`.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` if the buffer is on another device.
    #[track_caller]
    pub fn fill<T: DeviceCopy>(&self, buffer: &mut Buffer<T>, value: T) -> Result<(), Error> {
        self.transfer(Label::new("a fill"), Transfer::fill(buffer, value))
    }

    /// Queues a function for the stream's own thread. Later work starts when it has returned.
    ///
    /// It may use buffers, devices and other streams. Waiting in it for work that is queued after
    /// it is an error, and so is a wait that would make callbacks wait for each other.
    ///
    /// # Errors
    ///
    /// `Unsupported` while the stream is being captured. A panic in the function comes back from the next wait.
    #[track_caller]
    pub fn callback(&self, function: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        let action = Action::Callback(Box::new(|_| function()));
        self.push(Request::new(Label::new("a callback"), action)).map(drop)
    }

    /// Waits for all work that has been queued.
    ///
    /// # Errors
    ///
    /// Every fault that nobody has collected, of that work and of what it waited for.
    /// `Unsupported` while the stream is being captured.
    pub fn synchronize(&self) -> Result<(), Error> {
        order::wait_for(&[self.end()?])
    }

    /// Whether all work has ended, without waiting. If so, this counts as [`Self::synchronize`].
    ///
    /// # Errors
    ///
    /// As for [`Self::synchronize`].
    pub fn is_done(&self) -> Result<bool, Error> {
        poll(self.last("a wait of the host")?)
    }

    pub(super) fn transfer(&self, label: Label, transfer: Transfer) -> Result<(), Error> {
        let activity = transfer.activity();
        let Transfer { work, target, source } = transfer;
        if !source.span().is_some_and(|it| Arc::ptr_eq(it.context(), &self.context)) {
            self.context.require_own(target.context(), format_args!("the buffer of {label}"))?;
        }
        let source = source.span().map(|span| Access::of(span, false));
        let accesses = source.into_iter().chain([Access::of(&target, true)]).collect();
        let checked = self.context.backend.checks_transfers();
        self.submit(&Operation { label, activity, work, accesses, checked }, None, None)
    }

    /// Queues one end of a named range if profiling is on, and gives its entry on the timeline.
    pub(super) fn mark(&self, activity: Activity) -> Option<usize> {
        self.context.recorder.as_ref()?;
        self.push(Request { activity, ..Request::new(Label::new("a range"), Action::Mark) }).ok()?.1
    }
}

fn poll(point: Point) -> Result<bool, Error> {
    if point.has_ended() { order::wait_for(&[point]).map(|()| true) } else { Ok(false) }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let last = self.timeline.last();
        let lingers = order::may_linger(&last);
        // A callback cannot wait for a stream that waits for it: the thread then ends by itself.
        let reached = !lingers && last.reach().is_ok();
        let faults = if reached { self.timeline.take_faults(u64::MAX) } else { None };
        lock(&self.context.timelines).retain(|other| !Arc::ptr_eq(other, &self.timeline));
        self.timeline.close();
        self.worker.send(Message::Close { is_collected: lingers });
        if let Some(thread) = self.thread.take().filter(|_| reached && !self.timeline.is_current())
        {
            let _ = thread.join();
        }
        super::foreign::release_unused();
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
