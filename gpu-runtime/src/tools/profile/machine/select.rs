//! Chooses the instructions of each statement, in one walk through a kernel in SSA form.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::accesses::Accesses;
use super::control::{self, Nest};
use super::cost::{self, Class, Cost};
use super::linear::{Sums, Terms};
use super::uses::{Uses, ignores_upper};
use super::{Code, Id, Kind, Rate, Role, routines};
use crate::ir::analysis::Definitions;
use crate::ir::{
    Binary, Compare, Inst, Kernel, Op, Operand, Reg, Scalar, SiteId, Stmt, Unary, UnitOp,
};

/// What an earlier statement has left for later ones, which need not compute it again. If that is in
/// an arm of a branch, the compiler moves it out.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Known {
    /// This sum, give or take a constant.
    Sum(Terms),
    Reciprocal(Operand),
    /// The first of two operations on floats of 16 bits.
    Half(SiteId, u32),
}

/// What is known of the kernel's values, for all parts of the selection.
pub(super) struct Values<'a> {
    pub kernel: &'a Kernel,
    pub definitions: Definitions,
    pub sums: Sums,
    pub uses: Uses,
}

/// Where a value is computed.
#[derive(Clone, Default)]
struct Producer {
    id: Id,
    /// The statement of the innermost loop around it.
    inside: Option<Id>,
    /// The operands of its instruction, once that has taken in others.
    inputs: SmallVec<[Operand; 3]>,
}

struct Selector<'a> {
    values: &'a Values<'a>,
    code: Vec<Code>,
    producers: Vec<Producer>,
    known: FxHashSet<Known>,
    accesses: Accesses<'a>,
    /// The open loops, the innermost last.
    nests: Vec<Nest>,
}

pub(super) fn select(kernel: &Kernel, may_alias: &[bool]) -> Vec<Code> {
    let sums = Sums::of(kernel);
    let uses = Uses::of(kernel, &sums);
    let values = &Values { kernel, definitions: Definitions::of(kernel), sums, uses };
    let mut selector = Selector {
        values,
        code: Vec::new(),
        producers: vec![Producer::default(); kernel.regs.len()],
        known: FxHashSet::default(),
        accesses: Accesses::new(values, may_alias),
        nests: Vec::new(),
    };
    selector.body(&kernel.body);
    // The last of all stands for what every thread does to start and to end.
    let cost = Cost::of(Class::Uniform, 3).and(Class::Control, 1).taking(0);
    selector.code.push(Code { cost, ..Code::new(kernel.site, Kind::Other) });
    selector.code
}

impl Code {
    fn new(site: SiteId, kind: Kind) -> Self {
        let (cost, rate, role) = (Cost::FREE, Rate::ALWAYS, Role::Plain);
        Self {
            site,
            kind,
            cost,
            rate,
            role,
            after: 0,
            otherwise: 0,
            widened: None,
            remainder: None,
        }
    }
}

impl Kind {
    pub fn of(stmt: &Stmt) -> Self {
        match stmt {
            _ if stmt.access().is_none() => Self::Other,
            Stmt::Load { .. } => Self::Read,
            Stmt::Unit(call) if !call.op.writes() => Self::Read,
            _ => Self::Write,
        }
    }
}

