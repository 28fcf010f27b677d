//! What a device can be asked to do. It can be asked again and again, as a graph does.

use std::sync::Arc;

use super::{Kind, Place, Storage, simulation};
use crate::backend::cuda::{self, Command};
use crate::error::Error;
use crate::host::room::with_capacity;

#[derive(Clone, Debug)]
pub enum Work {
    /// Stands for what has been done already, or for what another library has queued.
    Nothing,
    Simulate(Arc<simulation::Launch>),
    Card(Arc<Command>),
    Replay(cuda::Graph, Arc<[cuda::Node]>),
    /// The host does this and the rest.
    Copy {
        to: Place,
        from: Place,
        bytes: usize,
    },
    Write {
        to: Place,
        bytes: Arc<Vec<u8>>,
    },
    Fill {
        to: Place,
        element: Arc<[u8]>,
        count: usize,
    },
    Renew {
        to: Place,
        bytes: usize,
    },
}

impl Work {
    pub fn copy(to: Place, from: Place, bytes: usize) -> Self {
        match (to.on_card(), from.on_card()) {
            (Some(to), Some(from)) => Self::Card(Command::Copy { to, from, bytes }.into()),
            _ => Self::Copy { to, from, bytes },
        }
    }

    /// A copy of `len` bytes, which `encode` gives at once.
    pub fn write(to: Place, len: usize, encode: &mut dyn FnMut(&mut [u8])) -> Result<Self, Error> {
        if let Storage::Real(gpu, _) = to.storage {
            let from = Place { storage: Storage::Real(gpu, gpu.stage(len, encode)?), offset: 0 };
            return Ok(Self::copy(to, from, len));
        }
        let mut bytes = with_capacity(len)?;
        bytes.resize(len, 0);
        encode(&mut bytes);
        Ok(Self::Write { to, bytes: bytes.into() })
    }

    pub fn fill(to: Place, element: Vec<u8>, count: usize) -> Self {
        match to.on_card() {
            _ if element.is_empty() => Self::Nothing,
            Some(to) => Self::Card(Command::Fill { to, element, count }.into()),
            None => Self::Fill { to, element: element.into(), count },
        }
    }

    /// Makes used bytes what a new allocation of this kind has.
    pub fn renew(to: Place, bytes: usize, kind: Kind) -> Self {
        match to.storage {
            Storage::Simulated(_) if kind != Kind::Zeroed => Self::Renew { to, bytes },
            _ if kind.is_zeroed_on_a_card() => Self::fill(to, vec![0], bytes),
            _ => Self::Nothing,
        }
    }

    pub(super) fn is_kernel(&self) -> bool {
        match self {
            Self::Simulate(_) | Self::Replay(..) => true,
            Self::Card(command) => matches!(**command, Command::Launch(_)),
            _ => false,
        }
    }

    /// Whether a card can be given it without the host waiting for anything.
    pub fn is_asynchronous(&self) -> bool {
        match self {
            Self::Card(command) => {
                !matches!(**command, Command::Launch(cuda::Launch { timeout: Some(_), .. }))
            }
            Self::Nothing | Self::Replay(..) => true,
            _ => false,
        }
    }

    /// What a CUDA graph holds for it, if one can.
    pub fn graph_command(&self) -> Option<Arc<Command>> {
        match self {
            Self::Nothing => Some(Command::Nothing.into()),
            Self::Card(command) if self.is_asynchronous() => match &**command {
                Command::Launch(launch) if !launch.function.fits_a_graph() => None,
                _ => Some(command.clone()),
            },
            _ => None,
        }
    }
}
