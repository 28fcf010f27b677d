//! A kernel's parameters: the values and buffers that a launch supplies.

use std::sync::Arc;

use super::read_only::{ArrayParameter, has_array};
use super::shape::{MOST_BUFFERS_IN_SLICES, Shape};
use super::state::{Flow, Lowerer, Place, Val};
use crate::error::ErrorKind;
use crate::frontend::form::{Adt, Input, Kind, Pattern, Ty};
use crate::ir::{
    Kernel, Operand, Param, ParamKind, Reg, Region, RegionId, RegionKind, Scalar, SiteId, Space,
    Stmt, walk,
};

/// The state of the walk over the parameters, which goes as the host's over its arguments does.
pub(super) struct Parameters {
    shape: &'static Shape,
    /// How many of the shape's counts and closures have been met.
    counts: usize,
    closures: usize,
    /// The leaves of each buffer so far, if it is a plain slice.
    buffers: Vec<Option<Vec<Operand>>>,
    /// Each thread's copies of what a `&mut` parameter refers to, and where they are made.
    pub copies: Vec<(RegionId, SiteId)>,
}

impl Parameters {
    pub fn new(shape: &'static Shape) -> Self {
        Self { shape, counts: 0, closures: 0, buffers: Vec::new(), copies: Vec::new() }
    }

    /// A store to one of the copies.
    pub fn lost_write(&self, kernel: &Kernel) -> Option<SiteId> {
        let mut found = None;
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Store { access, .. } | Stmt::Atomic { access, .. } = &inst.stmt
                && self
                    .copies
                    .iter()
                    .any(|&(region, made)| region == access.address.region && made != inst.site)
            {
                found.get_or_insert(inst.site);
            }
        });
        found
    }
}

/// How a parameter was declared.
#[derive(Clone, Copy)]
struct Declared {
    /// No `&` lies on the way to this part.
    writable: bool,
    optional: bool,
    allow_race: bool,
    kind: RegionKind,
}

/// Whether the host passes a value of the type in parts.
fn has_parts(ty: &Ty) -> bool {
    ty.holds(&|ty| {
        matches!(ty, Ty::Ref(..) | Ty::Opaque)
            || ty.adt().is_some_and(|adt| adt.facts.is_passed_by_field)
    })
}

impl Lowerer {
    pub(super) fn parameter(&mut self, input: &Input) -> Flow<Val> {
        let ty = self.expect(input.ty)?();
        let (site, pattern) = self.frame.function.pattern(input.pattern);
        let name = match pattern {
            Pattern::Bind { var, .. } => self.frame.function.vars[var.0].0.to_owned(),
            _ => format!("argument{}", self.ir.kernel.params.len()),
        };
        let kind = if input.constant { RegionKind::Constant } else { RegionKind::Ordinary };
        let declared =
            Declared { writable: true, optional: false, allow_race: input.allow_race, kind };
        self.at(site, |this| this.parameter_part(&name, &ty, declared))
    }

    fn parameter_part(&mut self, name: &str, ty: &Ty, declared: Declared) -> Flow<Val> {
        match ty {
            _ if !has_parts(ty) => {
                Ok(Val { parts: self.value_parameter(name, ty)?, ty: ty.clone() })
            }
            _ if ty.needs_drop() => {
                self.unsupported("a parameter has a destructor", "make the value in the kernel")
            }
            Ty::Ref(target, mutable) => {
                let declared = Declared { writable: declared.writable && *mutable, ..declared };
                let reference = self.referred(name, target, declared)?;
                Ok(if target.is_incomplete() {
                    reference
                } else {
                    Val { ty: ty.clone(), ..reference }
                })
            }
            Ty::Array(item, len) => self.parameter_items(name, item, *len, declared),
            Ty::Opaque => self.host_closure(name),
            Ty::Adt(adt) if adt.name == "std::Option" => {
                let payload = &self.expect(adt.fields().next())?.ty;
                let declared = Declared { optional: true, ..declared };
                Ok(Val {
                    parts: self.parameter_part(name, payload, declared)?.parts,
                    ty: ty.clone(),
                })
            }
            Ty::Adt(adt) if adt.tag.is_none() => {
                let (mut adt, mut parts) = (Adt::clone(adt), Vec::new());
                let is_transparent = adt.name == "std::Unified";
                for field in &mut adt.variants[0].fields {
                    let name = if is_transparent {
                        name.to_owned()
                    } else {
                        format!("{name}.{}", field.name)
                    };
                    let value = self.parameter_part(&name, &field.ty, declared)?;
                    field.ty = value.ty;
                    parts.extend(value.parts);
                }
                Ok(Val { ty: adt.laid_out(), parts })
            }
            _ => self.mismatch(),
        }
    }

