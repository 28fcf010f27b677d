//! Conversions of the 8-bit floats.

use gpu_runtime::prelude::*;
use gpu_runtime::tensor::{F8E4M3, F8E5M2};

use crate::support::each_engine;

#[test]
fn e5m2_is_the_upper_byte_of_f16() {
    for bits in 0..=u8::MAX {
        let (found, expected) =
            (F8E5M2::from_bits(bits).to_f32(), f16::from_bits(u16::from(bits) << 8));
        assert!(
            found.to_bits() == expected.to_f32().to_bits() || found.is_nan() && expected.is_nan()
        );
    }
}

#[test]
fn e4m3_has_one_nan_and_no_infinity() {
    let values =
        [0x01, 0x07, 0x08, 0x38, 0x78, 0x7e, 0xfe].map(|bits| F8E4M3::from_bits(bits).to_f32());
    assert_eq!(values, [1.0 / 512.0, 7.0 / 512.0, 1.0 / 64.0, 1.0, 256.0, 448.0, -448.0]);
    assert!(
        F8E4M3::from_bits(0x7f).to_f32().is_nan() && F8E4M3::from_f32(f32::NAN).to_f32().is_nan()
    );
}

#[kernel]
fn round_trip(values: &[f32], out: &mut [[f32; 2]]) {
    for i in grid_stride(values.len()) {
        out[i] = [F8E4M3::from_f32(values[i]).to_f32(), F8E5M2::from_f32(values[i]).to_f32()];
    }
}

/// The nearest of the rising `values`; of two, the one with the even index.
fn nearest(values: &[f32], wanted: f32) -> f32 {
    let distance = |at: usize| (f64::from(values[at]) - f64::from(wanted.abs().min(1e6))).abs();
    let best = (0..values.len())
        .min_by(|&a, &b| distance(a).total_cmp(&distance(b)).then((a % 2).cmp(&(b % 2))));
    values[best.unwrap()].copysign(wanted)
}

#[test]
fn a_float_rounds_to_the_nearest_even_value_and_saturates() {
    let e4m3 = Vec::from_iter((0..0x7f).map(|bits| F8E4M3::from_bits(bits).to_f32()));
    let e5m2 = Vec::from_iter((0..0x7c).map(|bits| F8E5M2::from_bits(bits).to_f32()));
    let ties =
        [&e4m3, &e5m2].into_iter().flat_map(|it| it.windows(2)).map(|it| it[0].midpoint(it[1]));
    let near = ties
        .chain([464.0, 61440.0, f32::MAX, 0.0])
        .flat_map(|it| [it.next_down(), it, it.next_up()]);
    let values = Vec::from_iter(near.flat_map(|value| [value, -value]));
    let bits =
        |pairs: Vec<[f32; 2]>| Vec::from_iter(pairs.into_iter().map(|it| it.map(f32::to_bits)));
    let expected =
        bits(values.iter().map(|&it| [nearest(&e4m3, it), nearest(&e5m2, it)]).collect());
    each_engine(|gpu| {
        let (input, mut out) = (gpu.upload(&values).unwrap(), gpu.zeros(values.len()).unwrap());
        gpu.launch(2, 64, round_trip(&input, &mut out)).unwrap();
        assert_eq!(bits(out.to_vec().unwrap()), expected);
    });
}
