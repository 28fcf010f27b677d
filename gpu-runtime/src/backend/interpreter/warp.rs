//! Where the lanes of a warp are, and which of them run next.

use smallvec::SmallVec;

use super::director::Holds;
use super::observer::{Instruction, Memories};
use super::program::{Pc, Program};
use super::registers::{Registers, Write};
use super::setup::Setup;
use super::stall::Cycle;

pub(super) struct Warp<'a> {
    pub index: usize,
    /// The program's slots, and then a count of iterations for each depth of loops.
    pub regs: Registers<'a>,
    /// Every lane that is alive and not running is on one of them.
    pub paths: SmallVec<[Path; 4]>,
    pub alive: u32,
    /// Lanes that ran off the end of the kernel.
    pub finished: u32,
    /// Lanes have overtaken others, so those that wait are not all where the enclosing constructs
    /// end, and may need any register.
    pub scattered: bool,
    /// Iterations of loops that wait.
    pub spins: u32,
    /// For each depth of loops, the block's time at the last iteration.
    pub repeated_at: Vec<u64>,
    pub cycle: Cycle,
    pub holds: Holds,
}

/// Lanes at the same step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Path {
    pub pc: Pc,
    pub lanes: u32,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum State {
    Ready,
    /// The `then` arm of a branch that a seed has put last: ready, once the others are at `join`.
    Deferred {
        join: Pc,
    },
    /// At the start of this loop, until everybody else has had a turn.
    Yielded(usize),
    AtBarrier,
    AtWarpOp,
    /// At a step of a tensor core, until the whole warp is there.
    AtTile,
    /// At a switch point, until the director releases them.
    Held,
}

impl Path {
    /// The lowest runs first. `None` if it cannot run.
    fn rank(&self) -> Option<(Pc, bool)> {
        match self.state {
            State::Ready => Some((self.pc, true)),
            State::Deferred { join } => Some((join, false)),
            _ => None,
        }
    }
}

impl<'a> Warp<'a> {
    pub fn new(setup: &Setup<'a>, index: usize) -> Self {
        let Program { slots, loops, .. } = setup.program;
        let depths = loops.iter().map(|repeat| repeat.depth + 1).max().unwrap_or(0);
        Self {
            index,
            regs: Registers::new(&slots.of, slots.count + depths),
            paths: SmallVec::new(),
            alive: 0,
            finished: 0,
            scattered: false,
            spins: 0,
            repeated_at: vec![0; depths],
            cycle: Cycle::default(),
            holds: Holds::default(),
        }
    }

    pub fn start(&mut self, setup: &Setup<'_>) {
        let threads = (setup.launch.block.count() - self.index * 32).min(32);
        (self.alive, self.finished, self.spins) = (u32::MAX >> (32 - threads), 0, 0);
        self.regs.reset(&setup.initial);
        self.repeated_at.fill(0);
        self.cycle = Cycle::default();
        self.holds = Holds::default();
        self.paths.clear();
        self.park(0, self.alive, State::Ready);
    }

    #[inline]
    pub fn park(&mut self, pc: Pc, lanes: u32, state: State) {
        match self.paths.iter_mut().find(|path| (path.pc, path.state) == (pc, state)) {
            Some(path) => path.lanes |= lanes,
            None => self.paths.push(Path { pc, lanes, state }),
        }
    }

    /// Takes the path that runs next, and gives the step at which it has to let another run.
    #[inline]
    pub fn next_path(&mut self) -> Option<(Path, Pc)> {
        if let [path @ Path { state: State::Ready, .. }] = self.paths[..] {
            self.paths.clear();
            self.scattered = false;
            return Some((path, Pc::MAX));
        }
        let ranks = self.paths.iter().enumerate().filter_map(|(at, path)| Some((path.rank()?, at)));
        let path = self.paths.swap_remove(ranks.min()?.1);
        self.scattered = !self.paths.is_empty()
            && (self.scattered || self.paths.iter().any(|other| other.state != State::Ready));
        let limit = self.paths.iter().filter_map(Path::rank).min();
        Some((path, limit.map_or(Pc::MAX, |(pc, _)| pc)))
    }

    pub fn can_run(&self) -> bool {
        self.paths.iter().any(|path| path.rank().is_some())
    }

    /// Whether lanes that wait keep all others of the warp from running.
    #[inline]
    pub fn is_stopped(&self, independent_threads: bool) -> bool {
        self.holds.stops_warp || !independent_threads && self.has_yielded()
    }

    pub fn has_yielded(&self) -> bool {
        self.paths.iter().any(|path| matches!(path.state, State::Yielded(_)))
    }

    pub fn paths_in(&self, state: State) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(move |path| path.state == state)
    }

    /// Makes the paths ready for which `resume` gives a step.
    pub fn wake(&mut self, resume: impl Fn(&Path) -> Option<Pc>) {
        for path in std::mem::take(&mut self.paths) {
            match resume(&path) {
                Some(pc) => self.park(pc, path.lanes, State::Ready),
                None => self.park(path.pc, path.lanes, path.state),
            }
        }
        self.scattered |= self.paths.len() > 1;
    }

    #[inline]
    pub fn write(&self, lanes: u32, exclusive: bool) -> Write {
        Write { lanes, whole: lanes == self.alive || (exclusive && !self.scattered) }
    }

    /// The lowest thread among some lanes.
    pub fn thread(&self, lanes: u32) -> usize {
        self.index * 32 + lanes.trailing_zeros() as usize
    }

    #[inline]
    pub fn instruction<'w>(
        &'w self,
        program: &'w Program,
        pc: Pc,
        lanes: u32,
        memories: Memories<'w>,
    ) -> Instruction<'w> {
        Instruction { pc, step: &program.steps[pc], warp: self.index, lanes, state: self, memories }
    }
}
