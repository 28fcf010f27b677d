//! Patterns: whether one matches, and the binding of its variables.

use std::sync::Arc;

use super::place::{len, project};
use super::state::{Binding, Flow, Lowerer, Merge, Place, Pointer, Val};
use crate::form::{Bound, Constant, Expr, Mode, Node, Pat, Pattern, Ty, Var};
use crate::ir::{Binary, Compare, Operand, Scalar};

impl Lowerer {
    /// The place that `patterns` are matched against. A scalar or an enum is read once, here, so
    /// that all tests see one value; of a struct, only the fields that are needed are read.
    pub(super) fn scrutinee(&mut self, node: Node, patterns: &[Pat]) -> Flow<Place> {
        let mut modes = Vec::new();
        patterns
            .iter()
            .for_each(|&pattern| self.each_binding(pattern, &mut |_, mode| modes.push(mode)));
        let place = self.place(node, modes.contains(&Mode::RefMut))?;
        if modes.contains(&Mode::RefMut) {
            return self.address(place, true).map(Place::Memory);
        }
        let is_whole =
            |&pattern: &Pat| matches!(self.frame.function.pattern(pattern).1, Pattern::Bind { .. });
        let is_wild =
            |&pattern: &Pat| matches!(self.frame.function.pattern(pattern).1, Pattern::Wild);
        let is_small =
            place.ty().scalar().is_some() || place.ty().adt().is_some_and(|adt| adt.tag.is_some());
        if modes.contains(&Mode::Ref)
            || patterns.iter().all(is_wild)
            || !(is_small || patterns.iter().all(is_whole))
        {
            return Ok(place);
        }
        let (site, _) = self.frame.function.expr(node);
        self.at(site, |this| this.read(place)).map(Place::Value)
    }

    pub(super) fn each_binding(&self, pat: Pat, visit: &mut impl FnMut(Var, Mode)) {
        let function = &self.frame.function;
        match function.pattern(pat).1 {
            Pattern::Bind { var, mode, inner } => {
                visit(var, mode);
                inner.into_iter().for_each(|inner| self.each_binding(inner, visit));
            }
            Pattern::Deref(inner) => self.each_binding(inner, visit),
            Pattern::Tuple(_, items)
            | Pattern::Struct { fields: items, .. }
            | Pattern::Slice(items) => {
                function[items].iter().for_each(|&item| self.each_binding(item, visit));
            }
            Pattern::Or(cases) => {
                function[cases].iter().take(1).for_each(|&case| self.each_binding(case, visit))
            }
            Pattern::Wild | Pattern::Rest | Pattern::Equal(_) | Pattern::Range { .. } => {}
        }
    }

    pub(super) fn variables(&self, pat: Pat) -> Vec<Var> {
        let mut variables = Vec::new();
        self.each_binding(pat, &mut |var, _| variables.push(var));
        variables
    }

    /// `let` without a value.
    pub(super) fn bind_later(&mut self, pat: Pat, ty: Option<Ty>) {
        let is_whole = matches!(self.frame.function.pattern(pat).1, Pattern::Bind { .. });
        for var in self.variables(pat) {
            *self.binding(var) = Binding::Pending(ty.clone().filter(|_| is_whole));
        }
    }

    pub(super) fn test(&mut self, pat: Pat, place: &Place) -> Flow<Operand> {
        let function = self.function();
        let (site, pattern) = function.pattern(pat);
        self.at(site, |this| match pattern {
            Pattern::Wild | Pattern::Rest | Pattern::Bind { inner: None, .. } => {
                Ok(Operand::bool(true))
            }
            Pattern::Bind { inner: Some(inner), .. } => this.test(inner, place),
            Pattern::Deref(inner) => {
                let reference = this.read(place.clone())?;
                let target = this.deref(reference)?;
                this.test(inner, &target)
            }
            Pattern::Or(cases) => {
                function[cases].iter().try_fold(Operand::bool(false), |found, &case| {
                    this.short_circuit(Binary::Or, found, |this| this.test(case, place))
                })
            }
            Pattern::Equal(Bound::Constant(node)) => {
                let (_, Expr::Constant(index)) = function.expr(node) else {
                    return this.mismatch();
                };
                this.equals(place.clone(), &function.constants[index].1)
            }
            Pattern::Equal(bound) => this.in_range(place, [Some((Compare::Eq, bound)), None]),
            Pattern::Range { start, end, inclusive } => {
                let below = if inclusive { Compare::Le } else { Compare::Lt };
                this.in_range(
                    place,
                    [start.map(|start| (Compare::Ge, start)), end.map(|end| (below, end))],
                )
            }
            Pattern::Tuple(..) | Pattern::Struct { .. } | Pattern::Slice(_) => {
                let place = this.peel(place.clone())?;
                let shape = this.has_shape(pattern, &place)?;
                this.parts(pattern, place, false)?.into_iter().try_fold(
                    shape,
                    |so_far, (item, part)| {
                        this.short_circuit(Binary::And, so_far, |this| this.test(item, &part))
                    },
                )
            }
        })
    }

