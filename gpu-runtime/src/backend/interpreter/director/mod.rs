//! Makes the choices of a run that does not follow the usual schedule.
//!
//! A [`Plan`] decides in which order clusters, warps and lanes go, which threads are *held* at a
//! switch point while others run, and which atomics read an older value. Held threads are released
//! once no other thread can get on, so every run is fair. Such a run has one worker.

mod plan;
mod stale;
mod turn;
mod views;

use fastrand::Rng;

pub(crate) use plan::{Directions, Plan, Points, Rotation};
pub(crate) use stale::WINDOW;
pub(super) use turn::Holds;
pub(super) use views::BlockViews;

use super::lanes::lanes_of;
use stale::Writes;

pub(super) struct Director {
    policy: Policy,
    /// Lanes that are not held may run on without those that are.
    lanes_part: bool,
    pub writes: Writes,
}

enum Policy {
    Directed { directions: Directions, has_held: bool },
    Random(Dice),
    Path(Choices),
    Unopposed,
}

/// Each seed has habits of its own, since no one mixture finds every kind of bug.
struct Dice {
    random: Rng,
    /// Lanes are held once in this many times, if at all.
    hold_odds: Option<u32>,
    /// A bit for each switch point at which values may be stale, and how seldom they are.
    stale_points: u64,
    stale_odds: u32,
    /// Threads are released one group at a time, and not half of them.
    releases_one: bool,
}

impl Dice {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed).fork();
        let stale_points = match random.u32(..4) {
            0 => 0,
            1 => u64::MAX,
            _ => random.u64(..),
        };
        Self {
            hold_odds: [None, Some(1), Some(2), Some(2), Some(4), Some(12)][random.usize(..6)],
            stale_points,
            stale_odds: random.u32(1..=2),
            releases_one: random.bool(),
            random,
        }
    }
}

/// The choices of a [`Plan::Path`].
#[derive(Debug, Default)]
pub(crate) struct Choices {
    /// The digits that are still to come.
    rest: u64,
    /// Each choice and its number of alternatives, as far as a seed can hold them.
    made: Vec<(u64, u64)>,
    /// The product of those numbers.
    paths: u64,
    /// There were further choices, at which the first alternative was taken.
    pub overflowed: bool,
}

impl Choices {
    fn choose(&mut self, alternatives: usize) -> usize {
        let base = alternatives as u64;
        self.overflowed |= self.paths.saturating_mul(base) > Plan::NUMBERS;
        if base == 1 || self.overflowed {
            return 0;
        }
        let choice = self.rest % base;
        self.rest /= base;
        self.paths *= base;
        self.made.push((choice, base));
        choice as usize
    }

    /// The path after this one, depth first.
    pub fn next_path(mut self) -> Option<u64> {
        let last = self.made.iter().rposition(|&(choice, base)| choice + 1 < base)?;
        self.made[last].0 += 1;
        Some(self.made[..=last].iter().rfold(0, |path, &(choice, base)| path * base + choice))
    }
}

/// Lanes of one warp that are held at one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    /// The position of their cluster among those that the card holds, and their block's in that.
    pub cluster: usize,
    pub rank: usize,
    pub warp: usize,
    pub lanes: u32,
}

impl Director {
    /// `may_part` says whether the card lets lanes part, and `sees_lanes` whether the kernel could tell.
    pub fn new(plan: Plan, may_part: bool, sees_lanes: bool) -> Self {
        let (policy, lanes_part) = match plan {
            Plan::Directed(directions) => (
                Policy::Directed { directions, has_held: false },
                directions.lanes_part && !sees_lanes,
            ),
            Plan::Random(seed) => {
                let mut dice = Dice::new(seed);
                let lanes_part = dice.random.bool() && !sees_lanes;
                (Policy::Random(dice), lanes_part)
            }
            Plan::Path(rest) => {
                (Policy::Path(Choices { rest, paths: 1, ..Choices::default() }), true)
            }
            Plan::Unopposed => (Policy::Unopposed, false),
        };
        Self { policy, lanes_part: lanes_part && may_part, writes: Writes::default() }
    }

    pub fn into_choices(self) -> Choices {
        if let Policy::Path(choices) = self.policy { choices } else { Choices::default() }
    }

