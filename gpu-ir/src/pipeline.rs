//! The order of the passes.

use std::collections::BTreeSet;

use crate::analysis::{counted_loops, overlapped_counts};
use crate::assumptions::Assumptions;
use crate::ir::{Kernel, RegionId, Space, Stmt, contains, size, walk_mut};
use crate::passes::{self, Ambiguous, Barriers, Branches, Divisor, Loads, TooLong};
use crate::verify::{Form, verify};

/// How often passes that open chances for each other are repeated. Stopping early costs only speed.
const MOST_ROUNDS: usize = 16;
/// The most statements that unrolling adds where the user has not asked for it.
const MOST_GROWTH: usize = 2000;

/// What a kernel is optimised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The native engine. It follows indices across its lanes as 64-bit lines, which narrowing them,
    /// or hiding a division in a product, would only obscure.
    Cpu,
    /// CUDA C++, with room for this many reciprocals among the parameters.
    Gpu { reciprocals: usize },
}

/// A kernel that is only right for launches in which its assumptions hold.
#[derive(Clone, Debug)]
pub struct Optimised {
    pub kernel: Kernel,
    /// One for each parameter that the kernel has beyond those that it was written with.
    pub divisors: Vec<Divisor>,
}

/// Runs passes on one kernel, and in tests checks what each leaves.
struct Run<'a> {
    kernel: &'a mut Kernel,
    form: Form,
    branches: Branches,
    loads: Loads,
}

impl Run<'_> {
    fn pass<T>(&mut self, name: &str, pass: impl FnOnce(&mut Kernel) -> T) -> T {
        let result = pass(self.kernel);
        if cfg!(all(feature = "testing", debug_assertions))
            && let Err(broken) = verify(self.kernel, self.form)
        {
            panic!("after `{name}`, {broken}, in:\n{}", self.kernel);
        }
        result
    }

    fn enter_ssa(&mut self) {
        self.form = Form::Ssa;
        self.pass("enter_ssa", passes::enter_ssa);
    }

    fn leave_ssa(&mut self) {
        self.form = Form::Registers;
        self.pass("leave_ssa", passes::leave_ssa);
    }

    fn simplify_once(&mut self) {
        let (branches, loads) = (self.branches, self.loads);
        self.pass("simplify", |kernel| passes::simplify(kernel, branches));
        self.pass("remove_dead", |kernel| passes::remove_dead(kernel, loads));
    }

    fn simplify(&mut self) {
        for _ in 0..MOST_ROUNDS {
            let before = self.kernel.body.clone();
            self.simplify_once();
            if self.kernel.body == before {
                break;
            }
        }
    }

    /// Turns the state of iterators into counters. Gives whether a loop has changed.
    fn melt(&mut self) -> bool {
        self.simplify();
        for round in 0..MOST_ROUNDS {
            if self.pass("flatten", passes::flatten) == 0
                && self.pass("rotate", passes::rotate) == 0
            {
                return round > 0;
            }
            self.simplify();
        }
        true
    }

    /// Gives the number of loops that are gone.
    fn unroll(&mut self, most: usize) -> Result<usize, TooLong> {
        let mut unrolled = 0;
        while let count @ 1.. = self.pass("unroll", |kernel| passes::unroll(kernel, most))? {
            unrolled += count;
            self.melt();
        }
        Ok(unrolled)
    }

    /// Moves small arrays to registers, where that takes only a little unrolling.
    fn free_small_arrays(&mut self) {
        if !self.pass("mark_loops_over_small_arrays", passes::mark_loops_over_small_arrays) {
            return;
        }
        let rolled = self.kernel.clone();
        match self.unroll(size(&rolled.body) + MOST_GROWTH) {
            Ok(0) => {}
            Ok(_) => {
                self.leave_ssa();
                self.pass("promote", |kernel| passes::promote(kernel, &BTreeSet::new()));
                self.enter_ssa();
                self.melt();
            }
            Err(TooLong(_)) => *self.kernel = rolled,
        }
    }

    /// Gives loops the plainest counters that they can have.
    fn count_loops(&mut self, assumptions: &Assumptions) {
        self.pass("normalise_inductions", passes::normalise_inductions);
        self.simplify_once();
        self.pass("drop_late_exits", |kernel| passes::drop_late_exits(kernel, assumptions));
        self.simplify_once();
    }

    fn finish(&mut self) {
        self.leave_ssa();
        self.pass("coalesce", passes::coalesce);
    }
}

/// Finds the region of each access, moves variables from memory to registers, folds constants, melts
/// iterators and unrolls what has `#[unroll]`. Every effect and every branch of the user's stays where
/// it was, so that the checker and the debugger can speak of the source.
///
/// # Errors
///
/// If unrolling would make the kernel too long.
pub fn prepare(kernel: &mut Kernel, loads: Loads) -> Result<(), TooLong> {
    prepare_watched(kernel, loads, &mut |_| {})
}

