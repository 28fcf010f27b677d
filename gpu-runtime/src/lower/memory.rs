//! The loads and stores that move a value from and to a place.

use smallvec::{SmallVec, smallvec};

use super::passes::{DYNAMIC, region_of};
use super::state::{Flow, Lowerer, Place, Pointer, Val};
use crate::form::Ty;
use crate::ir::{Access, Address, Binary, Compare, Op, Operand, Scalar, Stmt, Term};

/// An array of more leaves than this that is filled with one value is filled by a loop.
const LONGEST_UNROLLED_FILL: usize = 256;

impl Lowerer {
    pub(super) fn read(&mut self, place: Place) -> Flow<Val> {
        let pointer = match place {
            Place::Value(value) => return Ok(value),
            Place::Memory(pointer) => pointer,
            // A closure has captured what this reference points at.
            place @ Place::Parts(Ty::Ref(_, mutable), _) => {
                let target = self.follow(place)?;
                return self.borrow(target, mutable);
            }
            Place::Parts(..) => return self.mismatch(),
        };
        self.check_size(&pointer.ty)?;
        let mut parts = Vec::new();
        for (offset, scalar, count) in accesses(&pointer.ty) {
            let dsts: SmallVec<_> = (0..count).map(|_| self.ir.reg(scalar)).collect();
            parts.extend(dsts.iter().map(|&dst| Operand::from(dst)));
            self.ir.push(Stmt::Load { dsts, access: self.access(&pointer, offset) });
        }
        Ok(Val { ty: pointer.ty, parts })
    }

    pub(super) fn write(&mut self, place: Place, value: Val) -> Flow {
        let pointer = self.address(place, true)?;
        let value = self.coerce(value, &pointer.ty)?;
        if value.parts.len() != pointer.ty.leaf_count() {
            return self.mismatch();
        }
        self.redirections += usize::from(value.ty.has_reference());
        self.store(&pointer, &value);
        Ok(())
    }

    pub(super) fn store(&mut self, pointer: &Pointer, value: &Val) {
        if let Ty::Array(item, len) = &pointer.ty
            && value.parts.len() > LONGEST_UNROLLED_FILL
            && *len > 1
            && value.parts.chunks(item.leaf_count()).all(|each| value.parts.starts_with(each))
        {
            return self.fill(pointer, &value.part(item, 0), *len);
        }
        let mut parts = value.parts.iter().copied();
        for (offset, _, count) in accesses(&pointer.ty) {
            let values = parts.by_ref().take(count).collect();
            self.ir.push(Stmt::Store { values, access: self.access(pointer, offset) });
        }
    }

    fn fill(&mut self, array: &Pointer, item: &Val, len: usize) {
        let (index, label) = (self.ir.reg(Scalar::U64), self.ir.label());
        self.ir.copy(index, Operand::usize(0));
        let outer = self.ir.swap(Vec::new());
        let more = self.ir.compare(Compare::Lt, index.into(), Operand::usize(len));
        self.jump_unless(more, label);
        self.store(&array.clone().advanced(&item.ty, index.into(), item.ty.layout().size), item);
        self.ir.push(Stmt::Assign {
            dst: index,
            op: Op::Binary(Binary::Add, index.into(), Operand::usize(1)),
        });
        let body = self.ir.swap(outer);
        self.ir.push(Stmt::repeat(label, body));
    }

    pub(super) fn access(&self, pointer: &Pointer, offset: usize) -> Access {
        let known = region_of(pointer.handle)
            .filter(|region| region.index() < self.ir.kernel.regions.len());
        let mut terms = if known.is_some() {
            smallvec![]
        } else {
            smallvec![Term { index: pointer.handle, stride: 0 }]
        };
        terms.extend_from_slice(&pointer.terms);
        let offset = pointer.offset.wrapping_add(offset as u64);
        let address = Address { region: known.unwrap_or(DYNAMIC), terms, offset };
        Access { address, allow_race: self.allow_race }
    }
}

/// The offset, the type and the number of scalars of each access that moves a value. Neighbours
/// of one type go together as far as the alignment allows, as in CUDA's `float4`.
fn accesses(ty: &Ty) -> Vec<(usize, Scalar, usize)> {
    let (leaves, widest) = (ty.leaves(), ty.layout().align.min(16));
    let widest = if ty.has_reference() { 1 } else { widest };
    let (mut accesses, mut rest) = (Vec::new(), &leaves[..]);
    while let Some(&(offset, scalar)) = rest.first() {
        let is_whole = |count: &usize| {
            let expected = (0..*count).map(|at| (offset + at * scalar.bytes(), scalar));
            let bytes = count * scalar.bytes();
            bytes <= widest && offset % bytes == 0 && rest.iter().copied().take(*count).eq(expected)
        };
        let count = [16, 8, 4, 2].into_iter().find(is_whole).unwrap_or(1);
        accesses.push((offset, scalar, count));
        rest = &rest[count..];
    }
    accesses
}
