//! Rust's `as`, and half precision.

use super::text::Text;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::cuda::writer::types::scalar;
use crate::ir::Scalar;

impl Function<'_, '_> {
    pub(super) fn cast(&mut self, value: &Expr<'_>, to: Scalar) -> Text {
        let (from, text) = (value.ty, self.spell(value));
        if from.is_integer() && from.bytes() > to.bytes() {
            return self.narrowed(text, to).cast(scalar(to));
        }
        if !from.is_float() || to.is_float() {
            return text.cast(scalar(to));
        }
        // The hardware saturates to 32 or 64 bits, and gives 0 for a NaN only from `f32` to 32.
        let wide = match (to.is_signed(), to.bytes()) {
            (true, 8) => "ll",
            (false, 8) => "ull",
            (true, _) => "int",
            (false, _) => "uint",
        };
        let (name, intrinsic) = (format!("to_{to}"), format!("__{}2{wide}_rz(x)", scalar(from)));
        let (least, most) = to.range();
        let saturated = match to.bytes() {
            4.. => intrinsic,
            _ if to.is_signed() => format!("max({least}, min({intrinsic}, {most}))"),
            _ => format!("min({intrinsic}, {most}u)"),
        };
        let guard = if from == Scalar::F32 && to.bytes() <= 4 { "" } else { "x != x ? 0 : " };
        let (params, body) = (format!("{} x", scalar(from)), format!("return {guard}{saturated};"));
        Text::call(self.file.helpers.function(scalar(to), &name, &params, &[&body]), [text])
    }

    /// Prepares a wide integer for its conversion to `ty`. If the compiler could see that only
    /// 16 bits are needed, it might use `neg.s16` or `abs.s16`, and ptxas turns those into code
    /// that takes -32768 to +32768.
    pub(super) fn narrowed(&mut self, value: Text, ty: Scalar) -> Text {
        if ty.bytes() != 2 {
            return value;
        }
        let code = r#"asm("cvt.u16.u32 %0, %1;" : "=h"(low) : "r"(x));"#;
        let body = ["u16 low;", code, "return low;"];
        Text::call(self.file.helpers.function("u16", "low_16_bits", "u32 x", &body), [value])
    }

    /// Widens the bits of an `f16`, or narrows an `f32` to them.
    pub(super) fn half(&mut self, value: &Expr<'_>) -> Text {
        let (name, result, code) = if value.ty == Scalar::U16 {
            ("from_half", "float", r#"asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));"#)
        } else {
            ("to_half", "u16", r#"asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));"#)
        };
        let (params, declaration) =
            (format!("{} x", scalar(value.ty)), format!("{result} result;"));
        self.file.helpers.function(result, name, &params, &[&declaration, code, "return result;"]);
        Text::call(name, [self.spell(value)])
    }
}
