//! Conversions between buffers and `ndarray` arrays. Elements travel in row-major order.

use std::borrow::Cow;

use ndarray::{Array, Array2, Array3, ArrayRef, ArrayRef2, ArrayRef3, Dimension, IntoDimension};

use super::{Buffer, Buffer2D, Buffer3D};
use crate::DeviceCopy;
use crate::error::Error;
use crate::host::device::Device;
use crate::host::invalid;
use crate::host::room::with_capacity;

/// A broadcast array can have more elements than any memory holds.
fn row_major<T: Copy, D: Dimension>(array: &ArrayRef<T, D>) -> Result<Cow<'_, [T]>, Error> {
    if let Some(values) = array.as_slice() {
        return Ok(values.into());
    }
    let mut values = with_capacity(array.len())?;
    values.extend(array);
    Ok(values.into())
}

fn shaped<T, D: Dimension>(shape: D, values: Vec<T>) -> Result<Array<T, D>, Error> {
    let len = values.len();
    Array::from_shape_vec(shape.clone(), values)
        .map_err(|_| invalid(format!("{len} elements do not have the shape {:?}", shape.slice())))
}

impl Device {
    /// A new buffer with the elements of an array of any shape and layout, in row-major order.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn upload_array<T: DeviceCopy, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Buffer<T>, Error> {
        self.upload(&row_major(array)?)
    }

    /// A new pitched buffer in which a kernel's `m[y][x]` is `array[[y, x]]`.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn upload_array2<T: DeviceCopy>(&self, array: &ArrayRef2<T>) -> Result<Buffer2D<T>, Error> {
        let (height, width) = array.dim();
        self.upload_pitched([width, height], &row_major(array)?)
    }

    /// A new pitched buffer in which a kernel's `v[z][y][x]` is `array[[z, y, x]]`.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn upload_array3<T: DeviceCopy>(&self, array: &ArrayRef3<T>) -> Result<Buffer3D<T>, Error> {
        let (depth, height, width) = array.dim();
        self.upload_pitched([width, height, depth], &row_major(array)?)
    }
}

impl<T: DeviceCopy> Buffer<T> {
    /// Copies the elements to an array of this shape.
    ///
    /// # Errors
    ///
    /// As for [`Self::to_vec`], or `InvalidConfiguration` unless they fill the shape.
    #[track_caller]
    pub fn to_array<S: IntoDimension>(&self, shape: S) -> Result<Array<T, S::Dim>, Error> {
        shaped(shape.into_dimension(), self.to_vec()?)
    }
}

impl<T: DeviceCopy> Buffer2D<T> {
    /// Copies the elements to an array of `(height, width)`.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    #[track_caller]
    pub fn to_array(&self) -> Result<Array2<T>, Error> {
        shaped((self.height(), self.width()).into_dimension(), self.to_vec()?)
    }
}

impl<T: DeviceCopy> Buffer3D<T> {
    /// Copies the elements to an array of `(depth, height, width)`.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    #[track_caller]
    pub fn to_array(&self) -> Result<Array3<T>, Error> {
        shaped((self.depth(), self.height(), self.width()).into_dimension(), self.to_vec()?)
    }
}
