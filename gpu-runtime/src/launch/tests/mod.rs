//! Which loops are known to end, the optimiser on random kernels, and the choice of variants.

mod loops;
mod random;
mod variants;
