//! The conversation during one launch: reads commands, and carries out those that move.

use super::command::{Command, Focus, Move};
use super::debuggee::Actor;
use super::hunt::{Aim, Hit, Reason, called};
use super::session::{Motion, Session};
use super::view::Frame;
use super::{Answer, console, source};
use crate::Dim3;

/// Whether the user is still in this launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Stays,
    Leaves,
}

/// The linear number of a position, which may be given as that number.
fn linear(what: &str, given: &[usize], extent: Dim3) -> Answer<usize> {
    let part = |axis| given.get(axis).copied().unwrap_or(0);
    let position = Dim3 { x: part(0), y: part(1), z: part(2) };
    match given {
        &[number] if number < extent.count() => Ok(number),
        [number] => Err(format!("there is no {what} {number}: the last is {}", extent.count() - 1)),
        _ if position.x < extent.x && position.y < extent.y && position.z < extent.z => {
            Ok(extent.linear(position))
        }
        _ => Err(format!("there is no {what} {position}: their extent is {extent}")),
    }
}

impl Session<'_, '_, '_> {
    /// From the first line of the launch, until the user leaves it.
    pub fn converse(&mut self) {
        self.renew_breakpoints();
        self.tell_placements();
        let is_first = !std::mem::replace(&mut self.debugger.has_greeted, true);
        let mut presence = if is_first && self.debugger.console.is_adapter() {
            self.greet_adapter();
            Presence::Stays
        } else if std::mem::take(&mut self.debugger.stops_at_entry) {
            let advice = if is_first { " Type `help` for the commands." } else { "" };
            self.stop_at_entry(advice)
        } else {
            let motion = self.go_on(Aim::Breakpoints);
            self.conclude(motion, None)
        };
        let mut repeated = None;
        while presence == Presence::Stays {
            let Some(line) = self.debugger.console.read() else { return self.debugger.detach() };
            presence = match line.trim() {
                _ if self.debugger.console.is_adapter() => self.serve(&line),
                // As in gdb, an empty line that is typed repeats a step.
                "" if self.debugger.console.is_interactive() && repeated.is_some() => {
                    repeated.clone().map_or(Presence::Stays, |it| self.obey(Ok(it)))
                }
                text if text.is_empty() || text.starts_with('#') => Presence::Stays,
                text => {
                    let command = Command::parse(text);
                    repeated = command.clone().ok().filter(Command::repeats);
                    self.obey(command)
                }
            };
        }
    }

    pub fn stop_at_entry(&mut self, advice: &str) -> Presence {
        let motion = self.here(self.thread, Reason::Entry, self.describe_launch() + "." + advice);
        let presence = self.conclude(motion, None);
        self.is_before_line = true;
        presence
    }

    pub fn obey(&mut self, command: Answer<Command>) -> Presence {
        let answer = match command {
            Ok(Command::Quit) => console::quit(),
            Ok(Command::Detach) => {
                self.debugger.console.record(&["running"]);
                self.debugger.detach();
                return Presence::Leaves;
            }
            Ok(Command::Move(motion, times)) => {
                self.debugger.console.record(&["running"]);
                return self.travel(&motion, times);
            }
            Ok(command) => self.answer(command),
            Err(why) => Err(why),
        };
        self.reply(answer);
        Presence::Stays
    }

    pub fn reply(&self, answer: Answer<String>) {
        let console = &self.debugger.console;
        match answer {
            Ok(text) => {
                console.say(&text);
                console.record(&["done"]);
            }
            Err(why) if console.is_adapter() => console.record(&["error", &why]),
            Err(why) => console.complain(&why),
        }
    }

    fn travel(&mut self, motion: &Move, times: usize) -> Presence {
        for _ in 0..times {
            let before =
                self.frames().ok().and_then(|frames| Some((self.focus(), *frames.first()?)));
            let arrival = self.make(motion);
            let goes_on = matches!(&arrival, Ok(Some(hit)) if hit.reason != Reason::Finding && hit.reason != Reason::Entry);
            let is_step = !matches!(motion, Move::Focus(_));
            let presence = self.conclude(arrival, before.filter(|_| is_step));
            if !goes_on {
                return presence;
            }
        }
        Presence::Stays
    }

    fn make(&mut self, motion: &Move) -> Motion {
        match motion {
            Move::Continue => self.go_on(Aim::Breakpoints),
            Move::Next => self.step(false, 0),
            Move::Step => self.step(true, 0),
            Move::Until(Some(line)) => self.step(false, line.saturating_sub(1)),
            Move::Until(None) => self.step(false, self.location()?.line),
            Move::Finish => self.step_out(),
            Move::Back(back) => self.step_back(*back),
            Move::ReverseContinue => self.continue_back(),
            Move::Focus(focus) => self.go_to_thread(self.actor(focus)?),
            Move::Writer(expression) => self.go_to_writer(expression),
            Move::Access(place) => self.go_to_place(*place),
            Move::Finding(number) => self.tell_of(*number),
        }
    }

    fn actor(&self, focus: &Focus) -> Answer<Actor> {
        let (launch, own) = (self.debuggee.launch, self.focus());
        let given = |what, it: &Option<Vec<usize>>, extent, own| {
            it.as_ref().map_or(Ok(own), |it| linear(what, it, extent))
        };
        let thread = given("thread", &focus.thread, launch.block, own.thread)?;
        let warp =
            focus.warp.map(|it| linear("warp", &[it], launch.block.count().div_ceil(32).into()));
        let lane = focus.lane.or(focus.warp.map(|_| 0)).unwrap_or(thread % 32);
        let first = 32 * warp.unwrap_or(Ok(thread / 32))?;
        let lane = linear("lane", &[lane], (launch.block.count() - first).min(32).into())?;
        Ok(Actor {
            block: given("block", &focus.block, launch.grid, own.block)?,
            thread: first + lane,
        })
    }

    /// Tells where a motion has led. A step that stays with the thread and the call of `before` shows
    /// only its line.
    fn conclude(&mut self, motion: Motion, before: Option<(Actor, Frame)>) -> Presence {
        let hit = match motion {
            Ok(Some(hit)) => hit,
            Ok(None) => return Presence::Leaves,
            Err(why) => {
                self.debugger.console.complain(&why);
                let Ok(Some(hit)) = self.here(self.thread, Reason::Step, "") else {
                    return Presence::Leaves;
                };
                self.tell_stopped(&hit);
                return Presence::Stays;
            }
        };
        (self.thread, self.frame) = (hit.thread, 0);
        self.is_before_line &= hit.time == self.entry;
        self.debugger.console.say(&hit.news);
        if !self.debugger.console.is_adapter() {
            let text = self.describe_place(&hit, before);
            self.debugger.console.say(&text.unwrap_or_else(|why| why));
        }
        self.tell_stopped(&hit);
        self.debugger
            .breakpoints
            .retain(|it| !it.is_temporary || !hit.breakpoints.contains(&it.number));
        Presence::Stays
    }

    fn describe_place(&self, hit: &Hit, before: Option<(Actor, Frame)>) -> Answer<String> {
        let (kernel, view, focus) = (self.debuggee.kernel, self.view()?, self.focus());
        let who = self.debuggee.describe(focus);
        let Some(frame) =
            self.frames()?.first().copied().filter(|_| !view.block.is_finished(focus.thread))
        else {
            return Ok(format!("{who}, {}", self.whereabouts(focus.thread)?));
        };
        let site = kernel.site(frame.site);
        let is_same_call = before.is_some_and(|(actor, frame)| {
            let earlier = kernel.site(frame.site);
            (actor, earlier.caller, earlier.function) == (focus, site.caller, site.function)
        });
        let mut text = format!("{} | {}", site.location.line, site.location.text.trim());
        if hit.reason != Reason::Step || !is_same_call {
            let (function, at) = (called(site.function), source::position(site.location));
            text = format!("{who}, in {function} at {at}\n{text}");
        }
        if !view.is_active(focus.thread) {
            text += &format!("\nThe thread is {}.", self.whereabouts(focus.thread)?);
        }
        Ok(text)
    }
}

impl Command {
    fn repeats(&self) -> bool {
        use Move::{Back, Continue, Next, ReverseContinue, Step};
        matches!(self, Self::Move(Continue | Next | Step | Back(_) | ReverseContinue, _))
    }
}
