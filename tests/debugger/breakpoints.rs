//! Breakpoints, watchpoints, and the last write of an element.

use gpu_runtime::prelude::*;

use crate::gpu;
use crate::terminal::Terminal;

#[device]
fn weight(k: usize) -> u32 {
    k as u32 + 1
}

#[kernel]
fn fill(data: &mut [u32]) {
    #[shared]
    let mut tile: [u32; 64];
    let i = blockIdx.x * blockDim.x + threadIdx.x; // first
    let mut sum = i as u32;

    // gap
    for k in 0..3 {
        sum += weight(k); // body
    }
    tile[threadIdx.x] = sum; // shared
    syncthreads();
    data[i] = tile[63 - threadIdx.x]; // store
}

#[kernel]
fn double(values: &mut [u32]) {
    values[threadIdx.x] *= 2; // double
}

fn run_both() {
    let gpu = gpu();
    let mut data = gpu.zeros(256).unwrap();
    gpu.launch(4, 64, fill(&mut data)).unwrap();
    gpu.launch(1, 200, double(&mut data.view_mut(10..).unwrap())).unwrap();
    assert_eq!(data.to_vec().unwrap()[17], 104);
}

#[test]
fn a_condition_picks_the_thread_and_a_count_picks_the_hit() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    // The first line is still to come for the first warp.
    terminal.say(&format!("break {} if threadIdx.x == 5 && blockIdx.x == 0", at!("first")));
    terminal.expect("continue", &["Breakpoint 1", "block (0, 0, 0), thread (5, 0, 0)"]);
    terminal.say(&format!("break debugger/{} hit 2 if i == 137", at!("body")));
    terminal.expect("continue", &["Breakpoint 2", "block (2, 0, 0), thread (9, 0, 0)"]);
    terminal.shows("k", "usize = 1");
    terminal.expect("info breakpoints", &["Breakpoint 1", "hits: 1", "on hit 2; hits: 2"]);
    terminal.say("delete");
    terminal.say("break weight if i == 200");
    terminal.say("ignore 3 2");
    terminal
        .expect("continue", &["Breakpoint 3", "block (3, 0, 0), thread (8, 0, 0), in `weight`"]);
    terminal.shows("k", "usize = 2");
    terminal.say("condition 3 k == 0 && i == 70");
    terminal.expect("reverse-continue", &["block (1, 0, 0), thread (6, 0, 0)"]);
    terminal.say("disable 3");
    terminal.expect("reverse-continue", &["The launch starts here."]);
    terminal.passes();
}

#[test]
fn a_breakpoint_moves_to_the_next_statement_or_waits_for_its_kernel() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    let absolute = format!("{}/tests/debugger/{}", env!("CARGO_MANIFEST_DIR"), at!("gap"));
    terminal.expect(&format!("tbreak {absolute}"), &["so it stops at line"]);
    terminal.expect("continue", &["for k in 0..3"]);
    terminal.expect(&format!("break {}", &at!("body")[1..]), &["did you mean `breakpoints.rs`?"]);
    terminal.expect("break wieght", &["did you mean `weight`?"]);
    terminal.expect(&format!("break {} if j == 1", at!("body")), &["error: no `j` is in scope"]);
    terminal
        .expect(&format!("break {} if sum", at!("body")), &["error: a condition must be a `bool`"]);
    terminal.expect("break double", &["Breakpoint 4", "waits for one that has"]);
    terminal.say(&format!("break {} if values[threadIdx.x + 100] > 999", at!("double")));
    terminal.expect("continue", &["Breakpoint 4", "thread (0, 0, 0), in `double`"]);
    terminal.expect(
        "continue",
        &["Breakpoint 5, whose condition fails: index 246", "thread (146, 0, 0)"],
    );
    terminal.passes();
}

#[test]
fn a_watchpoint_stops_after_each_access_and_follows_a_buffer_into_later_launches() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.say("watch data[17]");
    terminal.say("awatch tile[46]");
    terminal.expect(
        "continue",
        &["`tile[46]` was 0, and is now 52", "thread (46, 0, 0)", &at!("shared")],
    );
    terminal.expect("continue", &["`tile[46]` has been read, and is 52", "thread (17, 0, 0)"]);
    terminal.expect("continue", &["Watchpoint 1: `data[17]` was 0, and is now 52", &at!("store")]);
    terminal.expect("reverse-continue 2", &["`tile[46]` was 0, and is now 52"]);
    terminal.say("watch sum if sum > 47");
    terminal.expect(
        "reverse-continue 2",
        &["`sum` was 49, and is now 52", "`sum` was 47, and is now 49"],
    );
    terminal.expect("watch i", &["error: nothing can write `i`"]);
    terminal.say("delete 2 3");
    terminal.expect("continue 2", &["was 52, and is now 104", "thread (7, 0, 0), in `double`"]);
    terminal.passes();
}

