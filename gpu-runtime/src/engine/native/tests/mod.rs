//! Compares the native engine with the interpreter on random IR, which reaches combinations of
//! types, shapes and control flow that no set of written kernels could.
//!
//! `GPU_TEST_SEEDS=0..5000` runs more seeds than the quick default.

mod control;
mod effects;
mod ordering;
#[cfg(unix)]
mod races;
mod values;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use self::values::{INDEX_LIMIT, INDICES, INPUT_BYTES, Writer};
use super::{Compiled, InstructionSet, Program, Target, compile};
use crate::Dim3;
use crate::engine::interpreter::{self, Schedule};
use crate::engine::memory::Memory;
use crate::engine::{Argument, Launch, Limit, Output, Window};
use crate::error::Error;
use crate::ir::Kernel;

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

const SCHEDULE: Schedule = Schedule { seed: None, resident_blocks: 1, independent_threads: true };

/// A random kernel, with its launch.
struct Case {
    seed: u64,
    kernel: Arc<Kernel>,
    grid: Dim3,
    block: Dim3,
    output_bytes: usize,
}

/// The tests share the kernels, and so their code.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| seeds().filter_map(Case::new).collect());

impl Case {
    /// `None` if it needs the interpreter.
    fn new(seed: u64) -> Option<Self> {
        let (grid, block) = (Dim3::from((2, 2)), Dim3::from(BLOCKS[seed as usize % BLOCKS.len()]));
        let (kernel, output_bytes) = Writer::kernel(seed, grid, block);
        let kernel = Arc::new(kernel);
        let is_native = interpreter::required(&kernel, (grid, block), &[]).is_none();
        is_native.then_some(Self { seed, kernel, grid, block, output_bytes })
    }

    fn compile(&self, set: InstructionSet) -> Arc<Compiled> {
        let Self { seed, ref kernel, block, .. } = *self;
        if seed % 7 == 0 {
            let target = Target { set, block, large: true };
            let usual = Program::compile(kernel, target).unwrap();
            return Arc::new(Compiled::new(kernel, target, usual));
        }
        compile(kernel, block, set).unwrap_or_else(|why| panic!("seed {seed}: {why}"))
    }

    fn interpret(&self, launch: &Launch<'_>) -> Result<(), Error> {
        interpreter::run(&self.kernel, launch, SCHEDULE)
    }

    fn input(&self) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let word = |at| {
            let index = random.u32(..INDEX_LIMIT as u32);
            let others = [random.u32(..), index, 0, (random.f32() * 9.0).to_bits()];
            if at < INDICES { index } else { others[random.usize(..4)] }
        };
        (0..INPUT_BYTES / 4).map(word).flat_map(u32::to_le_bytes).collect()
    }

    /// `buffers` are the input and the output.
    fn launch(&self, buffers: [Window; 2], run: Engine<'_>) -> Result<(), Error> {
        let number = fastrand::Rng::with_seed(self.seed).u64(..200);
        let [input, output] = buffers.map(|window| Argument::Buffer(Some(window)));
        run(&Launch {
            grid: self.grid,
            block: self.block,
            cluster: 1.into(),
            dynamic_shared: 0,
            arguments: &[input, output, Argument::Value(number.to_le_bytes().to_vec())],
            workers: 1,
            limit: Limit::default(),
            delay: Default::default(),
            output: &Output::default(),
        })
    }

    /// The output's bytes, or the error's text.
    fn outcome(&self, run: Engine<'_>) -> Result<Vec<u8>, String> {
        let [input, output] =
            [INPUT_BYTES, self.output_bytes].map(|n| Arc::new(Memory::new(n, true).unwrap()));
        input.write(0, &self.input());
        self.launch([&input, &output].map(whole), run).map_err(|error| error.to_string())?;
        let mut bytes = vec![0; self.output_bytes];
        output.read(0, &mut bytes);
        Ok(bytes)
    }
}

type Engine<'a> = &'a dyn Fn(&Launch<'_>) -> Result<(), Error>;

fn whole(memory: &Arc<Memory>) -> Window {
    Window { memory: Arc::clone(memory), offset: 0, len: memory.len() }
}

#[test]
fn random_kernels_give_what_the_interpreter_gives() {
    let (mut compared, mut mismatches) = (0, Vec::new());
    for case in &*CASES {
        let Case { seed, ref kernel, block, output_bytes, .. } = *case;
        let expected = case.outcome(&|launch| case.interpret(launch));
        for set in InstructionSet::available() {
            let compiled = case.compile(set);
            let found = case.outcome(&|launch| compiled.run(launch));
            compared += usize::from(found.is_ok());
            let difference = match (&expected, &found) {
                _ if expected == found => continue,
                (Ok(expected), Ok(found)) => {
                    let at = expected.iter().zip(found).position(|(a, b)| a != b).unwrap() & !7;
                    let slot = at / ((output_bytes - INPUT_BYTES) / values::SLOTS);
                    format!(
                        "slot {slot}, byte {at}: {:?}, not {:?}",
                        &found[at..at + 8],
                        &expected[at..at + 8]
                    )
                }
                _ => format!("{:?}\nnot {:?}", found.as_ref().err(), expected.as_ref().err()),
            };
            let text = if seeds().count() == 1 { kernel.to_string() } else { String::new() };
            mismatches.push(format!("{text}seed {seed}, {set:?}, block {block}: {difference}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(
        2 * compared >= seeds().count() * InstructionSet::available().len(),
        "only {compared} ran to their end"
    );
}
