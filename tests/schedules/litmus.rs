//! The classic litmus tests: what PTX forbids never happens, and what the simulator claims to show does.
//!
//! One kernel interprets a test, and fails after a barrier of the grid if it had the outcome in
//! question. The names are those of Alglave and others (2015), and the verdicts follow the axioms of
//! PTX's manual, with loads that acquire.

use gpu_runtime::prelude::*;
use gpu_runtime::{ErrorKind, Exploration};

use crate::support::simulator;

const STORE: u32 = 1;
const LOAD: u32 = 2;
const ADD: u32 = 3;
const EXCHANGE: u32 = 4;
const FENCE: u32 = 5;
const BLOCK_FENCE: u32 = 6;
const SYNC_WARP: u32 = 7;

/// An operation, its cell, its operand, and the value that it reads in the outcome.
type Instruction = [u32; 4];

const LENGTH: usize = 4;
const ANY: u32 = u32::MAX;

/// `last` has the value that each cell ends with in the outcome.
#[kernel]
fn litmus(code: &[Instruction], last: [u32; 3], cells: &mut [u32], hits: &mut [bool]) {
    let me = blockIdx.x * blockDim.x + threadIdx.x;
    let mut is_hit = true;
    for &[operation, cell, operand, wanted] in &code[me * LENGTH..][..LENGTH] {
        let cell = &mut cells[cell as usize];
        match operation {
            STORE => atomic_store(cell, operand),
            EXCHANGE => _ = atomic_exch(cell, operand),
            LOAD => is_hit &= atomic_load(cell) == wanted,
            ADD => is_hit &= atomic_add(cell, operand) == wanted,
            FENCE => threadfence(),
            BLOCK_FENCE => threadfence_block(),
            SYNC_WARP => syncwarp(0b11),
            _ => {}
        }
    }
    hits[me] = is_hit;
    grid_sync();
    let ends_so = (0..3).all(|cell| last[cell] == ANY || last[cell] == cells[cell]);
    assert!(!(ends_so && hits.iter().all(|&hit| hit)), "the outcome has happened");
}

fn instruction(text: &str) -> Instruction {
    let cell = |name: &str| "xyz".find(name).unwrap() as u32;
    let number = |text: &str| text.parse().unwrap();
    match text.split(' ').collect::<Vec<_>>()[..] {
        [""] => [0; 4],
        ["fence"] => [FENCE, 0, 0, 0],
        ["narrow"] => [BLOCK_FENCE, 0, 0, 0],
        ["meet"] => [SYNC_WARP, 0, 0, 0],
        [name, "=", value] => [STORE, cell(name), number(value), 0],
        [name, "swap", value] => [EXCHANGE, cell(name), number(value), 0],
        [name, "is", value] => [LOAD, cell(name), 0, number(value)],
        [name, "is", value, "+", amount] => [ADD, cell(name), number(amount), number(value)],
        _ => panic!("`{text}` is no instruction"),
    }
}

/// Blocks stand between `||`, and their threads between `|`.
fn can_happen(test: &str, last: [u32; 3]) -> bool {
    let blocks = Vec::from_iter(test.split("||").map(|it| Vec::from_iter(it.split('|'))));
    let threads = blocks.iter().map(Vec::len).max().unwrap();
    let mut code = vec![[0; 4]; blocks.len() * threads * LENGTH];
    for (block, programs) in blocks.iter().enumerate() {
        for (thread, program) in programs.iter().enumerate() {
            for (step, text) in program.split(';').enumerate() {
                code[(block * threads + thread) * LENGTH + step] = instruction(text.trim());
            }
        }
    }
    let gpu = simulator().explore(Exploration::All).build().unwrap();
    let (code, mut cells) = (gpu.upload(&code).unwrap(), gpu.zeros(3).unwrap());
    let mut hits = gpu.zeros(blocks.len() * threads).unwrap();
    let call = litmus(&code, last, &mut cells, &mut hits).cooperative();
    match gpu.launch(blocks.len(), threads, call) {
        Ok(report) => {
            assert!(report.coverage().unwrap().is_complete(), "{test}: {report}");
            false
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Panic, "{test}: {error}");
            true
        }
    }
}

#[track_caller]
fn assert_verdicts(allowed: &[&str], forbidden: &[&str]) {
    for test in allowed {
        assert!(can_happen(test, [ANY; 3]), "this should happen: {test}");
    }
    for test in forbidden {
        assert!(!can_happen(test, [ANY; 3]), "this is forbidden: {test}");
    }
}

