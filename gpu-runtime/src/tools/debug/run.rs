//! One run of the launch, on a thread of its own, which stops wherever it is told to.
//!
//! It has one worker, so every run has the same events in the same order.

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};

use rustc_hash::FxHashMap;

use super::Answer;
use super::block::Block;
use super::console::ATTENTION;
use super::debuggee::Debuggee;
use super::view::{Picture, Tick, Time, View};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Action, Inbox, Instruction, Meeting, Observer, Pc, Transfer, Watcher,
};
use crate::error::{Error, ErrorKind, Finding};
use crate::ir::{Event, Stmt};
use crate::sync::lock;

/// Conditions recurse, with a warp's values in each frame.
const STACK_BYTES: usize = 16 << 20;

/// Looks at events on the run's thread.
pub(super) trait Seeker: Any + Send {
    /// Whether it has to see the events of a step.
    fn wants(&self, debuggee: &Debuggee<'_>, pc: Pc) -> bool;

    /// Sees a step that is about to access memory. That is no event.
    fn before_access(&mut self, _view: &View<'_>) {}

    /// Sees an event: a step before it runs, or with `transfer` an access. Says whether to stop.
    fn stops_at(&mut self, view: &View<'_>, transfer: Option<&Transfer<'_>>) -> bool;
}

/// What is told of each block of a run.
pub(super) trait Usher: Send + Sync {
    fn omits(&self, block: usize) -> bool;

    /// A block starts. If `is_quiet`, a run that left out those before it would go on just the same.
    fn admit(&self, block: usize, tick: Tick, is_quiet: bool);
}

/// Why a run has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// The seeker has asked for it.
    Sought,
    /// It is at the last event that it was allowed.
    Limit,
    /// The checker has found something new.
    Finding,
    /// An editor has something to say.
    Attention,
    End,
}

/// How far a run may go.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leash {
    pub limit: Tick,
    /// It also stops for findings and for the editor.
    pub is_alert: bool,
}

/// What a run has come across.
#[derive(Debug, Default)]
pub(super) struct Notes {
    /// One for each kind and set of places.
    pub findings: Vec<(Time, Finding)>,
    /// The last event of each block that did not finish.
    pub unfinished: FxHashMap<usize, Tick>,
}

/// What the run's thread shares with the debugger's. Only one of the two is ever awake.
pub(super) struct Control {
    clock: AtomicU64,
    /// That of the latest event.
    block: AtomicUsize,
    limit: AtomicU64,
    is_alert: AtomicBool,
    /// For each step, whether the seeker wants it.
    armed: Vec<AtomicBool>,
    /// Whether some of those are loads or stores, which the interpreter may otherwise run unannounced.
    announces_accesses: AtomicBool,
    seeker: Mutex<Option<Box<dyn Seeker>>>,
    inbox: Arc<Inbox>,

    usher: Arc<dyn Usher>,
    /// The blocks that have started and not finished.
    live: AtomicUsize,
    has_spun: AtomicBool,
    /// It stops no more, and if it `is_cancelled`, it ends as soon as it can.
    is_released: AtomicBool,
    is_cancelled: AtomicBool,
    pub notes: Mutex<Notes>,
}

pub(super) struct Run<'s> {
    pub control: Arc<Control>,
    /// `None` before its first event, and after its last.
    pub picture: Option<Picture>,
    orders: Sender<()>,
    reports: Receiver<(Halt, Picture)>,
    thread: ScopedJoinHandle<'s, Result<(), Error>>,
}

/// The run's end of the channels.
pub(super) struct Harness {
    control: Arc<Control>,
    orders: Mutex<Receiver<()>>,
    reports: Sender<(Halt, Picture)>,
}

impl Control {
    pub fn time(&self) -> Time {
        Time { tick: self.clock.load(Relaxed), block: self.block.load(Relaxed) }
    }

    /// Notes what the checker has handed in. Says whether any of it is new.
    pub fn collect_findings(&self) -> bool {
        let findings = &mut lock(&self.notes).findings;
        let known = findings.len();
        for finding in self.inbox.take() {
            if !findings.iter().any(|(_, known)| known.is_same_bug(&finding)) {
                findings.push((self.time(), finding));
            }
        }
        findings.len() > known
    }
}

