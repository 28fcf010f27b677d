//! One launch under the debugger: which thread the user looks at, and the motions forwards.

use rustc_hash::FxHashMap;

use super::breakpoint::{Breakpoint, Trigger};
use super::debuggee::{Actor, Debuggee};
use super::expression::{Expression, Names, Reach};
use super::hunt::{Aim, Hit, Hunt, Reason, Stride};
use super::run::{Halt, Leash, Seeker};
use super::spot::Spot;
use super::timeline::Timeline;
use super::value::Outcome;
use super::view::{Frame, Tick, Time, View};
use super::{Answer, Debugger};

pub(super) struct Session<'d, 's, 'e> {
    pub debugger: &'d mut Debugger,
    pub debuggee: &'e Debuggee<'e>,
    pub timeline: &'d mut Timeline<'s, 'e>,
    /// The thread in focus, which is one of the running block, and its frame, from the innermost.
    pub thread: usize,
    pub frame: usize,
    /// The first line of the launch.
    pub entry: Time,
    /// The breakpoints have yet to see the present line.
    pub is_before_line: bool,
    /// For each finding that the user has been told of, where that was.
    pub told: FxHashMap<usize, Tick>,
    /// The latest finding that the user has gone to, and which of its places.
    pub visited: Option<(usize, usize)>,
}

/// Where a motion has led. `None` if the debugger has left the launch.
pub(super) type Motion = Answer<Option<Hit>>;

