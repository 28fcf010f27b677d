//! Instructions on general registers.

use super::encode::Opcode;
use super::{Arg, Mem, RAX, RDX, RSP, X86};
use crate::ir::Scalar;
use crate::native::lir::{Cond, Count, Int, Shift, Width};

// Condition codes. The opposite of each differs in the lowest bit.
pub(super) const BELOW: u8 = 0x2;
const EQUAL: u8 = 0x4;
pub(super) const NOT_EQUAL: u8 = 0x5;
const LESS: u8 = 0xC;

// Members of the first group of arithmetic instructions.
const ADD: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 4;
pub(super) const SUB: u8 = 5;
const XOR: u8 = 6;
const CMP: u8 = 7;

impl X86 {
    pub fn push(&mut self, reg: u8) {
        self.put(&[0x40 | reg >> 3, 0x50 | reg & 7]);
    }

    pub fn pop(&mut self, reg: u8) {
        self.put(&[0x40 | reg >> 3, 0x58 | reg & 7]);
    }

    /// Leaves the flags as they are.
    pub fn mov(&mut self, dst: u8, from: Arg) {
        match from {
            Arg::Reg(reg) if reg == dst => {}
            Arg::Imm(value) => {
                let long = u32::try_from(value).is_err();
                self.put(&[0x40 | u8::from(long) << 3 | dst >> 3, 0xB8 | dst & 7]);
                self.put(&value.to_le_bytes()[..if long { 8 } else { 4 }]);
            }
            _ => self.plain(true, &[0x8B], dst, from),
        }
    }

    /// Moves a constant that no instruction can hold to the scratch register.
    fn encodable(&mut self, arg: Arg) -> Arg {
        if matches!(arg, Arg::Imm(value) if i32::try_from(value).is_err()) {
            self.mov(RAX, arg);
            return Arg::Reg(RAX);
        }
        arg
    }

    pub fn arithmetic(&mut self, member: u8, dst: u8, source: Arg) {
        match self.encodable(source) {
            Arg::Imm(value) => {
                let short = i8::try_from(value).is_ok();
                self.plain(true, &[if short { 0x83 } else { 0x81 }], member, Arg::Reg(dst));
                self.put(&value.to_le_bytes()[..if short { 1 } else { 4 }]);
            }
            source => self.plain(true, &[member << 3 | 3], dst, source),
        }
    }

    pub fn int(&mut self, op: Int, dst: u8, a: u8, b: Arg) {
        let b = self.encodable(b);
        let member = match (op, b) {
            (Int::Add, Arg::Imm(offset)) if dst != a => {
                return self.lea(dst, Mem::at(a, offset as i32));
            }
            (Int::Add, Arg::Reg(b)) if dst != a => {
                return self.lea(dst, Mem { base: a, index: Some((b, 0)), offset: 0 });
            }
            (Int::Mul, Arg::Imm(factor)) => {
                self.plain(true, &[0x69], dst, Arg::Reg(a));
                return self.put(&(factor as i32).to_le_bytes());
            }
            (Int::Shift(shift), _) => return self.shift(shift, dst, a, b),
            (Int::Div, _) => return self.divide(dst, a, b.reg()),
            (Int::Mul, _) => None,
            (Int::Add, _) => Some(ADD),
            (Int::Sub, _) => Some(SUB),
            (Int::And, _) => Some(AND),
            (Int::Or, _) => Some(OR),
            (Int::Xor, _) => Some(XOR),
        };
        // The second operand is in a register, a constant, or at an address in the frame.
        let (work, a, b) = match b {
            Arg::Reg(b) if b == dst && op != Int::Sub => (dst, b, Arg::Reg(a)),
            Arg::Reg(b) if b == dst => (RAX, a, Arg::Reg(b)),
            _ => (dst, a, b),
        };
        self.mov(work, Arg::Reg(a));
        match member {
            Some(member) => self.arithmetic(member, work, b),
            None => self.plain(true, &[0x0F, 0xAF], work, b),
        }
        self.mov(dst, Arg::Reg(work));
    }

    fn lea(&mut self, dst: u8, address: Mem) {
        self.plain(true, &[0x8D], dst, Arg::Mem(address));
    }

