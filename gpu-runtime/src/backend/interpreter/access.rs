//! Loads, stores and atomics.

use super::block::Common;
use super::execute::Turn;
use super::lanes::{Lanes, Value, lanes_of};
use super::observer::{AtomicTrace, Instruction, Transfer};
use super::program::Pc;
use super::registers::{Registers, Write};
use super::setup::Home;
use crate::ir::{Access, Address, AtomicOp, Operand, RANK_STRIDE, Reg, Scalar};
use crate::launch::from_bytes;

/// The bits of a scalar as memory holds them. A `Bool` takes a whole byte there.
fn width_mask(ty: Scalar) -> u64 {
    ty.unsigned().mask()
}

/// Gives the byte offset if it is the same for all lanes, and otherwise leaves it in `offsets`.
#[inline]
fn locate(address: &Address, regs: &Registers<'_>, offsets: &mut Lanes) -> Option<u64> {
    let mut base = address.offset;
    for term in &address.terms {
        if let Value::Same(index) = regs.get(term.index) {
            base = base.wrapping_add(index.wrapping_mul(term.stride));
        }
    }
    let mut same = Some(base);
    for term in &address.terms {
        if let Value::Each(indices) = regs.get(term.index) {
            if same.take().is_some() {
                *offsets = [base; 32];
            }
            add_scaled(offsets, indices, term.stride);
        }
    }
    same
}

#[inline(never)]
fn add_scaled(offsets: &mut Lanes, indices: &Lanes, stride: u64) {
    for lane in 0..32 {
        offsets[lane] = offsets[lane].wrapping_add(indices[lane].wrapping_mul(stride));
    }
}

/// Replaces a scalar in a block's own memory. Gives the old value.
#[inline]
pub(super) fn update(words: &mut [u64], at: usize, mask: u64, new: impl Fn(u64) -> u64) -> u64 {
    let (word, shift) = (&mut words[at / 8], at % 8 * 8);
    let old = *word >> shift & mask;
    *word ^= (old ^ new(old) & mask) << shift;
    old
}

#[inline(always)]
fn gather(lanes: u32, result: &mut Lanes, offsets: &Lanes, load: impl Fn(usize, usize) -> u64) {
    if lanes == u32::MAX {
        (0..32).for_each(|lane| result[lane] = load(lane, offsets[lane] as usize));
    } else {
        lanes_of(lanes)
            .for_each(|lane| result[lane % 32] = load(lane, offsets[lane % 32] as usize));
    }
}

/// The memory that holds an offset of a remote region, and the offset within that block's part.
/// It is given the block's own memory, that of the others, and its rank.
fn remote<'m>(
    (own, others, rank): (&'m mut [u64], &'m mut [Vec<u64>], usize),
    at: usize,
) -> (&'m mut [u64], usize) {
    let target = at / RANK_STRIDE;
    (if target == rank { own } else { &mut others[target] }, at % RANK_STRIDE)
}

/// Whether an atomic that has read `old` counts as a write.
#[inline]
pub(super) fn stores(op: AtomicOp, old: u64, expected: u64) -> bool {
    op != AtomicOp::Load && (op != AtomicOp::CompareExchange || old == expected)
}

impl Common<'_> {
    /// Replaces the scalar that a thread finds at an offset, indivisibly. Gives the old value.
    #[inline]
    pub(super) fn update(
        &mut self,
        home: Home<'_>,
        (thread, at): (usize, usize),
        ty: Scalar,
        new: impl Fn(u64) -> u64,
    ) -> u64 {
        match home {
            Home::Global { cells, start } => cells.update(start + at, ty.mask(), new),
            Home::Own { start, stride } => {
                update(&mut self.own, start + thread * stride + at, ty.mask(), new)
            }
            Home::Remote { start } => {
                let (words, at) = remote((&mut self.own, &mut self.others, self.rank), at);
                update(words, start + at, ty.mask(), new)
            }
            Home::Table(bytes) => from_bytes(&bytes[at..], ty),
        }
    }
}

impl Instruction<'_> {
    /// The byte offset of each lane's access.
    pub fn offsets(&self, access: &Access) -> Lanes {
        let mut offsets = [0; 32];
        if let Some(same) = locate(&access.address, &self.state.regs, &mut offsets) {
            offsets = [same; 32];
        }
        offsets
    }
}

impl Turn<'_, '_> {
    /// Leaves the offset of each lane in the scratch space, and says whether all have the same.
    #[inline]
    pub(super) fn locate(&mut self, access: &Access) -> bool {
        let offsets = &mut self.block.scratch.operands[0];
        let same = locate(&access.address, &self.warp.regs, offsets);
        same.inspect(|&offset| *offsets = [offset; 32]).is_some()
    }

