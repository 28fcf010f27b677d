//! The three formats of x86 instructions: legacy, VEX and EVEX.

use super::{Arg, Mem, RSP, X86};

/// Of a VEX or EVEX instruction, as Intel's manual lists it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    prefix: u8,
    map: u8,
    byte: u8,
    w: bool,
}

impl Opcode {
    /// `prefix` is 0, 0x66, 0xF3 or 0xF2; `bytes` starts with 0x0F, 0x0F38 or 0x0F3A.
    pub const fn new(prefix: u8, bytes: u32) -> Self {
        let prefix = match prefix {
            0 => 0,
            0x66 => 1,
            0xF3 => 2,
            _ => 3,
        };
        let map = match bytes >> 8 {
            0x0F => 1,
            0x0F38 => 2,
            _ => 3,
        };
        Self { prefix, map, byte: bytes as u8, w: false }
    }

    pub const fn w(self, w: bool) -> Self {
        Self { w, ..self }
    }

    pub const fn plus(self, step: u8) -> Self {
        Self { byte: self.byte + step, ..self }
    }
}

/// Loads; the next opcode stores.
pub(super) const MOVUPS: Opcode = Opcode::new(0, 0x0F10);
pub(super) const KMOV: Opcode = Opcode::new(0, 0x0F90);

/// The bits of an operand's registers that do not fit its ModRM and SIB bytes: X, then B.
fn extension(rm: Arg) -> u8 {
    match rm {
        Arg::Mem(Mem { base, index, .. }) => index.map_or(0, |(reg, _)| reg >> 2 & 2) | base >> 3,
        _ => rm.reg() >> 3,
    }
}

impl X86 {
    pub fn put(&mut self, bytes: &[u8]) {
        self.code.bytes.extend(bytes);
    }

    /// A byte of displacement counts in units of `unit`. If that is `None`, there is no such form.
    fn modrm(&mut self, reg: u8, rm: Arg, unit: Option<i32>) {
        let reg = (reg & 7) << 3;
        let Arg::Mem(Mem { base, index, offset }) = rm else {
            return self.put(&[0xC0 | reg | rm.reg() & 7]);
        };
        let short = unit
            .filter(|unit| offset % unit == 0)
            .and_then(|unit| i8::try_from(offset / unit).ok());
        let mode = match short {
            _ if offset == 0 && base & 7 != 5 => 0,
            Some(_) => 0x40,
            None => 0x80,
        };
        match index.or((base & 7 == RSP).then_some((RSP, 0))) {
            Some((index, shift)) => {
                self.put(&[mode | reg | 4, shift << 6 | (index & 7) << 3 | base & 7])
            }
            None => self.put(&[mode | reg | base & 7]),
        }
        match (mode, short) {
            (0, _) => {}
            (_, Some(short)) => self.put(&short.to_le_bytes()),
            (_, None) => self.put(&offset.to_le_bytes()),
        }
    }

    /// It always has a REX prefix, so that the low byte of any register can be named.
    pub fn plain(&mut self, w: bool, opcode: &[u8], reg: u8, rm: Arg) {
        self.put(&[0x40 | u8::from(w) << 3 | reg >> 3 << 2 | extension(rm)]);
        self.put(opcode);
        self.modrm(reg, rm, Some(1));
    }

    pub fn vex(&mut self, op: Opcode, long: bool, reg: u8, other: u8, rm: Arg) {
        let high = reg >> 3 << 2 | extension(rm);
        let tail = (!other & 15) << 3 | u8::from(long) << 2 | op.prefix;
        if high & 3 == 0 && op.map == 1 && !op.w {
            self.put(&[0xC5, !high << 5 & 0x80 | tail, op.byte]);
        } else {
            self.put(&[0xC4, !high << 5 | op.map, u8::from(op.w) << 7 | tail, op.byte]);
        }
        self.modrm(reg, rm, Some(1));
    }

    /// `length` is 0 for 128 bits and 2 for 512. A `mask` of 0 is none.
    pub fn evex(&mut self, op: Opcode, length: u8, [reg, other, mask]: [u8; 3], rm: Arg) {
        let high = (reg >> 3 & 1) << 3 | extension(rm) << 1 | reg >> 4;
        let middle = u8::from(op.w) << 7 | (!other & 15) << 3 | 4 | op.prefix;
        let last = length << 5 | (!other >> 4 & 1) << 3 | mask;
        self.put(&[0x62, !high << 4 | op.map, middle, last, op.byte]);
        self.modrm(reg, rm, None);
    }

    /// An instruction on whole vectors.
    pub fn full(&mut self, op: Opcode, reg: u8, other: u8, rm: Arg) {
        if self.wide {
            self.evex(op, 2, [reg, other, 0], rm)
        } else {
            // In the first map only EVEX needs W. A CPU ignores it here, but valgrind does not.
            self.vex(op.w(op.w && op.map != 1), true, reg, other, rm)
        }
    }

    /// An instruction on the low 128 bits.
    pub fn low(&mut self, op: Opcode, reg: u8, rm: Arg) {
        if self.wide { self.evex(op, 0, [reg, 0, 0], rm) } else { self.vex(op, false, reg, 0, rm) }
    }

    /// An instruction on mask registers. Those with two sources have the long form.
    pub fn mask_op(&mut self, op: Opcode, reg: u8, other: u8, rm: Arg) {
        self.vex(op, other != 0, reg, other, rm);
    }
}
