//! Lets a loop that carries a reference to its best item so far carry that item's value too.
//!
//! `iter().max()` and `max_by` read the best item again for each comparison, which on a CPU is a gather.
//! The reference is either the last one or the item at hand, and the loop has just loaded both.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::{Definitions, assigned_in};
use crate::ir::{
    Address, Binary, Body, Carried, Effects, Head, Inst, Kernel, Op, Operand, Reg, Scalar, Stmt,
    Term, contains,
};

/// How many sums and products of an address are taken apart.
const MOST_PARTS: usize = 16;

/// For SSA form.
pub fn carry_best_values(kernel: &mut Kernel) {
    let (definitions, mut body) = (Definitions::of(kernel), std::mem::take(&mut kernel.body));
    visit(kernel, &definitions, &mut body);
    kernel.body = body;
}

fn visit(kernel: &mut Kernel, definitions: &Definitions, body: &mut Body) {
    for Inst { stmt, .. } in body {
        stmt.bodies_mut().for_each(|inner| visit(kernel, definitions, inner));
        let Stmt::Loop { head, body, .. } = stmt else { continue };
        for carried in head.carried.clone() {
            for reload in reloads(kernel, definitions, head, body, carried) {
                carry(kernel, head, body, carried, reload);
            }
        }
    }
}

/// A load through the carried reference, by its position, and how its next value is chosen.
struct Reload {
    at: usize,
    next: Op,
}

fn reloads(
    kernel: &Kernel,
    definitions: &Definitions,
    head: &Head,
    body: &[Inst],
    best: Carried,
) -> Vec<Reload> {
    let own = Operand::from(best.reg);
    let (cond, keeps_if, other) = match definitions.op(best.next) {
        Some(&Op::Select(cond, a, other)) if a == own => (cond, true, other),
        Some(&Op::Select(cond, other, b)) if b == own => (cond, false, other),
        _ => return Vec::new(),
    };
    let loads = body.iter().enumerate().filter_map(|(at, inst)| match &inst.stmt {
        Stmt::Load { dsts, access } if dsts.len() == 1 && !access.allow_race => {
            Some((at, dsts[0], &access.address))
        }
        _ => None,
    });
    let mut varying: FxHashSet<Reg> = assigned_in(body);
    varying.extend(head.carried.iter().map(|it| it.reg));
    let reload = |(at, old, address): (usize, Reg, &Address)| {
        let varies = |term: &&Term| term.index.as_reg().is_some_and(|it| varying.contains(&it));
        let may_change = |stmt: &Stmt| {
            let effects = stmt.effects(&kernel.regs);
            let region = stmt.access().map(|it| kernel.behind(it.address.region));
            effects.contains(Effects::ORDERS)
                || (effects.contains(Effects::WRITES)
                    && region == Some(kernel.behind(address.region)))
        };
        if !address.terms.iter().filter(varies).map(|it| it.index).eq([own])
            || contains(body, &may_change)
        {
            return None;
        }
        let wanted = linear(&with_index(address, own, other), definitions);
        let (_, new, _) = loads.clone().find(|&(_, new, it)| {
            (it.region, kernel.ty(new)) == (address.region, kernel.ty(old))
                && linear(it, definitions) == wanted
        })?;
        let [a, b] = if keeps_if { [old, new] } else { [new, old] };
        Some(Reload { at, next: Op::Select(cond, a.into(), b.into()) })
    };
    loads.clone().filter_map(reload).collect()
}

fn with_index(address: &Address, old: Operand, new: Operand) -> Address {
    let mut address = address.clone();
    address.terms.iter_mut().filter(|term| term.index == old).for_each(|term| term.index = new);
    address
}

/// The stride of each register in an address, with its constant under `None`.
fn linear(address: &Address, definitions: &Definitions) -> BTreeMap<Option<Reg>, u64> {
    let mut pending = Vec::from_iter(address.terms.iter().map(|term| (term.index, term.stride)));
    let (mut sum, mut parts) = (BTreeMap::from([(None, address.offset)]), 0);
    while let Some((index, stride)) = pending.pop() {
        parts += 1;
        match definitions.op(index).filter(|_| parts < MOST_PARTS) {
            Some(&Op::Binary(Binary::Add, a, b)) => pending.extend([(a, stride), (b, stride)]),
            Some(&Op::Binary(Binary::Mul, a, Operand::Const(by))) => {
                pending.push((a, stride.wrapping_mul(by.bits)));
            }
            _ => {
                let total = sum.entry(index.as_reg()).or_insert(0);
                *total = total.wrapping_add(stride.wrapping_mul(index.as_bits().unwrap_or(1)));
            }
        }
    }
    sum
}

/// Only the first iteration loads.
fn carry(kernel: &mut Kernel, head: &mut Head, body: &mut Body, best: Carried, reload: Reload) {
    let Inst { site, stmt: Stmt::Load { dsts, mut access } } = body[reload.at].clone() else {
        return;
    };
    let ([kept, loaded, next], is_kept) =
        ([(); 3].map(|()| kernel.new_reg_like(dsts[0])), kernel.new_reg(Scalar::Bool));
    let (label, inst) = (kernel.new_label(), |stmt| Inst { site, stmt });
    let give = |value: Reg| inst(Stmt::Break(label, vec![value.into()]));
    access.address = with_index(&access.address, best.reg.into(), best.first);
    let choice = vec![
        inst(Stmt::If { cond: is_kept.into(), then: vec![give(kept)], otherwise: Vec::new() }),
        inst(Stmt::Load { dsts: [loaded].into_iter().collect(), access }),
        give(loaded),
    ];
    body[reload.at].stmt = Stmt::Block { label, results: dsts.to_vec(), body: choice };
    body.push(inst(Stmt::Assign { dst: next, op: reload.next }));
    let zero = Operand::constant(kernel.ty(kept), 0);
    head.carried.push(Carried { reg: kept, first: zero, next: next.into() });
    head.carried.push(Carried {
        reg: is_kept,
        first: Operand::bool(false),
        next: Operand::bool(true),
    });
}