impl<'s> Run<'s> {
    /// Its first event will be the one after `clock`. `work` interprets the launch.
    pub fn new(
        scope: &'s Scope<'s, '_>,
        (steps, clock): (usize, Tick),
        usher: Arc<dyn Usher>,
        work: impl FnOnce(&Harness) -> Result<(), Error> + Send + 's,
    ) -> Answer<Self> {
        let control = Arc::new(Control {
            clock: clock.into(),
            block: 0.into(),
            limit: Tick::MAX.into(),
            is_alert: false.into(),
            armed: (0..steps).map(|_| false.into()).collect(),
            announces_accesses: false.into(),
            seeker: Mutex::default(),
            inbox: Arc::default(),

            usher,
            live: 0.into(),
            has_spun: false.into(),
            is_released: false.into(),
            is_cancelled: false.into(),
            notes: Mutex::default(),
        });
        let ((orders, ordered), (reported, reports)) = (mpsc::channel(), mpsc::channel());
        let harness =
            Harness { control: control.clone(), orders: Mutex::new(ordered), reports: reported };
        let builder = thread::Builder::new().name("gpu-debug".to_owned()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, move || {
            harness.wait();
            work(&harness)
        });
        let thread = thread.map_err(|error| format!("a thread did not start: {error}"))?;
        Ok(Self { control, picture: None, orders, reports, thread })
    }

    /// Runs on from the event after the present one.
    pub fn advance(
        &mut self,
        debuggee: &Debuggee<'_>,
        seeker: Box<dyn Seeker>,
        leash: Leash,
    ) -> (Box<dyn Seeker>, Halt) {
        let control = &self.control;
        if control.time().tick >= leash.limit {
            return (seeker, Halt::Limit);
        }
        for (pc, armed) in control.armed.iter().enumerate() {
            armed.store(seeker.wants(debuggee, pc), Relaxed);
        }
        let accesses = |pc: Pc| debuggee.program.region_at(pc).is_some();
        let announces =
            (0..control.armed.len()).any(|pc| accesses(pc) && seeker.wants(debuggee, pc));
        control.announces_accesses.store(announces, Relaxed);
        control.limit.store(leash.limit, Relaxed);
        control.is_alert.store(leash.is_alert, Relaxed);
        *lock(&control.seeker) = Some(seeker);
        let report = self.orders.send(()).ok().and_then(|()| self.reports.recv().ok());
        let (halt, picture) = report.unzip();
        self.picture = picture;
        let seeker = lock(&control.seeker).take().expect("the run only borrows the seeker");
        (seeker, halt.unwrap_or(Halt::End))
    }

    /// Lets it run to its end.
    pub fn finish(self) -> Result<(), Error> {
        self.control.is_released.store(true, Relaxed);
        drop(self.orders);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn cancel(self) {
        self.control.is_cancelled.store(true, Relaxed);
        // Its error says only that it was cancelled, or repeats that of the first run.
        let _ = self.finish();
    }
}

impl Harness {
    /// Until the debugger lets the run go on, or has gone.
    fn wait(&self) {
        if lock(&self.orders).recv().is_err() {
            self.control.is_released.store(true, Relaxed);
        }
    }

    pub fn observer<'a>(
        &'a self,
        debuggee: &'a Debuggee<'a>,
        launch: &'a Launch<'a>,
    ) -> impl Observer + 'a {
        Runner { harness: self, control: &self.control, debuggee, launch }
    }
}

#[derive(Clone, Copy)]
struct Runner<'a> {
    harness: &'a Harness,
    control: &'a Control,
    debuggee: &'a Debuggee<'a>,
    /// That of this run, which may have copies of the buffers.
    launch: &'a Launch<'a>,
}

struct BlockRunner<'a> {
    runner: Runner<'a>,
    block: Block,
    /// Its latest event, unless it has finished.
    latest: Option<Tick>,
}

impl Observer for Runner<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockRunner { runner: *self, block: Block::EMPTY, latest: None })
    }

    fn omits(&self, block: usize) -> bool {
        self.control.is_cancelled.load(Relaxed) || self.control.usher.omits(block)
    }

    fn inbox(&self) -> Option<Arc<Inbox>> {
        Some(self.control.inbox.clone())
    }
}

