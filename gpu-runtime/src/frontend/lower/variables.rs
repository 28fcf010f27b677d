//! Records the user's variables and their scopes, in a kernel that is followed.

use std::sync::Arc;

use super::state::{Binding, Flow, Lowerer, Place, Val};
use crate::frontend::form::{Closure, Expr, Kind, Node, Pat, Text, Ty, Var};
use crate::ir::{
    Event, Field, Home, Operand, Record, Role, Scalar, Type, Variable, VariableId, Variant,
};

impl Lowerer {
    /// Adds a variable to the table. `copy` is the type of what its steps hand over.
    fn new_variable(
        &mut self,
        name: &str,
        ty: &Ty,
        copy: Option<&Ty>,
        home: impl FnOnce(VariableId) -> Home,
    ) -> VariableId {
        let id = VariableId(self.ir.kernel.variables.len() as u32);
        self.ir.kernel.variables.push(Variable {
            name: name.to_owned(),
            ty: described(ty),
            home: home(id),
            copy: copy.map(Ty::leaves).unwrap_or_default(),
            site: self.ir.site,
            outer: self.scope.variable,
        });
        id
    }

    fn bring_into_scope(&mut self, var: Var, id: VariableId) {
        self.scope.variable = Some(id);
        self.declared.insert(id.0, (self.frame.index, var));
    }

    /// The record of a variable of this function, which for a closure is in a caller's scope.
    fn recorded(&self, var: Var) -> Option<VariableId> {
        let mut scope = self.ir.kernel.variables_in(self.scope.variable);
        scope.find(|id| self.declared.get(&id.0) == Some(&(self.frame.index, var)))
    }

    /// Brings a variable into scope that stands for `place`.
    pub(super) fn record_variable(&mut self, var: Var, place: &Place, role: Role) -> Flow {
        if !self.is_followed() {
            return Ok(());
        }
        let (name, ty) = (self.frame.function.vars[var.0].0, place.ty());
        let (id, values) = match place {
            Place::Parts(..) => {
                self.record_again(var);
                return Ok(());
            }
            Place::Value(value) if !ty.holds(&Ty::is_long) => {
                (self.new_variable(name, ty, Some(ty), Home::Copy), value.parts.clone())
            }
            _ => {
                let pointer = self.address(place.clone(), false)?;
                match self.region_of(&pointer).filter(|_| pointer.terms.is_empty()) {
                    Some(region) => {
                        let home = Home::Memory(region, pointer.offset as usize);
                        (self.new_variable(name, ty, None, |_| home), Vec::new())
                    }
                    None => {
                        let to = self.borrow(Place::Memory(pointer), false)?;
                        (self.new_variable(name, ty, Some(&to.ty), Home::Behind), to.parts)
                    }
                }
            }
        };
        self.bring_into_scope(var, id);
        self.step(Event::Shows(id, role), values);
        Ok(())
    }

    /// A closure that has only parts of a variable shows the whole, if a caller has that.
    fn record_again(&mut self, var: Var) {
        let Some(whole) = self.recorded(var) else { return };
        let (kernel, outer) = (&mut self.ir.kernel, self.scope.variable);
        let (id, whole) = (VariableId(kernel.variables.len() as u32), kernel.variable(whole));
        let again = Variable { copy: Vec::new(), site: self.ir.site, outer, ..whole.clone() };
        kernel.variables.push(again);
        self.bring_into_scope(var, id);
    }

    /// `let x;` has no place before its first assignment. Till then it is behind a null reference.
    pub(super) fn record_pending(&mut self, var: Var, ty: Option<&Ty>) {
        if self.is_followed() {
            let (name, ty) = (self.frame.function.vars[var.0].0, ty.unwrap_or(&Ty::Opaque));
            let null = Val::zero(Ty::Ref(Arc::new(Ty::Opaque), false));
            let id = self.new_variable(name, ty, Some(&null.ty), Home::Behind);
            self.bring_into_scope(var, id);
            self.step(Event::Shows(id, Role::Known), null.parts);
        }
    }

