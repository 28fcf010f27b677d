//! A warp's active lanes over time, beside the lines that they ran.

use std::fmt::{self, Formatter};

use super::Escaped;
use crate::tools::profile::figures::Activity;

/// With fewer spells than this, the chart is not stretched any further.
const FEWEST_COLUMNS: usize = 12;

pub(super) fn write(f: &mut Formatter<'_>, activity: &Activity) -> fmt::Result {
    let Activity { block, warp, masks, lines, is_cut } = activity;
    write!(f, "<h3>A warp's active lanes over time</h3>")?;
    if masks.len() <= 1 {
        return write!(f, "<p>No warp that was followed ever splits.");
    }
    write!(
        f,
        "<p><small>Block {block}, warp {warp}. Time runs to the right, with a column for each "
    )?;
    write!(
        f,
        "change of the active lanes{}. ",
        if *is_cut { ", as far as there is room" } else { "" }
    )?;
    write!(f, "Lane 0 is at the top of each row, and idle lanes are grey.</small>")?;
    write!(f, "<table class=activity>")?;
    let (columns, all) =
        (masks.len().max(FEWEST_COLUMNS), masks.iter().fold(0, |all, it| all | it));
    for lines in lines.chunk_by(|a, b| a.0.file == b.0.file) {
        write!(f, "<tr><th><th class=code colspan=2>{}", Escaped(lines[0].0.file))?;
        let indent = |text: &str| text.len() - text.trim_start_matches(' ').len();
        let margin = lines.iter().map(|line| indent(line.0.text)).min().unwrap_or(0);
        for (place, spells) in lines {
            let text = Escaped(&place.text[margin..]);
            write!(f, "<tr><td>{}<td class=code title='{text}'>{text}<td>", place.line)?;
            write!(f, "<svg viewBox='0 0 {columns} 32' preserveAspectRatio=none role=img ")?;
            write!(f, "aria-label='active lanes'>")?;
            for (column, &mask) in masks.iter().enumerate().filter(|it| spells >> it.0 & 1 == 1) {
                spell(f, column, mask, if mask == all { "good" } else { "bad" })?;
            }
            write!(f, "</svg>")?;
        }
    }
    write!(f, "</table>")
}

fn spell(f: &mut Formatter<'_>, x: usize, mask: u32, class: &str) -> fmt::Result {
    write!(f, "<g><title>{} of 32 lanes: {mask:#010x}</title>", mask.count_ones())?;
    write!(f, "<path class=empty d='M{x} 0h.9v32h-.9'/><path class={class} d='")?;
    let mut rest = u64::from(mask);
    while rest != 0 {
        let first = rest.trailing_zeros();
        let count = (rest >> first).trailing_ones();
        write!(f, "M{x} {first}h.9v{count}h-.9")?;
        rest &= u64::MAX << (first + count);
    }
    write!(f, "'/></g>")
}
