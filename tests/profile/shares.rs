//! Each line's share of the time.

use gpu_runtime::Profile;
use gpu_runtime::prelude::*;
use gpu_runtime::profiling::Line;

use crate::{profile, profiling};

fn line<'a>(profile: &'a Profile, text: &str) -> &'a Line {
    profile.lines.iter().find(|line| line.text.contains(text)).unwrap()
}

#[test]
fn a_tile_that_is_loaded_by_columns_gets_more_than_one_that_is_loaded_by_rows() {
    #[kernel]
    fn multiply(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
        #[shared]
        let mut rows: [[f32; 16]; 16];
        #[shared]
        let mut columns: [[f32; 16]; 16];
        let (tx, ty) = (threadIdx.x, threadIdx.y);
        let (y, x) = (blockIdx.y * 16 + ty, blockIdx.x * 16 + tx);
        let mut sum = 0.0;
        for m in (0..n).step_by(16) {
            rows[ty][tx] = a[y * n + m + tx];
            columns[ty][tx] = b[(m + tx) * n + x];
            syncthreads();
            sum += (0..16).map(|k| rows[ty][k] * columns[k][tx]).sum::<f32>();
            syncthreads();
        }
        c[y * n + x] = sum;
    }
    let gpu = profiling();
    for n in [32, 256] {
        let (input, mut out) = (gpu.zeros(n * n).unwrap(), gpu.zeros(n * n).unwrap());
        let profile =
            profile(&gpu, (n / 16, n / 16), (16, 16), multiply(&input, &input, &mut out, n));
        let [rows, columns] = ["= a[", "= b["].map(|text| line(&profile, text).time_share);
        assert!(columns > 1.2 * rows, "{columns} and {rows}: {profile}");
    }
}

#[test]
fn a_helper_s_time_is_also_shown_at_each_caller_by_what_that_call_costs() {
    #[device]
    fn fetch(values: &[f32], stride: usize) -> f32 {
        values[(blockIdx.x * blockDim.x + threadIdx.x) * stride]
    }
    #[device]
    fn twice(values: &[f32], stride: usize) -> f32 {
        2.0 * fetch(values, stride)
    }
    #[kernel]
    fn add(near: &[f32], far: &[f32], out: &mut [f32]) {
        let cheap = fetch(near, 1);
        let dear = twice(far, 32);
        out[blockIdx.x * blockDim.x + threadIdx.x] = cheap + dear;
    }
    let (gpu, n) = (profiling(), 1 << 16);
    let (near, far) = (gpu.zeros(n).unwrap(), gpu.zeros(32 * n).unwrap());
    let profile = profile(&gpu, n / 256, 256, add(&near, &far, &mut gpu.zeros(n).unwrap()));
    let [cheap, dear, between, helper] =
        ["let cheap", "let dear", "2.0 * fetch", "values[("].map(|text| line(&profile, text));
    assert!(helper.time_share > 0.5 && dear.time_share < 0.01, "{profile}");
    assert!(dear.time_share_with_calls > 3.0 * cheap.time_share_with_calls, "{profile}");
    assert!(between.time_share_with_calls > 0.9 * dear.time_share_with_calls, "{profile}");

    let of_kernel = profile.lines.iter().filter(|line| line.line > between.line);
    let all: f64 = of_kernel.map(|line| line.time_share_with_calls).sum();
    assert!((all - 1.0).abs() < 1e-9, "{all}");
    let text = profile.to_string();
    assert!(text.lines().any(|it| it.contains("with calls") && it.contains("let dear")), "{text}");
    assert!(profile.advice[0].problem.contains(&format!("call on line {}", dear.line)), "{text}");
}

#[test]
fn the_time_that_blocks_queue_for_one_cell_goes_to_the_atomic() {
    #[kernel]
    fn add(values: &[f32], total: &mut f32) {
        let value = values[blockIdx.x * blockDim.x + threadIdx.x];
        if threadIdx.x.is_multiple_of(32) {
            atomic_add(total, value);
        }
    }
    let (gpu, n) = (profiling(), 1 << 19);
    let (values, mut total) = (gpu.zeros(n).unwrap(), gpu.zeros(1).unwrap());
    let profile = gpu.estimate(n / 256, 256, add(&values, &mut total)).unwrap();
    assert!(line(&profile, "atomic_add").time_share > 0.8, "{profile}");
}
