//! Copies and fills.

use std::iter;
use std::slice::ChunksExact;

use super::Buffer;
use crate::DeviceCopy;
use crate::error::Error;
use crate::frontend::form::{as_bytes, as_bytes_mut, zeroed_vec};
use crate::host::allocation::Span;
use crate::host::dispatch::Work;
use crate::host::invalid;
use crate::host::order::Claim;
use crate::host::profiling::{self, End};
use crate::host::room::{self, with_capacity};
use crate::tools::profile::Activity;

impl<T: DeviceCopy> Buffer<T> {
    /// Copies the elements to the host.
    ///
    /// # Errors
    ///
    /// A fault of the queued work that writes them, or `OutOfMemory` if the host has no room. On a
    /// [strict](crate::DeviceBuilder::strict) device, `UninitializedRead` if nothing wrote one.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        let values = self.download()?;
        self.warn_if_unwritten()?;
        Ok(values)
    }

    /// As [`Self::to_vec`], whether or not anything wrote the elements.
    pub(in crate::host) fn download(&self) -> Result<Vec<T>, Error> {
        if T::IS_BYTES && self.stored_len() > 0 {
            let mut values = room::make::<T, _>(self.len(), zeroed_vec)?;
            return self.download_into(&mut values).map(|()| values);
        }
        let mut values = with_capacity(self.len())?;
        self.decode(|chunk| values.extend(chunk.map(T::decode)))?;
        // Elements of no size are all alike, and there can be too many to make one by one.
        if T::SIZE == 0 && !self.is_empty() {
            values.push(T::decode(&[]));
            while values.len() < self.len() {
                values.extend_from_within(..values.len().min(self.len() - values.len()));
            }
        }
        Ok(values)
    }

    /// Copies the elements into `values`.
    ///
    /// # Errors
    ///
    /// As for [`Self::to_vec`], or `InvalidConfiguration` if the lengths differ.
    #[track_caller]
    pub fn read(&self, values: &mut [T]) -> Result<(), Error> {
        same_length(values.len(), self.len())?;
        self.download_into(values)?;
        self.warn_if_unwritten()
    }

    fn download_into(&self, values: &mut [T]) -> Result<(), Error> {
        if let Some(bytes) = as_bytes_mut(values) {
            let _claim = self.span.settle(false)?;
            return self
                .span
                .copied(false, || self.span.allocation.storage.read(self.span.offset, bytes));
        }
        let mut values = values.iter_mut();
        self.decode(|chunk| {
            chunk.zip(&mut values).for_each(|(bytes, value)| *value = T::decode(bytes))
        })
    }

    /// Replaces the elements with `values`.
    ///
    /// # Errors
    ///
    /// A fault of the queued work that uses them, or `InvalidConfiguration` if the lengths differ.
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        same_length(self.len(), values.len())?;
        let _claim = self.span.settle(true)?;
        self.store(values)
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    ///
    /// A fault of the queued work that uses them.
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        Transfer::fill(self, value).run()
    }

    /// Replaces the elements with those of `source`, which may be on any device.
    ///
    /// # Errors
    ///
    /// A fault of the queued work that uses either, or `InvalidConfiguration` if the lengths
    /// differ.
    pub fn copy_from(&mut self, source: &Self) -> Result<(), Error> {
        Transfer::copy(self, source)?.run()
    }

    /// Writes without waiting for anything. There are as many values as elements.
    pub(super) fn store(&self, values: &[T]) -> Result<(), Error> {
        if let Some(bytes) = as_bytes(values) {
            return self
                .span
                .copied(true, || self.span.allocation.storage.write(self.span.offset, bytes));
        }
        let (step, mut staging) = self.staging();
        let write = |(index, chunk): (usize, &[T])| {
            let bytes = &mut staging[..chunk.len() * T::SIZE];
            T::encode_slice(chunk, bytes);
            self.span.allocation.storage.write(self.span.offset + index * step * T::SIZE, bytes)
        };
        let values = &values[..self.stored_len()];
        self.span.copied(true, || values.chunks(step).enumerate().try_for_each(write))
    }

    /// Hands the bytes of each element to `take`, a run at a time.
    fn decode(&self, mut take: impl FnMut(ChunksExact<'_, u8>)) -> Result<(), Error> {
        let _claim = self.span.settle(false)?;
        let (step, mut staging) = self.staging();
        let read = |first: usize| {
            let count = step.min(self.len() - first);
            let bytes = &mut staging[..count * T::SIZE];
            self.span.allocation.storage.read(self.span.offset + first * T::SIZE, bytes)?;
            take(bytes.chunks_exact(T::SIZE));
            Ok(())
        };
        self.span.copied(false, || (0..self.stored_len()).step_by(step).try_for_each(read))
    }

    /// The number of elements that have bytes to move.
    fn stored_len(&self) -> usize {
        if T::SIZE == 0 { 0 } else { self.len() }
    }

    /// How many elements to move at a time, and room for their bytes.
    fn staging(&self) -> (usize, Vec<u8>) {
        let step = (self.span.allocation.storage.chunk() / T::SIZE.max(1)).min(self.len()).max(1);
        (step, vec![0; step * T::SIZE])
    }
}

