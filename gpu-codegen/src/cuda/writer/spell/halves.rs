//! Atomic sums of floats of 16 bits, alone and in pairs.

use crate::cuda::writer::function::Function;
use crate::cuda::writer::types::scalar;
use crate::ir::{Binary, Scalar, Scope};

const HALF_SUM: [&str; 4] = [
    "u16 sum;",
    r#"asm("{ .reg .f32 a, b; cvt.f32.f16 a, %1; cvt.f32.f16 b, %2; add.rn.f32 a, a, b;""#,
    r#"    "cvt.rn.f16.f32 %0, a; }" : "=h"(sum) : "h"(a), "h"(b));"#,
    "return sum;",
];

const BRAIN_SUM: [&str; 3] = [
    "const float sum = __uint_as_float((u32)a << 16) + __uint_as_float((u32)b << 16);",
    "const u32 bits = __float_as_uint(sum);",
    "return sum != sum ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;",
];

impl Function<'_, '_> {
    /// Defines `AddF16` or `AddBf16` for every card.
    pub(super) fn half_sum(&mut self, op: Binary) -> &'static str {
        let (name, body) = if op == Binary::AddF16 {
            ("half_sum", &HALF_SUM[..])
        } else {
            ("brain_sum", &BRAIN_SUM[..])
        };
        self.file.helpers.function("u16", name, "u16 a, u16 b", body);
        let pair = format!(
            "return {name}((u16)a, (u16)b) | (u32){name}((u16)(a >> 16), (u16)(b >> 16)) << 16;"
        );
        self.file.helpers.function("u32", name, "u32 a, u32 b", &[&pair])
    }

    /// Defines the atomic. A card without the instruction swaps the word that holds the cell.
    pub(super) fn atomic_half_sum(&mut self, op: Binary, ty: Scalar, scope: Scope) -> &'static str {
        let (name, format) = match (op, scope) {
            (Binary::AddF16, Scope::Device) => ("atomic_add_half", "f16"),
            (Binary::AddF16, Scope::Block) => ("atomic_add_half_block", "f16"),
            (_, Scope::Device) => ("atomic_add_brain", "bf16"),
            (_, Scope::Block) => ("atomic_add_brain_block", "bf16"),
        };
        let (suffix, class) = if ty == Scalar::U32 { ("x2", 'r') } else { ("", 'h') };
        let since = match (op, ty) {
            (Binary::AddF16, Scalar::U32) => 600,
            (Binary::AddF16, _) => 700,
            _ => 900,
        };
        let (sum, ty) = (self.half_sum(op), scalar(ty));
        let scope = if scope == Scope::Block { ".cta" } else { "" };
        let body = [
            &format!("#if __CUDA_ARCH__ >= {since}"),
            &format!("{ty} old;"),
            &format!("asm volatile(\"atom{scope}.add.noftz.{format}{suffix} %0, [%1], %2;\""),
            &format!("    : \"={class}\"(old) : \"l\"(cell), \"{class}\"(value) : \"memory\");"),
            "return old;",
            "#else",
            "u32* const word = (u32*)((u64)cell & ~3ull);",
            "const u32 shift = (u64)cell % 4 * 8;",
            "for (u32 seen = *(volatile u32*)word;;) {",
            &format!("    const {ty} old = seen >> shift;"),
            &format!(
                "    const u32 found = atomicCAS(word, seen, seen ^ (u32)(old ^ {sum}(old, value)) << shift);"
            ),
            "    if (found == seen) return old;",
            "    seen = found;",
            "}",
            "#endif",
        ];
        self.file.helpers.function(ty, name, &format!("{ty}* cell, {ty} value"), &body)
    }
}
