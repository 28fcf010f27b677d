//! The host's side: devices, buffers, launches and streams, over either back end.
//!
//! `backend` does the work on the simulator or on a card, and knows nothing of order. `order`
//! tracks which queued work touches which memory. The public types are built on those two.

mod allocation;
mod backend;
mod buffer;
mod context;
mod device;
pub mod glue;
mod launch;
mod order;
mod profiling;
mod room;
pub(crate) mod sequence;
mod settings;
mod stream;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, ErrorKind};

pub mod exports {
    pub use super::backend::Engine;
    pub use super::buffer::{
        Addressing, Buffer, Buffer2D, Buffer3D, Filter, Migrations, Pitched, Sampler, Texture,
        Texture1D, Texture2D, Texture3D, Unified, View, ViewMut,
    };
    pub use super::device::{Device, MemoryInfo};
    pub use super::launch::{Call, Report, Resources};
    pub use super::profiling::NamedRange;
    pub use super::settings::DeviceBuilder;
    pub use super::stream::{Event, Stream};
}

/// No user's code runs under these locks, so a panic leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn invalid(title: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidConfiguration, title)
}
