//! Adds instructions to a function. A pure one is shared with an equal one that dominates it, or
//! else placed outside as many loops as its operands allow.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::OpenLoop;
use super::known::Known;
use super::{At, Block, BlockId, Class, Function, Inst, Int, Op, Read, Shift, Value, Width, Write};

pub(crate) type Args = SmallVec<[Value; 4]>;

/// The values of one computation, the oldest first.
type Instances = SmallVec<[Value; 2]>;

/// Methods take `&self`, so that calls nest as the expressions that they build do.
#[derive(Debug)]
pub(crate) struct Builder {
    /// How many words a vector has.
    pub words: usize,
    pub(super) function: RefCell<Function>,
    pub(super) current: Cell<BlockId>,
    pub(super) loops: RefCell<Vec<OpenLoop>>,
    /// What branches have shown about a value, and in which block's dominion.
    pub(super) facts: RefCell<FxHashMap<Value, Vec<(BlockId, Known)>>>,
    numbered: RefCell<FxHashMap<(Op, Args), Instances>>,
    vectors: RefCell<FxHashMap<Rc<[u32]>, Value>>,
}

/// How many earlier instances of a computation are tried. It bounds the time for each.
const RECENT: usize = 8;

impl Builder {
    pub fn new(words: usize) -> Self {
        let blocks = vec![Block::entry()];
        let function =
            Function { insts: Vec::new(), blocks, order: Vec::new(), constants: Vec::new() };
        Self {
            words,
            function: function.into(),
            current: BlockId::ENTRY.into(),
            loops: RefCell::default(),
            facts: RefCell::default(),
            numbered: RefCell::default(),
            vectors: RefCell::default(),
        }
    }

    pub fn finish(self) -> Function {
        self.place(self.current());
        let mut function = self.function.into_inner();
        function.tidy();
        function
    }

    /// How many instructions have been made.
    pub fn size(&self) -> usize {
        self.function.borrow().insts.len()
    }

    pub fn op(&self, value: Value) -> Op {
        self.function.borrow().inst(value).op
    }

    pub fn class(&self, value: Value) -> Option<Class> {
        self.function.borrow().inst(value).class
    }

    pub(super) fn args(&self, value: Value) -> Args {
        self.function.borrow().inst(value).args.clone()
    }

    /// The operands of `value`, if it is this operation on two.
    pub fn pair(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let function = self.function.borrow();
        let inst = function.inst(value);
        (inst.op == op).then(|| (inst.args[0], inst.args[1]))
    }

    pub fn constant(&self, value: i64) -> Value {
        self.pure(Op::Const(value), Class::Int, &[])
    }

    pub fn as_constant(&self, value: Value) -> Option<i64> {
        if let Op::Const(constant) = self.op(value) { Some(constant) } else { None }
    }

    /// The constant vector with `word(i)` at position `i`.
    pub fn vector(&self, word: impl FnMut(usize) -> u32) -> Value {
        let words: SmallVec<[u32; 16]> = (0..self.words).map(word).collect();
        if let Some(&value) = self.vectors.borrow().get(&words[..]) {
            return value;
        }
        let words: Rc<[u32]> = words[..].into();
        let index = self.function.borrow().constants.len();
        self.function.borrow_mut().constants.push(Rc::clone(&words));
        let value = self.pure(Op::Words(index as u32), Class::Vector, &[]);
        self.vectors.borrow_mut().insert(words, value);
        value
    }

    pub fn as_vector(&self, value: Value) -> Option<Rc<[u32]>> {
        let Op::Words(index) = self.op(value) else { return None };
        Some(Rc::clone(&self.function.borrow().constants[index as usize]))
    }

    /// The address of a byte in the frame.
    pub fn frame(&self, offset: usize) -> Value {
        self.offset(self.pure(Op::Frame, Class::Int, &[]), offset as i64)
    }

    pub fn input(&self, offset: usize) -> Value {
        self.pure(Op::Input(offset as i32), Class::Int, &[])
    }

