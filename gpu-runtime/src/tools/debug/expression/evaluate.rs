//! Scalar computations, which have the meaning that the IR gives them.

use crate::Dim3;
use crate::backend::interpreter::{Lanes, Value, lanes_of, lanes_where};
use crate::ir::{self, Axis, Binary, Compare, Scalar, Unary};
use crate::tools::debug::Answer;
use crate::tools::debug::debuggee::Store;
use crate::tools::debug::view::View;

/// A scalar, whose type is known from where it stands.
#[derive(Clone, Debug)]
pub(in crate::tools::debug) enum Term {
    Constant(u64),
    Position(Position, Axis),
    Lane,
    /// From a store and a byte offset.
    Load(Scalar, Box<[Term; 2]>),
    Unary(Unary, Scalar, Box<Term>),
    Binary(Binary, Scalar, Box<[Term; 2]>),
    Compare(Compare, Scalar, Box<[Term; 2]>),
    Cast(Scalar, Scalar, Box<Term>),
    /// The second if the first is true, and else the third. Only that one is evaluated.
    Choice(Box<[Term; 3]>),
    /// It is an error, with the values in the place of each `{}`.
    Fail(String, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tools::debug) enum Position {
    Thread,
    Block,
    BlockSize,
    GridSize,
    Cluster,
    ClusterSize,
    BlockInCluster,
}

impl Position {
    pub const NAMES: [(&str, Self); 7] = [
        ("threadIdx", Self::Thread),
        ("blockIdx", Self::Block),
        ("blockDim", Self::BlockSize),
        ("gridDim", Self::GridSize),
        ("clusterIdx", Self::Cluster),
        ("clusterDim", Self::ClusterSize),
        ("clusterBlockIdx", Self::BlockInCluster),
    ];

    pub fn of(self, view: &View<'_>, thread: usize) -> Dim3 {
        let launch = view.debuggee.launch;
        let block = || launch.grid.position(view.block.number);
        match self {
            Self::Thread => launch.block.position(thread),
            Self::Block => block(),
            Self::BlockSize => launch.block,
            Self::GridSize => launch.grid,
            Self::Cluster => block().combine(launch.cluster, |at, size| at / size),
            Self::ClusterSize => launch.cluster,
            Self::BlockInCluster => block().combine(launch.cluster, |at, size| at % size),
        }
    }
}

/// Why a lane has no value.
#[derive(Debug)]
pub(in crate::tools::debug) struct Trouble {
    pub lane: usize,
    pub message: String,
}

struct Evaluator<'e> {
    view: &'e View<'e>,
    warp: usize,
}

impl Term {
    pub(super) fn binary(op: Binary, ty: Scalar, a: Self, b: Self) -> Self {
        match (op, a, b) {
            (Binary::Add, a, Self::Constant(0)) if ty.is_integer() => a,
            (_, Self::Constant(a), Self::Constant(b)) => {
                Self::Constant(op.meaning(ty, (a, b)).unwrap_or_default())
            }
            (_, a, b) => Self::Binary(op, ty, Box::new([a, b])),
        }
    }

    pub(super) fn compare(op: Compare, ty: Scalar, a: Self, b: Self) -> Self {
        Self::Compare(op, ty, Box::new([a, b]))
    }

    pub(super) fn choice(cond: Self, then: Self, otherwise: Self) -> Self {
        Self::Choice(Box::new([cond, then, otherwise]))
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self::choice(self, other, Self::Constant(0))
    }

    pub(super) fn negated(self) -> Self {
        Self::Unary(Unary::Not, Scalar::Bool, Box::new(self))
    }

    /// The number of operations in it, counted up to a little over `most`.
    pub(super) fn size(&self, most: usize) -> usize {
        let parts = match self {
            Self::Constant(_) | Self::Position(..) | Self::Lane => &[],
            Self::Load(_, parts) | Self::Binary(.., parts) | Self::Compare(.., parts) => &parts[..],
            Self::Unary(.., part) | Self::Cast(.., part) => std::slice::from_ref(&**part),
            Self::Choice(parts) => &parts[..],
            Self::Fail(_, parts) => parts,
        };
        let add =
            |size, part: &Self| if size > most { size } else { size + part.size(most - size) };
        parts.iter().fold(1, add)
    }

    /// Those of some lanes of the active warp in which a condition holds.
    pub fn holds_in(&self, view: &View<'_>, lanes: u32) -> Result<u32, Trouble> {
        Evaluator { view, warp: view.now.warp }.truth(self, lanes)
    }

    pub(super) fn value(&self, view: &View<'_>, thread: usize) -> Answer<u64> {
        let (evaluator, lane, scratch) =
            (Evaluator { view, warp: thread / 32 }, thread % 32, &mut [0; 32]);
        let value = evaluator.evaluate(self, 1 << lane, scratch).map_err(|it| it.message)?;
        Ok(value.at(lane))
    }
}

/// Applies an operation once if it can, and else to each lane.
fn each<'r>(
    lanes: u32,
    [a, b]: [Value<'_>; 2],
    result: &'r mut Lanes,
    operation: impl Fn((u64, u64)) -> Option<u64>,
) -> Value<'r> {
    if let (Value::Same(a), Value::Same(b)) = (a, b) {
        return Value::Same(operation((a, b)).unwrap_or_default());
    }
    for lane in lanes_of(lanes) {
        result[lane] = operation((a.at(lane), b.at(lane))).unwrap_or_default();
    }
    Value::Each(result)
}

