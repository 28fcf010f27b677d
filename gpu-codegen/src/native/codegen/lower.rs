//! Decides which operands need registers, and presents the function to the register allocator.

use std::rc::Rc;

use regalloc2::{Block, Inst, InstRange, Operand, PRegSet, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::Assembler;
use crate::native::lir::{At, Class, Cond, End, Function, Op, Read, Value};

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// With whether it has a result, which is its last operand.
    Op(Op, bool),
    /// Brings a constant into a register.
    Fetch(Class),
    Jump,
    Branch(Cond),
    Spend(u16),
    Return,
}

/// Where an instruction finds an argument. Numbers are positions among its operands.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Operand(usize),
    Frame,
    Immediate(i64),
    Constant(Rc<[u32]>),
    /// A base, a shifted index and an offset. `None` stands for the frame's register.
    Address(Option<usize>, Option<(Option<usize>, u8)>, i32),
}

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub sources: Vec<Source>,
    operands: Vec<Operand>,
}

#[derive(Debug, Default)]
pub(super) struct LoweredBlock {
    pub succs: Vec<Block>,
    pub preds: Vec<Block>,
    pub cold: bool,
    steps: std::ops::Range<usize>,
    params: Vec<VReg>,
    passed: Vec<VReg>,
}

#[derive(Debug)]
pub(super) struct Lowered {
    pub blocks: Vec<LoweredBlock>,
    pub steps: Vec<Step>,
    registers: usize,
    words: usize,
    /// Those that the allocator may use.
    allocatable: PRegSet,
}

struct Lowering<'a> {
    function: &'a Function,
    assembler: &'a dyn Assembler,
    lowered: Lowered,
    registers: Vec<Option<VReg>>,
    /// Loads that their only user does itself.
    folded: Vec<bool>,
    /// The constants that this block has fetched, with the number of the step that last used each.
    fetched: FxHashMap<Value, (VReg, usize)>,
}

/// How many steps a constant stays in its register for a further use.
const CONSTANT_REACH: usize = 6;

impl Lowered {
    pub fn new(
        function: &Function,
        assembler: &dyn Assembler,
        words: usize,
        allocatable: PRegSet,
    ) -> Self {
        let lowered =
            Self { blocks: Vec::new(), steps: Vec::new(), registers: 0, words, allocatable };
        let (registers, folded) =
            (vec![None; function.insts.len()], vec![false; function.insts.len()]);
        let fetched = FxHashMap::default();
        let mut lowering = Lowering { function, assembler, lowered, registers, folded, fetched };
        lowering.fold_loads();
        let mut numbers = vec![Block::invalid(); function.blocks.len()];
        for (at, id) in function.order.iter().enumerate() {
            numbers[id.index()] = Block::new(at);
        }
        for &id in &function.order {
            let (block, first) = (function.block(id), lowering.lowered.steps.len());
            lowering.fetched.clear();
            let params = block.params.iter().map(|&param| lowering.register(param)).collect();
            block.insts.iter().for_each(|&inst| lowering.instruction(inst));
            let passed = lowering.end(&block.end);
            lowering.lowered.blocks.push(LoweredBlock {
                succs: block.end.successors().iter().map(|succ| numbers[succ.index()]).collect(),
                preds: Vec::new(),
                cold: block.cold,
                steps: first..lowering.lowered.steps.len(),
                params,
                passed,
            });
        }
        let blocks = &mut lowering.lowered.blocks;
        for at in 0..blocks.len() {
            for succ in blocks[at].succs.clone() {
                blocks[succ.index()].preds.push(Block::new(at));
            }
        }
        lowering.lowered
    }
}

