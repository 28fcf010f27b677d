//! The warp form: the description of a function that the macros emit, and what they build it with.
//!
//! But for `DeviceCopy` and `Plain`, everything here is public only for generated code.

mod builder;
mod data;
mod probe;
mod slot;
mod syntax;
mod text;
mod ty;
mod value;

pub use builder::{Builder, Reader};
pub use data::{Cursor, DeviceCopy, Plain};
pub use probe::{Probe, Provided, is_operator};
pub use slot::{
    Called, Callee, DeviceFunction, Gate, HostFunction, Models, Never, Pair, Slot, diverge, repeat,
    type_of,
};
pub use syntax::{
    Arm, Bound, Describe, Expr, ForLoop, Indexing, Input, Intrinsic, Mode, Origin, Pattern, Report,
};
pub(crate) use syntax::{Format, Function, FunctionRef, List, Mark, Node, Pat, TyFn, Var};
pub use text::{PrintedText, PrintedValue, Text};
pub(crate) use ty::{Adt, Capture, Closure, Field, Kind};
pub use ty::{Layout, Ty};
pub(crate) use value::for_tuples;
pub use value::{Constant, Opaque, Value};
