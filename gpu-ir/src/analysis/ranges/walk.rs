//! Takes the facts through a kernel's statements.

use rustc_hash::FxHashMap;

use super::Interval;
use super::facts::{Condition, Facts};
use super::linear::Linear;
use super::loops::{Loops, Stage};
use crate::analysis::Definitions;
use crate::assumptions::{Assumptions, Input};
use crate::ir::{
    Axis, Builtin, Inst, Kernel, Label, Op, Operand, Reg, Scalar, Space, Stmt, contains,
};
use crate::passes::diverges;

/// After this many walks in which suppositions about loops have failed, none is made.
const MOST_WALKS: usize = 8;
/// How many of the latest conditions on a way out of a block are kept.
const LONGEST_PATH: usize = 16;
/// A larger table is not searched for its least and greatest entry.
const LARGEST_TABLE: usize = 4096;

/// Visits every statement in program order, each before those that it holds, with what is known
/// just before it. That includes the result of an `Assign`, and the values that a loop carries. The
/// results of a block are known only after it.
pub fn walk_ranges(
    kernel: &Kernel,
    definitions: &Definitions,
    assumptions: &Assumptions,
    visit: &mut dyn FnMut(&Inst, &mut Facts<'_>),
) {
    let mut loops = Loops::default();
    let has_loop = contains(&kernel.body, &|stmt| matches!(stmt, Stmt::Loop { .. }));
    for number in 0..if has_loop { MOST_WALKS } else { 0 } {
        if number == MOST_WALKS / 2 {
            loops.keep_only_straight();
        }
        loops.stage = Stage::Testing;
        Walk::run(kernel, definitions, assumptions, &mut loops, &mut |_, _| {});
        if loops.stage == Stage::Testing {
            break;
        }
    }
    loops.stage = if loops.stage == Stage::Testing { Stage::Proven } else { Stage::Abandoned };
    Walk::run(kernel, definitions, assumptions, &mut loops, visit);
}

/// For each register, the values that it has wherever it can be read. A float has those of its bits.
pub fn at_definitions(
    kernel: &Kernel,
    definitions: &Definitions,
    assumptions: &Assumptions,
) -> Vec<Interval> {
    let mut ranges: Vec<_> = kernel.regs.iter().map(|reg| Interval::of(reg.ty)).collect();
    for assumed in &assumptions.0 {
        if let Some(reg) = assumed.input.reg() {
            ranges[reg.index()] = assumed.range;
        }
    }
    walk_ranges(kernel, definitions, assumptions, &mut |inst, facts| {
        if matches!(inst.stmt, Stmt::Assign { .. } | Stmt::Loop { .. }) {
            for &dst in inst.stmt.dsts().filter(|&&dst| kernel.ty(dst).is_integer()) {
                ranges[dst.index()] = facts.range(dst.into());
            }
        }
    });
    ranges
}

/// One way to the end of a block.
struct Exit {
    conditions: Vec<Condition>,
    /// Each result, with its range if it is no float.
    values: Vec<(Operand, Option<Interval>)>,
}

struct Walk<'a, 'f> {
    kernel: &'a Kernel,
    facts: Facts<'f>,
    loops: &'a mut Loops,
    builtins: FxHashMap<Builtin, Linear>,
    /// For each open block, the number of conditions at its start, and the ways out so far.
    blocks: FxHashMap<Label, (usize, Vec<Exit>)>,
    visit: &'a mut dyn FnMut(&Inst, &mut Facts<'_>),
}

impl<'a> Walk<'a, 'a> {
    fn run(
        kernel: &'a Kernel,
        definitions: &'a Definitions,
        assumptions: &Assumptions,
        loops: &'a mut Loops,
        visit: &'a mut dyn FnMut(&Inst, &mut Facts<'_>),
    ) {
        let facts = Facts {
            regs: &kernel.regs,
            definitions,
            atoms: Vec::new(),
            forms: vec![None; kernel.regs.len()],
            truths: vec![None; kernel.regs.len()],
            conditions: Vec::new(),
            implied: FxHashMap::default(),
            undo: Vec::new(),
            epoch: 0,
            depth: 0,
        };
        let (builtins, blocks) = Default::default();
        let mut walk = Self { kernel, facts, loops, builtins, blocks, visit };
        walk.launch(assumptions);
        walk.body(&kernel.body);
    }
}

