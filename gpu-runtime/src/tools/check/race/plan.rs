//! What the kernel's text already says about its races.

use std::sync::Arc;

use super::intervals::{self, Regions};
use super::record::{Layout, Record};
use crate::backend::interpreter::{Pc, Program, Step};
use crate::ir::{AtomicOp, Reach, Scope, SiteId, Space, Stmt, UnitOp, WarpOp};
use crate::launch::cache;
use crate::tools::check::Effect;

pub(super) struct Plan {
    pub layout: Layout,
    /// The accesses that leave records, numbered from 1.
    points: Vec<Point>,
    /// For each step, its number among the points, or 0.
    pub point_at: Vec<u32>,
    pub regions: Vec<RegionFacts>,
    /// A fence and an atomic, or a barrier of some threads, can order threads.
    pub hands_over: bool,
    /// A fence or an atomic has the scope of a block.
    pub has_block_scope: bool,
    /// The least distance at which only a barrier orders threads, if there is one.
    pub sealed: Option<Distance>,
    /// The kernel uses neither units nor clusters.
    pub is_plain: bool,
    /// For each step, the regions in which two accesses may conflict before the next barrier.
    pub contested: Vec<Regions>,
}

/// All that a plan depends on, beside its kernel.
#[derive(PartialEq)]
struct Key {
    most_blocks: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub pc: Pc,
    pub site: SiteId,
    pub kind: Kind,
    /// An atomic that reads and writes, in a kernel that hands over, and whose result is used.
    pub observes: bool,
    /// Half of a copy, which goes on until the wait for it.
    pub lasts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub effect: Effect,
    /// An atomic on global memory that is atomic only for its block.
    pub narrow: bool,
}

impl Kind {
    /// Whether two such accesses race unless they are ordered.
    #[inline]
    pub fn conflicts(self, other: Self, same_block: bool) -> bool {
        let atomic = self.effect.is_atomic() && other.effect.is_atomic();
        (self.effect.writes() || other.effect.writes())
            && (!atomic || (!same_block && (self.narrow || other.narrow)))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RegionFacts {
    /// If accesses to it can conflict, the log of the bytes of a cell: those of the narrowest.
    pub cell_shift: Option<u32>,
    /// An atomic reads it, and the result is used.
    pub is_flag: bool,
    /// Several blocks can write it.
    pub is_global: bool,
    /// The sizes of the scalars that its accesses move, which are powers of two, as a set of bits.
    pub sizes: usize,
}

/// The smallest group that does not hold two threads together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    Same,
    Lane,
    Warp,
    Block,
}

fn is_arrival(op: UnitOp) -> bool {
    matches!(op, UnitOp::BarrierArrive | UnitOp::BarrierRelease | UnitOp::NamedArrive { .. })
}

impl Plan {
    pub fn of(program: &Program, blocks: usize) -> Arc<Self> {
        // A record's layout is the same for all numbers with as many bits.
        let most_blocks = usize::MAX >> blocks.max(1).leading_zeros();
        let plan = || Arc::new(Self::new(program, most_blocks));
        cache::get(&program.kernel, Key { most_blocks }, plan)
    }

