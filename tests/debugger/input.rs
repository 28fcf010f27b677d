//! What people type or pipe in, and which launches the debugger sees.

use std::thread;

use gpu_runtime::prelude::*;
use gpu_runtime::{Engine, ErrorKind};

use crate::gpu;
use crate::support::assert_error;
use crate::terminal::Terminal;

#[kernel]
fn mark(value: u32, out: &mut [u32]) {
    let i = threadIdx.x;
    out[i] = value; // mark
}

fn run_mark() {
    let gpu = gpu();
    let mut out = gpu.zeros(2).unwrap();
    gpu.launch(1, 2, mark(7, &mut out)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 7]);
}

#[test]
fn a_mistake_gets_a_message_that_helps() {
    let Some(mut terminal) = Terminal::of_test(&[], run_mark) else { return };
    let nested = format!("print {}1{}", "(".repeat(5000), ")".repeat(5000));
    let indexed = format!("print {}0{}", "out[".repeat(60), "]".repeat(60));
    for (line, cause) in [
        ("contineu", "did you mean `continue`?"),
        ("qui", "did you mean `quit`?"),
        ("rev", "could be `reverse-continue` or"),
        ("frobnicate", "`help` lists the commands"),
        ("set value = 3", "cannot change a value"),
        ("next please", "write `next [TIMES]`"),
        ("print", "write `print"),
        ("print/q value", "not a format"),
        ("print value +", "a value is missing at the end"),
        ("print out[0", "a `]` is missing"),
        ("print i", "declares one"),
        ("break 12 if value = 3", "`==` compares"),
        ("break input.rs:", "is no place"),
        ("break 12 hit x", "not a hit count"),
        ("delete 4", "there is no breakpoint 4"),
        ("thread 1,2,3,4", "write `thread"),
        ("info nothing", "write `info locals|"),
        ("up", "in no call"),
        (&nested, "an expression may have"),
        (&indexed, "nested too deeply"),
    ] {
        terminal.expect(line, &["error: ", cause]);
    }
    terminal.expect("help", &["break, b", "reverse-next, rn"]);
    terminal.expect("help watch", &["watch PLACE"]);
    terminal.expect("\u{feff}  P value\r", &["value: u32 = 7"]);
    terminal.expect("list", &[">", "let i = threadIdx.x;"]);
    terminal.passes();
}

#[test]
fn no_line_of_input_ends_the_program() {
    let Some(mut terminal) = Terminal::of_test(&[], run_mark) else { return };
    let commands = "break tbreak watch condition ignore delete print p/x lanes threads info frame up \
                    down list help whatis thread block warp lane writer access finding rn rs rc";
    let words = "value out i threadIdx . x [ ] ( ) , .. ..= as u8 f32 char bool if hit 0 1 -1 1e999 \
                 0x 18446744073709551615 340282366920938463463374607431768211455 ' 'é' é # :: : * & - \
                 ! / % << >> == < && len abs min unwrap Some thread i64::MIN";
    let [commands, words] = [commands, words].map(|all| Vec::from_iter(all.split_whitespace()));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut line = format!("{} ", commands[random.usize(..commands.len())]);
        for _ in 0..random.usize(..6) {
            line += words[random.usize(..words.len())];
            line += if random.bool() { " " } else { "" };
        }
        terminal.say(&line);
    }
    terminal.shows("value", "u32 = 7");
    terminal.passes();
}

#[test]
fn the_end_of_input_lets_the_program_run_on_at_full_speed_and_quit_ends_it() {
    let program = || {
        run_mark();
        let gpu = Device::builder().checks(false).build().unwrap();
        let report = gpu.launch(1, 2, mark(7, &mut gpu.zeros(2).unwrap())).unwrap();
        let has_native = !gpu_runtime::InstructionSet::available().is_empty();
        assert_eq!(matches!(report.engine(), Engine::Native(_)), has_native);
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say("break mark");
    terminal.passes();
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say("quit");
    assert_eq!(terminal.close().status.code(), Some(1));
}

#[test]
fn launches_from_several_threads_and_streams_take_turns() {
    let program = || {
        thread::scope(|scope| {
            for value in 0..4 {
                scope.spawn(move || {
                    let gpu = gpu();
                    let (stream, mut out) = (gpu.stream().unwrap(), gpu.zeros(2).unwrap());
                    gpu.launch(1, 2, mark(value, &mut out)).unwrap();
                    stream.launch(1, 2, mark(value + 4, &mut out)).unwrap();
                    stream.synchronize().unwrap();
                    assert_eq!(out.to_vec().unwrap(), [value + 4; 2]);
                });
            }
        });
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.say(&format!("break {}", at!("mark")));
    let mut values = Vec::new();
    for _ in 0..8 {
        terminal.expect("continue", &["Breakpoint 1"]);
        let value = terminal.say("print value");
        terminal.expect("reverse-next", &["let i"]);
        terminal.say("next");
        assert_eq!(terminal.say("print value"), value);
        values.push(value);
    }
    values.sort();
    assert_eq!(values, Vec::from_iter((0..8).map(|value| format!("value: u32 = {value}"))));
    terminal.passes();
}

#[test]
fn the_primitives_are_passed_over_and_a_step_goes_on_into_the_next_launch() {
    let program = || {
        let gpu = gpu();
        let mut data = gpu.upload(&[3_u32, 1, 2]).unwrap();
        gpu_runtime::primitives::sort(&gpu, &mut data).unwrap();
        gpu.launch(1, 1, mark(1, &mut data)).unwrap();
        gpu.launch(1, 1, mark(2, &mut data)).unwrap();
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    assert!(terminal.greeting.starts_with("Kernel `mark`"), "{}", terminal.greeting);
    terminal.shows("out", "&mut [u32] = [1, 2, 3]");
    terminal.expect("next 3", &["has finished", "Kernel `mark`"]);
    terminal.shows("value", "u32 = 2");
    terminal.passes();
}

#[test]
fn a_real_gpu_refuses_the_debugger() {
    let device = Device::builder().name("cuda").debug(true).build();
    assert_error(device, ErrorKind::Unsupported, &["cannot run the debugger", "on the simulator"]);
}

#[test]
fn complements_tuples_and_positions_take_the_type_that_they_meet() {
    let Some(mut terminal) = Terminal::of_test(&[], run_mark) else { return };
    terminal.shows("value & !1", "u32 = 6");
    terminal.shows("value & (!0 << 2)", "u32 = 4");
    terminal.shows("usize::MAX == !0", "bool = true");
    terminal.shows("!0", "i32 = -1");
    terminal.shows("i32::MIN / -1", "i32 = -2147483648");
    terminal.shows("threadIdx == (0, 0, 0) && blockDim == (2, 1)", "bool = true");
    terminal.shows("(0, 1) == blockIdx", "bool = false");
    terminal.shows("(value, threadIdx.x) == (7, 0)", "bool = true");
    terminal.shows("(value, threadIdx.x) != (7, 1)", "bool = true");
    terminal.expect("print (1, 2) == (1, 2, 3)", &["error: the tuples have 2 and 3 items"]);
    terminal.passes();
}
