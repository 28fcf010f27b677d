//! The transcripts of `docs/debugging.md` are what the debugger says.
//!
//! `cargo test` builds the examples that they run. For this file alone, `cargo build --examples` first.

use std::env;
use std::process::Command;

use crate::terminal::Terminal;

const PAGE: &str = include_str!("../../docs/debugging.md");

fn example(name: &str) -> Command {
    let tests = env::current_exe().unwrap();
    let mut command = Command::new(tests.ancestors().nth(2).unwrap().join("examples").join(name));
    command.env_remove("GPU_SEED");
    command
}

/// The first `console` block whose command starts so, without that line.
fn block(command: &str) -> String {
    let page = PAGE.replace("\r\n", "\n");
    let (_, rest) = page.split_once(&format!("```console\n$ {command}")).unwrap();
    rest.split_once('\n').unwrap().1.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_wrong_index_is_found_as_the_page_says() {
    let expected = block("GPU_DEBUG=1 cargo run --example wrong_index");
    let mut terminal = Terminal::of(example("wrong_index"));
    for command in expected.lines().filter_map(|line| line.strip_prefix("(gpu) ")) {
        terminal.say(command);
    }
    let output = terminal.close();
    assert!(output.status.success());
    let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(printed.replace('\\', "/"), expected);
}

#[test]
fn the_traces_have_the_lines_that_the_page_shows() {
    for threads in ["0:1", "0:0-31"] {
        let mut command = example("wrong_index");
        let output = command.env("GPU_DEVICE", "h100").env("GPU_FOLLOW", threads).output().unwrap();
        let trace = String::from_utf8(output.stderr).unwrap().replace('\\', "/");
        let mut lines = trace.lines();
        for line in block(&format!("GPU_FOLLOW={threads} ")).lines().filter(|&line| line != "...") {
            assert!(lines.any(|own| own == line), "no `{line}` in:\n{trace:.3000}");
        }
    }
}
