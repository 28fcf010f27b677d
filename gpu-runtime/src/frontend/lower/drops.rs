//! Destructors.
//!
//! A type with one has a hidden flag, which a move clears in the place that it leaves. So dropping a
//! place tests the flags of its parts, and needs no analysis; those that are constant fold away.
//!
//! The library's code copies values as it likes and drops nothing. Only those of its functions that
//! hand on each value exactly once may be given one with a destructor.

use rustc_hash::FxHashMap;

use super::place::project;
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Expr, Mode, Node, Origin, Pat, Pattern, Ty};
use crate::ir::{Binary, Label, Operand, Scalar};

/// The library's functions that neither lose a value nor repeat one, and those that are for that.
const CAREFUL: &str = "drop forget replace swap take default clone clone_of cloned from into unwrap expect map \
    map_err and_then then from_fn flatten identity";

/// The places that have something to drop when their scope ends, the oldest first.
#[derive(Default)]
pub(super) struct Owners {
    places: Vec<Place>,
    /// How many of them outlive a jump to each label.
    kept: FxHashMap<Label, usize>,
}

impl Lowerer {
    pub(super) fn label(&mut self) -> Label {
        let label = self.ir.label();
        self.owners.kept.insert(label, self.owned());
        label
    }

    pub(super) fn owned(&self) -> usize {
        self.owners.places.len()
    }

    fn must_drop(&self, ty: &Ty) -> bool {
        ty.needs_drop() && self.in_user_code()
    }

    /// Makes the present scope drop a value, unless it is moved on.
    pub(super) fn own(&mut self, place: Place) -> Flow<Place> {
        if !self.must_drop(place.ty()) {
            return Ok(place);
        }
        if place.ty().holds(&|ty| ty.is_long() && ty.needs_drop()) {
            return self
                .unsupported("an array of over 256 numbers has destructors", "use a shorter one");
        }
        let place = Place::Memory(self.address(place, true)?);
        self.owners.places.push(place.clone());
        Ok(place)
    }

    /// Reads a value, which moves if it has a destructor.
    pub(super) fn take(&mut self, place: Place) -> Flow<Val> {
        let value = self.read(place.clone())?;
        if self.must_drop(&value.ty) && matches!(place, Place::Memory(_)) {
            self.disown(place)?;
        }
        Ok(value)
    }

    /// Runs `inner` while `values` are on their way to a call, and a jump may leave them behind.
    pub(super) fn holding<T>(
        &mut self,
        values: &[Val],
        inner: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let start = self.owned();
        let held: Vec<_> = values.iter().filter(|it| self.must_drop(&it.ty)).cloned().collect();
        let end = start + held.len();
        self.owners.places.extend(held.into_iter().map(Place::Value));
        let result = inner(self);
        self.owners.places.drain(start..end);
        result
    }

    /// Runs `inner`, and drops the variables and temporaries that it has made.
    pub(super) fn dropping<T>(&mut self, inner: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let start = self.owned();
        let result = inner(self).and_then(|value| self.drop_down_to(start).map(|()| value));
        self.owners.places.truncate(start);
        result
    }

    /// Drops the temporaries of a `let`, which lie below its variables.
    pub(super) fn drop_between(&mut self, start: usize, end: usize) -> Flow {
        let temporaries: Vec<_> = self.owners.places.drain(start..end).collect();
        temporaries.into_iter().rev().try_for_each(|place| self.drop_place(place))
    }

    /// Before a jump, or with `None` before the thread ends.
    pub(super) fn drop_for_jump(&mut self, to: Option<Label>) -> Flow {
        self.drop_down_to(to.map_or(0, |label| self.owners.kept[&label]))
    }

    fn drop_down_to(&mut self, kept: usize) -> Flow {
        (kept..self.owned())
            .rev()
            .try_for_each(|at| self.drop_place(self.owners.places[at].clone()))
    }

    pub(super) fn drop_if_users(&mut self, place: Place) -> Flow {
        if self.in_user_code() { self.drop_place(place) } else { Ok(()) }
    }

