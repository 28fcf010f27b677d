//! Runs expressions as a kernel and on the host, and compares the numbers in their values.

use gpu_runtime::Call;
use gpu_runtime::prelude::*;
use std::fmt::Debug;

use crate::support::each_engine;

pub const CASES: usize = 32;

/// Numbers from -4 to 4 that use all their bits, and a few zeros.
#[device]
pub fn number(case: usize, operand: usize) -> f64 {
    let hash = ((case * 16 + operand + 1) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    if hash.is_multiple_of(23) { 0.0 } else { (hash as i64 >> 11) as f64 / (1_u64 << 50) as f64 }
}

/// Defines a test of rows, each a type and an expression of what the `let` makes for each case.
macro_rules! rows {
    ($name:ident, within $error:expr, for $case:ident, let $operands:pat = $values:expr; $($ty:ty: $row:expr;)*) => {
        #[test]
        #[allow(unused_variables, unused_mut)]
        fn $name() {$({
            #[device]
            fn row($case: usize) -> $ty {
                let $operands = $values;
                $row
            }

            #[kernel]
            fn run(out: &mut [$ty]) {
                out[threadIdx.x] = row(threadIdx.x);
            }

            $crate::rows::compare(stringify!($row), $error, run, row);
        })*}
    };
}

/// The numbers and the words that a value prints as.
fn parts(value: &impl Debug) -> Vec<String> {
    let text = format!("{value:?}");
    text.split(|c: char| "()[]{}:, ".contains(c)).map(str::to_owned).collect()
}

/// With an `error` of 0, the bits must be equal.
pub fn compare<T: DeviceCopy + Debug>(
    text: &str,
    error: f64,
    kernel: impl Fn(&mut Buffer<T>) -> Call<'_>,
    host: fn(usize) -> T,
) {
    let is_close = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(x), Ok(y)) if a != b => (x - y).abs() < error * y.abs().max(1.0),
        _ => a == b,
    };
    each_engine(|gpu| {
        let mut out = gpu.zeros(CASES).unwrap();
        gpu.launch(1, CASES, kernel(&mut out)).unwrap_or_else(|error| panic!("`{text}`: {error}"));
        for (case, got) in out.to_vec().unwrap().iter().enumerate() {
            let (expected, own) = (parts(&host(case)), parts(got));
            let agrees = own.len() == expected.len() && own.iter().zip(&expected).all(is_close);
            assert!(agrees, "`{text}`, case {case}:\n{got:?}\n{:?}", host(case));
        }
    });
}
