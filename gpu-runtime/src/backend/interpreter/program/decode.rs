//! The most common steps, in a form that runs without looking anything up.

use std::fmt;

use super::{Action, Pc, Slots, Step};
use crate::backend::interpreter::lanes::{Lanes, Value};
use crate::backend::interpreter::simd::{self, EveryLane, Test};
use crate::backend::interpreter::{division, limits};
use crate::ir::{
    self, Access, Binary, Builtin, Kernel, Meaning, Op, Operand, RegionId, Scalar, Space, Stmt,
    Unary,
};

/// An operand: the value of a slot, with these bits set. A constant has the slot that is always 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input {
    pub slot: u32,
    pub bits: u64,
}

pub(crate) struct Decoded {
    pub kind: Kind,
    /// Those that it lacks are 0.
    pub inputs: [Input; 2],
    /// The slot that it assigns.
    pub output: u32,
    /// As [`Step::exclusive`].
    pub exclusive: bool,
    /// As [`Step::cost`].
    pub cost: u8,
}

#[repr(u8)]
pub(crate) enum Kind {
    Apply(Function),
    /// A check of bounds or overflow, which surely passes if the test does.
    Check(Test),
    /// With the step that lanes go to if their condition is false.
    Branch {
        otherwise: Pc,
        has_else: bool,
    },
    Jump(Pc),
    /// The last step of this loop.
    Repeat(usize),
    Load(Load),
    /// Any other load, or a store.
    Access,
    Rare(Rare),
    /// Only the step itself says what it does.
    Other,
}

/// A load of one number, whose address has the step's inputs as its indices.
pub(crate) struct Load {
    pub region: RegionId,
    pub ty: Scalar,
    pub offset: u64,
    pub strides: [u64; 2],
}

/// The assignments that are no function of two operands.
#[derive(Clone, Copy)]
pub(crate) enum Rare {
    Builtin(Builtin),
    /// With the summand.
    MulAdd(Scalar, Input),
    /// With the condition.
    Select(Input),
}

/// The meaning of one operation for one type.
pub(crate) struct Function {
    pub one_lane: Box<dyn Fn(u64, u64) -> u64 + Send + Sync>,
    /// `None` if inactive lanes are too dear to compute.
    every_lane: Option<EveryLane>,
}

impl Function {
    /// Computes at least these lanes.
    #[inline(always)]
    pub fn apply(&self, result: &mut Lanes, a: Value<'_>, b: Value<'_>, lanes: u32) {
        match &self.every_lane {
            Some(every_lane) => every_lane(result, a, b),
            None => self.one_by_one(result, a, b, lanes),
        }
    }

    #[inline(never)]
    fn one_by_one(&self, result: &mut Lanes, a: Value<'_>, b: Value<'_>, mut lanes: u32) {
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % 32;
            result[lane] = (self.one_lane)(a.at(lane), b.at(lane));
            lanes &= lanes - 1;
        }
    }
}

impl fmt::Debug for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoded").finish_non_exhaustive()
    }
}

/// Makes a [`Function`] of a meaning.
struct Compile;

impl Meaning for Compile {
    type Output = Function;

