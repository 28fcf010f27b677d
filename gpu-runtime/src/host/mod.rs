//! The host's side: devices, buffers, launches and streams, over either back end.
//!
//! `dispatch` does the work on the simulator or on a card, and knows nothing of order. `order`
//! tracks which queued work touches which memory. The public types are built on those two.

mod allocation;
mod buffer;
mod cgroup;
mod context;
mod device;
mod dispatch;
mod foreign;
mod launch;
mod monitor;
#[cfg(feature = "mpi")]
pub mod mpi;
mod order;
mod profiling;
mod ram;
mod room;
pub(crate) mod sequence;
mod settings;
mod stream;
mod warnings;

pub use buffer::{
    Buffer, Buffer2D, Buffer3D, Filter, Mapped, MappedMut, Migrations, PinnedSlice, PinnedSliceMut,
    Pitched, Sampler, TensorShape, Texel, TexelFormat, Texture, Texture1D, Texture2D, Texture3D,
    Unified, View, ViewMut, tex_extent, tex_read, tex_write, tex1d, tex1d_layered, tex2d,
    tex2d_layered, tex3d,
};
pub use device::{Device, MemoryInfo};
pub use dispatch::Engine;
#[cfg(feature = "dlpack")]
pub use foreign::DlpackElement;
#[cfg(feature = "cudarc")]
pub use foreign::{CudarcLoan, CudarcLoanMut, CudarcScope};
pub use foreign::{Loan, LoanMut};
pub use launch::{Arguments, Call, Lend, OnHost, Parameter, Pointee, Report, Resources};
pub use monitor::{Monitor, Sample, Sensors};
pub use profiling::NamedRange;
pub use settings::DeviceBuilder;
pub use stream::{Clock, Elapsed, Event, Graph, Stream};

use crate::error::{Error, ErrorKind};

pub(crate) fn invalid(title: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidConfiguration, title)
}
