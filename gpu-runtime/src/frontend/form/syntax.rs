//! The syntax tree of one function, with the types and callees that rustc inferred.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::Arc;

use super::{Builder, Constant, Reader, Ty};
use crate::ir::{
    Assembly, AtomicOp, BarrierOp, Binary, Compare, FaultKind, Location, Reach, Scope, Shuffle,
    Unary, UnitOp,
};

/// Builds the warp form of one instance of a function. Only the lowering may call it: any other
/// caller could pass it off as that of another function.
pub type Describe = unsafe fn(&Builder);
pub type TyFn = fn() -> Ty;

/// An expression. Each is numbered after those that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub struct Pat(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Var(pub(crate) usize);

/// A run of one of a function's tables. Being `Copy` keeps generated code free of drops.
#[derive(Clone, Copy, Debug)]
pub struct List<T> {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) item: PhantomData<T>,
}

/// Where a closure starts: the number of nodes and of variables before it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub(super) nodes: usize,
    pub(super) vars: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Expr {
    /// An index into the function's constants.
    Constant(usize),
    Var(Var),
    Function(FunctionRef),
    /// A tuple struct's or a variant's name as a function, unless it turned out to be neither.
    Constructor(TyFn, Option<usize>),
    /// Operators carry the callee for operands that are not scalars.
    Unary(Unary, Node, Describe),
    Binary(Binary, Node, Node, Describe),
    Compare(Compare, Node, Node, Describe),
    /// Compound assignment. The flag says that neither side's type is a mere type parameter.
    Update(Binary, Node, Node, Describe, bool),
    And(Node, Node),
    Or(Node, Node),
    Assign(Node, Node),
    Cast(Node, TyFn),
    /// `&`, or `&mut` if the flag is set.
    Borrow(Node, bool),
    Deref(Node),
    Field(Node, &'static str),
    Index(Indexing),
    Tuple(List<Node>),
    Array(List<Node>),
    Repeat(Node, usize),
    Construct {
        ty: TyFn,
        variant: VariantRef,
        names: &'static [&'static str],
        values: List<Node>,
        rest: Option<Node>,
    },
    Call(Node, List<Node>),
    Method {
        receiver: Node,
        callee: MethodRef,
        arguments: List<Node>,
    },
    Closure {
        mark: Mark,
        moves: bool,
        inputs: List<Input>,
        body: Node,
        result: Option<TyFn>,
    },
    Block(List<Node>, Option<Node>),
    Let {
        pattern: Pat,
        ty: Option<TyFn>,
        init: Option<Node>,
        otherwise: Option<Node>,
    },
    /// The type of a dynamic one is a reference to a slice.
    Shared {
        var: Var,
        ty: TyFn,
        allow_race: bool,
    },
    AllowRace(Node),
    If {
        cond: Node,
        then: Node,
        otherwise: Option<Node>,
    },
    /// `let` as a condition.
    Is(Node, Pat),
    Match(Node, List<Arm>),
    /// Loops and labelled blocks have a number that their jumps repeat.
    Labelled(u32, Node),
    Loop(u32, Node),
    While {
        target: u32,
        cond: Node,
        body: Node,
    },
    For(ForLoop),
    Break(u32, Option<Node>),
    Continue(u32),
    Return(Option<Node>),
    /// With the function that converts a `Result`'s error.
    Try(Node, Option<Describe>),
    /// The arguments, and an index into the function's formats.
    Report(Report, List<Node>, usize),
    /// Works on the function's parameters and gives its result.
    Intrinsic(Intrinsic),
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionRef {
    pub(crate) describe: Describe,
    /// The path that the user wrote stands for a host function instead.
    pub(crate) is_hidden: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodRef {
    pub(crate) describe: Describe,
    /// Rust would prefer an inherent method of the receiver to this one.
    pub(crate) may_be_hidden: bool,
    /// The module that has looked for one, and found none.
    pub(crate) searched_from: Option<&'static str>,
}

/// The variant of a pattern or a constructor. A struct is its only variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariantRef {
    /// The library's, or one of which the host can make no value to try.
    Named(&'static str),
    /// A bare `Some` or `None`, which is that only in an `Option`.
    OfOption(&'static str),
    Index(usize),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Indexing {
    pub base: Node,
    pub index: Node,
    /// The source text of `base`.
    pub name: &'static str,
    /// `IndexMut`'s if the syntax shows that the place is `written`, else `Index`'s.
    pub callee: Describe,
    pub written: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ForLoop {
    pub target: u32,
    pub pattern: Pat,
    pub source: Node,
    pub body: Node,
    pub unroll: bool,
    pub into_iter: Describe,
    pub next: Describe,
    /// The iterator's type says that it ends.
    pub is_finite: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Node>,
    pub body: Node,
}

/// A parameter of a function or a closure.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub pattern: Pat,
    pub ty: Option<TyFn>,
    pub allow_race: bool,
    pub constant: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Wild,
    Rest,
    Bind {
        var: Var,
        mode: Mode,
        inner: Option<Pat>,
    },
    Equal(Bound),
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        inclusive: bool,
    },
    Deref(Pat),
    /// A tuple, a tuple struct, or a variant without named fields.
    Tuple(VariantRef, List<Pat>),
    Struct {
        variant: VariantRef,
        names: &'static [&'static str],
        fields: List<Pat>,
    },
    Slice(List<Pat>),
    Or(List<Pat>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// By reference if the pattern has passed through one, else by value.
    Inherited,
    Move,
    Ref,
    RefMut,
}

/// What a pattern compares with. A literal has the type of the value that is matched.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    Integer(i128),
    Float(f32, f64),
    Constant(Node),
}

#[derive(Clone, Copy, Debug)]
pub enum Report {
    Stdout,
    Stderr,
    Fault(FaultKind),
}

/// The operations that cannot be written in the kernel language. None checks anything.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    Unary(Unary),
    Binary(Binary),
    MulAdd,
    /// `(condition, if true, if false)`, of any type and without a branch.
    Select,
    Cast,
    Bitcast,
    /// The bits of a value of one leaf, as a `u64`.
    Bits,
    /// Between an integer and the array of its bytes, the lowest first.
    Bytes,
    /// The same scalars, or the same reference, as another type.
    Reinterpret,
    Len,
    /// `(slice, index)`: a reference to an element.
    Element,
    /// `(slice, start, len)`: a slice of the result's element type that starts at that element.
    Part,
    /// How far a slice starts from a multiple of 16 bytes.
    Misalignment,
    /// `(function)`: an array of its results for each index.
    FromFn,
    /// `(function)`: zeros of the type of its result. It is not called.
    Blank,
    /// `(reference)`: how many variants of its enum have a lesser discriminant than this value's.
    Rank,
    /// `(reference, reference)`: what a derived `==` gives, if that of every part is derived too.
    EqualParts,
    /// `(reference, whether the host's clones of the whole seem to be copies)`.
    Clone,
    /// `(value)`: runs its destructors.
    Drop,
    /// Refuses the kernel, for this reason and with this help.
    Refuse(&'static str, &'static str),
    LaneId,
    Barrier(Reach),
    BarrierVote(BarrierOp),
    Fence(Scope),
    Atomic(AtomicOp, Scope),
    SyncWarp,
    ActiveMask,
    /// `(mask, value, lane, width)`.
    Shuffle(Shuffle),
    Ballot,
    Any,
    All,
    MatchAny,
    MatchAll,
    Reduce(Binary),
    /// If it accesses memory, the first argument is a reference to the place. The leaves of the
    /// others are its values.
    Unit(UnitOp),
    /// `(to, from)`: the copies that move one value from global to shared memory.
    CopyAsync,
    /// Whether the kernel is lowered for a real card.
    OnCard,
    /// Whether it is lowered for a real card, and has `fast_math`.
    FastOnCard,
    /// `(body, operands…)`: inline PTX on a card, and elsewhere a call of its Rust body.
    Ptx(&'static Assembly),
    /// `(reference)`: whether it points into the block's own shared memory.
    InShared,
    /// `(reference)`: whether it points into a buffer.
    InGlobal,
    /// `(reference, rank)`: the same place in the shared memory of a block of the cluster.
    MapShared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    User,
    /// This crate's own code, which reports show as the user's call of it.
    Library,
    /// A pure library function of scalars.
    Routine,
}

/// What a warp form says of its function before it describes the code.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'static str,
    pub origin: Origin,
    pub module: &'static str,
    /// The type parameters that are not `Copy` by their bounds, whose values therefore move.
    pub moving: &'a [Option<TyFn>],
    /// The first type argument of a generic routine.
    pub instance: Option<TyFn>,
    pub lines: &'static [(&'static str, u32, &'static str)],
}

impl Header<'_> {
    #[must_use]
    pub const fn library(name: &'static str) -> Self {
        Self { name, origin: Origin::Library, module: "", moving: &[], instance: None, lines: &[] }
    }
}

