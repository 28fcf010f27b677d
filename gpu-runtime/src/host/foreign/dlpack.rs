//! Tensors in DLPack's form, in both directions.

use std::any::type_name;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use dlpk::sys::{DLManagedTensorVersioned, DLTensor};
use dlpk::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLPackTensor, DLPackVersion};

use crate::Plain;
use crate::error::Error;
use crate::host::allocation::{Allocation, Role, Span};
use crate::host::buffer::{Buffer, View};
use crate::host::context::Context;
use crate::host::dispatch::Storage;
use crate::host::invalid;

use crate::host::stream::Stream;

/// A number that DLPack has a type for.
pub trait DlpackElement: Plain {
    /// That type's code. Its bits are those of `Self`.
    const CODE: DLDataTypeCode;
}

macro_rules! elements {
    ($($code:ident: $($ty:ty)*;)*) => {$($(
        impl DlpackElement for $ty {
            const CODE: DLDataTypeCode = DLDataTypeCode::$code;
        }
    )*)*};
}

elements! {
    kDLUInt: u8 u16 u32 u64 usize;
    kDLInt: i8 i16 i32 i64 isize;
    kDLFloat: half::f16 f32 f64;
    kDLBfloat: half::bf16;
}

fn data_type<T: DlpackElement>() -> DLDataType {
    DLDataType { code: T::CODE, bits: (8 * T::SIZE) as u8, lanes: 1 }
}

/// Where a device's own memory is.
fn home(context: &Context) -> DLDevice {
    context.backend.card().map_or(DLDevice::cpu(), |gpu| DLDevice::cuda(gpu.ordinal() as i32))
}

/// The number of elements, if they lie one after the other in row-major order.
fn contiguous_len(shape: &[i64], strides: Option<&[i64]>) -> Result<usize, Error> {
    let impossible = || invalid(format!("no tensor has the shape {shape:?}"));
    let sizes = shape.iter().map(|&size| usize::try_from(size).map_err(|_| impossible()));
    let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
    if sizes.contains(&0) {
        return Ok(0);
    }
    let mut len = 1_usize;
    for (axis, size) in sizes.into_iter().enumerate().rev() {
        if let Some(strides) = strides.filter(|it| size > 1 && it[axis] != len as i64) {
            return Err(invalid("the tensor is not contiguous")
                .note(format!("it has the shape {shape:?} and the strides {strides:?}"))
                .help("have its library make it so, as PyTorch's `contiguous()` does"));
        }
        len = len.checked_mul(size).ok_or_else(impossible)?;
    }
    Ok(len)
}

struct Imported {
    _tensor: DLPackTensor,
}

// SAFETY: DLPack lets any thread call a tensor's deleter, and nothing else is done with it.
unsafe impl Send for Imported {}

impl Stream {
    /// A contiguous tensor as a buffer of its elements, as [`Self::import_raw`] makes one. The tensor
    /// lives as long as the buffer and the work on it. The simulator takes tensors of the CPU.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` for a tensor of another type or device, one with gaps or in another
    /// order, and one that is read-only.
    #[track_caller]
    pub fn import_dlpack<T: DlpackElement>(
        &self,
        tensor: DLPackTensor,
    ) -> Result<Buffer<T>, Error> {
        if tensor.is_read_only() {
            return Err(
                invalid("the tensor is read-only").help("`view_dlpack` takes it to be read")
            );
        }
        self.import_tensor::<T>(tensor).map(Buffer::of)
    }

