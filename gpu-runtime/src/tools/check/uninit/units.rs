//! Undefined values in tiles and copies. A tile that hangs over the edge of a matrix spoils only
//! the sums that its undefined part goes into.

use super::Tracker;
use super::bits::{Origin, Undefined};
use super::marks::Marks;
use crate::backend::interpreter::{Instruction, Program, Source, Transfer, lanes_of};
use crate::ir::{Operand, Stmt, UnitCall, UnitOp, matrix};
use crate::tools::check::case::Case;

impl Tracker<'_> {
    /// Sees an instruction before it runs.
    pub(super) fn unit(&mut self, case: &mut Case<'_>, at: &Instruction<'_>, call: &UnitCall) {
        match call.op {
            // The warp has yet to gather.
            op if op.needs_whole_warp() && at.lanes != u32::MAX => {}
            UnitOp::Multiply { sparse, .. } => self.multiply(at.warp, call, sparse),
            _ => {
                call.values.iter().for_each(|&value| self.used(case, at, value, "depends on it"));
                call.dsts.iter().for_each(|&dst| self.warps[at.warp].define(dst, at.lanes));
            }
        }
    }

    fn multiply(&mut self, warp: usize, call: &UnitCall, sparse: bool) {
        let warp = &mut self.warps[warp];
        let lines = |words: &[Operand]| {
            let mut lines: [Option<Origin>; 16] = [None; 16];
            for (word, marks) in
                words.iter().enumerate().filter_map(|(at, &it)| Some((at, warp.get(it)?)))
            {
                for lane in lanes_of(marks.lanes) {
                    lines[matrix::line_of(lane, word)] = marks.origin(lane);
                }
            }
            lines
        };
        let (rows, columns) =
            (lines(&call.values[..4]), lines(&call.values[4..if sparse { 12 } else { 8 }]));
        let sums =
            call.values[call.values.len() - 8..].iter().enumerate().map(|(element, &sum)| {
                Marks::of(u32::MAX, |lane| {
                    let (row, column) = matrix::position_of(lane, element);
                    let origin = rows[row].or(columns[column]);
                    let origin = origin.or_else(|| warp.get(sum)?.origin(lane));
                    origin.map(|it| Undefined::new(u32::MAX.into(), it)).unwrap_or_default()
                })
            });
        for (&dst, marks) in call.dsts.iter().zip(sums.collect::<Vec<_>>()) {
            warp.set(dst, u32::MAX, marks);
        }
    }

    pub(super) fn unit_access(
        &mut self,
        program: &Program,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
        call: &UnitCall,
    ) {
        let region = transfer.region.index();
        match call.op {
            UnitOp::LoadTile { transposed }
                if !self.contents[region].is_defined(at.lanes, transfer) =>
            {
                for (word, &dst) in call.dsts.iter().enumerate() {
                    let half = |lane, half| {
                        let (reader, offset) = matrix::tile_source(transposed, lane, word, half);
                        let start = transfer.offsets[reader] as usize + offset;
                        self.contents[region].read(at.pc, at.thread(reader), start..start + 2)
                    };
                    let marks = Marks::of(u32::MAX, |lane| {
                        let (mut word, high) = (half(lane, 0), half(lane, 1));
                        word.add(high.bits << 16, high.origin());
                        word
                    });
                    self.warps[at.warp].set(dst, at.lanes, marks);
                }
            }
            UnitOp::Copy { .. } => {
                self.contents[region].define(at, transfer);
                lanes_of(at.lanes).for_each(|lane| self.copy(program, at, lane, transfer, call));
            }
            _ => {}
        }
    }

    fn copy(
        &mut self,
        program: &Program,
        at: &Instruction<'_>,
        lane: usize,
        to: &Transfer<'_>,
        call: &UnitCall,
    ) {
        let Source { pc, offset } = Source::of(call, |operand| at.value(operand).at(lane));
        let Some(read) = program.steps[pc].stmt().and_then(Stmt::access) else { return };
        let (from, thread) = (read.address.region.index(), at.thread(lane));
        for byte in (0..to.width).step_by(8) {
            let range = offset + byte..offset + to.width.min(byte + 8);
            let undefined = self.contents[from].read(pc, thread, range);
            let start = to.offsets[lane] as usize + byte;
            self.contents[to.region.index()].mark_scalar(thread, start, &undefined);
        }
    }
}
