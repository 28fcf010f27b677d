//! The driver's form of a tensor map.

use std::ffi::c_uint;

use gpu_codegen::cuda::maps::Map;

use super::abi::*;
use super::{Context, Parameter, call, check, library};
use crate::error::Error;

#[repr(C, align(128))]
struct Encoded([u64; Map::BYTES / 8]);

impl Context {
    /// For elements of `size` bytes from `address`. The shape is the width, the height and the
    /// depth, and then the elements between rows and between planes.
    pub fn tensor_map(
        &self,
        address: u64,
        size: usize,
        [width, height, depth, stride, plane_stride]: [u64; 5],
        map: Map,
    ) -> Result<Parameter, Error> {
        let element = match size {
            1 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => CU_TENSOR_MAP_DATA_TYPE_UINT16,
            4 => CU_TENSOR_MAP_DATA_TYPE_UINT32,
            _ => CU_TENSOR_MAP_DATA_TYPE_UINT64,
        };
        let swizzle = match map.columns * size {
            _ if !map.is_swizzled => CU_TENSOR_MAP_SWIZZLE_NONE,
            32 => CU_TENSOR_MAP_SWIZZLE_32B,
            64 => CU_TENSOR_MAP_SWIZZLE_64B,
            _ => CU_TENSOR_MAP_SWIZZLE_128B,
        };
        let (extent, strides) =
            ([width, height, depth], [stride, plane_stride].map(|it| it * size as u64));
        let (tile, steps): ([c_uint; 3], [c_uint; 3]) =
            ([map.columns as c_uint, map.rows as c_uint, 1], [1; 3]);
        let mut encoded = Encoded([0; _]);
        let _entered = self.enter()?;
        call!(cuTensorMapEncodeTiled(
            encoded.0.as_mut_ptr().cast(),
            element,
            3,
            address,
            extent.as_ptr(),
            strides.as_ptr(),
            tile.as_ptr(),
            steps.as_ptr(),
            CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        ))?;
        Ok(Parameter::from_slice(&encoded.0))
    }
}
