//! Works out for each of a warp's lanes what follows from the lane's number alone.
//!
//! Code for any group of lanes asks which are present, and computes each shuffle's source from that.
//! For a tile of a whole warp the answers are known, and the shuffles are those that one writes by hand.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Uniformity;
use crate::assumptions::{Assumptions, Input};
use crate::ir::{
    Axis, Binary, Body, Builtin, Effects, InstId, Kernel, Op, Operand, Reg, Scalar, Shuffle, Stmt,
    WarpOp, fold, walk, walk_mut,
};

const WARP: usize = 32;

/// A constant for each lane.
type Table = [Operand; WARP];

/// Not for SSA form.
pub fn tabulate_lanes(kernel: &mut Kernel, assumptions: &Assumptions) {
    if !Effects::of(&kernel.body, &kernel.regs).contains(Effects::MEETS_WARP) {
        return;
    }
    let extent = |axis| {
        let input = Input::Builtin(Builtin::BlockDim(axis));
        assumptions.0.iter().find(|it| it.input == input && it.is_folded)?.range.as_point()
    };
    let is_whole = |threads: Option<i128>| threads.is_some_and(|it| it % WARP as i128 == 0);
    let has_whole_warps = is_whole(Axis::ALL.into_iter().map(extent).product());
    let run_by_all = if has_whole_warps { run_by_all(kernel) } else { FxHashSet::default() };

    let mut writes = vec![0; kernel.regs.len()];
    walk(&kernel.body, &mut |inst| inst.stmt.dsts().for_each(|dst| writes[dst.index()] += 1));
    let mut body = std::mem::take(&mut kernel.body);
    let mut lanes = Lanes { kernel, tables: FxHashMap::default(), columns: FxHashSet::default() };
    walk_mut(&mut body, &mut |inst| {
        if let Stmt::Warp { op: WarpOp::Ballot, dst, mask, value } = inst.stmt
            && value == Operand::bool(true)
            && run_by_all.contains(&inst.id())
            && lanes.table(mask).is_some_and(|masks| is_partition(&masks))
        {
            inst.stmt = Stmt::Assign { dst, op: Op::Copy(mask) };
        }
        match &mut inst.stmt {
            Stmt::Assign { dst, op } if writes[dst.index()] == 1 => {
                if *op == Op::Builtin(Builtin::ThreadIdx(Axis::X)) && is_whole(extent(Axis::X)) {
                    lanes.columns.insert((*dst).into());
                }
                lanes.define(*dst, op);
            }
            Stmt::Warp { op, .. } => *op = lanes.plainer_shuffle(*op).unwrap_or(*op),
            _ => {}
        }
    });
    kernel.body = body;
}

/// Not for SSA form. A shuffle that some threads skip stays, since it may pair with another.
pub fn drop_unread_shuffles(kernel: &mut Kernel) {
    fn sweep(body: &mut Body, unread: &FxHashSet<Reg>) {
        body.retain(|inst| !matches!(inst.stmt, Stmt::Warp { dst, .. } if unread.contains(&dst)));
        body.iter_mut().flat_map(|inst| inst.stmt.bodies_mut()).for_each(|it| sweep(it, unread));
    }

    if !Effects::of(&kernel.body, &kernel.regs).contains(Effects::MEETS_WARP) {
        return;
    }
    let (run_by_all, mut unread) = (run_by_all(kernel), FxHashSet::default());
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Warp { op: WarpOp::Shuffle { .. }, dst, .. } = inst.stmt
            && run_by_all.contains(&inst.id())
        {
            unread.insert(dst);
        }
    });
    walk(&kernel.body, &mut |inst| inst.stmt.reads(|reg| _ = unread.remove(&reg)));
    sweep(&mut kernel.body, &unread);
}

