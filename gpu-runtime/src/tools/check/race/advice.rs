//! How to mend a race. No advice may leave the race, or only keep the checker from seeing it.

use super::dependence::Dependence;
use super::plan::{Distance, Plan, Point};
use crate::Dim3;
use crate::backend::cpu::Argument;
use crate::backend::interpreter::{Pc, Program};
use crate::error::Finding;
use crate::ir::{AtomicOp, Operand, Region, Space, Stmt};
use crate::tools::check::Effect;
use crate::tools::check::case::Case;

/// What two places have been told, for each distance at which their threads race.
#[derive(Clone, Debug, Default)]
pub(in crate::tools::check) struct Advices([Option<Advice>; 4]);

#[derive(Clone, Debug, Default)]
pub(super) struct Advice {
    /// The indices that the address should depend on, and does not.
    forgotten: Option<String>,
    helps: Vec<String>,
}

impl Advices {
    pub(super) fn lacks(&self, distance: Distance) -> bool {
        self.0[distance as usize].is_none()
    }

    pub(super) fn set(&mut self, distance: Distance, advice: Advice) {
        self.0[distance as usize] = Some(advice);
    }

    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = own.take().or(other);
        }
    }

    pub fn has_forgotten_index(&self) -> bool {
        self.0.iter().flatten().any(|advice| advice.forgotten.is_some())
    }

    /// Gives the advice for the greatest distance, since what orders nearer threads would leave the
    /// race of the others. A forgotten index is named at any distance.
    pub fn add_to(&self, mut finding: Finding) -> Finding {
        let mut said = Vec::new();
        for (rank, Advice { forgotten, helps }) in self.0.iter().rev().flatten().enumerate() {
            if (rank > 0 && forgotten.is_none()) || said.contains(&forgotten) {
                continue;
            }
            said.push(forgotten);
            if let Some(note) = forgotten {
                finding = finding.note(note);
            }
            for help in helps {
                if !finding.helps().any(|known| known == help) {
                    finding = finding.help(help);
                }
            }
        }
        let mut blocks = finding.places().iter().map(|place| place.block());
        if self.0[Distance::Block as usize].is_some() && blocks.next() == blocks.next() {
            finding = finding.note("threads of different blocks race here too");
        }
        finding
    }
}

/// Two accesses that race. If only one writes, that is the second.
pub(super) struct Occasion<'a> {
    pub region: &'a Region,
    pub points: [&'a Point; 2],
    pub blocks: [usize; 2],
    pub threads: [usize; 2],
    pub distance: Distance,
}

