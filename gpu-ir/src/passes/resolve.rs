//! Gives every access a region that is known at compile time.
//!
//! A reference holds a *handle*, a constant that stands for a region. An access through a handle
//! that the lowering does not know has the region [`RegionId::UNRESOLVED`], and the handle as its first term.
//! This pass follows handles through registers and local memory. Where one region reaches an
//! access it names that; where several do, it branches.

use std::collections::BTreeSet;

use smallvec::smallvec;

use crate::ir::{
    AtomicOp, Binary, Body, Compare, Home, Inst, Kernel, Op, Operand, Reg, RegInfo, Region,
    RegionId, Scalar, Space, Stmt, UnitOp, walk,
};

type Regions = BTreeSet<RegionId>;

/// The handles that each register, and each region's memory, may hold at any time.
struct PointsTo {
    regs: Vec<Regions>,
    memory: Vec<Regions>,
}

impl PointsTo {
    fn of(kernel: &Kernel) -> Self {
        let (regs, memory) =
            (vec![Regions::new(); kernel.regs.len()], vec![Regions::new(); kernel.regions.len()]);
        let (mut this, mut grew) = (Self { regs, memory }, true);
        while std::mem::take(&mut grew) {
            walk(&kernel.body, &mut |inst| grew |= this.follow(kernel, &inst.stmt));
        }
        this
    }

    fn held(&self, operand: Operand) -> Regions {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()].clone(),
            constant => RegionId::of_handle(constant)
                .filter(|region| region.index() < self.memory.len())
                .into_iter()
                .collect(),
        }
    }

    fn targets(&self, stmt: &Stmt) -> Regions {
        match stmt.access().map(|access| &access.address) {
            Some(address) if address.region == RegionId::UNRESOLVED => {
                self.held(address.terms[0].index)
            }
            address => address.map(|address| address.region).into_iter().collect(),
        }
    }

    /// Gives whether the statement has added to what is known.
    fn follow(&mut self, kernel: &Kernel, stmt: &Stmt) -> bool {
        let add = |set: &mut Regions, more: &Regions| {
            let before = set.len();
            set.extend(more);
            set.len() > before
        };
        match *stmt {
            Stmt::Assign { dst, op: Op::Copy(a) } => {
                let held = self.held(a);
                add(&mut self.regs[dst.index()], &held)
            }
            Stmt::Assign { dst, op: Op::Select(_, a, b) } => {
                let held = &self.held(a) | &self.held(b);
                add(&mut self.regs[dst.index()], &held)
            }
            Stmt::Load { ref dsts, .. } if kernel.ty(dsts[0]) == Scalar::U32 => {
                let targets = self.targets(stmt).into_iter();
                let held =
                    targets.flat_map(|region| &self.memory[region.index()]).copied().collect();
                add(&mut self.regs[dsts[0].index()], &held)
            }
            // Only a local can hold a reference, and its handle is stored alone.
            Stmt::Store { ref values, .. } => {
                let held = self.held(values[0]);
                let targets = if held.is_empty() { Regions::new() } else { self.targets(stmt) };
                let locals = targets
                    .into_iter()
                    .filter(|&region| kernel.region(region).space == Space::Local);
                locals
                    .fold(false, |grew, region| add(&mut self.memory[region.index()], &held) | grew)
            }
            _ => false,
        }
    }
}

/// The regions that a debugger can show: those of variables, and all that references lead to from
/// them or from the values of steps.
pub(super) fn shown_regions(kernel: &Kernel) -> Regions {
    let mut shown = Regions::new();
    if kernel.variables.is_empty() {
        return shown;
    }
    let (points_to, mut pending) = (PointsTo::of(kernel), Vec::new());
    for variable in &kernel.variables {
        if let Home::Memory(region, _) = variable.home {
            pending.push(region);
        }
    }
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Step { values, .. } = &inst.stmt {
            pending.extend(values.iter().flat_map(|&value| points_to.held(value)));
        }
    });
    while let Some(region) = pending.pop() {
        if shown.insert(region) {
            pending.extend(&points_to.memory[region.index()]);
        }
    }
    shown
}

/// What becomes of an access that several regions can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ambiguous {
    /// It stays unresolved, since other passes may yet rule some out.
    Wait,
    Branch,
}

/// Not for SSA form. Gives the regions that the accesses which stay unresolved may reach.
pub fn resolve(kernel: &mut Kernel, ambiguous: Ambiguous) -> BTreeSet<RegionId> {
    let points_to = PointsTo::of(kernel);
    let Kernel { body, regs, regions, .. } = kernel;
    let mut resolver = Resolver { points_to, regs, regions, ambiguous, unresolved: Regions::new() };
    resolver.body(body);
    resolver.unresolved
}

struct Resolver<'a> {
    points_to: PointsTo,
    regs: &'a mut Vec<RegInfo>,
    regions: &'a [Region],
    ambiguous: Ambiguous,
    unresolved: Regions,
}

