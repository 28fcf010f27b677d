//! Data races, decided by happens-before.
//!
//! Each block has a logical time, which every barrier, `syncwarp` and fence advances. An access
//! leaves a [`Record`] of its block, time, lanes and place in the [`history`] of the cell that it
//! touches. Before that, it is compared with the records there: two accesses race if their kinds
//! conflict and the later thread's [`Order`] does not know of the earlier one. Which of the two
//! happened to run first makes no difference to that.
//!
//! A cluster's barrier passes on what its blocks know. After a grid's barrier nothing earlier can
//! race, so the histories start afresh.
//!
//! The history is kept short by dropping only what cannot change the verdict, so if a launch has a
//! race, one is reported; after fixing it, the next launch may show another at the same cell.
//!
//! Three shortcuts keep most accesses out of the histories, and change no finding: [`intervals`]
//! and [`screen`] for shared memory, and [`runs`] for buffers.

mod advice;
mod clock;
mod dependence;
mod flags;
mod history;
mod intervals;
mod order;
mod plan;
mod record;
mod report;
mod runs;
mod screen;
mod shadow;

use std::sync::{Arc, Mutex};

pub(super) use advice::Advices;
use clock::Clock;
use flags::{Flag, Released};
use history::Visit;
use intervals::Regions;
pub(super) use order::Knowledge;
use order::Order;
use plan::Plan;
use record::{Record, Time};
use runs::Share;
use rustc_hash::FxHashMap;
use screen::Screen;
use shadow::{GlobalShadow, PAGE_CELLS, Page};

use super::budget::{Account, Charge, table_bytes, vec_bytes};
use super::case::Case;
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Meeting, Pc, Program, Transfer, vectorised};
use crate::error::{Error, ErrorKind};
use crate::ir::{AtomicOp, Kernel, RANK_STRIDE, RegionId, Scope, Space, Stmt};

/// A time of some lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub block: usize,
    pub warp: usize,
    pub lanes: u32,
    time: Time,
}

/// What the blocks of a launch share.
pub(super) struct Races {
    plan: Arc<Plan>,
    /// Only tests turn them off.
    pub takes_shortcuts: bool,
    /// For each region.
    global: Vec<Option<GlobalShadow>>,
    released: Mutex<Released>,
    charge: Charge,
}

impl Races {
    pub fn new(program: &Program, launch: &Launch<'_>, account: &Arc<Account>) -> Self {
        let charge = Charge::new(account, 0);
        let plan = Plan::of(program, launch.grid.count());
        let global = program.kernel.regions.iter().zip(&plan.regions).map(|(region, facts)| {
            let Space::Global { param, .. } = region.space else { return None };
            let Argument::Buffer(Some(window)) = &launch.arguments[param] else { return None };
            Some(GlobalShadow::new(
                (window.len * region.element.size()) >> facts.cell_shift?,
                &charge,
            ))
        });
        let released = Released::new(account).into();
        Self { global: global.collect(), plan, takes_shortcuts: true, released, charge }
    }

    /// Whether the kernel uses neither units nor clusters.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.plan.is_plain
    }

    /// Whether all accesses to a writable region move scalars of one size.
    #[inline]
    pub fn has_one_size(&self, region: RegionId) -> bool {
        self.plan.regions[region.index()].sizes.is_power_of_two()
    }

    pub fn account(&self) -> &Arc<Account> {
        &self.charge.account
    }
}

/// What the blocks of a cluster share.
pub(super) struct ClusterRaces {
    /// For each region, if it is remote.
    shadows: Vec<Option<GlobalShadow>>,
    /// What its blocks knew when they came to their barriers.
    known: Knowledge,
    charge: Charge,
}

impl ClusterRaces {
    pub fn new(races: &Races, kernel: &Kernel, blocks: usize) -> Self {
        let charge = Charge::new(races.account(), 0);
        let shadows = kernel.regions.iter().zip(&races.plan.regions).map(|(region, facts)| {
            let shift =
                facts.cell_shift.filter(|_| matches!(region.space, Space::Remote { .. }))?;
            Some(GlobalShadow::new((blocks * RANK_STRIDE) >> shift, &charge))
        });
        Self { shadows: shadows.collect(), known: Knowledge::default(), charge }
    }
}

