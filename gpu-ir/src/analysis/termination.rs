//! Which loops surely end, whatever other threads do and whatever buffers hold.
//!
//! A register has finitely many values. So a loop ends if every iteration moves some register in
//! one direction without wrapping, or else leaves it alone and moves a second, and so on: a
//! lexicographic ranking. That may take invariants, such as that a number which doubles is never 0.
//! They are guessed, and then proved by induction.
//!
//! A loop that ends may hold one that does not. One that is bound to fault ends.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbolic::{Execution, Iteration, LaunchValues, Node, Prover, Term, Terms, Variable};
use crate::ir::{Kernel, Label, Stmt, walk};

/// The cases that the prover may look at for a loop: at a glance, and at each later attempt.
const GLANCE: usize = 256;
const ATTEMPT: usize = 1500;
/// Those of all later attempts in a kernel.
const ALL_ATTEMPTS: usize = 30_000;
/// The most terms that are searched for the registers that decide a loop.
const REACH: usize = 2000;
/// How many facts at each end of a long iteration, and just before its loop, count as its own tests.
const OWN_TESTS: usize = 4;
/// The most limits that a register is compared with, in search of an invariant.
const LIMITS: usize = 6;

/// The loops whose end is plain to see, such as those over a range. It takes little time.
pub fn counted_loops(kernel: &Kernel) -> FxHashSet<Label> {
    prove(kernel, None, &[])
}

/// The loops that can be proved to end: in one launch, or else in any.
pub fn finite_loops(kernel: &Kernel, launch: Option<&LaunchValues>) -> FxHashSet<Label> {
    use Guess::{Bounded, Monotone, Moved};
    // An invariant may rest on another, of an inner or an outer loop.
    prove(kernel, launch, &[Monotone, Bounded, Monotone, Bounded, Monotone, Moved])
}

/// A kind of invariant.
#[derive(Clone, Copy)]
enum Guess {
    /// A register stays on one side of its first value.
    Monotone,
    /// It stays on one side of something that the loop compares.
    Bounded,
    /// It has its first value in the first iteration, and in no other.
    Moved,
}

fn prove(kernel: &Kernel, launch: Option<&LaunchValues>, guesses: &[Guess]) -> FxHashSet<Label> {
    let (mut finite, mut known) = (FxHashSet::default(), FxHashSet::default());
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Loop { label, head, .. } = &inst.stmt {
            finite.insert(*label);
            known.extend(head.is_counted.then_some(*label));
        }
    });
    if finite == known {
        return finite;
    }
    let mut execution = Execution::of_kernel(kernel, launch);
    let loops = std::mem::take(&mut execution.iterations);
    let mut owners = FxHashMap::default();
    for (index, it) in loops.iter().enumerate() {
        owners.extend(it.variables.iter().map(|&variable| (variable.now, (index, variable))));
    }
    let (prover, proved) = (Prover { fuel: 0 }, FxHashSet::default());
    let mut proof = Proof { execution, loops: &loops, owners, prover, proved };
    let mut open = Vec::from_iter(0..loops.len());
    open.retain(|&index| {
        proof.prover.fuel = GLANCE;
        !proof.has_ranking(index)
    });
    let mut fuel = ALL_ATTEMPTS;
    for &guess in guesses {
        open.retain(|&index| {
            let allowed = fuel.min(ATTEMPT);
            proof.prover.fuel = allowed;
            proof.find_invariants(index, guess);
            let ends = proof.has_ranking(index);
            fuel -= allowed - proof.prover.fuel;
            !ends
        });
    }
    open.iter().for_each(|&index| _ = finite.remove(&loops[index].label));
    finite.extend(known);
    finite
}

struct Proof<'a> {
    execution: Execution<'a>,
    loops: &'a [Iteration],
    /// The loop of each variable.
    owners: FxHashMap<Term, (usize, Variable)>,
    prover: Prover,
    /// The invariants so far.
    proved: FxHashSet<Term>,
}

/// What the ways out of a loop depend on, the nearest first.
#[derive(Default)]
struct Decisive {
    /// Each with its loop, which may be another.
    variables: Vec<(usize, Variable)>,
    /// The sides of comparisons.
    compared: Vec<Term>,
}

