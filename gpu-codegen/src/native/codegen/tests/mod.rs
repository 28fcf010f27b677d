//! Checks the encoders against disassemblers, on any host.
//!
//! Each instruction is encoded with fixed registers, and a file for each instruction set has what the
//! disassembler makes of that. `UPDATE_SNAPSHOTS=1` writes those files, to be read before they are
//! committed. With any other registers, the same text must come out but for their numbers.

mod disassemble;
mod instructions;

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use self::disassemble::{disassemble, rename};
use self::instructions::{Instruction, Operand, instructions};
use super::{Arg, Assembler, Constants, Mem, assembler};
use crate::native::InstructionSet;
use crate::native::lir::{Builder, Class};

const SETS: [InstructionSet; 3] =
    [InstructionSet::Avx2, InstructionSet::Avx512, InstructionSet::Neon];
const CLASSES: [Class; 3] = [Class::Int, Class::Vector, Class::Mask];

fn fresh(set: InstructionSet) -> Box<dyn Assembler> {
    let empty = Builder::new(4);
    empty.ret();
    assembler(set, &empty.finish())
}

/// For each class, the registers that an instruction takes in turn, its result first.
type Registers = [Vec<u8>; 3];

/// None of them has a special role in any instruction.
fn fixed_registers(set: InstructionSet) -> Registers {
    let masks = if set == InstructionSet::Avx512 { vec![1, 2, 3, 4] } else { vec![] };
    [vec![8, 9, 10, 11, 3, 6], vec![1, 2, 3, 4, 5, 6], masks]
}

fn listing(set: InstructionSet, instruction: &Instruction, registers: &Registers) -> Vec<String> {
    let (mut assembler, mut left) = (fresh(set), registers.clone().map(Vec::into_iter));
    let has_masks = assembler.has_mask_registers();
    let mut take = |class| {
        let class = if class == Class::Mask && !has_masks { Class::Vector } else { class };
        left[class as usize].next().unwrap()
    };
    let dst = instruction.result.map_or(0, &mut take);
    let args = Vec::from_iter(instruction.operands.iter().map(|&operand| match operand {
        Operand::Register(class) => Arg::Reg(take(class)),
        Operand::Immediate(value) => Arg::Imm(value),
        Operand::Memory { shift, offset } => {
            let base = take(Class::Int);
            Arg::Mem(Mem { base, index: shift.map(|shift| (take(Class::Int), shift)), offset })
        }
    }));
    let mut constants = Constants { offset: 0x400, words: Vec::new(), known: HashMap::default() };
    assembler.instruction(instruction.op, dst, &args, &mut constants);
    disassemble(set, &assembler.code().finish(|word, _| word))
}

#[test]
fn each_instruction_is_what_its_listing_says() {
    for set in SETS {
        let line = |instruction: Instruction| {
            let listing = listing(set, &instruction, &fixed_registers(set));
            format!("{instruction}: {}\n", listing.join("; "))
        };
        let found: String = instructions(set, &*fresh(set)).into_iter().map(line).collect();
        let name = format!("src/native/codegen/tests/{set:?}.txt").to_lowercase();
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        if env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(&path, &found).unwrap();
        }
        let expected = fs::read_to_string(&path).unwrap();
        assert_eq!(found.lines().count(), expected.lines().count(), "{}", path.display());
        found
            .lines()
            .zip(expected.lines())
            .for_each(|(found, expected)| assert_eq!(found, expected));
    }
}

#[test]
fn every_register_is_encoded_in_every_place() {
    let mut random = fastrand::Rng::with_seed(1);
    for set in SETS {
        let (fixed, assembler) = (fixed_registers(set), fresh(set));
        for instruction in instructions(set, &*assembler) {
            let model = listing(set, &instruction, &fixed);
            for _ in 0..60 {
                let others = CLASSES.map(|class| {
                    let mut all = assembler.registers(class);
                    random.shuffle(&mut all);
                    all
                });
                let other = |class: Class, number: u8| {
                    let at = fixed[class as usize].iter().position(|&it| it == number);
                    at.map_or(number, |at| others[class as usize][at])
                };
                let expected = Vec::from_iter(model.iter().map(|line| rename(line, &other)));
                assert_eq!(listing(set, &instruction, &others), expected, "{set:?}, {instruction}");
            }
        }
    }
}
