//! The registers of one warp.

use std::ops::{Deref, DerefMut};

use super::lanes::{Lanes, Value, lane_masks};
use super::program::Input;
use super::simd::vectorised;
use crate::ir::{Operand, Reg};

#[derive(Debug)]
pub(super) struct Registers<'a> {
    slot_of: &'a [u32],
    slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
struct Slot {
    /// The value, unless `lanes` has it.
    same: u64,
    lanes: Option<Row>,
    /// The room of `lanes`, while they are not needed.
    spare: Option<Row>,
}

/// Lanes on the heap, so that they move without being copied, and aligned for vector instructions.
#[derive(Clone, Debug, Default)]
pub(super) struct Row(Box<Aligned>);

#[derive(Clone, Debug, Default)]
#[repr(align(32))]
struct Aligned(Lanes);

impl Deref for Row {
    type Target = Lanes;

    #[inline(always)]
    fn deref(&self) -> &Lanes {
        &self.0.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Lanes {
        &mut self.0.0
    }
}

/// Which lanes of a register an assignment sets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub lanes: u32,
    /// No other lane needs its old value, so the assignment may set them all.
    pub whole: bool,
}

impl Slot {
    #[inline(always)]
    fn set_all(&mut self, bits: u64) {
        self.same = bits;
        if self.lanes.is_some() {
            std::mem::swap(&mut self.lanes, &mut self.spare);
        }
    }

    /// The lanes, with arbitrary contents if all had one value.
    #[inline(always)]
    fn room(&mut self) -> &mut Row {
        #[cold]
        fn allocate() -> Row {
            Row::default()
        }
        self.lanes.get_or_insert_with(|| self.spare.take().unwrap_or_else(allocate))
    }

    #[inline(always)]
    fn spread(&mut self) -> &mut Lanes {
        if self.lanes.is_none() {
            **self.room() = [self.same; 32];
        }
        self.room()
    }

    #[inline(never)]
    fn set_some(&mut self, lanes: u32, values: Value<'_>) {
        vectorised(
            #[inline(always)]
            move || blend(self.spread(), values.row(&mut None), lanes),
        );
    }
}

#[inline(always)]
fn blend(old: &mut Lanes, new: &Lanes, lanes: u32) {
    let (masks, mut lane) = (lane_masks(lanes), 0);
    while lane < 32 {
        old[lane] ^= (old[lane] ^ new[lane]) & masks[lane];
        lane += 1;
    }
}

impl<'a> Registers<'a> {
    pub fn new(slot_of: &'a [u32], count: usize) -> Self {
        Self { slot_of, slots: vec![Slot { same: 0, lanes: None, spare: None }; count] }
    }

    /// Gives the first slots these values.
    pub fn reset(&mut self, values: &[u64]) {
        self.slots.iter_mut().zip(values).for_each(|(slot, &bits)| slot.set_all(bits));
    }

    #[inline]
    pub fn slot(&self, reg: Reg) -> usize {
        self.slot_of[reg.index()] as usize
    }

    #[inline(always)]
    pub fn get(&self, operand: Operand) -> Value<'_> {
        match operand {
            Operand::Const(value) => Value::Same(value.bits),
            Operand::Reg(reg) => self.in_slot(self.slot(reg)),
        }
    }

    #[inline(always)]
    pub fn read(&self, input: Input) -> Value<'_> {
        match &self.slots[input.slot as usize] {
            Slot { lanes: Some(lanes), .. } => Value::Each(lanes),
            Slot { same, .. } => Value::Same(same | input.bits),
        }
    }

    #[inline(always)]
    pub fn in_slot(&self, slot: usize) -> Value<'_> {
        match &self.slots[slot] {
            Slot { lanes: Some(lanes), .. } => Value::Each(lanes),
            Slot { same, .. } => Value::Same(*same),
        }
    }

    #[inline(always)]
    pub fn set_same(&mut self, slot: usize, write: Write, bits: u64) {
        let slot = &mut self.slots[slot];
        if write.whole {
            slot.set_all(bits);
        } else if slot.lanes.is_some() || slot.same != bits {
            slot.set_some(write.lanes, Value::Same(bits));
        }
    }

    /// Leaves `values` with other contents: where it can, it swaps instead of copying.
    #[inline(always)]
    pub fn set_each(&mut self, slot: usize, write: Write, values: &mut Row) {
        let slot = &mut self.slots[slot];
        if write.whole {
            std::mem::swap(slot.room(), values);
        } else {
            slot.set_some(write.lanes, Value::Each(values));
        }
    }
}

/// Room for one instruction's values.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub result: Row,
    pub operands: [Lanes; 2],
}