#[test]
fn message_passing() {
    assert_verdicts(
        &[
            "x = 1; y = 1 || y is 1; x is 0",
            "x = 1; y = 1 || y is 1; fence; x is 0",
            "x = 1; narrow; y = 1 || y is 1; fence; x is 0",
            "x = 1; y = 1 | y is 1; x is 0",
            "x swap 1; y swap 1 || y is 1 + 0; x is 0 + 0",
        ],
        &[
            "x = 1; fence; y = 1 || y is 1; x is 0",
            "x = 1; narrow; y = 1 | y is 1; x is 0",
            "x swap 1; fence; y swap 1 || y is 1 + 0; x is 0 + 0",
            "x = 1; meet | meet; x is 0",
            "x = 1; meet | meet; fence; y = 1 || y is 1; x is 0",
        ],
    );
}

#[test]
fn store_buffering() {
    assert_verdicts(
        &[
            "x = 1; y is 0 || y = 1; x is 0",
            "x = 1; fence; y is 0 || y = 1; x is 0",
            "x = 1; narrow; y is 0 || y = 1; fence; x is 0",
            "x = 1; x is 1; y is 0 || y = 1; y is 1; x is 0",
        ],
        &[
            "x = 1; fence; y is 0 || y = 1; fence; x is 0",
            "x = 1; narrow; y is 0 | y = 1; narrow; x is 0",
            "x = 1; narrow; y is 0 | y = 1; fence; x is 0",
            "x = 1; fence; y is 0 + 0 || y = 1; fence; x is 0 + 0",
        ],
    );
}

#[test]
fn load_buffering() {
    assert_verdicts(&[], &["x is 1; fence; y = 1 || y is 1; fence; x = 1"]);
}

#[test]
fn each_cell_is_coherent() {
    assert_verdicts(
        &["x = 1; x = 2 || x is 1; x is 2", "x = 1; x = 2; y = 1 || y is 1; x is 0; x is 1"],
        &[
            "x = 1 || x is 1; x is 0",
            "x = 1; x = 2 || x is 2; x is 1",
            "x = 1; x is 0 || y = 1",
            "x is 1; x = 1 || y = 1",
            "x = 1; x is 2 || x = 2; x is 1",
            "x = 1 || x = 2 || x is 1; x is 2 || x is 2; x is 1",
        ],
    );
    assert!(!can_happen("x = 1; x = 2 || x is 2", [1, ANY, ANY]));
    assert!(!can_happen("x = 1 || x is 1; x = 2", [1, ANY, ANY]));
}

#[test]
fn updates_are_indivisible() {
    assert_verdicts(
        &["x = 5; y = 1 || y is 1; x is 0 + 1"],
        &[
            "x is 0 + 1 || x is 0 + 1",
            "x is 0 + 1; y = 1 || y is 1; x is 0 + 1",
            "x = 5 || x is 0 + 1 || x is 0 + 2",
        ],
    );
    assert!(!can_happen("x = 5 || x is 0 + 1", [1, ANY, ANY]));
}

#[test]
fn causality_passes_through_a_third_thread() {
    assert_verdicts(
        &[
            "x = 1 || x is 1; y = 1 || y is 1; x is 0",
            "x = 1 || x is 1; narrow; y = 1 || y is 1; x is 0",
            "x = 1; narrow; y = 1 | y is 1; narrow; z = 1 || z is 1; fence; x is 0",
        ],
        &[
            "x = 1 || x is 1; fence; y = 1 || y is 1; x is 0",
            "x = 1; fence; y = 1 || y is 1; fence; z = 1 || z is 1; x is 0",
            "x = 1; narrow; y = 1 | y is 1; fence; z = 1 || z is 1; x is 0",
        ],
    );
}

#[test]
fn an_update_carries_a_release_on_and_a_store_does_not() {
    assert_verdicts(
        &["x = 1; fence; y = 1 || y = 2 || y is 2; x is 0"],
        &[
            "x = 1; fence; y = 1 || y is 1 + 1 || y is 2; x is 0",
            "x = 1; narrow; y = 1 | y is 2; x is 0 || y is 1 + 1",
        ],
    );
}

#[test]
fn independent_reads_of_independent_writes() {
    assert_verdicts(
        &["x = 1 || y = 1 || x is 1; y is 0 || y is 1; x is 0"],
        &["x = 1 || y = 1 || x is 1; fence; y is 0 || y is 1; fence; x is 0"],
    );
}

#[test]
fn the_order_of_writes_follows_fences() {
    assert!(can_happen("x = 1; y = 2 || y = 1; x = 2", [1, 1, ANY]));
    assert!(!can_happen("x = 1; fence; y = 2 || y = 1; fence; x = 2", [1, 1, ANY]));
    assert!(can_happen("x = 2; y = 1 || y is 1; x = 1", [2, ANY, ANY]));
    assert!(!can_happen("x = 2; fence; y = 1 || y is 1; x = 1", [2, ANY, ANY]));
    assert!(!can_happen("x = 1; fence; y = 1 || y = 2; fence; x is 0", [ANY, 2, ANY]));
}
