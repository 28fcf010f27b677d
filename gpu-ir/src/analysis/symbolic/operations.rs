//! The IR's operations as terms. An integer is its number, and a float is its bits.

use smallvec::SmallVec;

use super::LaunchValues;
use super::terms::{Range, Term, Terms};
use crate::ir::{Binary, Builtin, Compare, Const, Op, Operand, RegInfo, Scalar, Unary};

/// No card has a longer side of a block or a grid.
const LONGEST_SIDE: i128 = i32::MAX as i128;
/// A product beyond this is not followed, so that no sum of terms leaves an `i128`.
const GREATEST_PRODUCT: u128 = 1 << 100;

fn builtin_range(builtin: Builtin, launch: Option<&LaunchValues>) -> Range {
    let side = |sides: Option<[usize; 3]>, axis| match sides {
        Some(sides) => (sides[axis as usize] as i128, sides[axis as usize] as i128),
        None => (1, LONGEST_SIDE),
    };
    let (grid, block) = (launch.map(|it| it.grid), launch.map(|it| it.block));
    match builtin {
        Builtin::BlockDim(axis) => side(block, axis),
        Builtin::GridDim(axis) => side(grid, axis),
        Builtin::ClusterDim(axis) => (1, side(grid, axis).1),
        Builtin::ThreadIdx(axis) => (0, side(block, axis).1 - 1),
        Builtin::BlockIdx(axis) | Builtin::ClusterIdx(axis) | Builtin::ClusterBlockIdx(axis) => {
            (0, side(grid, axis).1 - 1)
        }
        Builtin::LaneId => (0, 31),
        Builtin::Misalignment(_) => (0, 15),
        Builtin::DynamicSharedBytes => Scalar::U64.range(),
    }
}

fn product_range(a: Range, b: Range) -> Option<Range> {
    let mut range = (i128::MAX, i128::MIN);
    for (a, b) in [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)] {
        let product = a.checked_mul(b).filter(|it| it.unsigned_abs() <= GREATEST_PRODUCT)?;
        range = (range.0.min(product), range.1.max(product));
    }
    Some(range)
}

impl Terms {
    pub fn constant(&mut self, value: Const) -> Term {
        self.number(value.integer())
    }

    /// What `op` gives a register of type `ty`, if its operands have the values `args`.
    pub fn evaluate(
        &mut self,
        (op, ty): (&Op, Scalar),
        args: &[Term],
        regs: &[RegInfo],
        launch: Option<&LaunchValues>,
    ) -> Term {
        let mut untied = op.clone();
        untied.operands_mut(|operand| *operand = Operand::constant(operand.ty(regs), 0));
        let key = (untied, ty, SmallVec::from_slice(args));
        if let Some(&result) = self.results.get(&key) {
            return result;
        }
        let is_float = |operand: Operand| operand.ty(regs).is_float();
        let result = match *op {
            Op::Exact(op, ..) => self.binary(op, ty, args[0], args[1]),
            Op::Copy(_) => Some(args[0]),
            Op::Select(..) => Some(self.select(args[0], args[1], args[2])),
            Op::Builtin(builtin) => Some(self.function_of(&[], builtin_range(builtin, launch))),
            Op::Bitcast(_) => Some(self.wrapped(args[0], ty)),
            Op::Compare(op, a, _) if !is_float(a) => Some(self.compare(op, args[0], args[1])),
            _ if ty.is_float() => None,
            Op::Cast(a) if !is_float(a) => Some(self.wrapped(args[0], ty)),
            Op::Unary(op, a) if !is_float(a) => self.unary(op, ty, args[0]),
            Op::Binary(op, ..) if ty == Scalar::Bool => Some(self.logic(op, args[0], args[1])),
            Op::Binary(op, ..) => self.binary(op, ty, args[0], args[1]),
            _ => None,
        };
        let result = result.unwrap_or_else(|| self.function_of(args, ty.range()));
        self.results.insert(key, result);
        result
    }

    /// Reduces a number to a type, as `as` does.
    fn wrapped(&mut self, exact: Term, ty: Scalar) -> Term {
        let ((least, most), (low, high)) = (ty.range(), self[exact].range);
        if low == high {
            return self.constant(Const::new(ty, low as u64));
        }
        let modulus = most - least + 1;
        let [bottom, top] = [least, most].map(|end| self.number(end));
        let sides = [
            (self.less(top, exact), -modulus, high <= most + modulus),
            (self.less(exact, bottom), modulus, low >= least - modulus),
        ];
        let mut result = exact;
        for (is_outside, shift, wraps_once) in sides {
            if is_outside != Self::FALSE {
                let reduced = match wraps_once {
                    true => self.offset(exact, shift),
                    // An unsigned amount that is added to a signed number mostly wraps only once.
                    false if shift < 0 && least < 0 => {
                        let (once, other) =
                            (self.offset(exact, shift), self.function_of(&[exact], ty.range()));
                        let is_further = self.less(top, once);
                        self.select(is_further, other, once)
                    }
                    false => self.function_of(&[exact], ty.range()),
                };
                result = self.select(is_outside, reduced, result);
            }
        }
        self.narrow(result, ty.range());
        result
    }

    pub(super) fn compare(&mut self, op: Compare, a: Term, b: Term) -> Term {
        match op {
            Compare::Lt => self.less(a, b),
            Compare::Gt => self.less(b, a),
            Compare::Le => self.at_most(a, b),
            Compare::Ge => self.at_most(b, a),
            Compare::Eq => self.equal(a, b),
            Compare::Ne => {
                let equal = self.equal(a, b);
                self.not(equal)
            }
        }
    }

