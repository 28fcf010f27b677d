//! Values that nothing wrote.
//!
//! Loading one is harmless: kernels often load a whole tile and use a part. So its bits are
//! marked, the marks follow them through arithmetic, shuffles and the block's own memory, and the
//! finding comes when one decides what a thread does, or reaches global memory.

mod atomics;
mod bits;
mod marks;
mod memory;
mod report;
mod units;

use bits::{Origin, Partial, Undefined};
use marks::{Marks, WarpMarks};
use memory::Contents;
use report::report;

use super::case::Case;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Action, Instruction, Interest, Meeting, Transfer, lanes_of};
use crate::ir::{
    Binary, Kernel, Op, Operand, RANK_STRIDE, Reg, RegionId, Scalar, Space, Stmt, WarpOp,
};

pub(super) struct Tracker<'a> {
    warps: Vec<WarpMarks>,
    /// For each region.
    contents: Vec<Contents<'a>>,
}

/// For each region, the contents that it has in a cluster if it is remote.
pub(super) struct RemoteContents<'a>(Vec<Contents<'a>>);

impl RemoteContents<'_> {
    pub fn new(kernel: &Kernel, launch: &Launch<'_>) -> Self {
        let contents = kernel.regions.iter().map(|region| match region.space {
            Space::Remote { .. } => Contents::shared(launch.cluster.count() * RANK_STRIDE),
            _ => Contents::Defined,
        });
        Self(contents.collect())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Contents::bytes).sum()
    }
}

impl<'a> Tracker<'a> {
    pub fn new(kernel: &Kernel, launch: &'a Launch<'a>) -> Self {
        Self {
            warps: vec![WarpMarks::default(); launch.block.count().div_ceil(32)],
            contents: kernel.regions.iter().map(|region| Contents::new(region, launch)).collect(),
        }
    }

    pub fn start(&mut self) {
        self.warps.iter_mut().for_each(WarpMarks::clear);
        self.contents.iter_mut().for_each(Contents::start);
    }

    pub fn bytes(&self) -> usize {
        self.warps
            .iter()
            .map(WarpMarks::bytes)
            .chain(self.contents.iter().map(Contents::bytes))
            .sum()
    }

    /// The lanes in which an operand's value is undefined.
    #[inline]
    pub fn undefined(&self, warp: usize, operand: Operand) -> u32 {
        self.warps[warp].get(operand).map_or(0, |marks| marks.lanes)
    }

    /// Whether a warp holds an undefined value. Only an access or a shuffle can give it its first.
    #[inline]
    pub fn is_following(&self, warp: usize) -> bool {
        !self.warps[warp].is_empty()
    }

    /// The accesses of a warp without undefined values that could change or find anything.
    #[inline]
    pub fn interest(&self, region: RegionId, has_one_size: bool) -> Interest {
        match &self.contents[region.index()] {
            contents if contents.is_all_defined() => Interest::Nothing,
            // Shared memory starts as zeros, and each of these scalars is written whole or not at
            // all. So one that is not 0 has been written, and with a defined value.
            Contents::Shared { origins, .. } if has_one_size && origins.is_empty() => {
                Interest::ZerosAndStores
            }
            _ => Interest::Everything,
        }
    }

    #[inline]
    pub fn execute(&mut self, case: &mut Case<'_>, instruction: &Instruction<'_>) {
        if self.is_following(instruction.warp) {
            self.follow(case, instruction);
        }
    }

    fn follow(&mut self, case: &mut Case<'_>, instruction: &Instruction<'_>) {
        if self.warps[instruction.warp].choose(case.program, instruction) {
            return;
        }
        let mut used = |operand, how| self.used(case, instruction, operand, how);
        let stmt = match instruction.step.action {
            Action::Branch { cond, .. } => return used(cond, "branches on it"),
            Action::Do(ref stmt) => stmt,
            _ => return,
        };
        for term in stmt.access().into_iter().flat_map(|access| &access.address.terms) {
            used(term.index, "uses it as an index");
        }
        match *stmt {
            Stmt::Assign { dst, ref op } => self.assign(case.scene.kernel, instruction, dst, op),
            Stmt::Bounds { .. } => stmt.operands(|&operand| used(operand, "uses it as an index")),
            Stmt::Print { .. } => stmt.operands(|&operand| used(operand, "prints it")),
            Stmt::Barrier { vote: Some((dst, _, predicate)), .. } => {
                used(predicate, "votes with it");
                self.warps[instruction.warp].define(dst, instruction.lanes);
            }
            Stmt::Unit(ref call) => self.unit(case, instruction, call),
            Stmt::Warp { dst, op: WarpOp::ActiveMask, .. } => {
                self.warps[instruction.warp].define(dst, instruction.lanes);
            }
            Stmt::Warp { op, mask, .. } => {
                used(mask, "uses it as a mask");
                if let WarpOp::Shuffle { lane, width, .. } = op {
                    [lane, width]
                        .into_iter()
                        .for_each(|operand| used(operand, "chooses a lane by it"));
                }
            }
            _ => {}
        }
    }

