//! A picture of one warp's lanes on banks or on sectors.

use std::fmt::{self, Formatter};

use super::Escaped;
use crate::tools::profile::figures::Picture;
use crate::tools::profile::hardware::SECTOR;
use crate::tools::profile::observe::banks::BANKS;

/// The width of a lane, a bank or a sector.
const CELL: f64 = 30.0;
const TOP: f64 = 18.0;
const BOTTOM: f64 = 84.0;

/// The first is open.
pub(super) fn write(f: &mut Formatter<'_>, pictures: &[Picture], group: usize) -> fmt::Result {
    for (index, picture) in pictures.iter().enumerate() {
        let Picture { line, what, shared, block, warp, cost: (cost, ideal), .. } = picture;
        let (open, what) = (if index == 0 { " open" } else { "" }, Escaped(what));
        let unit = if *shared { "wavefronts" } else { "sectors" };
        write!(f, "<details name=lanes{group}{open}><summary>line {line}, {what}: ")?;
        write!(
            f,
            "{unit} {cost}, ideal {ideal} <small>block {block}, warp {warp}</small></summary>"
        )?;
        let height = BOTTOM + 46.0;
        write!(
            f,
            "<div class=scroll><svg class=broad viewBox='0 0 {} {height}' role=img aria-label='lanes on {unit}'>",
            CELL * 32.0
        )?;
        let targets = if *shared { banks(f, picture)? } else { sectors(f, picture)? };
        for (&(lane, address), (x, bad)) in picture.lanes.iter().zip(targets) {
            let (from, class) = ((lane as f64 + 0.5) * CELL, if bad { "bad" } else { "good" });
            write!(f, "<g><title>lane {lane}: byte {address}</title>")?;
            write!(f, "<text x={from} y=12 class=middle>{lane}</text>")?;
            write!(f, "<path class='wire {class}' d='M{from} {TOP}L{x:.1} {BOTTOM}'/></g>")?;
        }
        write!(f, "</svg></div></details>")?;
    }
    Ok(())
}

fn cell(f: &mut Formatter<'_>, x: f64, width: f64, class: &str) -> fmt::Result {
    write!(f, "<rect class='{class}' x={x:.1} y={BOTTOM} width={width:.1} height=20 />")
}

fn caption(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    write!(f, "<text x=0 y={}>{text}</text>", BOTTOM + 38.0)
}

/// Gives where each lane's wire ends, and whether it is to blame.
fn banks(f: &mut Formatter<'_>, picture: &Picture) -> Result<Vec<(f64, bool)>, fmt::Error> {
    let span = picture.width.div_ceil(4) as u64;
    let words = picture.lanes.iter().flat_map(|lane| (0..span).map(move |it| lane.1 / 4 + it));
    let mut words: Vec<u64> = words.collect();
    tiny_sort::stable::sort(&mut words);
    words.dedup();
    let depth = |bank: u64| words.iter().filter(|&word| word % BANKS == bank).count();
    let is_bad = |bank| picture.cost.0 > picture.cost.1 && depth(bank) > 1;
    for bank in 0..BANKS {
        let (x, class) = (bank as f64 * CELL, if is_bad(bank) { "bad" } else { "good" });
        cell(f, x + 1.0, CELL - 2.0, if depth(bank) == 0 { "empty" } else { class })?;
        if depth(bank) > 0 {
            let (x, y) = (x + CELL / 2.0, BOTTOM + 14.0);
            write!(f, "<text class='middle inverse' x={x} y={y}>{}</text>", depth(bank))?;
        }
    }
    caption(
        f,
        "Lanes above; the 32 banks below, each with the number of its words that are wanted.",
    )?;
    let banks = picture.lanes.iter().map(|lane| lane.1 / 4 % BANKS);
    Ok(banks.map(|bank| ((bank as f64 + 0.5) * CELL, is_bad(bank))).collect())
}

fn sectors(f: &mut Formatter<'_>, picture: &Picture) -> Result<Vec<(f64, bool)>, fmt::Error> {
    let mut sectors: Vec<u64> = picture.lanes.iter().map(|lane| lane.1 / SECTOR).collect();
    tiny_sort::stable::sort(&mut sectors);
    sectors.dedup();
    let (pitch, bad) = (CELL * 32.0 / sectors.len().max(4) as f64, picture.cost.0 > picture.cost.1);
    let byte = (pitch - 4.0) / SECTOR as f64;
    for index in 0..sectors.len() {
        cell(f, index as f64 * pitch + 2.0, pitch - 4.0, "empty")?;
    }
    let mut targets = Vec::new();
    for &(_, address) in &picture.lanes {
        let index = sectors.partition_point(|&sector| sector < address / SECTOR);
        let x = index as f64 * pitch + 2.0 + (address % SECTOR) as f64 * byte;
        let width = picture.width as f64 * byte;
        cell(f, x, width, if bad { "bad" } else { "good" })?;
        targets.push((x + width / 2.0, bad));
    }
    caption(
        f,
        "Lanes above; below, the 32-byte sectors that move, with the bytes that are wanted.",
    )?;
    Ok(targets)
}