#[derive(Clone)]
pub(crate) struct Format {
    pub text: &'static str,
    pub render: Arc<dyn Fn(&mut Reader<'_>) -> String + Send + Sync>,
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[derive(Debug, Default)]
pub struct Function {
    pub(crate) name: &'static str,
    /// Differs between functions, and between instances of a generic one.
    pub(crate) id: Option<TypeId>,
    pub(crate) origin: Origin,
    pub(crate) module: &'static str,
    pub(crate) moving: Vec<TyFn>,
    pub(crate) instance: Option<TyFn>,
    pub(crate) inputs: Vec<Input>,
    /// The site of the name, the body and the result's type.
    pub(crate) definition: Option<(u64, Node, TyFn)>,
    /// The name of each variable, and whether it is `mut`.
    pub(crate) vars: Vec<(&'static str, bool)>,
    pub(crate) constants: Vec<(TyFn, Constant)>,
    pub(crate) formats: Vec<Format>,
    pub(super) lines: &'static [(&'static str, u32, &'static str)],
    pub(super) nodes: Vec<(u64, Expr)>,
    pub(super) patterns: Vec<(u64, Pattern)>,
    pub(super) node_lists: Vec<Node>,
    pub(super) pattern_lists: Vec<Pat>,
    pub(super) arm_lists: Vec<Arm>,
    pub(super) input_lists: Vec<Input>,
}

impl Function {
    pub(crate) fn expr(&self, node: Node) -> (u64, Expr) {
        self.nodes[node.0]
    }

    pub(crate) fn pattern(&self, pat: Pat) -> (u64, Pattern) {
        self.patterns[pat.0]
    }

    /// Unpacks a site: an index into the lines, a column and a width. Library code has none.
    pub(crate) fn location(&self, site: u64) -> Option<Location> {
        let &(file, line, text) = self.lines.get((site >> 32) as usize)?;
        let (column, width) = ((site >> 16) as u16, site as u16);
        Some(Location { file, line, column: column.into(), width: width.into(), text })
    }

    /// The expressions before and after the closure from `mark` to `closure`.
    pub(crate) fn outside(&self, mark: Mark, closure: Node) -> impl Iterator<Item = Expr> {
        self.nodes[..mark.nodes].iter().chain(&self.nodes[closure.0..]).map(|&(_, expr)| expr)
    }

    /// The expressions of the closure from `mark` to `closure`, those of inner closures too.
    pub(crate) fn inside(mark: Mark, closure: Node) -> impl Iterator<Item = Node> {
        (mark.nodes..closure.0).map(Node)
    }

    /// The outer variables that the closure from `mark` to `closure` uses.
    pub(crate) fn free_variables(&self, mark: Mark, closure: Node) -> Vec<Var> {
        let inside = self.nodes[mark.nodes..closure.0].iter();
        let mut used: Vec<_> = inside
            .filter_map(|(_, expr)| match *expr {
                Expr::Var(var) if var.0 < mark.vars => Some(var),
                _ => None,
            })
            .collect();
        tiny_sort::stable::sort(&mut used);
        used.dedup();
        used
    }
}

/// What a [`List`] can hold.
pub trait Listed: Copy {
    fn table(function: &Function) -> &[Self];
    fn table_mut(function: &mut Function) -> &mut Vec<Self>;
}

macro_rules! listed {
    ($($ty:ty: $table:ident),*) => {$(
        impl Listed for $ty {
            fn table(function: &Function) -> &[Self] {
                &function.$table
            }
            fn table_mut(function: &mut Function) -> &mut Vec<Self> {
                &mut function.$table
            }
        }
    )*};
}

listed!(Node: node_lists, Pat: pattern_lists, Arm: arm_lists, Input: input_lists);

impl<T: Listed> Index<List<T>> for Function {
    type Output = [T];

    fn index(&self, list: List<T>) -> &[T] {
        &T::table(self)[list.start..list.end]
    }
}
