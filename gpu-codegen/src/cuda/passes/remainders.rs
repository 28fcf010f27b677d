//! Finds the remainders and quotients whose results the compiler must not see through.
//!
//! NVRTC 13.0 takes time exponential in the length of a chain such as `p = p * b % 1000003`, once it
//! has unrolled the loop: minutes for 64 links. That holds for every width, for signed numbers that it
//! knows to be positive, for `x - x / m * m`, through memory, and for divisors that only it finds to be
//! constant. An empty `asm` on the result cuts the chain, and is no instruction.
//!
//! Indices stay visible: their chains are short, divide by powers of two, or only add between links.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binary, Inst, InstId, Op, Operand, RegInfo, RegionId, Stmt, walk};

/// A chain of this many links compiles as fast as one of none.
const MOST_LINKS: u8 = 8;

pub(in crate::cuda) fn chained_divisions(regs: &[RegInfo], body: &[Inst]) -> FxHashSet<InstId> {
    let (in_memory, found) = Default::default();
    let in_regs = vec![Chain::default(); regs.len()];
    let mut search = Search { regs, in_regs, in_memory, found, has_grown: false };
    search.visit(body);
    search.found
}

/// The longest chain that ends in a value. A link is a division whose result is then scaled.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    links: u8,
    ends_in_division: bool,
}

impl Chain {
    fn scaled(self) -> Self {
        let links = self.links + u8::from(self.ends_in_division);
        if links > MOST_LINKS { self } else { Self { links, ends_in_division: false } }
    }
}

struct Search<'a> {
    regs: &'a [RegInfo],
    in_regs: Vec<Chain>,
    in_memory: FxHashMap<RegionId, Chain>,
    found: FxHashSet<InstId>,
    has_grown: bool,
}

impl Search<'_> {
    fn visit(&mut self, body: &[Inst]) {
        for inst in body {
            if let Stmt::Loop { body, .. } = &inst.stmt {
                self.has_grown = true;
                while std::mem::take(&mut self.has_grown) {
                    walk(body, &mut |inst| self.follow(inst));
                }
            } else {
                self.follow(inst);
                inst.stmt.bodies().for_each(|inner| self.visit(inner));
            }
        }
    }

    fn chain(&self, value: Operand) -> Chain {
        value.as_reg().map(|reg| self.in_regs[reg.index()]).unwrap_or_default()
    }

    fn follow(&mut self, inst: &Inst) {
        let chain = match &inst.stmt {
            Stmt::Assign { dst, op } if self.regs[dst.index()].ty.is_integer() => {
                self.result(inst, op)
            }
            Stmt::Load { access, .. } => {
                self.in_memory.get(&access.address.region).copied().unwrap_or_default()
            }
            Stmt::Store { values, access } => {
                let chain = values.iter().map(|&it| self.chain(it)).max().unwrap_or_default();
                let known = self.in_memory.entry(access.address.region).or_default();
                self.has_grown |= lengthen(known, chain);
                return;
            }
            _ => return,
        };
        for dst in inst.stmt.dsts() {
            self.has_grown |= lengthen(&mut self.in_regs[dst.index()], chain);
        }
    }

    fn result(&mut self, inst: &Inst, op: &Op) -> Chain {
        let mut longest = Chain::default();
        op.operands(|&operand| longest = longest.max(self.chain(operand)));
        let (&Op::Binary(op, a, b) | &Op::Exact(op, a, b)) = op else { return longest };
        match op {
            Binary::Div | Binary::Rem if !b.as_bits().is_some_and(u64::is_power_of_two) => {
                self.found.extend((longest.links == MOST_LINKS).then(|| inst.id()));
                Chain { ends_in_division: true, ..longest }
            }
            Binary::Mul | Binary::Shl => longest.scaled(),
            Binary::Add if a == b => longest.scaled(),
            _ => longest,
        }
    }
}

/// Gives whether `known` has changed.
fn lengthen(known: &mut Chain, chain: Chain) -> bool {
    let is_longer = chain > *known;
    *known = chain.max(*known);
    is_longer
}
