//! What `clock()` gives: the cycles of a warp that has its SM to itself, and waits for each instruction.

use super::{Access, Effect, Route, Steps};
use crate::backend::interpreter::{Action, Pc, Program, Step};
use crate::ir::{Stmt, UnitOp};
use crate::tools::profile::hardware::{BRANCH_LATENCY, CLUSTER_LATENCY, L2_LATENCY};
use crate::tools::profile::machine::of_statement;

/// What each further pass through shared memory or L1 adds.
const PASS: u64 = 2;

/// The latency of each step, if the kernel reads the clock.
pub(super) fn latencies(program: &Program, steps: &Steps) -> Option<Vec<u64>> {
    program.kernel.unit_site(|op| op == UnitOp::Clock)?;
    let latency = |(step, &live): (&Step, &bool)| match &step.action {
        // A card's code has few range checks left.
        Action::Do(Stmt::Bounds { .. }) => 0,
        Action::Do(stmt) if live => of_statement(&program.kernel, stmt, &|_| true).latency,
        Action::Repeat(_) => BRANCH_LATENCY,
        _ => 0,
    };
    Some(program.steps.iter().zip(&steps.live).map(latency).map(u64::from).collect())
}

/// The clock of each warp of a block.
pub(super) struct Clocks<'a> {
    latencies: &'a [u64],
    pub cycles: Vec<u64>,
}

impl<'a> Clocks<'a> {
    pub fn new(latencies: &'a [u64], warps: usize) -> Self {
        Self { latencies, cycles: vec![0; warps] }
    }

    pub fn run(&mut self, warp: usize, first: Pc, last: Pc) {
        self.cycles[warp] += self.latencies[first..=last].iter().sum::<u64>();
    }

    /// A request that is answered is taken to miss L1 and to hit L2.
    pub fn request(&mut self, warp: usize, access: Access, passes: u8) {
        let distance = match access.route {
            _ if access.effect == Effect::Store => 0.0,
            Route::Global | Route::Texture => L2_LATENCY,
            Route::Cluster => CLUSTER_LATENCY,
            Route::Local | Route::Shared | Route::Constant => 0.0,
        };
        self.cycles[warp] += distance as u64 + PASS * u64::from(passes.saturating_sub(1));
    }

    pub fn meet(&mut self) {
        let latest = self.cycles.iter().copied().max().unwrap_or_default();
        self.cycles.fill(latest);
    }
}
