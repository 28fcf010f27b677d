//! Undefined values in tiles and copies. A tile that hangs over the edge of a matrix spoils only
//! the sums that its undefined part goes into.

use super::Tracker;
use super::marks::{Marks, Origin};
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
                call.dsts.iter().for_each(|&dst| self.warps[at.warp].set(dst, at.lanes, None));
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
                let mut marks = warp.get(sum).cloned().unwrap_or_default();
                for lane in 0..32 {
                    let (row, column) = matrix::position_of(lane, element);
                    rows[row].or(columns[column]).into_iter().for_each(|it| marks.mark(lane, it));
                }
                marks
            });
        for (&dst, marks) in call.dsts.iter().zip(sums.collect::<Vec<_>>()) {
            warp.set(dst, u32::MAX, Some(&marks));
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
                    let mut marks = Marks::default();
                    for (lane, half) in (0..32).flat_map(|lane| [(lane, 0), (lane, 1)]) {
                        let (reader, offset) = matrix::tile_source(transposed, lane, word, half);
                        let start = transfer.offsets[reader] as usize + offset;
                        let origin = self.contents[region].origin(
                            at.pc,
                            at.thread(reader),
                            start..start + 2,
                        );
                        origin.into_iter().for_each(|origin| marks.mark(lane, origin));
                    }
                    self.warps[at.warp].set(dst, at.lanes, Some(&marks));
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
        if self.contents[from].origin(pc, thread, offset..offset + to.width).is_none() {
            return;
        }
        for byte in 0..to.width {
            if let Some(origin) =
                self.contents[from].origin(pc, thread, offset + byte..offset + byte + 1)
            {
                self.contents[to.region.index()].mark_byte(
                    thread,
                    to.offsets[lane] as usize + byte,
                    origin,
                );
            }
        }
    }
}
