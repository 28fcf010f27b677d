//! The values of a replayed warp, and the operations on them.

use crate::backend::interpreter::{Lanes, lanes_of};
use crate::ir::{
    self, Body, Inst, Kernel, Label, Meaning, Op, Operand, Reg, RegInfo, Scalar, Stmt, WarpOp,
};
use crate::tools::profile::machine::Machine;

/// The registers that steer.
pub(super) struct Registers<'a> {
    slots: &'a [Option<u32>],
    lanes: Vec<Lanes>,
}

impl<'a> Registers<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { slots: &machine.steering.slots, lanes: vec![[0; 32]; machine.steering.count] }
    }

    #[inline]
    pub fn steers(&self, reg: Reg) -> bool {
        self.slots[reg.index()].is_some()
    }

    pub fn get(&self, operand: Operand) -> Lanes {
        match operand {
            Operand::Const(value) => [value.bits; 32],
            Operand::Reg(reg) => {
                self.slots[reg.index()].map_or([0; 32], |it| self.lanes[it as usize])
            }
        }
    }

    /// The lanes in which a `Bool` is true.
    pub fn truth(&self, operand: Operand) -> u32 {
        self.get(operand).iter().rfold(0, |mask, bits| mask << 1 | *bits as u32 & 1)
    }

    pub fn set(&mut self, reg: Reg, lanes: u32, values: &Lanes) {
        let Some(slot) = self.slots[reg.index()] else { return };
        let own = &mut self.lanes[slot as usize];
        if lanes == u32::MAX {
            *own = *values;
        } else {
            lanes_of(lanes).for_each(|lane| own[lane] = values[lane]);
        }
    }

    /// For any operation but a built-in variable.
    pub fn compute(&self, kernel: &Kernel, op: &Op, result: Scalar, lanes: u32) -> Lanes {
        compute(kernel, &kernel.regs, op, result, lanes, &|operand| self.get(operand))
    }

    /// The lanes that run a warp operation together are taken to be those that it names.
    pub fn exchange(&self, op: WarpOp, value: Operand, ty: Scalar, lanes: u32) -> Lanes {
        let values = self.get(value);
        let with = |own: u64| {
            let agree = lanes_of(lanes).filter(|&lane| values[lane] == own);
            agree.fold(0, |mask, lane| mask | 1 << lane)
        };
        let all = u64::from(lanes);
        let same = match op {
            WarpOp::Shuffle { kind, lane, width } => {
                let (arguments, widths) = (self.get(lane), self.get(width));
                return std::array::from_fn(|own| {
                    let source = kind.source(own as u32, arguments[own] as u32, widths[own] as u32);
                    values[source as usize % 32]
                });
            }
            WarpOp::MatchAny => return values.map(with),
            WarpOp::MatchAll => return values.map(|own| if with(own) == all { all } else { 0 }),
            WarpOp::Sync | WarpOp::ActiveMask => all,
            WarpOp::Ballot => with(1),
            WarpOp::Any => (with(1) != 0).into(),
            WarpOp::All => (with(1) == all).into(),
            WarpOp::Reduce(op) => {
                let each = lanes_of(lanes).map(|lane| values[lane]);
                each.reduce(|a, b| op.meaning(ty, (a, b)).unwrap_or(0)).unwrap_or(0)
            }
        };
        [same; 32]
    }
}

/// Applies a meaning to some lanes.
struct Lanewise<'a>(&'a Lanes, &'a Lanes, u32);

impl Lanewise<'_> {
    /// Not generic, so that it is compiled once for all operations.
    #[inline(never)]
    fn apply(self, function: &dyn Fn(u64, u64) -> u64) -> Lanes {
        let Self(a, b, lanes) = self;
        if *a == [a[0]; 32] && *b == [b[0]; 32] {
            return [function(a[0], b[0]); 32];
        }
        let mut result = [0; 32];
        for lane in lanes_of(lanes) {
            result[lane] = function(a[lane], b[lane]);
        }
        result
    }
}

