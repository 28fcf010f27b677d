//! Loads, stores and atomics.

use super::block::Common;
use super::execute::Turn;
use super::lanes::{Lanes, Value, lanes_of};
use super::observer::{AtomicTrace, Instruction, Transfer};
use super::program::{Input, Load, Pc};
use super::registers::{Registers, Write};
use super::setup::Home;
use super::simd::vectorised;
use super::words::{Places, pair, pairs, scatter, width_mask};
use crate::ir::{Access, Address, AtomicOp, Operand, RANK_STRIDE, Reg, Scalar};
use crate::launch::from_bytes;

/// Gives the byte offset if it is the same for all lanes, and otherwise leaves it in `offsets`.
#[inline(always)]
fn locate(address: &Address, regs: &Registers<'_>, offsets: &mut Lanes) -> Option<u64> {
    let (mut base, mut is_same) = (address.offset, true);
    for term in &address.terms {
        match regs.get(term.index) {
            Value::Same(index) => base = base.wrapping_add(index.wrapping_mul(term.stride)),
            Value::Each(_) => is_same = false,
        }
    }
    if is_same {
        return Some(base);
    }
    *offsets = [base; 32];
    for term in &address.terms {
        if let Value::Each(indices) = regs.get(term.index) {
            add_term(offsets, indices, term.stride);
        }
    }
    None
}

#[inline(always)]
fn add_term(offsets: &mut Lanes, indices: &Lanes, stride: u64) {
    if stride.is_power_of_two() {
        add_scaled(offsets, indices, |index| index << stride.trailing_zeros());
    } else {
        add_scaled(offsets, indices, |index| index.wrapping_mul(stride));
    }
}

#[inline(always)]
fn add_scaled(offsets: &mut Lanes, indices: &Lanes, scale: impl Fn(u64) -> u64) {
    for lane in 0..32 {
        offsets[lane] = offsets[lane].wrapping_add(scale(indices[lane]));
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
    #[inline(always)]
    pub(super) fn locate(&mut self, access: &Access) -> bool {
        let offsets = &mut self.block.scratch.operands[0];
        let same = locate(&access.address, &self.warp.regs, offsets);
        same.inspect(|&offset| *offsets = [offset; 32]).is_some()
    }

    /// Runs a load, and leaves its offsets in the scratch space.
    #[inline]
    pub(super) fn read(&mut self, dsts: &[Reg], access: &Access, ty: Scalar, write: Write) {
        vectorised(
            #[inline(always)]
            move || self.read_lanes(dsts, access, ty, write),
        );
    }

    #[inline(always)]
    fn read_lanes(&mut self, dsts: &[Reg], access: &Access, ty: Scalar, write: Write) {
        let home = self.setup.homes[access.address.region.index()];
        let is_same = self.locate(access);
        for (part, &dst) in dsts.iter().enumerate() {
            let Common { own, others, rank, scratch, .. } = self.block;
            let (result, offsets) = (&mut *scratch.result, &scratch.operands[0]);
            let (skip, lanes) = (part * ty.bytes(), write.lanes);
            let mut same = None;
            if is_same {
                same = home.load_one(own, offsets[0] as usize + skip, ty);
            }
            if let Home::Remote { start } = home {
                for lane in lanes_of(if is_same { 1 } else { lanes }) {
                    let (words, at) = remote((own, others, *rank), offsets[lane] as usize);
                    result[lane] = update(words, start + skip + at, width_mask(ty), |old| old);
                }
                same = is_same.then_some(result[0]);
            } else if same.is_none() {
                let places =
                    Places { lanes, start: skip as u64, stride: 0, indices: offsets, scale: 1 };
                home.load_each((own, self.warp.index), places, ty, result);
            }
            if ty == Scalar::Bool {
                same = same.map(|byte| byte.min(1));
                result.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
            self.set(dst, write, same);
        }
    }

    /// Gives what a load reads if that is the same for all lanes, and else leaves it in the scratch
    /// space. It assigns nothing.
    #[inline(always)]
    pub(super) fn read_decoded(
        &mut self,
        inputs: [Input; 2],
        load: &Load,
        lanes: u32,
    ) -> Option<u64> {
        let (home, regs) = (self.setup.homes[load.region.index()], &self.warp.regs);
        let Common { own, scratch, .. } = self.block;
        let (&Load { ty, offset, strides, .. }, sums) = (load, &mut scratch.operands[0]);
        let plus = |index: u64, term: usize| offset.wrapping_add(index.wrapping_mul(strides[term]));
        let (start, indices, scale) = match (regs.read(inputs[0]), regs.read(inputs[1])) {
            (Value::Same(a), Value::Same(b)) => {
                let start = plus(a, 0).wrapping_add(b.wrapping_mul(strides[1]));
                if let Some(bits) = home.load_one(own, start as usize, ty) {
                    return Some(bits);
                }
                (start, &*sums, 0)
            }
            (Value::Each(a), Value::Same(b)) => (plus(b, 1), a, strides[0]),
            (Value::Same(a), Value::Each(b)) => (plus(a, 0), b, strides[1]),
            (Value::Each(a), Value::Each(b)) => {
                let room = &mut *sums;
                vectorised(
                    #[inline(always)]
                    move || {
                        *room = [0; 32];
                        add_term(room, a, strides[0]);
                        add_term(room, b, strides[1]);
                    },
                );
                (offset, &*sums, 1)
            }
        };
        let places = Places { lanes, start, stride: 0, indices, scale };
        home.load_each((own, self.warp.index), places, ty, &mut scratch.result);
        None
    }

    /// Runs a store, and leaves its offsets in the scratch space.
    #[inline]
    pub(super) fn write(&mut self, values: &[Operand], access: &Access, ty: Scalar, lanes: u32) {
        vectorised(
            #[inline(always)]
            move || self.write_lanes(values, access, ty, lanes),
        );
    }

    #[inline(always)]
    fn write_lanes(&mut self, values: &[Operand], access: &Access, ty: Scalar, lanes: u32) {
        self.locate(access);
        let (mask, first_thread) = (width_mask(ty), self.warp.index * 32);
        let [offsets, scratch] = &mut self.block.scratch.operands;
        for (part, &value) in values.iter().enumerate() {
            let (skip, values) = (part * ty.bytes(), self.warp.regs.get(value).spread(scratch));
            let mut changed = false;
            match self.setup.homes[access.address.region.index()] {
                Home::Global { cells, start } => {
                    let mut left = lanes;
                    if let Some(first) = pairs(start + skip, (offsets, lanes), mask) {
                        for at in 0..16 {
                            let (word, bits) = (8 * (first + at), pair(values, at));
                            changed |= cells.load(word, u64::MAX) != bits;
                            cells.store(word, u64::MAX, bits);
                        }
                        left = 0;
                    }
                    // Lanes that fill a word between them need no compare-and-swap.
                    let mut lanes = lanes_of(left)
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
                    let (words, start) =
                        (&mut self.block.own, start + skip + first_thread * stride);
                    changed = scatter(words, (start, stride), (offsets, lanes), ty.bytes(), values);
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
