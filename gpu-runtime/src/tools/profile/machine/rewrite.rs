//! What NVIDIA's compiler finds in a kernel and the optimiser leaves to it. All take SSA form.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::linear::Sums;
use crate::ir::analysis::{Counter, Definitions, Guard};
use crate::ir::{
    Address, Binary, Body, Carried, Inst, Kernel, Op, Operand, Reg, RegInfo, Region, Scalar, Space,
    Stmt, contains, walk_mut,
};

/// Makes a constant of each difference that is one, such as the length of `x[at..at + 6]`.
pub(super) fn fold_lengths(kernel: &mut Kernel) {
    let sums = Sums::of(kernel);
    let Kernel { regs, body, .. } = kernel;
    walk_mut(body, &mut |inst| {
        if let Stmt::Assign { dst, op } = &mut inst.stmt
            && matches!(op, Op::Binary(Binary::Sub, ..) | Op::Exact(Binary::Sub, ..))
            && let Some(sum) = sums.get(*dst).filter(|sum| sum.terms.is_empty())
            && let Ok(length @ 1..) = i32::try_from(sum.constant)
        {
            *op = Op::Copy(Operand::constant(regs[dst.index()].ty, length as u64));
        }
    });
}

/// Gives a counter from 0 to each loop whose ends are a constant apart, as in `x - 2..x + 3`, so that
/// its length shows.
pub(super) fn count_from_zero(kernel: &mut Kernel) {
    let (sums, definitions) = (Sums::of(kernel), Definitions::of(kernel));
    let Kernel { regs, body, .. } = kernel;
    walk_mut(body, &mut |Inst { site, stmt }| {
        let Stmt::Loop { head, body, .. } = stmt else { return };
        let Some(&counter) = Counter::all(head, body, &definitions).first() else { return };
        let Some(&Guard { cond, leaves_if, .. }) = Guard::of(&body[counter.guard].stmt).as_ref()
        else {
            return;
        };
        let [first, bound, step] =
            [counter.carried.first, counter.bound, counter.step].map(|it| sums.value(it));
        let test = body.iter_mut().find_map(|inst| match &mut inst.stmt {
            Stmt::Assign { dst, op } if cond == (*dst).into() => Some(op),
            _ => None,
        });
        let is_hidden = !first.terms.is_empty() && first.terms == bound.terms;
        let Some(test) = test.filter(|_| is_hidden && step.terms.is_empty()) else { return };

        let number = |value: i64| Operand::constant(Scalar::I32, u64::from(value as u32));
        let [count, next] = [0, 1].map(|later| Reg(regs.len() as u32 + later));
        regs.extend([Scalar::I32; 2].map(RegInfo::new));
        let compare = if leaves_if { counter.compare.opposite() } else { counter.compare };
        *test =
            Op::Compare(compare, count.into(), number(bound.constant.wrapping_sub(first.constant)));
        let op = Op::Binary(counter.advance, count.into(), number(step.constant));
        body.insert(counter.guard + 1, Inst { site: *site, stmt: Stmt::Assign { dst: next, op } });
        head.carried.push(Carried { reg: count, first: number(0), next: next.into() });
    });
}

/// Turns a load from a read-only buffer into a copy if an earlier one has its values. What follows from
/// the two, such as the address of another load, can then be shared too. Gives whether it found any.
pub(super) fn share_loads(kernel: &mut Kernel) -> bool {
    let Kernel { regions, regs, body, .. } = kernel;
    let mut loads = Loads {
        regions,
        regs,
        known: FxHashMap::default(),
        open: Vec::new(),
        era: 0,
        has_shared: false,
    };
    loads.body(body);
    loads.has_shared
}

struct Loads<'a> {
    regions: &'a [Region],
    regs: &'a [RegInfo],
    /// By address, type and number of values.
    known: FxHashMap<(Address, Scalar, usize), Loaded>,
    /// For each body that has been entered, whether the walk is still in it.
    open: Vec<bool>,
    /// Counts the statements after which the compiler may have to load a buffer again.
    era: usize,
    has_shared: bool,
}

struct Loaded {
    values: SmallVec<[Reg; 4]>,
    body: usize,
    era: usize,
}

impl Loads<'_> {
    fn may_change_buffers(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Store { access, .. } => {
                matches!(self.regions[access.address.region.index()].space, Space::Global { .. })
            }
            _ => matches!(stmt, Stmt::Atomic { .. } | Stmt::Barrier { .. } | Stmt::Fence(_)),
        }
    }

    fn body(&mut self, body: &mut Body) {
        let own = self.open.len();
        self.open.push(true);
        for mut inst in std::mem::take(body) {
            let changes = match &inst.stmt {
                Stmt::Loop { body, .. } => contains(body, &|stmt| self.may_change_buffers(stmt)),
                stmt => self.may_change_buffers(stmt),
            };
            self.era += usize::from(changes);
            inst.stmt.bodies_mut().for_each(|inner| self.body(inner));
            match self.earlier(&inst.stmt, own) {
                Some(values) => body.extend(inst.stmt.dsts().zip(values).map(|(&dst, from)| {
                    Inst { site: inst.site, stmt: Stmt::Assign { dst, op: Op::Copy(from.into()) } }
                })),
                None => body.push(inst),
            }
        }
        self.open[own] = false;
    }

    /// The registers that have the values of a load already. Otherwise it notes the load's own.
    fn earlier(&mut self, stmt: &Stmt, body: usize) -> Option<SmallVec<[Reg; 4]>> {
        let Stmt::Load { dsts, access } = stmt else { return None };
        if access.allow_race || self.regions[access.address.region.index()].space.is_writable() {
            return None;
        }
        let key = (access.address.clone(), self.regs[dsts[0].index()].ty, dsts.len());
        if let Some(known) =
            self.known.get(&key).filter(|it| self.open[it.body] && it.era == self.era)
        {
            self.has_shared = true;
            return Some(known.values.clone());
        }
        self.known.insert(key, Loaded { values: dsts.clone(), body, era: self.era });
        None
    }
}
