//! What generated code asks Rust to do: rare operations, faults, printing and polling.

use super::frame::Slot;
use super::tensor::Area;
use crate::ir::{Binary, FaultKind, Label, MatrixFormat, MessageId, SiteId, Unary};

#[derive(Debug)]
pub struct Service {
    pub task: Task,
    pub operands: Vec<Slot>,
    pub result: Option<Slot>,
}

#[derive(Debug)]
pub enum Task {
    Compute(Computation),
    /// The results are the last eight operands. The cell `slow` counts the lanes of those without vector code.
    Multiply {
        format: MatrixFormat,
        sparse: bool,
        area: Area,
        slow: usize,
    },
    /// The faults of a tensor core's step.
    PartOfWarp(SiteId),
    SeveralTiles(SiteId),
    Raise(Raise),
    Print {
        message: MessageId,
        to_stderr: bool,
    },
    /// In the loop at this site, the fuel has run out. It is, or lies in, these loops; the outermost
    /// comes first.
    Poll(SiteId, Vec<Suspect>),
}

/// A loop that may never end.
#[derive(Clone, Copy, Debug)]
pub struct Suspect {
    pub label: Label,
    pub site: SiteId,
    /// The cell of the frame that the code sets when it enters the loop.
    pub entered: usize,
}

impl Task {
    pub fn defers_fault(&self) -> bool {
        matches!(self, Self::Raise(Raise { deferred: true, .. }))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Computation {
    Unary(Unary),
    Binary(Binary),
    Cast,
}

/// The operands are the message's values, and then the iteration of each of the `loops`.
#[derive(Debug)]
pub struct Raise {
    pub site: SiteId,
    pub kind: FaultKind,
    pub message: MessageId,
    /// Only lanes whose first value is not below their second one are at fault.
    pub bounds: bool,
    /// The block's other gangs finish the phase first.
    pub deferred: bool,
    /// Positions in program order: of the loops around the statement, and its own.
    pub loops: Vec<u32>,
    pub position: u32,
}
