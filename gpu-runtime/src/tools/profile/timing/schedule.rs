//! From the statements that a warp runs to its instructions, in the order that a compiler gives them.
//!
//! Between two boundaries, such as branches and barriers, each instruction goes as early as its
//! operands allow. So independent loads overlap, those of unrolled iterations too.

use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{Operand, Pipeline, Reg, SiteId, Stmt, UnitOp};
use crate::tools::profile::hardware::{L1_LATENCY, L2_LATENCY};
use crate::tools::profile::machine::{Class, Id, Machine, Rate, Role};
use crate::tools::profile::observe::{Effect, Route, Touch};

/// A compiler spends no more registers than this on values that are still on their way.
const MOST_LOADED_WORDS: u32 = 24;

/// Nor more than this on those that it loads ahead of a barrier.
const MOST_EARLY_WORDS: u32 = 4;

/// The three instructions, by number, that a value is likeliest to wait for. 0 stands for none.
pub(super) type Sources = [u32; 3];

/// The instructions of one warp, or some stretches of them.
#[derive(Debug, Default)]
pub struct Listing {
    pub(super) ops: Vec<Op>,
    /// The lines of all their requests, one after the other.
    pub(super) touches: Vec<Touch>,
}

impl Listing {
    /// The line of each access to local memory.
    pub(super) fn local_lines(&self) -> impl Iterator<Item = u64> {
        let is_local =
            |op: &&Op| matches!(op.kind, Kind::Memory(Request { route: Route::Local, .. }));
        let touches = self.ops.iter().filter(is_local).flat_map(|op| op.touches.clone());
        touches.map(|at| self.touches[at as usize].line)
    }
}

/// The instructions of one run of a statement.
#[derive(Clone, Debug)]
pub(super) struct Op {
    /// From 1, in the order of the source.
    pub number: u32,
    pub id: u32,
    pub sources: Sources,
    pub kind: Kind,
    pub touches: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub route: Route,
    pub effect: Effect,
    /// The passes through L1 or shared memory.
    pub passes: u8,
    /// For an atomic, how often L2 must read, change and write a sector.
    pub updates: u8,
    /// The registers that each lane moves.
    pub words: u8,
    /// For an atomic that is a loop around a compare-and-swap, how often that goes round.
    pub rounds: u8,
    /// Its values are floats.
    pub is_float: bool,
    /// It is an atomic for which L2 sends the old values back.
    pub is_answered: bool,
    /// It stores to the lines of the store before it, and L1 may send the two together.
    pub merges: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Compute,
    Memory(Request),
    /// The copy engine moves this many lines, of the allocation that the one touch is in.
    Bulk(Effect, u32),
    Shuffle,
    /// Nothing after it issues until it has ended.
    Branch,
    Barrier,
}

/// The work of one [`Pipeline`]: the last instruction of each group that is not yet waited for, and
/// of the group that is not yet committed.
#[derive(Default)]
struct Groups {
    committed: Vec<Sources>,
    open: Sources,
}

pub struct Scheduler<'a> {
    machine: &'a Machine,
    listing: Listing,
    most: usize,
    /// The statements that come now are left out.
    pub is_paused: bool,
    /// The predicate of the statements that come now.
    pub predicate: Option<Reg>,
    /// For each number, when the compiler expects it to start and to end.
    times: Vec<(u32, u32)>,
    values: Vec<Sources>,
    /// The first instruction since the last boundary.
    first: usize,
    /// The earliest time for those.
    floor: u32,
    loaded_words: u32,
    /// The first instruction since the last branch, and the words that have been moved there.
    early: (usize, u32),
    /// For each region, the last store to it.
    stores: Vec<u32>,
    /// The last store to any buffer, the last store of all, and the last check.
    buffer_store: u32,
    store: u32,
    check: u32,
    /// The places of the checks since the last boundary.
    checked: FxHashSet<SiteId>,
    pipelines: [Groups; 3],
}

impl<'a> Scheduler<'a> {
    /// It lists no more than `most` runs of statements.
    pub fn new(machine: &'a Machine, most: usize) -> Self {
        Self {
            machine,
            listing: Listing::default(),
            most,
            is_paused: false,
            predicate: None,
            times: vec![(0, 0)],
            values: vec![[0; 3]; machine.kernel.regs.len()],
            first: 0,
            floor: 0,
            loaded_words: 0,
            early: (0, 0),
            stores: vec![0; machine.kernel.regions.len()],
            buffer_store: 0,
            store: 0,
            check: 0,
            checked: FxHashSet::default(),
            pipelines: Default::default(),
        }
    }

    pub fn finish(mut self) -> Listing {
        self.boundary();
        self.listing
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.is_paused || self.listing.ops.len() >= self.most
    }