    fn in_range(&mut self, place: &Place, bounds: [Option<(Compare, Bound)>; 2]) -> Flow<Operand> {
        let value = self.read(place.clone())?;
        let value = self.scalar(value)?;
        let ty = self.ir.ty(value);
        bounds.into_iter().flatten().try_fold(Operand::bool(true), |so_far, (op, bound)| {
            let bound = match bound {
                Bound::Integer(integer) => Operand::constant(ty, integer as u64),
                Bound::Float(single, _) if ty == Scalar::F32 => {
                    Operand::constant(ty, single.to_bits().into())
                }
                Bound::Float(_, double) => Operand::constant(ty, double.to_bits()),
                Bound::Constant(node) => self.operand(node)?,
            };
            let holds = self.ir.compare(op, value, bound);
            Ok(self.ir.binary(Binary::And, so_far, holds))
        })
    }

    fn equals(&mut self, place: Place, constant: &Constant) -> Flow<Operand> {
        let place = self.peel(place)?;
        let (shape, parts, constants) = match (place.ty().clone(), constant) {
            (_, Constant::Ref(inner)) => return self.equals(place, inner),
            (Ty::Scalar(_), Constant::Bits(bits)) => {
                let value = self.read(place)?;
                return Ok(self.ir.is(value.parts[0], *bits));
            }
            (Ty::Adt(adt), Constant::Fields(index, constants)) => {
                let fields =
                    adt.variants[*index].fields.iter().map(|field| project(place.clone(), field));
                (self.is_variant(&place, *index)?, fields.collect(), constants)
            }
            (Ty::Array(..) | Ty::Slice(_), Constant::Fields(_, constants)) => {
                let items = (0..constants.len())
                    .map(|at| self.element(place.clone(), Operand::usize(at), false));
                let items = items.collect::<Flow<Vec<_>>>()?;
                (self.ir.is(len(&place), constants.len() as u64), items, constants)
            }
            _ => return self.unsupported("text cannot be matched", "match on numbers or enums"),
        };
        parts.into_iter().zip(constants).try_fold(shape, |so_far, (part, constant)| {
            self.short_circuit(Binary::And, so_far, |this| this.equals(part.clone(), constant))
        })
    }

    fn is_variant(&mut self, place: &Place, index: usize) -> Flow<Operand> {
        let Some(tag) = self.expect(place.ty().adt())?.tag else { return Ok(Operand::bool(true)) };
        let tag = match place {
            Place::Value(value) => value.parts[0],
            Place::Memory(at) => {
                self.read(Place::Memory(Pointer { ty: Ty::Scalar(tag), ..at.clone() }))?.parts[0]
            }
        };
        Ok(self.ir.is(tag, index as u64))
    }

    /// Whether the place is the pattern's variant, or has its length.
    fn has_shape(&mut self, pattern: Pattern, place: &Place) -> Flow<Operand> {
        match pattern {
            Pattern::Tuple(name, items)
                if self.frame.function[items].is_empty() && !has_unit_variant(place.ty(), name) =>
            {
                let what = format!("`{name}` in this pattern is not a variant");
                self.unsupported(&what, "name a constant in capitals, or compare with `==`")
            }
            Pattern::Tuple(variant, _) | Pattern::Struct { variant, .. } => {
                let index = self.expect(place.ty().adt().and_then(|adt| adt.variant(variant)))?;
                self.is_variant(place, index)
            }
            Pattern::Slice(items) => {
                let items = &self.function()[items];
                let has_rest = self.rest_position(items).is_some();
                let named = Operand::usize(items.len() - usize::from(has_rest));
                Ok(self.ir.compare(
                    if has_rest { Compare::Ge } else { Compare::Eq },
                    len(place),
                    named,
                ))
            }
            _ => self.mismatch(),
        }
    }

    /// Where `..` or `name @ ..` stands.
    fn rest_position(&self, items: &[Pat]) -> Option<usize> {
        let pattern = |pat| self.frame.function.pattern(pat).1;
        items.iter().position(|&item| match pattern(item) {
            Pattern::Bind { inner: Some(inner), .. } => matches!(pattern(inner), Pattern::Rest),
            other => matches!(other, Pattern::Rest),
        })
    }

