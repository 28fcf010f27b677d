//! Statements.

use smallvec::SmallVec;

use super::{
    Address, AtomicOp, Binary, Compare, FaultKind, MessageId, Operand, Reg, RoutineId, SiteId,
    Unary, UnitCall,
};

pub type Body = Vec<Inst>;

/// A statement and the place it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub site: SiteId,
    pub stmt: Stmt,
}

/// Names a [`Stmt::Block`] or a [`Stmt::Loop`]. Each is declared once in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    Assign {
        dst: Reg,
        op: Op,
    },
    /// Reads consecutive scalars of one type in one access of 1, 2, 4, 8 or 16 bytes.
    /// A `Bool` is a byte, and true unless it is zero.
    Load {
        dsts: SmallVec<[Reg; 4]>,
        access: Access,
    },
    /// Writes consecutive scalars of one type in one access of 1, 2, 4, 8 or 16 bytes.
    Store {
        values: SmallVec<[Operand; 4]>,
        access: Access,
    },
    /// On global or shared memory. `dst` has the type of the cell, and gets its old value.
    /// `Load` ignores `value`, only `CompareExchange` reads `expected`, and nothing reads the
    /// `dst` of a `Store`.
    Atomic {
        dst: Reg,
        op: AtomicOp,
        scope: Scope,
        value: Operand,
        expected: Operand,
        access: Access,
    },
    Fence(Scope),

    /// Faults as [`FaultKind::OutOfBounds`] unless `index < len`. Both are `U64`, and are the
    /// values of the message.
    Bounds {
        index: Operand,
        len: Operand,
        message: MessageId,
    },
    /// Ends the launch with an error.
    Fault {
        kind: FaultKind,
        message: MessageId,
        values: Vec<Operand>,
    },
    /// Appends to the launch's output. The message ends with its newline, if it has one.
    Print {
        message: MessageId,
        values: Vec<Operand>,
        to_stderr: bool,
    },
    /// Only in a kernel lowered for checking: a finding if the operation leaves its integer
    /// type. It precedes the wrapping operation itself. `Neg` ignores `b`, and the amount of a
    /// `Shift` may have any integer type.
    CheckOverflow {
        op: Overflow,
        a: Operand,
        b: Operand,
    },
    /// Only in a kernel lowered for a debugger, whom it tells what the thread does at this site.
    Step {
        event: super::Event,
        values: Vec<Operand>,
        /// The latest variable that is in scope.
        scope: Option<super::VariableId>,
    },

    If {
        cond: Operand,
        then: Body,
        otherwise: Body,
    },
    /// Repeats until a `Break` leaves it. `continue` leaves a `Block` inside the loop.
    Loop {
        label: Label,
        head: Head,
        body: Body,
    },
    /// Runs once. An inlined function's `return` leaves the block that holds its body.
    Block {
        label: Label,
        /// Only in SSA form: they get the values of the `Break` that leaves the block.
        results: Vec<Reg>,
        body: Body,
    },
    /// Goes on after the enclosing block or loop with this label. It ends its `Body`. In SSA form
    /// it has a value for each result of the block.
    Break(Label, Vec<Operand>),
    /// The kernel's own `return`. It ends its `Body`. A thread that runs off the end of the
    /// kernel has not returned: it went around any barrier at which others wait.
    Return,

    /// `syncthreads`, with a vote of the threads that have not returned if there is a triple of
    /// destination, operation and `Bool` predicate. Only a barrier of one block has a vote.
    Barrier {
        reach: Reach,
        vote: Option<(Reg, BarrierOp, Operand)>,
    },
    /// An operation of the lanes that the `U32` `mask` names, less those that have exited or
    /// that the block lacks. Lanes with different masks form separate groups.
    Warp {
        dst: Reg,
        op: WarpOp,
        mask: Operand,
        value: Operand,
    },
    Unit(UnitCall),
}

impl Stmt {
    /// A loop of which nothing is known, and that carries no values.
    pub fn repeat(label: Label, body: Body) -> Self {
        Self::Loop { label, head: Head::default(), body }
    }

    /// A block without results.
    pub fn block(label: Label, body: Body) -> Self {
        Self::Block { label, results: Vec::new(), body }
    }

    /// A `Break` without values.
    pub fn leave(label: Label) -> Self {
        Self::Break(label, Vec::new())
    }
}

