//! Where threads are: their step, and their iteration of each loop in which they meet others.
//!
//! Calls are inlined, so the same step means the same chain of calls.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::execute::Turn;
use super::lanes::{Value, lanes_of, lanes_where};
use super::program::{Pc, Program};
use super::warp::Warp;

/// How far a thread has got.
#[derive(Clone, Debug)]
pub(super) struct Position {
    pub thread: usize,
    pub pc: Pc,
    /// Each loop around it that is counted, with its iteration; the outermost first.
    iterations: SmallVec<[(usize, u64); 3]>,
}

impl Position {
    /// Whether a thread can only have got here by going around the barrier.
    pub fn is_past(&self, barrier: &Self, program: &Program) -> bool {
        let common =
            self.iterations.iter().zip(&barrier.iterations).take_while(|(a, b)| a.0 == b.0);
        match common.map(|(a, b)| a.1.cmp(&b.1)).find(|order| order.is_ne()) {
            Some(order) => order == Ordering::Greater,
            None => program.leads_to(barrier.pc, self.pc),
        }
    }
}

fn counter(program: &Program, index: usize) -> usize {
    program.slots.count + program.loops[index].depth
}

fn counted_loops(program: &Program, pc: Pc) -> impl Iterator<Item = usize> {
    program.loops_around(pc).filter(|&index| program.loops[index].counted)
}

impl Warp<'_> {
    pub(super) fn position(&self, program: &Program, pc: Pc, lane: usize) -> Position {
        let count = |index| (index, self.regs.in_slot(counter(program, index)).at(lane));
        let mut iterations: SmallVec<_> = counted_loops(program, pc).map(count).collect();
        iterations.reverse();
        Position { thread: self.thread(1 << lane), pc, iterations }
    }

    /// The position of the lowest lane among those that have made the most iterations.
    pub(super) fn furthest(&self, program: &Program, pc: Pc, lanes: u32) -> Position {
        let alike = |index| matches!(self.regs.in_slot(counter(program, index)), Value::Same(_));
        let candidates = if counted_loops(program, pc).all(alike) { 1 } else { 32 };
        let positions =
            lanes_of(lanes).take(candidates).map(|lane| self.position(program, pc, lane));
        positions.min_by(|a, b| b.iterations.cmp(&a.iterations)).expect("a path has lanes")
    }

    /// Those of some lanes at a step that are not at this position.
    pub(super) fn apart(&self, program: &Program, pc: Pc, lanes: u32, position: &Position) -> u32 {
        if pc != position.pc {
            return lanes;
        }
        position.iterations.iter().fold(0, |apart, &(index, iteration)| {
            match self.regs.in_slot(counter(program, index)) {
                Value::Same(count) if count == iteration => apart,
                counts => apart | lanes_where(lanes, |lane| counts.at(lane) != iteration),
            }
        })
    }
}

impl Turn<'_, '_> {
    #[inline]
    pub(super) fn count_iteration(&mut self, index: usize, lanes: u32, first: bool) {
        if self.setup.program.loops[index].counted {
            self.advance_counter(index, lanes, first);
        }
    }

    fn advance_counter(&mut self, index: usize, lanes: u32, first: bool) {
        let (slot, write) = (counter(self.setup.program, index), self.warp.write(lanes, false));
        match self.warp.regs.in_slot(slot) {
            _ if first => self.warp.regs.set_same(slot, write, 0),
            Value::Same(count) => self.warp.regs.set_same(slot, write, count + 1),
            Value::Each(counts) => {
                *self.block.scratch.result = counts.map(|count| count.wrapping_add(1));
                self.warp.regs.set_each(slot, write, &mut self.block.scratch.result);
            }
        }
    }
}