    pub(super) fn load(&mut self, pc: Pc, dsts: &[Reg], access: &Access, ty: Scalar, write: Write) {
        let home = self.setup.homes[access.address.region.index()];
        let same = self.locate(access) && !matches!(home, Home::Own { stride: 1.., .. });
        let lanes = if same { 1 } else { write.lanes };
        let (mask, first_thread) = (width_mask(ty), self.warp.index * 32);
        for (part, &dst) in dsts.iter().enumerate() {
            let skip = part * ty.bytes();
            let result = &mut *self.block.scratch.result;
            let offsets = &self.block.scratch.operands[0];
            match home {
                Home::Global { cells, start } => {
                    gather(lanes, result, offsets, |_, at| cells.load(start + skip + at, mask));
                }
                Home::Own { start, stride } => {
                    let (words, start) =
                        (&self.block.own[..], start + skip + first_thread * stride);
                    gather(lanes, result, offsets, |lane, at| {
                        let at = start + lane * stride + at;
                        words[at / 8] >> (at % 8 * 8) & mask
                    });
                }
                Home::Remote { start } => {
                    let Common { own, others, rank, .. } = self.block;
                    for lane in lanes_of(lanes) {
                        let (words, at) = remote((own, others, *rank), offsets[lane] as usize);
                        result[lane] = update(words, start + skip + at, mask, |old| old);
                    }
                }
                Home::Table(bytes) => {
                    gather(lanes, result, offsets, |_, at| from_bytes(&bytes[skip + at..], ty));
                }
            }
            if ty == Scalar::Bool {
                result.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
            let same = same.then_some(result[0]);
            self.set(dst, write, same);
        }
        self.transferred(pc, write.lanes, access, dsts.len() * ty.bytes(), 0);
    }

    pub(super) fn store(
        &mut self,
        pc: Pc,
        values: &[Operand],
        access: &Access,
        ty: Scalar,
        lanes: u32,
    ) {
        self.locate(access);
        let (mask, first_thread) = (width_mask(ty), self.warp.index * 32);
        let [offsets, scratch, _] = &mut self.block.scratch.operands;
        for (part, &value) in values.iter().enumerate() {
            let (skip, values) = (part * ty.bytes(), self.warp.regs.get(value).spread(scratch));
            let mut changed = false;
            match self.setup.homes[access.address.region.index()] {
                Home::Global { cells, start } => {
                    // Lanes that fill a word between them need no compare-and-swap.
                    let mut lanes = lanes_of(lanes)
                        .map(|lane| {
                            let at = start + skip + offsets[lane] as usize;
                            (at & !7, mask << (at % 8 * 8), (values[lane] & mask) << (at % 8 * 8))
                        })
                        .peekable();
                    while let Some((word, mut mask, mut bits)) = lanes.next() {
                        while let Some((_, more, new)) = lanes.next_if(|next| next.0 == word) {
                            (mask, bits) = (mask | more, bits & !more | new);
                        }
                        changed = changed || cells.load(word, mask) != bits;
                        cells.store(word, mask, bits);
                    }
                    self.block.global_changes += u64::from(changed);
                }
                Home::Own { start, stride } => {
                    for lane in lanes_of(lanes) {
                        let at =
                            start + skip + (first_thread + lane) * stride + offsets[lane] as usize;
                        changed |=
                            update(&mut self.block.own, at, mask, |_| values[lane]) != values[lane];
                    }
                }
                Home::Remote { start } => {
                    let Common { own, others, rank, .. } = self.block;
                    for lane in lanes_of(lanes) {
                        let (words, at) = remote((own, others, *rank), offsets[lane] as usize);
                        changed |= update(words, start + skip + at, mask, |_| values[lane])
                            != values[lane];
                    }
                }
                Home::Table(_) => unreachable!("a constant is never written"),
            }
            self.block.changes += u64::from(changed);
        }
        self.transferred(pc, lanes, access, values.len() * ty.bytes(), lanes);
    }

    /// The operands are the value and the expected value.
    pub(super) fn atomic(
        &mut self,
        pc: Pc,
        dst: Reg,
        op: AtomicOp,
        operands: [Operand; 2],
        access: &Access,
        write: Write,
    ) {
        self.locate(access);
        let home = self.setup.homes[access.address.region.index()];
        let ty = self.setup.kernel.ty(dst);
        let [values, expected] = operands.map(|operand| self.warp.regs.get(operand));
        let (mut stored, mut changed) = (0, false);
        for lane in lanes_of(write.lanes) {
            let at = (self.warp.index * 32 + lane, self.block.scratch.operands[0][lane] as usize);
            let new = |old| op.apply(ty, old, values.at(lane), expected.at(lane));
            let old = self.block.update(home, at, ty, new);
            stored |= u32::from(stores(op, old, expected.at(lane))) << lane;
            changed = changed || new(old) != old;
            self.block.scratch.result[lane] = old;
        }
        self.block.changes += u64::from(changed);
        self.block.global_changes += u64::from(changed && matches!(home, Home::Global { .. }));
        self.set(dst, write, None);
        self.transferred(pc, write.lanes, access, ty.bytes(), stored);
    }

    #[inline]
    pub(super) fn transferred(
        &mut self,
        pc: Pc,
        lanes: u32,
        access: &Access,
        width: usize,
        stored: u32,
    ) {
        self.report(pc, lanes, access, (width, stored), None);
    }

    #[inline]
    pub(super) fn report(
        &mut self,
        pc: Pc,
        lanes: u32,
        access: &Access,
        (width, stored): (usize, u32),
        trace: Option<&AtomicTrace>,
    ) {
        if !self.block.watchers.is_empty() {
            let offsets = &self.block.scratch.operands[0];
            let transfer =
                Transfer { region: access.address.region, offsets, width, stored, trace };
            let instruction = self.warp.instruction(
                self.setup.program,
                pc,
                lanes,
                (&self.block.own, &self.block.others),
            );
            self.block
                .watchers
                .iter_mut()
                .for_each(|watcher| watcher.access(&instruction, &transfer));
        }
    }
}
