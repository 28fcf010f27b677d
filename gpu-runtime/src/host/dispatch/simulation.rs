//! One launch on the simulator, ready to run, with the tools that its settings ask for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::slow_lines::Explainer;
use super::{Choice, Outcome, Touch, divergence};
use crate::backend::cpu;
use crate::backend::cpu::memory::{Memory, Writer, with_mirrors};
use crate::backend::interpreter::{self, Observer, Schedule};
use crate::backend::native::Compiled;
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, Region, Space};
use crate::launch::{Geometry, Limit, Output, Scene, Window, is_in_this_crate};
use crate::tools::check::{self, Checks, Effort, NanTracer, Touched, WorkCounter};
use crate::tools::debug::{self, Tracing};
use crate::tools::profile::{self, Subject};

#[derive(Clone, Debug)]
pub(super) struct WorkLimit {
    pub(super) steps: u64,
    /// What all launches of the device have taken.
    pub(super) total: Arc<AtomicU64>,
}

#[derive(Debug)]
pub(super) enum Runner {
    /// The interpreter may have to complete its report of a divergence.
    Native(Arc<Compiled>, Schedule),
    Interpreted(Schedule),
    Checked(Schedule, Checks, Tracing),
}

#[derive(Debug)]
pub struct Launch {
    pub(super) kernel: Arc<Kernel>,
    pub(super) program: Runner,
    pub(super) shape: Geometry,
    pub(super) arguments: Vec<cpu::Argument>,
    pub(super) workers: usize,
    pub(super) limit: Limit,
    pub(super) work_limit: Option<WorkLimit>,
    pub(super) traces_nans: bool,
    pub(super) allows_infinities: bool,
    pub(super) effort: Option<Effort>,
    /// The kernel has an `#[allow_race]`, which a strict device has taken out.
    pub(super) has_ignored_allowance: bool,
    pub(super) records_touches: bool,
    pub(super) subject: Option<Arc<Subject>>,
    pub(super) choice: Choice,
    pub(super) explainer: Option<Arc<Explainer>>,
}

fn bytes_of(region: &Region, window: &Window<Memory>) -> Range<usize> {
    window.offset..window.offset + window.len * region.element.size()
}

impl Launch {
    /// It leaves `kept` bytes of the budget for shadow memory to earlier jobs of its stream.
    pub(super) fn run(&self, kept: usize) -> Outcome {
        with_mirrors(self.ranges(), || self.simulate(kept))
    }

    /// The bytes of each buffer, and whether the kernel may write them.
    fn ranges(&self) -> impl Iterator<Item = (&Memory, Range<usize>, bool)> {
        self.buffers().map(|(region, window)| {
            (&*window.memory, bytes_of(region, window), region.space.is_writable())
        })
    }

    fn buffers(&self) -> impl Iterator<Item = (&Region, &Window<Memory>)> {
        self.kernel.regions.iter().filter_map(|region| {
            let Space::Global { param, .. } = region.space else { return None };
            let cpu::Argument::Buffer(Some(window)) = &self.arguments[param] else { return None };
            Some((region, window))
        })
    }

    fn simulate(&self, kept: usize) -> Outcome {
        let output = Output::default();
        let Geometry { grid, block, cluster, dynamic_shared, .. } = self.shape;
        let launch = cpu::Launch {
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
            Runner::Native(ref code, schedule) => {
                let complete = |error| divergence::complete(error, &self.kernel, &launch, schedule);
                let taken = code.run(&launch).map_err(complete)?;
                if let Some(slow_lines) = &self.choice.slow_lines {
                    slow_lines.taken.get_or_init(|| taken);
                }
                Ok(())
            }
            Runner::Interpreted(schedule) => interpreter::observe(
                &interpreter::Program::of(&self.kernel),
                &launch,
                schedule,
                observers,
            ),
            Runner::Checked(schedule, checks, tracing) => {
                let checks = Checks { kept, ..checks };
                let mut own_run = |more: &[&dyn Observer]| {
                    debug::trace(&self.kernel, (&launch, schedule), tracing, &mut |tracers| {
                        let touched = self.records_touches.then_some(&mut touched);
                        let observers = [more, observers, tracers].concat();
                        check::observe(&self.kernel, &launch, schedule, checks, touched, &observers)
                    })
                };
                let Some(effort) = &self.effort else { return own_run(&[]) };
                let program = interpreter::Program::of(&self.kernel);
                check::explore((&program, &launch), (schedule, checks), effort, own_run)
            }
        };
        let mut profile = None;
        let result = self.watch(&launch, |watching| match &self.subject {
            Some(subject) => {
                let run = |profiler: &dyn Observer| run(&[watching, &[profiler]].concat());
                profile::measure(&self.kernel, &launch, subject, run)
                    .map(|measured| profile = Some((subject.id, Arc::new(measured))))
            }
            None => run(watching),
        });
        if let Some(explainer) = &self.explainer {
            explainer.explain(self.kernel.name, &self.choice);
        }
        if matches!(self.program, Runner::Checked(_, Checks { findings: true, .. }, _)) {
            self.note_as_writer(result.is_err());
        } else {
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

    /// Gives `run` the observers that the settings ask for beside the checker's, and adds what they
    /// find to its result.
    fn watch(
        &self,
        launch: &cpu::Launch<'_>,
        run: impl FnOnce(&[&dyn Observer]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let scene = Scene { kernel: &self.kernel, grid: launch.grid, block: launch.block };
        let counter = self.work_limit.as_ref().map(|limit| WorkCounter::new(scene, limit.steps));
        let program = self.traces_nans.then(|| interpreter::Program::of(&self.kernel));
        let tracer = program.as_ref().map(|it| NanTracer::new(it, launch, !self.allows_infinities));
        let mut observers = Vec::new();
        observers.extend(tracer.iter().map(|observer| observer as &dyn Observer));
        observers.extend(counter.iter().map(|observer| observer as &dyn Observer));
        let mut result = run(&observers);

        if let Some(tracer) = tracer {
            result = tracer.finish(result);
        }
        if let (Some(counter), Some(limit), Some(own)) =
            (counter, &self.work_limit, &self.choice.work)
        {
            let steps = counter.finish();
            own.store(steps, Relaxed);
            limit.total.fetch_add(steps, Relaxed);
        }
        if self.has_ignored_allowance {
            let note = "the device is strict, so `#[allow_race]` has no effect";
            result = result
                .map_err(|error| error.note_each(note, |it| it.kind() == ErrorKind::DataRace));
        }
        result
    }

    /// Lets a warning about bytes that stay unwritten name this launch.
    fn note_as_writer(&self, has_failed: bool) {
        for (region, window) in self.buffers() {
            if region.space.is_writable() && !window.memory.written().is_complete() {
                window.memory.writers().add(Writer {
                    kernel: self.kernel.name,
                    parameter: region.name.clone(),
                    location: self.kernel.site(region.site).location,
                    grid: self.shape.grid,
                    block: self.shape.block,
                    bytes: bytes_of(region, window),
                    is_primitive: is_in_this_crate(&self.kernel, self.kernel.site),
                    has_failed,
                });
            }
        }
    }

    /// Nothing recorded this launch's stores, so a later check must not call them missing.
    fn assume_written(&self) {
        for (memory, bytes, _) in self.ranges().filter(|&(.., writable)| writable) {
            memory.mark_written(bytes.start, bytes.len());
        }
    }
}
