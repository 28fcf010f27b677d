//! Proves that a shared variable has no race between two barriers.
//!
//! All threads of a block leave a barrier from the same step, and nothing outside the block sees its
//! shared memory. So until the next barrier, an access can only race with one that a thread can get
//! to from that step without passing a barrier. If no two of those conflict, none needs a record.

use super::plan::Point;
use crate::backend::interpreter::{Pc, Program};
use crate::ir::RegionId;
use crate::tools::check::Effect;

/// It may hold more regions than were put in, since those that are 64 apart share a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Regions(u64);

impl Regions {
    fn bit(region: RegionId) -> u64 {
        1 << (region.0 % 64)
    }

    #[inline]
    pub fn contains(self, region: RegionId) -> bool {
        self.0 & Self::bit(region) != 0
    }
}

/// The regions that are accessed in each way. An atomic load conflicts only with a plain write,
/// which conflicts with itself anyway.
#[derive(Clone, Copy, Default, PartialEq)]
struct Uses {
    read: u64,
    written: u64,
    updated: u64,
}

/// For each step, the regions with accesses that conflict, from there to the next barrier.
pub(super) fn contested(program: &Program, points: &[Point]) -> Vec<Regions> {
    let mut ahead = vec![Uses::default(); program.steps.len()];
    for &Point { pc, kind, .. } in points {
        let access = program.steps[pc].stmt().and_then(|stmt| stmt.access());
        let bit = access.map_or(0, |access| Regions::bit(access.address.region));
        match kind.effect {
            Effect::Read => ahead[pc].read = bit,
            Effect::Write => ahead[pc].written = bit,
            Effect::AtomicWrite => ahead[pc].updated = bit,
            Effect::AtomicRead => {}
        }
    }
    // Only the end of a loop jumps backwards, so this takes a round for each level of loops.
    let mut has_grown = true;
    while has_grown {
        has_grown = false;
        for pc in (0..ahead.len()).rev().filter(|&pc| program.steps[pc].reach().is_none()) {
            let uses = with_successors(program, &ahead, pc);
            has_grown |= uses != ahead[pc];
            ahead[pc] = uses;
        }
    }
    ahead.iter().map(|uses| Regions(uses.written | uses.read & uses.updated)).collect()
}

fn with_successors(program: &Program, ahead: &[Uses], pc: Pc) -> Uses {
    program.successors(pc).fold(ahead[pc], |uses, next| Uses {
        read: uses.read | ahead[next].read,
        written: uses.written | ahead[next].written,
        updated: uses.updated | ahead[next].updated,
    })
}
