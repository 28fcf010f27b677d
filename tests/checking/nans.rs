//! The line that makes a NaN or an infinity is named, if that reaches global memory.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{self, Max, Sum, TopK, warp_reduce};
use gpu_runtime::tensor::{Accumulator, F8E4M3, F8E5M2, MatrixA, MatrixB, mma_sync};
use gpu_runtime::{Engine, Error};

use crate::support::{assert_error, simulator};

const INF: f32 = f32::INFINITY;

/// With the other checks and without, and on two schedules.
fn tracing() -> [Device; 3] {
    let builder = simulator().check_nans(true);
    [builder.clone().checks(true), builder.clone().checks(false), builder.seed(1)]
        .map(|builder| builder.build().unwrap())
}

/// Asserts one finding, whose primary place is the line with this comment.
#[track_caller]
fn made_at(comment: &str, parts: &[&str], launch: impl Fn(&Device) -> Result<Report, Error>) {
    for (gpu, parts) in tracing().iter().zip([parts, parts, &[]]) {
        let error = assert_error(launch(gpu), ErrorKind::NotFinite, parts);
        let [finding] = error.findings() else { panic!("{error}") };
        let line = include_str!("nans.rs").lines().nth(finding.places()[0].line() as usize - 1);
        assert!(line.unwrap().ends_with(&format!("// {comment}")), "{error}");
    }
}

#[track_caller]
fn clean(launch: impl Fn(&Device) -> Result<Report, Error>) {
    for gpu in tracing() {
        assert_eq!(launch(&gpu).unwrap().engine(), Engine::Interpreter);
    }
}

#[kernel]
fn softmax(visible: usize, is_shifted: bool, x: &mut [f32]) {
    let mut score = x[threadIdx.x];
    if threadIdx.x >= visible {
        score = f32::NEG_INFINITY;
    }
    let top = if is_shifted { warp_reduce(FULL_MASK, score, f32::max) } else { 0.0 };
    let shifted = score - top; // shift
    let weight = shifted.exp();
    let total = warp_reduce(FULL_MASK, weight, |a, b| a + b);
    x[threadIdx.x] = weight / total; // share
}

#[test]
fn a_mask_is_clean_until_it_hides_a_whole_row() {
    let launch = |visible, value| {
        move |gpu: &Device| {
            gpu.launch(1, 32, softmax(visible, true, &mut gpu.upload(&[value; 32])?))
        }
    };
    clean(launch(5, 1000.0));
    let parts = ["a NaN reaches global `x[0]`", "from -inf and -inf", "stores it", "31 more"];
    made_at("shift", &parts, launch(0, 1.0));
    made_at("shift", &["from a constant"], launch(0, 1.0));
    made_at("shift", &["the infinity came with the input"], launch(32, -INF));
    let gpu = simulator().checks(true).build().unwrap();
    assert!(launch(0, 1.0)(&gpu).is_ok());
}

#[test]
fn a_nan_also_names_the_overflow_that_led_to_it() {
    made_at("share", &["makes an infinity here, from 100.0", "shifted.exp()"], |gpu| {
        gpu.launch(1, 32, softmax(32, false, &mut gpu.upload(&[100.0; 32])?))
    });
}