impl Session<'_, '_, '_> {
    pub fn view(&self) -> Answer<View<'_>> {
        self.timeline.view()
    }

    pub fn focus(&self) -> Actor {
        Actor { block: self.timeline.now().block, thread: self.thread }
    }

    /// The frame that is selected, and its callers.
    pub fn frames(&self) -> Answer<Vec<Frame>> {
        Ok(self.view()?.frames(self.thread).into_iter().skip(self.frame).collect())
    }

    pub fn evaluate(&self, expression: &Expression) -> Answer<Outcome> {
        let names =
            Names { debuggee: self.debuggee, frames: &self.frames()?, reach: Reach::Buffers };
        expression.evaluate(&names, &self.view()?, self.thread)
    }

    pub fn spot(&self, expression: &Expression) -> Answer<Spot> {
        Spot::of(&self.view()?, self.thread, self.evaluate(expression)?, &expression.text)
    }

    /// A stop at the present moment.
    pub fn here(&self, thread: usize, reason: Reason, news: impl Into<String>) -> Motion {
        Ok(Some(Hit::new(&self.view()?, thread, reason, news.into())))
    }

    /// Gives it a number, unless its condition makes no sense where it lies.
    pub fn add(&mut self, mut breakpoint: Breakpoint) -> Answer<&Breakpoint> {
        breakpoint.line_in(self.debuggee)?;
        self.debugger.numbers += 1;
        breakpoint.number = self.debugger.numbers;
        self.debugger.breakpoints.push(breakpoint);
        Ok(&self.debugger.breakpoints[self.debugger.breakpoints.len() - 1])
    }

    /// A watchpoint on a buffer follows it into this launch. Any other has ended with its own.
    /// Hits are counted on from those of earlier launches.
    pub fn renew_breakpoints(&mut self) {
        self.debugger.breakpoints.retain_mut(|breakpoint| {
            breakpoint.hits.settle();
            let Trigger::Watch(watch) = &mut breakpoint.trigger else { return true };
            watch.spot = watch.anchor.as_ref().and_then(|anchor| anchor.spot(self.debuggee));
            watch.anchor.is_some()
        });
    }

    pub fn hunt(&self, aim: Aim) -> Hunt {
        Hunt::new(self.debuggee, &self.debugger.breakpoints, aim, (self.focus(), self.entry.tick))
    }

    /// To the thread's next line, in a call of any depth or only in this one.
    pub fn step(&mut self, enters_calls: bool, past: u32) -> Motion {
        let (view, focus) = (self.view()?, self.focus());
        if view.block.is_finished(self.thread) {
            return self.go_on(Aim::AnyLine);
        }
        let depth = if enters_calls { usize::MAX } else { self.frames()?.len().max(1) };
        self.is_before_line = false;
        self.go_on(Aim::Stride(focus, Stride::Line { depth, past }))
    }

    /// Out of the selected call. Out of the kernel itself, that is to the end of the launch.
    pub fn step_out(&mut self) -> Motion {
        let depth = self.frames()?.len();
        self.is_before_line = false;
        if depth > 1 && !self.view()?.block.is_finished(self.thread) {
            return self.go_on(Aim::Stride(self.focus(), Stride::Out { depth }));
        }
        if let Some(hit) = self.run_to(Aim::Breakpoints)? {
            return Ok(Some(hit));
        }
        if self.debugger.is_detached {
            return Ok(None);
        }
        self.timeline.go_to(self.timeline.frontier())?;
        let view = self.view()?;
        let news = format!("Kernel `{}` has ended.", self.debuggee.kernel.name);
        self.here(view.first_of(view.now.lanes), Reason::Step, news)
    }

    /// Goes forwards. A step that outlasts the launch ends on the first line of the next.
    pub fn go_on(&mut self, aim: Aim) -> Motion {
        let is_step = !matches!(aim, Aim::Breakpoints);
        let hit = self.run_to(aim)?;
        self.debugger.stops_at_entry |= is_step && hit.is_none();
        Ok(hit)
    }

    fn run_to(&mut self, mut aim: Aim) -> Motion {
        let start = self.timeline.now().tick;
        loop {
            let wants_pause = self.attend();
            if self.debugger.is_detached {
                return Ok(None);
            }
            let mut hunt = self.hunt(if wants_pause { Aim::AnyLine } else { aim });
            let is_before_line = std::mem::take(&mut self.is_before_line);
            let due = self.next_finding(start);
            let halt = if is_before_line && hunt.stops_at(&self.view()?, None) {
                Halt::Sought
            } else {
                let leash = Leash { limit: due.map_or(Tick::MAX, |it| it.0), is_alert: true };
                let halt;
                (hunt, halt) = self.timeline.advance(hunt, leash);
                halt
            };
            self.count_hits(&hunt);
            let now = self.timeline.now().tick;
            while let Some((_, finding)) = self.next_finding(start).filter(|it| it.0 <= now) {
                if self.told_at(finding).is_some() || !self.is_incidental(finding)? {
                    return self.tell_of(finding);
                }
                self.told.insert(finding, 0);
            }
            match (halt, hunt.hit) {
                (Halt::End, _) => return self.untold().map_or(Ok(None), |it| self.tell_of(it)),
                (_, Some(hit)) if wants_pause && hit.reason == Reason::Step => {
                    return Ok(Some(Hit { reason: Reason::Pause, ..hit }));
                }
                (_, Some(hit)) => return Ok(Some(hit)),
                (_, None) => aim = hunt.aim,
            }
        }
    }

    fn count_hits(&mut self, hunt: &Hunt) {
        for breakpoint in &mut self.debugger.breakpoints {
            if let Some(counted) = hunt.breakpoints.iter().find(|it| it.number == breakpoint.number)
            {
                breakpoint.hits = counted.hits.clone();
            }
        }
    }

    fn told_at(&self, finding: usize) -> Option<Tick> {
        self.told.get(&finding).copied()
    }

    /// The first finding that a motion from `start` comes to, after its tick.
    fn next_finding(&self, start: Tick) -> Option<(Tick, usize)> {
        let findings = self.timeline.findings().into_iter().enumerate();
        let ahead = findings.filter_map(|(number, (time, _))| match self.told_at(number) {
            Some(tick) => (tick > start).then_some((tick, number)),
            None => (time.tick >= start).then_some((time.tick, number)),
        });
        ahead.min()
    }

    fn untold(&self) -> Option<usize> {
        (0..self.timeline.findings().len()).find(|&number| self.told_at(number).is_none())
    }
}