    fn parameter_items(
        &mut self,
        name: &str,
        item: &Ty,
        len: usize,
        declared: Declared,
    ) -> Flow<Val> {
        let items =
            (0..len).map(|at| self.parameter_part(&format!("{name}[{at}]"), item, declared));
        let items = items.collect::<Flow<Vec<_>>>()?;
        if items.is_empty() {
            return Ok(Val::zero(Ty::Array(Arc::new(item.clone()), 0)));
        }
        self.array(items)
    }

    /// A reference to a buffer, or to a thread's copy of something that holds buffers.
    fn referred(&mut self, name: &str, target: &Ty, declared: Declared) -> Flow<Val> {
        let is_view = |adt: &&Arc<Adt>| {
            ["std::Texture", "std::Slice"].iter().any(|it| adt.name.starts_with(it))
        };
        if let Some(view) = target.adt().filter(is_view) {
            return self.described(name, view, declared);
        }
        let value = match target {
            _ if !has_parts(target) => {
                let parts = self.buffer(name, target, declared)?;
                return Ok(Val { ty: Ty::Ref(Arc::new(target.clone()), declared.writable), parts });
            }
            Ty::Slice(item) => {
                let len = self.next_count()?;
                self.parameter_items(name, item, len, declared)?
            }
            _ => self.parameter_part(name, target, declared)?,
        };
        let copy = self.address(Place::Value(value), true)?;
        let region = self.expect(self.region_of(&copy))?;
        self.parameters.copies.extend(declared.writable.then_some((region, self.ir.site)));
        self.borrow(Place::Memory(copy), declared.writable)
    }

    fn next_count(&mut self) -> Flow<usize> {
        let Parameters { shape, counts, .. } = self.parameters;
        if !shape.is_within_limits() {
            let what = format!("slices of buffers have more than {MOST_BUFFERS_IN_SLICES} items");
            return self.refuse(
                ErrorKind::OutOfResources,
                &what,
                "put the data in one buffer, and pass offsets into it",
            );
        }
        self.parameters.counts += 1;
        self.expect(shape.counts.get(counts).copied())
    }

    fn host_closure(&mut self, name: &str) -> Flow<Val> {
        let form = *self.expect(self.parameters.shape.closures.get(self.parameters.closures))?;
        self.parameters.closures += 1;
        let (captured, index) = ((form.captured)(), self.functions.index(form.describe));
        let fields =
            self.expect(captured.adt())?.fields().map(|it| (it.name.clone(), it.ty.clone()));
        let ty = Ty::anonymous(Kind::HostClosure(index), fields);
        Ok(Val { parts: self.value_parameter(name, &captured)?, ty })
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
            (&Ty::Scalar(scalar, _), _) => {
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

    /// The leaves of a reference to a buffer. In a launch in place, two parameters are one region.
    fn buffer(&mut self, name: &str, target: &Ty, mut declared: Declared) -> Flow<Vec<Operand>> {
        let (shape, number) = (self.parameters.shape, self.parameters.buffers.len());
        let is_plain = matches!(target, Ty::Slice(_)) && !declared.optional;
        declared.writable |= shape.is_aliased(number);
        let parts = match shape.alias_of(number).map(|first| self.parameters.buffers[first].clone())
        {
            None => self.new_buffer(name, target, declared),
            Some(Some(first)) if is_plain => first,
            Some(_) => {
                let what = format!("`{name}` is the same buffer as another parameter");
                return self.unsupported(&what, "only `&[T]` and `&mut [T]` can run in place");
            }
        };
        let region = RegionId::of_handle(parts[usize::from(declared.optional)]);
        self.racy_regions.extend(region.filter(|_| declared.allow_race));
        self.parameters.buffers.push(is_plain.then(|| parts.clone()));
        Ok(parts)
    }

    fn new_buffer(&mut self, name: &str, target: &Ty, declared: Declared) -> Vec<Operand> {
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
    fn described(&mut self, name: &str, view: &Adt, mut declared: Declared) -> Flow<Val> {
        let fields: Vec<_> = view.fields().map(|field| &field.ty).collect();
        let [Ty::Ref(elements, _), shape] = fields[..] else { return self.mismatch() };
        declared.kind = if view.name.starts_with("std::Texture") {
            RegionKind::Texture
        } else {
            RegionKind::Pitched { has_planes: view.name.starts_with("std::Slice3D") }
        };
        let mut parts = self.buffer(name, elements, declared)?;
        parts.extend(self.value_parameter(&format!("{name}_shape"), shape)?);
        let view = Val { ty: view.clone().laid_out(), parts };
        self.borrow(Place::Value(view), declared.writable)
    }
}
