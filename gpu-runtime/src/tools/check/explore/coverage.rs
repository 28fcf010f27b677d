//! How much a checked launch is to explore, and how much it did.

use std::fmt;

/// How hard the checks look for other schedules of a kernel whose course depends on its atomics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exploration {
    /// A launch runs once.
    Off,
    /// A launch takes at most four times as long as one checked run, plus 50 ms.
    #[default]
    Default,
    /// This many times as much.
    Times(u32),
    /// Every order of the atomics and fences, with every stale value, if there are few enough. That
    /// suits two to four threads that contend. The [`Coverage`] says whether there were.
    All,
}

/// The schedules that a checked launch has tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub(super) schedules: u64,
    pub(super) partial: u64,
    pub(super) is_complete: bool,
}

impl Coverage {
    /// How many runs there were, with the launch's own.
    #[must_use]
    pub fn schedules(&self) -> u64 {
        self.schedules
    }

    /// How many of them were given up before their end.
    #[must_use]
    pub fn partial(&self) -> u64 {
        self.partial
    }

    /// Whether every schedule that the simulator has was among them.
    #[must_use]
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { schedules, partial, is_complete } = *self;
        write!(f, "{schedules} {}", if schedules == 1 { "schedule" } else { "schedules" })?;
        match partial {
            _ if is_complete => f.write_str(", which covers all"),
            0 => f.write_str(", a sample"),
            _ => write!(f, ", a sample, {partial} of them in part"),
        }
    }
}
