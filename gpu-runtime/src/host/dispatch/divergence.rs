//! Finds the second barrier of a divergence on the native engine.
//!
//! Threads in lockstep stop at the first barrier that some of them miss, before those have come to
//! theirs. So the interpreter runs that block again, which a failed launch allows: its buffers hold
//! unspecified values. If the block has changed what it depends on and now takes another course, the
//! kernel's text may still leave only one barrier to go to.

use std::sync::Arc;

use crate::backend::cpu::Launch;
use crate::backend::interpreter::{self, Observer, Program, Schedule, Watcher};
use crate::error::{Error, ErrorKind, Place};
use crate::ir::Kernel;
use crate::launch::{Output, Scene};

/// Gives any other error back as it is.
pub(super) fn complete(
    error: Error,
    kernel: &Arc<Kernel>,
    launch: &Launch<'_>,
    schedule: Schedule,
) -> Error {
    let finding = &error.findings()[0];
    let (Some(absent), [known]) = (finding.absent_thread, finding.places()) else { return error };
    let Some((block, waiting)) = known.block().zip(known.thread()) else { return error };
    let (block, waiting) = (launch.grid.linear(block), launch.block.linear(waiting));

    let (program, output) = (Program::of(kernel), Output::default());
    let again = Launch { workers: 1, delay: Default::default(), output: &output, ..*launch };
    let only = OneCluster { launch, block };
    if let Err(full) = interpreter::observe(&program, &again, schedule, &[&only])
        && full.kind() == ErrorKind::BarrierDivergence
        && full.findings()[0]
            .places()
            .iter()
            .any(|it| it.is_at(known) && it.block() == known.block())
    {
        return full;
    }

    let scene = Scene { kernel, grid: launch.grid, block: launch.block };
    let is_known = |place: Place| place.is_at(known);
    let steps = program.steps.iter().enumerate();
    let mut barriers = steps.filter(|(_, step)| {
        step.reach().is_some() && is_known(scene.place(step.site, block, waiting, String::new()))
    });
    let Some((pc, barrier)) = barriers.next() else { return error };
    match program.barrier_instead_of(pc) {
        Some(other) => {
            let other = (Some(program.steps[other].site), absent);
            scene.divergence(block, (barrier.site, waiting), other).into()
        }
        None => error,
    }
}

/// Runs only the cluster of one block, and ends the launch with that block.
struct OneCluster<'a> {
    launch: &'a Launch<'a>,
    block: usize,
}

impl Observer for OneCluster<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockEnd { wanted: self.block })
    }

    fn omits(&self, block: usize) -> bool {
        self.launch.cluster_of(block).0 != self.launch.cluster_of(self.block).0
    }
}

struct BlockEnd {
    wanted: usize,
}

impl Watcher for BlockEnd {
    fn start(&mut self, block: usize) -> bool {
        block == self.wanted
    }

    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        if finished {
            return Err(Error::new(ErrorKind::Internal, "the block did not diverge again"));
        }
        Ok(())
    }
}
