//! Pinned memory as a slice of the host's.
//!
//! # Why this is sound
//!
//! The memory is the host's, initialised, and kept alive by the borrowed buffer. Any bytes are a
//! value of the element type, which has no padding. A slice is made only after the queued work
//! that conflicts with it has ended, and its [`Claim`] refuses all such work, and all such slices,
//! until it is dropped. Work on the bytes next to it may share a word of the simulator with it,
//! but changes that only by a compare-and-swap that keeps the slice's bytes.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::{fmt, ptr};

use super::{Buffer, require_aligned};
use crate::Castable;
use crate::error::Error;
use crate::host::invalid;
use crate::host::order::{Claim, Holder};

/// Pinned elements that the host reads in place. While it lives, work that would write them is refused.
pub struct PinnedSlice<'a, T> {
    buffer: &'a Buffer<T>,
    _claim: Claim,
}

/// Pinned elements that the host writes in place. While it lives, work that would use them is refused.
#[derive(Debug)]
pub struct PinnedSliceMut<'a, T>(PinnedSlice<'a, T>);

impl<T: Castable> Buffer<T> {
    /// The elements of a [pinned](crate::Device::pinned) buffer, with no copy, once the queued work
    /// that writes them has ended.
    ///
    /// # Errors
    ///
    /// A fault of that work, or `InvalidConfiguration` if the buffer is not pinned.
    #[track_caller]
    pub fn as_slice(&self) -> Result<PinnedSlice<'_, T>, Error> {
        self.lend_to_host(false)
    }

    /// The same to write, once the queued work that uses them has ended.
    ///
    /// ```
    /// let gpu = gpu_runtime::Device::new()?;
    /// let mut bytes = gpu.pinned::<u8>(5)?;
    /// std::io::Read::read_exact(&mut &b"hello"[..], &mut bytes.as_mut_slice()?).unwrap();
    /// assert_eq!(*bytes.as_slice()?, *b"hello");
    /// # Ok::<(), gpu_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::as_slice`].
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> Result<PinnedSliceMut<'_, T>, Error> {
        let slice = self.lend_to_host(true)?;
        self.span.allocation.storage.mark_written(self.span.bytes());
        Ok(PinnedSliceMut(slice))
    }

    #[track_caller]
    fn lend_to_host(&self, writes: bool) -> Result<PinnedSlice<'_, T>, Error> {
        const { assert!(T::IS_BYTES, "a struct with padding cannot be borrowed as a slice") };
        if !self.span.allocation.is_pinned() {
            return Err(invalid("only pinned memory can be borrowed as a slice")
                .help("allocate it with `gpu.pinned(len)`, or copy it with `to_vec` or `read`"));
        }
        require_aligned::<T>(self.span.addresses().start)?;
        let claim = self.span.settle_for(writes, Holder::Slice)?;
        self.warn_if_unwritten()?;
        Ok(PinnedSlice { buffer: self, _claim: claim })
    }
}

impl<T> PinnedSlice<'_, T> {
    fn elements(&self) -> *mut [T] {
        let start = ptr::with_exposed_provenance_mut(self.buffer.span.addresses().start);
        ptr::slice_from_raw_parts_mut(start, self.buffer.len())
    }
}

impl<T> Deref for PinnedSlice<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: see the module's documentation.
        unsafe { &*self.elements() }
    }
}

impl<T> Deref for PinnedSliceMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for PinnedSliceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the same, and its claim is to write.
        unsafe { &mut *self.0.elements() }
    }
}

impl<T: fmt::Debug> fmt::Debug for PinnedSlice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