/// As [`prepare`]. `watch` sees every access to a variable with its region, before that variable
/// leaves memory.
///
/// # Errors
///
/// As for [`prepare`].
pub fn prepare_watched(
    kernel: &mut Kernel,
    loads: Loads,
    watch: &mut dyn FnMut(&Kernel),
) -> Result<(), TooLong> {
    let run = &mut Run { kernel, form: Form::Registers, branches: Branches::Keep, loads };
    let mut ambiguous = Ambiguous::Wait;
    // Each round frees one more level of references to references, or of arrays indexed by counters.
    for round in 1.. {
        let aliased = run.pass("resolve", |kernel| passes::resolve(kernel, ambiguous));
        watch(run.kernel);
        let promoted = run.pass("promote", |kernel| passes::promote(kernel, &aliased));
        run.enter_ssa();
        run.melt();
        let unrolled = run.unroll(passes::MOST_STATEMENTS)?;
        let is_settled = (round > 1 && promoted + unrolled == 0) || round >= MOST_ROUNDS;
        if !has_unresolved(run.kernel) && (is_settled || !has_locals(run.kernel)) {
            break;
        }
        if is_settled {
            ambiguous = Ambiguous::Branch;
        }
        run.leave_ssa();
    }
    run.count_loops(&Assumptions::none(run.kernel));
    run.finish();
    Ok(())
}

fn has_unresolved(kernel: &Kernel) -> bool {
    contains(&kernel.body, &|it| {
        it.access().is_some_and(|it| it.address.region == RegionId::UNRESOLVED)
    })
}

fn has_locals(kernel: &Kernel) -> bool {
    let is_local = |region: RegionId| kernel.region(region).space == Space::Local;
    contains(&kernel.body, &|it| it.access().is_some_and(|it| is_local(it.address.region)))
}

/// The simulator judges whether a loop ends by the kernel as written, on either of its engines.
fn note_origins(kernel: &mut Kernel) {
    let counted = counted_loops(kernel);
    walk_mut(&mut kernel.body, &mut |inst| {
        if let Stmt::Loop { label, head, .. } = &mut inst.stmt {
            (head.origin, head.is_counted) = (Some(*label), counted.contains(label));
        }
    });
}

/// Makes a kernel that has been [prepared](prepare) as fast as it can be in some launches.
pub fn optimise(kernel: &Kernel, assumptions: &Assumptions, target: Target) -> Optimised {
    let (mut kernel, mut assumptions) = (kernel.clone(), assumptions.clone());
    if target == Target::Cpu {
        note_origins(&mut kernel);
    } else {
        let counts = overlapped_counts(&kernel);
        for assumed in &mut assumptions.0 {
            assumed.is_folded &= assumed.input.reg().is_none_or(|reg| !counts.contains(&reg));
        }
    }
    let assumptions = &assumptions;
    let (branches, loads) = (Branches::Select, Loads::Drop);
    let run = &mut Run { kernel: &mut kernel, form: Form::Registers, branches, loads };
    let barriers = if target == Target::Cpu { Barriers::Spill } else { Barriers::KeepRegisters };
    let share = |run: &mut Run<'_>| {
        run.pass("number_values", |kernel| passes::number_values(kernel, barriers));
        run.simplify();
    };
    let decide = |run: &mut Run<'_>| {
        let has_new_counters = run.pass("decide", |kernel| passes::decide(kernel, assumptions));
        run.melt() || has_new_counters
    };

    run.pass("tabulate_lanes", |kernel| passes::tabulate_lanes(kernel, assumptions));
    run.enter_ssa();
    run.pass("specialise", |kernel| passes::specialise(kernel, assumptions));
    run.melt();
    run.free_small_arrays();
    run.pass("resolve_selections", passes::resolve_selections);
    run.simplify_once();
    run.pass("hoist_invariants", |kernel| passes::hoist_invariants(kernel, barriers));
    share(run);
    run.count_loops(assumptions);
    if decide(run) {
        run.count_loops(assumptions);
        decide(run);
    }
    if run.pass("hoist_checks", |kernel| passes::hoist_checks(kernel, assumptions, barriers)) > 0 {
        run.pass("specialise", |kernel| passes::specialise(kernel, assumptions));
        run.pass("hoist_invariants", |kernel| passes::hoist_invariants(kernel, barriers));
        share(run);
        decide(run);
    }
    run.pass("carry_best_values", passes::carry_best_values);
    run.pass("hoist_common_loads", passes::hoist_common_loads);
    run.pass("normalise_inductions", passes::normalise_inductions);
    run.simplify_once();

    let mut divisors = Vec::new();
    // Without a launch few values are known to fit, and mixed widths would only add casts.
    if let Target::Gpu { reciprocals } = target
        && *assumptions != Assumptions::none(run.kernel)
    {
        run.pass("displace", passes::displace);
        run.pass("narrow", |kernel| passes::narrow(kernel, assumptions));
        run.simplify();
        divisors = run.pass("multiply_by_reciprocals", |kernel| {
            passes::multiply_by_reciprocals(kernel, assumptions, reciprocals)
        });
        share(run);
    }
    run.pass("widen", passes::widen);
    run.simplify_once();
    if target == Target::Cpu {
        run.pass("note_fits", |kernel| passes::note_fits(kernel, assumptions));
    }
    run.finish();
    if target != Target::Cpu {
        run.pass("drop_unread_shuffles", passes::drop_unread_shuffles);
        run.pass("sink_stores", passes::sink_stores);
    }
    run.pass("compact", passes::compact);
    if target != Target::Cpu {
        run.pass("load_parameters", passes::load_parameters);
    }
    Optimised { kernel, divisors }
}