    fn unary(&mut self, op: Unary, ty: Scalar, a: Term) -> Option<Term> {
        let negated = self.scaled(a, -1);
        match op {
            Unary::Not if ty == Scalar::Bool => Some(self.not(a)),
            Unary::Not => Some(self.offset(negated, ty.range().0 + ty.range().1)),
            Unary::Neg => Some(self.wrapped(negated, ty)),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
                Some(self.function_of(&[a], (0, ty.bits().into())))
            }
            _ => None,
        }
    }

    fn logic(&mut self, op: Binary, a: Term, b: Term) -> Term {
        match op {
            Binary::And => self.and(a, b),
            Binary::Or => self.or(a, b),
            _ => {
                let opposite = self.not(b);
                self.select(a, opposite, b)
            }
        }
    }

    fn binary(&mut self, op: Binary, ty: Scalar, a: Term, b: Term) -> Option<Term> {
        if let (Some(a), Some(b)) = (self.as_number(a), self.as_number(b)) {
            let bits = op.meaning(ty, (a as u64 & ty.mask(), b as u64 & ty.mask()))?;
            return Some(self.constant(Const::new(ty, bits)));
        }
        let power = self.as_number(b).map(|amount| 1 << amount.rem_euclid(ty.bits().into()));
        let exact = match op {
            Binary::Add => self.sum(a, b),
            Binary::Sub => {
                let negated = self.scaled(b, -1);
                self.sum(a, negated)
            }
            Binary::Mul => self.product(a, b)?,
            Binary::Shl => {
                let factor = self.number(power?);
                self.product(a, factor)?
            }
            Binary::Shr => match power {
                Some(divisor) => self.floored(a, divisor),
                None => self.reduced(ty, [a, b], 1),
            },
            Binary::Div => self.quotient(ty, a, b)?,
            Binary::Rem => self.remainder(ty, a, b),
            Binary::And => self.masked(ty, a, b),
            Binary::Min | Binary::Max => self.extreme(op, a, b),
            _ => return None,
        };
        Some(self.wrapped(exact, ty))
    }

    fn product(&mut self, a: Term, b: Term) -> Option<Term> {
        let range = product_range(self[a].range, self[b].range)?;
        Some(match (self.as_number(a), self.as_number(b)) {
            (_, Some(factor)) => self.scaled(a, factor),
            (Some(factor), _) => self.scaled(b, factor),
            _ => self.function_of(&[a, b], range),
        })
    }

    fn extreme(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let (x, y, less) = (self[a].range, self[b].range, self.less(a, b));
        let (result, range) = match op {
            Binary::Min => (self.select(less, a, b), (x.0.min(y.0), x.1.min(y.1))),
            _ => (self.select(less, b, a), (x.0.max(y.0), x.1.max(y.1))),
        };
        self.narrow(result, range);
        result
    }

    /// Divides by a positive number, and rounds down.
    fn floored(&mut self, a: Term, divisor: i128) -> Term {
        let (least, most) = self[a].range;
        let quotient =
            self.function_of(&[a], (least.div_euclid(divisor), most.div_euclid(divisor)));
        let multiple = self.scaled(quotient, divisor);
        let next = self.offset(multiple, divisor);
        for axiom in [self.at_most(multiple, a), self.less(a, next)] {
            self.add_axiom(quotient, axiom);
        }
        quotient
    }

    fn quotient(&mut self, ty: Scalar, a: Term, b: Term) -> Option<Term> {
        match self[b].range {
            (divisor @ 1.., most) if divisor == most => {
                let (is_negative, negated) = (self.less(a, Self::FALSE), self.scaled(a, -1));
                let magnitude = self.floored(negated, divisor);
                let (below, above) = (self.scaled(magnitude, -1), self.floored(a, divisor));
                Some(self.select(is_negative, below, above))
            }
            (least @ 0.., _) => Some(self.reduced(ty, [a, b], least.clamp(1, 2))),
            _ => None,
        }
    }

    /// A result that lies between 0 and the first operand ÷ `divisor`, unless that is negative.
    fn reduced(&mut self, ty: Scalar, operands: [Term; 2], divisor: i128) -> Term {
        let range = match self[operands[0]].range {
            (0.., most) => (0, most / divisor),
            _ => ty.range(),
        };
        let result = self.function_of(&operands, range);
        self.bound_by(result, divisor, operands[0]);
        result
    }

    /// Notes that `0 ≤ unknown × factor ≤ limit`, unless `limit` is negative.
    fn bound_by(&mut self, unknown: Term, factor: i128, limit: Term) {
        let multiple = self.scaled(unknown, factor);
        let (above, below) = (self.at_most(Self::FALSE, unknown), self.at_most(multiple, limit));
        let (applies, between) = (self.at_most(Self::FALSE, limit), self.and(above, below));
        let axiom = self.implies(applies, between);
        self.add_axiom(unknown, axiom);
    }

    fn remainder(&mut self, ty: Scalar, a: Term, b: Term) -> Term {
        let result = self.reduced(ty, [a, b], 1);
        let (applies, below) = (self.less(Self::FALSE, b), self.less(result, b));
        let axiom = self.implies(applies, below);
        self.add_axiom(result, axiom);
        result
    }

    fn masked(&mut self, ty: Scalar, a: Term, b: Term) -> Term {
        let result = self.reduced(ty, [a, b], 1);
        self.bound_by(result, 1, b);
        if let (0.., most) = self[b].range {
            self.narrow(result, (0, most));
        }
        result
    }
}