impl Lowering<'_> {
    fn fold_loads(&mut self) {
        let function = self.function;
        let blocks = || function.order.iter().map(|&id| function.block(id));
        let mut uses = vec![0_u32; function.insts.len()];
        for block in blocks() {
            let args = block.insts.iter().flat_map(|&inst| &function.inst(inst).args);
            args.chain(block.end.args()).for_each(|arg| uses[arg.index()] += 1);
        }
        // Each load has the number of its stretch of code without effects.
        let (mut stretches, mut stretch) = (vec![0_usize; function.insts.len()], 0);
        for block in blocks() {
            stretch += 1;
            for &value in &block.insts {
                let inst = function.inst(value);
                if matches!(inst.op, Op::Load(Read::Vector(4), _)) && uses[value.index()] == 1 {
                    stretches[value.index()] = stretch;
                }
                let fits = |&(at, arg): &(usize, &Value)| {
                    let at = if inst.op.commutes() { 1 } else { at };
                    stretches[arg.index()] == stretch && self.assembler.takes_memory(inst.op, at)
                };
                if let Some((_, arg)) = inst.args.iter().enumerate().rfind(fits) {
                    self.folded[arg.index()] = true;
                }
                stretch += usize::from(inst.op.has_effect());
            }
        }
    }

    fn fresh(&mut self, class: Class) -> VReg {
        let class = match class {
            Class::Int => RegClass::Int,
            Class::Mask if self.assembler.has_mask_registers() => RegClass::Vector,
            Class::Vector | Class::Mask => RegClass::Float,
        };
        self.lowered.registers += 1;
        VReg::new(self.lowered.registers - 1, class)
    }

    fn constant(&self, value: Value) -> Option<Source> {
        let words = 0..self.lowered.words;
        Some(match self.function.inst(value).op {
            Op::Const(value) => Source::Immediate(value),
            Op::Frame => Source::Frame,
            Op::Input(offset) => Source::Address(None, None, offset),
            Op::Words(at) => Source::Constant(Rc::clone(&self.function.constants[at as usize])),
            Op::Flags(bits) if self.assembler.has_mask_registers() => {
                Source::Constant(words.map(|_| bits).collect())
            }
            Op::Flags(bits) => {
                Source::Constant(words.map(|at| (bits >> at & 1).wrapping_neg()).collect())
            }
            _ => return None,
        })
    }

    /// A uniform float that a loop carries in a vector is mostly needed as a scalar only after it.
    fn is_taken_late(&self, value: Value) -> bool {
        let inst = self.function.inst(value);
        matches!(inst.op, Op::First(_)) && self.function.inst(inst.args[0]).op == Op::Param
    }

    /// The register of a value. A constant is fetched anew unless it was used just now.
    fn register(&mut self, value: Value) -> VReg {
        let class = self.function.inst(value).class.expect("an operand is a value");
        if let Some(source) = self.constant(value) {
            let now = self.lowered.steps.len();
            if let Some((register, used)) = self.fetched.get_mut(&value)
                && now - std::mem::replace(used, now) <= CONSTANT_REACH
            {
                return *register;
            }
            let register = self.fresh(class);
            self.fetched.insert(value, (register, now));
            let (sources, operands) = (vec![source], vec![Operand::reg_def(register)]);
            self.lowered.steps.push(Step { action: Action::Fetch(class), sources, operands });
            return register;
        }
        if self.is_taken_late(value) {
            let inst = self.function.inst(value);
            let mut step = self.step(Action::Op(inst.op, true), inst.op, &inst.args);
            let register = self.fresh(class);
            step.operands.push(Operand::reg_def(register));
            self.lowered.steps.push(step);
            return register;
        }
        let register = self.registers[value.index()].unwrap_or_else(|| self.fresh(class));
        *self.registers[value.index()].insert(register)
    }

    /// Makes a value an operand in a register, unless it is the frame's address.
    fn operand(&mut self, value: Value, step: &mut Step) -> Option<usize> {
        (self.function.inst(value).op != Op::Frame).then(|| {
            step.operands.push(Operand::reg_use(self.register(value)));
            step.operands.len() - 1
        })
    }

    fn address(&mut self, at: At, args: &[Value], step: &mut Step) -> Source {
        let indexed = self.function.inst(args[1]).op != Op::Const(0);
        let index = indexed.then(|| (self.operand(args[1], step), at.shift));
        Source::Address(self.operand(args[0], step), index, at.offset)
    }

    fn step(&mut self, action: Action, op: Op, args: &[Value]) -> Step {
        let mut step = Step { action, sources: Vec::new(), operands: Vec::new() };
        let mut args: Vec<_> = args.iter().copied().enumerate().collect();
        if let Some(at) = op.address() {
            let source = self.address(at, &[args[0].1, args[1].1], &mut step);
            step.sources.push(source);
            args.drain(..2);
        }
        if op.commutes() && self.folded[args[0].1.index()] {
            args = vec![(0, args[1].1), (1, args[0].1)];
        }
        // The one that may be in memory: a folded load, else a constant, else a spilled value.
        let in_memory = args.iter().filter(|&&(at, _)| self.assembler.takes_memory(op, at));
        let worth =
            |&&(_, arg): &&(usize, Value)| (self.folded[arg.index()], self.constant(arg).is_some());
        let in_memory = in_memory.max_by_key(worth).map(|&(at, _)| at);
        for (at, arg) in args {
            let inst = self.function.inst(arg);
            let source = match (self.constant(arg), inst.op.address()) {
                (Some(source @ Source::Immediate(_)), _)
                    if self.assembler.takes_immediate(op, at) =>
                {
                    source
                }
                (Some(source @ (Source::Constant(_) | Source::Address(..))), _)
                    if in_memory == Some(at) =>
                {
                    source
                }
                (None, Some(address)) if self.folded[arg.index()] => {
                    self.address(address, &inst.args, &mut step)
                }
                (None, _) if in_memory == Some(at) => {
                    step.operands.push(Operand::any_use(self.register(arg)));
                    Source::Operand(step.operands.len() - 1)
                }
                _ => self.operand(arg, &mut step).map_or(Source::Frame, Source::Operand),
            };
            step.sources.push(source);
        }
        step
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.function.inst(value);
        if self.folded[value.index()] || self.is_taken_late(value) {
            return;
        }
        let mut step = self.step(Action::Op(inst.op, inst.class.is_some()), inst.op, &inst.args);
        if inst.class.is_some() {
            let early = self.assembler.writes_early(inst.op);
            let define = if early { Operand::reg_def_at_start } else { Operand::reg_def };
            step.operands.push(define(self.register(value)));
        }
        self.lowered.steps.push(step);
    }

    /// Gives what a jump passes.
    fn end(&mut self, end: &End) -> Vec<VReg> {
        let plain = |action| Step { action, sources: Vec::new(), operands: Vec::new() };
        let mut passed = Vec::new();
        let step = match end {
            End::Return => plain(Action::Return),
            End::Spend(fuel, _) => plain(Action::Spend(*fuel)),
            End::Branch(cond, args, _) => self.step(Action::Branch(*cond), Op::Test(*cond), args),
            End::Jump(_, args) => {
                passed.extend(args.iter().map(|&arg| self.register(arg)));
                plain(Action::Jump)
            }
        };
        self.lowered.steps.push(step);
        passed
    }
}

impl regalloc2::Function for Lowered {
    fn num_insts(&self) -> usize {
        self.steps.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let steps = &self.blocks[block.index()].steps;
        InstRange::new(Inst::new(steps.start), Inst::new(steps.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.steps[inst.index()].action, Action::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(
            self.steps[inst.index()].action,
            Action::Jump | Action::Branch(_) | Action::Spend(_)
        )
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.steps[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        match self.steps[inst.index()].action {
            Action::Op(Op::Suspend(_), _) => self.allocatable,
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    /// In units of eight bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { self.words / 2 } else { 1 }
    }
}
