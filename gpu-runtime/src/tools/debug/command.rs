//! The commands, and how a line is read as one. They are gdb's and cuda-gdb's where those have one.

use super::breakpoint::{Accesses, Hits};
use super::expression::Expression;
use super::search::Back;
use super::value::Radix;
use super::{Answer, suggestion};

#[derive(Clone, Debug)]
pub(super) enum Command {
    /// With the number of times.
    Move(Move, usize),
    Break {
        place: String,
        filter: Filter,
        is_temporary: bool,
    },
    Watch {
        target: Expression,
        accesses: Accesses,
        filter: Filter,
    },
    /// These three take all breakpoints if they are given none.
    Delete(Vec<usize>),
    Enable(Vec<usize>),
    Disable(Vec<usize>),
    Condition(usize, Option<Expression>),
    Ignore(usize, usize),
    Print(Expression, Radix),
    TypeOf(Expression),
    Lanes(Option<Expression>, Radix),
    Threads(Option<Expression>, Radix),
    Locals,
    Breakpoints,
    Findings,
    Kernel,
    /// With the most frames to show.
    Backtrace(usize),
    Frame(Option<usize>),
    Up(usize),
    Down(usize),
    List(Option<u32>),
    Help(String),
    Detach,
    Quit,
}

/// The commands that may change the time or the thread in focus.
#[derive(Clone, Debug)]
pub(super) enum Move {
    Continue,
    Next,
    Step,
    Until(Option<u32>),
    Finish,
    Back(Back),
    ReverseContinue,
    Focus(Focus),
    Writer(Expression),
    Access(Option<usize>),
    Finding(usize),
}

/// Each part is a position, or a single linear number. One that is left out stays as it is.
#[derive(Clone, Debug, Default)]
pub(super) struct Focus {
    pub block: Option<Vec<usize>>,
    pub thread: Option<Vec<usize>>,
    pub warp: Option<usize>,
    pub lane: Option<usize>,
}

/// Which of the hits of a breakpoint count.
#[derive(Clone, Debug)]
pub(super) struct Filter {
    pub condition: Option<Expression>,
    pub hits: Hits,
}

/// The names, the arguments and the meaning of each command. The first name is the full one.
const COMMANDS: [(&str, &str, &str); 38] = [
    (
        "break b",
        "[FILE:]LINE|FUNCTION [hit N] [if COND]",
        "stop at a line, or at the start of a kernel or a function",
    ),
    ("tbreak", "as for break", "stop there once"),
    ("watch", "PLACE [hit N] [if COND]", "stop after each write of an element or a variable"),
    ("rwatch", "as for watch", "stop after each read"),
    ("awatch", "as for watch", "stop after each read or write"),
    ("condition", "N [COND]", "change or remove the condition of a breakpoint"),
    ("ignore", "N COUNT", "pass over the next hits of a breakpoint"),
    ("delete d", "[N...]", "remove some breakpoints, or all"),
    ("disable dis", "[N...]", "turn them off"),
    ("enable", "[N...]", "turn them on again"),
    ("continue c run r", "[TIMES]", "run to the next breakpoint, fault or finding"),
    ("next n", "[TIMES]", "run to the thread's next line, over calls"),
    ("step s", "[TIMES]", "the same, into calls"),
    ("until u", "[LINE]", "run to a later line, which leaves a loop"),
    ("finish fin", "", "run out of this call, or in the kernel itself to the end of the launch"),
    (
        "reverse-continue rc",
        "[TIMES]",
        "go back to the last breakpoint, or to the start of the launch",
    ),
    ("reverse-next rn", "[TIMES]", "go back a line, over calls"),
    ("reverse-step rs", "[TIMES]", "the same, into calls"),
    ("reverse-finish", "", "go back to the line that made this call"),
    ("writer who", "PLACE", "go to the thread and the line that last wrote an element"),
    ("access", "[1|2]", "go to the other access of a race, or to a numbered place of any finding"),
    ("finding", "N", "go to a finding that `info findings` lists"),
    ("thread t", "X[,Y[,Z]]", "look at another thread of the block; a single number is linear"),
    ("block", "X[,Y[,Z]] [thread X[,Y[,Z]]]", "look at another block"),
    ("warp", "N [lane N]", "look at another warp of the block"),
    ("lane", "N", "look at another lane of the warp"),
    ("print p", "[/x|/t] EXPR", "show a value, with /x in hexadecimal and with /t in binary"),
    ("whatis ptype", "EXPR", "show a type"),
    ("lanes", "[EXPR]", "show a value for each lane of the warp, or which lanes are active"),
    (
        "threads",
        "[EXPR]",
        "show a value for each thread of the block at this line, or where each waits",
    ),
    ("info i", "locals|threads|lanes|breakpoints|findings|kernel", "list those"),
    ("backtrace bt where", "[N]", "show the calls that the thread is in, or the innermost N"),
    ("frame f", "[N]", "select one of them"),
    ("up", "[N]", "select the caller"),
    ("down", "[N]", "select the callee"),
    ("list l", "[LINE]", "show the source around a line"),
    ("detach", "", "let the program run on without the debugger, as the end of the input does"),
    ("quit q kill exit", "", "end the program"),
];

