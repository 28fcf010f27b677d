//! Turns what one thread does into what a gang of lanes does, by partial evaluation.
//!
//! The emitter walks the planned kernel with a symbolic [`Val`] for each register, and builds code
//! only for what it cannot decide. Code runs only while at least one lane is active, and a value
//! means something only in the lanes that were active when it was made.

mod atomics;
mod branches;
mod casts;
mod checks;
mod compare;
mod exchange;
mod fields;
mod floats;
mod fuel;
mod gangs;
mod gathers;
mod groups;
mod integers;
mod lines;
mod loads;
mod loops;
mod memory;
mod operations;
mod phases;
mod prefetch;
mod scopes;
mod serial;
mod stores;
mod tiles;
mod tracks;
mod value;
mod warp;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use self::gangs::{Gang, Gangs};
use self::scopes::{Scope, State};
use self::value::{Shape, Val};
use super::Target;
use super::frame::{self, Input, Layout};
use super::lir::{BlockId, Builder, Cond, Count, Function, Known, Op, ShortLoads, Value};
use super::plan::{Notes, Plan, live_values};
use super::services::{Service, Suspect};
use super::slow::{Counter, Slow};
use super::tensor::Area;
use crate::ir::analysis::Liveness;
use crate::ir::{self, Inst, Label, ParamKind, Reg, SiteId, Stmt};

/// Past this many instructions, code is no longer copied to make it faster.
const AMPLE: usize = 150_000;
/// Past this many, the interpreter is the better choice.
const LIMIT: usize = 4_000_000;

pub(super) struct Vectorized {
    pub function: Function,
    pub layout: Layout,
    pub inputs: Vec<Input>,
    /// The parameters that are indexed in the frame, and where each lies in it.
    pub arrays: Vec<(usize, usize)>,
    pub services: Vec<Service>,
    pub counters: Vec<Counter>,
    /// Where the blocks of a team note their position.
    pub position: Option<usize>,
    /// How far before and after the frame it may read.
    pub overhang: usize,
}

/// `tables` has the address of each region that is a table.
pub(super) fn vectorize(
    plan: &Plan,
    target: Target,
    tables: &[usize],
) -> Result<Vectorized, String> {
    let notes = Notes::of(&plan.kernel.body);
    let (liveness, most_live) = live_values(&plan.kernel, &plan.rematerialised, &plan.scalar);
    let gangs = Gangs::choose(plan, most_live, target);
    let (inputs, cells) = inputs(&plan.kernel);
    let mut discoveries = Discoveries::default();
    loop {
        let builder = Builder::new(target.words());
        let mut layout = Layout { size: frame::INPUTS + 8 * inputs.len() };
        let regions = memory::lay_out(plan, &gangs, tables, &inputs, &mut layout);
        let arrays = memory::parameter_arrays(&plan.kernel, &regions);
        let position = memory::position_notes(&plan.kernel, &regions);
        let mut emitter = Emitter {
            b: &builder,
            plan,
            notes: &notes,
            liveness: &liveness,
            target,
            gangs,
            cells: &cells,
            regions,
            layout: layout.into(),
            services: RefCell::default(),
            temporaries: RefCell::default(),
            temporaries_taken: 0.into(),
            masks: RefCell::default(),
            flags: RefCell::default(),
            streams: RefCell::default(),
            quads: RefCell::default(),
            short_loads: (!discoveries.needs_words).then(RefCell::default),
            counters: RefCell::default(),
            tensor_area: OnceCell::new(),
            overhang: 0.into(),
            work: Cell::default(),
            site: plan.kernel.site.into(),
            suspensions: 0,
            block_x: builder.constant(0),
            gang: Gang::whole_block(&builder),
            state: State::new(builder.constant(1)),
            scopes: Vec::new(),
            iterations: Vec::new(),
            suspects: Vec::new(),
            exits: Vec::new(),
            versions: Some(0),
            alive: None,
            homes: BTreeMap::new(),
            discoveries: &mut discoveries,
        };
        emitter.blocks();
        let (layout, services) = (emitter.layout.into_inner(), emitter.services.into_inner());
        let (counters, overhang) = (emitter.counters.into_inner(), emitter.overhang.get());
        let short_loads = emitter.short_loads.unwrap_or_default().into_inner();
        if builder.size() > LIMIT {
            return Err("the kernel is too long to compile".to_owned());
        }
        if !std::mem::take(&mut discoveries.stale) {
            let function = builder.finish();
            if short_loads.are_repeated_in(&function) {
                discoveries.needs_words = true;
                continue;
            }
            return Ok(Vectorized {
                function,
                layout,
                inputs,
                arrays,
                services,
                counters,
                position,
                overhang,
            });
        }
    }
}

