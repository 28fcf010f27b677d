//! Vector clocks over a whole grid.
//!
//! A lock that a million threads pass along makes a million clocks, each a little larger than the
//! last. So a clock is an immutable Patricia trie that shares what it has in common with those
//! that it was made from, and joining two costs only as much as they differ.

use std::sync::Arc;

use super::record::Time;
use crate::tools::check::budget::{Account, Charge};

/// For some threads, the time before which their accesses are known.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Option<Arc<Node>>);

#[derive(Debug)]
struct Node {
    /// The bits above `level` of all keys in it.
    prefix: u64,
    /// 0 for a leaf; otherwise the keys of the two halves first differ in bit `level - 1`.
    level: u32,
    content: Content,
    charge: Charge,
}

#[derive(Debug)]
enum Content {
    /// A time for each lane of a warp, or one for a whole block.
    Times(Box<[Time]>),
    Halves([Arc<Node>; 2]),
}

/// Stands for all warps of a block.
const WHOLE_BLOCK: usize = 32;

fn key(block: usize, warp: usize) -> u64 {
    (block as u64) << 6 | warp as u64
}

impl Clock {
    pub fn of_block(account: &Arc<Account>, block: usize, time: Time) -> Self {
        Self((time > 0).then(|| Node::leaf(account, key(block, WHOLE_BLOCK), [time].into())))
    }

    pub fn of_warp(account: &Arc<Account>, block: usize, warp: usize, times: &[Time; 32]) -> Self {
        Self(Some(Node::leaf(account, key(block, warp), times[..].into())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn absorb(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (_, None) => {}
            (Some(ours), Some(theirs)) => *ours = join(ours, theirs),
            (None, theirs) => self.0.clone_from(theirs),
        }
    }

    /// Those of some lanes whose accesses at this time the clock does not know.
    #[inline]
    pub fn unknown(&self, (block, warp, lanes): (usize, usize, u32), time: Time) -> u32 {
        let Some(root) = self.0.as_ref().filter(|_| lanes != 0) else { return lanes };
        if root.find(key(block, WHOLE_BLOCK)).is_some_and(|times| time < times[0]) {
            return 0;
        }
        root.find(key(block, warp)).map_or(lanes, |times| not_after(times, lanes, time))
    }
}

/// The lanes whose time is not later than the given one.
pub(super) fn not_after(times: &[Time], lanes: u32, time: Time) -> u32 {
    crate::backend::interpreter::lanes_where(lanes, |lane| times[lane] <= time)
}

impl Node {
    fn new(
        account: &Arc<Account>,
        key: u64,
        level: u32,
        content: Content,
        extra_bytes: usize,
    ) -> Arc<Self> {
        let charge = Charge::new(account, size_of::<Self>() + 2 * size_of::<usize>() + extra_bytes);
        Arc::new(Self { prefix: key >> level << level, level, content, charge })
    }

    fn leaf(account: &Arc<Account>, key: u64, times: Box<[Time]>) -> Arc<Self> {
        let bytes = size_of_val(&*times);
        Self::new(account, key, 0, Content::Times(times), bytes)
    }

    fn half_of(&self, key: u64) -> usize {
        (key >> (self.level - 1) & 1) as usize
    }

    fn find(&self, key: u64) -> Option<&[Time]> {
        let mut node = self;
        loop {
            match &node.content {
                Content::Times(times) => return (node.prefix == key).then_some(times),
                Content::Halves(halves) => node = &halves[node.half_of(key)],
            }
        }
    }

    fn has_halves(&self, other: &[Arc<Self>; 2]) -> bool {
        matches!(&self.content, Content::Halves(own) if own.iter().zip(other).all(|(a, b)| Arc::ptr_eq(a, b)))
    }
}

/// Gives one of its arguments wherever it can, so that later joins find the sharing.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    // Of two equal nodes, everybody picks the same one.
    let (a, b) =
        if (a.level, Arc::as_ptr(a)) > (b.level, Arc::as_ptr(b)) { (a, b) } else { (b, a) };
    let account = &a.charge.account;
    if (a.prefix ^ b.prefix) >> a.level != 0 {
        let halves =
            if a.prefix < b.prefix { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
        return Node::new(
            account,
            a.prefix,
            (a.prefix ^ b.prefix).ilog2() + 1,
            Content::Halves(halves),
            0,
        );
    }
    let halves = match (&a.content, &b.content) {
        (Content::Times(ours), Content::Times(theirs)) => {
            let pairs = || ours.iter().zip(theirs);
            return if pairs().all(|(a, b)| a >= b) {
                a.clone()
            } else if pairs().all(|(a, b)| a <= b) {
                b.clone()
            } else {
                Node::leaf(account, a.prefix, pairs().map(|(a, b)| *a.max(b)).collect())
            };
        }
        (Content::Halves(ours), Content::Halves(theirs)) if a.level == b.level => {
            [0, 1].map(|half| join(&ours[half], &theirs[half]))
        }
        (Content::Halves(ours), _) => [0, 1].map(|half| {
            if half == a.half_of(b.prefix) { join(&ours[half], b) } else { ours[half].clone() }
        }),
        (Content::Times(_), Content::Halves(_)) => unreachable!("`a` has the higher level"),
    };
    let same = [a, b].into_iter().find(|node| node.has_halves(&halves)).cloned();
    same.unwrap_or_else(|| Node::new(account, a.prefix, a.level, Content::Halves(halves), 0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn joined_clocks_agree_with_a_table_of_times() {
        let account = Account::open(&crate::tools::check::budget::PROCESS, None, 0);
        let mut random = fastrand::Rng::with_seed(5);
        let mut clocks = vec![(Clock::default(), BTreeMap::new()); 6];
        for _ in 0..400 {
            let (block, warp) = (random.usize(..9) << random.usize(..20), random.usize(..3));
            let times = [(); 32].map(|()| random.u32(..9));
            let new = (
                Clock::of_warp(&account, block, warp, &times),
                BTreeMap::from([((block, warp), times)]),
            );
            let (other, other_table) =
                if random.bool() { new } else { clocks[random.usize(..6)].clone() };
            let (clock, table) = &mut clocks[random.usize(..6)];
            clock.absorb(&other);
            for (key, times) in other_table {
                let known = table.entry(key).or_insert([0; 32]);
                *known = std::array::from_fn(|lane| times[lane].max(known[lane]));
            }
            for (&(block, warp), times) in &*table {
                assert_eq!(clock.unknown((block, warp, !0), 4), not_after(times, !0, 4));
                assert_eq!(clock.unknown((block, 5, !0), 0), !0);
            }
        }
    }
}
