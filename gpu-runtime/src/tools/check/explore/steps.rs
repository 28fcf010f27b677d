//! Picks the few steps of a run that tell how a finding came about.
//!
//! Those are the finding's own accesses, the atomics and fences of its threads around them, and the
//! writes that these atomics saw or missed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::causes;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Instruction, Observer, Pc, Program, Transfer, Watcher, lanes_of,
};
use crate::error::{ErrorKind, Finding, Place};
use crate::ir::{AtomicOp, Const, RegionId, Scope, Stmt};
use crate::launch::Scene;
use crate::sync::{lock, unpoisoned};

/// The most events that are kept, the latest ones, and the most that a report shows.
const MOST_EVENTS: usize = 1 << 18;
const MOST_STEPS: usize = 12;

/// How many steps of a thread are shown before its part in the finding, and after it.
const BEFORE: usize = 4;
const AFTER: usize = 2;

/// A block and a thread.
type Actor = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Event {
    pub actor: Actor,
    pub pc: Pc,
    pub what: What,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum What {
    /// One of the finding's own accesses.
    Access {
        cell: Cell,
        writes: bool,
    },
    Atomic {
        cell: Cell,
        old: u64,
        new: u64,
        missed: u8,
        is_logged: bool,
    },
    Fence(Scope),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cell {
    region: RegionId,
    /// For shared memory.
    block: Option<usize>,
    offset: usize,
}

impl Event {
    pub fn cell(&self) -> Option<Cell> {
        match self.what {
            What::Access { cell, .. } | What::Atomic { cell, .. } => Some(cell),
            What::Fence(_) => None,
        }
    }

    /// What an atomic read.
    pub fn old(&self) -> Option<u64> {
        if let What::Atomic { old, .. } = self.what { Some(old) } else { None }
    }

    /// What it made of that.
    pub fn new_value(&self) -> Option<u64> {
        if let What::Atomic { new, .. } = self.what { Some(new) } else { None }
    }

    /// Whether it is an atomic that others may see.
    pub fn is_write(&self) -> bool {
        matches!(self.what, What::Atomic { old, new, is_logged, .. } if is_logged || old != new)
    }
}

pub(super) struct Recorder<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    scene: Scene<'a>,
    finding: &'a Finding,
    /// The thread of each of its places.
    parties: Vec<(Actor, &'a Place)>,
    events: Mutex<VecDeque<Event>>,
}

impl<'a> Recorder<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, finding: &'a Finding) -> Self {
        let scene = Scene { kernel: &program.kernel, grid: launch.grid, block: launch.block };
        let parties =
            finding.places().iter().filter_map(|it| Some((scene.actor(it)?, it))).collect();
        Self { program, launch, scene, finding, parties, events: Mutex::default() }
    }

    fn record(&self, event: Event) {
        let mut events = lock(&self.events);
        if events.len() == MOST_EVENTS {
            events.pop_front();
        }
        events.push_back(event);
    }

    fn is_party(&self, index: usize, event: &Event) -> bool {
        let (actor, place) = self.parties[index];
        event.actor == actor && place.is_of(self.scene.kernel, self.program.steps[event.pc].site)
    }

    /// The steps in their order, and a help if they show a usual mistake.
    pub fn finish(mut self) -> (Vec<Place>, Option<&'static str>) {
        let events = Vec::from(std::mem::take(unpoisoned(self.events.get_mut())));
        let mut chosen = BTreeSet::new();
        // Each thread's part is at a position among the events.
        let (mut parts, end) = match self.race(&events) {
            Some(pair) => {
                chosen.extend(pair);
                (pair.map(|at| (events[at].actor, at)).to_vec(), pair[1])
            }
            None => (
                Vec::from_iter(self.parties.iter().map(|&(actor, _)| (actor, events.len()))),
                events.len(),
            ),
        };
        // A thread that fails alone has met another, whose way there matters as much.
        if let [(actor, _)] = parts[..] {
            let latest = own_steps(&events, actor, (0..end).rev());
            let met = latest
                .take(BEFORE)
                .find_map(|at| sources(&events, at).find(|&it| events[it].actor != actor));
            parts.extend(met.map(|at| (events[at].actor, at + 1)));
        }
        for &(actor, at) in &parts {
            chosen.extend(own_steps(&events, actor, (0..at).rev()).take(BEFORE));
            chosen.extend(own_steps(&events, actor, at..end).take(AFTER));
        }
        for at in chosen.clone().into_iter().rev() {
            chosen.extend(sources(&events, at).take(MOST_STEPS.saturating_sub(chosen.len())));
        }
        let excess = chosen.len().saturating_sub(MOST_STEPS);
        let shown = Vec::from_iter(chosen.into_iter().skip(excess));
        let steps = Vec::from_iter(shown.iter().map(|&at| events[at]));
        let help = causes::help(self.program, self.finding.kind(), &steps);
        (shown.iter().map(|&at| self.describe(&events, at, &shown)).collect(), help)
    }

    /// The positions of the two accesses of a race, the earlier first.
    fn race(&self, events: &[Event]) -> Option<[usize; 2]> {
        if self.finding.kind() != ErrorKind::DataRace || self.parties.len() < 2 {
            return None;
        }
        let is_element = |cell: Cell| {
            let region = self.scene.kernel.region(cell.region);
            self.finding.element() == Some(&self.launch.path(region, cell.offset))
        };
        let (mut latest, mut pairs) = ([None; 2], Vec::new());
        for (at, event) in events.iter().enumerate() {
            for party in (0..2).filter(|&party| self.is_party(party, event)) {
                if event.cell().is_some_and(is_element) {
                    latest[party] = Some(at);
                    pairs.extend(latest[1 - party].take().map(|earlier| [earlier, at]));
                }
            }
        }
        // In a loop, the same two may have met before, in good order.
        let is_handed_over = |&[earlier, later]: &[usize; 2]| {
            let mut giver =
                (earlier..later).filter(|&at| events[at].actor == events[earlier].actor);
            giver.any(|at| matches!(events[at].what, What::Fence(_)))
                && giver.filter(|&at| events[at].is_write()).any(|write| {
                    events[write..later].iter().any(|it| {
                        it.actor == events[later].actor
                            && matches!(it.what, What::Atomic { cell, missed: 0, .. } if Some(cell) == events[write].cell())
                    })
                })
        };
        pairs.iter().find(|pair| !is_handed_over(pair)).or(pairs.first()).copied()
    }

    fn describe(&self, events: &[Event], at: usize, shown: &[usize]) -> Place {
        let Event { actor: (block, thread), pc, what } = events[at];
        let step = &self.program.steps[pc];
        let name =
            |cell: Cell| self.launch.path(self.scene.kernel.region(cell.region), cell.offset);
        let deed = match (what, step.stmt()) {
            (What::Fence(Scope::Device), _) => "fences".to_owned(),
            (What::Fence(Scope::Block), _) => "fences, for its block only".to_owned(),
            (What::Access { cell, writes }, _) => {
                format!("{} `{}`", if writes { "writes" } else { "reads" }, name(cell))
            }
            (What::Atomic { cell, old, new, missed, .. }, stmt) => {
                let ([old, new], name) =
                    ([old, new].map(|bits| Const::new(step.ty, bits)), name(cell));
                let deed = match stmt {
                    Some(Stmt::Atomic { op: AtomicOp::Store, .. }) => {
                        format!("stores {new} in `{name}`")
                    }
                    _ if old == new => format!("reads {old} from `{name}`"),
                    _ => format!("changes `{name}` from {old} to {new}"),
                };
                let number = |write: usize| shown.binary_search(&write).ok().map(|it| it + 1);
                match sources(events, at).next().and_then(number).filter(|_| missed > 0) {
                    Some(number) => format!("{deed}, and has not seen step {number} yet"),
                    None if missed > 0 => format!("{deed}, and has not seen a later write yet"),
                    None => deed,
                }
            }
        };
        let who =
            format!("{} of block {}", self.scene.thread(thread), self.scene.grid.position(block));
        self.scene.place(step.site, block, thread, format!("{who} {deed}"))
    }
}

