//! The low-level form between the vectoriser and the back ends: a control-flow graph of scalar
//! and vector instructions in static single assignment, the same for every instruction set.

mod builder;
mod graph;
mod known;
mod ops;
mod scalar;
mod shorts;
mod sums;
mod tidy;
mod vector;

use std::rc::Rc;

use smallvec::SmallVec;

pub(super) use builder::Builder;
pub(super) use graph::Odds;
pub(super) use known::Known;
pub(super) use ops::{
    At, Cond, Convert, Count, Float, Fused, Half, Int, Logic, Op, Read, Relation, Shift, Width,
    Word, Write,
};
pub(super) use shorts::ShortLoads;

/// The result of an instruction: an index into the function's `insts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(u32);

impl Value {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BlockId(u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// 64 bits.
    Int,
    Vector,
    /// One truth value for each element of a vector.
    Mask,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub args: SmallVec<[Value; 4]>,
    /// `None` if there is no result.
    pub class: Option<Class>,
    block: BlockId,
    known: known::Known,
}

/// How a block ends. The successors of a conditional end have no other predecessor.
#[derive(Clone, Debug)]
pub(crate) enum End {
    Return,
    /// With a value for each of the target's parameters.
    Jump(BlockId, Vec<Value>),
    /// To the first block if the condition holds.
    Branch(Cond, [Value; 2], [BlockId; 2]),
    /// Takes this much from the fuel, and goes to the second block if that ran out.
    Spend(u16, [BlockId; 2]),
}

impl End {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Self::Return => &[],
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, _, targets) | Self::Spend(_, targets) => targets,
        }
    }

    pub fn args(&self) -> &[Value] {
        match self {
            Self::Jump(_, args) => args,
            Self::Branch(_, args, _) => args,
            Self::Return | Self::Spend(..) => &[],
        }
    }

    fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump(_, args) => args,
            Self::Branch(_, args, _) => args,
            Self::Return | Self::Spend(..) => &mut [],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub end: End,
    /// Seldom runs.
    pub cold: bool,
    dominance: graph::Dominance,
    placed: bool,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub insts: Vec<Inst>,
    pub blocks: Vec<Block>,
    /// The blocks that can run, each after its predecessors other than along a loop's back edge.
    pub order: Vec<BlockId>,
    /// What [`Op::Words`] refers to.
    pub constants: Vec<Rc<[u32]>>,
}

impl Function {
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}
