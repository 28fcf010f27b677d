//! Writes a random kernel's accesses, barriers and warp operations, free of races.

use smallvec::smallvec;

use super::values::{
    INDEX_LIMIT, INDICES, INPUT, INPUT_BYTES, LOCAL, LOCAL_BYTES, OUTPUT, SHARED, SLOTS, TABLE,
    TYPES, Writer,
};
use crate::ir::{
    Access, Address, AtomicOp, BarrierOp, Binary, Compare, MessageId, Op, Operand, Reach, Reg,
    RegionId, Scalar, Scope, Shuffle, Stmt, Term, WarpOp,
};

use Scalar::{Bool, F32, F64, I32, I64, U32, U64};

fn at(region: RegionId, index: Operand, stride: usize, offset: usize) -> Access {
    let terms = smallvec![Term { index, stride: stride as u64 }];
    Access { address: Address { region, terms, offset: offset as u64 }, allow_race: false }
}

impl Writer {
    /// Shared memory starts as zeros for the first 16 bytes of each thread, and local memory too.
    pub fn clear_memory(&mut self) {
        let zeros = || smallvec![Operand::usize(0); 2];
        for offset in (0..LOCAL_BYTES).step_by(16) {
            self.push(Stmt::Store {
                values: zeros(),
                access: at(LOCAL, Operand::usize(0), 0, offset),
            });
        }
        if self.barriers {
            self.push(Stmt::Store { values: zeros(), access: at(SHARED, self.thread, 16, 0) });
            self.push(Stmt::Barrier { reach: Reach::Block, vote: None });
        }
    }

    /// This thread's cell in a fresh array of the output.
    fn slot(&mut self, size: usize) -> Option<Access> {
        self.slots += 1;
        let stride = self.pick(&[size, size, size, 16]);
        (self.slots <= SLOTS)
            .then(|| at(OUTPUT, self.global, stride, (self.slots - 1) * 16 * self.threads))
    }

    pub fn record(&mut self, values: &[Operand]) {
        if let Some(access) = self.slot(values.len() * self.kernel.ty(values[0]).bytes()) {
            let values = values.iter().map(|&value| self.without_nan(value)).collect();
            self.push(Stmt::Store { values, access });
        }
    }

    /// Makes a value part of the output, and of later expressions.
    pub fn publish(&mut self, value: Operand) {
        self.visible.extend(value.as_reg());
        if self.slots + self.variables.len() < SLOTS {
            self.record(&[value]);
        }
    }

    fn read(&mut self, ty: Scalar, count: usize, access: Access) {
        let dsts: smallvec::SmallVec<_> = (0..count).map(|_| self.reg(ty)).collect();
        self.push(Stmt::Load { dsts: dsts.clone(), access });
        self.record(&dsts.iter().map(|&dst| dst.into()).collect::<Vec<_>>());
        self.visible.extend(dsts);
    }

    fn index_below(&mut self, len: usize) -> Operand {
        let index = self.expression(U64, 1);
        self.binary(Binary::Rem, index, Operand::usize(len))
    }

    /// The input's index with this number.
    pub fn load_index(&mut self, which: Operand) -> Operand {
        let dst = self.reg(U32);
        self.push(Stmt::Load { dsts: smallvec![dst], access: at(INPUT, which, 4, 0) });
        self.define(U64, Op::Cast(dst.into()))
    }

