//! Any thread of any block, and many threads at once.

use gpu_runtime::prelude::*;

use crate::gpu;
use crate::terminal::Terminal;

#[kernel]
fn parted(out: &mut [usize]) {
    let t = threadIdx.y * blockDim.x + threadIdx.x;
    if t >= 90 {
        return;
    }
    let mut sum = blockIdx.y * 1000;
    for round in 0..3 {
        if t % 32 < 4 {
            let extra = t + round;
            sum += extra; // then
        } else {
            sum += 1; // else
        }
        syncthreads(); // barrier
    }
    out[(blockIdx.y * 2 + blockIdx.x) * 96 + t] = sum;
}

fn run_parted() {
    let gpu = gpu();
    gpu.launch((2, 2), (16, 6), parted(&mut gpu.zeros(384).unwrap())).unwrap();
}

#[test]
fn it_says_which_lanes_are_active_and_where_the_others_wait() {
    let Some(mut terminal) = Terminal::of_test(&[], run_parted) else { return };
    terminal
        .expect("info threads", &["* threads 0-31 ", "active at", "threads 32-95", "not started"]);
    terminal.say(&format!("break {} if t == 65", at!("then")));
    terminal.expect("continue", &["thread (1, 4, 0)"]);
    let (barrier, otherwise) = (at!("barrier"), at!("else"));
    let waits = ["threads 0-63", "waiting at the barrier", &barrier, "* threads 64-67", "active"];
    let rest = ["threads 68-89", "inactive, waiting at", &otherwise, "threads 90-95", "finished"];
    terminal.expect("info cuda threads", &[&waits[..], &rest].concat());
    terminal.expect(
        "lanes extra",
        &["thread 64 (0, 4, 0)", "64", "* thread 65", "65", "threads 68-95", "has none"],
    );
    terminal.expect("lanes sum", &["threads 64-67  0\n", "threads 68-89  0 (inactive)"]);
    terminal.expect("thread 2", &["thread (2, 0, 0)", "waiting at the barrier"]);
    terminal.shows("sum", "usize = 2");
    terminal.expect("next", &["for round"]);
    terminal.passes();
}

#[test]
fn other_threads_and_blocks_are_seen_in_the_same_iteration() {
    for seed in ["", "7"] {
        let Some(mut terminal) = Terminal::of_test(&[("GPU_SEED", seed)], run_parted) else {
            return;
        };
        terminal.say(&format!(
            "tbreak {} if round == 1 && t == 1 && blockIdx.x + blockIdx.y == 0",
            at!("then")
        ));
        terminal.say("continue");
        let rows = [
            "* thread 1 (1, 0, 0)",
            "3",
            "threads 4-31",
            "(does not get here)",
            "thread 67 (3, 4, 0)",
            "135",
        ];
        terminal.expect("threads sum + extra", &rows);
        terminal.shows("extra", "usize = 2");
        terminal.expect(
            "cuda block (0,1) thread (2,2)",
            &["block (0, 1, 0), thread (2, 2, 0)", &at!("then")],
        );
        terminal.expect("info locals", &["t: usize = 34", "sum: usize = 1034", "round: usize = 1"]);
        terminal.expect(
            "block 1 thread 40",
            &["never gets to this line", "block (1, 0, 0), thread (8, 2, 0)"],
        );
        terminal.expect("warp 2 lane 1", &["thread (1, 4, 0)"]);
        terminal.expect("thread 96", &["error: there is no thread 96: the last is 95"]);
        terminal.expect("block 0,2", &["error: there is no block (0, 2, 0)"]);
        terminal.passes();
    }
}

#[test]
fn the_blocks_of_a_cluster_and_of_a_cooperative_grid_can_be_stepped_together() {
    #[kernel]
    fn neighbours(out: &mut [usize]) {
        #[shared]
        let mut cell: [usize; 1];
        cell[0] = 0;
        cluster_sync();
        let theirs = map_shared_rank_mut(&mut cell, 1 - clusterBlockIdx.x);
        theirs[0] = blockIdx.x + 10; // remote
        cluster_sync();
        out[blockIdx.x] = cell[0]; // own
    }
    #[kernel]
    fn rotate(data: &mut [usize]) {
        let value = data[(blockIdx.x + 1) % gridDim.x];
        grid_sync();
        data[blockIdx.x] = value; // rotated
    }
    let program = || {
        let gpu = gpu();
        let mut out = gpu.zeros(4).unwrap();
        gpu.launch(4, 1, neighbours(&mut out).cluster(2)).unwrap();
        gpu.launch(4, 1, rotate(&mut out).cooperative()).unwrap();
        assert_eq!(out.to_vec().unwrap(), [10, 13, 12, 11]);
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say(&format!("tbreak {} if blockIdx.x == 2", at!("own")));
    terminal.say("continue");
    terminal.shows("theirs", "&mut [usize; 1] = [12]");
    terminal.expect("writer cell[0]", &["has made it 13", "block (3, 0, 0)", &at!("remote")]);
    terminal.say(&format!("break {} if blockIdx.x == 3", at!("rotated")));
    terminal.say("continue");
    terminal.expect("reverse-next 2", &["grid_sync", "let value"]);
    terminal.shows("data", "&mut [usize] = [11, 10, 13, 12]");
    terminal.passes();
}

#[test]
fn the_same_iteration_is_that_of_each_loop_however_often_a_thread_has_run_the_line() {
    #[kernel]
    fn uneven(out: &mut [usize]) {
        let t = threadIdx.x;
        let mut sum = 0;
        for m in 0..3 {
            for k in 0..t + 1 {
                sum += m * 100 + k; // nested
            }
        }
        for k in 0..4 {
            if (t + k) & 1 == 0 {
                sum += k; // alternate
            }
        }
        out[t] = sum;
    }
    let program = || {
        let gpu = gpu();
        gpu.launch(1, 64, uneven(&mut gpu.zeros(64).unwrap())).unwrap();
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say(&format!("tbreak {} if t == 0 && m == 2", at!("nested")));
    terminal.say("continue");
    terminal.expect("threads m", &["threads 0-63  2"]);
    terminal.say(&format!("tbreak {} if t == 0 && k == 2", at!("alternate")));
    terminal.say("continue");
    terminal.expect("threads k", &["thread 0   2", "thread 1   (does not get here)"]);
    terminal.expect("thread 33", &["does not get to this line in the same iteration"]);
    terminal.passes();
}
