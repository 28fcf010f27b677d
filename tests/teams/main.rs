//! Blocks that work together: clusters, and cooperative launches.

#[path = "../support/mod.rs"]
mod support;

mod atomics;
mod clusters;
mod cooperative;
mod copies;
