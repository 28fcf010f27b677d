//! Removes the values that never reach anything that has an effect, and loops that only count, in SSA form.

use rustc_hash::FxHashMap;

use crate::analysis::Guard;
use crate::ir::{
    Access, Binary, Body, Compare, Effects, Inst, Kernel, Label, Op, Reg, Space, Stmt, walk,
};

/// What becomes of a load from shared or global memory whose value nothing uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loads {
    Drop,
    /// For the checker: even an unused one can race.
    Keep,
}

pub fn remove_dead(kernel: &mut Kernel, loads: Loads) {
    let mut body = std::mem::take(&mut kernel.body);
    let is_optional = |stmt: &Stmt| is_optional(kernel, stmt, loads);
    let needed = needed(kernel.regs.len(), &body, &is_optional);
    Sweep { needed, is_optional: &is_optional, kept: FxHashMap::default() }.body(&mut body);
    kernel.body = body;
}

/// Whether a statement matters only through its results.
fn is_optional(kernel: &Kernel, stmt: &Stmt, loads: Loads) -> bool {
    let is_private = |access: &Access| {
        let region = kernel.regions.get(access.address.region.index());
        region.is_some_and(|region| region.space == Space::Local || region.space.is_constant())
    };
    stmt.effects(&kernel.regs).at_most(Effects::GUARDED | Effects::READS)
        && (loads == Loads::Drop || stmt.access().is_none_or(is_private))
}

fn needed(count: usize, body: &[Inst], is_optional: &dyn Fn(&Stmt) -> bool) -> Vec<bool> {
    // Each pair is a value and one that it is made from.
    let mut sources: Vec<(Reg, Reg)> = Vec::new();
    let mut results: FxHashMap<Label, &[Reg]> = FxHashMap::default();
    let mut pending = Vec::new();
    walk(body, &mut |inst| match &inst.stmt {
        Stmt::Block { label, results: own, .. } => _ = results.insert(*label, own),
        Stmt::Break(label, values) => {
            let pairs = results[label].iter().zip(values);
            sources.extend(pairs.filter_map(|(&result, value)| Some((result, value.as_reg()?))));
        }
        Stmt::Loop { head, .. } => {
            for carried in &head.carried {
                let regs = [carried.first, carried.next].into_iter().filter_map(|it| it.as_reg());
                sources.extend(regs.map(|source| (carried.reg, source)));
            }
        }
        stmt if is_optional(stmt) => {
            stmt.reads(|source| sources.extend(stmt.dsts().map(|&dst| (dst, source))));
        }
        stmt => stmt.reads(|reg| pending.push(reg)),
    });
    tiny_sort::stable::sort(&mut sources);
    let mut needed = vec![false; count];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut needed[reg.index()], true) {
            let own = sources[sources.partition_point(|pair| pair.0 < reg)..].iter();
            pending.extend(own.take_while(|pair| pair.0 == reg).map(|pair| pair.1));
        }
    }
    needed
}

struct Sweep<'a> {
    needed: Vec<bool>,
    is_optional: &'a dyn Fn(&Stmt) -> bool,
    /// For each block, which of its results stay.
    kept: FxHashMap<Label, Vec<bool>>,
}

impl Sweep<'_> {
    fn body(&mut self, body: &mut Body) {
        body.retain_mut(|Inst { stmt, .. }| {
            let is_needed = |reg: &Reg| self.needed[reg.index()];
            match stmt {
                Stmt::Block { label, results, .. } => {
                    let kept = results.iter().map(is_needed).collect();
                    results.retain(is_needed);
                    self.kept.insert(*label, kept);
                }
                Stmt::Break(label, values) => {
                    let mut kept = self.kept[label].iter();
                    values.retain(|_| kept.next() == Some(&true));
                }
                Stmt::Loop { head, .. } => head.carried.retain(|it| is_needed(&it.reg)),
                _ => {}
            }
            stmt.bodies_mut().for_each(|inner| self.body(inner));
            match &*stmt {
                Stmt::Block { label, results, body } => {
                    !results.is_empty() || !only_counts(*label, body)
                }
                Stmt::If { then, otherwise, .. } => !then.is_empty() || !otherwise.is_empty(),
                _ => !(self.is_optional)(stmt) || stmt.dsts().any(|dst| self.needed[dst.index()]),
            }
        });
    }
}

/// Whether the body of a block is a loop that counts up to a bound, leaves the block, and does no more.
fn only_counts(label: Label, body: &[Inst]) -> bool {
    let [Inst { stmt: Stmt::Loop { head, body, .. }, .. }] = body else { return false };
    let ([counter], [test, guard, step]) = (&head.carried[..], &body[..]) else { return false };
    let (Stmt::Assign { dst: cond, op: Op::Compare(compare, value, bound) }, Some(guard)) =
        (&test.stmt, Guard::of(&guard.stmt))
    else {
        return false;
    };
    let Stmt::Assign { dst: next, op: Op::Binary(Binary::Add, now, one) } = step.stmt else {
        return false;
    };
    let leaves_when = if guard.leaves_if { *compare } else { compare.opposite() };
    (guard.label, guard.cond, leaves_when) == (label, (*cond).into(), Compare::Ge)
        && (*value, now, counter.next) == (counter.reg.into(), counter.reg.into(), next.into())
        && *bound != now
        && one.as_bits() == Some(1)
}
