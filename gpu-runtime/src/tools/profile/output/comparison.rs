//! Launches side by side. Boxes that the reader ticks choose them, through CSS alone.
//!
//! A page also holds each kernel's figures in a comment, for the next run that writes to its path.

use std::fmt::{self, Formatter};

use super::merged::{Merged, Run};
use super::{Escaped, format_bytes, format_count, format_time, percent, traffic};
use crate::tools::profile::Profile;
use crate::tools::profile::counters::Traffic;

/// `page.css` has as many rows, and one each for the name, the advice and the source.
const ROWS: [&str; 16] = [
    "card",
    "grid",
    "block",
    "estimated time",
    "bound by",
    "occupancy",
    "registers",
    "instructions",
    "active lanes",
    "load sectors",
    "store sectors",
    "coalesced",
    "bank conflicts",
    "atomic collisions",
    "L2 traffic",
    "DRAM traffic",
];

/// Its number changes with the rows.
const KEPT: &str = "<!--figures 1\t";

type Cells = [String; ROWS.len()];

/// The slowest launch of a kernel on the page that this one has replaced. The text is escaped.
#[derive(Debug)]
pub(super) struct Earlier {
    kernel: String,
    instance: String,
    cells: Cells,
}

impl Earlier {
    fn of(profile: &Profile) -> Self {
        let [kernel, instance] =
            [profile.kernel, profile.figures.instance].map(|it| Escaped(it).to_string());
        Self { kernel, instance, cells: cells(profile).map(|cell| cell.replace('\t', " ")) }
    }

    fn card(&self) -> &str {
        &self.cells[0]
    }
}

/// As a page keeps it.
impl fmt::Display for Earlier {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{KEPT}{}\t{}\t{}-->", self.kernel, self.instance, self.cells.join("\t"))
    }
}

/// Anyone may have written the page, so what is not plain text is left out.
pub(super) fn read(page: &str) -> Vec<Earlier> {
    let kept = page.split(KEPT).skip(1).filter_map(|rest| {
        let text = rest.split_once("-->")?.0;
        let mut fields = text.split('\t').map(str::to_owned);
        let (kernel, instance) = (fields.next()?, fields.next()?);
        let cells = Vec::from_iter(fields).try_into().ok()?;
        (!text.contains(['<', '>', '"', '\''])).then_some(Earlier { kernel, instance, cells })
    });
    kept.collect()
}

fn cells(profile: &Profile) -> Cells {
    let shape = |sizes: [usize; 3]| {
        let used = sizes.iter().rposition(|&size| size > 1).unwrap_or(0);
        Vec::from_iter(sizes[..=used].iter().map(usize::to_string)).join(" × ")
    };
    let mut global: Traffic = profile.global_loads;
    global += profile.global_stores;
    let [_, l2, dram] = traffic::links(profile).map(|[up, down]| up.saturating_add(down));
    [
        Escaped(&profile.device).to_string(),
        shape(profile.grid),
        shape(profile.block),
        format_time(profile.estimated_time),
        profile.estimate.bound.to_string(),
        percent(profile.residency.achieved_occupancy),
        profile.residency.registers.to_string(),
        format_count(profile.instructions.total()),
        format!("{:.1}", profile.active_lanes()),
        format_count(profile.global_loads.sectors),
        format_count(profile.global_stores.sectors),
        percent(global.efficiency()),
        format_count(profile.bank_conflicts()),
        format_count(profile.global_atomics.collisions + profile.shared_atomics.collisions),
        format_bytes(l2),
        format_bytes(dram),
    ]
}

pub(super) fn labels(f: &mut Formatter<'_>) -> fmt::Result {
    write!(f, "</div><div class='scroll columns'><div class=labels><div></div>")?;
    ROWS.iter().chain(&["advice", "source"]).try_for_each(|row| write!(f, "<div>{row}</div>"))?;
    write!(f, "</div>")
}

/// One launch of a kernel.
pub(super) struct Column<'a> {
    id: String,
    name: String,
    is_ticked: bool,
    cells: Cells,
    /// `None` for a launch of the run before.
    profile: Option<&'a Profile>,
}

/// The same instance of a kernel, if possible on the same card. Where the page had only one of its name,
/// the change between the runs may have been that of a generic argument.
fn predecessor<'a>(merged: &Merged, earlier: &'a [Earlier]) -> Option<(&'a Earlier, &'static str)> {
    let own = Earlier::of(&merged.slowest);
    let namesakes = Vec::from_iter(earlier.iter().filter(|it| it.kernel == own.kernel));
    let same = namesakes.iter().filter(|it| it.instance == own.instance);
    match (same.min_by_key(|it| it.card() != own.card()), &namesakes[..]) {
        (Some(same), _) => Some((same, "previous run")),
        (None, [only]) => Some((only, "previous run, of another instance")),
        _ => None,
    }
}

/// Those of the kernel with this index. At first the page compares the first kernel with the run
/// before, with the second kernel, or else with another of its own launches.
pub(super) fn columns<'a>(
    kernels: &'a [Merged],
    index: usize,
    earlier: &[Earlier],
) -> Vec<Column<'a>> {
    let merged = &kernels[index];
    let before = predecessor(merged, earlier).map(|(Earlier { cells, .. }, label)| Column {
        id: format!("{index}-before"),
        name: format!("{} <small>{label}</small>", merged.title()),
        is_ticked: index == 0,
        cells: cells.clone(),
        profile: None,
    });
    let mut spare = kernels.len() == 1 && before.is_none();
    let mut columns = Vec::from_iter(before);
    for (at, Run { number, profile }) in merged.runs.iter().enumerate() {
        let is_slowest = *number == merged.slowest_number;
        let launch = if merged.runs.len() > 1 {
            format!(" <small>launch {number}</small>")
        } else {
            String::new()
        };
        columns.push(Column {
            id: format!("{index}-{at}"),
            name: format!("{}{launch}", merged.title()),
            is_ticked: if is_slowest { index < 2 } else { std::mem::take(&mut spare) },
            cells: cells(profile),
            profile: Some(profile),
        });
    }
    columns
}

pub(super) fn choices(f: &mut Formatter<'_>, columns: &[Column<'_>]) -> fmt::Result {
    columns.iter().try_for_each(|Column { id, name, is_ticked, .. }| {
        let checked = if *is_ticked { " checked" } else { "" };
        write!(f, "<label><input type=checkbox id=t{id}{checked}> {name}</label>")
    })
}

pub(super) fn write(f: &mut Formatter<'_>, merged: &Merged, columns: &[Column<'_>]) -> fmt::Result {
    for Column { id, name, cells, profile, .. } in columns {
        write!(f, "<style>#compare:has(#t{id}:checked) #c{id}{{display:grid}}</style>")?;
        write!(f, "<div class=column id=c{id}><div><b>{name}</b></div>")?;
        cells.iter().try_for_each(|cell| write!(f, "<div>{cell}</div>"))?;
        write!(f, "<div>")?;
        for advice in profile.iter().flat_map(|it| &it.advice) {
            write!(f, "<p>line {}: {}", advice.line, Escaped(&advice.problem))?;
        }
        write!(f, "</div><div class='code scroll'>")?;
        for line in profile.iter().flat_map(|it| &it.lines) {
            let (share, text) = (line.time_share_with_calls, Escaped(line.text.trim()));
            write!(f, "<div style='--heat:{share:.2}'>{:>4} {text}</div>", percent(share))?;
        }
        write!(f, "</div></div>")?;
    }
    write!(f, "{}", Earlier::of(&merged.slowest))
}
