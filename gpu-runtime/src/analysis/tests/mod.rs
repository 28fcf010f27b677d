//! Which loops are known to end.

mod random;
mod written;
