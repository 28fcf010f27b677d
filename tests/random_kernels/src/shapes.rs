//! What the functions of `generator/shapes.rs` use, and their comparison with the host.

use std::fmt::Debug;

use gpu_runtime::Call;
use gpu_runtime::prelude::*;

use crate::support::each_engine;

const THREADS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
pub enum Either<A, B> {
    Left(A),
    Right(B),
}

/// Gives an expression a type.
#[device]
pub fn same<T>(value: T) -> T {
    value
}

/// A function's result, a digest of the order of its effects, and its last value.
pub type Outcome<T> = (Option<usize>, usize, Option<T>);

pub fn compare<T: DeviceCopy + Debug + PartialEq>(
    kernel: fn(&mut Buffer<Outcome<T>>) -> Call<'_>,
    plain: fn(usize, &mut usize, &mut Option<T>) -> Option<usize>,
) {
    let on_host = |t| {
        let (mut log, mut last) = (0, None);
        (plain(t, &mut log, &mut last), log, last)
    };
    let expected: Vec<_> = (0..THREADS).map(on_host).collect();
    each_engine(|gpu| {
        let mut out = gpu.zeros(THREADS).unwrap();
        gpu.launch(1, THREADS, kernel(&mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    });
}