impl Resolver<'_> {
    fn body(&mut self, body: &mut Body) {
        for mut inst in std::mem::take(body) {
            inst.stmt.bodies_mut().for_each(|inner| self.body(inner));
            let Some(address) = inst
                .stmt
                .access()
                .map(|access| &access.address)
                .filter(|a| a.region == RegionId::UNRESOLVED)
            else {
                self.push(inst, body);
                continue;
            };
            let held = address.terms[0].index;
            let is_possible =
                |region: &RegionId| can_access(&inst.stmt, &self.regions[region.index()].space);
            let targets: Vec<_> =
                self.points_to.held(held).into_iter().filter(is_possible).collect();
            if targets.len() > 1 && self.ambiguous == Ambiguous::Wait {
                self.unresolved.extend(targets);
                body.push(inst);
            } else {
                self.dispatch(&inst, held, &targets, body);
            }
        }
    }

    /// With no target the access is in the payload of a `None`, and no thread gets there.
    fn dispatch(&mut self, inst: &Inst, held: Operand, targets: &[RegionId], body: &mut Body) {
        let Some((&region, rest)) = targets.split_first() else { return };
        let mut resolved = inst.clone();
        if let Some(access) = resolved.stmt.access_mut() {
            access.address.region = region;
            access.address.terms.remove(0);
        }
        if rest.is_empty() {
            return self.push(resolved, body);
        }
        let (cond, mut then, mut otherwise) = (self.reg(Scalar::Bool), Vec::new(), Vec::new());
        self.push(resolved, &mut then);
        self.dispatch(inst, held, rest, &mut otherwise);
        let test = Stmt::Assign { dst: cond, op: Op::Compare(Compare::Eq, held, region.handle()) };
        body.extend(
            [test, Stmt::If { cond: cond.into(), then, otherwise }]
                .map(|stmt| Inst { site: inst.site, stmt }),
        );
    }

    fn reg(&mut self, ty: Scalar) -> Reg {
        self.regs.push(RegInfo::new(ty));
        Reg(self.regs.len() as u32 - 1)
    }

    /// An atomic on what only this thread sees becomes a load and a store.
    fn push(&mut self, inst: Inst, body: &mut Body) {
        let Stmt::Atomic { dst, op, value, expected, ref access, .. } = inst.stmt else {
            return body.push(inst);
        };
        let space = &self.regions[access.address.region.index()].space;
        if *space != Space::Local && !space.is_constant() {
            return body.push(inst);
        }
        let (ty, old) = (self.regs[dst.index()].ty, Operand::from(dst));
        let [zero, one] = [0, 1].map(|bits| Operand::constant(ty, bits));
        body.push(Inst {
            site: inst.site,
            stmt: Stmt::Load { dsts: smallvec![dst], access: access.clone() },
        });
        let mut emit = |ty, op| {
            let dst = self.reg(ty);
            body.push(Inst { site: inst.site, stmt: Stmt::Assign { dst, op } });
            Operand::from(dst)
        };
        let new = match op {
            AtomicOp::Load => return,
            AtomicOp::Store | AtomicOp::Exchange => value,
            AtomicOp::Update(op) => emit(ty, Op::Binary(op, old, value)),
            AtomicOp::CompareExchange => {
                let [a, b] = [old, expected]
                    .map(|x| if ty.is_float() { emit(ty.unsigned(), Op::Bitcast(x)) } else { x });
                let same = emit(Scalar::Bool, Op::Compare(Compare::Eq, a, b));
                emit(ty, Op::Select(same, value, old))
            }
            AtomicOp::Increment => {
                let wraps = emit(Scalar::Bool, Op::Compare(Compare::Ge, old, value));
                let next = emit(ty, Op::Binary(Binary::Add, old, one));
                emit(ty, Op::Select(wraps, zero, next))
            }
            // Zero wraps to the greatest number, which is not less than `value`.
            AtomicOp::Decrement => {
                let next = emit(ty, Op::Binary(Binary::Sub, old, one));
                emit(ty, Op::Binary(Binary::Min, next, value))
            }
        };
        body.push(Inst {
            site: inst.site,
            stmt: Stmt::Store { values: smallvec![new], access: access.clone() },
        });
    }
}

/// Rust's types, or a test in the library, keep a thread from the other spaces.
fn can_access(stmt: &Stmt, space: &Space) -> bool {
    match stmt {
        Stmt::Load { .. } | Stmt::Atomic { op: AtomicOp::Load, .. } => true,
        Stmt::Unit(call) => match call.op {
            UnitOp::Source { .. } | UnitOp::Map | UnitOp::Texture => {
                matches!(space, Space::Global { .. })
            }
            UnitOp::Lease { writes, .. } | UnitOp::Address { writes } => match space {
                Space::Global { writable, .. } => *writable || !writes,
                _ => space.is_shared(),
            },
            UnitOp::Locate => space.is_shared(),
            _ => space.is_own_shared(),
        },
        _ => space.is_writable(),
    }
}
