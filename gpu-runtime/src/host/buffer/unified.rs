//! Memory that the host and kernels both use, and that moves between them on demand.
//!
//! There is a copy on each side, and at least one is current. Lending a side brings it up to date,
//! and lending it mutably makes the other stale. The borrow checker sees to it that nobody holds a
//! stale side.

use std::fmt;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::slice::SliceIndex;
use std::sync::{Arc, Mutex, OnceLock};

use super::Buffer;
use crate::DeviceCopy;
use crate::error::Error;
use crate::host::allocation::Role;
use crate::host::device::Device;
use crate::host::dispatch::Kind;
use crate::host::room::with_capacity;
use crate::sync::lock;

/// Elements that host code uses as a slice and kernels take as an argument, with no explicit copy.
///
/// A reference to it goes wherever one to a [`Buffer`] does. The whole of it migrates when one side
/// uses it after the other has written it; reads alone move nothing.
///
/// # Panics
///
/// Indexing panics where [`Self::as_slice`] would return an error.
pub struct Unified<T> {
    device: Buffer<T>,
    /// Empty while it is stale.
    host: OnceLock<Vec<T>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    device_is_stale: bool,
    migrations: Migrations,
}

/// How often a [`Unified`] buffer has moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migrations {
    /// The moves from the host to the device.
    pub to_device: u64,
    /// The moves from the device to the host.
    pub to_host: u64,
    /// The bytes of all those moves.
    pub bytes: u64,
}

impl Device {
    /// A new unified buffer with a copy of `values`. It starts on the host.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn unified<T: DeviceCopy>(&self, values: &[T]) -> Result<Unified<T>, Error> {
        let mut device = self.allocate(values.len(), Kind::Zeroed)?;
        if let Some(allocation) = Arc::get_mut(&mut device.span.allocation) {
            allocation.role = Role::Unified;
        }
        let state = Mutex::new(State { device_is_stale: true, ..State::default() });
        Ok(Unified { device, host: copy(values)?.into(), state })
    }
}

fn copy<T: Copy>(values: &[T]) -> Result<Vec<T>, Error> {
    let mut copy = with_capacity(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

impl<T> Unified<T> {
    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.device.len()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.device.is_empty()
    }

    /// How often it has moved so far.
    #[must_use]
    pub fn migrations(&self) -> Migrations {
        lock(&self.state).migrations
    }

    fn bytes(&self) -> u64 {
        self.device.span.bytes().len() as u64
    }
}

impl<T: DeviceCopy> Unified<T> {
    /// The elements, on the host.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    #[track_caller]
    pub fn as_slice(&self) -> Result<&[T], Error> {
        if let Some(values) = self.host.get() {
            return Ok(values);
        }
        let values = self.device.to_vec()?;
        Ok(self.host.get_or_init(|| {
            let migrations = &mut lock(&self.state).migrations;
            migrations.to_host += 1;
            migrations.bytes += self.bytes();
            values
        }))
    }

    /// The elements, on the host, to write.
    ///
    /// # Errors
    ///
    /// A fault of the queued work that uses them.
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> Result<&mut [T], Error> {
        if !lock(&self.state).device_is_stale {
            // Waiting here, where a fault can be returned, leaves the move back nothing to wait for.
            self.device.span.settle(true)?;
            self.as_slice()?;
            lock(&self.state).device_is_stale = true;
        }
        Ok(self.host.get_mut().map_or(&mut [], Vec::as_mut_slice))
    }

    /// A copy of [`Self::as_slice`].
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        copy(self.as_slice()?)
    }

    fn migrate_to_device(&self) {
        let mut state = lock(&self.state);
        if let (true, Some(values)) = (state.device_is_stale, self.host.get()) {
            if let Err(error) = self.device.store(values) {
                let error = error.note("while a unified buffer was moving to the device");
                self.device.span.allocation.lost.get_or_init(|| error);
            }
            state.device_is_stale = false;
            state.migrations.to_device += 1;
            state.migrations.bytes += self.bytes();
        }
    }
}

impl<T: DeviceCopy> Deref for Unified<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        self.migrate_to_device();
        &self.device
    }
}

impl<T: DeviceCopy> DerefMut for Unified<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        self.migrate_to_device();
        self.host.take();
        &mut self.device
    }
}

impl<T: DeviceCopy, I: SliceIndex<[T]>> Index<I> for Unified<T> {
    type Output = I::Output;

    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.as_slice().expect("cannot read a unified buffer")[index]
    }
}

impl<T: DeviceCopy, I: SliceIndex<[T]>> IndexMut<I> for Unified<T> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut self.as_mut_slice().expect("cannot write a unified buffer")[index]
    }
}

impl<T> fmt::Debug for Unified<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Unified").field(&self.device).field(&self.migrations()).finish()
    }
}
