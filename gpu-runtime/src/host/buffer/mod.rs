//! Typed memory on a device.

#[cfg(feature = "ndarray")]
mod arrays;
mod cast;
mod mapped;
mod pinned;
mod pitched;
mod sampling;
mod texels;
mod texture;
mod transfer;
mod unified;
mod unwritten;
mod view;

use std::marker::PhantomData;
use std::{any, fmt};

pub(super) use cast::require_aligned;
pub use mapped::{Mapped, MappedMut, TensorShape};
pub use pinned::{PinnedSlice, PinnedSliceMut};
pub use pitched::{Buffer2D, Buffer3D, Pitched};
pub use sampling::{
    tex_extent, tex_read, tex_write, tex1d, tex1d_layered, tex2d, tex2d_layered, tex3d,
};
pub use texels::{Texel, TexelFormat};
pub use texture::{Filter, Sampler, Texture, Texture1D, Texture2D, Texture3D};
pub(super) use transfer::Transfer;
pub use unified::{Migrations, Unified};
pub use view::{View, ViewMut};

use super::allocation::Span;
use super::device::Device;
use super::dispatch::Kind;
use crate::DeviceCopy;
use crate::error::Error;

/// Elements in a device's memory.
///
/// A kernel's `&[T]` takes a `&Buffer<T>`, and its `&mut [T]` a `&mut Buffer<T>`. Methods that
/// read or write a buffer from the host first wait for the queued work that they must follow, and
/// return any fault of that work. The memory is freed when the buffer has been dropped and no
/// queued work uses it.
pub struct Buffer<T> {
    pub(super) span: Span,
    element: PhantomData<fn() -> T>,
}

impl<T> Buffer<T> {
    pub(super) fn of(span: Span) -> Self {
        Self { span, element: PhantomData }
    }

    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.span.len
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.span.len == 0
    }

    /// The device that owns it.
    #[must_use]
    pub fn device(&self) -> Device {
        Device { context: self.span.context().clone() }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, device) = (any::type_name::<T>(), self.span.context());
        write!(f, "Buffer([{element}; {}] on {device})", self.len())
    }
}

impl Device {
    /// A new buffer with a copy of `values`.
    ///
    /// # Errors
    ///
    /// `OutOfMemory` if the device, or the host that simulates it, has no room.
    pub fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        let buffer = self.allocate(values.len(), Kind::Overwritten)?;
        buffer.store(values).map(|()| buffer)
    }

    /// A new buffer of `len` elements whose bytes are all zero.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn zeros<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<T>, Error> {
        self.allocate(len, Kind::Zeroed)
    }

    /// A new buffer for kernels to write. With checks on, a kernel that uses an element before
    /// anything has written it is reported, and the host gets a [warning](Self::warnings) if it
    /// reads one. Such an element is some valid value: zero on the
    /// simulator, and for plain numbers on a real GPU whatever the memory held.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn uninit<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<T>, Error> {
        self.allocate(len, Kind::uninit::<T>())
    }

    /// A new buffer of zeros in the host's pinned memory. It takes none of the device's, kernels
    /// read and write it in place, and a stream's copies to and from it overlap with kernels.
    /// The host can borrow it [as a slice](Buffer::as_mut_slice).
    ///
    /// # Errors
    ///
    /// `OutOfMemory` if the host has no room.
    pub fn pinned<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<T>, Error> {
        self.allocate(len, Kind::Pinned)
    }

    fn allocate<T: DeviceCopy>(&self, len: usize, kind: Kind) -> Result<Buffer<T>, Error> {
        Span::allocate(&self.context, len, T::SIZE, kind).map(Buffer::of)
    }
}
