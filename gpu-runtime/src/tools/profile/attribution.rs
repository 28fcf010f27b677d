//! Carries what the replay found from the card's code to the steps of the program as written, and
//! from the traced warps to the whole grid.
//!
//! The two forms of a kernel have their places in the source in common. The instructions of a place
//! are scaled by how often all warps came there, over how often the traced ones did.

use rustc_hash::FxHashMap;

use super::counters::Instructions;
use super::data::Bound;
use super::hardware::LAUNCH_SECONDS;
use super::machine::{Class, Cost, Kind, Machine, of_statement};
use super::observe::{Access, Effect, Record, Route};
use super::replay::Issues;
use super::timing::Timing;
use crate::backend::interpreter::{Pc, Program};
use crate::ir::{Kernel, Location, Stmt};

/// From the most exact way to say where a statement is from, to the least.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    /// A place with its callers, by number.
    Statement(usize, Kind),
    Place(usize),
    Line(&'static str, u32),
    Kernel,
}

/// The steps that have a key, and ran.
#[derive(Default)]
struct Group {
    steps: Vec<Pc>,
    traced_runs: f64,
}

pub(super) struct Attribution<'a> {
    record: &'a Record,
    groups: FxHashMap<Key, Group>,
    /// For each statement of the card's code.
    keys: Vec<Key>,
    /// For each step, the instructions that it has in the whole grid.
    issued: Vec<Issued>,
    /// The steps that only other warps than the traced ones ran.
    unseen: Vec<Pc>,
}

#[derive(Clone, Copy, Default)]
struct Issued {
    counts: [u64; Class::COUNT],
    /// The active lanes of them all.
    lanes: u64,
}

impl Issued {
    fn add(&mut self, cost: Cost, Issues { runs, lanes }: Issues) {
        for (own, count) in self.counts.iter_mut().zip(cost.counts) {
            *own = own.saturating_add(runs.saturating_mul(count.into()));
            self.lanes = self.lanes.saturating_add(lanes.saturating_mul(count.into()));
        }
    }

    fn all(&self) -> f64 {
        self.counts.iter().map(|&count| count as f64).sum()
    }

    /// Those that a scheduler issues.
    fn total(&self) -> f64 {
        self.all() - self.counts[Class::Product as usize] as f64
    }

    /// In whole instructions, each with as many lanes as before.
    fn times(&self, factor: f64) -> Self {
        let counts = self.counts.map(|count| (count as f64 * factor).round() as u64);
        let scaled = Self { counts, lanes: 0 };
        let each = self.lanes as f64 / self.all().max(1.0);
        Self { lanes: (scaled.all() * each).round() as u64, ..scaled }
    }
}

/// Numbers the sites of a kernel, alike for all forms of it.
fn places(kernel: &Kernel, known: &mut FxHashMap<(Location, Option<usize>), usize>) -> Vec<usize> {
    let mut places: Vec<usize> = Vec::new();
    for site in &kernel.sites {
        let caller = site.caller.and_then(|caller| places.get(caller.0 as usize).copied());
        let next = known.len();
        places.push(*known.entry((site.location, caller)).or_insert(next));
    }
    places
}

fn keys(place: usize, location: Location, kind: Kind) -> [Key; 4] {
    let line = Key::Line(location.file, location.line);
    [Key::Statement(place, kind), Key::Place(place), line, Key::Kernel]
}

impl<'a> Attribution<'a> {
    /// The tallies of `record` are those of the whole grid.
    pub fn new(
        program: &Program,
        record: &'a Record,
        machine: &Machine,
        issues: &[Issues],
    ) -> Self {
        let known = &mut FxHashMap::default();
        let (written, compiled) = (places(&program.kernel, known), places(&machine.kernel, known));
        let (mut groups, mut own_keys) = (FxHashMap::<Key, Group>::default(), Vec::new());
        for (pc, step) in program.steps.iter().enumerate() {
            if record.tallies[pc].runs == 0 {
                continue;
            }
            let location = program.kernel.site(step.site).location;
            let kind = step.stmt().map_or(Kind::Other, Kind::of);
            let keys = keys(written[step.site.0 as usize], location, kind);
            own_keys.push((pc, keys[0]));
            for key in keys {
                let group = groups.entry(key).or_default();
                group.steps.push(pc);
                group.traced_runs += record.traced_runs[pc] as f64;
            }
        }
        groups.retain(|_, group| group.traced_runs > 0.0);

        let keys = machine.code.iter().map(|code| {
            let location = machine.kernel.site(code.site).location;
            let keys = keys(compiled[code.site.0 as usize], location, code.kind);
            keys.into_iter().find(|key| groups.contains_key(key)).unwrap_or(Key::Kernel)
        });
        let keys: Vec<Key> = keys.collect();
        let unseen =
            own_keys.iter().filter(|it| !groups.contains_key(&it.1)).map(|it| it.0).collect();
        let mut this = Self { record, groups, keys, issued: Vec::new(), unseen };
        this.issued = this.count(program, machine, issues);
        this
    }

