//! Makes one loop of a loop that starts by searching for its next item, as `filter` has it.
//!
//! An item that the search passes over becomes an iteration that ends early. The threads of a warp
//! then step through their items together, and the position is one counter.

use rustc_hash::FxHashSet;

use crate::analysis::Guard;
use crate::ir::{Body, Effects, Head, Inst, Kernel, Op, Operand, Reg, Stmt, walk};

/// For SSA form. It leaves the loops that a user has nested. Gives the number of loops that are gone.
pub fn flatten(kernel: &mut Kernel) -> usize {
    let mut body = std::mem::take(&mut kernel.body);
    let count = visit(kernel, &mut body);
    kernel.body = body;
    count
}

fn visit(kernel: &mut Kernel, body: &mut Body) -> usize {
    let mut count = 0;
    for Inst { stmt, .. } in body {
        count += stmt.bodies_mut().map(|inner| visit(kernel, inner)).sum::<usize>();
        if let Stmt::Loop { head, body, .. } = stmt
            && let Some(at) = search(kernel, head, body)
        {
            join(kernel, head, body, at);
            count += 1;
        }
    }
    count
}

/// The position of a block with nothing but a loop, which takes its values over from the outer one.
fn search(kernel: &Kernel, outer: &Head, body: &[Inst]) -> Option<usize> {
    let may_repeat = |stmt: &Stmt| stmt.is_cheap(&kernel.regs) || Guard::of(stmt).is_some();
    let at = body.iter().position(|inst| !may_repeat(&inst.stmt))?;
    let Stmt::Block { body: held, .. } = &body[at].stmt else { return None };
    let [Inst { stmt: Stmt::Loop { head: inner, .. }, .. }] = &held[..] else {
        return None;
    };
    let taken: FxHashSet<Reg> = inner.carried.iter().filter_map(|it| it.first.as_reg()).collect();
    let handed = outer.carried.iter().filter(|it| taken.contains(&it.reg)).count();
    if !inner.is_library || outer.unroll || handed == 0 || handed < inner.carried.len() {
        return None;
    }
    // The search may never end, and then only a loop of its own has a budget.
    if outer.is_counted && !inner.is_counted {
        return None;
    }
    let is_taken = |value: Operand| value.as_reg().is_some_and(|reg| taken.contains(&reg));
    let mut reads = outer.carried.iter().filter(|it| is_taken(it.next)).count();
    walk(body, &mut |inst| inst.stmt.reads(|reg| reads += usize::from(taken.contains(&reg))));
    // Threads that meet must do so with their next item, however long each has searched for it.
    let meets = Effects::of(body, &kernel.regs).intersects(Effects::MEETS);
    (reads == handed && !meets).then_some(at)
}

fn join(kernel: &mut Kernel, outer: &mut Head, body: &mut Body, at: usize) {
    let (site, label) = (body[at].site, kernel.new_label());
    let Stmt::Block { body: held, .. } = &mut body[at].stmt else { return };
    let Some(Inst { stmt: Stmt::Loop { head: inner, body: step, .. }, .. }) = held.pop() else {
        return;
    };
    let again = |values| Inst { site, stmt: Stmt::Break(label, values) };
    let passed_over = outer.carried.iter().map(|carried| {
        let own = Operand::from(carried.reg);
        inner.carried.iter().find(|it| it.first == own).map_or(own, |it| it.next)
    });
    let copies =
        inner.carried.iter().map(|it| Stmt::Assign { dst: it.reg, op: Op::Copy(it.first) });
    held.extend(copies.map(|stmt| Inst { site, stmt }).chain(step));
    if !super::diverges(held) {
        held.push(again(passed_over.collect()));
    }
    if !super::diverges(body) {
        body.push(again(outer.carried.iter().map(|it| it.next).collect()));
    }
    let results = Vec::from_iter(outer.carried.iter().map(|it| kernel.new_reg_like(it.reg)));
    outer.carried.iter_mut().zip(&results).for_each(|(it, &result)| it.next = result.into());
    *body = vec![Inst { site, stmt: Stmt::Block { label, results, body: std::mem::take(body) } }];
}