    /// Reads at an index from the input: a new one, or one that was checked some time ago.
    pub fn follow_index(&mut self) {
        self.checked.retain(|index| self.visible.contains(index));
        if self.checked.is_empty() || self.random.bool() {
            let which = match self.random.u8(..4) {
                0 => self.index_below(INDICES),
                _ => Operand::usize(self.random.usize(..INDICES)),
            };
            let (index, len) = (self.load_index(which), Operand::usize(INDEX_LIMIT));
            self.push(Stmt::Bounds { index, len, message: MessageId(0) });
            self.checked.extend(index.as_reg());
            self.visible.extend(index.as_reg());
            // If the input lies at the end of the output, the block's last thread spoils the index.
            let last = Operand::usize(self.block_threads - 1);
            let is_last = self.compare(Compare::Eq, self.thread, last);
            let wild = Operand::constant(U32, INPUT_BYTES as u64);
            let access = at(OUTPUT, which, 4, SLOTS * 16 * self.threads);
            self.when(is_last, |this| this.push(Stmt::Store { values: smallvec![wild], access }));
        }
        let index = self.pick(&self.checked.clone());
        self.read_at(index);
    }

    pub fn read_at(&mut self, index: Reg) {
        let region = self.pick(&[INPUT, INPUT, TABLE]);
        self.read(U32, 1, at(region, index.into(), 4, 0));
    }

    pub fn access(&mut self) {
        let ty = self.pick(&TYPES);
        let count = self.pick(&[1, 1, 1, 2, 4]).min(16 / ty.bytes());
        let size = count * ty.bytes();
        match self.random.u8(..9) {
            0..3 => {
                let stride = size * self.pick(&[1, 1, 1, 3]);
                let (index, len) = (self.expression(U64, 2), Operand::usize(INPUT_BYTES / stride));
                let check = Stmt::Bounds { index, len, message: MessageId(0) };
                let inside = match self.faults && self.random.u8(..3) == 0 {
                    true => Operand::bool(true),
                    false => self.compare(Compare::Lt, index, len),
                };
                self.when(inside, |this| {
                    this.push(check);
                    this.read(ty, count, at(INPUT, index, stride, 0));
                });
            }
            3 => {
                let (region, bytes) = self.pick(&[(TABLE, 256), (INPUT, INPUT_BYTES)]);
                let index = self.index_below(bytes / size);
                self.read(ty, count, at(region, index, size, 0));
            }
            4 | 5 => {
                let [written, read] = [(); 2].map(|()| self.index_below(LOCAL_BYTES / size));
                self.write(ty, count, at(LOCAL, written, size, 0));
                self.read(ty, count, at(LOCAL, read, size, 0));
            }
            6 => self.copy_struct(),
            _ => self.atomic(),
        }
    }

    /// Moves an element field by field, to as many arrays of the output as it takes.
    fn copy_struct(&mut self) {
        let types: Vec<_> =
            (0..self.random.usize(2..8)).map(|_| self.pick(&[U32, I32, U64])).collect();
        let size = types.iter().map(|ty| ty.bytes()).sum::<usize>();
        let first = self.slots * 16 * self.threads;
        if self.slots + 4 + self.variables.len() >= SLOTS || types.contains(&U64) && size % 8 != 0 {
            return;
        }
        self.slots += 4;
        let mut fields: Vec<_> = types.into_iter().map(|ty| (self.reg(ty), ty.bytes())).collect();
        fields.sort_by_key(|&(_, bytes)| usize::MAX - bytes);
        let (index, offset) = (self.binary(Binary::And, self.thread, Operand::usize(63)), &mut 0);
        for &(dst, bytes) in &fields {
            let access = at(INPUT, index, size, std::mem::replace(offset, *offset + bytes));
            self.push(Stmt::Load { dsts: smallvec![dst], access });
        }
        for &(value, bytes) in &fields {
            let access = at(
                OUTPUT,
                self.global,
                size,
                first + std::mem::replace(offset, *offset + bytes) - size,
            );
            self.push(Stmt::Store { values: smallvec![value.into()], access });
        }
        self.visible.push(fields[0].0);
    }

    fn write(&mut self, ty: Scalar, count: usize, access: Access) {
        let values: Vec<_> = (0..count).map(|_| self.expression(ty, 1)).collect();
        let values = values.into_iter().map(|value| self.without_nan(value)).collect();
        self.push(Stmt::Store { values, access });
    }

