//! What one iteration of a loop hands to the next, and so whether threads could share the loop.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::sources::Definitions;
use crate::backend::interpreter::{Action, Pc};
use crate::ir::{Address, Binary, Op, Operand, Reg, Stmt, Term};

/// Each takes a pass over the loop.
const MOST_CARRIED: usize = 256;

/// Of the operations that two equal indices are compared through.
const DEEPEST: usize = 6;

/// How a value follows from a carried one, as a set of the bits below.
type Way = u8;

const COPIED: Way = 1;
const ADDED: Way = 2;
const LEAST: Way = 4;
const GREATEST: Way = 8;
const MULTIPLIED: Way = 16;
const XORED: Way = 32;
const OTHERWISE: Way = 64;

/// What ties the iterations of a loop together, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependence {
    /// At most counters, and sums, products, minima or the like of which only the end is used.
    Reduction,
    /// The same, but their values on the way are used too.
    Scan,
    /// The iterations must run one after another.
    Recurrence,
}

/// For the values that follow from it at all.
struct Ways(FxHashMap<Reg, Way>);

impl Ways {
    fn of(&self, operand: Operand) -> Way {
        operand.as_reg().and_then(|reg| self.0.get(&reg)).copied().unwrap_or(0)
    }

    /// That of what a statement computes or stores.
    fn of_result(&self, stmt: &Stmt) -> Way {
        let combined = |a, b, by| match (self.of(a), self.of(b)) {
            (0, 0) => 0,
            (way, 0) | (0, way) => way | by,
            _ => OTHERWISE,
        };
        match stmt {
            Stmt::Store { values, .. } => {
                return values.iter().fold(0, |all, &it| all | self.of(it));
            }
            Stmt::Assign { op, .. } => match *op {
                Op::Copy(a) | Op::Cast(a) => return self.of(a),
                Op::Select(_, a, b) => return self.of(a) | self.of(b),
                Op::Binary(Binary::Add, a, b) => return combined(a, b, ADDED),
                Op::Binary(Binary::Sub, a, b) if self.of(b) == 0 => return combined(a, b, ADDED),
                Op::Binary(Binary::Min | Binary::And, a, b) => return combined(a, b, LEAST),
                Op::Binary(Binary::Max | Binary::Or, a, b) => return combined(a, b, GREATEST),
                Op::Binary(Binary::Mul, a, b) => return combined(a, b, MULTIPLIED),
                Op::Binary(Binary::Xor, a, b) => return combined(a, b, XORED),
                Op::MulAdd(a, b, c) if self.of(a) | self.of(b) == 0 => {
                    return combined(a, c, ADDED);
                }
                _ => {}
            },
            _ => {}
        }
        let mut any = 0;
        stmt.operands(|operand: &Operand| any |= self.of(*operand));
        if any == 0 { 0 } else { OTHERWISE }
    }
}

fn is_accumulation(way: Way) -> bool {
    matches!(way & !COPIED, 0 | ADDED | LEAST | GREATEST | MULTIPLIED | XORED)
}

fn strongest(mut all: impl Iterator<Item = Dependence>) -> Dependence {
    let strongest = all.by_ref().take(MOST_CARRIED).max().unwrap_or(Dependence::Reduction);
    if all.next().is_some() { Dependence::Recurrence } else { strongest }
}

