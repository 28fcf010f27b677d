//! Induction variables and counted loops, in SSA form.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Definitions, assigned_in};
use crate::ir::{Binary, Carried, Compare, Head, Inst, Label, Op, Operand, Reg, Stmt};

/// A longer chain of additions is not followed.
const LONGEST_CHAIN: usize = 8;

/// An integer that every iteration of its loop changes by the same amount, with wrapping.
#[derive(Clone, Debug, PartialEq)]
pub struct Induction {
    pub carried: Carried,
    /// `Add` or `Sub`, each with a value from outside the loop.
    pub steps: SmallVec<[(Binary, Operand); 2]>,
}

impl Induction {
    pub fn all(head: &Head, body: &[Inst], definitions: &Definitions) -> Vec<Self> {
        let varying = varying(head, body);
        head.carried.iter().filter_map(|&it| Self::of(it, &varying, definitions)).collect()
    }

    fn of(carried: Carried, varying: &FxHashSet<Reg>, definitions: &Definitions) -> Option<Self> {
        let is_fixed = |value: Operand| value.as_reg().is_none_or(|reg| !varying.contains(&reg));
        let (mut value, mut steps) = (carried.next, SmallVec::new());
        while value != carried.reg.into() && steps.len() < LONGEST_CHAIN {
            let (&Op::Binary(op, a, b) | &Op::Exact(op, a, b)) = definitions.op(value)? else {
                return None;
            };
            let (rest, step) = match op {
                Binary::Add | Binary::Sub if is_fixed(b) => (a, b),
                Binary::Add if is_fixed(a) => (b, a),
                _ => return None,
            };
            steps.push((op, step));
            value = rest;
        }
        (value == carried.reg.into() && !steps.is_empty()).then_some(Self { carried, steps })
    }
}

fn varying(head: &Head, body: &[Inst]) -> FxHashSet<Reg> {
    let mut varying = assigned_in(body);
    varying.extend(head.carried.iter().map(|carried| carried.reg));
    varying
}

/// An `If` that does nothing but send some threads to the end of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard<'a> {
    pub cond: Operand,
    /// The value of the condition in the threads that leave.
    pub leaves_if: bool,
    pub label: Label,
    pub values: &'a [Operand],
}

impl<'a> Guard<'a> {
    pub fn of(stmt: &'a Stmt) -> Option<Self> {
        let Stmt::If { cond, then, otherwise } = stmt else { return None };
        let (exit, leaves_if) = match (&then[..], &otherwise[..]) {
            ([exit], []) => (exit, true),
            ([], [exit]) => (exit, false),
            _ => return None,
        };
        let Stmt::Break(label, values) = &exit.stmt else { return None };
        Some(Self { cond: *cond, leaves_if, label: *label, values })
    }
}

/// An induction variable that a guard compares with a fixed bound in every iteration. A loop that
/// has one is *counted*, as long as the variable does not wrap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter {
    pub carried: Carried,
    /// `Add` or `Sub`.
    pub advance: Binary,
    pub step: Operand,
    /// The loop goes on while the variable compares so with the bound.
    pub compare: Compare,
    pub bound: Operand,
    /// The position of the guard in the loop's body.
    pub guard: usize,
}

impl Counter {
    /// In the order of their guards.
    pub fn all(head: &Head, body: &[Inst], definitions: &Definitions) -> Vec<Self> {
        let varying = varying(head, body);
        let mut counters = Vec::new();
        for (position, inst) in body.iter().enumerate() {
            let Some(guard) = Guard::of(&inst.stmt) else { continue };
            let Some(&Op::Compare(compare, a, b)) = definitions.op(guard.cond) else { continue };
            let compare = if guard.leaves_if { compare.opposite() } else { compare };
            for (value, compare, bound) in [(a, compare, b), (b, compare.mirrored(), a)] {
                if bound.as_reg().is_none_or(|reg| !varying.contains(&reg))
                    && let Some(&carried) = head.carried.iter().find(|it| value == it.reg.into())
                    && let Some(induction) = Induction::of(carried, &varying, definitions)
                    && let [(advance, step)] = induction.steps[..]
                {
                    counters.push(Self { carried, advance, step, compare, bound, guard: position });
                }
            }
        }
        counters
    }
}
