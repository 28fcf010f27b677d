//! Which round of each loop a thread is in, so that threads can be compared in the same one.

use super::Answer;
use super::debuggee::{Actor, Debuggee};
use super::run::Seeker;
use super::session::Session;
use super::view::View;
use crate::backend::interpreter::{Pc, Transfer};
use crate::ir::Event;

/// How far one thread has come in the loops around a step. It only ever grows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Iteration {
    /// A step that each round runs, for each loop from the outermost, and then the step itself. With
    /// each, how often the thread has run it since it ran one that is earlier in this list.
    counts: Vec<(Pc, usize)>,
}

impl Iteration {
    /// That of a thread which has not started.
    pub fn before(debuggee: &Debuggee<'_>, pc: Pc) -> Self {
        let is_statement =
            |step| matches!(debuggee.event(step), Some(Event::Line { .. } | Event::Statement));
        let mut heads = debuggee.program.loop_heads(pc, is_statement);
        if !heads.contains(&pc) {
            heads.push(pc);
        }
        Self { counts: heads.into_iter().map(|head| (head, 0)).collect() }
    }

    pub fn depends_on(&self, pc: Pc) -> bool {
        self.counts.iter().any(|&(head, _)| head == pc)
    }

    /// The thread runs a step.
    pub fn pass(&mut self, pc: Pc) {
        let Some(depth) = self.counts.iter().position(|&(head, _)| head == pc) else { return };
        self.counts[depth].1 += 1;
        for (_, count) in &mut self.counts[depth + 1..] {
            *count = 0;
        }
    }
}

struct Counter {
    actor: Actor,
    iteration: Iteration,
}

impl Seeker for Counter {
    fn wants(&self, _: &Debuggee<'_>, pc: Pc) -> bool {
        self.iteration.depends_on(pc)
    }

    fn stops_at(&mut self, view: &View<'_>, _: Option<&Transfer<'_>>) -> bool {
        if view.involves(self.actor) {
            self.iteration.pass(view.now.pc);
        }
        false
    }
}

impl Session<'_, '_, '_> {
    /// That of a thread of the running block which is at `pc`. It leaves the timeline where it was.
    pub fn iteration(&mut self, actor: Actor, pc: Pc) -> Answer<Iteration> {
        let mut iteration = Iteration::before(self.debuggee, pc);
        if self.debuggee.program.loop_heads(pc, |_| true).is_empty() {
            iteration.pass(pc);
            return Ok(iteration);
        }
        let now = self.timeline.now();
        Ok(self.replay(Counter { actor, iteration }, Some(now.block), now.tick)?.0.iteration)
    }
}
