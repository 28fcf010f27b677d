//! NEON instructions. A mask is a vector with all bits of an element set or clear.

use super::scalar::Transfer;
use super::{Arg, Arm, Constants, FRAME, V30, V31};
use crate::native::lir::{
    Convert, Float, Fused, Half, Logic, Op, Read, Relation, Shift, Width, Word, Write,
};

const ADD: u32 = 0x4EA0_8400;
const MUL: u32 = 0x4EA0_9C00;
const AND: u32 = 0x4E20_1C00;
const ORR: u32 = 0x4EA0_1C00;
const EOR: u32 = 0x6E20_1C00;
const USHL: u32 = 0x6EA0_4400;
const ZIP: u32 = 0x4E80_3800;
const UZP: u32 = 0x4E80_1800;
const SCVTF: u32 = 0x4E21_D800;
const FCVTZS: u32 = 0x4EA1_B800;
const DUP: u32 = 0x4E00_0C00;
/// The bits in which an instruction on shorts differs from that on words.
const TO_SHORTS: u32 = 3 << 22;
/// Between words and half-words, and between those and bytes.
const WIDEN: [u32; 2] = [0x2F10_A400, 0x2F08_A400];
const NARROW: [u32; 2] = [0x0E61_2800, 0x0E21_2800];

/// The bit that makes a floating-point instruction work on `f64`.
fn size(width: Width) -> u32 {
    (width as u32) << 22
}

/// The bit that makes a widening or narrowing instruction work on the upper half.
fn upper(half: Half) -> u32 {
    (half as u32) << 30
}

/// The bit that makes `zip1` or `uzp1` the second of its pair.
fn second(half: Half) -> u32 {
    (half as u32) << 14
}

impl Arm {
    pub fn copy_vector(&mut self, dst: u8, from: u8) {
        if dst != from {
            self.three(ORR, dst, from, from);
        }
    }

    pub fn first(&mut self, width: Width, dst: u8, vector: u8) {
        self.two(if width == Width::Double { 0x9E66_0000 } else { 0x1E26_0000 }, dst, vector);
    }

    /// Loads a constant into `v30`.
    fn constant(&mut self, constants: &mut Constants, words: [u32; 4]) -> u8 {
        self.transfer(Transfer::LoadVector, 16, V30, constants.address(FRAME, &words));
        V30
    }