impl Proof<'_> {
    fn decisive(&self, index: usize) -> Decisive {
        let (Iteration { entry, repeat, .. }, terms) = (&self.loops[index], &self.execution.terms);
        let mut pending = self.execution.facts_since(*entry, *repeat);
        let reach = pending.len() + REACH;
        let (mut seen, mut found, mut next) = (FxHashSet::default(), Decisive::default(), 0);
        while let Some(&term) = pending.get(next).filter(|_| seen.len() < reach) {
            next += 1;
            if !seen.insert(term) {
                continue;
            }
            pending.extend(terms[term].node.operands());
            if let Some(&(owner, variable)) = self.owners.get(&term) {
                found.variables.push((owner, variable));
                pending.extend([variable.start, variable.next]);
            } else {
                pending.extend(&terms[term].axioms);
            }
            if let Node::Less(a, b) = terms[term].node {
                found.compared.extend([a, b]);
            }
        }
        found
    }

    fn has_ranking(&mut self, index: usize) -> bool {
        let Iteration { entry, repeat, .. } = self.loops[index];
        let (before, inside) =
            (self.execution.facts(entry), self.execution.facts_since(entry, repeat));
        // Among many facts, a proof could overlook those that a counted loop makes itself.
        if before.len() + inside.len() > 4 * OWN_TESTS {
            let ends = before.iter().rev().take(OWN_TESTS).chain(inside.iter().take(OWN_TESTS));
            let tests = Vec::from_iter(ends.chain(inside.iter().rev().take(OWN_TESTS)).copied());
            let fuel = self.prover.fuel;
            self.prover.fuel = GLANCE;
            let suffice = self.has_ranking_by(index, &tests);
            self.prover.fuel = fuel;
            if suffice {
                return true;
            }
        }
        self.has_ranking_by(index, &[before, inside].concat())
    }

    fn has_ranking_by(&mut self, index: usize, facts: &[Term]) -> bool {
        let mut candidates = self.decisive(index).variables;
        candidates.retain(|&(owner, it)| owner == index && it.next != it.now);
        let (terms, prover) = (&mut self.execution.terms, &mut self.prover);
        // What holds of the iterations that no register accounts for yet.
        let mut unmoved = Vec::new();
        'ranking: loop {
            for (at, &(_, Variable { now, next, .. })) in candidates.iter().enumerate() {
                for (low, high) in [(now, next), (next, now)] {
                    let [stays, turns] = [terms.at_most(high, low), terms.less(high, low)]
                        .map(|claim| [&[claim], &unmoved[..]].concat());
                    if prover.refutes(terms, &stays, facts) {
                        return true;
                    }
                    if prover.refutes(terms, &turns, facts) {
                        unmoved.push(terms.equal(now, next));
                        candidates.remove(at);
                        continue 'ranking;
                    }
                }
            }
            return false;
        }
    }

    /// Looks for invariants of the variables that decide one loop.
    fn find_invariants(&mut self, index: usize, guess: Guess) {
        let Decisive { mut variables, compared } = self.decisive(index);
        tiny_sort::stable::sort_by_key(&mut variables, |&(owner, _)| owner);
        for group in variables.chunk_by(|a, b| a.0 == b.0) {
            let owner = group[0].0;
            let own = group.iter().map(|&(_, variable)| variable);
            match guess {
                Guess::Monotone => own.for_each(|it| self.try_order(owner, it, fixed(it.start))),
                Guess::Bounded => {
                    let limits = self.limits(owner, &compared);
                    for variable in own {
                        limits.iter().for_each(|&limit| self.try_order(owner, variable, limit));
                    }
                }
                // The loop's own ranking gains nothing from telling its first iteration apart.
                Guess::Moved if owner < index => self.try_moved(owner, own),
                Guess::Moved => {}
            }
        }
    }

    /// Those of some terms that a loop leaves alone, or carries as they are.
    fn limits(&self, index: usize, compared: &[Term]) -> Vec<Variable> {
        let mut limits = Vec::<Variable>::new();
        for &term in compared {
            let limit = match self.owners.get(&term) {
                Some(&(owner, variable)) if owner == index => variable,
                _ if self.execution.terms[term].latest < self.loops[index].entered => fixed(term),
                _ => continue,
            };
            if limits.len() < LIMITS && limits.iter().all(|known| known.now != term) {
                limits.push(limit);
            }
        }
        limits
    }

    fn try_order(&mut self, index: usize, variable: Variable, limit: Variable) {
        for (low, high) in [(limit, variable), (variable, limit)] {
            let terms = &mut self.execution.terms;
            let invariant = Variable {
                start: terms.at_most(low.start, high.start),
                now: terms.at_most(low.now, high.now),
                next: terms.at_most(low.next, high.next),
            };
            self.try_invariant(index, variable.now, invariant);
        }
    }

    fn try_moved(&mut self, index: usize, variables: impl Iterator<Item = Variable>) {
        let is_first = self.execution.terms.input((0, 1), &[]);
        for Variable { start, now, next } in variables {
            let terms = &mut self.execution.terms;
            let is_fresh = terms.equal(now, start);
            let guesses = [
                (Terms::TRUE, Terms::TRUE),
                (terms.less(start, now), terms.less(start, next)),
                (terms.less(now, start), terms.less(next, start)),
            ];
            for (has_moved, next) in guesses {
                let holds = self.execution.terms.select(is_first, is_fresh, has_moved);
                self.try_invariant(index, now, Variable { start: Terms::TRUE, now: holds, next });
            }
        }
    }

    /// Makes an axiom of `subject` out of a truth value, if that holds in every iteration.
    fn try_invariant(&mut self, index: usize, subject: Term, invariant: Variable) {
        let Iteration { entered, entry, repeat, .. } = self.loops[index];
        let terms = &mut self.execution.terms;
        let axiom = terms.implies(entered, invariant.now);
        if axiom == Terms::TRUE || self.proved.contains(&axiom) {
            return;
        }
        let [fails_at_start, fails_later] =
            [invariant.start, invariant.next].map(|it| terms.not(it));
        let Self { execution, prover, .. } = self;
        let mut refutes = |claims: &[Term], path| {
            prover.refutes(&execution.terms, claims, &execution.facts(path))
        };
        if refutes(&[fails_at_start], entry) && refutes(&[fails_later, invariant.now], repeat) {
            self.proved.insert(axiom);
            self.execution.terms.add_axiom(subject, axiom);
        }
    }
}

/// A value that no iteration changes.
fn fixed(term: Term) -> Variable {
    Variable { start: term, now: term, next: term }
}
