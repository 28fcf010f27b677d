//! Division by a value that is fixed for the launch, as a multiplication.
//!
//! A GPU has no divider. The host works out a reciprocal once for each launch and passes it as one
//! more parameter. The method is Granlund and Montgomery's, for unsigned numbers of `N` bits: with
//! `l = ⌈log2 d⌉` and `m = ⌊2^N (2^l - d) / d⌋ + 1`, and `t` the upper half of `m n`, the quotient
//! `n / d` is `(t + ((n - t) >> min(l, 1))) >> max(l - 1, 0)`.

use crate::analysis::{Definitions, Sharing};
use crate::assumptions::{Assumptions, Input};
use crate::ir::{
    Binary, Body, Builder, Const, Inst, Kernel, Op, Operand, Param, ParamKind, Reg, Scalar, Stmt,
    cast,
};

/// How many levels of operations the host does to get a divisor.
const DEEPEST: u32 = 6;

/// A value as the host computes it.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Formula {
    /// An index into [`Input::all`].
    Input(usize, Scalar),
    Const(Const),
    Cast(Box<Formula>, Scalar),
    Binary(Binary, Box<[Formula; 2]>),
}

impl Formula {
    fn of(value: Operand, source: &Source<'_>, depth: u32) -> Option<Self> {
        let (ty, inputs) = (source.kernel.ty(value), &source.assumptions.0);
        let input = |is_it: &dyn Fn(Input) -> bool| {
            inputs.iter().position(|it| is_it(it.input)).map(|at| Self::Input(at, ty))
        };
        let inner = |value| Self::of(value, source, depth.checked_sub(1)?);
        match (value, source.definitions.op(value)) {
            (Operand::Const(constant), _) => Some(Self::Const(constant)),
            (Operand::Reg(reg), None) => input(&|it| it.reg() == Some(reg)),
            (_, Some(&Op::Builtin(builtin))) => input(&|it| it == Input::Builtin(builtin)),
            (_, Some(&Op::Cast(a))) => Some(Self::Cast(inner(a)?.into(), ty)),
            (_, Some(&Op::Binary(op, a, b) | &Op::Exact(op, a, b))) => {
                Some(Self::Binary(op, [inner(a)?, inner(b)?].into()))
            }
            _ => None,
        }
    }

    fn value(&self, inputs: &[i128]) -> Const {
        match *self {
            Self::Input(at, ty) => Const::new(ty, inputs[at] as u64),
            Self::Const(constant) => constant,
            Self::Cast(ref inner, to) => {
                let Const { ty, bits } = inner.value(inputs);
                Const::new(to, cast(ty, to, (bits, 0)).unwrap_or(bits))
            }
            Self::Binary(op, ref operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.value(inputs));
                Const::new(a.ty, op.meaning(a.ty, (a.bits, b.bits)).unwrap_or(0))
            }
        }
    }
}

/// What stands behind a parameter that [`multiply_by_reciprocals`] has added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divisor(Formula);

impl Divisor {
    /// The size of the parameter: a multiplier and two shifts, each in eight bytes.
    pub const BYTES: usize = 24;

    /// The argument for a launch whose [`Input`]s have these values.
    pub fn argument(&self, inputs: &[i128]) -> Vec<u8> {
        let Const { ty, bits } = self.0.value(inputs);
        // No thread gets past the test for zero.
        let divisor = u128::from(bits.max(1));
        let log = divisor.next_power_of_two().ilog2();
        let multiplier = ((((1 << log) - divisor) << ty.bits()) / divisor + 1) as u64;
        let words = [multiplier, log.min(1).into(), log.saturating_sub(1).into()];
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }
}

struct Source<'a> {
    kernel: &'a Kernel,
    definitions: &'a Definitions,
    assumptions: &'a Assumptions,
}

