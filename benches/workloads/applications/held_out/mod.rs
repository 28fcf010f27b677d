//! Applications that must not shape the compiler, so that they can show whether its gains carry
//! over. The benchmarks run them only with `--held-out`. Do not study their code or their times
//! while tuning.

mod cutcp;
mod lbm;
mod lud;
mod tpacf;

use super::prelude::{self, Workload};

pub const HELD_OUT: &[Workload] = &[lbm::WORKLOAD, cutcp::WORKLOAD, tpacf::WORKLOAD, lud::WORKLOAD];
