//! A real card: opening it, its memory, and the kernels loaded on it.

mod describe;
mod driver;
mod stream;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use self::describe::describe;
pub(super) use self::driver::version as driver_version;
pub(crate) use self::driver::{Allocation, Event};
use self::driver::{Code, Context, Driver};
pub(crate) use self::stream::Stream;
use super::compiler;
use super::status::Layout;
use super::writer;
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::launch::cache;
use crate::model::Properties;
use crate::sync::lock;

fn unavailable(title: impl Into<String>) -> Error {
    Error::new(ErrorKind::DeviceUnavailable, title)
}

fn driver() -> Result<Driver, Error> {
    static DRIVER: LazyLock<Result<Driver, Error>> = LazyLock::new(|| {
        let problem = match (Driver::start(), driver_version()) {
            (Some(Ok(driver)), _) => return Ok(driver),
            (Some(Err(error)), _) => unavailable("the NVIDIA driver has no GPU that it can use")
                .note(error.to_string())
                .help("see whether `nvidia-smi` lists one, and `CUDA_VISIBLE_DEVICES` hides it"),
            (None, Some((major, minor))) => {
                unavailable(format!("the NVIDIA driver supports only CUDA {major}.{minor}"))
                    .help(format!("update it to one for CUDA {} or newer", Driver::OLDEST))
            }
            (None, None) => unavailable("the NVIDIA driver was not found").help(
                "install it from https://www.nvidia.com/drivers; a container needs `--gpus all`",
            ),
        };
        Err(problem.help("a simulated device needs no GPU: leave `GPU_DEVICE` unset"))
    });
    DRIVER.clone()
}

/// The cards of this machine: none without a working driver. This needs no NVRTC.
pub(crate) fn cards() -> Result<Vec<Properties>, Error> {
    let Ok(driver) = driver() else { return Ok(Vec::new()) };
    (0..driver.count()?).map(|ordinal| describe(driver.device(ordinal)?)).collect()
}

/// A handle on a card, which stays open for the life of the process.
#[derive(Clone, Copy)]
pub(crate) struct Gpu(&'static Card);

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Gpu").field(&self.0.properties.name).finish()
    }
}

struct Card {
    context: &'static Context,
    properties: Properties,
    idle: Mutex<Vec<stream::Parts>>,
}

/// A kernel that is ready to launch.
#[derive(Debug)]
pub(crate) struct Function {
    kernel: Arc<Kernel>,
    layout: Layout,
    code: Code,
}

impl Function {
    /// The compiler's count for each thread.
    pub fn registers(&self) -> usize {
        self.code.registers
    }
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        static OPEN: Mutex<BTreeMap<usize, Gpu>> = Mutex::new(BTreeMap::new());
        let mut open = lock(&OPEN);
        if let Some(&gpu) = open.get(&ordinal) {
            return Ok(gpu);
        }
        let driver = driver()?;
        let count = driver.count()?;
        if ordinal >= count {
            let names: Vec<_> = (0..count).map(|ordinal| format!("`cuda:{ordinal}`")).collect();
            return Err(unavailable(format!("there is no GPU `cuda:{ordinal}`"))
                .help(format!("the driver lists {count}: {}", names.join(", "))));
        }
        let device = driver.device(ordinal)?;
        let properties = describe(device)?;
        compiler::require(driver_version().unwrap_or_default(), properties.capability)?;
        let context = device.open()?;
        let card = Card { context, properties, idle: Mutex::default() };
        Ok(*open.entry(ordinal).or_insert(Self(Box::leak(Box::new(card)))))
    }

    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// Free and total bytes.
    pub fn memory(&self) -> Result<(usize, usize), Error> {
        self.0.context.memory()
    }

    /// Zeroed memory on the card, aligned to 256 bytes.
    pub fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>, Error> {
        self.zeroed(self.0.context.allocate(bytes)?)
    }

    /// Zeroed host memory that kernels reach in place.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Arc<Allocation>, Error> {
        self.zeroed(self.0.context.allocate_pinned(bytes)?)
    }

    fn zeroed(self, memory: Allocation) -> Result<Arc<Allocation>, Error> {
        let (memory, mut stream) = (Arc::new(memory), self.stream()?);
        stream.fill(&memory, 0, &[0], memory.len())?;
        stream.finish().map(|_| memory)
    }

    pub fn stream(&self) -> Result<Stream, Error> {
        Stream::new(*self)
    }

    /// The kernel, compiled so that its registers allow a block of `threads`. A kernel that states
    /// only its registers keeps them, whatever they allow.
    pub fn function(&self, kernel: &Arc<Kernel>, threads: usize) -> Result<Arc<Function>, Error> {
        let free = self.compile(kernel, None)?;
        let is_fixed = kernel.options.registers.is_some() && kernel.options.min_blocks.is_none();
        if threads <= free.code.max_threads || is_fixed {
            return Ok(free);
        }
        // A block gets registers for four warps at a time, so finer bounds give the same code.
        self.compile(kernel, Some(threads.next_multiple_of(128)))
    }

    fn compile(self, kernel: &Arc<Kernel>, bound: Option<usize>) -> Result<Arc<Function>, Error> {
        let load = || {
            let program = writer::write(kernel, bound);
            let image = compiler::for_card(kernel, &program, self.0.properties.capability)?;
            let code = self.0.context.load(&image, &program.entry)?;
            Ok(Arc::new(Function { kernel: Arc::clone(kernel), layout: program.layout, code }))
        };
        let key = (std::ptr::from_ref(self.0).addr(), bound);
        let loaded: Result<_, Error> = cache::get(kernel, key, load);
        // The card may have room for the code later.
        if loaded.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
            cache::forget(kernel, &key);
        }
        loaded
    }
}
