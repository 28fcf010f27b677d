//! The host is warned when it reads elements that nothing wrote.

use std::ops::Range;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{self, Sum};
use gpu_runtime::{Error, Finding};

use crate::support::{assert_error, in_own_process, simulator};

#[kernel]
fn fill(out: &mut [f32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    if i < out.len() {
        out[i] = 1.0;
    }
}

#[kernel]
fn fill_rows(out: &mut Slice2D<f32>) {
    out[blockIdx.y * blockDim.y + threadIdx.y][blockIdx.x * blockDim.x + threadIdx.x] = 1.0;
}

fn warnings(program: impl FnOnce(&Device) -> Result<(), Error>) -> Vec<Finding> {
    let gpu = simulator().checks(true).build().unwrap();
    program(&gpu).unwrap();
    gpu.warnings()
}

#[track_caller]
fn warns(
    first: Range<usize>,
    parts: &[&str],
    program: impl FnOnce(&Device) -> Result<(), Error>,
) -> Finding {
    let all = warnings(program);
    let [warning] = &all[..] else { panic!("{all:?}") };
    assert_eq!(warning.ranges()[0], first, "{warning}");
    assert_eq!(
        (warning.kind(), warning.places()[0].file()),
        (ErrorKind::UninitializedRead, file!())
    );
    for part in parts {
        assert!(warning.to_string().contains(part), "`{part}` is missing from:\n{warning}");
    }
    warning.clone()
}

/// 768 of its 1,000 elements are written.
fn short(gpu: &Device) -> Result<Buffer<f32>, Error> {
    let mut out = gpu.uninit(1000)?;
    gpu.launch(1000 / 256, 256, fill(&mut out))?;
    Ok(out)
}

#[test]
fn the_warning_gives_the_range_and_the_likely_cause() {
    let parts =
        ["warning: ", "232 of 1000", "768..1000", "`fill`", "rounded down", "div_ceil(256)"];
    warns(768..1000, &parts, |gpu| short(gpu)?.to_vec().map(drop));
    warns(64..1000, &["too small: launch 16 blocks"], |gpu| {
        let mut out = gpu.uninit(1000)?;
        gpu.launch(1, 64, fill(&mut out))?;
        out.to_vec().map(drop)
    });
    warns(0..5, &["launch the kernel"], |gpu| gpu.uninit::<u8>(5)?.to_vec().map(drop));

    #[kernel]
    fn every_other(out: &mut [u32]) {
        out[2 * threadIdx.x] = 1;
    }
    let warning = warns(1..2, &["50 of 100", "and 47 more stretches", "indices"], |gpu| {
        let mut out = gpu.uninit(100)?;
        gpu.launch(1, 50, every_other(&mut out))?;
        out.to_vec().map(drop)
    });
    assert_eq!(warning.ranges().len(), 16);
}

#[test]
fn every_way_to_read_warns() {
    type Read = fn(&Device, Buffer<f32>) -> Result<(), Error>;
    let reads: [Read; 8] = [
        |_, out| out.read(&mut [0.0; 1000]),
        |_, out| out.cast::<u32>()?.to_vec().map(drop),
        |_, out| out.to_array((10, 100)).map(drop),
        |gpu, out| gpu.stream()?.lend(&out).map(drop),
        |_, out| out.into_dlpack(&[1000]).map(drop),
        |gpu, out| {
            let (stream, mut pinned) = (gpu.stream()?, gpu.pinned(1000)?);
            stream.copy(&mut pinned, &out)?;
            pinned.as_slice().map(drop)
        },
        |gpu, out| {
            let mut unified = gpu.unified(&[0.0; 1000])?;
            unified.copy_from(&out)?;
            assert_eq!(unified[999], 0.0);
            Ok(())
        },
        |gpu, out| {
            let mut copy = gpu.zeros(1000)?;
            copy.copy_from(&out)?;
            copy.to_vec().map(drop)
        },
    ];
    for read in reads {
        warns(768..1000, &["rounded down"], |gpu| read(gpu, short(gpu)?));
    }
    warns(68..100, &["rounded down"], |gpu| short(gpu)?.view(700..800)?.to_vec().map(drop));
    warns(32..40, &["416 of 800", "cover (32, 12, 1)", "div_ceil"], |gpu| {
        let mut out = gpu.uninit_pitched([40, 20])?;
        gpu.launch((40 / 16, 20 / 12), (16, 12), fill_rows(&mut out))?;
        out.to_array().map(drop)
    });
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Padded {
    small: u8,
    large: Option<f64>,
}

#[kernel]
fn fill_fields(is_whole: bool, out: &mut [Padded]) {
    let t = threadIdx.x;
    out[t].large = if t == 0 { None } else { Some(1.0) };
    if is_whole || t != 2 {
        out[t].small = 1;
    }
}

#[test]
fn a_missing_field_counts_and_padding_does_not() {
    let program = |is_whole| {
        move |gpu: &Device| {
            let mut out = gpu.uninit(4)?;
            gpu.launch(1, 4, fill_fields(is_whole, &mut out))?;
            out.to_vec().map(drop)
        }
    };
    warns(2..3, &["every field"], program(false));
    assert_eq!(warnings(program(true)), []);
}

#[test]
fn what_is_written_or_is_not_read_gives_no_warning() {
    let all = warnings(|gpu| {
        let mut out = short(gpu)?;
        out.view(..768)?.to_vec()?;
        out.view_mut(768..)?.fill(2.0)?;
        out.to_vec()?;

        let mut rows = gpu.uninit_pitched([48, 12])?;
        gpu.launch((3, 1), (16, 12), fill_rows(&mut rows))?;
        rows.to_vec()?;
        rows.padded().to_vec()?;

        let mut sums = gpu.uninit(1000)?;
        primitives::inclusive_scan(gpu, &out, &mut sums, Sum)?;
        primitives::sort(gpu, &mut sums)?;
        primitives::reduce(gpu, &sums, Sum)?;
        sums.to_vec()?;

        gpu.stream()?.lend_mut(&mut gpu.uninit::<f32>(3)?)?;
        gpu.uninit::<f32>(3)?.into_dlpack(&[3])?;
        gpu.uninit::<()>(3)?.to_vec().map(drop)
    });
    assert_eq!(all, []);

    let unchecked = simulator().checks(false).build().unwrap();
    short(&unchecked).unwrap().to_vec().unwrap();
    unchecked.uninit::<u8>(5).unwrap().to_vec().unwrap();
    assert_eq!(unchecked.warnings(), []);
}

#[test]
fn a_loop_prints_the_warning_once_and_counts_it() {
    let output = in_own_process(&[], || {
        let all = warnings(|gpu| (0..50).try_for_each(|_| short(gpu)?.to_vec().map(drop)));
        assert_eq!(Vec::from_iter(all.iter().map(Finding::count)), [50]);
    });
    let Some(output) = output else { return };
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("warning: the host").count(), 1);
}

#[test]
fn a_strict_device_fails_the_read() {
    let gpu = simulator().strict(true).build().unwrap();
    let out = short(&gpu).unwrap();
    for _ in 0..2 {
        assert_error(out.to_vec(), ErrorKind::UninitializedRead, &["error: ", "768..1000"]);
    }
    assert_eq!(out.view(..768).unwrap().to_vec().unwrap(), [1.0; 768]);
}
