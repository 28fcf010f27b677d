//! The typed intermediate form that every engine runs.
//!
//! A [`Kernel`] describes what one thread does. Device functions, closures and iterators are
//! inlined; aggregates and references are taken apart into scalars. What remains is structured
//! control flow over mutable scalar registers, and accesses to regions of memory that are known
//! at compile time.
//!
//! Engines may rely on these rules:
//!
//! - Operands have the types that their operation asks for.
//! - Every [`Op`] is pure and total, so it may run for inactive lanes, be moved or be dropped.
//!   Whatever can fail is preceded by a [`Stmt::Bounds`] or a guarded [`Stmt::Fault`].
//! - A thread that passed those checks accesses memory inside the region, aligned to the width
//!   of the access. The address of an inactive lane means nothing.
//! - A register or a local region may be read before it is written (the payload of a `None` is
//!   copied like any other). Such a value is arbitrary, and never decides anything.

mod kernel;
pub mod matrix;
mod memory;
mod ops;
mod print;
mod scalar;
mod source;
mod stmt;
mod unit;
mod walk;

pub use kernel::{Kernel, Options, Param, ParamKind, RegInfo, Routine, RoutineId};
pub use matrix::MatrixFormat;
pub use memory::{Address, Element, RANK_STRIDE, Region, RegionId, RegionKind, Space, Term};
pub use ops::{AtomicOp, Binary, Compare, Meaning, Unary, cast, mul_add};
pub use scalar::{Const, Operand, Reg, Scalar};
pub use source::{FaultKind, Location, Message, MessageId, Site, SiteId};
pub use stmt::{
    Access, Axis, BarrierOp, Body, Builtin, Carried, Head, Inst, Label, Op, Overflow, Reach, Scope,
    Shuffle, Stmt, WarpOp,
};
pub use unit::{UnitCall, UnitOp};
pub use walk::{walk, walk_mut};
