//! The files that a process writes. All its devices that name one path share that file.

use std::any::TypeId;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use super::at_exit::{self, Ending};
use super::contents::{Contents, Format};
use super::file::AtomicFile;
use crate::error::{Error, ErrorKind};
use crate::sync::lock;
use crate::tools::profile::Profile;
use crate::tools::profile::journal::Journal;

/// The file is brought up to date once no work has ended for this long,
const QUIET: Duration = Duration::from_millis(100);
/// and this often while work goes on.
const BUSY: Duration = Duration::from_millis(500);

static SINKS: Mutex<Vec<&'static Sink>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct Sink {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    contents: Contents,
    file: AtomicFile,
    /// When work last ended, and when the file was last written.
    changed: Instant,
    written: Instant,
    /// When the whole file was last brought up to date, and how long that took.
    refreshed: Instant,
    cost: Duration,
    has_failed: bool,
    /// A thread looks after the file. It ends when nothing is left to do.
    is_tended: bool,
    is_exiting: bool,
}

impl State {
    /// When the thread next has something to do. A long timeline waits longer, so that writing takes
    /// a bounded share of the time. Drafts stay for a second, and another for each megabyte that it
    /// would take to make them again.
    fn due(&self) -> Option<Instant> {
        if self.is_exiting {
            None
        } else if self.contents.is_stale() {
            let after_pause = self.changed + QUIET.max(2 * self.cost);
            Some(after_pause.min(self.refreshed + BUSY.max(20 * self.cost)))
        } else {
            let bytes = self.contents.document.text().len() as u64;
            self.file.has_drafts().then(|| self.written + Duration::from_micros(1_000_000 + bytes))
        }
    }
}

/// Fills in `%p` and `%e`. `%%` is a percent sign.
fn expand(path: &Path) -> PathBuf {
    let Some(mut rest) = path.to_str() else { return path.to_owned() };
    let mut expanded = OsString::new();
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push(before);
        match after.bytes().next() {
            Some(b'p') => expanded.push(process::id().to_string()),
            Some(b'e') => {
                let executable = env::current_exe().unwrap_or_default();
                expanded.push(executable.file_stem().unwrap_or("program".as_ref()));
            }
            _ => expanded.push("%"),
        }
        rest = after.strip_prefix(['p', 'e', '%']).unwrap_or(after);
    }
    expanded.push(rest);
    expanded.into()
}

/// A file whose writer was killed at work keeps its last version.
fn finish_all(ending: Ending) {
    let Some(sinks) = ending.lock(&SINKS) else { return };
    for sink in sinks.iter() {
        let Some(mut state) = ending.lock(&sink.state) else { continue };
        state.is_exiting |= ending == Ending::Orderly;
        if state.contents.has_all_journals(ending) {
            state.contents.refresh();
            sink.write(&mut state);
        }
        state.file.remove_drafts();
    }
}

impl Sink {
    /// Writes the file at once, so that a bad path fails here and not after a long run.
    pub fn open(path: &Path) -> Result<&'static Self, Error> {
        let refusal = |reason: String| {
            let title = format!("cannot write a profile to `{}`: {reason}", path.display());
            Error::new(ErrorKind::InvalidConfiguration, title).help(
                "`GPU_PROFILE` takes 1 for a summary on standard error, or like `profile_to` a \
                 path that ends in `.html` or `.json`",
            )
        };
        let format = match path.extension().map(|it| it.to_ascii_lowercase()) {
            Some(extension) if extension == "html" || extension == "htm" => Format::Page,
            Some(extension) if extension == "json" => Format::Json,
            _ => return Err(refusal("its name gives no format".to_owned())),
        };
        let path = std::path::absolute(expand(path)).map_err(|it| refusal(it.to_string()))?;
        at_exit::call_at_exit(finish_all);
        let mut sinks = lock(&SINKS);
        if let Some(sink) = sinks.iter().find(|sink| sink.path == path) {
            return Ok(sink);
        }
        let (mut contents, mut file) =
            (Contents::new(format, &path), AtomicFile::new(path.clone()));
        let changes = contents.document.take_changes();
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| file.replace(contents.document.text(), &changes))
            .map_err(|it| refusal(it.to_string()))?;
        let now = Instant::now();
        let state = Mutex::new(State {
            contents,
            file,
            changed: now,
            written: now,
            refreshed: now,
            cost: Duration::ZERO,
            has_failed: false,
            is_tended: false,
            is_exiting: false,
        });
        let sink = Box::leak(Box::new(Self { path, state }));
        sinks.push(sink);
        Ok(sink)
    }

    /// For a device whose first work has ended. Gives its number in the file.
    pub fn add_device(&self, journal: Arc<Mutex<Journal>>) -> usize {
        lock(&self.state).contents.add_device(journal)
    }

    pub fn add_launch(&self, kernel: TypeId, profile: &Profile) {
        lock(&self.state).contents.add_launch(kernel, profile);
    }

    /// Some work of a device has ended, and will soon be in the file.
    pub fn note_work(&'static self, device: usize) {
        let mut state = lock(&self.state);
        state.contents.note_work(device);
        state.changed = Instant::now();
        self.have_tended(&mut state);
    }

    /// All that a device has done is in the file when this returns.
    pub fn close_device(&'static self, device: usize) {
        let mut state = lock(&self.state);
        state.contents.close_device(device);
        self.write(&mut state);
        self.have_tended(&mut state);
    }

    /// If the system refuses a thread, the next call asks again.
    fn have_tended(&'static self, state: &mut State) {
        if !state.is_tended && state.due().is_some() {
            let thread = thread::Builder::new().name("gpu profile".to_owned());
            state.is_tended = thread.spawn(|| self.tend()).is_ok();
        }
    }

    fn tend(&self) {
        loop {
            thread::sleep(QUIET / 2);
            let mut state = lock(&self.state);
            match state.due() {
                None => {
                    state.is_tended = false;
                    return;
                }
                Some(due) if Instant::now() < due => {}
                Some(_) if state.contents.is_stale() => {
                    let start = Instant::now();
                    state.contents.refresh();
                    self.write(&mut state);
                    (state.refreshed, state.cost) = (Instant::now(), start.elapsed());
                }
                Some(_) => state.file.remove_drafts(),
            }
        }
    }

    /// Puts the document in the file, unless it is there.
    fn write(&self, state: &mut State) {
        let changes = state.contents.document.take_changes();
        if !changes.is_empty() || state.has_failed {
            let result = state.file.replace(state.contents.document.text(), &changes);
            if let (Err(cause), false) = (&result, state.has_failed) {
                // No caller is left to tell, and `eprintln!` could panic while the process exits.
                let path = self.path.display();
                let _ =
                    writeln!(io::stderr(), "warning: cannot write the profile `{path}`: {cause}");
            }
            (state.has_failed, state.written) = (result.is_err(), Instant::now());
        }
        if state.is_exiting {
            state.file.remove_drafts();
        }
    }
}
