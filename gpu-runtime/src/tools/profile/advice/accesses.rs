//! Tips for loads and stores: coalescing, bank conflicts, constants and local arrays.

use super::carried::Dependence;
use super::pattern::Pattern;
use super::{Evidence, Gain, Tip};
use crate::backend::interpreter::{Pc, lanes_of};
use crate::ir::{Element, FaultKind, Region, Stmt, TEMPORARY};
use crate::model::WARP;
use crate::tools::profile::counters::ratio;
use crate::tools::profile::data::Bound;
use crate::tools::profile::hardware::{LINE, SECTOR};
use crate::tools::profile::observe::{Access, Effect, Example, Route, Tally, allocation_of, banks};
use crate::tools::profile::summary::describe;

/// An access is worth a word if it takes this many times the sectors or wavefronts that it needs.
const WASTEFUL: f64 = 1.5;

/// A longer array is a row of a matrix, and not a record.
const LONGEST_RECORD: usize = 64;

/// The most neighbouring elements that may stand for one record, as the channels of a pixel do.
const LONGEST_FLAT_RECORD: u64 = 4;

/// The bytes of the longest buffer that is a table to look values up in. Those are not for sorting.
const LONGEST_TABLE: f64 = 16_384.0;

/// The bytes of the longest array that registers can well hold.
const LONGEST_IN_REGISTERS: usize = 256;

/// One step's access.
struct Case<'a> {
    evidence: &'a Evidence<'a>,
    pc: Pc,
    access: Access,
    region: &'a Region,
    tally: &'a Tally,
    example: &'a Example,
}

pub(super) fn tip(evidence: &Evidence<'_>, pc: Pc, access: Access) -> Option<Tip> {
    let (region, tally) = (evidence.work.program.region_at(pc)?, evidence.tally(pc));
    let example = evidence.work.record.examples.get(&pc)?;
    let case = Case { evidence, pc, access, region, tally, example };
    match access.route {
        Route::Local => case.local(),
        _ if ratio(tally.cost, tally.ideal, 1.0) < WASTEFUL => None,
        Route::Global => case.coalescing(),
        Route::Shared => case.conflict(),
        Route::Constant => case.constant(),
        Route::Texture | Route::Cluster => None,
    }
}

