//! Starts a stream's jobs, and finds out that they have ended.
//!
//! On the simulator the stream's thread does each job. A card runs ahead, so the thread that queues
//! a job hands it over itself, and a thread that waits for one waits for the card. That leaves to
//! the stream's thread the jobs that need the host, those behind them, and what nobody waits for.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::job::{Action, Job, Use};
use crate::backend::cuda;
use crate::error::{Error, ErrorKind};
use crate::host::dispatch::{Executor, Outcome, Stamp, Timer, Work};
use crate::host::order::{self, Finisher, Label, Origin, Point, Timeline};
use crate::sync::lock;

/// How long a card may have work that nobody waits for before the stream's thread does.
const PAUSE: Duration = Duration::from_millis(1);

pub(super) struct Worker {
    timeline: Arc<Timeline>,
    runs_ahead: bool,
    messages: Sender<Message>,
    /// The jobs that have been sent to the stream's thread, and not yet started.
    backlog: AtomicUsize,
    state: Mutex<State>,
    /// Held by the one thread that waits for the card.
    finishing: Mutex<()>,
}

struct State {
    executor: Executor,
    /// The jobs that nobody has begun to wait for, in order.
    started: Vec<Started>,
    /// The stream's thread will look at them within a pause.
    is_watched: bool,
    /// There have been some since it last looked. It then stays awake, since waking it takes longer
    /// than a launch.
    is_in_use: bool,
}

struct Started {
    number: u64,
    origin: Origin,
    /// Of a CUDA graph.
    nodes: Option<Arc<[Label]>>,
    _uses: Vec<Use>,
}

#[allow(clippy::large_enum_variant, reason = "nearly every message is a job")]
pub(super) enum Message {
    Job(Job),
    Look,
    /// With whether the host will come for the faults that are left.
    Close {
        is_collected: bool,
    },
}

impl Worker {
    /// A thread is to call [`Self::serve`] with the receiver.
    pub fn new(executor: Executor, timeline: Arc<Timeline>) -> (Arc<Self>, Receiver<Message>) {
        let (runs_ahead, (messages, receiver)) = (executor.runs_ahead(), mpsc::channel());
        let state = Mutex::new(State {
            executor,
            started: Vec::new(),
            is_watched: false,
            is_in_use: false,
        });
        let (backlog, finishing) = Default::default();
        let worker = Arc::new(Self { timeline, runs_ahead, messages, backlog, state, finishing });
        if runs_ahead {
            worker.timeline.finisher.get_or_init(|| Arc::downgrade(&worker) as _);
        }
        (worker, receiver)
    }

    /// The stream's thread catches every panic, so it receives until it is closed.
    pub fn send(&self, message: Message) {
        let _ = self.messages.send(message);
    }

    /// Whether a card has been given every job so far.
    pub fn is_handed_over(&self) -> bool {
        self.runs_ahead && self.backlog.load(SeqCst) == 0
    }

    /// Lends the card's stream. `None` on the simulator.
    pub fn on_card<T>(&self, work: impl FnOnce(&mut cuda::Stream) -> T) -> Option<T> {
        self.runs_ahead.then(|| lock(&self.state).executor.stream.as_mut().map(work))?
    }

    /// Jobs come one at a time, in order.
    pub fn take(&self, job: Job) {
        if !self.is_handed_over() || !job.action.is_asynchronous() {
            self.backlog.fetch_add(1, SeqCst);
            return self.send(Message::Job(job));
        }
        self.start(job);
        let mut state = lock(&self.state);
        state.is_in_use = true;
        if !mem::replace(&mut state.is_watched, true) {
            self.send(Message::Look);
        }
    }

    pub fn serve(&self, messages: &Receiver<Message>) {
        self.timeline.adopt();
        let is_collected = loop {
            let oldest = self.watch();
            let message = match oldest {
                Some(_) => messages.recv_timeout(PAUSE).ok(),
                None => messages.recv().ok(),
            };
            match message {
                Some(Message::Job(job)) => self.do_job(job),
                Some(Message::Look) if self.timeline.is_awaited(u64::MAX) => self.finish(),
                Some(Message::Look) => {}
                Some(Message::Close { is_collected }) => break is_collected,
                None => self.finish_until(oldest.unwrap_or_default()),
            }
        };
        self.finish();
        Timeline::abandon();
        if !is_collected {
            // These belong to a stream that its own callback dropped.
            if let Err(fault) = order::combine(self.timeline.take_faults(u64::MAX)) {
                eprintln!("{}", unseen(&fault));
            }
            self.timeline.print_until(u64::MAX);
        }
    }

    /// The first job that nobody waits for, or 0. `None` if the stream's thread can sleep.
    fn watch(&self) -> Option<u64> {
        let mut state = lock(&self.state);
        state.is_watched = mem::take(&mut state.is_in_use) || !state.started.is_empty();
        state.is_watched.then(|| state.started.first().map_or(0, |job| job.number))
    }

    fn do_job(&self, job: Job) {
        let (number, needs_host) = (job.point.own.job, !job.action.is_asynchronous());
        // Others may be waiting for what has been started, so settle that before blocking.
        if needs_host {
            self.finish();
        }
        self.start(job);
        self.backlog.fetch_sub(1, SeqCst);
        if needs_host || !self.runs_ahead || self.timeline.is_awaited(number) {
            self.finish();
        }
    }

