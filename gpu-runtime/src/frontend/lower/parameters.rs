//! A kernel's parameters: the values and buffers that a launch supplies.

use super::read_only::{ArrayParameter, has_array};
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Adt, Input, Pattern, Ty};
use crate::ir::{Operand, Param, ParamKind, Reg, Region, RegionId, RegionKind, Scalar, Space};

/// How a buffer parameter was declared.
#[derive(Clone, Copy)]
struct Declared {
    writable: bool,
    optional: bool,
    allow_race: bool,
    kind: RegionKind,
}

impl Lowerer {
    pub(super) fn parameter(&mut self, input: &Input) -> Flow<Val> {
        let ty = self.expect(input.ty)?();
        let (site, pattern) = self.frame.function.pattern(input.pattern);
        let name = match pattern {
            Pattern::Bind { var, .. } => self.frame.function.vars[var.0].0.to_owned(),
            _ => format!("argument{}", self.ir.kernel.params.len()),
        };
        let payload = ty.adt().and_then(|option| option.fields().next()).map(|field| &field.ty);
        let parts = self.at(site, |this| {
            let Ty::Ref(target, writable) = payload.unwrap_or(&ty) else {
                return this.value_parameter(&name, &ty);
            };
            let kind = if input.constant { RegionKind::Constant } else { RegionKind::Ordinary };
            let (optional, allow_race) = (payload.is_some(), input.allow_race);
            let declared = Declared { writable: *writable, optional, allow_race, kind };
            match target.adt().filter(|_| target.has_reference()) {
                Some(view) => this.described(&name, view, declared),
                None => Ok(this.buffer(&name, target, declared)),
            }
        })?;
        Ok(Val { ty, parts })
    }

    fn value_parameter(&mut self, name: &str, ty: &Ty) -> Flow<Vec<Operand>> {
        self.check_size(ty)?;
        let (param, mut scalars) = (self.ir.kernel.params.len(), Vec::new());
        let whole = match has_array(ty) {
            true => Some(self.new_region(name, Space::Parameter { param }, ty)),
            false => None,
        };
        let parts = self.parameter_parts(ty, 0, whole, &mut scalars);
        let value = Val { ty: ty.clone(), parts };
        self.array_parameters
            .extend(whole.map(|region| ArrayParameter { region, value: value.clone() }));
        self.name_parts(name, &value);
        let kind = ParamKind::Value { size: ty.layout().size, align: ty.layout().align, scalars };
        self.ir.kernel.params.push(Param { name: name.to_owned(), kind });
        Ok(value.parts)
    }

    /// The leaves of the part of a parameter that starts at a byte offset.
    fn parameter_parts(
        &mut self,
        ty: &Ty,
        start: usize,
        whole: Option<RegionId>,
        scalars: &mut Vec<(usize, Reg)>,
    ) -> Vec<Operand> {
        match (ty, whole) {
            (_, Some(region)) if ty.is_long() => vec![region.handle(), Operand::usize(start)],
            (&Ty::Scalar(scalar), _) => {
                let reg = self.ir.reg(scalar);
                scalars.push((start, reg));
                vec![reg.into()]
            }
            _ if ty.leaf_count() == 0 => Vec::new(),
            _ => {
                let each = |(at, ty)| self.parameter_parts(&ty, start + at, whole, scalars);
                ty.members().into_iter().flat_map(each).collect()
            }
        }
    }

    fn buffer(&mut self, name: &str, target: &Ty, declared: Declared) -> Vec<Operand> {
        let (element, single) =
            if let Ty::Slice(item) = target { (&**item, false) } else { (target, true) };
        let region = self.ir.region(Region {
            name: name.to_owned(),
            space: Space::Global {
                param: self.ir.kernel.params.len(),
                writable: declared.writable,
            },
            kind: declared.kind,
            element: element.element(),
            align: element.layout().align.min(16),
            site: self.ir.site,
        });
        if declared.allow_race {
            self.racy_regions.push(region);
        }
        let (len, present) =
            (self.ir.reg(Scalar::U64), declared.optional.then(|| self.ir.reg(Scalar::Bool)));
        self.ir.name(len.into(), || format!("{name}.len"));
        present
            .into_iter()
            .for_each(|present| self.ir.name(present.into(), || format!("{name}.is_some")));
        let kind = ParamKind::Buffer { region, len, present, single };
        self.ir.kernel.params.push(Param { name: name.to_owned(), kind });
        let len = if let Ty::Array(_, len) = target { Operand::usize(*len) } else { len.into() };
        present
            .map(Operand::from)
            .into_iter()
            .chain([region.handle(), Operand::usize(0), len])
            .collect()
    }

    /// A pitched view or a texture: a reference to a struct of a slice and its shape, which the
    /// launch passes as two parameters.
    fn described(&mut self, name: &str, view: &Adt, mut declared: Declared) -> Flow<Vec<Operand>> {
        let fields: Vec<_> = view.fields().map(|field| &field.ty).collect();
        let [Ty::Ref(elements, _), shape] = fields[..] else { return self.mismatch() };
        declared.kind = if view.name.starts_with("std::Texture") {
            RegionKind::Texture
        } else {
            RegionKind::Pitched { has_planes: view.name.starts_with("std::Slice3D") }
        };
        let mut parts = self.buffer(name, elements, declared);
        parts.extend(self.value_parameter(&format!("{name}_shape"), shape)?);
        let view = Val { ty: view.clone().laid_out(), parts };
        Ok(self.borrow(Place::Value(view), declared.writable)?.parts)
    }
}
