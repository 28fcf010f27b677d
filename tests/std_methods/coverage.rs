//! The tables keep up with the library.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// These files of `lang` declare methods and functions of `std`, as do all that extend its types.
const DECLARING: [&str; 6] =
    ["std_functions.rs", "compare.rs", "sequences.rs", "sources.rs", "stateful.rs", "traits.rs"];

/// What those files declare that `std` lacks, or that only an operator calls.
const OTHERS: &str = "at of ended next_in_walk next_back_in_walk pass_without_nth \
    pass_back_without_nth item_of_indexed advance truncate find_in find_by_bounds widened narrowed \
    to_widest from_widest cast cast_mut rsqrt erf grid_stride index index_mut neg not success output whole cut \
    reversed inclusive unwrapped";

/// Their accuracy is a matter for `tests/math`.
const INEXACT: &str = "log sin_cos";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The path and the text of every file under `path`.
fn files(path: PathBuf) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| files(entry.unwrap().path()))
            .collect();
    }
    let text = fs::read_to_string(&path).unwrap();
    vec![(path, text)]
}

#[test]
fn every_method_of_std_in_the_library_has_a_row() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let tables = files(root.join("tests/std_methods"));
    // A name counts where it is called, as in `name(` and `name::<`.
    let before_calls = tables.iter().flat_map(|(_, text)| text.split(['(', ':']));
    let mut known: BTreeSet<_> = before_calls.filter_map(|piece| words(piece).last()).collect();
    known.extend(words(OTHERS).chain(words(INEXACT)));

    let mut declared = BTreeSet::new();
    for (path, text) in files(root.join("gpu-runtime/src/lang")) {
        // `tests/ecosystem` has those of other crates.
        if path.components().any(|part| part.as_os_str() == "ecosystem") {
            continue;
        }
        if !text.contains("__extends") && !DECLARING.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        // Helpers are private functions, which start in the first column.
        for line in text.lines().filter(|line| !line.starts_with("fn ")) {
            let signature = line.trim_start().trim_start_matches("pub ").strip_prefix("fn ");
            declared.extend(signature.and_then(|rest| words(rest).next()).map(str::to_owned));
        }
    }
    assert!(declared.contains("wrapping_add"), "the library's methods were not found");
    let missing: Vec<_> = declared.iter().filter(|name| !known.contains(name.as_str())).collect();
    assert!(missing.is_empty(), "no row calls {missing:?}");
}
