//! A real card: opening it, its memory, and the kernels loaded on it.

mod command;
mod copies;
mod describe;
mod driver;
mod foreign;
mod graph;
mod record;
mod status;
mod stream;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use gpu_codegen::cuda::maps::Map;
use gpu_codegen::cuda::status::Layout;
use gpu_codegen::cuda::textures::Sampled;
use gpu_codegen::cuda::writer::Source;

use self::describe::describe;
pub(super) use self::driver::version as driver_version;
pub(crate) use self::driver::{Allocation, Event};
use self::driver::{Code, Context, Driver, Queue, Side};
pub(crate) use self::graph::Graph;
pub(crate) use self::stream::{Batch, Stream};
use super::compiler::{self, Image, Saved};
use crate::backend::cuda::write;
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, RegionId};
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
    ordinal: usize,
    /// The clean ones.
    slots: Mutex<Vec<record::Slot>>,
}

/// A kernel that is ready to launch.
#[derive(Debug)]
pub(crate) struct Function {
    kernel: Arc<Kernel>,
    layout: Layout,
    maps: Vec<Map>,
    textures: Vec<Sampled>,
    code: Arc<Code>,
    bank: Option<Bank>,
}

/// A constant bank belongs to loaded code, so launches that may overlap each need their own load.
#[derive(Debug)]
struct Bank {
    regions: Vec<RegionId>,
    image: Image,
    entry: String,
    /// By the handle of the stream that uses it.
    of_streams: Mutex<BTreeMap<usize, Arc<Code>>>,
}

impl Function {
    /// The compiler's count for each thread.
    pub fn registers(&self) -> usize {
        self.code.registers
    }

    /// Its code for launches that follow each other, and whose bank no others use.
    fn own_code(&self, gpu: Gpu) -> Result<Arc<Code>, Error> {
        let Some(bank) = &self.bank else { return Ok(self.code.clone()) };
        gpu.0.context.load(&bank.image, &bank.entry)
    }

    fn code_for_stream(&self, gpu: Gpu, stream: usize) -> Result<Arc<Code>, Error> {
        let Some(bank) = &self.bank else { return Ok(self.code.clone()) };
        let mut loaded = lock(&bank.of_streams);
        if let Some(code) = loaded.get(&stream) {
            return Ok(code.clone());
        }
        let code = if loaded.is_empty() { self.code.clone() } else { self.own_code(gpu)? };
        Ok(loaded.entry(stream).or_insert(code).clone())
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
        let card = Card { context: device.open()?, properties, ordinal, slots: Mutex::default() };
        let gpu = Self(Box::leak(Box::new(card)));
        gpu.stock_slots()?;
        Ok(*open.entry(ordinal).or_insert(gpu))
    }

    /// Checks that there is a compiler whose output this card and its driver can run.
    pub fn require_compiler(self) -> Result<(), Error> {
        compiler::require(driver_version().unwrap_or_default(), self.0.properties.capability)
    }

    pub fn ordinal(self) -> usize {
        self.0.ordinal
    }

    /// The name by which NVML knows it.
    #[cfg_attr(not(feature = "nvml"), allow(dead_code))]
    pub fn bus_id(self) -> Result<String, Error> {
        self.0.context.device.bus_id()
    }

    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// Free and total bytes.
    pub fn memory(&self) -> Result<(usize, usize), Error> {
        self.0.context.memory()
    }

    /// Memory on the card with arbitrary contents, aligned to 256 bytes.
    pub fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>, Error> {
        self.0.context.allocate(bytes, Side::Card).map(Arc::new)
    }

    /// Gives the driver the memory that is kept for later allocations.
    pub fn release_idle_memory(&self) {
        self.0.context.release_idle_memory();
    }

    pub fn stream(&self) -> Result<Stream, Error> {
        Ok(Stream::new(*self, Queue::new(self.0.context)?))
    }

    /// The kernel, compiled so that its registers allow a block of `threads`, or as it was `saved`.
    /// A kernel that states only its registers keeps them, whatever they allow.
    pub fn function(
        &self,
        kernel: &Arc<Kernel>,
        threads: usize,
        saved: Option<&Saved>,
    ) -> Result<Arc<Function>, Error> {
        let free = self.load(kernel, None, saved)?;
        match compiler::bound(kernel, threads, free.code.max_threads) {
            None => Ok(free),
            bound => self.load(kernel, bound, saved),
        }
    }

    fn load(
        self,
        kernel: &Arc<Kernel>,
        bound: Option<usize>,
        saved: Option<&Saved>,
    ) -> Result<Arc<Function>, Error> {
        let load = || {
            let (program, card) = (write(kernel, bound)?, self.0.properties.capability);
            let image = match saved {
                Some(saved) => Image::clone(saved.image(kernel, &program, card)?),
                None => compiler::for_card(kernel, &program, card)?,
            };
            let Source { entry, layout, maps, textures, bank: regions, .. } = program;
            let code = self.0.context.load(&image, &entry)?;
            let has_bank = !regions.is_empty();
            let bank =
                has_bank.then(|| Bank { regions, image, entry, of_streams: Mutex::default() });
            Ok(Arc::new(Function {
                kernel: Arc::clone(kernel),
                layout,
                maps,
                textures,
                code,
                bank,
            }))
        };
        let key = (self.ordinal(), bound, saved.map(Saved::identity));
        let loaded: Result<_, Error> = cache::get(kernel, key, load);
        // The card may have room for the code later.
        if loaded.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
            cache::forget(kernel, &key);
        }
        loaded
    }
}
