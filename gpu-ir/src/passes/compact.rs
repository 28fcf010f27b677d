//! Drops the registers and the implicit regions that nothing mentions, and numbers the rest anew.

use crate::ir::{
    Builtin, Element, Kernel, Op, Operand, ParamKind, Reg, RegionId, Scalar, Space, Stmt,
    TEMPORARY, walk, walk_mut,
};

/// Kernels that differ only in the numbers of their registers and labels come out equal.
pub fn compact(kernel: &mut Kernel) {
    compact_regs(kernel);
    compact_labels(kernel);
    compact_regions(kernel);
}

fn compact_regs(kernel: &mut Kernel) {
    let old = std::mem::take(&mut kernel.regs);
    let mut numbers = vec![None; old.len()];
    let mut renumber = |reg: &mut Reg| {
        *reg = *numbers[reg.index()].get_or_insert_with(|| {
            kernel.regs.push(old[reg.index()].clone());
            Reg(kernel.regs.len() as u32 - 1)
        });
    };
    for param in &mut kernel.params {
        match &mut param.kind {
            ParamKind::Value { scalars, .. } => {
                scalars.iter_mut().for_each(|(_, reg)| renumber(reg));
            }
            ParamKind::Buffer { len, present, .. } => {
                present.iter_mut().chain([len]).for_each(&mut renumber);
            }
        }
    }
    walk_mut(&mut kernel.body, &mut |inst| {
        inst.stmt.operands_mut(|operand| {
            if let Operand::Reg(reg) = operand {
                renumber(reg);
            }
        });
        inst.stmt.dsts_mut().for_each(&mut renumber);
    });
}

fn compact_labels(kernel: &mut Kernel) {
    let mut numbers = vec![None; kernel.labels as usize];
    let mut body = std::mem::take(&mut kernel.body);
    kernel.labels = 0;
    walk_mut(&mut body, &mut |inst| {
        if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } | Stmt::Break(label, _) =
            &mut inst.stmt
        {
            *label = *numbers[label.0 as usize].get_or_insert_with(|| kernel.new_label());
        }
    });
    kernel.body = body;
}

fn compact_regions(kernel: &mut Kernel) {
    let is_declared =
        |space: &Space| space.is_own_shared() || matches!(space, Space::Global { .. });
    let mut stays: Vec<_> =
        kernel.regions.iter().map(|region| is_declared(&region.space)).collect();
    walk(&kernel.body, &mut |inst| {
        if let Some(access) = inst.stmt.access() {
            stays[access.address.region.index()] = true;
        }
    });
    let mut numbers = Vec::new();
    for (mut region, mut stays) in std::mem::take(&mut kernel.regions).into_iter().zip(stays) {
        numbers.push(RegionId(kernel.regions.len() as u32));
        // The references in variables hold the numbers of regions, so those must not change.
        if !stays && !kernel.variables.is_empty() {
            stays = true;
            if !region.space.is_constant() {
                region.element = Element::Array(Box::new(Element::Scalar(Scalar::U8)), 0);
                (region.space, region.align) = (Space::Local, 1);
            }
        }
        if region.name.is_empty() {
            TEMPORARY.clone_into(&mut region.name);
        }
        if let Space::Remote { of, .. } = &mut region.space {
            *of = numbers[of.index()];
        }
        kernel.regions.extend(stays.then_some(region));
    }
    for param in &mut kernel.params {
        if let ParamKind::Buffer { region, .. } = &mut param.kind {
            *region = numbers[region.index()];
        }
    }
    walk_mut(&mut kernel.body, &mut |inst| {
        let region = match &mut inst.stmt {
            Stmt::Assign { op: Op::Builtin(Builtin::Misalignment(region)), .. } => Some(region),
            other => other.access_mut().map(|access| &mut access.address.region),
        };
        if let Some(region) = region {
            *region = numbers[region.index()];
        }
    });
}
