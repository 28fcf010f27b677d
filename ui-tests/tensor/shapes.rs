use gpu_runtime::prelude::*;
use gpu_runtime::tensor::*;

#[kernel]
fn wrong_depth(a: &[f16]) {
    let _ = MatrixA::<f16, 16, 8>::load(a, 16); //~~~
}

#[kernel]
fn mixed_factors(a: &[f16], b: &[bf16], c: &mut [f32]) {
    let (a, b) = (MatrixA::<f16, 16, 16>::load(a, 16), MatrixB::<bf16, 16, 16>::load(b, 16));
    mma_sync(a, b, Accumulator::fill(0.0)).store(c, 16); //~
}

#[kernel]
fn wrong_sums(a: &[i8], c: &mut [f32]) {
    let (a, b) = (MatrixA::<i8, 16, 32>::load(a, 32), MatrixB::<i8, 32, 16>::load(a, 16));
    mma_sync(a, b, Accumulator::<f32, 16, 16>::load(c, 16)); //~
}

#[kernel]
fn wrong_accumulator() {
    let _ = Accumulator::<f32, 8, 32>::fill(0.0); //~~
}

#[kernel]
fn wrong_sparse_type(a: &[f64], positions: &[u16]) {
    let _ = SparseA::new(MatrixA::<f64, 16, 4>::load(a, 4), positions, 1); //~
}

fn main() {}
