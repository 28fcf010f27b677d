//! Runs the rows of a table as kernels and as plain Rust.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, ErrorKind};

use crate::support::{Gpu, each_engine, each_unchecked};

/// One expression, whose operands depend on the number of the case.
#[device]
pub trait Row {
    fn outcome(case: usize) -> u64;
}

/// Defines a test. Each row is an expression of the operands, which the `let` makes for each case.
/// Each is a function of its own, because rustc checks many short ones sooner than one long one.
///
/// Rows with many nested loops run in blocks of 1, for which the native engine compiles them several
/// times sooner. The random kernels try such code with lanes that diverge.
macro_rules! table {
    ($name:ident, for $($rest:tt)*) => { table!($name, in blocks of 32, for $($rest)*); };
    (
        $name:ident, in blocks of $threads:literal,
        for $case:ident in 0..$cases:expr, let $operands:pat = $values:expr; $($row:expr;)*
    ) => {
        #[test]
        #[allow(unused_variables, unused_mut, unused_parens)]
        fn $name() {
            use $crate::log::Digest;
            $crate::table::check($cases, &[$({
                struct This;

                #[device]
                impl $crate::table::Row for This {
                    fn outcome($case: usize) -> u64 {
                        let $operands = $values;
                        let digest = ($row).digest();
                        digest
                    }
                }

                $crate::table::Entry::of::<This>(stringify!($row), $threads)
            }),*]);
        }
    };
}

#[kernel]
fn run<R: Row>(cases: &[usize], out: &mut [u64]) {
    let at = blockIdx.x * blockDim.x + threadIdx.x;
    if let Some(&case) = cases.get(at) {
        out[at] = R::outcome(case);
    }
}

pub struct Entry {
    text: &'static str,
    threads: usize,
    host: fn(usize) -> u64,
    kernel: for<'a> fn(&'a Buffer<usize>, &'a mut Buffer<u64>) -> Call<'a>,
}

/// What `std` makes of a row's cases.
#[derive(Default)]
struct Expected {
    cases: Vec<usize>,
    outcomes: Vec<u64>,
    panics: Vec<usize>,
    /// These panic only with overflow checks, and in a kernel are findings of the checker.
    overflows: Vec<usize>,
}

impl Entry {
    pub fn of<R: Row>(text: &'static str, threads: usize) -> Self {
        Self { text, threads, host: R::outcome, kernel: run::<R> }
    }

    fn expected(&self, cases: usize) -> Expected {
        let mut expected = Expected::default();
        for case in 0..cases {
            match quietly(|| (self.host)(case)) {
                Ok(outcome) => {
                    expected.cases.push(case);
                    expected.outcomes.push(outcome);
                }
                Err(message) if is_overflow(&message) => expected.overflows.push(case),
                Err(_) => expected.panics.push(case),
            }
        }
        expected
    }

    fn launch(&self, gpu: &Gpu, cases: &[usize]) -> Result<Vec<u64>, gpu_runtime::Error> {
        let (cases, mut out) = (gpu.upload(cases)?, gpu.zeros(cases.len())?);
        gpu.launch(
            cases.len().div_ceil(self.threads),
            self.threads,
            (self.kernel)(&cases, &mut out),
        )?;
        out.to_vec()
    }

    fn compare(&self, gpu: &Gpu, expected: &Expected) -> Result<(), String> {
        let outcomes = self.launch(gpu, &expected.cases).map_err(|error| error.to_string())?;
        let differs = |at: &usize| outcomes[*at] != expected.outcomes[*at];
        let wrong: Vec<_> =
            (0..outcomes.len()).filter(differs).map(|at| expected.cases[at]).collect();
        if !wrong.is_empty() {
            return Err(format!(
                "{} cases differ: {:?}",
                wrong.len(),
                &wrong[..wrong.len().min(8)]
            ));
        }
        let overflows = if gpu.is_checked() { &expected.overflows[..] } else { &[] };
        // A panic ends its launch, so each case needs one.
        for &case in sample(&expected.panics).chain(sample(overflows)) {
            match self.launch(gpu, &[case]) {
                Err(error) if error.kind() != ErrorKind::Unsupported => {}
                other => return Err(format!("case {case} should panic, but gives {other:?}")),
            }
        }
        Ok(())
    }
}

fn is_overflow(message: &str) -> bool {
    message.ends_with("with overflow")
        && !message.contains("divide")
        && !message.contains("remainder")
}

fn sample(cases: &[usize]) -> impl Iterator<Item = &usize> {
    cases.iter().step_by(cases.len() / 12 + 1)
}

/// Gives the message of a panic instead of printing it.
fn quietly(run: impl FnOnce() -> u64 + panic::UnwindSafe) -> Result<u64, String> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                print(info);
            }
        }));
    });
    IS_QUIET.set(true);
    let result = panic::catch_unwind(run);
    IS_QUIET.set(false);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().copied().unwrap_or_default().to_owned(),
    })
}

#[track_caller]
pub fn check(cases: usize, rows: &[Entry]) {
    let expected: Vec<_> = rows.iter().map(|row| row.expected(cases)).collect();
    let test = |gpu: &Gpu| {
        let mut failures = String::new();
        for (row, expected) in rows.iter().zip(&expected) {
            assert!(!expected.cases.is_empty(), "`{}` always panics", row.text);
            if let Err(failure) = row.compare(gpu, expected) {
                failures += &format!("`{}`: {failure}\n", row.text);
            }
        }
        assert!(failures.is_empty(), "\n{failures}");
    };
    // Without overflow checks the host does not say which cases the checker would report.
    if cfg!(debug_assertions) { each_engine(test) } else { each_unchecked(test) }
}
