//! The cards that can be simulated. `docs/devices.md` says where their figures come from.

use super::{Capability, KIB, Properties};
use crate::error::{Error, ErrorKind};

/// Name, capability, SMs, boost clock in MHz, memory in MiB, its GB/s, L2 cache in KiB.
type Row = (&'static str, (u32, u32), usize, usize, usize, f64, usize);

#[rustfmt::skip]
const ROWS: [Row; 23] = [
    ("GeForce 8800 GTX",        ( 1, 0),  16, 1350,     768,   86.4,       0),
    ("GeForce GTX 480",         ( 2, 0),  15, 1401,   1_536,  177.4,     768),
    ("GeForce GTX 680",         ( 3, 0),   8, 1058,   2_048,  192.2,     512),
    ("Tesla K40",               ( 3, 5),  15,  875,  12_288,  288.0,   1_536),
    ("GeForce GTX 750 Ti",      ( 5, 0),   5, 1085,   2_048,   86.4,   2_048),
    ("GeForce GTX 960",         ( 5, 2),   8, 1178,   2_048,  112.0,   1_024),
    ("GeForce GTX 1060",        ( 6, 1),  10, 1708,   6_144,  192.0,   1_536),
    ("Tesla P100",              ( 6, 0),  56, 1480,  16_276,  732.0,   4_096),
    ("Tesla V100",              ( 7, 0),  80, 1530,  16_151,  898.0,   6_144),
    ("GeForce RTX 2080",        ( 7, 5),  46, 1710,   8_192,  448.0,   4_096),
    ("Tesla T4",                ( 7, 5),  40, 1590,  15_100,  320.0,   4_096),
    ("NVIDIA A100",             ( 8, 0), 108, 1410,  40_370, 1555.0,  40_960),
    ("GeForce RTX 3090",        ( 8, 6),  82, 1695,  24_576,  936.0,   6_144),
    ("GeForce RTX 3060 Laptop", ( 8, 6),  30, 1702,   6_144,  336.0,   3_072),
    ("NVIDIA A10",              ( 8, 6),  72, 1695,  22_516,  600.0,   6_144),
    ("Jetson AGX Orin",         ( 8, 7),  16, 1300,  30_623,  204.8,   4_096),
    ("GeForce RTX 4090",        ( 8, 9), 128, 2520,  24_576, 1008.0,  73_728),
    ("GeForce RTX 4060 Laptop", ( 8, 9),  24, 2370,   8_188,  256.0,  32_768),
    ("NVIDIA L4",               ( 8, 9),  58, 2040,  22_518,  300.0,  49_152),
    ("NVIDIA H100",             ( 9, 0), 132, 1980,  81_079, 3352.0,  51_200),
    ("NVIDIA H200",             ( 9, 0), 132, 1980, 143_771, 4800.0,  61_440),
    ("NVIDIA B200",             (10, 0), 148, 1965, 182_642, 7672.0, 129_536),
    ("GeForce RTX 5090",        (12, 0), 170, 2407,  32_768, 1792.0,  98_304),
];

fn card(&(name, (major, minor), sms, clock_mhz, memory, bandwidth, l2): &Row) -> Properties {
    let mut card = Properties {
        name: name.to_owned(),
        multiprocessors: sms,
        clock_mhz,
        global_memory: memory.saturating_mul(KIB * KIB),
        memory_gb_per_second: bandwidth,
        l2_cache: l2 * KIB,
        ..Properties::of_architecture(Capability::new(major, minor))
    };
    if major == 2 {
        // GeForce cards of this generation run `f64` at a quarter of the chip's rate.
        card.f64_lanes_per_sm /= 4;
    }
    card
}

/// A name without what does not matter: letter case, spaces, dashes and brands.
fn key(name: &str) -> String {
    let key = name.to_lowercase().replace([' ', '-', '_'], "");
    let brands = ["nvidia", "geforce", "tesla", "jetson", "agx"];
    // The driver calls a laptop's card "… Laptop GPU".
    let key = key.strip_suffix("gpu").unwrap_or(&key);
    brands.iter().fold(key, |key, brand| key.strip_prefix(brand).unwrap_or(key)).to_owned()
}

impl Properties {
    /// Every built-in model, the oldest generation first.
    #[must_use]
    pub fn models() -> Vec<Self> {
        ROWS.iter().map(card).collect()
    }

    /// The built-in model with this name, such as `t4` or `GeForce RTX 4090`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidConfiguration`], with a list of the models, for any other name.
    pub fn named(name: &str) -> Result<Self, Error> {
        let wanted = key(name.trim());
        ROWS.iter().find(|row| key(row.0) == wanted).map(card).ok_or_else(|| {
            let choices = ROWS.map(|row| key(row.0)).join(", ");
            Error::new(ErrorKind::InvalidConfiguration, format!("no GPU model is named `{name}`"))
                .help(format!("the simulated models are {choices}"))
        })
    }

    /// The shortest spelling of the name, such as `rtx4090`.
    #[must_use]
    pub fn short_name(&self) -> String {
        key(&self.name)
    }
}
