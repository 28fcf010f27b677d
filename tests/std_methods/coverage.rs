//! The tables keep up with the library.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The files of `lang` that declare the device's versions of methods and functions of `std`.
const DECLARING: &str = "arrays.rs float.rs half_floats.rs integer.rs option.rs result.rs slices.rs \
    std_functions.rs mirror/compare.rs iter/ranges.rs iter/sequences.rs iter/sources.rs \
    iter/stateful.rs iter/traits.rs";

/// What those files declare that `std` lacks, or that only an operator calls.
const OTHERS: &str = "at of ended next_in_walk next_back_in_walk pass_without_nth \
    pass_back_without_nth item_of_indexed find_in find_by_bounds widened narrowed to_widest from_widest cast \
    cast_mut rsqrt erf grid_stride index index_mut neg";

/// Their accuracy is a matter for `tests/math`.
const INEXACT: &str = "log sin_cos";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

#[test]
fn every_method_of_std_in_the_library_has_a_row() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = fs::read_dir(root.join("tests/std_methods")).unwrap();
    let tables: String =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    // A name counts where it is called, as in `name(` and `name::<`.
    let calls = tables.split_inclusive(['(', ':']).filter(|piece| piece.ends_with(['(', ':']));
    let mut known: BTreeSet<_> =
        calls.filter_map(|piece| words(&piece[..piece.len() - 1]).last()).collect();
    known.extend(words(OTHERS).chain(words(INEXACT)));

    let mut missing = Vec::new();
    for file in DECLARING.split_whitespace() {
        let source = fs::read_to_string(root.join("gpu-runtime/src/lang").join(file)).unwrap();
        // Helpers are private functions, which start in the first column.
        for line in source.lines().filter(|line| !line.starts_with("fn ")) {
            let declared = line.trim_start().trim_start_matches("pub ").strip_prefix("fn ");
            let name = declared.and_then(|rest| words(rest).next());
            missing.extend(
                name.filter(|name| !known.contains(name)).map(|name| format!("{file}: {name}")),
            );
        }
    }
    assert!(missing.is_empty(), "no row calls {missing:#?}");
}
