//! Follows marks through loads, stores and atomics, up to global memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::BlockTracer;
use super::arithmetic::{Given, Lane};
use super::format::Format;
use super::marks::{Arguments, Maker, Mark, Sources};
use super::report::Arrival;
use crate::backend::interpreter::{Instruction, Transfer, lanes_of};
use crate::ir::{AtomicOp, Binary, Kernel, Operand, RANK_STRIDE, Reg, RegionId, Scalar, Space};
use crate::sync::lock;

/// The marks in the shared and local memory of a cluster, by region, owner and cell.
#[derive(Debug, Default)]
pub(super) struct MemoryMarks(FxHashMap<(RegionId, usize, usize), Mark>);

/// Some bytes of shared or local memory.
pub(super) struct Cells {
    region: RegionId,
    /// The rank of the block, or a number for the thread.
    owner: usize,
    bytes: Range<usize>,
    /// The bytes that share a mark: those of the region's scalars.
    size: usize,
}

impl Cells {
    /// `None` for any other memory.
    pub fn new(
        kernel: &Kernel,
        (rank, thread): (usize, usize),
        region: RegionId,
        (offset, len): (usize, usize),
    ) -> Option<Self> {
        let (owner, start) = match kernel.region(region).space {
            Space::Shared | Space::DynamicShared => (rank, offset),
            Space::Remote { .. } => (offset / RANK_STRIDE, offset % RANK_STRIDE),
            Space::Local => (rank << 32 | thread, offset),
            Space::Global { .. } | Space::Table(_) | Space::Parameter { .. } => return None,
        };
        let region = kernel.behind(region);
        let size = kernel.region(region).element.scalar_bytes();
        Some(Self { region, owner, bytes: start..start + len, size })
    }

    fn numbers(&self) -> Range<usize> {
        self.bytes.start / self.size..self.bytes.end.div_ceil(self.size)
    }
}

impl MemoryMarks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn read(&self, cells: &Cells) -> Mark {
        let mut mark = Mark::NONE;
        let found = cells.numbers().filter_map(|at| self.0.get(&(cells.region, cells.owner, at)));
        found.for_each(|other| mark.merge(other));
        mark
    }

    pub fn write(&mut self, cells: &Cells, mark: &Mark) {
        for at in cells.numbers() {
            let (key, mut mark) = ((cells.region, cells.owner, at), mark.clone());
            if let Some(rest) = self.0.get(&key).filter(|_| cells.bytes.len() < cells.size) {
                mark.merge(rest);
            }
            if mark.is_none() {
                self.0.remove(&key);
            } else {
                self.0.insert(key, mark);
            }
        }
    }
}

/// One lane's operands of an atomic.
pub(super) struct Update {
    by: Maker,
    value: u64,
    expected: u64,
    mark: Mark,
}

impl BlockTracer<'_, '_> {
    pub(super) fn cells(
        &self,
        thread: usize,
        region: RegionId,
        bytes: (usize, usize),
    ) -> Option<Cells> {
        Cells::new(&self.tracer.program.kernel, (self.rank, thread), region, bytes)
    }

    pub(super) fn load(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>, dsts: &[Reg]) {
        let (memory, size) = (lock(&self.memory), at.step.ty.bytes());
        for (part, &dst) in dsts.iter().enumerate() {
            let lanes = lanes_of(if memory.is_empty() { 0 } else { at.lanes });
            let marks = lanes.filter_map(|lane| {
                let bytes = (transfer.offsets[lane] as usize + part * size, size);
                Some((lane, memory.read(&self.cells(at.thread(lane), transfer.region, bytes)?)))
            });
            let marks = marks.collect();
            self.warps[at.warp].set(dst, at.lanes, marks);
        }
    }

