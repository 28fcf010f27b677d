//! Where commands come from, and where the answers go: standard input and standard error.
//!
//! It goes around `print!` and its kin, which a test would hold back.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;

use super::Frontend;

/// An editor has sent a line, which a kernel that is running should stop for.
pub(super) static ATTENTION: AtomicBool = AtomicBool::new(false);

const PROMPT: &str = "(gpu) ";

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 1 << 16;

/// The status of a program that the user has ended.
const QUIT: i32 = 1;

pub(super) enum Console {
    /// `None` if the process has no standard input.
    Terminal(Option<File>),
    Adapter(Receiver<String>),
}

/// What has come while a kernel ran.
pub(super) enum Pending {
    Line(String),
    Nothing,
    End,
}

/// Standard input without its lock, which the program may hold, and without its buffer, which would
/// take lines that are for the program, or for the next one that `cargo test` runs.
fn input() -> Option<File> {
    #[cfg(not(windows))]
    let own = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let own = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    own.ok().map(File::from)
}

fn read_line(mut input: &File) -> Option<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    while input.read_exact(&mut byte).is_ok() {
        if line.len() < LONGEST_LINE {
            line.push(byte[0]);
        }
        if byte == *b"\n" {
            break;
        }
    }
    let text = String::from_utf8_lossy(&line);
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    (!line.is_empty()).then(|| text.to_owned())
}

/// A reader that has gone away must not end the program.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(super) fn quit() -> ! {
    std::process::exit(QUIT)
}

impl Console {
    pub fn open(frontend: Frontend) -> Self {
        if frontend == Frontend::Terminal {
            return Self::Terminal(input());
        }
        let (sender, lines) = mpsc::channel();
        let forward = move || {
            let input = input();
            while let Some(line) = input.as_ref().and_then(read_line) {
                if line == "quit" {
                    quit();
                }
                if sender.send(line).is_err() {
                    break;
                }
                ATTENTION.store(true, SeqCst);
            }
            drop(sender);
            ATTENTION.store(true, SeqCst);
        };
        // Without the thread, the input has ended at once.
        let _ = thread::Builder::new().name("gpu-debug-input".to_owned()).spawn(forward);
        Self::Adapter(lines)
    }

    pub fn is_adapter(&self) -> bool {
        matches!(self, Self::Adapter(_))
    }

    /// Whether someone is typing.
    pub fn is_interactive(&self) -> bool {
        matches!(self, Self::Terminal(Some(input)) if input.is_terminal())
    }

    /// `None` at the end of the input.
    pub fn read(&self) -> Option<String> {
        match self {
            Self::Adapter(lines) => lines.recv().ok(),
            Self::Terminal(input) => {
                write(PROMPT);
                let line = input.as_ref().and_then(read_line);
                if line.is_none() || !self.is_interactive() {
                    write(&format!("{}\n", line.as_deref().unwrap_or_default()));
                }
                line
            }
        }
    }

    pub fn pending(&self) -> Pending {
        let Self::Adapter(lines) = self else { return Pending::Nothing };
        ATTENTION.store(false, SeqCst);
        match lines.try_recv() {
            Ok(line) => Pending::Line(line),
            Err(TryRecvError::Empty) => Pending::Nothing,
            Err(TryRecvError::Disconnected) => Pending::End,
        }
    }

    /// Some lines for the user.
    pub fn say(&self, text: &str) {
        match self {
            _ if text.is_empty() => {}
            Self::Terminal(_) => write(&format!("{text}\n")),
            Self::Adapter(_) => self.record(&["text", text]),
        }
    }

    pub fn complain(&self, why: &str) {
        self.say(&format!("error: {why}"));
    }

    /// A line for the adapter, in the form that `remote` describes. A terminal gets nothing.
    pub fn record(&self, fields: &[&str]) {
        let escaped =
            |it: &&str| it.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n");
        if self.is_adapter() {
            let fields = Vec::from_iter(fields.iter().map(escaped));
            write(&format!("\x1egpu-debug\t{}\n", fields.join("\t")));
        }
    }
}
