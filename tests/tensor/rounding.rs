//! The last bits of products, against those of a real H100.
//!
//! `tests/data/products.csv` has a digest of each case's results on that card. A failure prints the
//! rows that this engine would give.

use std::fmt::Write;

use fastrand::Rng;
use gpu_runtime::prelude::*;
use gpu_runtime::tensor::*;

use crate::products::sparse_product;
use crate::support::{Gpu, each_engine, rows};

const TILES: usize = 16;

/// Numbers of either sign, whose exponents are drawn from a range.
#[derive(Clone, Copy)]
struct Inputs {
    name: &'static str,
    /// The middle of the factors' range, as a share of the largest that their type has.
    level: f64,
    spread: i32,
    /// One value in this many is zero, and one in its cube is not finite.
    odd: Option<u32>,
}

const INPUTS: [Inputs; 5] = [
    Inputs { name: "alike", level: 0.0, spread: 1, odd: None },
    Inputs { name: "wide", level: 0.0, spread: 7, odd: None },
    Inputs { name: "denormal", level: -1.1, spread: 4, odd: None },
    Inputs { name: "at_the_limits", level: 0.5, spread: 2, odd: None },
    Inputs { name: "special", level: -0.55, spread: 6, odd: Some(5) },
];

impl Inputs {
    fn draw(self, random: &mut Rng, middle: f64, count: usize) -> Vec<f64> {
        let value = |_| match self.odd.map(|odds| (odds, random.u32(..odds.pow(3)))) {
            Some((_, 0)) => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][random.usize(..3)],
            Some((odds, drawn)) if drawn.is_multiple_of(odds) => [0.0, -0.0][random.usize(..2)],
            _ => {
                let exponent =
                    (middle as i32 + random.i32(-self.spread..=self.spread) + 1023) as u64;
                f64::from_bits(exponent.min(2046) << 52 | random.u64(..) & !(0x7ff << 52))
            }
        };
        (0..count).map(value).collect()
    }
}

#[kernel]
fn dense_product<T: Factor<16, K>, const K: usize>(
    a: &[T::Stored],
    b: &[T::Stored],
    sums: &mut [T::Sum],
) {
    let (tile, sums) = (blockIdx.x * 16 * K, &mut sums[blockIdx.x * 256..]);
    let (a, b) = (MatrixA::<T, 16, K>::load(&a[tile..], K), MatrixB::load(&b[tile..], 16));
    mma_sync(a, b, Accumulator::load(sums, 16)).store(sums, 16);
}

/// A format, the largest exponent that it has, and the way to it.
struct Format<S>(&'static str, f64, fn(f64) -> S);

type Run<S, C> = fn(&Gpu, [&Buffer<S>; 2], &mut Buffer<C>);

fn digests<S: DeviceCopy, C: Number>(
    gpu: &Gpu,
    format: Format<S>,
    depth: usize,
    run: Run<S, C>,
) -> String {
    let (Format(name, largest, convert), mut text) = (format, String::new());
    for inputs in INPUTS {
        let (random, middle) = (&mut Rng::with_seed(9), inputs.level * largest);
        let [a, b] = [(); 2].map(|()| {
            let values = inputs.draw(random, middle.max(-1010.0), TILES * 32 * depth);
            gpu.upload(&Vec::from_iter(values.into_iter().map(convert))).unwrap()
        });
        let sums = inputs.draw(random, (2.0 * middle).max(-1010.0), TILES * 256);
        let mut sums = gpu.upload(&Vec::from_iter(sums.into_iter().map(f64::cast::<C>))).unwrap();
        run(gpu, [&a, &b], &mut sums);
        let sums = sums.to_vec().unwrap().into_iter().map(C::cast::<f64>);
        let bits = sums.map(|sum| if sum.is_nan() { u64::MAX } else { sum.to_bits() });
        let digest = bits.fold(0_u64, |digest, bits| {
            (digest.rotate_left(23) ^ bits).wrapping_mul(0x100_0000_01b3)
        });
        writeln!(text, "{name},{},{digest:016x}", inputs.name).unwrap();
    }
    text
}

fn dense<T: Factor<16, K>, const K: usize>(gpu: &Gpu, format: Format<T::Stored>) -> String {
    digests(gpu, format, K, |gpu, [a, b], sums| {
        gpu.launch(TILES, 32, dense_product::<T, K>(a, b, sums)).unwrap();
    })
}

fn sparse<T: SparseFactor + Factor<16, K>, const K: usize>(
    gpu: &Gpu,
    format: Format<T::Stored>,
) -> String {
    digests(gpu, format, K, |gpu, [a, b], sums| {
        let mut random = Rng::with_seed(10);
        let mut pair = |at: u16| [0x4, 0x8, 0xc, 0x9, 0xd, 0xe][random.usize(..6)] << (4 * at);
        let positions =
            Vec::from_iter((0..TILES * 2 * K).map(|_| (0..4).map(&mut pair).sum::<u16>()));
        let positions = gpu.upload(&positions).unwrap();
        gpu.launch(TILES, 32, sparse_product::<T, K>(a, &positions, b, sums)).unwrap();
    })
}

#[test]
fn products_have_the_bits_that_an_h100_gives() {
    let columns =
        |row: &crate::support::Row| ["format", "inputs", "digest"].map(|it| row.text(it)).join(",");
    let recorded: String = rows("products.csv").iter().map(|row| columns(row) + "\n").collect();
    let e4m3 = |value: f64| F8E4M3::from_f32(value as f32);
    let e5m2 = |value: f64| match value.abs() {
        f64::INFINITY => F8E5M2::from_bits(0x7c | u8::from(value < 0.0) << 7),
        _ => F8E5M2::from_f32(value as f32),
    };
    each_engine(|gpu| {
        let gpu = &gpu;
        let found = [
            dense::<f16, 16>(gpu, Format("f16", 15.0, f64::cast)),
            dense::<bf16, 16>(gpu, Format("bf16", 124.0, f64::cast)),
            dense::<Tf32, 8>(gpu, Format("tf32", 124.0, f64::cast)),
            dense::<f64, 4>(gpu, Format("f64", 1020.0, f64::cast)),
            dense::<F8E4M3, 32>(gpu, Format("e4m3", 7.0, e4m3)),
            dense::<F8E5M2, 32>(gpu, Format("e5m2", 15.0, e5m2)),
            sparse::<f16, 16>(gpu, Format("sparse_f16", 15.0, f64::cast)),
            sparse::<bf16, 16>(gpu, Format("sparse_bf16", 124.0, f64::cast)),
            sparse::<F8E4M3, 32>(gpu, Format("sparse_e4m3", 7.0, e4m3)),
            sparse::<F8E5M2, 32>(gpu, Format("sparse_e5m2", 15.0, e5m2)),
        ];
        // Other generations of tensor cores keep other bits.
        if gpu.properties().capability.major == 9 {
            assert!(found.concat() == recorded, "this engine gives:\n{}", found.concat());
        }
    });
}