impl Occasion<'_> {
    pub fn advise(&self, case: &Case<'_>, plan: &Plan) -> Advice {
        let ([one, other], program) = (self.points, case.program);
        let atomics = self.points.iter().filter(|point| point.kind.effect.is_atomic()).count();
        let is_remote = self.region.space.is_shared() && self.distance == Distance::Block;
        if one.site == other.site && atomics == 0 && !is_remote {
            return self.at_one_place(case, plan);
        }
        let both_write = self.points.iter().all(|point| point.kind.effect.writes());
        let main = match self.distance {
            _ if atomics == 2 => {
                "an `atomic_*_block` is atomic only within its block: use the one without `_block`"
            }
            _ if one.kind.effect == Effect::Read && program.spins(one.pc) => {
                "to wait for another thread, use `atomic_load` and `atomic_store`, as CUDA uses \
                 `volatile`: a GPU may read a plain value only once"
            }
            _ if is_remote && one.site == other.site => {
                "give each block an element of its own, or update it with an atomic such as \
                 `atomic_add`; if they take turns, call `cluster_sync()` between the turns"
            }
            _ if is_remote => "call `cluster_sync()` between the two",
            Distance::Block => {
                "blocks run in any order, and `syncthreads()` does not span them: write to another \
                 buffer, split the kernel into two launches, or call `grid_sync()`"
            }
            _ if program.has_barrier_within_round(one.pc.min(other.pc), one.pc.max(other.pc)) => {
                "the barrier between these lines does not hold back the loop's next round: call \
                 `syncthreads()` at the end of the loop's body too"
            }
            _ if both_write => "call `syncthreads()` between the two writes",
            _ if one.pc < other.pc => {
                "if the read is to get the old value, keep that in a variable and call \
                 `syncthreads()` before the write; if the new one, call it after the write"
            }
            _ => "call `syncthreads()` between the write and the read",
        };
        let mut helps = vec![main];
        if atomics == 1 && self.shares_cell_with_atomics(program) {
            helps.push(
                "an atomic is safe only against other atomics: for a flag, a lock or a look at a \
                 value that others update, use `atomic_load` and `atomic_store`",
            );
        }
        if self.distance <= Distance::Lane {
            helps.push(
                "the lanes of a warp need not run in step; between them, `syncwarp` is enough",
            );
        }
        if atomics == 0 {
            helps.extend(hand_over(plan));
        }
        Advice { forgotten: None, helps: helps.into_iter().map(String::from).collect() }
    }

    /// Whether the plain access is meant to go on beside the atomic. One that sets a counter up, or
    /// reads its total, needs a barrier instead.
    fn shares_cell_with_atomics(&self, program: &Program) -> bool {
        let [one, other] = self.points;
        let (plain, atomic) = if one.kind.effect.is_atomic() { (other, one) } else { (one, other) };
        let Some(&Stmt::Atomic { op, .. }) = program.steps[atomic.pc].stmt() else { return false };
        match op {
            AtomicOp::Load | AtomicOp::Store => true,
            _ if !plain.kind.effect.writes() => plain.pc < atomic.pc,
            AtomicOp::Exchange | AtomicOp::CompareExchange => plain.pc > atomic.pc,
            _ => false,
        }
    }

    /// Two threads write one element at the same place.
    fn at_one_place(&self, case: &Case<'_>, plan: &Plan) -> Advice {
        let (program, is_far) = (case.program, self.distance == Distance::Block);
        let indices = self.points.iter().flat_map(|point| indices(program, point.pc));
        let address = Dependence::of(program, indices);
        let (name, who, axes) = if is_far {
            ("blockIdx", "block", unused_axes(case.scene.grid, self.blocks, address.block_index))
        } else {
            let axes = unused_axes(case.scene.block, self.threads, address.thread_index);
            ("threadIdx", "thread", axes)
        };
        let each = |text: &dyn Fn(&str) -> String, joint: &str| {
            Vec::from_iter(axes.iter().map(|axis| text(axis))).join(joint)
        };
        let (is_update, scalars) = (self.is_update(program), self.scalars(case));
        let is_per_thread = address.thread_index != [false; 3];
        let hand_over = hand_over(plan);
        // Threads are meant to share a total, and what a lock guards.
        let is_shared = is_update && (scalars == 1 || hand_over.is_some());

        let mut helps = Vec::new();
        match axes.first() {
            _ if is_shared || scalars == 1 => {}
            Some(axis) if is_far && is_per_thread => helps.push(format!(
                "give each block elements of its own, as in \
                 `blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}`"
            )),
            Some(axis) => helps.push(format!(
                "give each {who} an element of its own: put `{name}.{axis}` in the index"
            )),
            None if is_update => {}
            None => helps.push("two threads compute the same index: give each its own".into()),
        }
        // With room for every block, the blocks are not meant to share elements.
        let others = (case.scene.grid.count() - 1).saturating_mul(case.scene.block.count());
        let has_room = is_far && is_per_thread && !helps.is_empty() && scalars > others;
        // A hand-over that has failed is likelier to be the mistake than what it guards.
        helps.extend(hand_over.filter(|_| is_shared).map(String::from));
        if is_update && !has_room {
            let how = "use an atomic such as `atomic_add`";
            helps.push(if helps.is_empty() || is_shared {
                format!("to update an element that threads share, {how}")
            } else {
                format!("if they are meant to combine their values in one element, {how}")
            });
        } else if !is_update && !axes.is_empty() && (!is_far || scalars == 1) {
            let test = each(&|axis| format!("{name}.{axis} == 0"), " && ");
            helps.push(format!("if there is only one result, let one {who} write it: `if {test}`"));
        }
        let may_be_flag = !is_update && (address.on_data || scalars == 1);
        if !is_update && is_updated_atomically(program, self.points[1].pc) {
            helps.push(if is_far {
                "set it up before the launch: `syncthreads()` does not span blocks".into()
            } else {
                "call `syncthreads()` between setting it up and the atomics that update it".into()
            });
        } else if may_be_flag && stores_constant(program, self.points[1].pc) {
            helps.push("for a flag that several threads may raise, use `atomic_store`".into());
        } else if helps.is_empty() {
            helps.push("let only one thread write it".into());
        }
        helps.extend(hand_over.filter(|_| !has_room && !is_shared).map(String::from));

        let forgotten = (!axes.is_empty() && !is_shared).then(|| {
            let names = each(&|axis| format!("`{name}.{axis}`"), " or ");
            format!("the index does not depend on {names}, so several {who}s use the same element")
        });
        Advice { forgotten, helps }
    }

    /// Whether the place reads what it then writes, as `+=` does.
    fn is_update(&self, program: &Program) -> bool {
        let written = self.points[1];
        let address = |pc: Pc| Some(&program.steps[pc].stmt()?.access()?.address);
        let mut pending = Vec::new();
        program.steps[written.pc].reads(|reg| pending.push(reg));
        // The value's operands are among the steps just before it.
        for pc in (0..written.pc).rev().take(256) {
            let step = &program.steps[pc];
            if !step.writes().any(|reg| pending.contains(&reg)) {
                continue;
            }
            if matches!(step.stmt(), Some(Stmt::Load { .. })) && address(pc) == address(written.pc)
            {
                return true;
            }
            step.reads(|reg| pending.push(reg));
        }
        !self.points[0].kind.effect.writes()
    }

    /// Roughly how many numbers the region holds.
    fn scalars(&self, case: &Case<'_>) -> usize {
        let element = &self.region.element;
        let each = element.size() / element.scalar_bytes();
        match self.region.space {
            Space::Global { param, .. } => match &case.launch.arguments[param] {
                Argument::Buffer(Some(window)) => window.len * each,
                _ => 0,
            },
            ref space if space.is_slice() => case.launch.dynamic_shared / element.scalar_bytes(),
            _ => each,
        }
    }
}