    /// Gives some registers their values, all at once and with no instruction.
    pub fn copy(&mut self, moves: &[(Reg, Operand)]) {
        if self.is_closed() {
            return;
        }
        let source = |from: Operand| from.as_reg().map_or([0; 3], |reg| self.values[reg.index()]);
        let sources: SmallVec<[_; 8]> = moves.iter().map(|it| source(it.1)).collect();
        for ((reg, _), sources) in moves.iter().zip(sources) {
            self.values[reg.index()] = sources;
        }
    }

    /// For a statement that has no instructions this time.
    pub fn skip(&mut self, id: Id, stmt: &Stmt) {
        if self.is_closed() || stmt.bodies().next().is_some() {
            return;
        }
        let code = &self.machine.code[id];
        match code.role {
            Role::Repeats(same) => {
                self.define(stmt, same.map_or([0; 3], |it| self.values[it.index()]))
            }
            Role::Feeds(loaded) => self.values[loaded.index()] = self.inputs(stmt),
            // An earlier iteration has loaded its value.
            _ if code.rate != Rate::ALWAYS && stmt.access().is_some() => {}
            _ => self.define(stmt, self.inputs(stmt)),
        }
    }

    /// For a statement whose instructions ask nothing of memory.
    pub fn compute(&mut self, id: Id, stmt: &Stmt) {
        if self.is_closed() {
            return;
        }
        let (code, mut inputs) = (&self.machine.code[id], self.inputs(stmt));
        if let Stmt::Unit(call) = stmt {
            match call.op {
                UnitOp::Commit(pipeline) => {
                    let groups = &mut self.pipelines[pipeline as usize];
                    groups.committed.push(std::mem::take(&mut groups.open));
                }
                UnitOp::Wait(pipeline) => {
                    let groups = &mut self.pipelines[pipeline as usize].committed;
                    let ended = groups.drain(..groups.len().saturating_sub(call.constant(0)));
                    inputs = ended.rev().find(|last| last[0] != 0).unwrap_or_default();
                }
                _ => {}
            }
        }
        let result = if code.role == Role::Check {
            // What the check does not need sinks below it, so earlier loads stay on their way. But
            // nothing sinks into the next iteration of a loop that is unrolled.
            if self.checked.contains(&code.site) {
                self.boundary();
            }
            self.checked.insert(code.site);
            let result = self.push(id, inputs, Kind::Branch);
            self.follow(result[0], [self.store, self.check]);
            (self.check, self.early) = (result[0], (self.listing.ops.len(), 0));
            result
        } else if code.role == Role::Boundary {
            let kind =
                if matches!(stmt, Stmt::Barrier { .. }) { Kind::Barrier } else { Kind::Branch };
            self.boundary();
            let result = self.push(id, inputs, kind);
            self.boundary();
            if kind == Kind::Branch {
                self.early = (self.first, 0);
            }
            result
        } else if code.cost.count(Class::Warp) > 0 {
            self.push(id, inputs, Kind::Shuffle)
        } else {
            self.push(id, inputs, Kind::Compute)
        };
        if code.cost.count(Class::Product) > 0 {
            self.defer(Pipeline::Products, stmt, result);
        } else if stmt.bodies().next().is_none() {
            self.define(stmt, result);
        }
    }

    /// For one that makes a request, which `touches` these lines.
    pub fn access(
        &mut self,
        id: Id,
        stmt: &Stmt,
        request: Request,
        touches: &mut dyn Iterator<Item = Touch>,
    ) {
        let Some(region) = stmt.access().map(|it| it.address.region.index()) else { return };
        if matches!(stmt, Stmt::Load { .. }) {
            if self.loaded_words >= MOST_LOADED_WORDS {
                self.boundary();
                self.early = (self.first, 0);
            }
            self.loaded_words += u32::from(request.words);
        }
        let result = self.push(id, self.inputs(stmt), Kind::Memory(request));
        self.touch(touches);
        if (request.route, request.effect) == (Route::Global, Effect::Store) {
            self.merge_store(self.stores[region]);
        }
        let may_alias = self.machine.may_alias[region];
        if request.route == Route::Global && !may_alias {
            self.pass_barriers(request.words.into());
        }
        // It cannot pass a store that may be to the same place.
        let store = if may_alias { self.buffer_store } else { self.stores[region] };
        self.follow(result[0], [store, self.check]);
        if matches!(request.route, Route::Global | Route::Texture) {
            self.times[result[0] as usize].1 += L2_LATENCY as u32;
        }
        if request.effect != Effect::Load {
            (self.stores[region], self.store) = (result[0], result[0]);
            if may_alias {
                self.buffer_store = result[0];
            }
        }
        match stmt {
            Stmt::Unit(call) if matches!(call.op, UnitOp::Source { .. }) => {
                self.defer(Pipeline::Copies, stmt, result);
            }
            _ => self.define(stmt, result),
        }
    }