    fn shift(&mut self, shift: Shift, dst: u8, a: u8, by: Arg) {
        let (member, prefix) = match shift {
            Shift::Left => (4, 0x66),
            Shift::Right => (5, 0xF2),
            Shift::Signed => (7, 0xF3),
        };
        if let Arg::Imm(by) = by {
            self.mov(dst, Arg::Reg(a));
            self.plain(true, &[0xC1], member, Arg::Reg(dst));
            self.put(&[by as u8]);
        } else {
            self.vex(Opcode::new(prefix, 0x0F38F7).w(true), false, dst, by.reg(), Arg::Reg(a));
        }
    }

    fn divide(&mut self, dst: u8, a: u8, b: u8) {
        let done = self.code.label();
        self.mov(RAX, Arg::Reg(b));
        self.arithmetic(CMP, RAX, Arg::Imm(0));
        self.jump_if(EQUAL, done);
        self.push(RDX);
        self.push(RAX);
        self.mov(RAX, Arg::Reg(a));
        self.mov(RDX, Arg::Imm(0));
        self.plain(true, &[0xF7], 6, Arg::Mem(Mem::at(RSP, 0)));
        self.pop(RDX);
        self.pop(RDX);
        self.code.bind(done);
        self.mov(dst, Arg::Reg(RAX));
    }

    pub fn count(&mut self, count: Count, dst: u8, a: Arg) {
        let opcode = match count {
            Count::Ones => 0xB8,
            Count::TrailingZeros => 0xBC,
            Count::LeadingZeros => 0xBD,
        };
        self.put(&[0xF3]);
        self.plain(true, &[0x0F, opcode], dst, a);
    }

    pub fn extend(&mut self, ty: Scalar, dst: u8, from: Arg) {
        let (w, opcode): (_, &[u8]) = match (ty.bytes(), ty.is_signed()) {
            (1, false) => (false, &[0x0F, 0xB6]),
            (2, false) => (false, &[0x0F, 0xB7]),
            (4, false) => (false, &[0x8B]),
            (1, true) => (true, &[0x0F, 0xBE]),
            (2, true) => (true, &[0x0F, 0xBF]),
            (4, true) => (true, &[0x63]),
            _ => (true, &[0x8B]),
        };
        self.plain(w, opcode, dst, from);
    }

    /// Gives the condition code.
    pub fn compare(&mut self, cond: Cond, args: &[Arg]) -> u8 {
        self.arithmetic(CMP, args[0].reg(), args[1]);
        match cond {
            Cond::Equal => EQUAL,
            Cond::Less => LESS,
            Cond::Below => BELOW,
        }
    }

    pub fn test(&mut self, cond: Cond, dst: u8, args: &[Arg]) {
        let condition = self.compare(cond, args);
        self.plain(false, &[0x0F, 0x90 | condition], 0, Arg::Reg(dst));
        self.extend(Scalar::U8, dst, Arg::Reg(dst));
    }

    pub fn pick(&mut self, cond: Cond, dst: u8, args: &[Arg]) {
        let condition = self.compare(cond, args);
        let (condition, taken, kept) = match args[2] == Arg::Reg(dst) {
            true => (condition ^ 1, args[3], args[2]),
            false => (condition, args[2], args[3]),
        };
        self.mov(dst, kept);
        self.plain(true, &[0x0F, 0x40 | condition], dst, taken);
    }

    pub fn store(&mut self, bytes: u8, address: Arg, value: Arg) {
        let value = if bytes == 8 { self.encodable(value) } else { value };
        if bytes == 2 {
            self.put(&[0x66]);
        }
        let long = u8::from(bytes > 1);
        if let Arg::Imm(value) = value {
            self.plain(bytes == 8, &[0xC6 | long], 0, address);
            self.put(&value.to_le_bytes()[..bytes.min(4).into()]);
        } else {
            self.plain(bytes == 8, &[0x88 | long], value.reg(), address);
        }
    }

    /// `lock xadd` or `lock cmpxchg`, with `first` in the scratch register.
    pub fn locked(&mut self, opcode: u8, width: Width, dst: u8, address: Arg, first: Arg, reg: u8) {
        self.mov(RAX, first);
        self.put(&[0xF0]);
        self.plain(width == Width::Double, &[0x0F, opcode], reg, address);
        self.extend(
            if width == Width::Double { Scalar::U64 } else { Scalar::U32 },
            dst,
            Arg::Reg(RAX),
        );
    }
}
