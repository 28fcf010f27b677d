//! What a closure captures.
//!
//! A closure is a struct of its captures. As in Rust, those are the places that it uses, such as
//! `*cursor.out`, and not their variables, which may get new values while the closure lives.

use super::place::project;
use super::state::{Binding, Flow, Frame, Lowerer, Place, Val};
use super::uses::{Usage, Use};
use crate::frontend::form::{
    Capture, Closure, Copying, Expr, Function, Kind, Mark, Node, Step, Ty, Var,
};

impl Lowerer {
    pub(super) fn closure(&mut self, node: Node, mark: Mark, moves: bool) -> Flow<Val> {
        let (mut captures, mut fields, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for var in self.frame.function.free_variables(mark, node) {
            let (whole, is_shared) = match self.binding(var).clone() {
                Binding::Place(place) => (place, false),
                Binding::Shared(place) => (place, true),
                Binding::Unbound | Binding::Pending(_) => continue,
            };
            let paths = match &whole {
                _ if is_shared => vec![(Vec::new(), true)],
                Place::Value(value) if moves || !leads_to_reference(&value.ty) => {
                    vec![(Vec::new(), false)]
                }
                Place::Memory(_) if moves => vec![(Vec::new(), false)],
                // The closure around this one has only parts of the variable.
                _ if moves => {
                    let uses = self.uses(var, whole.ty(), mark, node).into_iter();
                    let fields = |it: Use| it.path.into_iter().take_while(|s| *s != Step::Deref);
                    let mut paths: Vec<Vec<_>> = uses.map(|it| fields(it).collect()).collect();
                    tiny_sort::stable::sort(&mut paths);
                    paths.dedup_by(|inner, outer| inner.starts_with(outer));
                    paths.into_iter().map(|path| (path, false)).collect()
                }
                _ => self.captured_paths(var, whole.ty(), mark, node)?,
            };
            if paths.is_empty() {
                // The closure only names the variable, as in `let _ = x`.
                captures.push(Capture::unused(var, whole.ty()));
                fields.push(("".into(), Ty::tuple([])));
            }
            for (path, by_reference) in paths {
                let place = self.walk(whole.clone(), &path)?;
                let by_reference = by_reference && !matches!(place, Place::Value(_));
                if !by_reference && place.ty().needs_drop() && self.in_user_code() {
                    return self.unsupported(
                        "a closure cannot own a value with a destructor in device code",
                        "let it borrow the value",
                    );
                }
                let value =
                    if by_reference { self.borrow(place, true)? } else { self.read(place)? };
                let (var_ty, path) = (whole.ty().clone(), Some(path));
                captures.push(Capture { var, var_ty, path, by_reference, is_shared });
                fields.push((self.frame.function.vars[var.0].0.into(), value.ty));
                parts.extend(value.parts);
            }
        }
        let closure = Closure { function: self.frame.index, node, captures };
        Ok(Val { ty: Ty::anonymous(Kind::Closure(closure), fields), parts })
    }

    fn walk(&mut self, mut place: Place, path: &[Step]) -> Flow<Place> {
        for &step in path {
            place = match step {
                Step::Deref => self.follow(place)?,
                Step::Field(position) => {
                    let adt = self.expect(place.ty().adt().cloned())?;
                    project(place, &adt, position)
                }
            };
        }
        Ok(place)
    }

    /// The outermost places in `var` that the closure uses, and whether it borrows each.
    fn captured_paths(
        &mut self,
        var: Var,
        ty: &Ty,
        mark: Mark,
        closure: Node,
    ) -> Flow<Vec<(Vec<Step>, bool)>> {
        let mut uses = self.uses(var, ty, mark, closure);
        tiny_sort::stable::sort_by(&mut uses, |a, b| a.path.cmp(&b.path));
        let mut paths = Vec::new();
        let mut rest = &uses[..];
        while let Some(outermost) = rest.first() {
            let count = rest.iter().take_while(|it| it.path.starts_with(&outermost.path)).count();
            let is_moved = self.is_moved(var, &rest[..count], mark, closure)?;
            paths.push((outermost.path.clone(), !is_moved));
            rest = &rest[count..];
        }
        Ok(paths)
    }

    /// Whether the closure owns the place that `uses` are of.
    fn is_moved(&self, var: Var, uses: &[Use], mark: Mark, closure: Node) -> Flow<bool> {
        let function = &self.frame.function;
        let own = |it: &&Use| !it.path[uses[0].path.len()..].contains(&Step::Deref);
        // The library is not borrow-checked, and copies what it likes.
        if uses[0].path.contains(&Step::Deref) || !self.in_user_code() {
            return Ok(false);
        }
        let is_own_reference = |it: &Use| {
            let to_reference = &it.path[uses[0].path.len()..it.path.len() - 1];
            !to_reference.contains(&Step::Deref)
        };
        let copying = uses.iter().filter_map(|it| match it.usage {
            Usage::Value(copying) if own(&it) => Some(copying),
            Usage::Passed if !own(&it) && is_own_reference(it) => Some(Copying::Unknown),
            _ => None,
        });
        match copying.max() {
            Some(Copying::Never) => Ok(true),
            // What moves into a closure is of no more use outside, unless it is assigned again.
            Some(Copying::Unknown) if is_assigned_outside(function, var, mark, closure) => {
                if !uses.iter().filter(own).any(|it| it.usage == Usage::Write) {
                    return Ok(true);
                }
                let name = function.vars[var.0].0;
                self.unsupported(
                    &format!("it is not known whether this closure borrows `{name}` or moves it"),
                    &format!("write `move`, or let the closure use a `&mut {name}`"),
                )
            }
            _ => Ok(false),
        }
    }

    /// Binds the outer variables in the frame of a call of the closure that is in `place`.
    pub(super) fn bind_captures(
        &mut self,
        closure: &Closure,
        place: &Place,
        frame: &mut Frame,
    ) -> Flow {
        let adt = self.expect(place.ty().adt().cloned())?;
        for (position, capture) in closure.captures.iter().enumerate() {
            let mut whole = match std::mem::take(&mut frame.vars[capture.var.0]) {
                Binding::Place(so_far) => so_far,
                _ => Place::Parts(capture.var_ty.clone(), Vec::new()),
            };
            if let Some(path) = &capture.path {
                let field = project(place.clone(), &adt, position);
                let part = if capture.by_reference { self.follow(field)? } else { field };
                self.expect(insert(&mut whole, path, part))?;
            }
            frame.vars[capture.var.0] =
                if capture.is_shared { Binding::Shared(whole) } else { Binding::Place(whole) };
        }
        Ok(())
    }
}

impl Capture {
    fn unused(var: Var, ty: &Ty) -> Self {
        Self { var, var_ty: ty.clone(), path: None, by_reference: false, is_shared: false }
    }
}

/// Makes `part` what `path` leads to in `whole`.
fn insert(whole: &mut Place, path: &[Step], part: Place) -> Option<()> {
    let Some((&step, rest)) = path.split_first() else {
        *whole = part;
        return Some(());
    };
    let Place::Parts(ty, parts) = whole else { return None };
    if parts.iter().all(|(own, _)| *own != step) {
        parts.push((step, Place::Parts(ty.after(step)?.clone(), Vec::new())));
    }
    insert(&mut parts.iter_mut().find(|(own, _)| *own == step)?.1, rest, part)
}

/// Whether a value can be used to change a reference, which a closure may have looked behind.
fn leads_to_reference(ty: &Ty) -> bool {
    ty.holds(&|ty| matches!(ty, Ty::Ref(target, true) if target.has_reference()))
}

/// Whether the function assigns the variable again, or a field of it, outside the closure.
fn is_assigned_outside(function: &Function, var: Var, mark: Mark, closure: Node) -> bool {
    let (_, is_mutable) = function.vars[var.0];
    is_mutable
        && function.outside(mark, closure).any(|expr| {
            let Expr::Assign(mut place, _) = expr else { return false };
            while let (_, Expr::Field(base, _)) = function.expr(place) {
                place = base;
            }
            matches!(function.expr(place).1, Expr::Var(own) if own == var)
        })
}