    /// The same for a tensor that is only to be read.
    ///
    /// # Errors
    ///
    /// As for [`Self::import_dlpack`], but it may be read-only.
    #[track_caller]
    pub fn view_dlpack<T: DlpackElement>(
        &self,
        tensor: DLPackTensor,
    ) -> Result<View<'static, T>, Error> {
        self.import_tensor::<T>(tensor).map(View::of)
    }

    #[track_caller]
    fn import_tensor<T: DlpackElement>(&self, tensor: DLPackTensor) -> Result<Span, Error> {
        let DLTensor { data, device, dtype, byte_offset, .. } = *tensor.as_dltensor();
        if dtype != data_type::<T>() {
            return Err(invalid(format!(
                "the tensor has elements of `{dtype}`, not `{}`",
                type_name::<T>()
            )));
        }
        let (context, is_pinned) = (&self.context, device.device_type == DLDeviceType::kDLCUDAHost);
        if device != home(context) && !is_pinned {
            return Err(invalid(format!(
                "the tensor is on {device}, and {context} takes those on {}",
                home(context)
            ))
            .help("move the tensor, or open the device that it is on"));
        }
        let len = contiguous_len(tensor.shape(), tensor.strides())?;
        let address = data.expose_provenance().wrapping_add(byte_offset as usize);
        // SAFETY: a tensor stands for the right to its elements until its deleter is called.
        unsafe { self.import::<T>(address, len, Some(Box::new(Imported { _tensor: tensor }))) }
    }
}

/// Its first field is what the other library gets a pointer to.
#[repr(C)]
struct Exported {
    tensor: DLManagedTensorVersioned,
    shape: Vec<i64>,
    strides: Vec<i64>,
    /// What was handed over, and what the tensor has of it.
    _spans: [Span; 2],
}

/// The same elements, which a graph that has kept them can no longer reach.
fn sole(span: &Span) -> Span {
    let old = &span.allocation;
    if Arc::strong_count(old) == 1 {
        return span.clone();
    }
    old.lost.get_or_init(|| invalid("this buffer has been handed to another library"));
    let role = if old.is_pinned() { Role::Pinned } else { Role::Plain };
    let new = Allocation::adopt(&old.context, old.storage.clone(), old.ledger.clone(), role);
    Span { allocation: Arc::new(new), ..span.clone() }
}

unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
    // SAFETY: it is the box that `into_dlpack` let go, and a deleter is called once.
    drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
}

impl<T: DlpackElement> Buffer<T> {
    /// Hands the buffer to another library as a row-major tensor, with no copy. It first waits for
    /// the queued work that uses it, so any stream may go on with it. The simulator gives a tensor
    /// of the CPU.
    ///
    /// # Errors
    ///
    /// A fault of that work, or `InvalidConfiguration` if the shape has another number of elements.
    #[track_caller]
    pub fn into_dlpack(self, shape: &[usize]) -> Result<DLPackTensor, Error> {
        let sizes = shape.iter().map(|&size| i64::try_from(size).unwrap_or(-1)).collect::<Vec<_>>();
        if contiguous_len(&sizes, None)? != self.len() {
            return Err(invalid(format!(
                "a buffer of {} elements has not the shape {shape:?}",
                self.len()
            )));
        }
        let (given, mut strides) = (&self.span, vec![1_i64; shape.len()]);
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].saturating_mul(sizes[axis].max(1));
        }
        given.settle(true)?;
        // A buffer that no kernel has had may be for the other library to fill.
        if given.has_writer() {
            self.warn_if_unwritten()?;
        }
        let span = sole(given);
        let mut device = home(span.context());
        if let Storage::Real(_, memory) = &span.allocation.storage {
            memory.mark_exported();
            if span.allocation.is_pinned() {
                device = DLDevice::cuda_host();
            }
        }
        let (data, ndim) =
            (ptr::with_exposed_provenance_mut(span.export(true)), shape.len() as i32);
        let (dtype, none) = (data_type::<T>(), ptr::null_mut());
        let tensor = DLManagedTensorVersioned {
            version: DLPackVersion::current(),
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor: DLTensor {
                data,
                device,
                ndim,
                dtype,
                shape: none,
                strides: none,
                byte_offset: 0,
            },
        };
        let exported = Box::leak(Box::new(Exported {
            tensor,
            shape: sizes,
            strides,
            _spans: [self.span, span],
        }));
        exported.tensor.dl_tensor.shape = exported.shape.as_mut_ptr();
        exported.tensor.dl_tensor.strides = exported.strides.as_mut_ptr();
        // SAFETY: the tensor is whole, and its deleter frees all that it points to.
        Ok(unsafe { DLPackTensor::from_raw(NonNull::from(exported).cast()) })
    }
}
