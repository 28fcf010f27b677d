//! Drops the range checks that cannot fail.
//!
//! NVIDIA's compiler proves few of them, and each that stays is a branch where the code would
//! otherwise be predicated. This follows an upper bound for each unsigned register, and the
//! comparisons that are known to hold.

use rustc_hash::FxHashMap;

use crate::ir::{
    Binary, Body, Builtin, Compare, Kernel, Label, Op, Operand, Reg, RegInfo, Scalar, Stmt, walk,
};

/// Older facts than these are forgotten.
const MAX_FACTS: usize = 48;
/// In loops nested deeper than this, nothing is assumed about what they assign.
const MAX_DEPTH: usize = 3;

pub(super) fn drop_proven_checks(kernel: &mut Kernel) {
    let mut prover = Prover { regs: &kernel.regs, exits: FxHashMap::default(), depth: 0 };
    let most = kernel.regs.iter().map(|reg| reg.ty.mask()).collect();
    prover.run(&mut kernel.body, Some(Known { most, facts: Vec::new() }), true);
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// `low < high`, or `low <= high` unless `strict`.
    Order { low: Operand, high: Operand, strict: bool },
    /// The register holds this comparison of the operands' present values.
    Holds(Reg, Compare, Operand, Operand),
    /// The first register is the second plus a constant, and the sum has not wrapped.
    Sum(Reg, Reg, u64),
}

#[derive(Clone)]
struct Known {
    /// For each register, a bound on its bits.
    most: Vec<u64>,
    facts: Vec<Fact>,
}

impl Known {
    fn most(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Reg(reg) => self.most[reg.index()],
            Operand::Const(value) => value.bits,
        }
    }

    fn remember(&mut self, fact: Fact) {
        if self.facts.len() == MAX_FACTS {
            self.facts.remove(0);
        }
        self.facts.push(fact);
    }

    fn assume(&mut self, low: Operand, high: Operand, strict: bool) {
        if let Operand::Reg(reg) = low {
            let most = self.most(low).min(self.most(high).saturating_sub(strict.into()));
            self.most[reg.index()] = most;
            for &fact in &self.facts {
                if let Fact::Sum(sum, part, constant) = fact
                    && sum == reg
                {
                    let bound = &mut self.most[part.index()];
                    *bound = most.saturating_sub(constant).min(*bound);
                }
            }
        }
        self.remember(Fact::Order { low, high, strict });
    }

    /// Whether `a < b`, or `a <= b` unless `wanted_strict`.
    fn proves(&self, a: Operand, b: Operand, wanted_strict: bool) -> bool {
        let fits = |least: u128| u128::from(self.most(a)) + u128::from(wanted_strict) <= least;
        fits(b.as_bits().unwrap_or(0).into())
            || self.facts.iter().any(|&fact| match fact {
                Fact::Order { low, high, strict } if high == b => match low.as_bits() {
                    Some(bits) => fits(u128::from(bits) + u128::from(strict)),
                    None => low == a && (strict || !wanted_strict),
                },
                _ => false,
            })
    }

    fn given(mut self, cond: Operand, holds: bool) -> Self {
        let found = self.facts.iter().find_map(|&fact| match fact {
            Fact::Holds(reg, op, a, b) if cond == reg.into() => Some((op, a, b)),
            _ => None,
        });
        let Some((op, a, b)) = found else { return self };
        match (op, holds) {
            (Compare::Lt, true) | (Compare::Ge, false) => self.assume(a, b, true),
            (Compare::Le | Compare::Eq, true) | (Compare::Gt | Compare::Ne, false) => {
                self.assume(a, b, false);
            }
            (Compare::Gt, true) | (Compare::Le, false) => self.assume(b, a, true),
            (Compare::Ge, true) | (Compare::Lt, false) => self.assume(b, a, false),
            (Compare::Ne, true) | (Compare::Eq, false) => {}
        }
        self
    }

    fn forget_facts_about(&mut self, reg: Reg) {
        self.facts.retain(|fact| match *fact {
            Fact::Order { low, high, .. } => ![low, high].contains(&reg.into()),
            Fact::Sum(sum, part, _) => sum != reg && part != reg,
            Fact::Holds(dst, _, a, b) => ![dst.into(), a, b].contains(&reg.into()),
        });
    }
}

/// What is known where two paths meet. `None` stands for a path that is never taken.
fn join(a: Option<Known>, b: Option<Known>) -> Option<Known> {
    let (Some(_), Some(other)) = (&a, &b) else { return a.or(b) };
    let mut known = a?;
    known.most.iter_mut().zip(&other.most).for_each(|(most, &other)| *most = other.max(*most));
    known.facts.retain(|fact| other.facts.contains(fact));
    Some(known)
}

fn is_unsigned(ty: Scalar) -> bool {
    ty.is_integer() && !ty.is_signed()
}

struct Prover<'a> {
    regs: &'a [RegInfo],
    /// What is known at the breaks to each open label.
    exits: FxHashMap<Label, Known>,
    depth: usize,
}

