//! Machine code as text, in which each register is some letters and its number.

use iced_x86::{
    Decoder, DecoderOptions, Formatter, FormatterOutput, FormatterTextKind, Instruction,
    IntelFormatter, MemorySizeOptions, Register,
};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use crate::native::InstructionSet;
use crate::native::lir::Class;

pub(super) fn disassemble(set: InstructionSet, code: &[u8]) -> Vec<String> {
    if set == InstructionSet::Neon {
        let decode = |word| InstDecoder::default().decode(&mut U8Reader::new(word)).unwrap();
        return code.chunks(4).map(|word| decode(word).to_string()).collect();
    }
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_memory_size_options(MemorySizeOptions::Always);
    formatter.options_mut().set_space_after_operand_separator(true);
    let line = |instruction: Instruction| {
        assert!(!instruction.is_invalid(), "{code:02x?}");
        let mut line = Line(String::new());
        formatter.format(&instruction, &mut line);
        line.0
    };
    Decoder::new(64, code, DecoderOptions::NONE).into_iter().map(line).collect()
}

struct Line(String);

impl FormatterOutput for Line {
    fn write(&mut self, text: &str, _: FormatterTextKind) {
        self.0 += text;
    }

    /// An integer register is `r`, `rd`, `rw` or `rb` by its size, and its number.
    fn write_register(
        &mut self,
        _: &Instruction,
        _: u32,
        _: Option<u32>,
        text: &str,
        it: Register,
    ) {
        if !it.is_gpr() {
            return self.0 += text;
        }
        assert!(!(Register::AH..=Register::BH).contains(&it), "no high byte is ever meant");
        let size = ["rb", "rw", "rd", "r"][it.size().ilog2() as usize];
        self.0 += &format!("{size}{}", it.full_register().number());
    }
}

/// Gives each register in a line another number.
pub(super) fn rename(line: &str, other: &dyn Fn(Class, u8) -> u8) -> String {
    let word = |piece: &str| {
        let end = piece.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(piece.len());
        let letters = piece[..end].trim_end_matches(|it: char| it.is_ascii_digit());
        let class = match letters {
            "r" | "rd" | "rw" | "rb" | "x" | "w" => Class::Int,
            "xmm" | "ymm" | "zmm" | "v" | "q" | "d" | "s" | "h" | "b" => Class::Vector,
            "k" => Class::Mask,
            _ => return piece.to_owned(),
        };
        match piece[letters.len()..end].parse() {
            Ok(number) => format!("{letters}{}{}", other(class, number), &piece[end..]),
            Err(_) => piece.to_owned(),
        }
    };
    line.split_inclusive(|it: char| !it.is_ascii_alphanumeric()).map(word).collect()
}
