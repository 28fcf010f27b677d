//! Instructions on general registers, and addressing.

use super::{Arg, Arm, B_COND, Mem, V31, X16, X17, X30, ZERO};
use crate::ir::Scalar;
use crate::native::lir::{Cond, Count, Int, Shift, Width};

// Condition codes. The opposite of each differs in the lowest bit.
const EQUAL: u32 = 0x0;
pub(super) const NOT_EQUAL: u32 = 0x1;
pub(super) const BELOW: u32 = 0x3;
const LESS: u32 = 0xB;

const ADD: u32 = 0x8B00_0000;
const ORR: u32 = 0xAA00_0000;
const SUBS: u32 = 0xEB00_0000;
pub(super) const ADD_IMMEDIATE: u32 = 0x9100_0000;
pub(super) const SUB_IMMEDIATE: u32 = 0xD100_0000;
pub(super) const SUBS_IMMEDIATE: u32 = 0xF100_0000;
const CLZ: u32 = 0xDAC0_1000;

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Store = 0,
    Load = 1 << 22,
    LoadSigned = 2 << 22,
    StoreVector = 1 << 26,
    LoadVector = 1 << 26 | 1 << 22,
}

impl Arm {
    pub fn mov(&mut self, dst: u8, from: Arg) {
        match from {
            Arg::Reg(reg) if reg == dst => {}
            Arg::Reg(reg) => self.three(ORR, dst, ZERO, reg),
            Arg::Mem(address) => self.transfer(Transfer::Load, 8, dst, address),
            Arg::Imm(value) => {
                // movn or movz fills the other quarters, and movk mends those that differ.
                let (first, fill) =
                    if value < 0 { (0x9280_0000, 0xFFFF) } else { (0xD280_0000, 0) };
                let quarter = |at: u32| u32::from((value >> (16 * at)) as u16);
                self.two(first | (quarter(0) ^ fill) << 5, dst, 0);
                for at in (1..4).filter(|&at| quarter(at) != fill) {
                    self.two(0xF280_0000 | at << 21 | quarter(at) << 5, dst, 0);
                }
            }
        }
    }

    fn in_register(&mut self, arg: Arg) -> u8 {
        if let Arg::Reg(reg) = arg {
            return reg;
        }
        self.mov(X17, arg);
        X17
    }

    /// `ubfm` or `sbfm`.
    fn bit_field(&mut self, signed: bool, dst: u8, from: u8, rotate: u32, top: u32) {
        let opcode = if signed { 0x9340_0000 } else { 0xD340_0000 };
        self.two(opcode | rotate << 16 | top << 10, dst, from);
    }

    pub fn extend(&mut self, ty: Scalar, dst: u8, from: u8) {
        self.bit_field(ty.is_signed(), dst, from, 0, ty.bits() - 1);
    }

    pub fn int(&mut self, op: Int, dst: u8, a: u8, b: Arg) {
        let opcode = match (op, b) {
            (Int::Add, Arg::Imm(k @ 0..4096)) => {
                return self.two(ADD_IMMEDIATE | (k as u32) << 10, dst, a);
            }
            (Int::Add, Arg::Imm(k @ -4095..0)) => {
                return self.two(SUB_IMMEDIATE | (-k as u32) << 10, dst, a);
            }
            (Int::Shift(Shift::Left), Arg::Imm(by)) => {
                return self.bit_field(false, dst, a, (64 - by as u32) % 64, 63 - by as u32);
            }
            (Int::Shift(shift), Arg::Imm(by)) => {
                return self.bit_field(shift == Shift::Signed, dst, a, by as u32, 63);
            }
            (Int::Add, _) => ADD,
            (Int::Sub, _) => 0xCB00_0000,
            (Int::Mul, _) => 0x9B00_7C00,
            (Int::Div, _) => 0x9AC0_0800,
            (Int::And, _) => 0x8A00_0000,
            (Int::Or, _) => ORR,
            (Int::Xor, _) => 0xCA00_0000,
            (Int::Shift(Shift::Left), _) => 0x9AC0_2000,
            (Int::Shift(Shift::Right), _) => 0x9AC0_2400,
            (Int::Shift(Shift::Signed), _) => 0x9AC0_2800,
        };
        let b = self.in_register(b);
        self.three(opcode, dst, a, b);
    }

