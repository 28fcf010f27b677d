//! Unary and binary operations.
//!
//! C computes in `int` at least, and a signed overflow or a long shift is undefined there. So
//! whatever could overflow is done on unsigned numbers, and small results are cut back to size.

use super::text::Text;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::{Expr, Kind};
use crate::cuda::writer::types::scalar;
use crate::ir::{Binary, Scalar, Unary};

/// The unsigned type in which C can wrap for an integer type.
fn wrapping_type(ty: Scalar) -> &'static str {
    if ty.bytes() == 8 { "u64" } else { "u32" }
}

/// Whether C's own `+`, `-` and `*` would not wrap properly.
fn needs_helper(ty: Scalar) -> bool {
    ty.is_signed() || ty == Scalar::U16
}

/// Whether this is a widened `u32` times a constant of just 32 bits, as in a hash. NVRTC takes the
/// constant for a number of 64 bits, and then adds a zero to the product's upper half.
fn is_wide_product(a: &Expr<'_>, b: &Expr<'_>) -> bool {
    let is_widened = a.ty == Scalar::U64 && a.kind == Kind::Cast && a.args[0].ty == Scalar::U32;
    is_widened && matches!(b.kind, Kind::Const(bits) if bits >> 31 == 1)
}

fn to_size(text: Text, ty: Scalar) -> Text {
    if ty.is_integer() && ty.bytes() < 4 { text.cast(scalar(ty)) } else { text }
}

impl Function<'_, '_> {
    pub(super) fn unary(&mut self, op: Unary, a: &Expr<'_>) -> Text {
        let (ty, args) = (a.ty, std::slice::from_ref(a));
        let counted = |narrow, wide, arg: Text| {
            Text::call(if ty == Scalar::U64 { wide } else { narrow }, [arg])
        };
        let name = match op {
            Unary::Neg if needs_helper(ty) => {
                let value = Text::primary("a").cast(wrapping_type(ty)).prefix("-");
                let (ty, body) = (scalar(ty), format!("return {};", self.narrowed(value, ty)));
                let name =
                    self.file.helpers.function(ty, "wrapping_neg", &format!("{ty} a"), &[&body]);
                return self.call(name, args);
            }
            Unary::Neg => return to_size(self.exact(a).prefix("-"), ty),
            Unary::Not if ty == Scalar::Bool => return self.spell(a).negated(),
            Unary::Not => return to_size(self.exact(a).prefix("~"), ty),
            Unary::CountOnes => {
                return counted("__popc", "__popcll", self.spell(a)).cast(scalar(ty));
            }
            Unary::LeadingZeros => {
                return counted("__clz", "__clzll", self.spell(a)).cast(scalar(ty));
            }
            Unary::ReverseBits => return counted("__brev", "__brevll", self.spell(a)),
            Unary::TrailingZeros => {
                let reversed = self.unary(Unary::ReverseBits, a);
                return counted("__clz", "__clzll", reversed).cast(scalar(ty));
            }
            Unary::FromHalf | Unary::ToHalf => return self.half(a),
            Unary::Abs => "fabs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc => "trunc",
            Unary::RoundEven => "rint",
            Unary::Exp => "exp",
            Unary::Exp2 => "exp2",
            Unary::ExpM1 => "expm1",
            Unary::Ln => "log",
            Unary::Ln1p => "log1p",
            Unary::Log2 => "log2",
            Unary::Log10 => "log10",
            Unary::Cbrt => "cbrt",
            Unary::Sin => "sin",
            Unary::Cos => "cos",
            Unary::Tan => "tan",
            Unary::Asin => "asin",
            Unary::Acos => "acos",
            Unary::Atan => "atan",
            Unary::Sinh => "sinh",
            Unary::Cosh => "cosh",
            Unary::Tanh => "tanh",
            Unary::Asinh => "asinh",
            Unary::Acosh => "acosh",
            Unary::Atanh => "atanh",
            Unary::Erf => "erf",
        };
        self.math(name, args)
    }

    pub(super) fn binary<'a>(&mut self, op: Binary, a: &Expr<'a>, b: &Expr<'a>) -> Text {
        let ty = a.ty;
        let math = |this: &mut Self, name| this.math(name, &[a.clone(), b.clone()]);

