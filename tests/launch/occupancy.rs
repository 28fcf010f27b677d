//! The models and their occupancy, against a real H100 and NVIDIA's calculator.

use gpu_runtime::{Capability, Device, ErrorKind, Limiter, Properties};

use crate::support::{Row, assert_error, rows};

fn h100() -> Properties {
    Properties::named("h100").unwrap()
}

#[test]
fn the_h100_has_the_properties_of_the_real_card() {
    let rows = rows("properties.csv");
    let real = |name| rows.iter().find(|row| row.text("property") == name).unwrap().number("value");
    let card = h100();
    let pairs = [
        ("major", card.capability.major as usize),
        ("minor", card.capability.minor as usize),
        ("multiProcessorCount", card.multiprocessors),
        ("maxThreadsPerBlock", card.max_threads_per_block),
        ("maxThreadsDim[2]", card.max_block.z),
        ("maxGridSize[0]", card.max_grid.x),
        ("maxGridSize[1]", card.max_grid.y),
        ("maxThreadsPerMultiProcessor", card.max_threads_per_sm),
        ("maxBlocksPerMultiProcessor", card.max_blocks_per_sm),
        ("regsPerBlock", card.registers_per_block),
        ("sharedMemPerBlock", card.shared_per_block),
        ("sharedMemPerBlockOptin", card.shared_per_block_opt_in),
        ("sharedMemPerMultiprocessor", card.shared_per_sm),
        ("totalGlobalMem", card.global_memory),
        ("totalConstMem", card.constant_memory),
        ("l2CacheSize", card.l2_cache),
        ("cudaDevAttrClockRate", card.clock_mhz * 1000),
        (
            "cudaDevAttrSingleToDoublePrecisionPerfRatio",
            card.f32_lanes_per_sm / card.f64_lanes_per_sm,
        ),
    ];
    for (name, ours) in pairs {
        assert_eq!(ours, real(name), "{name}");
    }
}

#[test]
fn occupancy_is_that_of_the_real_h100() {
    let rows = rows("occupancy.csv");
    assert_eq!(rows.len(), 600);
    for row in rows {
        // `occupancy` answers as if opted in to the card's limit, and this kernel had its own.
        let mut card = h100();
        card.shared_per_block_opt_in =
            row.number("static_shared") + row.number("max_dynamic_shared");
        let shared = row.number("static_shared") + row.number("dynamic_shared");
        let ours = card.occupancy(row.number("block_size"), row.number("registers"), shared);
        // CUDA gives an error for a block of no threads, where we give no blocks.
        let real = if row.text("error") == "cudaSuccess" { row.number("blocks_per_sm") } else { 0 };
        assert_eq!(ours.blocks_per_sm, real, "{row:?}");
    }
}

/// `card` with the limits that a row of the calculator's table was made with.
fn with_limits(mut card: Properties, row: &Row) -> Properties {
    card.capability = row.text("cc").parse().unwrap();
    card.max_threads_per_sm = row.number("max_threads_per_sm");
    card.max_blocks_per_sm = row.number("max_blocks_per_sm");
    card.registers_per_sm = row.number("registers_per_sm");
    card.registers_per_block = row.number("registers_per_block");
    card.shared_per_sm = row.number("shared_per_sm");
    card.shared_per_block = row.number("shared_per_block");
    card.shared_per_block_opt_in = row.number("shared_per_block_opt_in");
    card.reserved_shared_per_block = row.number("reserved_shared");
    card.shared_granularity = row.number("shared_granularity");
    card.register_granularity = row.number("register_granularity");
    card.partitions_per_sm = row.number("sub_partitions");
    card
}

