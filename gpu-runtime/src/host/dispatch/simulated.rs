//! The simulator as a device: its memory, and the choice of an engine for each launch.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::shipping::general;
use super::simulation::{Launch, Runner, WorkLimit};
use super::slow_lines::{Explainer, SlowLines};
use super::{Backend, Choice, Engine, Kind, Request, Shipping, Storage, Work};
use crate::backend::cpu;
use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::pool;
use crate::backend::cuda;
use crate::backend::interpreter::{self, Obstacle, Schedule};
use crate::backend::native::{self, Compiled, InstructionSet};
use crate::error::{Error, ErrorKind};
use crate::frontend::lower::{Flavor, Key};
use crate::host::invalid;
use crate::host::settings::Settings;
use crate::ir::{Kernel, SiteId, Target};
use crate::launch::{Geometry, Limit};
use crate::model::{Capability, Properties};
use crate::sync::lock;
use crate::tools::check::{self, Checks, Effort, Exploration};
use crate::tools::debug::Tracing;

#[derive(Debug)]
pub struct Simulator {
    settings: Settings,
    workers: usize,
    /// `None` if this CPU has none that the native engine knows.
    instruction_set: Option<InstructionSet>,
    independent_threads: bool,
    capability: Capability,
    shipping: Shipping,
    /// Only a call tells whether the user's crate is a debug build.
    has_checked: AtomicBool,
    explainer: Option<Arc<Explainer>>,
    work_limit: Option<WorkLimit>,
    /// For each kernel, how many of its launches were explored and found clean.
    explored: Mutex<FxHashMap<Key, Arc<AtomicU64>>>,
}

impl Simulator {
    /// `pool_size` matters only to the first simulator of a process.
    pub(in crate::host) fn new(
        model: &Properties,
        settings: Settings,
        pool_size: Option<usize>,
    ) -> Result<Self, Error> {
        let available = InstructionSet::available();
        let instruction_set = match settings.engine {
            Some(Engine::Cuda) => {
                return Err(invalid("a simulated device cannot use the CUDA engine")
                    .help("open a real GPU by the name `cuda`"));
            }
            Some(engine @ Engine::Native(set)) if !available.contains(&set) => {
                let others = available.iter().map(|&set| format!(", {}", Engine::Native(set)));
                let title = format!("this CPU cannot run the engine `{engine}`");
                return Err(Error::new(ErrorKind::Unsupported, title)
                    .help(format!("it can run: interpreter{}", others.collect::<String>())));
            }
            Some(Engine::Native(set)) => Some(set),
            Some(Engine::Interpreter) | None => available.first().copied(),
        };
        let pool_size = pool::start(pool_size)?;
        // Which blocks have run when a limit is reached, and what races decide, must not vary.
        let workers = if settings.work_limit.is_some() { Some(1) } else { settings.workers };
        Ok(Self {
            workers: workers.unwrap_or(pool_size).min(pool_size),
            instruction_set,
            independent_threads: model.has_independent_threads(),
            capability: model.capability,
            shipping: Shipping::new(&settings, model.capability)?,
            has_checked: AtomicBool::new(false),
            explainer: (settings.explain == Some(true)).then(Arc::default),
            work_limit: settings.work_limit.map(|steps| WorkLimit { steps, total: Arc::default() }),
            explored: Mutex::default(),
            settings,
        })
    }

    fn checks(&self, debug_build: bool) -> bool {
        let prefers_native = matches!(self.settings.engine, Some(Engine::Native(_)));
        let explores = self.settings.explore.is_some_and(|it| it != Exploration::Off);
        self.settings.checks.unwrap_or(explores || debug_build && !prefers_native)
    }

    /// For a checked launch. `None` if it is to run only once.
    fn effort(&self, request: &Request<'_>, kernel: &Arc<Kernel>) -> Option<Effort> {
        let setting = self.settings.explore.unwrap_or_default();
        let applies =
            setting != Exploration::Off && interpreter::Program::of(kernel).steering().steers;
        applies.then(|| Effort {
            setting,
            clean_launches: lock(&self.explored).entry(request.def.key()).or_default().clone(),
            coverage: Arc::default(),
        })
    }