    fn start(&self, Job { point, origin, action, uses, timer }: Job) {
        let number = point.own.job;
        let is_callback = matches!(action, Action::Callback(_));
        let kind = if is_callback { ErrorKind::Panic } else { ErrorKind::Internal };
        let nodes = if let Action::Replay(_, nodes) = &action { Some(nodes.clone()) } else { None };
        uses.iter().for_each(Use::yield_to_rivals);
        // A card's work and its entry here must be in one batch.
        let mut state = action.is_asynchronous().then(|| lock(&self.state));
        let outcome = contain(kind, origin, || match &mut state {
            Some(state) => self.execute(&mut state.executor, action, timer, number),
            None => self.run_on_host(&point, origin, action, timer),
        });
        let mut outcome = outcome.unwrap_or_else(|error| Err(error).into());
        // A race comes first: it may be the cause of the kernel's own fault.
        let races = uses.iter().filter_map(|it| it.end(&point, origin, &mut outcome.touched));
        self.timeline.leave(number, order::combine(races).into());
        self.leave(number, origin, outcome);
        let mut state = state.unwrap_or_else(|| lock(&self.state));
        state.started.push(Started { number, origin, nodes, _uses: uses });
    }

    fn execute(
        &self,
        executor: &mut Executor,
        action: Action,
        timer: Option<Timer>,
        number: u64,
    ) -> Outcome {
        match action {
            Action::Work(work) | Action::Replay(work, _) => {
                if let Work::Simulate(_) = work {
                    executor.kept_bytes = self.timeline.kept_bytes();
                }
                executor.start(&work, timer, number)
            }
            Action::Mark => executor.start(&Work::Nothing, timer, number),
            Action::Record(stamp) => {
                let recorded = executor.record();
                let outcome = recorded.as_ref().map(drop).map_err(Error::clone).into();
                stamp.get_or_init(|| recorded.unwrap_or_else(|_| Stamp::Host(Instant::now())));
                outcome
            }
            Action::Wait(point, stamp) => {
                let on_card = stamp.and_then(|stamp| executor.wait_on_card(stamp.get()?));
                if on_card.is_none() {
                    // The simulator waits for a card's event.
                    point.block();
                }
                on_card.unwrap_or(Ok(())).into()
            }
            Action::Callback(_) => unreachable!("a callback runs without the executor"),
        }
    }

    /// All earlier jobs have ended.
    fn run_on_host(
        &self,
        point: &Point,
        origin: Origin,
        action: Action,
        timer: Option<Timer>,
    ) -> Outcome {
        let number = point.own.job;
        match action {
            Action::Callback(function) => {
                // Printing runs the user's code too, whose panic must not take the function with it.
                let reached = contain(ErrorKind::Panic, origin, || point.predecessors().reach());
                self.leave(number, origin, reached.flatten().into());
                let stopwatch = lock(&self.state).executor.start_timer(timer);
                function(point);
                lock(&self.state).executor.stop_timer(stopwatch, &Outcome::default());
                Outcome::default()
            }
            Action::Wait(point, _) => {
                point.block();
                Outcome::default()
            }
            action => self.execute(&mut lock(&self.state).executor, action, timer, number),
        }
    }

    fn finish(&self) {
        self.finish_if(|_| true);
    }

    /// Waits for all that has been started, and lets its buffers go before anyone wakes.
    fn finish_if(&self, is_needed: impl Fn(&[Started]) -> bool) {
        let _finishing = lock(&self.finishing);
        let mut state = lock(&self.state);
        let Some(&Started { number: last, origin, .. }) =
            state.started.last().filter(|_| is_needed(&state.started))
        else {
            return;
        };
        let (started, batch) = (mem::take(&mut state.started), state.executor.cut());
        drop(state);
        match batch.finish() {
            Ok(outcomes) => {
                for (number, outcome) in outcomes {
                    let at = started.partition_point(|job| job.number < number);
                    self.leave(number, started[at].origin_of(outcome.node), outcome);
                }
            }
            Err(error) => {
                // Nothing tells which job the card failed in, so trust none that it was running.
                let note = format!("at or before {origin}");
                self.timeline.leave(self.timeline.next_to_end(), Err(error.note(note)).into());
            }
        }
        drop(started);
        self.timeline.advance(last);
    }

    fn leave(&self, number: u64, origin: Origin, mut outcome: Outcome) {
        outcome.error = outcome.error.map(|error| {
            error.note_each(&format!("in {origin}"), |_| true).queued_at(origin.label.caller)
        });
        self.timeline.leave(number, outcome);
    }
}

impl Finisher for Worker {
    fn finish_until(&self, job: u64) {
        let has_job = |started: &[Started]| {
            started
                .first()
                .zip(started.last())
                .is_some_and(|(a, z)| (a.number..=z.number).contains(&job))
        };
        // The first look keeps this thread from waiting behind one that waits for later jobs.
        let is_started = has_job(&lock(&self.state).started);
        if is_started {
            self.finish_if(has_job);
        }
    }

    fn hurry(&self) {
        self.send(Message::Look);
    }
}

impl Started {
    fn origin_of(&self, node: Option<usize>) -> Origin {
        match node.zip(self.nodes.as_ref()) {
            Some((node, labels)) => Origin {
                label: labels[node],
                node: Some((node, self.origin.label.caller)),
                ..self.origin
            },
            None => self.origin,
        }
    }
}

/// Runs part of a job, and turns its panic into an error.
fn contain<T>(kind: ErrorKind, origin: Origin, part: impl FnOnce() -> T) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(part)).map_err(|payload| {
        let error =
            Error::new(kind, format!("panic in {}: {}", origin.label.what, message(&*payload)));
        let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) else {
            return error;
        };
        let note = format!("dropping the panic's payload panicked too: {}", message(&*second));
        // Dropping this one could panic in turn, without end.
        mem::forget(second);
        error.note(note)
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}

pub(super) fn unseen(fault: &Error) -> String {
    format!("a stream was dropped with a fault that `synchronize()` would have returned:\n{fault}")
}
