//! Operations whose result is known without running them.

use super::{Binary, Compare, Op, Operand, Overflow, RegInfo, Scalar, cast, mul_add};

/// The operand that `op`, with a result of type `ty`, always gives.
pub fn fold(regs: &[RegInfo], ty: Scalar, op: &Op) -> Option<Operand> {
    let bits = match *op {
        Op::Copy(a) => return Some(a),
        Op::Cast(a) | Op::Bitcast(a) if a.ty(regs) == ty => return Some(a),
        Op::Select(_, a, b) if a == b => return Some(a),
        Op::Select(cond, a, b) => return Some(if cond.as_bits()? == 0 { b } else { a }),
        Op::Compare(Compare::Eq, a, b) if b == Operand::bool(true) => return Some(a),
        Op::Compare(Compare::Ne, a, b) if b == Operand::bool(false) => return Some(a),
        Op::Compare(op, a, b) if a.as_bits().is_none() || b.as_bits().is_none() => {
            return settled(op, a.ty(regs), a, b).map(Operand::bool);
        }
        Op::Binary(op, a, b) | Op::Exact(op, a, b)
            if a.as_bits().is_none() || b.as_bits().is_none() =>
        {
            return identity(op, ty, a, b);
        }
        Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
            op.meaning(ty, (a.as_bits()?, b.as_bits()?))?
        }
        Op::Unary(op, a) => op.meaning(a.ty(regs), (a.as_bits()?, 0))?,
        Op::Compare(op, a, b) => op.meaning(a.ty(regs), (a.as_bits()?, b.as_bits()?))?,
        Op::MulAdd(a, b, c) => mul_add(ty, a.as_bits()?, b.as_bits()?, c.as_bits()?),
        Op::Cast(a) => cast(a.ty(regs), ty, (a.as_bits()?, 0))?,
        Op::Bitcast(a) => a.as_bits()?,
        Op::Builtin(_) | Op::Call(..) => return None,
    };
    Some(Operand::constant(ty, bits))
}

/// Floats have none: `x + 0.0` is not `x` when that is -0.
fn identity(op: Binary, ty: Scalar, a: Operand, b: Operand) -> Option<Operand> {
    if a == b && !ty.is_float() {
        return match op {
            Binary::And | Binary::Or | Binary::Min | Binary::Max => Some(a),
            Binary::Sub | Binary::Xor => Some(Operand::constant(ty, 0)),
            _ => None,
        };
    }
    let (a, b) = if op.commutes() && a.as_bits().is_some() { (b, a) } else { (a, b) };
    let bits = b.as_bits().filter(|_| !ty.is_float())?;
    match op {
        Binary::Add | Binary::Sub | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr
            if bits == 0 =>
        {
            Some(a)
        }
        Binary::Mul | Binary::Div if bits == 1 => Some(a),
        Binary::Rem if bits == 1 => Some(Operand::constant(ty, 0)),
        Binary::Mul | Binary::And if bits == 0 => Some(b),
        Binary::And if bits == ty.mask() => Some(a),
        Binary::Or if bits == ty.mask() => Some(b),
        _ => None,
    }
}

/// The answer of a comparison of an integer with itself, or with an end of its type.
fn settled(op: Compare, ty: Scalar, a: Operand, b: Operand) -> Option<bool> {
    if !ty.is_integer() {
        return None;
    }
    if a == b {
        return Some(matches!(op, Compare::Eq | Compare::Le | Compare::Ge));
    }
    let (op, bits) = match a.as_bits() {
        Some(bits) => (op.mirrored(), bits),
        None => (op, b.as_bits()?),
    };
    let (bound, (least, most)) = (ty.integer(bits), ty.range());
    match op {
        Compare::Lt | Compare::Ge if bound == least => Some(op == Compare::Ge),
        Compare::Gt | Compare::Le if bound == most => Some(op == Compare::Le),
        _ => None,
    }
}

/// Whether constants show that an operation on `ty` stays inside it.
pub fn cannot_overflow(op: Overflow, ty: Scalar, a: Operand, b: Operand) -> bool {
    let [a, b] = [a, b].map(|operand| match operand {
        Operand::Const(value) => Some(value.integer()),
        Operand::Reg(_) => None,
    });
    let exact = match (op, a, b) {
        (Overflow::Shift, _, Some(amount)) => return (0..ty.bits().into()).contains(&amount),
        (Overflow::Add | Overflow::Sub, _, Some(0)) | (Overflow::Add, Some(0), _) => return true,
        (Overflow::Mul, Some(0 | 1), _) | (Overflow::Mul, _, Some(0 | 1)) => return true,
        (Overflow::Add, Some(a), Some(b)) => Some(a + b),
        (Overflow::Sub, Some(a), Some(b)) => Some(a - b),
        (Overflow::Mul, Some(a), Some(b)) => a.checked_mul(b),
        (Overflow::Neg, Some(a), _) => Some(-a),
        _ => None,
    };
    exact.is_some_and(|exact| (ty.range().0..=ty.range().1).contains(&exact))
}
