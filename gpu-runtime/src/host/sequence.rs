//! Several launches that make up one operation, on a device or on a stream, and their scratch.

use std::mem;

use super::allocation::Span;
use super::buffer::Buffer;
use super::device::Device;
use super::dispatch::Kind;
use super::launch::Call;
use super::stream::Stream;
use crate::error::Error;
use crate::model::Properties;
use crate::sync::lock;
use crate::{DeviceCopy, Dim3, Plain};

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
    /// `name` is what errors call the operation.
    fn begin(&self, name: &'static str) -> Sequence<'_>;
}

impl Sealed for Device {
    fn begin(&self, name: &'static str) -> Sequence<'_> {
        Sequence { name, device: self.clone(), stream: None, scratch: Vec::new(), taken: 0 }
    }
}

impl Sealed for Stream {
    /// The scratch is taken out, so that threads that share the stream never share scratch.
    fn begin(&self, name: &'static str) -> Sequence<'_> {
        let device = Device { context: self.context.clone() };
        let scratch = mem::take(&mut *lock(&self.scratch));
        Sequence { name, device, stream: Some(self), scratch, taken: 0 }
    }
}

/// One operation while it issues its work.
#[derive(Debug)]
pub struct Sequence<'a> {
    name: &'static str,
    device: Device,
    stream: Option<&'a Stream>,
    /// Bytes. The stream's order makes it safe to use them again.
    scratch: Vec<Span>,
    taken: usize,
}

impl Sequence<'_> {
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn card(&self) -> &Properties {
        self.device.properties()
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.device.is_simulated()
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
            let fresh = Span::allocate(&self.device.context, bytes, 1, Kind::Uninitialized);
            let note = || format!("`{}` needs these bytes as scratch memory", self.name);
            self.scratch.insert(at, fresh.map_err(|error| error.note(note()))?);
        }
        self.taken += 1;
        Ok(Buffer::of(Span { len, element_bytes: T::SIZE, ..self.scratch[at].clone() }))
    }

    #[track_caller]
    pub(crate) fn launch(
        &self,
        grid: impl Into<Dim3>,
        block: impl Into<Dim3>,
        call: Call<'_>,
    ) -> Result<(), Error> {
        let launched = match self.stream {
            Some(stream) => stream.launch(grid, block, call),
            None => self.device.launch(grid, block, call).map(drop),
        };
        launched.map_err(|error| error.note(format!("in a call of `{}`", self.name)))
    }

    #[track_caller]
    pub(crate) fn fill<T: DeviceCopy>(&self, to: &mut Buffer<T>, value: T) -> Result<(), Error> {
        match self.stream {
            Some(stream) => stream.fill(to, value),
            None => to.fill(value),
        }
    }

    #[track_caller]
    pub(crate) fn copy<T: DeviceCopy>(
        &self,
        to: &mut Buffer<T>,
        from: &Buffer<T>,
    ) -> Result<(), Error> {
        match self.stream {
            Some(stream) => stream.copy(to, from),
            None => to.copy_from(from),
        }
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        if let Some(stream) = self.stream {
            mem::swap(&mut *lock(&stream.scratch), &mut self.scratch);
        }
    }
}

impl<T: Plain> Buffer<T> {
    /// The same bytes as far as they fill wider elements, or none if they are not aligned for those.
    /// It is only for reading.
    pub(crate) fn as_wider<U: Plain>(&self) -> Buffer<U> {
        let is_aligned = self.span.offset.is_multiple_of(U::SIZE);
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