impl<'e> Evaluator<'e> {
    fn truth(&self, term: &Term, lanes: u32) -> Result<u32, Trouble> {
        if lanes == 0 {
            return Ok(0);
        }
        let (left, right) = (&mut [0; 32], &mut [0; 32]);
        Ok(match term {
            Term::Choice(parts) => {
                let then = self.truth(&parts[0], lanes)?;
                self.truth(&parts[1], then)? | self.truth(&parts[2], lanes & !then)?
            }
            // The commonest condition by far.
            Term::Compare(Compare::Eq, ty, parts) if !ty.is_float() => {
                let a = self.evaluate(&parts[0], lanes, left)?;
                match (a, self.evaluate(&parts[1], lanes, right)?) {
                    (Value::Same(a), Value::Same(b)) if a != b => 0,
                    (Value::Each(a), Value::Same(b)) if !a.contains(&b) => 0,
                    (a, b) => lanes_where(lanes, |lane| a.at(lane) == b.at(lane)),
                }
            }
            _ => self.evaluate(term, lanes, left)?.truth() & lanes,
        })
    }

    fn evaluate<'r>(
        &self,
        term: &Term,
        lanes: u32,
        result: &'r mut Lanes,
    ) -> Result<Value<'r>, Trouble>
    where
        'e: 'r,
    {
        let (first_thread, none) = (self.warp * 32, Value::Same(0));
        let parts = match term {
            &Term::Constant(bits) => return Ok(Value::Same(bits)),
            &Term::Position(position, axis) => {
                let of = |thread| position.of(self.view, thread).to_array()[axis as usize] as u64;
                if position != Position::Thread {
                    return Ok(Value::Same(of(0)));
                }
                lanes_of(lanes).for_each(|lane| result[lane] = of(first_thread + lane));
                return Ok(Value::Each(result));
            }
            Term::Lane => {
                *result = std::array::from_fn(|lane| lane as u64);
                return Ok(Value::Each(result));
            }
            Term::Choice(parts) => return self.choose(parts, lanes, result),
            Term::Fail(template, values) => return Err(self.fail(template, values, lanes)),
            Term::Unary(.., part) | Term::Cast(.., part) => std::slice::from_ref(&**part),
            Term::Load(_, parts) | Term::Binary(.., parts) | Term::Compare(.., parts) => &parts[..],
        };
        let (left, right) = (&mut [0; 32], &mut [0; 32]);
        let second = parts.get(1).map(|part| self.evaluate(part, lanes, right));
        let operands = [self.evaluate(&parts[0], lanes, left)?, second.unwrap_or(Ok(none))?];
        Ok(match *term {
            Term::Load(ty, _) => self.load(ty, operands, lanes, result)?,
            Term::Unary(op, ty, _) => each(lanes, operands, result, |it| op.meaning(ty, it)),
            Term::Binary(op, ty, _) => each(lanes, operands, result, |it| op.meaning(ty, it)),
            Term::Compare(op, ty, _) => each(lanes, operands, result, |it| op.meaning(ty, it)),
            Term::Cast(from, to, _) => each(lanes, operands, result, |it| ir::cast(from, to, it)),
            _ => none,
        })
    }

    fn choose<'r>(
        &self,
        [cond, then, otherwise]: &[Term; 3],
        lanes: u32,
        result: &'r mut Lanes,
    ) -> Result<Value<'r>, Trouble> {
        let taken = self.truth(cond, lanes)?;
        for (term, lanes) in [(then, taken), (otherwise, lanes & !taken)] {
            if lanes != 0 {
                let scratch = &mut [0; 32];
                let value = self.evaluate(term, lanes, scratch)?;
                lanes_of(lanes).for_each(|lane| result[lane] = value.at(lane));
            }
        }
        Ok(Value::Each(result))
    }

    fn fail(&self, template: &str, values: &[Term], lanes: u32) -> Trouble {
        let (lane, mut message) = (lanes.trailing_zeros() as usize, template.to_owned());
        for value in values {
            let value = value.value(self.view, self.warp * 32 + lane).unwrap_or_default();
            message = message.replacen("{}", &value.to_string(), 1);
        }
        Trouble { lane, message }
    }

    fn load<'r>(
        &self,
        ty: Scalar,
        [store, offset]: [Value<'_>; 2],
        lanes: u32,
        result: &'r mut Lanes,
    ) -> Result<Value<'r>, Trouble>
    where
        'e: 'r,
    {
        if let (Value::Same(store), Value::Same(offset)) = (store, offset)
            && Store(store).call().is_none()
            && let Some(cell) = self.view.debuggee.cell(Store(store), offset as usize)
            && (cell.offset, cell.ty) == (offset as usize, ty)
        {
            return Ok(self.view.block.warps[self.warp].row(cell.row));
        }
        for lane in lanes_of(lanes) {
            let (store, offset) = (Store(store.at(lane)), offset.at(lane) as usize);
            let unset = || Trouble { lane, message: "a variable has no value yet".to_owned() };
            result[lane] =
                self.view.load(self.warp * 32 + lane, store, offset, ty).ok_or_else(unset)?;
        }
        Ok(Value::Each(result))
    }
}
