//! What a replay starts from: copies of the buffers that the launch may write.
//!
//! There is one set from before the launch, and one from a *checkpoint*: the start of the block that
//! was last looked at. So a step backwards costs the time of one block, wherever that is in the grid.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use super::Answer;
use super::debuggee::Debuggee;
use super::run::Usher;
use super::view::Tick;
use crate::backend::cpu::Argument;
use crate::backend::cpu::memory::Memory;
use crate::ir::Space;
use crate::launch::Window;
use crate::sync::lock;

/// A kernel can tell how its buffers are aligned, up to this.
const ALIGNMENT: usize = 256;

/// A launch's arguments, with memory of their own for what it may write.
pub(super) struct Copies {
    pub arguments: Vec<Argument>,
    /// Each such argument, with its size in bytes.
    own: Vec<(usize, usize)>,
}

impl Copies {
    pub fn of(debuggee: &Debuggee<'_>, originals: &[Argument]) -> Answer<Self> {
        let alike = |argument: &Argument| match argument {
            Argument::Value(bytes) => Argument::Value(bytes.clone()),
            Argument::Buffer(window) => Argument::Buffer(
                window.as_ref().map(|it| Window { memory: it.memory.clone(), ..*it }),
            ),
        };
        let mut copies = Self { arguments: originals.iter().map(alike).collect(), own: Vec::new() };
        for region in &debuggee.kernel.regions {
            if let Space::Global { param, writable: true } = region.space
                && let Argument::Buffer(Some(window)) = &mut copies.arguments[param]
            {
                let bytes = window.len * region.element.size();
                window.offset %= ALIGNMENT;
                let no_room =
                    "the host has no room for the copies of the buffers that going back needs";
                window.memory = Memory::new(window.offset + bytes, true).ok_or(no_room)?.into();
                copies.own.push((param, bytes));
            }
        }
        copies.fill(originals);
        Ok(copies)
    }

    fn fill(&self, source: &[Argument]) {
        for &(param, bytes) in &self.own {
            if let (Argument::Buffer(Some(to)), Argument::Buffer(Some(from))) =
                (&self.arguments[param], &source[param])
            {
                to.memory.copy_from(to.offset, &from.memory, from.offset, bytes);
            }
        }
    }
}

/// The blocks that a run has started.
#[derive(Debug, Default)]
pub(super) struct Started(Mutex<FxHashSet<usize>>);

impl Started {
    pub fn contains(&self, block: usize) -> bool {
        lock(&self.0).contains(&block)
    }
}

impl Usher for Started {
    fn omits(&self, _: usize) -> bool {
        false
    }

    fn admit(&self, block: usize, _: Tick, _: bool) {
        lock(&self.0).insert(block);
    }
}

#[derive(Clone, Debug, Default)]
struct Checkpoint {
    tick: Tick,
    finished: Arc<FxHashSet<usize>>,
}

pub(super) struct History {
    /// What replays run on.
    pub scratch: Copies,
    /// The buffers at the checkpoint.
    base: Copies,
    checkpoint: Mutex<Option<Checkpoint>>,
    /// The first block of the cluster at whose start the next checkpoint is to be.
    pub wanted: Mutex<Option<usize>>,
}

/// Lets a replay leave out what came before its start, and takes checkpoints.
pub(super) struct Replay {
    history: Arc<History>,
    start: Checkpoint,
    started: Started,
}

impl History {
    pub fn new(debuggee: &Debuggee<'_>, initial: &Copies) -> Answer<Self> {
        let copy = || Copies::of(debuggee, &initial.arguments);
        let (checkpoint, wanted) = Default::default();
        Ok(Self { scratch: copy()?, base: copy()?, checkpoint, wanted })
    }

    /// Prepares a replay that has all events of a block, or with `None` all of the launch. Gives the
    /// tick that it starts after.
    pub fn restore(self: &Arc<Self>, initial: &Copies, block: Option<usize>) -> (Replay, Tick) {
        let is_early = |it: &Checkpoint| block.is_some_and(|block| !it.finished.contains(&block));
        let checkpoint = lock(&self.checkpoint).clone().filter(is_early);
        self.scratch.fill(&if checkpoint.is_some() { &self.base } else { initial }.arguments);
        let (history, start) = (self.clone(), checkpoint.unwrap_or_default());
        let tick = start.tick;
        (Replay { history, start, started: Started::default() }, tick)
    }
}

impl Usher for Replay {
    fn omits(&self, block: usize) -> bool {
        self.start.finished.contains(&block)
    }

    fn admit(&self, block: usize, tick: Tick, is_quiet: bool) {
        let History { scratch, base, checkpoint, wanted } = &*self.history;
        if is_quiet && tick > self.start.tick && *lock(wanted) == Some(block) {
            base.fill(&scratch.arguments);
            let finished = Arc::new(&*self.start.finished | &*lock(&self.started.0));
            *lock(checkpoint) = Some(Checkpoint { tick, finished });
        }
        self.started.admit(block, tick, is_quiet);
    }
}
