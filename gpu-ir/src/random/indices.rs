//! Writes what the analysis of ranges and the passes on loops feed on: index arithmetic near the
//! values at which types wrap, guards, checks, and loops in the shapes that iterators give.

use super::values::{INDICES, LENGTH, Writer};
use crate::ir::{
    Binary, Compare, FaultKind, Head, Label, MessageId, Op, Operand, Reach, Reg, Scalar, Stmt,
    Unary,
};

use Scalar::{Bool, I32, I64, U8, U32, U64};

const TYPES: [Scalar; 9] = [U64, U64, U64, U64, U64, I64, I32, U32, U8];

/// A number at which some type wraps, or nearly.
pub(super) fn edge(random: &mut fastrand::Rng) -> u64 {
    let power = [0, 1 << 7, 1 << 8, 1 << 31, 1 << 32, 1_u64 << 63][random.usize(..6)];
    power.wrapping_add(random.u64(..7)).wrapping_sub(4)
}

impl Writer {
    fn small(&mut self, ty: Scalar) -> Operand {
        let bits =
            if self.random.u8(..16) == 0 { edge(&mut self.random) } else { self.random.u64(..9) };
        Operand::constant(ty, bits)
    }

    /// Most often one of the latest integers.
    fn recent(&mut self, ty: Scalar) -> Operand {
        let skip = self.pick(&[0, 0, 1, 1, 2, 3, 5, 8, 13]);
        let integers = self.visible.iter().rev().filter(|&&reg| self.kernel.ty(reg).is_integer());
        let found = integers.copied().nth(skip).unwrap_or(Reg(2));
        match self.random.u8(..8) {
            0 | 1 => self.small(ty),
            2 => self.define(ty, Op::Cast(Reg(2).into())),
            _ => self.define(ty, Op::Cast(found.into())),
        }
    }

    fn index(&mut self, ty: Scalar) -> Operand {
        use Binary::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let ops =
            [Add, Add, Add, Add, Sub, Sub, Mul, Mul, Min, Max, Div, Rem, Shl, Shr, And, Or, Xor];
        let (op, a, mut b) = (self.pick(&ops), self.recent(ty), self.recent(ty));
        if matches!(op, Mul | Shl | Shr | Div | Rem) && self.random.bool() {
            b = self.small(ty);
        }
        if matches!(op, Div | Rem) {
            b = self.binary(Max, b, Operand::constant(ty, 1));
        }
        let value = match self.random.u8(..16) {
            0 => {
                let cond = self.test(1);
                self.define(ty, Op::Select(cond, a, b))
            }
            1 if ty.is_signed() => self.define(ty, Op::Unary(Unary::Neg, a)),
            _ => self.binary(op, a, b),
        };
        self.visible.extend(value.as_reg());
        value
    }

    fn test(&mut self, depth: u32) -> Operand {
        use Compare::{Eq, Ge, Gt, Le, Lt, Ne};
        if depth > 0 && self.random.u8(..3) == 0 {
            let (op, first) = (self.pick(&[Binary::And, Binary::Or]), self.test(depth - 1));
            if self.random.bool() {
                let second = self.test(depth - 1);
                return self.binary(op, first, second);
            }
            // As `&&` and `||` are lowered.
            let result = self.define(Bool, Op::Copy(first));
            let undecided = self.compare(Eq, first, Operand::bool(op == Binary::And));
            self.when(undecided, |this| {
                this.mix();
                let second = this.test(depth - 1);
                this.set(result, second);
            });
            return result;
        }
        let (ty, op) = (self.pick(&TYPES), self.pick(&[Lt, Lt, Lt, Le, Gt, Ge, Eq, Ne]));
        let (a, b) = (self.recent(ty), self.recent(ty));
        self.compare(op, a, b)
    }

    fn set(&mut self, variable: Operand, value: Operand) {
        if let Operand::Reg(dst) = variable {
            self.push(Stmt::Assign { dst, op: Op::Copy(value) });
        }
    }

    /// Lets a new value show in the output.
    fn mix(&mut self) {
        let ty = self.pick(&TYPES);
        let value = if self.random.bool() { self.test(1) } else { self.index(ty) };
        let (value, sum) = (self.define(U64, Op::Cast(value)), self.checksum);
        let shifted = self.binary(Binary::Mul, sum, Operand::usize(0x0100_0000_01b3));
        let mixed = self.binary(Binary::Xor, shifted, value);
        self.set(sum, mixed);
    }

    fn check(&mut self) {
        let (index, message) = (self.recent(U64), MessageId(0));
        let len = self.pick(&[LENGTH.into(), LENGTH.into(), Operand::usize(300)]);
        if self.random.bool() {
            return self.push(Stmt::Bounds { index, len, message });
        }
        let fails = self.compare(Compare::Gt, index, len);
        let fault = Stmt::Fault { kind: FaultKind::Panic, message, values: vec![index] };
        self.when(fails, |this| this.push(fault));
    }

    /// Checks an index that moves in a straight line with a counter, perhaps under a guard on that.
    fn check_in_line(&mut self, counter: Operand) {
        let position = self.define(U64, Op::Cast(counter));
        let (stride, thread) = (self.small(U64), self.thread);
        let start = [self.recent(U64), thread, Reg(2).into()][self.random.usize(..3)];
        let (limit, shift) =
            (self.recent(U64), self.pick(&[Binary::Add, Binary::Add, Binary::Sub]));
        let moved = self.binary(shift, position, start);
        let is_inside = self.compare(Compare::Lt, moved, limit);
        let guard = self.pick(&[is_inside, Operand::bool(true)]);
        self.when(guard, |this| {
            let index = this.binary(Binary::Mul, moved, stride);
            this.push(Stmt::Bounds { index, len: LENGTH.into(), message: MessageId(0) });
        });
    }