    /// After an assignment to a whole variable, which may have been its first.
    pub(super) fn record_initialised(&mut self, var: Var, place: Place) -> Flow {
        let id = if self.is_followed() { self.recorded(var) } else { None };
        if let Some(id) = id.filter(|&id| self.ir.kernel.variable(id).home == Home::Behind(id)) {
            self.ir.kernel.variables[id.0 as usize].ty = described(place.ty());
            let reference = self.borrow(place, false)?;
            self.step(Event::Shows(id, Role::Known), reference.parts);
        }
        Ok(())
    }

    fn record_known(&mut self, vars: Vec<Var>) -> Flow {
        for var in vars {
            if let Binding::Place(place) | Binding::Shared(place) = self.binding(var).clone() {
                self.record_variable(var, &place, Role::Known)?;
            }
        }
        Ok(())
    }

    /// At the start of a call of a closure.
    pub(super) fn record_captures(&mut self, closure: &Closure) -> Flow {
        let mut vars = Vec::from_iter(closure.captures.iter().map(|capture| capture.var));
        vars.dedup();
        let (site, _) = self.frame.function.expr(closure.node);
        if self.is_followed() { self.at(site, |this| this.record_known(vars)) } else { Ok(()) }
    }

    /// Brings the variables of a pattern back into scope, which a condition has bound.
    pub(super) fn record_matched(&mut self, pattern: Pat) -> Flow {
        if self.is_followed() { self.record_known(self.variables(pattern)) } else { Ok(()) }
    }

    /// The same for each `let` in a chain of conditions that has held.
    pub(super) fn record_chain(&mut self, cond: Node) -> Flow {
        let Expr::And(left, right) = self.frame.function.expr(cond).1 else { return Ok(()) };
        for part in [left, right] {
            match self.frame.function.expr(part).1 {
                Expr::Is(_, pattern) => self.record_matched(pattern)?,
                _ => self.record_chain(part)?,
            }
        }
        Ok(())
    }

    /// Records the constant at the current site, if it is a scalar with a name.
    pub(super) fn record_constant(&mut self, value: &Val) {
        let (true, Ty::Scalar(..), [Operand::Const(constant)]) =
            (self.is_followed(), &value.ty, &value.parts[..])
        else {
            return;
        };
        let (name, home) = (self.source_text(), Home::Constant(constant.bits));
        let is_known = |it: &Variable| it.home == home && it.name == name;
        if name.starts_with(char::is_alphabetic)
            && constant.ty != Scalar::Bool
            && !self.ir.kernel.variables.iter().any(is_known)
        {
            self.new_variable(&name, &value.ty, None, |_| home);
        }
    }

    /// Shows a value that is no variable. Of one with a long array it shows nothing.
    pub(super) fn show(&mut self, name: &str, value: &Val, role: Role) {
        let value = if value.ty.holds(&Ty::is_long) { Val::unit() } else { value.clone() };
        let id = self.new_variable(name, &value.ty, Some(&value.ty), Home::Copy);
        self.step(Event::Shows(id, role), value.parts);
    }

    /// The variables that `inner` declares go out of scope when it ends.
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope;
        let result = inner(self);
        self.scope = outer;
        result
    }
}

fn described(ty: &Ty) -> Type {
    let inner = |ty: &Ty| Arc::new(described(ty));
    match ty {
        Ty::Scalar(scalar, spelling) => Type::Scalar(*scalar, *spelling),
        Ty::Array(item, len) => Type::Array(inner(item), *len),
        Ty::Slice(item) => Type::Slice(inner(item)),
        Ty::Ref(target, is_mutable) => Type::Ref { target: inner(target), is_mutable: *is_mutable },
        Ty::Str => Type::Str(Text::numbered),
        Ty::Adt(adt) if adt.kind == Kind::Data => {
            let variants = adt.variants.iter().map(|variant| {
                let fields = variant.fields.iter().filter(|field| !field.is_drop_flag());
                let fields = fields.map(|field| Field {
                    name: field.name.to_string(),
                    offset: field.offset,
                    ty: described(&field.ty),
                });
                Variant { name: variant.name, fields: fields.collect() }
            });
            let (name, size, tag) = (adt.name, ty.layout().size, adt.tag);
            Type::Record(Arc::new(Record { name, size, tag, variants: variants.collect() }))
        }
        Ty::Adt(_) | Ty::Opaque => Type::Callable { size: ty.layout().size },
    }
}
