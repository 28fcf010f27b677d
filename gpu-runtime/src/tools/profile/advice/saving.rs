//! What a fix would save: a part of its steps' time, until a resource that it does not relieve sets
//! the pace.

use super::Evidence;
use crate::tools::profile::data::Bound;

#[derive(Clone, Copy, Debug)]
pub(super) struct Gain {
    /// The share of the running time that it removes, if nothing else limits the kernel.
    pub share: f64,
    /// What has less to do afterwards. Without `Latency`, it saves no more than these are busy for.
    pub relieves: &'static [Bound],
    /// The share of DRAM's traffic that it removes.
    pub spared_dram: f64,
}

impl Gain {
    pub fn new(share: f64, relieves: &'static [Bound]) -> Self {
        Self { share, relieves, spared_dram: 0.0 }
    }
}

impl Evidence<'_> {
    /// The share of the estimated time that a resource is busy for. For `Launch`, starting blocks.
    pub(super) fn busy(&self, bound: Bound) -> f64 {
        let found = self.profile.estimate.utilisation.iter().find(|it| it.0 == bound);
        let fixed = if bound == Bound::Launch { 1.0 - self.timing.running() } else { 0.0 };
        found.map_or(0.0, |it| it.1 - fixed)
    }

    /// As a share of the estimated time.
    pub(super) fn saving(&self, gain: Gain) -> f64 {
        let (running, dram) = (self.timing.running(), self.busy(Bound::Dram));
        let (mut floor, mut relieved) = (dram * (1.0 - gain.spared_dram), dram * gain.spared_dram);
        for bound in [Bound::L2, Bound::L1AndShared, Bound::Issue, Bound::Launch] {
            let most = if gain.relieves.contains(&bound) { &mut relieved } else { &mut floor };
            *most = most.max(self.busy(bound));
        }
        if gain.relieves.contains(&Bound::Latency) {
            relieved = running;
        }
        (gain.share * running).min(relieved).min(running - floor).max(0.0)
    }
}
