//! The card's limits on blocks that work together: in clusters, or as one cooperative grid.

use super::limits::Proposal;
use crate::error::{Error, ErrorKind};
use crate::ir::RANK_STRIDE;

/// The blocks of a cluster on any card that has them, and with `large_cluster`.
const CLUSTER_BLOCKS: [usize; 2] = [8, 16];

impl Proposal<'_> {
    pub(super) fn clusters(&self) -> Result<(), Error> {
        if self.facts.kernel.has_remote() && self.resources.shared() > RANK_STRIDE {
            let label = format!("other blocks can reach only {RANK_STRIDE} bytes of it");
            return Err(self.refuse(ErrorKind::OutOfResources, "too much shared memory", label));
        }
        let Some(cluster) = self.cooperation.cluster else { return Ok(()) };
        let (blocks, [usual, most]) = (cluster.count(), CLUSTER_BLOCKS);
        let label = format!("launched with a grid of {} in clusters of {cluster}", self.grid);
        let refuse = |what| self.refuse(ErrorKind::InvalidConfiguration, what, label);
        if blocks == 0 || blocks > CLUSTER_BLOCKS[usize::from(self.cooperation.large_cluster)] {
            let what =
                if blocks == 0 { "the cluster is empty" } else { "the cluster is too large" };
            let limit =
                format_args!("1 to {usual} blocks per cluster, or {most} with `.large_cluster()`");
            return Err(refuse(what).note(self.allows(limit)));
        }
        let rounded = self.grid.combine(cluster, usize::next_multiple_of);
        if rounded != self.grid {
            return Err(refuse("the grid is not a multiple of the cluster")
                .help(format!("the next grid that is has {rounded} blocks")));
        }
        Ok(())
    }

    pub(super) fn cooperation(&self) -> Result<(), Error> {
        let kernel = &self.facts.kernel;
        if !self.cooperation.cooperative {
            let Some(site) = self.facts.needs.grid_barrier else { return Ok(()) };
            let title =
                format!("cannot launch kernel `{}`: the launch is not cooperative", kernel.name);
            return Err(Error::new(ErrorKind::InvalidConfiguration, title)
                .at(kernel.site(site).location, "this needs all blocks to run at the same time")
                .help("add `.cooperative()` to the call"));
        }
        if self.cooperation.cluster.is_some_and(|cluster| cluster.count() > 1) {
            let (what, label) = ("a cooperative launch cannot have clusters", "launched with both");
            return Err(self
                .refuse(ErrorKind::Unsupported, what, label.to_owned())
                .note("how many clusters fit at once differs between chips of one model"));
        }
        Ok(())
    }

    /// All blocks of a cooperative launch must fit the card at once.
    pub(super) fn residency(&self) -> Result<(), Error> {
        let (blocks, sms) = (self.grid.count(), self.card.multiprocessors);
        let each = self.resources.occupancy(self.card, self.block.count()).blocks_per_sm;
        if !self.cooperation.cooperative || blocks <= each * sms {
            return Ok(());
        }
        let (what, most) = ("too many blocks for a cooperative launch", each * sms);
        Err(self
            .refuse(ErrorKind::OutOfResources, what, format!("launched with {blocks} blocks"))
            .note(self.allows(format_args!("{most} of these at once: {each} on each of {sms} SMs")))
            .help("launch as many as `Device::resident_blocks` gives, and loop with `grid_stride`"))
    }
}
