//! Instructions on vectors and masks. Most have one opcode in AVX2 and AVX-512.

use super::encode::{KMOV, MOVUPS, Opcode};
use super::{Arg, Assembler, Constants, FRAME, K7, Mem, RAX, X86};
use crate::native::lir::{
    Class, Convert, Float, Fused, Half, Logic, Op, Read, Relation, Shift, Width, Word, Write,
};

/// An opcode with the prefix 0x66, which most have.
const fn op(bytes: u32) -> Opcode {
    Opcode::new(0x66, bytes)
}

/// The `ps` or the `pd` form.
fn float(bytes: u32, width: Width) -> Opcode {
    if width == Width::Double { op(bytes).w(true) } else { Opcode::new(0, bytes) }
}

fn word(word: Word) -> Opcode {
    op(match word {
        Word::Add => 0x0FFE,
        Word::Sub => 0x0FFA,
        Word::Mul => 0x0F3840,
        Word::MulHigh => return op(0x0FF4).w(true),
        Word::And => 0x0FDB,
        Word::Or => 0x0FEB,
        Word::Xor => 0x0FEF,
        Word::Shift(Shift::Right) => 0x0F3845,
        Word::Shift(Shift::Signed) => 0x0F3846,
        Word::Shift(Shift::Left) => 0x0F3847,
        Word::Min { signed: true } => 0x0F3839,
        Word::Min { signed: false } => 0x0F383B,
        Word::Max { signed: true } => 0x0F383D,
        Word::Max { signed: false } => 0x0F383F,
    })
}

fn short(word: Word) -> Opcode {
    op(match word {
        Word::Add => 0x0FFD,
        Word::Sub => 0x0FF9,
        Word::Mul => 0x0FD5,
        Word::MulHigh => 0x0FE4,
        Word::Min { signed: true } => 0x0FEA,
        Word::Min { signed: false } => 0x0F383A,
        Word::Max { signed: true } => 0x0FEE,
        Word::Max { signed: false } => 0x0F383E,
        _ => unreachable!("{word:?} is not an operation on shorts"),
    })
}

/// What stands in the place of a register in a shift by a constant.
fn direction(shift: Shift) -> u8 {
    match shift {
        Shift::Right => 2,
        Shift::Signed => 4,
        Shift::Left => 6,
    }
}

const PCMPEQD: Opcode = op(0x0F76);
const PERMQ: Opcode = op(0x0F3A00).w(true);
/// From a general register; 16 opcodes on, to one.
const MOVD: Opcode = op(0x0F6E);

impl X86 {
    fn with_byte(&mut self, op: Opcode, reg: u8, other: u8, rm: Arg, byte: u8) {
        self.full(op, reg, other, rm);
        self.put(&[byte]);
    }

    fn constant(&self, constants: &mut Constants, word: impl Fn(u32) -> u32) -> Arg {
        let words: Vec<_> = (0..if self.wide { 16 } else { 8 }).map(word).collect();
        Arg::Mem(constants.address(FRAME, &words))
    }

