//! Buffers of two and three dimensions, with aligned rows.

use std::{any, fmt};

use super::unwritten::Reading;
use super::{Buffer, View, ViewMut};
use crate::DeviceCopy;
use crate::error::{Error, ErrorKind};
use crate::host::allocation::MAX_LEN;
use crate::host::device::Device;
use crate::host::dispatch::Kind;
use crate::host::invalid;
use crate::host::room::with_capacity;

/// Each row starts at a multiple of this many bytes, as with `cudaMallocPitch`.
const ROW_ALIGNMENT: usize = 512;

/// A buffer of `D` dimensions whose rows are padded, so that each starts on an aligned address.
///
/// Kernels index it as `m[y][x]` or `v[z][y][x]`, and each index is checked. The host sees it
/// without the padding, with `x` varying fastest.
pub struct Pitched<T, const D: usize> {
    pub(in crate::host) storage: Buffer<T>,
    /// Width, height and depth.
    extent: [usize; 3],
    pitch: usize,
}

/// What a kernel's `Slice2D` parameter takes.
pub type Buffer2D<T> = Pitched<T, 2>;

/// What a kernel's `Slice3D` parameter takes.
pub type Buffer3D<T> = Pitched<T, 3>;

/// The extent with 1 for the missing dimensions, and the number of elements in it.
pub(super) fn complete<const D: usize>(extent: [usize; D]) -> ([usize; 3], usize) {
    let extent = [0, 1, 2].map(|axis| extent.get(axis).copied().unwrap_or(1));
    (extent, extent.into_iter().fold(1, usize::saturating_mul))
}

pub(super) fn require_filled(extent: &[usize], values: usize) -> Result<(), Error> {
    let needed = extent.iter().copied().fold(1, usize::saturating_mul);
    if values == needed {
        return Ok(());
    }
    Err(invalid(format!(
        "the extent {extent:?} has {needed} positions, and cannot take {values} elements"
    ))
    .help("give one for each position, without padding, and with `x` varying fastest"))
}

impl Device {
    /// A new buffer of `[width, height]` or `[width, height, depth]` with a copy of `values`.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` unless the values fill the extent, or as for [`Self::upload`].
    pub fn upload_pitched<T: DeviceCopy, const D: usize>(
        &self,
        extent: [usize; D],
        values: &[T],
    ) -> Result<Pitched<T, D>, Error> {
        require_filled(&extent, values.len())?;
        let mut buffer = self.zeros_pitched(extent)?;
        buffer.write(values)?;
        Ok(buffer)
    }

    /// As [`Self::zeros`], for `[width, height]` or `[width, height, depth]`.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn zeros_pitched<T: DeviceCopy, const D: usize>(
        &self,
        extent: [usize; D],
    ) -> Result<Pitched<T, D>, Error> {
        Pitched::new(self, extent, Kind::Zeroed)
    }

    /// As [`Self::uninit`], for `[width, height]` or `[width, height, depth]`.
    ///
    /// # Errors
    ///
    /// As for [`Self::upload`].
    pub fn uninit_pitched<T: DeviceCopy, const D: usize>(
        &self,
        extent: [usize; D],
    ) -> Result<Pitched<T, D>, Error> {
        Pitched::new(self, extent, Kind::Unwritten)
    }
}

impl<T, const D: usize> Pitched<T, D> {
    /// The elements of a row.
    #[must_use]
    pub fn width(&self) -> usize {
        self.extent[0]
    }

    /// The rows of a plane.
    #[must_use]
    pub fn height(&self) -> usize {
        self.extent[1]
    }

    /// The planes: 1 for two dimensions.
    #[must_use]
    pub fn depth(&self) -> usize {
        self.extent[2]
    }