fn indices(program: &Program, pc: Pc) -> impl Iterator<Item = (Operand, Pc)> {
    let access = program.steps[pc].stmt().and_then(Stmt::access);
    access.into_iter().flat_map(|it| &it.address.terms).map(move |term| (term.index, pc))
}

/// Whether a later atomic combines values in the region that a step writes.
fn is_updated_atomically(program: &Program, pc: Pc) -> bool {
    let region = program.steps[pc].stmt().and_then(Stmt::access).map(|it| it.address.region);
    program.steps[pc..].iter().any(|step| {
        matches!(step.stmt(), Some(Stmt::Atomic { op: AtomicOp::Update(_), access, .. })
            if Some(access.address.region) == region)
    })
}

fn stores_constant(program: &Program, pc: Pc) -> bool {
    let Some(Stmt::Store { values, .. }) = program.steps[pc].stmt() else { return false };
    Dependence::of(program, values.iter().map(|&value| (value, pc))) == Dependence::default()
}

/// The axes of a grid or a block that an index does not use, if the two differ only along those.
fn unused_axes(extent: Dim3, actors: [usize; 2], used: [bool; 3]) -> Vec<&'static str> {
    let [one, other] = actors.map(|actor| extent.position(actor).to_array());
    if (0..3).any(|axis| used[axis] && one[axis] != other[axis]) {
        return Vec::new();
    }
    let unused = (0..3).filter(|&axis| !used[axis] && extent.to_array()[axis] > 1);
    unused.map(|axis| ["x", "y", "z"][axis]).collect()
}

fn hand_over(plan: &Plan) -> Option<&'static str> {
    let help = if plan.hands_over {
        "a hand-over needs this order: the access, `threadfence()`, the atomic that releases, and \
         the other thread's wait for it; if one thread releases for its block, `syncthreads()` \
         comes before the atomic"
    } else {
        "to hand data over through a lock or a counter, call `threadfence()` before the atomic \
         that releases it"
    };
    plan.regions.iter().any(|facts| facts.is_flag).then_some(help)
}
