//! Does in 32 bits what the ranges show to fit them. Indices have 64, which a GPU emulates.

use rustc_hash::FxHashMap;

use crate::analysis::Definitions;
use crate::analysis::ranges::{Facts, Interval, walk_ranges};
use crate::assumptions::Assumptions;
use crate::ir::{
    Binary, Body, Builder, Inst, Kernel, Label, Op, Operand, Reg, Scalar, Stmt, Unary,
};

use Scalar::{I32, I64, U32, U64};

/// How one statement is narrowed.
enum Plan {
    /// It stays as it is.
    Wide,
    /// It is done on operands of this type. So is its result, unless that is no integer of 64 bits.
    In(Scalar),
    /// The same for `I32`, where the result cannot overflow.
    Exact(Binary, Operand),
    /// These of the values that a loop carries fit an `I32`.
    Carries(Vec<bool>),
    /// So do these of the values of a `Break`.
    Brings(Vec<bool>),
}

/// For SSA form. Each operation gets casts around it, most of which cancel in
/// [`simplify`](super::simplify). Signed arithmetic that cannot overflow becomes [`Op::Exact`], which
/// lets NVIDIA's compiler treat it as it does `int` indices. Nothing may move code afterwards.
pub fn narrow(kernel: &mut Kernel, assumptions: &Assumptions) {
    let (definitions, mut plans) = (Definitions::of(kernel), Vec::new());
    let mut results: FxHashMap<Label, Vec<bool>> = FxHashMap::default();
    walk_ranges(kernel, &definitions, assumptions, &mut |inst, facts| {
        let plan = plan(&inst.stmt, facts);
        if let (Stmt::Break(label, _), Plan::Brings(fit)) = (&inst.stmt, &plan) {
            let all = results.entry(*label).or_insert_with(|| fit.clone());
            all.iter_mut().zip(fit).for_each(|(all, own)| *all &= own);
        }
        plans.push(plan);
    });
    let body = std::mem::take(&mut kernel.body);
    kernel.body = Narrower { kernel, plans: plans.into_iter(), results }.body(body);
}

fn is_wide(ty: Scalar) -> bool {
    matches!(ty, I64 | U64)
}

/// Whether 64 bits are those of an `I32` with its sign extended.
fn fits(facts: &mut Facts<'_>, value: Operand) -> bool {
    is_wide(facts.ty(value)) && facts.range_as(value, I64).fits(I32)
}

/// The narrow type in which wide values have the same order and, if `exactly`, the same value.
fn common_type(facts: &mut Facts<'_>, values: &[Operand], exactly: bool) -> Option<Scalar> {
    let ty = facts.ty(values[0]);
    let ranges = values.iter().map(|&value| facts.range_as(value, I64));
    let range = is_wide(ty).then(|| ranges.reduce(Interval::hull))??;
    match (range.fits(I32), range.fits(U32)) {
        (true, true) => Some(I32),
        (true, false) if ty == I64 => Some(I32),
        // Extending the sign keeps the order of unsigned numbers too.
        (true, false) if !exactly => Some(U32),
        (false, true) => Some(U32),
        _ => None,
    }
}

fn plan(stmt: &Stmt, facts: &mut Facts<'_>) -> Plan {
    let plan = match *stmt {
        Stmt::Assign { dst, ref op } => plan_operation(dst.into(), op, facts),
        Stmt::Bounds { index, len, .. } if fits(facts, index) && fits(facts, len) => {
            Some(Plan::In(I32))
        }
        Stmt::Bounds { index, len, .. } => common_type(facts, &[index, len], true).map(Plan::In),
        Stmt::Loop { ref head, .. } => {
            Some(Plan::Carries(head.carried.iter().map(|it| fits(facts, it.reg.into())).collect()))
        }
        Stmt::Break(_, ref values) => {
            Some(Plan::Brings(values.iter().map(|&value| fits(facts, value)).collect()))
        }
        _ => None,
    };
    plan.unwrap_or(Plan::Wide)
}

fn plan_operation(result: Operand, op: &Op, facts: &mut Facts<'_>) -> Option<Plan> {
    use Binary::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
    let ty = facts.ty(result);
    let mut all_fit = |values: &[Operand]| values.iter().all(|&value| fits(facts, value));
    match *op {
        Op::Binary(op @ (Add | Sub | Mul), a, b) if all_fit(&[a, b, result]) => {
            Some(Plan::Exact(op, b))
        }
        Op::Binary(Shl, a, Operand::Const(amount)) if amount.bits < 31 && all_fit(&[a, result]) => {
            Some(Plan::Exact(Mul, Operand::constant(I32, 1 << amount.bits)))
        }
        Op::Binary(And | Or | Xor, a, b) | Op::Select(_, a, b) if all_fit(&[a, b]) => {
            Some(Plan::In(I32))
        }
        Op::Unary(Unary::Not | Unary::Neg, a) if all_fit(&[a, result]) => Some(Plan::In(I32)),
        _ if ty == I32 => plan_signed(op, facts),
        Op::Binary(Shl, a, b) => {
            (all_fit(&[a, result]) && facts.range_as(b, U64).high < 32).then_some(Plan::In(I32))
        }
        Op::Binary(Shr, a, b) if is_wide(ty) && facts.range_as(b, U64).high < 32 => {
            common_type(facts, &[a], true).map(Plan::In)
        }
        Op::Binary(Min | Max, a, b) => common_type(facts, &[a, b], true).map(Plan::In),
        Op::Binary(Div | Rem, a, b) if is_wide(ty) => {
            let range = facts.range(a).hull(facts.range(b));
            // The quotient of the least `I32` could overflow.
            let is_signed = range.fits(I32) && range.low > i32::MIN.into();
            (range.fits(U32).then_some(U32).or(is_signed.then_some(I32))).map(Plan::In)
        }
        Op::Compare(_, a, b) if facts.ty(a).is_integer() => {
            common_type(facts, &[a, b], false).map(Plan::In)
        }
        Op::Cast(a) if ty.is_float() && facts.ty(a).is_integer() => {
            common_type(facts, &[a], true).map(Plan::In)
        }
        _ => None,
    }
}