    fn rotation(&self, first: fn(&Directions) -> usize) -> Rotation {
        match &self.policy {
            Policy::Directed { directions, .. } => {
                Rotation { first: first(directions), backwards: directions.backwards }
            }
            _ => Rotation::default(),
        }
    }

    /// Unless a seed shuffles them.
    pub fn cluster_order(&self) -> Rotation {
        self.rotation(|it| it.first_cluster)
    }

    /// Unless a seed shuffles them.
    pub fn warp_order(&self) -> Rotation {
        self.rotation(|it| it.first_thread / 32)
    }

    /// That in which the lanes of one atomic take effect.
    fn lane_order(&mut self) -> Rotation {
        match &mut self.policy {
            Policy::Random(Dice { random, .. }) => {
                Rotation { first: random.usize(..32), backwards: random.bool() }
            }
            _ => self.rotation(|it| it.first_thread % 32),
        }
    }

    /// The one of some lanes that should be ahead of the others, as a mask.
    pub fn leader(&mut self, lanes: u32) -> u32 {
        self.lane_order().lanes(lanes).next().map_or(0, |lane| 1 << lane)
    }

    /// While threads are held, no more warps than this start.
    pub fn most_warps(&self) -> usize {
        match self.policy {
            Policy::Directed { directions, .. } if directions.hold == Points::All => 1024,
            Policy::Path(_) => usize::MAX,
            _ => 32,
        }
    }

    /// The most turns that threads get, if they keep getting on, before held ones are released.
    pub fn patience(&self) -> u32 {
        match self.policy {
            // Enough for a wait that gives up after a few hundred looks.
            Policy::Directed { directions, .. } if directions.holds_one => 300,
            _ => 12,
        }
    }

    /// Those of the lanes at a switch point that should stop there.
    fn hold(&mut self, point: usize, lanes: u32) -> u32 {
        let holds_one = match &mut self.policy {
            Policy::Directed { directions, has_held } => {
                if !directions.hold.contain(point) || directions.holds_one && *has_held {
                    return 0;
                }
                *has_held = true;
                directions.holds_one
            }
            Policy::Random(Dice { random, hold_odds, .. }) => {
                if hold_odds.is_none_or(|odds| random.u32(..odds) != 0) {
                    return 0;
                }
                random.u32(..4) == 0
            }
            Policy::Path(_) => false,
            Policy::Unopposed => return 0,
        };
        if holds_one && self.lanes_part { self.leader(lanes) } else { lanes }
    }

    /// Keeps those that go on now: at least one lane, if any is held.
    pub fn release(&mut self, held: &mut Vec<Held>) {
        if held.is_empty() {
            return;
        }
        match &mut self.policy {
            Policy::Random(Dice { random, releases_one, .. }) => {
                let chosen = held.swap_remove(random.usize(..held.len()));
                held.retain(|_| !*releases_one && random.bool());
                held.push(chosen);
            }
            Policy::Path(choices) => {
                if self.lanes_part {
                    let apart = held.iter().flat_map(|&group| {
                        lanes_of(group.lanes).map(move |lane| Held { lanes: 1 << lane, ..group })
                    });
                    *held = apart.collect();
                }
                *held = vec![held[choices.choose(held.len())]];
            }
            Policy::Directed { .. } | Policy::Unopposed => {}
        }
    }

    /// How many of the latest writes to its cell an atomic misses, if it may miss `most`.
    fn missed(&mut self, point: usize, most: usize) -> usize {
        match &mut self.policy {
            _ if most == 0 => 0,
            Policy::Directed { directions, .. } if directions.stale.contain(point) => most,
            Policy::Random(Dice { random, stale_points, stale_odds, .. }) => {
                let is_stale =
                    *stale_points >> (point % 64) & 1 == 1 && random.u32(..*stale_odds) == 0;
                if is_stale { random.usize(1..=most) } else { 0 }
            }
            Policy::Path(choices) => choices.choose(most + 1),
            Policy::Directed { .. } | Policy::Unopposed => 0,
        }
    }

    /// Whether any atomic may read an older value.
    fn keeps_history(&self) -> bool {
        match &self.policy {
            Policy::Directed { directions, .. } => directions.stale != Points::None,
            Policy::Random(dice) => dice.stale_points != 0,
            Policy::Path(_) => true,
            Policy::Unopposed => false,
        }
    }

    fn atomics_write(&self) -> bool {
        !matches!(self.policy, Policy::Unopposed)
    }
}
