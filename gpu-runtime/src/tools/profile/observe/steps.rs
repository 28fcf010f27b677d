//! Which steps of the program as written count, and the floating-point operations of each.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::interpreter::{Action, Pc, Program, Step};
use crate::ir::{Binary, Kernel, Location, Op, Stmt, Unary, UnitCall, UnitOp, walk};
use crate::tools::profile::machine::{flops_of_routine, is_approximated};

/// Each vector has an item for each step.
#[derive(Debug)]
pub struct Steps {
    /// Whether it matters even to a kernel without the checker's statements.
    pub live: Vec<bool>,
    /// Whether it is a branch of the user's, as opposed to a test for a fault.
    pub is_branch: Vec<bool>,
    /// Whether it is a further part of its loop's test, which has been counted in this iteration.
    pub continues_test: Vec<bool>,
    /// For each lane.
    pub flops: Vec<u32>,
}

/// The calls at one place in the source that are instructions of a card, and many steps here.
#[derive(Default)]
struct Calls {
    flops: u32,
    /// The card does nothing like those steps.
    are_approximated: bool,
}

impl Steps {
    /// `for_card` is the same kernel with the library's routines kept as calls.
    pub fn of(program: &Program, for_card: &Kernel) -> Self {
        let live = needed(program, |_| true);
        let useful = needed(program, |pc| !tests_for_fault(program, pc));
        let mut is_branch: Vec<bool> = (program.steps.iter().zip(useful))
            .map(|(step, useful)| useful && matches!(step.action, Action::Branch { .. }))
            .collect();
        let mut flops: Vec<u32> = program.steps.iter().map(flops).collect();

        let calls = calls(for_card);
        let place = |pc: Pc| program.kernel.site(program.steps[pc].site).location;
        let computes =
            |pc: Pc| live[pc] && matches!(program.steps[pc].stmt(), Some(Stmt::Assign { .. }));
        // The first of some steps in a row counts for them all.
        let mut firsts: FxHashMap<Location, Vec<Pc>> = FxHashMap::default();
        for pc in 0..program.steps.len() {
            let Some(own) = calls.get(&place(pc)) else { continue };
            flops[pc] = 0;
            is_branch[pc] &= !own.are_approximated;
            let mut before = (0..pc).rev().take_while(|&at| place(at) == place(pc));
            if computes(pc) && !before.any(computes) {
                firsts.entry(place(pc)).or_default().push(pc);
            }
        }
        for (place, firsts) in firsts {
            for &pc in &firsts {
                flops[pc] = calls[&place].flops / firsts.len() as u32;
            }
        }
        Self { live, is_branch, continues_test: continued_tests(program), flops }
    }
}

fn calls(kernel: &Kernel) -> FxHashMap<Location, Calls> {
    let mut places: FxHashMap<Location, Calls> = FxHashMap::default();
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Assign { op: Op::Call(routine, ref arguments), .. } = inst.stmt
            && let Some(flops) = flops_of_routine(kernel, routine, arguments)
        {
            let calls = places.entry(kernel.site(inst.site).location).or_default();
            calls.flops += flops;
            calls.are_approximated |= is_approximated(kernel, routine);
        }
    });
    places
}

/// The steps with an effect that `counts`, and all that they depend on.
fn needed(program: &Program, counts: impl Fn(Pc) -> bool) -> Vec<bool> {
    let mut assigned = vec![SmallVec::<[Pc; 2]>::new(); program.kernel.regs.len()];
    for (pc, step) in program.steps.iter().enumerate() {
        step.writes().for_each(|reg| assigned[reg.index()].push(pc));
    }
    let has_effect = |step: &Step| {
        use Stmt::{Assign, CheckOverflow, Load, Step};
        !matches!(
            step.stmt(),
            Some(Assign { .. } | Load { .. } | CheckOverflow { .. } | Step { .. })
        )
    };
    let all = 0..program.steps.len();
    let mut pending: Vec<Pc> =
        all.filter(|&pc| has_effect(&program.steps[pc]) && counts(pc)).collect();
    let mut needed = vec![false; program.steps.len()];
    while let Some(pc) = pending.pop() {
        if !program.steps[pc].stands_in {
            needed[pc] = true;
            program.steps[pc].reads(|reg| pending.extend(assigned[reg.index()].drain(..)));
        }
    }
    needed
}

fn tests_for_fault(program: &Program, pc: Pc) -> bool {
    let raises = |pc: Pc| matches!(program.steps[pc].stmt(), Some(Stmt::Fault { .. }));
    match program.steps[pc].action {
        Action::Do(Stmt::Bounds { .. } | Stmt::Fault { .. }) => true,
        Action::Do(Stmt::Unit(ref call)) => call.op == UnitOp::SameTile,
        Action::Branch { join, .. } => join - pc <= 3 && (pc + 1..join).any(raises),
        _ => false,
    }
}

/// An iterator may have several ways out of its loop, as `step_by` has one that keeps its counter from
/// wrapping. They are one test in the source, and their conditions have the loop's own site.
fn continued_tests(program: &Program) -> Vec<bool> {
    let mut continues = vec![false; program.steps.len()];
    let mut computed_at = vec![None; program.kernel.regs.len()];
    // The start of each open loop, and whether its first branch is its test.
    let mut loops: Vec<(Pc, Option<bool>)> = Vec::new();
    for (pc, step) in program.steps.iter().enumerate() {
        step.writes().for_each(|reg| computed_at[reg.index()] = Some(step.site));
        match (&step.action, loops.last_mut()) {
            (Action::Enter(_), _) => loops.push((pc, None)),
            (Action::Repeat(_), _) => _ = loops.pop(),
            (&Action::Branch { cond, join, .. }, Some((start, is_tested))) => {
                let leaves = |it: &Step| matches!(it.action, Action::Jump { from, .. } if from <= *start + 1);
                let site = cond.as_reg().and_then(|reg| computed_at[reg.index()]);
                let is_test = site == Some(program.steps[*start].site)
                    && program.steps[pc + 1..join].iter().any(leaves);
                continues[pc] = is_test && *is_tested == Some(true);
                is_tested.get_or_insert(is_test);
            }
            _ => {}
        }
    }
    continues
}

/// The floating-point operations that the source asks of a thread.
fn flops(step: &Step) -> u32 {
    match step.stmt() {
        Some(Stmt::Unit(call)) => tensor_flops(call),
        Some(Stmt::Assign { op, .. }) if step.ty.is_float() => match op {
            Op::MulAdd(..) => 2,
            Op::Binary(Binary::Min | Binary::Max | Binary::CopySign, ..) => 0,
            Op::Unary(Unary::Neg | Unary::Abs | Unary::ToHalf, _) => 0,
            Op::Binary(..) | Op::Unary(..) => 1,
            _ => 0,
        },
        _ => 0,
    }
}

/// A lane's share of the operations of a product.
fn tensor_flops(call: &UnitCall) -> u32 {
    let (format, fragments) = match call.op {
        UnitOp::Multiply { format, .. } => (format, 1),
        UnitOp::Product { format } => (format, call.constant(1)),
        _ => return 0,
    };
    (fragments * 2 * 16 * 16 * format.depth() * format.packing() / 32) as u32
}