        let symbol = match op {
            Binary::Mul if is_wide_product(a, b) => return self.wide_product(&a.args[0], b),
            Binary::Add if needs_helper(ty) => return self.wrapping("wrapping_add", "+", a, b),
            Binary::Sub if needs_helper(ty) => return self.wrapping("wrapping_sub", "-", a, b),
            Binary::Mul if needs_helper(ty) => return self.wrapping("wrapping_mul", "*", a, b),
            // The library's functions are accurate only if their roundings stay as written.
            Binary::Mul
                if ty.is_float() && self.is_routine && self.file.kernel.options.fast_math =>
            {
                return self
                    .call(if ty == Scalar::F32 { "__fmul_rn" } else { "__dmul_rn" }, &[a, b]);
            }
            Binary::MulHigh => {
                return self.call(if ty.is_signed() { "__mul64hi" } else { "__umul64hi" }, &[a, b]);
            }
            Binary::Shl | Binary::Shr => return self.shift(op, a, b),
            Binary::Min | Binary::Max if ty.is_float() => {
                let name = self.float_extreme(op, ty);
                return self.call(name, &[a, b]);
            }
            Binary::Min => return to_size(self.call("min", &[a, b]), ty),
            Binary::Max => return to_size(self.call("max", &[a, b]), ty),
            Binary::Rem if ty.is_float() => return math(self, "fmod"),
            Binary::CopySign => return math(self, "copysign"),
            Binary::Pow => return math(self, "pow"),
            Binary::Atan2 => return math(self, "atan2"),
            Binary::Hypot => return math(self, "hypot"),
            Binary::AddF16 | Binary::AddBf16 => {
                let name = self.half_sum(op);
                return self.call(name, &[a, b]);
            }
            Binary::And if ty == Scalar::Bool => "&&",
            Binary::Or if ty == Scalar::Bool => "||",
            Binary::Xor if ty == Scalar::Bool => "!=",
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div => "/",
            Binary::Rem => "%",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
        };
        let (mut left, right) = (self.spell(a), self.spell(b));
        if left.loose && right.loose && ty.bytes() >= 4 {
            left = left.cast(scalar(ty));
        }
        to_size(Text::infix(left, symbol, right), ty)
    }

    /// It cannot overflow, so C's own operator is right.
    pub(super) fn exact_arithmetic(&mut self, op: Binary, a: &Expr<'_>, b: &Expr<'_>) -> Text {
        let symbol = match op {
            Binary::Add => "+",
            Binary::Sub => "-",
            _ => "*",
        };
        Text::infix(self.exact(a), symbol, self.exact(b))
    }

    pub(super) fn opaque(&mut self, a: &Expr<'_>) -> Text {
        let (ty, class) = (scalar(a.ty), if a.ty.bytes() == 8 { 'l' } else { 'r' });
        let code = format!(r#"asm("" : "+{class}"(a));"#);
        let name =
            self.file.helpers.function(ty, "opaque", &format!("{ty} a"), &[&code, "return a;"]);
        self.call(name, &[a])
    }

    fn wide_product(&mut self, a: &Expr<'_>, b: &Expr<'_>) -> Text {
        let code = r#"asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));"#;
        let body = ["u64 product;", code, "return product;"];
        let name = self.file.helpers.function("u64", "wide_product", "u32 a, u32 b", &body);
        Text::call(name, [self.spell(a), self.spell(b)])
    }

    fn wrapping<'a>(
        &mut self,
        name: &str,
        symbol: &'static str,
        a: &Expr<'a>,
        b: &Expr<'a>,
    ) -> Text {
        let (ty, wide) = (scalar(a.ty), wrapping_type(a.ty));
        let value =
            Text::infix(Text::primary("a").cast(wide), symbol, Text::primary("b").cast(wide));
        let body = format!("return {};", self.narrowed(value, a.ty));
        self.file.helpers.function(ty, name, &format!("{ty} a, {ty} b"), &[&body]);
        self.call(name, &[a, b])
    }

    fn shift(&mut self, op: Binary, a: &Expr<'_>, mut amount: &Expr<'_>) -> Text {
        let (ty, mask) = (a.ty, u64::from(a.ty.bits() - 1));
        if amount.kind == Kind::Cast && amount.args[0].ty.is_integer() {
            amount = &amount.args[0];
        }
        let amount = match amount.kind {
            Kind::Const(bits) => Text::primary((bits & mask).to_string()),
            _ => Text::infix(self.spell(amount), "&", Text::primary(mask.to_string())),
        };
        let value = self.exact(a);
        if op == Binary::Shl && ty.is_signed() {
            let (ty, body) = (scalar(ty), format!("return ({})a << bits;", wrapping_type(ty)));
            let params = format!("{ty} a, u32 bits");
            let name = self.file.helpers.function(ty, "wrapping_shl", &params, &[&body]);
            return Text::call(name, [value, amount]);
        }
        to_size(Text::infix(value, if op == Binary::Shl { "<<" } else { ">>" }, amount), ty)
    }

    /// The instruction puts -0 below +0, but the compiler forgets that when it folds `fminf`.
    pub(super) fn float_extreme(&mut self, op: Binary, ty: Scalar) -> &'static str {
        let (name, opcode) =
            if op == Binary::Min { ("min_number", "min") } else { ("max_number", "max") };
        let class = if ty == Scalar::F32 { 'f' } else { 'd' };
        let code =
            format!("asm(\"{opcode}.{ty} %0, %0, %1;\" : \"+{class}\"(a) : \"{class}\"(b));");
        let ty = scalar(ty);
        self.file.helpers.function(ty, name, &format!("{ty} a, {ty} b"), &[&code, "return a;"])
    }
}
