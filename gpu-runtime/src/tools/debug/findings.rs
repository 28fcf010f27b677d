//! Stops at faults and findings, and goes to the places that they name.

use super::Answer;
use super::debuggee::{Actor, Debuggee};
use super::hunt::Reason;
use super::search::{Search, UNLEASHED, Verdict};
use super::session::{Motion, Session};
use super::view::{Time, View};
use crate::backend::interpreter::{Pc, Transfer};
use crate::error::{ErrorKind, Finding, Place};

/// How much of a place an event is known to match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Thread,
    Line,
    Element,
}

impl Debuggee<'_> {
    fn actor(&self, place: &Place) -> Option<Actor> {
        let block = self.launch.grid.linear(place.block()?);
        Some(Actor { block, thread: self.launch.block.linear(place.thread()?) })
    }

    /// Whether a step is at a place, or in a call from there.
    fn is_at(&self, pc: Pc, place: &Place) -> bool {
        self.calls(self.site(pc)).any(|site| {
            let at = self.kernel.site(site).location;
            (at.file, at.line, at.column) == (place.file(), place.line(), place.column())
        })
    }
}

/// Whether a thread's access has touched the element that a finding names.
fn touches(view: &View<'_>, thread: usize, transfer: &Transfer<'_>, element: &str) -> bool {
    let region = view.debuggee.kernel.region(transfer.region);
    let start = transfer.offsets[thread % 32] as usize;
    let mut bytes = start..start + transfer.width;
    bytes.any(|offset| view.debuggee.launch.path(region, offset) == element)
}

