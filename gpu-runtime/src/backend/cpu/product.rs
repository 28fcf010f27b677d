//! What a tensor core computes. `docs/tensor-cores.md` has the rule for its rounding.

use std::array::from_fn;

use half::{bf16, f16};

use crate::ir::matrix::{KEPT_BITS, MatrixFormat, column_of, line_of, position_of};

/// The bits of one operand in each lane.
type Lanes = [u64; 32];

/// The elements that the 16 lines of a factor have at one depth.
#[derive(Clone, Copy, Default)]
struct Layer {
    values: [f64; 16],
    exponents: [i16; 16],
}

/// An element of a row of `A`, and the row of `B` that it multiplies.
#[derive(Clone, Copy)]
struct Term<'a> {
    value: f64,
    exponent: i16,
    row: &'a Layer,
}

/// Exact, for every format.
fn value(format: MatrixFormat, bits: u64) -> f64 {
    let half = |bits: u64| f16::from_bits(bits as u16).to_f64();
    match format {
        MatrixFormat::F16 => half(bits),
        MatrixFormat::Bf16 => bf16::from_bits(bits as u16).to_f64(),
        MatrixFormat::Tf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
        MatrixFormat::F64 => f64::from_bits(bits),
        MatrixFormat::I8 => (bits as i8).into(),
        MatrixFormat::U8
        | MatrixFormat::I4x2
        | MatrixFormat::U4x2
        | MatrixFormat::BitsAnd
        | MatrixFormat::BitsXor => (bits as u8).into(),
        MatrixFormat::GroupE4m3 => value(MatrixFormat::E4m3, bits),
        MatrixFormat::GroupE5m2 => value(MatrixFormat::E5m2, bits),
        MatrixFormat::E4m3 if bits & 0x7f == 0x7f => f64::NAN,
        // The bias of its exponent is 8 less than that of `f16`.
        MatrixFormat::E4m3 => half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256.0,
        MatrixFormat::E5m2 => half(bits << 8),
    }
}

/// The unit sees `least` in a denormal. Zeros get an exponent that cannot be the largest.
fn exponent(value: f64, least: i16) -> i16 {
    match value.to_bits() >> 52 & 0x7ff {
        0 => -1000,
        biased => (biased as i16 - 1023).max(least),
    }
}

/// Fills as many layers as the format is deep.
fn unpack(format: MatrixFormat, words: &[Lanes], layers: &mut [Layer]) {
    let least = match format {
        MatrixFormat::Bf16 | MatrixFormat::Tf32 => -126,
        MatrixFormat::GroupE4m3 => -6,
        // A warp's unit takes 8-bit floats as `f16`s.
        _ => -14,
    };
    let mut put = |depth: usize, line: usize, bits| {
        let (layer, value) = (&mut layers[depth], value(format, bits));
        (layer.values[line], layer.exponents[line]) = (value, exponent(value, least));
    };
    let each = 4 / format.bytes();
    for (word, lanes) in words[..if each == 0 { 2 } else { 4 }].iter().enumerate() {
        for (lane, &bits) in lanes.iter().enumerate() {
            let (line, first) = (line_of(lane, word), (word / 2 * 4 + lane % 4) * each);
            if each == 0 {
                put(lane % 4, line, bits | words[word + 2][lane] << 32);
            }
            for at in 0..each {
                put(first + at, line, bits >> (8 * format.bytes() * at));
            }
        }
    }
}

/// Gives the eight elements of `D`.
pub(crate) fn multiply(format: MatrixFormat, sparse: bool, operands: &[Lanes]) -> [Lanes; 8] {
    let (depth, mut a, mut b) = (format.depth(), [Layer::default(); 32], [Layer::default(); 64]);
    unpack(format, operands, &mut a);
    unpack(format, &operands[4..], &mut b);
    if sparse {
        unpack(format, &operands[8..], &mut b[depth..]);
    }
    let mut sums = [[0; 16]; 16];
    for (element, lanes) in operands[operands.len() - 8..].iter().enumerate() {
        for (lane, &bits) in lanes.iter().enumerate() {
            let (row, column) = position_of(lane, element);
            sums[row][column] = bits;
        }
    }
    let mut terms = Vec::with_capacity(depth);
    for (row, sums) in sums.iter_mut().enumerate() {
        terms.clear();
        terms.extend((0..depth).map(|at| Term {
            value: a[at].values[row],
            exponent: a[at].exponents[row],
            row: &b[if sparse { column_of(format, &operands[12], row, at) } else { at }],
        }));
        *sums = add_up(format, &terms, *sums);
    }
    from_fn(|element| {
        from_fn(|lane| {
            let (row, column) = position_of(lane, element);
            sums[row][column]
        })
    })
}

