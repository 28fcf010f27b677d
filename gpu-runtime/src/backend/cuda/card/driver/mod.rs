//! The CUDA driver behind a safe interface.
//!
//! Safety: [`library`] checks the signature of each function. A [`Context`] lives as long
//! as the process, and every call first makes its context current on the calling thread. Each
//! other handle has one owner, which destroys it. The driver may be called from any thread.
//! A [`Queue`] checks each range, and keeps each allocation alive until its work has ended.

#![allow(unsafe_code)]

mod library;
mod queue;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::sys::{self, CUfunction_attribute, CUresult};

pub(crate) use self::queue::Event;
pub(super) use self::queue::{Parameter, Queue};
use crate::backend::cuda::compiler::Image;
use crate::error::{Error, ErrorKind};

/// Calls a function of the driver, and turns its failure into an [`Error`].
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: see the module's documentation, and the comment at the call if it has one.
        check(stringify!($function), unsafe { library::$function($($argument),*) })
    };
}
use call;

fn check(function: &str, code: CUresult) -> Result<(), Error> {
    let kind = match code {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => ErrorKind::OutOfResources,
        CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => ErrorKind::Timeout,
        CUresult::CUDA_ERROR_NO_DEVICE => ErrorKind::DeviceUnavailable,
        _ => ErrorKind::Driver,
    };
    let text = describe(code).unwrap_or(c"unknown error").to_string_lossy();
    let error = Error::new(kind, format!("the CUDA driver reports: {text}"));
    let error = error.note(format!("`{function}` returned {code:?}"));
    Err(match code {
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION | CUresult::CUDA_ERROR_INVALID_IMAGE => error
            .help("NVRTC may be newer than the driver: update the driver, or use an older NVRTC"),
        _ => error,
    })
}

fn describe(code: CUresult) -> Option<&'static CStr> {
    let mut text = ptr::null();
    // SAFETY: it writes one pointer, which is null for an unknown code.
    unsafe { library::cuGetErrorString(code, &mut text) };
    // SAFETY: the text is a constant of the library, which stays loaded.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// The version of CUDA that the driver supports, if there is a driver.
pub(crate) fn version() -> Option<(u32, u32)> {
    let mut version = 0;
    // It works before `cuInit`.
    call!(cuDriverGetVersion(&mut version)).ok()?;
    Some((version as u32 / 1000, version as u32 % 1000 / 10))
}

/// A driver that is new enough, and has started.
#[derive(Clone, Copy, Debug)]
pub(super) struct Driver(());

impl Driver {
    pub const OLDEST: u32 = 12;

    /// `None` if there is no driver of version [`Self::OLDEST`] or later.
    pub fn start() -> Option<Result<Self, Error>> {
        (version()?.0 >= Self::OLDEST).then(|| call!(cuInit(0)).map(Self))
    }

    pub fn count(self) -> Result<usize, Error> {
        let mut count = 0;
        call!(cuDeviceGetCount(&mut count))?;
        Ok(count as usize)
    }

    pub fn device(self, ordinal: usize) -> Result<Device, Error> {
        let mut device = 0;
        call!(cuDeviceGet(&mut device, ordinal as c_int))?;
        Ok(Device(device))
    }
}

/// A card, which can be asked about without opening it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Device(sys::CUdevice);

impl Device {
    pub fn name(self) -> Result<String, Error> {
        let mut name = [0_u8; 256];
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.0))?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn attribute(self, attribute: Attribute) -> Result<usize, Error> {
        let mut value = 0;
        call!(cuDeviceGetAttribute(&mut value, attribute, self.0))?;
        Ok(value as usize)
    }

    pub fn total_memory(self) -> Result<usize, Error> {
        let mut bytes = 0;
        call!(cuDeviceTotalMem_v2(&mut bytes, self.0))?;
        Ok(bytes)
    }

    pub fn open(self) -> Result<&'static Context, Error> {
        let mut handle = ptr::null_mut();
        call!(cuDevicePrimaryCtxRetain(&mut handle, self.0))?;
        let context = Context { device: self, handle: Handle(handle), lost: OnceLock::new() };
        Ok(Box::leak(Box::new(context)))
    }
}

/// A pointer that only the driver follows.
#[derive(Debug)]
struct Handle<T>(*mut T);

// SAFETY: the driver's objects belong to no thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: the driver does its own locking.
unsafe impl<T> Sync for Handle<T> {}

/// A card's primary context, which other CUDA libraries in the process share.
#[derive(Debug)]
pub(super) struct Context {
    device: Device,
    handle: Handle<sys::CUctx_st>,
    /// Why nothing may be asked of the card any more.
    lost: OnceLock<Error>,
}

