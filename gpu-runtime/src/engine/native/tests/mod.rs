//! Compares the native engine with the interpreter on random IR, which reaches combinations of
//! types, shapes and control flow that no set of written kernels could.
//!
//! `GPU_TEST_SEEDS=0..5000` runs more seeds than the quick default.

mod control;
mod effects;
mod values;

use std::ops::Range;
use std::sync::Arc;

use self::values::{INPUT_BYTES, Writer};
use super::{InstructionSet, Program, Target, compile};
use crate::Dim3;
use crate::engine::interpreter::{self, Schedule};
use crate::engine::memory::Memory;
use crate::engine::{Argument, Launch, Limit, Output, Window};
use crate::error::Error;

const BLOCKS: [(usize, usize, usize); 12] = [
    (32, 1, 1),
    (64, 1, 1),
    (96, 1, 1),
    (1, 1, 1),
    (5, 1, 1),
    (45, 1, 1),
    (8, 3, 1),
    (16, 4, 1),
    (10, 5, 1),
    (32, 2, 1),
    (3, 4, 3),
    (20, 2, 2),
];

fn seeds() -> Range<u64> {
    let text = std::env::var("GPU_TEST_SEEDS").unwrap_or_else(|_| "0..36".to_owned());
    let (first, end) = text.split_once("..").expect("a range");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The output's bytes, or the error's text.
fn outcome(
    seed: u64,
    (grid, block): (Dim3, Dim3),
    output_bytes: usize,
    run: impl FnOnce(&Launch<'_>) -> Result<(), Error>,
) -> Result<Vec<u8>, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let [input, output] =
        [INPUT_BYTES, output_bytes].map(|n| Arc::new(Memory::new(n, true).unwrap()));
    let word = |_| {
        [random.u32(..), random.u32(..40), 0, (random.f32() * 9.0).to_bits()][random.usize(..4)]
    };
    input.write(0, bytemuck::cast_slice(&(0..INPUT_BYTES / 4).map(word).collect::<Vec<_>>()));
    let window = |memory: &Arc<Memory>| {
        Argument::Buffer(Some(Window { memory: Arc::clone(memory), offset: 0, len: memory.len() }))
    };
    let number = Argument::Value(random.u64(..200).to_le_bytes().to_vec());
    let arguments = &[window(&input), window(&output), number];
    let (limit, printed) = (Limit::Default, Output::default());
    let launch = Launch {
        grid,
        block,
        cluster: 1.into(),
        dynamic_shared: 0,
        arguments,
        workers: 1,
        limit,
        delay: Default::default(),
        output: &printed,
    };
    run(&launch).map_err(|error| error.to_string())?;
    let mut bytes = vec![0; output_bytes];
    output.read(0, &mut bytes);
    Ok(bytes)
}

#[test]
fn random_kernels_give_what_the_interpreter_gives() {
    let (mut compared, mut mismatches) = (0, Vec::new());
    for seed in seeds() {
        let shape = (Dim3::from((2, 2)), Dim3::from(BLOCKS[seed as usize % BLOCKS.len()]));
        let (kernel, output_bytes) = Writer::kernel(seed, shape.0, shape.1);
        let kernel = Arc::new(kernel);
        if interpreter::required(&kernel, shape.1).is_some() {
            continue;
        }
        let schedule = Schedule { seed: None, resident_blocks: 1, independent_threads: true };
        let expected = outcome(seed, shape, output_bytes, |it| {
            interpreter::observe(&interpreter::Program::of(&kernel), it, schedule, &[])
        });
        for set in InstructionSet::available() {
            let mut compiled =
                compile(&kernel, shape.1, set).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
            if seed % 7 == 0 {
                let target = Target { large: true, ..compiled.target };
                let usual = Program::compile(&kernel, target).unwrap();
                compiled = Arc::new(super::Compiled::new(&kernel, target, usual));
            }
            let found = outcome(seed, shape, output_bytes, |launch| compiled.run(launch));
            compared += usize::from(found.is_ok());
            let difference = match (&expected, &found) {
                _ if expected == found => continue,
                (Ok(expected), Ok(found)) => {
                    let at = expected.iter().zip(found).position(|(a, b)| a != b).unwrap() & !7;
                    let slot = at / (output_bytes / values::SLOTS);
                    format!(
                        "slot {slot}, byte {at}: {:?}, not {:?}",
                        &found[at..at + 8],
                        &expected[at..at + 8]
                    )
                }
                _ => format!("{:?}\nnot {:?}", found.as_ref().err(), expected.as_ref().err()),
            };
            let text = if seeds().count() == 1 { kernel.to_string() } else { String::new() };
            mismatches.push(format!("{text}seed {seed}, {set:?}, block {}: {difference}", shape.1));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(
        2 * compared >= seeds().count() * InstructionSet::available().len(),
        "only {compared} ran to their end"
    );
}