/// What the user did in `i32` itself.
fn plan_signed(op: &Op, facts: &mut Facts<'_>) -> Option<Plan> {
    let &Op::Binary(op, a, b) = op else { return None };
    let (x, y) = (facts.range(a), facts.range(b));
    let exact = match op {
        Binary::Add => x + y,
        Binary::Sub => facts.difference(a, b),
        Binary::Mul => x * y,
        Binary::Div | Binary::Rem if x.low >= 0 && y.low >= 0 => return Some(Plan::In(U32)),
        _ => return None,
    };
    exact.fits(I32).then_some(Plan::Exact(op, b))
}

struct Narrower<'a> {
    kernel: &'a mut Kernel,
    /// One for each statement, in program order.
    plans: std::vec::IntoIter<Plan>,
    /// For each block, which of its results fit an `I32`.
    results: FxHashMap<Label, Vec<bool>>,
}

/// The narrow register that takes over from a wide one, with its name.
fn narrow_reg(builder: &mut Builder<'_>, wide: Reg, ty: Scalar) -> Reg {
    let narrow = builder.reg(ty);
    builder.regs[narrow.index()].name = builder.regs[wide.index()].name.take();
    narrow
}

impl Narrower<'_> {
    fn body(&mut self, body: Body) -> Body {
        let mut out = Body::with_capacity(body.len());
        for Inst { site, mut stmt } in body {
            let plan = self.plans.next().unwrap_or(Plan::Wide);
            stmt.bodies_mut().for_each(|inner| *inner = self.body(std::mem::take(inner)));
            let builder = &mut Builder { regs: &mut self.kernel.regs, body: &mut out, site };
            // Wide registers that get their value from a narrow one after the statement.
            let mut widened = Vec::new();
            match (plan, &mut stmt) {
                (Plan::Exact(exact, b), Stmt::Assign { dst, op }) => {
                    if let Op::Binary(_, a, _) = *op {
                        *op = Op::Exact(exact, builder.cast(a, I32), builder.cast(b, I32));
                        widened.push((dst, I32));
                    }
                }
                (Plan::In(ty), Stmt::Assign { dst, op }) => {
                    op.operands_mut(|operand| {
                        if builder.ty(*operand).is_integer() {
                            *operand = builder.cast(*operand, ty);
                        }
                    });
                    widened.extend(builder.ty((*dst).into()).is_integer().then_some((dst, ty)));
                }
                (Plan::In(ty), check) => check.operands_mut(|operand| {
                    let narrow = builder.cast(*operand, ty);
                    *operand = builder.cast(narrow, U64);
                }),
                (Plan::Brings(_), Stmt::Break(label, values)) => {
                    let narrow = values.iter_mut().zip(&self.results[label]).filter(|it| *it.1);
                    narrow.for_each(|(value, _)| *value = builder.cast(*value, I32));
                }
                (_, Stmt::Block { label, results, .. }) => {
                    let fit = self.results.get(label).into_iter().flatten();
                    widened.extend(
                        results.iter_mut().zip(fit).filter(|it| *it.1).map(|it| (it.0, I32)),
                    );
                }
                (Plan::Carries(fit), Stmt::Loop { head, body, .. }) => {
                    let mut start = Body::new();
                    for (carried, _) in head.carried.iter_mut().zip(fit).filter(|it| it.1) {
                        let (wide, narrow) = (carried.reg, narrow_reg(builder, carried.reg, I32));
                        let regs = &mut *builder.regs;
                        Builder { regs, body: &mut start, site }
                            .assign(wide, Op::Cast(narrow.into()));
                        carried.next = Builder { regs, body, site }.cast(carried.next, I32);
                        (carried.reg, carried.first) = (narrow, builder.cast(carried.first, I32));
                    }
                    body.splice(..0, start);
                }
                _ => {}
            }
            let mut casts = Vec::new();
            for (dst, ty) in widened {
                let narrow = narrow_reg(builder, *dst, ty);
                casts.push((std::mem::replace(dst, narrow), narrow));
            }
            builder.push(stmt);
            casts.into_iter().for_each(|(wide, it)| builder.assign(wide, Op::Cast(it.into())));
        }
        out
    }
}
