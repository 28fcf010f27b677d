//! The record through which a launch reports its fault and its output: its layout, and its
//! declaration in the generated code.

use std::fmt::Write;
use std::ops::Range;

use crate::ir::{FaultKind, MessageId, SiteId};

/// The record starts with one word for each of these.
const HEADER: [(&str, &str); 8] = [
    ("check", "the number of the check that failed, or 0"),
    ("block", ""),
    ("thread", ""),
    ("rank", "orders the faults of one block"),
    ("lowest", "the lowest block that has failed, inverted"),
    ("lock", ""),
    ("closed", "set once threads give up waiting"),
    ("printed", "counts messages, dropped ones too"),
];
pub const CHECK: usize = 0;
pub const BLOCK: usize = 1;
pub const THREAD: usize = 2;
/// The words that end a launch's waits, and that the host does not read.
pub const ENDING: Range<usize> = 4..7;
pub const PRINTED: usize = 7;
/// The word after those, for the address of the two flags in the host's memory.
pub const FLAGS: usize = HEADER.len();
/// The next word, if the kernel has such a barrier.
pub const GRID_BARRIER: usize = FLAGS + 1;

/// The flag with which a launch says that there is something to read,
pub const REPORTED: usize = 0;
/// and the one with which the host asks waiting threads to give up.
pub const STOP: usize = 1;

/// Above the number of a block that fails, the barriers that it has passed with other blocks.
pub const MEETINGS_SHIFT: u32 = 48;

/// The most messages that one launch keeps.
pub const MESSAGES: usize = 1 << 16;
/// A message starts with its number, its block and its thread.
pub const MESSAGE_HEADER: usize = 3;

/// A place where a thread can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    pub site: SiteId,
    pub kind: FaultKind,
    pub message: MessageId,
    pub values: usize,
}

/// A place where a thread prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Print {
    pub message: MessageId,
    pub to_stderr: bool,
    pub values: usize,
}

/// What one kernel can report. Checks and prints are numbered from 1.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub checks: Vec<Check>,
    pub prints: Vec<Print>,
    /// Some loop looks whether it should give up.
    pub polls: bool,
    pub has_grid_barrier: bool,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.prints.is_empty() && !self.polls && !self.has_grid_barrier
    }

    /// At least 1, since C has no empty arrays.
    pub fn fault_values(&self) -> usize {
        self.checks.iter().map(|check| check.values).fold(1, usize::max)
    }

    pub fn print_values(&self) -> usize {
        self.prints.iter().map(|print| print.values).fold(1, usize::max)
    }

    pub fn first_value(&self) -> usize {
        GRID_BARRIER + usize::from(self.has_grid_barrier)
    }

    /// The words before the messages.
    pub fn fixed_words(&self) -> usize {
        self.first_value() + self.fault_values()
    }

    pub fn words(&self) -> usize {
        self.fixed_words() + self.message_words() * MESSAGES
    }

    pub fn message_words(&self) -> usize {
        if self.prints.is_empty() { 0 } else { MESSAGE_HEADER + self.print_values() }
    }

    pub fn declaration(&self) -> String {
        let mut text = "// Pass a zeroed one to each launch.\nstruct Status {\n".to_owned();
        for (name, comment) in HEADER {
            let separator = if comment.is_empty() { "" } else { "  // " };
            let _ = writeln!(text, "    u64 {name};{separator}{comment}");
        }
        text += "    volatile u64* flags;  // null, or the host's: something is reported; waits must end\n";
        if self.has_grid_barrier {
            text += "    u64 grid_barrier;\n";
        }
        let _ = writeln!(text, "    u64 values[{}];", self.fault_values());
        if !self.prints.is_empty() {
            let values = self.print_values();
            let fields = format!("u64 number, block, thread, values[{values}];");
            let _ = writeln!(text, "    struct Message {{ {fields} }} messages[{MESSAGES}];");
        }
        text + "};\n"
    }

    /// How many messages follow these fixed words.
    pub fn kept_messages(fixed: &[u64]) -> usize {
        fixed[PRINTED].min(MESSAGES as u64) as usize
    }
}
