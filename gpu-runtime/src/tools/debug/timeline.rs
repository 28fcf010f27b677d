//! Moves through the events of a launch, in both directions.
//!
//! The *lead* is the launch itself: it has the real buffers and the checker, and only goes forwards.
//! What it has passed is seen in a *replay*, which runs on copies. So nothing that the user does
//! changes what the launch writes, prints or reports.

use std::any::Any;
use std::sync::Arc;
use std::thread::Scope;
use std::time::Duration;

use super::Answer;
use super::debuggee::Debuggee;
use super::history::{Copies, History, Started};
use super::run::{Control, Halt, Harness, Leash, Run, Seeker};
use super::view::{Picture, Tick, Time, View};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{self, Pc, Transfer};
use crate::error::{Error, Finding};
use crate::launch::{Limit, Output};
use crate::sync::lock;

pub(super) struct Timeline<'s, 'e> {
    scope: &'s Scope<'s, 'e>,
    pub debuggee: &'e Debuggee<'e>,
    lead: Lead<'s>,
    control: Arc<Control>,
    started: Arc<Started>,
    /// If there is one, the present is where it is.
    replay: Option<Run<'s>>,
    initial: Answer<Copies>,
    history: Option<Arc<History>>,
}

enum Lead<'s> {
    Running(Box<Run<'s>>),
    Ended(Result<(), Error>),
}

/// Lets a run go to its limit.
struct Nothing;

impl Seeker for Nothing {
    fn wants(&self, _: &Debuggee<'_>, _: Pc) -> bool {
        false
    }

    fn stops_at(&mut self, _: &View<'_>, _: Option<&Transfer<'_>>) -> bool {
        false
    }
}

impl<'s, 'e> Timeline<'s, 'e> {
    /// `lead` runs the launch.
    pub fn new(
        scope: &'s Scope<'s, 'e>,
        debuggee: &'e Debuggee<'e>,
        lead: impl FnOnce(&Harness) -> Result<(), Error> + Send + 's,
    ) -> Answer<Self> {
        let (initial, started) =
            (Copies::of(debuggee, debuggee.launch.arguments), Arc::new(Started::default()));
        let lead = Run::new(scope, (debuggee.program.steps.len(), 0), started.clone(), lead)?;
        let (control, lead) = (lead.control.clone(), Lead::Running(lead.into()));
        Ok(Self { scope, debuggee, lead, control, started, replay: None, initial, history: None })
    }

    /// The latest event that the lead has had.
    pub fn frontier(&self) -> Time {
        self.control.time()
    }

    pub fn now(&self) -> Time {
        self.replay.as_ref().map_or(&self.control, |replay| &replay.control).time()
    }

    /// `None` before the first event and after the last.
    pub fn picture(&self) -> Option<&Picture> {
        match (&self.replay, &self.lead) {
            (Some(replay), _) => replay.picture.as_ref(),
            (None, Lead::Running(lead)) => lead.picture.as_ref(),
            (None, Lead::Ended(_)) => None,
        }
    }

