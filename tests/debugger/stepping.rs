//! Steps in both directions, and the stack of calls.

use gpu_runtime::prelude::*;

use crate::gpu;
use crate::terminal::Terminal;

#[device]
fn square(x: u32) -> u32 {
    let product = x * x; // square
    product + 1
}

#[device]
fn twice<T: Number>(x: T) -> T {
    x + x
}

#[kernel]
fn calls(out: &mut [u32]) {
    let t = threadIdx.x as u32;
    let a = square(t) + twice(t); // both
    let mut sum = 0;
    for k in 0..3_u32 {
        sum += k.pow(2).max(a); // body
    }
    let scale = |x: u32| {
        x * a // closure
    };
    out[threadIdx.x] = (1..3).map(scale).sum::<u32>() + sum; // last
}

fn run_calls() {
    let (gpu, expected) = (gpu(), [9, 24, 54, 96]);
    let mut out = gpu.zeros(4).unwrap();
    gpu.launch(1, 4, calls(&mut out)).unwrap();
    assert_eq!(out.to_vec().unwrap(), expected);
}

#[test]
fn next_goes_over_calls_and_round_loops_and_reverse_next_retraces_it() {
    let Some(mut terminal) = Terminal::of_test(&[], run_calls) else { return };
    assert!(terminal.greeting.contains("let t = threadIdx.x as u32;"), "{}", terminal.greeting);
    let round = ["sum +=", "for k"];
    let lines =
        [&["let a", "let mut sum", "for k"][..], &round, &round, &round, &["let scale", "out["]];
    let mut seen = Vec::new();
    for line in lines.concat() {
        seen.push(terminal.say("info locals"));
        terminal.expect("next", &[line]);
    }
    for locals in seen.iter().rev() {
        terminal.say("reverse-next");
        assert_eq!(&terminal.say("info locals"), locals);
    }
    terminal.expect("reverse-next", &["error: the thread has run no earlier line"]);
    terminal.expect("next 12", &["out[", "The thread has finished."]);
    terminal.passes();
}

#[test]
fn step_enters_the_users_functions_and_closures_but_not_the_library() {
    let Some(mut terminal) = Terminal::of_test(&[], run_calls) else { return };
    terminal.expect("thread 3", &["thread (3, 0, 0)"]);
    terminal.expect("step 2", &["in `square`", "let product"]);
    terminal.expect("backtrace", &["#0 `square`", &at!("square"), "#1 `calls`", &at!("both")]);
    terminal.expect("print t", &["no `t` is in scope", "`up`"]);
    terminal.expect("up", &["#1 `calls`"]);
    terminal.shows("t", "u32 = 3");
    terminal.expect("down", &["#0 `square`"]);
    terminal.expect("finish", &["`square` has returned 10", "let a"]);
    terminal.expect("step", &["in `twice`", "x + x"]);
    terminal.shows("x", "u32 = 3");
    terminal.expect("reverse-step", &["in `square`", "product + 1"]);
    // The second call of that line is no part of the first.
    terminal.expect("next", &["in `calls`", "let mut sum"]);
    terminal.expect("step 2", &["sum +="]);
    terminal.expect("step", &["for k"]);
    terminal.expect("until", &["sum +="]);
    terminal.expect("until", &["let scale"]);
    terminal.expect("step 2", &["in a closure", "x * a"]);
    terminal.expect("info locals", &["a: u32 = 16", "x: u32 = 1"]);
    terminal.expect("step", &["x * a"]);
    terminal.shows("x", "u32 = 2");
    terminal.expect("reverse-finish", &[&at!("last")]);
    terminal.expect("finish", &["Kernel `calls` has ended."]);
    terminal.shows("out", "&mut [u32] = [9, 24, 54, 96]");
    terminal.passes();
}

#[test]
fn each_recursive_call_has_a_frame_with_its_own_variables() {
    #[device]
    fn factorial(n: u32, calls: &mut u32) -> u32 {
        *calls += 1;
        let mut own = n * 10;
        if n == 0 {
            return 1; // deepest
        }
        let rest = factorial(n - 1, calls); // inner
        own += 1;
        n * rest + own - own
    }
    #[kernel]
    fn recursive(out: &mut [u32]) {
        let mut calls = 0;
        out[threadIdx.x] = factorial(threadIdx.x as u32, &mut calls);
    }
    let program = || {
        let gpu = gpu();
        gpu.launch(1, 4, recursive(&mut gpu.zeros(4).unwrap())).unwrap();
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say(&format!("tbreak {} if threadIdx.x == 3", at!("deepest")));
    terminal.say("continue");
    terminal.expect("bt", &["#0 `factorial`", "#3 `factorial`", &at!("inner"), "#4 `recursive`"]);
    for n in 0..4 {
        terminal.say(&format!("frame {n}"));
        let own = format!("own: u32 = {}", n * 10);
        terminal.expect("info locals", &[&format!("n: u32 = {n}"), "calls: &mut u32 = 4", &own]);
    }
    terminal.say("frame 1");
    terminal.expect("finish", &["`factorial` has returned 1"]);
    terminal.expect("next", &["own += 1"]);
    terminal.expect("info locals", &["n: u32 = 2", "own: u32 = 20", "rest: u32 = 1"]);
    terminal.expect("reverse-next", &["let rest"]);
    terminal.shows("n", "u32 = 2");
    terminal.expect("next", &["own += 1"]);
    terminal.shows("n", "u32 = 2");
    terminal.passes();
}

#[test]
fn going_back_changes_nothing_that_the_launch_writes_or_prints() {
    #[kernel]
    fn count(total: &mut [u32]) {
        println!("block {}", blockIdx.x);
        atomic_add(&mut total[0], 1); // add
        total[blockIdx.x + 1] += 5;
    }
    let program = || {
        let gpu = gpu();
        let mut total = gpu.zeros(9).unwrap();
        gpu.launch(8, 1, count(&mut total)).unwrap();
        assert_eq!(total.to_vec().unwrap(), [8, 5, 5, 5, 5, 5, 5, 5, 5]);
    };
    let Some(mut terminal) = Terminal::of_test(&[("RUST_TEST_NOCAPTURE", "1")], program) else {
        return;
    };
    terminal.say(&format!("break {}", at!("add")));
    terminal.expect("continue 6", &["block (5, 0, 0)"]);
    terminal.expect("reverse-continue 3", &["block (2, 0, 0)"]);
    terminal.shows("total", "&mut [u32] = [2, 5, 5, 0, 0, 0, 0, 0, 0]");
    terminal.expect("continue 4", &["block (6, 0, 0)"]);
    terminal.shows("total[0]", "u32 = 6");
    terminal.expect("reverse-continue 9", &["block (0, 0, 0)", "The launch starts here."]);
    terminal.shows("total[0]", "u32 = 0");
    let output = terminal.close();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && printed.matches("block ").count() == 8, "{printed}");
}
