//! `base[index]`, and its bounds check.

use super::deref::derefs_to;
use super::place::len;
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Expr, Indexing, Node, Ty};
use crate::ir::{Operand, Scalar, Stmt};

/// A place, and the way to it from the last place that no later index can change.
///
/// Rust follows the references in front of an array only after it has evaluated the index, so
/// `r[{ r = other; 0 }]` is an element of `other`. In front of a slice it forbids the assignment.
struct Route {
    place: Place,
    start: Place,
    steps: Vec<Projection>,
}

#[derive(Clone, Copy)]
enum Projection {
    Deref,
    Field(&'static str),
    /// Of an array, at an index that is checked.
    Element(Operand),
}

impl Route {
    fn at(place: Place) -> Self {
        Self { start: place.clone(), place, steps: Vec::new() }
    }
}

impl Lowerer {
    pub(super) fn indexed(&mut self, node: Node, mutable: bool) -> Flow<Place> {
        Ok(self.route(node, mutable)?.place)
    }

    fn route(&mut self, node: Node, mutable: bool) -> Flow<Route> {
        let (site, expr) = self.frame.function.expr(node);
        let (base, step) = match expr {
            Expr::Index(indexing) => return self.at(site, |this| this.index(indexing, mutable)),
            Expr::Deref(base) => (base, Projection::Deref),
            Expr::Field(base, name) => (base, Projection::Field(name)),
            _ => return self.place(node, mutable).map(Route::at),
        };
        self.at(site, |this| {
            let route = this.route(base, mutable)?;
            if route.place.ty().peeled().1.impls().deref.is_none() {
                return this.extend(route, step, mutable);
            }
            // A `Deref` impl is called once, so the route starts anew after it.
            let place = match step {
                Projection::Field(name) => {
                    let base = this.deref_to_field(route.place, name, mutable)?;
                    this.field(base, name)?
                }
                _ => this.dereference(route.place, mutable)?,
            };
            Ok(Route::at(place))
        })
    }

    fn extend(&mut self, mut route: Route, step: Projection, mutable: bool) -> Flow<Route> {
        route.place = match step {
            Projection::Deref => self.follow(route.place)?,
            Projection::Field(name) => self.field(route.place, name)?,
            Projection::Element(index) => self.element(route.place, index, mutable)?,
        };
        route.steps.push(step);
        Ok(route)
    }

    fn index(&mut self, indexing: Indexing, mutable: bool) -> Flow<Route> {
        let mut base = self.route(indexing.base, mutable)?;
        if base.place.ty().peeled().1.impls().deref.is_some() {
            let indexed = self.input_type(indexing.callee, 0).unwrap_or(Ty::Opaque);
            base =
                Route::at(self.deref_while(base.place, mutable, |_, ty| derefs_to(ty, &indexed))?);
        }
        while matches!(base.place.ty(), Ty::Ref(..)) {
            base = self.extend(base, Projection::Deref, mutable)?;
        }
        let redirections = self.redirections;
        let index = self.eval(indexing.index)?;
        if base.place.ty().item().is_none() || index.ty != Ty::plain(Scalar::U64) {
            return self.index_by_call(indexing, base.place, index, mutable).map(Route::at);
        }
        let index = index.parts[0];
        self.check_bounds(index, len(&base.place), indexing.name);
        if matches!(base.place.ty(), Ty::Slice(_)) {
            return self.element(base.place, index, mutable).map(Route::at);
        }
        if self.redirections != redirections {
            let Route { start, steps, .. } = base;
            base = Route::at(start);
            for step in steps {
                base = self.extend(base, step, mutable)?;
            }
        }
        self.extend(base, Projection::Element(index), mutable)
    }

    fn index_by_call(
        &mut self,
        indexing: Indexing,
        base: Place,
        index: Val,
        mutable: bool,
    ) -> Flow<Place> {
        let Indexing { name, callee, written, .. } = indexing;
        let is_users = base.ty().adt().is_some_and(|adt| !adt.name.starts_with("std::"));
        if is_users && mutable && !written {
            let what = "a `&mut self` method or a `ref mut` goes through `IndexMut`";
            return self.unsupported(what, &format!("write `(&mut {name}[..]).method()`"));
        }
        let base = self.borrow(base, mutable)?;
        let element = self.call(callee, vec![base, index], None)?;
        self.deref(element)
    }

    fn check_bounds(&mut self, index: Operand, len: Operand, name: &str) {
        if matches!((index.as_bits(), len.as_bits()), (Some(index), Some(len)) if index < len) {
            return;
        }
        let name = if self.in_user_code() { format!("`{name}`") } else { "a slice".to_owned() };
        let template = format!("index {{}} is out of bounds for {name}, whose length is {{}}");
        let message = self.ir.message(template, move |values| {
            let (index, len) = (values[0], values[1]);
            format!("index {index} is out of bounds for {name}, whose length is {len}")
        });
        self.ir.push(Stmt::Bounds { index, len, message });
    }
}