fn full_name(names: &'static str) -> &'static str {
    names.split(' ').next().unwrap_or(names)
}

/// A word may be any name of a command, or the start of just one full name.
fn lookup(word: &str) -> Answer<&'static (&'static str, &'static str, &'static str)> {
    if let Some(row) = COMMANDS.iter().find(|row| row.0.split(' ').any(|name| name == word)) {
        return Ok(row);
    }
    // No slip of the fingers may end the program.
    let starts = |row: &&(&str, &str, &str)| row.0.starts_with(word) && !row.0.starts_with("quit");
    let names = || COMMANDS.iter().map(|row| full_name(row.0)).chain(["help"]);
    match Vec::from_iter(COMMANDS.iter().filter(starts))[..] {
        [row] => Ok(row),
        [] if word == "set" => Err("the debugger cannot change a value".to_owned()),
        [] => {
            let hint = suggestion(word, names());
            let hint = hint.as_deref().unwrap_or("; `help` lists the commands");
            Err(format!("`{word}` is not a command{hint}"))
        }
        ref rows => {
            let names = Vec::from_iter(rows.iter().map(|row| format!("`{}`", full_name(row.0))));
            Err(format!("`{word}` could be {}", names.join(" or ")))
        }
    }
}

pub(super) fn help(topic: &str) -> Answer<String> {
    let short = |names: &str| names.replace(' ', ", ");
    if !topic.is_empty() {
        let &(names, arguments, meaning) = lookup(topic)?;
        return Ok(format!(
            "{} {arguments}\n    {meaning}\n    names: {}",
            full_name(names),
            short(names)
        ));
    }
    let lines = COMMANDS.map(|(names, _, meaning)| format!("{:22}{meaning}\n", short(names)));
    Ok(lines.concat()
        + "`help COMMAND` shows the arguments. Expressions are Rust's, as in \
           `break main.rs:12 if i == 137 && threadIdx.y > 0`.")
}

fn split_word(text: &str) -> (&str, &str) {
    let is_in_word = |it: char| it.is_alphanumeric() || "-_".contains(it);
    let (word, rest) = text.split_at(text.find(|it| !is_in_word(it)).unwrap_or(text.len()));
    (word, rest.trim())
}

/// Splits at a keyword that stands by itself.
fn split_keyword<'t>(text: &'t str, keyword: &str) -> (&'t str, Option<&'t str>) {
    let stands_alone = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(char::is_whitespace))
            && split_word(&text[at..]).0 == keyword
    };
    match text.match_indices(keyword).find(stands_alone) {
        Some((at, _)) => (text[..at].trim(), Some(&text[at + keyword.len()..])),
        None => (text, None),
    }
}

fn filtered(text: &str) -> Answer<(&str, Filter)> {
    let (text, condition) = split_keyword(text, "if");
    let (text, hits) = match split_keyword(text, "hit") {
        ("", _) => (text, None),
        split => split,
    };
    let condition = condition.map(Expression::parse).transpose()?;
    Ok((text, Filter { condition, hits: hits.map_or(Ok(Hits::ALL), Hits::parse)? }))
}