#[test]
fn a_function_is_blamed_for_what_it_makes_and_not_for_what_it_passes_on() {
    #[kernel]
    fn apply<T: Float>(function: u32, x: &mut [T]) {
        let (a, b) = (x[0], x[1]);
        x[2] = match function {
            0 => a + b,
            1 => a - b,
            2 => a * b,
            3 => a / b,
            4 => a.mul_add(b, a),
            5 => a.sqrt(),
            6 => a.exp(),
            7 => a.ln(),
            8 => a.powf(b),
            9 => a.sin(),
            10 => a.tanh(),
            11 => a.max(b),
            12 => -a.abs(),
            _ => a % b,
        };
    }
    #[kernel]
    fn rarer(function: u32, x: &mut [f32]) {
        let (a, b) = (x[0], x[1]);
        x[2] = match function {
            0 => a.exp2(),
            1 => a.exp_m1(),
            2 => a.ln_1p(),
            3 => a.log10(),
            4 => a.cosh(),
            5 => a.sinh(),
            6 => a.acos(),
            7 => a.atanh(),
            8 => a.acosh(),
            9 => a.asinh(),
            10 => a.hypot(b),
            11 => a.cbrt(),
            12 => a.powi(3),
            13 => rsqrt(a),
            14 => a.tan(),
            15 => a.round(),
            _ => a.recip(),
        };
    }
    /// `uses_both` lists the functions of two arguments.
    fn compare<T: Float>(
        functions: u32,
        uses_both: &[u32],
        launch: impl Fn(&Device, u32, &mut Buffer<T>) -> Result<Report, Error>,
    ) {
        let gpu = simulator().check_nans(true).checks(false).build().unwrap();
        let special = [0.0, 1.0, -1.0, 200.0, -200.0, INF, -INF, f32::NAN].map(Number::cast::<T>);
        let values = [&special[..], &[T::MAX]].concat();
        let mut wrong = Vec::new();
        for function in 0..functions {
            let seconds = if uses_both.contains(&function) { &values[..] } else { &values[..1] };
            for (&a, &b) in values.iter().flat_map(|a| seconds.iter().map(move |b| (a, b))) {
                let mut x = gpu.upload(&[a, b, T::ZERO]).unwrap();
                let result = launch(&gpu, function, &mut x);
                let [a, b, c] = [a, b, x.to_vec().unwrap()[2]].map(Number::cast::<f64>);
                let is_made = |test: fn(f64) -> bool| test(c) && !test(a) && !test(b);
                let expected = is_made(f64::is_nan) || is_made(f64::is_infinite);
                let name = std::any::type_name::<T>();
                if result.is_err() != expected {
                    wrong.push(format!("{name} {function}({a}, {b}) = {c}: {}", result.is_err()));
                }
            }
        }
        assert_eq!(wrong, [""; 0]);
    }
    let both = &[0, 1, 2, 3, 4, 8, 11, 13];
    compare::<f32>(14, both, |gpu, function, x| gpu.launch(1, 1, apply(function, x)));
    compare::<f64>(14, both, |gpu, function, x| gpu.launch(1, 1, apply(function, x)));
    compare::<f16>(14, both, |gpu, function, x| gpu.launch(1, 1, apply(function, x)));
    compare::<bf16>(14, both, |gpu, function, x| gpu.launch(1, 1, apply(function, x)));
    compare(17, &[10], |gpu, function, x| gpu.launch(1, 1, rarer(function, x)));
}

#[test]
fn narrowing_can_make_an_infinity() {
    #[kernel]
    fn narrow<T: Float, U: Float>(x: &[T], out: &mut [U]) {
        let small = x[0].cast::<U>(); // narrow
        out[0] = small;
    }
    fn launch<T: Float, U: Float>(value: T) -> impl Fn(&Device) -> Result<Report, Error> {
        move |gpu| gpu.launch(1, 1, narrow(&gpu.upload(&[value])?, &mut gpu.zeros::<U>(1)?))
    }
    made_at("narrow", &["an infinity reaches global `out[0]`", "70000"], launch::<f32, f16>(7e4));
    made_at("narrow", &[], launch::<f32, bf16>(f32::MIN));
    made_at("narrow", &[], launch::<f64, f32>(1e300));
    clean(launch::<f32, bf16>(3e38));
    clean(launch::<f32, f16>(INF));
    clean(launch::<bf16, f16>(bf16::NAN));
}

