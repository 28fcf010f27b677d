//! One HTML page that needs no other file and no script.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Formatter};
use std::time::Duration;

use super::merged::Merged;
use super::{Escaped, charts, format_time, lanes, source, table};
use crate::profile::counters::ratio;
use crate::profile::data::Advice;
use crate::profile::timeline::{Category, Timeline};

const HEAD: &str = concat!(
    "<!doctype html><html lang=en><meta charset=utf-8>",
    "<meta name=viewport content='width=device-width,initial-scale=1'>",
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">",
    "<title>GPU profile</title><style>",
    include_str!("page.css"),
    "</style><h1>GPU profile</h1>",
);

pub(super) struct Page<'a> {
    pub kernels: &'a [Merged],
    pub timelines: &'a [Timeline],
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(HEAD)?;
        let mut kernels: Vec<&Merged> = self.kernels.iter().collect();
        kernels.sort_by_key(|kernel| Reverse(kernel.estimated_time));
        if self.timelines.is_empty() {
            write!(f, "<p>Nothing has run.")?;
        }
        if !kernels.is_empty() {
            overview(f, &kernels)?;
        }
        self.timelines.iter().filter(|it| it.measured).try_for_each(|it| measured(f, it))?;
        kernels.iter().enumerate().try_for_each(|(index, it)| kernel(f, index, it))?;
        if !self.timelines.is_empty() {
            write!(f, "<section><h2>Timeline</h2>")?;
            self.timelines.iter().try_for_each(|timeline| charts::timeline(f, timeline))?;
            write!(f, "<p><small>Kernels are blue, copies orange and ranges grey. ")?;
            write!(f, "Point at one for its name and time.</small></section>")?;
        }
        writeln!(f, "</html>")
    }
}

fn overview(f: &mut Formatter<'_>, kernels: &[&Merged]) -> fmt::Result {
    write!(f, "<p>Requests, sectors and wavefronts are counted on a simulated card. ")?;
    write!(f, "Times, instructions and caches are estimates, validated only for the H100.")?;
    write!(
        f,
        "<table class=list><tr><th>kernel<th>card<th>launches<th>estimated time<th>bound by"
    )?;
    for (index, Merged { kernel, launches, estimated_time, slowest, .. }) in
        kernels.iter().enumerate()
    {
        write!(
            f,
            "<tr><td><a href=#k{index}>{}</a><td>{}",
            Escaped(kernel),
            Escaped(&slowest.device)
        )?;
        write!(
            f,
            "<td>{launches}<td>{}<td>{}",
            format_time(*estimated_time),
            slowest.estimate.bound
        )?;
    }
    write!(f, "</table>")
}

fn measured(f: &mut Formatter<'_>, timeline: &Timeline) -> fmt::Result {
    let mut kernels = BTreeMap::<&str, (u64, Duration)>::new();
    for span in timeline.spans.iter().filter(|span| span.category == Category::Kernel) {
        let (launches, time) = kernels.entry(&span.name).or_default();
        (*launches, *time) = (*launches + 1, *time + span.duration);
    }
    write!(
        f,
        "<p>{} is a real GPU, which gives times and no counters.",
        Escaped(&timeline.device)
    )?;
    write!(f, "<table class=list><tr><th>kernel<th>launches<th>measured time")?;
    for (name, (launches, time)) in kernels {
        write!(f, "<tr><td>{}<td>{launches}<td>{}", Escaped(name), format_time(time))?;
    }
    write!(f, "</table>")
}

fn kernel(f: &mut Formatter<'_>, index: usize, merged: &Merged) -> fmt::Result {
    let (profile, estimate) = (&merged.slowest, &merged.slowest.estimate);
    let (name, time) = (Escaped(merged.kernel), format_time(profile.estimated_time));
    write!(f, "<section id=k{index}><h2><code>{name}</code> ")?;
    write!(f, "<small>estimated {time}, bound by {}</small></h2>", estimate.bound)?;
    if merged.launches > 1 {
        write!(f, "<p>The source and its counters cover all {} launches. ", merged.launches)?;
        write!(f, "The rest is about the slowest.")?;
    }
    for Advice { file, line, problem, fix } in &profile.advice {
        let [file, problem, fix] = [file, problem.as_str(), fix.as_str()].map(Escaped);
        write!(f, "<p class=advice><code>{file}:{line}</code> {problem}: <b>{fix}</b>")?;
    }
    source::write(f, &merged.lines)?;

    write!(f, "<div class=charts>")?;
    charts::bars(f, "Estimated share of the time in use", estimate.utilisation.iter().copied())?;
    charts::roofline(f, profile)?;
    charts::occupancy(f, profile)?;
    write!(f, "</div>")?;
    if !profile.figures.requests.is_empty() {
        write!(f, "<h3>The worst request of each access</h3>")?;
        lanes::write(f, &profile.figures.requests, index)?;
    }

    write!(f, "<div class=charts><figure class=wide><h3>Counters</h3><table class=list>")?;
    let [l1, shared] = [profile.caches.l1_bytes, profile.caches.shared_bytes].map(|it| it >> 10);
    let split = vec![("each SM", format!("{l1} KiB of L1, {shared} KiB of shared memory"))];
    let counters = table::counter_rows(&profile.counters);
    let rows = [table::launch_rows(profile), split, counters, table::model_rows(profile)];
    for (label, figures) in rows.into_iter().flatten() {
        write!(f, "<tr><td>{label}<td>{figures}")?;
    }
    write!(f, "</table></figure><div>")?;
    let stalls = estimate.stalls.iter().copied().filter(|stall| stall.1 >= 0.005);
    charts::bars(f, "Estimated stalls", stalls)?;
    let classes = profile.instructions.by_class().into_iter().filter(|class| class.1 > 0);
    let classes =
        classes.map(|(name, count)| (name, ratio(count, profile.instructions.total(), 0.0)));
    charts::bars(f, "Estimated instructions", classes)?;
    write!(f, "</div></div></section>")
}
