//! Profiles for people and for programs: a table, a page and JSON.

mod activity;
mod at_exit;
mod charts;
mod comparison;
mod contents;
mod document;
mod file;
mod json;
mod lanes;
mod merged;
mod page;
mod sink;
mod source;
mod table;
mod tracks;
mod traffic;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub(super) use sink::Sink;

/// Where a device's profiles go, besides its reports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    StandardError,
    /// As the user wrote it, with any `%p` and `%e`.
    File(PathBuf),
}

/// Three digits and a unit.
fn scaled(value: f64, units: &[&str]) -> String {
    let power = (1..units.len()).take_while(|&it| value >= 999.5 * 1e3_f64.powi(it as i32 - 1));
    let power = power.count();
    let value = value / 1e3_f64.powi(power as i32);
    let decimals =
        if power == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$}{}", units[power])
}

pub(super) fn format_time(time: Duration) -> String {
    scaled(time.as_nanos() as f64, &[" ns", " µs", " ms", " s"])
}

fn format_bytes(bytes: u64) -> String {
    scaled(bytes as f64, &[" B", " kB", " MB", " GB", " TB"])
}

/// Exact while that is short.
fn format_count(count: u64) -> String {
    if count < 100_000 {
        count.to_string()
    } else {
        scaled(count as f64, &["", "k", "M", "G", "T"])
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// Shows text as text in HTML, between tags or in a quoted attribute.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => write!(f, "{character}"),
        })
    }
}