    /// Each step of a key, with the factor from the traced warps to its part in the whole grid.
    fn factors(&self, key: Key) -> impl Iterator<Item = (Pc, f64)> {
        self.groups.get(&key).into_iter().flat_map(|group| {
            let factor = |&pc: &Pc| (pc, self.record.tallies[pc].runs as f64 / group.traced_runs);
            group.steps.iter().map(factor)
        })
    }

    fn count(&self, program: &Program, machine: &Machine, issues: &[Issues]) -> Vec<Issued> {
        let mut by_key = FxHashMap::<Key, Issued>::default();
        for ((code, &issues), &key) in machine.code.iter().zip(issues).zip(&self.keys) {
            by_key.entry(key).or_default().add(code.cost, issues);
        }
        let mut issued = vec![Issued::default(); program.steps.len()];
        for (key, traced) in by_key {
            // Rounding the running sum loses no instruction between the steps.
            let (mut runs, mut given) = (0.0, Issued::default());
            let Some(group) = self.groups.get(&key) else { continue };
            for &pc in &group.steps {
                runs += self.record.tallies[pc].runs as f64;
                let (own, due) = (&mut issued[pc], traced.times(runs / group.traced_runs));
                for class in 0..Class::COUNT {
                    own.counts[class] += due.counts[class] - given.counts[class];
                }
                own.lanes += due.lanes - given.lanes;
                given = due;
            }
        }
        for &pc in &self.unseen {
            let (stmt, tally) = (program.steps[pc].stmt(), &self.record.tallies[pc]);
            if let Some(stmt) = stmt.filter(|stmt| !matches!(stmt, Stmt::Bounds { .. })) {
                let cost = of_statement(&program.kernel, stmt, &|_| true);
                issued[pc].add(cost, Issues { runs: tally.runs, lanes: tally.lanes });
            }
        }
        issued
    }

    /// What the schedulers issue in the whole grid.
    pub fn total(&self) -> f64 {
        self.issued.iter().map(Issued::total).sum()
    }

    /// The instructions of a step in the whole grid, and their active lanes.
    pub fn instructions(&self, pc: Pc) -> (Instructions, u64) {
        let Issued { counts, lanes } = self.issued[pc];
        let of = |classes: &[Class]| classes.iter().map(|&class| counts[class as usize]).sum();
        let instructions = Instructions {
            float32: of(&[Class::Float32, Class::Half]),
            float64: of(&[Class::Float64]),
            integer: of(&[Class::Logic, Class::Multiply, Class::Wide, Class::Add, Class::Uniform]),
            special: of(&[Class::Special]),
            tensor: of(&[Class::Tensor, Class::Product]),
            memory: of(&[Class::Memory]),
            warp: of(&[Class::Warp]),
            control: of(&[Class::Control]),
        };
        (instructions, lanes)
    }

    /// From each statement's share of the traced warps' time, to each step's of all warps' time.
    pub fn shares(&self, of_statements: &[f64]) -> Vec<f64> {
        let mut by_key = FxHashMap::<Key, f64>::default();
        for (&key, share) in self.keys.iter().zip(of_statements) {
            *by_key.entry(key).or_default() += share;
        }
        let mut shares = vec![0.0; self.issued.len()];
        for (key, share) in by_key {
            self.factors(key).for_each(|(pc, factor)| shares[pc] += share * factor);
        }
        let total = self.total().max(1.0);
        let unseen = |&pc: &Pc| self.issued[pc].total() / total;
        let rest = 1.0 - self.unseen.iter().map(unseen).sum::<f64>();
        let sum = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        shares.iter_mut().for_each(|share| *share *= rest / sum);
        self.unseen.iter().for_each(|pc| shares[*pc] += unseen(pc));
        shares
    }
}

/// The model of one SM does not see all SMs queue for one cell. So as far as that queue sets the time,
/// this gives it to the atomics.
pub(super) fn blame_hot_spot(timing: &mut Timing, accesses: &[Option<Access>]) {
    let is_atomic = |pc: Pc| {
        accesses[pc].is_some_and(|it| (it.route, it.effect) == (Route::Global, Effect::Atomic))
    };
    let own: f64 =
        (0..accesses.len()).filter(|&pc| is_atomic(pc)).map(|pc| timing.shares[pc]).sum();
    // Resources count as they do for all other shares. The queue is a part of what L2 does.
    let hot = timing.hot_spot;
    let others =
        timing.estimate.utilisation.iter().filter(|&&(bound, share)| {
            bound != Bound::Launch && (bound != Bound::L2 || share > hot)
        });
    let weights = hot.powi(4) + others.map(|it| it.1.powi(4)).sum::<f64>();
    let due = (hot / timing.running()).min(1.0) * hot.powi(4) / weights;
    if hot > 0.0 && own > 0.0 && due > own {
        for (pc, share) in timing.shares.iter_mut().enumerate() {
            *share *= if is_atomic(pc) { due / own } else { (1.0 - due) / (1.0 - own) };
        }
    }
}

impl Timing {
    /// The share of the time that is not the launch's fixed cost.
    pub(super) fn running(&self) -> f64 {
        (1.0 - LAUNCH_SECONDS / self.seconds).max(0.0)
    }
}
