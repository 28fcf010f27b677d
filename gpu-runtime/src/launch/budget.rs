//! When to give up on a kernel.
//!
//! By default only a loop that may never end is limited, each time that it is entered. Its cost is
//! the CPU time of the threads that run it. That is right for any operation, observer and build
//! profile, and a busy machine does not add to it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

pub(crate) const BUDGET: Duration = Duration::from_secs(8);

/// The budgets that blocks share which do real work between their meetings.
pub(crate) const SHARED_BUDGETS: u32 = 16;
/// Blocks that have met this often in one budget do little else, and share only one.
pub(crate) const MANY_MEETINGS: u32 = 10_000;

/// For this long after asking the system for a thread's CPU time, it is taken to have kept running.
const EXTRAPOLATED: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// For a loop that may never end.
    Budget(Duration),
    /// For the whole launch.
    WallClock(Duration),
}

#[cfg(test)]
thread_local! {
    /// The default budget of the launches that this thread makes.
    pub(crate) static TEST_BUDGET: Cell<Duration> = const { Cell::new(BUDGET) };
}

impl Default for Limit {
    fn default() -> Self {
        #[cfg(test)]
        return Self::Budget(TEST_BUDGET.get());
        #[cfg(not(test))]
        Self::Budget(BUDGET)
    }
}

impl Limit {
    pub(crate) fn budget(self) -> Option<Duration> {
        if let Self::Budget(budget) = self { Some(budget) } else { None }
    }
}

/// The CPU time that this thread has used. It never goes back, and mostly needs no system call.
pub(crate) fn cpu_time() -> Duration {
    thread_local! {
        /// The system's last answer and when it came, and the greatest result so far.
        static ASKED: Cell<Option<(Duration, Instant)>> = const { Cell::new(None) };
        static LATEST: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }
    let recent = ASKED.get().map(|(answer, at)| (answer, at.elapsed()));
    let now = match recent {
        Some((answer, age)) if age < EXTRAPOLATED => answer + age,
        _ => {
            let answer = ThreadTime::now().as_duration();
            ASKED.set(Some((answer, Instant::now())));
            answer
        }
    };
    LATEST.set(LATEST.get().max(now));
    LATEST.get()
}

/// Given nested loops, the outermost first, and what each has cost since it was entered: if one has
/// exceeded the budget, the innermost that accounts for most of that.
pub(crate) fn culprit<T>(budget: Duration, nest: impl Iterator<Item = (T, Duration)>) -> Option<T> {
    let overdue = nest.skip_while(|&(_, cost)| cost <= budget);
    overdue.filter(|&(_, cost)| cost > budget * 3 / 4).last().map(|(it, _)| it)
}
