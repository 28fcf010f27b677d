//! 64-bit Arm, with NEON.

mod scalar;
mod vector;

use self::scalar::{ADD_IMMEDIATE, BELOW, NOT_EQUAL, SUB_IMMEDIATE, SUBS_IMMEDIATE, Transfer};
use super::code::{Code, Label};
use super::{Arg, Assembler, Constants, Mem};
use crate::native::frame;
use crate::native::lir::{Class, Cond, Function, Op, Read, Write};

/// Scratch registers: for addresses, and for constants.
const X16: u8 = 16;
const X17: u8 = 17;
const FUEL_LEFT: u8 = 27;
const FRAME: u8 = 28;
/// The link register, which is saved on entry and so is scratch too.
const X30: u8 = 30;
/// The stack pointer in an address or a sum with a constant; elsewhere zero.
const SP: u8 = 31;
const ZERO: u8 = 31;
/// Scratch vector registers.
const V30: u8 = 30;
const V31: u8 = 31;

const B: u32 = 0x1400_0000;
const BL: u32 = 0x9400_0000;
const B_COND: u32 = 0x5400_0000;
const RET: u32 = 0xD65F_03C0;

/// A function of more instructions might not fit the megabyte that a conditional jump spans.
const NEAR_INSTRUCTIONS: usize = 6000;

pub(super) struct Arm {
    code: Code,
    far: bool,
    trampoline: Label,
    epilogue: Label,
}

impl Arm {
    pub fn new(function: &Function) -> Self {
        let blocks = function.order.iter().map(|&id| function.block(id));
        let size: usize = blocks.map(|block| block.insts.len() + block.end.args().len() + 1).sum();
        let mut code = Code::default();
        Self {
            far: size > NEAR_INSTRUCTIONS,
            trampoline: code.label(),
            epilogue: code.label(),
            code,
        }
    }

    fn put(&mut self, word: u32) {
        self.code.bytes.extend(word.to_le_bytes());
    }

    /// An instruction with the usual three register fields.
    fn three(&mut self, opcode: u32, d: u8, n: u8, m: u8) {
        self.put(opcode | u32::from(m) << 16 | u32::from(n) << 5 | u32::from(d));
    }

    fn two(&mut self, opcode: u32, d: u8, n: u8) {
        self.three(opcode, d, n, 0);
    }

    fn jump_if(&mut self, condition: u32, target: Label) {
        if self.far {
            self.put(B_COND | 2 << 5 | condition ^ 1);
            self.code.refer(B, target);
        } else {
            self.code.refer(B_COND | condition, target);
        }
    }

    /// Pushes registers on the stack, or pops them.
    fn preserve(&mut self, ints: &[u8], vectors: std::ops::Range<u8>, push: bool) {
        let ints = ints.iter().map(|&reg| (Class::Int, reg));
        let all: Vec<_> = ints.chain(vectors.map(|reg| (Class::Vector, reg))).collect();
        let room = (16 * all.len() as u32) << 10;
        if push {
            self.two(SUB_IMMEDIATE | room, SP, SP);
        }
        for ((class, reg), offset) in all.into_iter().zip((0..).step_by(16)) {
            let (reg, slot) = (Arg::Reg(reg), Arg::Mem(Mem::at(SP, offset)));
            if push { self.copy(class, reg, slot) } else { self.copy(class, slot, reg) }
        }
        if !push {
            self.two(ADD_IMMEDIATE | room, SP, SP);
        }
    }

    fn preserve_for_caller(&mut self, push: bool) {
        self.preserve(&(19..=FRAME).chain([X30]).collect::<Vec<_>>(), 8..16, push);
    }

    /// Calls the service whose number is in `x17`, and leaves its answer there.
    fn write_trampoline(&mut self) {
        let ints: Vec<_> = (0..X16).chain([X30]).collect();
        self.code.bind(self.trampoline);
        self.preserve(&ints, 0..V30, true);
        self.mov(0, Arg::Mem(Mem::at(FRAME, frame::CONTEXT as i32)));
        self.mov(1, Arg::Reg(X17));
        self.mov(X16, Arg::Mem(Mem::at(FRAME, frame::SERVE as i32)));
        // blr x16
        self.two(0xD63F_0000, 0, X16);
        self.extend(crate::ir::Scalar::U8, X17, 0);
        self.preserve(&ints, 0..V30, false);
        self.put(RET);
    }
}

impl Assembler for Arm {
    fn frame(&self) -> u8 {
        FRAME
    }

    fn registers(&self, class: Class) -> Vec<u8> {
        match class {
            // Some systems keep x18 for themselves.
            Class::Int => (0..X16).chain(19..FUEL_LEFT).collect(),
            Class::Vector => (0..V30).collect(),
            Class::Mask => Vec::new(),
        }
    }

