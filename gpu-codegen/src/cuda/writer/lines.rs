//! Indented lines of code, each attributed to its line of Rust.

use std::fmt::Write;

use crate::ir::Location;

pub(super) const WIDTH: usize = 100;

#[derive(Default)]
pub(super) struct Lines {
    text: String,
    pub depth: usize,
    /// The file and line that the compiler will give the next line.
    next: Option<(&'static str, u32)>,
    /// The last line holds only whole statements, and may take another.
    open: bool,
}

impl Lines {
    /// Adds a line that produces no instructions.
    pub fn plain(&mut self, line: &str) {
        let indent = if line.is_empty() { 0 } else { self.depth * 4 };
        let _ = writeln!(self.text, "{:indent$}{line}", "");
        self.next = self.next.map(|(file, line)| (file, line + 1));
        self.open = false;
    }

    pub fn code(&mut self, location: Option<&Location>, code: &str) {
        match (location, self.next) {
            (Some(at), Some((file, line))) if file == at.file && line == at.line => {}
            (Some(at), Some((file, line))) if file == at.file && line + 1 == at.line => {
                self.plain("");
            }
            (Some(at), next) if at.line > 0 => {
                let _ = write!(self.text, "#line {}", at.line);
                if next.is_none_or(|(file, _)| file != at.file) {
                    let _ = write!(self.text, " {}", literal(at.file));
                }
                self.text.push('\n');
                self.next = Some((at.file, at.line));
            }
            _ => {}
        }
        self.plain(code);
    }

    /// As [`Self::code`], but statements from one line of Rust share a line while they fit: each
    /// further line would need a directive.
    pub fn statement(&mut self, location: Option<&Location>, code: &str) {
        let used = self.text.trim_end().rsplit('\n').next().map_or(0, str::len);
        let same = location.is_some_and(|at| Some((at.file, at.line + 1)) == self.next);
        if self.open && same && used + code.len() < WIDTH {
            self.text.pop();
            let _ = writeln!(self.text, " {code}");
        } else {
            self.code(location, code);
        }
        self.open = !code.contains("//");
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// A path as a string literal of C. NVRTC would pass a quote on to its assembler unescaped.
fn literal(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        let _ = match byte {
            b'"' | ..b' ' => write!(quoted, "_"),
            b'\\' | b'?' => write!(quoted, "\\{}", char::from(byte)),
            b' '..=b'~' => write!(quoted, "{}", char::from(byte)),
            _ => write!(quoted, "\\{byte:03o}"),
        };
    }
    quoted + "\""
}

/// The user's text for a `//` comment: on one line, and in quotes so that no backslash ends it.
pub(super) fn comment(text: &str) -> String {
    format!("{text:?}")
}

/// A function's head, with one line for each group of parameters if they do not fit on one.
pub(super) fn signature(head: &str, params: &[String]) -> String {
    let line = format!("{head}({})", params.join(", "));
    if line.len() + 2 <= WIDTH {
        line
    } else {
        format!("{head}(\n    {}\n)", params.join(",\n    "))
    }
}
