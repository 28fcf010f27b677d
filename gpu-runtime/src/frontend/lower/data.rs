//! Building values: constants, arrays, structs and enums, and coercions between references.

use std::sync::Arc;

use super::deref::derefs_to;
use super::pointers::{is_addressable, pointer_like};
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Adt, Constant, Kind, Node, Text, Ty, VariantRef};
use crate::ir::{Operand, RegionId, Scalar};

impl Lowerer {
    pub(super) fn constant(&mut self, ty: Ty, constant: &Constant) -> Flow<Val> {
        let mut parts = Vec::new();
        self.push_constant(&ty, constant, &mut parts)?;
        Ok(Val { ty, parts })
    }

    fn push_constant(&mut self, ty: &Ty, constant: &Constant, parts: &mut Vec<Operand>) -> Flow {
        match (ty, constant) {
            (Ty::Scalar(scalar, _), Constant::Bits(bits)) => {
                parts.push(Operand::constant(*scalar, *bits))
            }
            (Ty::Array(item, _), Constant::Fields(_, items)) if ty.is_long() => {
                let items = items.iter().map(|constant| self.constant(Ty::clone(item), constant));
                let items = items.collect::<Flow<Vec<_>>>()?;
                parts.extend(self.gather(ty.clone(), &items)?.parts);
            }
            (Ty::Array(item, _), Constant::Fields(_, items)) => {
                items.iter().try_for_each(|constant| self.push_constant(item, constant, parts))?;
            }
            (Ty::Adt(adt), Constant::Fields(index, values)) => {
                parts.extend(adt.tag.map(|tag| Operand::constant(tag, *index as u64)));
                for (at, variant) in adt.variants.iter().enumerate() {
                    for (position, field) in variant.fields.iter().enumerate() {
                        match values.get(position).filter(|_| at == *index) {
                            Some(value) => self.push_constant(&field.ty, value, parts)?,
                            None if at == *index && field.is_drop_flag() => {
                                parts.push(Operand::bool(true))
                            }
                            None => parts.extend(self.zero(field.ty.clone())?.parts),
                        }
                    }
                }
            }
            (Ty::Ref(target, _), Constant::Ref(inner)) => {
                let target = match (&**target, &**inner) {
                    (_, Constant::Text(text)) => {
                        let number = Operand::usize(Text::intern(text));
                        parts.extend([
                            Operand::constant(Scalar::U32, 0),
                            Operand::usize(0),
                            number,
                        ]);
                        return Ok(());
                    }
                    (Ty::Slice(item), Constant::Fields(_, all)) => {
                        Ty::Array(item.clone(), all.len())
                    }
                    (sized, _) => sized.clone(),
                };
                let value = self.constant(target, inner)?;
                parts.extend(self.borrow(Place::Value(value), false)?.parts);
            }
            (Ty::Adt(adt), _) if matches!(adt.kind, Kind::Pointer(_)) => {
                return self.unsupported(
                    "a constant holds a function pointer",
                    "make the pointer in device code, with `let`",
                );
            }
            _ => return self.mismatch(),
        }
        Ok(())
    }

    /// What stands for the fields of a variant that a value is not.
    pub(super) fn zero(&self, ty: Ty) -> Flow<Val> {
        self.check_size(&ty)?;
        Ok(Val::zero(ty))
    }

    pub(super) fn array(&mut self, items: Vec<Val>) -> Flow<Val> {
        let types = items.iter().map(|item| item.ty.clone());
        let ty = self.expect(types.reduce(|a, b| common_type(&a, &b)))?;
        let items = items.into_iter().map(|item| self.coerce(item, &ty));
        let items = items.collect::<Flow<Vec<_>>>()?;
        let ty = Ty::Array(Arc::new(ty), items.len());
        if ty.is_long() {
            return self.gather(ty, &items);
        }
        Ok(Val { ty, parts: items.into_iter().flat_map(|item| item.parts).collect() })
    }

