//! An allocation's bytes, on either back end.

use std::sync::Arc;

use crate::backend::cpu::memory::Memory;
use crate::backend::cuda;
use crate::error::Error;

/// What an allocation is for. Every kind starts as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Zeroed,
    /// The checker reports a read of what nothing has written.
    Uninitialized,
    /// In the host's memory, where kernels can reach it.
    Pinned,
}

#[derive(Clone, Debug)]
pub enum Storage {
    Simulated(Arc<Memory>),
    Real(cuda::Gpu, Arc<cuda::Allocation>),
}

impl Storage {
    /// How many bytes to move at a time: few enough to stay in the CPU's cache, or enough to
    /// hide the cost of a call of the driver.
    pub fn chunk(&self) -> usize {
        match self {
            Self::Simulated(_) => 32 << 10,
            Self::Real(..) => 4 << 20,
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        match self {
            Self::Simulated(memory) => memory.read(offset, bytes),
            Self::Real(gpu, memory) => gpu.stream()?.read(memory, offset, bytes)?,
        }
        Ok(())
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        match self {
            Self::Simulated(memory) => memory.write(offset, bytes),
            Self::Real(gpu, memory) => gpu.stream()?.write(memory, offset, bytes)?,
        }
        Ok(())
    }
}

/// A byte of an allocation, where some work starts. These methods wait until it is done.
#[derive(Clone, Debug)]
pub struct Place {
    pub storage: Storage,
    pub offset: usize,
}

impl Place {
    pub(super) fn copy_from(&self, from: &Self, bytes: usize) -> Result<(), Error> {
        if let (Storage::Simulated(to), Storage::Simulated(source)) = (&self.storage, &from.storage)
        {
            to.copy_from(self.offset, source, from.offset, bytes);
            return Ok(());
        }
        let chunk = self.storage.chunk().max(from.storage.chunk());
        let mut staging = vec![0; chunk.min(bytes)];
        (0..bytes).step_by(chunk).try_for_each(|done| {
            let part = &mut staging[..chunk.min(bytes - done)];
            from.storage.read(from.offset + done, part)?;
            self.storage.write(self.offset + done, part)
        })
    }

    /// `element` is not empty.
    pub(super) fn fill(&self, element: &[u8], count: usize) -> Result<(), Error> {
        let bytes = element.len() * count;
        if let Storage::Simulated(memory) = &self.storage {
            // In one piece, a fill of the whole allocation needs no record for each byte.
            memory.mark_written(self.offset, bytes);
        }
        let run = element.repeat((self.storage.chunk() / element.len()).min(count).max(1));
        (0..bytes).step_by(run.len()).try_for_each(|done| {
            self.storage.write(self.offset + done, &run[..run.len().min(bytes - done)])
        })
    }
}
