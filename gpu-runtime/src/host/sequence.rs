//! Several launches that make up one operation, on a device or on a stream, and their scratch.

use std::cell::RefCell;
use std::mem;
use std::panic::Location;

use super::allocation::Span;
use super::buffer::{Buffer, Transfer};
use super::device::Device;
use super::dispatch::{Executor, Kind, Work};
use super::launch::{self, Call, Purpose};
use super::order::{Claim, Label};
use super::stream::Stream;
use crate::error::Error;
use crate::model::Properties;
use crate::sync::lock;
use crate::tools::profile::Activity;
use crate::{DeviceCopy, Dim3, InstructionSet, Plain};

/// Where a primitive runs: a [`Device`] or a [`Stream`].
///
/// On a device the call waits, as [`Device::launch`] does, and frees its scratch memory. On a
/// stream the work is queued, as by [`Stream::launch`], and the stream keeps the scratch memory for
/// later calls until it is dropped.
#[diagnostic::on_unimplemented(
    message = "a primitive runs on a `Device` or a `Stream`, not `{Self}`"
)]
pub trait Queue: Sealed {}

impl Queue for Device {}
impl Queue for Stream {}

pub trait Sealed {
    /// Has `issue` issue the work of an operation. `name` is what errors call that.
    #[track_caller]
    fn issue<T>(
        &self,
        name: &'static str,
        issue: impl FnOnce(&mut Sequence<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut sequence = self.begin(name, Location::caller())?;
        let issued = issue(&mut sequence);
        sequence.wait().and(issued)
    }

    fn begin(&self, name: &'static str, caller: Caller) -> Result<Sequence<'_>, Error>;
}

type Caller = &'static Location<'static>;

impl Sealed for Device {
    fn begin(&self, name: &'static str, caller: Caller) -> Result<Sequence<'_>, Error> {
        let runner = Runner::Host(RefCell::new((self.context.executor()?, Vec::new())));
        Ok(Sequence { name, caller, device: self.clone(), runner, scratch: Vec::new(), taken: 0 })
    }
}

impl Sealed for Stream {
    /// The scratch is taken out, so that threads that share the stream never share scratch. A graph
    /// gets its own, since it may be replayed on any stream.
    fn begin(&self, name: &'static str, caller: Caller) -> Result<Sequence<'_>, Error> {
        let scratch =
            if self.is_captured() { Vec::new() } else { mem::take(&mut *lock(&self.scratch)) };
        let (device, runner) = (self.device(), Runner::Stream(self));
        Ok(Sequence { name, caller, device, runner, scratch, taken: 0 })
    }
}

/// One operation while it issues its work.
#[derive(Debug)]
pub struct Sequence<'a> {
    name: &'static str,
    caller: Caller,
    device: Device,
    runner: Runner<'a>,
    /// Bytes. The stream's order makes it safe to use them again.
    scratch: Vec<Span>,
    taken: usize,
}

#[derive(Debug)]
enum Runner<'a> {
    /// The host waits only at the end, and has claims on the buffers until then.
    Host(RefCell<(Executor, Vec<Claim>)>),
    Stream(&'a Stream),
}

impl Sequence<'_> {
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn card(&self) -> &Properties {
        self.device.properties()
    }

    /// Whether its kernels are to run on a real GPU, now or once they have been saved.
    pub(crate) fn is_for_a_card(&self) -> bool {
        self.device.context.backend.wants_card_kernels()
    }

    /// That of the native engine, if its kernels run there and nothing else looks at them.
    pub(crate) fn instruction_set(&self) -> Option<InstructionSet> {
        let context = &self.device.context;
        context.backend.instruction_set().filter(|_| context.recorder.is_none())
    }

    /// Refuses a buffer of another device. `role` is the name of its parameter.
    pub(crate) fn require_own<T>(&self, role: &str, buffer: &Buffer<T>) -> Result<(), Error> {
        let what = format_args!("the buffer `{role}` of `{}`", self.name);
        self.device.context.require_own(buffer.span.context(), what)
    }

    /// A buffer with arbitrary contents, which must not outlive this sequence.
    pub(crate) fn scratch<T: DeviceCopy>(&mut self, len: usize) -> Result<Buffer<T>, Error> {
        let (at, bytes) = (self.taken, len.saturating_mul(T::SIZE));
        if self.scratch.get(at).is_none_or(|kept| kept.len < bytes) {
            // What is too small is freed first, to make room.
            if at < self.scratch.len() {
                self.scratch.remove(at);
            }
            let fresh = Span::allocate(&self.device.context, bytes, 1, Kind::Scratch);
            let note = || format!("`{}` needs these bytes as scratch memory", self.name);
            self.scratch.insert(at, fresh.map_err(|error| error.note(note()))?);
        }
        self.taken += 1;
        Ok(Buffer::of(Span { len, element_bytes: T::SIZE, ..self.scratch[at].clone() }))
    }

    pub(crate) fn launch(
        &self,
        grid: impl Into<Dim3>,
        block: impl Into<Dim3>,
        call: Call<'_>,
    ) -> Result<(), Error> {
        self.launch_call(grid.into(), block.into(), &call).map_err(|error| self.in_call(error))
    }

    fn launch_call(&self, grid: Dim3, block: Dim3, call: &Call<'_>) -> Result<(), Error> {
        let context = &self.device.context;
        match &self.runner {
            Runner::Stream(stream) => stream.launch_as(self.label("kernel"), grid, block, call),
            Runner::Host(host) => {
                let (work, _) = launch::prepare(context, grid, block, call, Purpose::Wait)?;
                self.start(
                    host,
                    &work,
                    context.kernel_activity(call.def.name, grid),
                    call.settle()?,
                )
            }
        }
    }

    pub(crate) fn fill<T: DeviceCopy>(&self, to: &mut Buffer<T>, value: T) -> Result<(), Error> {
        self.transfer("a fill", Transfer::fill(to, value))
    }

    pub(crate) fn copy<T: DeviceCopy>(
        &self,
        to: &mut Buffer<T>,
        from: &Buffer<T>,
    ) -> Result<(), Error> {
        self.transfer("a copy", Transfer::copy(to, from)?)
    }

    /// The first element of a buffer, once the work so far has ended.
    pub(crate) fn read<T: DeviceCopy>(&self, buffer: &Buffer<T>) -> Result<T, Error> {
        self.wait()?;
        let values = buffer.view(..1)?.download().map_err(|error| match self.runner {
            Runner::Stream(stream) if stream.is_captured() => self.in_call(error),
            _ => error,
        });
        Ok(values?[0])
    }

    fn transfer(&self, what: &'static str, transfer: Transfer) -> Result<(), Error> {
        match &self.runner {
            Runner::Stream(stream) => stream.transfer(self.label(what), transfer),
            Runner::Host(host) => {
                self.start(host, &transfer.work, transfer.activity(), transfer.settle()?)
            }
        }
    }

    fn start(
        &self,
        host: &RefCell<(Executor, Vec<Claim>)>,
        work: &Work,
        activity: Activity,
        claims: Vec<Claim>,
    ) -> Result<(), Error> {
        let (executor, held) = &mut *host.borrow_mut();
        held.extend(claims);
        executor.start(work, self.device.context.timer(activity), 0).deliver()
    }

    /// Waits for the work that the host has started itself.
    fn wait(&self) -> Result<(), Error> {
        let Runner::Host(host) = &self.runner else { return Ok(()) };
        host.borrow_mut().0.deliver().map_err(|error| self.in_call(error))
    }

    fn label(&self, what: &'static str) -> Label {
        Label { what, kernel: None, caller: self.caller }
    }

    fn in_call(&self, error: Error) -> Error {
        error.note(format!("in a call of `{}` at {}", self.name, self.caller))
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        if let Runner::Stream(stream) = self.runner
            && !stream.is_captured()
        {
            mem::swap(&mut *lock(&stream.scratch), &mut self.scratch);
        }
    }
}

impl<T: Plain> Buffer<T> {
    /// The same bytes as far as they fill wider elements, or none if they are not aligned for those.
    /// It is only for reading.
    pub(crate) fn as_wider<U: Plain>(&self) -> Buffer<U> {
        let is_aligned = self.span.addresses().start.is_multiple_of(U::SIZE);
        let (offset, len) =
            if is_aligned { (self.span.offset, self.len() * T::SIZE / U::SIZE) } else { (0, 0) };
        Buffer::of(Span { offset, len, element_bytes: U::SIZE, ..self.span.clone() })
    }

    /// The same elements, as numbers of another type that has their size.
    pub(crate) fn as_bits<U: Plain>(&mut self) -> Buffer<U> {
        assert_eq!((T::SIZE, T::LAYOUT.align), (U::SIZE, U::LAYOUT.align));
        Buffer::of(self.span.clone())
    }
}