    pub(super) fn store(&mut self, at: &Instruction<'_>, to: &Transfer<'_>, values: &[Operand]) {
        let (tracer, mut memory) = (self.tracer, lock(&self.memory));
        let kernel = &*tracer.program.kernel;
        let is_global = matches!(kernel.region(to.region).space, Space::Global { .. });
        for (part, &value) in values.iter().enumerate() {
            let value = Given::new(kernel, at, &self.warps[at.warp], value);
            if !value.may_be_marked() && (is_global || memory.is_empty()) {
                continue;
            }
            for index in lanes_of(at.lanes) {
                let lane = Lane::new(kernel, &mut self.visits, self.block, at, index);
                let size = value.ty.bytes();
                let offset = to.offsets[index] as usize + part * size;
                let owner = (self.rank, lane.maker.thread);
                if let Some(cells) = Cells::new(kernel, owner, to.region, (offset, size)) {
                    memory.write(&cells, &lane.mark(&value));
                    continue;
                }
                let (region, bits) = (to.region, value.value.at(index));
                let arrival = Arrival { by: lane.maker, region, offset, ty: value.ty, bits };
                tracer.judge(&mut self.log, &arrival, &|class| lane.source(&value, class));
            }
        }
    }

    pub(super) fn begin_atomic(&mut self, at: &Instruction<'_>, value: Operand, expected: Operand) {
        let kernel = &*self.tracer.program.kernel;
        let value = Given::new(kernel, at, &self.warps[at.warp], value);
        self.updates.clear();
        for lane in lanes_of(at.lanes) {
            let thread = Lane::new(kernel, &mut self.visits, self.block, at, lane);
            let (by, mark) = (thread.maker, thread.mark(&value));
            let (value, expected) = (value.value.at(lane), at.value(expected).at(lane));
            self.updates.push(Update { by, value, expected, mark });
        }
    }

    pub(super) fn end_atomic(
        &mut self,
        at: &Instruction<'_>,
        to: &Transfer<'_>,
        dst: Reg,
        op: AtomicOp,
    ) {
        let (ty, mut memory) = (self.tracer.program.kernel.ty(dst), lock(&self.memory));
        let mut results = Vec::new();
        for (lane, update) in lanes_of(at.lanes).zip(&self.updates) {
            let by = update.by;
            let (offset, old) = (to.offsets[lane] as usize, at.value(dst.into()).at(lane));
            let cells = self.cells(by.thread, to.region, (offset, ty.bytes()));
            let old_mark = cells.as_ref().map_or(Mark::NONE, |cells| memory.read(cells));
            if to.stored >> lane & 1 == 1 {
                let bits = op.apply(ty, old, update.value, update.expected);
                let operands = [(old, &old_mark), (update.value, &update.mark)];
                let mark = updated(by, (op, ty), operands, bits);
                match &cells {
                    Some(cells) => memory.write(cells, &mark),
                    None if mark.is_none() => {}
                    None => {
                        let arrival = Arrival { by, region: to.region, offset, ty, bits };
                        self.tracer.judge(&mut self.log, &arrival, &|class| mark.source(class));
                    }
                }
            }
            results.push((lane, old_mark));
        }
        self.warps[at.warp].set(dst, at.lanes, results);
    }
}

/// The mark of the bits that an atomic leaves. Its operands are the old value and the given one.
fn updated(
    maker: Maker,
    (op, ty): (AtomicOp, Scalar),
    operands: [(u64, &Mark); 2],
    new: u64,
) -> Mark {
    let format = match op {
        AtomicOp::Update(Binary::AddF16) => Some(Format::F16),
        AtomicOp::Update(Binary::AddBf16) => Some(Format::Bf16),
        AtomicOp::Update(_) => Format::of(ty),
        _ => None,
    };
    let mut mark = Mark::NONE;
    let Some(format) = format else {
        let kept = operands.into_iter().rev().find(|&(bits, _)| bits == new);
        return kept.map_or(mark, |(_, mark)| mark.clone());
    };
    for shift in (0..ty.bits()).step_by(8 * format.bytes()) {
        let Some(class) = format.class(new >> shift) else { continue };
        let (mut sources, mut arguments) = (Sources::default(), Arguments::new());
        for (bits, mark) in operands {
            arguments.push((format, bits >> shift));
            if let Some(class) = format.class(bits >> shift) {
                sources.add(class, mark.source(class));
            }
        }
        mark.merge(&Mark::of(class, sources.explain(class, maker, &arguments)));
    }
    mark
}
