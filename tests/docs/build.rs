//! Makes a test of the Rust blocks of each page.
//!
//! A page is one program, with the prelude in scope and `?` allowed. Each block sees what those
//! above it declare, and may declare the same names again. A block's `main` is called. From a
//! block marked `rust,no_run` on, the page is only compiled.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The page's code, on the lines that it has in the page; `None` if there is none.
fn program(path: &Path) -> Option<String> {
    let (mut code, mut blocks) = (String::from("{ use gpu_runtime::prelude::*;"), 0);
    let (mut language, mut has_main) = (None, false);
    let page = fs::read_to_string(path).unwrap();
    for (line, number) in page.lines().zip(1..) {
        match (language, line.trim().strip_prefix("```")) {
            (None, Some(named)) => {
                let opening = match named {
                    "rust" => Some("{"),
                    "rust,no_run" => Some("if false {"),
                    _ if named.is_empty() || named.starts_with("rust") => panic!(
                        "{}:{number}: mark the block `rust`, `rust,no_run` or another language",
                        path.display()
                    ),
                    _ => None,
                };
                code.extend(opening);
                blocks += usize::from(opening.is_some());
                language = Some(named);
            }
            (Some(_), Some(_)) => {
                let call = "assert_eq!(std::process::Termination::report(main()), \
                            std::process::ExitCode::SUCCESS);";
                code.extend(has_main.then_some(call));
                (language, has_main) = (None, false);
            }
            (Some(named), None) if named.starts_with("rust") => {
                has_main |= line.starts_with("fn main(");
                code += line;
            }
            _ => {}
        }
        code.push('\n');
    }
    (blocks > 0).then(|| code + &"}".repeat(blocks + 1))
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (readme, docs) = (root.join("README.md"), root.join("docs"));
    println!("cargo::rerun-if-changed={}", readme.display());
    println!("cargo::rerun-if-changed={}", docs.display());
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let files = fs::read_dir(docs).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut tests = String::new();
    for page in pages.chain([readme]) {
        let Some(code) = program(&page) else { continue };
        let name = page.file_stem().unwrap().to_str().unwrap().to_lowercase().replace('-', "_");
        let file = out.join(format!("{name}.rs"));
        fs::write(&file, code).unwrap();
        tests += &format!(
            "#[test] fn r#{name}() -> Result<(), Box<dyn std::error::Error>> {{ \
             include!({file:?}); Ok(()) }}\n"
        );
    }
    fs::write(out.join("pages.rs"), tests).unwrap();
}