    pub(super) fn repeat(&mut self, item: Node, count: usize) -> Flow<Val> {
        let item = self.eval(item)?;
        if count == 0 && item.ty.needs_drop() {
            return self.refuse_destructor("the item of an empty array");
        }
        let ty = Ty::Array(Arc::new(item.ty.clone()), count);
        self.check_size(&ty)?;
        if ty.is_long() {
            return self.repeat_long(ty, item);
        }
        Ok(Val { ty, parts: item.parts.repeat(count) })
    }

    pub(super) fn construct(
        &mut self,
        ty: &Ty,
        variant: VariantRef,
        names: &[&str],
        values: &[Node],
        rest: Option<Node>,
    ) -> Flow<Val> {
        let adt = self.expect(ty.adt())?;
        let index = self.variant(adt, variant)?;
        let given = self.eval_all(values)?;
        let rest =
            self.holding(&given, |this| rest.map(|rest| this.place(rest, false)).transpose())?;
        self.build(
            adt,
            index,
            names.iter().map(|name| (*name).to_owned()).zip(given).collect(),
            rest,
        )
    }

    /// A variant with the fields that are `given`, and the others from `rest`.
    pub(super) fn build(
        &mut self,
        adt: &Adt,
        index: usize,
        mut given: Vec<(String, Val)>,
        rest: Option<Place>,
    ) -> Flow<Val> {
        let mut adt = adt.clone();
        let mut parts: Vec<_> =
            adt.tag.map(|tag| Operand::constant(tag, index as u64)).into_iter().collect();
        for (at, variant) in adt.variants.iter_mut().enumerate() {
            for field in &mut variant.fields {
                let position = given.iter().position(|(name, _)| *name == field.name);
                let value = match (position, &rest) {
                    _ if at != index => self.zero(field.ty.clone())?,
                    _ if field.is_drop_flag() => Val::scalar(Scalar::Bool, Operand::bool(true)),
                    (Some(position), _) => given.swap_remove(position).1,
                    (None, rest) => {
                        let place = self.field(self.expect(rest.clone())?, &field.name)?;
                        self.take(place)?
                    }
                };
                // A field that holds a closure learns its type here.
                let value = self.coerce(value, &field.ty)?;
                field.ty = value.ty;
                parts.extend(value.parts);
            }
        }
        Ok(Val { ty: adt.laid_out(), parts })
    }

    /// Applies the coercions that Rust does: fewer references, and arrays to slices. Where
    /// `wanted` lacks a closure's type, the value keeps its own.
    pub(super) fn coerce(&mut self, mut value: Val, wanted: &Ty) -> Flow<Val> {
        if value.ty == *wanted && wanted.scalar().is_some() {
            // The declared type knows a `usize` from a `u64`.
            return Ok(Val { ty: wanted.clone(), ..value });
        }
        if value.ty == *wanted || *wanted == Ty::Opaque {
            return Ok(value);
        }
        if is_addressable(&value.ty) && matches!(wanted.kind(), Some(Kind::Pointer(_))) {
            return Ok(Val { parts: vec![self.address_of(&value.ty)?], ty: wanted.clone() });
        }
        if let (Ty::Ref(..), &Ty::Ref(_, mutable)) = (&value.ty, wanted)
            && derefs_to(&value.ty, wanted)
        {
            let target =
                self.deref_while(Place::Value(value), mutable, |_, ty| derefs_to(ty, wanted))?;
            value = self.borrow(target, mutable)?;
        }
        while value.ty.peeled().0 > wanted.peeled().0 {
            let place = self.deref(value)?;
            value = self.read(place)?;
        }
        if wanted.is_incomplete() {
            return Ok(value);
        }
        if let (Some(have), Some(want)) = (value.ty.adt(), wanted.adt())
            && have.name.is_empty()
            && want.name.is_empty()
            && have.kind == want.kind
            && have.kind == Kind::Data
        {
            let fields = have.fields().zip(want.fields());
            let fields =
                fields.map(|(from, to)| self.coerce(value.part(&from.ty, from.leaf), &to.ty));
            let parts = fields.collect::<Flow<Vec<_>>>()?.into_iter().flat_map(|field| field.parts);
            return Ok(Val { ty: wanted.clone(), parts: parts.collect() });
        }
        if !fits(&value.ty, wanted, Variance::Covariant) {
            return self.mismatch();
        }
        Ok(Val { ty: wanted.clone(), parts: value.parts })
    }

