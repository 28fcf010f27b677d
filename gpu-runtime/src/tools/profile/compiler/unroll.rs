//! Which loops a compiler would unroll, and what it would then know of each value.

use super::structure::Structure;
use crate::backend::interpreter::{Action, Pc, Program};
use crate::ir::{Binary, Op, Operand, Reg, Space, Stmt};

/// The most steps that a loop may have once it is unrolled in full.
const LARGEST: u64 = 512;
/// The same for a loop that indexes a local array, which could then live in registers.
const LARGEST_WITH_ARRAY: u64 = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unroll {
    Full,
    /// This many iterations share one test and one branch.
    By(u8),
}

/// How a value changes from one iteration of a loop to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Never,
    /// By an amount that the compiler knows.
    ByConstant,
    /// By the same amount each time.
    ByStride,
    Freely,
}

pub(super) struct Loops<'a> {
    program: &'a Program,
    structure: &'a Structure,
    pub unroll: Vec<Unroll>,
    /// For each register: it is a constant in each copy of the unrolled code.
    known: Vec<bool>,
    /// For each loop, how the result of each of its steps changes.
    changes: Vec<Vec<Change>>,
}

impl<'a> Loops<'a> {
    /// `runs` says how often a step ran, which gives the trip count of a loop with a constant one.
    pub fn new(program: &'a Program, structure: &'a Structure, runs: &dyn Fn(Pc) -> u64) -> Self {
        let known = structure.assigned.iter().map(|steps| !steps.is_empty()).collect();
        let unroll = vec![Unroll::Full; structure.loops.len()];
        let mut loops = Self { program, structure, unroll, known, changes: Vec::new() };
        // Start from the best case, and give up whatever does not hold.
        loop {
            while loops.forget_values() {}
            if !loops.keep_loops(runs) {
                break;
            }
        }
        for index in 0..structure.loops.len() {
            loops.changes.push(Vec::new());
            for pc in structure.loops[index].body.clone() {
                let change = loops.change_at(index, pc);
                loops.changes[index].push(change);
            }
        }
        for index in 0..structure.loops.len() {
            if loops.unroll[index] != Unroll::Full {
                loops.unroll[index] = Unroll::By(loops.factor(index, runs));
            }
        }
        loops
    }

    pub fn is_known(&self, operand: Operand) -> bool {
        operand.as_reg().is_none_or(|reg| self.known[reg.index()])
    }

    pub fn reads_only_known(&self, pc: Pc) -> bool {
        let mut all = true;
        self.program.steps[pc].reads(|reg| all &= self.known[reg.index()]);
        all
    }

    fn forget_values(&mut self) -> bool {
        let mut changed = false;
        for (pc, step) in self.program.steps.iter().enumerate() {
            for reg in step.writes() {
                if self.known[reg.index()] && !self.stays_known(pc, reg) {
                    (self.known[reg.index()], changed) = (false, true);
                }
            }
        }
        changed
    }

    fn stays_known(&self, pc: Pc, reg: Reg) -> bool {
        let Some(Stmt::Assign { op, .. }) = self.program.steps[pc].stmt() else { return false };
        let (structure, first) = (self.structure, self.structure.assigned[reg.index()][0]);
        let mut loops = structure.loops_around(pc).filter(|&it| structure.loops[it].enter > first);
        let mut guards =
            std::iter::successors(structure.guard[pc], |&branch| structure.guard[branch])
                .filter(|&branch| branch > first || pc >= structure.scope_end(self.program, first));
        !matches!(op, Op::Builtin(_))
            && self.reads_only_known(pc)
            && loops.all(|index| self.unroll[index] == Unroll::Full)
            && guards.all(|branch| self.reads_only_known(branch))
    }

    /// Says whether it found another loop that cannot be unrolled in full.
    fn keep_loops(&mut self, runs: &dyn Fn(Pc) -> u64) -> bool {
        let mut changed = false;
        for (index, repeat) in self.structure.loops.iter().enumerate().rev() {
            if self.unroll[index] != Unroll::Full {
                continue;
            }
            let work = repeat.body.clone().filter(|&pc| self.is_work(pc)).map(runs).sum::<u64>();
            let has_array = repeat.body.clone().any(|pc| {
                self.program.region_at(pc).is_some_and(|region| region.space == Space::Local)
            });
            let largest = if has_array { LARGEST_WITH_ARRAY } else { LARGEST };
            if repeat.exits.is_empty()
                || !repeat.exits.iter().all(|&exit| self.reads_only_known(exit))
                || work / runs(repeat.enter).max(1) > largest
                || self.holds_a_loop(index)
            {
                (self.unroll[index], changed) = (Unroll::By(1), true);
            }
        }
        changed
    }

    fn holds_a_loop(&self, index: usize) -> bool {
        let mut inner = self.structure.loops.iter().zip(&self.unroll);
        inner.any(|(inner, &unroll)| inner.parent == Some(index) && unroll != Unroll::Full)
    }

