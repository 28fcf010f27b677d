//! Lets registers share storage, so that a warp's values stay in the CPU's cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::flatten::Flat;
use super::{Action, Pc};
use crate::ir::{Kernel, Reg, Stmt};

#[derive(Debug)]
pub(crate) struct Slots {
    /// The slot of each register.
    pub of: Vec<u32>,
    /// The first slots belong to one register each, which a thread may read before it writes it.
    pub private: usize,
    pub count: usize,
    /// A private slot that is always 0.
    pub zero: u32,
    /// The steps during which each register may hold a value that matters.
    lives: Vec<Range<Pc>>,
    read: Vec<bool>,
}

impl Slots {
    /// Also tells each step whether it is `exclusive`.
    pub(super) fn assign(kernel: &Kernel, flat: &mut Flat) -> Self {
        let mut read = vec![false; kernel.regs.len()];
        // What a debugger sees, the kernel has not used.
        let steps = flat.steps.iter().filter(|it| !matches!(it.stmt(), Some(Stmt::Step { .. })));
        steps.for_each(|step| step.reads(|reg| read[reg.index()] = true));
        let lives = lives(kernel, flat);
        let mut order: Vec<usize> =
            (0..lives.len()).filter(|&reg| !lives[reg].is_empty()).collect();
        tiny_sort::stable::sort_by_key(&mut order, |&reg| {
            (lives[reg].end != Pc::MAX, lives[reg].start)
        });

        // Slot 0 takes the parameters that nothing reads.
        let of = vec![0; lives.len()];
        let mut slots = Self { of, private: 2, count: 2, zero: 1, lives, read };
        let mut taken = BinaryHeap::new();
        let mut free = Vec::new();
        for reg in order {
            let Range { start, end } = slots.lives[reg];
            while let Some(&Reverse((_, slot))) =
                taken.peek().filter(|Reverse((end, _))| *end <= start)
            {
                free.push(slot);
                taken.pop();
            }
            slots.of[reg] = free.pop().unwrap_or_else(|| {
                slots.count += 1;
                slots.count as u32 - 1
            });
            slots.private += usize::from(end == Pc::MAX);
            taken.push(Reverse((end, slots.of[reg])));
        }
        slots.mark_exclusive(flat);
        slots
    }

    fn mark_exclusive(&self, flat: &mut Flat) {
        let mut targets = BinaryHeap::new();
        for (pc, step) in flat.steps.iter_mut().enumerate() {
            while targets.peek().is_some_and(|&Reverse(target)| target <= pc) {
                targets.pop();
            }
            let nearest = targets.peek().map_or(Pc::MAX, |&Reverse(target)| target);
            let exclusive = step.writes().all(|reg| self.life(reg).end <= nearest);
            step.exclusive = exclusive;
            targets.extend(step.target().map(Reverse));
            // Lanes may have left in an earlier iteration.
            if let Action::Enter(index) = step.action {
                targets.push(Reverse(flat.loops[index].steps.end));
            }
        }
    }

    pub fn life(&self, reg: Reg) -> &Range<Pc> {
        &self.lives[reg.index()]
    }

    /// Whether a thread that is about to run a step still has a value in the register.
    pub fn holds_at(&self, reg: Reg, pc: Pc) -> bool {
        let life = self.life(reg);
        life.end == Pc::MAX || (life.start < pc && pc < life.end)
    }

    pub fn is_read(&self, reg: Reg) -> bool {
        self.read[reg.index()]
    }
}

/// A register lives from its first assignment to its last mention, if every mention has to come
/// after that assignment. Any other lives for ever.
fn lives(kernel: &Kernel, flat: &Flat) -> Vec<Range<Pc>> {
    let mut lives = vec![0..0; kernel.regs.len()];
    for (pc, step) in flat.steps.iter().enumerate() {
        let mut mention = |reg: Reg, assigns: bool| {
            let life = &mut lives[reg.index()];
            if Range::is_empty(life) {
                *life = if assigns { pc..pc + 1 } else { 0..Pc::MAX };
            } else if life.end == Pc::MAX || pc >= flat.body_ends[life.start] {
                *life = 0..Pc::MAX;
            } else {
                // The next iteration of a loop that began after the assignment needs it again.
                let around = std::iter::successors(step.inside, |&index| flat.loops[index].parent);
                let later = around.map(|index| &flat.loops[index].steps);
                let end = later.take_while(|steps| steps.start > life.start).last();
                life.end = life.end.max(end.map_or(pc + 1, |steps| steps.end));
            }
        };
        step.reads(|reg| mention(reg, false));
        step.writes().for_each(|reg| mention(reg, true));
    }
    lives
}
