//! Nothing is freed too early, and nothing leaks.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gpu_runtime::prelude::*;

use crate::support::{each_engine, in_own_process, simulator};
use crate::{hold, increment, streams, zeros};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it hands every request to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HEAP.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_buffer_that_is_dropped_lives_until_its_work_has_ended() {
    each_engine(|gpu| {
        let ([stream], [mut output]) = (streams(gpu), zeros(gpu, 32));
        let free = || gpu.memory().unwrap().free;
        let (before, gate) = (free(), hold(&stream));
        stream.launch(1, 32, increment(&gpu.upload(&[6; 32]).unwrap(), &mut output)).unwrap();
        let during = free();
        drop(gate);
        assert_eq!(output.to_vec().unwrap(), [7; 32]);
        assert!(!gpu.is_simulated() || (during, free()) == (before - 512, before));
    });
}

/// Each thread counts to `rounds` with a launch and an allocation for each step.
fn count_on_eight_threads(gpu: &Device, rounds: u32) {
    let count = |on_stream: bool| {
        let ([stream], [mut current]) = (streams(gpu), zeros(gpu, 2));
        for _ in 0..rounds {
            let mut next = gpu.uninit(2).unwrap();
            let call = increment(&current, &mut next);
            if on_stream { stream.launch(1, 2, call) } else { gpu.launch(1, 2, call).map(drop) }
                .unwrap();
            current = next;
        }
        assert_eq!(current.to_vec().unwrap(), [rounds; 2]);
    };
    thread::scope(|scope| (0..8).for_each(|n| drop(scope.spawn(move || count(n % 2 == 0)))));
}

#[test]
fn eight_threads_make_100_000_launches_and_allocations_in_flat_memory() {
    in_own_process(&[], || {
        let gpu = Device::new().unwrap();
        count_on_eight_threads(&gpu, 100);
        let before = HEAP.load(Relaxed);
        count_on_eight_threads(&gpu, 12_500);
        // What is in flight is bounded by the depth of the streams, and nothing stays.
        assert!(PEAK.load(Relaxed) < before + (24 << 20), "{PEAK:?}");
        assert!(HEAP.load(Relaxed) < before + (64 << 10), "{before} became {HEAP:?}");
        let memory = gpu.memory().unwrap();
        assert!(!gpu.is_simulated() || memory.free == memory.total);
    });
}

#[test]
fn a_stream_that_nobody_waits_for_keeps_no_growing_history() {
    in_own_process(&[], || {
        let gpu = simulator().checks(true).build().unwrap();
        let ([stream], [mut a, mut b]) = (streams(&gpu), zeros(&gpu, 2));
        let mut heap_after = |launches| {
            for _ in 0..launches {
                stream.launch(1, 2, increment(&a, &mut b)).unwrap();
                std::mem::swap(&mut a, &mut b);
            }
            HEAP.load(Relaxed)
        };
        let before = heap_after(10);
        assert!(heap_after(20_000) < before + (3 << 20), "{before} became {HEAP:?}");
    });
}

#[test]
fn launches_that_take_turns_at_the_cells_keep_one_footprint_each_and_still_race() {
    #[kernel]
    fn sweep(colour: usize, cells: &mut [u32]) {
        cells[3 * threadIdx.x + colour] += 1;
    }
    in_own_process(&[], || {
        let gpu = simulator().checks(true).build().unwrap();
        let ([stream, other], [mut cells]) = (streams(&gpu), zeros(&gpu, 3 * 1024));
        let before = HEAP.load(Relaxed);
        for round in 0..600 {
            stream.launch(1, 1024, sweep(round % 2, &mut cells)).unwrap();
        }
        other.launch(1, 1024, sweep(2, &mut cells)).unwrap();
        assert_eq!(other.synchronize(), Ok(()));
        other.launch(1, 1, sweep(0, &mut cells)).unwrap();
        assert_eq!(other.synchronize().unwrap_err().kind(), ErrorKind::DataRace);
        // Each footprint has 32 KiB of ranges.
        assert!(HEAP.load(Relaxed) < before + (2 << 20), "{before} became {HEAP:?}");
    });
}

#[test]
fn ten_times_the_unordered_launches_on_one_buffer_take_at_most_twelve_times_the_memory() {
    #[kernel]
    fn part(data: &mut [u32], start: usize) {
        data[start + threadIdx.x] = 1;
    }
    in_own_process(&[], || {
        let gpu = simulator().checks(true).build().unwrap();
        let ([mut data], streams) = (zeros(&gpu, 32 * 10_000), streams::<4>(&gpu));
        let mut peak = |launches: usize| {
            let before = HEAP.load(Relaxed);
            PEAK.store(before, Relaxed);
            let gates = streams.each_ref().map(hold);
            for at in 0..launches {
                streams[at % 4].launch(1, 32, part(&mut data, 32 * at)).unwrap();
            }
            drop(gates);
            gpu.synchronize().unwrap();
            PEAK.load(Relaxed) - before
        };
        peak(4);
        let (few, many) = (peak(1000), peak(10_000));
        assert!(many <= 12 * few, "{few} bytes, then {many}");
    });
}

fn drop_in_some_order(seed: u64) {
    let (gpu, mut random) = (Device::new().unwrap(), fastrand::Rng::with_seed(seed));
    let ([first, second], [a, mut b, mut c]) = (streams(&gpu), zeros(&gpu, 64));
    if random.bool() {
        first.launch(3, 32, increment(&a, &mut b)).unwrap();
        first.synchronize().unwrap_err();
    }
    first.launch(2, 32, increment(&a, &mut b)).unwrap();
    let event = first.record().unwrap();
    second.wait(&event).unwrap();
    second.launch(2, 32, increment(&b, &mut c)).unwrap();
    first.wait(&second.record().unwrap()).unwrap();
    let mut all: [Box<dyn Any>; 7] = [
        Box::new(gpu),
        Box::new(first),
        Box::new(second),
        Box::new(event),
        Box::new(a),
        Box::new(b),
        Box::new(c),
    ];
    random.shuffle(&mut all);
}

#[test]
fn dropping_everything_in_any_order_leaks_no_thread_and_no_memory() {
    in_own_process(&[], || {
        let threads = || {
            cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc/self/task").unwrap().count())
        };
        (0..20).for_each(drop_in_some_order);
        let (heap, running) = (HEAP.load(Relaxed), threads());
        (20..520).for_each(drop_in_some_order);
        // On a busy machine the pool has yet to come to its requests for help, and to free them.
        let patience = (0..1000).take_while(|_| HEAP.load(Relaxed) >= heap + 4096);
        patience.for_each(|_| thread::sleep(Duration::from_millis(10)));
        assert!(HEAP.load(Relaxed) < heap + 4096, "{heap} became {HEAP:?}");
        // The system may still list the last two for a moment after they were joined.
        assert!(threads() <= running.map(|running| running + 2));
    });
}