/// The inputs, and the frame offset of the one that each parameter's register holds.
fn inputs(kernel: &ir::Kernel) -> (Vec<Input>, FxHashMap<Reg, usize>) {
    let mut all = Vec::new();
    for (at, param) in kernel.params.iter().enumerate() {
        match &param.kind {
            ParamKind::Value { scalars, .. } => {
                let input = |&(offset, reg)| (Input::Scalar(at, offset, kernel.ty(reg)), Some(reg));
                all.extend(scalars.iter().map(input));
            }
            ParamKind::Buffer { len, present, .. } => {
                all.extend([(Input::Start(at), None), (Input::Len(at), Some(*len))]);
                all.extend(present.map(|reg| (Input::Present(at), Some(reg))));
            }
        }
    }
    let cells = all.iter().enumerate();
    let cells =
        cells.filter_map(|(at, (_, reg))| Some(((*reg)?, frame::INPUTS + 8 * at))).collect();
    (all.into_iter().map(|(input, _)| input).collect(), cells)
}

/// What earlier attempts have shown, so that later ones need not try again.
#[derive(Default)]
struct Discoveries {
    /// How each register that crosses a barrier is kept. `None` if nothing has assigned it yet.
    kept: FxHashMap<Reg, Option<Shape>>,
    /// Code was built on a shape in `kept` that turned out too narrow.
    stale: bool,
    /// Some load would be made both for lanes of 16 bits and for words.
    needs_words: bool,
    rolled: FxHashSet<Label>,
    carried: FxHashMap<Label, loops::Carried>,
    /// The loops, and blocks around loops, that lanes run one after another.
    serial: FxHashSet<Label>,
}

struct Emitter<'a> {
    b: &'a Builder,
    plan: &'a Plan,
    notes: &'a Notes,
    liveness: &'a Liveness,
    target: Target,
    gangs: Gangs,
    cells: &'a FxHashMap<Reg, usize>,
    regions: Vec<memory::Origin>,

    layout: RefCell<Layout>,
    services: RefCell<Vec<Service>>,
    /// Places in the frame that each statement may use afresh.
    temporaries: RefCell<Vec<usize>>,
    temporaries_taken: Cell<usize>,
    /// The masks that some lane bits were made from.
    masks: RefCell<FxHashMap<Value, Vec<Value>>>,
    /// The same for uniform `Bool`s.
    flags: RefCell<FxHashMap<Value, Value>>,

    /// Accesses to global memory that no loop has prefetched for yet.
    streams: RefCell<Vec<prefetch::Stream>>,
    quads: RefCell<Vec<gathers::Quad>>,
    /// `None` if small integers are to stay in words.
    short_loads: Option<RefCell<ShortLoads>>,
    counters: RefCell<Vec<Counter>>,
    tensor_area: OnceCell<Area>,
    overhang: Cell<usize>,
    /// What the code so far does.
    work: Cell<serial::Work>,
    suspensions: u32,

    /// That of the current statement.
    site: Cell<SiteId>,
    block_x: Value,
    gang: Gang,
    state: State,
    scopes: Vec<Scope>,
    /// The position of each loop around the current statement, and the number of its iteration.
    iterations: Vec<(u32, Value)>,
    /// Those of the loops that may never end.
    suspects: Vec<Suspect>,
    /// Blocks after which the gang (outside a phase, the whole block) has nothing more to do.
    exits: Vec<BlockId>,
    /// How many fast versions hold the current statement; `None` in a general one.
    versions: Option<u32>,
    /// Where each gang's lanes that have not returned are kept, if a later phase must know.
    alive: Option<usize>,
    /// Where registers are kept across barriers.
    homes: BTreeMap<Reg, usize>,
    discoveries: &'a mut Discoveries,
}

