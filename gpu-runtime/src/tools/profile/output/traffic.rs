//! The bytes that move between the SMs, their L1 and shared memory, L2 and DRAM.

use std::fmt::{self, Formatter};

use super::{format_bytes, format_count, percent};
use crate::tools::profile::Profile;
use crate::tools::profile::hardware::SECTOR;

/// The height of a box, and the distance from one to the next.
const BOX: f64 = 26.0;
const PITCH: f64 = 70.0;

/// The bytes that go towards the SMs and those that come from them, for each link from the top down.
pub(super) fn links(profile: &Profile) -> [[u64; 2]; 3] {
    let loads = [profile.global_loads, profile.texture_loads, profile.local_loads];
    let loaded = loads.iter().map(|it| it.sectors).sum::<u64>();
    let stored = profile.global_stores.sectors
        + profile.local_stores.sectors
        + profile.global_atomics.transactions;
    let missed = (loaded as f64 * (1.0 - profile.caches.l1_hit_rate.unwrap_or(0.0))).round() as u64;
    let [near, far] = [loaded, missed].map(|up| [up, stored].map(|it| it.saturating_mul(SECTOR)));
    [near, far, [profile.caches.dram_read_bytes, profile.caches.dram_write_bytes]]
}

pub(super) fn write(f: &mut Formatter<'_>, profile: &Profile) -> fmt::Result {
    let (links, caches) = (links(profile), &profile.caches);
    write!(f, "<figure><h3>Traffic (estimated below L1)</h3>")?;
    write!(f, "<svg viewBox='0 0 304 {}' role=img aria-label=traffic>", 3.0 * PITCH + BOX + 2.0)?;
    let with_hits = |name: &str, rate: Option<f64>| match rate {
        Some(rate) => format!("{name}, {} hits", percent(rate)),
        None => name.to_owned(),
    };
    unit(f, 0, (1.0, 302.0), "SMs")?;
    unit(f, 1, (1.0, 190.0), &with_hits("L1", caches.l1_hit_rate))?;
    unit(f, 1, (201.0, 102.0), "shared memory")?;
    unit(f, 2, (1.0, 190.0), &with_hits("L2", caches.l2_hit_rate))?;
    unit(f, 3, (1.0, 190.0), "DRAM")?;
    let most = links.as_flattened().iter().fold(1, |most, &it| it.max(most)) as f64;
    for (level, [up, down]) in links.into_iter().enumerate() {
        let top = level as f64 * PITCH + BOX + 3.0;
        let (bottom, middle) = (top + PITCH - BOX - 4.0, top + 24.0);
        arrow(f, 80.0, (bottom, top), up as f64 / most)?;
        arrow(f, 112.0, (top, bottom), down as f64 / most)?;
        write!(f, "<text class=end x=62 y={middle}>{}</text>", format_bytes(up))?;
        write!(f, "<text x=130 y={middle}>{}</text>", format_bytes(down))?;
    }
    let passes = profile.shared_loads.wavefronts
        + profile.shared_stores.wavefronts
        + profile.shared_atomics.transactions;
    let class = if passes == 0 { "grid" } else { "curve" };
    write!(f, "<path class={class} d='M212 {}V{PITCH}'/>", BOX + 2.0)?;
    write!(
        f,
        "<text x=220 y=46>{}</text><text x=220 y=60>wavefronts</text>",
        format_count(passes)
    )?;
    write!(f, "</svg>")?;
    if caches.reused_bytes > 0 {
        let reused = format_bytes(caches.reused_bytes);
        write!(
            f,
            "<p><small>That is from an empty L2. Earlier work has left {reused} there.</small>"
        )?;
    }
    write!(f, "</figure>")
}

fn unit(f: &mut Formatter<'_>, level: u8, (x, width): (f64, f64), name: &str) -> fmt::Result {
    let y = f64::from(level) * PITCH + 1.0;
    write!(f, "<rect class=empty x={x} y={y} width={width} height={BOX} rx=4 />")?;
    write!(f, "<text class='middle ink' x={} y={}>{name}</text>", x + width / 2.0, y + 17.0)
}

/// `share` sets its width.
fn arrow(f: &mut Formatter<'_>, x: f64, (from, to): (f64, f64), share: f64) -> fmt::Result {
    let (half, class) = (0.5 + 9.5 * share, if share == 0.0 { "empty" } else { "good" });
    let (neck, left, right) = (to + 10.0 * (from - to).signum(), x - half, x + half);
    write!(f, "<path class={class} d='M{left:.1} {from}V{neck}h-4L{x} {to}")?;
    write!(f, "L{:.1} {neck}h-4V{from}'/>", right + 4.0)
}
