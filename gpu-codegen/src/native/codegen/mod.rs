//! From the low-level form to machine code: what all instruction sets share.

mod arm;
mod code;
mod lower;
#[cfg(test)]
mod tests;
mod x86;

use regalloc2::{Allocation, Edit, InstOrEdit, MachineEnv, PRegSet, RegClass, RegallocOptions};
use rustc_hash::FxHashMap;

use self::code::{Code, Label};
use self::lower::{Action, Lowered, Source};
use super::frame::{self, Layout};
use super::lir::{Class, Cond, Function, Op};
use super::{InstructionSet, Target};

#[derive(Debug)]
pub(super) struct Assembled {
    pub code: Vec<u8>,
    pub constants: Constants,
    pub frame_bytes: usize,
}

/// The vectors that code expects to find in the frame.
#[derive(Debug)]
pub struct Constants {
    pub offset: usize,
    pub words: Vec<u32>,
    known: FxHashMap<Vec<u32>, usize>,
}

impl Constants {
    fn address(&mut self, frame: u8, words: &[u32]) -> Mem {
        let at = *self.known.entry(words.to_vec()).or_insert_with(|| {
            self.words.extend(words);
            self.words.len() - words.len()
        });
        Mem::at(frame, (self.offset + 4 * at) as i32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arg {
    Reg(u8),
    Imm(i64),
    Mem(Mem),
}

impl Arg {
    fn reg(self) -> u8 {
        let Self::Reg(reg) = self else { unreachable!("the operand must be in a register") };
        reg
    }

    fn mem(self) -> Mem {
        let Self::Mem(mem) = self else { unreachable!("the operand must be an address") };
        mem
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mem {
    base: u8,
    /// A register, and how far it is shifted left.
    index: Option<(u8, u8)>,
    offset: i32,
}

impl Mem {
    const fn at(base: u8, offset: i32) -> Self {
        Self { base, index: None, offset }
    }
}

/// One instruction set. It keeps a few registers for itself, and asks nothing of the allocator
/// but what these methods say.
trait Assembler {
    /// The register that holds the frame's address.
    fn frame(&self) -> u8;
    /// Those that the allocator may use.
    fn registers(&self, class: Class) -> Vec<u8>;
    /// Whether masks have registers of their own.
    fn has_mask_registers(&self) -> bool;
    /// Whether an operand may be in memory. At most one of an instruction's is.
    fn takes_memory(&self, op: Op, position: usize) -> bool;
    /// Whether an operand may be a scalar constant, of any size.
    fn takes_immediate(&self, op: Op, position: usize) -> bool;
    /// Whether the result must not share a register with an operand.
    fn writes_early(&self, op: Op) -> bool;

    fn code(&mut self) -> &mut Code;
    fn prologue(&mut self);
    /// The address of an access is its first operand.
    fn instruction(&mut self, op: Op, dst: u8, args: &[Arg], constants: &mut Constants);
    /// At most one side is in memory.
    fn copy(&mut self, class: Class, from: Arg, to: Arg);
    fn jump(&mut self, target: Label);
    /// Jumps if the condition's truth is `when`.
    fn branch(&mut self, cond: Cond, args: &[Arg], when: bool, target: Label);
    /// Jumps if whether fuel is left is `when`.
    fn spend(&mut self, fuel: u16, when: bool, target: Label);
    fn align_loop(&mut self) {}
    fn ret(&mut self);
    /// Appends the shared routines, and resolves the jumps.
    fn finish(&mut self) -> Vec<u8>;
}

fn assembler(set: InstructionSet, function: &Function) -> Box<dyn Assembler> {
    match set {
        InstructionSet::Avx2 => Box::new(x86::X86::new(false)),
        InstructionSet::Avx512 => Box::new(x86::X86::new(true)),
        InstructionSet::Neon => Box::new(arm::Arm::new(function)),
    }
}

pub(super) fn assemble(
    function: &Function,
    target: Target,
    mut layout: Layout,
) -> Result<Assembled, String> {
    let assembler = &mut *assembler(target.set, function);
    let set = |class, of| -> PRegSet {
        let registers = assembler.registers(class).into_iter();
        registers.map(|reg| regalloc2::PReg::new(reg.into(), of)).collect()
    };
    let machine = MachineEnv {
        preferred_regs_by_class: [
            set(Class::Int, RegClass::Int),
            set(Class::Vector, RegClass::Float),
            set(Class::Mask, RegClass::Vector),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let all = machine.preferred_regs_by_class.into_iter().flatten().collect();
    let lowered = Lowered::new(function, assembler, target.words(), all);
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
    let allocation = regalloc2::run(&lowered, &machine, &options)
        .map_err(|error| format!("register allocation failed: {error}"))?;
    let spills = layout.reserve(8 * allocation.num_spillslots);
    let offset = layout.reserve(0);
    let constants = Constants { offset, words: Vec::new(), known: FxHashMap::default() };
    let mut writer = Writer {
        assembler,
        lowered: &lowered,
        allocation: &allocation,
        spills,
        constants,
        resumptions: FxHashMap::default(),
    };
    writer.function();
    layout.reserve(4 * writer.constants.words.len());
    let code = writer.assembler.finish();
    Ok(Assembled { code, constants: writer.constants, frame_bytes: layout.reserve(0) })
}

struct Writer<'a> {
    assembler: &'a mut dyn Assembler,
    lowered: &'a Lowered,
    allocation: &'a regalloc2::Output,
    spills: usize,
    constants: Constants,
    /// Where the function goes on after each [`Op::Suspend`].
    resumptions: FxHashMap<u32, Label>,
}

impl Writer<'_> {
    /// Writes the hot blocks and then the cold ones, leaving out those that only jump.
    fn function(&mut self) {
        let blocks = &self.lowered.blocks;
        let shortcuts: Vec<_> = (0..blocks.len()).map(|block| self.shortcut(block)).collect();
        let destination = |mut block: usize| {
            // A cycle of jumps has a block that spends fuel, so this ends.
            while let Some(next) = shortcuts[block] {
                block = next;
            }
            block
        };
        let labels: Vec<_> = blocks.iter().map(|_| self.assembler.code().label()).collect();
        let mut order: Vec<_> = (0..blocks.len()).filter(|&at| shortcuts[at].is_none()).collect();
        tiny_sort::stable::sort_by_key(&mut order, |&at| blocks[at].cold);
        self.assembler.prologue();
        self.resume();
        for (position, &at) in order.iter().enumerate() {
            let block = &blocks[at];
            if !block.cold && block.preds.iter().any(|pred| pred.index() >= at) {
                self.assembler.align_loop();
            }
            self.assembler.code().bind(labels[at]);
            let targets: Vec<_> =
                block.succs.iter().map(|succ| destination(succ.index())).collect();
            let next = order.get(position + 1).copied();
            // A conditional jump goes to the block that does not follow, or else the likelier one.
            let when = targets.len() == 2
                && (Some(targets[1]) == next
                    || Some(targets[0]) != next && !blocks[targets[0]].cold);
            let taken = targets.get(usize::from(!when)).map(|&target| (when, labels[target]));
            self.block(at, taken);
            if let Some(&rest) = targets.get(usize::from(when)).filter(|&&rest| Some(rest) != next)
            {
                self.assembler.jump(labels[rest]);
            }
        }
    }

    /// Jumps to where the function was suspended, if it was.
    fn resume(&mut self) {
        let number = Arg::Reg(self.assembler.registers(Class::Int)[0]);
        let cell = Arg::Mem(Mem::at(self.assembler.frame(), frame::RESUME as i32));
        for step in &self.lowered.steps {
            let Action::Op(Op::Suspend(own), _) = step.action else { continue };
            if self.resumptions.is_empty() {
                self.assembler.copy(Class::Int, cell, number);
            }
            let label = self.assembler.code().label();
            self.resumptions.insert(own, label);
            self.assembler.branch(Cond::Equal, &[number, Arg::Imm(own.into())], true, label);
        }
    }

    /// Where a block jumps, if it does nothing else.
    fn shortcut(&self, block: usize) -> Option<usize> {
        let items =
            self.allocation.block_insts_and_edits(self.lowered, regalloc2::Block::new(block));
        let [target] = self.lowered.blocks[block].succs[..] else { return None };
        (block != 0 && items.count() == 1).then_some(target.index())
    }

    fn block(&mut self, block: usize, taken: Option<(bool, Label)>) {
        for item in
            self.allocation.block_insts_and_edits(self.lowered, regalloc2::Block::new(block))
        {
            let inst = match item {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let reg = from.as_reg().or(to.as_reg()).expect("a move has a register");
                    let class = [Class::Int, Class::Vector, Class::Mask][reg.class() as usize];
                    self.assembler.copy(class, self.located(from), self.located(to));
                    continue;
                }
            };
            let (step, allocs) =
                (&self.lowered.steps[inst.index()], self.allocation.inst_allocs(inst));
            let args: Vec<_> = step.sources.iter().map(|source| self.arg(source, allocs)).collect();
            let dst = || self.located(allocs[allocs.len() - 1]);
            match (step.action, taken) {
                (Action::Op(Op::Suspend(number), _), _) => {
                    self.assembler.ret();
                    self.assembler.code().bind(self.resumptions[&number]);
                }
                (Action::Op(op, true), _) => {
                    self.assembler.instruction(op, dst().reg(), &args, &mut self.constants);
                }
                (Action::Op(op, false), _) => {
                    self.assembler.instruction(op, 0, &args, &mut self.constants)
                }
                (Action::Fetch(class), _) => self.assembler.copy(class, args[0], dst()),
                (Action::Branch(cond), Some((when, to))) => {
                    self.assembler.branch(cond, &args, when, to)
                }
                (Action::Spend(fuel), Some((when, to))) => self.assembler.spend(fuel, when, to),
                (Action::Return, _) => self.assembler.ret(),
                (Action::Jump | Action::Branch(_) | Action::Spend(_), _) => {}
            }
        }
    }

    fn located(&self, allocation: Allocation) -> Arg {
        match allocation.as_reg() {
            Some(reg) => Arg::Reg(reg.hw_enc() as u8),
            None => Arg::Mem(Mem::at(
                self.assembler.frame(),
                (self.spills + 8 * allocation.index()) as i32,
            )),
        }
    }

    fn arg(&mut self, source: &Source, allocs: &[Allocation]) -> Arg {
        let frame = self.assembler.frame();
        match *source {
            Source::Operand(at) => self.located(allocs[at]),
            Source::Frame => Arg::Reg(frame),
            Source::Immediate(value) => Arg::Imm(value),
            Source::Constant(ref words) => Arg::Mem(self.constants.address(frame, words)),
            Source::Address(base, index, offset) => {
                let reg = |at: Option<usize>| at.map_or(frame, |at| self.located(allocs[at]).reg());
                let index = index.map(|(at, shift)| (reg(at), shift));
                Arg::Mem(Mem { base: reg(base), index, offset })
            }
        }
    }
}
