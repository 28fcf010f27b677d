//! The debugger, driven through its terminal, and the trace of followed threads.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/terminal.rs"]
mod terminal;

/// The place of the line in the calling file that ends with the comment `// NAME`.
macro_rules! at {
    ($name:literal) => {
        crate::place(file!(), $name)
    };
}

mod breakpoints;
mod findings;
mod following;
mod input;
mod manual;
mod stepping;
mod threads;
mod variables;

use std::path::Path;

use gpu_runtime::Device;

fn place(file: &str, name: &str) -> String {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    let index = text.lines().position(|line| line.ends_with(&format!("// {name}"))).unwrap();
    format!("{}:{}", file.rsplit(['/', '\\']).next().unwrap(), index + 1)
}

fn gpu() -> Device {
    Device::new().unwrap()
}