    /// Whether a step is likely to leave an instruction behind.
    fn is_work(&self, pc: Pc) -> bool {
        let step = &self.program.steps[pc];
        self.structure.useful[pc]
            && step.stmt().is_some()
            && !step.writes().any(|reg| self.known[reg.index()])
    }

    /// A loop whose trip count is known when it starts is unrolled, and a tiny one further.
    fn factor(&self, index: usize, runs: &dyn Fn(Pc) -> u64) -> u8 {
        let repeat = &self.structure.loops[index];
        let counted = |&exit: &Pc| self.change_of_inputs(index, exit) == Change::ByConstant;
        let synchronises = |pc: Pc| {
            matches!(self.program.steps[pc].stmt(), Some(Stmt::Barrier { .. } | Stmt::Fence(_)))
        };
        if repeat.exits.is_empty()
            || !repeat.exits.iter().all(counted)
            || repeat.body.clone().any(synchronises)
            || self.holds_a_loop(index)
        {
            return 1;
        }
        let varies = |&pc: &Pc| self.is_work(pc) && self.change(index, pc) == Change::Freely;
        let factor = match repeat.body.clone().filter(varies).count() {
            ..=4 => 16,
            5..=128 => 4,
            _ => 1,
        };
        // A few iterations never get to the unrolled code.
        let trips = runs(repeat.body.end - 1) / runs(repeat.enter).max(1);
        [factor, factor.min(4)].into_iter().find(|&it| u64::from(it) <= trips).unwrap_or(1)
    }

    /// How the result of a step of this loop changes.
    pub fn change(&self, index: usize, pc: Pc) -> Change {
        let at = pc - self.structure.loops[index].body.start;
        self.changes[index].get(at).copied().unwrap_or(Change::Freely)
    }

    pub fn change_of_inputs(&self, index: usize, pc: Pc) -> Change {
        let mut most = Change::Never;
        self.program.steps[pc].reads(|reg| most = most.max(self.change_of(index, reg.into())));
        most
    }

    pub fn change_of(&self, index: usize, operand: Operand) -> Change {
        let Some(reg) = operand.as_reg() else { return Change::Never };
        let body = &self.structure.loops[index].body;
        let mut steps = self.structure.assigned[reg.index()].iter().filter(|pc| body.contains(pc));
        match (steps.next(), steps.next()) {
            (None, _) => Change::Never,
            (Some(&pc), None) if self.structure.definition(reg).is_some() => self.change(index, pc),
            _ if self.known[reg.index()] => Change::ByConstant,
            (Some(&pc), None) => self.counts(index, pc, reg),
            _ => Change::Freely,
        }
    }

    /// How a variable changes that only this step of the loop assigns.
    fn counts(&self, index: usize, pc: Pc, reg: Reg) -> Change {
        let (step, structure) = (&self.program.steps[pc], self.structure);
        let Some(&Stmt::Assign { op: Op::Binary(Binary::Add | Binary::Sub, from, by), .. }) =
            step.stmt()
        else {
            return Change::Freely;
        };
        let always = structure.inside[pc] == Some(index)
            && structure.guard[pc].is_none_or(|branch| branch < structure.loops[index].enter);
        match by.as_reg() {
            _ if from != reg.into() || !always || step.ty.is_float() => Change::Freely,
            None => Change::ByConstant,
            Some(by) if self.is_uniform(by, 3) => Change::ByStride,
            Some(_) => Change::Freely,
        }
    }

    /// Whether a register comes from parameters and built-in values in a few steps.
    fn is_uniform(&self, reg: Reg, depth: usize) -> bool {
        let Some(pc) = self.structure.definition(reg) else {
            return self.structure.assigned[reg.index()].is_empty();
        };
        let step = &self.program.steps[pc];
        let mut all = depth > 0 && matches!(step.stmt(), Some(Stmt::Assign { .. }));
        step.reads(|input| all = all && self.is_uniform(input, depth - 1));
        all
    }

    fn change_at(&self, index: usize, pc: Pc) -> Change {
        let step = &self.program.steps[pc];
        let Action::Do(Stmt::Assign { dst, ref op }) = step.action else { return Change::Freely };
        if self.structure.definition(dst).is_none() {
            return self.change_of(index, dst.into());
        }
        let inputs = self.change_of_inputs(index, pc);
        match *op {
            _ if inputs == Change::Never => inputs,
            _ if self.known[dst.index()] => Change::ByConstant,
            _ if step.ty.is_float() || self.program.kernel.ty(dst).is_float() => Change::Freely,
            Op::Copy(_) | Op::Cast(_) | Op::Compare(..) => inputs,
            Op::Binary(Binary::Add | Binary::Sub, ..) => inputs,
            Op::Binary(Binary::Mul | Binary::Shl, a, b) => {
                match [a, b].into_iter().find(|&it| self.change_of(index, it) == Change::Never) {
                    Some(factor) if self.is_known(factor) => inputs,
                    Some(_) => inputs.max(Change::ByStride),
                    None => Change::Freely,
                }
            }
            _ => Change::Freely,
        }
    }
}