/// The statements that all threads of a block run together, before any can have returned alone.
fn run_by_all(kernel: &Kernel) -> FxHashSet<InstId> {
    let no_loads = FxHashSet::default();
    let (uniformity, mut together) =
        (Uniformity::of(kernel, Some(&no_loads)), FxHashSet::default());
    for outermost in &kernel.body {
        let (mut inside, mut parts) = (Vec::new(), false);
        walk(std::slice::from_ref(outermost), &mut |inst| {
            parts |= inst.stmt == Stmt::Return && uniformity.is_divergent(inst);
            inside.extend((!uniformity.is_divergent(inst)).then(|| inst.id()));
        });
        if parts {
            break;
        }
        together.extend(inside);
    }
    together
}

/// Whether each lane's mask names just the lanes that have it.
fn is_partition(masks: &Table) -> bool {
    masks.iter().all(|mask| {
        let alike = (0..WARP).filter(|&lane| masks[lane] == *mask);
        mask.as_bits() == Some(alike.map(|lane| 1 << lane).sum())
    })
}

struct Lanes<'a> {
    kernel: &'a Kernel,
    tables: FxHashMap<Reg, Table>,
    /// The values whose remainder by 32 is the lane's number.
    columns: FxHashSet<Operand>,
}

impl Lanes<'_> {
    fn table(&self, value: Operand) -> Option<Table> {
        value.as_reg().map_or(Some([value; WARP]), |reg| self.tables.get(&reg).copied())
    }

    fn define(&mut self, dst: Reg, op: &mut Op) {
        let Some(table) = self.evaluate(op, self.kernel.ty(dst)) else { return };
        if table.iter().all(|&it| it == table[0]) {
            *op = Op::Copy(table[0]);
        }
        self.tables.insert(dst, table);
    }

    fn evaluate(&self, op: &Op, ty: Scalar) -> Option<Table> {
        let repeats = match *op {
            Op::Builtin(builtin) => return (builtin == Builtin::LaneId).then(numbers),
            Op::Binary(Binary::Rem, _, Operand::Const(by)) => {
                by.bits.is_power_of_two() && by.bits <= 32
            }
            Op::Binary(Binary::And, _, Operand::Const(mask)) => mask.bits < 32,
            _ => false,
        };
        let table = |it| {
            if repeats && self.columns.contains(&it) { Some(numbers()) } else { self.table(it) }
        };
        let mut ops: [Op; WARP] = std::array::from_fn(|_| op.clone());
        for (lane, op) in ops.iter_mut().enumerate() {
            let mut is_known = true;
            op.operands_mut(|it| match table(*it) {
                Some(table) => *it = table[lane],
                None => is_known = false,
            });
            is_known.then_some(())?;
        }
        let values = ops
            .iter()
            .map(|op| fold(&self.kernel.regs, ty, op).filter(|it| it.as_bits().is_some()));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The shuffle with constant arguments that has the same sources.
    fn plainer_shuffle(&self, op: WarpOp) -> Option<WarpOp> {
        let WarpOp::Shuffle { kind, lane: argument @ Operand::Reg(_), width } = op else {
            return None;
        };
        let word = |table: &Table, lane: u32| table[lane as usize].as_bits().unwrap_or(0) as u32;
        let (arguments, widths) = (self.table(argument)?, self.table(width)?);
        let source = |lane| kind.source(lane, word(&arguments, lane), word(&widths, lane));
        let runs = [32, 16, 8, 4, 2].map(|width| (Shuffle::Index, width));
        let (kind, width) =
            [(Shuffle::Xor, 32)].into_iter().chain(runs).find(|&(kind, width)| {
                (0..WARP as u32).all(|lane| kind.source(lane, source(0), width) == source(lane))
            })?;
        let [lane, width] = [source(0), width].map(|it| Operand::constant(Scalar::U32, it.into()));
        Some(WarpOp::Shuffle { kind, lane, width })
    }
}

fn numbers() -> Table {
    std::array::from_fn(Operand::usize)
}
