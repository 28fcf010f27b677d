//! Reductions and scans of whole buffers.

use std::fmt::Debug;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{
    Max, Min, Operator, Product, Sum, exclusive_scan, inclusive_scan, reduce, reduce_into,
};

use crate::inputs::{Affine, Compose, assert_same, lengths, random, running};
use crate::support::{each_engine, each_unchecked, simulator};

/// Runs each primitive on views that start at odd elements, between elements that must not change.
#[track_caller]
pub fn check<T: DeviceCopy + Debug + PartialEq>(
    gpu: &Device,
    values: &[T],
    op: impl Operator<T>,
    expected: &[T],
) {
    let (len, guard) = (values.len(), [expected[values.len() / 2]; 3]);
    let input = gpu.upload(&[&guard[..1], values, &guard].concat()).unwrap();
    let input = input.view(1..=len).unwrap();
    assert_eq!(reduce(gpu, &input, op).unwrap(), expected[len], "of {len}");

    let mut output = gpu.upload(&vec![guard[0]; len + 6]).unwrap();
    inclusive_scan(gpu, &input, &mut output.view_mut(3..len + 3).unwrap(), op).unwrap();
    assert_same(&output.to_vec().unwrap(), &[&guard, &expected[1..], &guard].concat());
    exclusive_scan(gpu, &input, &mut output.view_mut(3..len + 3).unwrap(), op).unwrap();
    assert_same(&output.to_vec().unwrap(), &[&guard, &expected[..len], &guard].concat());
}

pub fn check_maps(gpu: &Device, len: usize) {
    let maps = random(len, Affine::random);
    check(gpu, &maps, Compose, &running(Compose.identity(), &maps, |a, b| Compose.combine(a, b)));
}

pub fn check_sums(gpu: &Device, len: usize) {
    let values = random(len, |rng| rng.i32(..));
    check(gpu, &values, Sum, &running(0, &values, i32::wrapping_add));
}

#[test]
fn integer_sums_wrap_at_any_length() {
    each_engine(|gpu| {
        for len in lengths(gpu, &[0, 1, 2, 255, 3839, 3840, 3841, 7680, 12_345]) {
            check_sums(gpu, len);
        }
    });
}

#[test]
fn an_operator_need_not_commute() {
    each_engine(|gpu| {
        lengths(gpu, &[0, 1, 767, 768, 769, 5000]).into_iter().for_each(|len| check_maps(gpu, len));
    });
}

/// Composes permutations, which are so large that a tile has few of them.
#[derive(Clone, Copy, DeviceCopy)]
struct Then;

#[device]
impl Operator<[u64; 40]> for Then {
    fn identity(self) -> [u64; 40] {
        std::array::from_fn(|at| at as u64)
    }

    fn combine(self, a: [u64; 40], b: [u64; 40]) -> [u64; 40] {
        a.map(|at| b[at as usize])
    }
}

#[test]
fn large_elements_take_three_levels_of_tiles() {
    let shuffles = random(400, |rng| {
        let mut order = Then.identity();
        rng.shuffle(&mut order);
        order
    });
    let expected = running(Then.identity(), &shuffles, |a, b| Then.combine(a, b));
    each_engine(|gpu| check(gpu, &shuffles, Then, &expected));
}

#[test]
fn the_operators_take_any_number() {
    let bytes = random(4000, |rng| rng.i8(..) | 1);
    let longs = random(2000, |rng| rng.u64(..));
    let halves = random(300, |rng| f16::from_f32(rng.f32() - 0.75));
    each_engine(|gpu| {
        check(gpu, &bytes, Product, &running(1, &bytes, i8::wrapping_mul));
        check(gpu, &longs, Min, &running(u64::MAX, &longs, u64::min));
        check(gpu, &halves, Max, &running(f16::NEG_INFINITY, &halves, f16::max));
    });
}

#[test]
fn extremes_pass_over_nan() {
    let values = [f64::NAN, 2.0, f64::NAN, 0.0, -0.0, 0.0, f64::NAN];
    each_engine(|gpu| {
        let (input, mut least) = (gpu.upload(&values).unwrap(), gpu.uninit(1).unwrap());
        reduce_into(&**gpu, &input, &mut least, Min).unwrap();
        assert_eq!(least.to_vec().unwrap()[0].to_bits(), (-0.0_f64).to_bits());
        assert_eq!(reduce(&**gpu, &input.view(..1).unwrap(), Min).unwrap(), f64::INFINITY);
    });
}

#[test]
fn float_sums_have_the_same_bits_on_any_card_schedule_and_alignment() {
    let values = random(20_000, fastrand::Rng::f32);
    let run = |gpu: &Device, offset: usize| {
        let padded = gpu.upload(&[&vec![0.0; offset], &values[..]].concat()).unwrap();
        let (input, mut sums) = (padded.view(offset..).unwrap(), gpu.uninit(20_000).unwrap());
        inclusive_scan(gpu, &input, &mut sums, Sum).unwrap();
        [sums.to_vec().unwrap(), vec![reduce(gpu, &input, Sum).unwrap()]].concat()
    };
    let first = run(&simulator().name("8800gtx").seed(3).checks(false).build().unwrap(), 0);
    let wide: Vec<_> = values.iter().map(|&x| f64::from(x)).chain([0.0]).collect();
    let exact = running(0.0, &wide, |a, b| a + b);
    assert!(first.iter().zip(&exact[1..]).all(|(&a, b)| (f64::from(a) - b).abs() <= 1e-6 * b));
    each_unchecked(|gpu| (0..2).for_each(|offset| assert_same(&run(gpu, offset), &first)));
}

#[test]
fn scans_of_many_tiles_have_the_same_bits_in_one_pass_and_in_two() {
    // A real GPU takes one pass.
    let values = random(4_000_000, fastrand::Rng::f32);
    let run = |gpu: &Device| {
        let (input, mut sums) = (gpu.upload(&values).unwrap(), gpu.uninit(values.len()).unwrap());
        inclusive_scan(gpu, &input, &mut sums, Sum).unwrap();
        sums.to_vec().unwrap()
    };
    let expected = run(&simulator().name("8800gtx").checks(false).build().unwrap());
    let exact: f64 = values.iter().map(|&x| f64::from(x)).sum();
    assert!((f64::from(expected[values.len() - 1]) - exact).abs() <= 1e-6 * exact);
    assert_same(&run(&Device::builder().checks(false).build().unwrap()), &expected);
}

#[test]
fn elements_of_no_size_are_no_special_case() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Nothing;

    #[device]
    impl Operator<()> for Nothing {
        fn identity(self) {}

        fn combine(self, (): (), (): ()) {}
    }
    each_engine(|gpu| check(gpu, &[(); 4000], Nothing, &[(); 4001]));
}