impl Definitions<'_> {
    pub fn dependence(&self, steps: &Range<Pc>) -> Dependence {
        self.through_variables(steps).max(self.through_memory(steps))
    }

    /// Whether what a load finds decides where it looks next, as in a binary search.
    pub fn searches(&self, pc: Pc, steps: &Range<Pc>) -> bool {
        let Some(Stmt::Load { dsts, access }) = self.program.steps[pc].stmt() else { return false };
        self.decides(&self.ways_from(dsts, steps), steps)
            && self.carried(steps).take(MOST_CARRIED).any(|reg| {
                let ways = self.ways_from(&[reg], steps);
                !is_accumulation(self.updates(reg, &ways, steps))
                    && access.address.terms.iter().any(|term| ways.of(term.index) != 0)
            })
    }

    /// Whether a loop's counter takes an access from one element to the next, of at most `bytes`.
    pub fn walks(&self, pc: Pc, steps: &Range<Pc>, bytes: u64) -> bool {
        let Some(access) = self.program.steps[pc].stmt().and_then(Stmt::access) else {
            return false;
        };
        let counts_by_one = |reg| {
            self.statements(steps).any(|(_, stmt)| match *stmt {
                Stmt::Assign { dst, op: Op::Binary(Binary::Add, a, b) } => {
                    b.as_bits() == Some(1)
                        && self.is_same(a, Operand::Reg(reg), DEEPEST)
                        && (dst == reg
                            || self.updates(reg, &self.ways_from(&[dst], steps), steps) != 0)
                }
                _ => false,
            })
        };
        self.carried(steps).take(MOST_CARRIED).any(|reg| {
            let ways = self.ways_from(&[reg], steps);
            let mut moved = access.address.terms.iter().filter(|term| ways.of(term.index) != 0);
            let follows =
                |term: &Term| term.stride <= bytes && ways.of(term.index) & !ADDED == COPIED;
            moved.next().is_some_and(follows) && moved.next().is_none() && counts_by_one(reg)
        })
    }

    /// The variables from before a loop that it assigns.
    fn carried(&self, steps: &Range<Pc>) -> impl Iterator<Item = Reg> {
        let assigned =
            self.statements(steps).flat_map(|(pc, stmt)| stmt.dsts().map(move |&reg| (pc, reg)));
        let firsts = assigned.filter(|&(pc, reg)| {
            let all = self.assignments(reg);
            all[0] < steps.start && all.iter().find(|&it| steps.contains(it)) == Some(&pc)
        });
        firsts.map(|(_, reg)| reg)
    }

    /// The ways of all that a loop assigns to a variable.
    fn updates(&self, reg: Reg, ways: &Ways, steps: &Range<Pc>) -> Way {
        let updates = self.statements(steps).filter(|it| it.1.dsts().any(|&dst| dst == reg));
        updates.fold(0, |all, (_, stmt)| all | ways.of_result(stmt))
    }

    fn statements(&self, steps: &Range<Pc>) -> impl Iterator<Item = (Pc, &Stmt)> + Clone {
        steps.clone().filter_map(|pc| Some((pc, self.program.steps[pc].stmt()?)))
    }

    fn ways_from(&self, carried: &[Reg], steps: &Range<Pc>) -> Ways {
        let mut ways = Ways(carried.iter().map(|&reg| (reg, COPIED)).collect());
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (_, stmt) in self.statements(steps) {
                let way = ways.of_result(stmt);
                for &reg in stmt.dsts().filter(|reg| way != 0 && !carried.contains(reg)) {
                    let known = ways.0.entry(reg).or_default();
                    has_grown |= way & !*known != 0;
                    *known |= way;
                }
            }
        }
        ways
    }

    /// Whether a branch or a choice in a loop depends on these values.
    fn decides(&self, ways: &Ways, steps: &Range<Pc>) -> bool {
        self.program.steps[steps.clone()].iter().any(|step| match step.action {
            Action::Branch { cond, .. }
            | Action::Do(Stmt::Assign { op: Op::Select(cond, ..), .. }) => ways.of(cond) != 0,
            _ => false,
        })
    }

    fn through_variables(&self, steps: &Range<Pc>) -> Dependence {
        let fetches = self.statements(steps).filter(|it| !matches!(it.1, Stmt::Assign { .. }));
        let fetched = Vec::from_iter(fetches.flat_map(|it| it.1.dsts().copied()));
        let data = self.ways_from(&fetched, steps);
        strongest(self.carried(steps).map(|reg| {
            let ways = self.ways_from(&[reg], steps);
            let way = self.updates(reg, &ways, steps);
            let is_counter =
                way & (MULTIPLIED | XORED | OTHERWISE) == 0 && self.updates(reg, &data, steps) == 0;
            // The best so far is compared with, and then replaced.
            if is_counter || way & !COPIED == 0 {
                return Dependence::Reduction;
            }
            let is_extreme = way & (LEAST | GREATEST) != 0;
            if !is_accumulation(way) || (!is_extreme && self.decides(&ways, steps)) {
                return Dependence::Recurrence;
            }
            let is_used = |(_, stmt): (Pc, &Stmt)| {
                let own = ways.of_result(stmt);
                let is_comparison = matches!(stmt, Stmt::Assign { op: Op::Compare(..), .. });
                own != 0
                    && !is_comparison
                    && (own & !(way | COPIED) != 0
                        || matches!(stmt, Stmt::Store { .. })
                        || stmt
                            .dsts()
                            .any(|&it| it != reg && self.assignments(it)[0] < steps.start))
            };
            if self.statements(steps).any(is_used) {
                Dependence::Scan
            } else {
                Dependence::Reduction
            }
        }))
    }

    fn through_memory(&self, steps: &Range<Pc>) -> Dependence {
        let stores = self.statements(steps).filter_map(|(_, stmt)| match stmt {
            Stmt::Store { access, .. } => Some((stmt, &access.address)),
            _ => None,
        });
        let stores = Vec::from_iter(stores);
        let loads = self.statements(steps).filter_map(|(pc, stmt)| match stmt {
            Stmt::Load { dsts, access } => Some((pc, dsts, &access.address))
                .filter(|load| stores.iter().any(|store| store.1.region == load.2.region)),
            _ => None,
        });
        strongest(loads.map(|(pc, loaded, from)| {
            let (ways, moves) = (self.ways_from(loaded, steps), self.moves(pc, steps));
            let each = stores.iter().filter(|it| it.1.region == from.region).map(|&(stmt, to)| {
                let (way, is_same) = (ways.of_result(stmt), self.is_same_element(from, to));
                // Each iteration may do as it likes with an element of its own.
                if way == 0 || (is_same && (moves || is_accumulation(way))) {
                    Dependence::Reduction
                } else if is_accumulation(way) {
                    Dependence::Scan
                } else {
                    Dependence::Recurrence
                }
            });
            each.max().unwrap_or(Dependence::Reduction)
        }))
    }

    fn is_same_element(&self, a: &Address, b: &Address) -> bool {
        let smallest = a.terms.iter().map(|term| term.stride).min().unwrap_or(1);
        a.terms.len() == b.terms.len()
            && a.offset.abs_diff(b.offset) < smallest
            && std::iter::zip(&a.terms, &b.terms)
                .all(|(a, b)| a.stride == b.stride && self.is_same(a.index, b.index, DEEPEST))
    }

    /// Whether two values are computed in the same way.
    fn is_same(&self, a: Operand, b: Operand, depth: usize) -> bool {
        let op = |value: Operand| match self.assignments(value.as_reg()?) {
            &[pc] => match self.program.steps[pc].stmt()? {
                Stmt::Assign { op, .. } => Some(op),
                _ => None,
            },
            _ => None,
        };
        let same = |a, b| depth > 0 && self.is_same(a, b, depth - 1);
        a == b
            || match (op(a), op(b)) {
                (Some(&Op::Copy(a) | &Op::Cast(a)), _) => same(a, b),
                (_, Some(&Op::Copy(b) | &Op::Cast(b))) => same(a, b),
                (Some(&Op::Binary(op, a, b)), Some(&Op::Binary(other, c, d))) => {
                    op == other && same(a, c) && same(b, d)
                }
                (Some(Op::Builtin(a)), Some(Op::Builtin(b))) => a == b,
                _ => false,
            }
    }
}
