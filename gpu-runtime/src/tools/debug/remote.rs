//! The conversation with `gpu-debug-adapter`, which starts the program with `GPU_DEBUG=adapter`.
//!
//! The adapter writes lines to standard input, with tabs between their fields. The answers are
//! *records* on standard error: `\x1egpu-debug` and fields, in which `\\`, `\t` and `\n` are escaped.
//! Threads are linear numbers within the running block, and frames count from the innermost.
//!
//! At the first launch the program sends `hello VERSION` and waits. While it is stopped it takes:
//!
//! | request | records before `done` or `error TEXT` |
//! | --- | --- |
//! | `threads` | `thread NUMBER NAME` |
//! | `frames THREAD` | `frame NAME PATH LINE COLUMN` |
//! | `locals THREAD FRAME`, `warp THREAD FRAME` | `value NAME TYPE TEXT EXPRESSION PARTS ITEMS` |
//! | `evaluate THREAD FRAME EXPRESSION`, `lanes` with the same | `value` |
//! | `parts THREAD FRAME EXPRESSION START COUNT` | `value` |
//! | `watchable THREAD FRAME EXPRESSION` | none |
//! | `command THREAD FRAME LINE`, with any command of the terminal | `text TEXT` |
//! | `entry`, to stop where the launch starts | |
//!
//! If a request moves, `running` stands in the place of `done`. Later comes
//! `stopped REASON THREAD TEXT KEY`. These get no answer, and may come at any time:
//!
//! | request | |
//! | --- | --- |
//! | `break KEY CONDITION HITS` and `line FILE LINE`, `function NAME` or `watch ACCESSES THREAD FRAME EXPRESSION` | leads to `placed KEY LINE` or `refused KEY TEXT` once a kernel tells |
//! | `delete KEY`, `pause`, `quit` | |

use std::str::FromStr;

use super::breakpoint::{Accesses, Breakpoint, Hits, Trigger};
use super::command::Command;
use super::console::Pending;
use super::expression::Expression;
use super::hunt::{Hit, Reason};
use super::prompt::Presence;
use super::session::Session;
use super::value::{Object, Outcome, Style, is_number};
use super::{Answer, source};
use crate::ir::Type;

const VERSION: &str = "1";

/// An editor that does not ask for a part of an array gets no more items than this.
const MOST_ITEMS: usize = 10_000;

fn number<T: FromStr>(text: &str) -> Answer<T> {
    text.parse().map_err(|_| format!("`{text}` is not a number"))
}

