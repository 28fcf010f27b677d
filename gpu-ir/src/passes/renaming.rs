//! Copies of code in SSA form, with registers and labels of their own.

use rustc_hash::FxHashMap;

use crate::ir::{Body, Inst, Kernel, Label, Operand, Reg, Stmt, walk, walk_mut};

/// What stands in a copy for the values of the original.
#[derive(Debug, Default)]
pub(super) struct Renaming(FxHashMap<Reg, Operand>);

impl FromIterator<(Reg, Operand)> for Renaming {
    fn from_iter<I: IntoIterator<Item = (Reg, Operand)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Renaming {
    pub fn get(&self, value: Operand) -> Operand {
        value.as_reg().and_then(|reg| self.0.get(&reg)).copied().unwrap_or(value)
    }

    pub fn copy(&mut self, kernel: &mut Kernel, original: &[Inst]) -> Body {
        let mut labels: FxHashMap<Label, Label> = FxHashMap::default();
        walk(original, &mut |inst| {
            self.0.extend(inst.stmt.dsts().map(|&dst| (dst, kernel.new_reg_like(dst).into())));
            if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } = inst.stmt {
                labels.insert(label, kernel.new_label());
            }
        });
        let mut copy = original.to_vec();
        walk_mut(&mut copy, &mut |Inst { stmt, .. }| {
            stmt.operands_mut(|operand| *operand = self.get(*operand));
            stmt.dsts_mut().for_each(|dst| *dst = self.get((*dst).into()).as_reg().unwrap_or(*dst));
            if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } | Stmt::Break(label, _) =
                stmt
            {
                *label = labels.get(label).copied().unwrap_or(*label);
            }
        });
        copy
    }
}
