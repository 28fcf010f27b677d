//! Kernels that each show one rate or latency of a card.

#[allow(dead_code)]
#[path = "../../../examples/hopper_matmul.rs"]
mod hopper;

use gpu_runtime::Call;
use gpu_runtime::intrinsics::{dp4a, packed};
use gpu_runtime::prelude::*;

use crate::case::{index, mix};

/// Each thread takes two elements, so that starting the blocks does not set the pace.
#[device]
fn pair() -> [usize; 2] {
    let first = blockIdx.x * 2 * blockDim.x + threadIdx.x;
    [first, first + blockDim.x]
}

#[kernel]
pub fn read(input: &[Float4], found: &mut f32) {
    let [a, b] = pair().map(|at| input[at]);
    if a.x + a.y + a.z + a.w + b.x + b.y + b.z + b.w < 0.0 {
        atomic_add(found, 1.0);
    }
}

#[kernel]
pub fn write(out: &mut [Float4]) {
    for at in pair() {
        out[at] = Float4::new(at as f32, 1.0, 2.0, 3.0);
    }
}

#[kernel]
pub fn copy(input: &[Float4], out: &mut [Float4]) {
    let [a, b] = pair();
    (out[a], out[b]) = (input[a], input[b]);
}

#[kernel]
pub fn copy_all(input: &[f32], out: &mut [f32]) {
    grid_stride(out.len()).for_each(|at| out[at] = input[at]);
}

#[kernel]
pub fn chase(next: &[u32], out: &mut [u32], hops: u32) {
    let mut at = out[index()];
    for hop in 0..hops {
        at = next[at.wrapping_add(hop) as usize & (next.len() - 1)];
    }
    out[index()] = at;
}

#[kernel]
pub fn barriers(out: &mut [u32], rounds: u32) {
    #[shared]
    let mut cells: [u32; 256];
    let mut value = threadIdx.x as u32;
    for _ in 0..rounds {
        cells[threadIdx.x] = value;
        syncthreads();
        value = value.wrapping_add(cells[threadIdx.x ^ 1]);
        syncthreads();
    }
    out[index()] = value;
}

#[kernel]
pub fn shuffles(out: &mut [f32], rounds: u32) {
    let mut value = threadIdx.x as f32;
    for _ in 0..rounds {
        value = shfl_xor_sync(FULL_MASK, value, 1) + 1.0;
    }
    out[index()] = value;
}

#[kernel]
pub fn branches(out: &mut [u32], rounds: u32) {
    let mut state = index() as u32;
    for _ in 0..rounds {
        state = state.wrapping_mul(69_069).wrapping_add(1);
        let mut count = state >> 30;
        while count > 0 && state % 8 != 7 {
            state = state.rotate_left(5) ^ count;
            count -= 1;
        }
    }
    out[index()] = state;
}

#[kernel]
pub fn shared_sums(out: &mut [f32], rounds: u32) {
    #[shared]
    let mut sums: [f32; 256];
    for at in (threadIdx.x..256).step_by(blockDim.x) {
        sums[at] = 0.0;
    }
    syncthreads();
    for round in 0..rounds {
        atomic_add(&mut sums[mix(index() as u32 * rounds + round) as usize % 256], 1.0);
    }
    syncthreads();
    out[index()] = sums[threadIdx.x];
}

#[kernel]
pub fn functions(out: &mut [f64], rounds: u32) {
    let mut x = index() as f64 * 1e-6;
    for _ in 0..rounds {
        x = (x.sin().exp() + 1.0).ln().sqrt() / (x + 1.0);
    }
    out[index()] = x;
}

#[kernel]
pub fn packed_bytes(input: &[u32], out: &mut [u32]) {
    let (mut a, mut b) = (input[index()], index() as u32);
    for _ in 0..64 {
        a = packed::saturating_add::<u8>(a, packed::abs_diff::<u8>(a, b));
        b = packed::max::<u16>(packed::wrapping_sub::<u8>(b, a), 0x0100_0100);
    }
    out[index()] = a ^ b;
}

#[kernel]
pub fn packed_dot(input: &[u32], out: &mut [u32]) {
    let (mut a, mut b) = (input[index()], index() as u32);
    for _ in 0..256 {
        a = dp4a(a, b, a);
        b = packed::sum_abs_diff::<u8>(a, b);
    }
    out[index()] = a ^ b;
}

#[kernel]
pub fn packed_halves(values: &mut [Half4], factor: f16) {
    let mut own = values[index()];
    let factors = Half4::new(factor, factor, factor, factor);
    for _ in 0..512 {
        own = own.mul_add(factors, factors);
    }
    values[index()] = own;
}

/// The product of the example `hopper_matmul`, for square matrices.
pub fn products<'a>(
    a: &'a Buffer<f16>,
    b: &'a Buffer<f16>,
    c: &'a mut Buffer<f16>,
    n: usize,
) -> Call<'a> {
    let [a, b] = [a, b].map(|factor| factor.tensor_map([n, n]).unwrap());
    hopper::matmul(a, b, c.tensor_map_mut([n, n]).unwrap())
        .shared_bytes(hopper::SHARED_BYTES)
        .large_shared()
}
