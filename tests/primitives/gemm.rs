//! Products of matrices.

use fastrand::Rng;
use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{Gemm, GemmElement, gemm};
use gpu_runtime::tensor::{F8E4M3, F8E5M2};
use gpu_runtime::{Capability, Engine, Properties};

use crate::inputs::{assert_same, random};
use crate::support::{assert_error, each_engine, each_simulated_with, on_real_gpu, simulator};

/// `m`, `n` and `k`.
type Shape = (usize, usize, usize);

/// Rows of whole chunks of 16 bytes, and more stages than the ring holds, the last of them short.
const ALIGNED: Shape = (20, 136, 168);
const RAGGED: Shape = (131, 19, 45);

fn product(a: &[i64], b: &[i64], (m, n, k): Shape) -> Vec<i64> {
    let mut c = vec![0_i64; m * n];
    for (at, &left) in a.iter().enumerate() {
        for (sum, &right) in c[at / k * n..][..n].iter_mut().zip(&b[at % k * n..]) {
            *sum = sum.wrapping_add(left.wrapping_mul(right));
        }
    }
    c
}

/// Computes `2 × a × b + 3 × c` for integers in `range`, which `make` must hold exactly. The
/// matrices are views that start at `offsets`, and what surrounds `c` must not change.
#[track_caller]
fn check_views<T: GemmElement, C: Number>(
    gpu: &Device,
    shape @ (m, n, k): Shape,
    offsets: [usize; 2],
    range: std::ops::Range<i64>,
    make: fn(i64) -> T,
) {
    let mut rng = Rng::with_seed(k as u64);
    let mut draw = |len| Vec::from_iter((0..len).map(|_| rng.i64(range.clone())));
    let (a, b, mut c) = (draw(offsets[0] + m * k), draw(offsets[1] + k * n), draw(m * n + 2));
    let [on_a, on_b] = [&a, &b].map(|it| gpu.upload(&Vec::from_iter(it.iter().map(|&x| make(x)))));
    let (on_a, on_b) = (on_a.unwrap(), on_b.unwrap());
    let cast = |c: &[i64]| Vec::from_iter(c.iter().map(|x| x.cast::<C>()));
    let mut on_c = gpu.upload(&cast(&c)).unwrap();

    let (left, right) = (on_a.view(offsets[0]..).unwrap(), on_b.view(offsets[1]..).unwrap());
    let problem = Gemm::new(m, n, k).alpha(2.cast()).beta(3.cast());
    gemm(gpu, &left, &right, &mut on_c.view_mut(1..m * n + 1).unwrap(), problem).unwrap();
    for (c, sum) in c[1..].iter_mut().zip(product(&a[offsets[0]..], &b[offsets[1]..], shape)) {
        *c = sum.wrapping_mul(2).wrapping_add(c.wrapping_mul(3));
    }
    assert_same(&on_c.to_vec().unwrap(), &cast(&c));
}

#[track_caller]
fn check<T: GemmElement + Number, C: Number>(gpu: &Device, shape: Shape) {
    check_views::<T, C>(gpu, shape, [0, 0], -4..5, i64::cast);
}

#[test]
fn any_size_works_with_tensor_cores_and_without() {
    let shapes = [(0, 0, 0), (0, 3, 2), (3, 0, 2), (2, 3, 0), (1, 1, 1), (128, 128, 32)];
    each_engine(|gpu| {
        let large = (!gpu.is_simulated()).then_some([(1100, 520, 328), (515, 333, 401)]);
        for shape in shapes.into_iter().chain([ALIGNED, RAGGED]).chain(large.into_iter().flatten())
        {
            check::<f16, f32>(gpu, shape);
            check::<f32, f32>(gpu, shape);
        }
    });
}

#[test]
fn either_factor_may_start_at_any_element() {
    each_engine(|gpu| {
        for offsets in [[1, 0], [0, 4], [8, 8]] {
            check_views::<f16, f32>(gpu, (17, 24, 136), offsets, -4..5, i64::cast);
        }
    });
}

/// One type of each size that tensor cores take.
fn check_sizes(gpu: &Device, shape: Shape) {
    check_views::<i8, i32>(gpu, shape, [0, 0], -128..128, i64::cast);
    check::<f16, f32>(gpu, shape);
    check::<f64, f64>(gpu, shape);
}

#[test]
fn tiles_are_wide_when_there_are_enough_to_fill_the_card() {
    if on_real_gpu() {
        return check_sizes(&Device::new().unwrap(), (20_000, 16, 400));
    }
    let mut card = Properties::named("h100").unwrap();
    card.multiprocessors = 1;
    check_sizes(&simulator().model(card).checks(true).build().unwrap(), (70, 272, 272));
}

