//! x86-64, with AVX2 or AVX-512. The calling convention is System V's on every system.

mod encode;
mod scalar;
mod vector;

use self::encode::{KMOV, MOVUPS};
use super::code::{Code, Label};
use super::{Arg, Assembler, Constants, Mem};
use crate::native::frame;
use crate::native::lir::{Class, Cond, Convert, Float, Int, Op, Read, Word, Write};

/// The scratch register.
const RAX: u8 = 0;
const RDX: u8 = 2;
const RSP: u8 = 4;
const RSI: u8 = 6;
const RDI: u8 = 7;
const FUEL_LEFT: u8 = 14;
const FRAME: u8 = 15;
/// The scratch mask register of AVX-512.
const K7: u8 = 7;

const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];
const CALLER_SAVED: [u8; 8] = [1, 2, 6, 7, 8, 9, 10, 11];

pub(super) struct X86 {
    code: Code,
    /// AVX-512.
    wide: bool,
    trampoline: Label,
    epilogue: Label,
}

impl X86 {
    pub fn new(wide: bool) -> Self {
        let mut code = Code::default();
        Self { wide, trampoline: code.label(), epilogue: code.label(), code }
    }

    /// The scratch vector register.
    fn spare(&self) -> u8 {
        if self.wide { 31 } else { 15 }
    }

    fn jump_if(&mut self, condition: u8, target: Label) {
        self.put(&[0x0F, 0x80 | condition]);
        self.code.refer(0, target);
    }

    fn move_stack(&mut self, bytes: i32) {
        self.plain(true, &[0x8D], RSP, Arg::Mem(Mem::at(RSP, bytes)));
    }

    /// Calls the service whose number is in `eax`, and keeps all that the allocator uses.
    fn write_trampoline(&mut self) {
        let kept = [Class::Vector, Class::Mask].into_iter();
        let kept =
            kept.flat_map(|class| self.registers(class).into_iter().map(move |reg| (class, reg)));
        let slots = (0..).step_by(64).map(|offset| Arg::Mem(Mem::at(RSP, offset)));
        let kept: Vec<_> = kept.zip(slots).collect();
        // With the return address and the pushes, the stack stays aligned to 16 bytes.
        let room = 64 * kept.len() as i32 + 8;
        self.code.bind(self.trampoline);
        CALLER_SAVED.into_iter().for_each(|reg| self.push(reg));
        self.move_stack(-room);
        kept.iter().for_each(|&((class, reg), slot)| self.copy(class, Arg::Reg(reg), slot));
        self.zero_upper();
        self.mov(RDI, Arg::Mem(Mem::at(FRAME, frame::CONTEXT as i32)));
        self.mov(RSI, Arg::Reg(RAX));
        self.plain(false, &[0xFF], 2, Arg::Mem(Mem::at(FRAME, frame::SERVE as i32)));
        kept.iter().for_each(|&((class, reg), slot)| self.copy(class, slot, Arg::Reg(reg)));
        self.move_stack(room);
        CALLER_SAVED.into_iter().rev().for_each(|reg| self.pop(reg));
        self.put(&[0xC3]);
    }

    fn zero_upper(&mut self) {
        self.put(&[0xC5, 0xF8, 0x77]);
    }
}

impl Assembler for X86 {
    fn frame(&self) -> u8 {
        FRAME
    }

    fn registers(&self, class: Class) -> Vec<u8> {
        match class {
            Class::Int => (1..FUEL_LEFT).filter(|&reg| reg != RSP).collect(),
            Class::Vector => (0..self.spare()).collect(),
            Class::Mask => (1..K7).filter(|_| self.wide).collect(),
        }
    }

    fn has_mask_registers(&self) -> bool {
        self.wide
    }

    fn takes_memory(&self, op: Op, position: usize) -> bool {
        match op {
            Op::Int(Int::Div | Int::Shift(_)) | Op::Word(Word::MulHigh) => false,
            Op::Float(Float::Add | Float::Sub | Float::Mul | Float::Div, _) => position == 1,
            Op::Int(_) | Op::Test(_) | Op::Pick(_) => position == 1,
            Op::Word(_)
            | Op::Compare(_)
            | Op::Select(_)
            | Op::Zip(_)
            | Op::Unzip(_)
            | Op::Unpack(..) => position == 1,
            Op::Logic(_) => position == 1 && !self.wide,
            Op::Fused(..) => position > 0,
            Op::Float(..) | Op::Blend(_) | Op::Convert(Convert::IntToSingle) => position == 0,
            _ => false,
        }
    }

