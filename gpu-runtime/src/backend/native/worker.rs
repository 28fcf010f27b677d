//! One thread's share of a launch.

use std::ops::Range;
use std::time::Duration;

use super::frame::{self, ALIGN, Frame, Input, OVERHANG};
use super::program::MachineCode;
use super::services::Raised;
use crate::backend::cpu::memory::Words;
use crate::backend::cpu::{Argument, Launch, Queue};

pub(super) struct Worker<'a> {
    pub program: &'a MachineCode,
    pub launch: &'a Launch<'a>,
    pub queue: &'a Queue<'a>,
    pub frame: Frame<'a>,
    pub raised: Option<Raised>,
    /// A poll has ended the block.
    pub stopped: bool,
    /// For each depth of loops that may never end, the CPU time at the first poll inside.
    pub entered_at: Vec<Duration>,
    /// The first of its blocks that the queue does not know to have finished.
    unfinished: usize,
    /// The linear number of the first block in the row that is running.
    row: usize,
}

/// Zeroed storage for a frame, or `None` if the host lacks the memory.
pub(super) fn storage(program: &MachineCode, launch: &Launch<'_>) -> Option<Words> {
    let bytes = launch.dynamic_shared.checked_add(program.frame_bytes + 2 * OVERHANG + ALIGN)?;
    Words::zeroed(bytes.div_ceil(8))
}

impl<'a> Worker<'a> {
    pub fn new(
        program: &'a MachineCode,
        launch: &'a Launch<'a>,
        queue: &'a Queue<'a>,
        storage: &'a Words,
    ) -> Self {
        let frame = Frame(&storage[storage.as_ptr().addr().wrapping_neg() % ALIGN / 8..]);
        for (cell, extent) in frame::GRID.into_iter().zip(launch.grid.to_array()) {
            frame.set(cell, extent as u64);
        }
        let dynamic = frame.0.as_ptr().expose_provenance() + program.frame_bytes + OVERHANG;
        frame.set(frame::DYNAMIC_SHARED, dynamic as u64);
        frame.set(frame::DYNAMIC_BYTES, launch.dynamic_shared as u64);
        for (at, &input) in program.inputs.iter().enumerate() {
            frame.set(frame::INPUTS + 8 * at, value(input, launch.arguments));
        }
        for &(param, offset) in &program.arrays {
            for (at, word) in launch.arguments[param].words().enumerate() {
                frame.set(offset + 8 * at, word);
            }
        }
        for (at, pair) in program.constants.words.chunks_exact(2).enumerate() {
            frame.set(
                program.constants.offset + 8 * at,
                u64::from(pair[0]) | u64::from(pair[1]) << 32,
            );
        }
        Self {
            program,
            launch,
            queue,
            frame,
            raised: None,
            stopped: false,
            entered_at: Vec::new(),
            unfinished: 0,
            row: 0,
        }
    }

    /// The linear number of the block that is running.
    pub fn block(&self) -> usize {
        self.row + self.frame.get(frame::BLOCK_X) as usize
    }

    /// Gives whether all of them ran to their end. If not, this worker must run no more.
    pub fn run(&mut self, mut blocks: Range<usize>) -> bool {
        let (grid, program) = (self.launch.grid, self.program);
        self.unfinished = blocks.start;
        while !blocks.is_empty() {
            let first = grid.position(blocks.start);
            let count = blocks.len().min(grid.x - first.x);
            for (cell, at) in frame::FIRST_BLOCK.into_iter().zip(first.to_array()) {
                self.frame.set(cell, at as u64);
            }
            self.frame.set(frame::END_X, (first.x + count) as u64);
            self.row = blocks.start - first.x;
            program.executable.run(self);
            if let Some(Raised { fault, .. }) = self.raised.take() {
                self.queue.fail(self.block(), fault);
                return false;
            }
            if self.stopped {
                return false;
            }
            blocks.start += count;
        }
        self.count_finished(blocks.end);
        true
    }

    /// Tells the queue that this worker has got as far as the start of `block`.
    pub fn count_finished(&mut self, block: usize) {
        if block > self.unfinished {
            self.queue.count_finished(block - std::mem::replace(&mut self.unfinished, block));
        }
    }
}

fn value(input: Input, arguments: &[Argument]) -> u64 {
    let (Input::Scalar(param, ..)
    | Input::Start(param)
    | Input::Len(param)
    | Input::Present(param)) = input;
    match (input, &arguments[param]) {
        (Input::Scalar(_, offset, ty), Argument::Value(bytes)) => {
            let mut bits = [0; 8];
            bits[..ty.bytes()].copy_from_slice(&bytes[offset..offset + ty.bytes()]);
            let bits = u64::from_le_bytes(bits);
            if ty == crate::ir::Scalar::Bool { (bits != 0).into() } else { ty.integer(bits) as u64 }
        }
        (Input::Start(_), Argument::Buffer(Some(window))) => {
            (window.memory.as_ptr().expose_provenance() + window.offset) as u64
        }
        (Input::Len(_), Argument::Buffer(Some(window))) => window.len as u64,
        (Input::Present(_), Argument::Buffer(Some(_))) => 1,
        _ => 0,
    }
}
