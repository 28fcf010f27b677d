//! The driver's streams and events.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUresult};
use smallvec::SmallVec;

use super::{Allocation, Code, Context, Handle, call, check, library};
use crate::backend::cuda::Launch;
use crate::error::Error;

/// A parameter of a generated entry, in the first bytes of these words.
pub(in crate::backend::cuda::card) type Parameter = SmallVec<[u64; 1]>;

/// A stream that runs independently of all others.
#[derive(Debug)]
pub(in crate::backend::cuda::card) struct Queue {
    context: &'static Context,
    handle: Handle<sys::CUstream_st>,
    /// What queued work may touch.
    held: Vec<Arc<Allocation>>,
}

impl Queue {
    pub fn new(context: &'static Context) -> Result<Self, Error> {
        context.enter()?;
        let mut handle = ptr::null_mut();
        call!(cuStreamCreate(&mut handle, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
        Ok(Self { context, handle: Handle(handle), held: Vec::new() })
    }

    fn enter(&self) -> Result<sys::CUstream, Error> {
        self.context.enter().map(|()| self.handle.0)
    }

    /// The address of a range, which stays valid until the queue has been waited for.
    pub fn hold(
        &mut self,
        memory: &Arc<Allocation>,
        at: usize,
        bytes: usize,
    ) -> Result<u64, Error> {
        self.held.push(Arc::clone(memory));
        memory.address(at, bytes)
    }

    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn synchronize(&mut self) -> Result<(), Error> {
        let stream = self.enter()?;
        call!(cuStreamSynchronize(stream))?;
        self.held.clear();
        Ok(())
    }

    pub fn is_idle(&self) -> Result<bool, Error> {
        let stream = self.enter()?;
        // SAFETY: the stream is live.
        match unsafe { library::cuStreamQuery(stream) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            code => check("cuStreamQuery", code).map(|()| true),
        }
    }

    /// The ranges may be on different cards, or in pinned memory.
    pub fn copy(
        &mut self,
        (to, to_offset): (&Arc<Allocation>, usize),
        (from, from_offset): (&Arc<Allocation>, usize),
        bytes: usize,
    ) -> Result<(), Error> {
        let (to, from) = (self.hold(to, to_offset, bytes)?, self.hold(from, from_offset, bytes)?);
        self.copy_addresses(to, from, bytes)
    }

    /// Copies from the host, and waits.
    pub fn write(&mut self, to: &Arc<Allocation>, at: usize, bytes: &[u8]) -> Result<(), Error> {
        let to = self.hold(to, at, bytes.len())?;
        self.copy_addresses(to, bytes.as_ptr() as u64, bytes.len())?;
        self.synchronize_borrowed()
    }

    /// Copies to the host, and waits.
    pub fn read(
        &mut self,
        from: &Arc<Allocation>,
        at: usize,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        let from = self.hold(from, at, bytes.len())?;
        self.copy_addresses(bytes.as_mut_ptr() as u64, from, bytes.len())?;
        self.synchronize_borrowed()
    }

    /// Waits even if the context has meanwhile been given up: the copy borrows a host slice.
    fn synchronize_borrowed(&mut self) -> Result<(), Error> {
        call!(cuStreamSynchronize(self.handle.0))?;
        self.held.clear();
        Ok(())
    }

    /// All cards and the host share one address space, so the driver knows the direction.
    fn copy_addresses(&self, to: u64, from: u64, bytes: usize) -> Result<(), Error> {
        let stream = self.enter()?;
        if bytes == 0 { Ok(()) } else { call!(cuMemcpyAsync(to, from, bytes, stream)) }
    }

    /// Repeats four bytes, which must be equal unless the range is aligned to them.
    pub fn set(
        &mut self,
        (to, at): (&Arc<Allocation>, usize),
        pattern: [u8; 4],
        bytes: usize,
    ) -> Result<(), Error> {
        let (stream, to) = (self.enter()?, self.hold(to, at, bytes)?);
        if bytes == 0 {
            Ok(())
        } else if pattern == [pattern[0]; 4] {
            call!(cuMemsetD8Async(to, pattern[0], bytes, stream))
        } else {
            call!(cuMemsetD32Async(to, u32::from_le_bytes(pattern), bytes / 4, stream))
        }
    }

    /// Starts generated code, which checks each access against the lengths that it is given.
    /// Addresses among the parameters come from [`Self::hold`], for those lengths.
    pub fn launch(
        &mut self,
        code: &Code,
        launch: &Launch<'_>,
        parameters: &[Parameter],
    ) -> Result<(), Error> {
        let stream = self.enter()?;
        let mut pointers: Vec<*mut c_void> =
            parameters.iter().map(|words| words.as_ptr().cast_mut().cast()).collect();
        // The driver refuses the greatest value, so a larger one must not wrap to a small one.
        let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
        let [gx, gy, gz] = launch.grid.to_array().map(narrow);
        let [bx, by, bz] = launch.block.to_array().map(narrow);
        let (shared, none) = (narrow(launch.dynamic_shared), ptr::null_mut());
        let (function, parameters) = (code.handle.0, pointers.as_mut_ptr());
        // SAFETY: an attribute is plain numbers, and that with the id 0 is ignored.
        let mut attribute: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        if launch.cooperative {
            attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attribute.value.cooperative = 1;
        } else if launch.cluster.count() > 1 {
            let [x, y, z] = launch.cluster.to_array().map(narrow);
            attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            (attribute.value.clusterDim.x, attribute.value.clusterDim.y) = (x, y);
            attribute.value.clusterDim.z = z;
            let allow =
                sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
            call!(cuFuncSetAttribute(function, allow, 1))?;
        } else {
            return call!(cuLaunchKernel(
                function, gx, gy, gz, bx, by, bz, shared, stream, parameters, none
            ));
        }
        let config = sys::CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: &raw mut attribute,
            numAttrs: 1,
        };
        call!(cuLaunchKernelEx(&raw const config, function, parameters, none))
    }

    pub fn record(&mut self) -> Result<Event, Error> {
        let stream = self.enter()?;
        let mut handle = ptr::null_mut();
        call!(cuEventCreate(&mut handle, 0))?;
        let event = Event(Arc::new(Recorded { context: self.context, handle: Handle(handle) }));
        call!(cuEventRecord(handle, stream))?;
        Ok(event)
    }

    pub fn wait(&mut self, event: &Event) -> Result<(), Error> {
        let stream = self.enter()?;
        call!(cuStreamWaitEvent(stream, event.0.handle.0, 0))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.synchronize().is_ok() {
            let _ = call!(cuStreamDestroy_v2(self.handle.0));
        }
    }
}

/// A point in a stream.
#[derive(Clone, Debug)]
pub(crate) struct Event(Arc<Recorded>);

#[derive(Debug)]
struct Recorded {
    context: &'static Context,
    handle: Handle<sys::CUevent_st>,
}

impl Event {
    /// Waits until the work before it has ended.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.0.context.enter()?;
        call!(cuEventSynchronize(self.0.handle.0))
    }

    /// Waits for both events, and gives the time between them on the card's clock: zero if
    /// `start` is the later one.
    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        start.synchronize()?;
        self.synchronize()?;
        let (start, end, mut milliseconds) = (start.0.handle.0, self.0.handle.0, 0.0);
        call!(cuEventElapsedTime(&mut milliseconds, start, end))?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        let _ = self.context.enter().and_then(|()| call!(cuEventDestroy_v2(self.handle.0)));
    }
}
