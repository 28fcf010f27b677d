//! Which lanes of a warp were active, from its start on.

use crate::backend::interpreter::Pc;

/// As many as a page has room for.
const MOST_SPELLS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct History {
    pub spells: Vec<Spell>,
    /// The active lanes changed again after the last spell.
    pub is_cut: bool,
}

/// A time in which the same lanes are active.
#[derive(Clone, Debug)]
pub struct Spell {
    pub lanes: u32,
    /// The first and the last step of each straight stretch that they ran, in rising order.
    pub stretches: Vec<(Pc, Pc)>,
}

impl History {
    pub fn add(&mut self, lanes: u32, stretch: (Pc, Pc)) {
        let is_full = self.spells.len() == MOST_SPELLS;
        match self.spells.last_mut() {
            _ if self.is_cut => {}
            Some(spell) if spell.lanes == lanes => {
                if let Err(at) = spell.stretches.binary_search(&stretch) {
                    spell.stretches.insert(at, stretch);
                }
            }
            _ if is_full => self.is_cut = true,
            _ => self.spells.push(Spell { lanes, stretches: vec![stretch] }),
        }
    }
}
