//! Happens-before, as the threads of one block see it.
//!
//! A thread *knows* its own accesses, its block's from before the last barrier, those of lanes that
//! it met at a `syncwarp`, and what it acquired through atomics. A fence *publishes* all that it
//! knows; an atomic write releases what is published; an atomic read whose result is used acquires
//! that. Barriers and `syncwarp` pass on both what is known and what is published, so one thread
//! may raise the flag for a block whose threads have all fenced. A thread *relays* what it has
//! acquired without a fence of its own, unless it says by a `threadfence_block` that it hands over to
//! its block only.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::clock::{Clock, not_after};
use super::record::Time;
use crate::backend::interpreter::lanes_of;
use crate::ir::Scope;
use crate::tools::check::budget::{Account, vec_bytes};

pub(super) struct Order {
    pub block: usize,
    pub now: Time,
    /// The time of the last barrier.
    pub floor: Time,
    warps: Vec<WarpOrder>,
    /// What any thread had acquired at the last barrier.
    acquired: Clock,
    /// What any thread had published by then. Here and below, the index is a [`Scope`].
    published: [Clock; 2],
    /// For each thread, what other blocks have released to its tensor copies.
    released: FxHashMap<usize, Clock>,
    account: Arc<Account>,
}

/// What some blocks or threads had acquired and published, and their own times, when they came to
/// a barrier.
#[derive(Default)]
pub(in crate::tools::check) struct Knowledge {
    acquired: Clock,
    published: [Clock; 2],
}

#[derive(Default)]
struct WarpOrder {
    /// The time of the last `syncwarp` of all lanes.
    floor: Time,
    /// For each lane, the times that it knows of the others from a `syncwarp` of some.
    seen: Vec<[Time; 32]>,
    /// Empty until a lane fences or acquires, and again after a barrier.
    lanes: Vec<LaneOrder>,
    /// Lanes with accesses that they have not published.
    unfenced: [u32; 2],
}

#[derive(Clone, Default)]
struct LaneOrder {
    acquired: Clock,
    published: [View; 2],
    /// What it has acquired from the whole device since its last fence.
    relayed: Clock,
}

/// A clock, with the parts that concern its own block and warp kept apart, since most threads that
/// fence never release.
#[derive(Clone, Default)]
struct View {
    clock: Clock,
    block: Time,
    warp: [Time; 32],
}

fn raise(times: &mut [Time; 32], other: &[Time; 32]) {
    times.iter_mut().zip(other).for_each(|(time, other)| *time = *other.max(time));
}

impl View {
    fn add_to(&self, clock: &mut Clock, account: &Arc<Account>, block: usize, warp: usize) {
        let mut own = Clock::of_block(account, block, self.block);
        if self.warp.iter().any(|&time| time > self.block) {
            own.absorb(&Clock::of_warp(account, block, warp, &self.warp));
        }
        clock.absorb(&self.clock);
        clock.absorb(&own);
    }
}

impl LaneOrder {
    fn take(&mut self, acquired: &Clock, published: [&Clock; 2]) {
        self.acquired.absorb(acquired);
        self.published.iter_mut().zip(published).for_each(|(view, clock)| view.clock.absorb(clock));
    }

    fn absorb(mut self, other: &Self) -> Self {
        self.acquired.absorb(&other.acquired);
        self.published[Scope::Device as usize].clock.absorb(&other.relayed);
        for (view, other) in self.published.iter_mut().zip(&other.published) {
            view.clock.absorb(&other.clock);
            view.block = view.block.max(other.block);
            raise(&mut view.warp, &other.warp);
        }
        self
    }
}

impl WarpOrder {
    fn lane(&mut self, lane: usize) -> &mut LaneOrder {
        self.lanes.resize_with(32, LaneOrder::default);
        &mut self.lanes[lane]
    }

    /// What some lanes know of their warp between them, beyond its floor.
    fn times_after_meeting(&self, lanes: u32, now: Time) -> [Time; 32] {
        let mut times = std::array::from_fn(|lane| if lanes >> lane & 1 == 1 { now } else { 0 });
        lanes_of(lanes).filter_map(|lane| self.seen.get(lane)).for_each(|it| raise(&mut times, it));
        times
    }

