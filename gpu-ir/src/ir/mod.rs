//! The typed intermediate form that every engine runs.
//!
//! A [`Kernel`] describes what one thread does. Device functions, closures and iterators are
//! inlined; aggregates and references are taken apart into scalars. What remains is structured
//! control flow over scalar registers, and accesses to regions of memory that are known at compile
//! time. [`verify`](crate::verify()) lists the rules, and [`Effects`] says what may be moved or dropped.

mod assembly;
mod builder;
mod effects;
mod fold;
mod kernel;
pub mod matrix;
mod memory;
mod ops;
mod scalar;
mod source;
mod stmt;
mod text;
mod unit;
mod variable;
mod walk;

pub use assembly::{Assembly, DeclaredEffects};
pub use builder::Builder;
pub use effects::Effects;
pub use fold::{cannot_overflow, fold};
pub use kernel::{Fit, Kernel, Options, Param, ParamKind, RegInfo, Routine, RoutineId};
pub use matrix::MatrixFormat;
pub use memory::{
    Address, Element, RANK_STRIDE, Region, RegionId, RegionKind, Space, TEMPORARY, Term,
};
pub use ops::{AtomicOp, Binary, Compare, Meaning, Unary, cast, mul_add};
pub use scalar::{Const, Operand, Reg, Scalar};
pub use source::{FaultKind, Location, Message, MessageId, Site, SiteId};
pub use stmt::{
    Access, Axis, BarrierOp, Body, Builtin, Carried, Head, Inst, Label, Op, Overflow, Reach, Scope,
    Shuffle, Stmt, WarpOp,
};
#[cfg(feature = "testing")]
pub use text::parse;
pub use unit::{Pipeline, UnitCall, UnitOp};
pub use variable::{
    Event, Field, Home, Record, Role, Spelling, Type, Variable, VariableId, Variant,
};
pub use walk::{InstId, contains, depth, jumps_to, size, walk, walk_mut};