    fn with(self, function: impl Fn(u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Function {
        Function { one_lane: Box::new(function), every_lane: simd::every_lane(function) }
    }
}

pub(super) fn decode(kernel: &Kernel, slots: &Slots, step: &Step) -> Decoded {
    let input = |operand| match operand {
        Operand::Reg(reg) => Input { slot: slots.of[reg.index()], bits: 0 },
        Operand::Const(value) => Input { slot: slots.zero, bits: value.bits },
    };
    let (kind, operands) = match step.action {
        Action::Do(Stmt::Assign { dst, ref op }) => assignment(op, step.ty, kernel.ty(dst), input),
        Action::Do(Stmt::CheckOverflow { op, a, b }) => {
            (Kind::Check(limits::overflow_test(op, step.ty)), [a, b])
        }
        Action::Do(Stmt::Bounds { index, len, .. }) => {
            (Kind::Check(limits::bounds_test()), [index, len])
        }
        Action::Do(Stmt::Load { ref dsts, access: Access { ref address, .. } })
            if dsts.len() == 1
                && address.terms.len() <= 2
                && step.ty != Scalar::Bool
                && !matches!(kernel.region(address.region).space, Space::Remote { .. }) =>
        {
            let terms = [0, 1].map(|at| address.terms.get(at));
            let strides = terms.map(|term| term.map_or(0, |term| term.stride));
            let load =
                Load { region: address.region, ty: step.ty, offset: address.offset, strides };
            (Kind::Load(load), terms.map(|term| term.map_or(NONE, |term| term.index)))
        }
        Action::Do(Stmt::Load { .. } | Stmt::Store { .. }) => (Kind::Access, [NONE; 2]),
        Action::Repeat(index) => (Kind::Repeat(index), [NONE; 2]),
        Action::Branch { cond, otherwise, join } => {
            (Kind::Branch { otherwise, has_else: otherwise < join }, [cond, NONE])
        }
        Action::Jump { to, .. } => (Kind::Jump(to), [NONE; 2]),
        _ => (Kind::Other, [NONE; 2]),
    };
    let output = step.writes().next().map_or(0, |dst| slots.of[dst.index()]);
    Decoded {
        kind,
        inputs: operands.map(input),
        output,
        exclusive: step.exclusive,
        cost: step.cost,
    }
}

const NONE: Operand = Operand::usize(0);

fn assignment(
    op: &Op,
    from: Scalar,
    to: Scalar,
    input: impl Fn(Operand) -> Input,
) -> (Kind, [Operand; 2]) {
    let (function, operands) = match *op {
        Op::Builtin(builtin) => return (Kind::Rare(Rare::Builtin(builtin)), [NONE; 2]),
        Op::MulAdd(a, b, c) => return (Kind::Rare(Rare::MulAdd(from, input(c))), [a, b]),
        Op::Select(cond, a, b) => return (Kind::Rare(Rare::Select(input(cond))), [a, b]),
        Op::Copy(a) | Op::Bitcast(a) => (Some(Compile.with(|a, _| a)), [a, NONE]),
        Op::Unary(op, a) => (op.meaning(from, Compile), [a, NONE]),
        Op::Cast(a) => (ir::cast(from, to, Compile), [a, NONE]),
        Op::Binary(op, a, b) | Op::Exact(op, a, b) => (Some(binary(op, from, b)), [a, b]),
        Op::Compare(op, a, b) => (op.meaning(from, Compile), [a, b]),
        Op::Call(..) => unreachable!("routines are inlined for the CPU"),
    };
    let mut function = function.expect(WELL_TYPED);
    if is_slow(op, from) {
        function.every_lane = None;
    }
    (Kind::Apply(function), operands)
}

const WELL_TYPED: &str = "the IR gives each operation the types that it takes";

fn binary(op: Binary, ty: Scalar, b: Operand) -> Function {
    let function = op.meaning(ty, Compile).expect(WELL_TYPED);
    if ty == Scalar::F32 {
        let every_lane = match op {
            Binary::Add => simd::every_float(|a, b| a + b),
            Binary::Sub => simd::every_float(|a, b| a - b),
            Binary::Mul => simd::every_float(|a, b| a * b),
            _ => return function,
        };
        return Function { every_lane, ..function };
    } else if !ty.is_integer() {
        return function;
    }
    let log = b.as_bits().filter(|bits| bits.is_power_of_two()).map(u64::ilog2);
    let mask = ty.mask();
    match (op, log) {
        (Binary::Mul, Some(log)) => Compile.with(move |a, _| a << log & mask),
        (Binary::Div, Some(log)) if !ty.is_signed() => Compile.with(move |a, _| a >> log),
        (Binary::Rem, Some(_)) if !ty.is_signed() => Compile.with(|a, b| a & b.wrapping_sub(1)),
        (Binary::Div | Binary::Rem, _) => match function.every_lane {
            Some(general) => {
                Function { every_lane: Some(division::quicker(op, ty, general)), ..function }
            }
            None => function,
        },
        _ => function,
    }
}

/// Whether an operation may call a library function.
fn is_slow(op: &Op, ty: Scalar) -> bool {
    use Unary::{Abs, Ceil, Floor, Neg, Not, RoundEven, Sqrt, Trunc};
    match op {
        Op::Unary(op, _) => {
            !matches!(op, Neg | Not | Abs | Sqrt | Floor | Ceil | Trunc | RoundEven)
        }
        Op::Binary(Binary::Rem | Binary::Pow | Binary::Atan2 | Binary::Hypot, ..) => ty.is_float(),
        _ => false,
    }
}
