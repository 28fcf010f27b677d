//! Runs work in order: at once on the simulator, or through a stream of the driver.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Place, Storage, real, simulated};
use crate::backend::cuda;
use crate::error::Error;
use crate::host::invalid;
use crate::ir::{Kernel, Location};
use crate::launch::Output;
use crate::tools::check::Effect;
use crate::tools::profile::{Profile, Ticket};

#[derive(Debug)]
pub enum Work {
    Simulate(Box<simulated::Launch>),
    Launch(real::Launch),
    Copy {
        to: Place,
        from: Place,
        bytes: usize,
    },
    Write {
        to: Place,
        bytes: Vec<u8>,
    },
    Fill {
        to: Place,
        element: Vec<u8>,
        count: usize,
    },
    /// Work for the timeline; with `None`, only a moment.
    Timed(Option<Box<Work>>, Timer),
}

impl Work {
    pub(in crate::host) fn timed(self, timer: Option<Timer>) -> Self {
        match timer {
            Some(timer) => Self::Timed(Some(self.into()), timer),
            None => self,
        }
    }
}

/// Tells an executor to time some work.
#[derive(Clone, Debug)]
pub struct Timer {
    pub(in crate::host) ticket: Arc<Ticket>,
    pub(in crate::host) clock: Clock,
}

#[derive(Clone, Debug)]
pub(in crate::host) enum Clock {
    /// The work runs on a card, whose times count from this stamp.
    Card(Arc<Stamp>),
    /// Its time is estimated: this long, unless it is a launch and has a profile.
    Estimate(Duration),
}

/// The bytes of an allocation that work touched in one way, sorted and disjoint.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    pub effect: Effect,
    pub bytes: Vec<Range<usize>>,
    /// The first of a kernel's accesses of this kind.
    pub place: Option<Location>,
}

/// What is left of work that has ended.
#[derive(Debug, Default)]
pub struct Outcome {
    pub error: Option<Error>,
    pub printed: Option<(Arc<Kernel>, Output)>,
    /// For a checked launch on a stream, what it did to each parameter.
    pub touched: Vec<(usize, Touch)>,
    /// For a profiled launch, the identity of its kernel and its profile.
    pub profile: Option<(TypeId, Arc<Profile>)>,
}

impl Outcome {
    pub(super) fn of_launch(
        kernel: &Arc<Kernel>,
        output: Output,
        result: Result<(), Error>,
    ) -> Self {
        let printed = (!output.is_empty()).then(|| (kernel.clone(), output));
        Self { printed, ..result.into() }
    }

    /// Prints the kernel's output on this thread.
    pub fn print(self) {
        if let Some((kernel, output)) = self.printed {
            output.flush(&kernel);
        }
    }

    pub fn deliver(mut self) -> Result<(), Error> {
        let error = self.error.take();
        self.print();
        error.map_or(Ok(()), Err)
    }
}

impl From<Result<(), Error>> for Outcome {
    fn from(result: Result<(), Error>) -> Self {
        Self { error: result.err(), ..Self::default() }
    }
}

/// The moment at which an executor reached an event.
#[derive(Debug)]
pub enum Stamp {
    Host(Instant),
    Card(cuda::Event),
}

impl Stamp {
    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        match (self, start) {
            (Self::Host(end), Self::Host(start)) => Ok(end.saturating_duration_since(*start)),
            (Self::Card(end), Self::Card(start)) => end.since(start),
            _ => Err(invalid("one of these events could not be recorded on the GPU")),
        }
    }
}

#[derive(Debug)]
pub struct Executor {
    /// `None` stands for the simulator, where work has ended when it has been started.
    stream: Option<cuda::Stream>,
    /// The timed work that a card has started, with a stamp on each side.
    timed: Vec<(Timer, [Stamp; 2])>,
}

impl Executor {
    pub(super) fn new(stream: Option<cuda::Stream>) -> Self {
        Self { stream, timed: Vec::new() }
    }

    /// Whether work may still be running until [`Self::finish`].
    pub fn runs_ahead(&self) -> bool {
        self.stream.is_some()
    }

