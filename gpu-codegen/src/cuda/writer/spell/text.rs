//! The text of an expression, which knows when it needs parentheses.

use std::fmt::{self, Display};

use crate::cuda::writer::types;
use crate::ir::{Const, Scalar};

/// How loosely an expression binds. Some of C's levels are merged, and do not mix unbracketed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Primary,
    Prefix,
    Product,
    Sum,
    Comparison,
    /// Shifts, `&`, `|` and `^`.
    Bits,
    Both,
    Either,
    Choice,
}

#[derive(Clone, Debug)]
pub(in crate::cuda::writer) struct Text {
    pub(super) text: String,
    pub(super) level: Level,
    /// An integer whose value is right, but whose C type is `int` or `unsigned` instead of its own.
    pub(super) loose: bool,
    /// If it is `left operator right`, those three.
    pub(super) parts: Option<(String, &'static str, String)>,
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A literal that is exactly this value, if C has one.
pub(in crate::cuda::writer) fn plain_literal(value: Const) -> Option<String> {
    let Const { ty, bits } = value;
    match ty {
        Scalar::Bool => Some(value.to_string()),
        Scalar::F32 => {
            let (float, text) = (f32::from_bits(bits as u32), value.to_string());
            // A compiler may round the digits to a `double` first.
            let survives = text.parse().is_ok_and(|wide: f64| wide as f32 == float);
            ((float.is_normal() || float == 0.0) && survives).then(|| text + "f")
        }
        Scalar::F64 => {
            let float = f64::from_bits(bits);
            (float.is_normal() || float == 0.0).then(|| value.to_string())
        }
        _ => {
            let number = value.integer();
            let suffix = match ty {
                _ if number.abs() <= i32::MAX.into() => "",
                Scalar::U32 => "u",
                Scalar::U64 => "ull",
                Scalar::I64 => "ll",
                _ => "",
            };
            Some(match number {
                // Its magnitude does not fit the type.
                _ if number == ty.range().0 && number < -0xffff => {
                    format!("({}{suffix} - 1)", number + 1)
                }
                0x1_0000.. if !ty.is_signed() && number % 1000 != 0 => {
                    format!("{number:#x}{suffix}")
                }
                _ => format!("{number}{suffix}"),
            })
        }
    }
}

impl Text {
    pub(super) fn new(text: String, level: Level) -> Self {
        Self { text, level, loose: false, parts: None }
    }

    pub(super) fn primary(text: impl Into<String>) -> Self {
        Self::new(text.into(), Level::Primary)
    }

    pub(super) fn literal(value: Const) -> Self {
        let Some(text) = plain_literal(value) else {
            return Self::literal(Const::new(value.ty.unsigned(), value.bits))
                .bitcast(value.ty.unsigned(), value.ty);
        };
        let level = if text.starts_with('-') { Level::Prefix } else { Level::Primary };
        let loose = value.ty.is_integer() && value.ty != Scalar::I32 && !text.contains(['u', 'l']);
        Self { loose, ..Self::new(text, level) }
    }

    pub(super) fn call(function: &str, args: impl IntoIterator<Item = Self>) -> Self {
        let args: Vec<_> = args.into_iter().map(|arg| arg.text).collect();
        Self::primary(format!("{function}({})", args.join(", ")))
    }

    /// The text, fit to stand where nothing looser than `level` may.
    pub(super) fn within(self, level: Level) -> String {
        if self.level <= level { self.text } else { format!("({self})") }
    }

    pub(super) fn prefix(self, operator: &str) -> Self {
        let would_merge = operator == "-" && self.text.starts_with('-');
        let operand = self.within(if would_merge { Level::Primary } else { Level::Prefix });
        Self::new(format!("{operator}{operand}"), Level::Prefix)
    }

    pub(super) fn negated(self) -> Self {
        match self.text.strip_suffix(" != 0") {
            Some(left) if self.level == Level::Comparison => {
                Self::new(format!("{left} == 0"), self.level)
            }
            _ => self.prefix("!"),
        }
    }

    pub(super) fn cast(self, ty: &str) -> Self {
        self.prefix(&format!("({ty})"))
    }

    pub(super) fn infix(left: Self, operator: &'static str, right: Self) -> Self {
        let chained = left.parts.as_ref().is_some_and(|parts| parts.1 == operator);
        let (level, loosest_left, loosest_right) = match operator {
            "*" | "/" | "%" => (Level::Product, Level::Product, Level::Prefix),
            "+" | "-" => (Level::Sum, Level::Sum, Level::Product),
            "&" | "|" | "^" if chained => (Level::Bits, Level::Bits, Level::Prefix),
            "&" | "|" | "^" | "<<" | ">>" => (Level::Bits, Level::Prefix, Level::Prefix),
            "&&" => (Level::Both, Level::Both, Level::Both),
            "||" if chained => (Level::Either, Level::Either, Level::Comparison),
            "||" => (Level::Either, Level::Comparison, Level::Comparison),
            _ => (Level::Comparison, Level::Sum, Level::Sum),
        };
        let parts = Some((left.text.clone(), operator, right.text.clone()));
        let text =
            format!("{} {operator} {}", left.within(loosest_left), right.within(loosest_right));
        Self { parts, ..Self::new(text, level) }
    }

    /// The same bits in another type of the same size.
    pub(super) fn bitcast(self, from: Scalar, to: Scalar) -> Self {
        match (from, to) {
            _ if from == to => self,
            (Scalar::F32, _) => Self::call("__float_as_uint", [self]).bitcast(Scalar::U32, to),
            (Scalar::F64, _) => Self::call("__double_as_longlong", [self]).bitcast(Scalar::I64, to),
            (_, Scalar::F32) => Self::call("__uint_as_float", [self]),
            (_, Scalar::F64) => Self::call("__longlong_as_double", [self]),
            _ => self.cast(types::scalar(to)),
        }
    }

    /// The value of type `ty` that this stands for in memory.
    pub(super) fn loaded_as(self, ty: Scalar) -> Self {
        if ty == Scalar::Bool { Self::infix(self, "!=", Self::primary("0")) } else { self }
    }

    /// An assignment of this value, in the short form if it starts with the place.
    pub fn assigned_to(&self, place: &str) -> String {
        let arithmetic = matches!(self.level, Level::Product | Level::Sum | Level::Bits);
        match &self.parts {
            Some((left, operator, right)) if arithmetic && left == place => {
                format!("{place} {operator}= {right}")
            }
            _ => format!("{place} = {self}"),
        }
    }
}
