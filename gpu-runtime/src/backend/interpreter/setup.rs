//! What all blocks of a launch have in common.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::Schedule;
use super::account::Suspects;
use super::director::{Choices, Director, Plan};
use super::lanes::{Lanes, Value};
use super::program::Program;
use crate::backend::cpu::memory::Cells;
use crate::backend::cpu::{Argument, Launch, Queue};
use crate::error::Error;
use crate::ir::{Builtin, Kernel, Space};
use crate::launch::Scene;
use crate::sync::{lock, unpoisoned};

pub(super) struct Setup<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch<'a>,
    /// Its seed only shuffles.
    pub schedule: Schedule,
    director: Option<Mutex<Director>>,
    pub queue: Queue<'a>,
    /// For each region.
    pub homes: Vec<Home<'a>>,
    /// The values that the private slots start with.
    pub initial: Vec<u64>,
    /// A block's own memory holds its shared bytes, and then the locals of each thread.
    pub own_bytes: usize,
    /// For each loop, whether it may go round until another thread does something.
    pub waits: Vec<bool>,
    /// For each loop, whether lanes in it let others run: it waits, or a warp has been stuck in it.
    pub yielding: Vec<AtomicBool>,
    /// Only once the launch has run for a while on the default limit.
    pub suspects: OnceLock<Suspects>,
    /// For each warp, the three parts of `threadIdx`.
    thread_indices: Vec<[Lanes; 3]>,
}

/// Where the bytes of a region are.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    Global {
        cells: Cells<'a>,
        start: usize,
    },
    /// In the block's own memory. `stride` is from one thread to the next: 0 for shared memory.
    Own {
        start: usize,
        stride: usize,
    },
    /// In the own memory of each block of the cluster.
    Remote {
        start: usize,
    },
    /// Also stands for an absent slice, which has no bytes.
    Table(&'a [u8]),
}

static LANE_IDS: Lanes = {
    let mut ids = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        ids[lane] = lane as u64;
        lane += 1;
    }
    ids
};

impl<'a> Setup<'a> {
    pub fn new(
        program: &'a Program,
        launch: &'a Launch<'a>,
        schedule: Schedule,
        plan: Option<Plan>,
    ) -> Self {
        let kernel = &*program.kernel;
        let round = |bytes: usize| bytes.checked_next_multiple_of(16).unwrap_or(usize::MAX);
        let (shared, static_bytes) = kernel.layout(&Space::Shared);
        let (local, local_bytes) = kernel.layout(&Space::Local);
        let (dynamic, stride) = (round(static_bytes), round(local_bytes));
        let locals = round(dynamic.saturating_add(launch.dynamic_shared));
        let shared_start = |index: usize| match kernel.regions[index].space {
            Space::DynamicShared => dynamic,
            _ => shared[index],
        };
        let homes = kernel.regions.iter().enumerate().map(|(index, region)| match &region.space {
            Space::Global { param, .. } => match &launch.arguments[*param] {
                Argument::Buffer(Some(window)) => {
                    Home::Global { cells: window.memory.cells(), start: window.offset }
                }
                _ => Home::Table(&[]),
            },
            Space::Shared | Space::DynamicShared => {
                Home::Own { start: shared_start(index), stride: 0 }
            }
            Space::Remote { of, .. } => Home::Remote { start: shared_start(of.index()) },
            Space::Local => Home::Own { start: locals.saturating_add(local[index]), stride },
            Space::Table(bytes) => Home::Table(bytes),
            Space::Parameter { param } => Home::Table(launch.arguments[*param].bytes()),
        });
        let threads = launch.block.count();
        let mut thread_indices = vec![[[0; 32]; 3]; threads.div_ceil(32)];
        for thread in 0..threads {
            let position = launch.block.position(thread).to_array();
            for (lanes, index) in thread_indices[thread / 32].iter_mut().zip(position) {
                lanes[thread % 32] = index as u64;
            }
        }
        let (values, mut initial) = (launch.values(kernel), vec![0; program.slots.private]);
        for &(reg, bits) in &values.params {
            initial[program.slots.of[reg.index()] as usize] = bits;
        }
        let waiting = program.polls.waiting(kernel, &values);
        let waits = Vec::from_iter(program.loops.iter().map(|it| waiting.contains(&it.label)));
        Self {
            program,
            kernel,
            launch,
            schedule,
            director: plan.map(|plan| {
                Director::new(plan, schedule.independent_threads, program.steering().sees_lanes)
                    .into()
            }),
            queue: Queue::new(kernel, launch),
            homes: homes.collect(),
            initial,
            own_bytes: locals.saturating_add(stride.saturating_mul(threads)),
            yielding: waits.iter().map(|&waits| waits.into()).collect(),
            waits,
            suspects: OnceLock::new(),
            thread_indices,
        }
    }

    /// Whether the run follows a plan.
    #[inline]
    pub fn is_directed(&self) -> bool {
        self.director.is_some()
    }

    pub fn director(&self) -> Option<MutexGuard<'_, Director>> {
        self.director.as_ref().map(lock)
    }

    /// The launch's result, once every worker has returned.
    pub fn finish(self) -> (Result<(), Error>, Choices) {
        match self.director.map(|director| unpoisoned(director.into_inner())) {
            Some(director) => (self.queue.finish_alone(), director.into_choices()),
            None => (self.queue.finish(), Choices::default()),
        }
    }

    pub fn scene(&self) -> Scene<'a> {
        Scene { kernel: self.kernel, grid: self.launch.grid, block: self.launch.block }
    }

    pub fn warps(&self) -> usize {
        self.thread_indices.len()
    }

    /// For a warp of the block at `position`.
    pub fn builtin(&self, builtin: Builtin, position: [usize; 3], warp: usize) -> Value<'_> {
        let Launch { grid, block, cluster, dynamic_shared, .. } = *self.launch;
        Value::Same(match builtin {
            Builtin::ThreadIdx(axis) => {
                let lanes = &self.thread_indices[warp][axis as usize];
                let one_row = block.x.is_multiple_of(32) || block.x == block.count();
                return if one_row && axis as usize > 0 {
                    Value::Same(lanes[0])
                } else {
                    Value::Each(lanes)
                };
            }
            Builtin::LaneId => return Value::Each(&LANE_IDS),
            Builtin::BlockIdx(axis) => position[axis as usize],
            Builtin::ClusterDim(axis) => cluster.to_array()[axis as usize],
            Builtin::ClusterIdx(axis) => {
                position[axis as usize] / cluster.to_array()[axis as usize]
            }
            Builtin::ClusterBlockIdx(axis) => {
                position[axis as usize] % cluster.to_array()[axis as usize]
            }
            Builtin::BlockDim(axis) => block.to_array()[axis as usize],
            Builtin::GridDim(axis) => grid.to_array()[axis as usize],
            Builtin::DynamicSharedBytes => dynamic_shared,
            Builtin::Misalignment(region) => match self.homes[region.index()] {
                Home::Global { start, .. } => start % 16,
                _ => 0,
            },
        } as u64)
    }
}
