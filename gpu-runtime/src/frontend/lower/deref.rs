//! The user's `Deref` and `DerefMut`.

use super::state::{Flow, Lowerer, Place};
use crate::frontend::form::Ty;

/// Whether Rust has gone through the `Deref` of `have` to get a `wanted`, behind any references.
pub(super) fn derefs_to(have: &Ty, wanted: &Ty) -> bool {
    let (have, wanted) = (have.peeled().1.impls(), wanted.peeled().1);
    have.deref.is_some() && *wanted != Ty::Opaque && wanted.impls().id != have.id
}

impl Lowerer {
    /// `*place`, of a reference or of a type of the user's.
    pub(super) fn dereference(&mut self, place: Place, mutable: bool) -> Flow<Place> {
        let impls = place.ty().impls();
        let Some(callee) = (if mutable { impls.deref_mut } else { impls.deref }) else {
            return self.follow(place);
        };
        let whole = self.borrow(place, mutable)?;
        let target = self.call(callee, vec![whole], None)?;
        self.deref(target)
    }

    /// Goes through `Deref` impls while the type `is_passed`.
    pub(super) fn deref_while(
        &mut self,
        mut place: Place,
        mutable: bool,
        is_passed: impl Fn(&Self, &Ty) -> bool,
    ) -> Flow<Place> {
        while place.ty().peeled().1.impls().deref.is_some()
            && is_passed(self, place.ty().peeled().1)
        {
            place = self.peel(place)?;
            place = self.dereference(place, mutable)?;
        }
        Ok(place)
    }

    /// The place that has the field `name`.
    pub(super) fn deref_to_field(&mut self, base: Place, name: &str, mutable: bool) -> Flow<Place> {
        self.deref_while(base, mutable, |this, ty| {
            ty.adt().is_some_and(|adt| this.field_position(adt, name).is_none())
        })
    }
}
