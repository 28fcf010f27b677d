//! Which schedules to try, and in which order.
//!
//! Most such bugs need one thing to go differently, at one line of the kernel, and any two threads
//! will do. So the plans go by line, and their number does not grow with the grid:
//!
//! | plan | what it shows |
//! | --- | --- |
//! | everything backwards | an order that held only by luck; a missing fence in whoever came last |
//! | hold threads at one line | a gap between a load and a store; locks taken in opposite orders |
//! | hold only the first thread there | a value that changes and changes back |
//! | stale values, at one line or all | a missing fence between atomics |
//! | hold at one line, stale values at another | a fence on the wrong side of a flag |
//! | each contender first, and so each last | a bug that needs one winner |
//! | random | what needs several of these |

use std::collections::VecDeque;

use super::meter::Survey;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Directions, Plan, Points, Program};
use crate::ir::Stmt;

pub(super) struct Plans<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    /// What all plans have in common.
    base: Directions,
    /// The switch points that some run has got to.
    points: Vec<usize>,
    by_line: VecDeque<Directions>,
    by_two_lines: VecDeque<Directions>,
    /// Those that came to a switch point.
    blocks: &'a [usize],
    threads: Vec<usize>,
    /// How many of them have been put first.
    leaders: usize,
    turns: u64,
    seed: u64,
}

fn both_ways(plan: Directions) -> [Directions; 2] {
    [plan, Directions { backwards: true, ..plan }]
}

impl<'a> Plans<'a> {
    /// A user's seed gives other random plans.
    pub fn new(
        program: &'a Program,
        launch: &'a Launch<'a>,
        first: &'a Survey,
        seed: Option<u64>,
    ) -> Self {
        let lanes_part = first.lanes.iter().any(|lanes| lanes.count_ones() > 1);
        let base = Directions { lanes_part, ..Directions::default() };
        let everywhere = [
            Directions { stale: Points::All, backwards: true, ..base },
            Directions { hold: Points::All, backwards: true, ..base },
        ];
        Self {
            program,
            launch,
            base,
            points: Vec::new(),
            by_line: everywhere.into(),
            by_two_lines: VecDeque::new(),
            blocks: &first.blocks,
            threads: first.threads().collect(),
            leaders: 0,
            turns: 0,
            seed: seed.map_or(0, |seed| fastrand::Rng::with_seed(seed).u64(..Plan::NUMBERS)),
        }
    }

    /// Adds the plans for the lines that runs have newly got to.
    pub fn learn(&mut self, reached: &[bool]) {
        let (all, base) = (&self.program.steering().points, self.base);
        let is_new = |&point: &usize| reached[all[point]] && !self.points.contains(&point);
        let new = Vec::from_iter((0..all.len().min(Points::DISTINCT)).filter(is_new));
        let reads = |point: &usize| {
            matches!(self.program.steps[all[*point]].stmt(), Some(Stmt::Atomic { .. }))
        };
        let holding = |&point: &usize| Directions { hold: Points::One(point), ..base };
        let mut plans = Vec::from_iter(new.iter().map(holding));
        let stale = new.iter().copied().filter(reads).map(Points::One);
        plans.extend(stale.map(|stale| Directions { stale, ..base }));
        plans.extend(new.iter().map(|it| Directions { holds_one: true, ..holding(it) }));
        plans.extend(new.iter().map(|it| Directions { stale: Points::All, ..holding(it) }));
        self.by_line.extend(plans.into_iter().flat_map(both_ways));
        for point in new {
            let pairs = self.points.iter().flat_map(|&other| [(point, other), (other, point)]);
            let pairs = pairs.filter(|(_, stale)| reads(stale));
            let plans =
                pairs.map(|(hold, it)| Directions { stale: Points::One(it), ..holding(&hold) });
            self.by_two_lines.extend(plans.flat_map(both_ways));
            self.points.push(point);
        }
    }

    /// Those that find the most, for a launch that can afford few whole runs.
    pub fn broadest(&self) -> [Plan; 4] {
        let backwards = Directions { backwards: true, ..self.base };
        let stale = Directions { stale: Points::All, ..self.base };
        let holding = |plan| Directions { hold: Points::All, ..plan };
        [backwards, stale, holding(self.base), holding(stale)].map(Plan::Directed)
    }

    /// The plan in which a thread of a block is ahead of all others.
    pub fn led_by(&self, (block, thread): (usize, usize)) -> Plan {
        let first_cluster = self.launch.cluster_of(block).0 % Directions::CLUSTERS;
        Plan::Directed(Directions { first_cluster, first_thread: thread, ..self.base })
    }

    /// About how many plans come before the last of those by line.
    pub fn systematic_count(&self) -> usize {
        2 * self.by_line.len().max(1)
    }

    /// Whether any are left that are not random.
    pub fn has_systematic(&self) -> bool {
        !self.by_line.is_empty()
            || !self.by_two_lines.is_empty()
            || self.leaders < self.blocks.len() * self.threads.len()
    }

    /// The kinds take turns, so that each gets some of a small budget.
    pub fn next(&mut self) -> Plan {
        self.turns += 1;
        let planned = match self.turns % 4 {
            0 => None,
            2 => self.next_leader(),
            1 if self.by_line.is_empty() => self.next_leader().or_else(|| self.next_by_line()),
            _ => self.next_by_line().or_else(|| self.next_leader()),
        };
        planned.unwrap_or(Plan::Random((self.seed + self.turns) % Plan::NUMBERS))
    }

    fn next_by_line(&mut self) -> Option<Plan> {
        self.by_line.pop_front().or_else(|| self.by_two_lines.pop_front()).map(Plan::Directed)
    }

    /// Goes through the blocks and the threads at once, so that each has led early on, and in the end
    /// each pair.
    fn next_leader(&mut self) -> Option<Plan> {
        let (blocks, threads) = (self.blocks.len(), self.threads.len());
        let (major, minor) = (blocks.max(threads), blocks.min(threads));
        let (round, step) = (self.leaders / major, scatter(self.leaders % major, major));
        if round == minor {
            return None;
        }
        self.leaders += 1;
        let other = (step + round) % minor;
        let (block, thread) = if blocks >= threads { (step, other) } else { (other, step) };
        Some(self.led_by((self.blocks[block], self.threads[thread])))
    }
}

/// A permutation of `0..count` whose every beginning is spread over the range.
fn scatter(position: usize, count: usize) -> usize {
    fn gcd(a: usize, b: usize) -> usize {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let stride = (count * 5 / 8..).find(|&stride| gcd(stride, count) == 1).unwrap_or(1);
    (position + 1) * stride % count
}

#[cfg(test)]
mod tests {
    #[test]
    fn scattering_leaves_nobody_out() {
        for count in 1..200 {
            let mut all =
                Vec::from_iter((0..count).map(|position| super::scatter(position, count)));
            all.sort_unstable();
            assert!(all.into_iter().eq(0..count));
        }
    }
}