/// Finds the races of one block after another.
pub(super) struct Detector<'a> {
    races: &'a Races,
    launch: &'a Launch<'a>,
    order: Order,
    /// The barriers of the grid that the block has passed.
    epoch: u32,
    /// For each region, its pages if it is shared memory.
    shared: Vec<Vec<Page>>,
    /// For each region, if it is shared memory that can do without its pages at times.
    screens: Vec<Option<Screen>>,
    /// The regions in which two accesses may conflict before the next barrier.
    contested: Regions,
    /// What an atomic hands to a thread of this block, for each scope of fence.
    released: FxHashMap<Flag, [Clock; 2]>,
    /// Bytes of shadow that are not yet charged.
    grown: usize,
}

impl<'a> Detector<'a> {
    pub fn new(races: &'a Races, kernel: &Kernel, launch: &'a Launch<'a>) -> Self {
        let screens = kernel.regions.iter().zip(&races.plan.regions).map(|(region, facts)| {
            let bytes = match region.space {
                Space::Shared => region.element.size(),
                Space::DynamicShared => launch.dynamic_shared,
                _ => return None,
            };
            let shift = facts.cell_shift.filter(|_| races.takes_shortcuts && races.is_plain())?;
            Some(Screen::new(bytes.div_ceil(1 << shift)))
        });
        Self {
            screens: screens.collect(),
            contested: Regions::default(),
            races,
            launch,
            epoch: 0,
            order: Order::new(launch.block.count().div_ceil(32), races.account()),
            shared: races.plan.regions.iter().map(|_| Vec::new()).collect(),
            released: FxHashMap::default(),
            grown: 0,
        }
    }

    pub fn start(&mut self, block: usize) {
        self.order.start(block);
        self.epoch = 0;
        self.shared.iter_mut().flatten().for_each(Page::clear);
        self.released.clear();
        self.begin_interval(0);
    }

    /// All threads of the block go on from this step, at its start or after a barrier.
    pub fn begin_interval(&mut self, pc: Pc) {
        self.contested = self.races.plan.contested[pc];
        self.screens.iter_mut().flatten().for_each(Screen::reset);
    }

    pub fn barrier(&mut self) {
        self.order.barrier();
    }

    /// The block comes to its cluster's barrier, or ends.
    pub fn arrive(&mut self, cluster: &mut ClusterRaces) {
        self.order.barrier();
        self.order.tell(&mut cluster.known);
    }

    /// The block passes its cluster's barrier.
    pub fn leave(&mut self, cluster: &ClusterRaces) {
        self.order.learn(&cluster.known);
    }

