//! Many threads at once: where each is, and what an expression comes to for each.

use super::debuggee::Debuggee;
use super::expression::{Expression, Names, Reach};
use super::iteration::Iteration;
use super::run::Seeker;
use super::session::Session;
use super::value::Style;
use super::view::{Frame, Tick, View};
use super::{Answer, source};
use crate::backend::interpreter::{Pc, Transfer, lanes_of};

/// A thread, and a text about it.
pub(super) type Row = (usize, String);

/// Evaluates an expression for each thread of a block, when it is at a step in one iteration.
struct Survey {
    block: usize,
    pc: Pc,
    goal: Iteration,
    /// That of each thread.
    iterations: Vec<Iteration>,
    frame: usize,
    expression: Expression,
    style: Style,
    values: Vec<Option<String>>,
}

fn text_in(
    view: &View<'_>,
    thread: usize,
    frames: &[Frame],
    it: &Expression,
    style: Style,
) -> Answer<String> {
    let names = Names { debuggee: view.debuggee, frames, reach: Reach::Buffers };
    Ok(view.text(thread, &it.evaluate(&names, view, thread)?, style))
}

impl Seeker for Survey {
    fn wants(&self, debuggee: &Debuggee<'_>, pc: Pc) -> bool {
        self.goal.depends_on(pc) || debuggee.ends_thread(pc)
    }

    fn stops_at(&mut self, view: &View<'_>, _: Option<&Transfer<'_>>) -> bool {
        if view.block.number != self.block {
            return false;
        }
        for lane in lanes_of(view.now.lanes) {
            let thread = view.first_of(1 << lane);
            self.iterations[thread].pass(view.now.pc);
            if view.now.pc == self.pc && self.iterations[thread] == self.goal {
                let frames = Vec::from_iter(view.frames(thread).into_iter().skip(self.frame));
                let text = text_in(view, thread, &frames, &self.expression, self.style);
                self.values[thread] = Some(text.unwrap_or_else(|why| format!("<{why}>")));
            }
        }
        view.block.has_finished() || self.iterations.iter().all(|it| *it >= self.goal)
    }
}

impl Session<'_, '_, '_> {
    pub fn threads_of_warp(&self) -> std::ops::Range<usize> {
        let first = self.thread / 32 * 32;
        first..(first + 32).min(self.debuggee.threads())
    }

    /// Where a thread of the running block is, as in "waits at the barrier at main.rs:12".
    pub fn whereabouts(&self, thread: usize) -> Answer<String> {
        let (debuggee, view) = (self.debuggee, self.view()?);
        let (warp, bit) = (&view.block.warps[thread / 32], 1 << (thread % 32));
        let at = |site| source::position(debuggee.kernel.site(site).location);
        let Some(here) = view.frames(thread).first().map(|frame| at(frame.site)) else {
            return Ok(if warp.finished & bit != 0 { "finished" } else { "not started" }.to_owned());
        };
        let parked = self.timeline.picture().into_iter().flat_map(|it| &it.parked);
        let parked = parked.filter(|_| thread / 32 == view.now.warp).find(|it| it.1 & bit != 0);
        Ok(match parked {
            _ if warp.finished & bit != 0 => "finished".to_owned(),
            _ if warp.at_barrier & bit != 0 => format!("waiting at the barrier at {here}"),
            _ if view.is_active(thread) => format!("active at {here}"),
            _ if warp.at_meeting & bit != 0 => {
                format!("waiting at {here} for the lanes of the mask")
            }
            Some(&(pc, _)) => {
                let is_goal = |&pc: &Pc| debuggee.is_line(pc) || debuggee.ends_thread(pc);
                let goal = match debuggee.program.sure_steps(pc).find(is_goal) {
                    Some(pc) if debuggee.ends_thread(pc) => "the end of the kernel".to_owned(),
                    Some(pc) => at(debuggee.site(pc)),
                    None => at(debuggee.site(pc)),
                };
                format!("inactive, waiting at {goal}")
            }
            None => format!("waiting for its turn at {here}"),
        })
    }

    /// The present value for each lane of the warp in focus.
    pub fn across_warp(&self, expression: &Expression, style: Style) -> Answer<Vec<Row>> {
        let (view, wanted) = (self.view()?, self.frames()?);
        self.check_names(expression)?;
        let caller = |frame: &Frame| self.debuggee.kernel.site(frame.site).caller;
        let row = |thread| {
            let mut frames = view.frames(thread);
            frames.drain(..frames.len().saturating_sub(wanted.len()));
            let is_in_call = frames.first().map(caller) == wanted.first().map(caller);
            let text = match text_in(&view, thread, &frames, expression, style) {
                Ok(text) if is_in_call && view.is_active(thread) => text,
                Ok(text) if is_in_call => format!("{text} (inactive)"),
                Err(why) if view.is_active(thread) => format!("<{why}>"),
                _ => "(inactive, and has none)".to_owned(),
            };
            (thread, text)
        };
        Ok(self.threads_of_warp().map(row).collect())
    }

    fn check_names(&self, expression: &Expression) -> Answer {
        let frames = &self.frames()?;
        expression.check(&Names { debuggee: self.debuggee, frames, reach: Reach::Buffers })
    }

    /// The value for each thread of the block when it is where the one in focus is, in the same
    /// iteration. Warps run one after another, so that is at a different time for each.
    pub fn across_block(&mut self, expression: &Expression, style: Style) -> Answer<Vec<Row>> {
        self.check_names(expression)?;
        let (now, threads) = (self.timeline.now(), self.debuggee.threads());
        let pc = self.view()?.block.position(self.thread).ok_or("the thread has not started")?;
        let survey = Survey {
            block: now.block,
            pc,
            goal: self.iteration(self.focus(), pc)?,
            iterations: vec![Iteration::before(self.debuggee, pc); threads],
            frame: self.frame,
            expression: expression.clone(),
            style,
            values: vec![None; threads],
        };
        let (survey, _) = self.replay(survey, Some(now.block), Tick::MAX)?;
        self.timeline.go_to(now)?;
        let text =
            |value: Option<String>| value.unwrap_or_else(|| "(does not get here)".to_owned());
        Ok(survey.values.into_iter().map(text).enumerate().collect())
    }

    /// A line for each run of threads with the same text. A `*` marks the one in focus.
    pub fn table(&self, rows: &[Row]) -> String {
        let block = self.debuggee.launch.block;
        let name = |run: &[Row]| match (run[0].0, run[run.len() - 1].0) {
            (first, last) if first != last => format!("threads {first}-{last}"),
            (only, _) if block.x == block.count() => format!("thread {only}"),
            (only, _) => format!("thread {only} {}", block.position(only)),
        };
        let runs = Vec::from_iter(rows.chunk_by(|a, b| a.1 == b.1));
        let width = runs.iter().map(|run| name(run).len()).max().unwrap_or(0);
        let lines = runs.iter().map(|run| {
            let mark = if run.iter().any(|row| row.0 == self.thread) { '*' } else { ' ' };
            format!("{mark} {:width$}  {}", name(run), run[0].1)
        });
        Vec::from_iter(lines).join("\n")
    }
}
