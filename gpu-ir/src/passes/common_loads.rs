//! Loads before a branch what both of its arms start by loading. It may then become a selection.
//!
//! Each thread still loads each value once, and before anything else that has an effect.

use crate::ir::{Access, Body, Inst, Kernel, Op, RegInfo, Scalar, Stmt};

/// How many loads at the start of an arm are looked at.
const MOST_LOADS: usize = 8;

/// For SSA form.
pub fn hoist_common_loads(kernel: &mut Kernel) {
    visit(&kernel.regs, &mut kernel.body);
}

fn visit(regs: &[RegInfo], body: &mut Body) {
    for mut inst in std::mem::take(body) {
        inst.stmt.bodies_mut().for_each(|inner| visit(regs, inner));
        if let Stmt::If { then, otherwise, .. } = &mut inst.stmt {
            while let Some((first, second)) = common_load(regs, then, otherwise) {
                let (kept, Inst { site, stmt: twin }) =
                    (then.remove(first), otherwise.remove(second));
                let copies =
                    Vec::from_iter(twin.dsts().zip(kept.stmt.dsts()).map(|(&dst, &value)| Inst {
                        site,
                        stmt: Stmt::Assign { dst, op: Op::Copy(value.into()) },
                    }));
                body.push(kept);
                body.extend(copies);
            }
        }
        body.push(inst);
    }
}

/// Its position in each arm. An address that both have is made of values from before the branch.
fn common_load(regs: &[RegInfo], then: &[Inst], otherwise: &[Inst]) -> Option<(usize, usize)> {
    let others = leading_loads(regs, otherwise);
    let twin = |(at, load)| Some((at, others.iter().position(|other| *other == load)?));
    leading_loads(regs, then).into_iter().enumerate().find_map(twin)
}

fn leading_loads<'a>(regs: &[RegInfo], arm: &'a [Inst]) -> Vec<(&'a Access, Vec<Scalar>)> {
    let load = |inst: &'a Inst| match &inst.stmt {
        Stmt::Load { dsts, access } if !access.allow_race => {
            Some((access, dsts.iter().map(|dst| regs[dst.index()].ty).collect()))
        }
        _ => None,
    };
    arm.iter().take(MOST_LOADS).map_while(load).collect()
}
