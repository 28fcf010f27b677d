//! Finds the cheapest form of each pure operation: a scalar, a line, or lanes.

use super::Emitter;
use super::value::{Form, Guess, Hint, Line, Val, is_wide};
use crate::ir::{Binary, Op, Operand, ParamKind, Reg, Scalar, Unary};
use crate::native::lir::{Half, Int, Known, Logic, Width};
use crate::native::services::Computation;

impl Emitter<'_> {
    pub fn operand(&self, operand: Operand) -> Val {
        let reg = match operand {
            Operand::Const(value) => return self.constant(value.ty, value.bits),
            Operand::Reg(reg) => reg,
        };
        let val = if let Some(val) = self.state.env.get(&reg) {
            val.clone()
        } else if let Some(op) = self.plan.rematerialised.get(&reg) {
            self.evaluate(op, self.ty(reg))
        } else if let Some(&cell) = self.cells.get(&reg) {
            self.parameter(reg, cell)
        } else {
            self.constant(self.ty(reg), 0)
        };
        val.fitting(self.plan.kernel.regs[reg.index()].fit)
    }

    pub fn operands(&self, operands: &[Operand]) -> Vec<Val> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn parameter(&self, reg: Reg, cell: usize) -> Val {
        let (ty, value) = (self.ty(reg), self.b.input(cell));
        let mut params = self.plan.kernel.params.iter();
        let len = params.find_map(|param| match param.kind {
            ParamKind::Buffer { len, region, .. } if len == reg => Some(region),
            _ => None,
        });
        let known = match len.map(|region| self.plan.kernel.region(region).element.size()) {
            Some(size @ 1..) => Known::between(0, self.target.len_limit() / size as i64),
            _ => Known::of(ty),
        };
        self.b.assume(value, known);
        Val::uniform(ty, value)
    }

    pub fn evaluate(&self, op: &Op, ty: Scalar) -> Val {
        let val = |operand: &Operand| self.operand(*operand);
        match op {
            Op::Copy(a) => val(a),
            Op::Builtin(builtin) => self.builtin(*builtin),
            Op::Unary(op, a) => self.unary(*op, &val(a)),
            Op::Binary(op, a, b) | Op::Exact(op, a, b) => self.binary(*op, &val(a), &val(b)),
            Op::Compare(op, a, b) => self.compare(*op, &val(a), &val(b)),
            Op::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(val);
                self.settle(self.mul_add([&a, &b, &c]), &[&a, &b, &c])
            }
            Op::Select(cond, a, b) => self.select(&val(cond), &val(a), &val(b)),
            Op::Cast(a) => self.cast(&val(a), ty),
            Op::Bitcast(a) => match val(a).as_uniform() {
                Some(bits) => Val::uniform(ty, bits),
                None => self.of_planes(ty, &self.planes(&val(a))),
            },
            Op::Call(..) => unreachable!("routines are inlined"),
        }
    }

    /// Makes a scalar of what was computed in lanes from uniform operands.
    pub fn settle(&self, val: Val, operands: &[&Val]) -> Val {
        let b = self.b;
        let uniform = operands.iter().all(|operand| operand.as_uniform().is_some());
        let (Form::Lanes(vectors), true) = (&val.form, uniform) else { return val };
        let word = |vector| b.first(Width::Single, vector);
        let scalar = match val.ty {
            Scalar::Bool => {
                let flag = b.not(b.equals(b.mask_to_bits(vectors[0]), 0));
                self.flags.borrow_mut().insert(flag, vectors[0]);
                flag
            }
            Scalar::F32 | Scalar::F64 => b.first(Width::of(val.ty), vectors[0]),
            Scalar::I64 | Scalar::U64 => {
                b.or(word(vectors[0]), b.scale(word(vectors[self.parts().len()]), 1 << 32))
            }
            ty => b.extend(ty, word(vectors[0])),
        };
        Val::uniform(val.ty, scalar)
    }

    /// The guessed line if it surely holds; else the `general` value, with the guess as its hint.
    pub fn guessed(&self, ty: Scalar, guess: Option<Guess>, general: impl FnOnce() -> Val) -> Val {
        let Some(guess) = guess else { return general() };
        match self.b.decided(guess.holds) {
            Some(true) => Val::line(ty, guess.line),
            Some(false) => general(),
            None => Val { hint: Hint::Guess(guess), ..general() },
        }
    }

    fn unary(&self, op: Unary, a: &Val) -> Val {
        let result = match op {
            Unary::Not => self.binary(Binary::Xor, a, &self.constant(a.ty, u64::MAX)),
            Unary::Neg if a.ty.is_integer() => self.binary(Binary::Sub, &self.constant(a.ty, 0), a),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros | Unary::ReverseBits => {
                self.bit_operation(op, a)
            }
            _ => self.float_unary(op, a),
        };
        self.settle(result, &[a])
    }

    pub fn binary(&self, op: Binary, a: &Val, b: &Val) -> Val {
        let ty = a.ty;
        if ty == Scalar::Bool {
            return self.logic(op, a, b);
        }
        if ty.is_float() {
            return self.settle(self.float_binary(op, a, b), &[a, b]);
        }
        if op.adds_halves() {
            return self.compute(Computation::Binary(op), &[a, b], ty);
        }
        let power =
            self.as_constant(b).filter(|&k| (k as u64).is_power_of_two() && !ty.is_signed());
        match (op, power) {
            (Binary::Div, Some(k)) => {
                self.binary(Binary::Shr, a, &self.constant(ty, k.trailing_zeros().into()))
            }
            (Binary::Rem, Some(k)) => self.binary(Binary::And, a, &self.constant(ty, k as u64 - 1)),
            _ => {
                let guesses = self.guess(a).zip(self.guess(b));
                let guess = guesses.and_then(|(a, b)| self.on_lines(op, ty, a, b));
                self.guessed(ty, guess, || self.settle(self.integer_lanes(op, a, b), &[a, b]))
            }
        }
    }

    /// `And`, `Or` or `Xor` of truth values.
    pub fn logic(&self, op: Binary, x: &Val, y: &Val) -> Val {
        let b = self.b;
        let (int, logic) = match op {
            Binary::And => (Int::And, Logic::And),
            Binary::Or => (Int::Or, Logic::Or),
            _ => (Int::Xor, Logic::Xor),
        };
        if let (Some(x), Some(y)) = (x.as_uniform(), y.as_uniform()) {
            return Val::uniform(Scalar::Bool, b.int(int, x, y));
        }
        let ([all_x, none_x], [all_y, none_y]) = (self.agreement(x), self.agreement(y));
        let either = |[p, q, r, s]: [_; 4]| b.or(b.and(p, q), b.and(r, s));
        let agreement = match logic {
            Logic::And => [b.and(all_x, all_y), b.or(none_x, none_y)],
            Logic::Or => [b.or(all_x, all_y), b.and(none_x, none_y)],
            Logic::Xor => {
                [either([all_x, none_y, none_x, all_y]), either([all_x, all_y, none_x, none_y])]
            }
        };
        // A hint from one side only may settle the result, but will not mostly hold.
        let hinted = |val: &Val| val.as_uniform().is_some() || val.hint != Hint::None;
        let kept = |flag| (hinted(x) && hinted(y) || b.decided(flag).is_some()).then_some(flag);
        self.agreed(agreement.map(|flag| kept(flag).unwrap_or(b.constant(0))), || {
            let masks = self.vectors(x).into_iter().zip(self.vectors(y));
            masks.map(|(x, y)| b.logic(logic, x, y)).collect()
        })
    }

    pub fn select(&self, cond: &Val, x: &Val, y: &Val) -> Val {
        let (b, ty) = (self.b, x.ty);
        let [all, none] = self.agreement(cond);
        match (b.decided(all), b.decided(none), cond.as_uniform(), &x.form, &y.form) {
            (Some(true), ..) => return x.clone(),
            (_, Some(true), ..) => return y.clone(),
            // Floats stay in vectors, if their condition was in one.
            (.., Some(flag), _, _) if ty.is_float() && self.mask_of(flag).is_some() => {}
            (.., Some(cond), Form::Line(x), Form::Line(y)) if x.stride == y.stride => {
                return Val::line(ty, Line { base: b.pick(cond, x.base, y.base), ..*x });
            }
            _ => {}
        }
        if ty == Scalar::Bool {
            let opposite = self.unary(Unary::Not, cond);
            return match (self.as_constant(x), self.as_constant(y)) {
                (Some(1), _) => self.logic(Binary::Or, cond, y),
                (_, Some(1)) => self.logic(Binary::Or, &opposite, x),
                (Some(0), _) => self.logic(Binary::And, &opposite, y),
                (_, Some(0)) => self.logic(Binary::And, cond, x),
                _ => {
                    let first = self.logic(Binary::And, cond, x);
                    self.logic(Binary::Or, &first, &self.logic(Binary::And, &opposite, y))
                }
            };
        }
        // At an edge an index is replaced; mostly, the one that follows the lanes is taken.
        let along = |val, when| {
            let guess = self.guess(val).filter(|guess| guess.line.stride != 0)?;
            Some(Guess { holds: b.and(when, guess.holds), ..guess })
        };
        let selected = self.guessed(ty, along(x, all).or_else(|| along(y, none)), || {
            let masks = self.vectors(cond);
            let (masks, width) = match ty {
                Scalar::F64 => {
                    let halves = |mask| Half::BOTH.map(|half| b.split_mask(half, mask));
                    (masks.into_iter().flat_map(halves).collect(), Width::Double)
                }
                _ => (masks.repeat(1 + usize::from(is_wide(ty))), Width::Single),
            };
            let sides = self.vectors(x).into_iter().zip(self.vectors(y));
            Val::lanes(ty, masks.into_iter().zip(sides).map(|(m, (x, y))| b.select(width, m, x, y)))
        });
        self.settle(selected, &[cond, x, y])
    }
}
