//! Motions that look for their goal first: backwards, to another thread, and to a write.

use super::Answer;
use super::debuggee::{Actor, Debuggee};
use super::expression::Expression;
use super::hunt::{Aim, Hit, Reason};
use super::iteration::Iteration;
use super::run::{Leash, Seeker};
use super::session::{Motion, Session};
use super::value::Style;
use super::view::{Tick, Time, View};
use crate::backend::interpreter::{Pc, Transfer};
use crate::ir::Event;

/// What a search makes of an event.
pub(super) enum Verdict {
    Pass,
    /// It will do for this thread, unless a later one does.
    Note(usize),
    Take(usize),
    GiveUp,
}

type Judge = dyn FnMut(&View<'_>, Option<&Transfer<'_>>) -> Verdict + Send;

pub(super) struct Search {
    /// For each step.
    wanted: Vec<bool>,
    judge: Box<Judge>,
    pub found: Option<(Time, usize)>,
}

pub(super) const UNLEASHED: Leash = Leash { limit: Tick::MAX, is_alert: false };

impl Search {
    pub fn new(
        debuggee: &Debuggee<'_>,
        wants: impl Fn(Pc) -> bool,
        judge: impl FnMut(&View<'_>, Option<&Transfer<'_>>) -> Verdict + Send + 'static,
    ) -> Self {
        let wanted = (0..debuggee.program.steps.len()).map(wants).collect();
        Self { wanted, judge: Box::new(judge), found: None }
    }

    fn has_found(&self) -> bool {
        self.found.is_some()
    }
}

impl Seeker for Search {
    fn wants(&self, _: &Debuggee<'_>, pc: Pc) -> bool {
        self.wanted[pc]
    }

    fn stops_at(&mut self, view: &View<'_>, transfer: Option<&Transfer<'_>>) -> bool {
        let verdict = (self.judge)(view, transfer);
        if let Verdict::Note(thread) | Verdict::Take(thread) = verdict {
            self.found = Some((view.time(), thread));
        }
        matches!(verdict, Verdict::Take(_) | Verdict::GiveUp)
    }
}

/// How far a step backwards goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Back {
    Step,
    Next,
    /// To the line that made the selected call.
    Finish,
}

