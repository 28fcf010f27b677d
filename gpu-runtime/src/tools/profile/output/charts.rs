//! The page's charts, in SVG.

use std::fmt::{self, Formatter};

use super::{Escaped, format_time, percent, scaled};
use crate::tools::profile::Profile;
use crate::tools::profile::timeline::{Category, Timeline};

/// The plot of a small chart: its left, top, width and height.
const PLOT: [f64; 4] = [48.0, 10.0, 240.0, 130.0];

/// The most spans that a timeline shows. The JSON file has them all.
const MOST_SPANS: usize = 2000;

/// The point at these shares of the plot, from its lower left corner.
fn point(x: f64, y: f64) -> (f64, f64) {
    let [left, top, width, height] = PLOT;
    (left + x.clamp(0.0, 1.0) * width, top + (1.0 - y.clamp(0.0, 1.0)) * height)
}

/// A curve with one marked point. Ticks and points are shares of the plot.
struct Chart<'a> {
    title: &'a str,
    x_label: &'a str,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
    curve: Vec<(f64, f64)>,
    mark: (f64, f64),
}

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "<figure><h3>{0}</h3><svg viewBox='0 0 304 180' role=img aria-label='{0}'>",
            self.title
        )?;
        for (share, label) in &self.x_ticks {
            let (x, y) = point(*share, 0.0);
            write!(f, "<path class=grid d='M{x:.1} {y}v-{}'/>", PLOT[3])?;
            write!(f, "<text class=middle x={x:.1} y={}>{label}</text>", y + 15.0)?;
        }
        for (share, label) in &self.y_ticks {
            let (x, y) = point(0.0, *share);
            write!(f, "<path class=grid d='M{x} {y:.1}h{}'/>", PLOT[2])?;
            write!(f, "<text class=end x={} y={:.1}>{label}</text>", x - 6.0, y + 4.0)?;
        }
        write!(f, "<polyline class=curve points='")?;
        for (x, y) in self.curve.iter().map(|&(x, y)| point(x, y)) {
            write!(f, "{x:.1},{y:.1} ")?;
        }
        let ((x, y), middle) = (point(self.mark.0, self.mark.1), point(0.5, 0.0).0);
        write!(f, "'/><circle class=bad cx={x:.1} cy={y:.1} r=5 />")?;
        write!(f, "<text class=middle x={middle} y=174>{}</text></svg></figure>", self.x_label)
    }
}

pub(super) fn roofline(f: &mut Formatter<'_>, profile: &Profile) -> fmt::Result {
    let Some(intensity) = profile.arithmetic_intensity().filter(|&it| it > 0.0) else {
        let reason =
            if profile.flops.total() == 0 { "floating-point arithmetic" } else { "DRAM traffic" };
        return write!(f, "<figure><h3>Roofline</h3><p>The kernel has no {reason}.</figure>");
    };
    let (peak, bandwidth) = (profile.figures.peak_flops, profile.figures.peak_bytes_per_second);
    let achieved = profile.flops.total() as f64 / profile.estimated_time.as_secs_f64();
    // Whole powers of ten that hold these values.
    let decades = |values: &[f64]| {
        let powers = values.iter().map(|value| value.log10().clamp(-30.0, 30.0));
        let low = powers.clone().fold(f64::MAX, f64::min).floor();
        (low, powers.fold(low + 1.0, f64::max).ceil())
    };
    let across = decades(&[0.1, intensity, peak / bandwidth * 5.0]);
    let least = 10_f64.powf(across.0);
    let up = decades(&[achieved, least * bandwidth, peak * 1.1]);
    let share = |(low, high): (f64, f64), value: f64| (value.log10() - low) / (high - low);
    let ticks = |axis: (f64, f64), label: &dyn Fn(f64) -> String| {
        let powers = (axis.0 as i32..=axis.1 as i32).step_by((axis.1 - axis.0) as usize / 6 + 1);
        let values = powers.map(|power| 10_f64.powi(power));
        values.map(|value| (share(axis, value), label(value))).collect()
    };
    let chart = Chart {
        title: "Roofline (estimated flop/s)",
        x_label: "flops for each DRAM byte",
        x_ticks: ticks(across, &|value| (value as f32).to_string()),
        y_ticks: ticks(up, &|value| {
            scaled(value, &["", "k", "M", "G", "T", "P"]).replace(".00", "").replace(".0", "")
        }),
        curve: vec![
            (0.0, share(up, least * bandwidth)),
            (share(across, peak / bandwidth), share(up, peak)),
            (1.0, share(up, peak)),
        ],
        mark: (share(across, intensity), share(up, achieved)),
    };
    write!(f, "{chart}")
}

