//! What is worked out on the IR before it is written as CUDA.

mod indexing;
mod waiting;

pub(super) use indexing::indexing_regions;
pub(super) use waiting::Waiting;
