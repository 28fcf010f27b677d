//! The values that the integers of a kernel in SSA form can have, at each of its statements.
//!
//! The analysis learns from the launch, from every guard and bounds check on the way, through `&&`
//! and `||`, and from `min`, `max`, quotients and remainders. It knows sums of values as well as
//! single ones, so `i + 1 < n` says something about `i`, and `j <= i` about `i - j`.

mod facts;
mod interval;
mod learn;
mod linear;
mod loops;
mod operations;
mod walk;

pub use facts::Facts;
pub use interval::Interval;
pub use walk::{at_definitions, walk_ranges};
