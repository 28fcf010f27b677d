//! The products of tensor cores as vector code, with the same bits as the interpreter's.
//!
//! A kernel has one such routine for each format. Its operands are in the frame, in the layout of
//! [`matrix`](crate::ir::matrix). It spreads the factors over two tables, so that each lane finds at
//! each depth the elements of its own row and columns, and then adds up four columns at a time.

use std::array::from_fn;

use super::frame::{Layout, PLACE_BYTES};
use super::lir::{
    Builder, Cond, Convert, Float, Function, Half, Int, Logic, Read, Relation, Shift, Value, Width,
    Word, Write,
};
use crate::ir::MatrixFormat;
use crate::ir::matrix::KEPT_BITS;

const WARP: usize = 32;
/// Those of a sparse product, and its results.
const MOST_PLACES: usize = 21 + 8;
/// A mantissa and an exponent for each of 32 depths, for two rows or four columns, in vectors of 64 bytes.
const TABLE_BYTES: usize = 2 * 32 * 4 * 64;

/// The exponent of a zero, which cannot be the largest.
const ABSENT: i32 = -1000;
/// The least that the unit takes for the largest exponent.
const FLOOR: i32 = -133;
const INFINITY: u32 = f32::INFINITY.to_bits();

/// Where the products of a kernel work.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    places: usize,
    rows: usize,
    columns: usize,
    /// The largest magnitude in each word so far.
    largest: usize,
    /// A routine sets this cell unless all operands are finite. Its results then mean nothing.
    pub failed: usize,
}

impl Area {
    pub fn reserve(layout: &mut Layout) -> Self {
        let [places, rows, columns, largest, failed] =
            [MOST_PLACES * PLACE_BYTES, TABLE_BYTES, TABLE_BYTES, 64, 8]
                .map(|it| layout.reserve(it));
        Self { places, rows, columns, largest, failed }
    }

    /// That of an operand. The results follow the operands.
    pub fn place(self, number: usize) -> usize {
        self.places + number * PLACE_BYTES
    }
}

/// The numbers of the first operands of a dense product.
const A: usize = 0;
const B: usize = 4;
const C: usize = 8;
const D: usize = 16;

pub(super) fn has_routine(format: MatrixFormat, sparse: bool) -> bool {
    use MatrixFormat::{Bf16, F16, I8, Tf32, U8};
    !sparse && matches!(format, F16 | Bf16 | Tf32 | I8 | U8)
}

pub(super) fn routine(format: MatrixFormat, area: Area, words: usize) -> Function {
    let builder = Builder::new(words);
    let routine = Routine { b: &builder, format, area };
    let b = routine.b;
    routine.store(b.frame(area.largest), b.all(0));
    routine.spread_rows();
    routine.spread_columns();
    b.counted(2 * routine.parts(), |row| routine.add_up(row));
    let beyond =
        b.compare(Relation::Greater, routine.load(b.frame(area.largest)), b.all(INFINITY - 1));
    b.store(Write::Scalar(8), b.frame(area.failed), b.mask_to_bits(beyond));
    b.ret();
    builder.finish()
}

/// `mantissa × 2^(exponent - 1)`. An integer has only the former, and an `f16` has its whole value
/// there, since a product of two is exact in `f32`.
#[derive(Clone, Copy)]
struct Number {
    mantissa: Value,
    exponent: Value,
}

struct Routine<'a> {
    b: &'a Builder,
    format: MatrixFormat,
    area: Area,
}

