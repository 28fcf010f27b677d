//! Places: variables, fields, elements and what references point at.

use std::sync::Arc;

use smallvec::SmallVec;

use super::read_only::has_array;
use super::state::{Binding, Flow, Lowerer, Place, Pointer, Val};
use crate::frontend::form::{Adt, Expr, Node, Step, Ty, Var};
use crate::ir::{
    Axis, Binary, Builtin, Op, Operand, Region, RegionId, RegionKind, Role, Scalar, Space,
    Spelling, Term,
};

impl Pointer {
    pub fn start(ty: Ty, region: RegionId) -> Self {
        Self {
            ty,
            handle: region.handle(),
            terms: SmallVec::new(),
            offset: 0,
            len: Operand::usize(0),
            tag: None,
            align: 1,
        }
    }

    /// The part of type `ty` that lies `index * stride` bytes further.
    pub fn advanced(mut self, ty: &Ty, index: Operand, stride: usize) -> Self {
        match index.as_bits() {
            Some(bits) => self.offset = self.offset.wrapping_add(bits.wrapping_mul(stride as u64)),
            None => self.terms.push(Term { index, stride: stride as u64 }),
        }
        let step = index.as_bits().map_or(stride, |bits| (bits as usize).wrapping_mul(stride));
        let whole = self.align.max(self.ty.layout().align);
        let align = if step == 0 { whole } else { whole.min(1 << step.trailing_zeros()) };
        Self { ty: ty.clone(), len: Operand::usize(0), tag: None, align, ..self }
    }

    pub fn len(&self) -> Operand {
        if let Ty::Array(_, len) = self.ty { Operand::usize(len) } else { self.len }
    }
}

impl Lowerer {
    /// `mutable` says that it will be written, or borrowed with `&mut`.
    pub(super) fn place(&mut self, node: Node, mutable: bool) -> Flow<Place> {
        let place = self.place_or_value(node, mutable)?;
        if self.is_place(node) { Ok(place) } else { self.own(place) }
    }

    /// The same, but the caller must move a value on or [own](Self::own) it.
    pub(super) fn place_or_value(&mut self, node: Node, mutable: bool) -> Flow<Place> {
        let (site, expr) = self.frame.function.expr(node);
        self.at(site, |this| match expr {
            Expr::Var(var) => this.variable(var),
            Expr::Deref(reference) => {
                let (site, _) = this.frame.function.expr(reference);
                let reference = this.place(reference, mutable)?;
                this.at(site, |this| this.dereference(reference, mutable))
            }
            Expr::Field(base, name) => {
                let base = this.place(base, mutable)?;
                let base = this.deref_to_field(base, name, mutable)?;
                this.field(base, name)
            }
            Expr::Index(_) => this.indexed(node, mutable),
            _ => this.eval(node).map(Place::Value),
        })
    }

    pub(super) fn variable(&mut self, var: Var) -> Flow<Place> {
        match self.binding(var) {
            Binding::Place(place) | Binding::Shared(place) => Ok(place.clone()),
            Binding::Unbound | Binding::Pending(_) => self.mismatch(),
        }
    }

    /// Binds a variable to a new value. An array gets an address at once, or every run-time
    /// index would copy it.
    pub(super) fn define(&mut self, var: Var, value: Val) -> Flow {
        let (name, mutable) = self.frame.function.vars[var.0];
        let name = if self.in_user_code() { name } else { "" };
        let is_indexable = !has_array(&value.ty) || value.ty.is_long() || self.is_read_only(&value);
        let place = if mutable || !is_indexable || value.ty.needs_drop() {
            let pointer = self.local(name, value.ty.clone())?;
            self.store(&pointer, &value)?;
            self.own(Place::Memory(pointer))?
        } else {
            if !name.is_empty() {
                self.name_parts(name, &value);
            }
            Place::Value(value)
        };
        self.record_variable(var, &place, Role::Bound)?;
        *self.binding(var) = Binding::Place(place);
        Ok(())
    }

    pub(super) fn local_region(&mut self, name: &str, ty: &Ty) -> RegionId {
        self.new_region(name, Space::Local, ty)
    }

    pub(super) fn new_region(&mut self, name: &str, space: Space, ty: &Ty) -> RegionId {
        let (kind, element, align) =
            (RegionKind::Ordinary, ty.element(), ty.layout().align.min(16));
        self.ir.region(Region {
            name: name.to_owned(),
            space,
            kind,
            element,
            align,
            site: self.ir.site,
        })
    }

    /// The address of a place. A value is put in memory first.
    pub(super) fn address(&mut self, place: Place, mutable: bool) -> Flow<Pointer> {
        let value = match place {
            Place::Memory(pointer) => return Ok(pointer),
            other => self.read(other)?,
        };
        if !mutable && value.ty.is_long() {
            return Ok(self.snapshot(&value));
        }
        if !mutable && let Some(pointer) = self.read_only_address(&value) {
            return Ok(pointer);
        }
        let pointer = self.local("", value.ty.clone())?;
        self.store(&pointer, &value)?;
        Ok(pointer)
    }

