//! Runs random kernels on the interpreter before and after the passes, for both targets and under
//! each kind of assumption. Results and faults must be the same.

use std::sync::Arc;

use crate::backend::cpu::sample::{Trial, difference, interpret, seeds};
use crate::ir::analysis::ranges::Interval;
use crate::ir::passes::Loads;
use crate::ir::pipeline::{optimise, prepare};
use crate::ir::random::Sample;
use crate::ir::{
    Assumption, Assumptions, Builtin, Input, Inst, Kernel, MessageId, Op, Operand, Scalar, Stmt,
    Target, contains, parse,
};
use crate::launch::Inputs;

/// The ways to assume something of an input that has a value.
const ASSUMPTIONS: [fn(Assumption, i128) -> Assumption; 4] = [
    |nothing, _| nothing,
    |it, value| {
        let is_folded = matches!(it.input, Input::Builtin(Builtin::BlockDim(_)));
        Assumption { range: Interval::point(value), is_folded, ..it }
    },
    |it, value| Assumption { range: Interval::point(value), is_folded: true, ..it },
    |it, value| Assumption { range: it.range.meet(Interval::new(value / 2, 2 * value + 1)), ..it },
];

/// Makes a kernel fault where an operation overflows that is said not to. The interpreter would wrap.
fn check_exact_operations(kernel: &mut Kernel, body: Vec<Inst>) -> Vec<Inst> {
    let mut checked = Vec::new();
    for mut inst in body {
        for inner in inst.stmt.bodies_mut() {
            *inner = check_exact_operations(kernel, std::mem::take(inner));
        }
        if let Stmt::Assign { dst, op: Op::Exact(op, a, b) } = inst.stmt {
            let (site, ty) = (inst.site, kernel.ty(dst));
            assert!(ty.bits() <= 32, "64 bits cannot tell whether a {ty:?} overflows");
            let mut define = |ty, op| {
                let dst = kernel.new_reg(ty);
                checked.push(Inst { site, stmt: Stmt::Assign { dst, op } });
                Operand::from(dst)
            };
            let wrapped = define(ty, Op::Binary(op, a, b));
            let [a, b, wrapped] = [a, b, wrapped].map(|it| define(Scalar::I64, Op::Cast(it)));
            let exact = define(Scalar::I64, Op::Binary(op, a, b));
            let index = define(Scalar::I64, Op::Binary(crate::ir::Binary::Xor, exact, wrapped));
            let (index, len) = (define(Scalar::U64, Op::Cast(index)), Operand::usize(1));
            checked.push(Inst { site, stmt: Stmt::Bounds { index, len, message: MessageId(0) } });
        }
        checked.push(inst);
    }
    checked
}

#[test]
fn the_passes_keep_results_and_faults() {
    let (mut mismatches, mut faults, mut narrowed) = (Vec::new(), 0, 0);
    for seed in seeds() {
        let sample = Sample::new(seed);
        let (written, mut prepared) = (Arc::new(sample.kernel.clone()), sample.kernel.clone());
        prepare(&mut prepared, Loads::Drop).unwrap();
        let prepared = Arc::new(prepared);
        for number in 0..4 {
            let trial = Trial::new(&sample, number);
            let ((grid, block), arguments) = (trial.shape(), &mut trial.arguments(trial.buffers()));
            let inputs = Inputs { grid, block, dynamic_shared: 0, arguments };
            let nothing = Assumptions::none(&prepared).0;
            let values = Vec::from_iter(nothing.iter().map(|it| inputs.value(&prepared, it.input)));
            let assume = ASSUMPTIONS[(number + seed / 2) as usize % ASSUMPTIONS.len()];
            let assumed = nothing.into_iter().zip(&values).map(|(it, &value)| assume(it, value));
            let is_cpu = (number + seed / 8) % 3 == 0;
            let target = if is_cpu { Target::Cpu } else { Target::Gpu { reciprocals: 4 } };
            let optimised = optimise(&prepared, &Assumptions(assumed.collect()), target);

            let added = Vec::from_iter(optimised.divisors.iter().map(|it| it.argument(&values)));
            let mut kernel = optimised.kernel;
            let text = kernel.to_string();
            assert_eq!(parse(&text).map(|it| it.to_string()), Ok(text), "seed {seed}");
            let is_exact = |stmt: &Stmt| matches!(stmt, Stmt::Assign { op: Op::Exact(..), .. });
            narrowed += usize::from(contains(&kernel.body, &is_exact));
            let body = std::mem::take(&mut kernel.body);
            kernel.body = check_exact_operations(&mut kernel, body);

            let expected = trial.outcome(&|launch| interpret(&written, launch));
            faults += usize::from(expected.is_err());
            let forms = [(Arc::clone(&prepared), &[][..]), (Arc::new(kernel), &added)];
            for (name, (kernel, added)) in ["prepared", "optimised"].into_iter().zip(forms) {
                let found = Trial { added, ..trial }.outcome(&|launch| interpret(&kernel, launch));
                if let Some(difference) = difference(&expected, &found) {
                    let all = || format!("{written}\n{kernel}");
                    let text = if seeds().count() == 1 { all() } else { String::new() };
                    mismatches.push(format!(
                        "{text}seed {seed}, launch {number}, {name} for {target:?}: {difference}"
                    ));
                }
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    let launches = 4 * seeds().count();
    assert!((launches / 20..launches / 2).contains(&faults), "{faults} of {launches} faulted");
    assert!(narrowed > launches / 10, "{narrowed} of {launches} were narrowed");
}