impl Session<'_, '_, '_> {
    /// Shows a seeker the events of a block up to `limit`, among others. Gives the tick before the
    /// first that it has seen.
    pub fn replay<S: Seeker>(
        &mut self,
        seeker: S,
        block: Option<usize>,
        limit: Tick,
    ) -> Answer<(S, Tick)> {
        let start = self.timeline.rewind(block)?;
        Ok((self.timeline.advance(seeker, Leash { limit, is_alert: false }).0, start))
    }

    /// Shows it the events up to `limit`: those since the start of the present block, and the earlier
    /// ones only if it has found nothing there.
    fn look_back<S: Seeker>(
        &mut self,
        seeker: S,
        limit: Tick,
        has_found: impl Fn(&S) -> bool,
    ) -> Answer<S> {
        let (seeker, start) = self.replay(seeker, Some(self.timeline.now().block), limit)?;
        if has_found(&seeker) || start == 0 {
            return Ok(seeker);
        }
        Ok(self.replay(seeker, None, start)?.0)
    }

    /// Goes to what a search has found, or else back to `origin` with an error.
    fn arrive(&mut self, search: &Search, origin: Time, missing: String) -> Answer<usize> {
        self.timeline.go_to(search.found.map_or(origin, |(time, _)| time))?;
        search.found.map(|(_, thread)| thread).ok_or(missing)
    }

    pub fn step_back(&mut self, back: Back) -> Motion {
        let (debuggee, view, focus) = (self.debuggee, self.view()?, self.focus());
        let (now, depth) = (view.time(), self.frames()?.len());
        let is_at_start = view.is_active(focus.thread)
            && self.frame == 0
            && matches!(debuggee.event(view.now.pc), Some(Event::Line { enters: true, .. }));
        let deepest = match back {
            Back::Step => usize::MAX,
            Back::Next if !is_at_start => depth,
            Back::Finish if depth < 2 => return Err("the kernel has no caller".to_owned()),
            Back::Next | Back::Finish => depth.saturating_sub(1),
        };
        let search = Search::new(
            debuggee,
            |pc| debuggee.is_line(pc),
            move |view, _| match view.involves(focus) && view.frames(focus.thread).len() <= deepest
            {
                true => Verdict::Note(focus.thread),
                false => Verdict::Pass,
            },
        );
        let (search, _) = self.replay(search, Some(focus.block), now.tick - 1)?;
        let thread = self.arrive(&search, now, "the thread has run no earlier line".to_owned())?;
        self.here(thread, Reason::Step, "")
    }

    pub fn continue_back(&mut self) -> Motion {
        let mut hunt = self.hunt(Aim::Breakpoints);
        hunt.looks_back = true;
        let limit = self.timeline.now().tick - 1;
        let Some(hit) = self.look_back(hunt, limit, |hunt| hunt.hit.is_some())?.hit else {
            self.timeline.go_to(self.entry)?;
            self.is_before_line = true;
            let view = self.view()?;
            return self.here(
                view.first_of(view.now.lanes),
                Reason::Entry,
                "The launch starts here.",
            );
        };
        self.timeline.go_to(hit.time)?;
        Ok(Some(hit))
    }

    /// To the last write so far. If there has been none, to the last of the whole launch.
    pub fn go_to_writer(&mut self, expression: &Expression) -> Motion {
        let (debuggee, now, spot) = (self.debuggee, self.timeline.now(), self.spot(expression)?);
        let (owner, watched, text) = (spot.block, spot.clone(), &expression.text);
        let judge = move |view: &View<'_>, transfer: Option<&Transfer<'_>>| {
            match transfer.map_or(0, |it| watched.touched_by(view, it) & it.stored) {
                0 if owner == Some(view.block.number) && view.block.has_finished() => {
                    Verdict::GiveUp
                }
                0 => Verdict::Pass,
                // Lanes write in rising order.
                lanes => Verdict::Note(view.first_of(1 << lanes.ilog2())),
            }
        };
        let wants = |pc| spot.may_be_touched_at(debuggee, pc) || debuggee.ends_thread(pc);
        let search = Search::new(debuggee, wants, judge);
        let mut search =
            self.look_back(search, now.tick, |it| it.has_found() || owner.is_some())?;
        let is_past = search.has_found();
        if !is_past {
            self.timeline.go_to(now)?;
            search = self.timeline.advance(search, UNLEASHED).0;
        }
        let thread =
            self.arrive(&search, now, format!("no thread of this launch writes `{text}`"))?;
        let view = self.view()?;
        let object = debuggee.region_at(view.now.pc).and_then(|it| spot.seen_through(&view, it));
        let value = object.map(|it| view.reading(thread, |reader| reader.text(&it, Style::BRIEF)));
        let value = value.unwrap_or_default();
        let news = match is_past {
            true => format!("The last write of `{text}` has made it {value}"),
            false => format!(
                "Nothing had written `{text}` yet. The launch's last write makes it {value}"
            ),
        };
        self.here(thread, Reason::Watchpoint, news)
    }

    /// One that is under way in this block is shown where it is. For any other, time moves to when it
    /// is where the thread in focus is now, or else to its first line.
    pub fn go_to_thread(&mut self, actor: Actor) -> Motion {
        let (debuggee, view) = (self.debuggee, self.view()?);
        let (now, Actor { block, thread }) = (view.time(), actor);
        let is_under_way = view.block.position(thread).is_some() && !view.block.is_finished(thread);
        if block == now.block && (is_under_way || view.is_active(thread)) {
            return self.here(thread, Reason::Step, "");
        }
        let line = view.block.position(self.thread);
        let goal = line.map(|pc| self.iteration(self.focus(), pc)).transpose()?;
        let (sought, mut own) = (goal.clone(), line.map(|pc| Iteration::before(debuggee, pc)));
        let mut has_started = false;
        let judge = move |view: &View<'_>, _: Option<&Transfer<'_>>| {
            if !view.involves(actor) {
                return Verdict::Pass;
            }
            let is_first = !std::mem::replace(&mut has_started, true);
            if let Some(own) = &mut own {
                own.pass(view.now.pc);
            }
            if Some(view.now.pc) == line {
                return if own < sought { Verdict::Note(thread) } else { Verdict::Take(thread) };
            }
            match view.debuggee.ends_thread(view.now.pc) {
                true => Verdict::GiveUp,
                false if is_first => Verdict::Note(thread),
                false => Verdict::Pass,
            }
        };
        let wants = |pc| {
            goal.as_ref().is_some_and(|it| it.depends_on(pc))
                || debuggee.is_line(pc)
                || debuggee.ends_thread(pc)
        };
        let (search, _) =
            self.replay(Search::new(debuggee, wants, judge), Some(block), Tick::MAX)?;
        let missing = format!("the launch fails before {} starts", debuggee.describe(actor));
        self.arrive(&search, now, missing)?;
        let pc = self.view()?.now.pc;
        let news = if Some(pc) != line {
            "That thread never gets to this line."
        } else if Some(self.iteration(actor, pc)?) != goal {
            "That thread does not get to this line in the same iteration, so this is another."
        } else {
            ""
        };
        Ok(Some(Hit::new(&self.view()?, thread, Reason::Step, news.to_owned())))
    }
}
