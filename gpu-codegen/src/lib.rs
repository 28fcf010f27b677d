//! Turns the intermediate form of `gpu-runtime` into [`native`] vector code or into [`cuda`] C++.
//!
//! This is no stable interface: depend on `gpu-runtime`, which runs the code.
//!
//! Nothing here runs more than once for a kernel, and a checked launch needs none of it. As a crate
//! of its own it can stay unoptimised in a debug build, which shortens that build.

pub mod cuda;
pub mod native;

use gpu_ir as ir;
