//! NaNs and infinities that a kernel makes, and that reach global memory.
//!
//! Making one is harmless: masks and maxima start from `-inf`. So the value gets a mark with its
//! origin. The mark follows it through arithmetic, shuffles, tensor cores and the block's own memory,
//! and the finding comes when it is stored in a buffer. A value without a mark came with the input.
//!
//! The IR holds floats of 8 and 16 bits in integers, and the library takes floats apart. So marks
//! also follow integers. There they are only a suspicion, which counts once the bits are seen as a
//! float again that is not finite.

mod arithmetic;
mod format;
mod marks;
mod memory;
mod report;
mod units;

use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use self::arithmetic::Visit;
use self::marks::WarpMarks;
use self::memory::{MemoryMarks, Update};
use super::log::Log;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Action, Instruction, Meeting, Observer, Program, Transfer, Watcher, lanes_of,
};
use crate::error::{Error, ErrorKind};
use crate::ir::{SiteId, Stmt, WarpOp};
use crate::launch::Scene;
use crate::sync::{lock, unpoisoned};

pub(crate) struct NanTracer<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    reports_infinities: bool,
    /// For each register, the site of the last step that assigns it.
    assigned_at: Vec<Option<SiteId>>,
    /// By the number of each cluster that is running.
    clusters: Mutex<FxHashMap<usize, Weak<Mutex<MemoryMarks>>>>,
    log: Mutex<Log>,
}

struct BlockTracer<'t, 'a> {
    tracer: &'t NanTracer<'a>,
    block: usize,
    rank: usize,
    warps: Vec<WarpMarks>,
    /// For each thread.
    visits: Vec<Visit>,
    /// The blocks of a cluster share it.
    memory: Arc<Mutex<MemoryMarks>>,
    /// The operand of the atomic that is under way, whose result may replace it.
    updates: Vec<Update>,
    log: Log,
}

impl<'a> NanTracer<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, reports_infinities: bool) -> Self {
        let mut assigned_at = vec![None; program.kernel.regs.len()];
        for step in &program.steps {
            step.writes().for_each(|reg| assigned_at[reg.index()] = Some(step.site));
        }
        let (clusters, log) = Default::default();
        Self { program, launch, reports_infinities, assigned_at, clusters, log }
    }

    fn scene(&self) -> Scene<'a> {
        Scene { kernel: &self.program.kernel, grid: self.launch.grid, block: self.launch.block }
    }

    /// Adds its findings after those that the launch has.
    pub fn finish(self, result: Result<(), Error>) -> Result<(), Error> {
        use ErrorKind::{DataRace, NotFinite, Overflow, UninitializedRead};
        let scene = self.scene();
        let mut findings = result.err().map(|error| error.findings().to_vec()).unwrap_or_default();
        // The log leaves out the blocks above a fault, but these findings stop no block.
        let mut faults = findings.clone();
        faults.retain(|it| !matches!(it.kind(), DataRace | Overflow | UninitializedRead));
        let stop = Error::of(faults).map_or(Ok(()), Err);
        if let Err(all) = unpoisoned(self.log.into_inner()).conclude(scene, stop) {
            findings.extend(all.findings().iter().filter(|it| it.kind() == NotFinite).cloned());
        }
        Error::of(findings).map_or(Ok(()), Err)
    }

    fn memory_of(&self, cluster: usize) -> Arc<Mutex<MemoryMarks>> {
        if self.launch.cluster.count() == 1 {
            return Arc::default();
        }
        let mut clusters = lock(&self.clusters);
        clusters.retain(|_, memory| memory.strong_count() > 0);
        let memory = clusters.get(&cluster).and_then(Weak::upgrade).unwrap_or_default();
        clusters.insert(cluster, Arc::downgrade(&memory));
        memory
    }
}

impl Observer for NanTracer<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        let warps = self.launch.block.count().div_ceil(32);
        Box::new(BlockTracer {
            tracer: self,
            block: 0,
            rank: 0,
            warps: vec![WarpMarks::default(); warps],
            visits: vec![Visit::default(); 32 * warps],
            memory: Arc::default(),
            updates: Vec::new(),
            log: Log::default(),
        })
    }
}

impl Watcher for BlockTracer<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        let (cluster, rank) = self.tracer.launch.cluster_of(block);
        (self.block, self.rank) = (block, rank);
        self.warps.fill(WarpMarks::default());
        self.visits.fill(Visit::default());
        self.memory = self.tracer.memory_of(cluster);
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        match at.step.action {
            Action::Do(Stmt::Assign { dst, ref op }) => self.assign(at, dst, op),
            Action::Do(Stmt::Atomic { value, expected, .. }) => {
                self.begin_atomic(at, value, expected);
            }
            Action::Do(Stmt::Unit(ref call)) => self.unit(at, call),
            Action::Repeat(_) => {
                lanes_of(at.lanes).for_each(|lane| self.visits[at.thread(lane)].end());
            }
            _ => {}
        }
    }

    fn access(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        match at.step.stmt() {
            Some(Stmt::Load { dsts, .. }) => self.load(at, transfer, dsts),
            Some(Stmt::Store { values, .. }) => self.store(at, transfer, values),
            Some(&Stmt::Atomic { dst, op, .. }) => self.end_atomic(at, transfer, dst, op),
            Some(Stmt::Unit(call)) => self.unit_access(at, transfer, call),
            _ => {}
        }
    }

    fn meet(&mut self, meeting: &Meeting<'_>) {
        let (steps, warp) = (&self.tracer.program.steps, &mut self.warps[meeting.warp]);
        let calls = meeting.calls.iter().filter_map(|&(pc, lanes)| match *steps[pc].stmt()? {
            Stmt::Warp { dst, op, value, .. } => Some((lanes, dst, op, value)),
            _ => None,
        });
        let mut results = Vec::new();
        for (lanes, dst, op, _) in calls.clone() {
            let shuffled = lanes_of(lanes).filter(|_| matches!(op, WarpOp::Shuffle { .. }));
            let marks = shuffled.filter_map(|lane| {
                let source = usize::from(meeting.sources[lane]);
                let (.., value) = calls.clone().find(|(lanes, ..)| lanes >> source & 1 == 1)?;
                Some((lane, warp.get(value)?[source].clone()))
            });
            results.push((dst, lanes, marks.collect::<Vec<_>>()));
        }
        for (dst, lanes, marks) in results {
            warp.set(dst, lanes, marks);
        }
    }
}

impl Drop for BlockTracer<'_, '_> {
    fn drop(&mut self) {
        lock(&self.tracer.log).absorb(std::mem::take(&mut self.log));
    }
}
