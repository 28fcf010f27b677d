//! One HTML page that needs no other file and no script.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};
use std::time::Duration;

use super::comparison::{self, Earlier};
use super::document::Document;
use super::merged::Merged;
use super::{Escaped, activity, charts, format_time, lanes, source, table, traffic};
use crate::tools::profile::counters::ratio;
use crate::tools::profile::data::Advice;
use crate::tools::profile::timeline::{Category, Timeline};

const HEAD: &str = concat!(
    "<!doctype html><html lang=en><meta charset=utf-8>",
    "<meta name=viewport content='width=device-width,initial-scale=1'>",
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">",
    "<title>GPU profile</title><style>",
    include_str!("page.css"),
    "</style><h1>GPU profile</h1>",
);

/// The lists of the document, in order.
#[derive(Clone, Copy)]
enum Part {
    Head,
    OverviewStart,
    Overview,
    OverviewEnd,
    Measured,
    ChoicesStart,
    Choices,
    ColumnsStart,
    Columns,
    ColumnsEnd,
    KernelsStart,
    Kernels,
    KernelsEnd,
    Timelines,
    End,
}

const OVERVIEW_START: &str = "<p>Requests, sectors and wavefronts are counted on a simulated card. \
    Times, instructions and caches are estimates, validated only for the H100.\
    <div class=scroll><table class='list ranked'><tr><th>kernel<th>card<th>launches<th>estimated time<th>bound by</tr>";

const END: &str = "<p><small>Kernels are blue, copies orange and ranges grey. \
    Point at one for its name and time.</small></section></html>\n";

fn set(document: &mut Document, part: Part, index: usize, text: impl fmt::Display) {
    document.set(part as usize, index, &text.to_string());
}

/// It passes the earlier figures on, in case nothing runs.
pub(super) fn empty(earlier: &[Earlier]) -> Document {
    let mut document = Document::new(Part::End as usize + 1);
    set(&mut document, Part::Head, 0, HEAD);
    set(&mut document, Part::KernelsStart, 0, "<div class=ranked>");
    set(&mut document, Part::KernelsEnd, 0, "</div>");
    let kept = String::from_iter(earlier.iter().map(Earlier::to_string));
    set(&mut document, Part::End, 0, format_args!("{kept}<p>Nothing has run.</html>\n"));
    document
}

pub(super) fn set_kernel(
    document: &mut Document,
    kernels: &[Merged],
    index: usize,
    earlier: &[Earlier],
) {
    let (merged, columns) = (&kernels[index], &comparison::columns(kernels, index, earlier));
    set(document, Part::OverviewStart, 0, OVERVIEW_START);
    set(document, Part::Overview, index, fmt::from_fn(|f| overview(f, index, merged)));
    set(document, Part::OverviewEnd, 0, "</table></div>");
    set(document, Part::ChoicesStart, 0, "<section id=compare><h2>Side by side</h2><div>");
    set(document, Part::Choices, index, fmt::from_fn(|f| comparison::choices(f, columns)));
    set(document, Part::ColumnsStart, 0, fmt::from_fn(comparison::labels));
    set(document, Part::Columns, index, fmt::from_fn(|f| comparison::write(f, merged, columns)));
    set(document, Part::ColumnsEnd, 0, "</div></section>");
    set(document, Part::Kernels, index, fmt::from_fn(|f| kernel(f, index, merged)));
}

pub(super) fn set_timeline(document: &mut Document, index: usize, timeline: &Timeline) {
    if timeline.spans.is_empty() {
        return;
    }
    if timeline.measured {
        set(document, Part::Measured, index, fmt::from_fn(|f| measured(f, timeline)));
    }
    set(document, Part::KernelsEnd, 0, "</div><section><h2>Timeline</h2>");
    set(document, Part::Timelines, index, fmt::from_fn(|f| charts::timeline(f, timeline)));
    set(document, Part::End, 0, END);
}

/// A CSS `order` that rises as the kernel's time falls. The browser sorts the kernels by it, so
/// that each keeps its place in the file.
fn rank(merged: &Merged) -> u32 {
    ((100.0 - (merged.estimated_time.as_nanos() as f64).max(1.0).log2()) * 1e6) as u32
}

fn overview(f: &mut Formatter<'_>, index: usize, merged: &Merged) -> fmt::Result {
    let Merged { launches, estimated_time, slowest, .. } = merged;
    let (kernel, card) = (merged.title(), Escaped(&slowest.device));
    write!(f, "<tr style=order:{}><td><a href=#k{index}>{kernel}</a><td>{card}", rank(merged))?;
    write!(
        f,
        "<td>{launches}<td>{}<td>{}</tr>",
        format_time(*estimated_time),
        slowest.estimate.bound
    )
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
    let (name, time) = (merged.title(), format_time(profile.estimated_time));
    write!(f, "<section id=k{index} style=order:{}><h2><code>{name}</code> ", rank(merged))?;
    write!(f, "<small>estimated {time}, bound by {}</small></h2>", estimate.bound)?;
    if merged.launches > 1 {
        write!(f, "<p>The source and its counters cover all {} launches. ", merged.launches)?;
        write!(f, "The rest is about the slowest.")?;
    }
    for advice @ Advice { file, line, problem, fix, .. } in &profile.advice {
        let [file, problem, fix] = [file, problem.as_str(), fix.as_str()].map(Escaped);
        write!(f, "<p class=advice><code>{file}:{line}</code> {problem}: <b>{fix}</b>")?;
        write!(f, "{}", advice.worth())?;
    }
    source::write(f, &merged.lines)?;
    activity::write(f, &profile.figures.activity)?;

    write!(f, "<div class=charts>")?;
    traffic::write(f, profile)?;
    charts::roofline(f, profile)?;
    charts::occupancy(f, profile)?;
    write!(f, "</div>")?;
    if !profile.figures.requests.is_empty() {
        write!(f, "<h3>The worst request of each wasteful access</h3>")?;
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
    charts::bars(f, "Estimated share of the time in use", estimate.utilisation.iter().copied())?;
    let stalls = estimate.stalls.iter().copied().filter(|stall| stall.1 >= 0.005);
    charts::bars(f, "Estimated stalls", stalls)?;
    let classes = profile.instructions.by_class().into_iter().filter(|class| class.1 > 0);
    let classes =
        classes.map(|(name, count)| (name, ratio(count, profile.instructions.total(), 0.0)));
    charts::bars(f, "Estimated instructions", classes)?;
    write!(
        f,
        "</div></div><details><summary>The CUDA C++ that a card gets for this launch</summary>"
    )?;
    write!(f, "<pre class=scroll>{}</pre></details></section>", Escaped(&merged.source))
}