#[test]
fn floats_of_eight_bits_are_followed() {
    #[kernel]
    fn scale(by: f32, x: &mut [F8E4M3], y: &[F8E5M2], wide: &mut [f32]) {
        wide[0] = y[0].to_f32();
        let scaled = x[0].to_f32() / by; // scale
        x[0] = F8E4M3::from_f32(scaled);
    }
    let launch = |x: u8, y: u8, by| {
        move |gpu: &Device| {
            let (x, y) = ([F8E4M3::from_bits(x)], [F8E5M2::from_bits(y)]);
            gpu.launch(1, 1, scale(by, &mut gpu.upload(&x)?, &gpu.upload(&y)?, &mut gpu.zeros(1)?))
        }
    };
    made_at("scale", &["`x[0]`"], launch(0, 0, 0.0));
    clean(launch(0x7f, 0xfc, 1.0));
    // The infinity becomes the greatest finite value.
    clean(launch(1, 0x7f, 0.0));
}

#[test]
fn the_origin_is_followed_through_locals_shared_memory_shuffles_and_clusters() {
    #[kernel]
    fn relay(taken: usize, x: &[f32], out: &mut [Float2]) {
        #[shared]
        let mut tile: [f16; 64];
        let (t, mut local) = (threadIdx.x, [0.0_f32; 300]);
        local[t] = x[blockIdx.x * 64 + t].sqrt(); // root
        tile[t] = f16::from_f32(local[t % 64]);
        cluster_sync();
        let theirs = *map_shared_rank(&tile[63 - t], 1 - cluster_rank());
        cluster_sync();
        let value = shfl_xor_sync(FULL_MASK, theirs, 1).to_f32();
        if t == taken {
            out[blockIdx.x] = Float2 { x: 1.0, y: value };
        }
    }
    let launch = |taken, value| {
        move |gpu: &Device| {
            let mut x = [4.0; 128];
            x[64 + 3] = value;
            gpu.launch(2, 64, relay(taken, &gpu.upload(&x)?, &mut gpu.zeros(2)?).cluster(2))
        }
    };
    let parts = ["`out[0].y`", "thread (3, 0, 0) makes a NaN here, from -2.0", "thread (61, 0, 0)"];
    made_at("root", &parts, launch(61, -2.0));
    clean(launch(60, -2.0));
    clean(launch(61, f32::NAN));
}

#[test]
fn an_atomic_can_make_one_or_pass_it_on() {
    #[kernel]
    fn total<T: Float + AtomicAdd>(by: T, x: &[T], sum: &mut T) {
        #[shared]
        let mut own: T;
        if threadIdx.x == 0 {
            own = T::ZERO;
        }
        syncthreads();
        let term = x[threadIdx.x] / by; // term
        atomic_add(&mut own, term); // in the block
        syncthreads();
        if threadIdx.x == 0 {
            atomic_add(sum, own); // in the grid
        }
    }
    fn launch<T: Float + AtomicAdd>(x: [T; 2], by: T) -> impl Fn(&Device) -> Result<Report, Error> {
        move |gpu| gpu.launch(2, 2, total(by, &gpu.upload(&x)?, &mut gpu.zeros(1)?))
    }
    made_at("term", &[], launch([1.0_f32, 1.0], 0.0));
    made_at("in the block", &[], launch([f32::MAX; 2], 1.0));
    made_at("in the block", &["a NaN"], launch([INF, -INF], 1.0));
    made_at("in the grid", &[], launch([f32::MAX, 0.0], 1.0));
    made_at("in the grid", &[], launch([f16::MAX, f16::ZERO], f16::ONE));
    clean(launch([INF, 1.0], 1.0));
    clean(launch([f16::NAN, f16::ONE], f16::ONE));
}

