//! Gives the two sides of a copy one register, where no thread needs both values at once.

use rustc_hash::FxHashSet;

use crate::analysis::walk_live;
use crate::ir::{Body, Kernel, Op, Operand, Reg, Stmt, walk};

/// Disjoint sets of registers, each known by one member.
struct Sets(Vec<Reg>);

impl Sets {
    fn new(count: usize) -> Self {
        Self((0..count as u32).map(Reg).collect())
    }

    fn find(&mut self, mut reg: Reg) -> Reg {
        while self.0[reg.index()] != reg {
            let above = self.0[self.0[reg.index()].index()];
            self.0[reg.index()] = above;
            reg = above;
        }
        reg
    }

    /// The set of `kept` takes in that of `other`.
    fn unite(&mut self, kept: Reg, other: Reg) {
        let (kept, other) = (self.find(kept), self.find(other));
        self.0[other.index()] = kept;
    }
}

/// For a kernel that has just left SSA form.
pub fn coalesce(kernel: &mut Kernel) {
    let copies = candidates(kernel);
    let mut conflicts = conflicts(kernel, &copies);
    let mut sets = Sets::new(kernel.regs.len());
    for (dst, source) in copies {
        let [mut kept, mut other] = [dst, source].map(|reg| sets.find(reg));
        let name = [kept, other].into_iter().find_map(|reg| kernel.regs[reg.index()].name.clone());
        if conflicts[kept.index()].len() < conflicts[other.index()].len() {
            (kept, other) = (other, kept);
        }
        if kept != other && conflicts[other.index()].iter().all(|&reg| sets.find(reg) != kept) {
            let taken = std::mem::take(&mut conflicts[other.index()]);
            conflicts[kept.index()].extend(taken);
            let fit = kernel.regs[kept.index()].fit.min(kernel.regs[other.index()].fit);
            (kernel.regs[kept.index()].name, kernel.regs[kept.index()].fit) = (name, fit);
            sets.unite(kept, other);
        }
    }
    rename(&mut kernel.body, &mut sets);
}

/// The copies worth removing, the last first: those at the end of a loop run most often.
///
/// Engines judge a register by all its assignments. So a value with other uses keeps its own,
/// unless it is the same variable of the user's anyway.
fn candidates(kernel: &Kernel) -> Vec<(Reg, Reg)> {
    let count = kernel.regs.len();
    let (mut reads, mut writes, mut is_plain) = (vec![0; count], vec![0; count], vec![true; count]);
    let (mut copies, mut is_copied_to) = (Vec::new(), vec![false; count]);
    walk(&kernel.body, &mut |inst| {
        let stmt = &inst.stmt;
        stmt.reads(|reg| reads[reg.index()] += 1);
        for dst in stmt.dsts() {
            writes[dst.index()] += 1;
            // Lanes that wait for each other may write a result before all have read the operands.
            is_plain[dst.index()] &=
                matches!(stmt, Stmt::Assign { .. } | Stmt::Load { .. }) && stmt.dsts().count() == 1;
        }
        if let Stmt::Assign { dst, op: Op::Copy(value) } = *stmt {
            is_copied_to[dst.index()] = true;
            copies.extend(value.as_reg().map(|source| (dst, source)));
        }
    });
    let name = |reg: Reg| kernel.regs[reg.index()].name.as_ref();
    copies.retain(|&(dst, source)| {
        let at = source.index();
        let is_variable =
            is_copied_to[at] || name(source).is_some_and(|own| name(dst) == Some(own));
        writes[at] > 0 && is_plain[at] && (reads[at] == 1 || is_variable)
    });
    copies.reverse();
    copies
}

/// For each register, those that hold another value when it is assigned, or the other way round.
/// Only registers that copies connect can conflict.
fn conflicts(kernel: &Kernel, copies: &[(Reg, Reg)]) -> Vec<FxHashSet<Reg>> {
    let mut webs = Sets::new(kernel.regs.len());
    let mut is_copied = vec![false; kernel.regs.len()];
    for &(dst, source) in copies {
        webs.unite(dst, source);
        (is_copied[dst.index()], is_copied[source.index()]) = (true, true);
    }
    let mut conflicts = vec![FxHashSet::default(); kernel.regs.len()];
    walk_live(&kernel.body, &|reg| is_copied[reg.index()], &mut |inst, live| {
        let source = match inst.stmt {
            Stmt::Assign { op: Op::Copy(source), .. } => source.as_reg(),
            _ => None,
        };
        for &dst in inst.stmt.dsts().filter(|dst| is_copied[dst.index()]) {
            let web = webs.find(dst);
            for &other in live.iter().filter(|&&other| other != dst && Some(other) != source) {
                if webs.find(other) == web {
                    conflicts[dst.index()].insert(other);
                    conflicts[other.index()].insert(dst);
                }
            }
        }
    });
    conflicts
}

fn rename(body: &mut Body, sets: &mut Sets) {
    body.retain_mut(|inst| {
        let stmt = &mut inst.stmt;
        stmt.bodies_mut().for_each(|inner| rename(inner, sets));
        stmt.dsts_mut().for_each(|dst| *dst = sets.find(*dst));
        stmt.operands_mut(|operand| {
            if let Operand::Reg(reg) = operand {
                *reg = sets.find(*reg);
            }
        });
        match *stmt {
            Stmt::Assign { dst, op: Op::Copy(source) } => source != dst.into(),
            Stmt::If { ref then, ref otherwise, .. } => !then.is_empty() || !otherwise.is_empty(),
            _ => true,
        }
    });
}
