//! What a tensor core computes, and which lane holds what.
//!
//! A product is `D = A × B + C`, where `C` and `D` are 16 × 16. `A` has 16 rows and `B` has 16
//! columns, called *lines*, of 32 bytes each. A lane holds four `U32` words of either, and eight
//! elements of `C`. The operands of a `Multiply` are the words of `A`, those of `B`, and `C`. If it
//! is sparse, a second `B` and a word of positions come before `C`.
//!
//! The layouts are those of PTX's `mma.sync`, for two instructions side by side.

use half::{bf16, f16};

use crate::lang::tensor::{F8E4M3, F8E5M2};

/// The bits of one operand in each lane.
type Lanes = [u64; 32];

/// The type of the elements of `A` and `B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixFormat {
    F16,
    Bf16,
    Tf32,
    F64,
    I8,
    U8,
    E4m3,
    E5m2,
}

impl MatrixFormat {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::Tf32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::I8 | Self::U8 | Self::E4m3 | Self::E5m2 => 1,
        }
    }

    /// The elements of a line.
    pub(crate) fn depth(self) -> usize {
        32 / self.bytes()
    }

    /// Exact, for every format.
    fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::Tf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
            Self::F64 => f64::from_bits(bits),
            Self::I8 => (bits as i8).into(),
            Self::U8 => (bits as u8).into(),
            Self::E4m3 => F8E4M3::from_bits(bits as u8).to_f32().into(),
            Self::E5m2 => F8E5M2::from_bits(bits as u8).to_f32().into(),
        }
    }

    /// The exponent that the unit sees in a denormal. It takes 8-bit floats as `f16`s.
    fn least_exponent(self) -> i32 {
        if matches!(self, Self::Bf16 | Self::Tf32) { -126 } else { -14 }
    }
}

/// The line that a word of a lane's `A` or `B` is part of.
pub(crate) fn line_of(lane: usize, word: usize) -> usize {
    lane / 4 + word % 2 * 8
}

/// The row and the column of an element of a lane's `C`.
pub(crate) fn position_of(lane: usize, element: usize) -> (usize, usize) {
    (lane / 4 + element / 2 % 2 * 8, element / 4 * 8 + lane % 4 * 2 + element % 2)
}

/// Where a `LoadTile` takes one half of a lane's word from: the lane that read those two bytes,
/// and their offset among its sixteen.
pub(crate) fn tile_source(
    transposed: bool,
    lane: usize,
    word: usize,
    half: usize,
) -> (usize, usize) {
    let (row, column) = (lane / 4, lane % 4 * 2 + half);
    let (row, column) = if transposed { (column, row) } else { (row, column) };
    (word * 8 + row, column * 2)
}

/// The elements of each line.
type Lines = [[f64; 32]; 16];

fn unpack(format: MatrixFormat, words: &[Lanes]) -> Lines {
    let (mut lines, bytes) = ([[0.0; 32]; 16], format.bytes());
    for (lane, word) in (0..32).flat_map(|lane| (0..4).map(move |word| (lane, word))) {
        let (line, bits) = (&mut lines[line_of(lane, word)], words[word][lane]);
        if bytes == 8 {
            line[lane % 4] = format.value(words[word % 2][lane] | words[word % 2 + 2][lane] << 32);
            continue;
        }
        for byte in (0..4).step_by(bytes) {
            line[(word / 2 * 16 + lane % 4 * 4 + byte) / bytes] = format.value(bits >> (8 * byte));
        }
    }
    lines
}

/// The column of a sparse `A` that holds a kept element of a row.
fn column_of(format: MatrixFormat, positions: &Lanes, row: usize, kept: usize) -> usize {
    let (lane, field) = match format.bytes() {
        2 => (kept / 8, row / 8 * 8 + kept % 8),
        _ => (kept / 16 * 2 + row / 8, kept % 16),
    };
    kept / 2 * 4 + (positions[row % 8 * 4 + lane] >> (2 * field) & 3) as usize
}

/// Gives the eight elements of `D`.
pub(crate) fn multiply(format: MatrixFormat, sparse: bool, operands: &[Lanes]) -> [Lanes; 8] {
    let (depth, c) = (format.depth(), &operands[operands.len() - 8..]);
    let (a, b) = (unpack(format, operands), unpack(format, &operands[4..]));
    let sparse = sparse.then(|| (unpack(format, &operands[8..]), &operands[12]));
    let element = |element: usize, lane: usize| {
        let (row, column) = position_of(lane, element);
        let Some((lower, positions)) = &sparse else {
            return dot(format, &a[row][..depth], &b[column][..depth], c[element][lane]);
        };
        let mut chosen = [0.0; 32];
        for (kept, value) in chosen[..depth].iter_mut().enumerate() {
            let at = column_of(format, positions, row, kept);
            *value = if at < depth { b[column][at] } else { lower[column][at - depth] };
        }
        dot(format, &a[row][..depth], &chosen[..depth], c[element][lane])
    };
    std::array::from_fn(|index| std::array::from_fn(|lane| element(index, lane)))
}

fn dot(format: MatrixFormat, a: &[f64], b: &[f64], c: u64) -> u64 {
    let (pairs, single) = (a.iter().zip(b), f32::from_bits(c as u32));
    match format {
        MatrixFormat::F64 => pairs.fold(f64::from_bits(c), |c, (a, b)| a.mul_add(*b, c)).to_bits(),
        MatrixFormat::I8 | MatrixFormat::U8 => {
            (c as u32).wrapping_add_signed(pairs.map(|(a, b)| a * b).sum::<f64>() as i32).into()
        }
        MatrixFormat::E4m3 | MatrixFormat::E5m2 => {
            let step = |so_far, half: usize| {
                let pick = |line: &[f64]| -> [f64; 16] {
                    std::array::from_fn(|at| line[at / 2 * 4 + half * 2 + at % 2])
                };
                fused_sum(format, &pick(a), &pick(b), so_far)
            };
            (single + step(step(0.0, 0), 1)).to_bits().into()
        }
        _ => fused_sum(format, a, b, single).to_bits().into(),
    }
}

/// The bits below the largest term's exponent that an H100 keeps of each term.
const KEPT_BITS: i32 = 25;

/// Exact products and `c`, each cut towards zero at one place, added exactly, and cut to `f32`.
fn fused_sum(format: MatrixFormat, a: &[f64], b: &[f64], c: f32) -> f32 {
    // Zeros get an exponent that cannot be the largest.
    let exponent = |value: f64, least: i32| match value.to_bits() >> 52 & 0x7ff {
        0 => -1000,
        biased => (biased as i32 - 1023).max(least),
    };
    let (least, c) = (format.least_exponent(), f64::from(c));
    let products = a.iter().zip(b).map(|(a, b)| a * b);
    let exponents = a.iter().zip(b).map(|(&a, &b)| exponent(a, least) + exponent(b, least));
    let plain = products.clone().sum::<f64>() + c;
    if !plain.is_finite() {
        return plain as f32;
    }
    let largest = exponents.fold(exponent(c, -126), i32::max).max(-133);
    let scale = f64::from_bits(((1023 + KEPT_BITS - largest) as u64) << 52);
    let units: i64 = products.chain([c]).map(|term| i64::from((term * scale) as i32)).sum();
    towards_zero(units as f64 / scale)
}

fn towards_zero(exact: f64) -> f32 {
    let nearest = exact as f32;
    let too_far = f64::from(nearest).abs() > exact.abs() && exact.abs() < 2_f64.powi(128);
    let cut = f32::from_bits(nearest.to_bits() - u32::from(too_far));
    // Never a negative zero.
    cut + 0.0
}