#[test]
fn a_tensor_core_can_make_one_or_pass_it_on() {
    #[kernel]
    fn product(by: bf16, a: &[bf16], b: &[bf16], c: &mut [f32]) {
        #[shared]
        let mut tile: [bf16; 256];
        for i in (threadIdx.x..256).step_by(32) {
            tile[i] = a[i] / by; // factor
        }
        syncthreads();
        let a = MatrixA::<bf16, 16, 16>::load(&tile, 16);
        let b = MatrixB::<bf16, 16, 16>::load(b, 16);
        let sums = mma_sync(a, b, Accumulator::fill(0.0)); // product
        sums.store(c, 16);
    }
    let launch = |special: f32, b: f32, by: f32| {
        move |gpu: &Device| {
            let mut a = [bf16::ONE; 256];
            a[3 * 16 + 5] = bf16::from_f32(special);
            let (a, b) = (gpu.upload(&a)?, gpu.upload(&[bf16::from_f32(b); 256])?);
            gpu.launch(1, 32, product(bf16::from_f32(by), &a, &b, &mut gpu.zeros(256)?))
        }
    };
    made_at("factor", &["`c[48]`", "15 more"], launch(1e30, 1.0, 1e-20));
    made_at("product", &["an infinity"], launch(1e30, 1e30, 1.0));
    made_at("product", &["a NaN", "came with the input"], launch(INF, 0.0, 1.0));
    clean(launch(INF, 1.0, 1.0));
    clean(launch(1.0, f32::NAN, 1.0));
}

#[test]
fn a_start_value_is_reported_only_if_nothing_replaces_it() {
    #[kernel]
    fn greatest<T: Float>(x: &[T], out: &mut [T]) {
        let mut top = T::NEG_INFINITY;
        for &value in x {
            top = top.max(value);
        }
        out[0] = top;
    }
    fn check<T: Float>() {
        let launch =
            |gpu: &Device, x: &[T]| gpu.launch(1, 1, greatest(&gpu.upload(x)?, &mut gpu.zeros(1)?));
        clean(|gpu| launch(gpu, &[T::ONE]));
        clean(|gpu| launch(gpu, &[T::NEG_INFINITY]));
        assert_error(launch(&tracing()[0], &[]), ErrorKind::NotFinite, &["from a constant"]);
        let lenient = simulator().check_nans(true).allow_infinities(true).build().unwrap();
        assert!(launch(&lenient, &[]).is_ok());
    }
    check::<f32>();
    check::<f16>();
}

#[test]
fn one_that_is_tested_for_and_replaced_is_clean() {
    #[kernel]
    fn guarded(x: &[f32], out: &mut [Option<f32>], others: &mut [(f32, u32)]) {
        let ratio = x[0] / x[0];
        out[0] = ratio.is_finite().then_some(ratio);
        others[0] = (if ratio.is_nan() { 0.0 } else { ratio }, ratio.to_bits());
    }
    clean(|gpu| gpu.launch(1, 1, guarded(&gpu.zeros(1)?, &mut gpu.zeros(1)?, &mut gpu.zeros(1)?)));
}

#[test]
fn it_is_reported_after_a_race_and_for_the_lowest_block() {
    #[kernel]
    fn both(flag: &mut u32, out: &mut [f32]) {
        if blockIdx.x == 0 {
            *flag = 1;
        } else if threadIdx.x == 0 {
            out[blockIdx.x] = (2.5 - blockIdx.x as f32).ln();
        }
    }
    let gpu = &tracing()[0];
    let (mut flag, mut out) = (gpu.zeros(1).unwrap(), gpu.zeros(9).unwrap());
    let error = gpu.launch(9, 2, both(&mut flag, &mut out)).unwrap_err();
    let [race, nan] = error.findings() else { panic!("{error}") };
    assert_eq!((race.kind(), nan.element(), nan.count()), (ErrorKind::DataRace, Some("out[3]"), 6));
}

#[test]
fn the_identity_of_a_primitive_is_clean_and_its_overflow_is_not() {
    let gpu = &tracing()[1];
    let x = gpu.upload(&[f32::MAX; 3000]).unwrap();
    let mut out = gpu.uninit(3000).unwrap();
    primitives::exclusive_scan(gpu, &x, &mut out, Max).unwrap();
    assert_eq!(out.to_vec().unwrap()[0], -INF);
    let (mut values, mut indices) = (gpu.uninit(3).unwrap(), gpu.uninit(3).unwrap());
    primitives::top_k(gpu, &x, &mut values, &mut indices, TopK::largest(3)).unwrap();
    assert_error(primitives::reduce(gpu, &x, Sum), ErrorKind::NotFinite, &["call of `reduce`"]);
}