    pub fn view(&self) -> Answer<View<'_>> {
        let history = self.history.as_ref().filter(|_| self.replay.is_some());
        let arguments = history.map_or(self.debuggee.launch.arguments, |it| &it.scratch.arguments);
        let picture = self.picture().ok_or("the launch has ended")?;
        Ok(picture.view(self.debuggee, arguments))
    }

    /// All findings and faults that the lead has come to, each with the event that showed it.
    pub fn findings(&self) -> Vec<(Time, Finding)> {
        lock(&self.control.notes).findings.clone()
    }

    pub fn is_end(&self, time: Time) -> bool {
        matches!(self.lead, Lead::Ended(_)) && time == self.frontier()
    }

    /// Whether a block has failed right after this event.
    pub fn is_last_of_block(&self, time: Time) -> bool {
        lock(&self.control.notes).unfinished.get(&time.block) == Some(&time.tick)
    }

    /// Goes forwards, and shows the seeker each event after the present one.
    pub fn advance<S: Seeker>(&mut self, seeker: S, leash: Leash) -> (S, Halt) {
        let (seeker, halt) = self.advance_boxed(Box::new(seeker), leash);
        let seeker: Box<dyn Any> = seeker;
        (*seeker.downcast().expect("a run gives back the seeker that it got"), halt)
    }

    fn advance_boxed(
        &mut self,
        mut seeker: Box<dyn Seeker>,
        leash: Leash,
    ) -> (Box<dyn Seeker>, Halt) {
        let (frontier, mut halt) = (self.frontier().tick, Halt::End);
        if let Some(replay) = &mut self.replay {
            let limit = leash.limit.min(frontier);
            (seeker, halt) = replay.advance(self.debuggee, seeker, Leash { limit, ..leash });
            if halt != Halt::Limit || leash.limit <= frontier {
                return (seeker, halt);
            }
            halt = Halt::End;
        }
        if let Lead::Running(lead) = &mut self.lead {
            self.replay.take().into_iter().for_each(Run::cancel);
            (seeker, halt) = lead.advance(self.debuggee, seeker, leash);
            if halt == Halt::End {
                self.end_lead();
            }
        }
        (seeker, halt)
    }

    /// Faults come to light only now.
    fn end_lead(&mut self) {
        let result = match std::mem::replace(&mut self.lead, Lead::Ended(Ok(()))) {
            Lead::Running(lead) => lead.finish(),
            Lead::Ended(result) => result,
        };
        self.control.collect_findings();
        let notes = &mut *lock(&self.control.notes);
        for finding in result.as_ref().err().map_or(&[][..], Error::findings) {
            if !notes.findings.iter().any(|(_, known)| known.is_same_bug(finding)) {
                let block = finding.places().first().and_then(|place| place.block());
                let block = block.map(|at| self.debuggee.launch.grid.linear(at));
                let last = |block| Some(Time { tick: *notes.unfinished.get(&block)?, block });
                let time = block.and_then(last).unwrap_or(self.control.time());
                notes.findings.push((time, finding.clone()));
            }
        }
        self.lead = Lead::Ended(result);
    }

    /// Goes back to before all events of a block, or with `None` to before the launch. Gives the tick
    /// that it is at then.
    pub fn rewind(&mut self, block: Option<usize>) -> Answer<Tick> {
        let (debuggee, initial) = (self.debuggee, self.initial.as_ref().map_err(String::clone)?);
        let history = match &self.history {
            Some(history) => history.clone(),
            None => self.history.insert(History::new(debuggee, initial)?.into()).clone(),
        };
        self.replay.take().into_iter().for_each(Run::cancel);
        if block.is_some_and(|block| !self.started.contains(block)) {
            return Ok(self.frontier().tick);
        }
        let (usher, tick) = history.restore(initial, block);
        self.want_checkpoint(block);
        let replay = move |harness: &Harness| {
            // The lead has been through all that a replay gets to, so it needs no limit.
            let launch = Launch {
                arguments: &history.scratch.arguments,
                limit: Limit::WallClock(Duration::MAX),
                delay: Default::default(),
                output: &Output::default(),
                ..*debuggee.launch
            };
            let observer = harness.observer(debuggee, &launch);
            interpreter::observe(debuggee.program, &launch, debuggee.schedule, &[&observer])
        };
        let start = (debuggee.program.steps.len(), tick);
        self.replay = Some(Run::new(self.scope, start, Arc::new(usher), replay)?);
        Ok(tick)
    }

    fn want_checkpoint(&self, block: Option<usize>) {
        let Debuggee { launch, kernel, program, schedule, .. } = self.debuggee;
        // Otherwise the scheduler has a state that spans blocks.
        let is_possible =
            kernel.grid_barrier().is_none() && (schedule.seed.is_none() || !program.has_atomics());
        if let Some(history) = self.history.as_ref().filter(|_| is_possible) {
            *lock(&history.wanted) = block.map(|it| launch.block_of(launch.cluster_of(it).0, 0));
        }
    }

    /// Goes to an event that the lead has had.
    pub fn go_to(&mut self, time: Time) -> Answer {
        if time == self.frontier() && matches!(self.lead, Lead::Running(_)) {
            self.replay.take().into_iter().for_each(Run::cancel);
            return Ok(());
        }
        if self.now().tick > time.tick || self.picture().is_none() {
            self.rewind(Some(time.block))?;
        }
        self.want_checkpoint(Some(time.block));
        self.advance(Nothing, Leash { limit: time.tick, is_alert: false });
        self.view().map(drop)
    }

    /// Lets the launch run to its end.
    pub fn finish(self) -> Result<(), Error> {
        self.replay.into_iter().for_each(Run::cancel);
        match self.lead {
            Lead::Running(lead) => lead.finish(),
            Lead::Ended(result) => result,
        }
    }
}