    pub fn vector(&mut self, what: Op, dst: u8, args: &[Arg], constants: &mut Constants) {
        let reg = |at: usize| args[at].reg();
        match what {
            Op::Word(Word::MulHigh) => self.multiply_high(dst, args),
            Op::Word(what) => self.full(word(what), dst, reg(0), args[1]),
            Op::Shift(shift, by) => self.with_byte(op(0x0F72), direction(shift), dst, args[0], by),
            Op::Short(what) => self.full(short(what), dst, reg(0), args[1]),
            Op::ShortShift(shift, by) => {
                self.with_byte(op(0x0F71), direction(shift), dst, args[0], by)
            }
            Op::Float(what, width) => self.float(what, width, dst, args),
            Op::Fused(what, width) => self.fused(what, width, dst, args),
            Op::Convert(what) => self.convert(what, dst, args, constants),
            Op::Zip(half) | Op::Unzip(half) if self.wide => {
                let half = half as u32;
                let zipped = |at| at / 2 + at % 2 * 16 + 8 * half;
                let source =
                    |at| if matches!(what, Op::Zip(_)) { zipped(at) } else { 2 * at + half };
                self.full(MOVUPS, self.spare(), 0, self.constant(constants, source));
                self.full(op(0x0F3876), self.spare(), reg(0), args[1]);
                self.full(MOVUPS, dst, 0, Arg::Reg(self.spare()));
            }
            Op::Zip(half) => {
                self.full(Opcode::new(0, 0x0F14), self.spare(), reg(0), args[1]);
                self.full(Opcode::new(0, 0x0F15), dst, reg(0), args[1]);
                self.with_byte(
                    op(0x0F3A06),
                    dst,
                    self.spare(),
                    Arg::Reg(dst),
                    0x20 + 0x11 * half as u8,
                );
            }
            Op::Unzip(half) => {
                self.with_byte(
                    Opcode::new(0, 0x0FC6),
                    dst,
                    reg(0),
                    args[1],
                    0x88 + 0x55 * half as u8,
                );
                self.with_byte(PERMQ, dst, 0, Arg::Reg(dst), 0xD8);
            }
            Op::Unpack(width, half) => {
                self.full(float(0x0F14, width).plus(half as u8), dst, reg(0), args[1])
            }
            Op::Permute => self.full(op(0x0F3836), dst, reg(1), args[0]),
            Op::Splat(width) => self.splat(width, dst, args[0]),
            Op::First(width) => {
                self.low(MOVD.plus(16).w(width == Width::Double), reg(0), Arg::Reg(dst))
            }
            Op::Compare(Relation::Equal) => self.full(PCMPEQD, dst, reg(0), args[1]),
            Op::Compare(Relation::Greater) => self.full(op(0x0F66), dst, reg(0), args[1]),
            Op::Compare(Relation::FloatEqual(width)) => self.compare_floats(width, dst, args, 0x00),
            Op::Compare(Relation::FloatLess(width)) => self.compare_floats(width, dst, args, 0x11),
            Op::Compare(Relation::FloatAtMost(width)) => {
                self.compare_floats(width, dst, args, 0x12)
            }
            Op::Select(width) if self.wide => {
                self.evex(
                    op(0x0F3865).w(width == Width::Double),
                    2,
                    [dst, reg(2), reg(0)],
                    args[1],
                );
            }
            Op::Select(_) => self.with_byte(op(0x0F3A4A), dst, reg(2), args[1], reg(0) << 4),
            Op::Blend(bits) => self.blend(bits, dst, args[0], reg(1)),
            Op::Load(read, _) => self.load(read, dst, args),
            Op::Store(write, _) => self.store_vector(write, args, constants),
            _ if self.wide => self.on_mask_registers(what, dst, args),
            _ => self.on_mask_vectors(what, dst, args, constants),
        }
    }

    fn compare_floats(&mut self, width: Width, dst: u8, args: &[Arg], predicate: u8) {
        self.with_byte(float(0x0FC2, width), dst, args[0].reg(), args[1], predicate);
    }

    fn blend(&mut self, bits: u32, dst: u8, set: Arg, clear: u8) {
        if self.wide {
            self.mov(RAX, Arg::Imm(bits.into()));
            self.mask_op(KMOV.plus(2), K7, 0, Arg::Reg(RAX));
            self.evex(op(0x0F3865), 2, [dst, clear, K7], set);
        } else {
            self.with_byte(op(0x0F3A02), dst, clear, set, bits as u8);
        }
    }

    fn multiply_high(&mut self, dst: u8, args: &[Arg]) {
        let (odd, multiply) = (self.spare(), word(Word::MulHigh));
        let high_words =
            |this: &mut Self, to, from| this.with_byte(op(0x0F73).w(true), 2, to, from, 32);
        high_words(self, odd, args[0]);
        high_words(self, dst, args[1]);
        self.full(multiply, odd, odd, Arg::Reg(dst));
        self.full(multiply, dst, args[0].reg(), args[1]);
        high_words(self, dst, Arg::Reg(dst));
        self.blend(0xAAAA, dst, Arg::Reg(odd), dst);
    }

    fn float(&mut self, what: Float, width: Width, dst: u8, args: &[Arg]) {
        let double = width == Width::Double;
        let mode = match what {
            Float::Add => return self.full(float(0x0F58, width), dst, args[0].reg(), args[1]),
            Float::Mul => return self.full(float(0x0F59, width), dst, args[0].reg(), args[1]),
            Float::Sub => return self.full(float(0x0F5C, width), dst, args[0].reg(), args[1]),
            Float::Div => return self.full(float(0x0F5E, width), dst, args[0].reg(), args[1]),
            Float::Sqrt => return self.full(float(0x0F51, width), dst, 0, args[0]),
            Float::RoundEven => 8,
            Float::Floor => 9,
            Float::Ceil => 10,
            Float::Trunc => 11,
        };
        self.with_byte(
            op(0x0F3A08).plus(double.into()).w(double && self.wide),
            dst,
            0,
            args[0],
            mode,
        );
    }