    pub(super) fn borrow(&mut self, place: Place, mutable: bool) -> Flow<Val> {
        let pointer = self.address(place, mutable)?;
        let parts = vec![pointer.handle, self.byte_offset(&pointer), pointer.len()];
        Ok(Val { ty: Ty::Ref(Arc::new(pointer.ty), mutable), parts })
    }

    pub(super) fn byte_offset(&mut self, pointer: &Pointer) -> Operand {
        pointer.terms.iter().fold(Operand::usize(pointer.offset as usize), |sum, term| {
            let bytes =
                self.ir.binary(Binary::Mul, term.index, Operand::usize(term.stride as usize));
            self.ir.binary(Binary::Add, bytes, sum)
        })
    }

    pub(super) fn deref(&mut self, reference: Val) -> Flow<Place> {
        let (Ty::Ref(ty, _), &[handle, offset, len]) = (&reference.ty, &reference.parts[..]) else {
            return self.mismatch();
        };
        let start = Pointer {
            ty: Ty::Opaque,
            handle,
            terms: SmallVec::new(),
            offset: 0,
            len,
            tag: None,
            align: 1,
        };
        Ok(Place::Memory(Pointer { len, ..start.advanced(ty, offset, 1) }))
    }

    /// What the reference in `place` points at.
    pub(super) fn follow(&mut self, place: Place) -> Flow<Place> {
        if let Place::Parts(Ty::Ref(target, _), parts) = place {
            return Ok(Place::part(parts, Step::Deref, &target));
        }
        let reference = self.read(place)?;
        self.deref(reference)
    }

    /// Follows all references.
    pub(super) fn peel(&mut self, mut place: Place) -> Flow<Place> {
        while matches!(place.ty(), Ty::Ref(..)) {
            place = self.follow(place)?;
        }
        Ok(place)
    }

    pub(super) fn field(&mut self, base: Place, name: &str) -> Flow<Place> {
        let base = self.peel(base)?;
        let adt = Arc::clone(self.expect(base.ty().adt())?);
        if let Some(builtin) = built_in(adt.name, name) {
            let parts = vec![self.ir.op(Scalar::U64, Op::Builtin(builtin))];
            return Ok(Place::Value(Val { ty: Ty::Scalar(Scalar::U64, Spelling::Size), parts }));
        }
        let position = self.expect(self.field_position(&adt, name))?;
        Ok(project(base, &adt, position))
    }

    /// Where the field `name` stands in a struct. If the code cannot see one, rustc has found its
    /// field through `Deref`.
    pub(super) fn field_position(&self, adt: &Adt, name: &str) -> Option<usize> {
        let is_visible =
            !self.in_user_code() || adt.facts.is_visible(name, self.frame.function.module);
        adt.fields()
            .position(|field| field.name == name)
            .filter(|_| adt.tag.is_none() && is_visible)
    }

    /// An element of an array or a slice, unchecked.
    pub(super) fn element(&mut self, base: Place, index: Operand, mutable: bool) -> Flow<Place> {
        let item = self.expect(base.ty().item())?.clone();
        if let (Place::Value(value), Ty::Array(_, len), Some(at)) =
            (&base, base.ty(), index.as_bits())
            && at < *len as u64
            && !value.ty.is_long()
        {
            return Ok(Place::Value(value.part(&item, at as usize * item.leaf_count())));
        }
        Ok(Place::Memory(self.address(base, mutable)?.advanced(&item, index, item.layout().size)))
    }
}

/// The field that has this position among those of all variants.
pub(super) fn project(base: Place, adt: &Adt, position: usize) -> Place {
    let Some(field) = adt.fields().nth(position) else {
        return Place::Parts(Ty::Opaque, Vec::new());
    };
    match base {
        Place::Value(value) => Place::Value(value.part(&field.ty, field.leaf)),
        Place::Memory(pointer) => {
            Place::Memory(pointer.advanced(&field.ty, Operand::usize(field.offset), 1))
        }
        Place::Parts(_, parts) => Place::part(parts, Step::Field(position), &field.ty),
    }
}

/// The length of an array or a slice.
pub(super) fn len(place: &Place) -> Operand {
    match place {
        Place::Memory(pointer) => pointer.len(),
        other => Operand::usize(if let Ty::Array(_, len) = other.ty() { *len } else { 0 }),
    }
}

fn built_in(ty: &str, field: &str) -> Option<Builtin> {
    let axis = match field {
        "x" => Axis::X,
        "y" => Axis::Y,
        _ => Axis::Z,
    };
    match ty {
        "std::ThreadIdx" => Some(Builtin::ThreadIdx(axis)),
        "std::BlockIdx" => Some(Builtin::BlockIdx(axis)),
        "std::BlockDim" => Some(Builtin::BlockDim(axis)),
        "std::GridDim" => Some(Builtin::GridDim(axis)),
        "std::ClusterDim" => Some(Builtin::ClusterDim(axis)),
        "std::ClusterIdx" => Some(Builtin::ClusterIdx(axis)),
        "std::ClusterBlockIdx" => Some(Builtin::ClusterBlockIdx(axis)),
        _ => None,
    }
}