/// What a loop has besides its body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    /// Only in SSA form.
    pub carried: Vec<Carried>,
    /// The user has asked for `#[unroll]`.
    pub unroll: bool,
    /// It is a `loop` of the runtime's library, so its shape is no choice of the user's.
    pub is_library: bool,
    /// It is known to end, whatever the launch.
    pub is_counted: bool,
    /// In an optimised kernel, the loop that it was in the kernel as written.
    pub origin: Option<Label>,
}

/// A value that each iteration of a loop hands to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Carried {
    pub reg: Reg,
    /// Its value in the first iteration.
    pub first: Operand,
    /// Its value in each later one: what this was at the end of the body.
    pub next: Operand,
}

/// The threads that meet at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reach {
    Block,
    Cluster,
    Grid,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub address: Address,
    /// `#[allow_race]` covers the statement, or the variable or parameter that it accesses.
    pub allow_race: bool,
}

/// A pure computation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy(Operand),
    Builtin(Builtin),
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    /// `Add`, `Sub` or `Mul` of signed integers whose true result is known to fit their type, as
    /// C++ takes for granted. Only in a kernel optimised for a GPU.
    Exact(Binary, Operand, Operand),
    Compare(Compare, Operand, Operand),
    /// Fused `a * b + c`.
    MulAdd(Operand, Operand, Operand),
    /// The second operand if the first is true, else the third.
    Select(Operand, Operand, Operand),
    /// Rust's `as`, to the type of the destination.
    Cast(Operand),
    /// The same bits in the type of the destination: between a float and an unsigned integer.
    Bitcast(Operand),
    /// Only in a kernel lowered for CUDA; otherwise routines are inlined.
    Call(RoutineId, Vec<Operand>),
}

/// All are `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    ThreadIdx(Axis),
    BlockIdx(Axis),
    BlockDim(Axis),
    GridDim(Axis),
    /// The blocks of a cluster.
    ClusterDim(Axis),
    /// The cluster's position in the grid.
    ClusterIdx(Axis),
    /// The block's position in its cluster.
    ClusterBlockIdx(Axis),
    LaneId,
    DynamicSharedBytes,
    /// How far a global region starts from a multiple of 16 bytes: a view may start anywhere.
    Misalignment(super::RegionId),
}

impl Builtin {
    #[inline]
    pub fn is_of_cluster(self) -> bool {
        matches!(self, Self::ClusterDim(_) | Self::ClusterIdx(_) | Self::ClusterBlockIdx(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// The threads for which an atomic is atomic, or a fence orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Add,
    Sub,
    Mul,
    Neg,
    /// `b` is negative, or not less than the width of `a`.
    Shift,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BarrierOp {
    /// Gives a `U32`.
    Count,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WarpOp {
    /// `syncwarp`. It ignores `value`, and nothing reads `dst`.
    Sync,
    /// The `U32` mask of the lanes that run this together. It ignores `mask` and `value`, and
    /// waits for nobody.
    ActiveMask,
    /// `value` and `dst` have one type, which may be any. `lane` and `width` are `U32`, and
    /// `width` is a power of two up to 32. An absent lane gives 0.
    Shuffle {
        kind: Shuffle,
        lane: Operand,
        width: Operand,
    },
    /// From a `Bool` to the `U32` mask of the lanes where it holds.
    Ballot,
    Any,
    All,
    /// From a `U32` or `U64` to the `U32` mask of the lanes with the same value.
    MatchAny,
    /// From a `U32` or `U64` to the `U32` mask of all who take part if they agree, else 0.
    MatchAll,
    /// `Add`, `Min`, `Max`, `And`, `Or` or `Xor`, over `U32` or `I32`.
    Reduce(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Xor,
}

impl Shuffle {
    /// The lane that `caller` reads. One whose source is out of range reads itself.
    #[inline]
    pub fn source(self, caller: u32, argument: u32, width: u32) -> u32 {
        let argument = argument % 32;
        let within = width.wrapping_sub(1) % 32;
        let (first, last) = (caller & !within, caller | within);
        match self {
            Self::Index => first | (argument & within),
            Self::Up if caller - first >= argument => caller - argument,
            Self::Down if caller + argument <= last => caller + argument,
            Self::Xor if caller ^ argument <= last => caller ^ argument,
            _ => caller,
        }
    }
}