    /// The result replaces one operand, and each choice has an opcode: 132, 213 and 231.
    fn fused(&mut self, what: Fused, width: Width, dst: u8, args: &[Arg]) {
        let order_132 = op(0x0F3898).plus(2 * what as u8).w(width == Width::Double);
        let (mut a, mut b, c, own) = (args[0], args[1], args[2], Arg::Reg(dst));
        if b == own {
            (a, b) = (b, a);
        }
        if matches!(c, Arg::Mem(_)) {
            self.copy(Class::Vector, a, own);
            self.full(order_132.plus(0x10), dst, b.reg(), c);
        } else if a == own {
            self.full(order_132, dst, c.reg(), b);
        } else {
            self.copy(Class::Vector, c, own);
            self.full(order_132.plus(0x20), dst, a.reg(), b);
        }
    }

    /// A register whose low half is that half of a vector.
    fn half(&mut self, half: Half, vector: u8) -> Arg {
        if half == Half::Low {
            return Arg::Reg(vector);
        }
        let spare = Arg::Reg(self.spare());
        self.with_byte(op(0x0F3A19).plus(2 * u8::from(self.wide)), vector, 0, spare, 1);
        spare
    }

    fn convert(&mut self, what: Convert, dst: u8, args: &[Arg], constants: &mut Constants) {
        let spare = self.spare();
        let (opcode, source) = match what {
            Convert::IntToSingle => (Opcode::new(0, 0x0F5B), args[0]),
            Convert::SingleToInt => (Opcode::new(0xF3, 0x0F5B), args[0]),
            Convert::IntToDouble(half) => {
                (Opcode::new(0xF3, 0x0FE6), self.half(half, args[0].reg()))
            }
            Convert::SingleToDouble(half) => {
                (Opcode::new(0, 0x0F5A), self.half(half, args[0].reg()))
            }
            Convert::DoublesToInt | Convert::DoublesToSingle => {
                let narrow =
                    op(if what == Convert::DoublesToInt { 0x0FE6 } else { 0x0F5A }).w(true);
                self.full(narrow, spare, 0, args[1]);
                self.full(narrow, dst, 0, args[0]);
                let insert = op(0x0F3A18).plus(2 * u8::from(self.wide));
                return self.with_byte(insert, dst, dst, Arg::Reg(spare), 1);
            }
            Convert::HalfToSingle => {
                self.pack(2, args[0].reg(), Arg::Reg(spare), constants);
                (op(0x0F3813), Arg::Reg(spare))
            }
            Convert::SingleToHalf => {
                self.with_byte(op(0x0F3A1D), args[0].reg(), 0, Arg::Reg(spare), 0);
                (op(0x0F3833), Arg::Reg(spare))
            }
        };
        self.full(opcode, dst, 0, source);
    }

    /// Writes the low 1 or 2 bytes of each word, to memory or to the scratch register.
    fn pack(&mut self, bytes: u8, vector: u8, to: Arg, constants: &mut Constants) {
        if self.wide {
            return self.full(Opcode::new(0xF3, 0x0F3831).plus(2 * (bytes - 1)), vector, 0, to);
        }
        let spare = self.spare();
        let picks = if bytes == 1 { [0x0C08_0400; 2] } else { [0x0504_0100, 0x0D0C_0908] };
        self.pick_bytes(picks, vector, constants);
        if bytes == 1 {
            self.with_byte(op(0x0F70), spare, 0, Arg::Reg(spare), 0x08);
            self.low(op(0x0FD6), spare, to);
        } else if to != Arg::Reg(spare) {
            self.low(MOVUPS.plus(1), spare, to);
        }
    }

    /// Puts the same eight bytes of both halves of a vector into the low half of the scratch register.
    fn pick_bytes(&mut self, picks: [u32; 2], vector: u8, constants: &mut Constants) {
        let (spare, picks) = (self.spare(), self.constant(constants, |at| picks[at as usize % 2]));
        self.full(op(0x0F3800), spare, vector, picks);
        self.with_byte(PERMQ, spare, 0, Arg::Reg(spare), 0x08);
    }

    fn splat(&mut self, width: Width, dst: u8, scalar: Arg) {
        let double = width == Width::Double;
        if self.wide {
            return self.full(op(0x0F387C).w(double), dst, 0, scalar);
        }
        self.low(MOVD.w(double), dst, scalar);
        self.full(op(0x0F3858).plus(double.into()), dst, 0, Arg::Reg(dst));
    }