    fn leave_if(&mut self, cond: Operand, label: Label) {
        self.when(cond, |this| this.push(Stmt::leave(label)));
    }

    /// `together` says that all threads of a block come here.
    pub fn index_statements(&mut self, count: usize, depth: u32, together: bool) {
        for _ in 0..count {
            let ty = self.pick(&TYPES);
            match self.random.u8(..20) {
                0..2 if depth > 0 => {
                    let cond = self.test(2);
                    let [then, otherwise] = [4, 1].map(|count| {
                        self.nested(|this| this.index_statements(count, depth - 1, false))
                    });
                    self.push(Stmt::If { cond, then, otherwise });
                }
                2..5 if depth > 0 => self.count_through(ty, depth, together),
                5 if !together && !self.labels.is_empty() => {
                    let (cond, label) = (self.test(1), self.pick(&self.labels.clone()));
                    self.leave_if(cond, label);
                }
                6 if together => self.push(Stmt::Barrier { reach: Reach::Block, vote: None }),
                7 | 8 if self.faults => self.check(),
                9 => {
                    let which = Operand::usize(self.random.usize(..INDICES));
                    let index = self.load_index(which);
                    self.visible.extend(index.as_reg());
                }
                10 => {
                    let variable = self.pick(&self.variables.clone());
                    let value = self.recent(U64);
                    let value = self.convert(value, self.kernel.ty(variable));
                    self.set(variable.into(), value);
                    self.visible.push(variable);
                }
                11..15 => _ = self.index(ty),
                _ => self.mix(),
            }
        }
    }

    /// A loop with a counter, which may also wrap, stand still or run away from its bound.
    fn count_through(&mut self, ty: Scalar, depth: u32, together: bool) {
        use Compare::{Eq, Ge, Gt, Le, Lt};
        let together = together && self.random.u8(..3) == 0;
        let [first, bound, step] = [(); 3].map(|()| match self.random.u8(..3) {
            0 => self.small(ty),
            1 if together => self.define(ty, Op::Cast(Reg(2).into())),
            _ if together => self.small(ty),
            _ => self.recent(ty),
        });
        let step = if self.random.bool() { Operand::constant(ty, 1) } else { step };
        let (advance, stop) = match self.random.u8(..4) {
            0 => (Binary::Sub, self.pick(&[Le, Lt])),
            1 => (self.pick(&[Binary::Add, Binary::Mul, Binary::Shr]), self.pick(&[Eq, Le, Gt])),
            _ => (Binary::Add, self.pick(&[Ge, Ge, Gt])),
        };
        let [counter, twin, rounds] = [first, first, Operand::usize(0)]
            .map(|it| self.define(self.kernel.ty(it), Op::Copy(it)));
        let started = self.define(Bool, Op::Copy(Operand::bool(false)));
        let (label, shape, unroll) =
            (self.kernel.new_label(), self.random.u8(..5), self.random.bool());
        // Threads must not leave by themselves a loop whose barriers the others go on to.
        let outer = self.labels.clone();
        self.labels = if together { Vec::new() } else { [&outer[..], &[label]].concat() };
        let body = self.nested(|this| {
            if shape == 0 {
                this.skip_as_step_by(counter, bound, step, started);
            }
            let done = this.compare(stop, counter, bound);
            this.leave_if(done, label);
            let is_late = this.compare(Ge, rounds, Operand::usize(5));
            this.leave_if(is_late, label);
            for variable in [twin, counter] {
                let value = this.define(ty, Op::Copy(variable));
                this.visible.extend(value.as_reg());
            }
            if this.faults && this.random.bool() {
                this.check_in_line(counter);
            }
            this.index_statements(5, depth - 1, together);
            if shape == 1 {
                let left = this.binary(Binary::Sub, bound, counter);
                let is_last = this.compare(Le, left, step);
                this.leave_if(is_last, label);
            }
            let one = Operand::usize(1);
            for (variable, op, by) in
                [(counter, advance, step), (twin, Binary::Add, step), (rounds, Binary::Add, one)]
            {
                let next = this.binary(op, variable, by);
                this.set(variable, next);
            }
        });
        self.labels = outer;
        self.visible.extend(counter.as_reg().filter(|_| self.random.bool()));
        self.push(Stmt::Loop { label, head: Head { unroll, ..Head::default() }, body });
    }

    /// Moves a position on in all iterations but the first, or to the end if that is nearer.
    fn skip_as_step_by(
        &mut self,
        position: Operand,
        end: Operand,
        step: Operand,
        started: Operand,
    ) {
        let ty = self.kernel.ty(position);
        let skipped = self.define(ty, Op::Select(started, step, Operand::constant(ty, 0)));
        self.set(started, Operand::bool(true));
        let left = self.binary(Binary::Sub, end, position);
        let tests =
            [(position, end), (skipped, left)].map(|(a, b)| self.compare(Compare::Lt, a, b));
        let is_inside = self.binary(Binary::And, tests[0], tests[1]);
        let moved = self.binary(Binary::Add, position, skipped);
        let next = self.define(ty, Op::Select(is_inside, moved, end));
        self.set(position, next);
    }
}
