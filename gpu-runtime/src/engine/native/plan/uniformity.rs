//! Which values and statements are the same for all threads of a block.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Id;
use crate::ir::{
    Binary, Builtin, Inst, Kernel, Label, Op, Operand, ParamKind, Reg, Space, Stmt, walk,
};

/// The most operations in a recipe, those of its operands included.
const RECIPE_SIZE: u32 = 24;

/// Threads that have returned do not count.
#[derive(Debug)]
pub(super) struct Uniformity<'a> {
    kernel: &'a Kernel,
    /// The loads from read-only buffers that give all threads the same value; `None` for all.
    loads: Option<&'a FxHashSet<Id>>,
    pub regs: Vec<bool>,
    /// Statements that some threads of a block may run without the others.
    divergent: FxHashSet<Id>,
    /// Loops that some threads may leave in an earlier iteration than others.
    ragged: FxHashSet<Label>,
    /// Labels that some threads may have left for already.
    awaited: Vec<Label>,
    changed: bool,
}

impl<'a> Uniformity<'a> {
    pub fn of(kernel: &'a Kernel, loads: Option<&'a FxHashSet<Id>>) -> Self {
        let regs = vec![true; kernel.regs.len()];
        let (divergent, ragged, awaited) = Default::default();
        let mut this = Self { kernel, loads, regs, divergent, ragged, awaited, changed: true };
        while std::mem::take(&mut this.changed) {
            this.visit(&kernel.body, false);
        }
        this
    }

    pub fn operand(&self, operand: Operand) -> bool {
        operand.as_reg().is_none_or(|reg| self.regs[reg.index()])
    }

    pub fn is_divergent(&self, inst: &Inst) -> bool {
        self.divergent.contains(&(inst as Id))
    }

    pub fn is_ragged(&self, label: Label) -> bool {
        self.ragged.contains(&label)
    }

    fn visit(&mut self, body: &[Inst], inherited: bool) {
        for inst in body {
            let divergent = inherited || !self.awaited.is_empty();
            if divergent {
                self.changed |= self.divergent.insert(inst);
            }
            match &inst.stmt {
                Stmt::If { cond, then, otherwise } => {
                    let divergent = divergent || !self.operand(*cond);
                    self.visit(then, divergent);
                    self.visit(otherwise, divergent);
                }
                Stmt::Loop { label, body, .. } | Stmt::Block { label, body, .. } => {
                    self.visit(body, divergent || self.is_ragged(*label));
                    if matches!(inst.stmt, Stmt::Loop { .. }) && !self.awaited.is_empty() {
                        self.changed |= self.ragged.insert(*label);
                    }
                    self.awaited.retain(|awaited| awaited != label);
                }
                Stmt::Break(label, _) if divergent => self.awaited.push(*label),
                stmt if divergent || !self.gives_uniform(inst) => {
                    for dst in stmt.dsts() {
                        self.changed |= std::mem::replace(&mut self.regs[dst.index()], false);
                    }
                }
                _ => {}
            }
        }
    }

    fn gives_uniform(&self, inst: &Inst) -> bool {
        let stmt = &inst.stmt;
        let mut uniform = match stmt {
            Stmt::Barrier { .. } => return true,
            Stmt::Assign { op, .. } => {
                !matches!(op, Op::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId))
            }
            Stmt::Load { access, .. } => match self.kernel.region(access.address.region).space {
                Space::Table(_) => true,
                Space::Global { writable: false, .. } => {
                    self.loads.is_none_or(|loads| loads.contains(&(inst as Id)))
                }
                _ => false,
            },
            _ => false,
        };
        stmt.operands(|&operand| uniform &= self.operand(operand));
        uniform
    }
}

/// Finds the integers and truth values that follow from the thread's position and the parameters
/// by a few cheap operations.
pub(super) fn recipes(kernel: &Kernel) -> FxHashMap<Reg, Op> {
    let mut assignments = vec![0_u32; kernel.regs.len()];
    walk(&kernel.body, &mut |inst| inst.stmt.dsts().for_each(|dst| assignments[dst.index()] += 1));
    let mut sizes: FxHashMap<Reg, u32> = FxHashMap::default();
    for param in &kernel.params {
        match &param.kind {
            ParamKind::Value { scalars, .. } => sizes.extend(scalars.iter().map(|&(_, r)| (r, 0))),
            ParamKind::Buffer { len, present, .. } => {
                sizes.extend(present.iter().chain([len]).map(|&reg| (reg, 0)));
            }
        }
    }
    let mut recipes = FxHashMap::default();
    walk(&kernel.body, &mut |inst| {
        let Stmt::Assign { dst, op } = &inst.stmt else { return };
        let cheap = match op {
            Op::Binary(Binary::Div | Binary::Rem, _, by) => {
                by.as_bits().is_some_and(u64::is_power_of_two)
            }
            Op::Binary(op, ..) => *op != Binary::MulHigh,
            _ => true,
        };
        let mut size = (cheap && !kernel.ty(*dst).is_float()).then_some(1);
        op.operands(|&operand| {
            let own = operand.as_reg().map_or(Some(0), |reg| sizes.get(&reg).copied());
            let own = own.filter(|_| !kernel.ty(operand).is_float());
            size = size.zip(own).map(|(size, own)| size + own);
        });
        if let Some(size @ ..=RECIPE_SIZE) = size.filter(|_| assignments[dst.index()] == 1) {
            sizes.insert(*dst, size);
            recipes.insert(*dst, op.clone());
        }
    });
    recipes
}