/// The bits of a row of `D`, from those of `C`.
fn add_up(format: MatrixFormat, terms: &[Term<'_>], c: [u64; 16]) -> [u64; 16] {
    let singles = || c.map(|bits| f32::from_bits(bits as u32));
    match format {
        MatrixFormat::F64 => from_fn(|column| {
            let fuse = |sum, term: &Term<'_>| term.value.mul_add(term.row.values[column], sum);
            terms.iter().fold(f64::from_bits(c[column]), fuse).to_bits()
        }),
        MatrixFormat::I8 | MatrixFormat::U8 => {
            let add = |sums: [f64; 16], term: &Term<'_>| {
                from_fn(|column| sums[column] + term.value * term.row.values[column])
            };
            let sums = terms.iter().fold([0.0; 16], add);
            from_fn(|column| (c[column] as u32).wrapping_add_signed(sums[column] as i32).into())
        }
        MatrixFormat::E4m3 | MatrixFormat::E5m2 => {
            let half =
                |half: usize| from_fn::<_, 16, _>(|at| terms[at / 2 * 4 + half * 2 + at % 2]);
            let (products, c) =
                (step(&half(1), step(&half(0), [0.0; 16], KEPT_BITS), KEPT_BITS), singles());
            from_fn(|column| (c[column] + products[column]).to_bits().into())
        }
        MatrixFormat::GroupE4m3 | MatrixFormat::GroupE5m2 => {
            let dropped = (1 << (23 - GROUP_KEPT_BITS)) - 1;
            let sums = step(terms, singles(), GROUP_KEPT_BITS);
            sums.map(|sum| (sum.to_bits() & !dropped).into())
        }
        MatrixFormat::F16 | MatrixFormat::Bf16 | MatrixFormat::Tf32 => {
            step(terms, singles(), KEPT_BITS).map(|sum| sum.to_bits().into())
        }
        MatrixFormat::I4x2 | MatrixFormat::U4x2 | MatrixFormat::BitsAnd | MatrixFormat::BitsXor => {
            from_fn(|column| {
                let dot =
                    |term: &Term<'_>| dot(format, term.value as u8, term.row.values[column] as u8);
                (c[column] as u32).wrapping_add_signed(terms.iter().map(dot).sum()).into()
            })
        }
    }
}

/// The sum of the products of the numbers that two bytes hold.
fn dot(format: MatrixFormat, a: u8, b: u8) -> i32 {
    let halves = |byte: u8| match format {
        MatrixFormat::I4x2 => [(byte << 4) as i8 >> 4, byte as i8 >> 4].map(i32::from),
        _ => [byte & 15, byte >> 4].map(i32::from),
    };
    match format {
        MatrixFormat::BitsAnd => (a & b).count_ones() as i32,
        MatrixFormat::BitsXor => (a ^ b).count_ones() as i32,
        _ => halves(a)[0] * halves(b)[0] + halves(a)[1] * halves(b)[1],
    }
}

/// The same in a warpgroup's product of 8-bit floats, whose sums keep no more either.
const GROUP_KEPT_BITS: i16 = 13;

/// Whatever is added to this is rounded to a whole number.
const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;

/// A number of 24 significant bits that has moved this far towards zero rounds to its whole part.
const NEARLY_HALF: f64 = 0.5 - 1.0 / (1 << 26) as f64;

/// Exact products and `c`, each cut towards zero at one place, added exactly, and cut to `f32`.
///
/// The inner loops use no iterator, since users' tests run them without optimisation.
fn step(terms: &[Term<'_>], c: [f32; 16], kept_bits: i16) -> [f32; 16] {
    let c = Layer { values: c.map(f64::from), exponents: c.map(|c| exponent(c.into(), -126)) };
    let all = || terms.iter().copied().chain([Term { value: 1.0, exponent: 0, row: &c }]);
    let mut largest = [-133; 16];
    for Term { exponent, row, .. } in all() {
        let mut column = 0;
        while column < 16 {
            let (new, old) = (exponent + row.exponents[column], largest[column]);
            largest[column] = if new > old { new } else { old };
            column += 1;
        }
    }
    // Only infinities and NaNs are above the limit, and no scale changes them.
    let scales = largest.map(|it| f64::from_bits(((1023 + kept_bits - it.min(300)) as u64) << 52));
    let mut sums = [WHOLE; 16];
    for Term { value, row, .. } in all() {
        let mut column = 0;
        while column < 16 {
            let units = value * row.values[column] * scales[column];
            sums[column] += units - NEARLY_HALF.copysign(units);
            column += 1;
        }
    }
    from_fn(|column| towards_zero((sums[column] - WHOLE) / scales[column]))
}

fn towards_zero(exact: f64) -> f32 {
    const OVERFLOW: f64 = u128::MAX as f64;
    let nearest = exact as f32;
    let too_far = f64::from(nearest).abs() > exact.abs() && exact.abs() < OVERFLOW;
    let cut = f32::from_bits(nearest.to_bits() - u32::from(too_far));
    // Never a negative zero.
    cut + 0.0
}
