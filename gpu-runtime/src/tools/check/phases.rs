//! The phases of a block's `AsyncBarrier`s: what each orders, and uses that could fall into another.
//!
//! A card keeps only a phase's parity. So a use that is meant for one phase must come after the end
//! of the one before, and a wait must come before the end of the one after. As with races,
//! happens-before decides that, and not the order in which threads happened to run.

use rustc_hash::FxHashMap;

use super::budget::{table_bytes, vec_bytes};
use super::case::Case;
use super::log::Key;
use super::race::{Detector, Knowledge, Moment};
use crate::backend::interpreter::{Instruction, Pc, lanes_of, lanes_where};
use crate::error::ErrorKind;
use crate::ir::{UnitCall, UnitOp};

/// By their address.
#[derive(Default)]
pub(super) struct Barriers(FxHashMap<u64, Barrier>);

struct Barrier {
    count: u64,
    arrivals: u64,
    /// The present phase and the two before it, each at its number modulo 3.
    phases: [Phase; 3],
}

#[derive(Default)]
struct Phase {
    /// What its threads knew when they arrived.
    known: Knowledge,
    arrivals: Vec<Moment>,
    has_copies: bool,
    waits: Vec<(Pc, Moment)>,
}

#[derive(Clone, Copy)]
enum Doubt {
    EarlyArrival,
    EarlyCopy,
    EarlyWait,
    LateWait,
}

impl Barriers {
    pub fn start(&mut self) {
        self.0.clear();
    }

    pub fn bytes(&self) -> usize {
        let phases = self.0.values().flat_map(|barrier| &barrier.phases);
        let lists = phases.map(|phase| vec_bytes(&phase.arrivals) + vec_bytes(&phase.waits));
        table_bytes(&self.0) + lists.sum::<usize>()
    }

    /// The number of the phase that a barrier is in.
    pub fn phase(&self, address: u64) -> u64 {
        self.0.get(&address).map_or(0, Barrier::present)
    }

    pub fn execute(
        &mut self,
        case: &mut Case<'_>,
        races: &mut Detector<'_>,
        at: &Instruction<'_>,
        call: &UnitCall,
    ) {
        let value = |index: usize, lane| at.value(call.values[index]).at(lane);
        // The barrier's address, and a count or a phase.
        let operands = |lane| match call.op {
            UnitOp::BarrierInit | UnitOp::BarrierPassed => Some((value(0, lane), value(1, lane))),
            UnitOp::BarrierArrive => Some((value(0, lane), 0)),
            UnitOp::Copy { bulk: true } => Some((value(1, lane), 0)),
            _ => None,
        };
        let mut left = at.lanes;
        while let Some((address, number)) = lanes_of(left).next().and_then(operands) {
            let alike = lanes_where(left, |lane| operands(lane) == Some((address, number)));
            let at = &at.with_lanes(alike);
            left &= !alike;
            match (call.op, self.0.get_mut(&address)) {
                (UnitOp::BarrierInit, _) => _ = self.0.insert(address, Barrier::new(number)),
                (UnitOp::BarrierArrive, Some(barrier)) => barrier.arrive(case, races, at),
                (UnitOp::BarrierPassed, Some(barrier)) => barrier.pass(case, races, at, number),
                (_, Some(barrier)) => barrier.copy(case, races, at),
                (_, None) => {}
            }
        }
    }
}

fn slot(phase: u64) -> usize {
    (phase % 3) as usize
}

impl Barrier {
    fn new(count: u64) -> Self {
        Self { count, arrivals: 0, phases: Default::default() }
    }

    fn present(&self) -> u64 {
        self.arrivals / self.count
    }

    /// For phase 0, an empty one.
    fn before(&self, phase: u64) -> &Phase {
        &self.phases[slot(phase + 2)]
    }

    /// Those of some lanes that know of no wait for the phase before this one.
    fn unaware(&self, races: &Detector<'_>, at: &Instruction<'_>, phase: u64) -> u32 {
        let waits = &self.before(phase).waits;
        let knows = |lane| waits.iter().rev().any(|&(_, wait)| races.knows((at.warp, lane), wait));
        if phase == 0 { 0 } else { lanes_where(at.lanes, |lane| !knows(lane)) }
    }

