//! Follows marks through tensor cores and copies.

use super::BlockTracer;
use super::arithmetic::{Given, Lane};
use super::format::Format;
use super::marks::{Arguments, Mark, Sources};
use crate::backend::cpu::product;
use crate::backend::interpreter::{Instruction, Lanes, Transfer, lanes_of};
use crate::ir::{MatrixFormat, UnitCall, UnitOp, matrix};
use crate::sync::lock;

impl BlockTracer<'_, '_> {
    /// Sees an instruction before it runs.
    pub(super) fn unit(&mut self, at: &Instruction<'_>, call: &UnitCall) {
        // A warp that has yet to gather will come here again.
        if let UnitOp::Multiply { format, sparse } = call.op
            && at.lanes == u32::MAX
        {
            self.multiply(at, call, format, sparse);
        }
    }

    fn multiply(
        &mut self,
        at: &Instruction<'_>,
        call: &UnitCall,
        format: MatrixFormat,
        sparse: bool,
    ) {
        let (kernel, warp) = (&*self.tracer.program.kernel, &self.warps[at.warp]);
        let (Some(factor), Some(sum)) =
            (Format::of_factor(format), Format::of(kernel.ty(call.dsts[0])))
        else {
            return;
        };
        let given: Vec<_> =
            call.values.iter().map(|&it| Given::new(kernel, at, warp, it)).collect();
        let bits: Vec<Lanes> = given.iter().map(|it| *it.value.spread(&mut [0; 32])).collect();
        let results = product::multiply(format, sparse, &bits);

        // What the 16 rows of `A` hold, and the 16 columns of `B`.
        let mut lines: [[Sources; 16]; 2] = Default::default();
        for (word, operand) in given[..if sparse { 12 } else { 8 }].iter().enumerate() {
            for index in 0..32 {
                let lane = Lane::new(kernel, &mut self.visits, self.block, at, index);
                let line = &mut lines[usize::from(word >= 4)][matrix::line_of(index, word)];
                let floats = match factor {
                    // The two halves of a number are two words apart.
                    Format::F64 => bits[word & !2][index] | bits[word | 2][index] << 32,
                    _ => bits[word][index],
                };
                for shift in (0..32).step_by(8 * factor.bytes()) {
                    if let Some(class) = factor.class(floats >> shift) {
                        line.add(class, lane.source(operand, class));
                    }
                }
            }
        }

        let mut marks = vec![Vec::new(); results.len()];
        for (element, old) in given[given.len() - 8..].iter().enumerate() {
            for (index, &result) in results[element].iter().enumerate() {
                let Some(class) = sum.class(result) else { continue };
                let lane = Lane::new(kernel, &mut self.visits, self.block, at, index);
                let (row, column) = matrix::position_of(index, element);
                let mut sources = lines[0][row].clone();
                sources.merge(&lines[1][column]);
                if let Some(class) = sum.class(old.value.at(index)) {
                    sources.add(class, lane.source(old, class));
                }
                let source = sources.explain(class, lane.maker, &Arguments::new());
                marks[element].push((index, Mark::of(class, source)));
            }
        }
        for (&dst, marks) in call.dsts.iter().zip(marks) {
            self.warps[at.warp].set(dst, at.lanes, marks);
        }
    }

    pub(super) fn unit_access(
        &mut self,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
        call: &UnitCall,
    ) {
        let mut memory = lock(&self.memory);
        match call.op {
            UnitOp::LoadTile { transposed } => {
                for (word, &dst) in call.dsts.iter().enumerate() {
                    let lanes = lanes_of(if memory.is_empty() { 0 } else { at.lanes });
                    let marks = lanes.map(|lane| {
                        let mut mark = Mark::NONE;
                        for half in 0..2 {
                            let (reader, skip) = matrix::tile_source(transposed, lane, word, half);
                            let bytes = (transfer.offsets[reader] as usize + skip, 2);
                            if let Some(cells) = self.cells(0, transfer.region, bytes) {
                                mark.merge(&memory.read(&cells));
                            }
                        }
                        (lane, mark)
                    });
                    let marks = marks.collect();
                    self.warps[at.warp].set(dst, at.lanes, marks);
                }
            }
            // It brings input from global memory.
            UnitOp::Copy { .. } if !memory.is_empty() => {
                for range in transfer.ranges(at.lanes) {
                    if let Some(cells) = self.cells(0, transfer.region, (range.start, range.len()))
                    {
                        memory.write(&cells, &Mark::NONE);
                    }
                }
            }
            _ => {}
        }
    }
}