/// The atomics and fences of a thread at some positions, without repeated polls.
fn own_steps(
    events: &[Event],
    actor: Actor,
    positions: impl Iterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    let mut polls = Vec::new();
    positions.filter(move |&at| {
        let event = &events[at];
        if event.actor != actor || matches!(event.what, What::Access { .. }) {
            return false;
        }
        if event.is_write() {
            return true;
        }
        let poll = (event.pc, event.cell());
        let is_new = !polls.contains(&poll);
        polls.extend(is_new.then_some(poll));
        is_new
    })
}

/// The earliest write that an atomic has missed, if any, and the one that it has read.
fn sources(events: &[Event], at: usize) -> impl Iterator<Item = usize> {
    let missed = match events[at].what {
        What::Atomic { missed, .. } => Some(usize::from(missed)),
        _ => None,
    };
    let is_source = move |&earlier: &usize| {
        let event = &events[earlier];
        let counts = match event.what {
            What::Atomic { is_logged, .. } if missed > Some(0) => is_logged,
            _ => event.is_write(),
        };
        counts && event.cell() == events[at].cell()
    };
    let writes = (0..if missed.is_some() { at } else { 0 }).rev().filter(is_source);
    let missed = missed.unwrap_or(0);
    writes.skip(missed.saturating_sub(1)).take(1 + missed.min(1))
}

impl Observer for Recorder<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockRecorder { recorder: self, block: 0, latest: FxHashMap::default() })
    }
}

struct BlockRecorder<'r, 'a> {
    recorder: &'r Recorder<'a>,
    block: usize,
    /// The last event of each thread.
    latest: FxHashMap<usize, Event>,
}

impl BlockRecorder<'_, '_> {
    /// Leaves out the repeated looks of a wait, which would push everything else out.
    fn record(&mut self, event: Event) {
        if self.latest.insert(event.actor.1, event) != Some(event) || event.is_write() {
            self.recorder.record(event);
        }
    }
}

impl Watcher for BlockRecorder<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        self.block = block;
        self.latest.clear();
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        if let Some(&Stmt::Fence(scope)) = at.step.stmt() {
            for lane in lanes_of(at.lanes) {
                let actor = (self.block, at.thread(lane));
                self.record(Event { actor, pc: at.pc, what: What::Fence(scope) });
            }
        }
    }

    fn access(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let (recorder, region) = (self.recorder, transfer.region);
        let block = recorder.scene.kernel.region(region).space.is_shared().then_some(self.block);
        for lane in transfer.trace.map(|trace| trace.order).unwrap_or_default().lanes(at.lanes) {
            let cell = Cell { region, block, offset: transfer.offsets[lane] as usize };
            let what = match transfer.trace {
                Some(trace) => What::Atomic {
                    cell,
                    old: trace.old[lane],
                    new: trace.new[lane],
                    missed: trace.missed[lane],
                    is_logged: trace.logged >> lane & 1 == 1,
                },
                None => What::Access { cell, writes: transfer.stored >> lane & 1 == 1 },
            };
            let event = Event { actor: (self.block, at.thread(lane)), pc: at.pc, what };
            let is_party =
                || (0..recorder.parties.len()).any(|party| recorder.is_party(party, &event));
            if transfer.trace.is_some() || is_party() {
                self.record(event);
            }
        }
    }
}
