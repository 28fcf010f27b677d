//! The word for each kind of statement that holds no others.

use std::fmt::Debug;

use crate::ir::{Builtin, Op, Stmt, UnitOp, WarpOp};

/// The words of a value's `Debug` text, in lower case and joined by dots.
pub(super) fn dotted(value: &impl Debug) -> String {
    let text = format!("{value:?}").to_lowercase();
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(".")
}

pub(super) fn mnemonic(stmt: &Stmt) -> String {
    match stmt {
        Stmt::Assign { op, .. } => match op {
            Op::Copy(_) => "copy".to_owned(),
            Op::Builtin(Builtin::Misalignment(_)) => "misalignment".to_owned(),
            Op::Builtin(builtin) => dotted(builtin),
            Op::Unary(op, _) => dotted(op),
            Op::Binary(op, ..) => dotted(op),
            Op::Exact(op, ..) => format!("{}.exact", dotted(op)),
            Op::Compare(op, ..) => dotted(op),
            Op::MulAdd(..) => "muladd".to_owned(),
            Op::Select(..) => "select".to_owned(),
            Op::Cast(_) => "cast".to_owned(),
            Op::Bitcast(_) => "bitcast".to_owned(),
            Op::Call(..) => "call".to_owned(),
        },
        Stmt::Load { .. } => "load".to_owned(),
        Stmt::Store { .. } => "store".to_owned(),
        Stmt::Atomic { op, scope, .. } => format!("atomic.{}", dotted(&(op, scope))),
        Stmt::Fence(scope) => format!("fence.{}", dotted(scope)),
        Stmt::Bounds { .. } => "bounds".to_owned(),
        Stmt::Fault { kind, .. } => format!("fault.{}", dotted(kind)),
        Stmt::Print { to_stderr: true, .. } => "eprint".to_owned(),
        Stmt::Print { .. } => "print".to_owned(),
        Stmt::CheckOverflow { op, .. } => format!("overflow.{}", dotted(op)),
        Stmt::Step { .. } => "step".to_owned(),
        Stmt::If { .. } => "if".to_owned(),
        Stmt::Loop { .. } => "loop".to_owned(),
        Stmt::Block { .. } => "block".to_owned(),
        Stmt::Break(..) => "break".to_owned(),
        Stmt::Return => "return".to_owned(),
        Stmt::Barrier { vote: Some((_, op, _)), .. } => format!("barrier.{}", dotted(op)),
        Stmt::Barrier { reach, .. } => format!("barrier.{}", dotted(reach)),
        Stmt::Warp { op: WarpOp::Shuffle { kind, .. }, .. } => format!("shuffle.{}", dotted(kind)),
        Stmt::Warp { op, .. } => format!("warp.{}", dotted(op)),
        Stmt::Unit(call) => match call.op {
            UnitOp::Assembly(_) => "unit.assembly".to_owned(),
            op => format!("unit.{}", dotted(&op)),
        },
    }
}

