//! A Debug Adapter Protocol server for gpu-runtime's kernels, on standard input and output.
//!
//! It starts the user's program with `GPU_DEBUG=adapter`, and translates between the editor and the
//! debugger inside that program. `tools/debug/remote.rs` in `gpu-runtime` describes their lines.

mod breakpoints;
mod client;
mod inspect;
mod program;
mod server;

use std::process::ExitCode;
use std::sync::mpsc;
use std::{env, io, thread};

/// The error is a sentence for the user.
type Answer<T = ()> = Result<T, String>;

/// All that the server waits for.
#[derive(Debug)]
enum Input {
    Request(dapts::Request),
    /// The editor has closed the connection, or has broken the protocol in this way.
    ClientGone(Option<String>),
    /// The fields of a line from the program's debugger.
    Record(Vec<String>),
    Output(dapts::OutputEventCategory, String),
    /// The program's output has ended.
    ProgramGone,
}

fn main() -> ExitCode {
    if let Some(argument) = env::args_os().nth(1) {
        println!("gpu-debug-adapter {}", env!("CARGO_PKG_VERSION"));
        println!(
            "An editor starts it without arguments; gpu-runtime's docs/debugging.md says how."
        );
        let is_known = ["-h", "--help", "-V", "--version"].iter().any(|it| argument == *it);
        return if is_known { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let (sender, inputs) = mpsc::channel();
    let requests = sender.clone();
    thread::spawn(move || client::forward_requests(io::stdin().lock(), &requests));
    match server::Server::new(sender, inputs).run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}
