//! Expressions over unbounded integers. A truth value is 0 or 1.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Op, Scalar};

/// Equal expressions are the same term. A later term has a greater number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Number(i128),
    /// Any number of its range for which its axioms hold.
    Unknown,
    Sum(Term, Term),
    Scaled(Term, i128),
    Less(Term, Term),
    Select(Term, Term, Term),
}

impl Node {
    pub fn operands(self) -> SmallVec<[Term; 3]> {
        match self {
            Self::Number(_) | Self::Unknown => SmallVec::new(),
            Self::Scaled(a, _) => SmallVec::from_slice(&[a]),
            Self::Sum(a, b) | Self::Less(a, b) => SmallVec::from_slice(&[a, b]),
            Self::Select(cond, a, b) => SmallVec::from_slice(&[cond, a, b]),
        }
    }
}

/// The least and the greatest value.
pub(crate) type Range = (i128, i128);

#[derive(Debug)]
pub(crate) struct Info {
    pub node: Node,
    pub range: Range,
    /// Truth values that always hold, and that say more of an unknown.
    pub axioms: Vec<Term>,
    /// A Bloom filter of the unknowns that it depends on.
    pub mentions: u64,
    /// The latest input that it is a function of.
    pub latest: Term,
    /// The nodes that it would have as a tree.
    pub size: u32,
}

#[derive(Debug)]
pub(crate) struct Terms {
    infos: Vec<Info>,
    nodes: FxHashMap<Node, Term>,
    /// The results of the IR's operations.
    pub(super) results: FxHashMap<(Op, Scalar, SmallVec<[Term; 3]>), Term>,
}

impl std::ops::Index<Term> for Terms {
    type Output = Info;

    fn index(&self, term: Term) -> &Info {
        &self.infos[term.0 as usize]
    }
}

impl Terms {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn new() -> Self {
        let (infos, nodes, results) = Default::default();
        let mut terms = Self { infos, nodes, results };
        assert_eq!([terms.number(0), terms.number(1)], [Self::FALSE, Self::TRUE]);
        terms
    }

    fn push(&mut self, node: Node, range: Range, operands: &[Term]) -> Term {
        let (mut mentions, mut latest, mut size) = (0, Self::FALSE, 1_u32);
        for &operand in operands {
            mentions |= self[operand].mentions;
            latest = latest.max(self[operand].latest);
            size = size.saturating_add(self[operand].size);
        }
        if node == Node::Unknown {
            mentions |= 1 << (self.infos.len() % 61);
        }
        self.infos.push(Info { node, range, axioms: Vec::new(), mentions, latest, size });
        Term(self.infos.len() as u32 - 1)
    }

    fn intern(&mut self, node: Node, range: Range) -> Term {
        let node = if range.0 == range.1 { Node::Number(range.0) } else { node };
        if let Some(&term) = self.nodes.get(&node) {
            return term;
        }
        let term = self.push(node, range, &node.operands());
        self.nodes.insert(node, term);
        term
    }

    fn info_mut(&mut self, term: Term) -> &mut Info {
        &mut self.infos[term.0 as usize]
    }

    pub fn number(&mut self, value: i128) -> Term {
        self.intern(Node::Number(value), (value, value))
    }

    pub fn as_number(&self, term: Term) -> Option<i128> {
        if let Node::Number(value) = self[term].node { Some(value) } else { None }
    }

    /// A value that follows from nothing else. Facts about the `related` ones may bear on it.
    pub fn input(&mut self, range: Range, related: &[Term]) -> Term {
        let term = self.push(Node::Unknown, range, related);
        self.info_mut(term).latest = term;
        self.info_mut(term).size = 1;
        term
    }

    /// The value of a function that no node expresses.
    pub(super) fn function_of(&mut self, operands: &[Term], range: Range) -> Term {
        if range.0 == range.1 {
            self.number(range.0)
        } else {
            self.push(Node::Unknown, range, operands)
        }
    }

    pub fn add_axiom(&mut self, unknown: Term, axiom: Term) {
        if self[unknown].node == Node::Unknown {
            self.info_mut(unknown).axioms.push(axiom);
        }
    }

    /// For a term that is always in this range, although its operands' ranges do not show it.
    pub(super) fn narrow(&mut self, term: Term, (least, most): Range) {
        let range = &mut self.info_mut(term).range;
        *range = (range.0.max(least), range.1.min(most));
    }

    pub fn sum(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self[a].range, self[b].range);
        match (a, b) {
            (Self::FALSE, other) | (other, Self::FALSE) => other,
            _ => self.intern(Node::Sum(a.min(b), a.max(b)), (x.0 + y.0, x.1 + y.1)),
        }
    }

    pub fn offset(&mut self, a: Term, by: i128) -> Term {
        let by = self.number(by);
        self.sum(a, by)
    }

    /// The product must stay far inside an `i128`.
    pub fn scaled(&mut self, a: Term, by: i128) -> Term {
        let (one, other) = (self[a].range.0 * by, self[a].range.1 * by);
        if by == 1 { a } else { self.intern(Node::Scaled(a, by), (one.min(other), one.max(other))) }
    }

    pub fn less(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self[a].range, self[b].range);
        let (surely, possibly) = (x.1 < y.0, a != b && x.0 < y.1);
        self.intern(Node::Less(a, b), (surely.into(), possibly.into()))
    }

    pub fn at_most(&mut self, a: Term, b: Term) -> Term {
        let greater = self.less(b, a);
        self.not(greater)
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let (up, down) = (self.at_most(a, b), self.at_most(b, a));
        self.and(up, down)
    }

    pub fn select(&mut self, cond: Term, a: Term, b: Term) -> Term {
        if let Node::Select(opposite, Self::FALSE, Self::TRUE) = self[cond].node {
            return self.select(opposite, b, a);
        }
        let given = |term: Term, holds: bool| match self[term].node {
            _ if term == cond => Term(holds.into()),
            Node::Select(same, a, b) if same == cond => [b, a][usize::from(holds)],
            _ => term,
        };
        match (cond, given(a, true), given(b, false)) {
            (Self::TRUE, ..) => a,
            (Self::FALSE, ..) => b,
            (_, Self::TRUE, Self::FALSE) => cond,
            (_, a, b) if a == b => a,
            (_, a, b) => {
                let (x, y) = (self[a].range, self[b].range);
                self.intern(Node::Select(cond, a, b), (x.0.min(y.0), x.1.max(y.1)))
            }
        }
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.select(a, Self::FALSE, Self::TRUE)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.select(a, b, Self::FALSE)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.select(a, Self::TRUE, b)
    }

    pub fn implies(&mut self, a: Term, b: Term) -> Term {
        self.select(a, b, Self::TRUE)
    }
}
