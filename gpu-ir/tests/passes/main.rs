//! Each pass on small kernels: IR in, and IR out.
//!
//! A file in `cases` has any number of these, with `// ----` between them:
//!
//! ```text
//! // Why the result is right.
//! // run: decide simplify
//! // assume: blockdim.x 256, n 1..=1000, width folded 64
//! kernel …
//! // gives:
//! the statements afterwards
//! ```
//!
//! `UPDATE_CASES=1` writes what the passes give now, to be read before it is committed.

use std::fs;
use std::path::Path;

use gpu_ir::analysis::ranges::Interval;
use gpu_ir::passes::{self, Ambiguous, Barriers, Branches, Loads};
use gpu_ir::{Assumptions, Form, Input, Kernel, Target, parse, pipeline, verify};

const GIVES: &str = "// gives:\n";
const BETWEEN: &str = "\n// ----\n\n";

fn setting<'a>(case: &'a str, key: &str) -> &'a str {
    case.lines().find_map(|line| line.strip_prefix(key)).unwrap_or("")
}

fn assumptions(kernel: &Kernel, text: &str) -> Assumptions {
    let mut assumptions = Assumptions::none(kernel);
    let name = |input: Input| match (input, input.reg()) {
        (Input::Builtin(it), _) => {
            format!("{it:?}").to_lowercase().replace('(', ".").replace(')', "")
        }
        (_, reg) => kernel.regs[reg.unwrap().index()].name.clone().unwrap_or_default(),
    };
    for words in text.split_terminator(',').map(|it| it.split_whitespace().collect::<Vec<_>>()) {
        let assumed = assumptions.0.iter_mut().find(|it| name(it.input) == words[0]).unwrap();
        let values = words[words.len() - 1];
        let (low, high) = values.split_once("..=").unwrap_or((values, values));
        assumed.range = Interval::new(low.parse().unwrap(), high.parse().unwrap());
        assumed.is_folded = words[1] == "folded";
    }
    assumptions
}

/// Gives the form that the pass leaves.
fn run(pass: &str, kernel: &mut Kernel, assumed: &Assumptions) -> Form {
    let (pass, option) = pass.split_once(':').unwrap_or((pass, ""));
    let barriers = if option == "cpu" { Barriers::Spill } else { Barriers::KeepRegisters };
    let target = if option == "cpu" { Target::Cpu } else { Target::Gpu { reciprocals: 2 } };
    match pass {
        "enter_ssa" => passes::enter_ssa(kernel),
        "simplify" if option == "keep" => passes::simplify(kernel, Branches::Keep),
        "simplify" => passes::simplify(kernel, Branches::Select),
        "remove_dead" if option == "keep" => passes::remove_dead(kernel, Loads::Keep),
        "remove_dead" => passes::remove_dead(kernel, Loads::Drop),
        "rotate" => _ = passes::rotate(kernel),
        "unroll" => _ = passes::unroll(kernel, passes::MOST_STATEMENTS).unwrap(),
        "flatten" => _ = passes::flatten(kernel),
        "mark_loops_over_small_arrays" => _ = passes::mark_loops_over_small_arrays(kernel),
        "normalise_inductions" => passes::normalise_inductions(kernel),
        "number_values" => passes::number_values(kernel, barriers),
        "hoist_invariants" => passes::hoist_invariants(kernel, barriers),
        "specialise" => passes::specialise(kernel, assumed),
        "decide" => _ = passes::decide(kernel, assumed),
        "drop_late_exits" => passes::drop_late_exits(kernel, assumed),
        "hoist_checks" => _ = passes::hoist_checks(kernel, assumed, barriers),
        "displace" => passes::displace(kernel),
        "note_fits" => passes::note_fits(kernel, assumed),
        "resolve_selections" => passes::resolve_selections(kernel),
        "hoist_common_loads" => passes::hoist_common_loads(kernel),
        "carry_best_values" => passes::carry_best_values(kernel),
        "widen" => passes::widen(kernel),
        "narrow" => passes::narrow(kernel, assumed),
        "multiply_by_reciprocals" => _ = passes::multiply_by_reciprocals(kernel, assumed, 1),
        _ => {
            match pass {
                "resolve" => _ = passes::resolve(kernel, Ambiguous::Branch),
                "promote" => _ = passes::promote(kernel, &Default::default()),
                "leave_ssa" => passes::leave_ssa(kernel),
                "tabulate_lanes" => passes::tabulate_lanes(kernel, assumed),
                "drop_unread_shuffles" => passes::drop_unread_shuffles(kernel),
                "coalesce" => passes::coalesce(kernel),
                "sink_stores" => passes::sink_stores(kernel),
                "load_parameters" => passes::load_parameters(kernel),
                "compact" => passes::compact(kernel),
                "prepare" => pipeline::prepare(kernel, Loads::Drop).unwrap(),
                "optimise" => *kernel = pipeline::optimise(kernel, assumed, target).kernel,
                _ => panic!("there is no pass `{pass}`"),
            }
            return Form::Registers;
        }
    }
    Form::Ssa
}

/// The case with what its passes give.
fn completed(case: &str) -> String {
    let input = case.split(GIVES).next().unwrap();
    let mut kernel = parse(input).unwrap_or_else(|why| panic!("{why}, in:\n{input}"));
    let assumed = assumptions(&kernel, setting(input, "// assume:"));
    for pass in setting(input, "// run:").split_whitespace() {
        let form = run(pass, &mut kernel, &assumed);
        verify(&kernel, form).unwrap_or_else(|why| panic!("`{pass}`: {why}, in:\n{kernel}"));
    }
    let text = kernel.to_string();
    format!("{input}{GIVES}{}", text.split_once("\n\n").unwrap().1)
}

#[test]
fn each_case_gives_what_its_file_says() {
    let (mut count, mut wrong) = (0, Vec::new());
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/cases")).unwrap()
    {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let cases: Vec<_> = text.split(BETWEEN).map(|case| (case, completed(case))).collect();
        count += cases.len();
        if std::env::var_os("UPDATE_CASES").is_some() {
            let all: Vec<_> = cases.into_iter().map(|(_, found)| found).collect();
            fs::write(&path, all.join(BETWEEN)).unwrap();
        } else {
            let differing = cases.iter().filter(|(expected, found)| expected != found);
            wrong.extend(
                differing.map(|(_, found)| format!("{} now has:\n{found}", path.display())),
            );
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}
