//! Random kernels whose buffers change under them. A stray access hits a guard page, and ends the
//! process.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{CASES, Case};
use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::sample::{Engine, interpret, whole};
use crate::backend::native::InstructionSet;
use crate::error::{Error, ErrorKind};
use crate::ir::random::{INDICES, INPUT_BYTES};
use crate::launch::Window;

/// The launches of each kernel on each engine.
const LAUNCHES: usize = 8;

fn each_engine(case: &Case, mut test: impl FnMut(Engine<'_>)) {
    test(&|launch| interpret(&case.written, launch));
    for compiled in InstructionSet::available().into_iter().map(|set| case.compile(set)) {
        test(&|launch| compiled.run(launch).map(drop));
    }
}

/// How many launches ran to their end, and how many were stopped by a check.
#[derive(Debug, Default)]
struct Tally {
    ended: usize,
    caught: usize,
}

impl Tally {
    fn count(&mut self, result: Result<(), Error>) {
        match result.map_err(|error| (error.kind(), error)) {
            Ok(()) => self.ended += 1,
            Err((ErrorKind::OutOfBounds, _)) => self.caught += 1,
            Err((ErrorKind::Panic | ErrorKind::BarrierDivergence, _)) => {}
            Err((_, error)) => panic!("{error}"),
        }
    }
}

#[test]
fn random_kernels_stay_in_bounds_while_another_thread_overwrites_their_buffers() {
    let mut tally = Tally::default();
    for case in &*CASES {
        let [input, output] = [INPUT_BYTES, case.sample.output_bytes]
            .map(|bytes| Arc::new(Memory::guarded(bytes, case.sample.seed % 2 == 0)));
        let (valid, stop) = (case.sample.input(), AtomicBool::new(false));
        let overwrite = || {
            let (mut random, mut noise) =
                (fastrand::Rng::with_seed(case.sample.seed), [0; INPUT_BYTES]);
            while !stop.load(Relaxed) {
                random.fill(&mut noise);
                // Few launches would get past their first check if most indices were wild.
                let wild = 4 * random.usize(..INDICES);
                input.write(0, &valid[..4 * INDICES]);
                input.write(wild, &noise[..(4 * INDICES - wild).min(32)]);
                input.write(4 * INDICES, &noise[4 * INDICES..]);
                output.write(random.usize(..output.len() - 256), &noise[..256]);
            }
        };
        let mut results = Vec::new();
        each_engine(case, |run| {
            stop.store(false, Relaxed);
            input.write(0, &valid);
            std::thread::scope(|scope| {
                scope.spawn(overwrite);
                let launch = |_| case.trial().launch([&input, &output].map(whole), run);
                let launches = || results.extend((0..LAUNCHES).map(launch));
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(launches));
                stop.store(true, Relaxed);
                outcome.unwrap();
            });
        });
        results.into_iter().for_each(|result| tally.count(result));
    }
    assert!(tally.ended > 0, "{tally:?}");
}

/// The same without luck: the input lies in the output, so the kernel's own stores overwrite it.
#[test]
fn random_kernels_stay_in_bounds_while_they_overwrite_their_own_input() {
    let mut tally = Tally::default();
    for case in &*CASES {
        let memory = Arc::new(Memory::guarded(case.sample.output_bytes, true));
        let offset = case.sample.output_bytes - INPUT_BYTES;
        each_engine(case, |run| {
            memory.write(offset, &case.sample.input());
            let input = Window { offset, len: INPUT_BYTES, ..whole(&memory) };
            tally.count(case.trial().launch([input, whole(&memory)], run));
        });
    }
    assert!(tally.caught > 0, "{tally:?}");
}
