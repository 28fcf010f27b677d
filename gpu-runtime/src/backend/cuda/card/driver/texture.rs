//! The driver's texture objects, which last as long as the memory of their texels.
//!
//! The texture unit reads rows in place if they are aligned. Any other texture needs a copy in the
//! unit's own layout, which is made once, and so serves only a texture that never changes.

use std::ffi::c_uint;
use std::ptr;

use gpu_codegen::cuda::textures::Sampled;

use super::abi::*;
use super::{Allocation, Context, Queue, call, check, library};
use crate::error::{Error, ErrorKind};
use crate::launch::{Addressing, Channel, TextureShape};
use crate::sync::lock;

/// What the driver has made for the texels of one allocation.
#[derive(Debug, Default)]
pub(super) struct Textures {
    /// Each with whether it is sampled by layers, and whether it reads the texels in place.
    objects: Vec<((TextureShape, bool, bool), u64)>,
    /// The copy for sampling without layers, and that with them.
    arrays: [Option<CUarray>; 2],
}

impl Textures {
    pub fn destroy(self, context: &Context) {
        let Ok(_entered) = context.enter() else { return };
        for (_, object) in self.objects {
            let _ = call!(cuTexObjectDestroy(object));
        }
        for array in self.arrays.into_iter().flatten() {
            let _ = call!(cuArrayDestroy(array));
        }
    }
}

fn format(sampled: Sampled) -> c_uint {
    match Channel::ALL[sampled.channel] {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::I8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::I16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    }
}

/// `None` for what the unit cannot do: it repeats a texture only for normalized coordinates.
fn sampler(shape: TextureShape, dimensions: usize) -> Option<CUDA_TEXTURE_DESC> {
    let mut modes = [CU_TR_ADDRESS_MODE_CLAMP; 3];
    for (mode, addressing) in modes.iter_mut().zip(shape.addressing).take(dimensions) {
        *mode = match Addressing::ALL[addressing as usize] {
            Addressing::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
            Addressing::Border => CU_TR_ADDRESS_MODE_BORDER,
            _ if shape.normalized == 0 => return None,
            Addressing::Wrap => CU_TR_ADDRESS_MODE_WRAP,
            Addressing::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        };
    }
    Some(CUDA_TEXTURE_DESC {
        addressMode: modes,
        filterMode: if shape.linear == 0 {
            CU_TR_FILTER_MODE_POINT
        } else {
            CU_TR_FILTER_MODE_LINEAR
        },
        flags: if shape.normalized == 0 { 0 } else { CU_TRSF_NORMALIZED_COORDINATES },
        ..Default::default()
    })
}

impl Context {
    /// The object for the texture of `size`-byte texels that fills `texels`, or 0 if the unit cannot
    /// sample it. With `may_copy`, the texels will not change before the launch.
    pub fn texture_object(
        &'static self,
        texels: &Allocation,
        size: usize,
        (shape, sampled): (TextureShape, Sampled),
        may_copy: bool,
    ) -> Result<u64, Error> {
        let sampler = sampler(shape, sampled.dimensions);
        let Some(sampler) = sampler.filter(|_| [1, 2, 4].contains(&sampled.channels)) else {
            return Ok(0);
        };
        let mut made = lock(&texels.textures);
        let made = made.get_or_insert_default();
        let is_usable = |&(own, by_layers, in_place): &(TextureShape, bool, bool)| {
            (own, by_layers) == (shape, sampled.by_layers) && (in_place || may_copy)
        };
        if let Some(&(_, object)) = made.objects.iter().find(|it| is_usable(&it.0)) {
            return Ok(object);
        }
        let _entered = self.enter()?;
        let in_place = self.rows_in_place(texels, size, shape, sampled)?;
        let resource = match (in_place, &mut made.arrays[usize::from(sampled.by_layers)]) {
            (Some(rows), _) => rows,
            (None, _) if !may_copy => return Ok(0),
            (None, array) => {
                let handle =
                    match array.map_or_else(|| self.array(texels, size, shape, sampled), Ok) {
                        Err(error) if error.kind() == ErrorKind::OutOfMemory => return Ok(0),
                        handle => *array.insert(handle?),
                    };
                resource(CU_RESOURCE_TYPE_ARRAY, &[handle.0.expose_provenance() as u64])
            }
        };
        let mut object = 0;
        call!(cuTexObjectCreate(&mut object, &resource, &sampler, ptr::null()))?;
        made.objects.push(((shape, sampled.by_layers, in_place.is_some()), object));
        Ok(object)
    }

    /// A texture of one dimension is one row.
    fn rows_in_place(
        &self,
        texels: &Allocation,
        size: usize,
        shape: TextureShape,
        sampled: Sampled,
    ) -> Result<Option<CUDA_RESOURCE_DESC>, Error> {
        let limit = |attribute| self.device.attribute(attribute);
        let [width, height, _] = shape.extent.map(|side| side as usize);
        let pitch =
            (width * size).next_multiple_of(limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?);
        let fits = sampled.dimensions < 3
            && !sampled.by_layers
            && (height == 1 || pitch == width * size)
            && texels.start().is_multiple_of(limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?)
            && width <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?
            && height <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?
            && pitch <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)?;
        let address = texels.address(0, width * height * size)?;
        let format = u64::from(format(sampled)) | (sampled.channels as u64) << 32;
        let rows = [address, format, width as u64, height as u64, pitch as u64];
        Ok(fits.then(|| resource(CU_RESOURCE_TYPE_PITCH2D, &rows)))
    }

    /// Copies the texels into the unit's layout, and waits for that. The context is current.
    fn array(
        &'static self,
        texels: &Allocation,
        size: usize,
        shape: TextureShape,
        sampled: Sampled,
    ) -> Result<CUarray, Error> {
        let [width, height, depth] = shape.extent.map(|side| side as usize);
        let (planes, flags) = match sampled.dimensions {
            _ if sampled.by_layers => (shape.layers as usize, CUDA_ARRAY3D_LAYERED),
            3 => (depth, 0),
            _ => (0, 0),
        };
        let mut copy = CUDA_MEMCPY3D {
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcDevice: texels.address(0, width * height * planes.max(1) * size)?,
            srcArray: [0, 0, width * size, height],
            dstMemoryType: CU_MEMORYTYPE_ARRAY,
            WidthInBytes: width * size,
            Height: height,
            Depth: planes.max(1),
            ..Default::default()
        };
        let description = CUDA_ARRAY3D_DESCRIPTOR {
            Width: [width, height, planes],
            Format: format(sampled),
            NumChannels: sampled.channels as c_uint,
            Flags: flags,
        };
        let (queue, mut array) = (Queue::new(self)?, CUarray::default());
        call!(cuArray3DCreate_v2(&mut array, &description))?;
        copy.dstArray[0] = array.0.expose_provenance();
        let stream = CUstream(queue.handle());
        let copied = call!(cuMemcpy3DAsync_v2(&copy, stream))
            .and_then(|()| call!(cuStreamSynchronize(stream)));
        copied.map(|()| array).inspect_err(|_| _ = call!(cuArrayDestroy(array)))
    }
}

/// `fields` are the first words of the driver's union.
fn resource(kind: c_uint, fields: &[u64]) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC { resType: kind, ..Default::default() };
    resource.res[..fields.len()].copy_from_slice(fields);
    resource
}