    fn arrive(&mut self, case: &mut Case<'_>, races: &mut Detector<'_>, at: &Instruction<'_>) {
        let mut left = at.lanes;
        while left != 0 {
            let (number, missing) = (self.present(), self.count - self.arrivals % self.count);
            let lanes = lanes_of(left).take(missing as usize).fold(0, |all, lane| all | 1 << lane);
            left &= !lanes;
            let early = self.unaware(races, &at.with_lanes(lanes), number);
            report(case, (at.pc, at.warp, early), number, Doubt::EarlyArrival);
            let phase = &mut self.phases[slot(number)];
            phase.arrivals.push(races.moment(at.warp, lanes));
            races.tell(at.warp, lanes, &mut phase.known);
            self.arrivals += u64::from(lanes.count_ones());
            if self.present() > number {
                self.end(case, races, number);
            }
        }
    }

    fn end(&mut self, case: &mut Case<'_>, races: &Detector<'_>, number: u64) {
        for &(pc, wait) in &self.before(number).waits {
            let late = races.unknown_to(&self.phases[slot(number)].known, wait);
            report(case, (pc, wait.warp, late), number - 1, Doubt::LateWait);
        }
        self.phases[slot(number + 1)] = Phase::default();
    }

    fn copy(&mut self, case: &mut Case<'_>, races: &Detector<'_>, at: &Instruction<'_>) {
        let number = self.present();
        report(case, (at.pc, at.warp, self.unaware(races, at, number)), number, Doubt::EarlyCopy);
        self.phases[slot(number)].has_copies = true;
    }

    fn pass(
        &mut self,
        case: &mut Case<'_>,
        races: &mut Detector<'_>,
        at: &Instruction<'_>,
        number: u64,
    ) {
        if self.present() != number + 1 {
            return report(case, (at.pc, at.warp, at.lanes), number, Doubt::LateWait);
        }
        // A phase without copies has ended for whoever knows of all its arrivals.
        let Phase { arrivals, has_copies, .. } = self.before(number);
        let early = lanes_where(self.unaware(races, at, number), |lane| {
            *has_copies || !arrivals.iter().all(|&it| races.knows_all((at.warp, lane), it))
        });
        report(case, (at.pc, at.warp, early), number, Doubt::EarlyWait);
        let phase = &mut self.phases[slot(number)];
        races.learn(at.warp, at.lanes, &phase.known);
        phase.waits.push((at.pc, races.moment(at.warp, at.lanes)));
    }
}

/// Reports the lanes of a warp at a step, if there are any.
fn report(case: &mut Case<'_>, (pc, warp, lanes): (Pc, usize, u32), phase: u64, doubt: Doubt) {
    let Some(lane) = lanes_of(lanes).next() else { return };
    let (scene, block, site) = (case.scene, case.block, case.program.steps[pc].site);
    case.log.record(Key::Phase(site), block, lanes.count_ones().into(), || {
        let verb = match doubt {
            Doubt::EarlyArrival => "arrives",
            Doubt::EarlyCopy => "starts a copy",
            Doubt::EarlyWait | Doubt::LateWait => "waits",
        };
        let (danger, help) = match doubt {
            Doubt::LateWait => (
                format!("phase {} may have ended too", phase + 1),
                "a card would then wait for ever: let the next phase end only after this wait",
            ),
            _ => (
                format!("phase {} may not have ended", phase - 1),
                "wait for each phase before using the next, and give `init` the number of threads \
                 that arrive in one",
            ),
        };
        let thread = warp * 32 + lane;
        let label = format!("{} {verb} for phase {phase}, when {danger}", scene.thread(thread));
        scene
            .finding(ErrorKind::DataRace, "race between the phases of an `AsyncBarrier`", block)
            .at(scene.place(site, block, thread, label))
            .help(help)
    });
}