/// For unsigned divisions of 32 or 64 bits, in SSA form. It adds up to `most` parameters, and gives
/// what is to be passed for each.
pub fn multiply_by_reciprocals(
    kernel: &mut Kernel,
    assumptions: &Assumptions,
    most: usize,
) -> Vec<Divisor> {
    let (definitions, body) = (Definitions::of(kernel), std::mem::take(&mut kernel.body));
    let mut divider = Divider { kernel, definitions, assumptions, most, divisors: Vec::new() };
    divider.kernel.body = divider.body(body);
    divider.divisors.into_iter().map(|(divisor, _)| divisor).collect()
}

struct Divider<'a> {
    kernel: &'a mut Kernel,
    definitions: Definitions,
    assumptions: &'a Assumptions,
    most: usize,
    divisors: Vec<(Divisor, [Reg; 3])>,
}

impl Divider<'_> {
    fn body(&mut self, body: Body) -> Body {
        let mut out = Body::with_capacity(body.len());
        for Inst { site, mut stmt } in body {
            stmt.bodies_mut().for_each(|inner| *inner = self.body(std::mem::take(inner)));
            if let Stmt::Assign { op, .. } = &mut stmt
                && let Op::Binary(kind @ (Binary::Div | Binary::Rem), dividend, by) = *op
                && let Some(reciprocal) = self.reciprocal(by)
            {
                let builder = &mut Builder { regs: &mut self.kernel.regs, body: &mut out, site };
                let quotient = quotient(builder, dividend, reciprocal.map(Operand::Reg));
                *op = match kind {
                    Binary::Div => Op::Copy(quotient),
                    _ => {
                        Op::Binary(Binary::Sub, dividend, builder.binary(Binary::Mul, quotient, by))
                    }
                };
            }
            out.push(Inst { site, stmt });
        }
        out
    }

    /// The registers of the parameter for a divisor, if it can have one.
    fn reciprocal(&mut self, by: Operand) -> Option<[Reg; 3]> {
        let (ty, Self { definitions, assumptions, .. }) = (self.kernel.ty(by), &*self);
        let is_fixed = by.as_reg().is_some() && definitions.sharing(by) == Sharing::Launch;
        if !is_fixed || !matches!(ty, Scalar::U32 | Scalar::U64) {
            return None;
        }
        let source = Source { kernel: self.kernel, definitions, assumptions };
        let divisor = Divisor(Formula::of(by, &source, DEEPEST)?);
        if let Some((_, regs)) = self.divisors.iter().find(|known| known.0 == divisor) {
            return Some(*regs);
        }
        if self.divisors.len() == self.most {
            return None;
        }
        let regs = ["multiplier", "first_shift", "last_shift"].map(|name| {
            let reg = self.kernel.new_reg(ty);
            self.kernel.regs[reg.index()].name = Some(name.to_owned());
            reg
        });
        let scalars = (0..).step_by(8).zip(regs).collect();
        let kind = ParamKind::Value { size: Divisor::BYTES, align: 8, scalars };
        self.kernel.params.push(Param { name: "reciprocal".to_owned(), kind });
        self.divisors.push((divisor, regs));
        Some(regs)
    }
}

fn quotient(
    builder: &mut Builder<'_>,
    n: Operand,
    [multiplier, first, last]: [Operand; 3],
) -> Operand {
    let upper = if builder.ty(n) == Scalar::U64 {
        builder.binary(Binary::MulHigh, n, multiplier)
    } else {
        let [a, b] = [n, multiplier].map(|factor| builder.cast(factor, Scalar::U64));
        let product = builder.binary(Binary::Mul, a, b);
        let upper = builder.binary(Binary::Shr, product, Operand::usize(32));
        builder.cast(upper, Scalar::U32)
    };
    let rest = builder.binary(Binary::Sub, n, upper);
    let rest = builder.binary(Binary::Shr, rest, first);
    let sum = builder.binary(Binary::Add, upper, rest);
    builder.binary(Binary::Shr, sum, last)
}