fn numbers(text: &str) -> Option<Vec<usize>> {
    let parts = text.split(|it: char| it.is_whitespace() || ",()".contains(it));
    parts.filter(|part| !part.is_empty()).map(|part| part.parse().ok()).collect()
}

/// Numbers and ranges such as `1-3`. As in gdb, the word `breakpoints` may stand before them.
fn breakpoint_numbers(text: &str) -> Option<Vec<usize>> {
    const LONGEST_RANGE: usize = 10_000;
    let text = match split_word(text) {
        (word, rest) if !word.is_empty() && "breakpoints".starts_with(word) => rest,
        _ => text,
    };
    let mut all = Vec::new();
    let parts = text.split(|it: char| it.is_whitespace() || ",()".contains(it));
    for part in parts.filter(|part| !part.is_empty()) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        if last.checked_sub(first)? > LONGEST_RANGE {
            return None;
        }
        all.extend(first..=last);
    }
    Some(all)
}

fn focus(first: &str, text: &str) -> Option<Focus> {
    let (mut focus, mut name, mut rest) = (Focus::default(), first, text);
    while !name.is_empty() {
        let end = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        match (name, &numbers(&rest[..end])?[..]) {
            (_, []) => {}
            ("block", position @ ([_] | [_, _] | [_, _, _])) => {
                focus.block = Some(position.to_vec())
            }
            ("thread", position @ ([_] | [_, _] | [_, _, _])) => {
                focus.thread = Some(position.to_vec())
            }
            ("warp", &[warp]) => focus.warp = Some(warp),
            ("lane", &[lane]) => focus.lane = Some(lane),
            _ => return None,
        }
        (name, rest) = split_word(&rest[end..]);
        if !["", "block", "thread", "warp", "lane"].contains(&name) {
            return None;
        }
    }
    Some(focus)
}

fn formatted(text: &str) -> Answer<(Radix, Option<Expression>)> {
    let (format, text) = text.strip_prefix('/').map_or(("d", text), split_word);
    let radix = match format {
        "d" => Radix::Decimal,
        "x" => Radix::Hexadecimal,
        "t" | "b" => Radix::Binary,
        _ => return Err(format!("`/{format}` is not a format; there are `/x` and `/t`")),
    };
    Ok((radix, (!text.is_empty()).then(|| Expression::parse(text)).transpose()?))
}

fn info(topic: &str) -> Option<Command> {
    let topic = topic.strip_prefix("cuda").unwrap_or(topic).trim();
    let topics = [
        ("locals", Command::Locals),
        ("args", Command::Locals),
        ("breakpoints", Command::Breakpoints),
        ("watchpoints", Command::Breakpoints),
        ("threads", Command::Threads(None, Radix::Decimal)),
        ("warps", Command::Threads(None, Radix::Decimal)),
        ("lanes", Command::Lanes(None, Radix::Decimal)),
        ("findings", Command::Findings),
        ("kernels", Command::Kernel),
        ("blocks", Command::Kernel),
        ("stack", Command::Backtrace(usize::MAX)),
    ];
    let found = topics.into_iter().find(|(name, _)| !topic.is_empty() && name.starts_with(topic));
    found.map(|(_, command)| command)
}

impl Command {
    pub fn parse(line: &str) -> Answer<Self> {
        let (word, rest) = match split_word(line.trim()) {
            ("cuda", rest) if !rest.is_empty() => split_word(rest),
            split => split,
        };
        let word = word.to_lowercase();
        match &word[..] {
            "h" | "help" => return Ok(Self::Help(rest.to_owned())),
            "" if rest == "?" => return Ok(Self::Help(String::new())),
            "" => return Err(format!("`{rest}` is not a command; `help` lists the commands")),
            _ => {}
        }
        let &(names, arguments, _) = lookup(&word)?;
        let name = full_name(names);
        Self::with_arguments(name, rest)?.ok_or_else(|| match arguments {
            "" => format!("`{name}` takes no arguments"),
            _ => format!("write `{name} {arguments}`"),
        })
    }

