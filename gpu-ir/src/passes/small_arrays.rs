//! Finds the loops that keep a small local array in memory, only because their counters index it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Definitions;
use crate::ir::{Carried, Kernel, Label, Operand, Reg, RegionId, Space, Stmt, walk, walk_mut};

/// The bytes of the largest array that is worth registers.
const LARGEST: usize = 256;

/// For SSA form. Marks those loops, and no others, to be [unrolled](super::unroll). Gives whether there
/// are any.
pub fn mark_loops_over_small_arrays(kernel: &mut Kernel) -> bool {
    let (mut counters, mut indices) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    let is_small = |region: RegionId| {
        let region = kernel.region(region);
        region.space == Space::Local && region.element.size() <= LARGEST
    };
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Loop { label, head, .. } = &inst.stmt {
            counters.extend(head.carried.iter().map(|&it| (it.reg, (*label, it))));
        } else if let Some(access) = inst.stmt.access().filter(|it| is_small(it.address.region)) {
            let terms = access.address.terms.iter().map(|term| term.index);
            indices.entry(access.address.region).or_default().extend(terms);
        }
    });
    if indices.is_empty() {
        return false;
    }
    let definitions = Definitions::of(kernel);
    let behind = indices.into_values().filter_map(|it| loops_behind(it, &definitions, &counters));
    let loops: FxHashSet<Label> = behind.flatten().collect();
    walk_mut(&mut kernel.body, &mut |inst| {
        if let Stmt::Loop { label, head, .. } = &mut inst.stmt {
            head.unroll = loops.contains(label);
        }
    });
    !loops.is_empty()
}

/// The loops whose counters give some values, if nothing else but constants does.
fn loops_behind(
    mut pending: Vec<Operand>,
    definitions: &Definitions,
    counters: &FxHashMap<Reg, (Label, Carried)>,
) -> Option<Vec<Label>> {
    let (mut seen, mut loops) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        let Some(reg) = value.as_reg().filter(|&reg| seen.insert(reg)) else { continue };
        if let Some(&(label, carried)) = counters.get(&reg) {
            loops.push(label);
            pending.extend([carried.first, carried.next]);
        } else {
            let before = pending.len();
            definitions.op(value)?.operands(|&operand| pending.push(operand));
            // A built-in variable has no operands.
            pending.get(before)?;
        }
    }
    Some(loops)
}
