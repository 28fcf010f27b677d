//! Recovers `while`, `for`, `continue` and `else` from loops and blocks that are left by label.

use std::mem;

use super::{Expr, Kind, Loop, Node, Nodes, Syntax};
use crate::ir::{Binary, Label};

pub(super) fn recover_loops(body: &mut Nodes<'_>) {
    for mut node in mem::take(body) {
        node.bodies_mut().for_each(recover_loops);
        if let Syntax::Loop(it) = &mut node.shape {
            while take_condition(it) {}
            take_step(it, body);
            take_continue(it);
        }
        body.push(node);
    }
}

/// Moves a leading `if !c { break }` into the loop's condition.
fn take_condition(it: &mut Loop<'_>) -> bool {
    let Some(Node { shape: Syntax::If { cond, then, otherwise }, .. }) = it.body.first_mut() else {
        return false;
    };
    let leaves = |arm: &Nodes<'_>| matches!(&arm[..], [only] if only.is_break(it.label));
    let (cond, rest) = match (leaves(then), leaves(otherwise)) {
        (_, true) => (cond.clone(), mem::take(then)),
        (true, _) => (cond.clone().negated(), mem::take(otherwise)),
        _ => return false,
    };
    it.body.splice(..1, rest);
    it.cond = Some(match it.cond.take() {
        Some(first) => Expr::binary(Binary::And, first, cond),
        None => cond,
    });
    true
}

/// Moves the last assignment of the body, and the one before the loop, into a `for`.
fn take_step<'a>(it: &mut Loop<'a>, earlier: &mut Nodes<'a>) {
    // A `continue` that exists already skips the assignment, and would not skip a step.
    if it.next.is_some() || !it.step.is_empty() {
        return;
    }
    let (Some(cond), Some(Node { shape: Syntax::Set { var, value, .. }, .. })) =
        (&it.cond, it.body.last())
    else {
        return;
    };
    if cond.reads(*var) == 0 || value.reads(*var) == 0 {
        return;
    }
    let starts = earlier.last().is_some_and(|node| node.target() == Some(*var));
    let continues = matches!(it.body[..], [.., Node { shape: Syntax::Block { .. }, .. }, _]);
    if starts || continues {
        it.step.extend(it.body.pop());
        it.init.extend(earlier.pop_if(|_| starts));
    }
}

/// Dissolves a block that ends the body, if only this loop's own statements leave it.
fn take_continue(it: &mut Loop<'_>) {
    let Some(Node { shape: Syntax::Block { label, body }, .. }) = it.body.last_mut() else {
        return;
    };
    let from_inner =
        |node: &Node<'_>| matches!(node.shape, Syntax::Loop(_)) && node.holds_break(*label);
    if it.next.is_none() && !body.iter().any(|node| node.any(&from_inner)) {
        it.next = Some(*label);
        let body = mem::take(body);
        it.body.pop();
        it.body.extend(body);
    }
}

/// Removes the blocks whose breaks can be said with `else`, or with a loop's `break`.
pub(super) fn dissolve_blocks(body: &mut Nodes<'_>) {
    for mut node in mem::take(body) {
        node.bodies_mut().for_each(dissolve_blocks);
        if let Syntax::Block { label, body: inner } = &mut node.shape {
            remove_final_breaks(inner, *label);
            if !inner.iter().any(|node| node.holds_break(*label)) {
                body.append(inner);
                continue;
            }
        }
        body.push(node);
    }
}

/// The end of `body` is also the end of the block with this label.
fn remove_final_breaks(body: &mut Nodes<'_>, label: Label) {
    let leaves = |arm: &Nodes<'_>| arm.last().is_some_and(|node| node.is_break(label));
    let early = body
        .iter()
        .position(|node| matches!(node.shape, Syntax::If { .. }) && node.bodies().any(leaves));
    if let Some(position) = early {
        let rest = body.split_off(position + 1);
        if let Some(arm) = body[position].bodies_mut().find(|arm| !leaves(arm)) {
            arm.extend(rest);
        }
    }
    let Some(last) = body.last_mut() else { return };
    match last.shape {
        Syntax::Break(target) if target == label => {
            body.pop();
            remove_final_breaks(body, label);
        }
        Syntax::Loop(Loop { label: own, .. }) => last.visit_mut(&mut |node| {
            if node.is_break(label) {
                node.shape = Syntax::Break(own);
            }
        }),
        _ => last.bodies_mut().for_each(|inner| remove_final_breaks(inner, label)),
    }
}

/// Puts the statements of a one-armed `if` in its first arm, and drops one that has none.
pub(super) fn tidy_branches(body: &mut Nodes<'_>) {
    body.retain_mut(|node| {
        node.bodies_mut().for_each(tidy_branches);
        let Syntax::If { cond, then, otherwise } = &mut node.shape else { return true };
        if then.is_empty() {
            mem::swap(then, otherwise);
            *cond = cond.clone().negated();
        }
        !then.is_empty() || cond.count(|kind| matches!(kind, Kind::Stmt(_))) > 0
    });
}