    fn atomic(&mut self) {
        use AtomicOp::*;
        let ty = self.pick(&[U32, U32, I32, U64, I64, F32, F64]);
        let mut ops = vec![Load, Store, Exchange, CompareExchange];
        ops.extend([Binary::Min, Binary::Max].map(Update));
        if ty.is_integer() {
            ops.extend([Binary::Add, Binary::Sub, Binary::Or, Binary::Xor].map(Update));
        }
        ops.extend([Increment, Decrement].into_iter().filter(|_| ty == U32));
        let scope = Scope::Device;
        if self.random.bool() {
            // Sums come out the same in any order.
            let (ty, cell) = (U32, self.index_below(4));
            let (dst, value, access) =
                (self.reg(ty), self.expression(ty, 1), at(OUTPUT, cell, 4, 0));
            let op = Update(self.pick(&[Binary::Add, Binary::Sub]));
            return self.push(Stmt::Atomic { dst, op, scope, value, expected: value, access });
        }
        let Some(access) = self.slot(ty.bytes()) else { return };
        for _ in 0..2 {
            let [value, expected] = [(); 2].map(|()| {
                let value = self.expression(ty, 0);
                self.without_nan(value)
            });
            let (dst, op) = (self.reg(ty), self.pick(&ops));
            self.push(Stmt::Atomic { dst, op, scope, value, expected, access: access.clone() });
            if op != Store {
                self.publish(dst.into());
            }
        }
    }

    /// Threads write their own shared cells, and read each other's between two barriers.
    pub fn exchange(&mut self) {
        let ty = self.pick(&TYPES);
        let (stride, cond) = (self.pick(&[ty.bytes(), 16]), self.expression(Bool, 1));
        self.when(cond, |this| this.write(ty, 1, at(SHARED, this.thread, stride, 0)));
        let (op, predicate) = (
            self.pick(&[BarrierOp::Count, BarrierOp::And, BarrierOp::Or]),
            self.expression(Bool, 1),
        );
        let dst = self.reg(if op == BarrierOp::Count { U32 } else { Bool });
        let vote = self.random.bool().then_some((dst, op, predicate));
        self.push(Stmt::Barrier { reach: Reach::Block, vote });
        vote.into_iter().for_each(|_| self.publish(dst.into()));
        let index = self.index_below(self.threads / 4);
        self.read(ty, 1, at(SHARED, index, stride, 0));
        self.push(Stmt::Barrier { reach: Reach::Block, vote: None });
    }

    pub fn warp(&mut self, together: bool) {
        let mut mask = Operand::constant(U32, u64::MAX);
        if !together {
            return self.access();
        } else if self.random.u8(..4) == 0 {
            let upper = self.binary(Binary::And, self.thread, Operand::usize(16));
            let upper = self.define(U32, Op::Cast(upper));
            mask = self.binary(Binary::Shl, Operand::constant(U32, 0xFFFF), upper);
        }
        let (any, word) = (self.pick(&TYPES), self.pick(&[U32, I32]));
        let kind = self.pick(&[Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor]);
        let (lane, width) =
            (self.expression(U32, 0), Operand::constant(U32, self.pick(&[32, 32, 8, 2])));
        let reduce = self.pick(&[Binary::Add, Binary::Min, Binary::Max, Binary::And, Binary::Xor]);
        let shuffle = (WarpOp::Shuffle { kind, lane, width }, any, any);
        let (op, from, to) = self.pick(&[
            shuffle,
            shuffle,
            shuffle,
            (WarpOp::Ballot, Bool, U32),
            (WarpOp::Any, Bool, Bool),
            (WarpOp::All, Bool, Bool),
            (WarpOp::MatchAny, U64, U32),
            (WarpOp::MatchAll, U32, U32),
            (WarpOp::Reduce(reduce), word, word),
        ]);
        let (dst, value) = (self.reg(to), self.expression(from, 1));
        self.push(Stmt::Warp { dst, op, mask, value });
        self.publish(dst.into());
    }
}