pub(super) fn occupancy(f: &mut Formatter<'_>, profile: &Profile) -> fmt::Result {
    let sizes = &profile.figures.occupancies;
    let most = sizes.last().map_or(1, |size| size.0) as f64;
    let quarters = || (0..=4).map(|quarter| f64::from(quarter) / 4.0);
    let threads = profile.block.iter().product::<usize>() as f64;
    let chart = Chart {
        title: "Theoretical occupancy",
        x_label: "threads in a block",
        x_ticks: quarters().map(|share| (share, format!("{:.0}", share * most))).collect(),
        y_ticks: quarters().map(|share| (share, percent(share))).collect(),
        curve: sizes.iter().map(|&(threads, share)| (threads as f64 / most, share)).collect(),
        mark: (threads / most, profile.residency.theoretical_occupancy),
    };
    write!(f, "{chart}")
}

pub(super) fn bars<T: fmt::Display>(
    f: &mut Formatter<'_>,
    title: &str,
    shares: impl IntoIterator<Item = (T, f64)>,
) -> fmt::Result {
    write!(f, "<figure><h3>{title}</h3><table class=bars>")?;
    for (label, share) in shares {
        let share = percent(share);
        write!(f, "<tr><td>{label}<td><div style='width:{share}'></div><td>{share}")?;
    }
    write!(f, "</table></figure>")
}

pub(super) fn timeline(f: &mut Formatter<'_>, timeline: &Timeline) -> fmt::Result {
    const LEFT: f64 = 110.0;
    const WIDTH: f64 = 850.0;
    const ROW: usize = 22;
    const LETTER: f64 = 6.0;
    let spans = &timeline.spans[..timeline.spans.len().min(MOST_SPANS)];
    let (tracks, rows) = super::tracks::assign(spans);
    let first = spans.iter().map(|span| span.start).min().unwrap_or_default();
    let length = spans.iter().map(|span| span.start + span.duration).max().unwrap_or(first) - first;
    let scale = WIDTH / length.as_secs_f64().max(1e-9);
    write!(f, "<h3>{}: {}", Escaped(&timeline.title()), format_time(length))?;
    if timeline.truncated || spans.len() < timeline.spans.len() {
        write!(f, " <small>the first {} spans</small>", spans.len())?;
    }
    let (width, height) = (LEFT + WIDTH, tracks.len() * ROW);
    write!(f, "</h3><div class=scroll><svg class=broad viewBox='0 0 {width} {height}' ")?;
    write!(f, "role=img aria-label=timeline>")?;
    for (row, track) in tracks.iter().enumerate() {
        write!(f, "<text x=0 y={}>{track}</text>", row * ROW + 14)?;
    }
    // A range ends after those that it holds, and must not cover them.
    for (span, row) in spans.iter().zip(rows).rev() {
        let y = row * ROW;
        let x = LEFT + (span.start - first).as_secs_f64() * scale;
        let width = (span.duration.as_secs_f64() * scale).max(1.0);
        let class = match span.category {
            Category::Kernel => "kernel",
            Category::Copy => "copy",
            Category::Range => "range",
        };
        let (name, time) = (Escaped(&span.name), format_time(span.duration));
        write!(f, "<svg x={x:.1} y={y} width={width:.1} height=20><title>{name}: {time}</title>")?;
        write!(f, "<rect class='span {class}' width=100% height=20 />")?;
        if width > 40.0 {
            let mut letters = span.name.chars();
            let shown: String = letters.by_ref().take((width / LETTER) as usize - 2).collect();
            let more = if letters.next().is_some() { "…" } else { "" };
            write!(f, "<text class=inverse x=4 y=14>{}{more}</text>", Escaped(&shown))?;
        }
        write!(f, "</svg>")?;
    }
    write!(f, "</svg></div>")
}
