//! The user's program, as a child process.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;

use dapts::OutputEventCategory;
use serde::Deserialize;

use crate::{Answer, Input};

/// What a record starts with. The program's own output may stand before it on the line.
const MARK: &str = "\x1egpu-debug\t";

/// The arguments of `launch`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    /// Without one, it is `cargo`.
    program: Option<String>,
    args: Option<Vec<String>>,
    cwd: Option<PathBuf>,
    /// `null` removes a variable.
    env: BTreeMap<String, Option<String>>,
    pub stop_on_entry: bool,
    no_debug: bool,
}

#[derive(Debug)]
pub struct Program {
    child: Child,
    /// `None` once it has been let go.
    input: Option<ChildStdin>,
}

fn unescaped(field: &str) -> String {
    let (mut text, mut letters) = (String::new(), field.chars());
    while let Some(letter) = letters.next() {
        text.push(match (letter == '\\').then(|| letters.next()).flatten() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some(escaped) => escaped,
            None => letter,
        });
    }
    text
}

/// Until the stream ends. A server that has ended needs no telling.
fn forward(stream: impl Read, category: &OutputEventCategory, server: &Sender<Input>) {
    let (mut stream, mut bytes) = (BufReader::new(stream), Vec::new());
    while stream.read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
        let line = String::from_utf8_lossy(&bytes);
        let split = line.split_once(MARK).filter(|_| *category == OutputEventCategory::Stderr);
        let (output, record) = split.map_or((&*line, None), |(own, record)| (own, Some(record)));
        if !output.is_empty() {
            let _ = server.send(Input::Output(category.clone(), output.to_owned()));
        }
        if let Some(record) = record {
            let fields = record.trim_end_matches('\n').split('\t').map(unescaped);
            let _ = server.send(Input::Record(fields.collect()));
        }
        bytes.clear();
    }
}

impl Program {
    pub fn start(configuration: &Configuration, server: Sender<Input>) -> Answer<Self> {
        let Configuration { program, args, cwd, env, no_debug, .. } = configuration;
        let name = program.as_deref().unwrap_or("cargo");
        let mut command = Command::new(name);
        match args {
            Some(args) => command.args(args),
            None => command.args(program.is_none().then_some("run")),
        };
        if let Some(folder) = cwd {
            if !folder.is_dir() {
                return Err(format!("`cwd` is {}, which is not a folder", folder.display()));
            }
            command.current_dir(folder);
        }
        for (variable, value) in env {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        command.env("GPU_DEBUG", if *no_debug { "0" } else { "adapter" });
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().map_err(|error| format!("`{name}` did not start: {error}"))?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("no pipes")?;
        thread::spawn(move || {
            thread::scope(|scope| {
                scope.spawn(|| forward(stdout, &OutputEventCategory::Stdout, &server));
                forward(stderr, &OutputEventCategory::Stderr, &server);
            });
            let _ = server.send(Input::ProgramGone);
        });
        Ok(Self { input: child.stdin.take(), child })
    }

    /// If the program has gone, the end of its output says so.
    pub fn send(&mut self, fields: &[&str]) {
        let fields = Vec::from_iter(fields.iter().map(|it| it.replace(['\t', '\n', '\r'], " ")));
        if let Some(input) = &mut self.input {
            let _ = input.write_all((fields.join("\t") + "\n").as_bytes());
        }
    }

    /// At the end of its input, it runs on without the debugger.
    pub fn release(&mut self) {
        self.input = None;
    }

    /// Under `cargo test`, the process with the kernels is the child's child, which `quit` reaches.
    pub fn kill(&mut self) {
        self.send(&["quit"]);
        self.release();
        // It may have ended already.
        let _ = self.child.kill();
    }

    /// Its exit code, which is 1 if a signal has ended it.
    pub fn wait(mut self) -> u32 {
        self.release();
        self.child.wait().ok().and_then(|status| status.code()).map_or(1, i32::cast_unsigned)
    }
}