    /// Keeps an instruction from starting before some earlier ones.
    fn follow(&mut self, number: u32, earlier: [u32; 2]) {
        let (start, end) = self.times[number as usize];
        let delayed = earlier.map(|it| self.times[it as usize].0).into_iter().fold(start, u32::max);
        self.times[number as usize] = (delayed, end + (delayed - start));
    }

    /// Notes whether the last instruction stores to the lines of the one with this number.
    fn merge_store(&mut self, earlier: u32) {
        let Listing { ops, touches } = &mut self.listing;
        let Some((last, before)) = ops[self.first..].split_last_mut() else { return };
        let first_line = |op: &Op| touches.get(op.touches.start as usize).map(|touch| touch.line);
        if let Some(earlier) = before.iter().rfind(|op| op.number <= earlier)
            && first_line(earlier) == first_line(last)
            && let Kind::Memory(request) = &mut last.kind
        {
            request.merges = true;
        }
    }

    /// Moves the last instruction, which loads from a buffer that nothing writes, to before the
    /// barriers since the last branch. A little arithmetic for its address goes with it.
    fn pass_barriers(&mut self, words: u32) {
        let (ops, (start, moved)) = (&mut self.listing.ops, self.early);
        let Some(load) = ops.last_mut() else { return };
        let is_ready = self.times[load.number as usize].0 < self.floor + u32::from(L1_LATENCY);
        if start < self.first && is_ready && moved + words <= MOST_EARLY_WORDS {
            load.sources = [0; 3];
            ops[start..].rotate_right(1);
            self.first += 1;
            self.early = (start + 1, moved + words);
        }
    }

    /// For a copy of this many lines by the copy engine.
    pub fn bulk(&mut self, id: Id, effect: Effect, line: u64, lines: u32) {
        self.push(id, [0; 3], Kind::Bulk(effect, lines));
        self.touch(&mut std::iter::once(Touch { line, ..Touch::default() }));
    }

    /// Gives the last instruction its lines.
    fn touch(&mut self, touches: &mut dyn Iterator<Item = Touch>) {
        let Listing { ops, touches: all } = &mut self.listing;
        let first = all.len() as u32;
        all.extend(touches);
        if let Some(op) = ops.last_mut() {
            op.touches = first..all.len() as u32;
        }
    }

    /// Asynchronous work holds up the wait for it, and not the uses of its result.
    fn defer(&mut self, pipeline: Pipeline, stmt: &Stmt, result: Sources) {
        self.pipelines[pipeline as usize].open = result;
        self.define(stmt, [0; 3]);
    }

    fn define(&mut self, stmt: &Stmt, sources: Sources) {
        for dst in stmt.dsts() {
            self.values[dst.index()] = sources;
        }
    }

    fn inputs(&self, stmt: &Stmt) -> Sources {
        let mut latest: Sources = [0; 3];
        let end = |number: u32| self.times[number as usize].1;
        let mut add = |reg: Reg| {
            for source in self.values[reg.index()] {
                if source != 0
                    && !latest.contains(&source)
                    && let Some(least) = latest.iter_mut().min_by_key(|number| end(**number))
                    && end(*least) <= end(source)
                {
                    *least = source;
                }
            }
        };
        // A loop reads the values that it carries only later.
        if !matches!(stmt, Stmt::Loop { .. }) {
            stmt.reads(&mut add);
        }
        if let Some(predicate) = self.predicate {
            add(predicate);
        }
        latest
    }

    fn push(&mut self, id: Id, sources: Sources, kind: Kind) -> Sources {
        let (number, floor) = (self.times.len() as u32, self.floor);
        let start = sources.iter().map(|&it| self.times[it as usize].1).fold(floor, u32::max);
        let latency = self.machine.code[id].cost.latency.max(1);
        self.times.push((start, start.saturating_add(latency.into()).min(u32::MAX / 2)));
        self.listing.ops.push(Op { number, id: id as u32, sources, kind, touches: 0..0 });
        [number, 0, 0]
    }

    fn boundary(&mut self) {
        let (ops, times) = (&mut self.listing.ops, &mut self.times);
        ops[self.first..].sort_by_key(|op| times[op.number as usize].0);
        self.first = ops.len();
        // The instruction before the boundary marks the earliest time for those after it.
        if let Some(last) = ops.last() {
            self.floor = times[last.number as usize].0;
        }
        self.loaded_words = 0;
        self.checked.clear();
    }
}
