//! A profile as a short table.

use std::fmt;

use super::{format_bytes, format_count, format_time, percent};
use crate::Dim3;
use crate::tools::profile::counters::{Atomics, Counters, Passes, Traffic};
use crate::tools::profile::data::{Caches, Line, Profile, Residency};

/// The lines of source that the table shows.
const HOTTEST: usize = 3;

/// A label and its figures.
pub(super) type Row = (&'static str, String);

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, bound) = (format_time(self.estimated_time), self.estimate.bound);
        write!(
            f,
            "kernel `{}`: estimated {time} on {}, bound by {bound}",
            self.kernel, self.device
        )?;
        let rows = [launch_rows(self), counter_rows(&self.counters), model_rows(self)];
        for (label, figures) in rows.into_iter().flatten() {
            write!(f, "\n  {label:<16} {figures}")?;
        }
        let mut lines: Vec<_> = self.lines.iter().filter(|line| line.time_share >= 0.05).collect();
        tiny_sort::stable::sort_by(&mut lines, |a, b| b.time_share.total_cmp(&a.time_share));
        for line in lines.into_iter().take(HOTTEST) {
            let label = format!("{} of time", percent(line.time_share));
            write!(f, "\n  {label:<16} {}:{}  {}", line.file, line.line, line.text.trim())?;
        }
        let in_calls = |line: &Line| line.time_share_with_calls - line.time_share;
        let mut calls: Vec<_> = self.lines.iter().filter(|line| in_calls(line) >= 0.05).collect();
        tiny_sort::stable::sort_by(&mut calls, |a, b| {
            b.time_share_with_calls.total_cmp(&a.time_share_with_calls)
        });
        for line in calls.into_iter().take(HOTTEST) {
            let label = format!("{} with calls", percent(line.time_share_with_calls));
            write!(f, "\n  {label:<16} {}:{}  {}", line.file, line.line, line.text.trim())?;
        }
        self.advice.iter().try_for_each(|advice| write!(f, "\n  advice: {advice}"))
    }
}

pub(super) fn launch_rows(profile: &Profile) -> Vec<Row> {
    let [grid, block] = [profile.grid, profile.block].map(|[x, y, z]| Dim3 { x, y, z });
    let Residency { theoretical_occupancy, achieved_occupancy, waves, registers, .. } =
        profile.residency;
    let mut rows = vec![("launch", format!("{grid} blocks of {block} threads, {waves:.2} waves"))];
    if let Some(blocks) = profile.sampled_blocks {
        rows.push(("sample", format!("{blocks} blocks ran, and all counts are scaled up")));
    }
    let (possible, achieved) = (percent(theoretical_occupancy), percent(achieved_occupancy));
    let figures = format!("{possible} possible, about {achieved} achieved, {registers} registers");
    rows.push(("occupancy", figures));
    rows
}

/// Only those that are not zero.
pub(super) fn counter_rows(counters: &Counters) -> Vec<Row> {
    let traffic = |it: Traffic| {
        let (sectors, efficiency) = (format_count(it.sectors), percent(it.efficiency()));
        (it.requests, format!("requests, {sectors} sectors, {efficiency} coalesced"))
    };
    let passes = |it: Passes| {
        let [wavefronts, conflicts] = [it.wavefronts, it.conflicts].map(format_count);
        (it.requests, format!("requests, {wavefronts} wavefronts, {conflicts} conflicts"))
    };
    let atomics = |it: Atomics| {
        let [operations, collisions] = [it.operations, it.collisions].map(format_count);
        (it.requests, format!("requests, {operations} operations, {collisions} collisions"))
    };
    let (lanes, divergent) = (counters.active_lanes(), format_count(counters.branches.divergent));
    let rows = [
        ("global loads", traffic(counters.global_loads)),
        ("global stores", traffic(counters.global_stores)),
        ("global atomics", atomics(counters.global_atomics)),
        ("shared loads", passes(counters.shared_loads)),
        ("shared stores", passes(counters.shared_stores)),
        ("shared atomics", atomics(counters.shared_atomics)),
        ("cluster accesses", passes(counters.cluster_accesses)),
        ("constant loads", passes(counters.constant_loads)),
        ("texture loads", traffic(counters.texture_loads)),
        ("local loads", traffic(counters.local_loads)),
        ("local stores", traffic(counters.local_stores)),
        (
            "instructions",
            (counters.instructions.total(), format!("estimated, {lanes:.1} lanes active")),
        ),
        (
            "tensor cores",
            (
                counters.instructions.tensor,
                format!("instructions, {} operations", format_count(counters.flops.tensor)),
            ),
        ),
        ("branches", (counters.branches.executed, format!("executed, {divergent} divergent"))),
        ("barriers", (counters.barriers, "arrivals of warps".to_owned())),
    ];
    let rows = rows.into_iter().filter(|(_, (count, _))| *count > 0);
    rows.map(|(label, (count, rest))| (label, format!("{} {rest}", format_count(count)))).collect()
}

/// What the models of caches and of time estimate.
pub(super) fn model_rows(profile: &Profile) -> Vec<Row> {
    let Caches { l1_hit_rate, l2_hit_rate, dram_read_bytes, dram_write_bytes, .. } = profile.caches;
    let [read, written] = [dram_read_bytes, dram_write_bytes].map(format_bytes);
    let mut memory = format!("{read} read from DRAM, {written} written");
    for (cache, rate) in [("L1", l1_hit_rate), ("L2", l2_hit_rate)] {
        memory.extend(rate.map(|rate| format!(", {} {cache} hits", percent(rate))));
    }
    let mut rows = vec![("est. memory", memory)];
    if let Some(intensity) = profile.arithmetic_intensity().filter(|&it| it > 0.0) {
        let flops = format_count(profile.flops.total());
        rows.push(("est. intensity", format!("{flops} flops, {intensity:.2} for each DRAM byte")));
    }
    let stalls = profile.estimate.stalls.iter().take(3);
    let stalls = stalls.map(|(cause, share)| format!(", {} {cause}", percent(*share)));
    let pace = format!("{:.2} instructions a cycle", profile.estimate.instructions_per_cycle);
    rows.push(("est. stalls", stalls.fold(pace, |text, stall| text + &stall)));
    rows
}
