//! The estimated time of a copy or a fill.

use std::time::Duration;

use crate::model::Properties;
use crate::tools::profile::hardware::{DRAM_EFFICIENCY, Speeds};
use crate::tools::profile::seconds;

/// What even the smallest transfer takes.
const START_SECONDS: f64 = 3.2e-6;

/// The share of a link's raw rate that is left for data.
const LINK_EFFICIENCY: f64 = 0.86;

/// How fast the host's CPU moves bytes between ordinary memory and the driver's pinned buffer.
const STAGING_BYTES_PER_SECOND: f64 = 11e9;

/// A link of 200 Gbit/s between machines.
const NETWORK_BYTES_PER_SECOND: f64 = 25e9;

/// The way that bytes go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// A fill of the device's memory.
    Fill,
    OnDevice,
    ToDevice,
    ToHost,
    OnHost,
    /// To or from another card.
    Peer,
    /// To or from another rank of an MPI job, through both hosts.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    Network,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub link: Link,
    pub bytes: usize,
    /// The host's end is not pinned.
    pub pageable: bool,
}

impl Transfer {
    pub fn name(&self) -> &'static str {
        match self.link {
            Link::Fill => "fill",
            Link::OnDevice => "copy on the device",
            Link::ToDevice => "copy to the device",
            Link::ToHost => "copy to the host",
            Link::OnHost => "copy on the host",
            Link::Peer => "copy between devices",
            Link::Network => "message",
        }
    }

    pub fn estimate(&self, card: &Properties) -> Duration {
        let dram = Speeds::of(card).peak_bytes_per_second;
        let pcie = pcie(card) * LINK_EFFICIENCY;
        let rate = match self.link {
            Link::Fill => dram * DRAM_EFFICIENCY.0,
            Link::OnDevice => dram * DRAM_EFFICIENCY.1 / 2.0,
            Link::ToDevice | Link::ToHost if self.pageable => pcie.min(STAGING_BYTES_PER_SECOND),
            Link::ToDevice | Link::ToHost => pcie,
            Link::OnHost => STAGING_BYTES_PER_SECOND,
            Link::Peer => nvlink(card).map_or(pcie, |rate| rate * LINK_EFFICIENCY),
            Link::Network => 1.0 / (2.0 / pcie + 1.0 / NETWORK_BYTES_PER_SECOND),
        };
        seconds(START_SECONDS + self.bytes as f64 / rate)
    }
}

/// Bytes a second in one direction, over 16 lanes of the PCIe of the card's generation.
fn pcie(card: &Properties) -> f64 {
    match card.capability.major {
        ..=1 => 4e9,
        2 => 8e9,
        3..=7 => 15.75e9,
        8 => 31.5e9,
        _ => 63e9,
    }
}

/// The same over all NVLinks, for the data-centre chips that have them.
fn nvlink(card: &Properties) -> Option<f64> {
    match (card.capability.major, card.capability.minor) {
        (6, 0) => Some(80e9),
        (7, 0) => Some(150e9),
        (8, 0) => Some(300e9),
        (9, _) => Some(450e9),
        (10, _) => Some(900e9),
        _ => None,
    }
}
