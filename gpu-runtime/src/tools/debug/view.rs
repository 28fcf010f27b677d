//! One block at one moment: the stacks of its threads, and the memory that they see.

use super::block::Block;
use super::debuggee::{Actor, Debuggee, Store};
use crate::backend::cpu::Argument;
use crate::backend::interpreter::{Action, Instruction, Pc};
use crate::ir::{RANK_STRIDE, Scalar, SiteId, Space, VariableId};

/// Counts the events of a launch: the accesses, the `Step` statements, and the steps at which threads
/// meet or end. Between two of them, nothing changes that the user could see.
pub(super) type Tick = u64;

/// An event, and the block that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Time {
    pub tick: Tick,
    pub block: usize,
}

/// The lanes that an event is about.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub tick: Tick,
    pub pc: Pc,
    pub warp: usize,
    pub lanes: u32,
}

#[derive(Clone, Copy)]
pub(super) struct View<'v> {
    pub debuggee: &'v Debuggee<'v>,
    pub arguments: &'v [Argument],
    pub block: &'v Block,
    pub own: &'v [u64],
    pub others: &'v [Vec<u64>],
    pub now: Moment,
}

/// What a view needs of a run that has stopped. Its buffers stay where they are.
#[derive(Debug)]
pub(super) struct Picture {
    block: Block,
    own: Vec<u64>,
    others: Vec<Vec<u64>>,
    now: Moment,
    /// Where the other lanes of the warp wait.
    pub parked: Vec<(Pc, u32)>,
}

/// One call on a thread's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub site: SiteId,
    pub scope: Option<VariableId>,
    /// The recursive call that has saved its variables, if they have been taken over since.
    pub call: Option<usize>,
}

impl Picture {
    pub fn of(view: &View<'_>, instruction: &Instruction<'_>) -> Self {
        Self {
            block: view.block.clone(),
            own: view.own.to_vec(),
            others: view.others.to_vec(),
            now: view.now,
            parked: instruction.parked().collect(),
        }
    }

    pub fn view<'v>(&'v self, debuggee: &'v Debuggee<'v>, arguments: &'v [Argument]) -> View<'v> {
        let Self { block, own, others, now, .. } = self;
        View { debuggee, arguments, block, own, others, now: *now }
    }
}

impl Debuggee<'_> {
    /// The stack of any thread at a `Step`, without recursive calls.
    pub fn frames_at(&self, pc: Pc) -> Vec<Frame> {
        let frame = |site| Frame { site, scope: self.scope(pc), call: None };
        self.calls(self.site(pc)).map(frame).collect()
    }

    /// The variables of a frame. One that shadows another comes before it.
    pub fn variables(&self, frame: Frame) -> impl Iterator<Item = VariableId> {
        let caller = move |site| self.kernel.site(site).caller;
        let is_own =
            move |&id: &VariableId| caller(self.kernel.variable(id).site) == caller(frame.site);
        self.kernel.variables_in(frame.scope).filter(is_own)
    }
}

impl<'v> View<'v> {
    pub fn of(
        debuggee: &'v Debuggee<'v>,
        arguments: &'v [Argument],
        block: &'v Block,
        instruction: &'v Instruction<'_>,
        tick: Tick,
    ) -> Self {
        let (own, others) = (instruction.own_memory(), instruction.other_memories());
        let Instruction { pc, warp, lanes, .. } = *instruction;
        Self { debuggee, arguments, block, own, others, now: Moment { tick, pc, warp, lanes } }
    }

    pub fn time(&self) -> Time {
        Time { tick: self.now.tick, block: self.block.number }
    }

    pub fn is_active(&self, thread: usize) -> bool {
        thread / 32 == self.now.warp && self.now.lanes >> (thread % 32) & 1 == 1
    }

    pub fn involves(&self, actor: Actor) -> bool {
        actor.block == self.block.number && self.is_active(actor.thread)
    }

    /// The lowest thread among some lanes of the active warp.
    pub fn first_of(&self, lanes: u32) -> usize {
        self.now.warp * 32 + lanes.trailing_zeros() as usize
    }

    /// A thread's stack, the innermost call first. It is empty before the thread's first line.
    pub fn frames(&self, thread: usize) -> Vec<Frame> {
        let (debuggee, mut frames) = (self.debuggee, Vec::new());
        let Some(position) = self.block.position(thread) else { return frames };
        let is_at_end = matches!(debuggee.program.steps[self.now.pc].action, Action::End);
        let pc = if self.is_active(thread) && !is_at_end { self.now.pc } else { position };
        let (mut site, mut scope) = (debuggee.site(pc), debuggee.scope(position));
        // The frames that are inlined deeper than this have been taken over by a later call.
        let (mut shared_from, mut saved_by) = (usize::MAX, None);
        let calls = self.block.warps[thread / 32].calls(thread % 32);
        for call in calls.iter().enumerate().rev().map(Some).chain([None]) {
            let outside = call.map_or(0, |(_, call)| debuggee.calls(call.first_call).count());
            let depths = (outside..debuggee.calls(site).count()).rev();
            for (site, depth) in debuggee.calls(site).zip(depths) {
                frames.push(Frame { site, scope, call: saved_by.filter(|_| depth >= shared_from) });
            }
            if let Some((number, call)) = call {
                (site, scope) = (debuggee.site(call.pc), debuggee.scope(call.pc));
                (shared_from, saved_by) = (shared_from.min(outside), Some(number));
            }
        }
        frames
    }

    /// The scalar at a byte offset, as a thread sees it. `None` if there is no such place.
    pub fn load(&self, thread: usize, store: Store, offset: usize, ty: Scalar) -> Option<u64> {
        let mut bits = 0;
        for at in (0..ty.bytes()).rev() {
            bits = bits << 8 | u64::from(self.byte(thread, store, offset.checked_add(at)?)?);
        }
        Some(if ty == Scalar::Bool { bits.min(1) } else { bits })
    }

    pub fn byte(&self, thread: usize, store: Store, offset: usize) -> Option<u8> {
        let Debuggee { kernel, own_places, launch, .. } = self.debuggee;
        if let Some(cell) = self.debuggee.cell(store, offset) {
            let (warp, lane) = (&self.block.warps[thread / 32], thread % 32);
            let bits = match store.call() {
                Some(call) => warp.calls(lane).get(call)?.saved[cell.row],
                None => warp.row(cell.row).at(lane),
            };
            return Some(bits.to_le_bytes()[offset - cell.offset]);
        }
        let region = kernel.regions.get(store.number()?)?;
        let own = |words: &[u64], offset: usize| {
            let place = own_places[store.number()?]?;
            let at = (place.start + thread * place.stride).checked_add(offset)?;
            Some(words.get(at / 8)?.to_le_bytes()[at % 8])
        };
        match &region.space {
            Space::Global { param, .. } => {
                let Argument::Buffer(Some(window)) = &self.arguments[*param] else { return None };
                let is_inside = offset < window.len * region.element.size();
                is_inside.then(|| window.memory.cells().load(window.offset + offset, 0xff) as u8)
            }
            Space::Shared | Space::Local if offset >= region.element.size() => None,
            Space::Shared | Space::Local | Space::DynamicShared => own(self.own, offset),
            Space::Remote { .. } => {
                let rank = offset / RANK_STRIDE;
                let is_own = rank == launch.cluster_of(self.block.number).1;
                own(if is_own { self.own } else { self.others.get(rank)? }, offset % RANK_STRIDE)
            }
            Space::Table(bytes) => bytes.get(offset).copied(),
            Space::Parameter { param } => self.arguments[*param].bytes().get(offset).copied(),
        }
    }
}