    fn tracing(&self) -> Tracing {
        let Settings { debug, follow, .. } = self.settings;
        Tracing { frontend: debug.flatten(), followed: follow }.at_present()
    }

    /// Why each launch needs an observer beside the checker, if it does.
    fn watching(&self) -> Option<&'static str> {
        match self.settings {
            Settings { work_limit: Some(_), .. } => Some("its work is counted"),
            Settings { check_nans: Some(true), .. } => Some("NaNs are traced"),
            _ => None,
        }
    }
}

impl Backend for Simulator {
    fn card(&self) -> Option<cuda::Gpu> {
        None
    }

    fn wants_card_kernels(&self) -> bool {
        self.shipping.is_used()
    }

    fn instruction_set(&self) -> Option<InstructionSet> {
        let Settings { engine, seed, .. } = self.settings;
        let is_interpreted = engine == Some(Engine::Interpreter)
            || seed.is_some()
            || self.tracing().is_on()
            || self.watching().is_some();
        self.instruction_set
            .filter(|_| !is_interpreted && !self.checks_transfers() && !self.shipping.is_used())
    }

    fn allocate(&self, bytes: usize, kind: Kind) -> Result<Storage, Error> {
        let memory = match kind {
            Kind::Zeroed | Kind::Overwritten | Kind::Pinned => Memory::new(bytes, true),
            Kind::Unwritten | Kind::Arbitrary => Memory::new(bytes, false),
            Kind::Scratch => Memory::scratch(bytes),
        };
        let memory = memory.ok_or_else(|| {
            let title = format!("the host has no room for a buffer of {bytes} bytes");
            Error::new(ErrorKind::OutOfMemory, title)
                .note("a simulated device keeps its buffers in the host's memory")
        })?;
        Ok(Storage::Simulated(memory.into()))
    }

    fn checks_transfers(&self) -> bool {
        self.checks(cfg!(debug_assertions) || self.has_checked.load(Relaxed))
    }

    fn is_strict(&self) -> bool {
        self.settings.strict == Some(true)
    }

    fn work(&self) -> Option<u64> {
        self.work_limit.as_ref().map(|limit| limit.total.load(Relaxed))
    }

    fn registers(&self, _: &Arc<Kernel>, _: usize) -> Result<Option<usize>, Error> {
        Ok(None)
    }

    fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error> {
        self.compile_for_cards(request)?;
        let whole = !request.subject.as_ref().is_some_and(|subject| subject.may_sample);
        let checked = whole && self.checks(request.def.debug);
        let tracing = if whole { self.tracing() } else { Tracing::default() };
        let work_limit = self.work_limit.clone().filter(|_| whole);
        let flavor = match tracing.is_on() {
            true if tracing.followed.is_some() => Flavor::Followed,
            true => Flavor::Debugged,
            // The flavors differ in their steps, and work must count the same without checks.
            false if checked || work_limit.is_some() => Flavor::Checked,
            false => Flavor::Plain,
        };
        if checked {
            self.has_checked.store(true, Relaxed);
        }
        let written = request.def.ir(flavor)?;
        let kernel = if checked && self.is_strict() {
            check::without_allowed_races(&written)
        } else {
            written.clone()
        };
        let mut arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
        let (program, mut choice) = self.choose(request, &kernel, &mut arguments, checked, tracing);
        // The debugger shows one schedule.
        let explores = checked && tracing.frontend.is_none();
        let effort = explores.then(|| self.effort(request, &kernel)).flatten();
        choice.coverage = effort.as_ref().map(|effort| effort.coverage.clone());
        let limit = match self.settings.timeout {
            Some(timeout) => Limit::WallClock(timeout),
            None if work_limit.is_some() => Limit::WallClock(Duration::MAX),
            None => Limit::default(),
        };
        let launch = Launch {
            has_ignored_allowance: !Arc::ptr_eq(&kernel, &written),
            kernel,
            program,
            shape: request.shape,
            arguments,
            // Going back means running the same events again.
            workers: if tracing.frontend.is_some() { 1 } else { self.workers },
            limit,
            work_limit,
            traces_nans: whole && self.settings.check_nans == Some(true),
            allows_infinities: self.settings.allow_infinities == Some(true),
            effort,
            records_touches: checked && request.queued,
            subject: request.subject.clone(),
            choice: choice.clone(),
            explainer: self.explainer.clone(),
        };
        Ok((Work::Simulate(launch.into()), choice))
    }
}