impl Meaning for Lanewise<'_> {
    type Output = Lanes;

    fn with(self, function: impl Fn(u64, u64) -> u64) -> Lanes {
        self.apply(&function)
    }
}

/// `regs` are those of the kernel, or of one of its routines.
fn compute(
    kernel: &Kernel,
    regs: &[RegInfo],
    op: &Op,
    result: Scalar,
    lanes: u32,
    get: &dyn Fn(Operand) -> Lanes,
) -> Lanes {
    let computed = match *op {
        Op::Builtin(_) => None,
        Op::Copy(a) | Op::Bitcast(a) => Some(get(a)),
        Op::Unary(op, a) => op.meaning(a.ty(regs), Lanewise(&get(a), &[0; 32], lanes)),
        Op::Cast(a) => ir::cast(a.ty(regs), result, Lanewise(&get(a), &[0; 32], lanes)),
        Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
            op.meaning(result, Lanewise(&get(a), &get(b), lanes))
        }
        Op::Compare(op, a, b) => op.meaning(a.ty(regs), Lanewise(&get(a), &get(b), lanes)),
        Op::MulAdd(a, b, c) => {
            let [a, b, c] = [a, b, c].map(get);
            Some(std::array::from_fn(|lane| ir::mul_add(result, a[lane], b[lane], c[lane])))
        }
        Op::Select(cond, a, b) => {
            let [cond, a, b] = [cond, a, b].map(get);
            Some(std::array::from_fn(|lane| if cond[lane] == 0 { b[lane] } else { a[lane] }))
        }
        Op::Call(routine, ref arguments) => {
            let routine = &kernel.routines[routine.0 as usize];
            let values = vec![[0; 32]; routine.regs.len()];
            let mut call = Call { kernel, regs: &routine.regs, values, left: Vec::new() };
            for (param, &argument) in routine.params.iter().zip(arguments) {
                call.values[param.index()] = get(argument);
            }
            call.body(&routine.body, lanes);
            Some(call.get(routine.result))
        }
    };
    computed.unwrap_or([0; 32])
}

/// A call of a routine that is an instruction of the card. Only its result matters.
struct Call<'a> {
    kernel: &'a Kernel,
    regs: &'a [RegInfo],
    values: Vec<Lanes>,
    /// Lanes that wait for the end of a block or a loop.
    left: Vec<(Label, u32)>,
}

impl Call<'_> {
    fn get(&self, operand: Operand) -> Lanes {
        match operand {
            Operand::Const(value) => [value.bits; 32],
            Operand::Reg(reg) => self.values[reg.index()],
        }
    }

    /// Gives the lanes that get to its end.
    fn body(&mut self, body: &Body, mut lanes: u32) -> u32 {
        for Inst { stmt, .. } in body {
            match stmt {
                _ if lanes == 0 => break,
                Stmt::Assign { dst, op } => {
                    let ty = self.regs[dst.index()].ty;
                    let result = compute(self.kernel, self.regs, op, ty, lanes, &|it| self.get(it));
                    lanes_of(lanes).for_each(|lane| self.values[dst.index()][lane] = result[lane]);
                }
                Stmt::If { cond, then, otherwise } => {
                    let taken =
                        self.get(*cond).iter().rfold(0, |mask, it| mask << 1 | *it as u32 & 1);
                    lanes = self.body(then, lanes & taken) | self.body(otherwise, lanes & !taken);
                }
                Stmt::Block { label, body, .. } | Stmt::Loop { label, body, .. } => {
                    lanes = self.body(body, lanes);
                    while lanes != 0 && matches!(stmt, Stmt::Loop { .. }) {
                        lanes = self.body(body, lanes);
                    }
                    let waiting = self.left.extract_if(.., |it| it.0 == *label);
                    lanes = waiting.fold(lanes, |all, it| all | it.1);
                }
                Stmt::Break(label, _) => self.left.push((*label, std::mem::take(&mut lanes))),
                _ => {}
            }
        }
        lanes
    }
}
