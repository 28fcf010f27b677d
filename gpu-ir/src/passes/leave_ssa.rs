//! From SSA form to registers.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::diverges;
use crate::ir::{Body, Carried, Inst, Kernel, Label, Op, Operand, Reg, SiteId, Stmt, jumps_to};

/// Early exits from a block become `else` branches up to this depth.
const MOST_NESTED_EXITS: usize = 8;

/// Turns results and carried values into copies, which [`coalesce`](super::coalesce) can remove,
/// and says with branches and the ends of loops what needs no jump.
pub fn leave_ssa(kernel: &mut Kernel) {
    let body = mem::take(&mut kernel.body);
    let (results, loops, named) = Default::default();
    let mut out = Body::new();
    Writer { kernel, results, loops, named }.body(body, None, &mut out);
    kernel.body = out;
}

/// The block that ends where a body does, and how many more of its exits may become branches.
type End = Option<(Label, usize)>;

struct Writer<'a> {
    kernel: &'a mut Kernel,
    results: FxHashMap<Label, Vec<Reg>>,
    /// For a block, the open loop that ends where it does.
    loops: FxHashMap<Label, Label>,
    /// The blocks that a `Break` still names.
    named: FxHashSet<Label>,
}

fn copy(site: SiteId, dst: Reg, value: Operand) -> Inst {
    Inst { site, stmt: Stmt::Assign { dst, op: Op::Copy(value) } }
}

/// Whether a body has no end, and its last statement can go to the end of a block.
fn ends_at(body: &[Inst], label: Label) -> bool {
    diverges(body) && jumps_to(&body[body.len() - 1..], label)
}

impl Writer<'_> {
    fn nested(&mut self, body: Body, end: End) -> Body {
        let mut out = Body::new();
        self.body(body, end, &mut out);
        out
    }

    fn body(&mut self, body: Body, end: End, out: &mut Body) {
        let mut rest = body.into_iter();
        while let Some(Inst { site, mut stmt }) = rest.next() {
            let mut end = end;
            if let (Stmt::If { then, otherwise, .. }, Some((label, depth @ 1..))) = (&mut stmt, end)
                && rest.len() > 0
                && ends_at(then, label) != ends_at(otherwise, label)
            {
                let other = if ends_at(then, label) { otherwise } else { then };
                other.extend(rest.by_ref());
                end = Some((label, depth - 1));
            }
            let end = end.filter(|_| rest.len() == 0);
            let stmt = match stmt {
                Stmt::If { cond, then, otherwise } => {
                    let (then, otherwise) = (self.nested(then, end), self.nested(otherwise, end));
                    Stmt::If { cond, then, otherwise }
                }
                Stmt::Block { label, results, body } => {
                    self.results.insert(label, results);
                    let mut body = self.nested(body, Some((label, MOST_NESTED_EXITS)));
                    if !self.named.contains(&label) {
                        out.append(&mut body);
                        continue;
                    }
                    Stmt::block(label, body)
                }
                Stmt::Break(label, values) => {
                    let results = self.results[&label].iter().zip(values);
                    out.extend(results.map(|(&result, value)| copy(site, result, value)));
                    if end.is_some_and(|end| end.0 == label) {
                        continue;
                    }
                    let target = self.loops.get(&label).copied().unwrap_or(label);
                    self.named.insert(target);
                    Stmt::leave(target)
                }
                Stmt::Loop { label, mut head, body } => {
                    let carried = mem::take(&mut head.carried);
                    out.extend(carried.iter().map(|it| copy(site, it.reg, it.first)));
                    let repeats = !diverges(&body);
                    self.loops.extend(end.map(|(block, _)| (block, label)));
                    let mut body = self.nested(body, None);
                    self.loops.retain(|_, own| *own != label);
                    if repeats {
                        self.hand_on(site, &carried, &mut body);
                    }
                    Stmt::Loop { label, head, body }
                }
                simple => simple,
            };
            out.push(Inst { site, stmt });
        }
    }

    /// All carried values change at once, so one that another takes over is saved first.
    fn hand_on(&mut self, site: SiteId, carried: &[Carried], body: &mut Body) {
        let regs: FxHashSet<Operand> = carried.iter().map(|it| it.reg.into()).collect();
        let mut copies = Body::new();
        for &Carried { reg, mut next, .. } in carried {
            if regs.contains(&next) {
                let saved = self.kernel.new_reg(self.kernel.ty(reg));
                body.push(copy(site, saved, mem::replace(&mut next, saved.into())));
            }
            copies.push(copy(site, reg, next));
        }
        body.append(&mut copies);
    }
}
