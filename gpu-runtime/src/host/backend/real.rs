//! Launches on a real card.

use std::sync::Arc;
use std::time::Duration;

use super::{Backend, Choice, Engine, Request, Shape, Storage, Work};
use crate::cuda::{self, Gpu};
use crate::error::{Error, ErrorKind};
use crate::host::settings::Settings;
use crate::model::Properties;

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
    let properties = gpu.properties().clone();
    Ok((Backend::Real { gpu, timeout: settings.timeout }, properties))
}

pub(super) fn prepare(timeout: Option<Duration>, request: &Request<'_>) -> (Work, Choice) {
    let function = request.function.clone().expect("a real GPU compiles what it admits");
    let reason = "the device is a real GPU".into();
    let choice = Choice { engine: Engine::Cuda, reason, checked: false };
    let arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
    (Work::Launch(Launch { function, shape: request.shape, arguments, timeout }), choice)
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
