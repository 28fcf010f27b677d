//! Compares the native engine with the interpreter on random kernels.

mod ordering;
#[cfg(unix)]
mod races;

use std::sync::{Arc, LazyLock};

use super::{Compiled, InstructionSet, Target, compile};
use crate::backend::cpu::sample::{Trial, difference, interpret, seeds};
use crate::backend::interpreter;
use crate::ir::random::Sample;
use crate::ir::{self, Kernel};
use crate::launch::{Inputs, variant};

/// A random kernel, as written and as the native engine gets it.
struct Case {
    sample: Sample,
    written: Arc<Kernel>,
    given: Arc<Kernel>,
}

/// The tests share the kernels, and so their code.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| seeds().filter_map(Case::new).collect());

impl Case {
    /// `None` if it needs the interpreter.
    fn new(seed: u64) -> Option<Self> {
        let sample = Sample::new(seed);
        let (written, trial) = (Arc::new(sample.kernel.clone()), Trial::new(&sample, 0));
        let (grid, block) = trial.shape();
        if interpreter::required(&written, (grid, block), &[]).is_some() {
            return None;
        }
        // Some go without the optimiser, which would fold away much that the engine must get right.
        let given = if seed.is_multiple_of(3) {
            Arc::clone(&written)
        } else {
            let arguments = &mut trial.arguments(trial.buffers());
            let inputs = Inputs { grid, block, dynamic_shared: 0, may_fold: true, arguments };
            Arc::clone(&variant(&written, ir::Target::Cpu, inputs).unwrap().kernel)
        };
        Some(Self { sample, written, given })
    }

    fn trial(&self) -> Trial<'_> {
        Trial::new(&self.sample, 0)
    }

    fn compile(&self, set: InstructionSet) -> Arc<Compiled> {
        let (seed, kernel, (_, block)) = (self.sample.seed, &self.given, self.trial().shape());
        if seed % 7 == 0 {
            let target = Target { set, block: block.to_array(), large: true };
            return Arc::new(Compiled::new(&self.written, kernel, target).unwrap());
        }
        compile(&self.written, kernel, block, set)
            .unwrap_or_else(|why| panic!("seed {seed}: {why}"))
    }
}

#[test]
fn random_kernels_give_what_the_interpreter_gives() {
    let (mut compared, mut mismatches) = (0, Vec::new());
    for case in &*CASES {
        let Case { sample: Sample { seed, block, .. }, written, given } = case;
        let expected = case.trial().outcome(&|launch| interpret(written, launch));
        for set in InstructionSet::available() {
            let compiled = case.compile(set);
            let found = case.trial().outcome(&|launch| compiled.run(launch).map(drop));
            compared += usize::from(found.is_ok());
            if let Some(difference) = difference(&expected, &found) {
                let text = if seeds().count() == 1 { given.to_string() } else { String::new() };
                mismatches.push(format!("{text}seed {seed}, {set:?}, {block:?}: {difference}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(
        2 * compared >= seeds().count() * InstructionSet::available().len(),
        "only {compared} ran to their end"
    );
}