    /// What some lanes have between them, if anything.
    fn joined(&self, lanes: u32) -> Option<LaneOrder> {
        let join = || {
            lanes_of(lanes).fold(LaneOrder::default(), |all, lane| all.absorb(&self.lanes[lane]))
        };
        (!self.lanes.is_empty()).then(join)
    }
}

impl Order {
    pub fn new(warps: usize, account: &Arc<Account>) -> Self {
        let warps = (0..warps).map(|_| WarpOrder::default()).collect();
        Self {
            block: 0,
            now: 0,
            floor: 0,
            warps,
            acquired: Clock::default(),
            published: Default::default(),
            released: FxHashMap::default(),
            account: account.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.warps.iter().map(|warp| vec_bytes(&warp.seen) + vec_bytes(&warp.lanes)).sum()
    }

    pub fn start(&mut self, block: usize) {
        (self.block, self.now, self.floor) = (block, 0, 0);
        (self.acquired, self.published) = Default::default();
        self.released.clear();
        for warp in &mut self.warps {
            (warp.floor, warp.unfenced) = (0, [0; 2]);
            warp.seen.clear();
            warp.lanes.clear();
        }
    }

    fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn barrier(&mut self) {
        self.floor = self.tick();
        for (index, warp) in self.warps.iter_mut().enumerate() {
            if let Some(all) = warp.joined(u32::MAX) {
                self.acquired.absorb(&all.acquired);
                for (view, clock) in all.published.iter().zip(&mut self.published) {
                    view.add_to(clock, &self.account, self.block, index);
                }
                warp.lanes.clear();
            }
        }
    }

    /// Adds what the block knew at its last barrier.
    pub fn tell(&self, all: &mut Knowledge) {
        all.acquired.absorb(&self.acquired);
        all.acquired.absorb(&Clock::of_block(&self.account, self.block, self.floor));
        all.published.iter_mut().zip(&self.published).for_each(|(all, own)| all.absorb(own));
    }

    /// For after [`Self::tell`].
    pub fn learn(&mut self, all: &Knowledge) {
        (self.acquired, self.published) = (all.acquired.clone(), all.published.clone());
    }

    /// Adds what some lanes know now, for other threads of this block.
    pub fn tell_lanes(&mut self, index: usize, lanes: u32, all: &mut Knowledge) {
        let now = self.tick();
        let warp = &self.warps[index];
        let mut times = warp.times_after_meeting(lanes, now);
        raise(&mut times, &[warp.floor; 32]);
        all.acquired.absorb(&Clock::of_warp(&self.account, self.block, index, &times));
        if let Some(own) = warp.joined(lanes) {
            all.acquired.absorb(&own.acquired);
            for (view, clock) in own.published.iter().zip(&mut all.published) {
                view.add_to(clock, &self.account, self.block, index);
            }
        }
    }

    /// For after [`Self::tell_lanes`].
    pub fn learn_lanes(&mut self, warp: usize, lanes: u32, all: &Knowledge) {
        for lane in lanes_of(lanes) {
            self.warps[warp].lane(lane).take(&all.acquired, all.published.each_ref());
        }
    }

    /// As [`Self::learn_lanes`], but only for the tensor copies that they start.
    pub fn learn_released(&mut self, warp: usize, lanes: u32, all: &Knowledge) {
        for lane in lanes_of(lanes).filter(|_| !all.acquired.is_empty()) {
            self.released.entry(warp * 32 + lane).or_default().absorb(&all.acquired);
        }
    }

    /// Lets a thread know what was released to it, and gives what [`Self::restore`] takes.
    pub fn add_released(&mut self, thread: usize) -> Option<Clock> {
        let released = self.released.get(&thread)?;
        let acquired = &mut self.warps[thread / 32].lane(thread % 32).acquired;
        let before = acquired.clone();
        acquired.absorb(released);
        Some(before)
    }

    pub fn restore(&mut self, thread: usize, before: Clock) {
        self.warps[thread / 32].lane(thread % 32).acquired = before;
    }

    pub fn sync_warp(&mut self, warp: usize, lanes: u32) {
        let now = self.tick();
        let warp = &mut self.warps[warp];
        if lanes == u32::MAX {
            warp.floor = now;
        } else {
            let times = warp.times_after_meeting(lanes, now);
            warp.seen.resize(32, [0; 32]);
            lanes_of(lanes).for_each(|lane| warp.seen[lane] = times);
        }
        if let Some(all) = warp.joined(lanes) {
            lanes_of(lanes).for_each(|lane| warp.lanes[lane].clone_from(&all));
        }
    }

    pub fn accessed(&mut self, warp: usize, lanes: u32) {
        self.warps[warp].unfenced.iter_mut().for_each(|unfenced| *unfenced |= lanes);
    }

    pub fn fence(&mut self, warp: usize, lanes: u32, scope: Scope) {
        let now = self.tick();
        let warp = &mut self.warps[warp];
        warp.unfenced[..=scope as usize].iter_mut().for_each(|unfenced| *unfenced &= !lanes);
        for lane in lanes_of(lanes) {
            let mut view =
                View { clock: self.acquired.clone(), block: self.floor, warp: [warp.floor; 32] };
            warp.seen.get(lane).into_iter().for_each(|seen| raise(&mut view.warp, seen));
            view.warp[lane] = now;
            let own = warp.lane(lane);
            view.clock.absorb(&own.acquired);
            own.published[..=scope as usize].fill(view);
            own.relayed = Clock::default();
        }
    }

    pub fn acquire(&mut self, warp: usize, lane: usize, [of_block, of_device]: [&Clock; 2]) {
        let own = self.warps[warp].lane(lane);
        own.take(of_block, [of_block, &Clock::default()]);
        own.relayed.absorb(of_device);
    }

    /// What an atomic write hands over, for each scope; for the block's only if `both`.
    ///
    /// If the atomic left a record and follows the fence directly, it hands itself over as well:
    /// whoever reads its value has seen it happen, and may reset the flag with a plain write.
    pub fn release(&mut self, index: usize, lane: usize, recorded: bool, both: bool) -> [Clock; 2] {
        let now = if recorded { self.tick() } else { self.now };
        let warp = &mut self.warps[index];
        let mut clocks = self.published.clone();
        for (scope, clock) in clocks.iter_mut().enumerate().skip(usize::from(!both)) {
            if recorded && warp.unfenced[scope] >> lane & 1 == 0 {
                warp.lane(lane).published[scope].warp[lane] = now;
            }
            warp.lanes.get(lane).into_iter().for_each(|own| {
                own.published[scope].add_to(clock, &self.account, self.block, index);
                clock.absorb(&own.relayed);
            });
        }
        clocks
    }

    /// As [`Self::unknown`], with only what all threads of this block know.
    #[inline]
    pub fn unknown_to_block(&self, lanes: (usize, usize, u32), time: Time) -> u32 {
        if lanes.0 == self.block && time < self.floor {
            0
        } else {
            self.acquired.unknown(lanes, time)
        }
    }

    /// As [`Self::unknown_to_block`], with what some threads have told as well.
    pub fn unknown_to(&self, all: &Knowledge, lanes: (usize, usize, u32), time: Time) -> u32 {
        self.unknown_to_block(lanes, time) & all.acquired.unknown(lanes, time)
    }

    /// Those of some lanes, given with their block and warp, whose accesses at a time do not
    /// happen before what a thread of this block does now.
    #[inline]
    pub fn unknown(
        &self,
        (warp, lane): (usize, usize),
        (block, other, mut lanes): (usize, usize, u32),
        time: Time,
    ) -> u32 {
        let own = &self.warps[warp];
        if block == self.block {
            if other == warp && time < own.floor {
                return 0;
            }
            if other == warp {
                lanes &= !(1 << lane);
                lanes = own.seen.get(lane).map_or(lanes, |seen| not_after(seen, lanes, time));
            }
        }
        lanes = self.unknown_to_block((block, other, lanes), time);
        own.lanes.get(lane).map_or(lanes, |own| own.acquired.unknown((block, other, lanes), time))
    }
}
