//! The launches of a kernel, added up.

use std::any::TypeId;
use std::time::Duration;

use serde::Serialize;

use crate::tools::profile::counters::Counters;
use crate::tools::profile::data::{Line, Profile, microseconds};

/// All launches of one kernel on one model of card.
#[derive(Debug, Serialize)]
pub(super) struct Merged {
    #[serde(skip)]
    id: TypeId,
    pub kernel: &'static str,
    pub launches: u64,
    #[serde(rename = "estimated_time_us", serialize_with = "microseconds")]
    pub estimated_time: Duration,
    pub counters: Counters,
    pub lines: Vec<Line>,
    /// The launch with the longest estimate.
    pub slowest: Profile,
}

impl Merged {
    fn add(&mut self, profile: &Profile) {
        let total = self.estimated_time.saturating_add(profile.estimated_time);
        let weight = profile.estimated_time.div_duration_f64(total);
        self.lines.iter_mut().for_each(|line| line.time_share *= 1.0 - weight);
        for new in &profile.lines {
            let new = Line { time_share: new.time_share * weight, ..*new };
            match self.lines.binary_search_by_key(&(new.file, new.line), |it| (it.file, it.line)) {
                Ok(at) => {
                    self.lines[at].counters += new.counters;
                    self.lines[at].time_share += new.time_share;
                }
                Err(at) => self.lines.insert(at, new),
            }
        }
        (self.launches, self.estimated_time) = (self.launches + 1, total);
        self.counters += profile.counters;
        if profile.estimated_time > self.slowest.estimated_time {
            self.slowest = profile.clone();
        }
    }
}

/// Adds a launch of the kernel `id` to those so far, and gives that kernel's index.
pub(super) fn merge(kernels: &mut Vec<Merged>, id: TypeId, profile: &Profile) -> usize {
    let is_same = |known: &Merged| known.id == id && known.slowest.device == profile.device;
    if let Some(index) = kernels.iter().position(is_same) {
        kernels[index].add(profile);
        return index;
    }
    kernels.push(Merged {
        id,
        kernel: profile.kernel,
        launches: 1,
        estimated_time: profile.estimated_time,
        counters: profile.counters,
        lines: profile.lines.clone(),
        slowest: profile.clone(),
    });
    kernels.len() - 1
}
