//! Shows that claims cannot hold together.
//!
//! It distinguishes cases by the conditions of selections until the linear inequalities that remain
//! contradict each other. A distinction that a contradiction does not rest on is not pursued, so an
//! irrelevant one costs little. Failing to find a proof says nothing.

use rustc_hash::FxHashMap;

use super::inequalities::{Linear, Reasons, contradiction};
use super::terms::{Node, Term, Terms};

/// How deep a term is looked into.
const DEPTH: u32 = 48;
/// The facts that a proof may use, for each step away from its claims.
const FACTS: [usize; 2] = [20, 8];
/// The most cases of one proof.
const CASES: usize = 300;

#[derive(Debug)]
pub(crate) struct Prover {
    /// How many more cases it may look at, over all proofs.
    pub fuel: usize,
}

impl Prover {
    /// Whether the `claims` are impossible where the `facts` hold.
    pub fn refutes(&mut self, terms: &Terms, claims: &[Term], facts: &[Term]) -> bool {
        if self.fuel == 0 {
            return false;
        }
        let allowed = self.fuel.min(CASES);
        let claims = with_relevant(terms, claims, facts);
        let mut search = Search { terms, claims, decisions: Vec::new(), fuel: allowed };
        let is_refuted = search.refute().is_some();
        self.fuel -= allowed - search.fuel;
        is_refuted
    }
}

/// Adds the simplest facts that share an unknown with the claims, and then with those facts.
fn with_relevant(terms: &Terms, claims: &[Term], facts: &[Term]) -> Vec<Term> {
    let (mut chosen, mut rest) = (claims.to_vec(), facts.to_vec());
    tiny_sort::stable::sort_by_key(&mut rest, |&fact| (terms[fact].size, fact));
    rest.dedup();
    for count in FACTS {
        let mentioned = match chosen[..] {
            [] => u64::MAX,
            _ => chosen.iter().fold(0, |all, &term| all | terms[term].mentions),
        };
        chosen.extend(rest.extract_if(.., |it| terms[*it].mentions & mentioned != 0).take(count));
    }
    // These cost nothing, and axioms may depend on them.
    chosen.extend(rest.into_iter().filter(|&fact| terms[fact].size == 1));
    chosen
}

struct Search<'a> {
    terms: &'a Terms,
    claims: Vec<Term>,
    decisions: Vec<(Term, bool)>,
    fuel: usize,
}

impl Search<'_> {
    /// The decisions that the claims are impossible under, if they are.
    fn refute(&mut self) -> Option<Reasons> {
        self.fuel = self.fuel.checked_sub(1)?;
        let cond = match Case::examine(self.terms, &self.claims, &self.decisions) {
            Ok(undecided) => undecided?,
            Err(reasons) => return Some(reasons),
        };
        let own = Reasons::checked_shl(1, self.decisions.len() as u32)?;
        let mut all = 0;
        for holds in [false, true] {
            self.decisions.push((cond, holds));
            let reasons = self.refute();
            self.decisions.pop();
            if reasons? & own == 0 {
                return reasons;
            }
            all |= reasons? & !own;
        }
        Some(all)
    }
}

/// What follows from the claims under some decisions. An `Err` is a contradiction.
struct Case<'a> {
    terms: &'a Terms,
    truths: FxHashMap<Term, (bool, Reasons)>,
    /// Truths that are not made of others, in the order in which they were found.
    atoms: Vec<Term>,
    values: FxHashMap<Term, Linear>,
    /// Axioms of the unknowns that have been met, which are yet to be assumed.
    axioms: Vec<Term>,
    /// The first conditions that a number and a truth still depend on.
    open_number: Option<Term>,
    open_truth: Option<Term>,
}

