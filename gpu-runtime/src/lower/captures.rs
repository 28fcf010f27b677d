//! What a closure captures.

use super::place::has_array;
use super::state::{Binding, Flow, Lowerer, Place, Val};
use crate::form::{Capture, Closure, Expr, Function, Kind, Mark, Mode, Node, Pat, Ty, Var};

impl Lowerer {
    /// A closure is a struct of what it captures: addresses, or with `move` copies.
    pub(super) fn closure(&mut self, node: Node, mark: Mark, moves: bool) -> Flow<Val> {
        let (mut captures, mut fields, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for var in self.frame.function.free_variables(mark, node) {
            let by_reference = match self.binding(var).clone() {
                Binding::Shared(_) => true,
                Binding::Place(Place::Memory(at)) => {
                    !moves && !self.needs_copy(var, &at.ty, mark, node)
                }
                Binding::Place(Place::Value(_)) => false,
                Binding::Unbound | Binding::Pending(_) => continue,
            };
            let place = self.variable(var)?;
            let value = if by_reference { self.borrow(place, true)? } else { self.read(place)? };
            captures.push(Capture { var, by_reference });
            fields.push((self.frame.function.vars[var.0].0.into(), value.ty));
            parts.extend(value.parts);
        }
        let closure = Closure { function: self.frame.index, node, captures };
        Ok(Val { ty: Ty::anonymous(Kind::Closure(closure), fields), parts })
    }

    /// Without `move`, Rust still captures only what a reference points at, and moves in what the
    /// closure consumes. The variable may then get a new value, which the closure must not see.
    fn needs_copy(&mut self, var: Var, ty: &Ty, mark: Mark, closure: Node) -> bool {
        let can_be_released = ty.has_reference() || (ty.adt().is_some() && !has_array(ty));
        let function = self.function();
        let [before, inside, after] = function.around(mark, closure);
        let mut changes =
            |nodes: &[(u64, Expr)]| nodes.iter().any(|&(_, expr)| self.may_change(expr, var, ty));
        can_be_released && !changes(inside) && (changes(before) || changes(after))
    }

    /// Whether `expr` itself may write the variable, rather than what it points at.
    fn may_change(&mut self, expr: Expr, var: Var, ty: &Ty) -> bool {
        let (function, depth) = (self.function(), ty.peeled().0);
        let is_own = |place| root(&function, place, depth == 0) == Some(var);
        match expr {
            Expr::Assign(place, _) | Expr::Update(_, place, ..) | Expr::Borrow(place, true) => {
                is_own(place)
            }
            Expr::Call(callee, _) => depth == 0 && is_own(callee),
            Expr::Method { receiver, callee, .. } if is_own(receiver) => {
                self.input_type(callee, 0).is_none_or(|wanted| {
                    matches!(wanted, Ty::Ref(_, true)) && wanted.peeled().0 > depth
                })
            }
            Expr::Let { pattern, init: Some(place), .. } | Expr::Is(place, pattern) => {
                is_own(place) && self.borrows_mutably(pattern)
            }
            Expr::Match(place, arms) => {
                is_own(place) && function[arms].iter().any(|arm| self.borrows_mutably(arm.pattern))
            }
            _ => false,
        }
    }

    fn borrows_mutably(&self, pattern: Pat) -> bool {
        let mut found = false;
        self.each_binding(pattern, &mut |_, mode| found |= mode == Mode::RefMut);
        found
    }
}

/// The variable that a place is, or `with_parts` is a field or an element of.
fn root(function: &Function, place: Node, with_parts: bool) -> Option<Var> {
    match function.expr(place).1 {
        Expr::Var(var) => Some(var),
        Expr::Field(base, _) if with_parts => root(function, base, true),
        Expr::Index(indexing) if with_parts => root(function, indexing.base, true),
        _ => None,
    }
}
