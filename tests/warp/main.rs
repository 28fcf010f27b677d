//! Warp and block primitives against an H100's answers, and how threads are scheduled.

mod lockstep;
mod masks;
mod polls;
mod progress;
mod recorded;
mod seeds;
#[path = "../support/mod.rs"]
mod support;
