//! What holds of the values that loops carry.
//!
//! The analysis supposes that each moves in one direction without wrapping, walks the kernel, and
//! tests every supposition at the end of its loop's body. Those that fail are dropped and the walk
//! is repeated. When none fails, all of them hold, by induction over the iterations.

use rustc_hash::FxHashMap;

use super::interval::modulus;
use super::linear::Linear;
use super::{Facts, Interval};
use crate::analysis::Induction;
use crate::ir::{Binary, Carried, Head, Inst, Reg, Scalar};

/// The most iterations of any loop.
const ITERATIONS: Interval = Interval::new(0, 1 << 64);

#[derive(Clone, Copy, Debug)]
struct Supposed {
    /// It is its first value plus a constant step for each iteration so far.
    is_straight: bool,
    /// It is never below its first value, or never above.
    rises: bool,
    falls: bool,
    /// It stays within 32 bits.
    is_small: bool,
    /// What it was found to be, at the start of the loop and after an iteration.
    found: Option<Interval>,
}

impl Supposed {
    fn give_up(&mut self) {
        (self.rises, self.falls, self.is_small) = (false, false, false);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Testing,
    /// A supposition has failed in this walk, so nothing that it finds can be trusted.
    Refuted,
    /// All that are left hold.
    Proven,
    /// Too many walks have failed, and nothing is supposed.
    Abandoned,
}

#[derive(Debug, Default)]
pub(super) struct Loops {
    supposed: FxHashMap<Reg, Supposed>,
    pub stage: Stage,
}

/// An integer that a loop carries, with the form of its next value if it is supposed straight.
pub(super) type Entered = (Carried, Option<Linear>);

impl Loops {
    /// A value that copies another can keep a false direction for one more walk than that one, so
    /// long chains of them must not use up all walks.
    pub fn keep_only_straight(&mut self) {
        for supposed in self.supposed.values_mut().filter(|it| !it.is_straight) {
            supposed.give_up();
        }
    }

    /// Defines the carried integers, at the start of a loop's body.
    pub fn enter(&mut self, facts: &mut Facts<'_>, head: &Head, body: &[Inst]) -> Vec<Entered> {
        let mut entered = Vec::new();
        if self.stage == Stage::Abandoned {
            return entered;
        }
        let inductions = Induction::all(head, body, facts.definitions);
        let iteration = facts.new_atom(ITERATIONS, None);
        for &carried in &head.carried {
            let (value, ty) = (carried.reg.into(), facts.ty(carried.reg.into()));
            if !ty.is_integer() {
                continue;
            }
            let (first, first_range) = facts.exact(carried.first);
            let first_fits = first_range.fits(Scalar::I32);
            let induction = inductions.iter().find(|it| it.carried == carried);
            let step = induction.and_then(|induction| constant_step(facts, induction));
            let line = first.zip(step).and_then(|(first, step)| first.plus(step, &iteration));
            let all = Supposed {
                is_straight: true,
                rises: true,
                falls: true,
                is_small: true,
                found: None,
            };
            let supposed = self.supposed.entry(carried.reg).or_insert(all);
            // What is relied on once it is proven must be what was tested.
            if self.stage != Stage::Proven {
                supposed.is_straight &= line.is_some();
                supposed.is_small &= step.is_none() && ty.bits() == 64 && first_fits;
                supposed.rises &= step.is_none_or(|step| step >= 0);
                supposed.falls &= step.is_none_or(|step| step <= 0);
            }
            let known = supposed.found.filter(|_| self.stage == Stage::Proven);
            let range = known.unwrap_or(Interval::of(ty));
            match line.zip(step).filter(|_| supposed.is_straight) {
                Some((line, step)) => {
                    facts.relate(&line, range);
                    entered.push((carried, line.plus(step, &Linear::constant(1))));
                    facts.forms[carried.reg.index()] = Some(line);
                }
                None => {
                    let range = if supposed.is_small {
                        range.meet(Interval::of(Scalar::I32))
                    } else {
                        range
                    };
                    facts.forms[carried.reg.index()] = Some(facts.new_atom(range, None));
                    if supposed.rises {
                        facts.order(carried.first, value, 0);
                    }
                    if supposed.falls {
                        facts.order(value, carried.first, 0);
                    }
                    entered.push((carried, None));
                }
            }
        }
        entered
    }

    /// Tests the suppositions, at the end of a loop's body. `firsts` are the ranges at its start.
    pub fn repeat(&mut self, facts: &mut Facts<'_>, entered: &[Entered], firsts: &[Interval]) {
        if self.stage == Stage::Proven {
            return;
        }
        for ((carried, line), first) in entered.iter().zip(firsts) {
            let Some(supposed) = self.supposed.get_mut(&carried.reg) else { continue };
            let holds = if supposed.is_straight {
                let next = line.as_ref().map(|line| facts.bounds(line));
                supposed.found = next.map(|next| next.hull(*first));
                supposed.is_straight = next.is_some_and(|it| it.fits(facts.ty(carried.first)));
                if !supposed.is_straight {
                    supposed.give_up();
                }
                supposed.is_straight
            } else {
                let found = facts.range(carried.next).hull(*first);
                supposed.found = Some(found);
                let gain = facts.difference(carried.next, carried.reg.into());
                let total = facts.difference(carried.next, carried.first);
                let before = (supposed.rises, supposed.falls, supposed.is_small);
                supposed.is_small &= found.fits(Scalar::I32);
                supposed.rises &= gain.low >= 0 || total.low >= 0;
                supposed.falls &= gain.high <= 0 || total.high <= 0;
                before == (supposed.rises, supposed.falls, supposed.is_small)
            };
            if !holds {
                self.stage = Stage::Refuted;
            }
        }
    }
}

/// Of all the steps that mean the same in the variable's type, the one nearest to zero.
fn constant_step(facts: &mut Facts<'_>, induction: &Induction) -> Option<i128> {
    let mut sum = Linear::default();
    for &(op, step) in &induction.steps {
        sum = sum.plus(if op == Binary::Add { 1 } else { -1 }, &facts.form(step))?;
    }
    let modulus = modulus(facts.ty(induction.carried.first));
    Some((sum.as_constant()? + modulus / 2).rem_euclid(modulus) - modulus / 2)
}