impl Session<'_, '_, '_> {
    pub fn greet_adapter(&mut self) {
        self.debugger.stops_at_entry = false;
        self.debugger.console.record(&["hello", VERSION]);
    }

    pub fn tell_stopped(&self, hit: &Hit) {
        let reason = match hit.reason {
            Reason::Entry => "entry",
            Reason::Step => "step",
            Reason::Breakpoint => "breakpoint",
            Reason::Watchpoint => "data breakpoint",
            Reason::Finding => "exception",
            Reason::Pause => "pause",
        };
        let mut all = self.debugger.breakpoints.iter();
        let key = all
            .find(|it| Some(&it.number) == hit.breakpoints.first())
            .and_then(|it| it.key.as_deref());
        let thread = hit.thread.to_string();
        self.debugger.console.record(&["stopped", reason, &thread, &hit.news, key.unwrap_or("")]);
    }

    pub fn tell_placements(&self) {
        self.debugger.breakpoints.iter().for_each(|breakpoint| self.tell_placement(breakpoint));
    }

    fn tell_placement(&self, breakpoint: &Breakpoint) {
        let (console, Some(key)) = (&self.debugger.console, &breakpoint.key) else { return };
        match breakpoint.line_in(self.debuggee) {
            Ok(Some(at)) => console.record(&["placed", key, &at.line.to_string()]),
            Ok(None) => {}
            Err(why) => console.record(&["refused", key, &why]),
        }
    }

    /// Takes what has come while the kernel ran. Says whether that asks for a pause.
    pub fn attend(&mut self) -> bool {
        let mut wants_pause = false;
        loop {
            match self.debugger.console.pending() {
                Pending::Line(line) if line == "pause" => wants_pause = true,
                Pending::Line(line) if self.is_notice(&line) => {}
                Pending::Line(_) => self.reply(Err("the program is running".to_owned())),
                Pending::Nothing => return wants_pause,
                Pending::End => {
                    self.debugger.detach();
                    return false;
                }
            }
        }
    }

    /// Carries out a request that gets no answer, if it is one.
    fn is_notice(&mut self, line: &str) -> bool {
        let fields = Vec::from_iter(line.split('\t'));
        let (["break", key, ..] | ["delete", key]) = fields[..] else { return line == "pause" };
        self.debugger.breakpoints.retain(|it| it.key.as_deref() != Some(key));
        if fields[0] == "break" {
            match self
                .requested(&fields[2..])
                .and_then(|it| self.add(Breakpoint { key: Some(key.to_owned()), ..it }).cloned())
            {
                Ok(breakpoint) => self.tell_placement(&breakpoint),
                Err(why) => self.debugger.console.record(&["refused", key, &why]),
            }
        }
        true
    }

    fn requested(&mut self, fields: &[&str]) -> Answer<Breakpoint> {
        let trigger = match *fields {
            [_, _, "line", file, line] => {
                Trigger::Line { file: file.to_owned(), line: number(line)? }
            }
            [_, _, "function", name] => {
                Trigger::Function(name.rsplit(':').next().unwrap_or(name).trim().to_owned())
            }
            [_, _, "watch", accesses, thread, frame, target] => {
                let accesses = match accesses {
                    "read" => Accesses::Reads,
                    "write" => Accesses::Writes,
                    _ => Accesses::All,
                };
                self.looking_at(thread, frame, |it| {
                    it.watch(&Expression::parse(target)?, accesses)
                })?
            }
            _ => return Err("the adapter has sent a breakpoint of an unknown kind".to_owned()),
        };
        let [condition, hits] =
            [0, 1].map(|at| Some(fields[at].trim()).filter(|it| !it.is_empty()));
        let condition = condition.map(Expression::parse).transpose()?;
        Ok(Breakpoint::new(trigger, condition, hits.map_or(Ok(Hits::ALL), Hits::parse)?))
    }

    fn focus_on(&mut self, thread: &str, frame: &str) -> Answer {
        let (thread, frame) = (number(thread)?, number(frame)?);
        if thread >= self.debuggee.threads() {
            return Err(format!("the block has no thread {thread}"));
        }
        (self.thread, self.frame) = (thread, frame);
        Ok(())
    }

    /// Asks about a frame, and leaves the focus where it was.
    fn looking_at<T>(
        &mut self,
        thread: &str,
        frame: &str,
        ask: impl FnOnce(&Self) -> Answer<T>,
    ) -> Answer<T> {
        let own = (self.thread, self.frame);
        let answer = self.focus_on(thread, frame).and_then(|()| ask(self));
        (self.thread, self.frame) = own;
        answer
    }

    pub fn serve(&mut self, line: &str) -> Presence {
        if self.is_notice(line) {
            return Presence::Stays;
        }
        let answer = match Vec::from_iter(line.split('\t'))[..] {
            ["entry"] => {
                self.debugger.console.record(&["running"]);
                return self.stop_at_entry("");
            }
            ["command", "", _, text] => return self.obey(Command::parse(text)),
            ["command", thread, frame, text] => {
                let command = self.focus_on(thread, frame).and_then(|()| Command::parse(text));
                return self.obey(command);
            }
            ["threads"] => self.tell_threads(),
            ["frames", thread] => self.looking_at(thread, "0", Self::tell_frames),
            [request, thread, frame, ref rest @ ..] => {
                self.looking_at(thread, frame, |this| this.tell_values(request, rest))
            }
            _ => Err(format!("`{line}` is not a request")),
        };
        self.reply(answer.map(|()| String::new()));
        Presence::Stays
    }

    fn tell_threads(&self) -> Answer {
        for thread in 0..self.debuggee.threads() {
            let who = self.debuggee.describe(super::debuggee::Actor { thread, ..self.focus() });
            let name = format!("{who}: {}", self.whereabouts(thread)?);
            self.debugger.console.record(&["thread", &thread.to_string(), &name]);
        }
        Ok(())
    }

    fn tell_frames(&self) -> Answer {
        for frame in self.frames()? {
            let site = self.debuggee.kernel.site(frame.site);
            let at = site.location;
            let path = source::read(at).map_or(at.file.to_owned(), |it| it.0.display().to_string());
            let [line, column] = [at.line, at.column].map(|number| number.to_string());
            self.debugger.console.record(&["frame", site.function, &path, &line, &column]);
        }
        Ok(())
    }

    fn tell_values(&self, request: &str, arguments: &[&str]) -> Answer {
        let expression = || Expression::parse(arguments.first().copied().unwrap_or_default());
        let plain = |name: &str, text: &str, expression: &str, parts: &str| {
            self.debugger.console.record(&["value", name, "", text, expression, parts, "0"]);
        };
        match (request, arguments) {
            ("locals", []) => {
                for (name, value) in self.locals()? {
                    self.tell_value(&name, &name, value)?;
                }
                for name in ["threadIdx", "blockIdx", "blockDim", "gridDim"] {
                    self.tell_value(name, name, self.evaluate(&Expression::parse(name)?)?)?;
                }
            }
            ("warp", []) => {
                for (name, _) in self.locals()? {
                    let rows = self.across_warp(&Expression::parse(&name)?, Style::BRIEF)?;
                    let mut texts = Vec::from_iter(rows.iter().map(|row| &row.1[..]));
                    if texts.iter().all(|text| *text == texts[0]) {
                        texts.truncate(1);
                    }
                    plain(&name, &texts.join(", "), &name, "1");
                }
            }
            ("lanes", [_]) => {
                for (thread, text) in self.across_warp(&expression()?, Style::BRIEF)? {
                    plain(
                        &format!("thread {}", self.debuggee.thread_index(thread)),
                        &text,
                        "",
                        "0",
                    );
                }
            }
            ("evaluate", [text]) => self.tell_value(text, text, self.evaluate(&expression()?)?)?,
            ("watchable", [_]) => _ = self.spot(&expression()?)?,
            ("parts", [text, start, count]) => {
                let (start, count) = (number(start)?, number::<usize>(count)?);
                let count = if count == 0 { MOST_ITEMS } else { count.min(MOST_ITEMS) };
                let parts = self.parts(text, self.evaluate(&expression()?)?, start, count)?;
                for (name, path, part) in parts {
                    self.tell_value(&name, &path, Outcome::Object(part))?;
                }
            }
            _ => return Err(format!("`{request}` is not a request")),
        }
        Ok(())
    }

    fn tell_value(&self, name: &str, expression: &str, value: Outcome) -> Answer {
        let (view, ty) = (self.view()?, value.type_name());
        let text = view.text(self.thread, &value, Style::BRIEF);
        let items = self.peeled(value.clone())?.and_then(|it| it.items().map(|(_, len)| len));
        let parts = self.parts(expression, value, 0, 1)?.len().to_string();
        let items = items.unwrap_or(0).to_string();
        self.debugger.console.record(&["value", name, &ty, &text, expression, &parts, &items]);
        Ok(())
    }

    fn peeled(&self, value: Outcome) -> Answer<Option<Object>> {
        let Outcome::Object(object) = value else { return Ok(None) };
        Ok(self.view()?.reading(self.thread, |reader| reader.peel(object)))
    }

    /// Some of the items or fields of a value, each with its name and an expression for it.
    fn parts(
        &self,
        path: &str,
        value: Outcome,
        start: usize,
        count: usize,
    ) -> Answer<Vec<(String, String, Object)>> {
        let Some(object) = self.peeled(value)? else { return Ok(Vec::new()) };
        let path = if path.starts_with(['*', '&']) { format!("({path})") } else { path.to_owned() };
        if let Some((item, len)) = object.items() {
            let part = |at| (format!("[{at}]"), format!("{path}[{at}]"), object.item(item, at));
            return Ok((start..len).take(count).map(part).collect());
        }
        let Type::Record(record) = &object.ty else { return Ok(Vec::new()) };
        let variant = self.view()?.reading(self.thread, |it| it.variant(&object, record));
        let Some(variant) = variant.filter(|_| !is_number(record)) else { return Ok(Vec::new()) };
        let path =
            if record.tag.is_some() { format!("({path} as {})", variant.name) } else { path };
        let part =
            |(name, field): (&str, Object)| (name.to_owned(), format!("{path}.{name}"), field);
        Ok(object.fields(variant).skip(start).take(count).map(part).collect())
    }
}
