//! A simulated or a real GPU.

use std::fmt;
use std::sync::Arc;

use super::context::Context;
use super::dispatch::{self, Backend, Simulator};
use super::profiling::Recorder;
use super::settings::{DeviceBuilder, Settings, Target};
use crate::backend::cuda;
use crate::error::Error;
use crate::frontend::lower::Flavor;
use crate::model::Properties;

/// A simulated or a real GPU.
///
/// Each one that you open has its own memory and settings. A clone is another handle to the same
/// device, and its buffers and streams keep it alive.
#[derive(Clone)]
pub struct Device {
    pub(super) context: Arc<Context>,
}

/// How much of a device's memory is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// The bytes that no buffer has taken.
    pub free: usize,
    /// All of its bytes.
    pub total: usize,
}

impl Device {
    /// Opens the device that `GPU_DEVICE` names, or else a simulated H100.
    ///
    /// # Errors
    ///
    /// As for [`DeviceBuilder::build`].
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Opens a simulated model such as `a100`, or a real GPU: `cuda`, `cuda:1` and so on.
    ///
    /// # Errors
    ///
    /// As for [`DeviceBuilder::build`].
    pub fn open(name: impl AsRef<str>) -> Result<Self, Error> {
        Self::builder().name(name).build()
    }

    /// Starts to describe a device with settings of your own.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// The real GPUs of this machine: the one at index `n` opens as `cuda:n`. There are none
    /// without a driver. [`Properties::models`] lists those that can be simulated.
    ///
    /// # Errors
    ///
    /// If the driver is there but fails.
    pub fn real_gpus() -> Result<Vec<Properties>, Error> {
        cuda::cards()
    }

    pub(super) fn with(
        target: Target,
        settings: Settings,
        pool_size: Option<usize>,
    ) -> Result<Self, Error> {
        let (profiles, destination) = (settings.profile == Some(true), settings.profile_to.clone());
        let flavor =
            if settings.compare_ptx == Some(true) { Flavor::Compared } else { Flavor::Cuda };
        let (backend, properties): (Box<dyn Backend>, _) = match target {
            Target::Simulated(model) => {
                (Box::new(Simulator::new(&model, settings, pool_size)?), *model)
            }
            Target::Real(ordinal) => dispatch::open(ordinal, &settings)?,
        };
        let recorder =
            profiles.then(|| Recorder::open(backend.card(), &properties, destination.as_ref()));
        Ok(Self {
            context: Arc::new(Context::new(backend, properties, recorder.transpose()?, flavor)),
        })
    }

    /// The card's limits and capacities.
    #[must_use]
    pub fn properties(&self) -> &Properties {
        &self.context.properties
    }

    /// Whether kernels run on this machine's CPU.
    #[must_use]
    pub fn is_simulated(&self) -> bool {
        self.context.is_simulated()
    }

    /// The [work](crate::Report::work) of all its launches that have ended, those of primitives and
    /// graphs included, if it has a [`work_limit`](DeviceBuilder::work_limit).
    #[must_use]
    pub fn work(&self) -> Option<u64> {
        self.context.backend.work()
    }

    /// The free and the total memory. On a real GPU other processes take their share too.
    ///
    /// # Errors
    ///
    /// `Driver` if a real GPU has failed.
    pub fn memory(&self) -> Result<MemoryInfo, Error> {
        self.context.memory().map(|(free, total)| MemoryInfo { free, total })
    }

    /// Gives the driver what a real GPU keeps of dropped buffers for later ones, so that other
    /// libraries and processes can have it. That is at most an eighth of its memory.
    pub fn release_idle_memory(&self) {
        if let Some(gpu) = self.context.backend.card() {
            gpu.release_idle_memory();
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Device");
        fields.field("name", &self.properties().name).field("simulated", &self.is_simulated());
        fields.finish_non_exhaustive()
    }
}
