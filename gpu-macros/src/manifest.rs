//! The name under which the user's crate depends on the runtime.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use toml::de::{DeTable, DeValue};

const PACKAGE: &str = "gpu-runtime";

/// The runtime knows itself by its package's name too.
pub fn runtime_name() -> String {
    // For each package, the text of its manifest and the answer. An editor's macro server lives
    // through edits, and serves many packages.
    static KNOWN: Mutex<BTreeMap<PathBuf, (String, String)>> = Mutex::new(BTreeMap::new());

    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let text = read(&folder);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, name)) = known.get(&folder).filter(|(known_text, _)| *known_text == text) {
        return name.clone();
    }
    let name = dependency(&folder, &text).as_deref().unwrap_or(PACKAGE).replace('-', "_");
    known.insert(folder, (text, name.clone()));
    name
}

fn read(folder: &Path) -> String {
    fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default()
}

fn parse(text: &str) -> Option<DeValue<'_>> {
    Some(DeValue::Table(DeTable::parse(text).ok()?.into_inner()))
}

fn at<'a>(value: &'a DeValue<'a>, keys: &[&str]) -> Option<&'a DeValue<'a>> {
    keys.iter().try_fold(value, |value, key| Some(value.get(*key)?.get_ref()))
}

fn entries<'a>(table: Option<&'a DeValue<'a>>) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> {
    let entries = table.and_then(DeValue::as_table).into_iter().flatten();
    entries.map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}

/// The key of the runtime among the dependencies in `text`, the manifest in `folder`.
fn dependency(folder: &Path, text: &str) -> Option<String> {
    let manifest = parse(text)?;
    let workspace = workspace(folder, &manifest).unwrap_or_default();
    let workspace = parse(&workspace)?;
    let targets = entries(at(&manifest, &["target"])).map(|(_, target)| target);
    let mut dependencies = [&manifest].into_iter().chain(targets).flat_map(|owner| {
        ["dependencies", "dev-dependencies"]
            .into_iter()
            .flat_map(|kind| entries(at(owner, &[kind])))
    });
    let found = dependencies.find(|&(key, dependency)| {
        let package = match at(dependency, &["workspace"]) {
            Some(_) => at(&workspace, &["workspace", "dependencies", key, "package"]),
            None => at(dependency, &["package"]),
        };
        package.and_then(DeValue::as_str).unwrap_or(key) == PACKAGE
    });
    found.map(|(key, _)| key.to_owned())
}

/// The text of the manifest that the package inherits dependencies from.
fn workspace(folder: &Path, manifest: &DeValue<'_>) -> Option<String> {
    if let Some(root) = at(manifest, &["package", "workspace"]).and_then(DeValue::as_str) {
        return Some(read(&folder.join(root)));
    }
    let is_root = |text: &String| parse(text).is_some_and(|root| root.get("workspace").is_some());
    folder.ancestors().map(read).find(is_root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_the_dependency_gives_its_key() {
        let root = tempfile::tempdir().unwrap();
        let shared = "[workspace.dependencies]\ngpu = { package = 'gpu-runtime' }\nother = '1'";
        fs::write(root.path().join("Cargo.toml"), shared).unwrap();
        let member = root.path().join("crates/member");
        let key = |text: &str| dependency(&member, text);

        assert_eq!(key("[dependencies]\ngpu-runtime = '0.1'").unwrap(), PACKAGE);
        for text in [
            "[dependencies]\na = '1'\ngpu = { package = 'gpu-runtime', path = '..' }",
            "[dependencies]\ngpu = {\n  package = \"gpu-runtime\", # why\n}",
            "\u{feff}[dependencies.gpu]\r\npackage = \"gpu-runtime\"\r\n",
            "[dev-dependencies]\n\"gpu\".package = 'gpu-runtime'",
            "[target.'cfg(unix)'.dependencies]\ngpu.package = 'gpu-runtime'",
            "[dependencies]\nother.workspace = true\ngpu.workspace = true",
            "[dependencies]\ngpu-runtime.package = 'another'\ngpu.package = 'gpu-runtime'",
        ] {
            assert_eq!(key(text).as_deref(), Some("gpu"), "{text}");
        }
        for text in ["", "[dependencies]\n# gpu.package = 'gpu-runtime'", "not TOML"] {
            assert_eq!(key(text), None, "{text}");
        }

        let outside = tempfile::tempdir().unwrap();
        let text = format!(
            "package.workspace = '{}'\n[dependencies]\ngpu.workspace = true",
            root.path().display()
        );
        assert_eq!(dependency(outside.path(), &text).as_deref(), Some("gpu"));
    }
}
