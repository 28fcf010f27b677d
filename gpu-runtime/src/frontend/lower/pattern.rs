//! Patterns: whether one matches, and the binding of its variables.

use std::sync::Arc;

use super::place::{len, project};
use super::state::{Binding, Flow, Lowerer, Merge, Place, Pointer, Val};
use super::wide::is_wide;
use crate::frontend::form::{
    Adt, Bound, Constant, Expr, Function, Mode, Pat, Pattern, Ty, Var, VariantRef,
};
use crate::ir::{Binary, Compare, Operand, Role, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Guard,
    Body,
}

impl Lowerer {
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
            let ty = ty.clone().filter(|_| is_whole);
            self.record_pending(var, ty.as_ref());
            *self.binding(var) = Binding::Pending(ty);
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
                let target = this.follow(place.clone())?;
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
        let place = self.peel(place.clone())?;
        let value = self.read(place)?;
        if is_wide(&value.ty) {
            return bounds.into_iter().flatten().try_fold(
                Operand::bool(true),
                |so_far, (op, bound)| {
                    let bound = self.wide_bound(bound, &value.ty)?;
                    let holds = self.wide_compare(op, value.clone(), bound)?;
                    Ok(self.ir.binary(Binary::And, so_far, holds))
                },
            );
        }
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
            (Ty::Scalar(..), Constant::Bits(bits)) => {
                let value = self.read(place)?;
                return Ok(self.ir.is(value.parts[0], *bits));
            }
            (Ty::Adt(adt), Constant::Fields(index, constants)) => {
                let first = first_position(&adt, *index);
                let fields =
                    (0..constants.len()).map(|at| project(place.clone(), &adt, first + at));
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

    pub(super) fn variant(&self, adt: &Adt, variant: VariantRef) -> Flow<usize> {
        adt.variant(variant).map_or_else(
            || {
                let what = format!("it is not known which variant of `{}` this names", adt.name);
                self.unsupported(&what, "write it after the name of its enum")
            },
            Ok,
        )
    }

    /// The tag of an enum, if it has more than one variant. Nothing else of it is read.
    pub(super) fn tag(&mut self, place: &Place) -> Flow<Option<Operand>> {
        let adt = self.expect(place.ty().adt())?;
        let Some(tag) = adt.tag.filter(|_| adt.variants.len() > 1) else { return Ok(None) };
        let value = match place {
            Place::Memory(Pointer { tag: Some(known), .. }) => return Ok(Some(*known)),
            Place::Memory(at) => {
                self.read(Place::Memory(Pointer { ty: Ty::plain(tag), ..at.clone() }))?
            }
            other => self.read(other.clone())?,
        };
        Ok(Some(value.parts[0]))
    }

    fn is_variant(&mut self, place: &Place, index: usize) -> Flow<Operand> {
        Ok(self.tag(place)?.map_or(Operand::bool(true), |tag| self.ir.is(tag, index as u64)))
    }

    /// Whether the place is the pattern's variant, or has its length.
    fn has_shape(&mut self, pattern: Pattern, place: &Place) -> Flow<Operand> {
        match pattern {
            Pattern::Tuple(variant, items)
                if self.frame.function[items].is_empty()
                    && !is_unit_variant(place.ty(), variant) =>
            {
                self.unsupported(
                    "this name in a pattern is not a variant",
                    "name a constant in capitals, or compare with `==`",
                )
            }
            Pattern::Tuple(variant, _) | Pattern::Struct { variant, .. } => {
                let index = self.variant(self.expect(place.ty().adt())?, variant)?;
                self.is_variant(place, index)
            }
            Pattern::Slice(items) => {
                let items = &self.function()[items];
                let has_rest = rest_position(&self.frame.function, items).is_some();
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

    /// Each inner pattern with its part of the place. Nothing is read yet.
    pub(super) fn parts(
        &mut self,
        pattern: Pattern,
        place: Place,
        mutable: bool,
    ) -> Flow<Vec<(Pat, Place)>> {
        let function = self.function();
        if let Pattern::Slice(items) = pattern {
            return self.elements(&function[items], place, mutable);
        }
        let adt = self.expect(place.ty().adt())?;
        let fields = self.expect(field_positions(&function, pattern, adt))?.into_iter();
        Ok(fields.map(|(item, position)| (item, project(place.clone(), adt, position))).collect())
    }

    fn elements(&mut self, items: &[Pat], place: Place, mutable: bool) -> Flow<Vec<(Pat, Place)>> {
        let (rest, len) = (rest_position(&self.frame.function, items), len(&place));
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
        self.bind_as(pat, place, Mode::Move, Purpose::Body)
    }

    /// Binds them for a guard, where each stands for its place and nothing is read yet.
    pub(super) fn bind_for_guard(&mut self, pat: Pat, place: Place) -> Flow {
        self.bind_as(pat, place, Mode::Move, Purpose::Guard)
    }

    fn bind_as(
        &mut self,
        pat: Pat,
        mut place: Place,
        mut inherited: Mode,
        purpose: Purpose,
    ) -> Flow {
        let function = self.function();
        let (site, pattern) = function.pattern(pat);
        let variables = self.variables(pat);
        if variables.is_empty() {
            return Ok(());
        }
        self.at(site, |this| match pattern {
            Pattern::Bind { var, mode, inner } => {
                inner.map_or(Ok(()), |inner| {
                    this.bind_as(inner, place.clone(), inherited, purpose)
                })?;
                let value = match if mode == Mode::Inherited { inherited } else { mode } {
                    Mode::Ref => this.borrow(place, false)?,
                    Mode::RefMut => this.borrow(place, true)?,
                    Mode::Move | Mode::Inherited if purpose == Purpose::Guard => {
                        this.record_variable(var, &place, Role::Known)?;
                        *this.binding(var) = Binding::Place(place);
                        return Ok(());
                    }
                    Mode::Move | Mode::Inherited => this.take(place)?,
                };
                this.define(var, value)
            }
            Pattern::Deref(inner) => {
                let target = this.follow(place)?;
                this.bind_as(inner, target, Mode::Move, purpose)
            }
            Pattern::Or(_) if place.ty().needs_drop() && inherited == Mode::Move => {
                this.refuse_destructor("what alternatives bind")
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
                    place = this.follow(place)?;
                }
                let parts = this.parts(pattern, place, inherited == Mode::RefMut)?;
                parts
                    .into_iter()
                    .try_for_each(|(item, part)| this.bind_as(item, part, inherited, purpose))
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
            this.bind_as(case, place.clone(), mode, Purpose::Body)?;
            let values =
                variables.iter().map(|&var| this.variable(var).and_then(|place| this.read(place)));
            let values = values.collect::<Flow<_>>()?;
            this.deliver(merge, Val::tuple(values))
        })
    }
}

/// The macro takes a path such as `Color::Red` for a variant, but it may be a constant.
fn is_unit_variant(ty: &Ty, variant: VariantRef) -> bool {
    ty.adt().is_some_and(|adt| {
        adt.variant(variant)
            .is_some_and(|at| adt.variants[at].fields.iter().all(|it| it.is_drop_flag()))
    })
}

/// Where `..` or `name @ ..` stands.
pub(super) fn rest_position(function: &Function, items: &[Pat]) -> Option<usize> {
    let pattern = |pat| function.pattern(pat).1;
    items.iter().position(|&item| match pattern(item) {
        Pattern::Bind { inner: Some(inner), .. } => matches!(pattern(inner), Pattern::Rest),
        other => matches!(other, Pattern::Rest),
    })
}

/// Where the fields of a variant start among those of all.
pub(super) fn first_position(adt: &Adt, variant: usize) -> usize {
    adt.variants[..variant].iter().map(|variant| variant.fields.len()).sum()
}

/// Each inner pattern of a tuple or struct pattern, with the position of its field.
pub(super) fn field_positions(
    function: &Function,
    pattern: Pattern,
    adt: &Adt,
) -> Option<Vec<(Pat, usize)>> {
    let (variant, items, names) = match pattern {
        Pattern::Tuple(variant, items) => (variant, &function[items], None),
        Pattern::Struct { variant, names, fields } => (variant, &function[fields], Some(names)),
        _ => return None,
    };
    let variant = adt.variant(variant)?;
    let (first, fields) = (first_position(adt, variant), &adt.variants[variant].fields);
    let fields = &fields[..fields.iter().take_while(|field| !field.is_drop_flag()).count()];
    let rest = rest_position(function, items);
    let named = items.iter().enumerate().filter(|&(at, _)| Some(at) != rest);
    let positions = named.map(|(at, &item)| {
        let position = match names {
            Some(names) => fields.iter().position(|field| field.name == names[at])?,
            None if rest.is_some_and(|rest| at > rest) => {
                fields.len().checked_sub(items.len() - at)?
            }
            None => at,
        };
        (position < fields.len()).then_some((item, first + position))
    });
    positions.collect()
}
