//! Values that nothing wrote.
//!
//! Loading one is harmless: kernels often load a whole tile and use a part. So the value is
//! marked, the mark follows it through arithmetic, shuffles and the block's own memory, and the
//! finding comes when it decides what a thread does, or reaches global memory.

mod marks;
mod memory;
mod report;
mod units;

use marks::{Marks, Origin, WarpMarks};
use memory::Contents;
use report::report;

use super::case::Case;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Action, Instruction, Meeting, Transfer, lanes_of, lanes_where};
use crate::ir::{AtomicOp, Binary, Kernel, Op, Operand, RANK_STRIDE, Reg, Space, Stmt, WarpOp};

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

    #[inline]
    pub fn execute(&mut self, case: &mut Case<'_>, instruction: &Instruction<'_>) {
        if !self.warps[instruction.warp].is_empty() {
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
            Stmt::Assign { dst, ref op } => self.assign(instruction, dst, op),
            Stmt::Bounds { .. } => stmt.operands(|&operand| used(operand, "uses it as an index")),
            Stmt::Print { .. } => stmt.operands(|&operand| used(operand, "prints it")),
            Stmt::Barrier { vote: Some((dst, _, predicate)), .. } => {
                used(predicate, "votes with it");
                self.warps[instruction.warp].set(dst, instruction.lanes, None);
            }
            Stmt::Unit(ref call) => self.unit(case, instruction, call),
            Stmt::Warp { dst, op: WarpOp::ActiveMask, .. } => {
                self.warps[instruction.warp].set(dst, instruction.lanes, None);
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

    fn assign(&mut self, instruction: &Instruction<'_>, dst: Reg, op: &Op) {
        let (warp, lanes) = (&mut self.warps[instruction.warp], instruction.lanes);
        let mut result: Option<Marks> = None;
        let mut take = |operand, matters: &dyn Fn() -> u32| {
            if let Some(marks) = warp.get(operand) {
                result.get_or_insert_default().take_from(marks, lanes & matters());
            }
        };
        match *op {
            Op::Select(cond, a, b) => {
                take(a, &|| instruction.value(cond).truth());
                take(b, &|| !instruction.value(cond).truth());
                take(cond, &|| lanes);
            }
            // A defined operand can settle the result by itself.
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let settling = if op == Binary::And { 0 } else { instruction.step.ty.mask() };
                for (one, other) in [(a, b), (b, a)] {
                    let open =
                        || lanes_where(lanes, |lane| instruction.value(other).at(lane) != settling);
                    take(one, &|| open() | warp.get(other).map_or(0, |marks| marks.lanes));
                }
            }
            _ => op.operands(|&operand| take(operand, &|| lanes)),
        }
        warp.set(dst, lanes, result.as_ref());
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
            warp.set(reg, instruction.lanes, None);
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
                    let marks =
                        (!defined).then(|| self.contents[region].load(instruction, transfer, part));
                    self.warps[warp].set(dst, lanes, marks.as_ref());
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
                let contents = &mut self.contents[region];
                let old = (!contents.is_defined(lanes, transfer))
                    .then(|| contents.load(instruction, transfer, 0));
                let mut new =
                    old.clone().filter(|_| !matches!(op, AtomicOp::Store | AtomicOp::Exchange));
                for marks in [value, expected]
                    .into_iter()
                    .filter_map(|operand| self.warps[warp].get(operand))
                {
                    new.get_or_insert_default().take_from(marks, lanes);
                }
                if op != AtomicOp::Load {
                    contents.define(instruction, transfer);
                    match new {
                        Some(new) if is_global() => {
                            report(case, instruction, &new, "updates global memory with it")
                        }
                        Some(new) => contents.mark(instruction, transfer, 0, &new),
                        None => {}
                    }
                }
                self.warps[warp].set(dst, lanes, old.as_ref());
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
            warp.get(value).into_iter().for_each(|marks| given.take_from(marks, lanes & present));
        }
        for (pc, lanes, dst, op, _) in calls {
            let mut result = Marks::default();
            // A caller that its mask omits is a finding already.
            for lane in lanes_of(lanes & present) {
                let source = match op {
                    WarpOp::Shuffle { .. } => usize::from(meeting.sources[lane]),
                    _ => lanes_of(given.lanes).next().unwrap_or(lane),
                };
                if present >> source & 1 == 0 {
                    result.mark(lane, Origin { pc, thread: meeting.warp * 32 + lane, at: source });
                } else if let Some(origin) = given.origin(source) {
                    result.mark(lane, origin);
                }
            }
            warp.set(dst, lanes, Some(&result));
        }
    }
}
