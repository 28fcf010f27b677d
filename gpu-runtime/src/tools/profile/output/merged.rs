//! The launches of a kernel, added up.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Escaped;
use crate::tools::profile::counters::Counters;
use crate::tools::profile::data::{Line, Profile, microseconds};

/// The most launches of a kernel that the page can compare.
const MOST_RUNS: usize = 6;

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
    /// Its place among the launches, from 1.
    #[serde(skip)]
    pub slowest_number: u64,
    /// Its CUDA C++, if the file is a page.
    #[serde(skip)]
    pub source: Arc<str>,
    /// The first launches that differ in their shape or their counts, and the slowest.
    #[serde(skip)]
    pub runs: Vec<Run>,
    /// How many kernels before it have its name, as the instances of a generic one do.
    #[serde(skip)]
    pub namesakes: usize,
}

#[derive(Debug)]
pub(super) struct Run {
    /// Its place among the launches, from 1.
    pub number: u64,
    pub profile: Profile,
}

impl Merged {
    /// Its name in HTML, told apart from its namesakes.
    pub fn title(&self) -> String {
        match self.namesakes {
            0 => Escaped(self.kernel).to_string(),
            before => format!("{} ({})", Escaped(self.kernel), before + 1),
        }
    }

    fn add(&mut self, profile: &Profile) {
        let total = self.estimated_time.saturating_add(profile.estimated_time);
        let weight = profile.estimated_time.div_duration_f64(total);
        self.lines.iter_mut().for_each(|line| *line = weighted(line, 1.0 - weight));
        for new in &profile.lines {
            let new = weighted(new, weight);
            match self.lines.binary_search_by_key(&(new.file, new.line), |it| (it.file, it.line)) {
                Ok(at) => {
                    self.lines[at].counters += new.counters;
                    self.lines[at].time_share += new.time_share;
                    self.lines[at].time_share_with_calls += new.time_share_with_calls;
                }
                Err(at) => self.lines.insert(at, new),
            }
        }
        (self.launches, self.estimated_time) = (self.launches + 1, total);
        self.counters += profile.counters;
        let is_slowest = profile.estimated_time > self.slowest.estimated_time;
        if is_slowest {
            (self.slowest, self.slowest_number) = (profile.clone(), self.launches);
        }
        let key = |it: &Profile| (it.grid, it.block, it.counters);
        let alike = self.runs.iter().position(|run| key(&run.profile) == key(profile));
        let run = || Run { number: self.launches, profile: profile.clone() };
        match alike {
            None if self.runs.len() < MOST_RUNS => self.runs.push(run()),
            _ if is_slowest => self.runs[alike.unwrap_or(MOST_RUNS - 1)] = run(),
            _ => {}
        }
    }
}

fn weighted(line: &Line, weight: f64) -> Line {
    let (own, with_calls) = (line.time_share * weight, line.time_share_with_calls * weight);
    Line { time_share: own, time_share_with_calls: with_calls, ..*line }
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
        slowest_number: 1,
        source: Arc::default(),
        runs: vec![Run { number: 1, profile: profile.clone() }],
        namesakes: kernels.iter().filter(|known| known.kernel == profile.kernel).count(),
    });
    kernels.len() - 1
}
