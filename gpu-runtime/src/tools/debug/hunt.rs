//! Decides where a motion stops: at a breakpoint, at a watchpoint, or where a step ends.

use super::breakpoint::{Accesses, Breakpoint, Placement, Trigger, Watch};
use super::debuggee::{Actor, Debuggee};
use super::expression::{Names, Reach};
use super::run::Seeker;
use super::value::{Object, Outcome, Reader, Style};
use super::view::{Tick, Time, View};
use crate::backend::interpreter::{Action, Pc, Transfer, lanes_of};
use crate::ir::{Event, Role, Scalar};
use crate::launch::from_bytes;

/// A watchpoint on more bytes than this names the element, and shows no values.
const MOST_SHOWN: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Entry,
    Step,
    Breakpoint,
    Watchpoint,
    Finding,
    Pause,
}

/// A stop, and why it is one.
#[derive(Clone, Debug)]
pub(super) struct Hit {
    pub time: Time,
    pub thread: usize,
    pub reason: Reason,
    /// What to tell the user before the place. It may be empty.
    pub news: String,
    /// All that stop here. The news is that of the first.
    pub breakpoints: Vec<usize>,
}

/// How far one thread is to go.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stride {
    /// To its next line in a call that is at most this deep. In that call, only lines after `past` count.
    Line { depth: usize, past: u32 },
    /// Until the call of this depth has returned.
    Out { depth: usize },
}

pub(super) enum Aim {
    /// Only breakpoints and watchpoints.
    Breakpoints,
    /// The next line of any thread.
    AnyLine,
    /// The breakpoints of other threads do not count meanwhile.
    Stride(Actor, Stride),
}

pub(super) struct Hunt {
    pub breakpoints: Vec<Breakpoint>,
    placements: Vec<Placement>,
    /// For each watchpoint, its bytes before the present step.
    before: Vec<Vec<u8>>,
    pub aim: Aim,
    /// The thread that a stop stays with, if it can.
    focus: Actor,
    /// The first line of the launch.
    entry: Tick,
    /// It records no hits and never stops, so that it is left with the last.
    pub looks_back: bool,
    pub hit: Option<Hit>,
}

impl Hit {
    pub fn new(view: &View<'_>, thread: usize, reason: Reason, news: String) -> Self {
        Self { time: view.time(), thread, reason, news, breakpoints: Vec::new() }
    }
}

impl Debuggee<'_> {
    pub fn ends_thread(&self, pc: Pc) -> bool {
        matches!(self.program.steps[pc].action, Action::Return | Action::End)
    }
}

impl Hunt {
    pub fn new(
        debuggee: &Debuggee<'_>,
        breakpoints: &[Breakpoint],
        aim: Aim,
        (focus, entry): (Actor, Tick),
    ) -> Self {
        let breakpoints = Vec::from_iter(breakpoints.iter().filter(|it| it.is_enabled).cloned());
        let placements = breakpoints.iter().map(|it| it.place(debuggee)).collect();
        let before = vec![Vec::new(); breakpoints.len()];
        Self { breakpoints, placements, before, aim, focus, entry, looks_back: false, hit: None }
    }

    fn choose(&self, view: &View<'_>, lanes: u32) -> usize {
        let stays = view.involves(self.focus) && lanes >> (self.focus.thread % 32) & 1 == 1;
        if stays { self.focus.thread } else { view.first_of(lanes) }
    }

