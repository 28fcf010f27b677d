//! The files that a process writes. All its devices that name one path share that file.

use std::any::TypeId;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, fs, process};

use super::merged::{Merged, merge};
use super::{at_exit, json, page};
use crate::error::{Error, ErrorKind};
use crate::profile::Profile;
use crate::profile::journal::Journal;
use crate::profile::timeline::Timeline;
use crate::sync::lock;

static SINKS: Mutex<Vec<&'static Sink>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct Sink {
    path: PathBuf,
    is_page: bool,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    kernels: Vec<Merged>,
    journals: Vec<Arc<Mutex<Journal>>>,
    /// The file lacks something.
    stale: bool,
    /// Writing takes a small share of the time, so it waits until then.
    next_write: Instant,
    has_failed: bool,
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

extern "C" fn flush_all() {
    lock(&SINKS).iter().for_each(|sink| sink.flush());
}

impl Sink {
    /// Writes the file at once, so that a bad path fails here and not after a long run.
    pub fn open(path: &Path, journal: Arc<Mutex<Journal>>) -> Result<&'static Self, Error> {
        let refusal = |reason: String| {
            let title = format!("cannot write a profile to `{}`: {reason}", path.display());
            Error::new(ErrorKind::InvalidConfiguration, title).help(
                "`GPU_PROFILE` takes 1 for a summary on standard error, or like `profile_to` a \
                 path that ends in `.html` or `.json`",
            )
        };
        let is_page = match path.extension().map(|it| it.to_ascii_lowercase()) {
            Some(extension) if extension == "html" || extension == "htm" => true,
            Some(extension) if extension == "json" => false,
            _ => return Err(refusal("its name gives no format".to_owned())),
        };
        let path = std::path::absolute(expand(path)).map_err(|it| refusal(it.to_string()))?;
        let mut sinks = lock(&SINKS);
        if let Some(sink) = sinks.iter().find(|sink| sink.path == path) {
            lock(&sink.state).journals.push(journal);
            return Ok(sink);
        }
        let (kernels, journals, next_write) = (Vec::new(), vec![journal], Instant::now());
        let state = State { kernels, journals, stale: false, next_write, has_failed: false };
        let sink = Self { path, is_page, state: Mutex::new(state) };
        let folder = sink.path.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| sink.write(&lock(&sink.state)))
            .map_err(|it| refusal(it.to_string()))?;
        if sinks.is_empty() {
            at_exit::call_at_exit(flush_all);
        }
        let sink = Box::leak(Box::new(sink));
        sinks.push(sink);
        Ok(sink)
    }

    pub fn add(&self, id: TypeId, profile: &Profile) {
        merge(&mut lock(&self.state).kernels, id, profile);
    }

    /// Brings the file up to date, unless that has been taking too much of the time.
    pub fn changed(&self) {
        let mut state = lock(&self.state);
        state.stale = true;
        if Instant::now() >= state.next_write {
            self.update(&mut state);
        }
    }

    pub fn flush(&self) {
        let mut state = lock(&self.state);
        if state.stale {
            self.update(&mut state);
        }
    }

    fn update(&self, state: &mut State) {
        let start = Instant::now();
        let result = self.write(state);
        if let (Err(cause), false) = (&result, state.has_failed) {
            // No caller is left to tell, and `eprintln!` could panic while the process exits.
            let path = self.path.display();
            let _ = writeln!(io::stderr(), "warning: cannot write the profile `{path}`: {cause}");
        }
        (state.stale, state.has_failed) = (result.is_err(), result.is_err());
        state.next_write = Instant::now() + 20 * start.elapsed();
    }

    /// A reader sees the old file or the new one, never a part.
    fn write(&self, state: &State) -> io::Result<()> {
        let timelines = state.journals.iter().map(|journal| lock(journal).timeline());
        let timelines: Vec<Timeline> = timelines.filter(|it| !it.spans.is_empty()).collect();
        let text = if self.is_page {
            page::Page { kernels: &state.kernels, timelines: &timelines }.to_string()
        } else {
            json::trace(&timelines, &state.kernels)
        };
        let mut draft = self.path.clone().into_os_string();
        draft.push(format!(".{}.tmp", process::id()));
        let result = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &self.path));
        result.inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}