impl Selector<'_> {
    fn body(&mut self, body: &[Inst]) {
        let scope = self.accesses.enter();
        for inst in body {
            self.statement(inst);
        }
        self.accesses.leave(scope);
    }

    fn statement(&mut self, Inst { site, stmt }: &Inst) {
        let (id, values) = (self.code.len(), self.values);
        let cost = cost::of_statement(values.kernel, stmt, &|it| values.uses.is_narrow(it));
        self.code.push(Code { cost, ..Code::new(*site, Kind::of(stmt)) });
        match stmt {
            Stmt::Assign { dst, op } => self.assign(id, *dst, op),
            Stmt::If { then, otherwise, .. } => {
                self.body(then);
                self.code[id].otherwise = self.code.len();
                self.body(otherwise);
                control::branch(stmt, &mut self.code[id..], self.nests.last());
            }
            Stmt::Block { body, .. } => {
                self.body(body);
                control::block(stmt, &mut self.code[id..]);
            }
            Stmt::Loop { head, body, .. } => {
                self.accesses.enter_loop(body);
                self.nests.push(Nest::new(values, id, head, body));
                self.body(body);
                if let Some(nest) = self.nests.pop() {
                    nest.finish(&mut self.code);
                }
            }
            // The compiler cannot tell that such an index fits 32 bits, so it extends and compares both
            // halves.
            &Stmt::Bounds { index, .. } if values.uses.is_narrow(index) => {
                let is_opaque = |&(reg, _): &(Reg, i64)| !values.uses.is_narrow(reg.into());
                if values.sums.value(index).terms.iter().any(is_opaque) {
                    self.code[id].cost += Cost::of(Class::Logic, 2);
                }
            }
            _ => self.accesses.statement(stmt, id, &mut self.code, self.nests.last_mut()),
        }
        let code = &mut self.code[id];
        let is_wait = matches!(stmt, Stmt::Unit(call) if matches!(call.op, UnitOp::Wait(_)));
        let holds_branch = !matches!(stmt, Stmt::Unit(_)) && code.cost.count(Class::Control) > 0;
        if code.role == Role::Plain && (holds_branch || is_wait) {
            code.role =
                if matches!(stmt, Stmt::Bounds { .. }) { Role::Check } else { Role::Boundary };
        }
        self.code[id].after = self.code.len();
    }

    /// Gives whether it was known already.
    fn learn(&mut self, known: Known) -> bool {
        !self.known.insert(known)
    }

    fn assign(&mut self, id: Id, dst: Reg, op: &Op) {
        let Values { kernel, definitions, sums, uses } = self.values;
        if let Op::Binary(operator, _, second) | Op::Exact(operator, _, second) = *op
            && kernel.ty(dst).is_integer()
            && !uses.needs_upper[dst.index()]
            && ignores_upper(kernel, op)
        {
            self.code[id].cost = cost::of_integers(operator, Scalar::U32, second, [true; 2]);
        }
        let mut inputs = SmallVec::new();
        let is_logic = matches!(op, Op::Binary(Binary::And | Binary::Or | Binary::Xor, ..));
        op.operands(|&operand| match definitions.op(operand) {
            Some(&Op::Unary(Unary::Not, inverted)) if is_logic => inputs.push(inverted),
            _ => inputs.push(operand),
        });
        let inside = self.nests.last().map(|nest| nest.id);
        self.producers[dst.index()] = Producer { id, inside, inputs };

        if let Some(sum) = sums.get(dst) {
            // An access adds a constant itself, and a loop steps the addresses that move evenly.
            let is_at_hand =
                matches!(sum.terms[..], [(_, 1)]) || self.learn(Known::Sum(sum.terms.clone()));
            let is_stepped = self.nests.last().is_some_and(|it| it.motion(&sum.terms).is_some());
            if uses.as_data[dst.index()] == 0 && (is_at_hand || is_stepped) {
                self.code[id].cost = Cost::FREE;
                return;
            }
        }
        if let Some(nest) = self.nests.last_mut() {
            self.code[id].rate = nest.rate_of(dst);
            let mut is_invariant = true;
            op.operands(|it| is_invariant &= it.as_reg().is_none_or(|reg| nest.is_invariant(reg)));
            if is_invariant {
                nest.hoist(dst);
                self.code[id].rate = Rate::Once;
            }
        }
        match *op {
            Op::Call(routine, _) => {
                let half = Known::Half(self.code[id].site, routine.0);
                if routines::is_paired(kernel, routine) && self.learn(half.clone()) {
                    self.known.remove(&half);
                } else {
                    self.code[id].cost = routines::cost(kernel, routine, kernel.ty(dst));
                }
            }
            Op::Binary(Binary::Div | Binary::Rem, _, by @ Operand::Reg(reg))
                if kernel.ty(dst).is_integer() && uses.is_narrow(by) =>
            {
                let stays = self.nests.last().is_some_and(|nest| nest.is_invariant(reg));
                if stays || self.learn(Known::Reciprocal(by)) {
                    self.code[id].cost = cost::of_repeated_division();
                }
            }
            _ => self.fuse(id, dst, op),
        }
    }

    /// The operation behind an operand, if the statement that reads it could take it in.
    fn feeder(&self, operand: Operand) -> Option<(&Producer, &Op)> {
        let Values { definitions, uses, .. } = self.values;
        let (reg, op) = (operand.as_reg()?, definitions.op(operand)?);
        let producer = &self.producers[reg.index()];
        let is_near = producer.inside == self.nests.last().map(|nest| nest.id);
        (uses.readers[reg.index()] == 1 && is_near).then_some((producer, op))
    }

    /// Lets one instruction do two operations or more, where the card has such an instruction.
    fn fuse(&mut self, id: Id, dst: Reg, op: &Op) {
        use Binary::{Add, And, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
        let kernel = self.values.kernel;
        let (ty, inputs) = (kernel.ty(dst), self.producers[dst.index()].inputs.clone());
        let operator = |op: &Op| match *op {
            Op::Binary(op, ..) | Op::Exact(op, ..) => Some(op),
            _ => None,
        };
        for (position, &operand) in inputs.iter().enumerate() {
            let Some((producer, inner)) = self.feeder(operand) else { continue };
            let (from, inner_cost) = (producer.id, self.code[producer.id].cost);
            let own = &self.producers[dst.index()].inputs;
            let mut merged: SmallVec<[Operand; 3]> =
                own.iter().copied().filter(|&it| it != operand).collect();
            for &input in &producer.inputs {
                if !merged.contains(&input) {
                    merged.push(input);
                }
            }
            let (own_cost, is_first) = (self.code[id].cost, own.len() == inputs.len());
            let has_room = merged.len() <= 3;
            let is_constant_shift = producer.inputs.get(1).is_some_and(|it| it.as_bits().is_some());
            let cost = match (operator(op), operator(inner)) {
                _ if inner_cost == Cost::FREE => continue,
                // FFMA.
                (Some(Add | Sub), Some(Mul)) if ty.is_float() => {
                    if !(kernel.options.fast_math && is_first) {
                        continue;
                    }
                    own_cost
                }
                _ if ty.is_float() => continue,
                // A comparison can combine its result with another predicate.
                (Some(And | Or | Xor), None) if ty == Scalar::Bool => {
                    if matches!(inner, Op::Compare(..)) {
                        self.code[id].cost = Cost::FREE;
                    }
                    continue;
                }
                // IMAD, LEA and IADD3.
                (Some(Add | Sub), Some(Mul)) if has_room && is_first => inner_cost,
                (Some(Add | Sub), Some(Shl)) if has_room && is_constant_shift => own_cost,
                (Some(Add), Some(Shr)) if has_room && is_constant_shift => logic(own_cost),
                (Some(Add | Sub), Some(Add | Sub)) if has_room => logic(own_cost),
                // LOP3, which can also say whether its result is zero.
                (Some(And | Or | Xor), Some(And | Or | Xor)) if has_room => own_cost,
                (None, Some(And)) if tests_for_zero(op) => own_cost,
                // SHF masks its amount, and shifts a pair of registers.
                (Some(Shl | Shr), Some(And)) if position == 1 => own_cost,
                (Some(Or), Some(Shl | Shr)) if self.is_funnel(&inputs) => {
                    self.code[from].cost = Cost::FREE;
                    self.code[id].cost = logic(own_cost);
                    // No later operation fits into it.
                    self.producers[dst.index()].inputs.push(operand);
                    continue;
                }
                // VIADDMNMX and VIMNMX3.
                (Some(Min | Max), Some(Add)) if has_room && ty.bytes() == 4 => own_cost,
                (Some(outer @ (Min | Max)), Some(inner)) if has_room && outer == inner => own_cost,
                _ => continue,
            };
            self.code[from].cost = Cost::FREE;
            self.code[id].cost = cost;
            self.producers[dst.index()].inputs = merged;
        }
    }

    /// Whether one operand is shifted left and the other right.
    fn is_funnel(&self, operands: &[Operand]) -> bool {
        let has = |shift: Binary| {
            let mut feeders = operands.iter().filter_map(|&operand| self.feeder(operand));
            feeders.any(|(_, op)| matches!(*op, Op::Binary(op, ..) if op == shift))
        };
        has(Binary::Shl) && has(Binary::Shr)
    }
}

/// As many instructions, all for the unit of logic.
fn logic(cost: Cost) -> Cost {
    Cost::of(Class::Logic, cost.total() as u16)
}

fn tests_for_zero(op: &Op) -> bool {
    matches!(*op, Op::Compare(Compare::Eq | Compare::Ne, _, with) if with.as_bits() == Some(0))
}