    fn at_line(&self, index: usize, view: &View<'_>) -> Option<(usize, String)> {
        let Breakpoint { trigger, condition, .. } = &self.breakpoints[index];
        let lanes = match self.aim {
            Aim::Stride(actor, _) if view.involves(actor) => 1 << (actor.thread % 32),
            Aim::Stride(..) => return None,
            _ => view.now.lanes,
        };
        let kernel = view.debuggee.kernel;
        let is_launch = matches!(trigger, Trigger::Function(name) if name == kernel.name)
            && condition.is_none()
            && kernel.site(view.debuggee.site(view.now.pc)).caller.is_none();
        let failed = |why| format!(", whose condition fails: {why}");
        match self.placements[index].get(&view.now.pc)? {
            _ if is_launch && view.now.tick != self.entry => None,
            Ok(None) => Some((self.choose(view, lanes), String::new())),
            Ok(Some(condition)) => match condition.holds_in(view, lanes) {
                Ok(0) => None,
                Ok(lanes) => Some((self.choose(view, lanes), String::new())),
                Err(trouble) => Some((view.first_of(1 << trouble.lane), failed(trouble.message))),
            },
            Err(message) => Some((self.choose(view, lanes), failed(message.clone()))),
        }
    }

    fn keep_old_value(&mut self, index: usize, view: &View<'_>) -> Option<()> {
        let Trigger::Watch(Watch { spot: Some(spot), .. }) = &self.breakpoints[index].trigger
        else {
            return None;
        };
        let object = spot.seen_through(view, view.debuggee.region_at(view.now.pc)?)?;
        let byte = |at| view.byte(spot.thread_or(0), object.store, object.offset + at).unwrap_or(0);
        self.before[index].clear();
        self.before[index].extend((0..object.size().min(MOST_SHOWN)).map(byte));
        Some(())
    }

    fn after_access(
        &self,
        index: usize,
        view: &View<'_>,
        transfer: &Transfer<'_>,
    ) -> Option<(usize, String)> {
        let Breakpoint { trigger, condition, .. } = &self.breakpoints[index];
        let Trigger::Watch(Watch { spot: Some(spot), text, accesses, .. }) = trigger else {
            return None;
        };
        let is_atomic = matches!(
            view.debuggee.program.steps[view.now.pc].stmt(),
            Some(crate::ir::Stmt::Atomic { .. })
        );
        let counted = match accesses {
            Accesses::Writes => transfer.stored,
            Accesses::Reads if !is_atomic => !transfer.stored,
            Accesses::Reads | Accesses::All => u32::MAX,
        };
        let (lane, failure) =
            lanes_of(spot.touched_by(view, transfer) & counted).find_map(|lane| {
                let Some(condition) = condition else { return Some((lane, String::new())) };
                let frames = view.frames(view.first_of(1 << lane));
                let names = Names { debuggee: view.debuggee, frames: &frames, reach: Reach::All };
                let bound = condition.condition(&names);
                match bound.and_then(|it| it.holds_in(view, 1 << lane).map_err(|it| it.message)) {
                    Ok(holds) => (holds != 0).then(|| (lane, String::new())),
                    Err(why) => Some((lane, format!(", and its condition fails: {why}"))),
                }
            })?;
        let (thread, object) =
            (view.first_of(1 << lane), spot.seen_through(view, transfer.region)?);
        let is_written = transfer.stored >> lane & 1 == 1;
        let news = if object.size() > MOST_SHOWN {
            let offset = (transfer.offsets[lane] as usize).max(object.offset);
            let path =
                view.debuggee.launch.path(view.debuggee.kernel.region(transfer.region), offset);
            format!("`{path}` has been {}", if is_written { "written" } else { "read" })
        } else {
            let old = text_of(&object, &self.before[index]);
            let new = view.text(thread, &Outcome::Object(object), Style::WHOLE);
            match is_written {
                true => format!("`{text}` was {old}, and is now {new}"),
                false => format!("`{text}` has been read, and is {new}"),
            }
        };
        Some((thread, format!(": {news}{failure}")))
    }

