//! The way of one warp through the card's code. Its lanes go in lockstep.

use smallvec::SmallVec;

use super::memory::Memory;
use super::values::Registers;
use super::windows::Windows;
use super::{Issues, Setting};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::Lanes;
use crate::ir::{BarrierOp, Builtin, Compare, Head, Inst, Label, Op, Operand, Reg, Stmt, UnitOp};
use crate::launch::launch_values;
use crate::tools::profile::machine::{Cost, Id, Rate, Remainder, Role, faults};
use crate::tools::profile::observe::Log;
use crate::tools::profile::timing::{Listing, Scheduler};

/// How many statements a warp may run for each step that it took on the interpreter. A replay cannot
/// know every value, such as the clock's, and so might otherwise never end.
const STATEMENTS_PER_STEP: u64 = 8;
const SPARE_STATEMENTS: u64 = 4096;
const CYCLES_PER_STATEMENT: u64 = 8;

/// A block or a loop that the warp is in.
struct Open<'a> {
    label: Label,
    results: &'a [Reg],
    /// The lanes that have left for its end.
    waiting: u32,
}

/// What the warps of a traced block share.
pub(super) struct Block {
    pub number: usize,
    pub windows: Windows,
    /// The position of the first warp that came to each barrier. All warps go on from there, so they
    /// list the same barriers.
    pub barriers: Vec<u64>,
}

pub(super) struct Warp<'a, 'b> {
    setting: &'a Setting<'a>,
    registers: &'b mut Registers<'a>,
    issues: &'b mut [Issues],
    memory: Memory<'a>,
    scheduler: Scheduler<'a>,
    block: &'b mut Block,
    /// Its number within the block.
    number: usize,
    /// Among the block's windows.
    position: u64,
    /// Those that it has passed.
    barriers: usize,
    open: Vec<Open<'a>>,
    /// That of the innermost loop. One that is unrolled with no others counts for a whole group.
    iteration: u64,
    /// Within predicated code, the lanes that came to it.
    predicated: Option<u32>,
    /// The statements that it may still run.
    fuel: u64,
}

/// Registers with the launch's parameters in them.
pub(super) fn parameters<'a>(setting: &Setting<'a>) -> Registers<'a> {
    let (mut registers, launch) = (Registers::new(setting.machine), setting.launch);
    let values =
        launch_values(&setting.machine.kernel, launch.grid, launch.block, launch.arguments);
    for (reg, value) in values.params {
        registers.set(reg, u32::MAX, &[value; 32]);
    }
    registers
}

impl<'a, 'b> Warp<'a, 'b> {
    pub fn new(
        setting: &'a Setting<'a>,
        registers: &'b mut Registers<'a>,
        issues: &'b mut [Issues],
        block: &'b mut Block,
        number: usize,
        log: &'a Log,
    ) -> Self {
        Self {
            setting,
            registers,
            issues,
            memory: Memory::new(setting, log),
            scheduler: Scheduler::new(setting.machine, setting.most_listed),
            block,
            number,
            position: 0,
            barriers: 0,
            open: Vec::new(),
            iteration: 0,
            predicated: None,
            fuel: 0,
        }
    }

    /// `steps` are those that it took on the interpreter. Also gives its last position.
    pub fn run(mut self, steps: u64) -> (Listing, u64) {
        let machine = self.setting.machine;
        let threads = (self.setting.launch.block.count() - self.number * 32).min(32);
        let lanes = u32::MAX >> (32 - threads);
        self.fuel = steps.saturating_mul(STATEMENTS_PER_STEP).saturating_add(SPARE_STATEMENTS);
        let entry = machine.code.len() - 1;
        self.issue(entry, lanes);
        self.scheduler.compute(entry, &Stmt::Return);
        self.body(&machine.kernel.body, 0, lanes);
        (self.scheduler.finish(), self.position)
    }

    /// `id` is that of its first statement. Gives the lanes that get to its end.
    fn body(&mut self, body: &'a [Inst], mut id: Id, mut lanes: u32) -> u32 {
        for Inst { stmt, .. } in body {
            if self.fuel == 0 || (lanes == 0 && self.predicated.is_none()) {
                return 0;
            }
            self.fuel -= 1;
            self.advance(stmt);
            lanes = self.statement(stmt, id, lanes);
            id = self.setting.machine.code[id].after;
        }
        lanes
    }

