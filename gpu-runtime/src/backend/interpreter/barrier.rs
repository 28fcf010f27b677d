//! Barriers: threads must meet at the same one, in the same iteration of every loop around it.

use super::block::{Block, Halt, Outcome};
use super::cluster::Failure;
use super::position::Position;
use super::program::Pc;
use super::warp::State;
use crate::ir::{BarrierOp, Reach, Stmt};

impl Block<'_, '_> {
    /// The position of the lowest thread that waits at a barrier.
    fn first_waiting(&self) -> Option<Position> {
        self.warps.iter().find_map(|warp| {
            let path =
                warp.paths_in(State::AtBarrier).min_by_key(|path| warp.thread(path.lanes))?;
            Some(warp.position(self.setup.program, path.pc, path.lanes.trailing_zeros() as usize))
        })
    }

    /// For when no lane can run. Lets the block pass a barrier of its own, or says why it stops.
    pub(super) fn pass_barrier(&mut self) -> Result<Option<Outcome>, Halt> {
        let (program, scene, block) = (self.setup.program, self.setup.scene(), self.common.index);
        if let Some(finding) = self.warps.iter().find_map(|it| it.incomplete(program, scene, block))
        {
            return Err(finding.into());
        }
        let first = self.first_waiting();
        if let Some((first, (thread, pc))) =
            first.as_ref().and_then(|it| Some((it, self.absent(it)?)))
        {
            let site = |pc: Pc| program.steps[pc].site;
            return Err(scene
                .divergence(block, (site(first.pc), first.thread), (pc.map(site), thread))
                .into());
        }
        let mut strays =
            self.warps.iter().filter(|warp| warp.paths_in(State::AtWarpOp).next().is_some());
        if let Some(finding) = strays.find_map(|warp| warp.stranded(program, scene, block)) {
            return Err(finding.into());
        }
        let Some(Position { pc, .. }) = first else { return Ok(Some(Outcome::Finished)) };
        match program.steps[pc].reach() {
            Some(reach @ (Reach::Cluster | Reach::Grid)) => {
                self.common.watchers.iter_mut().for_each(|watcher| watcher.arrive(reach));
                Ok(Some(Outcome::Gathered(reach)))
            }
            _ => {
                self.pass(pc);
                Ok(None)
            }
        }
    }

    fn pass(&mut self, pc: Pc) {
        let program = self.setup.program;
        self.common.returns.clear();
        self.common.views.barrier();
        self.common.watchers.iter_mut().for_each(|watcher| watcher.barrier(pc));
        if let Some(&Stmt::Barrier { vote: Some((dst, op, predicate)), .. }) =
            program.steps[pc].stmt()
        {
            let (mut ayes, mut voters) = (0, 0);
            for warp in &self.warps {
                ayes += (warp.regs.get(predicate).truth() & warp.alive).count_ones();
                voters += warp.alive.count_ones();
            }
            let result = match op {
                BarrierOp::Count => ayes.into(),
                BarrierOp::And => (ayes == voters).into(),
                BarrierOp::Or => (ayes > 0).into(),
            };
            for warp in &mut self.warps {
                warp.regs.set_same(warp.regs.slot(dst), warp.write(warp.alive, false), result);
            }
        }
        // Each warp now has all of its lanes on one path.
        for path in self.warps.iter_mut().flat_map(|warp| &mut warp.paths) {
            (path.pc, path.state) = (pc + 1, State::Ready);
        }
    }

    /// The lowest thread that went around the barrier at which `first` waits, and the barrier that
    /// it is at, if any.
    fn absent(&self, first: &Position) -> Option<(usize, Option<Pc>)> {
        let program = self.setup.program;
        let mut absent: Option<(usize, Option<Pc>)> = None;
        let mut note = |other| absent = Some(absent.map_or(other, |known| other.min(known)));
        for exit in self.common.returns.iter().filter(|exit| exit.is_past(first, program)) {
            note((exit.thread, None));
        }
        for warp in &self.warps {
            if warp.finished != 0 {
                note((warp.thread(warp.finished), None));
            }
            for path in &warp.paths {
                if path.state == State::AtBarrier {
                    let apart = warp.apart(program, path.pc, path.lanes, first);
                    if apart != 0 {
                        note((warp.thread(apart), Some(path.pc)));
                    }
                } else if warp.furthest(program, path.pc, path.lanes).is_past(first, program) {
                    note((warp.thread(path.lanes), None));
                }
            }
        }
        absent
    }
}

/// Lets the blocks of a cluster or a grid pass their barrier, once each is at one or has ended.
/// Says whether any was at one.
pub(super) fn release(blocks: &mut [&mut Block<'_, '_>]) -> Result<bool, Failure> {
    let waiting =
        blocks.iter().find_map(|block| Some((block.common.index, block.first_waiting()?)));
    let Some((lowest, first)) = waiting else { return Ok(false) };
    for block in blocks.iter() {
        let Some((thread, elsewhere)) = block.absent(&first) else { continue };
        let steps = &block.setup.program.steps;
        let elsewhere = elsewhere.filter(|&pc| pc != first.pc).map(|pc| steps[pc].site);
        let finding = block.setup.scene().team_divergence(
            steps[first.pc].reach().unwrap_or(Reach::Cluster),
            (steps[first.pc].site, lowest, first.thread),
            (elsewhere, block.common.index, thread),
        );
        return Err((lowest, finding.into()));
    }
    if let Some(mut director) = blocks[0].setup.director() {
        director.writes.settle();
    }
    for block in blocks.iter_mut().filter(|block| block.outcome != Outcome::Finished) {
        block.pass(first.pc);
        // Other blocks have run, so the same state as before proves no stall.
        block.wake();
        block.outcome = Outcome::Yielded;
    }
    Ok(true)
}
