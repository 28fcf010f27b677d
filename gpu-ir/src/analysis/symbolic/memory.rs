//! What a thread knows of memory: the values of the cells that it has accessed last.

use smallvec::SmallVec;

use super::terms::{Range, Term, Terms};
use crate::ir::{AtomicOp, RegionId, Stmt};

/// The most cells that are remembered.
const RECENT: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cell {
    pub region: RegionId,
    /// Each with its stride.
    pub indices: SmallVec<[(Term, u64); 2]>,
    pub offset: u64,
    pub bytes: usize,
    /// The range of the type that it is accessed as.
    pub range: Range,
}

impl Cell {
    fn is_apart_from(&self, other: &Self) -> bool {
        let is_before = |first: &Self, second: &Self| {
            second.offset.wrapping_sub(first.offset) >= first.bytes as u64
        };
        self.region != other.region
            || (self.indices == other.indices && is_before(self, other) && is_before(other, self))
    }
}

/// A cell that is missing may hold anything.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory(Vec<(Cell, Term)>);

impl Memory {
    pub fn get(&self, cell: &Cell) -> Option<&Term> {
        self.0.iter().find(|(known, _)| known == cell).map(|(_, value)| value)
    }

    pub fn read(&mut self, cell: &Cell, terms: &mut Terms) -> Term {
        self.get(cell).copied().unwrap_or_else(|| {
            let value = terms.input(cell.range, &[]);
            self.remember(cell.clone(), value);
            value
        })
    }

    pub fn write(&mut self, cell: Cell, value: Term) {
        self.0.retain(|(other, _)| cell.is_apart_from(other));
        self.remember(cell, value);
    }

    /// For a cell that is missing.
    pub fn remember(&mut self, cell: Cell, value: Term) {
        if self.0.len() == RECENT {
            self.0.remove(0);
        }
        self.0.push((cell, value));
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Cell, &mut Term) -> bool) {
        self.0.retain_mut(|(cell, value)| keep(cell, value));
    }

    /// Takes out the cells that a statement may change. If `some_are_shared`, those are all where
    /// other threads have to run.
    pub fn forget_written(&mut self, stmt: &Stmt, some_are_shared: bool) -> Vec<(Cell, Term)> {
        let is_written = |cell: &Cell| match stmt {
            Stmt::Atomic { op: AtomicOp::Load, .. } => false,
            Stmt::Store { access, .. } | Stmt::Atomic { access, .. } => {
                cell.region == access.address.region
            }
            _ => some_are_shared && matches!(stmt, Stmt::Barrier { .. } | Stmt::Unit(_)),
        };
        self.0.extract_if(.., |(cell, _)| is_written(cell)).collect()
    }
}