    /// Each inner pattern with its part of the place. Nothing is read yet.
    fn parts(&mut self, pattern: Pattern, place: Place, mutable: bool) -> Flow<Vec<(Pat, Place)>> {
        let function = self.function();
        let (variant, items, names) = match pattern {
            Pattern::Tuple(variant, items) => (variant, &function[items], None),
            Pattern::Struct { variant, names, fields } => (variant, &function[fields], Some(names)),
            Pattern::Slice(items) => return self.elements(&function[items], place, mutable),
            _ => return self.mismatch(),
        };
        let adt = Arc::clone(self.expect(place.ty().adt())?);
        let fields = &adt.variants[self.expect(adt.variant(variant))?].fields;
        let rest = self.rest_position(items);
        let named = items.iter().enumerate().filter(|&(at, _)| Some(at) != rest);
        let parts = named.map(|(at, &item)| {
            let field = match names {
                Some(names) => fields.iter().find(|field| field.name == names[at]),
                None if rest.is_some_and(|rest| at > rest) => {
                    fields.get(fields.len() + at - items.len())
                }
                None => fields.get(at),
            };
            Ok((item, project(place.clone(), self.expect(field)?)))
        });
        parts.collect()
    }

    fn elements(&mut self, items: &[Pat], place: Place, mutable: bool) -> Flow<Vec<(Pat, Place)>> {
        let (rest, len) = (self.rest_position(items), len(&place));
        let mut parts = Vec::new();
        for (at, &item) in items.iter().enumerate() {
            let part = if Some(at) == rest {
                if self.variables(item).is_empty() {
                    continue;
                }
                let whole = self.address(place.clone(), mutable)?;
                let element = Arc::new(self.expect(whole.ty.item())?.clone());
                let (size, named) = (element.layout().size, items.len() - 1);
                let ty = match whole.ty {
                    Ty::Array(_, len) => Ty::Array(element, len - named),
                    _ => Ty::Slice(element),
                };
                let len = self.ir.binary(Binary::Sub, len, Operand::usize(named));
                Place::Memory(Pointer { len, ..whole.advanced(&ty, Operand::usize(at), size) })
            } else if rest.is_some_and(|rest| at > rest) {
                let index = self.ir.binary(Binary::Sub, len, Operand::usize(items.len() - at));
                self.element(place.clone(), index, mutable)?
            } else {
                self.element(place.clone(), Operand::usize(at), mutable)?
            };
            parts.push((item, part));
        }
        Ok(parts)
    }

    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pat: Pat, place: Place) -> Flow {
        self.bind_as(pat, place, Mode::Move)
    }

    fn bind_as(&mut self, pat: Pat, mut place: Place, mut inherited: Mode) -> Flow {
        let function = self.function();
        let (site, pattern) = function.pattern(pat);
        let variables = self.variables(pat);
        if variables.is_empty() {
            return Ok(());
        }
        self.at(site, |this| match pattern {
            Pattern::Bind { var, mode, inner } => {
                inner.map_or(Ok(()), |inner| this.bind_as(inner, place.clone(), inherited))?;
                let value = match if mode == Mode::Inherited { inherited } else { mode } {
                    Mode::Ref => this.borrow(place, false)?,
                    Mode::RefMut => this.borrow(place, true)?,
                    Mode::Move | Mode::Inherited => this.read(place)?,
                };
                this.define(var, value)
            }
            Pattern::Deref(inner) => {
                let reference = this.read(place)?;
                let target = this.deref(reference)?;
                this.bind_as(inner, target, Mode::Move)
            }
            Pattern::Or(cases) => {
                let values = this.merged(None, |this, merge| {
                    this.bind_case(&function[cases], &place, inherited, &variables, merge)
                })?;
                variables.iter().enumerate().try_for_each(|(at, &var)| {
                    this.define(var, this.expect(values.field(&at.to_string()))?)
                })
            }
            _ => {
                while let Ty::Ref(_, mutable) = *place.ty() {
                    inherited =
                        if mutable && inherited != Mode::Ref { Mode::RefMut } else { Mode::Ref };
                    let reference = this.read(place)?;
                    place = this.deref(reference)?;
                }
                let parts = this.parts(pattern, place, inherited == Mode::RefMut)?;
                parts.into_iter().try_for_each(|(item, part)| this.bind_as(item, part, inherited))
            }
        })
    }

    /// Delivers the values of `variables` from the first of `cases` that matches.
    fn bind_case(
        &mut self,
        cases: &[Pat],
        place: &Place,
        mode: Mode,
        variables: &[Var],
        merge: &mut Merge,
    ) -> Flow {
        let (&case, rest) = self.expect(cases.split_first())?;
        let matches = if rest.is_empty() { Operand::bool(true) } else { self.test(case, place)? };
        self.fork(matches, |this, holds| {
            if !holds {
                return this.bind_case(rest, place, mode, variables, merge);
            }
            this.bind_as(case, place.clone(), mode)?;
            let values =
                variables.iter().map(|&var| this.variable(var).and_then(|place| this.read(place)));
            let values = values.collect::<Flow<_>>()?;
            this.deliver(merge, Val::tuple(values))
        })
    }
}

/// The macro takes a path such as `Color::Red` for a variant, but it may be a constant.
fn has_unit_variant(ty: &Ty, name: &str) -> bool {
    ty.adt()
        .is_some_and(|adt| adt.variant(name).is_some_and(|at| adt.variants[at].fields.is_empty()))
}
