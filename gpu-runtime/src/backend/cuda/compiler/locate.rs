//! Finds NVRTC where a toolkit, Conda or pip has put it.
//!
//! Loading a library runs its code. So unless the user names the place, it is never one that depends
//! on the current folder, or one that another user could create.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::vec;

use super::nvrtc::Nvrtc;
use crate::error::{Error, ErrorKind};
use crate::model::Capability;
use crate::sync::lock;

/// The library's names, the newest first.
const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

/// The name on PyPI of the NVRTC for a major version of CUDA.
pub(super) fn package(major: u32) -> String {
    format!("nvidia-cuda-nvrtc{}", if major < 13 { "-cu12" } else { "" })
}

/// The first version that compiles every kernel.
pub(super) const COMPLETE: (u32, u32) = (12, 4);

/// The libraries that `GPU_NVRTC` names, or else all. Each is loaded only if none before it will do.
struct Search {
    chosen: Option<PathBuf>,
    left: vec::IntoIter<PathBuf>,
    loaded: Vec<&'static Nvrtc>,
    failure: Option<String>,
}

static SEARCH: LazyLock<Mutex<Search>> = LazyLock::new(|| {
    let chosen = env::var_os("GPU_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
    let candidates = match chosen.as_ref().map(std::path::absolute) {
        Some(Ok(file)) if file.is_file() => vec![file],
        Some(Ok(folder)) => libraries_under(&folder),
        Some(Err(_)) => Vec::new(),
        None => Host::this().candidates(),
    };
    Mutex::new(Search { chosen, left: candidates.into_iter(), loaded: Vec::new(), failure: None })
});

/// What speaks for a compiler, the weightiest first: the driver can run its code, it has code for
/// the card, it compiles every kernel, and that code is the card's own.
fn merits(
    version: (u32, u32),
    architectures: &[Capability],
    driver: Option<(u32, u32)>,
    card: Capability,
) -> [bool; 4] {
    [
        driver.is_none_or(|driver| version.0 <= driver.0),
        architectures.iter().any(|&known| known <= card),
        version >= COMPLETE,
        architectures.contains(&card),
    ]
}

/// The first NVRTC with the most [`merits`].
pub(super) fn find(driver: Option<(u32, u32)>, card: Capability) -> Result<&'static Nvrtc, Error> {
    let merits = |it: &Nvrtc| merits(it.version, &it.architectures, driver, card);
    let search = &mut *lock(&SEARCH);
    while !search.loaded.iter().any(|it| merits(it) == [true; 4])
        && let Some(path) = search.left.next()
    {
        match Nvrtc::load(&path) {
            Ok(nvrtc) => search.loaded.push(Box::leak(Box::new(nvrtc))),
            Err(reason) if path.is_file() => {
                search.failure = Some(format!("{}: {reason}", path.display()));
            }
            Err(_) => {}
        }
    }
    search.loaded.iter().rev().copied().max_by_key(|it| merits(it)).ok_or_else(|| {
        let before_turing = card < Capability::new(7, 5);
        let major = if before_turing { 12 } else { driver.map_or(13, |driver| driver.0) };
        missing(search.chosen.as_deref(), search.failure.clone(), major)
    })
}

fn missing(chosen: Option<&Path>, failure: Option<String>, major: u32) -> Error {
    let title = match chosen {
        Some(path) => format!("`GPU_NVRTC` is `{}`, where no usable NVRTC is", path.display()),
        None => "NVRTC, NVIDIA's run-time compiler, was not found".to_owned(),
    };
    let error = Error::new(ErrorKind::DeviceUnavailable, title)
        .help(format!("run `pip install {}`, or install the CUDA toolkit", package(major)))
        .help("if it is in an unusual place, set `GPU_NVRTC` to the library or its folder")
        .help("a program that brings its kernels compiled needs none: see `GPU_KERNELS`");
    failure.into_iter().fold(error, Error::note)
}

/// What decides where to look.
struct Host {
    /// As in [`env::consts::OS`].
    system: &'static str,
    path: Vec<PathBuf>,
    /// The toolkits and Python environments that variables name.
    named: Vec<PathBuf>,
    home: Option<PathBuf>,
    /// `%APPDATA%` on Windows.
    user_data: Option<PathBuf>,
    executable: Option<PathBuf>,
}

