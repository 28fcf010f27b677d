//! The comparisons that a derive would make, for any type.

use super::pattern::first_position;
use super::place::project;
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::Ty;
use crate::ir::{Binary, Compare, Operand, Scalar};

impl Lowerer {
    /// Where the variant that `reference` points at stands in the order of the discriminants.
    pub(super) fn rank(&mut self, reference: Val) -> Flow<Operand> {
        let place = self.deref(reference)?;
        let ranks = self.expect(place.ty().adt())?.ranks();
        let Some(tag) = self.tag(&place)? else { return Ok(Operand::constant(Scalar::U32, 0)) };
        let mut result = self.ir.cast(tag, Scalar::U32);
        for (index, rank) in ranks.into_iter().enumerate().filter(|(index, rank)| index != rank) {
            let is_it = self.ir.is(tag, index as u64);
            result = self.ir.select(is_it, Operand::constant(Scalar::U32, rank as u64), result);
        }
        Ok(result)
    }

    /// Compares part by part, and reads none after the first that differs.
    pub(super) fn equal_parts(&mut self, left: &Place, right: &Place) -> Flow<Operand> {
        let mut equal = Operand::bool(true);
        match left.ty().clone() {
            Ty::Scalar(..) => {
                let (left, right) = (self.read(left.clone())?, self.read(right.clone())?);
                equal = self.ir.compare(Compare::Eq, left.parts[0], right.parts[0]);
            }
            Ty::Array(_, len) => {
                self.check_size(left.ty())?;
                for at in (0..len).map(Operand::usize) {
                    let a = self.element(left.clone(), at, false)?;
                    let b = self.element(right.clone(), at, false)?;
                    equal =
                        self.short_circuit(Binary::And, equal, |this| this.equal_parts(&a, &b))?;
                }
            }
            Ty::Adt(adt) => {
                let tags = self.tag(left)?.zip(self.tag(right)?);
                if let Some((a, b)) = tags {
                    equal = self.ir.compare(Compare::Eq, a, b);
                }
                for (index, variant) in adt.variants.iter().enumerate() {
                    for at in 0..variant.fields.len() {
                        let position = first_position(&adt, index) + at;
                        let [a, b] = [left, right].map(|it| project(it.clone(), &adt, position));
                        let is_other = tags.map_or(Operand::bool(false), |(tag, _)| {
                            let own = Operand::constant(self.ir.ty(tag), index as u64);
                            self.ir.compare(Compare::Ne, tag, own)
                        });
                        equal = self.short_circuit(Binary::And, equal, |this| {
                            this.short_circuit(Binary::Or, is_other, |this| {
                                this.equal_parts(&a, &b)
                            })
                        })?;
                    }
                }
            }
            _ => return self.mismatch(),
        }
        Ok(equal)
    }
}