    /// The elements from the start of one row to the start of the next.
    #[must_use]
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// One row. Rows are counted through all planes: `z * height + y`.
    ///
    /// # Errors
    ///
    /// `OutOfBounds` if there is no such row.
    pub fn row(&self, row: usize) -> Result<View<'_, T>, Error> {
        let start = self.start_of(row)?;
        self.storage.view(start..start + self.width())
    }

    /// One row, to write.
    ///
    /// # Errors
    ///
    /// As for [`Self::row`].
    pub fn row_mut(&mut self, row: usize) -> Result<ViewMut<'_, T>, Error> {
        let start = self.start_of(row)?;
        self.storage.view_mut(start..start + self.width())
    }

    /// All rows with their padding, for a stream's copies and fills.
    #[must_use]
    pub fn padded(&self) -> &Buffer<T> {
        &self.storage
    }

    /// All rows with their padding, to write.
    pub fn padded_mut(&mut self) -> ViewMut<'_, T> {
        // A view, since kernels rely on the storage itself never being replaced.
        self.storage.part_mut(0..self.storage.len())
    }

    /// What a kernel is told: the extent and the pitch.
    pub(in crate::host) fn shape(&self) -> [usize; 4] {
        [self.width(), self.height(), self.depth(), self.pitch]
    }

    fn start_of(&self, row: usize) -> Result<usize, Error> {
        let rows = self.height() * self.depth();
        if row >= rows {
            let title = format!("row {row} is not in a buffer of {rows} rows");
            return Err(Error::new(ErrorKind::OutOfBounds, title));
        }
        Ok(row * self.pitch)
    }

    fn len(&self) -> usize {
        self.width() * self.height() * self.depth()
    }
}

impl<T: DeviceCopy, const D: usize> Pitched<T, D> {
    fn new(device: &Device, extent: [usize; D], kind: Kind) -> Result<Self, Error> {
        const { assert!(D == 2 || D == 3, "a pitched buffer has two or three dimensions") };
        let (extent @ [width, height, depth], _) = complete(extent);
        // The fewest elements that make a whole number of alignments.
        let unit = ROW_ALIGNMENT >> T::SIZE.trailing_zeros().min(ROW_ALIGNMENT.ilog2());
        let pitch = width.checked_next_multiple_of(unit).unwrap_or(usize::MAX);
        let storage: Buffer<T> = device.allocate(complete([pitch, height, depth]).1, kind)?;
        // Only an empty buffer gets here with a side that no slice could have.
        if complete([pitch, height, depth].map(|side| side.max(1))).1 as u64 >= MAX_LEN {
            return Err(invalid(format!("a buffer cannot have the extent {:?}", &extent[..D])));
        }
        if kind == Kind::Unwritten && pitch > width && T::SIZE > 0 && device.is_simulated() {
            // No kernel is to write the padding, so no check should miss it.
            for row in 0..height * depth {
                let padding = (row * pitch + width) * T::SIZE..(row + 1) * pitch * T::SIZE;
                storage.span.allocation.storage.mark_written(padding);
            }
        }
        Ok(Self { storage, extent, pitch })
    }

    /// Copies the elements to the host, without the padding.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        if self.pitch == self.width() {
            return self.storage.to_vec();
        }
        let mut values = with_capacity(self.len())?;
        for band in self.storage.chunks(self.rows_in_band() * self.pitch)? {
            for row in band.download()?.chunks(self.pitch) {
                values.extend_from_slice(&row[..self.width()]);
            }
        }
        self.storage
            .span
            .warn_if_unwritten(Reading::of::<T>().in_rows(self.width(), self.pitch))?;
        Ok(values)
    }

    /// Replaces the elements with `values`, which have no padding.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::write`].
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        require_filled(&self.extent[..D], values.len())?;
        let (width, pitch, rows) = (self.width(), self.pitch, self.rows_in_band());
        if pitch == width {
            return self.storage.write(values);
        }
        let mut padded = Vec::new();
        for (mut band, values) in
            self.storage.chunks_mut(rows * pitch)?.zip(values.chunks(rows * width))
        {
            padded.resize(band.len(), values[0]);
            for (to, from) in padded.chunks_mut(pitch).zip(values.chunks(width)) {
                to[..width].copy_from_slice(from);
            }
            band.write(&padded)?;
        }
        Ok(())
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::fill`].
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        self.storage.fill(value)
    }

    /// Replaces the elements with those of `source`, which may be on any device.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::copy_from`], or `InvalidConfiguration` if the extents differ.
    pub fn copy_from(&mut self, source: &Self) -> Result<(), Error> {
        let (to, from) = (&self.extent[..D], &source.extent[..D]);
        if to != from {
            return Err(invalid(format!("cannot copy a buffer of {from:?} to one of {to:?}")));
        }
        self.storage.copy_from(&source.storage)
    }

    /// How many rows to move at a time.
    fn rows_in_band(&self) -> usize {
        (self.storage.span.allocation.storage.chunk() / (self.pitch * T::SIZE).max(1)).max(1)
    }
}

impl<T, const D: usize> fmt::Debug for Pitched<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, device) = (any::type_name::<T>(), self.storage.span.context());
        write!(f, "Buffer{D}D({:?} of {element} on {device})", &self.extent[..D])
    }
}
