//! The intermediate form of `gpu-runtime`. This is no stable interface: depend on `gpu-runtime`.

mod ir;

pub use ir::*;
