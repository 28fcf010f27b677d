//! Adds and multiplies 8-bit and 16-bit integers in 32 bits, as GPUs and the native engine's lanes do
//! anyway. The low bits of such a result depend on no higher ones, so a chain of them wraps only once.

use rustc_hash::FxHashMap;

use crate::analysis::Definitions;
use crate::ir::{
    Binary, Body, Builder, Head, Inst, Kernel, Op, Operand, Reg, RegInfo, Scalar, Stmt,
};

/// For SSA form. It hides counters of such types, so it comes after the passes that look for them.
pub fn widen(kernel: &mut Kernel) {
    let definitions = Definitions::of(kernel);
    let Kernel { regs, body, .. } = kernel;
    Widener { definitions, words: FxHashMap::default() }.body(regs, body);
}

struct Widener {
    definitions: Definitions,
    /// For a short integer, a `U32` that has its bits and any others above them.
    words: FxHashMap<Reg, Operand>,
}

fn is_short(builder: &Builder<'_>, value: impl Into<Operand>) -> bool {
    let ty = builder.ty(value.into());
    ty.is_integer() && ty.bits() < 32
}

fn wraps(op: Binary) -> bool {
    matches!(op, Binary::Add | Binary::Sub | Binary::Mul)
}

impl Widener {
    fn word(&self, builder: &mut Builder<'_>, value: Operand) -> Operand {
        let known = value.as_reg().and_then(|reg| self.words.get(&reg));
        known.copied().unwrap_or_else(|| builder.cast(value, Scalar::U32))
    }

    /// Gives a short register's place to a new word, and the statement that assigns it from that.
    fn replace(&mut self, builder: &mut Builder<'_>, reg: &mut Reg) -> Inst {
        let word = builder.reg(Scalar::U32);
        let short = std::mem::replace(reg, word);
        builder.regs[word.index()].name = builder.regs[short.index()].name.take();
        self.words.insert(short, word.into());
        Inst { site: builder.site, stmt: Stmt::Assign { dst: short, op: Op::Cast(word.into()) } }
    }

    fn body(&mut self, regs: &mut Vec<RegInfo>, body: &mut Body) {
        for Inst { site, mut stmt } in std::mem::take(body) {
            let (builder, mut after) = (&mut Builder { regs, body, site }, Body::new());
            match &mut stmt {
                Stmt::Assign { dst, op } if is_short(builder, *dst) => {
                    self.assign(builder, *dst, op)
                }
                Stmt::Break(_, values) => {
                    for value in values {
                        if is_short(builder, *value) {
                            *value = self.word(builder, *value);
                        }
                    }
                }
                Stmt::Block { results, body: inner, .. } => {
                    self.body(builder.regs, inner);
                    for result in results {
                        if is_short(builder, *result) {
                            after.push(self.replace(builder, result));
                        }
                    }
                }
                Stmt::Loop { head, body: inner, .. } => self.repeat(builder, head, inner),
                other => other.bodies_mut().for_each(|inner| self.body(builder.regs, inner)),
            }
            builder.push(stmt);
            body.append(&mut after);
        }
    }

    fn assign(&mut self, builder: &mut Builder<'_>, dst: Reg, op: &mut Op) {
        let word = match *op {
            Op::Binary(op, a, b) if wraps(op) => {
                let (a, b) = (self.word(builder, a), self.word(builder, b));
                builder.binary(op, a, b)
            }
            Op::Cast(a) if builder.ty(a).is_integer() && !is_short(builder, a) => {
                builder.cast(a, Scalar::U32)
            }
            _ => return,
        };
        self.words.insert(dst, word);
        *op = Op::Cast(word);
    }

    fn repeat(&mut self, builder: &mut Builder<'_>, head: &mut Head, body: &mut Body) {
        let (mut start, mut widened) = (Body::new(), Vec::new());
        for carried in &mut head.carried {
            let next = self.definitions.op(carried.next);
            let may_wrap = next.is_none_or(|op| matches!(*op, Op::Binary(op, ..) if wraps(op)));
            if may_wrap && is_short(builder, carried.reg) {
                carried.first = self.word(builder, carried.first);
                start.push(self.replace(builder, &mut carried.reg));
                widened.push(&mut carried.next);
            }
        }
        self.body(builder.regs, body);
        body.splice(..0, start);
        let end = &mut Builder { regs: builder.regs, body, site: builder.site };
        widened.into_iter().for_each(|next| *next = self.word(end, *next));
    }
}
