//! Atomics. One thread runs a whole block, so those on shared memory need no lock.

use super::exchange::Length;
use super::value::{Val, is_wide};
use super::{Emitter, Slow};
use crate::ir::{Address, AtomicOp, Binary, Compare, RegionId, Scalar};
use crate::native::lir::{Cond, Int, Op, Read, Shift, Value, Width, Write};

impl Emitter<'_> {
    /// The operands are the value and the expected one. Gives the old values if they are `wanted`.
    pub fn atomic(
        &self,
        op: AtomicOp,
        ty: Scalar,
        address: &Address,
        [value, expected]: [Val; 2],
        wanted: bool,
    ) -> Option<Val> {
        let b = self.b;
        self.forget_reads(None);
        match op {
            AtomicOp::Load if !is_wide(ty) && ty != Scalar::F64 => {
                let value = self.load(address, &[ty]).pop();
                self.forget_reads(None);
                return value;
            }
            AtomicOp::Store if ty.bytes() == 4 => {
                self.store(address, &[value]);
                return None;
            }
            _ => {}
        }
        let span = self.spans(address, ty.bytes()).swap_remove(0);
        if let (AtomicOp::Load, Some(offset)) = (op, span.offset.as_uniform()) {
            return Some(self.load_scalar(ty, b.add(span.origin, offset)));
        }
        let zero = self.constant(ty, 0);
        let value = if op == AtomicOp::Load { zero.clone() } else { value };
        let expected = if op == AtomicOp::CompareExchange { expected } else { zero };
        let update = |own: &[Val]| {
            let address = b.add(span.origin, own[0].as_uniform()?);
            Some(self.update(op, address, span.private, &own[1], &own[2]))
        };
        // Lanes that only add their share to one cell can do so in one go.
        if let (AtomicOp::Update(combine), Some(_)) = (op, span.offset.as_uniform())
            && !wanted
            && matches!(ty, Scalar::I32 | Scalar::U32)
            && !combine.adds_halves()
        {
            let combine = if combine == Binary::Sub { Binary::Add } else { combine };
            update(&[span.offset.clone(), self.reduce(combine, &value, self.state.mask), expected]);
            return None;
        }
        self.note_slow(Slow::Atomic);
        let simple = matches!(op, AtomicOp::Update(Binary::Add | Binary::Sub)) && span.private;
        let length = if simple { Length::Short } else { Length::Long };
        let operands = [&self.short_offset(&span), &value, &expected];
        self.each_lane(self.state.mask, length, &operands, wanted.then_some(ty), &update)
    }

    /// After an atomic whose result is used: it may have announced another worker's writes.
    pub fn acquire(&self, region: RegionId) {
        if !self.plan.kernel.region(region).space.is_shared() {
            self.b.effect(Op::Acquire);
        }
    }

    /// One atomic on uniform operands. Gives the old value.
    fn update(
        &self,
        op: AtomicOp,
        address: Value,
        private: bool,
        value: &Val,
        expected: &Val,
    ) -> Val {
        let (b, ty, width) = (self.b, value.ty, Width::of(value.ty));
        let scalar = |val: &Val| val.as_uniform().expect("a lane's operands are uniform");
        let typed = |bits| Val::uniform(ty, if ty.is_signed() { b.extend(ty, bits) } else { bits });
        let bits = |val: &Val| b.extend(ty.unsigned(), scalar(val));
        match op {
            AtomicOp::Load => self.load_scalar(ty, address),
            _ if private || op == AtomicOp::Store => {
                let old = self.load_scalar(ty, address);
                let new = self.updated(op, &old, value, expected);
                b.store(Write::Scalar(ty.bytes() as u8), address, scalar(&new));
                old
            }
            AtomicOp::Update(Binary::Add) if ty.is_integer() => {
                typed(b.atomic_add(width, address, scalar(value)))
            }
            AtomicOp::Update(Binary::Sub) if ty.is_integer() => {
                typed(b.atomic_add(width, address, b.int(Int::Sub, b.constant(0), scalar(value))))
            }
            AtomicOp::CompareExchange => {
                typed(b.swap_if(width, address, bits(expected), scalar(value)))
            }
            _ if ty == Scalar::U16 => self.update_half(op, address, value),
            _ => {
                let assumed = b.open_loop(&[b.load(Read::Scalar(ty.unsigned()), address)])[0];
                let new = self.updated(op, &typed(assumed), value, expected);
                let found = b.swap_if(width, address, assumed, scalar(&new));
                b.close_loop_while(b.not(b.test(Cond::Equal, found, assumed)), &[found]);
                typed(found)
            }
        }
    }

    /// Swaps the whole word that holds a cell of 16 bits.
    fn update_half(&self, op: AtomicOp, address: Value, value: &Val) -> Val {
        let b = self.b;
        let word = b.int(Int::And, address, b.constant(!3));
        let shift = b.int(Int::Mul, b.int(Int::Sub, address, word), b.constant(8));
        let half = |word| b.extend(Scalar::U16, b.int(Int::Shift(Shift::Right), word, shift));
        let assumed = b.open_loop(&[b.load(Read::Scalar(Scalar::U32), word)])[0];
        let old = half(assumed);
        let new = self.updated(op, &Val::uniform(Scalar::U16, old), value, value);
        let flipped = b.int(Int::Xor, old, new.as_uniform().expect("its operands are uniform"));
        let changed = b.int(Int::Xor, assumed, b.int(Int::Shift(Shift::Left), flipped, shift));
        let found = b.swap_if(Width::Single, word, assumed, changed);
        b.close_loop_while(b.not(b.test(Cond::Equal, found, assumed)), &[found]);
        Val::uniform(Scalar::U16, half(found))
    }

    /// What [`AtomicOp::apply`] gives.
    fn updated(&self, op: AtomicOp, old: &Val, value: &Val, expected: &Val) -> Val {
        let number = |value| self.constant(old.ty, value);
        match op {
            AtomicOp::Load => old.clone(),
            AtomicOp::Store | AtomicOp::Exchange => value.clone(),
            AtomicOp::CompareExchange => {
                let [found, expected] =
                    [old, expected].map(|val| Val { ty: Scalar::U64, ..val.clone() });
                self.select(&self.compare(Compare::Eq, &found, &expected), value, old)
            }
            AtomicOp::Update(op) => self.binary(op, old, value),
            AtomicOp::Increment => {
                let next = self.binary(Binary::Add, old, &number(1));
                self.select(&self.compare(Compare::Lt, old, value), &next, &number(0))
            }
            AtomicOp::Decrement => {
                // Zero wraps around to the greatest number, which is below no value.
                let next = self.binary(Binary::Sub, old, &number(1));
                self.select(&self.compare(Compare::Lt, &next, value), &next, value)
            }
        }
    }
}
