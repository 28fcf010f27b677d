//! What only the page shows of a launch.

use std::fmt;
use std::sync::Arc;

use super::Subject;
use super::counters::{Counters, ratio};
use super::hardware::Speeds;
use super::observe::{Access, Record, Route, Spell};
use super::summary::{calls, describe, location};
use crate::backend::cuda;
use crate::backend::interpreter::{Action, Pc, Program, lanes_of};
use crate::ir::{Kernel, Location};
use crate::launch::cache;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Figures {
    /// As in [`Subject`].
    pub instance: &'static str,
    /// The card's peak operations a second, for the float type that the kernel uses most.
    pub peak_flops: f64,
    pub peak_bytes_per_second: f64,
    /// Block sizes, each with its theoretical occupancy.
    pub occupancies: Vec<(usize, f64)>,
    /// For each access that wastes sectors or wavefronts, its worst request.
    pub requests: Vec<Picture>,
    pub activity: Activity,
    pub code: CardCode,
}

/// Where the lanes of one request went.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Picture {
    pub line: u32,
    /// Such as "load of `tile`".
    pub what: String,
    pub shared: bool,
    pub block: usize,
    pub warp: usize,
    pub width: usize,
    /// Each active lane, with its byte address.
    pub lanes: Vec<(usize, u64)>,
    /// Wavefronts or sectors: those that it took, and the fewest possible.
    pub cost: (u32, u32),
}

/// The active lanes of one warp over time, as spells in which they stay the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Activity {
    pub block: usize,
    pub warp: usize,
    /// For each spell.
    pub masks: Vec<u32>,
    /// The lines that the warp ran, in order, each with a bit for each spell in which it did.
    pub lines: Vec<(Location, u64)>,
    /// The warp went on after the last spell.
    pub is_cut: bool,
}

/// The kernel as a card would get it for the launch.
#[derive(Clone)]
pub(super) struct CardCode(pub Arc<Kernel>);

impl CardCode {
    /// In CUDA C++. Few profiles are asked for that, so it is written only then.
    pub fn source(&self) -> Arc<str> {
        #[derive(PartialEq)]
        struct Key;
        cache::get(&self.0, Key, || {
            cuda::source(&self.0).unwrap_or_else(|error| error.to_string()).into()
        })
    }
}

impl fmt::Debug for CardCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CardCode").field(&self.0.name).finish()
    }
}

/// The code follows from the kernel and the launch, which a profile compares by its other fields.
impl PartialEq for CardCode {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Figures {
    pub fn new(
        subject: &Subject,
        program: &Program,
        accesses: &[Option<Access>],
        record: &Record,
        counters: &Counters,
        code: CardCode,
    ) -> Self {
        let (card, speeds) = (&subject.card, Speeds::of(&subject.card));
        let doubles = counters.flops.float64 > counters.flops.float32;
        let lanes = if doubles { card.f64_lanes_per_sm } else { card.f32_lanes_per_sm };
        let sizes = card.block_sizes(subject.for_card.options.max_threads.unwrap_or(usize::MAX));
        let occupancy = |threads| card.occupancy(threads, subject.registers, subject.shared_bytes);
        let Counters { flops, instructions, .. } = counters;
        let per_cycle = if flops.tensor > flops.float32 + flops.float64 {
            ratio(flops.tensor, instructions.tensor, 0.0) / speeds.product
                * speeds.schedulers as f64
        } else {
            2.0 * lanes.max(1) as f64
        };
        Self {
            instance: subject.instance,
            peak_flops: per_cycle * card.multiprocessors as f64 * speeds.hertz,
            peak_bytes_per_second: speeds.peak_bytes_per_second,
            occupancies: sizes.map(|threads| (threads, occupancy(threads).fraction)).collect(),
            requests: pictures(program, accesses, record),
            activity: activity(program, record),
            code,
        }
    }
}

/// The accesses that waste the most come first.
fn pictures(program: &Program, accesses: &[Option<Access>], record: &Record) -> Vec<Picture> {
    const MOST: usize = 12;
    let is_shown = |pc: Pc| {
        let (cost, ideal) = record.examples[&pc].cost;
        cost > ideal
            && accesses[pc]
                .is_some_and(|access| matches!(access.route, Route::Shared | Route::Global))
    };
    let mut steps: Vec<Pc> = record.examples.keys().copied().filter(|&pc| is_shown(pc)).collect();
    tiny_sort::stable::sort_by_key(&mut steps, |&pc| {
        (!(record.tallies[pc].cost - record.tallies[pc].ideal), pc)
    });
    let pictures = steps.into_iter().take(MOST).filter_map(|pc| {
        let (access, example) = (accesses[pc]?, &record.examples[&pc]);
        let shared = access.route == Route::Shared;
        // Only an allocation's alignment means anything.
        let base = if shared { access.base } else { access.base % 256 };
        Some(Picture {
            line: location(program, pc).line,
            what: describe(program, pc, access),
            shared,
            block: example.block,
            warp: example.warp,
            width: example.width,
            lanes: lanes_of(example.lanes).map(|it| (it, base + example.offsets[it])).collect(),
            cost: example.cost,
        })
    });
    pictures.collect()
}

fn activity(program: &Program, record: &Record) -> Activity {
    let Some(((block, warp), history)) = &record.history else { return Activity::default() };
    let mut lines = Vec::<(Location, u64)>::new();
    for (index, Spell { stretches, .. }) in history.spells.iter().enumerate() {
        let steps = stretches.iter().flat_map(|&(first, last)| first..=last).filter(|&pc| {
            let does_work =
                matches!(program.steps[pc].action, Action::Do(_) | Action::Branch { .. });
            does_work && record.tallies[pc].runs > 0
        });
        for place in steps.flat_map(|pc| calls(program, pc).chain([location(program, pc)])) {
            let key = |place: &Location| (place.file, place.line);
            match lines.binary_search_by_key(&key(&place), |line| key(&line.0)) {
                Ok(at) => lines[at].1 |= 1 << index,
                Err(at) => lines.insert(at, (place, 1 << index)),
            }
        }
    }
    let masks = history.spells.iter().map(|spell| spell.lanes).collect();
    Activity { block: *block, warp: *warp, masks, lines, is_cut: history.is_cut }
}