impl Host {
    fn this() -> Self {
        let variables = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"];
        let path = env::var_os("PATH").unwrap_or_default();
        Self {
            system: env::consts::OS,
            path: env::split_paths(&path).collect(),
            named: variables.iter().filter_map(env::var_os).map(PathBuf::from).collect(),
            home: dirs::home_dir(),
            user_data: dirs::data_dir(),
            executable: env::current_exe().ok(),
        }
    }

    fn candidates(&self) -> Vec<PathBuf> {
        let mut candidates = self.on_library_path();
        candidates.extend(self.prefixes().iter().flat_map(|prefix| libraries_under(prefix)));
        candidates
    }

    /// Only Linux's loader is given bare names: those of Windows and macOS try the current folder.
    fn on_library_path(&self) -> Vec<PathBuf> {
        match self.system {
            "linux" => NAMES.iter().map(PathBuf::from).collect(),
            "windows" => {
                let own = self.executable.as_deref().and_then(Path::parent);
                let folders = own.into_iter().chain(self.path.iter().map(PathBuf::as_path));
                let files = folders.flat_map(|folder| NAMES.iter().map(|name| folder.join(name)));
                files.filter(|file| file.is_absolute() && file.is_file()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Folders under which a toolkit or a Python may be installed.
    fn prefixes(&self) -> Vec<PathBuf> {
        let mut guessed = Vec::new();
        for folder in &self.path {
            if ["nvcc", "python3"].iter().any(|program| folder.join(program).is_file()) {
                guessed.extend(folder.parent().map(Path::to_owned));
            } else if folder.join("python.exe").is_file() {
                guessed.push(folder.clone());
            }
        }
        let home = self.home.as_ref().filter(|home| !self.is_open_to_all(home));
        guessed.extend(home.map(|home| home.join(".local")));
        if self.system != "windows" {
            guessed.extend(["/usr/local/cuda", "/opt/cuda", "/usr/local"].map(PathBuf::from));
        } else if let Some(data) = &self.user_data {
            let pythons = entries_starting_with(&data.join("Python"), "Python");
            guessed.extend(pythons.iter().map(|python| python.join("site-packages")));
        }
        guessed.retain(|prefix| !self.is_open_to_all(prefix));
        self.named.iter().cloned().chain(guessed).filter(|prefix| prefix.is_absolute()).collect()
    }

    /// Whether any user can create a folder in this one, as in `/tmp` or at the top of a drive.
    fn is_open_to_all(&self, folder: &Path) -> bool {
        #[cfg(unix)]
        if folder.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o002 != 0)
        {
            return true;
        }
        self.system == "windows" && folder.parent().is_none()
    }
}

/// The copies of NVRTC in a folder, in a toolkit there, or among the packages of a Python there.
fn libraries_under(prefix: &Path) -> Vec<PathBuf> {
    let mut sites = vec![prefix.to_owned(), prefix.join("Lib/site-packages")];
    for python in entries_starting_with(&prefix.join("lib"), "python") {
        sites.extend(["site-packages", "dist-packages"].map(|name| python.join(name)));
    }
    let wheels = sites.iter().flat_map(|site| entries_starting_with(&site.join("nvidia"), "cu"));
    let mut found = Vec::new();
    for root in std::iter::once(prefix.to_owned()).chain(wheels) {
        for folder in ["", "lib64", "lib", "bin", "bin/x64", "bin/x86_64"] {
            found.extend(NAMES.iter().map(|name| root.join(folder).join(name)));
        }
    }
    found.retain(|path| path.is_file());
    found
}

pub(super) fn entries_starting_with(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    tiny_sort::stable::sort(&mut paths);
    paths
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Makes empty files, and gives the first.
    fn create(folder: &Path, names: &[&str]) -> PathBuf {
        fs::create_dir_all(folder).unwrap();
        names.iter().for_each(|name| fs::write(folder.join(name), "").unwrap());
        folder.join(names[0])
    }

    fn bare(system: &'static str) -> Host {
        let (path, named, home, user_data, executable) = Default::default();
        Host { system, path, named, home, user_data, executable }
    }

    #[test]
    fn windows_searches_what_pip_installs_for_the_user() {
        let data = tempfile::tempdir().unwrap();
        let wheel = data.path().join("Python/Python312/site-packages/nvidia/cuda_nvrtc/bin");
        let library = create(&wheel, &[NAMES[1]]);
        let host = Host { user_data: Some(data.path().to_owned()), ..bare("windows") };
        assert_eq!(host.candidates(), [library]);
    }

    #[test]
    fn the_compiler_is_chosen_for_the_card_and_the_driver_and_an_early_one_comes_last() {
        let [pascal, turing, hopper] =
            [(6, 1), (7, 5), (9, 0)].map(|it| Capability::new(it.0, it.1));
        let best = |versions: &[(u32, u32)], driver, card| {
            let all = [pascal, turing, hopper];
            let known = |version: (u32, u32)| &all[usize::from(version.0 == 13)..];
            *versions.iter().rev().max_by_key(|&&it| merits(it, known(it), driver, card)).unwrap()
        };
        assert_eq!(best(&[(13, 0), (12, 9)], Some((13, 0)), pascal), (12, 9));
        assert_eq!(best(&[(13, 0), (12, 9)], Some((13, 0)), hopper), (13, 0));
        assert_eq!(best(&[(12, 0), (13, 0), (12, 9)], Some((12, 8)), hopper), (12, 9));
        assert_eq!(best(&[(12, 0), (13, 0)], None, hopper), (13, 0));
        assert_eq!(best(&[(13, 0), (12, 0)], Some((12, 8)), hopper), (12, 0));
    }

    #[test]
    fn windows_searches_its_path_by_full_names_and_no_folder_of_unix() {
        let root = tempfile::tempdir().unwrap();
        let (own, toolkit) = (root.path().join("program"), root.path().join("toolkit"));
        let expected = [create(&own, &[NAMES[1]]), create(&toolkit, &[NAMES[0]])];
        let executable = Some(own.join("program.exe"));
        let host = Host { path: vec![toolkit], executable, ..bare("windows") };
        assert_eq!(host.candidates(), expected);
        assert_eq!(host.prefixes(), [""; 0].map(PathBuf::from));
        assert!(host.is_open_to_all(root.path().ancestors().last().unwrap()));
    }

    #[cfg(unix)]
    #[test]
    fn no_place_that_depends_on_the_current_folder_is_searched() {
        let root = tempfile::tempdir().unwrap();
        let library = create(&root.path().join(".local"), &[NAMES[0], "python.exe"]);
        let up = "../".repeat(env::current_dir().unwrap().components().count());
        let home = Path::new(&up).join(root.path().strip_prefix("/").unwrap());
        let folders = vec![home.join(".local")];
        assert!(folders[0].join(NAMES[0]).is_file());
        for system in ["windows", "macos"] {
            let (path, named, home) = (folders.clone(), folders.clone(), Some(home.clone()));
            assert!(Host { path, named, home, ..bare(system) }.candidates().is_empty());
            let home = Some(root.path().to_owned());
            assert_eq!(Host { home, ..bare(system) }.candidates()[0], library);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_anyone_can_write_is_searched_only_if_a_variable_names_it() {
        use std::os::unix::fs::PermissionsExt;
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().to_owned();
        create(&root.join("bin"), &["python3"]);
        let libraries = ["lib", ".local/lib"].map(|folder| create(&root.join(folder), &[NAMES[0]]));
        let mut host =
            Host { path: vec![root.join("bin")], home: Some(root.clone()), ..bare("linux") };
        let found = |host: &Host| libraries.each_ref().map(|it| host.candidates().contains(it));
        assert_eq!(found(&host), [true, true]);
        fs::set_permissions(&root, fs::Permissions::from_mode(0o1777)).unwrap();
        assert_eq!(found(&host), [false, false]);
        host.named.push(root);
        assert_eq!(found(&host), [true, false]);
    }

    #[test]
    fn toolkits_and_python_packages_are_searched() {
        for folder in [
            "",
            "lib64",
            "nvidia/cu13/lib",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3/dist-packages/nvidia/cuda_nvrtc/lib",
        ] {
            let prefix = tempfile::tempdir().unwrap();
            let library = prefix.path().join(folder).join(NAMES[1]);
            fs::create_dir_all(library.parent().unwrap()).unwrap();
            fs::write(&library, "").unwrap();
            assert_eq!(libraries_under(prefix.path()), [library]);
        }
    }
}
