//! The types of glam and num-complex give in kernels what those crates give on the host.

#![allow(clippy::op_ref)]

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod rows;

mod complex;
mod matrices;
mod vectors;
