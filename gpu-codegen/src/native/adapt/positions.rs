//! Makes each block note where it stops, so that its team can tell whether all are at one barrier.
//!
//! The notes are in a hidden region of shared memory. They number the barriers and returns of the
//! kernel as it was written, whatever the optimiser makes of those.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::ir::{
    Access, Address, AtomicOp, Axis, Binary, Body, Builder, Builtin, Element, Inst, Kernel, Label,
    Op, Operand, Reach, Reg, Region, RegionId, RegionKind, Scalar, Scope, SiteId, Space, Stmt,
    contains, walk_mut,
};

/// No variable has this name.
pub const REGION: &str = "<position>";

/// This cell holds [`THREADS`] less the lowest thread that has done so, or else 0.
pub const RAN_OFF_THE_END: usize = 0;
/// The number of the latest [`Stop`] that is a barrier.
pub const BARRIER: usize = 8;
const FIRST_NOTE: usize = 16;

/// More than any thread's number.
pub const THREADS: u64 = 1 << 20;

/// A barrier of the team, or a `return`.
#[derive(Debug)]
pub struct Stop {
    pub site: SiteId,
    /// Those around it that hold a barrier of the team, the outermost first.
    pub loops: Vec<Label>,
    pub is_exit: bool,
    /// Its first cell is as [`RAN_OFF_THE_END`], for the threads that have come here.
    pub notes: usize,
}

impl Stop {
    /// The cell with the iteration of one of its loops.
    pub fn iteration(&self, depth: usize) -> usize {
        self.notes + 8 * (1 + depth)
    }
}

fn end_of_notes(stops: &[Stop]) -> usize {
    stops.last().map_or(FIRST_NOTE, |last| last.iteration(last.loops.len()))
}

fn is_team_barrier(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Barrier { reach: Reach::Cluster | Reach::Grid, .. })
}

fn is_stop(stmt: &Stmt) -> bool {
    is_team_barrier(stmt) || *stmt == Stmt::Return
}

pub(super) fn record(kernel: &mut Kernel) {
    if !contains(&kernel.body, &is_team_barrier) {
        return;
    }
    if kernel.grid_barrier().is_some() {
        // In a cooperative launch, each block is a cluster.
        walk_mut(&mut kernel.body, &mut |inst| {
            if let Stmt::Barrier { reach: reach @ Reach::Cluster, .. } = &mut inst.stmt {
                *reach = Reach::Block;
            }
        });
    }
    let region = RegionId(kernel.regions.len() as u32);
    let stops = stops(kernel);
    let cells = end_of_notes(&stops) / 8;
    kernel.regions.push(Region {
        name: REGION.to_owned(),
        space: Space::Shared,
        kind: RegionKind::Ordinary,
        element: Element::Array(Box::new(Element::Scalar(Scalar::U64)), cells),
        align: 8,
        site: kernel.site,
    });
    let mut recorder = Recorder { region, stops, passed: 0, counters: Vec::new() };
    let builder =
        &mut Builder { regs: &mut kernel.regs, body: &mut kernel.body, site: kernel.site };
    recorder.body(builder);
    if !builder.body.last().is_some_and(|it| matches!(it.stmt, Stmt::Return | Stmt::Fault { .. })) {
        recorder.note_thread(builder, RAN_OFF_THE_END);
    }
}

struct Recorder {
    region: RegionId,
    stops: Vec<Stop>,
    passed: usize,
    counters: Vec<Reg>,
}

impl Recorder {
    fn body(&mut self, builder: &mut Builder<'_>) {
        for Inst { site, mut stmt } in std::mem::take(builder.body) {
            builder.site = site;
            let outer = self.counters.len();
            if let Stmt::Loop { body, .. } = &mut stmt
                && contains(body, &is_team_barrier)
            {
                let dst = builder.reg(Scalar::U64);
                builder.assign(dst, Op::Copy(Operand::usize(0)));
                let op = Op::Binary(Binary::Add, dst.into(), Operand::usize(1));
                body.insert(0, Inst { site, stmt: Stmt::Assign { dst, op } });
                self.counters.push(dst);
            }
            for body in stmt.bodies_mut() {
                self.body(&mut Builder { regs: builder.regs, body, site });
            }
            self.counters.truncate(outer);
            if is_stop(&stmt) {
                self.note_stop(builder);
            }
            builder.push(stmt);
        }
    }

    fn cell(&self, offset: usize) -> Access {
        let address = Address { region: self.region, terms: smallvec![], offset: offset as u64 };
        Access { address, allow_race: true }
    }

