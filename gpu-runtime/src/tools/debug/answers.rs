//! The commands that leave time and thread as they are.

use super::breakpoint::{Accesses, Breakpoint, Hits, Trigger, Watch};
use super::command::{Command, Filter, help};
use super::expression::Expression;
use super::hunt::called;
use super::session::Session;
use super::value::{Outcome, Radix, Style};
use super::view::Frame;
use super::{Answer, source, suggestion};
use crate::ir::Location;

/// `list` shows this many lines on each side.
const CONTEXT: u32 = 5;

fn lines(lines: impl IntoIterator<Item = String>, if_none: &str) -> String {
    let lines = Vec::from_iter(lines);
    if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") }
}

impl Session<'_, '_, '_> {
    pub fn answer(&mut self, command: Command) -> Answer<String> {
        let brief = |radix: Radix| Style { radix, ..Style::BRIEF };
        match command {
            Command::Break { place, filter: Filter { condition, hits }, is_temporary } => {
                let breakpoint = Breakpoint::new(self.trigger(&place)?, condition, hits);
                self.announce(Breakpoint { is_temporary, ..breakpoint })
            }
            Command::Watch { target, accesses, filter: Filter { condition, hits } } => {
                self.announce(Breakpoint::new(self.watch(&target, accesses)?, condition, hits))
            }
            Command::Delete(numbers) => {
                self.each_breakpoint(&numbers, |_| {})?;
                self.debugger.breakpoints.retain(|it| !is_among(it, &numbers));
                Ok(String::new())
            }
            Command::Enable(numbers) => self.each_breakpoint(&numbers, |it| it.is_enabled = true),
            Command::Disable(numbers) => self.each_breakpoint(&numbers, |it| it.is_enabled = false),
            Command::Condition(number, condition) => {
                let mut changed = Breakpoint { condition, ..self.breakpoint(number)?.clone() };
                changed.hits.settle();
                changed.line_in(self.debuggee)?;
                self.each_breakpoint(&[number], |it| *it = changed.clone())?;
                Ok(format!("{} {changed}", changed.title()))
            }
            Command::Ignore(number, count) => {
                let next = self.timeline.now().tick + u64::from(!self.is_before_line);
                self.each_breakpoint(&[number], |it| {
                    it.stops_on = Hits::After(it.hits.before(next).saturating_add(count as u64));
                })
            }
            Command::Print(expression, radix) => Ok(self.line_of(
                &expression.text,
                &self.evaluate(&expression)?,
                Style { radix, ..Style::WHOLE },
            )?),
            Command::TypeOf(expression) => Ok(self.evaluate(&expression)?.type_name()),
            Command::Lanes(Some(it), radix) => {
                Ok(self.table(&self.across_warp(&it, brief(radix))?))
            }
            Command::Threads(Some(it), radix) => {
                let rows = self.across_block(&it, brief(radix))?;
                Ok(self.table(&rows))
            }
            Command::Lanes(None, _) => self.roll_call(self.threads_of_warp()),
            Command::Threads(None, _) => self.roll_call(0..self.debuggee.threads()),
            Command::Locals => {
                let line =
                    |(name, value): (String, Outcome)| self.line_of(&name, &value, Style::BRIEF);
                let all = self.locals()?.into_iter().map(line).collect::<Answer<Vec<_>>>()?;
                Ok(lines(all, "No variable is in scope."))
            }
            Command::Breakpoints => {
                let all = self.debugger.breakpoints.iter().map(|it| {
                    let state = if it.is_enabled { "" } else { ", disabled" };
                    format!("{} {it}; hits: {}{state}", it.title(), it.hits.total())
                });
                Ok(lines(all, "There are no breakpoints."))
            }
            Command::Findings => {
                let all = self.timeline.findings().into_iter().zip(1..);
                let all = all.map(|((_, it), number)| format!("{number}: {}", it.title()));
                Ok(lines(all, "There has been no fault or finding so far."))
            }
            Command::Kernel => Ok(self.describe_launch()),
            Command::Backtrace(most) => {
                let frames = self.view()?.frames(self.thread).into_iter().enumerate();
                Ok(lines(
                    frames.take(most).map(|it| self.describe_frame(it)),
                    "The thread has not started.",
                ))
            }
            Command::Frame(number) => self.select(number.or(Some(self.frame))),
            Command::Up(count) => self.select(self.frame.checked_add(count)),
            Command::Down(count) => self.select(self.frame.checked_sub(count)),
            Command::List(line) => self.list(line),
            Command::Help(topic) => help(&topic),
            Command::Move(..) | Command::Detach | Command::Quit => {
                unreachable!("`obey` does these")
            }
        }
    }

    /// That of the selected frame.
    pub fn location(&self) -> Answer<Location> {
        let site = self.frames()?.first().map_or(self.debuggee.kernel.site, |frame| frame.site);
        Ok(self.debuggee.kernel.site(site).location)
    }

    pub fn describe_launch(&self) -> String {
        let (name, launch) = (self.debuggee.kernel.name, self.debuggee.launch);
        format!("Kernel `{name}` has a grid of {} blocks of {} threads", launch.grid, launch.block)
    }

    fn line_of(&self, name: &str, value: &Outcome, style: Style) -> Answer<String> {
        Ok(format!(
            "{name}: {} = {}",
            value.type_name(),
            self.view()?.text(self.thread, value, style)
        ))
    }

    /// The variables of the selected frame, the oldest first, by the names that reach them.
    pub fn locals(&self) -> Answer<Vec<(String, Outcome)>> {
        let (view, mut locals, mut seen) = (self.view()?, Vec::new(), Vec::new());
        let Some(&frame) = self.frames()?.first() else { return Ok(locals) };
        for id in self.debuggee.variables(frame) {
            let name = &self.debuggee.kernel.variable(id).name;
            let name_here = match seen.iter().filter(|&&other| other == name).count() {
                0 => name.clone(),
                shadowing => format!("{name}#{shadowing}"),
            };
            seen.push(name);
            locals.push((name_here, view.variable(self.thread, id, frame.call)));
        }
        locals.reverse();
        Ok(locals)
    }

    fn roll_call(&self, threads: std::ops::Range<usize>) -> Answer<String> {
        let rows = threads.map(|thread| Ok((thread, self.whereabouts(thread)?)));
        Ok(self.table(&rows.collect::<Answer<Vec<_>>>()?))
    }

    fn describe_frame(&self, (number, frame): (usize, Frame)) -> String {
        let site = self.debuggee.kernel.site(frame.site);
        format!("#{number} {} at {}", called(site.function), source::position(site.location))
    }

    fn select(&mut self, number: Option<usize>) -> Answer<String> {
        let frames = self.view()?.frames(self.thread);
        let number = number.filter(|&it| it < frames.len()).ok_or_else(|| match frames.len() {
            0 | 1 => "the thread is in no call but the kernel".to_owned(),
            count => format!("the thread has the frames 0 to {}", count - 1),
        })?;
        self.frame = number;
        let Location { line, text, .. } = self.location()?;
        Ok(format!("{}\n{line} | {}", self.describe_frame((number, frames[number])), text.trim()))
    }

    fn list(&self, line: Option<u32>) -> Answer<String> {
        let here = self.location()?;
        let changed = || format!("{} cannot be found as it was compiled", here.file);
        let (_, text) = source::read(here).ok_or_else(changed)?;
        let middle = line.unwrap_or(here.line);
        let near =
            text.iter().zip(1_u32..).filter(|(_, number)| number.abs_diff(middle) <= CONTEXT);
        let shown = near.map(|(text, number)| {
            let mark = if number == here.line { '>' } else { ' ' };
            format!("{mark}{number:4} | {text}").trim_end().to_owned()
        });
        Ok(lines(shown, &format!("{} has {} lines.", here.file, text.len())))
    }

    fn trigger(&self, place: &str) -> Answer<Trigger> {
        let (here, place) = (self.location()?, place.trim_matches(['"', '\'']));
        let (file, last) = place.rsplit_once(':').unwrap_or((here.file, place));
        let is_name = last.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && last.chars().all(|it| it.is_alphanumeric() || it == '_');
        let file = file.trim().trim_matches(['"', '\'']).to_owned();
        let line = match last.trim().split_at_checked(1) {
            Some(("+" | "-", _)) if place.contains(':') => None,
            Some(("+", count)) => {
                count.trim().parse().ok().and_then(|it| here.line.checked_add(it))
            }
            Some(("-", count)) => {
                count.trim().parse().ok().and_then(|it| here.line.checked_sub(it))
            }
            _ => last.trim().parse().ok(),
        };
        match line {
            _ if place.is_empty() => Ok(Trigger::Line { file, line: here.line }),
            Some(line @ 1..) if !file.is_empty() => Ok(Trigger::Line { file, line }),
            _ if is_name => Ok(Trigger::Function(last.to_owned())),
            _ => Err(format!(
                "`{place}` is no place; write `main.rs:12`, `12`, `+2` or a function's name"
            )),
        }
    }

    pub fn watch(&self, target: &Expression, accesses: Accesses) -> Answer<Trigger> {
        let (spot, text) = (self.spot(target)?, target.text.clone());
        let anchor = spot.anchor(self.debuggee);
        Ok(Trigger::Watch(Watch { text, accesses, spot: Some(spot), anchor }))
    }

    /// Adds a breakpoint, and says where it lies.
    fn announce(&mut self, breakpoint: Breakpoint) -> Answer<String> {
        let (debuggee, kernel) = (self.debuggee, self.debuggee.kernel);
        let breakpoint = self.add(breakpoint)?;
        let waits = |hint: Option<String>| {
            let (name, hint) = (kernel.name, hint.unwrap_or_default());
            format!("\nKernel `{name}` has no code there, so it waits for one that has{hint}")
        };
        let remark = match (&breakpoint.trigger, breakpoint.line_in(debuggee)?) {
            (Trigger::Line { line, .. }, Some(at)) if at.line != *line => {
                format!("\nNo statement starts on that line, so it stops at line {}", at.line)
            }
            (Trigger::Line { file, .. }, None) => {
                let names = kernel
                    .sites
                    .iter()
                    .filter_map(|it| it.location.file.rsplit(['/', '\\']).next());
                waits(suggestion(file, names.filter(|name| name != file)))
            }
            (Trigger::Function(name), None) => {
                waits(suggestion(name, kernel.sites.iter().map(|site| site.function)))
            }
            (Trigger::Watch(Watch { spot: Some(spot), .. }), _) => spot
                .owner(debuggee)
                .map(|owner| format!("\nIt watches only the copy of {owner}"))
                .unwrap_or_default(),
            _ => String::new(),
        };
        Ok(format!("{} {breakpoint}{remark}", breakpoint.title()))
    }

    fn breakpoint(&self, number: usize) -> Answer<&Breakpoint> {
        let found = self.debugger.breakpoints.iter().find(|it| it.number == number);
        found.ok_or_else(|| {
            format!("there is no breakpoint {number}; `info breakpoints` lists them")
        })
    }

    fn each_breakpoint(
        &mut self,
        numbers: &[usize],
        change: impl FnMut(&mut Breakpoint),
    ) -> Answer<String> {
        numbers.iter().try_for_each(|&number| self.breakpoint(number).map(drop))?;
        self.debugger.breakpoints.iter_mut().filter(|it| is_among(it, numbers)).for_each(change);
        Ok(String::new())
    }
}

/// No numbers stand for all.
fn is_among(breakpoint: &Breakpoint, numbers: &[usize]) -> bool {
    numbers.is_empty() || numbers.contains(&breakpoint.number)
}