    fn assign(&mut self, kernel: &Kernel, instruction: &Instruction<'_>, dst: Reg, op: &Op) {
        let (warp, mut marked) = (&mut self.warps[instruction.warp], 0);
        op.operands(|&operand| marked |= warp.get(operand).map_or(0, |marks| marks.lanes));
        let result = Marks::of(instruction.lanes & marked, |lane| {
            let read = |operand| Partial {
                value: instruction.value(operand).at(lane),
                undefined: warp.at(operand, lane),
            };
            bits::of_result(op, (instruction.step.ty, kernel.ty(dst)), read)
        });
        warp.set(dst, instruction.lanes, result);
    }

    /// Reports the undefined lanes of an operand, once.
    fn used(
        &mut self,
        case: &mut Case<'_>,
        instruction: &Instruction<'_>,
        operand: Operand,
        how: &str,
    ) {
        let warp = &mut self.warps[instruction.warp];
        if let Some((marks, reg)) = warp.get(operand).zip(operand.as_reg()) {
            report(case, instruction, marks, how);
            warp.define(reg, instruction.lanes);
        }
    }

    pub fn access_remote(
        &mut self,
        case: &mut Case<'_>,
        RemoteContents(contents): &mut RemoteContents<'a>,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let region = transfer.region.index();
        std::mem::swap(&mut self.contents[region], &mut contents[region]);
        self.access(case, instruction, transfer);
        std::mem::swap(&mut self.contents[region], &mut contents[region]);
    }

    pub fn access(
        &mut self,
        case: &mut Case<'_>,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let (region, warp, lanes) = (transfer.region.index(), instruction.warp, instruction.lanes);
        let is_global =
            || matches!(case.scene.kernel.region(transfer.region).space, Space::Global { .. });
        match instruction.step.stmt() {
            Some(Stmt::Load { dsts, .. }) => {
                let defined = self.contents[region].is_defined(lanes, transfer);
                for (part, &dst) in dsts.iter().enumerate() {
                    if defined {
                        self.warps[warp].define(dst, lanes);
                    } else {
                        let marks = self.contents[region].load(instruction, transfer, part);
                        self.warps[warp].set(dst, lanes, marks);
                    }
                }
            }
            Some(Stmt::Store { values, .. }) => {
                self.contents[region].define(instruction, transfer);
                let is_global = is_global();
                for (part, &value) in values.iter().enumerate() {
                    if is_global {
                        self.used(case, instruction, value, "stores it to global memory");
                    } else if let Some(marks) = self.warps[warp].get(value) {
                        self.contents[region].mark(instruction, transfer, part, marks);
                    }
                }
            }
            Some(&Stmt::Atomic { dst, op, value, expected, .. }) => {
                self.atomic(case, instruction, transfer, (dst, op, [value, expected]));
            }
            Some(Stmt::Unit(call)) => self.unit_access(case.program, instruction, transfer, call),
            _ => {}
        }
    }

    pub fn meet(&mut self, case: &Case<'_>, meeting: &Meeting<'_>) {
        let (warp, present) = (&mut self.warps[meeting.warp], meeting.lanes & meeting.mask);
        if warp.is_empty() && present == u32::MAX {
            return;
        }
        let calls = meeting.calls.iter().filter_map(|&(pc, lanes)| {
            match case.program.steps[pc].stmt()? {
                &Stmt::Warp { dst, op, value, .. } => Some((pc, lanes, dst, op, value)),
                _ => None,
            }
        });
        let mut given = Marks::default();
        for (_, lanes, _, _, value) in calls.clone() {
            let marks = Marks::of(lanes & present, |lane| warp.at(value, lane));
            given.replace(lanes, marks);
        }
        for (pc, lanes, dst, op, _) in calls {
            let ty = case.scene.kernel.ty(dst);
            let combined = combine(op, ty, &given);
            // A caller that its mask omits is a finding already.
            let result = Marks::of(lanes & present, |lane| {
                let (source, thread) = (meeting.sources[lane].into(), meeting.warp * 32 + lane);
                match op {
                    WarpOp::Shuffle { .. } if present >> source & 1 == 0 => {
                        Undefined::new(ty.mask(), Origin { pc, thread, at: source })
                    }
                    WarpOp::Shuffle { .. } => given.at(source).within(ty.mask()),
                    _ => combined,
                }
            });
            warp.set(dst, lanes, result);
        }
    }
}

/// The undefined part of what a vote or a reduction gives to all lanes.
fn combine(op: WarpOp, ty: Scalar, given: &Marks) -> Undefined {
    lanes_of(given.lanes).fold(Undefined::default(), |all, lane| {
        let own = given.at(lane);
        all.or(&match op {
            WarpOp::Ballot => Undefined::new(1 << lane, own.origin()),
            WarpOp::Reduce(Binary::And | Binary::Or | Binary::Xor) => own,
            _ => own.spoil(ty),
        })
    })
}
