//! Counts the work of a launch, and ends one that does more than its limit.
//!
//! The unit is one step of one thread, so the count does not depend on how lanes meet again. It is
//! the same on every run because such a launch always interprets the `Checked` flavor, on one worker.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::backend::interpreter::{Action, Instruction, Observer, Watcher};
use crate::error::{Error, ErrorKind};
use crate::ir::{SiteId, Stmt};
use crate::launch::Scene;

pub(crate) struct WorkCounter<'a> {
    scene: Scene<'a>,
    limit: u64,
    total: AtomicU64,
}

struct BlockCounter<'c, 'a> {
    counter: &'c WorkCounter<'a>,
    block: usize,
    /// The steps that the total does not have yet.
    steps: u64,
    /// The loop that came round last, and a thread in it.
    latest_loop: Option<(SiteId, usize)>,
}

impl<'a> WorkCounter<'a> {
    pub fn new(scene: Scene<'a>, limit: u64) -> Self {
        Self { scene, limit, total: AtomicU64::new(0) }
    }

    pub fn finish(self) -> u64 {
        self.total.into_inner()
    }
}

impl Observer for WorkCounter<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockCounter { counter: self, block: 0, steps: 0, latest_loop: None })
    }
}

impl BlockCounter<'_, '_> {
    /// Gives the total.
    fn hand_in(&mut self) -> u64 {
        let steps = std::mem::take(&mut self.steps);
        self.counter.total.fetch_add(steps, Relaxed) + steps
    }

    #[cold]
    fn refusal(&self) -> Error {
        let WorkCounter { scene, limit, .. } = self.counter;
        let place = match self.latest_loop {
            Some((site, thread)) => {
                let label = format!("{} was in this loop", scene.thread(thread));
                scene.place(site, self.block, thread, label)
            }
            None => scene.place(scene.kernel.site, self.block, 0, "in this kernel".to_owned()),
        };
        scene
            .finding(ErrorKind::WorkLimit, "work limit exceeded", self.block)
            .at(place)
            .note(format!("the threads of a launch may take {limit} steps in all"))
            .help("look for a loop that does not end, or for work that threads repeat")
            .into()
    }
}

impl Watcher for BlockCounter<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        self.block = block;
        self.latest_loop = None;
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        match at.step.action {
            // These serve tools, and are no work of the kernel's.
            Action::Do(Stmt::CheckOverflow { .. } | Stmt::Step { .. }) => return,
            // A warp that has yet to gather will come here again.
            Action::Do(Stmt::Unit(ref call))
                if call.op.needs_whole_warp() && at.lanes != u32::MAX =>
            {
                return;
            }
            Action::Repeat(_) => {
                let thread = at.thread(at.lanes.trailing_zeros() as usize);
                self.latest_loop = Some((at.step.site, thread));
            }
            _ => {}
        }
        self.steps += u64::from(at.lanes.count_ones());
    }

    fn pause(&mut self, _finished: bool) -> Result<(), Error> {
        if self.hand_in() > self.counter.limit { Err(self.refusal()) } else { Ok(()) }
    }
}

impl Drop for BlockCounter<'_, '_> {
    fn drop(&mut self) {
        self.hand_in();
    }
}
