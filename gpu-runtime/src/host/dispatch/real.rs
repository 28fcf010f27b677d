//! Launches on a real card.

use std::sync::Arc;
use std::time::Duration;

use super::shipping::general;
use super::{Backend, Choice, Engine, Kind, Place, Request, Shipping, Storage, Work};
use crate::Exploration;
use crate::backend::cuda::{self, Command, Gpu};
use crate::error::{Error, ErrorKind};
use crate::host::settings::Settings;
use crate::ir::Kernel;
use crate::model::Properties;

#[derive(Debug)]
struct Card {
    gpu: Gpu,
    timeout: Option<Duration>,
    shipping: Shipping,
}

pub(in crate::host) fn open(
    ordinal: usize,
    settings: &Settings,
) -> Result<(Box<dyn Backend>, Properties), Error> {
    let refused = match settings {
        Settings { debug: Some(Some(_)), .. } => {
            let error = Error::new(ErrorKind::Unsupported, "a real GPU cannot run the debugger");
            return Err(error.help(
                "debug on the simulator: leave out `GPU_DEVICE=cuda`, or name a model such as `h100`; \
                 to use the card, leave out `debug(true)` and `GPU_DEBUG`",
            ));
        }
        Settings { strict: Some(true), .. } => {
            Some(("check kernels strictly", "strict(true)", "GPU_STRICT"))
        }
        Settings { check_nans: Some(true), .. } => {
            Some(("trace NaNs", "check_nans(true)", "GPU_CHECK_NANS"))
        }
        Settings { work_limit: Some(_), .. } => {
            Some(("count work", "work_limit", "GPU_WORK_LIMIT"))
        }
        Settings { explore: Some(effort), .. } if *effort != Exploration::Off => {
            Some(("explore schedules", "explore", "GPU_EXPLORE"))
        }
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
    let shipping = Shipping::new(settings, properties.capability)?;
    if shipping.saved.is_none() {
        gpu.require_compiler()?;
    }
    Ok((Box::new(Card { gpu, timeout: settings.timeout, shipping }), properties))
}

impl Card {
    fn function(&self, kernel: &Arc<Kernel>, threads: usize) -> Result<Arc<cuda::Function>, Error> {
        self.gpu.function(kernel, threads, self.shipping.saved.as_ref())
    }
}

// Without the feature, no `Gpu` can exist.
#[cfg_attr(not(feature = "cuda"), allow(unreachable_code, unused_variables))]
impl Backend for Card {
    fn card(&self) -> Option<Gpu> {
        Some(self.gpu)
    }

    fn wants_card_kernels(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: usize, kind: Kind) -> Result<Storage, Error> {
        if kind == Kind::Pinned {
            let memory = self.gpu.stage(bytes, &mut |bytes| bytes.fill(0))?;
            return Ok(Storage::Real(self.gpu, memory));
        }
        let start =
            Place { storage: Storage::Real(self.gpu, self.gpu.allocate(bytes)?), offset: 0 };
        if let Some(to) = start.on_card().filter(|_| kind.is_zeroed_on_a_card()) {
            let mut stream = self.gpu.stream()?;
            stream.start(&Command::Fill { to, element: vec![0], count: bytes }, 0)?;
            stream.finish()?;
        }
        Ok(start.storage)
    }

    fn checks_transfers(&self) -> bool {
        false
    }

    fn registers(&self, kernel: &Arc<Kernel>, threads: usize) -> Result<Option<usize>, Error> {
        Ok(Some(self.function(&general(kernel)?, threads)?.registers()))
    }

    fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error> {
        let (shape, threads) = (request.shape, request.shape.block.count());
        let mut arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
        let variant = self.shipping.variant(request, &mut arguments)?;
        let function = match self.function(&variant.kernel, threads) {
            Ok(function) if request.registers.is_none_or(|most| function.registers() <= most) => {
                function
            }
            Err(error) if self.shipping.saved.is_none() => return Err(error),
            // It has more registers than the launch was admitted with, or it was not saved.
            _ => self.function(&general(request.kernel)?, threads)?,
        };
        let (reason, registers) = ("the device is a real GPU".into(), Some(function.registers()));
        let choice = Choice {
            engine: Engine::Cuda,
            reason,
            checked: false,
            registers,
            slow_lines: None,
            work: None,
            coverage: None,
        };
        let launch = cuda::Launch { function, shape, arguments, timeout: self.timeout };
        Ok((Work::Card(Command::Launch(launch).into()), choice))
    }
}

fn memory(storage: &Storage) -> Option<&Arc<cuda::Allocation>> {
    if let Storage::Real(_, memory) = storage { Some(memory) } else { None }
}
