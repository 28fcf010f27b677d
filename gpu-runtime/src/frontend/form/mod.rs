//! The warp form: the description of a function that the macros emit, and what they build it with.
//!
//! But for `DeviceCopy` and `Plain`, everything here is public only for generated code.
//!
//! # Safety
//!
//! The lowering believes what it is told of types and functions, and a false description would let
//! a kernel forge a reference. So each way to hand it one is `unsafe`: an impl of [`Value`],
//! [`DeviceCopy`] or [`Callee`], and a [`Describe`] function. The macros write those from the
//! user's own declarations, which rustc has checked. The impls here are for types of `std`, and
//! list their parts. Nothing here touches memory unsafely.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod builder;
mod data;
mod facts;
pub mod hiding;
mod probe;
mod sample;
mod slot;
mod syntax;
mod text;
mod ty;
mod value;

pub use builder::{Builder, Reader};
pub use data::{Cursor, DeviceCopy, Plain};
pub use facts::{Copying, Facts, IsCopy, NotCopy};
pub use probe::{IsNoValue, Probe, Provided, is_operator};
pub use sample::{Sampler, clones_as_copy};
pub(crate) use slot::HostDefault;
pub use slot::{
    Called, Callee, DeviceFunction, Gate, HostFunction, Models, Never, Pair, Slot, any, diverge,
    identity, repeat, type_of,
};
pub use syntax::{
    Arm, Bound, Describe, Expr, ForLoop, Header, Indexing, Input, Intrinsic, MethodRef, Mode,
    Origin, Pattern, Report, VariantRef,
};
pub(crate) use syntax::{Format, Function, FunctionRef, List, Mark, Node, Pat, TyFn, Var};
pub use text::{PrintedText, PrintedValue, Text};
pub(crate) use ty::{Adt, Capture, Closure, Kind, Step};
pub use ty::{Layout, Ty};
pub(crate) use value::for_tuples;
pub use value::{Constant, Named, Opaque, Value};
