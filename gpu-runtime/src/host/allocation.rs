//! Reference-counted memory, and ranges of it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::context::Context;
use super::dispatch::{Kind, Place, Storage};
use super::order::{self, Uses};
use super::room::{self, Room};
use crate::error::{Error, ErrorKind};

/// Engines rely on every slice being shorter than this.
pub(super) const MAX_LEN: u64 = 1 << 48;

/// It lives while a buffer, a view or queued work refers to it.
#[derive(Debug)]
pub(super) struct Allocation {
    pub context: Arc<Context>,
    pub storage: Storage,
    pub uses: Uses,
    /// It is in the host's memory.
    pub pinned: bool,
    /// Why the contents cannot be trusted, after a failure that had no caller to tell.
    pub lost: OnceLock<Error>,
    reserved: usize,
    _room: Room,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.context.release(self.reserved);
    }
}

/// Consecutive elements of an allocation.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub allocation: Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
    pub len: usize,
    pub element_bytes: usize,
}

impl Span {
    pub fn allocate(
        context: &Arc<Context>,
        len: usize,
        element_bytes: usize,
        kind: Kind,
    ) -> Result<Self, Error> {
        if element_bytes == 0 && len as u64 >= MAX_LEN {
            let title = format!("a buffer cannot have {len} elements: the limit is 2^48 - 1");
            return Err(Error::new(ErrorKind::OutOfMemory, title));
        }
        let refusal = || match kind {
            Kind::Pinned => room::refusal(len as u128 * element_bytes as u128),
            _ => context.out_of_memory(len, element_bytes),
        };
        let bytes = len.checked_mul(element_bytes).ok_or_else(refusal)?;
        let on_card = if kind == Kind::Pinned { 0 } else { bytes };
        let reserved = context.reserve(on_card).ok_or_else(refusal)?;
        let stored = Room::take(if context.is_simulated() { bytes } else { 0 })
            .and_then(|room| Ok((room, context.backend.allocate(bytes, kind)?)));
        let (room, storage) = stored.map_err(|error| {
            context.release(reserved);
            let card_is_full = !context.is_simulated() && kind != Kind::Pinned;
            if card_is_full && error.kind() == ErrorKind::OutOfMemory { refusal() } else { error }
        })?;
        let (context, uses, pinned) = (context.clone(), Uses::default(), kind == Kind::Pinned);
        let allocation = Arc::new(Allocation {
            context,
            storage,
            uses,
            pinned,
            lost: OnceLock::new(),
            reserved,
            _room: room,
        });
        Ok(Self { allocation, offset: 0, len, element_bytes })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.allocation.context
    }

    pub fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.len * self.element_bytes
    }

    pub fn start(&self) -> Place {
        Place { storage: self.allocation.storage.clone(), offset: self.offset }
    }

    /// `elements` lies inside this span.
    pub fn part(&self, elements: Range<usize>) -> Self {
        let offset = self.offset + elements.start * self.element_bytes;
        Self { offset, len: elements.len(), ..self.clone() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation) && self.bytes() == other.bytes()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && order::overlap(&self.bytes(), &other.bytes()).is_some()
    }

    /// Waits for the queued work that a read, or a write, of these elements must follow.
    pub fn settle(&self, writes: bool) -> Result<(), Error> {
        order::wait_for(&self.allocation.uses.conflicts(&self.bytes(), writes))?;
        self.intact()
    }

    pub fn intact(&self) -> Result<(), Error> {
        self.allocation.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }
}