    fn has_mask_registers(&self) -> bool {
        false
    }

    fn takes_memory(&self, _: Op, _: usize) -> bool {
        false
    }

    fn takes_immediate(&self, op: Op, position: usize) -> bool {
        matches!(op, Op::Int(_) | Op::Test(_) | Op::Pick(_)) && position == 1
    }

    fn writes_early(&self, op: Op) -> bool {
        matches!(op, Op::AtomicAdd(..) | Op::AtomicSwapIf(..))
    }

    fn code(&mut self) -> &mut Code {
        &mut self.code
    }

    fn prologue(&mut self) {
        self.preserve_for_caller(true);
        self.mov(FRAME, Arg::Reg(0));
    }

    fn instruction(&mut self, op: Op, dst: u8, args: &[Arg], constants: &mut Constants) {
        match op {
            Op::Int(op) => self.int(op, dst, args[0].reg(), args[1]),
            Op::Count(count) => self.count(count, dst, args[0].reg()),
            Op::Extend(ty) => self.extend(ty, dst, args[0].reg()),
            Op::Test(cond) => {
                let condition = self.compare(cond, args);
                // csinc
                self.three(0x9A80_0400 | (condition ^ 1) << 12, dst, ZERO, ZERO);
            }
            Op::Pick(cond) => {
                let condition = self.compare(cond, args);
                // csel
                self.three(0x9A80_0000 | condition << 12, dst, args[2].reg(), args[3].reg());
            }
            Op::Load(Read::Scalar(ty), _) => {
                let signed = ty.is_signed() && ty.bytes() < 8;
                let transfer = if signed { Transfer::LoadSigned } else { Transfer::Load };
                self.transfer(transfer, ty.bytes() as u8, dst, args[0].mem());
            }
            Op::Store(Write::Scalar(bytes), _) => {
                self.transfer(Transfer::Store, bytes, args[1].reg(), args[0].mem());
            }
            Op::AtomicAdd(width, _) => {
                self.exclusive(width, dst, args[0].mem(), None, args[1].reg())
            }
            Op::AtomicSwapIf(width, _) => {
                self.exclusive(width, dst, args[0].mem(), Some(args[1].reg()), args[2].reg());
            }
            // prfm pldl2keep has the encoding that a signed load of eight bytes would.
            Op::Prefetch(_) => self.transfer(Transfer::LoadSigned, 8, 2, args[0].mem()),
            // dmb ish
            Op::Fence => self.put(0xD503_3BBF),
            // dmb ishld
            Op::Acquire => self.put(0xD503_39BF),
            Op::Refuel(fuel) => self.mov(FUEL_LEFT, Arg::Imm(fuel.into())),
            Op::Call(service) => {
                self.mov(X17, Arg::Imm(service.into()));
                self.code.refer(BL, self.trampoline);
                self.two(SUBS_IMMEDIATE, ZERO, X17);
                self.jump_if(NOT_EQUAL, self.epilogue);
            }
            _ => self.vector(op, dst, args, constants),
        }
    }

    fn copy(&mut self, class: Class, from: Arg, to: Arg) {
        match (class, from, to) {
            (Class::Int, _, Arg::Reg(to)) => self.mov(to, from),
            (Class::Int, ..) => self.transfer(Transfer::Store, 8, from.reg(), to.mem()),
            (_, Arg::Reg(from), Arg::Reg(to)) => self.copy_vector(to, from),
            (_, _, Arg::Reg(to)) => self.transfer(Transfer::LoadVector, 16, to, from.mem()),
            _ => self.transfer(Transfer::StoreVector, 16, from.reg(), to.mem()),
        }
    }

    fn jump(&mut self, target: Label) {
        self.code.refer(B, target);
    }

    fn branch(&mut self, cond: Cond, args: &[Arg], when: bool, target: Label) {
        let condition = self.compare(cond, args);
        self.jump_if(condition ^ u32::from(!when), target);
    }

    fn spend(&mut self, fuel: u16, when: bool, target: Label) {
        self.two(SUBS_IMMEDIATE | u32::from(fuel) << 10, FUEL_LEFT, FUEL_LEFT);
        self.jump_if(BELOW ^ u32::from(when), target);
    }

    fn ret(&mut self) {
        self.jump(self.epilogue);
    }

    fn finish(&mut self) -> Vec<u8> {
        self.code.bind(self.epilogue);
        self.preserve_for_caller(false);
        self.put(RET);
        self.write_trampoline();
        self.code.finish(|word, distance| {
            let (bits, shift) = if word >> 24 == B_COND >> 24 { (19, 5) } else { (26, 0) };
            assert!((distance / 4).abs() < 1 << (bits - 1), "a jump is too long");
            word | ((distance / 4) as u32 & ((1 << bits) - 1)) << shift
        })
    }
}
