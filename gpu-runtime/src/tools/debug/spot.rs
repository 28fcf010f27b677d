//! Bytes whose accesses are of interest: those of a watchpoint, or of a question about the last write.

use std::sync::{Arc, Weak};

use super::Answer;
use super::debuggee::{Actor, Debuggee, Store};
use super::value::{Object, Outcome};
use super::view::View;
use crate::backend::cpu::Argument;
use crate::backend::cpu::memory::Memory;
use crate::backend::interpreter::{Pc, Transfer, lanes_where};
use crate::ir::{Event, RANK_STRIDE, RegionId, Space};

#[derive(Clone, Debug)]
pub(super) struct Spot {
    region: RegionId,
    object: Object,
    /// The owner of shared or local memory.
    pub block: Option<usize>,
    thread: Option<usize>,
}

/// A spot in a buffer, apart from any launch.
#[derive(Clone, Debug)]
pub(super) struct Anchor {
    memory: Weak<Memory>,
    /// Its offset is that in the allocation.
    object: Object,
}

impl Debuggee<'_> {
    /// The region that a step accesses, even if that has moved to registers.
    pub fn region_at(&self, pc: Pc) -> Option<RegionId> {
        match self.event(pc) {
            Some(Event::Holds { region, .. }) => Some(region),
            _ => Some(self.program.steps[pc].stmt()?.access()?.address.region),
        }
    }
}

impl Spot {
    /// `text` is the expression that has come to `outcome`.
    pub fn of(view: &View<'_>, thread: usize, outcome: Outcome, text: &str) -> Answer<Self> {
        let Debuggee { kernel, launch, .. } = view.debuggee;
        let Outcome::Object(object) = outcome else {
            return Err(format!("`{text}` is not in memory; name an element, such as `c[17]`"));
        };
        let unchanging = || format!("nothing can write `{text}`");
        let mut object = view.reading(thread, |it| it.peel(object)).ok_or_else(unchanging)?;
        let number = object.store.number().filter(|&number| number < kernel.regions.len());
        let region = RegionId(number.ok_or_else(unchanging)? as u32);
        let (block, thread) = match kernel.region(region).space {
            Space::Global { .. } => (None, None),
            Space::Shared | Space::DynamicShared => (Some(view.block.number), None),
            Space::Local => (Some(view.block.number), Some(thread)),
            Space::Remote { .. } => {
                let (cluster, _) = launch.cluster_of(view.block.number);
                let block = launch.block_of(cluster, object.offset / RANK_STRIDE);
                object.offset %= RANK_STRIDE;
                (Some(block), None)
            }
            Space::Table(_) | Space::Parameter { .. } => return Err(unchanging()),
        };
        Ok(Self { region: kernel.behind(region), object, block, thread })
    }

    pub fn anchor(&self, debuggee: &Debuggee<'_>) -> Option<Anchor> {
        let Space::Global { param, .. } = debuggee.kernel.region(self.region).space else {
            return None;
        };
        let Argument::Buffer(Some(window)) = &debuggee.launch.arguments[param] else { return None };
        let object = Object { offset: window.offset + self.object.offset, ..self.object.clone() };
        Some(Anchor { memory: Arc::downgrade(&window.memory), object })
    }

    /// Whose copy it is, if each block or each thread has one.
    pub fn owner(&self, debuggee: &Debuggee<'_>) -> Option<String> {
        let block = self.block?;
        Some(match self.thread {
            Some(thread) => debuggee.describe(Actor { block, thread }),
            None => format!("block {}", debuggee.launch.grid.position(block)),
        })
    }

    pub fn may_be_touched_at(&self, debuggee: &Debuggee<'_>, pc: Pc) -> bool {
        debuggee.region_at(pc).is_some_and(|it| debuggee.kernel.behind(it) == self.region)
    }

    /// The spot as the running block reaches it through a region, if it does.
    pub fn seen_through(&self, view: &View<'_>, region: RegionId) -> Option<Object> {
        let (launch, own) = (view.debuggee.launch, view.block.number);
        let offset = match self.block {
            _ if view.debuggee.kernel.behind(region) != self.region => return None,
            Some(block) if region != self.region => {
                let (cluster, rank) = launch.cluster_of(block);
                (cluster == launch.cluster_of(own).0).then_some(rank * RANK_STRIDE)?
            }
            Some(block) if block != own => return None,
            _ => 0,
        };
        let (store, offset) = (Store::of_region(region), offset + self.object.offset);
        Some(Object { store, offset, ..self.object.clone() })
    }

    /// The thread whose view of the spot counts.
    pub fn thread_or(&self, any: usize) -> usize {
        self.thread.unwrap_or(any)
    }

    /// The active lanes whose access has touched it.
    pub fn touched_by(&self, view: &View<'_>, transfer: &Transfer<'_>) -> u32 {
        let Some(object) = self.seen_through(view, transfer.region) else { return 0 };
        let (start, end) = (object.offset as u64, (object.offset + object.size()) as u64);
        lanes_where(view.now.lanes, |lane| {
            transfer.offsets[lane] < end
                && transfer.offsets[lane] + transfer.width as u64 > start
                && self.thread.is_none_or(|thread| thread == view.now.warp * 32 + lane)
        })
    }
}

impl Anchor {
    /// Where a launch has these bytes, if it has them.
    pub fn spot(&self, debuggee: &Debuggee<'_>) -> Option<Spot> {
        debuggee.kernel.regions.iter().zip(0..).find_map(|(region, number)| {
            let Space::Global { param, .. } = region.space else { return None };
            let Argument::Buffer(Some(window)) = &debuggee.launch.arguments[param] else {
                return None;
            };
            let offset = self.object.offset.checked_sub(window.offset)?;
            let is_there = Arc::as_ptr(&window.memory) == self.memory.as_ptr()
                && offset + self.object.size() <= window.len * region.element.size();
            let object = Object { offset, ..self.object.clone() };
            is_there.then_some(Spot { region: RegionId(number), object, block: None, thread: None })
        })
    }
}
