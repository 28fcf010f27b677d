//! Blocks: each holds no more than it must, and one that only chooses values becomes operations.

use std::mem;

use super::{Branches, Simplifier};
use crate::analysis::assigned_in;
use crate::ir::{Body, Inst, Label, Op, Operand, Reg, SiteId, Stmt, jumps_to, walk, walk_mut};
use crate::passes::{diverges, only_leaves};

/// The most operations that run for all threads to save a branch.
const MOST_SPECULATED: usize = 8;

impl Simplifier<'_> {
    pub(super) fn block(
        &mut self,
        site: SiteId,
        label: Label,
        results: Vec<Reg>,
        body: Body,
        out: &mut Body,
    ) {
        let mut body = self.nested(body, None);
        self.continuations.remove(&label);
        merge_last_block(&mut body, label);
        unnest_last_branch(&mut body, label);
        if results.is_empty() {
            drop_last_breaks(&mut body, label);
        }
        // What comes before the first jump to the block's end is no part of it.
        let jumps = |inst: &Inst| jumps_to(std::slice::from_ref(inst), label);
        let inner = body.split_off(body.iter().position(jumps).unwrap_or(body.len()));
        out.append(&mut body);
        match &inner[..] {
            [] => {}
            [Inst { stmt: Stmt::Break(_, values), .. }] => {
                results.iter().zip(values).for_each(|(&it, &value)| self.replace(it, value));
            }
            _ => match self.choice(label, &inner) {
                Some(choice) => self.select(site, &results, &choice, out),
                None => {
                    self.replace_agreed(label, &results, &inner);
                    out.push(Inst { site, stmt: Stmt::Block { label, results, body: inner } });
                }
            },
        }
    }

    /// A result for which all jumps bring one value from outside is that value.
    fn replace_agreed(&mut self, label: Label, results: &[Reg], body: &[Inst]) {
        if results.is_empty() {
            return;
        }
        let mut agreed: Option<Vec<Option<Operand>>> = None;
        walk(body, &mut |inst| match &inst.stmt {
            Stmt::Break(target, values) if *target == label => {
                let so_far =
                    agreed.get_or_insert_with(|| values.iter().copied().map(Some).collect());
                so_far
                    .iter_mut()
                    .zip(values)
                    .for_each(|(it, value)| _ = it.take_if(|it| it != value));
            }
            _ => {}
        });
        let agreed = agreed.unwrap_or_default();
        if agreed.iter().any(Option::is_some) {
            let inside = assigned_in(body);
            for (&result, value) in results.iter().zip(agreed) {
                if let Some(value) =
                    value.filter(|it| it.as_reg().is_none_or(|it| !inside.contains(&it)))
                {
                    self.replace(result, value);
                }
            }
        }
    }

    /// The body of a block as two short ways to compute its results, if it is that.
    fn choice<'b>(&self, label: Label, body: &'b [Inst]) -> Option<Choice<'b>> {
        let (Inst { stmt: Stmt::If { cond, then, otherwise }, .. }, rest) = body.split_first()?
        else {
            return None;
        };
        let way = |arm: &'b Body| {
            let (last, work) = if arm.is_empty() { rest } else { arm }.split_last()?;
            let Stmt::Break(target, values) = &last.stmt else { return None };
            let is_cheap = work.len() <= MOST_SPECULATED
                && work.iter().all(|inst| inst.stmt.is_cheap(&self.kernel.regs));
            (*target == label && is_cheap).then_some((work, &values[..]))
        };
        let ways = [way(then)?, way(otherwise)?];
        let settles = |way: usize, value| ways[way] == (&[], &[Operand::bool(value)]);
        let is_allowed = match self.branches {
            Branches::Keep => settles(0, true) || settles(1, false) || self.flags.contains(cond),
            Branches::Select => ways[0].0.len() + ways[1].0.len() <= MOST_SPECULATED,
        };
        is_allowed.then_some(Choice { cond: *cond, ways })
    }

    fn select(&mut self, site: SiteId, results: &[Reg], choice: &Choice<'_>, out: &mut Body) {
        let [(then, firsts), (otherwise, seconds)] = choice.ways;
        out.extend(then.iter().chain(otherwise).cloned());
        for ((&dst, &a), &b) in results.iter().zip(firsts).zip(seconds) {
            self.simple(site, Stmt::Assign { dst, op: Op::Select(choice.cond, a, b) }, out);
        }
    }
}

struct Choice<'b> {
    cond: Operand,
    /// For `true` and for `false`: the operations, and the results.
    ways: [(&'b [Inst], &'b [Operand]); 2],
}

/// Where a block ends with another, jumps to the end of that one go to the end of this.
fn merge_last_block(body: &mut Body, label: Label) {
    let (at, passed) = match &body[..] {
        [.., Inst { stmt: Stmt::Block { .. }, .. }] => (body.len() - 1, Vec::new()),
        [.., Inst { stmt: Stmt::Block { .. }, .. }, Inst { stmt: Stmt::Break(to, values), .. }]
            if *to == label =>
        {
            (body.len() - 2, values.clone())
        }
        _ => return,
    };
    let Inst { site, stmt: Stmt::Block { label: last, results, body: inner } } = &mut body[at]
    else {
        return;
    };
    walk_mut(inner, &mut |inst| match &mut inst.stmt {
        Stmt::Break(target, values) if target == last => {
            let brought = |&value: &Operand| {
                let at = results.iter().position(|&result| value == result.into());
                at.map_or(value, |at| values[at])
            };
            inst.stmt = Stmt::Break(label, passed.iter().map(brought).collect());
        }
        _ => {}
    });
    let (site, mut inner) = (*site, mem::take(inner));
    if !diverges(&inner) {
        inner.push(Inst { site, stmt: Stmt::Break(label, passed) });
    }
    body.truncate(at);
    body.append(&mut inner);
}

/// Where only one way from a block's last `If` comes to its end, the other is a guard before that one.
fn unnest_last_branch(body: &mut Body, label: Label) {
    while let Some(at) = body.iter().rposition(|inst| inst.stmt.bodies().next().is_some()) {
        let (Inst { stmt: Stmt::If { then, otherwise, .. }, .. }, after) = split_at(body, at)
        else {
            return;
        };
        let ways = [&*then, &*otherwise].map(|arm| if arm.is_empty() { after } else { &arm[..] });
        let (stays, leaves) = match ways.map(|way| jumps_to(way, label)) {
            _ if !ways.into_iter().all(diverges) => return,
            [true, false] if only_leaves(ways[1]) && !then.is_empty() => (then, otherwise),
            [false, true] if !otherwise.is_empty() => (otherwise, then),
            _ => return,
        };
        leaves.extend_from_slice(after);
        let mut rest = mem::take(stays);
        body.truncate(at + 1);
        body.append(&mut rest);
    }
}

/// The statement at a position, and those after it.
fn split_at(body: &mut [Inst], at: usize) -> (&mut Inst, &[Inst]) {
    let (first, after) = body.split_at_mut(at + 1);
    (&mut first[at], after)
}

/// Removes the jumps to the end of a body, where a block without results ends too.
fn drop_last_breaks(body: &mut Body, label: Label) {
    while let Some(last) = body.last_mut() {
        match &mut last.stmt {
            Stmt::Break(target, _) if *target == label => {}
            Stmt::If { then, otherwise, .. } => {
                drop_last_breaks(then, label);
                drop_last_breaks(otherwise, label);
                if !then.is_empty() || !otherwise.is_empty() {
                    return;
                }
            }
            _ => return,
        }
        body.pop();
    }
}