    fn takes_immediate(&self, op: Op, position: usize) -> bool {
        match op {
            Op::Int(Int::Div) => false,
            Op::Int(_) | Op::Test(_) | Op::Pick(_) => position == 1,
            Op::Store(Write::Scalar(_), _) | Op::AtomicAdd(..) | Op::AtomicSwapIf(..) => {
                position == 2
            }
            _ => false,
        }
    }

    fn writes_early(&self, op: Op) -> bool {
        matches!(op, Op::Word(Word::MulHigh) | Op::Load(Read::Gather, _))
    }

    fn code(&mut self) -> &mut Code {
        &mut self.code
    }

    fn prologue(&mut self) {
        CALLEE_SAVED.into_iter().for_each(|reg| self.push(reg));
        self.move_stack(-8);
        self.mov(FRAME, Arg::Reg(RDI));
    }

    fn instruction(&mut self, op: Op, dst: u8, args: &[Arg], constants: &mut Constants) {
        match op {
            Op::Int(op) => self.int(op, dst, args[0].reg(), args[1]),
            Op::Count(count) => self.count(count, dst, args[0]),
            Op::Extend(ty) | Op::Load(Read::Scalar(ty), _) => self.extend(ty, dst, args[0]),
            Op::Test(cond) => self.test(cond, dst, args),
            Op::Pick(cond) => self.pick(cond, dst, args),
            Op::Store(Write::Scalar(bytes), _) => self.store(bytes, args[0], args[1]),
            Op::AtomicAdd(width, _) => self.locked(0xC1, width, dst, args[0], args[1], RAX),
            Op::AtomicSwapIf(width, _) => {
                self.locked(0xB1, width, dst, args[0], args[1], args[2].reg())
            }
            Op::Prefetch(_) => self.plain(false, &[0x0F, 0x18], 2, args[0]),
            Op::Fence => self.put(&[0x0F, 0xAE, 0xF0]),
            // Every load acquires.
            Op::Acquire => {}
            Op::Refuel(fuel) => self.mov(FUEL_LEFT, Arg::Imm(fuel.into())),
            Op::Call(service) => {
                self.mov(RAX, Arg::Imm(service.into()));
                self.put(&[0xE8]);
                self.code.refer(0, self.trampoline);
                // test al, al
                self.put(&[0x84, 0xC0]);
                self.jump_if(scalar::NOT_EQUAL, self.epilogue);
            }
            _ => self.vector(op, dst, args, constants),
        }
    }

    fn copy(&mut self, class: Class, from: Arg, to: Arg) {
        match (class, to) {
            _ if from == to => {}
            (Class::Int, Arg::Reg(to)) => self.mov(to, from),
            (Class::Int, _) => self.store(8, to, from),
            (Class::Mask, Arg::Reg(to)) if self.wide => self.mask_op(KMOV, to, 0, from),
            (Class::Mask, _) if self.wide => self.mask_op(KMOV.plus(1), from.reg(), 0, to),
            (_, Arg::Reg(to)) => self.full(MOVUPS, to, 0, from),
            _ => self.full(MOVUPS.plus(1), from.reg(), 0, to),
        }
    }

    fn jump(&mut self, target: Label) {
        self.put(&[0xE9]);
        self.code.refer(0, target);
    }

    fn branch(&mut self, cond: Cond, args: &[Arg], when: bool, target: Label) {
        let condition = self.compare(cond, args);
        self.jump_if(condition ^ u8::from(!when), target);
    }

    fn spend(&mut self, fuel: u16, when: bool, target: Label) {
        self.arithmetic(scalar::SUB, FUEL_LEFT, Arg::Imm(fuel.into()));
        self.jump_if(scalar::BELOW ^ u8::from(when), target);
    }

    fn align_loop(&mut self) {
        let mut gap = self.code.bytes.len().wrapping_neg() % 16;
        while gap > 0 {
            let length = gap.min(4);
            self.put(
                [&[0x90][..], &[0x66, 0x90], &[0x0F, 0x1F, 0], &[0x0F, 0x1F, 0x40, 0]][length - 1],
            );
            gap -= length;
        }
    }

    fn ret(&mut self) {
        self.jump(self.epilogue);
    }

    fn finish(&mut self) -> Vec<u8> {
        self.code.bind(self.epilogue);
        self.zero_upper();
        self.move_stack(8);
        CALLEE_SAVED.into_iter().rev().for_each(|reg| self.pop(reg));
        self.put(&[0xC3]);
        self.write_trampoline();
        self.code.finish(|_, distance| (distance - 4) as u32)
    }
}