impl BlockRunner<'_> {
    #[inline]
    fn happen(&mut self, instruction: &Instruction<'_>, transfer: Option<&Transfer<'_>>) {
        let control = self.runner.control;
        let tick = control.clock.load(Relaxed) + 1;
        control.clock.store(tick, Relaxed);
        control.block.store(self.block.number, Relaxed);
        self.latest = Some(tick);
        if control.armed[instruction.pc].load(Relaxed)
            || tick >= control.limit.load(Relaxed)
            || control.inbox.is_filled()
            || ATTENTION.load(Relaxed)
        {
            self.consider(tick, instruction, transfer);
        }
    }

    fn view<'v>(&'v self, instruction: &'v Instruction<'_>) -> View<'v> {
        let Runner { control, debuggee, launch, .. } = self.runner;
        View::of(debuggee, launch.arguments, &self.block, instruction, control.time().tick)
    }

    #[inline(never)]
    fn announce_access(&self, instruction: &Instruction<'_>) {
        if let Some(seeker) = lock(&self.runner.control.seeker).as_mut() {
            seeker.before_access(&self.view(instruction));
        }
    }

    #[inline(never)]
    fn consider(&self, tick: Tick, instruction: &Instruction<'_>, transfer: Option<&Transfer<'_>>) {
        let Runner { harness, control, launch, .. } = self.runner;
        if control.is_released.load(Relaxed) {
            return;
        }
        let (view, pc) = (self.view(instruction), instruction.pc);
        let is_alert = control.is_alert.load(Relaxed);
        let has_found = control.inbox.is_filled() && control.collect_findings();
        let is_sought = control.armed[pc].load(Relaxed)
            && lock(&control.seeker).as_mut().is_some_and(|it| it.stops_at(&view, transfer));
        let halt = if is_sought {
            Halt::Sought
        } else if has_found && is_alert {
            Halt::Finding
        } else if tick >= control.limit.load(Relaxed) {
            Halt::Limit
        } else if is_alert && ATTENTION.load(Relaxed) {
            Halt::Attention
        } else {
            return;
        };
        launch.delay.during(|| {
            // If the debugger has gone, the wait ends at once.
            let _ = harness.reports.send((halt, Picture::of(&view, instruction)));
            harness.wait();
        });
    }

    fn abandon(&mut self) {
        if let Some(tick) = self.latest.take() {
            lock(&self.runner.control.notes).unfinished.insert(self.block.number, tick);
        }
    }
}

impl Watcher for BlockRunner<'_> {
    fn start(&mut self, block: usize) -> bool {
        self.abandon();
        let Runner { control, debuggee, .. } = self.runner;
        if control.is_released.load(Relaxed) && !control.is_cancelled.load(Relaxed) {
            return false;
        }
        let is_quiet = control.live.fetch_add(1, Relaxed) == 0 && !control.has_spun.load(Relaxed);
        control.usher.admit(block, control.time().tick, is_quiet);
        self.block.start(debuggee, block);
        true
    }

    fn needs_every_step(&self, _: usize) -> bool {
        self.runner.control.announces_accesses.load(Relaxed)
    }

    fn execute(&mut self, instruction: &Instruction<'_>) {
        let Runner { control, debuggee, .. } = self.runner;
        if instruction.has_spun() {
            control.has_spun.store(true, Relaxed);
        }
        let is_armed = control.armed[instruction.pc].load(Relaxed);
        if is_armed && debuggee.region_at(instruction.pc).is_some() {
            self.announce_access(instruction);
        }
        let warp = &mut self.block.warps[instruction.warp];
        match &instruction.step.action {
            &Action::Do(Stmt::Step {
                event: Event::Holds { region, offset }, ref values, ..
            }) => {
                warp.keep(debuggee, instruction);
                if !is_armed {
                    return self.happen(instruction, None);
                }
                let (offsets, stored) = (&[offset as u64; 32], instruction.lanes);
                let width = values.len() * debuggee.kernel.ty(values[0]).bytes();
                self.happen(
                    instruction,
                    Some(&Transfer { region, offsets, width, stored, trace: None }),
                );
            }
            Action::Do(Stmt::Step { .. } | Stmt::Barrier { .. } | Stmt::Warp { .. })
            | Action::Do(Stmt::Fault { .. } | Stmt::Unit(_))
            | Action::Return
            | Action::End => {
                warp.track(debuggee, instruction);
                self.happen(instruction, None);
            }
            _ => {}
        }
    }

    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        self.happen(instruction, Some(transfer));
    }

    fn meet(&mut self, meeting: &Meeting<'_>) {
        self.block.warps[meeting.warp].at_meeting &= !meeting.lanes;
    }

    fn barrier(&mut self, _: Pc) {
        self.block.pass_barrier();
    }

    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        let control = self.runner.control;
        if finished && self.latest.take().is_some() {
            control.live.fetch_sub(1, Relaxed);
        }
        match control.is_cancelled.load(Relaxed) {
            true => Err(Error::new(ErrorKind::Internal, "the debugger has cancelled a replay")),
            false => Ok(()),
        }
    }
}

impl Drop for BlockRunner<'_> {
    fn drop(&mut self) {
        self.abandon();
    }
}
