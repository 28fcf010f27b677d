//! Why a launch stopped, as an engine saw it.

use std::path::Path;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::budget::BUDGET;
use crate::Dim3;
use crate::error::{Error, ErrorKind, Finding, Place};
use crate::ir::{
    Builtin, FaultKind, Kernel, MessageId, Op, Operand, Reach, Reg, SiteId, Stmt, walk,
};

/// Threads are linear numbers within their block.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    /// A `Bounds` or `Fault` statement.
    Raised { site: SiteId, thread: usize, kind: FaultKind, message: MessageId, values: Vec<u64> },
    /// The lowest thread at the barrier, and the lowest that went around it.
    BarrierDivergence { site: SiteId, waiting: usize, absent: usize },
    /// `site` is a loop that `thread` was in, or the kernel's own if the time ran out between
    /// blocks.
    Timeout { site: SiteId, thread: usize, limit: Duration },
    /// The loop at `site`, which `thread` is in, has used up the default budget.
    Endless { site: SiteId, thread: usize },
    /// One that the engine has put into words itself.
    Described(Error),
}

impl Fault {
    /// The error for this fault in the block with the linear number `at`.
    pub fn into_error(self, kernel: &Kernel, grid: Dim3, block: Dim3, at: usize) -> Error {
        let scene = Scene { kernel, grid, block };
        match self {
            Self::Raised { site, thread, kind, message, values } => {
                let text = (kernel.message(message).render)(&values);
                let finding =
                    scene.raised(kind, scene.place(site, at, thread, text), at, thread, &values);
                if bounds_dynamic_shared(kernel, message) {
                    finding.help(
                        "this length comes from `.shared_bytes(n)` on the call, which counts bytes",
                    )
                } else {
                    finding
                }
            }
            Self::BarrierDivergence { site, waiting, absent } => {
                let mut finding = scene.divergence(at, (site, waiting), (None, absent));
                finding.absent_thread = Some(absent);
                finding
            }
            Self::Timeout { site, thread, limit } => scene
                .timeout(site, at, thread, "")
                .note(format!("the launch ran for longer than {limit:?}"))
                .help(Scene::MORE_TIME),
            Self::Endless { site, thread } => scene
                .timeout(site, at, thread, ", which may never end")
                .note(format!(
                    "the default limit is {BUDGET:?} of CPU time for a loop that is not known to end"
                ))
                .help(Scene::MORE_TIME),
            Self::Described(error) => return error,
        }
        .into()
    }
}

/// Whether a message is that of a bounds check whose length follows from the dynamic shared bytes.
fn bounds_dynamic_shared(kernel: &Kernel, wanted: MessageId) -> bool {
    let (mut derived, mut found) = (FxHashSet::<Reg>::default(), false);
    walk(&kernel.body, &mut |inst| {
        let is_derived =
            |operand: &Operand| operand.as_reg().is_some_and(|it| derived.contains(&it));
        match &inst.stmt {
            Stmt::Assign { dst, op } => {
                let mut follows = matches!(op, Op::Builtin(Builtin::DynamicSharedBytes));
                op.operands(|operand| follows |= is_derived(operand));
                derived.extend(follows.then_some(*dst));
            }
            Stmt::Bounds { len, message, .. } => found |= *message == wanted && is_derived(len),
            _ => {}
        }
    });
    found
}

/// Whether a site is in one of this crate's own kernels, such as a primitive's.
pub(crate) fn is_in_this_crate(kernel: &Kernel, site: SiteId) -> bool {
    let sources = Path::new(file!()).ancestors().nth(2);
    sources.is_some_and(|sources| Path::new(kernel.site(site).location.file).starts_with(sources))
}

/// What it takes to put a launch's linear numbers and sites into a user's terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scene<'a> {
    pub kernel: &'a Kernel,
    pub grid: Dim3,
    pub block: Dim3,
}

