//! Settings that a program makes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use super::environment::Environment;
use super::{Kernels, MAX_WORKERS, Settings, Target};
use crate::Dim3;
use crate::error::Error;
use crate::host::device::Device;
use crate::host::dispatch::Engine;
use crate::host::invalid;
use crate::model::{Capability, Properties};
use crate::tools::check::Exploration;
use crate::tools::debug::{Followed, Frontend};
use crate::tools::profile::Destination;

/// Opens a [`Device`] with settings of your own. What it leaves unset comes from the environment
/// variable that each method names, and then from the defaults.
///
/// ```
/// use gpu_runtime::Device;
///
/// let gpu = Device::builder().name("t4").checks(true).seed(7).build()?;
/// assert_eq!(gpu.properties().name, "Tesla T4");
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "call `build()` to open the device"]
pub struct DeviceBuilder {
    target: Option<Result<Target, Error>>,
    settings: Settings,
}

impl DeviceBuilder {
    /// A simulated model such as `h100` or `rtx4090`, or a real GPU: `cuda`, `cuda:1` and so on
    /// (`GPU_DEVICE`). The default is a simulated H100.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.target = Some(Target::named(name.as_ref()));
        self
    }

    /// Simulates a card with these properties, in place of a named one.
    pub fn model(mut self, model: Properties) -> Self {
        self.target = Some(model.validate().map(|()| Target::Simulated(model.into())));
        self
    }

    /// Looks for races, uninitialised reads, wrong warp masks and overflow (`GPU_CHECK`). By
    /// default the simulator does so for calls from a debug build. A real GPU cannot.
    pub fn checks(mut self, on: bool) -> Self {
        self.settings.checks = Some(on);
        self
    }

    /// For grading: turns the checks on, ignores `#[allow_race]`, and makes each
    /// [warning](Device::warnings) an error (`GPU_STRICT`). A real GPU cannot.
    pub fn strict(mut self, on: bool) -> Self {
        self.settings.strict = Some(on);
        self
    }

    /// Fails a launch in which a NaN or an infinity reaches global memory, and names the line that
    /// made it (`GPU_CHECK_NANS`). Kernels then run on the interpreter. A real GPU cannot.
    pub fn check_nans(mut self, on: bool) -> Self {
        self.settings.check_nans = Some(on);
        self
    }

    /// Makes [`Self::check_nans`] report only NaNs, for kernels that mean to store infinities
    /// (`GPU_ALLOW_INFINITIES`).
    pub fn allow_infinities(mut self, on: bool) -> Self {
        self.settings.allow_infinities = Some(on);
        self
    }

    /// Fails a launch whose threads take more steps than this in all, and has each launch
    /// [report](crate::Report::work) its own (`GPU_WORK_LIMIT`). It replaces the default limit on
    /// time, and its verdict is the same on every machine. Kernels then run on the interpreter, with
    /// one worker. A real GPU cannot.
    pub fn work_limit(mut self, steps: u64) -> Self {
        self.settings.work_limit = Some(steps);
        self
    }

    /// Gives each launch a [`Profile`](crate::Profile), and the device a
    /// [timeline](Device::timeline) (`GPU_PROFILE`). Kernels then run on the interpreter. A real
    /// GPU measures times, and has no counters.
    pub fn profile(mut self, on: bool) -> Self {
        self.settings.profile = Some(on);
        self
    }

    /// Turns profiling on, and writes a page to a `.html` file or a trace to a `.json` one
    /// (`GPU_PROFILE`). In the path, `%p` stands for the process id and `%e` for the executable.
    pub fn profile_to(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.profile_to = Some(Destination::File(path.into()));
        self.profile(true)
    }

    /// Prints, once for each kernel, which of the simulator's engines runs it and its
    /// [slow lines](crate::Report::slow_lines) (`GPU_EXPLAIN`). That covers the kernels of primitives.
    pub fn explain(mut self, on: bool) -> Self {
        self.settings.explain = Some(on);
        self
    }

    /// Makes a real GPU run both the instructions of each [`ptx!`](crate::ptx) and its Rust body
    /// (`GPU_COMPARE_PTX`). Where they differ, the launch fails with both values.
    pub fn compare_ptx(mut self, on: bool) -> Self {
        self.settings.compare_ptx = Some(on);
        self
    }

    /// The most threads that simulate one launch. All devices draw them from one pool, which has
    /// one for each core unless `GPU_WORKERS` gives another number.
    pub fn workers(mut self, workers: usize) -> Self {
        self.settings.workers = Some(workers);
        self
    }

    /// Shuffles the order of blocks, warps, divergent paths and atomics, reproducibly, and lets
    /// atomics read stale values (`GPU_SEED`). The seed of a finding replays its run instead. Kernels
    /// then run on the interpreter.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = Some(seed);
        self
    }

    /// How many other schedules the checks try for a kernel whose course depends on its atomics
    /// (`GPU_EXPLORE`). Asking for any turns the checks on, unless they are set. A real GPU cannot.
    pub fn explore(mut self, exploration: Exploration) -> Self {
        self.settings.explore = Some(exploration);
        self
    }

    /// Ends a launch that runs for longer (`GPU_TIMEOUT`). By default the simulator limits only
    /// the loops that may never end, and a real GPU has no limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.settings.timeout = Some(limit);
        self
    }

    /// Prefers one of the simulator's engines (`GPU_ENGINE`). Naming the native one turns off a
    /// debug build's default checks. What only the interpreter can do still runs there, and the
    /// [`Report`](crate::Report) says why.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.settings.engine = Some(engine);
        self
    }

    /// Stops before the first kernel, and reads the debugger's commands from standard input
    /// (`GPU_DEBUG`). `docs/debugging.md` has them. A real GPU cannot.
    pub fn debug(mut self, on: bool) -> Self {
        self.settings.debug = Some(on.then_some(Frontend::Terminal));
        self
    }

    /// Prints each line that one thread executes, with what it reads, decides and assigns there
    /// (`GPU_FOLLOW`). These are positions, but a single number is a linear one.
    pub fn follow<const B: usize, const T: usize>(
        mut self,
        block: [usize; B],
        thread: [usize; T],
    ) -> Self {
        const { assert!(B <= 3 && T <= 3, "a position has at most three dimensions") };
        let (block, thread) = (position(&block), position(&thread));
        self.settings.follow = Some(Followed { block, first: thread, last: thread });
        self
    }

    /// As [`Self::follow`], for the threads of a block with these linear numbers. `0..32` is the
    /// first warp, and an empty range follows none.
    pub fn follow_threads<const B: usize>(
        mut self,
        block: [usize; B],
        threads: Range<usize>,
    ) -> Self {
        const { assert!(B <= 3, "a position has at most three dimensions") };
        let [first, last] =
            [threads.start, threads.end.saturating_sub(1)].map(|it| position(&[it]));
        let followed = Followed { block: position(&block), first, last };
        self.settings.follow = (!threads.is_empty()).then_some(followed);
        self
    }

    /// The most bytes that the checks of one launch may keep (`GPU_SHADOW_BUDGET`). Launches that
    /// need much of it take turns.
    pub fn shadow_budget(mut self, bytes: usize) -> Self {
        self.settings.shadow_budget = Some(bytes);
        self
    }

    /// Compiles each kernel that is launched, and adds it to a file for [`Self::kernels`]
    /// (`GPU_SAVE_KERNELS`). This needs NVRTC, but no GPU.
    pub fn save_kernels(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.save_kernels = Some(path.into());
        self
    }

    /// The architectures that kernels are saved for, in place of the device's own (`GPU_COMPILE`).
    /// Without [`Self::save_kernels`], the simulator only tests that they compile.
    pub fn compile_for(mut self, architectures: impl IntoIterator<Item = Capability>) -> Self {
        self.settings.compile_for = Some(Vec::from_iter(architectures)).filter(|it| !it.is_empty());
        self
    }

    /// Takes all kernels from the contents of a file that [`Self::save_kernels`] wrote, so that a
    /// real GPU needs no NVRTC (`GPU_KERNELS`, which names the file). Launching one that is missing
    /// or stale there is `Unsupported`, on the simulator too.
    pub fn kernels(mut self, file: impl Into<Cow<'static, [u8]>>) -> Self {
        self.settings.kernels = Some(Kernels::Bytes(file.into()));
        self
    }

    /// Opens the device.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` for a bad setting, with the choices; `DeviceUnavailable` if a real
    /// GPU cannot be used; `Unsupported` for a setting that this device cannot honour.
    pub fn build(self) -> Result<Device, Error> {
        let (target, settings, pool_size) = self.resolve()?;
        Device::with(target, settings, pool_size)
    }

    /// With the environment's settings, and the size of the pool if that gives one.
    pub(in crate::host) fn resolve(self) -> Result<(Target, Settings, Option<usize>), Error> {
        if let Some(workers) = self.settings.workers.filter(|n| !(1..=MAX_WORKERS).contains(n)) {
            return Err(invalid(format!("a device cannot have {workers} workers"))
                .help(format!("choose a number from 1 to {MAX_WORKERS}")));
        }
        if self.settings.timeout == Some(Duration::ZERO) {
            return Err(invalid("a timeout of zero would end every launch"));
        }
        if self.settings.explore == Some(Exploration::Times(0)) {
            return Err(invalid("a launch cannot explore zero times as much")
                .help("to have it run once, use `Exploration::Off`"));
        }
        if self.settings.work_limit == Some(0) {
            return Err(invalid("a work limit of zero would end every launch"));
        }
        if self.settings.strict == Some(true) && self.settings.checks == Some(false) {
            return Err(invalid("a strict device cannot have its checks off")
                .help("leave out `checks(false)` or `strict(true)`"));
        }
        let environment = Environment(&|name| std::env::var_os(name));
        let target = self.target.unwrap_or_else(|| environment.target())?;
        let inherited = environment.settings()?;
        let pool_size = inherited.workers;
        Ok((target, self.settings.or(inherited), pool_size))
    }
}

pub(super) fn position(coordinates: &[usize]) -> Dim3 {
    let [x, y, z] = [0, 1, 2].map(|axis| coordinates.get(axis).copied().unwrap_or(0));
    Dim3 { x, y, z }
}