#[test]
fn writer_goes_to_the_thread_and_the_line_of_the_last_write() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.expect(
        "writer data[200]",
        &["Nothing had written", "253", "block (3, 0, 0), thread (8, 0, 0)"],
    );
    terminal.expect(
        "writer data[70]",
        &["has made it 127", "block (1, 0, 0), thread (6, 0, 0)", &at!("store")],
    );
    terminal.expect(
        "who tile[63 - threadIdx.x]",
        &["block (1, 0, 0), thread (57, 0, 0)", &at!("shared")],
    );
    terminal.expect("writer sum", &["has made it 127", &at!("body")]);
    terminal.shows("k", "usize = 2");
    terminal.expect("writer 1 + 1", &["error: `1 + 1` is not in memory"]);
    terminal.passes();
}

#[test]
fn a_thread_among_a_million_is_reached_and_can_step_back() {
    #[kernel]
    fn ramp(out: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = i as u32 + 1; // ramp
    }
    let program = || {
        let gpu = gpu();
        let mut out = gpu.zeros(1 << 20).unwrap();
        gpu.launch(4096, 256, ramp(&mut out)).unwrap();
        assert!(out.to_vec().unwrap().into_iter().eq(1..=1 << 20));
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say(&format!("break {} if i == 999_999 || i == 400_000", at!("ramp")));
    terminal.expect(
        "continue 2",
        &["block (1562, 0, 0), thread (128, 0, 0)", "block (3906, 0, 0), thread (63, 0, 0)"],
    );
    terminal.shows("out[999_967..999_969]", "[u32] = [999968, 0]");
    terminal.expect("reverse-next", &["let i"]);
    terminal.shows("out[999_967..999_969]", "[u32] = [999968, 0]");
    terminal.expect("reverse-continue", &["block (1562, 0, 0), thread (128, 0, 0)"]);
    terminal.expect("writer out[7]", &["block (0, 0, 0), thread (7, 0, 0)"]);
    terminal.expect("block 4095", &["block (4095, 0, 0), thread (7, 0, 0)"]);
    terminal.passes();
}

#[test]
fn a_hit_keeps_its_number_after_a_move_backwards() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.say(&format!("break {} hit 2", at!("body")));
    for _ in 0..2 {
        terminal.expect("continue", &["Breakpoint 1", "block (0, 0, 0), thread (0, 0, 0)"]);
        terminal.shows("k", "usize = 1");
        terminal.expect("reverse-continue", &["The launch starts here."]);
    }
    terminal.expect("info breakpoints", &["hits: 2"]);
    terminal.passes();
}

#[test]
fn a_temporary_breakpoint_ends_even_if_another_is_reported() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.say(&format!("break {}", at!("body")));
    terminal.say(&format!("tbreak {}", at!("body")));
    terminal.expect("continue", &["Breakpoint 1"]);
    terminal.say("delete 1");
    terminal.expect("info breakpoints", &["There are no breakpoints."]);
    terminal.passes();
}

#[test]
fn a_watchpoint_says_whose_copy_it_sees() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.say(&format!("tbreak {} if i == 70", at!("body")));
    terminal.say("continue");
    terminal.expect("watch tile[3]", &["only the copy of block (1, 0, 0)"]);
    terminal.expect("watch sum", &["only the copy of block (1, 0, 0), thread (6, 0, 0)"]);
    assert!(!terminal.say("watch data[3]").contains("copy"));
    terminal.passes();
}

#[test]
fn the_forms_of_gdb_are_understood() {
    let Some(mut terminal) = Terminal::of_test(&[], run_both) else { return };
    terminal.expect("break +3", &["Breakpoint 1", &at!("gap")]);
    terminal.expect("watch -l data[3]", &["Watchpoint 2 on writes of `data[3]`"]);
    terminal.say("delete 1-2");
    terminal.expect("info breakpoints", &["There are no breakpoints."]);
    terminal.say("tbreak weight");
    terminal.say("continue");
    let innermost = terminal.say("bt 1");
    assert!(innermost.contains("#0") && !innermost.contains("#1"), "{innermost}");
    terminal.say("up");
    terminal.expect("break -2", &["Breakpoint 4", &at!("gap")]);
    terminal.expect("break -9999", &["error: ", "is no place"]);
    terminal.say("delete breakpoints");
    terminal.expect("info breakpoints", &["There are no breakpoints."]);
    terminal.passes();
}
