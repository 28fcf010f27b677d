//! What a debugger sees of a block besides its events.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::observer::Instruction;
use super::program::{Pc, Program};
use super::setup::{Home, Setup};
use super::{Action, Schedule};
use crate::backend::cpu::Launch;
use crate::error::Finding;
use crate::sync::lock;

/// Where one observer leaves its findings for another, as it makes them.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    is_filled: AtomicBool,
    findings: Mutex<Vec<Finding>>,
}

impl Inbox {
    pub fn put(&self, finding: Finding) {
        lock(&self.findings).push(finding);
        self.is_filled.store(true, Relaxed);
    }

    #[inline]
    pub fn is_filled(&self) -> bool {
        self.is_filled.load(Relaxed)
    }

    pub fn take(&self) -> Vec<Finding> {
        self.is_filled.store(false, Relaxed);
        std::mem::take(&mut lock(&self.findings))
    }
}

/// Where a shared or a local region lies in a block's own memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnPlace {
    pub start: usize,
    /// From one thread to the next.
    pub stride: usize,
}

/// The place of each region that has one. That of a remote region is in each block's memory.
pub(crate) fn own_places(
    program: &Program,
    launch: &Launch<'_>,
    schedule: Schedule,
) -> Vec<Option<OwnPlace>> {
    let place = |home: &Home<'_>| match *home {
        Home::Own { start, stride } => Some(OwnPlace { start, stride }),
        Home::Remote { start } => Some(OwnPlace { start, stride: 0 }),
        Home::Global { .. } | Home::Table(_) => None,
    };
    Setup::new(program, launch, schedule, None).homes.iter().map(place).collect()
}

impl Instruction<'_> {
    /// The block's shared and local memory.
    pub fn own_memory(&self) -> &[u64] {
        self.memories.0
    }

    /// That of the cluster's other blocks, by rank.
    pub fn other_memories(&self) -> &[Vec<u64>] {
        self.memories.1
    }

    /// The warp's other lanes that are alive, each with the step that it waits at.
    pub fn parked(&self) -> impl Iterator<Item = (Pc, u32)> {
        self.state.paths.iter().map(|path| (path.pc, path.lanes))
    }

    /// Whether the warp is counting the rounds of a loop in which lanes let others run. Later blocks
    /// may then be scheduled in another way than if this one had not run.
    pub fn has_spun(&self) -> bool {
        self.state.spins != 0
    }
}

impl Program {
    /// For each loop around a step, the outermost first, its first step that `counts` and is in no
    /// loop within it. A loop without one is left out.
    pub fn loop_heads(&self, pc: Pc, counts: impl Fn(Pc) -> bool) -> Vec<Pc> {
        let head = |index: usize| {
            let mut steps = self.loops[index].steps.clone();
            steps.find(|&step| self.steps[step].inside == Some(index) && counts(step))
        };
        let mut heads = Vec::from_iter(self.loops_around(pc).filter_map(head));
        heads.reverse();
        heads
    }

    pub fn has_atomics(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.stmt(), Some(crate::ir::Stmt::Atomic { .. })))
    }

    /// The steps that lanes at `pc` will run, as far as that depends on no value.
    pub fn sure_steps(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let next = |&pc: &Pc| match self.steps[pc].action {
            Action::Branch { .. } => None,
            _ => self.successors(pc).next(),
        };
        std::iter::successors(Some(pc), next).take(self.steps.len())
    }
}
