//! One thread's share of a launch.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gpu_codegen::native::frame::{self, Input, OVERHANG};

use super::frames::Frame;
use super::program::MachineCode;
use super::services::Raised;
use crate::backend::cpu::{Argument, Launch, Queue};
use crate::ir::Kernel;
use crate::launch::budget::cpu_time;

/// What the workers of one launch share.
pub(super) struct Run<'a> {
    pub program: &'a MachineCode,
    /// The kernel before it was optimised.
    pub written: &'a Kernel,
    pub launch: &'a Launch<'a>,
    pub queue: &'a Queue<'a>,
    /// For each of the program's counters.
    pub counts: Vec<AtomicU64>,
}

/// A block of a team polls as soon as it is resumed, and mostly not again before its next barrier. So
/// the clock, which is slow to read, starts only at the second poll.
#[derive(Clone, Copy)]
enum Turn {
    Resumed,
    Polled,
    /// With the thread's CPU time then.
    Started(Duration),
}

pub(super) struct Worker<'a> {
    pub run: &'a Run<'a>,
    pub frame: Frame<'a>,
    pub raised: Option<Raised>,
    /// A poll has ended the block.
    pub stopped: bool,
    /// For each depth of loops that may never end, the CPU time at the first poll inside.
    pub entered_at: Vec<Duration>,
    /// In a team, what the block had been charged when it was resumed.
    charged: Duration,
    turn: Turn,
    /// The first of its blocks that the queue does not know to have finished.
    unfinished: usize,
    /// The linear number of the first block in the row that is running.
    row: usize,
}

impl<'a> Worker<'a> {
    pub fn new(run: &'a Run<'a>, frame: Frame<'a>) -> Self {
        let Run { program, launch, .. } = *run;
        let sizes = launch.grid.to_array().into_iter().chain(launch.cluster.to_array());
        for (cell, size) in frame::GRID.into_iter().chain(frame::CLUSTER).zip(sizes) {
            frame.set(cell, size as u64);
        }
        frame.set(
            frame::DYNAMIC_SHARED,
            (frame.address() + program.needs.frame_bytes + OVERHANG) as u64,
        );
        frame.set(frame::DYNAMIC_BYTES, launch.dynamic_shared as u64);
        for (at, &input) in program.needs.inputs.iter().enumerate() {
            frame.set(frame::INPUTS + 8 * at, value(input, launch.arguments));
        }
        for &(param, offset) in &program.needs.arrays {
            for (at, word) in launch.arguments[param].words().enumerate() {
                frame.set(offset + 8 * at, word);
            }
        }
        for constants in &program.needs.constants {
            for (at, &[low, high]) in constants.words.as_chunks().0.iter().enumerate() {
                frame.set(constants.offset + 8 * at, u64::from(low) | u64::from(high) << 32);
            }
        }
        let (raised, stopped, entered_at, charged, unfinished, row) = Default::default();
        let turn = Turn::Started(Duration::ZERO);
        Self { run, frame, raised, stopped, entered_at, charged, turn, unfinished, row }
    }

    /// The time that counts against loops.
    pub fn clock(&mut self) -> Duration {
        match self.turn {
            Turn::Resumed => self.turn = Turn::Polled,
            Turn::Polled => self.turn = Turn::Started(cpu_time()),
            Turn::Started(start) => return self.charged + cpu_time() - start,
        }
        self.charged
    }

    /// The linear number of the block that is running.
    pub fn block(&self) -> usize {
        self.row + self.frame.get(frame::BLOCK_X) as usize
    }

    /// Gives whether all of them ran to their end. If not, this worker must run no more.
    pub fn run(&mut self, mut blocks: Range<usize>) -> bool {
        self.unfinished = blocks.start;
        while !blocks.is_empty() {
            blocks.start += self.aim(&blocks);
            if !self.enter() {
                return false;
            }
        }
        self.count_finished(blocks.end);
        true
    }

    /// Makes it a block of a team, which has yet to run.
    pub fn start(&mut self, block: usize) {
        self.unfinished = block;
        self.aim(&(block..block + 1));
        self.frame.set(frame::BLOCK_X, (block - self.row) as u64);
    }

    /// Runs a block of a team up to its next barrier or its end. Gives whether it got there.
    pub fn resume(&mut self, charged: Duration) -> bool {
        (self.charged, self.turn) = (charged, Turn::Resumed);
        self.enter()
    }

    /// Names as many of some blocks in the frame as lie in one row, and gives how many those are.
    fn aim(&mut self, blocks: &Range<usize>) -> usize {
        let grid = self.run.launch.grid;
        let first = grid.position(blocks.start);
        let count = blocks.len().min(grid.x - first.x);
        for (cell, at) in frame::FIRST_BLOCK.into_iter().zip(first.to_array()) {
            self.frame.set(cell, at as u64);
        }
        self.frame.set(frame::END_X, (first.x + count) as u64);
        self.row = blocks.start - first.x;
        count
    }

    fn enter(&mut self) -> bool {
        let run = self.run;
        run.program.executable.run(self);
        if let Some(Raised { fault, .. }) = self.raised.take() {
            run.queue.fail(self.block(), fault);
            return false;
        }
        !self.stopped
    }

    /// Tells the queue that this worker has got as far as the start of `block`.
    pub fn count_finished(&mut self, block: usize) {
        if block > self.unfinished {
            self.run.queue.count_finished(block - std::mem::replace(&mut self.unfinished, block));
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        for (counter, count) in self.run.program.needs.counters.iter().zip(&self.run.counts) {
            count.fetch_add(self.frame.get(counter.cell), Relaxed);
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