#[test]
fn every_type_is_multiplied_and_integers_wrap() {
    each_engine(|gpu| {
        check_sizes(gpu, (20, 48, 176));
        check::<bf16, bf16>(gpu, (20, 48, 40));
        check_views::<u8, u8>(gpu, RAGGED, [0, 0], 0..256, i64::cast);
        check_views::<_, f32>(gpu, (9, 5, 3), [0, 0], -4..5, |x| F8E4M3::from_f32(x as f32));
        check_views::<_, f32>(gpu, (9, 16, 64), [0, 0], -4..5, |x| F8E5M2::from_f32(x as f32));
        check_views::<i32, i32>(gpu, RAGGED, [0, 0], -1 << 31..1 << 31, i64::cast);
        check_views::<u64, u64>(gpu, RAGGED, [0, 0], i64::MIN..i64::MAX, i64::cast);
    });
}

#[test]
fn without_tensor_cores_a_sum_is_a_chain_of_fused_multiply_adds() {
    let (a, b) = (random(3 * 50, Rng::f32), random(50 * 5, Rng::f32));
    let dot =
        |at: usize| (0..50).fold(0.0, |sum, k| a[at / 5 * 50 + k].mul_add(b[k * 5 + at % 5], sum));
    each_engine(|gpu| {
        let (a, b) = (gpu.upload(&a).unwrap(), gpu.upload(&b).unwrap());
        let mut c = gpu.uninit::<f32>(15).unwrap();
        gemm(&gpu.stream().unwrap(), &a, &b, &mut c, Gemm::new(3, 5, 50)).unwrap();
        assert_same(&c.to_vec().unwrap(), &Vec::from_iter((0..15).map(dot)));
    });
}

#[test]
fn an_infinity_stays_in_its_row_and_without_beta_c_is_not_read() {
    each_engine(|gpu| {
        let a = gpu.upload(&[1.0, 2.0, f32::INFINITY, 3.0].map(f16::from_f32)).unwrap();
        let b = gpu.upload(&[f16::ONE; 2]).unwrap();
        for mut c in [gpu.upload(&[f32::NAN; 2]).unwrap(), gpu.uninit(2).unwrap()] {
            gemm(&**gpu, &a, &b, &mut c, Gemm::new(2, 1, 2)).unwrap();
            assert_eq!(c.to_vec().unwrap(), [3.0, f32::INFINITY]);
        }
    });
}

#[test]
fn every_card_multiplies() {
    for card in Properties::models() {
        let has_doubles = card.capability >= Capability::new(1, 3);
        let lacks_copies = card.capability == Capability::new(7, 5);
        let gpu = simulator().model(card).checks(lacks_copies).build().unwrap();
        check::<f16, f32>(&gpu, (9, 16, 104));
        check::<i8, i32>(&gpu, (9, 16, 144));
        check::<bf16, bf16>(&gpu, (9, 5, 3));
        check_views::<_, f32>(&gpu, (9, 5, 3), [0, 0], -4..5, |x| F8E4M3::from_f32(x as f32));
        check::<u64, u64>(&gpu, (9, 5, 3));
        if has_doubles {
            check::<f64, f64>(&gpu, (9, 5, 3));
        } else {
            let (one, mut c) = (gpu.zeros::<f64>(1).unwrap(), gpu.zeros::<f64>(1).unwrap());
            let result = gemm(&gpu, &one, &one, &mut c, Gemm::new(1, 1, 1));
            assert_error(result, ErrorKind::Unsupported, &["f64", "`gemm`"]);
        }
    }
}

#[test]
fn tiles_can_fill_several_bands_and_rows_of_a_grid() {
    let mut card = Properties::named("h100").unwrap();
    card.max_grid.x = 7;
    each_simulated_with(&simulator().model(card), |gpu| {
        if gpu.is_checked() || gpu.engine() != Engine::Interpreter {
            check::<f32, f32>(gpu, (1030, 65, 2));
        }
    });
}

#[test]
fn a_card_with_little_shared_memory_does_without_tensor_cores() {
    let mut card = Properties::named("h100").unwrap();
    (card.shared_per_block, card.shared_per_block_opt_in) = (16 << 10, 16 << 10);
    check::<f16, f32>(&simulator().model(card).build().unwrap(), RAGGED);
}

#[test]
fn each_buffer_must_be_its_matrix_and_on_the_device() {
    const INVALID: ErrorKind = ErrorKind::InvalidConfiguration;
    let foreign = simulator().name("t4").build().unwrap().zeros::<f32>(6).unwrap();
    each_engine(|gpu| {
        let (six, mut c) = (gpu.zeros::<f32>(6).unwrap(), gpu.upload(&[7.0_f32; 4]).unwrap());
        let mut refuses = |b, (m, n, k): Shape, says| {
            assert_error(gemm(&**gpu, &six, b, &mut c, Gemm::new(m, n, k)), INVALID, &[says]);
        };
        refuses(&six, (2, 2, 2), "6 elements in `a`, but m × k is 2 × 2 = 4");
        refuses(&six, (2, 3, 3), "6 elements in `b`, but k × n is 3 × 3 = 9");
        refuses(&six, (3, 3, 2), "4 elements in `c`, but m × n is 3 × 3 = 9");
        refuses(&six, ((1 << 63) + 3, 3, 2), "= 18446744073709551622");
        refuses(&foreign, (2, 2, 3), "`b` of `gemm`");
        assert_eq!(c.to_vec().unwrap(), [7.0; 4]);
    });
}
