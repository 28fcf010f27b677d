//! A kernel's source, shaded by cost.

use std::fmt::{self, Formatter};
use std::{env, fs};

use super::{Escaped, format_count, percent};
use crate::tools::profile::data::Line;

/// Lines that did nothing are shown if no more than this many lie between two that did.
const LONGEST_GAP: u32 = 8;

/// Those after the shares of the time.
const COLUMNS: [&str; 6] =
    ["instructions", "lanes", "sectors", "coalesced", "wavefronts", "conflicts"];

pub(super) fn write(f: &mut Formatter<'_>, lines: &[Line]) -> fmt::Result {
    let hottest = lines.iter().map(|line| line.time_share_with_calls).fold(1e-9, f64::max);
    let has_calls = lines.iter().any(calls);
    let shares = if has_calls { "<td><td>" } else { "<td>" };
    write!(f, "<div class=scroll><table class=source>")?;
    for lines in lines.chunk_by(|a, b| a.file == b.file) {
        write!(f, "<tr><th>time{}", if has_calls { "<th>with calls" } else { "" })?;
        write!(f, "<th><th class=code>{}", Escaped(lines[0].file))?;
        COLUMNS.iter().try_for_each(|column| write!(f, "<th>{column}"))?;
        let (file, mut last) = (read(lines), lines[0].line);
        let file: Vec<&str> = file.lines().collect();
        for line in lines {
            let gap = last + 1..line.line;
            if file.is_empty() || gap.len() > LONGEST_GAP as usize {
                if !gap.is_empty() {
                    write!(f, "<tr class=idle>{shares}<td>⋮<td colspan=7>")?;
                }
            } else {
                for number in gap {
                    let text = Escaped(file[number as usize - 1]);
                    write!(
                        f,
                        "<tr class=idle>{shares}<td>{number}<td class=code colspan=7>{text}"
                    )?;
                }
            }
            last = line.line;
            row(f, line, line.time_share_with_calls / hottest, has_calls)?;
        }
    }
    write!(f, "</table></div>")
}

/// Whether functions that it calls take a visible share of the time.
fn calls(line: &Line) -> bool {
    line.time_share_with_calls - line.time_share >= 0.005
}

fn row(f: &mut Formatter<'_>, line: &Line, heat: f64, has_calls: bool) -> fmt::Result {
    let Line { line: number, text, time_share, time_share_with_calls, counters, .. } = line;
    write!(f, "<tr style='--heat:{heat:.3}'><td>{}", percent(*time_share))?;
    if has_calls {
        write!(
            f,
            "<td>{}",
            if calls(line) { percent(*time_share_with_calls) } else { String::new() }
        )?;
    }
    write!(f, "<td class=idle>{number}<td class=code>{}", Escaped(text))?;
    let (mut global, mut shared) = (counters.global_loads, counters.shared_loads);
    global += counters.global_stores;
    shared += counters.shared_stores;
    let instructions = counters.instructions.total();
    let cells = [
        (instructions, format_count(instructions), false),
        (instructions, format!("{:.0}", counters.active_lanes()), counters.active_lanes() < 16.0),
        (global.requests, format_count(global.sectors), false),
        (global.requests, percent(global.efficiency()), global.efficiency() < 0.7),
        (shared.requests, format_count(shared.wavefronts), false),
        (shared.requests, format_count(shared.conflicts), shared.conflicts > 0),
    ];
    cells.iter().try_for_each(|(count, text, bad)| match count {
        0 => write!(f, "<td>"),
        _ => write!(f, "<td{}>{text}", if *bad { " class=bad" } else { "" }),
    })
}

/// The whole file, if it is at hand and still has these lines; otherwise nothing.
fn read(lines: &[Line]) -> String {
    let agrees = |text: &String| {
        let all: Vec<&str> = text.lines().collect();
        let found = |line: &Line| all.get((line.line as usize).wrapping_sub(1)).map(|it| it.trim());
        lines.iter().all(|line| found(line) == Some(line.text.trim()))
    };
    // The path is from the root of the workspace, and Cargo runs programs in or below that.
    let folder = env::current_dir().unwrap_or_default();
    let texts = folder.ancestors().filter_map(|it| fs::read_to_string(it.join(lines[0].file)).ok());
    texts.into_iter().find(agrees).unwrap_or_default()
}
