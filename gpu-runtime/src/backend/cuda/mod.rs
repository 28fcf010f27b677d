//! Real NVIDIA GPUs.
//!
//! `gpu-codegen` turns the IR into CUDA C++, `compiler` hands that to NVRTC, and `card` runs the
//! result through the driver. Only the first works with the `cuda` feature off.

#[cfg(not(feature = "cuda"))]
mod absent;
#[cfg(feature = "cuda")]
mod card;
#[cfg(feature = "cuda")]
mod compiler;
mod interface;

#[cfg(not(feature = "cuda"))]
pub(crate) use absent::{
    Allocation, Batch, Event, Function, Gpu, Graph, Saved, Saver, Stream, cards, compile_check,
    ptx, registers,
};
#[cfg(feature = "cuda")]
pub(crate) use card::{Allocation, Batch, Event, Function, Gpu, Graph, Stream, cards};
#[cfg(feature = "cuda")]
pub(crate) use compiler::{Saved, Saver, compile_check, ptx, registers};
use gpu_codegen::cuda::writer::{self, Source};
pub(crate) use gpu_codegen::cuda::{
    HIDDEN_PARAMETER_BYTES, Instruction, approximation, hidden_shared_bytes, indexing_regions,
    target, unit_parameter_bytes,
};
pub(crate) use interface::{Command, Finished, Launch, Node, Place};

use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::sync::on_large_stack;

/// An optimised kernel as CUDA C++, for blocks of at most `bound` threads.
fn write(kernel: &Kernel, bound: Option<usize>) -> Result<Source, Error> {
    on_large_stack("gpu-writer", || writer::write(kernel, bound)).map_err(|why| {
        let title = format!("cannot write kernel `{}` as CUDA C++", kernel.name);
        Error::new(ErrorKind::Internal, title).note(why)
    })
}

/// The same as text, for any block.
pub(crate) fn source(kernel: &Kernel) -> Result<String, Error> {
    Ok(write(kernel, None)?.text)
}
