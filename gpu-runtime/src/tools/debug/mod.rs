//! The debugger, and the trace of followed threads. `docs/debugging.md` says how to use them.
//!
//! | files | job |
//! | --- | --- |
//! | `debuggee`, `block`, `view`, `value` | what a kernel's `Step` statements tell: stacks and variables |
//! | `expression` | conditions, and all that the user asks for by name |
//! | `run`, `history`, `timeline` | runs that stop anywhere, and replays that go back |
//! | `breakpoint`, `spot`, `hunt` | where to stop |
//! | `session`, `search`, `findings`, `across` | the motions, and questions about many threads |
//! | `console`, `command`, `prompt`, `answers` | the terminal |
//! | `remote` | the same for an editor's adapter |
//! | `follow` | the trace |

mod across;
mod answers;
mod block;
mod breakpoint;
mod command;
mod console;
mod debuggee;
mod expression;
mod findings;
mod follow;
mod history;
mod hunt;
mod iteration;
mod prompt;
mod remote;
mod run;
mod search;
mod session;
mod source;
mod spot;
mod timeline;
mod value;
mod view;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread;

use breakpoint::Breakpoint;
use console::Console;
use debuggee::Debuggee;
pub(crate) use follow::Followed;
use search::{Search, UNLEASHED, Verdict};
use session::Session;
use timeline::Timeline;

use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Observer, Program, Schedule};
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::sync::lock;

/// The error is a sentence for the user.
type Answer<T = ()> = Result<T, String>;

/// Who gives the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frontend {
    Terminal,
    Adapter,
}

/// What the settings ask of a launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tracing {
    pub frontend: Option<Frontend>,
    pub followed: Option<Followed>,
}

/// What lasts from one launch to the next. There is one for the process, as there is one input.
struct Debugger {
    console: Console,
    breakpoints: Vec<Breakpoint>,
    /// How many have been made.
    numbers: usize,
    stops_at_entry: bool,
    has_greeted: bool,
    is_detached: bool,
}

/// A launch holds it from its start to its end, so launches take turns.
static DEBUGGER: Mutex<Option<Debugger>> = Mutex::new(None);
static IS_DETACHED: AtomicBool = AtomicBool::new(false);

impl Debugger {
    fn new(frontend: Frontend) -> Self {
        Self {
            console: Console::open(frontend),
            breakpoints: Vec::new(),
            numbers: 0,
            stops_at_entry: true,
            has_greeted: false,
            is_detached: false,
        }
    }

    fn detach(&mut self) {
        self.is_detached = true;
        IS_DETACHED.store(true, Relaxed);
    }
}

impl Tracing {
    /// Once the user has detached, launches run as if there had been no debugger.
    pub fn at_present(self) -> Self {
        Self { frontend: self.frontend.filter(|_| !IS_DETACHED.load(Relaxed)), ..self }
    }

    pub fn is_on(self) -> bool {
        self.frontend.is_some() || self.followed.is_some()
    }
}

/// Interprets the launch, with these observers among others.
pub(crate) type Interpret<'a> = dyn FnMut(&[&dyn Observer]) -> Result<(), Error> + Send + 'a;

/// Runs a kernel that has `Step` statements. Under a debugger, the launch must have one worker.
pub(crate) fn trace(
    kernel: &Arc<Kernel>,
    (launch, schedule): (&Launch<'_>, Schedule),
    tracing: Tracing,
    interpret: &mut Interpret<'_>,
) -> Result<(), Error> {
    if !tracing.is_on() {
        return interpret(&[]);
    }
    let program = Program::of(kernel);
    let debuggee = || Debuggee::new(&program, launch, schedule);
    // The primitives have no line to show.
    let tracing = if debuggee().lines().next().is_some() { tracing } else { Tracing::default() };
    let follower = tracing.followed.map(|followed| follow::Follower::new(debuggee(), followed));
    let observers = Vec::from_iter(follower.iter().map(|it| it as &dyn Observer));
    let result = match tracing.frontend {
        Some(frontend) => debug(&debuggee(), frontend, &observers, interpret),
        None => interpret(&observers),
    };
    if let Some(follower) = follower {
        follower.finish();
    }
    result
}

fn debug(
    debuggee: &Debuggee<'_>,
    frontend: Frontend,
    others: &[&dyn Observer],
    interpret: &mut Interpret<'_>,
) -> Result<(), Error> {
    let mut turn = lock(&DEBUGGER);
    let debugger = turn.get_or_insert_with(|| Debugger::new(frontend));
    if debugger.is_detached {
        drop(turn);
        return interpret(others);
    }
    thread::scope(|scope| {
        let lead = move |harness: &run::Harness| {
            let own = harness.observer(debuggee, debuggee.launch);
            interpret(&[others, &[&own]].concat())
        };
        let mut timeline = Timeline::new(scope, debuggee, lead).map_err(|why| {
            Error::new(ErrorKind::Internal, format!("the debugger failed: {why}"))
        })?;
        let first_line = Search::new(
            debuggee,
            |pc| debuggee.is_line(pc),
            |view, _| Verdict::Take(view.first_of(view.now.lanes)),
        );
        if let Some((entry, thread)) = timeline.advance(first_line, UNLEASHED).0.found {
            let mut session = Session {
                debugger,
                debuggee,
                timeline: &mut timeline,
                thread,
                frame: 0,
                entry,
                is_before_line: true,
                told: Default::default(),
                visited: None,
            };
            session.converse();
        }
        timeline.finish()
    })
}

/// The words "; did you mean `x`?", if one of the known names is close to a mistyped one.
fn suggestion<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> Option<String> {
    let most = (typed.chars().count() / 3).max(1);
    let distances = known.into_iter().map(|name| (edit_distance(typed, name), name));
    let (_, name) =
        distances.filter(|&(it, name)| it <= most && it < name.len()).min_by_key(|it| it.0)?;
    Some(format!("; did you mean `{name}`?"))
}

/// Swapping two neighbours counts as one edit.
fn edit_distance(one: &str, other: &str) -> usize {
    let [a, b] = [one, other].map(|text| Vec::from_iter(text.to_lowercase().chars()));
    let mut rows = vec![Vec::from_iter(0..=b.len())];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replaced = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut best = replaced.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && (a[i - 1], a[i - 2]) == (b[j - 2], b[j - 1]) {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}