    pub(super) fn pure(&self, op: Op, class: Class, args: &[Value]) -> Value {
        let mut args = Args::from_slice(args);
        let rank = |value| (self.as_constant(value).is_some(), self.op(value).is_constant(), value);
        if op.commutes() && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        let key = (op, args);
        if let Some(earlier) = self.numbered.borrow().get(&key) {
            let reaches = |&&value: &&Value| self.reaches(value);
            if let Some(&value) = earlier.iter().rev().take(RECENT).find(reaches) {
                return value;
            }
        }
        let block = if op.is_constant() { BlockId::ENTRY } else { self.outermost(&key.1) };
        let value = self.push(op, Some(class), &key.1, block);
        self.numbered.borrow_mut().entry(key).or_default().push(value);
        value
    }

    pub(super) fn push(
        &self,
        op: Op,
        class: Option<Class>,
        args: &[Value],
        block: BlockId,
    ) -> Value {
        let known = self.derive(op, class, args);
        let listed = !op.is_constant() && op != Op::Param;
        if listed {
            self.place(block);
        }
        let mut function = self.function.borrow_mut();
        let value = Value(function.insts.len() as u32);
        function.insts.push(Inst { op, args: args.into(), class, block, known });
        if listed {
            function.blocks[block.index()].insts.push(value);
        }
        value
    }

    /// Adds an instruction that has neither operands nor a result.
    pub fn effect(&self, op: Op) {
        self.push(op, None, &[], self.current());
    }

    pub fn load(&self, read: Read, address: Value) -> Value {
        let class = if matches!(read, Read::Scalar(_)) { Class::Int } else { Class::Vector };
        self.access(|at| Op::Load(read, at), Some(class), address, &[])
    }

    pub fn gather(&self, base: Value, offsets: Value) -> Value {
        let (base, offset) = self.displaced(base);
        let op = Op::Load(Read::Gather, At { shift: 0, offset });
        self.push(op, Some(Class::Vector), &[base, self.constant(0), offsets], self.current())
    }

    pub fn store(&self, write: Write, address: Value, value: Value) {
        // The bits that an extension sets are not stored.
        let value = match (write, self.op(value)) {
            (Write::Scalar(bytes), Op::Extend(ty)) if usize::from(bytes) <= ty.bytes() => {
                self.args(value)[0]
            }
            _ => value,
        };
        self.access(|at| Op::Store(write, at), None, address, &[value]);
    }

    pub fn store_masked(&self, address: Value, value: Value, mask: Value) {
        self.access(|at| Op::Store(Write::Masked, at), None, address, &[value, mask]);
    }

    pub fn prefetch(&self, address: Value) {
        self.access(Op::Prefetch, None, address, &[]);
    }

    pub fn atomic_add(&self, width: Width, address: Value, value: Value) -> Value {
        self.access(|at| Op::AtomicAdd(width, at), Some(Class::Int), address, &[value])
    }

    pub fn swap_if(&self, width: Width, address: Value, expected: Value, new: Value) -> Value {
        self.access(|at| Op::AtomicSwapIf(width, at), Some(Class::Int), address, &[expected, new])
    }

    /// Takes an address apart into what the instruction's addressing can add up itself.
    fn access(
        &self,
        op: impl FnOnce(At) -> Op,
        class: Option<Class>,
        address: Value,
        operands: &[Value],
    ) -> Value {
        let (sum, offset) = self.displaced(address);
        let scaled = |value| {
            let (index, amount) = self.pair(value, Op::Int(Int::Shift(Shift::Left)))?;
            Some((index, self.as_constant(amount).filter(|&amount| amount <= 3)? as u8))
        };
        let (base, (index, shift)) = match self.pair(sum, Op::Int(Int::Add)) {
            Some((a, b)) if self.as_constant(b).is_none() => match (scaled(a), scaled(b)) {
                (_, Some(index)) => (a, index),
                (Some(index), None) => (b, index),
                (None, None) if self.op(b) == Op::Frame => (b, (a, 0)),
                (None, None) => (a, (b, 0)),
            },
            _ => (sum, (self.constant(0), 0)),
        };
        let args: Args = [base, index].iter().chain(operands).copied().collect();
        self.push(op(At { shift, offset }), class, &args, self.current())
    }

    fn displaced(&self, address: Value) -> (Value, i32) {
        // Back ends may add a little to the offset, so it stays well inside 32 bits.
        match self.split(address) {
            (base, offset) if offset.unsigned_abs() < 1 << 30 => (base, offset as i32),
            _ => (address, 0),
        }
    }
}