    /// Moves on to a statement, and settles whether it is listed.
    #[inline]
    fn advance(&mut self, stmt: &Stmt) {
        self.position += 1;
        if matches!(stmt, Stmt::Barrier { .. }) && self.block.windows.leave_gaps() {
            match self.block.barriers.get(self.barriers) {
                Some(&position) => self.position = position,
                None => self.block.barriers.push(self.position),
            }
            self.barriers += 1;
        }
        self.scheduler.is_paused = !self.block.windows.hold(self.position);
    }

    /// Counts the instructions of a statement. Gives whether it has any this time.
    fn issue(&mut self, id: Id, lanes: u32) -> bool {
        let code = &self.setting.machine.code[id];
        let is_due = code.cost != Cost::FREE && code.rate.is_due(self.iteration);
        if is_due {
            let lanes = self.predicated.filter(|_| lanes == 0).unwrap_or(lanes);
            self.issues[id].runs += 1;
            self.issues[id].lanes += u64::from(lanes.count_ones());
        }
        is_due
    }

    fn statement(&mut self, stmt: &'a Stmt, id: Id, lanes: u32) -> u32 {
        let (code, is_issued) = (&self.setting.machine.code[id], self.issue(id, lanes));
        if stmt.access().is_some() {
            let scheduler = &mut self.scheduler;
            if self.memory.access(stmt, id, lanes, is_issued, self.registers, scheduler).is_none() {
                self.fuel = 0;
            }
            return lanes;
        }
        if is_issued {
            self.scheduler.compute(id, stmt);
        } else {
            self.scheduler.skip(id, stmt);
        }
        let outer = self.predicated;
        if code.role == Role::Predicated {
            self.predicated.get_or_insert(lanes);
        }
        let lanes = match stmt {
            Stmt::If { then, otherwise, .. } if code.role == Role::Check => match faults(then) {
                true => self.body(otherwise, code.otherwise, lanes),
                false => self.body(then, id + 1, lanes),
            },
            Stmt::If { cond, then, otherwise } => {
                let taken = self.registers.truth(*cond);
                let predicate = cond.as_reg().filter(|_| self.predicated.is_some());
                let outer = std::mem::replace(&mut self.scheduler.predicate, predicate);
                let first = self.body(then, id + 1, lanes & taken);
                let second = self.body(otherwise, code.otherwise, lanes & !taken);
                self.scheduler.predicate = outer;
                first | second
            }
            Stmt::Block { label, results, body } => {
                self.open.push(Open { label: *label, results, waiting: 0 });
                self.body(body, id + 1, lanes) | self.open.pop().map_or(0, |open| open.waiting)
            }
            Stmt::Loop { label, head, body } => {
                self.open.push(Open { label: *label, results: &[], waiting: 0 });
                let alone = code.remainder.map_or(0, |it| self.left_over(it, lanes));
                self.repeat(head, body, id + 1, lanes, alone);
                self.open.pop().map_or(0, |open| open.waiting)
            }
            Stmt::Break(label, values) => {
                if let Some(open) = self.open.iter_mut().rfind(|open| open.label == *label) {
                    open.waiting |= lanes;
                    let moves = open.results.iter().copied().zip(values.iter().copied());
                    self.copy(&moves.collect::<SmallVec<[_; 8]>>(), lanes);
                }
                0
            }
            Stmt::Return | Stmt::Fault { .. } => 0,
            _ => {
                self.evaluate(stmt, lanes);
                lanes
            }
        };
        self.predicated = outer;
        lanes
    }

    /// How many iterations of a loop that starts now do not fill a group.
    fn left_over(&self, Remainder { counter, group }: Remainder, lanes: u32) -> u64 {
        let kernel = &self.setting.machine.kernel;
        let operands = [counter.carried.first, counter.bound, counter.step];
        let values = operands.map(|it| (kernel.ty(it), self.registers.get(it)));
        let of_lane = |lane: u32| {
            let [first, bound, step] =
                values.each_ref().map(|it| it.0.integer(it.1[lane as usize % 32]));
            let is_inclusive = matches!(counter.compare, Compare::Le | Compare::Ge);
            let distance = first.abs_diff(bound) + u128::from(is_inclusive);
            (distance as u64).div_ceil((step.unsigned_abs() as u64).max(1)) % u64::from(group)
        };
        of_lane(lanes.trailing_zeros()).max(of_lane(lanes.checked_ilog2().unwrap_or(0)))
    }

