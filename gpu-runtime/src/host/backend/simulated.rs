//! Launches on the simulator: the choice of an engine, and the run.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Choice, Engine, Outcome, Request, Shape, Storage, Touch, Work};
use crate::check::{self, Checks, Touched};
use crate::engine::interpreter::{self, Observer, Schedule};
use crate::engine::memory::Memory;
use crate::engine::native::{self, Compiled, InstructionSet};
use crate::engine::{self, Limit, Output, pool};
use crate::error::{Error, ErrorKind};
use crate::host::invalid;
use crate::host::settings::Settings;
use crate::ir::{Kernel, Space};
use crate::lower::Flavor;
use crate::model::Properties;
use crate::profile::{self, Subject};
use crate::{Dim3, cuda};

#[derive(Debug)]
pub struct Simulator {
    settings: Settings,
    workers: usize,
    /// `None` if this CPU has none that the native engine knows.
    instruction_set: Option<InstructionSet>,
    independent_threads: bool,
    /// Only a call tells whether the user's crate is a debug build.
    has_checked: AtomicBool,
}

#[derive(Debug)]
enum Program {
    Native(Arc<Compiled>),
    Interpreted(Schedule),
    Checked(Schedule, Checks),
}

#[derive(Debug)]
pub struct Launch {
    kernel: Arc<Kernel>,
    program: Program,
    shape: Shape,
    arguments: Vec<engine::Argument>,
    workers: usize,
    limit: Limit,
    records_touches: bool,
    subject: Option<Arc<Subject>>,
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
        Ok(Self {
            workers: settings.workers.unwrap_or(pool_size).min(pool_size),
            instruction_set,
            independent_threads: model.has_independent_threads(),
            has_checked: AtomicBool::new(false),
            settings,
        })
    }

    fn checks(&self, debug_build: bool) -> bool {
        let prefers_native = matches!(self.settings.engine, Some(Engine::Native(_)));
        self.settings.checks.unwrap_or(debug_build && !prefers_native)
    }

    /// Whether to look for races of copies and fills on streams.
    pub fn checks_transfers(&self) -> bool {
        self.checks(cfg!(debug_assertions) || self.has_checked.load(Relaxed))
    }

    pub(super) fn prepare(&self, request: &Request<'_>) -> Result<(Work, Choice), Error> {
        if let Some(capability) = self.settings.compile_for {
            cuda::compile_check(request.kernel, capability)?;
        }
        let whole = !request.subject.as_ref().is_some_and(|subject| subject.may_sample);
        let checked = whole && self.checks(request.def.debug);
        let follow = self.settings.follow.filter(|_| whole);
        let flavor = match follow {
            Some(_) => Flavor::Followed,
            None if checked => Flavor::Checked,
            None => Flavor::Plain,
        };
        if checked {
            self.has_checked.store(true, Relaxed);
        }
        let kernel = request.def.ir(flavor)?;
        let arguments: Vec<_> = request.arguments.iter().map(|it| it.for_engine(memory)).collect();
        let (program, engine, reason) = self.choose(request, &kernel, &arguments, checked, follow);
        let launch = Launch {
            kernel,
            program,
            shape: request.shape,
            arguments,
            workers: self.workers,
            limit: self.settings.timeout.map_or_else(Limit::default, Limit::WallClock),
            records_touches: checked && request.queued,
            subject: request.subject.clone(),
        };
        Ok((Work::Simulate(launch), Choice { engine, reason, checked }))
    }

    fn choose(
        &self,
        request: &Request<'_>,
        kernel: &Arc<Kernel>,
        arguments: &[engine::Argument],
        checked: bool,
        follow: Option<(Dim3, Dim3)>,
    ) -> (Program, Engine, Cow<'static, str>) {
        let Settings { seed, shadow_budget, .. } = self.settings;
        let schedule = Schedule {
            seed,
            resident_blocks: request.resident_blocks,
            independent_threads: self.independent_threads,
        };
        if checked || follow.is_some() {
            let reason = match self.settings.checks {
                _ if !checked => "a thread is being followed",
                Some(_) => "checks are on",
                None => "checks are on by default in a debug build",
            };
            let checks = Checks { findings: checked, follow, shadow_budget, kept: 0 };
            return (Program::Checked(schedule, checks), Engine::Interpreter, reason.into());
        }
        let Shape { grid, block, .. } = request.shape;
        let reason = match self.instruction_set {
            _ if self.settings.engine == Some(Engine::Interpreter) => "it was asked for".into(),
            _ if request.subject.is_some() => "profiling is on".into(),
            _ if seed.is_some() => "a seed shuffles the schedule".into(),
            None => "this CPU has neither AVX2 nor NEON".into(),
            Some(set) => match interpreter::required(kernel, (grid, block), arguments) {
                Some(reason) => reason.into(),
                None => match native::compile(kernel, block, set) {
                    Ok(code) => {
                        let reason = "nothing needs the interpreter".into();
                        return (Program::Native(code), Engine::Native(set), reason);
                    }
                    Err(reason) => reason.into(),
                },
            },
        };
        (Program::Interpreted(schedule), Engine::Interpreter, reason)
    }
}

fn memory(storage: &Storage) -> Option<&Arc<Memory>> {
    if let Storage::Simulated(memory) = storage { Some(memory) } else { None }
}

impl Launch {
    /// Leaves `bytes` of the budget for shadow memory to earlier jobs of its stream.
    pub(in crate::host) fn leave_room_for(&mut self, bytes: impl FnOnce() -> usize) {
        if let Program::Checked(_, checks) = &mut self.program {
            checks.kept = bytes();
        }
    }

    pub(super) fn run(self) -> Outcome {
        let output = Output::default();
        let Shape { grid, block, cluster, dynamic_shared, .. } = self.shape;
        let launch = engine::Launch {
            grid,
            block,
            cluster,
            dynamic_shared,
            arguments: &self.arguments,
            workers: self.workers,
            limit: self.limit,
            delay: Default::default(),
            output: &output,
        };
        let mut touched = Vec::new();
        let mut run = |observers: &[&dyn Observer]| match self.program {
            Program::Native(ref code) => code.run(&launch),
            Program::Interpreted(schedule) => interpreter::observe(
                &interpreter::Program::of(&self.kernel),
                &launch,
                schedule,
                observers,
            ),
            Program::Checked(schedule, checks) => {
                let touched = self.records_touches.then_some(&mut touched);
                check::observe(&self.kernel, &launch, schedule, checks, touched, observers)
            }
        };
        let mut profile = None;
        let result = match &self.subject {
            Some(subject) => profile::measure(&self.kernel, &launch, subject, |it| run(&[it]))
                .map(|measured| profile = Some((subject.id, Arc::new(measured)))),
            None => run(&[]),
        };
        if !matches!(self.program, Program::Checked(_, Checks { findings: true, .. })) {
            self.assume_written();
        }
        let touched = touched.into_iter().map(|Touched { param, effect, site, ranges }| {
            (param, Touch { effect, bytes: ranges, place: Some(self.kernel.site(site).location) })
        });
        Outcome {
            touched: touched.collect(),
            profile,
            ..Outcome::of_launch(&self.kernel, output, result)
        }
    }

    /// Nothing recorded this launch's stores, so a later check must not call them missing.
    fn assume_written(&self) {
        for region in &self.kernel.regions {
            if let Space::Global { param, writable: true } = region.space
                && let engine::Argument::Buffer(Some(window)) = &self.arguments[param]
            {
                window.memory.mark_written(window.offset, window.len * region.element.size());
            }
        }
    }
}
