//! `clone`, for any type.

use super::place::project;
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Cloning, Copying, Ty};
use crate::ir::Operand;

/// Whether a clone calls no code of the user's. `whole_copies` is what the host's samples say of the
/// value that this is a part of.
fn is_copied(ty: &Ty, whole_copies: bool) -> bool {
    match (ty, ty.impls().cloning) {
        (Ty::Array(item, _), _) => is_copied(item, whole_copies),
        (Ty::Adt(adt), Cloning::Fields) => adt.fields().all(|it| is_copied(&it.ty, whole_copies)),
        (_, Cloning::Own(_)) => false,
        (_, Cloning::Unseen(Some(copies))) => copies(),
        (_, Cloning::Unseen(None)) => whole_copies && ty.copying() == Copying::Always,
        _ => true,
    }
}

impl Lowerer {
    pub(super) fn clone_of(&mut self, place: Place, whole_copies: bool) -> Flow<Val> {
        let ty = place.ty().clone();
        match (&ty, ty.impls().cloning) {
            _ if is_copied(&ty, whole_copies) => self.read(place),
            (_, Cloning::Own(clone)) => {
                let original = self.borrow(place, false)?;
                self.call(clone, vec![original], None)
            }
            (Ty::Array(_, len), _) => {
                let items = (0..*len).map(|at| {
                    let item = self.element(place.clone(), Operand::usize(at), false)?;
                    self.clone_of(item, whole_copies)
                });
                let items = items.collect::<Flow<Vec<_>>>()?;
                if items.is_empty() { self.read(place) } else { self.array(items) }
            }
            (Ty::Adt(adt), Cloning::Fields) => {
                let tag = self.tag(&place)?;
                let mut parts =
                    Vec::from_iter(adt.tag.map(|ty| tag.unwrap_or(Operand::constant(ty, 0))));
                let mut position = 0..;
                for (index, variant) in adt.variants.iter().enumerate() {
                    let is_it =
                        tag.map_or(Operand::bool(true), |tag| self.ir.is(tag, index as u64));
                    for (field, position) in variant.fields.iter().zip(&mut position) {
                        let cloned = self.merged(None, |this, merge| {
                            this.fork(is_it, |this, is_it| {
                                let value = match is_it {
                                    true => this.clone_of(
                                        project(place.clone(), adt, position),
                                        whole_copies,
                                    )?,
                                    false => this.zero(field.ty.clone())?,
                                };
                                this.deliver(merge, value)
                            })
                        })?;
                        parts.extend(cloned.parts);
                    }
                }
                Ok(Val { ty, parts })
            }
            _ => self.unsupported(
                &format!(
                    "kernels cannot see the `Clone` of `{}`, and it may do more than copy",
                    ty.adt().map_or("", |it| it.name)
                ),
                "derive it below `#[device]`, or put `#[device]` on an `impl Clone` that has no \
                 more bounds than the type",
            ),
        }
    }
}
