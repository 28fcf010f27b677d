//! What the IR remembers of the user's source: positions, and the text of messages.

use std::fmt;
use std::sync::Arc;

/// A stretch of one line of source. Generated code holds these in constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// In characters, up to the end of the line at most.
    pub width: u32,
    /// The whole line; empty if the macro could not read the file.
    pub text: &'static str,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// An index into the kernel's `sites`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);

/// A place in the user's code, reached through one chain of calls.
/// Code from this crate's own library has the site of the user's call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub location: Location,
    /// The kernel or device function that holds the location.
    pub function: &'static str,
    /// The call of that function; `None` in the kernel itself.
    pub caller: Option<SiteId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    OutOfBounds,
    DivideByZero,
    /// `MIN / -1` or `MIN % -1`.
    Overflow,
    /// A slice cast that would give misaligned elements.
    Misaligned,
    /// A wait that nothing can end any more.
    Deadlock,
    /// Recursion went past its limit.
    StackOverflow,
    Panic,
}

/// An index into the kernel's `messages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MessageId(pub u32);

/// Text with holes. Threads hand over only the bits of the values; the host formats them.
#[derive(Clone)]
pub struct Message {
    /// The text with `{}` for the holes, for comments in generated code.
    pub template: String,
    pub render: Arc<Render>,
}

type Render = dyn Fn(&[u64]) -> String + Send + Sync;

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.template.fmt(f)
    }
}