    pub fn vector(&mut self, op: Op, dst: u8, args: &[Arg], constants: &mut Constants) {
        match op {
            Op::Load(read, _) => return self.load(read, dst, args[0]),
            Op::Store(Write::Vector(bytes), _) => return self.store(bytes, args[0], args[1].reg()),
            Op::Store(Write::Bytes, _) => {
                self.two(NARROW[1], V31, args[1].reg());
                return self.transfer(Transfer::StoreVector, 8, V31, args[0].mem());
            }
            _ => {}
        }
        let [a, b, c] = [0, 1, 2].map(|at| args.get(at).map_or(0, |arg| arg.reg()));
        match op {
            Op::Word(op) => self.word(op, 0, dst, a, b),
            Op::Short(op) => self.word(op, TO_SHORTS, dst, a, b),
            Op::Shift(shift, by) => self.shift_by(shift, 32, by, dst, a),
            Op::ShortShift(shift, by) => self.shift_by(shift, 16, by, dst, a),
            Op::Float(op, width) => self.three(float(op) | size(width), dst, a, b),
            Op::Fused(op, width) => self.fused(op, width, dst, [a, b, c]),
            Op::Convert(op) => self.convert(op, dst, a, b),
            Op::Zip(half) => self.three(ZIP | second(half), dst, a, b),
            Op::Unpack(width, half) => self.three(ZIP | size(width) | second(half), dst, a, b),
            Op::SplitMask(half) => self.three(ZIP | second(half), dst, a, a),
            Op::Unzip(half) => self.three(UZP | second(half), dst, a, b),
            Op::JoinMasks => self.three(UZP, dst, a, b),
            Op::Permute => {
                // tbl numbers bytes.
                let four = self.constant(constants, [0x0404_0404; 4]);
                self.three(MUL, V31, b, four);
                let counting = self.constant(constants, [0x0302_0100; 4]);
                self.three(ADD, V31, V31, counting);
                self.three(0x4E00_0000, dst, a, V31);
            }
            Op::Splat(width) => self.three(DUP, dst, a, 4 << width as u8),
            Op::First(width) => self.first(width, dst, a),
            Op::Compare(Relation::Equal) => self.three(0x6EA0_8C00, dst, a, b),
            Op::Compare(Relation::Greater) => self.three(0x4EA0_3400, dst, a, b),
            Op::Compare(Relation::FloatEqual(width)) => {
                self.three(0x4E20_E400 | size(width), dst, a, b)
            }
            Op::Compare(Relation::FloatLess(width)) => {
                self.three(0x6EA0_E400 | size(width), dst, b, a)
            }
            Op::Compare(Relation::FloatAtMost(width)) => {
                self.three(0x6E20_E400 | size(width), dst, b, a)
            }
            Op::Select(_) => self.select(dst, a, b, c),
            Op::Blend(bits) if bits.is_power_of_two() && dst != a => {
                self.copy_vector(dst, b);
                // ins
                self.two(0x6E04_0400 | bits.ilog2() << 19 | bits.ilog2() << 13, dst, a);
            }
            Op::Blend(bits) => {
                let mask = self
                    .constant(constants, [0, 1, 2, 3].map(|at| (bits >> at & 1).wrapping_neg()));
                self.select(dst, mask, a, b);
            }
            Op::Logic(Logic::And) => self.three(AND, dst, a, b),
            Op::Logic(Logic::Or) => self.three(ORR, dst, a, b),
            Op::Logic(Logic::Xor) => self.three(EOR, dst, a, b),
            Op::MaskToBits => {
                let own_bit = self.constant(constants, [1, 2, 4, 8]);
                self.three(AND, V31, a, own_bit);
                // addv
                self.two(0x4EB1_B800, V31, V31);
                self.first(Width::Single, dst, V31);
            }
            Op::BitsToMask => {
                let own_bit = self.constant(constants, [1, 2, 4, 8]);
                self.three(DUP, dst, a, 4);
                // cmtst
                self.three(0x4EA0_8C00, dst, dst, own_bit);
            }
            _ => unreachable!("{op:?} is not a NEON instruction"),
        }
    }

    fn shift_by(&mut self, shift: Shift, bits: u8, by: u8, dst: u8, a: u8) {
        match shift {
            Shift::Left => self.three(0x4F00_5400, dst, a, bits + by),
            Shift::Right => self.three(0x6F00_0400, dst, a, 2 * bits - by),
            Shift::Signed => self.three(0x4F00_0400, dst, a, 2 * bits - by),
        }
    }

    /// `resize` is 0, or [`TO_SHORTS`].
    fn word(&mut self, op: Word, resize: u32, dst: u8, a: u8, b: u8) {
        let unsigned = |signed: bool| u32::from(!signed) << 29;
        let opcode = match op {
            Word::Add => ADD,
            Word::Sub => 0x6EA0_8400,
            Word::Mul => MUL,
            Word::And => AND,
            Word::Or => ORR,
            Word::Xor => EOR,
            Word::Min { signed } => 0x4EA0_6C00 | unsigned(signed),
            Word::Max { signed } => 0x4EA0_6400 | unsigned(signed),
            Word::Shift(Shift::Left) => USHL,
            Word::Shift(shift) => {
                // neg, since a negative amount shifts to the right
                self.two(0x6EA0_B800, V31, b);
                return self.three(0x4EA0_4400 | unsigned(shift == Shift::Signed), dst, a, V31);
            }
            Word::MulHigh => {
                // umull
                self.three(0x2EA0_C000 ^ resize, V30, a, b);
                self.three(0x2EA0_C000 ^ resize | upper(Half::High), V31, a, b);
                return self.three(UZP ^ resize | second(Half::High), dst, V30, V31);
            }
        };
        self.three(opcode ^ resize, dst, a, b);
    }