    /// `None` for a launch on a card, whose outcome [`Self::finish`] gives.
    pub fn start(&mut self, work: Work) -> Option<Outcome> {
        let result = match (work, &mut self.stream) {
            (Work::Timed(work, timer), _) => return self.start_timed(work, timer),
            (Work::Simulate(launch), _) => return Some(launch.run()),
            (Work::Launch(launch), Some(stream)) => match launch.start(stream) {
                Ok(()) => return None,
                Err(error) => Err(error),
            },
            (Work::Launch(_), None) => {
                unreachable!("a device prepares only its own kind of launch")
            }
            (Work::Fill { element, .. }, _) if element.is_empty() => Ok(()),
            (Work::Fill { to, element, count }, stream) => match (&to.storage, stream) {
                (Storage::Real(_, memory), Some(stream)) => {
                    stream.fill(memory, to.offset, &element, count)
                }
                _ => to.fill(&element, count),
            },
            (Work::Write { to, bytes }, stream) => match (&to.storage, stream) {
                (Storage::Real(_, memory), Some(stream)) => stream.write(memory, to.offset, &bytes),
                _ => to.storage.write(to.offset, &bytes),
            },
            (Work::Copy { to, from, bytes }, _) => self.copy(&to, &from, bytes),
        };
        Some(result.into())
    }

    /// A card that cannot record a stamp has failed, which the work or the next wait reports.
    fn start_timed(&mut self, work: Option<Box<Work>>, timer: Timer) -> Option<Outcome> {
        let before = self.record();
        let outcome = work.map_or(Some(Outcome::default()), |work| self.start(*work));
        match (&outcome, &timer.clock) {
            (Some(Outcome { error: Some(_), .. }), _) => {}
            (Some(Outcome { profile: Some((id, profile)), .. }), _) => {
                timer.ticket.end_with(*id, profile);
            }
            (_, Clock::Estimate(duration)) => timer.ticket.end(None, *duration),
            (_, Clock::Card(_)) => {
                if let (Ok(before), Ok(after)) = (before, self.record()) {
                    self.timed.push((timer, [before, after]));
                }
            }
        }
        outcome
    }

    fn copy(&mut self, to: &Place, from: &Place, bytes: usize) -> Result<(), Error> {
        match (&mut self.stream, &to.storage, &from.storage) {
            (Some(stream), Storage::Real(_, target), Storage::Real(_, source)) => {
                stream.copy(target, to.offset, source, from.offset, bytes)
            }
            (Some(stream), ..) => {
                // The host carries the bytes, so the card must catch up first.
                stream.record()?.synchronize()?;
                to.copy_from(from, bytes)
            }
            (None, ..) => to.copy_from(from, bytes),
        }
    }

    pub fn record(&mut self) -> Result<Stamp, Error> {
        match &mut self.stream {
            Some(stream) => stream.record().map(Stamp::Card),
            None => Ok(Stamp::Host(Instant::now())),
        }
    }

    /// Holds later work back until `stamp`, if the card can do that without the host.
    pub fn wait_on_card(&mut self, stamp: &Stamp) -> bool {
        match (&mut self.stream, stamp) {
            (Some(stream), Stamp::Card(event)) => stream.wait(event).is_ok(),
            _ => false,
        }
    }

    /// Waits for all work, and gives the outcomes that [`Self::start`] did not, in order.
    pub fn finish(&mut self) -> Result<Vec<Outcome>, Error> {
        let Some(stream) = &mut self.stream else { return Ok(Vec::new()) };
        let timed = std::mem::take(&mut self.timed);
        let finished = stream.finish()?.into_iter();
        for (Timer { ticket, clock }, [before, after]) in timed {
            if let Clock::Card(origin) = clock
                && let (Ok(start), Ok(duration)) = (before.since(&origin), after.since(&before))
            {
                ticket.end(Some(start), duration);
            }
        }
        Ok(finished.map(|one| Outcome::of_launch(&one.kernel, one.output, one.result)).collect())
    }

    /// Runs one piece of work to its end.
    pub fn run(mut self, work: Work) -> Result<(), Error> {
        let started = self.start(work);
        started.into_iter().chain(self.finish()?).try_for_each(Outcome::deliver)
    }
}