impl Session<'_, '_, '_> {
    fn finding(&self, number: usize) -> Answer<(Time, Finding)> {
        let all = self.timeline.findings();
        all.get(number).cloned().ok_or_else(|| match all.len() {
            0 => "there has been no fault or finding so far".to_owned(),
            count => format!("the findings so far have the numbers 1 to {count}"),
        })
    }

    /// Whether a finding is only the read of a value that a racing thread writes too late. The launch
    /// then reports the race alone, which comes to light before the block ends.
    pub fn is_incidental(&mut self, number: usize) -> Answer<bool> {
        let (debuggee, now, (time, finding)) =
            (self.debuggee, self.timeline.now(), self.finding(number)?);
        let load =
            finding.places().last().filter(|_| finding.kind() == ErrorKind::UninitializedRead);
        let Some(load) = load else { return Ok(false) };
        let judge = move |view: &View<'_>, _: Option<&Transfer<'_>>| {
            let has_ended = view.block.number == time.block && view.block.has_finished();
            if has_ended { Verdict::GiveUp } else { Verdict::Pass }
        };
        self.timeline
            .advance(Search::new(debuggee, |pc| debuggee.ends_thread(pc), judge), UNLEASHED);
        // The checker may leave a race to the end of the block.
        self.timeline.advance(Search::new(debuggee, |_| true, |_, _| Verdict::GiveUp), UNLEASHED);
        self.timeline.go_to(now)?;
        let findings = self.timeline.findings();
        let races = findings.iter().filter(|(_, it)| it.kind() == ErrorKind::DataRace);
        Ok(races.flat_map(|(_, race)| race.places()).any(|place| place.is_at(load)))
    }

    /// Goes to where a finding came to light, with the thread that it is about.
    pub fn tell_of(&mut self, number: usize) -> Motion {
        let (debuggee, (time, finding)) = (self.debuggee, self.finding(number)?);
        self.told.insert(number, time.tick);
        self.timeline.go_to(time)?;
        let view = self.view()?;
        let actors = || finding.places().iter().map(|place| debuggee.actor(place)).enumerate();
        let is_running = |&(index, actor): &(usize, Option<Actor>)| {
            actor.is_some_and(|it| view.involves(it))
                && debuggee.event(view.now.pc).is_none()
                && debuggee.is_at(view.now.pc, &finding.places()[index])
        };
        // Threads that wait for ever are best seen together, at the end.
        let waits = matches!(
            finding.kind(),
            ErrorKind::BarrierDivergence | ErrorKind::Deadlock | ErrorKind::Timeout
        );
        let is_here = |(_, actor): &(usize, Option<Actor>)| {
            waits && actor.is_some_and(|it| it.block == time.block)
        };
        let (place, thread) = match actors().find(is_running).or_else(|| actors().find(is_here)) {
            Some((place, Some(actor))) => (place, actor.thread),
            _ => (0, self.find_place(&finding, 0, time).or_else(|_| self.any_thread(time))?),
        };
        self.told.insert(number, self.timeline.now().tick);
        self.visited = Some((number, place));
        let mut news = finding.to_string();
        if finding.kind() == ErrorKind::DataRace {
            news += "\n`access` goes to the other access.";
        }
        self.here(thread, Reason::Finding, news)
    }

    fn any_thread(&mut self, time: Time) -> Answer<usize> {
        self.timeline.go_to(time)?;
        self.view().map(|view| view.first_of(view.now.lanes))
    }

    /// Goes to a place of the latest finding, or with `None` to its next.
    pub fn go_to_place(&mut self, place: Option<usize>) -> Motion {
        let (number, visited) = self.visited.ok_or("there has been no fault or finding so far")?;
        let ((time, finding), origin) = (self.finding(number)?, self.timeline.now());
        let count = finding.places().len();
        let place = place.unwrap_or((visited + 1) % count.max(1));
        if place >= count {
            return Err(format!("the finding has the places 1 to {count}"));
        }
        let thread = self.find_place(&finding, place, time);
        if thread.is_err() {
            self.timeline.go_to(origin)?;
        }
        self.visited = Some((number, place));
        let news = format!("Place {} of {count}: {}", place + 1, finding.places()[place].label());
        self.here(thread?, Reason::Finding, news)
    }

    /// Goes to the last access of the finding's element by the place's thread at that place. Without
    /// one, it goes to where the thread was when the finding came to light, which was at `time`.
    fn find_place(&mut self, finding: &Finding, index: usize, time: Time) -> Answer<usize> {
        let debuggee = self.debuggee;
        let place = finding.places().get(index).ok_or("the finding has no place")?;
        let actor = debuggee.actor(place).ok_or("no thread belongs to that place")?;
        let (element, place) = (finding.element().map(str::to_owned), place.clone());
        let is_fault = self.timeline.is_last_of_block(time);
        // Some tools report only when the launch has ended.
        let (is_late, mut best) = (!is_fault && self.timeline.is_end(time), Fit::Thread);
        let judge = move |view: &View<'_>, transfer: Option<&Transfer<'_>>| {
            if !view.involves(actor) {
                return Verdict::Pass;
            }
            let (debuggee, pc) = (view.debuggee, view.now.pc);
            let (is_there, at) = (debuggee.is_at(pc, &place), debuggee.location(pc));
            // What is found between two events comes to light at the second.
            let is_in_time =
                view.now.tick < time.tick || is_fault || (is_there && debuggee.event(pc).is_none());
            let fit = match transfer.zip(element.as_deref()) {
                Some((it, name)) if is_there && touches(view, actor.thread, it, name) => {
                    Fit::Element
                }
                _ if is_late && (at.file, at.line) == (place.file(), place.line()) => Fit::Line,
                _ if is_in_time => Fit::Thread,
                _ => return Verdict::Pass,
            };
            best = best.max(fit);
            if fit == best { Verdict::Note(actor.thread) } else { Verdict::Pass }
        };
        let search = Search::new(debuggee, |_| true, judge);
        let (search, _) = self.replay(search, Some(actor.block), time.tick)?;
        let (time, thread) = search.found.ok_or("that thread has not started")?;
        self.timeline.go_to(time).map(|()| thread)
    }
}