    pub fn pass_grid_barrier(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// The present, for some lanes of this block.
    pub fn moment(&self, warp: usize, lanes: u32) -> Moment {
        Moment { block: self.order.block, warp, lanes, time: self.order.now }
    }

    /// Whether a thread, given by its warp and lane, comes after any lane of a moment.
    pub fn knows(&self, thread: (usize, usize), moment: Moment) -> bool {
        self.unknown(thread, moment) != moment.lanes
    }

    /// As [`Self::knows`], for any thread of a warp.
    pub fn warp_knows(&self, warp: usize, moment: Moment) -> bool {
        (0..32).any(|lane| self.knows((warp, lane), moment))
    }

    /// As [`Self::knows`], for all lanes of the moment.
    pub fn knows_all(&self, thread: (usize, usize), moment: Moment) -> bool {
        self.unknown(thread, moment) == 0
    }

    /// The lanes of a moment that neither the whole block nor `known` comes after.
    pub fn unknown_to(
        &self,
        known: &Knowledge,
        Moment { block, warp, lanes, time }: Moment,
    ) -> u32 {
        self.order.unknown_to(known, (block, warp, lanes), time)
    }

    /// Some lanes arrive at an `AsyncBarrier`.
    pub fn tell(&mut self, warp: usize, lanes: u32, known: &mut Knowledge) {
        self.order.tell_lanes(warp, lanes, known);
    }

    /// Some lanes have waited for an `AsyncBarrier`.
    pub fn learn(&mut self, warp: usize, lanes: u32, known: &Knowledge) {
        self.order.learn_lanes(warp, lanes, known);
    }

    /// Adds what the block knew at its last barrier, which another block does not.
    pub fn tell_of_block(&self, known: &mut Knowledge) {
        self.order.tell(known);
    }

    /// Some lanes have waited for a phase in which other blocks released tiles.
    pub fn learn_released(&mut self, warp: usize, lanes: u32, known: &Knowledge) {
        self.order.learn_released(warp, lanes, known);
    }

    /// Judges a thread's tensor copy, which also comes after what was released to the thread.
    pub fn as_tensor_copy<T>(&mut self, thread: usize, judge: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.order.add_released(thread);
        let verdict = judge(self);
        if let Some(before) = before {
            self.order.restore(thread, before);
        }
        verdict
    }

    /// The lanes of a moment that a thread does not come after.
    pub fn unknown(
        &self,
        thread: (usize, usize),
        Moment { block, warp, lanes, time }: Moment,
    ) -> u32 {
        self.order.unknown(thread, (block, warp, lanes), time)
    }

    /// Whether the whole block comes after all lanes of a moment.
    pub fn block_knows(&self, Moment { block, warp, lanes, time }: Moment) -> bool {
        self.order.unknown_to_block((block, warp, lanes), time) == 0
    }

    pub fn sync_warp(&mut self, case: &mut Case<'_>, meeting: &Meeting<'_>) {
        // A deferred access must meet the histories under the order of its own time.
        for region in (0..self.screens.len() as u32).map(RegionId) {
            self.lift_screen(case, region);
        }
        // As at a barrier, lanes that have returned count as present.
        self.order.sync_warp(meeting.warp, meeting.lanes | meeting.mask & !meeting.missing);
    }

    pub fn fence(&mut self, instruction: &Instruction<'_>, scope: Scope) {
        if self.races.plan.hands_over {
            self.order.fence(instruction.warp, instruction.lanes, scope);
        }
    }

    fn fits_records(&self) -> bool {
        self.races.plan.layout.holds(self.order.block, self.order.now)
    }

    /// What it keeps beside the histories and the clocks, which are charged as they grow.
    pub fn bytes(&self) -> usize {
        let pages: usize = self.shared.iter().map(vec_bytes).sum();
        let screens: usize = self.screens.iter().flatten().map(Screen::bytes).sum();
        pages + screens + self.order.bytes() + table_bytes(&self.released)
    }

    pub fn pause(&mut self, kernel: &str) -> Result<(), Error> {
        self.races.charge.add(std::mem::take(&mut self.grown));
        if self.fits_records() {
            return Ok(());
        }
        let title =
            format!("kernel `{kernel}` has more blocks and barriers than the checker can count");
        Err(Error::new(ErrorKind::OutOfMemory, title)
            .help("check a smaller input, or turn checks off (`checks(false)`, or `GPU_CHECK=0`)"))
    }

    /// Whether a plain access to a region would change nothing now.
    #[inline]
    pub fn ignores(&self, region: RegionId) -> bool {
        let plan = &self.races.plan;
        let is_quiet = self.screens[region.index()].is_some() && !self.contested.contains(region);
        plan.regions[region.index()].cell_shift.is_none() || (is_quiet && !plan.hands_over)
    }

    /// An access to a remote region needs its `cluster`.
    #[inline]
    pub fn access(
        &mut self,
        case: &mut Case<'_>,
        cluster: Option<&ClusterRaces>,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let plan = &self.races.plan;
        let (facts, point) = (plan.regions[transfer.region.index()], plan.point_at[instruction.pc]);
        let recorded = point != 0 && self.fits_records();
        if recorded && !self.is_spared(case, instruction, transfer) {
            self.record(
                case,
                cluster,
                (instruction.pc, instruction.warp, instruction.lanes),
                transfer,
            );
        }
        if plan.hands_over {
            let mut unfenced = instruction.lanes;
            if let Some(&Stmt::Atomic { dst, op, scope, .. }) = instruction.step.stmt()
                && facts.is_flag
            {
                let acquires = op != AtomicOp::Store && case.program.is_read(dst);
                let cluster = cluster.map_or(0, |_| self.launch.cluster_of(case.block).0);
                self.hand_over(instruction, (transfer, cluster), (op, scope), acquires, recorded);
                unfenced &= !transfer.stored;
            }
            self.order.accessed(instruction.warp, if recorded { unfenced } else { 0 });
        }
    }

    /// Whether an access can stay out of the histories. If not, it brings them up to date.
    #[inline]
    fn is_spared(
        &mut self,
        case: &mut Case<'_>,
        &Instruction { pc, warp, lanes, .. }: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) -> bool {
        let (plan, region) = (&self.races.plan, transfer.region);
        let Some(screen) = &mut self.screens[region.index()] else { return false };
        if !self.contested.contains(region) {
            return true;
        }
        // Fences and atomics change the order as they go, so no access can wait for later.
        let shift = plan.regions[region.index()].cell_shift.filter(|_| !plan.hands_over);
        let effect = plan.effect(plan.point_at[pc]);
        if shift.is_some_and(|shift| screen.defers((pc, warp, lanes), transfer, effect, shift)) {
            return true;
        }
        self.lift_screen(case, region);
        false
    }

    fn lift_screen(&mut self, case: &mut Case<'_>, region: RegionId) {
        let Some(screen) = &mut self.screens[region.index()] else { return };
        for access in screen.lift() {
            let (offsets, width) = (&access.offsets(), access.width);
            let transfer = Transfer { region, offsets, width, stored: 0, trace: None };
            self.record(case, None, (access.pc, access.warp, access.lanes), &transfer);
        }
    }

    /// Half of a copy, which some lanes started at a step, may be happening as late as now.
    pub fn still_copying(
        &mut self,
        case: &mut Case<'_>,
        cluster: Option<&ClusterRaces>,
        (pc, warp, lanes): (Pc, usize, u32),
        transfer: &Transfer<'_>,
    ) {
        self.record(case, cluster, (pc, warp, lanes), transfer);
        self.order.accessed(warp, lanes);
    }

    /// Compares the access of some lanes at a step with the histories, and adds it to them.
    fn record(
        &mut self,
        case: &mut Case<'_>,
        cluster: Option<&ClusterRaces>,
        lanes: (Pc, usize, u32),
        transfer: &Transfer<'_>,
    ) {
        vectorised(
            #[inline(always)]
            move || self.record_lanes(case, cluster, lanes, transfer),
        );
    }

    #[inline(always)]
    fn record_lanes(
        &mut self,
        case: &mut Case<'_>,
        cluster: Option<&ClusterRaces>,
        (pc, warp, mut left): (Pc, usize, u32),
        transfer: &Transfer<'_>,
    ) {
        let (plan, region) = (&self.races.plan, transfer.region.index());
        let (point, shift) = (plan.point_at[pc], plan.regions[region].cell_shift);
        let Some(shift) = shift.filter(|_| point != 0 && self.fits_records()) else { return };
        let remote = cluster.and_then(|cluster| cluster.shadows[region].as_ref());
        let global = self.races.global[region].as_ref().or(remote);
        let mut visit = Visit::new(plan, &self.order, point, warp, global.is_some());
        let (mut locked, mut grown) = (None, 0);
        // The lanes that may yet start a run.
        let mut untried = if self.races.takes_shortcuts { left } else { 0 };
        while left != 0 {
            if let Some(shadow) = global.filter(|_| untried & left == left) {
                let (index, share) = Share::first(transfer, left, shift);
                untried &= !share.lanes;
                if share.is_worth_a_run() {
                    let page = shadow.page(index, self.epoch, &mut locked, &mut grown);
                    if page.admits_run(share, &mut visit, &mut grown) {
                        left &= !share.lanes;
                        continue;
                    }
                }
            }
            // Neighbouring lanes with one address share a record.
            let first = left.trailing_zeros() as usize % 32;
            let (offset, mut last) = (transfer.offsets[first], first);
            while last < 31 && transfer.offsets[last + 1] == offset && left >> (last + 1) & 1 == 1 {
                last += 1;
            }
            left &= (u32::MAX << 1) << last;
            visit.begin(first, last);
            let first_cell = offset as usize >> shift;
            for cell in first_cell..first_cell + (transfer.width >> shift) {
                let page = match global {
                    Some(shadow) => {
                        shadow.page(cell / PAGE_CELLS, self.epoch, &mut locked, &mut grown)
                    }
                    None => shadow::shared_page(&mut self.shared[region], cell / PAGE_CELLS),
                };
                page.admit(cell % PAGE_CELLS, &mut visit, &mut grown);
            }
            if !visit.races.is_empty() {
                visit.races.drain(..).for_each(|race| {
                    report::race(case, plan, transfer.region, offset as usize, race)
                });
            }
        }
        match cluster.filter(|_| remote.is_some()) {
            Some(cluster) => cluster.charge.add(grown),
            None => self.grown += grown,
        }
    }
}

/// Two accesses with nothing to order them, each with one of its lanes; the earlier first.
type Race = [(Record, usize); 2];
