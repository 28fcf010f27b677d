//! What a stream's jobs have found, until a wait collects it.
//!
//! A bug that many jobs have is one finding. Each job's share stays apart until it is collected, since
//! a wait for an early job must leave the later ones their fault.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::{Error, Finding};

/// A stream keeps this many different findings for the next wait, and counts the rest.
const MOST_BUGS: usize = 128;

/// So many jobs with one bug keep their own words for it. Later ones keep only their count.
const MOST_DESCRIBED: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Faults {
    /// In the order in which they came up.
    bugs: Vec<Bug>,
}

#[derive(Debug)]
struct Bug {
    /// In the order of their jobs, and never empty.
    occasions: VecDeque<Occasion>,
    /// The later findings that had no room.
    left_out: usize,
}

#[derive(Debug)]
struct Occasion {
    job: u64,
    count: u64,
    finding: Arc<Finding>,
    /// The finding is that of another job.
    is_borrowed: bool,
}

impl Faults {
    pub fn add(&mut self, job: u64, error: &Error) {
        for finding in error.findings() {
            let known = self.bugs.iter().position(|bug| bug.example().is_same_bug(finding));
            let at = match known {
                Some(at) => at,
                None if self.bugs.len() == MOST_BUGS => {
                    self.bugs[MOST_BUGS - 1].left_out += 1;
                    continue;
                }
                None => {
                    self.bugs.push(Bug { occasions: VecDeque::new(), left_out: 0 });
                    self.bugs.len() - 1
                }
            };
            self.bugs[at].add(job, finding);
        }
    }

    pub fn has_any_until(&self, job: u64) -> bool {
        self.bugs.iter().any(|bug| bug.occasions[0].job <= job)
    }

    /// Takes what the jobs up to `job` have found, the earliest first.
    pub fn take_until(&mut self, job: u64) -> Option<Error> {
        let mut taken: Vec<_> = self.bugs.iter_mut().filter_map(|bug| bug.take(job)).collect();
        self.bugs.retain(|bug| !bug.occasions.is_empty());
        tiny_sort::stable::sort_by_key(&mut taken, |&(first_job, _)| first_job);
        Error::of(taken.into_iter().map(|(_, finding)| finding).collect())
    }
}

impl Bug {
    fn example(&self) -> &Arc<Finding> {
        &self.occasions[0].finding
    }

    fn add(&mut self, job: u64, finding: &Finding) {
        let (count, is_borrowed) = (finding.count, self.occasions.len() >= MOST_DESCRIBED);
        let finding = if is_borrowed { self.example().clone() } else { finding.clone().into() };
        let at = self.occasions.partition_point(|other| other.job <= job);
        self.occasions.insert(at, Occasion { job, count, finding, is_borrowed });
    }

    /// One finding for the occasions up to `job`, and the first of their jobs.
    fn take(&mut self, job: u64) -> Option<(u64, Finding)> {
        let first = self.occasions.pop_front_if(|first| first.job <= job)?;
        let mut finding = Arc::unwrap_or_clone(first.finding);
        finding.count = first.count;
        let mut last_job = first.job;
        while let Some(next) = self.occasions.pop_front_if(|next| next.job <= job) {
            finding.count += next.count;
            finding.launches += u64::from(next.job != last_job);
            last_job = next.job;
        }
        if first.is_borrowed {
            finding = finding.note("these details are from an earlier time that it happened");
        }
        let left_out = std::mem::take(&mut self.left_out);
        if left_out > 0 {
            finding = finding.note(format!("{left_out} later faults on this stream are not shown"));
        }
        Some((first.job, finding))
    }
}

/// One error for those of several streams, in which each bug is one finding.
pub fn combine(faults: impl IntoIterator<Item = Error>) -> Result<(), Error> {
    let mut findings = Vec::<Finding>::new();
    for fault in faults {
        for finding in fault.findings() {
            match findings.iter_mut().find(|known| known.is_same_bug(finding)) {
                Some(known) => {
                    known.count += finding.count;
                    known.launches += finding.launches;
                }
                None => findings.push(finding.clone()),
            }
        }
    }
    Error::of(findings).map_or(Ok(()), Err)
}