impl Simulator {
    /// Does what a card would need of this launch, as far as the settings ask for that.
    fn compile_for_cards(&self, request: &Request<'_>) -> Result<(), Error> {
        let architectures = self.settings.compile_for.as_deref().unwrap_or_default();
        if architectures.is_empty() && !self.shipping.is_used() {
            return Ok(());
        }
        let mut arguments = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
        let variant = self.shipping.variant(request, &mut arguments)?;
        match &self.shipping.saved {
            Some(saved) => saved.require(&general(request.kernel)?, self.capability),
            None if self.shipping.is_used() => Ok(()),
            None => {
                architectures.iter().try_for_each(|&it| cuda::compile_check(&variant.kernel, it))
            }
        }
    }

    fn choose(
        &self,
        request: &Request<'_>,
        kernel: &Arc<Kernel>,
        arguments: &mut Vec<cpu::Argument>,
        checked: bool,
        tracing: Tracing,
    ) -> (Runner, Choice) {
        let choice = |engine, reason, slow_lines| Choice {
            engine,
            reason,
            checked,
            registers: None,
            slow_lines,
            work: self.work_limit.as_ref().map(|_| Arc::default()),
            coverage: None,
        };
        let Settings { seed, shadow_budget, .. } = self.settings;
        let schedule = Schedule {
            seed,
            resident_blocks: (request.resident_blocks)(),
            independent_threads: self.independent_threads,
        };
        if checked || tracing.is_on() {
            let reason = match self.settings.checks {
                _ if tracing.frontend.is_some() => "the debugger is on",
                _ if !checked => "a thread is being followed",
                Some(_) => "checks are on",
                None => "checks are on by default in a debug build",
            };
            let checks = Checks { findings: checked, shadow_budget, kept: 0 };
            return (
                Runner::Checked(schedule, checks, tracing),
                choice(Engine::Interpreter, reason.into(), None),
            );
        }
        if let Some(reason) = self.watching() {
            return (
                Runner::Interpreted(schedule),
                choice(Engine::Interpreter, reason.into(), None),
            );
        }
        let mut slow_lines = None;
        let reason = match self.instruction_set {
            _ if self.settings.engine == Some(Engine::Interpreter) => "it was asked for".into(),
            _ if request.subject.is_some() => "profiling is on".into(),
            _ if seed.is_some() => "a seed shuffles the schedule".into(),
            None => "this CPU has neither AVX2 nor NEON".into(),
            Some(set) => match compile(request, kernel, arguments, set) {
                Ok(code) => {
                    let slow_lines = code.may_be_slow().then(|| SlowLines::new(kernel, None));
                    let reason = "nothing needs the interpreter".into();
                    return (
                        Runner::Native(code, schedule),
                        choice(Engine::Native(set), reason, slow_lines),
                    );
                }
                Err((site, reason)) => {
                    slow_lines = Some(SlowLines::new(kernel, Some((site, reason.clone()))));
                    reason
                }
            },
        };
        (Runner::Interpreted(schedule), choice(Engine::Interpreter, reason, slow_lines))
    }
}

/// The error is where and why the kernel needs the interpreter instead.
fn compile(
    request: &Request<'_>,
    kernel: &Arc<Kernel>,
    arguments: &mut Vec<cpu::Argument>,
    set: InstructionSet,
) -> Result<Arc<Compiled>, (SiteId, Cow<'static, str>)> {
    let (kernel, Geometry { grid, block, .. }) = (&native::adapted(kernel), request.shape);
    if let Some(Obstacle { site, reason }) = interpreter::required(kernel, (grid, block), arguments)
    {
        return Err((site, reason.into()));
    }
    let variant =
        request.variant(kernel, Target::Cpu, true, arguments).map_err(|it| it.to_string());
    let compiled = variant.and_then(|variant| native::compile(kernel, &variant.kernel, block, set));
    compiled.map_err(|reason| (kernel.site, reason.into()))
}

fn memory(storage: &Storage) -> Option<&Arc<Memory>> {
    if let Storage::Simulated(memory) = storage { Some(memory) } else { None }
}