    fn end_of_step(&mut self, view: &View<'_>) -> Option<Hit> {
        let (debuggee, pc) = (view.debuggee, view.now.pc);
        let (actor, stride) = match &mut self.aim {
            Aim::AnyLine if debuggee.is_line(pc) => {
                let thread = self.choose(view, view.now.lanes);
                return Some(Hit::new(view, thread, Reason::Step, String::new()));
            }
            Aim::Stride(actor, stride) if view.involves(*actor) => (*actor, stride),
            _ => return None,
        };
        let stop = |news| Some(Hit::new(view, actor.thread, Reason::Step, news));
        if debuggee.ends_thread(pc) {
            return stop("The thread has finished.".to_owned());
        }
        let (event, own) = (debuggee.event(pc)?, view.frames(actor.thread).len());
        match (event, stride) {
            (Event::Line { .. }, &mut Stride::Line { depth, past })
                if own < depth || (own == depth && debuggee.location(pc).line > past) =>
            {
                stop(String::new())
            }
            (Event::Line { .. }, &mut Stride::Out { depth }) if own < depth => stop(String::new()),
            (Event::Shows(result, Role::Returned), &mut Stride::Out { depth }) if own < depth => {
                let value = view.text(
                    actor.thread,
                    &view.variable(actor.thread, result, None),
                    Style::WHOLE,
                );
                stop(format!(
                    "{} has returned {value}",
                    called(&debuggee.kernel.variable(result).name)
                ))
            }
            // Another call in the caller's line is not the one that was being stepped through.
            (Event::Shows(_, Role::Returned), Stride::Line { depth, past })
                if own < *depth && *depth != usize::MAX =>
            {
                (*depth, *past) = (own, 0);
                None
            }
            _ => None,
        }
    }
}

/// A function in a sentence.
pub(super) fn called(name: &str) -> String {
    if name == "{closure}" { "a closure".to_owned() } else { format!("`{name}`") }
}

fn text_of(object: &Object, bytes: &[u8]) -> String {
    let load = |store, offset: usize, ty: Scalar| {
        let start = offset.checked_sub(object.offset).filter(|_| store == object.store)?;
        Some(from_bytes(bytes.get(start..start + ty.bytes())?, ty))
    };
    Reader(&load).text(object, Style::WHOLE)
}

impl Seeker for Hunt {
    fn wants(&self, debuggee: &Debuggee<'_>, pc: Pc) -> bool {
        let is_watched = |breakpoint: &Breakpoint| matches!(&breakpoint.trigger, Trigger::Watch(Watch { spot: Some(spot), .. }) if spot.may_be_touched_at(debuggee, pc));
        let may_end_step = debuggee.ends_thread(pc)
            || matches!(
                debuggee.event(pc),
                Some(Event::Line { .. } | Event::Shows(_, Role::Returned))
            );
        (may_end_step && !matches!(self.aim, Aim::Breakpoints))
            || self.placements.iter().any(|placement| placement.contains_key(&pc))
            || self.breakpoints.iter().any(is_watched)
    }

    fn before_access(&mut self, view: &View<'_>) {
        for index in 0..self.breakpoints.len() {
            self.keep_old_value(index, view);
        }
    }

    fn stops_at(&mut self, view: &View<'_>, transfer: Option<&Transfer<'_>>) -> bool {
        let mut first: Option<Hit> = None;
        for index in 0..self.breakpoints.len() {
            let (reason, found) = match transfer {
                Some(transfer) => (Reason::Watchpoint, self.after_access(index, view, transfer)),
                None => (Reason::Breakpoint, self.at_line(index, view)),
            };
            let (Some((thread, news)), breakpoint) = (found, &mut self.breakpoints[index]) else {
                continue;
            };
            if !self.looks_back {
                breakpoint.hits.record(view.now.tick);
            }
            if breakpoint.stops_on.includes(breakpoint.hits.before(view.now.tick) + 1) {
                let hit = || Hit::new(view, thread, reason, breakpoint.title() + &news);
                first.get_or_insert_with(hit).breakpoints.push(breakpoint.number);
            }
        }
        let Some(hit) = first.or_else(|| self.end_of_step(view)) else { return false };
        self.hit = Some(hit);
        !self.looks_back
    }
}