    fn new(program: &Program, blocks: usize) -> Self {
        let kernel = &program.kernel;
        let any = |test: fn(&Stmt) -> bool| program.steps.iter().filter_map(Step::stmt).any(test);
        let mut regions = vec![RegionFacts::default(); kernel.regions.len()];
        // For each region, the kinds of its accesses, and the width of the narrowest.
        let mut uses = vec![(Vec::<Kind>::new(), 16); regions.len()];
        let mut candidates = Vec::new();
        for (pc, step) in program.steps.iter().enumerate().filter(|(_, step)| !step.stands_in) {
            let Some((stmt, access)) = step.stmt().and_then(|stmt| Some((stmt, stmt.access()?)))
            else {
                continue;
            };
            let region = kernel.remote(access.address.region).unwrap_or(access.address.region);
            let (index, space) = (region.index(), &kernel.region(region).space);
            let is_global =
                matches!(space, Space::Global { writable: true, .. } | Space::Remote { .. });
            if !is_global && !space.is_shared() {
                continue;
            }
            let size = step.ty.bytes();
            let (bytes, narrow, reads) = match *stmt {
                Stmt::Load { ref dsts, .. } => (dsts.len() * size, false, false),
                Stmt::Store { ref values, .. } => (values.len() * size, false, false),
                Stmt::Unit(ref call) => (call.width().unwrap_or(0), false, false),
                Stmt::Atomic { dst, op, scope, .. } => (
                    size,
                    is_global && scope == Scope::Block,
                    op != AtomicOp::Store && program.is_read(dst),
                ),
                _ => continue,
            };
            regions[index].is_global = is_global;
            regions[index].sizes |= size;
            regions[index].is_flag |= reads;
            if let Some((effect, _)) = Effect::of(stmt) {
                let (kind, (kinds, width)) = (Kind { effect, narrow }, &mut uses[index]);
                kinds.extend((!kinds.contains(&kind)).then_some(kind));
                *width = bytes.min(*width);
                candidates.push((
                    pc,
                    index,
                    Point {
                        pc,
                        site: step.site,
                        kind,
                        observes: reads && effect.writes(),
                        lasts: matches!(stmt, Stmt::Unit(call) if call.op.is_copy() || call.op.is_bulk()),
                    },
                ));
            }
        }
        for ((facts, (kinds, width)), region) in regions.iter_mut().zip(uses).zip(&kernel.regions) {
            let conflict =
                kinds.iter().any(|one| kinds.iter().any(|&other| one.conflicts(other, false)));
            // Whoever reads such a flag may exit, which must come after the atomic that raised it.
            let permits_exit = facts.is_flag && matches!(region.space, Space::Remote { .. });
            facts.cell_shift = (conflict || permits_exit).then(|| width.ilog2());
        }

        let hands_over = any(|stmt| matches!(stmt, Stmt::Fence(_)))
            && regions.iter().any(|facts| facts.is_flag)
            || kernel.unit_site(is_arrival).is_some();
        let across_blocks = any(|stmt| matches!(stmt, Stmt::Fence(Scope::Device)))
            && regions.iter().any(|facts| facts.is_flag && facts.is_global);
        let meets = any(|stmt| matches!(stmt, Stmt::Barrier { reach: Reach::Cluster, .. }));
        let sealed = if across_blocks || meets {
            None
        } else if hands_over {
            Some(Distance::Block)
        } else if any(|stmt| matches!(stmt, Stmt::Warp { op: WarpOp::Sync, .. })) {
            Some(Distance::Warp)
        } else {
            Some(Distance::Lane)
        };
        let (mut points, mut point_at) = (Vec::new(), vec![0; program.steps.len()]);
        for (pc, _, point) in
            candidates.into_iter().filter(|&(_, region, _)| regions[region].cell_shift.is_some())
        {
            points.push(Point { observes: point.observes && hands_over, ..point });
            point_at[pc] = points.len() as u32;
        }
        let has_block_scope = any(|stmt| {
            matches!(stmt, Stmt::Fence(Scope::Block) | Stmt::Atomic { scope: Scope::Block, .. })
        });
        let layout = Layout::new(points.len(), blocks);
        Self {
            layout,
            contested: intervals::contested(program, &points),
            points,
            point_at,
            regions,
            hands_over,
            has_block_scope,
            sealed,
            is_plain: !meets && !kernel.has_remote() && !any(|stmt| matches!(stmt, Stmt::Unit(_))),
        }
    }

    /// The effect of the access with this number among the points.
    #[inline]
    pub fn effect(&self, point: u32) -> Effect {
        self.points[point as usize - 1].kind.effect
    }

    #[inline]
    pub fn point(&self, record: Record) -> &Point {
        &self.points[self.layout.point(record) - 1]
    }

    /// The greatest distance between a thread of one record and a thread of the other.
    #[inline]
    pub fn distance(&self, one: Record, other: Record) -> Distance {
        if self.layout.block(one) != self.layout.block(other) {
            Distance::Block
        } else if one.warp() != other.warp() {
            Distance::Warp
        } else if one.threads() != other.threads() || one.first() != one.last() {
            Distance::Lane
        } else {
            Distance::Same
        }
    }
}
