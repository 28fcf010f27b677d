//! At each stop of the debugger, each variable has the value that plain Rust has there.
//!
//! The generator starts each statement with a comment `/*@ NUMBER NAMES */`. In plain Rust that
//! becomes a call of [`probe`].

use std::cell::RefCell;
use std::fmt::Debug;

use gpu_runtime::{Device, Dim3};

use crate::terminal::Terminal;
use crate::{Kernel, N, reference};

/// The number of a statement, and the values of its names.
pub type Probe = (usize, Vec<String>);

/// How many of the last stops are visited again, backwards.
const RETRACED: usize = 12;

thread_local! {
    pub static PROBES: RefCell<Vec<Probe>> = const { RefCell::new(Vec::new()) };
}

pub fn probe(number: usize, values: &[&dyn Debug]) {
    let values = values.iter().map(|value| format!("{value:?}")).collect();
    PROBES.with_borrow_mut(|probes| probes.push((number, values)));
}

/// What a stop shows of a statement's names, if its line has the comment.
fn seen(line: &str, locals: &str) -> Option<Probe> {
    let mut words = line.split_once("/*@ ")?.1.split_once(" */")?.0.split(' ');
    let value = |name: &str| {
        let line = locals.lines().find(|line| line.starts_with(&format!("{name}: ")));
        line.and_then(|line| line.split_once(" = ")).map_or("", |(_, value)| value).to_owned()
    };
    Some((words.next()?.parse().ok()?, words.map(value).collect()))
}

pub fn compare(blocks: usize, block: Dim3, kernel: Kernel, plain: reference::Plain) {
    let input = crate::input();
    let program = || {
        let gpu = Device::new().unwrap();
        let mut out = gpu.zeros(blocks * block.count()).unwrap();
        let (own_input, mut counters) = (gpu.upload(&input).unwrap(), gpu.zeros(8).unwrap());
        gpu.launch(blocks, block, kernel(N, &own_input, &mut out, &mut counters)).unwrap();
        assert_eq!(out.to_vec().unwrap(), reference::run(blocks, block, &input, plain).results);
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    let probes = reference::run(blocks, block, &input, plain).probes;
    for (index, thread) in [(blocks - 1, block.count() * 2 / 3), (0, 0)] {
        terminal.say("reverse-continue");
        terminal.say(&format!("block {index} thread {thread}"));
        let mut expected = probes[index * block.count() + thread].iter().peekable();
        let mut stops = Vec::new();
        loop {
            let line = terminal.say("step");
            if line.contains("The thread has finished.") {
                break;
            }
            let locals = terminal.say("info locals");
            assert!(line.contains(" | ") && !locals.starts_with("error"), "{line}\n{locals}");
            if let Some(seen) = seen(&line, &locals) {
                // A thread comes back to the line of a loop, where plain Rust has no probe.
                let is_loop = line.contains("for i") || line.contains("while i");
                let is_next = expected.next_if_eq(&&seen).is_some();
                assert!(is_next || is_loop, "{line}\n{locals}\nexpected {:?}", expected.peek());
            }
            stops.push(locals);
        }
        assert_eq!(expected.next(), None);
        for locals in stops.iter().rev().take(RETRACED) {
            terminal.say("reverse-step");
            assert_eq!(&terminal.say("info locals"), locals);
        }
    }
    terminal.passes();
}
