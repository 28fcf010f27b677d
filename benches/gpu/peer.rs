//! The hand-written kernels: built by nvcc, and launched through cudarc.

#![allow(unsafe_code)]

use std::process::Command;
use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use gpu_runtime::{Dim3, SliceCast};

use crate::Result;
use crate::suite::numbers::Numbers;
use crate::suite::{self, Math};

const SOURCE: &str = concat!(
    include_str!("kernels.cu"),
    include_str!("applications.cu"),
    include_str!("held_out.cu")
);

pub struct Peer {
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
}

impl Peer {
    pub fn build(architecture: &str, math: Math) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("kernels.cu"), SOURCE)?;
        let status = Command::new("nvcc")
            .current_dir(&folder)
            .args(["-cubin", "-arch", architecture, "kernels.cu"])
            .args(match math {
                Math::Exact => &["--fmad=false"][..],
                Math::Fast => &["--fmad=true", "-DFAST_MATH"],
            })
            .status()
            .map_err(|error| format!("the hand-written kernels need `nvcc`: {error}"))?;
        if !status.success() {
            return Err("nvcc could not compile the hand-written kernels".into());
        }
        let context = CudaContext::new(0)?;
        // SAFETY: one stream does all the work, so nothing needs ordering by events.
        unsafe { context.disable_event_tracking() };
        let image = Ptx::from_binary(std::fs::read(folder.path().join("kernels.cubin"))?);
        Ok(Self { module: context.load_module(image)?, stream: context.new_stream()? })
    }

    /// The kernel `name`, with the shape of `ours` and copies of its arguments as they are now.
    pub fn job(&self, name: &str, ours: &suite::Job) -> Result<Job> {
        let dims = |size: Dim3| (size.x as u32, size.y as u32, size.z as u32);
        let (inputs, outputs) = (ours.arguments.inputs()?, ours.arguments.outputs()?);
        let buffers = inputs.iter().chain(&outputs).map(|it| self.stream.clone_htod(it.bytes()));
        let buffers = buffers.collect::<std::result::Result<_, _>>()?;
        self.stream.synchronize()?;
        Ok(Job {
            stream: self.stream.clone(),
            function: self.module.load_function(name)?,
            shape: LaunchConfig {
                grid_dim: dims(ours.grid),
                block_dim: dims(ours.block),
                shared_mem_bytes: 0,
            },
            scalars: ours.scalars.clone(),
            buffers,
            outputs,
        })
    }
}

pub struct Job {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    shape: LaunchConfig,
    scalars: Vec<Numbers>,
    /// The inputs, and then the outputs.
    buffers: Vec<CudaSlice<u8>>,
    /// Where the outputs are read back to.
    outputs: Vec<Numbers>,
}

impl Job {
    pub fn launch(&mut self) -> Result<()> {
        let mut builder = self.stream.launch_builder(&self.function);
        for scalar in &self.scalars {
            with_numbers!(scalar, |fields| for field in fields {
                builder.arg(field);
            });
        }
        for buffer in &mut self.buffers {
            builder.arg(buffer);
        }
        // SAFETY: the same arguments have passed the range checks of the same algorithm in Rust.
        unsafe { builder.launch(self.shape) }?;
        Ok(())
    }

    /// Seconds for `count` launches, which follow an untimed one.
    pub fn time(&mut self, count: usize) -> Result<f64> {
        self.launch()?;
        let start = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        (0..count).try_for_each(|_| self.launch())?;
        let end = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        Ok(f64::from(start.elapsed_ms(&end)?) / 1e3)
    }

    pub fn outputs(&mut self) -> Result<&[Numbers]> {
        let first = self.buffers.len() - self.outputs.len();
        for (buffer, output) in self.buffers[first..].iter().zip(&mut self.outputs) {
            let bytes: &mut [u8] = with_numbers!(output, |values| values.cast_mut());
            self.stream.memcpy_dtoh(buffer, bytes)?;
        }
        self.stream.synchronize()?;
        Ok(&self.outputs)
    }

    pub fn registers(&self) -> Result<usize> {
        Ok(self.function.num_regs()? as usize)
    }
}
