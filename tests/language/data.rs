//! Tuples, arrays, structs, enums and options.

use std::cmp::Ordering;

use gpu_runtime::prelude::*;

use crate::support::each_engine;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceCopy)]
#[repr(C)]
struct Padded {
    flag: bool,
    wide: f64,
    small: u8,
}

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
#[repr(C)]
struct Nested<T, const N: usize> {
    inner: Padded,
    items: [T; N],
    kind: Kind,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceCopy)]
#[repr(i16)]
enum Kind {
    Low = -3,
    Middle,
    High = 500,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Meters(f32);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Either<A, B> {
    Left(A),
    Right(B),
    Neither,
}

const KINDS: [Kind; 3] = [Kind::Low, Kind::Middle, Kind::High];
const TAPS: [[f32; 2]; 3] = [[0.5, 1.0], [1.5, 2.0], [2.5, 3.0]];
const PRIMES: &[u16] = &[2, 3, 5, 7, 11];
static SQUARES: [u32; 8] = [0, 1, 4, 9, 16, 25, 36, 49];

#[device]
fn nested(t: usize) -> Nested<u16, 3> {
    let inner = Padded { small: t as u8, flag: t % 2 == 0, wide: t as f64 / 4.0 };
    Nested { inner, items: [1, t as u16, 3], kind: KINDS[t % 3] }
}

#[device]
fn halved(n: usize) -> Option<usize> {
    (n % 2 == 0).then(|| n / 2)
}

#[device]
fn quartered(n: usize) -> Option<usize> {
    let half = halved(n)?;
    Some(halved(half)? + half)
}

same_as_rust! {
    fn destructuring_assignment_reads_before_it_writes(t) -> (usize, usize, [usize; 2], f32) {
        let (mut a, mut b, mut pair, length);
        (a, b, pair) = (t, 1, [0; 2]);
        for _ in 0..t % 5 {
            (a, b) = (b, a + b);
        }
        [pair[1], _, pair[0]] = [a, 0, b];
        (a, ..) = (b + 1, 2, 3);
        Meters(length) = Meters(a as f32);
        Padded { small: _, .. } = Padded::default();
        (a, b, pair, length)
    }

    fn local_arrays_take_run_time_indices(t) -> ([[u8; 3]; 2], u8) {
        let mut grid = [[1; 3]; 2];
        let copy = grid;
        grid[t % 2][t % 3] += t as u8;
        grid[1 - t % 2] = [grid[t % 2][0], 7, 8];
        (grid, copy[t % 2][t % 3])
    }

    fn a_large_local_array_is_filled(t) -> u32 {
        let mut table = [(t as u32, 1); 300];
        table[t * 4].1 = 9;
        table[t * 4].0 + table[t * 4].1 + table[299 - t].0
    }

    fn arrays_have_their_methods(t) -> ([usize; 5], [f32; 5], bool, usize) {
        let mut values: [usize; 5] = std::array::from_fn(|i| (t * 7 + i * i * 3) % 11);
        let has_four = values.contains(&4);
        values.swap(0, t % 5);
        values.rotate_left(t % 6);
        let scaled = values.map(|v| v as f32 * 0.5);
        values.rotate_right(2);
        values[1..].sort_unstable();
        values[..2].reverse();
        (values, scaled, has_four, values[2..].partition_point(|&v| v < 6) + values.len())
    }

    fn constant_tables_take_run_time_indices(t) -> (f32, u16, u32, usize) {
        const OWN: [i8; 2] = [-1, 1];
        let row = TAPS[t % 3];
        (row[t % 2] * OWN[t % 2] as f32, PRIMES[t % PRIMES.len()], SQUARES[t % 8], b"abc"[t % 3] as usize)
    }

    fn structs_nest_and_update(t) -> Nested<u16, 3> {
        let mut value = nested(t);
        value.items[t % 3] += value.inner.small as u16;
        value.inner = Padded { wide: -value.inner.wide, ..value.inner };
        Nested { kind: Kind::High, ..value }
    }

    fn an_enum_casts_to_its_discriminant(t) -> (i32, u8, i8) {
        (KINDS[t % 3] as i32, KINDS[t % 3] as u8, t.cmp(&30) as i8)
    }

    fn generic_enums_hold_either_value(t) -> Either<Meters, Option<(u8, bool)>> {
        let mut value = Either::Neither;
        for i in 0..t % 4 {
            value = match value {
                Either::Neither => Either::Left(Meters(i as f32)),
                Either::Left(Meters(m)) => Either::Right(Some((m as u8 + 1, t > 30))),
                Either::Right(_) => Either::Right(None),
            };
        }
        value
    }

    fn derived_comparisons_work(t) -> [bool; 8] {
        let (a, b) = (nested(t), nested(t % 6));
        let left: Either<u8, f32> = if t % 2 == 0 { Either::Left(1) } else { Either::Right(f32::NAN) };
        [
            a == b, a.kind != Kind::Low, a.kind < Kind::High, a.inner >= nested(31).inner,
            left == left, (t, 1) > (20, t), halved(t) == Some(4), a.items[..2] == [1, 5],
        ]
    }

    fn options_have_their_methods(t) -> ([Option<usize>; 8], [usize; 4], bool) {
        let (a, mut b) = (halved(t), t.checked_sub(30));
        let options = [
            a.map(|n| n + 1), a.and_then(halved), a.or(b), a.xor(b), a.filter(|n| *n > 9),
            a.zip(b).map(|(x, y)| x * y), b.take().or_else(|| Some(1)), quartered(t),
        ];
        *b.get_or_insert(5) += t;
        let numbers = [a.unwrap_or(9), a.map_or(1, |n| n * 2), a.unwrap_or_default(), b.expect("it is set")];
        (options, numbers, a.is_some_and(|n| n > 3) || a.is_none())
    }

    fn the_best_so_far_starts_as_none(t) -> Option<(usize, f32)> {
        let mut best = None;
        for i in 0..t % 7 {
            let score = ((i * t) % 5) as f32;
            if best.is_none_or(|(_, known): (usize, f32)| score > known) {
                best = Some((i, score));
            }
        }
        best
    }

    fn orderings_combine(t) -> (Ordering, Option<Ordering>) {
        ((t % 3).cmp(&1).then(t.cmp(&40)).reverse(), (t as f32 / (t % 9) as f32).partial_cmp(&10.0))
    }

    fn half_floats_round_as_the_half_crate_does(t) -> (f16, bf16, f32, bool) {
        let x = f16::from_f32(t as f32 * 1000.3 - 7.0);
        let mut y = bf16::from_f32(t as f32 * 0.37);
        y *= y + bf16::ONE;
        (-x / f16::from_bits(0x4248), y, f32::from(x) + y.to_f32(), x > f16::MAX)
    }
}

#[test]
fn structs_are_parameters_elements_and_shared_arrays() {
    #[kernel]
    fn reverse(items: &mut [Nested<u16, 3>], extra: Padded, (scale, kind): (u16, Kind)) {
        #[shared]
        let mut staged: [Nested<u16, 3>; 40];
        let t = threadIdx.x;
        staged[t] = items[t];
        staged[t].items[1] *= scale;
        syncthreads();
        items[t] = Nested { kind, ..staged[39 - t] };
        items[t].inner.wide += extra.wide;
    }
    each_engine(|gpu| {
        let mut items = gpu.upload(&(0..40).map(nested).collect::<Vec<_>>()).unwrap();
        let extra = Padded { wide: 0.5, ..Padded::default() };
        gpu.launch(1, 40, reverse(&mut items, extra, (2, Kind::Middle))).unwrap();
        let expected = (0..40).rev().map(nested).map(|mut item| {
            (item.kind, item.items[1]) = (Kind::Middle, item.items[1] * 2);
            item.inner.wide += 0.5;
            item
        });
        assert_eq!(items.to_vec().unwrap(), expected.collect::<Vec<_>>());
    });
}

#[test]
fn memory_that_nothing_wrote_gives_the_host_valid_values() {
    #[kernel]
    fn reinterpret(out: &mut [(bool, Kind, Either<bool, Kind>)]) {
        #[shared]
        let mut bytes: [u8];
        #[shared]
        let mut values: [(bool, Kind, Either<bool, Kind>)];
        bytes.fill(0xAB);
        out[0] = values[0];
    }
    each_engine(|gpu| {
        let mut out = gpu.uninit(2).unwrap();
        gpu.launch(1, 1, reinterpret(&mut out).shared_bytes(16)).unwrap();
        assert_eq!(
            out.to_vec().unwrap(),
            [(true, Kind::High, Either::Neither), (false, Kind::Low, Either::Left(false))]
        );
    });
}