    fn note_stop(&mut self, builder: &mut Builder<'_>) {
        let (number, stop) = (self.passed, &self.stops[self.passed]);
        let mut note = |cell, value| {
            builder.push(Stmt::Store { values: smallvec![value], access: self.cell(cell) })
        };
        for (depth, &counter) in self.counters.iter().enumerate() {
            note(stop.iteration(depth), counter.into());
        }
        if !stop.is_exit {
            note(BARRIER, Operand::usize(number));
        }
        if self.stops.iter().any(|it| it.is_exit) {
            self.note_thread(builder, stop.notes);
        } else {
            // Thread 0 is among those that wait.
            note(stop.notes, Operand::constant(Scalar::U32, THREADS));
        }
        self.passed += 1;
    }

    fn note_thread(&self, builder: &mut Builder<'_>, cell: usize) {
        let mut thread = Operand::usize(0);
        for axis in [Axis::Z, Axis::Y, Axis::X] {
            let size = builder.op(Scalar::U64, Op::Builtin(Builtin::BlockDim(axis)));
            let position = builder.op(Scalar::U64, Op::Builtin(Builtin::ThreadIdx(axis)));
            let rows = builder.binary(Binary::Mul, thread, size);
            thread = builder.binary(Binary::Add, rows, position);
        }
        let thread = builder.cast(thread, Scalar::U32);
        let value = builder.binary(Binary::Sub, Operand::constant(Scalar::U32, THREADS), thread);
        let (dst, access) = (builder.reg(Scalar::U32), self.cell(cell));
        let (op, scope) = (AtomicOp::Update(Binary::Max), Scope::Block);
        builder.push(Stmt::Atomic { dst, op, scope, value, expected: value, access });
    }
}

/// Those of an adapted kernel, by their numbers.
pub fn stops(kernel: &Kernel) -> Vec<Stop> {
    fn visit(body: &Body, loops: &mut Vec<Label>, stops: &mut Vec<Stop>) {
        for Inst { site, stmt } in body {
            let outer = loops.len();
            match stmt {
                Stmt::Loop { label, body, .. } if contains(body, &is_team_barrier) => {
                    loops.push(*label);
                }
                _ if is_stop(stmt) => {
                    let (is_exit, notes) = (*stmt == Stmt::Return, end_of_notes(stops));
                    stops.push(Stop { site: *site, loops: loops.clone(), is_exit, notes });
                }
                _ => {}
            }
            stmt.bodies().for_each(|inner| visit(inner, loops, stops));
            loops.truncate(outer);
        }
    }

    let mut stops = Vec::new();
    visit(&kernel.body, &mut Vec::new(), &mut stops);
    stops
}

/// Whether a thread can get from one stop to a later one without repeating a loop around the latter.
pub fn leads_to(kernel: &Kernel, earlier: usize, later: usize) -> bool {
    let mut flow = Flow { earlier, later, stops: 0, left: FxHashSet::default(), arrives: false };
    flow.body(&kernel.body, false);
    flow.arrives
}

/// Follows a thread forwards from the earlier stop.
struct Flow {
    earlier: usize,
    later: usize,
    stops: usize,
    /// The labels that it can leave for.
    left: FxHashSet<Label>,
    arrives: bool,
}

impl Flow {
    /// Gives whether it can be at the end of a body, given whether it can be at the start.
    fn body(&mut self, body: &[Inst], mut is_here: bool) -> bool {
        for Inst { stmt, .. } in body {
            if is_stop(stmt) {
                self.arrives |= is_here && self.stops == self.later;
                is_here |= self.stops == self.earlier;
                self.stops += 1;
            }
            is_here = match stmt {
                Stmt::If { then, otherwise, .. } => {
                    self.body(then, is_here) | self.body(otherwise, is_here)
                }
                Stmt::Block { label, body, .. } => {
                    self.body(body, is_here) || self.left.contains(label)
                }
                Stmt::Loop { label, body, .. } => {
                    let first = self.stops;
                    let comes_round = self.body(body, is_here) && !is_here;
                    if comes_round && !(first..self.stops).contains(&self.later) {
                        self.stops = first;
                        self.body(body, true);
                    }
                    self.left.contains(label)
                }
                Stmt::Break(label, _) => {
                    self.left.extend(is_here.then_some(*label));
                    false
                }
                Stmt::Return | Stmt::Fault { .. } => false,
                _ => is_here,
            };
        }
        is_here
    }
}