impl Walk<'_, '_> {
    fn launch(&mut self, assumptions: &Assumptions) {
        let facts = &mut self.facts;
        for assumed in &assumptions.0 {
            match (assumed.input, assumed.input.reg()) {
                (Input::Builtin(builtin), _) => {
                    self.builtins.insert(builtin, facts.new_atom(assumed.range, None));
                }
                (_, Some(reg)) if self.kernel.ty(reg) == Scalar::Bool => {
                    facts.truths[reg.index()] = assumed.range.as_point().map(|bit| bit == 1);
                }
                (_, reg) => {
                    let form = facts.new_atom(assumed.range, None);
                    reg.into_iter().for_each(|reg| facts.forms[reg.index()] = Some(form.clone()));
                }
            }
        }
        for axis in Axis::ALL {
            let pairs = [
                (Builtin::ThreadIdx(axis), Builtin::BlockDim(axis)),
                (Builtin::BlockIdx(axis), Builtin::GridDim(axis)),
            ];
            for (index, size) in pairs {
                let size = &self.builtins[&size];
                let last = facts.bounds(size).high - 1;
                let form = facts.new_atom(Interval::new(0, last), None);
                if let Some(room) = size.plus(-1, &form) {
                    facts.relate(&room, Interval::at_least(1));
                }
                self.builtins.insert(index, form);
            }
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Linear {
        let range = match builtin {
            Builtin::LaneId => Interval::new(0, 31),
            // A cluster is part of the grid.
            Builtin::ClusterDim(_) => Interval::new(1, i32::MAX.into()),
            _ => Interval::new(0, i32::MAX.into()),
        };
        self.builtins.entry(builtin).or_insert_with(|| self.facts.new_atom(range, None)).clone()
    }

    fn scoped(&mut self, inner: impl FnOnce(&mut Self)) {
        let mark = self.facts.undo.len();
        inner(self);
        self.facts.forget_since(mark);
    }

    fn body(&mut self, body: &[Inst]) {
        for inst in body {
            match inst.stmt {
                Stmt::Assign { dst, op: Op::Builtin(builtin) } => {
                    self.facts.forms[dst.index()] = Some(self.builtin(builtin));
                }
                Stmt::Assign { dst, ref op } => self.facts.define(dst, op),
                _ => {}
            }
            if !matches!(inst.stmt, Stmt::Loop { .. }) {
                (self.visit)(inst, &mut self.facts);
            }
            self.statement(inst);
        }
    }

    fn statement(&mut self, inst: &Inst) {
        match &inst.stmt {
            Stmt::Assign { .. } => {}
            &Stmt::Bounds { index, len, .. } => self.facts.remember(Condition::Less(index, len)),
            Stmt::If { cond, then, otherwise } => {
                for (arm, holds) in [(then, true), (otherwise, false)] {
                    if !arm.is_empty() {
                        self.scoped(|this| {
                            this.facts.assume(*cond, holds);
                            this.body(arm);
                        });
                    }
                }
                if diverges(then) != diverges(otherwise) {
                    self.facts.assume(*cond, diverges(otherwise));
                }
            }
            Stmt::Block { label, results, body } => self.block(*label, results, body),
            Stmt::Break(label, values) => self.leave(*label, values),
            Stmt::Loop { head, body, .. } => self.scoped(|this| {
                let integers = head.carried.iter().filter(|it| this.kernel.ty(it.reg).is_integer());
                let firsts: Vec<_> = integers.map(|it| this.facts.range(it.first)).collect();
                let entered = this.loops.enter(&mut this.facts, head, body);
                (this.visit)(inst, &mut this.facts);
                this.body(body);
                this.loops.repeat(&mut this.facts, &entered, &firsts);
            }),
            stmt => {
                for &dst in stmt.dsts().filter(|&&dst| self.kernel.ty(dst).is_integer()) {
                    let range = self.loaded(stmt, self.kernel.ty(dst));
                    self.facts.forms[dst.index()] = Some(self.facts.new_atom(range, None));
                }
            }
        }
    }

    /// The values that a statement can give. Only a table's contents are known.
    fn loaded(&self, stmt: &Stmt, ty: Scalar) -> Interval {
        if let Stmt::Load { access, .. } = stmt
            && let Some(region) = self.kernel.regions.get(access.address.region.index())
            && let Space::Table(bytes) = &region.space
            && bytes.len() <= LARGEST_TABLE
        {
            let bits = |entry: &[u8]| entry.iter().rfold(0, |bits, &it| bits << 8 | u64::from(it));
            let entries = bytes.chunks_exact(ty.bytes()).map(|entry| ty.integer(bits(entry)));
            return entries.map(Interval::point).reduce(Interval::hull).unwrap_or(Interval::of(ty));
        }
        Interval::of(ty)
    }

    fn leave(&mut self, label: Label, values: &[Operand]) {
        let facts = &mut self.facts;
        let ranged = |&it: &Operand| (it, (!facts.ty(it).is_float()).then(|| facts.range(it)));
        let values = values.iter().map(ranged).collect();
        if let Some((start, exits)) = self.blocks.get_mut(&label) {
            let all = &self.facts.conditions;
            let conditions = all[(*start).max(all.len().saturating_sub(LONGEST_PATH))..].to_vec();
            exits.push(Exit { conditions, values });
        }
    }

    fn block(&mut self, label: Label, results: &[Reg], body: &[Inst]) {
        self.blocks.insert(label, (self.facts.conditions.len(), Vec::new()));
        self.scoped(|this| {
            this.body(body);
            if !diverges(body) {
                this.leave(label, &[]);
            }
        });
        let (_, exits) = self.blocks.remove(&label).unwrap_or_default();
        if let [only] = &exits[..] {
            only.conditions.iter().for_each(|&condition| self.facts.remember(condition));
        }
        for (at, &result) in results.iter().enumerate() {
            let ranges = exits.iter().filter_map(|exit| exit.values[at].1);
            let Some(range) = ranges.reduce(Interval::hull) else { continue };
            if self.kernel.ty(result) != Scalar::Bool {
                self.facts.forms[result.index()] = Some(self.facts.new_atom(range, None));
                continue;
            }
            for holds in [false, true] {
                let gives =
                    |exit: &&Exit| exit.values[at].1 != Some(Interval::point((!holds).into()));
                if let [only] = exits.iter().filter(gives).collect::<Vec<_>>()[..] {
                    let own = Condition::Is(only.values[at].0, holds);
                    let conditions = only.conditions.iter().copied().chain([own]).collect();
                    self.facts.implied.insert((result, holds), conditions);
                }
            }
        }
    }
}