impl<'a> Case<'a> {
    /// Gives a condition that is worth deciding, if any is left.
    fn examine(
        terms: &'a Terms,
        claims: &[Term],
        decisions: &[(Term, bool)],
    ) -> Result<Option<Term>, Reasons> {
        let (truths, atoms, values, axioms, open_number, open_truth) = Default::default();
        let mut case = Self { terms, truths, atoms, values, axioms, open_number, open_truth };
        // A later decision is often about a part of an earlier one.
        for (level, &(cond, holds)) in decisions.iter().enumerate().rev() {
            case.assume(cond, holds, 1 << level, DEPTH)?;
        }
        claims.iter().try_for_each(|&claim| case.assume(claim, true, 0, DEPTH))?;
        let (mut inequalities, mut next) = (Vec::new(), 0);
        while let Some(&atom) = case.atoms.get(next) {
            inequalities.extend(case.inequality(atom));
            for axiom in std::mem::take(&mut case.axioms) {
                case.assume(axiom, true, 0, DEPTH)?;
            }
            next += 1;
        }
        contradiction(terms, inequalities).map_or(Ok(case.open_number.or(case.open_truth)), Err)
    }

    fn truth(&self, term: Term) -> Option<(bool, Reasons)> {
        let constant = self.terms.as_number(term).map(|number| (number != 0, 0));
        constant.or_else(|| self.truths.get(&term).copied())
    }

    fn assume(&mut self, term: Term, holds: bool, why: Reasons, depth: u32) -> Result<(), Reasons> {
        if let Some((known, reasons)) = self.truth(term) {
            return if known == holds { Ok(()) } else { Err(why | reasons) };
        }
        self.truths.insert(term, (holds, why));
        let (Node::Select(cond, a, b), 1..) = (self.terms[term].node, depth) else {
            self.atoms.push(term);
            return Ok(());
        };
        let excluded = |arm| self.truth(arm).filter(|&(truth, _)| truth != holds);
        let forced = (excluded(a).map(|(_, reasons)| (false, reasons | why)))
            .or_else(|| excluded(b).map(|(_, reasons)| (true, reasons | why)));
        let Some((first, reasons)) = self.truth(cond).or(forced) else {
            self.open_truth.get_or_insert(cond);
            return Ok(());
        };
        self.assume(cond, first, reasons, depth - 1)?;
        self.assume(if first { a } else { b }, holds, reasons | why, depth - 1)
    }

    fn inequality(&mut self, atom: Term) -> Option<Linear> {
        let (holds, reasons) = self.truths[&atom];
        let (a, b) = match self.terms[atom].node {
            Node::Less(a, b) => (self.value(a, DEPTH), self.value(b, DEPTH)),
            _ => (Linear::number(0), self.value(atom, DEPTH)),
        };
        let mut excess = if holds { a.plus(&b, -1)? } else { b.plus(&a, -1)? };
        excess.constant = excess.constant.checked_add(holds.into())?;
        excess.reasons |= reasons;
        Some(excess)
    }

    /// Whatever is not linear in this case is a variable of its own.
    fn value(&mut self, term: Term, depth: u32) -> Linear {
        if let Some(known) = self.values.get(&term) {
            return known.clone();
        }
        let value = depth.checked_sub(1).and_then(|depth| self.expand(term, depth));
        let value = value.unwrap_or_else(|| Linear::variable(term));
        self.values.insert(term, value.clone());
        value
    }

    fn expand(&mut self, term: Term, depth: u32) -> Option<Linear> {
        let (cond, a, b) = match self.terms[term].node {
            Node::Number(number) => return Some(Linear::number(number)),
            Node::Unknown => {
                self.axioms.extend(&self.terms[term].axioms);
                return None;
            }
            Node::Sum(a, b) => return self.value(a, depth).plus(&self.value(b, depth), 1),
            Node::Scaled(a, by) => return Linear::default().plus(&self.value(a, depth), by),
            Node::Less(..) => (term, Terms::TRUE, Terms::FALSE),
            Node::Select(cond, a, b) => (cond, a, b),
        };
        let Some((holds, reasons)) = self.truth(cond) else {
            self.open_number.get_or_insert(cond);
            return None;
        };
        let mut value = self.value(if holds { a } else { b }, depth);
        value.reasons |= reasons;
        Some(value)
    }
}