impl Prover<'_> {
    fn ty(&self, operand: Operand) -> Scalar {
        operand.ty(self.regs)
    }

    /// Gives what is known at the end of the body. Checks are dropped only if `sure`: a loop's
    /// body is first run on a guess.
    fn run(&mut self, body: &mut Body, mut state: Option<Known>, sure: bool) -> Option<Known> {
        body.retain_mut(|inst| {
            let Some(known) = state.take() else { return true };
            let proven = matches!(inst.stmt, Stmt::Bounds { index, len, .. } if known.proves(index, len, true));
            state = if proven { Some(known) } else { self.step(&mut inst.stmt, known, sure) };
            !(proven && sure)
        });
        state
    }

    fn step(&mut self, stmt: &mut Stmt, mut known: Known, sure: bool) -> Option<Known> {
        match stmt {
            Stmt::Bounds { index, len, .. } => known.assume(*index, *len, true),
            Stmt::Fault { .. } | Stmt::Return => return None,
            Stmt::Break(label, _) => {
                let all = join(self.exits.remove(label), Some(known));
                self.exits.extend(all.map(|all| (*label, all)));
                return None;
            }
            Stmt::If { cond, then, otherwise } => {
                let then = self.run(then, Some(known.clone().given(*cond, true)), sure);
                return join(then, self.run(otherwise, Some(known.given(*cond, false)), sure));
            }
            Stmt::Block { label, body, .. } => {
                let end = self.run(body, Some(known), sure);
                return join(end, self.exits.remove(label));
            }
            Stmt::Loop { label, body, .. } => {
                self.depth += 1;
                let start = self.at_each_start(*label, body, known);
                self.run(body, Some(start), sure);
                self.depth -= 1;
                return self.exits.remove(label);
            }
            Stmt::Assign { dst, op } => {
                let ty = self.regs[dst.index()].ty;
                let most =
                    self.bound(op, &known).filter(|&most| is_unsigned(ty) && most <= ty.mask());
                known.most[dst.index()] = most.unwrap_or(ty.mask());
                known.forget_facts_about(*dst);
                match *op {
                    Op::Compare(op, a, b) if is_unsigned(self.ty(a)) => {
                        known.remember(Fact::Holds(*dst, op, a, b))
                    }
                    Op::Binary(Binary::Add, Operand::Reg(a), Operand::Const(b))
                        if most.is_some() && a != *dst =>
                    {
                        known.remember(Fact::Sum(*dst, a, b.bits))
                    }
                    _ => {}
                }
            }
            _ => {
                for &dst in stmt.dsts() {
                    known.most[dst.index()] = self.regs[dst.index()].ty.mask();
                    known.forget_facts_about(dst);
                }
            }
        }
        Some(known)
    }

    /// What holds at the start of every iteration: the bounds on entry that the body keeps.
    fn at_each_start(&mut self, label: Label, body: &mut Body, mut known: Known) -> Known {
        let mut assigned = Vec::new();
        walk(body, &mut |inst| assigned.extend(inst.stmt.dsts().copied()));
        assigned.iter().for_each(|&reg| known.forget_facts_about(reg));
        for _ in 0..if self.depth <= MAX_DEPTH { 2 } else { 0 } {
            let end = self.run(body, Some(known.clone()), false);
            self.exits.remove(&label);
            let mut settled = true;
            for reg in assigned.iter().map(|reg| reg.index()) {
                if end.as_ref().is_some_and(|end| end.most[reg] > known.most[reg]) {
                    (known.most[reg], settled) = (self.regs[reg].ty.mask(), false);
                }
            }
            if settled {
                return known;
            }
        }
        for reg in assigned {
            known.most[reg.index()] = self.regs[reg.index()].ty.mask();
        }
        known
    }

    /// A bound on an unsigned result, if that does not exceed its type.
    fn bound(&self, op: &Op, known: &Known) -> Option<u64> {
        let most = |operand| known.most(operand);
        match *op {
            Op::Copy(a) => Some(most(a)),
            Op::Cast(a) if !self.ty(a).is_signed() && !self.ty(a).is_float() => Some(most(a)),
            Op::Select(_, a, b) => Some(most(a).max(most(b))),
            Op::Builtin(Builtin::LaneId) => Some(31),
            Op::Builtin(Builtin::ThreadIdx(_)) => Some(1023),
            Op::Builtin(Builtin::BlockDim(_)) => Some(1024),
            Op::Binary(op, a, b) => match op {
                Binary::Add => most(a).checked_add(most(b)),
                Binary::Mul => most(a).checked_mul(most(b)),
                Binary::Sub if known.proves(b, a, false) => {
                    Some(most(a).saturating_sub(b.as_bits().unwrap_or(0)))
                }
                Binary::Div => Some(most(a) / b.as_bits().unwrap_or(1).max(1)),
                Binary::Rem => Some(most(a).min(most(b).saturating_sub(1))),
                Binary::And | Binary::Min => Some(most(a).min(most(b))),
                Binary::Max => Some(most(a).max(most(b))),
                Binary::Or | Binary::Xor => {
                    u64::MAX.checked_shr((most(a) | most(b)).leading_zeros())
                }
                Binary::Shl | Binary::Shr => {
                    let amount = b.as_bits().map(|bits| bits % u64::from(self.ty(a).bits()));
                    match op {
                        Binary::Shl => most(a).checked_mul(1 << amount?),
                        _ => Some(most(a) >> amount.unwrap_or(0)),
                    }
                }
                _ => None,
            },
            _ => None,
        }
    }
}