    pub fn count(&mut self, count: Count, dst: u8, a: u8) {
        match count {
            Count::LeadingZeros => self.two(CLZ, dst, a),
            Count::TrailingZeros => {
                // rbit
                self.two(0xDAC0_0000, dst, a);
                self.two(CLZ, dst, dst);
            }
            Count::Ones => {
                // fmov, cnt, addv
                self.two(0x9E67_0000, V31, a);
                self.two(0x0E20_5800, V31, V31);
                self.two(0x0E31_B800, V31, V31);
                self.first(Width::Single, dst, V31);
            }
        }
    }

    /// Gives the condition code.
    pub fn compare(&mut self, cond: Cond, args: &[Arg]) -> u32 {
        if let Arg::Imm(k @ 0..4096) = args[1] {
            self.two(SUBS_IMMEDIATE | (k as u32) << 10, ZERO, args[0].reg());
        } else {
            let b = self.in_register(args[1]);
            self.three(SUBS, ZERO, args[0].reg(), b);
        }
        match cond {
            Cond::Equal => EQUAL,
            Cond::Less => LESS,
            Cond::Below => BELOW,
        }
    }

    /// A register with an address, less its offset.
    fn indexed(&mut self, address: Mem) -> u8 {
        let Some((index, shift)) = address.index else { return address.base };
        self.three(ADD | u32::from(shift) << 10, X16, address.base, index);
        X16
    }

    /// A register with the whole address.
    pub fn pointer(&mut self, address: Mem) -> u8 {
        let base = self.indexed(address);
        if address.offset == 0 {
            return base;
        }
        self.int(Int::Add, X16, base, Arg::Imm(address.offset.into()));
        X16
    }

    pub fn transfer(&mut self, transfer: Transfer, bytes: u8, reg: u8, address: Mem) {
        let size = if bytes == 16 { 1 << 23 } else { bytes.ilog2() << 30 };
        let opcode = 0x3800_0000 | size | transfer as u32;
        let (base, offset, bytes) = (self.indexed(address), address.offset, i32::from(bytes));
        if offset % bytes == 0 && (0..4096).contains(&(offset / bytes)) {
            self.two(opcode | 1 << 24 | ((offset / bytes) as u32) << 10, reg, base);
        } else if (-256..256).contains(&offset) {
            self.two(opcode | (offset as u32 & 0x1FF) << 12, reg, base);
        } else {
            self.mov(X17, Arg::Imm(offset.into()));
            self.three(opcode | 0x0020_6800, reg, base, X17);
        }
    }

    /// Stores `value` if the cell holds `expected`; without that, adds it.
    pub fn exclusive(
        &mut self,
        width: Width,
        dst: u8,
        address: Mem,
        expected: Option<u8>,
        value: u8,
    ) {
        let (address, size) = (self.pointer(address), (width as u32) << 30);
        let again = self.code.bytes.len();
        // ldxr
        self.two(0x885F_7C00 | size, dst, address);
        match expected {
            Some(expected) => {
                self.three(SUBS, ZERO, dst, expected);
                self.put(B_COND | 3 << 5 | NOT_EQUAL);
            }
            None => self.three(ADD, X17, dst, value),
        }
        // stxr, cbnz
        self.three(0x8800_7C00 | size, expected.map_or(X17, |_| value), address, X30);
        let back = ((self.code.bytes.len() - again) / 4) as u32;
        self.two(0x3500_0000 | (back.wrapping_neg() & 0x7FFFF) << 5, X30, 0);
    }
}
