//! What a `match` reads of the place that it is given, and when.
//!
//! Reading more than Rust does would make the checker see races and undefined values that are not
//! there. Reading a place twice would cost a load.

use super::state::{Flow, Lowerer, Place, Pointer};
use crate::frontend::form::{Expr, Function, Mode, Node, Pat, Pattern, Ty, Var};

impl Lowerer {
    /// The place that `patterns` are matched against. A scalar or a tag that the first one needs
    /// is read here, so that all tests see one value.
    pub(super) fn scrutinee(&mut self, node: Node, patterns: &[Pat]) -> Flow<Place> {
        let mut modes = Vec::new();
        for &pattern in patterns {
            self.each_binding(pattern, &mut |_, mode| modes.push(mode));
        }
        let mut place = self.place(node, modes.contains(&Mode::RefMut))?;
        if modes.contains(&Mode::RefMut) && matches!(place, Place::Value(_)) {
            place = Place::Memory(self.address(place, true)?);
        }
        let is_borrowed = modes.contains(&Mode::Ref) || modes.contains(&Mode::RefMut);
        let function = self.function();
        let (Place::Memory(pointer), Some(&first)) = (&place, patterns.first()) else {
            return Ok(place);
        };
        let is_tested = is_tested(&function, first);
        let is_bound =
            patterns.len() == 1 && matches!(function.pattern(first).1, Pattern::Bind { .. });
        self.at(function.expr(node).0, |this| match &pointer.ty {
            ty if is_bound && !is_borrowed && !ty.needs_drop() => {
                this.read(place.clone()).map(Place::Value)
            }
            Ty::Scalar(..) if is_tested && !is_borrowed => {
                this.read(place.clone()).map(Place::Value)
            }
            Ty::Adt(_) if is_tested => {
                Ok(Place::Memory(Pointer { tag: this.tag(&place)?, ..pointer.clone() }))
            }
            _ => Ok(place.clone()),
        })
    }

    pub(super) fn binds_by_reference(&self, pattern: Pat) -> bool {
        let mut found = false;
        self.each_binding(pattern, &mut |_, mode| {
            found |= matches!(mode, Mode::Ref | Mode::RefMut)
        });
        found
    }

    /// Whether a guard reads each variable of its pattern whatever their values are, so that they
    /// can be read before it. Rust reads the others only for the body of the arm.
    pub(super) fn guard_reads_all(&self, pattern: Pat, guard: Node) -> bool {
        let function = &self.frame.function;
        self.variables(pattern).into_iter().all(|var| always_reads(function, guard, var))
    }
}

/// Whether the pattern starts by looking at the value.
fn is_tested(function: &Function, pat: Pat) -> bool {
    match function.pattern(pat).1 {
        Pattern::Wild | Pattern::Rest | Pattern::Bind { inner: None, .. } => false,
        Pattern::Bind { inner: Some(inner), .. } => is_tested(function, inner),
        Pattern::Or(cases) => {
            function[cases].first().is_some_and(|&case| is_tested(function, case))
        }
        _ => true,
    }
}

fn always_reads(function: &Function, node: Node, var: Var) -> bool {
    match function.expr(node).1 {
        Expr::Var(own) => own == var,
        Expr::Unary(_, first, _)
        | Expr::Cast(first, _)
        | Expr::And(first, _)
        | Expr::Or(first, _) => always_reads(function, first, var),
        Expr::Binary(_, left, right, _) | Expr::Compare(_, left, right, _) => {
            always_reads(function, left, var) || always_reads(function, right, var)
        }
        _ => false,
    }
}