impl Case<'_> {
    fn pattern(&self) -> Pattern {
        Pattern::of(self.example, self.evidence.profile.block[0])
    }

    fn coalescing(&self) -> Option<Tip> {
        let Self { evidence, pc, access, tally, .. } = *self;
        // One sector more is the price of a start that is not aligned.
        if tally.cost < tally.ideal + 2 * tally.runs || self.is_edge() {
            return None;
        }
        let (definitions, around) = (&evidence.definitions, evidence.innermost_loop(pc));
        if around.is_some_and(|steps| definitions.searches(pc, steps)) {
            return None;
        }
        let (sources, row) = (definitions.of_address(pc), evidence.profile.block[0]);
        let pattern = match self.pattern() {
            // The order of the stretches does not matter.
            Pattern::Scattered if self.walks() => Pattern::Sorted,
            pattern => pattern,
        };
        let best =
            if pattern == Pattern::Scattered { self.if_sorted() } else { tally.ideal as f64 };
        let fix = match pattern {
            Pattern::Strided(stride) => self.striding(stride)?,
            Pattern::Neighbouring if row < WARP && self.has_short_rows(row) => {
                format!("a warp spans {} rows, so make the block wider", WARP.div_ceil(row))
            }
            Pattern::Sorted if sources.buffer && tally.runs >= 4 * evidence.warps() => {
                if around.is_some_and(|it| definitions.dependence(it) == Dependence::Recurrence) {
                    return None;
                }
                "each lane walks a stretch of its own, so let a warp share each stretch".to_owned()
            }
            Pattern::Scattered
                if sources.buffer
                    && !sources.itself
                    && !sources.hash
                    && evidence.touched(access) > LONGEST_TABLE
                    && best * WASTEFUL <= tally.cost as f64 =>
            {
                "lanes scatter, so sort or group the indices".to_owned()
            }
            _ => return None,
        };
        let [cost, ideal] = [tally.cost, tally.ideal].map(|it| ratio(it, tally.runs, 0.0));
        let what = describe(evidence.work.program, pc, access);
        let problem = format!("the {what} takes {cost:.1} sectors where {ideal:.1} would do");
        // Where a warp has taken a thread's place, there are more warps to hide latency too.
        let relieves: &[Bound] = match pattern {
            Pattern::Sorted => &[Bound::L2, Bound::L1AndShared, Bound::Latency],
            _ => &[Bound::L2, Bound::L1AndShared],
        };
        let share = evidence.timing.shares[pc] * (1.0 - best / tally.cost as f64);
        let spared_dram = self.spared_dram(best - tally.ideal as f64);
        Some(Tip::at(pc, problem, &fix, Gain { share, relieves, spared_dram }))
    }

    /// Whether each lane goes on to its next element in the innermost loop.
    fn walks(&self) -> bool {
        let around = self.evidence.innermost_loop(self.pc);
        let bytes = self.example.width as u64;
        around.is_some_and(|steps| self.evidence.definitions.walks(self.pc, steps, bytes))
    }

    /// The sectors that it would take with its indices in order. Few indices stay far apart.
    fn if_sorted(&self) -> f64 {
        let Tally { ideal, cost, .. } = *self.tally;
        (self.evidence.spanned(self.access) / SECTOR as f64).clamp(ideal as f64, cost as f64)
    }

    fn striding(&self, stride: u64) -> Option<String> {
        let Self { evidence, region, example, .. } = *self;
        let is_whole = evidence.touched(self.access) < WASTEFUL * self.wanted() * SECTOR as f64;
        if self.is_field(stride) {
            let may_be_vector = is_whole && matches!(stride, 12 | 16) && example.width == 4;
            let fix = match (may_be_vector, region.align < 16) {
                (true, true) => "keep each field in a buffer of its own, or use a `Float4`",
                (true, false) => "move the whole element at once",
                (false, _) => "keep each field in a buffer of its own",
            };
            return Some(fix.to_owned());
        }
        let fix = match (is_whole, evidence.profile.shared_stores.requests) {
            // What lies between is for the lanes that are idle this time.
            (false, _) if self.tally.lanes * 2 < self.tally.runs * WARP as u64 => return None,
            (false, _) => "keep the elements that are used together, without those between them",
            // These may be the fields of a record, which the buffer's type does not show.
            (true, _) if matches!(stride, 8 | 16) && example.width == 4 => {
                "let `threadIdx.x` step through neighbouring elements, or else move a thread's elements \
                 as one vector, or keep each in a buffer of its own"
            }
            (true, _) if stride <= LONGEST_FLAT_RECORD * example.width as u64 => {
                "let `threadIdx.x` step through neighbouring elements, or else keep each of a thread's \
                 elements in a buffer of its own"
            }
            (true, 1..) => "let `threadIdx.x` step through neighbouring elements",
            (true, 0) => {
                "let `threadIdx.x` step through neighbouring elements, if need be through a tile in \
                 shared memory"
            }
        };
        Some(format!("lanes are {stride} bytes apart, so {fix}"))
    }

    /// Whether lanes this far apart each take a part of a record.
    fn is_field(&self, stride: u64) -> bool {
        let mut element = &self.region.element;
        while let (Element::Array(inner, _), true) = (element, element.size() as u64 > stride) {
            element = inner;
        }
        let is_record = matches!(element, Element::Struct { .. });
        element.size() as u64 == stride && (is_record || element.size() <= LONGEST_RECORD)
    }

    /// Whether a row of the block takes less than a sector.
    fn has_short_rows(&self, row: usize) -> bool {
        let Example { offsets, lanes, width, .. } = self.example;
        let mut first = lanes_of(*lanes).take(2).map(|lane| offsets[lane]);
        first.next() == first.next() || row * width < SECTOR as usize
    }

    /// Whether it adds a little to what coalesced accesses move, as for the halo of a tile.
    fn is_edge(&self) -> bool {
        let alike =
            self.evidence.fellows(self.pc).iter().filter(|it| it.1.effect == self.access.effect);
        let tallies = alike.map(|it| self.evidence.tally(it.0));
        let coalesced = tallies.filter(|it| ratio(it.cost, it.ideal, 1.0) < WASTEFUL);
        coalesced.map(|it| it.lanes).sum::<u64>() >= 4 * self.tally.lanes
    }

    /// The sectors that the buffer's loads or its stores would take at best, whichever are more.
    fn wanted(&self) -> f64 {
        self.ideal(Effect::Load).max(self.ideal(Effect::Store))
    }

    fn ideal(&self, effect: Effect) -> f64 {
        let alike = self.evidence.fellows(self.pc).iter().filter(|it| it.1.effect == effect);
        alike.map(|it| self.evidence.tally(it.0).ideal as f64).sum()
    }

    /// The caches may have made up for the waste before it gets to DRAM. The fix leaves `remaining`
    /// sectors of it.
    fn spared_dram(&self, remaining: f64) -> f64 {
        let (dram, own) = (self.evidence.work.dram, allocation_of(self.access.base / LINE));
        let read = (dram.reads[own].fetched.effort - self.ideal(Effect::Load) - remaining).max(0.0);
        let written = (dram.dirtied[own].effort - self.ideal(Effect::Store) - remaining).max(0.0);
        let all = dram.fetched().effort + dram.dirtied.iter().map(|it| it.effort).sum::<f64>();
        (read + written) / all.max(1.0)
    }

    fn conflict(&self) -> Option<Tip> {
        let Self { evidence, pc, region, example, .. } = *self;
        // Where the data chooses the bank, no layout does better.
        if evidence.definitions.of_address(pc).has_data() && self.pattern() == Pattern::Scattered {
            return None;
        }
        let fix = match (self.padding(), self.pattern()) {
            (Some(row), _) => format!("pad the row to {row}"),
            (None, Pattern::Strided(stride)) if self.is_field(stride) => {
                "keep each field in an array of its own".to_owned()
            }
            (None, Pattern::Strided(stride)) if stride >= 16 * example.width as u64 => format!(
                "lanes are {stride} bytes apart, so pad each row with one element, or let \
                 neighbouring lanes use neighbouring elements"
            ),
            (None, Pattern::Strided(_) | Pattern::Sorted) => {
                "let neighbouring lanes use neighbouring elements".to_owned()
            }
            _ => return None,
        };
        let ways = example.cost.0.div_ceil(example.cost.1);
        let problem = format!("{ways}-way bank conflict on `{}`", region.name);
        Some(Tip::at(
            pc,
            problem,
            &fix,
            Gain::new(self.evidence.wasted(self.pc), &[Bound::L1AndShared]),
        ))
    }

    /// The shortest longer row with which the worst requests to a two-dimensional array would take
    /// the fewest wavefronts, if that saves at least a quarter and the array still fits.
    fn padding(&self) -> Option<u64> {
        let (evidence, mut array) = (self.evidence, &self.region.element);
        let (element, row) = loop {
            let Element::Array(inner, _) = array else { return None };
            match &**inner {
                Element::Array(cell, row) if !matches!(**cell, Element::Array(..)) => {
                    break (cell.size().max(1) as u64, (*row).max(1) as u64);
                }
                _ => array = inner,
            }
        };
        let examples = evidence.fellows(self.pc).iter().filter_map(|&(pc, access)| {
            Some((evidence.work.record.examples.get(&pc)?, access, evidence.tally(pc).runs))
        });
        let wavefronts = |padding: u64| -> u64 {
            let moved = |at: u64| at.wrapping_add(at / (row * element) * padding * element);
            let each = examples.clone().map(|(example, access, runs)| {
                let Example { offsets, lanes, width, .. } = *example;
                let passes = banks::wavefronts(&offsets.map(moved), lanes, width, access.sharing).0;
                u64::from(passes) * runs
            });
            each.sum()
        };
        // Tiles and vectors must stay aligned.
        let widest = examples.clone().map(|it| it.0.width as u64).max()?;
        let per_element = self.region.element.size() / row as usize;
        let paddings = (1..=32).filter(|padding| {
            (padding * element).is_multiple_of(widest)
                && evidence.has_shared_room(per_element * *padding as usize)
        });
        let (fewest, padding) = paddings.map(|padding| (wavefronts(padding), padding)).min()?;
        (fewest * 4 <= wavefronts(0) * 3).then_some(row + padding)
    }

    fn constant(&self) -> Option<Tip> {
        let (most, name) = (self.example.cost.0, &self.region.name);
        let problem = format!("up to {most} addresses in one load of the constant `{name}`");
        let fix = "constant memory serves one at a time, so use shared or global memory";
        Some(Tip::at(
            self.pc,
            problem,
            fix,
            Gain::new(self.evidence.wasted(self.pc), &[Bound::L1AndShared]),
        ))
    }

    /// The first access to an array speaks for them all.
    fn local(&self) -> Option<Tip> {
        let (evidence, fellows) = (self.evidence, self.evidence.fellows(self.pc));
        if fellows[0].0 != self.pc {
            return None;
        }
        // The stacks of recursion are not the user's to move.
        let limits_depth = |pc| {
            matches!(evidence.stmt(pc), Some(Stmt::Fault { kind: FaultKind::StackOverflow, .. }))
        };
        if (0..evidence.by_step.len()).any(limits_depth) {
            return None;
        }
        let (shares, bytes) = (&evidence.timing.shares, self.region.element.size());
        let steps = fellows.iter().map(|it| it.0);
        let hottest = |a: &Pc, b: &Pc| shares[*a].total_cmp(&shares[*b]);
        let chosen = steps.clone().filter(|&pc| {
            let sources = evidence.definitions.of_address(pc);
            // A stack's height depends on the thread through branches alone.
            let differs = |it: &Example| {
                let first = it.offsets[it.lanes.trailing_zeros() as usize];
                lanes_of(it.lanes).any(|lane| it.offsets[lane] != first)
            };
            sources.thread
                || sources.has_data()
                || evidence.work.record.examples.get(&pc).is_some_and(differs)
        });
        let chosen = chosen.max_by(hottest);
        let fix = match chosen {
            None if bytes <= LONGEST_IN_REGISTERS => {
                "index it with constants, or in a short loop of a constant length"
            }
            _ if evidence.has_shared_room(bytes.saturating_mul(evidence.threads())) => {
                "keep it in shared memory, with a column for each thread"
            }
            _ => return None,
        };
        let problem = match self.region.name.as_str() {
            TEMPORARY => "an array that is iterated or indexed here is in local memory".to_owned(),
            name => {
                format!("`{name}` is in local memory, since its index is known only at run time")
            }
        };
        // What takes its place is not free either.
        let share = 0.8 * steps.clone().map(|pc| shares[pc]).sum::<f64>();
        let gain = Gain::new(share, &[Bound::L2, Bound::L1AndShared, Bound::Latency]);
        let dram = evidence.work.dram.fetched().sectors + evidence.work.dram.written().sectors;
        let spared_dram = 1.0 - (dram / evidence.timing.dram_sectors.iter().sum::<f64>()).min(1.0);
        let step = chosen.or_else(|| steps.max_by(hottest))?;
        Some(Tip::at(step, problem, fix, Gain { spared_dram, ..gain }))
    }
}