    /// `None` if the arguments do not have the command's form.
    fn with_arguments(name: &str, rest: &str) -> Answer<Option<Self>> {
        let once = |motion| Some(Self::Move(motion, 1));
        let watch = |accesses| {
            // Every watchpoint is on a location, which gdb has this option for.
            let rest = match rest.split_once(char::is_whitespace) {
                Some(("-l" | "-location", rest)) => rest.trim(),
                _ => rest,
            };
            let (target, filter) = filtered(rest)?;
            Ok(Some(Self::Watch { target: Expression::parse(target)?, accesses, filter }))
        };
        Ok(match name {
            "break" | "tbreak" => {
                let (place, filter) = filtered(rest)?;
                Some(Self::Break {
                    place: place.to_owned(),
                    filter,
                    is_temporary: name == "tbreak",
                })
            }
            "watch" | "rwatch" | "awatch" | "writer" | "whatis" if rest.is_empty() => None,
            "watch" => return watch(Accesses::Writes),
            "rwatch" => return watch(Accesses::Reads),
            "awatch" => return watch(Accesses::All),
            "condition" => {
                let (number, text) = split_word(rest);
                let Ok(number) = number.parse() else { return Ok(None) };
                let condition = (!text.is_empty()).then(|| Expression::parse(text)).transpose()?;
                Some(Self::Condition(number, condition))
            }
            "writer" => once(Move::Writer(Expression::parse(rest)?)),
            "thread" | "block" | "warp" | "lane" => {
                focus(name, rest).map(Move::Focus).and_then(once)
            }
            "print" => formatted(rest).map(|(radix, it)| Some(Self::Print(it?, radix)))?,
            "whatis" => Some(Self::TypeOf(Expression::parse(rest)?)),
            "lanes" => formatted(rest).map(|(radix, it)| Some(Self::Lanes(it, radix)))?,
            "threads" => formatted(rest).map(|(radix, it)| Some(Self::Threads(it, radix)))?,
            "info" => info(rest),
            "delete" => breakpoint_numbers(rest).map(Self::Delete),
            "enable" => breakpoint_numbers(rest).map(Self::Enable),
            "disable" => breakpoint_numbers(rest).map(Self::Disable),
            _ => numbers(rest).and_then(|numbers| Self::with_numbers(name, &numbers)),
        })
    }

    fn with_numbers(name: &str, numbers: &[usize]) -> Option<Self> {
        let first = numbers.first().copied();
        let line = first.map(|line| u32::try_from(line).unwrap_or(u32::MAX));
        let (times, once) =
            (|it| Self::Move(it, first.unwrap_or(1).max(1)), |it| Self::Move(it, 1));
        Some(match (name, numbers) {
            ("ignore", &[number, count]) => Self::Ignore(number, count),
            (_, [_, _, ..]) => return None,
            ("continue", _) => times(Move::Continue),
            ("next", _) => times(Move::Next),
            ("step", _) => times(Move::Step),
            ("until", _) => once(Move::Until(line)),
            ("finish", []) => once(Move::Finish),
            ("reverse-continue", _) => times(Move::ReverseContinue),
            ("reverse-next", _) => times(Move::Back(Back::Next)),
            ("reverse-step", _) => times(Move::Back(Back::Step)),
            ("reverse-finish", []) => once(Move::Back(Back::Finish)),
            ("access", [] | [(1..)]) => once(Move::Access(first.map(|place| place - 1))),
            ("finding", &[number @ (1..)]) => once(Move::Finding(number - 1)),
            ("backtrace", [] | [(1..)]) => Self::Backtrace(first.unwrap_or(usize::MAX)),
            ("frame", _) => Self::Frame(first),
            ("up", _) => Self::Up(first.unwrap_or(1)),
            ("down", _) => Self::Down(first.unwrap_or(1)),
            ("list", _) => Self::List(line),
            ("detach", []) => Self::Detach,
            ("quit", []) => Self::Quit,
            _ => return None,
        })
    }
}