impl Emitter<'_> {
    /// The whole function: a loop over a row of blocks.
    fn blocks(&mut self) {
        let b = self.b;
        b.effect(Op::Refuel(fuel::FUEL));
        self.block_x = b.open_loop(&[b.input(frame::FIRST_BLOCK[0])])[0];
        b.assume(self.block_x, Known::between(0, self.target.grid_limit(0) - 1));
        self.set_cell(frame::BLOCK_X, self.block_x);
        self.revive();
        if self.body(&self.plan.kernel.body) {
            self.exits.push(b.current());
        }
        b.join(&self.exits);
        let next = b.offset(self.block_x, 1);
        // The CPU sees by itself what a simple kernel with one row will read next.
        if self.plan.phases.len() > 1 || self.target.block[0] < self.target.threads() {
            self.prefetch(0, &[(self.block_x, next)], 1);
        }
        b.close_loop_while(b.test(Cond::Below, next, b.input(frame::END_X)), &[next]);
        b.ret();
    }

    /// Gives whether any lane can reach the end.
    fn body(&mut self, body: &[Inst]) -> bool {
        let mut at = 0;
        while let Some(inst) = body.get(at) {
            self.temporaries_taken.set(0);
            self.site.set(inst.site);
            let reached = match &inst.stmt {
                _ if self.b.size() > LIMIT => self.finish(),
                Stmt::Load { .. } | Stmt::Store { .. } => {
                    at += self.access(&body[at..]);
                    continue;
                }
                Stmt::If { cond, then, otherwise } => {
                    let cond = self.operand(*cond);
                    let branch = branches::Branch { inst, cond, then, otherwise };
                    match self.branch(&branch, &body[at + 1..]) {
                        branches::Built::Statement(reached) => reached,
                        branches::Built::Rest(reached) => return reached,
                    }
                }
                &Stmt::Loop { label, .. } | &Stmt::Block { label, .. }
                    if self.may_be_serial(inst) =>
                {
                    self.serial_or_abreast(inst, label)
                }
                _ => self.statement(inst),
            };
            if !reached {
                return false;
            }
            at += 1;
        }
        true
    }

    fn statement(&mut self, inst: &Inst) -> bool {
        if let Some((label, body)) = self.plan.phase(inst) {
            return self.phase(inst, label, body);
        }
        match &inst.stmt {
            Stmt::Assign { dst, .. } if self.plan.rematerialised.contains_key(dst) => {}
            Stmt::Assign { dst, op } => self.set(*dst, self.evaluate(op, self.ty(*dst))),

            &Stmt::Atomic { dst, op, value, expected, ref access, .. } => {
                let wanted = self.liveness.after(inst).contains(&dst);
                let operands = [value, expected].map(|operand| self.operand(operand));
                if let Some(old) = self.atomic(op, self.ty(dst), &access.address, operands, wanted)
                {
                    self.acquire(access.address.region);
                    self.set(dst, old);
                }
            }
            // One thread runs the whole block.
            Stmt::Fence(ir::Scope::Block) => {}
            Stmt::Fence(ir::Scope::Device) => {
                self.forget_reads(None);
                self.b.effect(Op::Fence);
            }
            Stmt::Barrier { .. } => self.suspend(),
            Stmt::Unit(call) => return self.unit(call),
            &Stmt::Warp { dst, op, mask, value } => {
                if let Some(result) = self.warp(op, self.ty(dst), mask, value) {
                    self.set(dst, result);
                }
            }
            &Stmt::Bounds { index, len, message } => return self.bounds(inst, index, len, message),
            &Stmt::Fault { kind, message, ref values } => {
                return self.fault(inst, kind, message, values);
            }
            &Stmt::Print { message, ref values, to_stderr } => {
                self.print(message, values, to_stderr);
            }
            Stmt::Loop { label, body, .. } => return self.repeat(inst, *label, body),
            Stmt::Block { label, body, .. } => {
                self.open_scope(inst, Some(*label));
                let reached = self.body(body);
                return self.close_scope(reached);
            }
            Stmt::Break(label, _) => return self.leave_for(*label),
            Stmt::Return => return self.retire(),
            Stmt::If { .. } | Stmt::Load { .. } | Stmt::Store { .. } => {
                unreachable!("`body` builds it")
            }
            Stmt::CheckOverflow { .. } | Stmt::Step { .. } => {
                unreachable!("not a statement of a plain, planned kernel")
            }
        }
        true
    }

    fn ty(&self, reg: Reg) -> ir::Scalar {
        self.plan.kernel.ty(reg)
    }

    fn set(&mut self, reg: Reg, val: Val) {
        // Where paths meet, only what holds of all the register's values is still true.
        let val = Val { fit: self.plan.kernel.regs[reg.index()].fit, ..val };
        self.work.update(|work| work.with(&val));
        self.state.env.insert(reg, val);
    }

    /// The cell that counts how often the current statement takes a slow way.
    fn slow_cell(&self, way: Slow) -> usize {
        let (site, mut counters) = (self.site.get(), self.counters.borrow_mut());
        let known = counters.iter().rev().take(64).find(|it| (it.site, it.way) == (site, way));
        known.map(|counter| counter.cell).unwrap_or_else(|| {
            let cell = self.reserve(8);
            counters.push(Counter { site, way, cell });
            cell
        })
    }

    fn note_slow(&self, way: Slow) {
        if !self.b.is_cold() {
            self.work.update(|work| work.with_slow(way));
        }
        if self.gang.lane.is_none() {
            let cell = self.slow_cell(way);
            let lanes = self.b.count(Count::Ones, self.state.mask);
            self.set_cell(cell, self.b.add(self.cell(cell), lanes));
        }
    }
}
