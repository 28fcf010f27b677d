//! Drives the debugger's terminal through pipes.
//! Include it with `#[path = "../support/terminal.rs"] mod terminal;`.

// Each binary uses only some of this.
#![allow(dead_code)]

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, Output, Stdio};
use std::{env, thread};

const PROMPT: &str = "(gpu) ";

pub struct Terminal {
    child: Child,
    answers: BufReader<ChildStderr>,
    /// What it has said before the first prompt.
    pub greeting: String,
    /// All that it has said, with the commands.
    pub transcript: String,
}

impl Terminal {
    pub fn of(mut command: Command) -> Self {
        command.env("GPU_DEBUG", "1").env("GPU_DEVICE", "h100");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let answers = BufReader::new(child.stderr.take().unwrap());
        let mut terminal =
            Self { child, answers, greeting: String::new(), transcript: String::new() };
        terminal.greeting = terminal.read();
        terminal
    }

    /// Runs the calling test again in a process of its own, which calls `program` under the debugger
    /// and with its output captured, as `cargo test` has it. In that process it gives `None`.
    pub fn of_test(variables: &[(&str, &str)], program: impl FnOnce()) -> Option<Self> {
        const MARK: &str = "GPU_TEST_CHILD";
        if env::var_os(MARK).is_some() {
            program();
            return None;
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact"]).env(MARK, "1");
        command.env("GPU_CHECK", "1").env_remove("GPU_SEED").envs(variables.iter().copied());
        Some(Self::of(command))
    }

    /// Up to the next prompt, or to the end.
    fn read(&mut self) -> String {
        let (mut bytes, mut byte) = (Vec::new(), [0]);
        while !bytes.ends_with(PROMPT.as_bytes()) && self.answers.read_exact(&mut byte).is_ok() {
            bytes.push(byte[0]);
        }
        let text = String::from_utf8_lossy(&bytes);
        self.transcript += &text;
        text.trim_end_matches(PROMPT).trim_end().to_owned()
    }

    /// Gives the answer.
    #[track_caller]
    pub fn say(&mut self, command: &str) -> String {
        let input = self.child.stdin.as_mut().unwrap();
        let written = input.write_all(format!("{command}\n").as_bytes());
        assert!(written.is_ok(), "the program has ended:\n{}", self.transcript);
        let answer = self.read();
        answer.split_once('\n').map_or("", |(_echo, answer)| answer).to_owned()
    }

    /// Asserts that the answer holds these parts, in this order.
    #[track_caller]
    pub fn expect(&mut self, command: &str, parts: &[&str]) {
        let answer = self.say(command);
        let mut rest = answer.as_str();
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else {
                panic!("`{part}` is missing from the last answer of:\n{}", self.transcript);
            };
            rest = after;
        }
    }

    /// Asserts what `print` shows after the expression, such as `u32 = 3`.
    #[track_caller]
    pub fn shows(&mut self, expression: &str, expected: &str) {
        let answer = self.say(&format!("print {expression}"));
        assert_eq!(answer, format!("{expression}: {expected}"), "in:\n{}", self.transcript);
    }

    /// Ends the input, and waits for the program.
    pub fn close(mut self) -> Output {
        drop(self.child.stdin.take());
        let mut stderr = self.transcript.into_bytes();
        self.answers.read_to_end(&mut stderr).unwrap();
        Output { stderr, ..self.child.wait_with_output().unwrap() }
    }

    /// Ends the input, and asserts that the program's own test passes.
    #[track_caller]
    pub fn passes(self) {
        let Output { status, stdout, stderr } = self.close();
        let [out, err] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(status.success() && out.contains(" 1 passed"), "{out}{err}");
    }
}
