//! Values with arrays that all threads can index in one place: constants, and parameters.

use super::state::{Lowerer, Pointer, Val};
use crate::frontend::form::Ty;
use crate::ir::{Operand, RegionId, Space};

/// A value parameter that holds an array.
pub(super) struct ArrayParameter {
    pub region: RegionId,
    pub value: Val,
}

pub(super) fn has_array(ty: &Ty) -> bool {
    ty.holds(&|ty| matches!(ty, Ty::Array(..)))
}

impl Lowerer {
    /// Whether [`Self::read_only_address`] has one, without making a table.
    pub(super) fn is_read_only(&self, value: &Val) -> bool {
        has_array(&value.ty) && (self.in_parameter(value).is_some() || self.is_constant(value))
    }

    pub(super) fn read_only_address(&mut self, value: &Val) -> Option<Pointer> {
        if !has_array(&value.ty) {
            return None;
        }
        self.in_parameter(value).or_else(|| {
            let bytes = self.constant_bytes(value).filter(|_| !value.parts.is_empty())?;
            Some(self.table(value.ty.clone(), bytes))
        })
    }

    /// Where a value lies, if it is a parameter or a part of one.
    fn in_parameter(&self, value: &Val) -> Option<Pointer> {
        let (leaves, layout) = (value.ty.leaves(), value.ty.layout());
        self.array_parameters.iter().filter(|_| !leaves.is_empty()).find_map(|parameter| {
            let whole = &parameter.value;
            let first = whole.parts.windows(leaves.len()).position(|it| it == value.parts)?;
            let theirs = &whole.ty.leaves()[first..];
            let start = theirs[0].0.checked_sub(leaves[0].0)?;
            let is_there = leaves.iter().zip(theirs).all(|(own, it)| start + own.0 == it.0)
                && start + layout.size <= whole.ty.layout().size
                && start.is_multiple_of(layout.align)
                && layout.align <= whole.ty.layout().align;
            let pointer = Pointer::start(Ty::Opaque, parameter.region);
            is_there.then(|| pointer.advanced(&value.ty, Operand::usize(start), 1))
        })
    }

    fn is_constant(&self, value: &Val) -> bool {
        !value.parts.is_empty() && self.constant_bytes(value).is_some()
    }

    /// The bytes of a value, if they are the same in every launch.
    pub(super) fn constant_bytes(&self, value: &Val) -> Option<Vec<u8>> {
        if value.ty.has_reference() || value.parts.iter().any(|part| part.as_bits().is_none()) {
            return None;
        }
        let mut bytes = vec![0; value.ty.layout().size];
        if value.ty.is_long() {
            // Without a handle it is in a variant that an enum is not.
            let Some(region) = RegionId::of_handle(value.parts[0]) else { return Some(bytes) };
            let Space::Table(table) = &self.ir.kernel.region(region).space else { return None };
            let start = value.parts[1].as_bits()? as usize;
            return table.get(start..start + bytes.len()).map(<[u8]>::to_vec);
        }
        if value.ty.holds(&Ty::is_long) {
            for (offset, member) in value.members() {
                let own = self.constant_bytes(&member)?;
                bytes[offset..][..own.len()].copy_from_slice(&own);
            }
            return Some(bytes);
        }
        for (part, (offset, scalar)) in value.parts.iter().zip(value.ty.leaves()) {
            let bits = part.as_bits()?.to_le_bytes();
            bytes[offset..][..scalar.bytes()].copy_from_slice(&bits[..scalar.bytes()]);
        }
        Some(bytes)
    }

    /// Equal tables are one region.
    pub(super) fn table(&mut self, ty: Ty, bytes: Vec<u8>) -> Pointer {
        let (space, element) = (Space::Table(bytes.into()), ty.element());
        let regions = &self.ir.kernel.regions;
        let region = match regions.iter().position(|it| it.space == space && it.element == element)
        {
            Some(known) => RegionId(known as u32),
            None => self.new_region("table", space, &ty),
        };
        Pointer::start(ty, region)
    }
}
