//! Breakpoints and watchpoints. They outlive a launch, and find their places anew in each kernel.

use std::fmt;

use rustc_hash::FxHashMap;

use super::debuggee::Debuggee;
use super::expression::{Expression, Names, Reach, Term};
use super::spot::{Anchor, Spot};
use super::view::Tick;
use super::{Answer, source};
use crate::backend::interpreter::Pc;
use crate::ir::Event;

#[derive(Clone, Debug)]
pub(super) struct Breakpoint {
    pub number: usize,
    /// What an editor calls it.
    pub key: Option<String>,
    pub trigger: Trigger,
    pub condition: Option<Expression>,
    /// How often a warp has come to it with a thread for which the condition held.
    pub hits: Tally,
    pub stops_on: Hits,
    pub is_enabled: bool,
    pub is_temporary: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Trigger {
    Line {
        file: String,
        line: u32,
    },
    /// The first line of a kernel or a device function.
    Function(String),
    Watch(Watch),
}

#[derive(Clone, Debug)]
pub(super) struct Watch {
    pub text: String,
    pub accesses: Accesses,
    /// In the present launch.
    pub spot: Option<Spot>,
    pub anchor: Option<Anchor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Accesses {
    Writes,
    Reads,
    All,
}

/// Which hits of a breakpoint stop, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hits {
    After(u64),
    Only(u64),
    Every(u64),
}

/// The hits of a breakpoint. One that is passed again after a move backwards keeps its number.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// Those of earlier launches, or under an earlier condition.
    settled: u64,
    /// When the others were, in rising order.
    ticks: Vec<Tick>,
}

impl Tally {
    pub fn total(&self) -> u64 {
        self.settled + self.ticks.len() as u64
    }

    pub fn before(&self, tick: Tick) -> u64 {
        self.settled + self.ticks.partition_point(|&it| it < tick) as u64
    }

    pub fn record(&mut self, tick: Tick) {
        if let Err(index) = self.ticks.binary_search(&tick) {
            self.ticks.insert(index, tick);
        }
    }

    /// The hits so far cannot come again.
    pub fn settle(&mut self) {
        *self = Self { settled: self.total(), ticks: Vec::new() };
    }
}

/// The steps of a kernel at which a breakpoint is, each with the condition as bound there.
pub(super) type Placement = FxHashMap<Pc, Answer<Option<Term>>>;

impl Hits {
    pub const ALL: Self = Self::After(0);

    pub fn parse(text: &str) -> Answer<Self> {
        let text = text.trim();
        let (sign, number) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        match (sign.trim(), number.parse::<u64>()) {
            ("" | "=" | "==", Ok(number @ 1..)) => Ok(Self::Only(number)),
            (">", Ok(number)) => Ok(Self::After(number)),
            (">=", Ok(number)) => Ok(Self::After(number.saturating_sub(1))),
            ("%", Ok(number @ 1..)) => Ok(Self::Every(number)),
            _ => Err(format!("`{text}` is not a hit count, such as `3`, `>= 3` or `% 3`")),
        }
    }

    pub fn includes(self, hit: u64) -> bool {
        match self {
            Self::After(number) => hit > number,
            Self::Only(number) => hit == number,
            Self::Every(number) => hit.is_multiple_of(number),
        }
    }
}

impl Breakpoint {
    /// Its number is still to be given.
    pub fn new(trigger: Trigger, condition: Option<Expression>, stops_on: Hits) -> Self {
        let (is_enabled, is_temporary) = (true, false);
        Self {
            number: 0,
            key: None,
            trigger,
            condition,
            hits: Tally::default(),
            stops_on,
            is_enabled,
            is_temporary,
        }
    }

    pub fn title(&self) -> String {
        let is_watch = matches!(self.trigger, Trigger::Watch(_));
        format!("{} {}", if is_watch { "Watchpoint" } else { "Breakpoint" }, self.number)
    }

    /// Where the condition makes sense at some steps, the others are left out. A line with a closure
    /// has steps with different variables.
    pub fn place(&self, debuggee: &Debuggee<'_>) -> Placement {
        let bound = |pc| {
            let names = Names { debuggee, frames: &debuggee.frames_at(pc), reach: Reach::All };
            (pc, self.condition.as_ref().map(|it| it.condition(&names)).transpose())
        };
        let mut placement = Placement::from_iter(self.steps(debuggee).into_iter().map(bound));
        if placement.values().any(Result::is_ok) {
            placement.retain(|_, condition| condition.is_ok());
        }
        placement
    }

    /// The line that it has come to lie on in this kernel, if any. The error is that of its condition.
    pub fn line_in(&self, debuggee: &Debuggee<'_>) -> Answer<Option<crate::ir::Location>> {
        let first = self.place(debuggee).into_iter().min_by_key(|&(pc, _)| pc);
        first.map(|(pc, condition)| condition.map(|_| debuggee.location(pc))).transpose()
    }

    fn steps(&self, debuggee: &Debuggee<'_>) -> Vec<Pc> {
        match &self.trigger {
            Trigger::Line { file, line } => steps_of_line(debuggee, file, *line),
            Trigger::Function(name) => {
                let is_start = |&pc: &Pc| {
                    matches!(debuggee.event(pc), Some(Event::Line { enters: true, .. }))
                        && debuggee.kernel.site(debuggee.site(pc)).function == name
                };
                debuggee.lines().filter(is_start).collect()
            }
            Trigger::Watch(_) => Vec::new(),
        }
    }
}

/// A line without code stands for the next one of its function that has some.
fn steps_of_line(debuggee: &Debuggee<'_>, file: &str, line: u32) -> Vec<Pc> {
    let mut files = FxHashMap::default();
    let mut steps = Vec::from_iter(debuggee.lines().filter(|&pc| {
        let at = debuggee.location(pc);
        let is_around = matches!(debuggee.event(pc), Some(Event::Line { function_line, .. }) if (function_line..at.line).contains(&line));
        (at.line == line || is_around)
            && *files.entry(at.file).or_insert_with(|| source::is_named(at, file))
    }));
    let nearest = steps.iter().map(|&pc| debuggee.location(pc).line).min();
    steps.retain(|&pc| Some(debuggee.location(pc).line) == nearest);
    steps
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.trigger {
            Trigger::Line { file, line } => write!(f, "at {file}:{line}")?,
            Trigger::Function(name) => write!(f, "at the start of `{name}`")?,
            Trigger::Watch(Watch { text, accesses, .. }) => match accesses {
                Accesses::Writes => write!(f, "on writes of `{text}`")?,
                Accesses::Reads => write!(f, "on reads of `{text}`")?,
                Accesses::All => write!(f, "on reads and writes of `{text}`")?,
            },
        }
        if let Some(condition) = &self.condition {
            write!(f, " if {}", condition.text)?;
        }
        match self.stops_on {
            Hits::ALL => Ok(()),
            Hits::After(number) => write!(f, ", after hit {number}"),
            Hits::Only(number) => write!(f, ", on hit {number}"),
            Hits::Every(number) => write!(f, ", on one hit in {number}"),
        }
    }
}
