//! `usize::MAX` in every size and index of the host's functions.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use gpu_runtime::ErrorKind::{InvalidConfiguration, OutOfBounds, OutOfMemory, OutOfResources};
use gpu_runtime::prelude::*;
use gpu_runtime::{Capability, Dim3, Properties, Sampler};

use crate::increment;
use crate::support::{assert_error, each_engine, each_simulated_with, simulator};

const MAX: usize = usize::MAX;

#[test]
fn in_buffers() {
    let gpu = Device::new().unwrap();
    for made in [gpu.zeros::<u8>(MAX), gpu.uninit(MAX), gpu.pinned(MAX)] {
        assert_error(made, OutOfMemory, &[]);
    }
    let mut buffer = gpu.zeros::<u32>(3).unwrap();
    assert_error(buffer.view(MAX..), OutOfBounds, &[]);
    assert_error(buffer.view(..=MAX), OutOfBounds, &[]);
    assert_error(buffer.view_mut((Excluded(MAX), Unbounded)), OutOfBounds, &[]);
    assert_error(buffer.split_at_mut(MAX), OutOfBounds, &[]);
    assert!(buffer.chunks(MAX).unwrap().map(|chunk| chunk.len()).eq([3]));
    assert!(buffer.chunks_mut(MAX).unwrap().map(|chunk| chunk.len()).eq([3]));
    assert_error(buffer.to_array((MAX, MAX)), InvalidConfiguration, &[]);

    for extent in [[MAX, 1, 1], [1, MAX, 1], [1, 1, MAX], [MAX; 3]] {
        assert_error(gpu.zeros_pitched::<u8, 3>(extent), OutOfMemory, &[]);
        assert_error(gpu.uninit_pitched::<(), 3>(extent), OutOfMemory, &[]);
        assert_error(gpu.upload_pitched(extent, &[1]), InvalidConfiguration, &[]);
        assert_error(
            gpu.texture(extent, &[1.0_f32], Sampler::default()),
            InvalidConfiguration,
            &[],
        );
    }
    for extent in [[MAX, 0, 1], [0, MAX, MAX], [MAX, MAX, 0]] {
        assert_error(gpu.upload_pitched::<u8, 3>(extent, &[]), InvalidConfiguration, &["extent"]);
    }
    let mut rows = gpu.zeros_pitched::<u8, 2>([2, 2]).unwrap();
    assert_error(rows.row(MAX), OutOfBounds, &[]);
    assert_error(rows.row_mut(MAX), OutOfBounds, &[]);
}

#[test]
fn in_launches() {
    let gpu = simulator().build().unwrap();
    let (stream, values) = (gpu.stream().unwrap(), &mut gpu.zeros(1).unwrap());
    for huge in [(MAX, 1, 1), (1, MAX, 1), (1, 1, MAX), (MAX, MAX, MAX), (MAX, MAX, 0)] {
        assert_error(gpu.occupancy(huge, &increment(values)), InvalidConfiguration, &[]);
        assert_error(gpu.resident_blocks(huge, &increment(values)), InvalidConfiguration, &[]);
        let clustered = increment(values).cluster(huge).large_cluster();
        assert_error(gpu.resident_blocks(1, &clustered), InvalidConfiguration, &[]);
        assert_error(gpu.suggest_block_size(&clustered), InvalidConfiguration, &[]);
        assert_error(gpu.launch(1, 1, clustered), InvalidConfiguration, &["cluster"]);
        assert_error(
            gpu.launch(huge, 1, increment(values).cooperative()),
            InvalidConfiguration,
            &[],
        );
        for (grid, block) in [(huge, (1, 1, 1)), ((1, 1, 1), huge)] {
            assert_error(gpu.launch(grid, block, increment(values)), InvalidConfiguration, &[]);
            assert_error(gpu.validate(grid, block, &increment(values)), InvalidConfiguration, &[]);
            assert_error(gpu.estimate(grid, block, increment(values)), InvalidConfiguration, &[]);
            assert_error(stream.launch(grid, block, increment(values)), InvalidConfiguration, &[]);
        }
    }
    let greedy = increment(values).shared_bytes(MAX).large_shared();
    assert_eq!(gpu.resources(&greedy).unwrap().dynamic_shared, MAX);
    assert_error(gpu.suggest_block_size(&greedy), OutOfResources, &["shared memory"]);
    assert_error(greedy.ptx(&format!("sm_{MAX}")), InvalidConfiguration, &[]);
    assert_error(gpu.launch(1, 1, greedy), OutOfResources, &["shared memory"]);

    let card = gpu.properties();
    for (threads, registers, shared) in [(MAX, 1, 1), (1, MAX, 1), (1, 1, MAX), (MAX, MAX, MAX)] {
        assert_eq!(card.occupancy(threads, registers, shared).blocks_per_sm, 0);
    }
    assert_eq!((card.suggest_block_size(MAX, 0), card.suggest_block_size(0, MAX)), (None, None));
    assert_eq!(Dim3::from((MAX, MAX, MAX)).count(), MAX);
}