impl Context {
    fn enter(&self) -> Result<(), Error> {
        match self.lost.get() {
            Some(error) => Err(error.clone()),
            None => call!(cuCtxSetCurrent(self.handle.0)),
        }
    }

    /// Makes all later calls fail at once, where they would wait for a kernel that never ends.
    /// Nothing on the card is freed after this.
    pub fn give_up(&self, reason: Error) {
        let _ = self.lost.set(reason);
    }

    /// Free and total bytes.
    pub fn memory(&self) -> Result<(usize, usize), Error> {
        self.enter()?;
        let (mut free, mut total) = (0, 0);
        call!(cuMemGetInfo_v2(&mut free, &mut total))?;
        Ok((free, total))
    }

    /// Its contents are arbitrary.
    pub fn allocate(&'static self, len: usize) -> Result<Allocation, Error> {
        self.enter()?;
        let mut address = 0;
        call!(cuMemAlloc_v2(&mut address, len.max(1)))?;
        Ok(Allocation { context: self, address, len, pinned: None })
    }

    /// Host memory that every card can reach. Its contents are arbitrary.
    pub fn allocate_pinned(&'static self, len: usize) -> Result<Allocation, Error> {
        self.enter()?;
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let mut host = ptr::null_mut();
        call!(cuMemHostAlloc(&mut host, len.max(1), flags))?;
        let mut memory = Allocation { context: self, address: 0, len, pinned: Some(Handle(host)) };
        call!(cuMemHostGetDevicePointer_v2(&mut memory.address, host, 0))?;
        Ok(memory)
    }

    /// Loads a kernel, with the right to all shared memory.
    pub fn load(&'static self, image: &Image, entry: &str) -> Result<Code, Error> {
        use CUfunction_attribute::*;
        self.enter()?;
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        // The image says its own length, and is NVRTC's output or has the digest of it.
        call!(cuModuleLoadData(&mut module, image.bytes.as_ptr().cast()))?;
        let module = Module { context: self, handle: Handle(module) };
        let entry = CString::new(entry).unwrap_or_default();
        call!(cuModuleGetFunction(&mut function, module.handle.0, entry.as_ptr()))?;
        let get = |attribute| {
            let mut value = 0;
            call!(cuFuncGetAttribute(&mut value, attribute, function)).map(|()| value as usize)
        };
        let most = self
            .device
            .attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let dynamic = most.saturating_sub(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?) as c_int;
        call!(cuFuncSetAttribute(
            function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            dynamic
        ))?;
        Ok(Code {
            _module: module,
            handle: Handle(function),
            registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        })
    }
}

/// Loaded code. A stream holds what it has launched until that has ended.
#[derive(Debug)]
struct Module {
    context: &'static Context,
    handle: Handle<sys::CUmod_st>,
}

impl Drop for Module {
    fn drop(&mut self) {
        let _ = self.context.enter().and_then(|()| call!(cuModuleUnload(self.handle.0)));
    }
}

/// A kernel on a card.
#[derive(Debug)]
pub(super) struct Code {
    _module: Module,
    handle: Handle<sys::CUfunc_st>,
    pub registers: usize,
    /// The largest block that its registers and its launch bounds allow.
    pub max_threads: usize,
}

/// Memory that kernels can reach. The host never keeps a reference into it.
#[derive(Debug)]
pub(crate) struct Allocation {
    context: &'static Context,
    address: sys::CUdeviceptr,
    len: usize,
    pinned: Option<Handle<c_void>>,
}

impl Allocation {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Sets the first word of pinned memory at once, without a call that the driver could delay.
    pub(super) fn signal(&self, raised: bool) {
        if let Some(host) = self.pinned.as_ref().filter(|_| self.len >= 8) {
            // SAFETY: the word is live and aligned, and the host has no other reference to it.
            unsafe { AtomicU64::from_ptr(host.0.cast()) }.store(raised.into(), Ordering::SeqCst);
        }
    }

    /// Where a range starts, if it is inside.
    pub(super) fn address(&self, offset: usize, bytes: usize) -> Result<u64, Error> {
        if offset.checked_add(bytes).is_some_and(|end| end <= self.len) {
            return Ok(self.address + offset as u64);
        }
        let title = format!("{bytes} bytes at {offset} lie outside an allocation of {}", self.len);
        Err(Error::new(ErrorKind::Internal, title))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _ = self.context.enter().and_then(|()| match &self.pinned {
            Some(host) => call!(cuMemFreeHost(host.0)),
            None => call!(cuMemFree_v2(self.address)),
        });
    }
}
