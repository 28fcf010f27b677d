//! How a block's threads are dealt into gangs.

use super::Emitter;
use super::value::{Line, Val};
use crate::ir::{Binary, Builtin, Effects, Scalar};
use crate::native::lir::{Builder, Known, Value};
use crate::native::plan::Plan;
use crate::native::{Target, frame};

pub(super) const WARP: usize = 32;

/// A gang never spans two rows, so that `threadIdx.x` is a line and the other indices are uniform.
/// A row's last gang may lack some lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gangs {
    pub lanes: usize,
    /// The block's extent, or all its threads as one row.
    extent: [usize; 3],
}

/// The gang that code is being built for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gang {
    /// Of lane 0, in the extent.
    position: [Value; 3],
    /// Lane 0's thread, as a linear number.
    pub first: Value,
    pub index: Value,
    /// The lanes that it has.
    pub full: i64,
    /// How many scopes lie outside its phase; `None` for the block as a whole.
    pub floor: Option<usize>,
    /// While its lanes run one after another, the one that does. It stands in the place of lane 0.
    pub lane: Option<Value>,
}

impl Gang {
    pub fn whole_block(b: &Builder) -> Self {
        let zero = b.constant(0);
        Self { position: [zero; 3], first: zero, index: zero, full: 1, floor: None, lane: None }
    }
}

impl Gangs {
    pub fn choose(plan: &Plan, most_live: usize, target: Target) -> Self {
        let (block, words) = (target.block, target.words());
        let whole_warps =
            Effects::of(&plan.kernel.body, &plan.kernel.regs).contains(Effects::MEETS_WARP);
        let by_rows = if whole_warps { block[0] % WARP == 0 } else { 2 * block[0] >= words };
        let extent = if by_rows { block } else { [target.threads(), 1, 1] };
        if whole_warps {
            return Self { lanes: WARP, extent };
        }
        // More vectors hide more latency, for as long as the live values fit in registers.
        let parts = match target.vector_registers() {
            registers if 4 * most_live <= registers => 4,
            registers if most_live <= registers => 2,
            _ => 1,
        };
        Self {
            lanes: (parts * words).min(WARP).min(extent[0].next_power_of_two()).max(words),
            extent,
        }
    }

    fn in_a_row(&self) -> usize {
        self.extent[0].div_ceil(self.lanes)
    }

    pub fn count(&self) -> usize {
        self.in_a_row() * self.extent[1] * self.extent[2]
    }
}

impl Emitter<'_> {
    /// Builds `body` for all gangs: in loops, or for each by itself so that its position is known.
    pub fn each_gang(&mut self, unrolled: bool, body: &mut dyn FnMut(&mut Self)) {
        let (b, Gangs { lanes, extent: [width, height, depth] }) = (self.b, self.gangs);
        let (outside, in_a_row) = (self.gang, self.gangs.in_a_row());
        let count = |count: usize, body: &mut dyn FnMut(Value)| match count {
            1.. if !unrolled => b.counted(count, body),
            _ => (0..count).for_each(|at| body(b.constant(at as i64))),
        };
        count(depth, &mut |z| {
            count(height, &mut |y| {
                let row = b.add(b.scale(z, height as i64), y);
                let mut run = |column, present: usize| {
                    let x = b.scale(column, lanes as i64);
                    self.gang = Gang {
                        position: [x, y, z],
                        first: b.add(b.scale(row, width as i64), x),
                        index: b.add(b.scale(row, in_a_row as i64), column),
                        full: (1 << present) - 1,
                        floor: Some(self.scopes.len()),
                        lane: None,
                    };
                    body(self);
                };
                count(width / lanes, &mut |column| run(column, lanes));
                if width % lanes != 0 {
                    run(b.constant((width / lanes) as i64), width % lanes);
                }
            });
        });
        self.gang = outside;
    }

    /// A `U64` that is `base` in the gang's first lane, and one more in each further one.
    pub fn counting(&self, base: Value) -> Val {
        match self.gang.lane {
            Some(lane) => Val::uniform(Scalar::U64, self.b.add(base, lane)),
            None => Val::line(Scalar::U64, Line { base, stride: 1 }),
        }
    }

    pub fn builtin(&self, builtin: Builtin) -> Val {
        let (b, block) = (self.b, self.target.block);
        let usize = |value: usize| self.constant(Scalar::U64, value as u64);
        let counting = |base| self.counting(base);
        let input = |cell, least, most| {
            b.assume(b.input(cell), Known::between(least, most));
            b.input(cell)
        };
        let scalar = match builtin {
            Builtin::ThreadIdx(axis) if block[axis as usize] == 1 => return usize(0),
            Builtin::ThreadIdx(axis) if self.gangs.extent == block => match axis as usize {
                0 => return counting(self.gang.position[0]),
                axis => self.gang.position[axis],
            },
            Builtin::ThreadIdx(axis) => {
                let (inner, outer) = block.split_at(axis as usize);
                let thread = counting(self.gang.first);
                let rows = self.binary(Binary::Div, &thread, &usize(inner.iter().product()));
                if outer[1..].iter().all(|&extent| extent == 1) {
                    return rows;
                }
                return self.binary(Binary::Rem, &rows, &usize(outer[0]));
            }
            Builtin::LaneId => {
                return self.binary(Binary::Rem, &counting(self.gang.first), &usize(WARP));
            }
            Builtin::BlockDim(axis) => return usize(block[axis as usize]),
            Builtin::BlockIdx(axis) => match axis as usize {
                0 => self.block_x,
                axis => input(frame::FIRST_BLOCK[axis], 0, self.target.grid_limit(axis) - 1),
            },
            Builtin::GridDim(axis) => {
                input(frame::GRID[axis as usize], 1, self.target.grid_limit(axis as usize))
            }
            Builtin::ClusterDim(axis) => {
                input(frame::CLUSTER[axis as usize], 1, self.target.grid_limit(axis as usize))
            }
            Builtin::ClusterIdx(axis) | Builtin::ClusterBlockIdx(axis) => {
                let op =
                    if builtin == Builtin::ClusterIdx(axis) { Binary::Div } else { Binary::Rem };
                let [at, size] =
                    [Builtin::BlockIdx(axis), Builtin::ClusterDim(axis)].map(|it| self.builtin(it));
                return self.binary(op, &at, &size);
            }
            Builtin::DynamicSharedBytes => input(frame::DYNAMIC_BYTES, 0, self.target.len_limit()),
            Builtin::Misalignment(region) => b.and(self.origin(region), b.constant(15)),
        };
        Val::uniform(Scalar::U64, scalar)
    }
}
