//! Runs the steps that no watcher needs to see, with as little as possible between them.

use super::compute::apply;
use super::execute::Turn;
use super::lanes::zeros;
use super::observer::Interest;
use super::program::{Action, Decoded, Kind, Load, Pc};
use super::warp::State;
use crate::ir::{RegionId, Stmt};

/// Where some running lanes are.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub pc: Pc,
    pub lanes: u32,
    /// The step at which other lanes of the warp have their turn.
    pub limit: Pc,
}

/// What the watchers have said of the first regions, each since its last store.
type Interests = [Option<Interest>; 32];

impl Turn<'_, '_> {
    #[inline]
    fn needs_every_step(&self) -> bool {
        self.block.watchers.iter().any(|watcher| watcher.needs_every_step(self.warp.index))
    }

    /// Whether the lanes may [hurry](Self::hurry): no seed interrupts them at any step, and no watcher
    /// needs to see their steps.
    #[inline]
    pub(super) fn may_hurry(&self) -> bool {
        (self.setup.schedule.seed.is_none() || self.setup.is_directed()) && !self.needs_every_step()
    }

    /// Gives the first step that it leaves to the caller, or `None` if the lanes have got to their
    /// limit and are parked. It does exactly what [`Self::follow`] would.
    #[inline(never)]
    pub(super) fn hurry(
        &mut self,
        Cursor { mut pc, mut lanes, mut limit }: Cursor,
    ) -> Option<Cursor> {
        let decoded = &self.setup.program.decoded[..];
        let interests = &mut Interests::default();
        loop {
            let step = &decoded[pc];
            let regs = &self.warp.regs;
            pc = match step.kind {
                Kind::Apply(ref function) => {
                    let write = self.warp.write(lanes, step.exclusive);
                    let result = &mut self.block.scratch.result;
                    apply(&mut self.warp.regs, result, (step, function), write);
                    pc + 1
                }
                Kind::Rare(_) => {
                    self.assign(pc, lanes);
                    pc + 1
                }
                Kind::Check(ref passes) => {
                    if !passes(regs.read(step.inputs[0]), regs.read(step.inputs[1]), lanes) {
                        return Some(Cursor { pc, lanes, limit });
                    }
                    pc + 1
                }
                Kind::Branch { otherwise, has_else } => {
                    let then = regs.read(step.inputs[0]).truth() & lanes;
                    if then != 0 && then != lanes {
                        // Which of two arms runs first is for the schedule to say.
                        if has_else {
                            return Some(Cursor { pc, lanes, limit });
                        }
                        self.warp.park(otherwise, lanes & !then, State::Ready);
                        (lanes, limit) = (then, limit.min(otherwise));
                    }
                    if then == 0 { otherwise } else { pc + 1 }
                }
                Kind::Jump(to) => to,
                Kind::Repeat(index) if self.repeats_at_once(index) => {
                    self.end_iteration(index, lanes, self.block.time + u64::from(step.cost));
                    self.setup.program.loops[index].steps.start
                }
                Kind::Load(ref load) if self.loads_unseen((step, load), lanes, interests) => pc + 1,
                Kind::Load(_) | Kind::Access => {
                    let Some(was_seen) = self.access(pc, lanes, interests) else {
                        return Some(Cursor { pc, lanes, limit });
                    };
                    if was_seen && pc + 1 < limit && self.needs_every_step() {
                        self.block.time += u64::from(step.cost);
                        return Some(Cursor { pc: pc + 1, lanes, limit });
                    }
                    pc + 1
                }
                Kind::Repeat(_) | Kind::Other => return Some(Cursor { pc, lanes, limit }),
            };
            self.block.time += u64::from(step.cost);
            if pc >= limit {
                self.warp.park(pc, lanes, State::Ready);
                return None;
            }
        }
    }

    #[inline(always)]
    fn interest(&self, region: RegionId, interests: &mut Interests) -> Interest {
        let ask = || {
            let each = self.block.watchers.iter().map(|watcher| watcher.interest(region));
            each.max().unwrap_or(Interest::Nothing)
        };
        match interests.get_mut(region.index()) {
            Some(known) => *known.get_or_insert_with(ask),
            None => ask(),
        }
    }

    /// Runs a load, unless a watcher needs to see it.
    #[inline(never)]
    fn loads_unseen(
        &mut self,
        (step, load): (&Decoded, &Load),
        lanes: u32,
        interests: &mut Interests,
    ) -> bool {
        let interest = self.interest(load.region, interests);
        if interest >= Interest::Everything {
            return false;
        }
        let same = self.read_decoded(step.inputs, load, lanes);
        let result = &self.block.scratch.result;
        if interest == Interest::ZerosAndStores
            && same.map_or_else(|| zeros(result) & lanes != 0, |bits| bits == 0)
        {
            return false;
        }
        self.set_slot(step.output as usize, self.warp.write(lanes, step.exclusive), same);
        true
    }

    /// Runs any load or store, and says whether the watchers were told. `None` if one of them must
    /// hear of it beforehand.
    #[inline(never)]
    fn access(&mut self, pc: Pc, lanes: u32, interests: &mut Interests) -> Option<bool> {
        let step = &self.setup.program.steps[pc];
        let region = step.stmt()?.access()?.address.region;
        let interest = self.interest(region, interests);
        if interest == Interest::Beforehand {
            return None;
        }
        let (access, parts, stored) = match step.action {
            Action::Do(Stmt::Load { ref dsts, ref access }) => {
                self.read(dsts, access, step.ty, self.warp.write(lanes, step.exclusive));
                (access, dsts.len(), 0)
            }
            Action::Do(Stmt::Store { ref values, ref access }) => {
                self.write(values, access, step.ty, lanes);
                (access, values.len(), lanes)
            }
            _ => unreachable!("the step is a load or a store"),
        };
        if interest == Interest::Nothing {
            return Some(false);
        }
        self.transferred(pc, lanes, access, parts * step.ty.bytes(), stored);
        if stored != 0
            && let Some(known) = interests.get_mut(region.index())
        {
            *known = None;
        }
        Some(true)
    }
}
