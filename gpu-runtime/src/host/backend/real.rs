//! Launches on a real card.

use std::sync::Arc;
use std::time::Duration;

use super::{Backend, Choice, Engine, Request, Shape, Storage, Work};
use crate::cuda::{self, Gpu};
use crate::error::{Error, ErrorKind};
use crate::host::settings::Settings;
use crate::model::{Capability, Properties};

#[derive(Debug)]
pub struct Launch {
    function: Arc<cuda::Function>,
    shape: Shape,
    arguments: Vec<cuda::Argument>,
    timeout: Option<Duration>,
}

pub(in crate::host) fn open(
    ordinal: usize,
    settings: &Settings,
) -> Result<(Backend, Properties), Error> {
    let refused = match settings {
        Settings { checks: Some(true), .. } => Some(("check kernels", "checks(true)", "GPU_CHECK")),
        Settings { follow: Some(_), .. } => Some(("follow a thread", "follow", "GPU_FOLLOW")),
        _ => None,
    };
    if let Some((what, method, variable)) = refused {
        return Err(Error::new(ErrorKind::Unsupported, format!("a real GPU cannot {what}"))
            .help(format!("leave out `{method}` and `{variable}`, or use a simulated device")));
    }
    let gpu = Gpu::open(ordinal)?;
    let properties = properties(gpu.info());
    Ok((Backend::Real { gpu, timeout: settings.timeout }, properties))
}

/// The properties of each card of this machine.
pub(in crate::host) fn models() -> Result<Vec<Properties>, Error> {
    Ok(cuda::cards()?.iter().map(properties).collect())
}

/// The driver's figures, and its architecture's for what the driver does not tell.
fn properties(info: &cuda::Info) -> Properties {
    let dims = |[x, y, z]: [usize; 3]| (x, y, z).into();
    // Memory transfers on both edges of its clock.
    let bytes_per_second = info.memory_clock_khz as f64 * 2e3 * (info.memory_bus_bits / 8) as f64;
    Properties {
        name: info.name.clone(),
        multiprocessors: info.multiprocessors,
        max_threads_per_block: info.max_threads_per_block,
        max_block: dims(info.max_block),
        max_grid: dims(info.max_grid),
        max_threads_per_sm: info.max_threads_per_sm,
        max_blocks_per_sm: info.max_blocks_per_sm,
        registers_per_sm: info.registers_per_sm,
        registers_per_block: info.registers_per_block,
        shared_per_sm: info.shared_per_sm,
        shared_per_block: info.shared_per_block,
        shared_per_block_opt_in: info.shared_per_block_opt_in.max(info.shared_per_block),
        reserved_shared_per_block: info.reserved_shared_per_block,
        global_memory: info.global_memory,
        constant_memory: info.constant_memory,
        l2_cache: info.l2_cache,
        clock_mhz: info.clock_khz / 1000,
        memory_gb_per_second: bytes_per_second / 1e9,
        ..Properties::of_architecture(Capability::new(info.capability.0, info.capability.1))
    }
}

pub(super) fn prepare(
    gpu: &Gpu,
    timeout: Option<Duration>,
    request: &Request<'_>,
) -> Result<(Work, Choice), Error> {
    let Shape { grid, block, cooperative, .. } = request.shape;
    let blocks = if cooperative { grid.count().div_ceil(gpu.info().multiprocessors) } else { 1 };
    let function = gpu.function(request.kernel, cuda::Bound { threads: block.count(), blocks })?;
    let choice = Choice {
        engine: Engine::Cuda,
        reason: "the device is a real GPU".into(),
        checked: false,
        registers: Some(function.registers()),
    };
    let arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
    Ok((Work::Launch(Launch { function, shape: request.shape, arguments, timeout }), choice))
}

fn memory(storage: &Storage) -> Option<&Arc<cuda::Allocation>> {
    if let Storage::Real(_, memory) = storage { Some(memory) } else { None }
}

impl Launch {
    pub(super) fn start(&self, stream: &mut cuda::Stream) -> Result<(), Error> {
        let Shape { grid, block, cluster, cooperative, dynamic_shared } = self.shape;
        let (arguments, timeout) = (&self.arguments[..], self.timeout);
        let launch =
            cuda::Launch { grid, block, cluster, cooperative, dynamic_shared, arguments, timeout };
        stream.launch(&self.function, &launch)
    }
}
