//! `char`, 128-bit integers, and the vectors.

use gpu_runtime::prelude::*;

use crate::harness::{assert_gives, outputs};
use crate::support::{assert_error, each_engine};

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C, align(16))]
struct Eight {
    halves: [bf16; 8],
}

same_as_rust! {
    fn chars_are_values_and_patterns(t) -> (char, u32, bool) {
        let letter = ['g', ' ', 'é', '🦀', 'Z'][t % 5];
        let shouted = match letter {
            'a'..='z' => (letter as u8 - 32) as char,
            ' ' => '_',
            other => other,
        };
        (shouted.max('B'), letter as u32 + letter as i8 as u32 % 3, letter < 'h')
    }

    fn byte_strings_are_arrays_and_patterns(t) -> u8 {
        match &b"one two"[t % 5..][..3] {
            b"one" => 1,
            b"two" => 2,
            [first, ..] => *first,
            [] => 0,
        }
    }

    fn wide_integers_are_values_and_patterns(t) -> (u128, i128, u8) {
        let mut wide = t as u128 * u64::MAX as u128;
        wide += &(1 << 100);
        let class = match (wide << (t % 30), -(t as i128) << 120) {
            (0xffff_0000_0000_0000_0000_0000_0000_0000.., _) => 1,
            (_, i128::MIN..-0x1000_0000_0000_0000_0000_0000_0000_0000) => 2,
            (_, 0) => 3,
            _ => 4,
        };
        (wide % 1_000_000_007 + (wide >> 64), std::cmp::Ordering::Less as i128 * -(wide as i128), class >> (wide % 2))
    }

    fn vectors_have_operators_and_indices(t) -> (Float3, Int4, Half2) {
        let mut v = Float3::new(1.0, t as f32, 3.0) * 2.0 + 1.0 / Float3::splat(4.0);
        v[t % 3] -= 0.5;
        v *= -v;
        let half = Half2::new(f16::from_f32(t as f32), f16::ONE);
        (v, Int4::from_array([1, 2, 3, t as i32]) / 2 - Int4::splat(1), half * half + half)
    }
}

#[test]
fn wide_division_by_zero_is_a_fault() {
    #[kernel]
    fn divide(out: &mut [u128]) {
        out[0] = u128::MAX / out[0];
    }

    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, divide), ErrorKind::DivideByZero, &[&u128::MAX.to_string()]);
    });
}

#[test]
fn a_struct_of_plain_numbers_is_the_target_of_a_cast_and_moves_in_one_access() {
    #[kernel]
    fn square(x: &mut [bf16]) {
        let eight = &mut x.cast_mut::<Eight>()[threadIdx.x];
        eight.halves = eight.halves.map(|x| x * x);
    }

    let values = Vec::from_iter((0..16).map(|x| bf16::from_f32(x as f32)));
    each_engine(|gpu| {
        let mut x = gpu.upload(&values).unwrap();
        if let Ok(ptx) = square(&mut x).ptx("sm_90") {
            assert_eq!(
                ptx.matches("ld.global.v4").count() + ptx.matches("ld.global.v2.u64").count(),
                1,
                "{ptx}"
            );
        }
        gpu.launch(1, 2, square(&mut x)).unwrap();
        assert_eq!(x.to_vec().unwrap(), Vec::from_iter(values.iter().map(|x| x * x)));
    });
    let on_host = [Uint4::new(0, 0x3f80, 0, 0)];
    assert_eq!(on_host.cast::<Eight>()[0].halves[2], bf16::ONE);
}

#[test]
fn a_variable_hides_a_built_in_one() {
    #[kernel]
    #[allow(non_snake_case)]
    fn number(out: &mut [usize]) {
        let first = threadIdx.x;
        let threadIdx = threadIdx.x * 2;
        out[first] = threadIdx;
    }

    assert_gives(number, &[0, 2, 4]);
}
