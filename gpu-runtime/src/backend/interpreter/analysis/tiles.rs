//! Masks that follow from a thread's position, such as those of the halves of a warp.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::Dim3;
use crate::backend::interpreter::program::Program;
use crate::ir::{Builtin, Op, Operand, Reg, Stmt, fold};

const WARP: usize = 32;
/// The most operations that are followed for one thread's mask.
const MOST_OPERATIONS: u32 = 64;

pub(super) struct Tiles<'a> {
    program: &'a Program,
    block: Dim3,
    /// `None` for a register that is not the result of just one operation.
    definitions: FxHashMap<Reg, Option<&'a Op>>,
    widths: RefCell<FxHashMap<Operand, usize>>,
}

impl<'a> Tiles<'a> {
    pub fn new(program: &'a Program, block: Dim3) -> Self {
        let mut definitions = FxHashMap::default();
        for step in &program.steps {
            let op = if let Some(Stmt::Assign { op, .. }) = step.stmt() { Some(op) } else { None };
            step.writes().for_each(|reg| {
                _ = definitions.entry(reg).and_modify(|it| *it = None).or_insert(op)
            });
        }
        Self { program, block, definitions, widths: RefCell::default() }
    }

    /// The least power of two such that each thread's mask stays within its aligned run of so many lanes.
    pub fn width(&self, mask: Operand) -> usize {
        let of_thread = |thread: usize| {
            let named = self.value(mask, thread, &mut MOST_OPERATIONS.clone())?.as_bits()? as u32;
            let lane = (thread % WARP) as u32;
            let ends = [named.trailing_zeros(), named.checked_ilog2()?];
            ends.into_iter().map(|end| ((end ^ lane) as usize + 1).next_power_of_two()).max()
        };
        let widest =
            || (0..self.block.count()).try_fold(1, |most, it| Some(of_thread(it)?.max(most)));
        *self.widths.borrow_mut().entry(mask).or_insert_with(|| widest().unwrap_or(WARP))
    }

    fn value(&self, operand: Operand, thread: usize, fuel: &mut u32) -> Option<Operand> {
        let Operand::Reg(reg) = operand else { return Some(operand) };
        *fuel = fuel.checked_sub(1)?;
        let (mut op, kernel) = ((*self.definitions.get(&reg)?)?.clone(), &self.program.kernel);
        match op {
            Op::Builtin(Builtin::LaneId) => return Some(Operand::usize(thread % WARP)),
            Op::Builtin(Builtin::ThreadIdx(axis)) => {
                return Some(Operand::usize(self.block.position(thread).to_array()[axis as usize]));
            }
            Op::Builtin(Builtin::BlockDim(axis)) => {
                return Some(Operand::usize(self.block.to_array()[axis as usize]));
            }
            _ => op.operands_mut(|it| *it = self.value(*it, thread, fuel).unwrap_or(*it)),
        }
        fold(&kernel.regs, kernel.ty(reg), &op).filter(|value| value.as_bits().is_some())
    }
}