    pub(super) fn drop_place(&mut self, place: Place) -> Flow {
        if !place.ty().needs_drop() {
            return Ok(());
        }
        let place = Place::Memory(self.address(place, true)?);
        let (flags, parts) = self.parts_to_drop(&place)?;
        if let Some(destructor) = place.ty().impls().drop {
            let mut is_alive = Operand::bool(false);
            for flag in flags {
                let flag = self.read(flag)?.parts[0];
                is_alive = self.ir.binary(Binary::Or, is_alive, flag);
            }
            self.when(is_alive, |this| {
                let whole = this.borrow(place.clone(), true)?;
                this.call(destructor, vec![whole], None).map(drop)
            })?;
        }
        parts.into_iter().try_for_each(|part| self.drop_place(part))
    }

    fn disown(&mut self, place: Place) -> Flow {
        let (flags, parts) = self.parts_to_drop(&place)?;
        for flag in flags {
            self.write(flag, Val::scalar(Scalar::Bool, Operand::bool(false)))?;
        }
        parts.into_iter().try_for_each(|part| self.disown(part))
    }

    /// A value's own flags, and its parts that have some. Those of absent variants are all clear.
    fn parts_to_drop(&mut self, place: &Place) -> Flow<(Vec<Place>, Vec<Place>)> {
        let (mut flags, mut parts) = (Vec::new(), Vec::new());
        match place.ty() {
            Ty::Array(_, len) => {
                for at in 0..*len {
                    parts.push(self.element(place.clone(), Operand::usize(at), true)?);
                }
            }
            Ty::Adt(adt) => {
                for (position, field) in adt.fields().enumerate() {
                    let part = project(place.clone(), adt, position);
                    if field.is_drop_flag() {
                        flags.push(part);
                    } else if field.ty.needs_drop() {
                        parts.push(part);
                    }
                }
            }
            _ => {}
        }
        Ok((flags, parts))
    }

    /// Refuses a value that the present function is given, if it is the library's and might lose it.
    pub(super) fn check_careful(&self, value: &Val) -> Flow {
        let function = &self.frame.function;
        if !value.ty.needs_drop()
            || function.origin == Origin::User
            || CAREFUL.split_whitespace().any(|it| it == function.name)
        {
            return Ok(());
        }
        self.unsupported(
            &format!("`{}` cannot take a value with a destructor in device code", function.name),
            "pass a reference, or write a `match` or a `loop`",
        )
    }

    /// Refuses a temporary made since `start`, where editions or contexts differ on when it is dropped.
    pub(super) fn refuse_temporaries(&self, start: usize) -> Flow {
        if self.owned() == start {
            return Ok(());
        }
        self.refuse_destructor("a temporary here")
    }

    pub(super) fn refuse_destructor<T>(&self, what: &str) -> Flow<T> {
        self.unsupported(
            &format!("{what} cannot have a destructor in device code"),
            "give the value a `let` of its own, as in `let x = value;`",
        )
    }

    /// What `if let`, `while let` and `let … else` match. It may leave nothing to drop.
    pub(super) fn conditional_scrutinee(&mut self, node: Node, pattern: Pat) -> Flow<Place> {
        let start = self.owned();
        let place = self.scrutinee(node, &[pattern])?;
        let is_temporary = self.owned() == start + 1 && !self.is_place(node);
        if is_temporary && self.takes_all_of_option(pattern, place.ty()) {
            self.owners.places.pop();
        }
        self.refuse_temporaries(start).map(|()| place)
    }

    /// Whether the pattern is `Some(variable)`.
    pub(super) fn takes_all_of_option(&self, pattern: Pat, ty: &Ty) -> bool {
        let function = &self.frame.function;
        let Pattern::Tuple(_, items) = function.pattern(pattern).1 else { return false };
        let is_variable = |item| {
            matches!(
                function.pattern(item).1,
                Pattern::Bind { mode: Mode::Move | Mode::Inherited, .. }
            )
        };
        ty.adt().is_some_and(|adt| adt.name == "std::Option")
            && matches!(function[items], [item] if is_variable(item))
    }

    pub(super) fn is_place(&self, node: Node) -> bool {
        matches!(
            self.frame.function.expr(node).1,
            Expr::Var(_) | Expr::Deref(_) | Expr::Field(..) | Expr::Index(_)
        )
    }
}
