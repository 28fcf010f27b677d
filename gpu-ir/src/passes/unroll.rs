//! Unrolls the loops that have `#[unroll]`, where constants say how often they go round.

use rustc_hash::FxHashMap;

use super::renaming::Renaming;
use crate::analysis::Guard;
use crate::ir::{
    Body, Effects, Head, Inst, Kernel, Operand, Reg, SiteId, Stmt, contains, fold, size,
};

/// `#[unroll]` is a hint, and a longer loop stays one.
const LONGEST: usize = 1024;
/// Bounds the time and memory that unrolling and inlining can take.
pub const MOST_STATEMENTS: usize = 1_000_000;

/// Unrolling the loop at this site would make the kernel too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLong(pub SiteId);

/// Unrolls only the outermost of nested loops, since that may tell how long the others are; but
/// the innermost if they do nothing. The copies are left for [`simplify`](super::simplify) to fold.
/// Gives how many loops are gone.
///
/// # Errors
///
/// If the kernel would get more than `most` statements. It is then only partly unrolled.
pub fn unroll(kernel: &mut Kernel, most: usize) -> Result<usize, TooLong> {
    let mut body = std::mem::take(&mut kernel.body);
    let mut unroller = Unroller { size: size(&body), most, count: 0, kernel };
    let outcome = unroller.body(&mut body).map(|()| unroller.count);
    kernel.body = body;
    outcome
}

/// How often a loop in SSA form goes round, if constants say so and it is short enough to unroll.
pub fn trip_count(kernel: &Kernel, head: &Head, body: &[Inst]) -> Option<usize> {
    course(kernel, head, body).map(|(whole, _)| whole)
}

/// The number of whole iterations, and the position of the guard that ends the next one.
fn course(kernel: &Kernel, head: &Head, body: &[Inst]) -> Option<(usize, usize)> {
    let mut values: Vec<_> =
        head.carried.iter().map(|it| it.first.as_bits().and(Some(it.first))).collect();
    for iteration in 0..=LONGEST {
        let carried = head.carried.iter().zip(&values);
        let mut known: FxHashMap<Reg, Operand> =
            carried.filter_map(|(it, value)| Some((it.reg, (*value)?))).collect();
        let constant = |known: &FxHashMap<Reg, Operand>, value: Operand| {
            value.as_reg().map_or(Some(value), |reg| known.get(&reg).copied())
        };
        let mut is_decided = false;
        for (position, inst) in body.iter().enumerate() {
            if let Stmt::Assign { dst, op } = &inst.stmt {
                let mut op = op.clone();
                op.operands_mut(|it| *it = constant(&known, *it).unwrap_or(*it));
                let value = fold(&kernel.regs, kernel.ty(*dst), &op);
                known.extend(value.filter(|it| it.as_bits().is_some()).map(|it| (*dst, it)));
            } else if let Some(guard) = Guard::of(&inst.stmt)
                && let Some(cond) = constant(&known, guard.cond)
            {
                if cond == Operand::bool(guard.leaves_if) {
                    return Some((iteration, position));
                }
                is_decided = true;
            }
        }
        if !is_decided {
            break;
        }
        values = head.carried.iter().map(|it| constant(&known, it.next)).collect();
    }
    None
}

struct Unroller<'a> {
    kernel: &'a mut Kernel,
    size: usize,
    most: usize,
    count: usize,
}

impl Unroller<'_> {
    fn body(&mut self, body: &mut Body) -> Result<(), TooLong> {
        let mut unrolled = None;
        for Inst { site, stmt } in body.iter_mut() {
            let count = self.count;
            let is_idle = matches!(stmt, Stmt::Loop { body, .. } if self.is_idle(body));
            if is_idle {
                stmt.bodies_mut().try_for_each(|inner| self.body(inner))?;
            }
            if let Stmt::Loop { head: head @ Head { unroll: true, .. }, body: inner, .. } = stmt
                && self.count == count
                && let Some(course) = course(self.kernel, head, inner)
            {
                self.size += course.0 * size(inner);
                if self.size > self.most {
                    return Err(TooLong(*site));
                }
                unrolled = Some(self.copies(head, inner, course));
            } else if !is_idle {
                stmt.bodies_mut().try_for_each(|inner| self.body(inner))?;
            }
        }
        if let Some(copies) = unrolled {
            self.count += 1;
            body.pop();
            body.extend(copies);
        }
        Ok(())
    }

    /// Whether a body only counts. Its loops then vanish as they are unrolled.
    fn is_idle(&self, body: &[Inst]) -> bool {
        let brings_values = |stmt: &Stmt| matches!(stmt, Stmt::Break(_, it) if !it.is_empty());
        Effects::of(body, &self.kernel.regs).at_most(Effects::BRANCHES | Effects::REPEATS)
            && !contains(body, &brings_values)
    }

    fn copies(&mut self, head: &Head, body: &[Inst], (whole, last): (usize, usize)) -> Body {
        let (mut out, mut values) =
            (Body::new(), Vec::from_iter(head.carried.iter().map(|it| it.first)));
        for iteration in 0..=whole {
            let mut renaming: Renaming = head.carried.iter().map(|it| it.reg).zip(values).collect();
            let part = if iteration < whole { body } else { &body[..=last] };
            out.extend(renaming.copy(self.kernel, part));
            values = head.carried.iter().map(|it| renaming.get(it.next)).collect();
        }
        // The last guard is known to leave.
        if let Some(Inst { stmt: Stmt::If { then, otherwise, .. }, .. }) = out.pop() {
            out.extend(then.into_iter().chain(otherwise));
        }
        out
    }
}