    fn load(&mut self, read: Read, dst: u8, args: &[Arg]) {
        let opcode = match read {
            Read::Vector(1) => op(0x0F3831),
            Read::Vector(2) => op(0x0F3833),
            Read::Vector(_) => MOVUPS,
            Read::Bytes => op(0x0F3830),
            Read::Splat(1) => op(0x0F3878),
            Read::Splat(2) => op(0x0F3879),
            Read::Splat(4) => op(0x0F3818),
            Read::Splat(16) => op(0x0F381A),
            Read::Splat(_) => op(0x0F3819).w(self.wide),
            Read::Gather => {
                let offsets = args[1].reg();
                let address = Mem { index: Some((offsets & 15, 0)), ..args[0].mem() };
                // The old contents would otherwise be waited for.
                self.full(word(Word::Xor), dst, dst, Arg::Reg(dst));
                self.mask_op(Opcode::new(0, 0x0F46), K7, K7, Arg::Reg(K7));
                return self.evex(op(0x0F3890), 2, [dst, offsets & 16, K7], Arg::Mem(address));
            }
            Read::Scalar(_) => unreachable!("not a vector"),
        };
        self.full(opcode, dst, 0, args[0]);
    }

    fn store_vector(&mut self, write: Write, args: &[Arg], constants: &mut Constants) {
        let (address, vector) = (args[0], args[1].reg());
        match write {
            Write::Vector(4) => self.full(MOVUPS.plus(1), vector, 0, address),
            Write::Vector(bytes) => self.pack(bytes, vector, address, constants),
            Write::Bytes if self.wide => self.full(Opcode::new(0xF3, 0x0F3830), vector, 0, address),
            Write::Bytes => {
                self.pick_bytes([0x0604_0200, 0x0E0C_0A08], vector, constants);
                self.low(MOVUPS.plus(1), self.spare(), address);
            }
            Write::Masked if self.wide => {
                self.evex(MOVUPS.plus(1), 2, [vector, 0, args[2].reg()], address)
            }
            Write::Masked => self.full(op(0x0F382E), vector, args[2].reg(), address),
            Write::Scalar(_) => unreachable!("not a vector"),
        }
    }

    fn on_mask_registers(&mut self, what: Op, dst: u8, args: &[Arg]) {
        let (opcode, other, source) = match what {
            Op::Logic(Logic::And) => (Opcode::new(0, 0x0F41), args[0].reg(), args[1]),
            Op::Logic(Logic::Or) => (Opcode::new(0, 0x0F45), args[0].reg(), args[1]),
            Op::Logic(Logic::Xor) => (Opcode::new(0, 0x0F47), args[0].reg(), args[1]),
            Op::JoinMasks => (op(0x0F4B), args[1].reg(), args[0]),
            Op::SplitMask(Half::Low) => (KMOV, 0, args[0]),
            Op::SplitMask(Half::High) => {
                self.mask_op(op(0x0F3A30).w(true), dst, 0, args[0]);
                return self.put(&[8]);
            }
            Op::BitsToMask => (KMOV.plus(2), 0, args[0]),
            Op::MaskToBits => (KMOV.plus(3), 0, args[0]),
            _ => unreachable!("{what:?} is not an instruction"),
        };
        self.mask_op(opcode, dst, other, source);
    }

    fn on_mask_vectors(&mut self, what: Op, dst: u8, args: &[Arg], constants: &mut Constants) {
        match what {
            Op::Logic(Logic::And) => self.vector(Op::Word(Word::And), dst, args, constants),
            Op::Logic(Logic::Or) => self.vector(Op::Word(Word::Or), dst, args, constants),
            Op::Logic(Logic::Xor) => self.vector(Op::Word(Word::Xor), dst, args, constants),
            Op::JoinMasks => self.vector(Op::Unzip(Half::Low), dst, args, constants),
            Op::SplitMask(half) => {
                let source = self.half(half, args[0].reg());
                self.full(op(0x0F3825), dst, 0, source);
            }
            Op::BitsToMask => {
                let own_bit = self.constant(constants, |at| 1 << at);
                self.splat(Width::Single, dst, args[0]);
                self.full(word(Word::And), dst, dst, own_bit);
                self.full(PCMPEQD, dst, dst, own_bit);
            }
            Op::MaskToBits => self.full(Opcode::new(0, 0x0F50), dst, 0, args[0]),
            _ => unreachable!("{what:?} is not an instruction"),
        }
    }
}