    fn fused(&mut self, op: Fused, width: Width, dst: u8, [a, b, c]: [u8; 3]) {
        let sum = if dst == a || dst == b { V31 } else { dst };
        match op {
            // fneg
            Fused::Sub => self.two(0x6EA0_F800 | size(width), sum, c),
            Fused::Add | Fused::SubFrom => self.copy_vector(sum, c),
        }
        // fmls or fmla
        self.three(
            if op == Fused::SubFrom { 0x4EA0_CC00 } else { 0x4E20_CC00 } | size(width),
            sum,
            a,
            b,
        );
        self.copy_vector(dst, sum);
    }

    /// `bit`, `bif` and `bsl` each overwrite another operand.
    fn select(&mut self, dst: u8, mask: u8, set: u8, clear: u8) {
        if dst == clear {
            self.three(0x6EA0_1C00, dst, set, mask);
        } else if dst == set {
            self.three(0x6EE0_1C00, dst, clear, mask);
        } else {
            self.copy_vector(dst, mask);
            self.three(0x6E60_1C00, dst, set, clear);
        }
    }

    fn convert(&mut self, op: Convert, dst: u8, a: u8, b: u8) {
        const FCVTL: u32 = 0x0E21_7800;
        const FCVTN: u32 = 0x0E21_6800;
        let double = size(Width::Double);
        match op {
            Convert::IntToSingle => self.two(SCVTF, dst, a),
            Convert::SingleToInt => self.two(FCVTZS, dst, a),
            Convert::IntToDouble(half) => {
                // sxtl
                self.two(0x0F20_A400 | upper(half), dst, a);
                self.two(SCVTF | double, dst, dst);
            }
            Convert::SingleToDouble(half) => self.two(FCVTL | double | upper(half), dst, a),
            Convert::DoublesToInt => {
                self.two(FCVTZS | double, V30, a);
                self.two(FCVTZS | double, V31, b);
                self.three(UZP, dst, V30, V31);
            }
            Convert::DoublesToSingle => {
                self.two(FCVTN | double, V31, a);
                self.two(FCVTN | double | upper(Half::High), V31, b);
                self.copy_vector(dst, V31);
            }
            Convert::HalfToSingle => {
                self.two(NARROW[0], dst, a);
                self.two(FCVTL, dst, dst);
            }
            Convert::SingleToHalf => {
                self.two(FCVTN, dst, a);
                self.two(WIDEN[0], dst, dst);
            }
        }
    }

    fn load(&mut self, read: Read, dst: u8, address: Arg) {
        match read {
            Read::Vector(bytes) => {
                self.transfer(Transfer::LoadVector, 4 * bytes, dst, address.mem());
                for &widen in WIDEN[..2 - bytes.ilog2() as usize].iter().rev() {
                    self.two(widen, dst, dst);
                }
            }
            Read::Bytes => {
                self.transfer(Transfer::LoadVector, 8, dst, address.mem());
                self.two(WIDEN[1], dst, dst);
            }
            Read::Splat(16) => self.transfer(Transfer::LoadVector, 16, dst, address.mem()),
            Read::Splat(bytes) => {
                let pointer = self.pointer(address.mem());
                // ld1r
                self.two(0x4D40_C000 | bytes.ilog2() << 10, dst, pointer);
            }
            Read::Scalar(_) | Read::Gather => unreachable!("{read:?} is not a NEON load"),
        }
    }

    fn store(&mut self, bytes: u8, address: Arg, mut vector: u8) {
        for &narrow in &NARROW[..2 - bytes.ilog2() as usize] {
            self.two(narrow, V31, vector);
            vector = V31;
        }
        self.transfer(Transfer::StoreVector, 4 * bytes, vector, address.mem());
    }
}

fn float(op: Float) -> u32 {
    match op {
        Float::Add => 0x4E20_D400,
        Float::Sub => 0x4EA0_D400,
        Float::Mul => 0x6E20_DC00,
        Float::Div => 0x6E20_FC00,
        Float::Sqrt => 0x6EA1_F800,
        Float::Floor => 0x4E21_9800,
        Float::Ceil => 0x4EA1_8800,
        Float::Trunc => 0x4EA1_9800,
        Float::RoundEven => 0x4E21_8800,
    }
}