fn same_length(target: usize, source: usize) -> Result<(), Error> {
    if target == source {
        return Ok(());
    }
    Err(invalid(format!("cannot copy {source} elements to a destination of {target}"))
        .help("the lengths must be equal: `view` and `view_mut` give a part of a buffer"))
}

/// A copy or a fill that the host or a stream is to do.
#[derive(Debug)]
pub struct Transfer {
    pub(in crate::host) work: Work,
    pub(in crate::host) target: Span,
    pub(in crate::host) source: Source,
}

#[derive(Debug)]
pub(in crate::host) enum Source {
    Buffer(Span),
    Slice,
    Value,
}

impl Source {
    pub fn span(&self) -> Option<&Span> {
        if let Self::Buffer(span) = self { Some(span) } else { None }
    }
}

impl Transfer {
    pub fn copy<T>(target: &Buffer<T>, source: &Buffer<T>) -> Result<Self, Error> {
        same_length(target.len(), source.len())?;
        let (target, source) = (target.span.clone(), source.span.clone());
        if target.overlaps(&source) {
            return Err(invalid("the source and the destination of a copy overlap"));
        }
        let (to, from, bytes) = (target.start(), source.start(), target.bytes().len());
        Ok(Self { work: Work::copy(to, from, bytes), target, source: Source::Buffer(source) })
    }

    pub fn write<T: DeviceCopy>(target: &Buffer<T>, values: &[T]) -> Result<Self, Error> {
        same_length(target.len(), values.len())?;
        let (values, target) = (&values[..target.stored_len()], target.span.clone());
        let mut encode = |bytes: &mut [u8]| {
            // Encoding leaves the padding as it is.
            if !T::IS_BYTES {
                bytes.fill(0);
            }
            T::encode_slice(values, bytes);
        };
        let work = Work::write(target.start(), target.bytes().len(), &mut encode)?;
        Ok(Self { work, target, source: Source::Slice })
    }

    pub fn fill<T: DeviceCopy>(target: &Buffer<T>, value: T) -> Self {
        let target = target.span.clone();
        let mut element = vec![0; T::SIZE];
        T::encode_slice(&[value], &mut element);
        let work = Work::fill(target.start(), element, target.len);
        Self { work, target, source: Source::Value }
    }

    pub(in crate::host) fn activity(&self) -> Activity {
        let from = match &self.source {
            Source::Buffer(source) => End::Buffer(source),
            Source::Slice => End::Pageable,
            Source::Value => End::Value,
        };
        profiling::transfer(End::Buffer(&self.target), from)
    }

    /// Waits for the queued work that it must follow.
    pub(in crate::host) fn settle(&self) -> Result<Vec<Claim>, Error> {
        let source = self.source.span().map(|source| source.settle(false));
        source.into_iter().chain(iter::once_with(|| self.target.settle(true))).collect()
    }

    fn run(self) -> Result<(), Error> {
        let (_claims, activity) = (self.settle()?, self.activity());
        self.target.context().run(self.work, activity).map(drop)
    }
}
