//! What is worked out on the IR before it is written as CUDA.

mod indexing;
mod lane_counters;
mod pairs;
mod remainders;
mod waiting;

pub use indexing::indexing_regions;
pub(super) use lane_counters::tie_counters_to_lanes;
pub(super) use pairs::pair_halves;
pub(super) use remainders::chained_divisions;
pub(super) use waiting::Waiting;