    /// The scalar that `value` is or refers to.
    pub(super) fn scalar(&mut self, value: Val) -> Flow<Operand> {
        let place = self.peel(Place::Value(value))?;
        let value = self.read(place)?;
        self.expect(value.ty.scalar().map(|_| value.parts[0]))
    }

    /// Names the unnamed registers of a variable after it.
    pub(super) fn name_parts(&mut self, name: &str, value: &Val) {
        if value.ty.is_long()
            && let Some(region) = RegionId::of_handle(value.parts[0])
        {
            let region = &mut self.ir.kernel.regions[region.index()];
            if region.name.is_empty() && value.ty.element() == region.element {
                name.clone_into(&mut region.name);
            }
            return;
        }
        let element = value.ty.element();
        for (&part, (offset, _)) in value.parts.iter().zip(value.ty.leaves()) {
            self.ir.name(part, || element.path(name, offset));
        }
    }
}

/// Behind a `&mut`, a reference to an array cannot stand for one to a slice: a shorter slice could
/// be written there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variance {
    Covariant,
    Invariant,
}

/// Whether a value of type `have` could be passed or returned as a `want`.
pub(super) fn fits_loosely(mut have: &Ty, want: &Ty) -> bool {
    while let Ty::Ref(target, _) = have
        && have.peeled().0 > want.peeled().0.max(1)
    {
        have = target;
    }
    let is_pointer = matches!(want.kind(), Some(Kind::Pointer(_)));
    want.is_incomplete()
        || (is_pointer && is_addressable(have))
        || fits(have, want, Variance::Covariant)
}

/// Whether the leaves of `have` mean the same as those of `want`.
fn fits(have: &Ty, want: &Ty, variance: Variance) -> bool {
    match (have, want) {
        (Ty::Ref(have, _), Ty::Ref(want, mutable)) => {
            let inner = if *mutable { Variance::Invariant } else { variance };
            match (&**have, &**want) {
                (Ty::Array(have, _), Ty::Slice(want)) if variance == Variance::Covariant => {
                    fits(have, want, inner)
                }
                (have, want) => fits(have, want, inner),
            }
        }
        (Ty::Slice(have), Ty::Slice(want)) => fits(have, want, variance),
        (Ty::Array(have, a), Ty::Array(want, b)) => a == b && fits(have, want, variance),
        (Ty::Adt(x), Ty::Adt(y)) => {
            (x.name, x.facts.module, &x.kind, x.tag, x.fields().count(), have.layout())
                == (y.name, y.facts.module, &y.kind, y.tag, y.fields().count(), want.layout())
                && x.fields().zip(y.fields()).all(|(x, y)| fits(&x.ty, &y.ty, variance))
        }
        _ => have == want,
    }
}

/// The type of a value that comes from either of two branches. It has the leaves of `a`, unless that is a function.
pub(super) fn common_type(a: &Ty, b: &Ty) -> Ty {
    match (a, b) {
        _ if a == b => a.clone(),
        _ if is_addressable(a) => pointer_like(a),
        _ if is_addressable(b) => a.clone(),
        (Ty::Ref(x, mutable), Ty::Ref(y, _)) => match (&**x, &**y) {
            (Ty::Array(item, _), Ty::Array(..) | Ty::Slice(_)) if x != y => {
                Ty::Ref(Arc::new(Ty::Slice(item.clone())), *mutable)
            }
            _ => a.clone(),
        },
        (Ty::Adt(x), Ty::Adt(y)) if x.name == y.name => {
            let mut adt = Adt::clone(x);
            let fields = adt.variants.iter_mut().flat_map(|variant| &mut variant.fields);
            fields
                .zip(y.fields())
                .for_each(|(own, other)| own.ty = common_type(&own.ty, &other.ty));
            adt.laid_out()
        }
        _ => a.clone(),
    }
}
