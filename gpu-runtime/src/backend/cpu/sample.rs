//! Launches random kernels, for the tests of the optimiser and of the engines.
//!
//! `GPU_TEST_SEEDS=0..5000` runs more seeds than the quick default.

use std::ops::Range;
use std::sync::Arc;

use super::memory::Memory;
use crate::backend::interpreter::{self, Schedule};
pub(crate) type Window = crate::launch::Window<Memory>;
use crate::Dim3;
use crate::backend::cpu::{Argument, Launch};
use crate::error::Error;
use crate::ir::Kernel;
use crate::ir::random::{INPUT_BYTES, SLOTS, Sample};
use crate::launch::{Limit, Output};

pub(crate) fn seeds() -> Range<u64> {
    let text = std::env::var("GPU_TEST_SEEDS").unwrap_or_else(|_| "0..36".to_owned());
    let (first, end) = text.split_once("..").expect("a range");
    first.parse().unwrap()..end.parse().unwrap()
}

pub(crate) type Engine<'a> = &'a dyn Fn(&Launch<'_>) -> Result<(), Error>;

/// The output's bytes, or the error's text.
pub(crate) type Outcome = Result<Vec<u8>, String>;

pub(crate) fn interpret(kernel: &Arc<Kernel>, launch: &Launch<'_>) -> Result<(), Error> {
    let schedule = Schedule { seed: None, resident_blocks: 1, independent_threads: true };
    interpreter::run(kernel, launch, schedule)
}

pub(crate) fn whole(memory: &Arc<Memory>) -> Window {
    Window { memory: Arc::clone(memory), offset: 0, len: memory.len() }
}

/// One of a sample's launches.
#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    pub sample: &'a Sample,
    pub number: u64,
    /// For the parameters that the optimiser has added.
    pub added: &'a [Vec<u8>],
}

impl<'a> Trial<'a> {
    pub fn new(sample: &'a Sample, number: u64) -> Self {
        Self { sample, number, added: &[] }
    }

    pub fn shape(self) -> (Dim3, Dim3) {
        let dim = |[x, y, z]: [usize; 3]| Dim3::from((x, y, z));
        (dim(self.sample.grid), dim(self.sample.block))
    }

    /// The input, and an output of zeros.
    pub fn buffers(self) -> [Window; 2] {
        let [input, output] = [INPUT_BYTES, self.sample.output_bytes]
            .map(|bytes| Arc::new(Memory::new(bytes, true).unwrap()));
        input.write(0, &self.sample.input());
        [&input, &output].map(whole)
    }

    pub fn arguments(self, buffers: [Window; 2]) -> Vec<Argument> {
        let numbers = self.sample.numbers(self.number).map(u64::to_le_bytes).concat();
        let values = [numbers].into_iter().chain(self.added.iter().cloned()).map(Argument::Value);
        buffers.into_iter().map(|window| Argument::Buffer(Some(window))).chain(values).collect()
    }

    pub fn launch(self, buffers: [Window; 2], run: Engine<'_>) -> Result<(), Error> {
        let (grid, block) = self.shape();
        run(&Launch {
            grid,
            block,
            cluster: 1.into(),
            dynamic_shared: 0,
            arguments: &self.arguments(buffers),
            workers: 1,
            limit: Limit::default(),
            delay: Default::default(),
            output: &Output::default(),
        })
    }

    pub fn outcome(self, run: Engine<'_>) -> Outcome {
        let buffers = self.buffers();
        let output = Arc::clone(&buffers[1].memory);
        self.launch(buffers, run).map_err(|error| error.to_string())?;
        let mut bytes = vec![0; output.len()];
        output.read(0, &mut bytes);
        Ok(bytes)
    }
}

/// Says where two outcomes differ, if they do.
pub(crate) fn difference(expected: &Outcome, found: &Outcome) -> Option<String> {
    let (Ok(expected), Ok(found)) = (expected, found) else {
        let text = || format!("{:?}\nnot {:?}", found.as_ref().err(), expected.as_ref().err());
        return (expected != found).then(text);
    };
    let at = expected.iter().zip(found).position(|(a, b)| a != b)? & !7;
    let slot = at / ((expected.len() - INPUT_BYTES) / SLOTS);
    Some(format!("slot {slot}, byte {at}: {:?}, not {:?}", &found[at..][..8], &expected[at..][..8]))
}
