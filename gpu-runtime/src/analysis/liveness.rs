//! The most values that are live at once.

use rustc_hash::FxHashMap;

use crate::ir::{Inst, Label, Operand, Reg, Stmt};

/// The greatest sum, at any point of `body`, of the weights of the registers that will be read
/// again. `weights` has one for each register; `extra` is what a statement takes for itself.
pub(super) fn peak(body: &[Inst], weights: &[u8], extra: &dyn Fn(&Stmt) -> usize) -> usize {
    let mut pass = Pass { weights, extra, exits: FxHashMap::default(), peak: 0 };
    let mut live = pass.nothing();
    pass.body(body, &mut live, true);
    pass.peak
}

#[derive(Clone)]
struct Live {
    bits: Vec<u64>,
    weight: usize,
}

/// Walks backwards.
struct Pass<'a> {
    weights: &'a [u8],
    extra: &'a dyn Fn(&Stmt) -> usize,
    /// What is live after each enclosing block and loop.
    exits: FxHashMap<Label, Live>,
    peak: usize,
}

impl Pass<'_> {
    fn nothing(&self) -> Live {
        Live { bits: vec![0; self.weights.len().div_ceil(64)], weight: 0 }
    }

    fn set(&self, live: &mut Live, reg: Reg, is_live: bool) {
        let (word, bit) = (&mut live.bits[reg.index() / 64], 1 << (reg.index() % 64));
        if (*word & bit != 0) != is_live {
            *word ^= bit;
            let weight = usize::from(self.weights[reg.index()]);
            live.weight = if is_live { live.weight + weight } else { live.weight - weight };
        }
    }

    fn unite(&self, live: &mut Live, other: &Live) {
        for (at, &word) in other.bits.iter().enumerate() {
            let mut new = word & !live.bits[at];
            while new != 0 {
                self.set(live, Reg(at as u32 * 64 + new.trailing_zeros()), true);
                new &= new - 1;
            }
        }
    }

    /// Turns what is live after `body` into what is live before it.
    fn body(&mut self, body: &[Inst], live: &mut Live, measure: bool) {
        for Inst { stmt, .. } in body.iter().rev() {
            match stmt {
                Stmt::If { then, otherwise, .. } => {
                    let mut other = live.clone();
                    self.body(then, live, measure);
                    self.body(otherwise, &mut other, measure);
                    self.unite(live, &other);
                }
                Stmt::Block { label, body, .. } => {
                    self.exits.insert(*label, live.clone());
                    self.body(body, live, measure);
                    self.exits.remove(label);
                }
                Stmt::Loop { label, body, .. } => {
                    // One round finds what is live at the head; only measuring needs a second.
                    self.exits.insert(*label, std::mem::replace(live, self.nothing()));
                    self.body(body, live, false);
                    if measure {
                        self.body(body, live, true);
                    }
                    self.exits.remove(label);
                }
                Stmt::Break(label, _) => live.clone_from(&self.exits[label]),
                Stmt::Return | Stmt::Fault { .. } => *live = self.nothing(),
                _ => {}
            }
            stmt.dsts().for_each(|&dst| self.set(live, dst, false));
            stmt.operands(|operand| {
                if let Operand::Reg(reg) = *operand {
                    self.set(live, reg, true);
                }
            });
            if measure {
                self.peak = self.peak.max(live.weight + (self.extra)(stmt));
            }
        }
    }
}
