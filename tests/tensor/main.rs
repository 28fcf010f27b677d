//! Tensor cores, and the asynchronous copies that feed them.

#[path = "../support/mod.rs"]
mod support;

mod bulk;
mod copies;
mod faults;
mod float8;
mod misuse;
mod phases;
mod products;
mod rounding;