impl Scene<'_> {
    /// A finding titled "`what` in kernel `k`, block (0, 0, 0)".
    pub fn finding(&self, kind: ErrorKind, what: &str, block: usize) -> Finding {
        let (name, block) = (self.kernel.name, self.grid.position(block));
        Finding::new(kind, format!("{what} in kernel `{name}`, block {block}"))
    }

    /// As [`Self::finding`], with the thread as well.
    pub fn finding_of(&self, kind: ErrorKind, what: &str, block: usize, thread: usize) -> Finding {
        let mut finding = self.finding(kind, what, block);
        finding.title += &format!(", {}", self.thread(thread));
        finding
    }

    pub fn thread(&self, thread: usize) -> String {
        format!("thread {}", self.block.position(thread))
    }

    pub fn place(&self, site: SiteId, block: usize, thread: usize, label: String) -> Place {
        let actor = (self.grid.position(block), self.block.position(thread));
        Place::of_site(self.kernel, site, label).by(actor)
    }

    /// The linear numbers of a place's block and thread.
    pub fn actor(&self, place: &Place) -> Option<(usize, usize)> {
        Some((self.grid.linear(place.block()?), self.block.linear(place.thread()?)))
    }

    fn raised(
        &self,
        kind: FaultKind,
        place: Place,
        block: usize,
        thread: usize,
        values: &[u64],
    ) -> Finding {
        let (kind, what) = match kind {
            FaultKind::OutOfBounds => (ErrorKind::OutOfBounds, "index out of bounds"),
            FaultKind::DivideByZero => (ErrorKind::DivideByZero, "division by zero"),
            FaultKind::Overflow => (ErrorKind::Overflow, "integer overflow"),
            FaultKind::Misaligned => (ErrorKind::Misaligned, "misaligned slice"),
            FaultKind::Deadlock => (ErrorKind::Deadlock, "deadlock"),
            FaultKind::StackOverflow => (ErrorKind::StackOverflow, "stack overflow"),
            FaultKind::Panic => (ErrorKind::Panic, "panic"),
        };
        let finding = self.finding_of(kind, what, block, thread).at(place);
        // No slice has 2^63 elements, so such an index has wrapped around.
        match values.first().map(|&index| index.cast_signed()) {
            Some(index @ ..0) if kind == ErrorKind::OutOfBounds => finding
                .note(format!("as a signed number, the index is {index}"))
                .help(Self::SIGNED_INDEX),
            _ => finding,
        }
    }

    pub const SIGNED_INDEX: &'static str = "`usize` cannot go below zero: compute the index in \
        signed arithmetic (`i as isize - 1`), and test it before converting it back";

    /// `absent` has a site if that thread waits somewhere too.
    pub fn divergence(
        &self,
        block: usize,
        (site, waiting): (SiteId, usize),
        (elsewhere, absent): (Option<SiteId>, usize),
    ) -> Finding {
        let (one, other) = (self.thread(waiting), self.thread(absent));
        let finding = self
            .finding(ErrorKind::BarrierDivergence, "barrier divergence", block)
            .at(self.place(site, block, waiting, format!("{one} waits here")));
        match elsewhere {
            None => finding.note(format!("{other} went around this barrier")),
            Some(same) if same == site => {
                finding.note(format!("{other} went around it, and came in another iteration"))
            }
            Some(site) => {
                finding.at(self.place(site, block, absent, format!("{other} waits here")))
            }
        }
        .help(
            "all threads of a block must reach the same barrier, through the same calls and loop \
             iterations; only `return` from the kernel excuses one",
        )
    }

    /// Each side is a block and a thread. The absent one has a site if it waits at another barrier.
    pub fn team_divergence(
        &self,
        reach: Reach,
        (site, block, thread): (SiteId, usize, usize),
        (elsewhere, other_block, absent): (Option<SiteId>, usize, usize),
    ) -> Finding {
        let who = |block, thread| {
            format!("{} of block {}", self.thread(thread), self.grid.position(block))
        };
        let waits = |site, block, thread| {
            self.place(site, block, thread, format!("{} waits here", who(block, thread)))
        };
        let finding = self
            .finding(ErrorKind::BarrierDivergence, "barrier divergence", block)
            .at(waits(site, block, thread));
        let all = if reach == Reach::Grid { "the grid" } else { "a cluster" };
        match elsewhere {
            Some(site) => finding.at(waits(site, other_block, absent)),
            None => finding.note(format!("{} went around this barrier", who(other_block, absent))),
        }
        .help(format!(
            "all blocks of {all} must reach the same barrier, through the same calls and loop \
             iterations; only `return` from the kernel excuses a thread"
        ))
    }

    /// Only these `lanes` of the warp that starts at thread `first` make a tensor core's step.
    pub fn part_of_warp(&self, block: usize, site: SiteId, first: usize, lanes: u32) -> Finding {
        let (present, absent) = (lanes.count_ones(), lanes.trailing_ones());
        let label = format!("{present} of 32 lanes make this call, but not lane {absent}");
        let (what, thread) = ("call from part of a warp", first + lanes.trailing_zeros() as usize);
        let finding = self.finding_of(ErrorKind::InvalidWarpMask, what, block, thread);
        finding.at(self.place(site, block, thread, label)).help(
            "all 32 lanes must make it together: branch, loop and return only by whole warps, and \
             give a block a multiple of 32 threads",
        )
    }

    pub fn several_tiles(&self, block: usize, site: SiteId, first: usize, lane: usize) -> Finding {
        let label = format!("lane {lane} gives another start or stride than lane 0");
        self.finding_of(
            ErrorKind::InvalidWarpMask,
            "several tiles in one call",
            block,
            first + lane,
        )
        .at(self.place(site, block, first + lane, label))
        .help("a warp shares one tile: compute its place from `threadIdx.x / 32`")
    }

    pub fn several_barriers(
        &self,
        block: usize,
        site: SiteId,
        first: usize,
        lane: usize,
    ) -> Finding {
        let label = format!("lane {lane} gives another id or count than lane 0");
        self.finding_of(
            ErrorKind::InvalidWarpMask,
            "several named barriers in one call",
            block,
            first + lane,
        )
        .at(self.place(site, block, first + lane, label))
        .help("a warp comes to one barrier: choose it by `threadIdx.x / 32`")
    }

    /// The `absent` lanes of a thread's mask have not returned, and do not call.
    pub fn absent_lane(
        &self,
        block: usize,
        site: SiteId,
        thread: usize,
        mask: u32,
        absent: u32,
    ) -> Finding {
        let label = format!(
            "the mask {mask:#010x} names lane {}, which never arrives",
            absent.trailing_zeros()
        );
        self.finding_of(ErrorKind::InvalidWarpMask, "invalid warp mask", block, thread)
            .at(self.place(site, block, thread, label))
            .help(
                "each lane in the mask must make this call with the same mask, unless it has left by \
                 `return`; `ballot_sync` before a branch gives the mask of the lanes that take it",
            )
    }

    const MORE_TIME: &'static str =
        "if it only needs more time, set `timeout` on the device's builder, or `GPU_TIMEOUT`";

    /// `remark` is about the loop.
    fn timeout(&self, site: SiteId, block: usize, thread: usize, remark: &str) -> Finding {
        let place = if site == self.kernel.site {
            Place::of_site(self.kernel, site, format!("still running{remark}"))
        } else {
            let label = format!("{} is still in this loop{remark}", self.thread(thread));
            self.place(site, block, thread, label)
        };
        self.finding(ErrorKind::Timeout, "timeout", block).at(place)
    }
}