#[test]
fn occupancy_is_that_of_nvidias_calculator_for_twenty_capabilities() {
    let rows = rows("occupancy_calculated.csv");
    assert_eq!(rows.len(), 1200);
    for row in rows {
        let mut card = with_limits(h100(), &row);
        if row.number("opt_in") == 0 {
            card.shared_per_block_opt_in = card.shared_per_block;
        }
        let shared = row.number("static_shared") + row.number("dynamic_shared");
        let ours = card.occupancy(row.number("block_size"), row.number("registers"), shared);
        let columns = [
            ("blocks_per_sm", Some(ours.blocks_per_sm)),
            ("limit_warps", Some(ours.blocks_by_warps)),
            ("limit_registers", ours.blocks_by_registers),
            ("limit_shared", ours.blocks_by_shared),
            ("allocated_registers", Some(ours.allocated_registers)),
            ("allocated_shared", Some(ours.allocated_shared)),
        ];
        for (column, value) in columns {
            assert_eq!(value, row.text(column).parse().ok(), "{column} of {row:?}");
        }
    }
}

#[test]
fn every_model_since_kepler_has_the_calculators_limits() {
    let rows = rows("occupancy_calculated.csv");
    for card in Properties::models() {
        if card.capability >= Capability::new(3, 5) {
            let row = rows.iter().find(|row| row.text("cc") == card.capability.to_string());
            assert_eq!(card, with_limits(card.clone(), row.unwrap()));
        }
    }
}

#[test]
fn the_oldest_cards_give_the_textbooks_figures() {
    let blocks = |name, threads, registers, shared| {
        let it = Properties::named(name).unwrap().occupancy(threads, registers, shared);
        (it.blocks_per_sm, it.limited_by)
    };
    assert_eq!(blocks("gtx480", 16 * 16, 20, 2048), (6, Limiter::Warps));
    assert_eq!(blocks("gtx480", 32 * 32, 20, 8192), (1, Limiter::Warps));
    assert_eq!(blocks("gtx480", 8 * 8, 20, 512), (8, Limiter::Blocks));
    assert_eq!(blocks("8800gtx", 256, 10, 0), (3, Limiter::Warps));
    assert_eq!(blocks("8800gtx", 256, 11, 0), (2, Limiter::Registers));
    assert_eq!(blocks("8800gtx", 64, 10, 5000), (3, Limiter::SharedMemory));
}

#[test]
fn the_suggested_block_size_is_the_largest_with_the_most_resident_threads() {
    assert_eq!(h100().suggest_block_size(32, 0), Some(1024));
    assert_eq!(h100().suggest_block_size(40, 0), Some(768));
    assert_eq!(h100().suggest_block_size(168, 0), Some(384));
    assert_eq!(Properties::named("rtx3090").unwrap().suggest_block_size(32, 0), Some(768));
    assert_eq!(h100().suggest_block_size(32, 1 << 20), None);
}

#[test]
fn an_absurd_query_gives_no_blocks() {
    let most = usize::MAX;
    for card in Properties::models() {
        for (threads, registers, shared) in [(0, 8, 0), (most, 8, 0), (32, most, 0), (32, 8, most)]
        {
            assert_eq!(card.occupancy(threads, registers, shared).blocks_per_sm, 0);
        }
    }
}

#[test]
fn every_model_opens_by_any_spelling_of_its_name() {
    assert_eq!(Properties::models().len(), 23);
    assert_eq!(
        Properties::named("NVIDIA GeForce RTX 4060 Laptop GPU").unwrap().multiprocessors,
        24
    );
    for card in Properties::models() {
        let shouted = card.name.to_uppercase().replace(' ', "-");
        for name in [card.short_name(), card.name.clone(), shouted] {
            assert_eq!(Device::open(name).unwrap().properties(), &card);
        }
        assert!(Device::builder().model(card).build().is_ok());
    }
    let kind = ErrorKind::InvalidConfiguration;
    assert_error(Device::open("h1000"), kind, &["`h1000`", "h100", "rtx4090", "cuda"]);
}

#[test]
fn a_model_that_cannot_work_is_refused_by_its_field() {
    let mut card = h100();
    card.register_granularity = 0;
    let opened = Device::builder().model(card).build();
    assert_error(opened, ErrorKind::InvalidConfiguration, &["`register_granularity` = 0"]);
}
