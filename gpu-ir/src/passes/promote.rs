//! Moves locals that are only accessed at fixed offsets into registers.
//!
//! If a local holds an array that is indexed at run time, its arrays stay in memory and its other
//! fields move, such as the position of an iterator that owns the array. Where a debugger can show
//! the local, each store leaves a `Step` with its values.

use std::collections::{BTreeMap, BTreeSet};

use super::resolve::shown_regions;
use crate::ir::{
    Address, Body, Element, Event, Inst, Kernel, Op, Operand, Reg, RegInfo, RegionId, Scalar,
    Space, Stmt, walk,
};

/// Not for SSA form. `aliased` are the regions that an access with no known region may reach. Gives
/// the number of scalars that have moved.
pub fn promote(kernel: &mut Kernel, aliased: &BTreeSet<RegionId>) -> usize {
    // The scalars of each region that can still be promoted, by offset.
    let is_local = kernel.regions.iter().map(|region| region.space == Space::Local);
    let mut cells: Vec<_> =
        is_local.map(|is_local| is_local.then(BTreeMap::<u64, Scalar>::new)).collect();
    aliased.iter().for_each(|region| cells[region.index()] = None);
    let shown = shown_regions(kernel);
    let mut is_indexed = vec![false; cells.len()];
    walk(&kernel.body, &mut |inst| {
        if let Some(address) = known_address(inst) {
            is_indexed[address.region.index()] |= !address.terms.is_empty();
        }
    });
    walk(&kernel.body, &mut |inst| {
        let Some(address) = known_address(inst) else { return };
        let (ty, count) = match &inst.stmt {
            Stmt::Load { dsts, .. } => (kernel.ty(dsts[0]), dsts.len()),
            Stmt::Store { values, .. } => (kernel.ty(values[0]), values.len()),
            _ => return cells[address.region.index()] = None,
        };
        let offsets = (0..count).map(|at| address.offset.wrapping_add((at * ty.bytes()) as u64));
        let region = &mut cells[address.region.index()];
        let element = &kernel.region(address.region).element;
        let stays = |at| is_indexed[address.region.index()] && is_in_array(element, at);
        let is_understood = |known: &mut BTreeMap<_, _>| {
            // A term that counts bytes may be a reference to any field, and one that starts outside
            // an array indexes fields, such as a vector's.
            if !address.terms.is_empty() {
                return address.terms.iter().all(|term| term.stride > 1)
                    && offsets.clone().all(stays);
            }
            offsets.clone().all(stays)
                || offsets.clone().all(|at| !stays(at) && *known.entry(at).or_insert(ty) == ty)
        };
        if !region.as_mut().is_some_and(is_understood) {
            *region = None;
        }
    });

    let (mut promoted, before) = (Vec::new(), kernel.regs.len());
    for (region, cells) in kernel.regions.iter().zip(cells) {
        // After a slice cast, scalars of different sizes may overlap.
        let cells = cells.filter(|cells| {
            let mut pairs = cells.iter().zip(cells.keys().skip(1));
            pairs.all(|((at, ty), next)| next - at >= ty.bytes() as u64)
        });
        let reg = |(offset, ty): (u64, Scalar)| {
            let name = (!region.name.is_empty()).then(|| region.path(offset as usize));
            kernel.regs.push(RegInfo { name, ..RegInfo::new(ty) });
            (offset, Reg(kernel.regs.len() as u32 - 1))
        };
        promoted.push(cells.map(|cells| cells.into_iter().map(reg).collect()));
    }
    rewrite(&mut kernel.body, &promoted, &shown);
    kernel.regs.len() - before
}

fn known_address(inst: &Inst) -> Option<&Address> {
    inst.stmt
        .access()
        .map(|access| &access.address)
        .filter(|address| address.region != RegionId::UNRESOLVED)
}

fn is_in_array(element: &Element, offset: u64) -> bool {
    match element {
        Element::Scalar(_) => false,
        Element::Array(..) => true,
        Element::Struct { fields, .. } => fields.iter().any(|(_, start, field)| {
            let inside = offset.checked_sub(*start as u64).filter(|&at| at < field.size() as u64);
            inside.is_some_and(|at| is_in_array(field, at))
        }),
    }
}

fn rewrite(body: &mut Body, promoted: &[Option<BTreeMap<u64, Reg>>], shown: &BTreeSet<RegionId>) {
    for mut inst in std::mem::take(body) {
        inst.stmt.bodies_mut().for_each(|inner| rewrite(inner, promoted, shown));
        let cells = inst.stmt.access().and_then(|access| {
            let Address { region, terms, offset } = &access.address;
            let cells = promoted.get(region.index())?.as_ref()?;
            let moves = terms.is_empty() && cells.contains_key(offset);
            moves.then(|| cells.range(offset..).map(|(_, &reg)| reg))
        });
        let copy = |(dst, value): (Reg, Operand)| Inst {
            site: inst.site,
            stmt: Stmt::Assign { dst, op: Op::Copy(value) },
        };
        match (&inst.stmt, cells) {
            (Stmt::Load { dsts, .. }, Some(cells)) => {
                body.extend(dsts.iter().copied().zip(cells.map(Operand::from)).map(copy));
            }
            (Stmt::Store { values, access }, Some(cells)) => {
                let Address { region, offset, .. } = access.address;
                if shown.contains(&region) {
                    let event = Event::Holds { region, offset: offset as usize };
                    let stmt = Stmt::Step { event, values: values.to_vec(), scope: None };
                    body.push(Inst { site: inst.site, stmt });
                }
                body.extend(cells.zip(values.iter().copied()).map(copy))
            }
            _ => body.push(inst),
        }
    }
}
