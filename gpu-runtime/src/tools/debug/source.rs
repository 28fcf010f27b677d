//! Finds the user's files, whose paths `file!()` gives relative to a workspace that it does not name.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::ir::Location;

/// The file of a location and its lines, if a file of that name still has that line.
pub(super) fn read(location: Location) -> Option<(PathBuf, Vec<String>)> {
    let manifest = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let starts = [manifest, env::current_dir().ok(), env::current_exe().ok()];
    starts.iter().flatten().flat_map(|start| start.ancestors()).find_map(|folder| {
        let path = folder.join(location.file);
        let text = fs::read_to_string(&path).ok()?;
        let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines().map(str::to_owned));
        let line = lines.get((location.line as usize).checked_sub(1)?)?;
        (line == location.text).then_some((path, lines))
    })
}

fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

/// Whether `given` is the end of the path of a location's file, or a longer path to that file.
pub(super) fn is_named(location: Location, given: &str) -> bool {
    let (own, wanted) = (components(location.file), components(given));
    if own.ends_with(&wanted) {
        return !wanted.is_empty();
    }
    let real = |path: &Path| fs::canonicalize(path).ok();
    match read(location).and_then(|(path, _)| real(&path)) {
        Some(path) if Path::new(given).is_absolute() => real(Path::new(given)) == Some(path),
        Some(path) => components(&path.to_string_lossy()).ends_with(&wanted),
        None => wanted.ends_with(&own),
    }
}

pub(super) fn position(location: Location) -> String {
    format!("{}:{}", location.file, location.line)
}
