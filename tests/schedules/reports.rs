//! A report tells what happened, and its seed makes it happen again.

use gpu_runtime::prelude::*;
use gpu_runtime::{ErrorKind, Exploration};

use crate::exclusion::{self, dekker};
use crate::flags::{self, atomic_message};
use crate::locks::{LOAD_THEN_STORE, OPPOSITE_ORDERS, philosophers, spin_lock};
use crate::support::{assert_error, in_own_process, simulator};
use crate::{Case, case};

/// Each step's block, and what its label says after naming the thread.
fn steps(case: Case) -> Vec<(usize, String)> {
    let error = case.launch(simulator()).unwrap_err();
    let steps = error.findings()[0].steps().iter().map(|step| {
        assert!(error.to_string().contains(&format!(
            "{}:{}: {}",
            step.file(),
            step.line(),
            step.label()
        )));
        (step.block().unwrap().x, step.label().rsplit(") ").next().unwrap().to_owned())
    });
    steps.collect()
}

#[track_caller]
fn assert_in_order(steps: &[(usize, String)], wanted: &[(usize, &str)]) {
    let mut rest = steps.iter();
    for (block, text) in wanted {
        assert!(
            rest.any(|step| step.0 == *block && step.1.starts_with(text)),
            "{text}: {steps:#?}"
        );
    }
}

#[test]
fn the_steps_show_both_threads_passing_a_broken_lock() {
    let steps = steps(case!(spin_lock<<<2, 1>>>(LOAD_THEN_STORE)));
    let read = "reads 0 from `sync[0]`";
    assert_in_order(&steps, &[(0, read), (0, "stores 1 in `sync[0]`"), (1, read), (1, "stores 1")]);
    assert!(steps.last().unwrap().1.ends_with("`data[0]`"), "{steps:#?}");
}

#[test]
fn the_steps_name_the_write_that_a_stale_load_has_missed() {
    let steps = steps(case!(atomic_message<<<2, 1>>>(flags::NO_FENCE)));
    let expected = [
        (0, "stores 5 in `data[0]`"),
        (0, "stores 1 in `sync[0]`"),
        (1, "reads 1 from `sync[0]`"),
        (1, "fences"),
        (1, "reads 0 from `data[0]`, and has not seen step 1 yet"),
    ];
    assert_eq!(steps, expected.map(|(block, text)| (block, text.to_owned())));
    let steps = self::steps(case!(dekker<<<2, 1>>>(exclusion::NO_FENCE)));
    assert!(steps.iter().any(|step| step.1.contains("has not seen step")), "{steps:#?}");
}

#[test]
fn the_steps_of_a_deadlock_show_who_holds_what() {
    let steps = steps(case!(philosophers<<<2, 1>>>(OPPOSITE_ORDERS)));
    let taken = [(0, "changes `sync[0]` from 0 to 1"), (1, "changes `sync[1]` from 0 to 1")];
    assert_in_order(&steps, &[taken[0], taken[1], (0, "reads 1 from `sync[1]`")]);
    assert!(steps.len() <= 6, "{steps:#?}");
}

#[kernel]
fn draw(next: &mut u32, order: &mut [usize]) {
    order[atomic_add(next, 1) as usize] = blockIdx.x;
}

#[test]
fn a_seed_replays_its_run_without_checks_and_leaves_other_kernels_alone() {
    let case = case!(atomic_message<<<2, 1>>>(flags::NO_FENCE));
    let error = case.launch(simulator()).unwrap_err();
    let finding = &error.findings()[0];
    let builder = simulator().seed(finding.seed().unwrap());
    assert_eq!(case.launch(builder.clone()).unwrap_err().findings()[0].steps(), finding.steps());

    let gpu = builder.checks(false).build().unwrap();
    let [mut sync, mut data] = [(); 2].map(|()| gpu.zeros(1).unwrap());
    let result = gpu.launch(2, 1, atomic_message(flags::NO_FENCE, &mut sync, &mut data));
    assert_error(result, ErrorKind::Panic, &["left: 0"]);
    let mut order = gpu.zeros(9).unwrap();
    gpu.launch(9, 1, draw(&mut gpu.zeros(1).unwrap(), &mut order)).unwrap();
    assert!(order.to_vec().unwrap().into_iter().eq(0..9));
}

#[test]
fn only_the_launchs_own_run_prints() {
    #[kernel]
    fn announce(next: &mut u32) {
        if atomic_add(next, 1) == 0 {
            println!("block {} has won", blockIdx.x);
        }
    }
    let output = in_own_process(&[], || {
        let gpu = simulator().checks(true).build().unwrap();
        let report = gpu.launch(3, 1, announce(&mut gpu.zeros(1).unwrap())).unwrap();
        assert!(report.coverage().unwrap().schedules() > 3);
    });
    if let Some(output) = output {
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("block 0 has won") && text.matches("has won").count() == 1, "{text}");
    }
}

#[test]
fn any_number_is_a_seed_under_which_a_correct_lock_is_clean() {
    let mut random = fastrand::Rng::with_seed(3);
    let replaying = case!(spin_lock<<<2, 1>>>(LOAD_THEN_STORE)).launch(simulator()).unwrap_err();
    let prefix = replaying.findings()[0].seed().unwrap() >> 44 << 44;
    for _ in 0..300 {
        let (seed, card) = (prefix + random.u64(..1 << 44), ["h100", "t4"][random.usize(..2)]);
        let builder = simulator().name(card).seed(seed).explore(Exploration::Off);
        case!(spin_lock<<<3, 3>>>(crate::CORRECT)).launch(builder).unwrap();
    }
}

#[test]
fn the_help_names_the_mistake_that_the_steps_show() {
    let helps = [
        (case!(spin_lock<<<2, 1>>>(LOAD_THEN_STORE)), "in one step"),
        (case!(philosophers<<<2, 1>>>(OPPOSITE_ORDERS)), "in one order"),
        (case!(atomic_message<<<2, 1>>>(flags::NO_FENCE)), "`threadfence()` after the write"),
    ];
    for (case, help) in helps {
        let error = case.launch(simulator()).unwrap_err();
        let given = Vec::from_iter(error.findings()[0].helps());
        assert!(given.len() == 1 && given[0].contains(help), "{error}");
    }
}
