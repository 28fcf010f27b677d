//! Timelines: estimated on the simulator, and measured with `GPU_DEVICE=cuda`.

use std::time::Duration;

use gpu_runtime::prelude::*;
use gpu_runtime::profiling::{Category, Span};

use crate::kernels::{micro, parameter};
use crate::profiling;
use crate::support::{on_real_gpu, rows};

fn end(span: &Span) -> Duration {
    span.start + span.duration
}

#[test]
fn kernels_copies_and_ranges_stand_in_order_on_their_streams() {
    let gpu = Device::builder().profile(true).build().unwrap();
    let whole = gpu.range("all of it");
    let input = gpu.upload(&[1.0_f32; 4096]).unwrap();
    let [mut a, mut b] = [(); 2].map(|()| gpu.zeros(4096).unwrap());
    let (first, second) = (gpu.stream().unwrap(), gpu.stream().unwrap());
    {
        let _range = first.range("step");
        first.fill(&mut a, 2.0).unwrap();
        first.launch(16, 256, micro::copy::<f32>(&input, &mut a)).unwrap();
    }
    second.wait(&first.record().unwrap()).unwrap();
    second.copy(&mut b, &a).unwrap();
    gpu.synchronize().unwrap();
    let report = gpu.launch(16, 256, micro::copy::<f32>(&b, &mut a)).unwrap();
    assert_eq!(a.to_vec().unwrap(), [1.0; 4096]);
    drop(whole);

    let timeline = gpu.timeline().unwrap();
    let names: Vec<_> = timeline.spans.iter().map(|span| (span.stream, &*span.name)).collect();
    let [upload, fill, kernel, step, copy, waited, download, whole] = &timeline.spans[..] else {
        panic!("{names:?}");
    };
    assert_eq!(names[..4], [(0, "copy to the device"), (1, "fill"), (1, "copy"), (1, "step")]);
    assert_eq!(names[4..7], [(2, "copy on the device"), (0, "copy"), (0, "copy to the host")]);
    assert_eq!((copy.bytes, kernel.category), (Some(16384), Category::Kernel));
    // A card's clock and the host's agree only so well.
    let slack = Duration::from_micros(if on_real_gpu() { 50 } else { 0 });
    for pair in [upload, fill, kernel, copy, waited, download].windows(2) {
        assert!(!pair[0].duration.is_zero() && end(pair[0]) <= pair[1].start + slack, "{pair:?}");
    }
    for (range, first, last) in [(step, fill, kernel), (whole, upload, download)] {
        assert!(range.start <= first.start + slack && end(last) <= end(range) + slack, "{range:?}");
    }
    assert_eq!((timeline.measured, report.profile().is_none()), (on_real_gpu(), on_real_gpu()));
    let time = report.measured_time().or(report.profile().map(|it| it.estimated_time));
    assert_eq!(time, Some(waited.duration));

    let trace: serde_json::Value = serde_json::from_str(&timeline.to_chrome_trace()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(events.clone().count(), timeline.spans.len());
    for (event, span) in events.zip(&timeline.spans) {
        let microseconds = span.duration.as_nanos() as f64 / 1e3;
        assert_eq!((&event["name"], &event["dur"]), (&span.name[..].into(), &microseconds.into()));
    }
}

#[test]
fn copies_overlap_unless_they_go_the_same_way() {
    let gpu = profiling();
    let [mut a, mut b, c] = [(); 3].map(|()| gpu.zeros::<u8>(1 << 20).unwrap());
    let [from, mut to] = [(); 2].map(|()| gpu.pinned(1 << 20).unwrap());
    let streams = [(); 3].map(|()| gpu.stream().unwrap());
    streams[0].copy(&mut a, &from).unwrap();
    streams[1].copy(&mut b, &from).unwrap();
    streams[2].copy(&mut to, &c).unwrap();
    gpu.synchronize().unwrap();
    let spans = gpu.timeline().unwrap().spans;
    assert_eq!((spans[1].start, spans[2].start), (end(&spans[0]), spans[0].start));
}

#[test]
fn copies_are_estimated_near_their_measured_times_and_faster_over_nvlink() {
    let (gpu, peer) = (profiling(), profiling());
    let last = || gpu.timeline().unwrap().spans.pop().unwrap().duration.as_secs_f64() * 1e6;
    let mut rows = rows("timings.csv");
    rows.retain(|row| {
        row.text("kernel").starts_with("memcpy") && parameter(row, "n") == Some(1 << 20)
    });
    assert_eq!(rows.len(), 5);
    let [mut a, b] = [(); 2].map(|()| gpu.zeros::<u32>(1 << 18).unwrap());
    let mut pinned = gpu.pinned(1 << 18).unwrap();
    for row in rows {
        match row.text("kernel") {
            "memcpy_device_to_device" => a.copy_from(&b).unwrap(),
            "memcpy_pinned_to_device" => a.copy_from(&pinned).unwrap(),
            "memcpy_device_to_pinned" => pinned.copy_from(&a).unwrap(),
            "memcpy_pageable_to_device" => a.write(&vec![0; 1 << 18]).unwrap(),
            _ => drop(a.to_vec().unwrap()),
        }
        let ratio = last() / row.text("median_us").parse::<f64>().unwrap();
        assert!((0.6..1.6).contains(&ratio), "{ratio} for {row:?}");
    }
    a.copy_from(&pinned).unwrap();
    let over_pcie = last();
    a.copy_from(&peer.zeros(1 << 18).unwrap()).unwrap();
    assert!(last() < over_pcie / 3.0);
}

#[test]
fn ranges_that_cross_are_on_different_tracks_of_a_trace() {
    let gpu = profiling();
    let mut data = gpu.zeros::<u32>(1024).unwrap();
    let (mut random, mut open) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..60 {
        if open.len() > random.usize(..6) {
            drop(open.swap_remove(random.usize(..open.len())));
        } else {
            open.push(gpu.range("a range"));
        }
        data.fill(1).unwrap();
    }
    drop(open);
    let trace = gpu.timeline().unwrap().to_chrome_trace();
    let trace: serde_json::Value = serde_json::from_str(&trace).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X");
    let slices = Vec::from_iter(slices.map(|it| {
        let [start, length] = ["ts", "dur"].map(|key| (it[key].as_f64().unwrap() * 1e3).round());
        (it["tid"].as_u64().unwrap(), start, start + length)
    }));
    let pairs = slices.iter().flat_map(|one| slices.iter().map(move |other| (one, other)));
    let crossing = Vec::from_iter(pairs.filter(|(a, b)| a.1 < b.1 && b.1 < a.2 && a.2 < b.2));
    assert!(!crossing.is_empty() && crossing.iter().all(|(a, b)| a.0 != b.0), "{crossing:?}");
    assert!(slices.iter().all(|slice| slice.0 <= 7), "{slices:?}");
}