/// A statement for each mnemonic, with blanks for the parser to fill.
#[cfg(feature = "testing")]
pub(super) fn blanks() -> Vec<Stmt> {
    use crate::ir::*;

    let (dst, a, message) = (Reg(0), Operand::usize(0), MessageId(0));
    let address = Address { region: RegionId(0), terms: Default::default(), offset: 0 };
    let access = Access { address, allow_race: false };
    let binaries = || Binary::ALL.iter().copied();

    let mut ops = vec![Op::Copy(a), Op::MulAdd(a, a, a), Op::Select(a, a, a), Op::Cast(a)];
    ops.extend([Op::Bitcast(a), Op::Call(RoutineId(0), Vec::new())]);
    ops.extend(Unary::ALL.iter().map(|&op| Op::Unary(op, a)));
    ops.extend(binaries().flat_map(|op| [Op::Binary(op, a, a), Op::Exact(op, a, a)]));
    ops.extend(Compare::ALL.iter().map(|&op| Op::Compare(op, a, a)));
    {
        use Builtin::*;
        let vectors = [ThreadIdx, BlockIdx, BlockDim, GridDim, ClusterDim, ClusterIdx];
        let vectors = vectors.into_iter().chain([ClusterBlockIdx as fn(Axis) -> Builtin]);
        let others = [LaneId, DynamicSharedBytes, Misalignment(RegionId(0))];
        ops.extend(vectors.flat_map(|vector| Axis::ALL.map(vector)).chain(others).map(Op::Builtin));
    }
    let mut all: Vec<_> = ops.into_iter().map(|op| Stmt::Assign { dst, op }).collect();

    all.push(Stmt::Load { dsts: Default::default(), access: access.clone() });
    all.push(Stmt::Store { values: Default::default(), access: access.clone() });
    for scope in [Scope::Block, Scope::Device] {
        use AtomicOp::*;
        let ops = [Load, Store, Exchange, CompareExchange, Increment, Decrement];
        for op in ops.into_iter().chain(binaries().map(Update)) {
            let access = access.clone();
            all.push(Stmt::Atomic { dst, op, scope, value: a, expected: a, access });
        }
        all.push(Stmt::Fence(scope));
    }
    all.extend([Stmt::Bounds { index: a, len: a, message }, Stmt::Return]);
    all.push(Stmt::Step { event: crate::ir::Event::Statement, values: Vec::new(), scope: None });
    all.extend([false, true].map(|to_stderr| Stmt::Print { message, values: vec![], to_stderr }));
    {
        use FaultKind::*;
        let kinds = [OutOfBounds, DivideByZero, Overflow, Misaligned, Deadlock, Panic];
        all.extend(kinds.map(|kind| Stmt::Fault { kind, message, values: Vec::new() }));
    }
    {
        use Overflow::*;
        all.extend([Add, Sub, Mul, Neg, Shift].map(|op| Stmt::CheckOverflow { op, a, b: a }));
    }
    let reaches = [Reach::Block, Reach::Cluster, Reach::Grid];
    all.extend(reaches.map(|reach| Stmt::Barrier { reach, vote: None }));
    for op in [BarrierOp::Count, BarrierOp::And, BarrierOp::Or] {
        all.push(Stmt::Barrier { reach: Reach::Block, vote: Some((dst, op, a)) });
    }
    {
        use WarpOp::{ActiveMask, All, Any, Ballot, MatchAll, MatchAny, Reduce, Sync};
        let kinds = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor];
        let shuffles = kinds.map(|kind| WarpOp::Shuffle { kind, lane: a, width: a });
        let ops = [Sync, ActiveMask, Ballot, Any, All, MatchAny, MatchAll].into_iter();
        let ops = ops.chain(shuffles).chain(binaries().map(Reduce));
        all.extend(ops.map(|op| Stmt::Warp { dst, op, mask: a, value: a }));
    }
    {
        use UnitOp::*;
        let mut ops = vec![SameTile, Locate, WaitForReads, ProxyFence, NamedTest, SetRegisters];
        ops.extend([BarrierInit, BarrierArrive, BarrierRelease, BarrierTest, BarrierBytes]);
        ops.extend([BarrierPending, BarrierPassed, StoreTile, Map, TensorStore, Settle]);
        ops.extend([ReserveRegisters, GroupVote, Contain, StandIn, Resume, Ticket, ProductResult]);
        ops.extend([Clock, Texture]);
        let pipelines = [Pipeline::Copies, Pipeline::Stores, Pipeline::Products];
        ops.extend(pipelines.into_iter().flat_map(|it| [Commit(it), Wait(it)]));
        let formats = MatrixFormat::ALL;
        ops.extend(formats.map(|format| Product { format }));
        for flag in [false, true] {
            ops.extend([LoadTile { transposed: flag }, Source { bulk: flag }, Copy { bulk: flag }]);
            ops.extend([NamedArrive { waits: flag }, TensorLoad { multicast: flag }]);
            ops.push(UnitOp::Address { writes: flag });
            let ends = pipelines.map(Some).into_iter().chain([None]);
            ops.extend(ends.map(|until| Lease { until, writes: flag }));
            ops.extend(formats.map(|format| Multiply { format, sparse: flag }));
            ops.extend(formats.map(|format| GroupMultiply { format, in_registers: flag }));
        }
        for op in ops {
            let (dsts, values) = Default::default();
            let access = op.has_access().then(|| access.clone());
            all.push(Stmt::Unit(UnitCall { op, dsts, values, access }));
        }
    }
    all
}
