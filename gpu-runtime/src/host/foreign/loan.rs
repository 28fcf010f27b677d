//! Our buffers, lent to another library for its work on one of our streams.

use std::ffi::c_void;
use std::ptr;

use crate::Castable;
use crate::error::Error;
use crate::host::buffer::Buffer;
use crate::host::dispatch::Work;
use crate::host::order::{Claim, Holder, Label};
use crate::host::stream::{Access, Action, Request, Stream};

/// A buffer that another library may read, in work that it queues on the stream before this is
/// dropped. That work then counts as one of the stream's jobs: the buffer outlives it, and the
/// host's accesses wait for it.
///
/// On the simulator the pointer is to the host's memory, and the stream's earlier work has ended.
#[derive(Debug)]
pub struct Loan<'a, T> {
    pub(super) stream: &'a Stream,
    pub(super) buffer: &'a Buffer<T>,
    handle: usize,
    access: [Access; 1],
    label: Label,
    _claim: Claim,
}

/// The same for a buffer that it may write.
#[derive(Debug)]
pub struct LoanMut<'a, T>(pub(super) Loan<'a, T>);

impl Stream {
    /// Lends a buffer to be read.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` for a buffer of another device; `Unsupported` during a capture.
    #[track_caller]
    pub fn lend<'a, T: Castable>(&'a self, buffer: &'a Buffer<T>) -> Result<Loan<'a, T>, Error> {
        self.loan(buffer, false)
    }

    /// Lends a buffer to be written.
    ///
    /// # Errors
    ///
    /// As for [`Self::lend`].
    #[track_caller]
    pub fn lend_mut<'a, T: Castable>(
        &'a self,
        buffer: &'a mut Buffer<T>,
    ) -> Result<LoanMut<'a, T>, Error> {
        self.loan(buffer, true).map(LoanMut)
    }

    #[track_caller]
    fn loan<'a, T: Castable>(
        &'a self,
        buffer: &'a Buffer<T>,
        writes: bool,
    ) -> Result<Loan<'a, T>, Error> {
        let (span, label) = (&buffer.span, Label::new("another library's work"));
        self.context.require_own(span.context(), "the buffer of a loan")?;
        let _claim = span.claim(writes, Holder::Work)?;
        let handle = self.on_card(|stream| stream.handle().expose_provenance())?.unwrap_or(0);
        if !writes {
            buffer.warn_if_unwritten()?;
        }
        span.export(writes);
        Ok(Loan { stream: self, buffer, handle, access: [Access::of(span, writes)], label, _claim })
    }
}

impl<T> Loan<'_, T> {
    /// The address of the first element.
    #[must_use]
    pub fn as_ptr(&self) -> *const T {
        ptr::with_exposed_provenance(self.buffer.span.addresses().start)
    }

    /// The `CUstream` to queue the work on; null on the simulator.
    #[must_use]
    pub fn raw_stream(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.handle)
    }
}

impl<T> LoanMut<'_, T> {
    /// The address of the first element.
    #[must_use]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.0.as_ptr().cast_mut()
    }

    /// As [`Loan::raw_stream`].
    #[must_use]
    pub fn raw_stream(&self) -> *mut c_void {
        self.0.raw_stream()
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        let (accesses, checked) = (&self.access, self.stream.context.backend.checks_transfers());
        let request = Request::new(self.label, Action::Work(Work::Nothing));
        self.stream.insist(Request { accesses, checked, ..request });
    }
}
