//! Sees through the selections that enums become: a tag that is chosen among constants only to be
//! tested, and a payload that is chosen only to be used where its variant is known.

use rustc_hash::FxHashMap;

use crate::analysis::Definitions;
use crate::ir::{
    Binary, Body, Builder, Compare, Inst, Kernel, Op, Operand, Reg, Scalar, Stmt, Unary, walk,
    walk_mut,
};

/// How many operations deep a tag, a condition or an arm is followed.
const DEEPEST: usize = 4;

/// For SSA form. [`simplify`](super::simplify) folds what it leaves.
pub fn resolve_selections(kernel: &mut Kernel) {
    let (definitions, body) = (Definitions::of(kernel), std::mem::take(&mut kernel.body));
    kernel.body = test_conditions(kernel, &definitions, body);

    let mut arms = Arms {
        kernel,
        definitions: Definitions::of(kernel),
        uses: vec![0; kernel.regs.len()],
        plainer: FxHashMap::default(),
    };
    walk(&kernel.body, &mut |inst| inst.stmt.reads(|reg| arms.uses[reg.index()] += 1));
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Assign { dst, op: Op::Select(..) } = inst.stmt {
            arms.specialise(dst, &[], 0);
        }
    });
    let mut plainer = arms.plainer;
    walk_mut(&mut kernel.body, &mut |inst| {
        if let Stmt::Assign { dst, op } = &mut inst.stmt
            && let Some(new) = plainer.remove(dst)
        {
            *op = new;
        }
    });
}

/// Tests the conditions that have chosen a tag, in place of the tag.
fn test_conditions(kernel: &mut Kernel, definitions: &Definitions, body: Body) -> Body {
    let mut out = Body::with_capacity(body.len());
    for Inst { site, mut stmt } in body {
        for inner in stmt.bodies_mut() {
            *inner = test_conditions(kernel, definitions, std::mem::take(inner));
        }
        if let Stmt::Assign { op, .. } = &mut stmt
            && let Op::Compare(compare, tag, wanted @ Operand::Const(_)) = *op
            && is_tag(definitions, tag, 0)
        {
            let builder = &mut Builder { regs: &mut kernel.regs, body: &mut out, site };
            *op = Op::Copy(test(builder, definitions, compare, tag, wanted));
        }
        out.push(Inst { site, stmt });
    }
    out
}

fn is_tag(definitions: &Definitions, value: Operand, depth: usize) -> bool {
    match definitions.op(value) {
        Some(&Op::Select(_, a, b)) if depth < DEEPEST => {
            [a, b].into_iter().all(|it| is_tag(definitions, it, depth + 1))
        }
        _ => value.as_reg().is_none(),
    }
}

fn test(
    builder: &mut Builder<'_>,
    definitions: &Definitions,
    compare: Compare,
    tag: Operand,
    wanted: Operand,
) -> Operand {
    let Some(&Op::Select(cond, a, b)) = definitions.op(tag) else {
        return builder.compare(compare, tag, wanted);
    };
    let [a, b] = [a, b].map(|it| test(builder, definitions, compare, it, wanted));
    let fails = builder.unary(Unary::Not, cond);
    match (a.as_bits(), b.as_bits()) {
        (Some(0), _) => builder.binary(Binary::And, fails, b),
        (_, Some(0)) => builder.binary(Binary::And, cond, a),
        (Some(_), _) => builder.binary(Binary::Or, cond, b),
        (_, Some(_)) => builder.binary(Binary::Or, fails, a),
        _ => builder.op(Scalar::Bool, Op::Select(cond, a, b)),
    }
}

/// A condition, and its value wherever an arm matters.
type Truth = (Operand, bool);

struct Arms<'a> {
    kernel: &'a Kernel,
    definitions: Definitions,
    uses: Vec<u32>,
    plainer: FxHashMap<Reg, Op>,
}

impl Arms<'_> {
    fn op(&self, value: Operand) -> Option<&Op> {
        self.plainer.get(&value.as_reg()?).or(self.definitions.op(value))
    }

    /// Makes use of some truths in an operation that only matters under them, and in those that only
    /// it reads.
    fn specialise(&mut self, reg: Reg, truths: &[Truth], depth: usize) {
        let op = self.op(reg.into()).filter(|op| op.effects(&self.kernel.regs).is_empty());
        let Some(mut op) = op.filter(|_| depth < DEEPEST).cloned() else { return };
        if let Op::Select(cond, a, b) = &mut op {
            for (arm, holds) in [(a, true), (b, false)] {
                let mut more = truths.to_vec();
                self.learn((*cond, holds), &mut more, 0);
                *arm = self.under(*arm, &more, depth);
            }
        } else {
            op.operands_mut(|operand| *operand = self.under(*operand, truths, depth));
        }
        self.plainer.insert(reg, op);
    }

    fn under(&mut self, value: Operand, truths: &[Truth], depth: usize) -> Operand {
        let mut chosen = value;
        while let Some(&Op::Select(cond, a, b)) = self.op(chosen)
            && let Some(&(_, holds)) = truths.iter().find(|it| it.0 == cond)
        {
            chosen = if holds { a } else { b };
        }
        match chosen.as_reg() {
            Some(reg) if chosen != value => self.uses[reg.index()] += 1,
            Some(reg) if self.uses[reg.index()] == 1 => self.specialise(reg, truths, depth + 1),
            _ => {}
        }
        chosen
    }

    fn learn(&self, (cond, holds): Truth, truths: &mut Vec<Truth>, depth: usize) {
        truths.push((cond, holds));
        match self.definitions.op(cond).filter(|_| depth < DEEPEST) {
            Some(&Op::Copy(a)) => self.learn((a, holds), truths, depth + 1),
            Some(&Op::Unary(Unary::Not, a)) => self.learn((a, !holds), truths, depth + 1),
            Some(&Op::Binary(op @ (Binary::And | Binary::Or), a, b))
                if holds == (op == Binary::And) =>
            {
                [a, b].into_iter().for_each(|it| self.learn((it, holds), truths, depth + 1));
            }
            _ => {}
        }
    }
}