    /// The first iterations go `alone`.
    fn repeat(&mut self, head: &Head, body: &'a [Inst], id: Id, mut lanes: u32, alone: u64) {
        let outer = std::mem::take(&mut self.iteration);
        let firsts: Vec<_> = head.carried.iter().map(|it| (it.reg, it.first)).collect();
        let nexts: Vec<_> = head.carried.iter().map(|it| (it.reg, it.next)).collect();
        while lanes != 0 && self.fuel > 0 {
            self.fuel -= 1;
            self.copy(if self.iteration == 0 { &firsts } else { &nexts }, lanes);
            lanes = self.body(body, id, lanes);
            let group = u64::from(Rate::LONGEST);
            self.iteration += if self.iteration < alone * group { group } else { 1 };
        }
        self.iteration = outer;
    }

    /// Gives some registers their values, all at once.
    fn copy(&mut self, moves: &[(Reg, Operand)], lanes: u32) {
        self.scheduler.copy(moves);
        let steering = moves.iter().filter(|it| self.registers.steers(it.0));
        let values: SmallVec<[_; 4]> =
            steering.map(|it| (it.0, self.registers.get(it.1))).collect();
        for (reg, value) in &values {
            self.registers.set(*reg, lanes, value);
        }
    }

    /// Computes the results of a statement that has no address, if they steer.
    fn evaluate(&mut self, stmt: &Stmt, lanes: u32) {
        let kernel = &self.setting.machine.kernel;
        if let Stmt::Barrier { vote: Some((dst, op, _)), .. } = *stmt {
            let Some((yes, all)) = self.memory.votes() else { return self.fuel = 0 };
            let result = match op {
                BarrierOp::Count => yes,
                BarrierOp::And => (yes == all).into(),
                BarrierOp::Or => (yes > 0).into(),
            };
            return self.registers.set(dst, lanes, &[result; 32]);
        }
        for &dst in stmt.dsts() {
            if lanes == 0 || !self.registers.steers(dst) {
                continue;
            }
            let ty = kernel.ty(dst);
            let values = match *stmt {
                Stmt::Assign { op: Op::Builtin(builtin), .. } => self.builtin(builtin),
                Stmt::Assign { ref op, .. } => self.registers.compute(kernel, op, ty, lanes),
                Stmt::Warp { op, value, .. } => self.registers.exchange(op, value, ty, lanes),
                // Time passes, so that a wait for the clock ends.
                Stmt::Unit(ref call) if call.op == UnitOp::Clock => {
                    [(!self.fuel).wrapping_mul(CYCLES_PER_STATEMENT); 32]
                }
                // Whatever else the warp waits for has happened.
                _ => [1; 32],
            };
            self.registers.set(dst, lanes, &values);
        }
    }

    fn builtin(&self, builtin: Builtin) -> Lanes {
        let Launch { grid, block, cluster, dynamic_shared, .. } = *self.setting.launch;
        let (position, cluster) = (grid.position(self.block.number).to_array(), cluster.to_array());
        std::array::from_fn(|lane| {
            (match builtin {
                Builtin::ThreadIdx(axis) => {
                    block.position(self.number * 32 + lane).to_array()[axis as usize]
                }
                Builtin::LaneId => lane,
                Builtin::BlockIdx(axis) => position[axis as usize],
                Builtin::BlockDim(axis) => block.to_array()[axis as usize],
                Builtin::GridDim(axis) => grid.to_array()[axis as usize],
                Builtin::ClusterDim(axis) => cluster[axis as usize],
                Builtin::ClusterIdx(axis) => position[axis as usize] / cluster[axis as usize],
                Builtin::ClusterBlockIdx(axis) => position[axis as usize] % cluster[axis as usize],
                Builtin::DynamicSharedBytes => dynamic_shared,
                Builtin::Misalignment(region) => self.setting.bases[region.index()] as usize % 16,
            }) as u64
        })
    }
}
