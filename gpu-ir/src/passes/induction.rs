//! Makes each induction variable advance by one operation, at the end of its loop's body.
//!
//! That is the shape of a counted loop, and there the old and the new value can share a register.
//! Two that move together, as `zip` and `enumerate` give, become one.

use crate::analysis::{Definitions, Induction};
use crate::ir::{Binary, Body, Builder, Inst, Kernel, Op, Operand, Stmt, contains};

pub fn normalise_inductions(kernel: &mut Kernel) {
    let definitions = Definitions::of(kernel);
    let mut body = std::mem::take(&mut kernel.body);
    visit(kernel, &definitions, &mut body);
    kernel.body = body;
}

fn visit(kernel: &mut Kernel, definitions: &Definitions, body: &mut Body) {
    for inner in body.iter_mut().flat_map(|inst| inst.stmt.bodies_mut()) {
        visit(kernel, definitions, inner);
    }
    let Some(mut repeat) = body.pop_if(|last| matches!(last.stmt, Stmt::Loop { .. })) else {
        return;
    };
    if let Inst { site, stmt: Stmt::Loop { head, body: inner, .. } } = &mut repeat {
        let (inductions, mut copies) = (Induction::all(head, inner, definitions), Body::new());
        for (at, &Induction { carried, ref steps }) in inductions.iter().enumerate() {
            let is_alike =
                |it: &&Induction| it.carried.first == carried.first && it.steps == *steps;
            if let Some(twin) = inductions[..at].iter().find(is_alike) {
                let stmt = Stmt::Assign { dst: carried.reg, op: Op::Copy(twin.carried.reg.into()) };
                copies.push(Inst { site: *site, stmt });
                head.carried.retain(|it| it.reg != carried.reg);
                continue;
            }
            if steps.len() == 1 && !is_read_after(inner, carried.reg.into(), carried.next) {
                continue;
            }
            let (advance, first_step) = steps[0];
            let mut before = Builder { regs: &mut kernel.regs, body, site: *site };
            let step = steps[1..].iter().fold(first_step, |sum, &(op, step)| {
                before.binary(if op == advance { Binary::Add } else { Binary::Sub }, sum, step)
            });
            let dst = kernel.new_reg_like(carried.reg);
            let op = Op::Binary(advance, carried.reg.into(), step);
            inner.push(Inst { site: *site, stmt: Stmt::Assign { dst, op } });
            head.carried
                .iter_mut()
                .filter(|it| it.reg == carried.reg)
                .for_each(|it| it.next = dst.into());
        }
        inner.splice(..0, copies);
    }
    body.push(repeat);
}

/// Whether a body still reads `old` once it has computed `new`.
fn is_read_after(body: &[Inst], old: Operand, new: Operand) -> bool {
    let assigns = |inst: &Inst| inst.stmt.dsts().any(|&dst| new == dst.into());
    let after = body.iter().position(assigns).map_or(0, |at| at + 1);
    contains(&body[after..], &|stmt| {
        let mut found = false;
        stmt.operands(|&operand| found |= operand == old);
        found
    })
}
