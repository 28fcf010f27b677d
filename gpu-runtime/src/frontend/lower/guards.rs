//! Match guards. Rust runs one for each way in which the alternatives of its pattern match, until
//! it holds, and a guard with an effect can tell.

use std::mem::discriminant;

use super::control::Pending;
use super::pattern::rest_position;
use super::state::{Flow, Lowerer, Place};
use crate::frontend::form::{Arm, Bound, Expr, Function, Pat, Pattern};
use crate::ir::{Binary, Compare, Operand, Scalar};

/// The code has a copy of the guard for each way.
const MOST_WAYS: usize = 256;

impl Lowerer {
    pub(super) fn arm_condition(&mut self, arm: &Arm, place: &Place) -> Flow<(Operand, Pending)> {
        let Some(guard) = arm.guard else {
            return Ok((self.test(arm.pattern, place)?, Some((arm.pattern, place.clone()))));
        };
        let most = most_ways(&self.frame.function, arm.pattern);
        if most > MOST_WAYS {
            let what = format!("a guard's pattern may match in more than {MOST_WAYS} ways");
            return self.unsupported(&what, "write alternatives that exclude each other");
        }
        let binds_first =
            most == 1 && !place.ty().needs_drop() && self.guard_reads_all(arm.pattern, guard);
        let passes = |this: &mut Self| {
            if binds_first {
                this.bind(arm.pattern, place.clone())?;
            } else {
                this.bind_for_guard(arm.pattern, place.clone())?;
            }
            this.step_before(guard);
            this.operand(guard).inspect(|&holds| this.step_condition(guard, holds))
        };
        let mut cond = Operand::bool(false);
        for matches in self.each_way(arm.pattern, place, most)? {
            cond = self.short_circuit(Binary::Or, cond, |this| {
                this.short_circuit(Binary::And, matches, passes)
            })?;
        }
        Ok((cond, (!binds_first).then(|| (arm.pattern, place.clone()))))
    }

    /// Whether the pattern matches in one way, in a second too, and so on.
    fn each_way(&mut self, pat: Pat, place: &Place, most: usize) -> Flow<Vec<Operand>> {
        if most == 1 {
            return Ok(vec![self.test(pat, place)?]);
        }
        let ways = self.ways(pat, place)?;
        let counts = (0..most).map(|count| Operand::constant(Scalar::U32, count as u64));
        Ok(counts.map(|count| self.ir.compare(Compare::Gt, ways, count)).collect())
    }

    fn ways(&mut self, pat: Pat, place: &Place) -> Flow<Operand> {
        let function = self.function();
        let [zero, one] = [0, 1].map(|count| Operand::constant(Scalar::U32, count));
        match function.pattern(pat).1 {
            _ if most_ways(&function, pat) == 1 => {
                let matches = self.test(pat, place)?;
                Ok(self.ir.cast(matches, Scalar::U32))
            }
            Pattern::Bind { inner: Some(inner), .. } => self.ways(inner, place),
            Pattern::Deref(inner) => {
                let target = self.follow(place.clone())?;
                self.ways(inner, &target)
            }
            Pattern::Or(cases) => function[cases].iter().try_fold(zero, |sum, &case| {
                let ways = self.ways(case, place)?;
                Ok(self.ir.binary(Binary::Add, sum, ways))
            }),
            pattern => {
                let (matches, product) = (self.test(pat, place)?, self.ir.reg(Scalar::U32));
                self.ir.copy(product, zero);
                self.when(matches, |this| {
                    let (place, mut so_far) = (this.peel(place.clone())?, one);
                    for (item, part) in this.parts(pattern, place, false)? {
                        let ways = this.ways(item, &part)?;
                        so_far = this.ir.binary(Binary::Mul, so_far, ways);
                    }
                    this.ir.copy(product, so_far);
                    Ok(())
                })?;
                Ok(product.into())
            }
        }
    }
}

fn most_ways(function: &Function, pat: Pat) -> usize {
    match function.pattern(pat).1 {
        Pattern::Bind { inner: Some(inner), .. } | Pattern::Deref(inner) => {
            most_ways(function, inner)
        }
        Pattern::Tuple(_, items)
        | Pattern::Struct { fields: items, .. }
        | Pattern::Slice(items) => {
            function[items].iter().map(|&it| most_ways(function, it)).fold(1, usize::saturating_mul)
        }
        Pattern::Or(cases) => {
            let cases = &function[cases];
            let each = cases.iter().map(|&case| most_ways(function, case));
            let are_disjoint = cases.iter().enumerate().all(|(at, &case)| {
                cases[..at].iter().all(|&earlier| excludes(function, earlier, case))
            });
            if are_disjoint {
                each.fold(1, usize::max)
            } else {
                each.fold(0, usize::saturating_add)
            }
        }
        _ => 1,
    }
}

/// Whether it is plain that no value matches both.
fn excludes(function: &Function, a: Pat, b: Pat) -> bool {
    let constant = |node| match function.expr(node).1 {
        Expr::Constant(index) => Some(&function.constants[index].1),
        _ => None,
    };
    match (function.pattern(a).1, function.pattern(b).1) {
        (Pattern::Equal(Bound::Constant(a)), Pattern::Equal(Bound::Constant(b))) => {
            constant(a) != constant(b)
        }
        (Pattern::Tuple(one, a), Pattern::Tuple(other, b)) if one == other => {
            let (a, b) = (&function[a], &function[b]);
            rest_position(function, a).or(rest_position(function, b)).is_none()
                && a.iter().zip(b).any(|(&a, &b)| excludes(function, a, b))
        }
        (
            Pattern::Tuple(one, _) | Pattern::Struct { variant: one, .. },
            Pattern::Tuple(other, _) | Pattern::Struct { variant: other, .. },
        ) => one != other && discriminant(&one) == discriminant(&other),
        (a, b) => integers(a).zip(integers(b)).is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0),
    }
}

/// The least and the greatest integer that a literal or a range of literals matches.
fn integers(pattern: Pattern) -> Option<(i128, i128)> {
    let integer = |bound, open| match bound {
        Some(Bound::Integer(integer)) => Some(integer),
        Some(_) => None,
        None => Some(open),
    };
    match pattern {
        Pattern::Equal(Bound::Integer(integer)) => Some((integer, integer)),
        Pattern::Range { start, end, inclusive } => {
            Some((integer(start, i128::MIN)?, integer(end, i128::MAX)? - i128::from(!inclusive)))
        }
        _ => None,
    }
}
