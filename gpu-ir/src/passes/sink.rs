//! Moves stores below the checks of later loads.
//!
//! In `tile_a[t] = a[i]; tile_b[t] = b[j]` the first store waits for its load, and the second load
//! may not start before its check. With the checks first, both loads are under way together.
//! A store may be left out when a check fails, since what a failed launch wrote is unspecified.

use std::mem;

use crate::ir::{Body, Effects, Inst, Kernel, Space, Stmt};

/// How many statements a store may pass.
const REACH: usize = 32;
/// What those may do, besides checks: plain accesses to other regions.
const PASSED: Effects = Effects::GUARDED.union(Effects::READS).union(Effects::WRITES);

pub fn sink_stores(kernel: &mut Kernel) {
    let mut body = mem::take(&mut kernel.body);
    sink(kernel, &mut body);
    kernel.body = body;
}

fn sink(kernel: &Kernel, body: &mut Body) {
    for position in (0..body.len()).rev() {
        body[position].stmt.bodies_mut().for_each(|inner| sink(kernel, inner));
        let distance = distance(kernel, &body[position].stmt, &body[position + 1..]);
        body[position..=position + distance].rotate_left(1);
    }
}

/// How many of the `later` statements `store` should pass: up to the last check that a load from
/// global memory follows.
fn distance(kernel: &Kernel, store: &Stmt, later: &[Inst]) -> usize {
    let Stmt::Store { access, .. } = store else { return 0 };
    let mut inputs = Vec::new();
    store.reads(|reg| inputs.push(reg));
    let (mut last_check, mut distance) = (0, 0);
    for (position, Inst { stmt, .. }) in later.iter().take(REACH).enumerate() {
        let region = stmt.access().map(|access| kernel.behind(access.address.region));
        if region == Some(kernel.behind(access.address.region))
            || stmt.dsts().any(|dst| inputs.contains(dst))
        {
            break;
        }
        match (stmt, region.map(|region| &kernel.region(region).space)) {
            (Stmt::Bounds { .. }, _) => last_check = position + 1,
            (Stmt::Load { .. }, Some(Space::Global { .. })) => distance = last_check,
            _ if stmt.effects(&kernel.regs).at_most(PASSED) => {}
            _ => break,
        }
    }
    distance
}
