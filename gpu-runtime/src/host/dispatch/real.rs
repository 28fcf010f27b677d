//! Launches on a real card.

use std::sync::Arc;
use std::time::Duration;

use super::{Backend, Choice, Engine, Executor, Geometry, Kind, Request, Storage, Work};
use crate::backend::cuda::{self, Gpu};
use crate::error::{Error, ErrorKind};
use crate::host::settings::Settings;
use crate::ir::Kernel;
use crate::launch;
use crate::model::Properties;

#[derive(Debug)]
struct Card {
    gpu: Gpu,
    timeout: Option<Duration>,
}

#[derive(Debug)]
pub struct Launch {
    function: Arc<cuda::Function>,
    shape: Geometry,
    arguments: Vec<cuda::Argument>,
    timeout: Option<Duration>,
}

pub(in crate::host) fn open(
    ordinal: usize,
    settings: &Settings,
) -> Result<(Box<dyn Backend>, Properties), Error> {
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
    let properties = gpu.properties().clone();
    Ok((Box::new(Card { gpu, timeout: settings.timeout }), properties))
}

/// The code that is right for any launch with blocks of `threads`.
fn general(gpu: &Gpu, kernel: &Arc<Kernel>, threads: usize) -> Result<Arc<cuda::Function>, Error> {
    gpu.function(&launch::general(kernel, cuda::target(kernel))?, threads)
}

// Without the feature, no `Gpu` can exist.
#[cfg_attr(not(feature = "cuda"), allow(unreachable_code, unused_variables))]
impl Backend for Card {
    fn is_simulated(&self) -> bool {
        false
    }

    fn allocate(&self, bytes: usize, kind: Kind) -> Result<Storage, Error> {
        let memory = match kind {
            Kind::Pinned => self.gpu.allocate_pinned(bytes),
            Kind::Zeroed | Kind::Uninitialized => self.gpu.allocate(bytes),
        };
        memory.map(|memory| Storage::Real(self.gpu, memory))
    }

    fn memory(&self) -> Result<Option<(usize, usize)>, Error> {
        self.gpu.memory().map(Some)
    }

    fn executor(&self) -> Result<Executor, Error> {
        Ok(Executor::new(Some(self.gpu.stream()?)))
    }

    fn checks_transfers(&self) -> bool {
        false
    }

    fn registers(&self, kernel: &Arc<Kernel>, threads: usize) -> Result<Option<usize>, Error> {
        Ok(Some(general(&self.gpu, kernel, threads)?.registers()))
    }

    fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error> {
        let Self { ref gpu, timeout } = *self;
        let (kernel, shape) = (request.kernel, request.shape);
        let mut arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
        let variant = request.variant(kernel, cuda::target(kernel), &mut arguments)?;
        let mut function = gpu.function(&variant.kernel, shape.block.count())?;
        if request.registers.is_some_and(|admitted| function.registers() > admitted) {
            function = general(gpu, kernel, shape.block.count())?;
        }
        let (reason, registers) = ("the device is a real GPU".into(), Some(function.registers()));
        let choice =
            Choice { engine: Engine::Cuda, reason, checked: false, registers, slow_lines: None };
        Ok((Work::Launch(Launch { function, shape, arguments, timeout }), choice))
    }
}

fn memory(storage: &Storage) -> Option<&Arc<cuda::Allocation>> {
    if let Storage::Real(_, memory) = storage { Some(memory) } else { None }
}

impl Launch {
    pub(super) fn start(&self, stream: &mut cuda::Stream) -> Result<(), Error> {
        let Geometry { grid, block, cluster, cooperative, dynamic_shared } = self.shape;
        let (arguments, timeout) = (&self.arguments[..], self.timeout);
        let launch =
            cuda::Launch { grid, block, cluster, cooperative, dynamic_shared, arguments, timeout };
        stream.launch(&self.function, &launch)
    }
}
