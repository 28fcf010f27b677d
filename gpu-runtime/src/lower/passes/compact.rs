//! Drops the registers and the implicit regions that nothing mentions, and numbers the rest anew.

use crate::ir::{
    Builtin, Kernel, Op, Operand, ParamKind, Reg, RegionId, Space, Stmt, walk, walk_mut,
};
use crate::lower::TEMPORARY;

pub(in crate::lower) fn compact(kernel: &mut Kernel, kept: &mut [Operand]) {
    let (old, mut numbers) = (std::mem::take(&mut kernel.regs), Vec::new());
    numbers.resize(old.len(), None);
    let mut renumber = |reg: &mut Reg| {
        *reg = *numbers[reg.index()].get_or_insert_with(|| {
            kernel.regs.push(old[reg.index()].clone());
            Reg(kernel.regs.len() as u32 - 1)
        });
    };
    for param in &mut kernel.params {
        match &mut param.kind {
            ParamKind::Value { scalars, .. } => {
                scalars.iter_mut().for_each(|(_, reg)| renumber(reg))
            }
            ParamKind::Buffer { len, present, .. } => {
                present.iter_mut().chain([len]).for_each(&mut renumber)
            }
        }
    }
    let in_operand = |operand: &mut Operand, renumber: &mut dyn FnMut(&mut Reg)| {
        if let Operand::Reg(reg) = operand {
            renumber(reg);
        }
    };
    kept.iter_mut().for_each(|operand| in_operand(operand, &mut renumber));
    walk_mut(&mut kernel.body, &mut |inst| {
        inst.stmt.operands_mut(|operand| in_operand(operand, &mut renumber));
        inst.stmt.dsts_mut().for_each(&mut renumber);
    });
    compact_regions(kernel);
}

fn compact_regions(kernel: &mut Kernel) {
    let is_declared =
        |space: &Space| space.is_own_shared() || matches!(space, Space::Global { .. });
    let mut stays: Vec<_> =
        kernel.regions.iter().map(|region| is_declared(&region.space)).collect();
    walk(&kernel.body, &mut |inst| {
        inst.stmt
            .access()
            .into_iter()
            .for_each(|access| stays[access.address.region.index()] = true);
    });
    let mut numbers = Vec::new();
    for (mut region, stays) in std::mem::take(&mut kernel.regions).into_iter().zip(stays) {
        numbers.push(RegionId(kernel.regions.len() as u32));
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
        region.into_iter().for_each(|region| *region = numbers[region.index()]);
    });
}