impl Routine<'_> {
    fn parts(&self) -> usize {
        WARP / self.b.words
    }

    /// The elements in a word.
    fn each(&self) -> usize {
        4 / self.format.bytes()
    }

    fn is_whole(&self) -> bool {
        self.format.bytes() == 1
    }

    fn load(&self, address: Value) -> Value {
        self.b.load(Read::Vector(4), address)
    }

    fn store(&self, address: Value, vector: Value) {
        self.b.store(Write::Vector(4), address, vector);
    }

    /// A number as its remainder and its quotient.
    fn split(&self, number: Value, by: usize) -> [Value; 2] {
        [self.b.int_by(Int::And, number, by as i64 - 1), self.b.int_by(Int::Div, number, by as i64)]
    }

    /// `start + Σ index × stride`.
    fn sum<const N: usize>(&self, start: Value, terms: [(Value, usize); N]) -> Value {
        let add = |sum, (index, stride): (Value, usize)| {
            self.b.add(sum, self.b.scale(index, stride as i64))
        };
        terms.into_iter().fold(start, add)
    }

    fn entry(&self, table: usize, index: Value) -> [Value; 2] {
        let vector = 4 * self.b.words;
        [0, vector].map(|half| self.sum(self.b.frame(table + half), [(index, 2 * vector)]))
    }

    fn read(&self, table: usize, index: Value) -> Number {
        let [mantissa, exponent] = self.entry(table, index).map(|address| self.load(address));
        Number { mantissa, exponent }
    }

    fn write(&self, table: usize, index: Value, number: Number) {
        let [mantissa, exponent] = self.entry(table, index);
        self.store(mantissa, number.mantissa);
        if !self.is_whole() {
            self.store(exponent, number.exponent);
        }
    }

    /// One of the elements in each word.
    fn element(&self, words: Value, at: usize) -> Number {
        let (b, low) = (self.b, (8 * self.format.bytes() * at) as u32);
        let on_top = b.shift(Shift::Left, words, 32 - low - 8 * self.format.bytes() as u32);
        let whole = |shift| Number { mantissa: b.shift(shift, on_top, 24), exponent: b.all(0) };
        match self.format {
            MatrixFormat::I8 => whole(Shift::Signed),
            MatrixFormat::U8 => whole(Shift::Right),
            MatrixFormat::F16 => {
                let half = b.shift(Shift::Right, on_top, 16);
                let single = b.convert(Convert::HalfToSingle, &[half]);
                Number { mantissa: single, ..self.float(single, -14) }
            }
            MatrixFormat::Bf16 => self.float(b.word_by(Word::And, on_top, !0xFFFF), -126),
            _ => self.float(b.word_by(Word::And, words, !0x1FFF), -126),
        }
    }

    /// The unit sees the exponent `least` in a denormal.
    fn float(&self, singles: Value, least: i32) -> Number {
        let (b, largest) = (self.b, self.b.frame(self.area.largest));
        let magnitude = b.word_by(Word::And, singles, i32::MAX as u32);
        self.store(largest, b.word(Word::Max { signed: true }, self.load(largest), magnitude));
        let exponent = b.word_by(Word::Sub, b.shift(Shift::Right, magnitude, 23), 127);
        let exponent = b.word_by(Word::Max { signed: true }, exponent, least as u32);
        let scale = b.shift(Shift::Left, b.word(Word::Sub, b.all(128), exponent), 23);
        let is_zero = b.compare(Relation::Equal, magnitude, b.all(0));
        Number {
            mantissa: b.float(Float::Mul, Width::Single, &[singles, scale]),
            exponent: b.select(Width::Single, is_zero, b.all(ABSENT as u32), exponent),
        }
    }

    /// A lane's row is spread over the words of its own four lanes.
    fn spread_rows(&self) {
        let (b, parts, depth) = (self.b, self.parts(), self.format.depth());
        b.counted(4 * parts, |counter| {
            let [part, word] = self.split(counter, parts);
            let [row, deeper] = self.split(counter, 2 * parts);
            let start = b.frame(self.area.place(A));
            let words = self.load(self.sum(start, [(word, PLACE_BYTES), (part, 4 * b.words)]));
            for at in 0..self.each() {
                let Number { mantissa, exponent } = self.element(words, at);
                for holder in 0..4 {
                    let from = b.vector(|lane| (lane & !3 | holder) as u32);
                    let [mantissa, exponent] = [mantissa, exponent].map(|it| b.permute(it, from));
                    let within = b.constant((holder * self.each() + at) as i64);
                    let index = self.sum(within, [(row, depth), (deeper, depth / 2)]);
                    self.write(self.area.rows, index, Number { mantissa, exponent });
                }
            }
        });
    }

    /// Each four lanes have the same columns: two neighbours each, in both halves of the tile.
    fn spread_columns(&self) {
        let b = self.b;
        b.counted(WARP, |counter| {
            let [first_lane, word] = self.split(counter, 8);
            let ([holder, odd], [half, deeper]) = (self.split(first_lane, 4), self.split(word, 2));
            let start =
                self.sum(b.frame(self.area.place(B)), [(word, PLACE_BYTES), (first_lane, 4)]);
            let words = (0..4).fold(b.all(0), |others, pair| {
                let own = b.load(Read::Splat(4), b.offset(start, 32 * pair));
                b.select(Width::Single, b.flags(0x1111 << pair), own, others)
            });
            let depths = [(holder, self.each()), (deeper, self.format.depth() / 2)];
            for at in 0..self.each() {
                let depth = self.sum(b.constant(at as i64), depths);
                let index = self.sum(odd, [(half, 2), (depth, 4)]);
                self.write(self.area.columns, index, self.element(words, at));
            }
        });
    }

    /// Takes a total for each of a row's four columns through all depths.
    fn fold(
        &self,
        row: Value,
        first: [Value; 4],
        step: impl Fn(usize, Value, [Number; 2]) -> Value,
    ) -> [Value; 4] {
        let (b, depth) = (self.b, self.format.depth());
        let carried = b.open_loop(&[&[b.constant(0)], &first[..]].concat());
        let left = self.read(self.area.rows, self.sum(carried[0], [(row, depth)]));
        let totals: [_; 4] = from_fn(|column| {
            let index = self.sum(b.constant(column as i64), [(carried[0], 4)]);
            step(column, carried[1 + column], [left, self.read(self.area.columns, index)])
        });
        let next = b.offset(carried[0], 1);
        let again = b.test(Cond::Below, next, b.constant(depth as i64));
        b.close_loop_while(again, &[&[next], &totals[..]].concat());
        totals
    }

    /// `row` counts the parts of the lanes' upper row, and then those of the lower.
    fn add_up(&self, row: Value) {
        let (b, [part, lower]) = (self.b, self.split(row, self.parts()));
        let address = |operand: usize, column: usize| {
            let start = b.frame(self.area.place(operand + column / 2 * 4 + column % 2));
            self.sum(start, [(lower, 2 * PLACE_BYTES), (part, 4 * b.words)])
        };
        let given = |column| self.load(address(C, column));
        if self.is_whole() {
            let sums = self.fold(row, from_fn(given), |_, sum, [x, y]| {
                b.word(Word::Add, sum, b.word(Word::Mul, x.mantissa, y.mantissa))
            });
            return (0..4).for_each(|column| self.store(address(D, column), sums[column]));
        }
        let greater = |x, y| b.word(Word::Max { signed: true }, x, y);
        let exponent = |[x, y]: [Number; 2]| b.word(Word::Add, x.exponent, y.exponent);
        let given: [_; 4] = from_fn(|column| self.float(given(column), -126));
        let least = given.map(|it| greater(it.exponent, b.all(FLOOR as u32)));
        let largest =
            self.fold(row, least, |_, largest, factors| greater(largest, exponent(factors)));
        // A product of mantissas is four times too large.
        let bias = largest.map(|it| b.word(Word::Sub, b.all((127 + KEPT_BITS - 2) as u32), it));
        let factor =
            |column: usize, exponent| greater(b.word(Word::Add, exponent, bias[column]), b.all(64));
        let units = |mantissa: Value, factor: Value| {
            let scaled =
                b.float(Float::Mul, Width::Single, &[mantissa, b.shift(Shift::Left, factor, 23)]);
            b.convert(Convert::SingleToInt, &[scaled])
        };
        let sums = self.fold(row, [b.all(0); 4], |column, sum, factors| {
            let product = b.float(Float::Mul, Width::Single, &factors.map(|it| it.mantissa));
            let factor = match self.format {
                // Only products that are all zero could ask for more.
                MatrixFormat::F16 => {
                    b.word_by(Word::Min { signed: true }, factor(column, b.all(2)), 254)
                }
                _ => factor(column, exponent(factors)),
            };
            b.word(Word::Add, sum, units(product, factor))
        });
        for (column, Number { mantissa, exponent }) in given.into_iter().enumerate() {
            let own = units(mantissa, factor(column, b.word_by(Word::Add, exponent, 1)));
            self.store(address(D, column), self.cut([sums[column], own], largest[column]));
        }
    }

    /// The sum of two numbers of units, which 32 bits may not hold, cut towards zero to `f32`.
    fn cut(&self, units: [Value; 2], largest: Value) -> Value {
        let b = self.b;
        let double = |value: i64| b.splat(Width::Double, b.constant(value));
        let scale =
            b.shift(Shift::Left, b.word_by(Word::Add, largest, (1023 - KEPT_BITS) as u32), 20);
        let exact = Half::BOTH.map(|half| {
            let terms = units.map(|it| b.convert(Convert::IntToDouble(half), &[it]));
            let sum = b.float(Float::Add, Width::Double, &terms);
            b.float(Float::Mul, Width::Double, &[sum, b.zip(half, b.all(0), scale)])
        });
        let nearest = b.convert(Convert::DoublesToSingle, &exact);
        let [low, high] = Half::BOTH.map(|half| {
            let widened = b.convert(Convert::SingleToDouble(half), &[nearest]);
            let [exact, widened] =
                [exact[half as usize], widened].map(|it| b.word(Word::And, it, double(i64::MAX)));
            let is_below = |limit| b.compare(Relation::FloatLess(Width::Double), exact, limit);
            b.logic(
                Logic::And,
                is_below(widened),
                is_below(double((u128::MAX as f64).to_bits() as i64)),
            )
        });
        let cut = b.select(
            Width::Single,
            b.join_masks(low, high),
            b.word_by(Word::Sub, nearest, 1),
            nearest,
        );
        // Never a negative zero.
        b.float(Float::Add, Width::Single, &[cut, b.all(0)])
    }
}
