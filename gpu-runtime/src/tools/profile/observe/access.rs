//! What a statement asks of the memory system, in any form of a kernel.

use std::sync::Arc;

use super::banks::{self, Sharing};
use super::sectors::{Coalescer, Sectors, is_even};
use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Lanes, lanes_of};
use crate::ir::{AtomicOp, Binary, Kernel, Reg, Region, RegionKind, Space, Stmt};
use crate::launch::Window;
use crate::tools::profile::hardware::{LINE, SECTOR};

/// Allocations get addresses this many bits apart.
const ALLOCATION_BITS: u32 = 48;

/// The way that a region's bytes come to a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Global,
    Texture,
    Local,
    Shared,
    /// Shared memory, through the network between the SMs of a cluster.
    Cluster,
    Constant,
}

impl Route {
    pub fn of(region: &Region) -> Self {
        match (&region.space, region.kind) {
            (Space::Table(_) | Space::Parameter { .. }, _) | (_, RegionKind::Constant) => {
                Self::Constant
            }
            (Space::Global { writable: false, .. }, RegionKind::Texture) => Self::Texture,
            (Space::Global { .. }, _) => Self::Global,
            (Space::Local, _) => Self::Local,
            (Space::Shared | Space::DynamicShared, _) => Self::Shared,
            (Space::Remote { .. }, _) => Self::Cluster,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load,
    Store,
    Atomic,
}

/// A statement that accesses memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub route: Route,
    pub effect: Effect,
    pub sharing: Sharing,
    /// The address of its region.
    pub base: u64,
    /// It is an atomic that the compiler does once for a warp whose lanes all have one cell.
    pub combines: bool,
}

impl Access {
    /// `bases` are those of the kernel's regions.
    pub fn of(
        kernel: &Kernel,
        stmt: &Stmt,
        bases: &[u64],
        is_read: &dyn Fn(Reg) -> bool,
    ) -> Option<Self> {
        let region = stmt.access()?.address.region;
        let (effect, sharing) = match *stmt {
            Stmt::Unit(ref call) if call.width().is_none() => return None,
            Stmt::Unit(ref call) if call.op.writes() => (Effect::Store, Sharing::Merge),
            Stmt::Load { .. } | Stmt::Unit(_) | Stmt::Atomic { op: AtomicOp::Load, .. } => {
                (Effect::Load, Sharing::Broadcast)
            }
            // Lanes that add 1 to one cell are counted, and update it once.
            Stmt::Atomic { op: AtomicOp::Update(Binary::Add), value, dst, .. }
                if value.as_bits() == Some(1) && !is_read(dst) =>
            {
                (Effect::Atomic, Sharing::Merge)
            }
            Stmt::Atomic { op, .. } if op != AtomicOp::Store => (Effect::Atomic, Sharing::Queue),
            _ => (Effect::Store, Sharing::Merge),
        };
        let combines = matches!(*stmt, Stmt::Atomic { op: AtomicOp::Update(op), dst, .. }
            if kernel.ty(dst).is_integer() && (op == Binary::Add || !is_read(dst)));
        let route = Route::of(kernel.region(region));
        Some(Self { route, effect, sharing, base: bases[region.index()], combines })
    }

    /// Gives the sectors or wavefronts of a request, and the fewest possible. For one that goes
    /// through L1, it leaves the lines in `coalescer`: of a local array, those of its first word.
    #[inline]
    pub fn cost(
        self,
        coalescer: &mut Coalescer,
        offsets: &Lanes,
        lanes: u32,
        width: usize,
    ) -> (u32, u32) {
        match self.route {
            Route::Shared | Route::Cluster => {
                banks::wavefronts(offsets, lanes, width, self.sharing)
            }
            Route::Constant if is_even(offsets, 0) || is_one_cell(offsets, lanes) => (1, 1),
            Route::Constant => {
                ((lanes & !banks::repeats(offsets, lanes, |_, _| {})).count_ones(), 1)
            }
            Route::Local => {
                // The lanes' arrays are interleaved word by word.
                let mut interleaved = [0; 32];
                for lane in lanes_of(lanes) {
                    interleaved[lane] = (self.base + offsets[lane]) / 4 * LINE + lane as u64 * 4;
                }
                let Sectors { all, ideal } = coalescer.coalesce(0, &interleaved, lanes, 4);
                let words = width.div_ceil(4) as u32;
                (all * words, ideal * words)
            }
            Route::Global | Route::Texture => {
                let Sectors { all, ideal } = coalescer.coalesce(self.base, offsets, lanes, width);
                (all, ideal)
            }
        }
    }

    /// The passes through L1 or shared memory of the request that had this `cost`.
    pub fn passes(self, coalescer: &Coalescer, cost: u32, width: usize) -> u8 {
        let lines = coalescer.touches().len();
        match self.route {
            Route::Shared | Route::Cluster | Route::Constant => cost as u8,
            Route::Local => (lines * width.div_ceil(4)) as u8,
            // A pass looks one line up, and moves 128 bytes to registers.
            Route::Global | Route::Texture => lines.max(width / 8) as u8,
        }
    }

    /// Tells `update` of each address at which L2 must read, change and write sectors for an atomic
    /// that has just been coalesced, and of how many. Gives the lanes that come second to a cell.
    ///
    /// L2 updates a sector's different cells at once, and the same cell one lane after another.
    pub fn updates(
        self,
        coalescer: &Coalescer,
        offsets: &Lanes,
        lanes: u32,
        update: &mut dyn FnMut(u64, u32),
    ) -> u32 {
        let mut turns = [0; 32];
        let repeated = banks::repeats(offsets, lanes, |lane, turn| {
            turns[lane] = (self.base + offsets[lane]) / SECTOR * 32 + u64::from(turn);
        });
        for touch in coalescer.touches() {
            update(touch.line * LINE, touch.sectors.count_ones());
        }
        if repeated != 0 && !(self.combines && is_one_cell(offsets, lanes)) {
            for lane in lanes_of(repeated & !banks::repeats(&turns, repeated, |_, _| {})) {
                update(self.base + offsets[lane], 1);
            }
        }
        repeated
    }
}

fn is_one_cell(offsets: &Lanes, lanes: u32) -> bool {
    let first = offsets[lanes.trailing_zeros() as usize];
    lanes_of(lanes).all(|lane| offsets[lane % 32] == first)
}

/// The number of the allocation that holds a line: that of the first parameter in it.
pub fn allocation_of(line: u64) -> usize {
    ((line * LINE) >> ALLOCATION_BITS) as usize
}

pub fn window(argument: &Argument) -> Option<&Window<Memory>> {
    if let Argument::Buffer(window) = argument { window.as_ref() } else { None }
}

/// For each region, an address that is as aligned as the card's, and the same in every run.
pub fn bases(kernel: &Kernel, launch: &Launch<'_>) -> Vec<u64> {
    let (shared, static_bytes) = kernel.layout(&Space::Shared);
    let local = kernel.layout(&Space::Local).0;
    let base = |(index, region): (usize, &Region)| match region.space {
        Space::Global { param, .. } => window(&launch.arguments[param]).map_or(0, |own| {
            let shares =
                |other| window(other).is_some_and(|it| Arc::ptr_eq(&it.memory, &own.memory));
            let first = launch.arguments.iter().position(shares).unwrap_or(param);
            ((first as u64) << ALLOCATION_BITS) + own.offset as u64
        }),
        Space::DynamicShared => static_bytes.next_multiple_of(region.align) as u64,
        _ => (shared[index] + local[index]) as u64,
    };
    kernel.regions.iter().enumerate().map(base).collect()
}
