//! The registers of one warp.

use super::lanes::{Lanes, Value, lanes_of};
use crate::ir::{Operand, Reg};

#[derive(Debug)]
pub(super) struct Registers<'a> {
    slot_of: &'a [u32],
    slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
struct Slot {
    /// The value, if `lanes` is out of date or absent.
    same: Option<u64>,
    lanes: Option<Box<Lanes>>,
}

/// Which lanes of a register an assignment sets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub lanes: u32,
    /// No other lane needs its old value, so the assignment may set them all.
    pub whole: bool,
}

impl Slot {
    fn spread(&mut self) -> &mut Lanes {
        let lanes = self.lanes.get_or_insert_with(|| Box::new([0; 32]));
        if let Some(bits) = self.same.take() {
            **lanes = [bits; 32];
        }
        lanes
    }
}

impl<'a> Registers<'a> {
    pub fn new(slot_of: &'a [u32], count: usize) -> Self {
        Self { slot_of, slots: vec![Slot { same: Some(0), lanes: None }; count] }
    }

    /// Gives the first slots these values.
    pub fn reset(&mut self, values: &[u64]) {
        self.slots.iter_mut().zip(values).for_each(|(slot, &bits)| slot.same = Some(bits));
    }

    #[inline]
    pub fn slot(&self, reg: Reg) -> usize {
        self.slot_of[reg.index()] as usize
    }

    #[inline]
    pub fn get(&self, operand: Operand) -> Value<'_> {
        match operand {
            Operand::Const(value) => Value::Same(value.bits),
            Operand::Reg(reg) => self.in_slot(self.slot(reg)),
        }
    }

    #[inline]
    pub fn in_slot(&self, slot: usize) -> Value<'_> {
        match &self.slots[slot] {
            Slot { same: None, lanes: Some(lanes) } => Value::Each(lanes),
            Slot { same, .. } => Value::Same(same.unwrap_or(0)),
        }
    }

    #[inline]
    pub fn set_same(&mut self, slot: usize, write: Write, bits: u64) {
        let slot = &mut self.slots[slot];
        if write.whole {
            slot.same = Some(bits);
        } else if slot.same != Some(bits) {
            let lanes = slot.spread();
            lanes_of(write.lanes).for_each(|lane| lanes[lane % 32] = bits);
        }
    }

    /// Leaves `values` with other contents: where it can, it swaps instead of copying.
    #[inline]
    pub fn set_each(&mut self, slot: usize, write: Write, values: &mut Box<Lanes>) {
        let slot = &mut self.slots[slot];
        if write.whole {
            slot.same = None;
            std::mem::swap(slot.lanes.get_or_insert_with(|| Box::new([0; 32])), values);
        } else if write.lanes.count_ones() <= 16 {
            let lanes = slot.spread();
            lanes_of(write.lanes).for_each(|lane| lanes[lane % 32] = values[lane % 32]);
        } else {
            let lanes = slot.spread();
            lanes_of(!write.lanes).for_each(|lane| values[lane % 32] = lanes[lane % 32]);
            slot.lanes.iter_mut().for_each(|lanes| std::mem::swap(lanes, values));
        }
    }
}

/// Room for one instruction's values.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub result: Box<Lanes>,
    pub operands: [Lanes; 3],
}