#[test]
fn in_a_kernels_options() {
    #[kernel(registers = MAX, max_threads = MAX, min_blocks = MAX)]
    fn lavish(out: &mut u32) {
        *out = 1;
    }
    #[kernel(registers = 0, max_threads = 1, min_blocks = 0)]
    fn frugal(out: &mut u32) {
        *out += 1;
    }
    #[kernel(max_threads = 0)]
    fn never() {}
    each_engine(|gpu| {
        let mut out = gpu.zeros(1).unwrap();
        gpu.launch(1, 1, lavish(&mut out)).and(gpu.launch(1, 1, frugal(&mut out))).unwrap();
        assert_eq!(out.to_vec().unwrap(), [2]);
        assert_error(gpu.launch(1, 1, never()), InvalidConfiguration, &["max_threads = 0"]);
    });
}

#[test]
fn in_settings() {
    assert_error(simulator().workers(MAX).build(), InvalidConfiguration, &["1 to 1024"]);
    assert!(Device::open(format!("cuda:{MAX}")).is_err());
    let builder = simulator().shadow_budget(MAX).timeout(Duration::MAX);
    let run = |gpu: &Device| {
        let mut values = gpu.zeros(100).unwrap();
        gpu.launch(2, 33, increment(&mut values)).unwrap();
        assert_eq!(values.to_vec().unwrap(), [1; 100]);
    };
    each_simulated_with(&builder, |gpu| run(gpu));
    run(&builder.clone().seed(u64::MAX).build().unwrap());
    run(&builder.follow([MAX; 3], [MAX; 3]).build().unwrap());
}

/// Each is refused, or else gives the right answer, with checks and a profile.
#[test]
fn in_a_model_of_a_card() {
    macro_rules! setters {
        ($($($field:ident).+,)*) => {
            [$((stringify!($($field).+), (|card, value| card.$($field).+ = value) as Setter)),*]
        };
    }
    type Setter = fn(&mut Properties, usize);
    let fields = setters! {
        multiprocessors, max_threads_per_block, max_block.x, max_grid.x, max_threads_per_sm,
        max_blocks_per_sm, max_parameter_bytes, registers_per_sm, registers_per_block,
        max_registers_per_thread, register_granularity, partitions_per_sm, shared_per_sm,
        shared_per_block, shared_per_block_opt_in, reserved_shared_per_block, shared_granularity,
        global_memory, constant_memory, local_per_thread, l1_and_shared_per_sm, l2_cache,
        clock_mhz, f32_lanes_per_sm, f64_lanes_per_sm,
    };
    let others: [(_, Setter); 3] = [
        ("bandwidth", |card, value| card.memory_gb_per_second = value as f64),
        ("no bandwidth", |card, value| card.memory_gb_per_second = -1.0 / value as f64 * 0.0),
        ("capability", |card, value| card.capability = Capability::new(value as u32, value as u32)),
    ];
    let run = |card| -> Result<_, gpu_runtime::Error> {
        let gpu = Device::builder().model(card).checks(true).profile(true).build()?;
        let mut values = gpu.zeros(100)?;
        gpu.suggest_block_size(&increment(&mut values))?;
        gpu.resident_blocks(33, &increment(&mut values))?;
        let report = gpu.launch(3, 33, increment(&mut values))?;
        assert!(report.profile().unwrap().to_string().contains("increment"));
        assert!(gpu.timeline().is_some());
        values.to_vec()
    };
    let mut wrong = Vec::new();
    for (field, set) in fields.into_iter().chain(others) {
        for value in [0, 1, MAX] {
            let mut card = Properties::named("t4").unwrap();
            set(&mut card, value);
            match std::panic::catch_unwind(|| run(card)) {
                Ok(Ok(values)) if values == [1; 100] => {}
                Ok(Err(error))
                    if [InvalidConfiguration, OutOfResources, OutOfMemory]
                        .contains(&error.kind()) => {}
                other => wrong.push(format!("{field} = {value}: {other:?}")),
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
