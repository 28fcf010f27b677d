//! A file that is only ever replaced whole, without being written whole each time.
//!
//! Each version is completed as a draft, and then renamed into place, so a process that is killed
//! leaves the old version or the new one. A large file keeps two drafts. One is the file itself,
//! through a hard link. The other is the version before, and needs only the changes since then.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

/// A file up to this size keeps no drafts.
const SMALL: usize = 64 << 10;

#[derive(Debug)]
pub(super) struct AtomicFile {
    path: PathBuf,
    current: Option<Draft>,
    spare: Option<Draft>,
}

#[derive(Debug)]
struct Draft {
    path: PathBuf,
    file: File,
    /// The bytes that are out of date.
    lacks: Vec<Range<usize>>,
    modified: Option<SystemTime>,
}

impl AtomicFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, current: None, spare: None }
    }

    /// `text` is what was given last time, but for the `changed` bytes, and no shorter.
    pub fn replace(&mut self, text: &[u8], changed: &[Range<usize>]) -> io::Result<()> {
        for draft in self.current.iter_mut().chain(&mut self.spare) {
            draft.lacks.extend_from_slice(changed);
        }
        let mut draft = match self.spare.take().filter(Draft::is_untouched) {
            Some(draft) => draft,
            None => Draft::create(&self.path, text.len())?,
        };
        draft.complete(text)?;
        let link = draft_path(&self.path);
        if text.len() <= SMALL || fs::hard_link(&draft.path, &link).is_err() {
            return fs::rename(&draft.path, &self.path);
        }
        fs::rename(&link, &self.path).inspect_err(|_| drop(fs::remove_file(&link)))?;
        self.spare = self.current.replace(draft);
        Ok(())
    }

    pub fn has_drafts(&self) -> bool {
        self.current.is_some()
    }

    pub fn remove_drafts(&mut self) {
        (self.current, self.spare) = (None, None);
    }
}

fn draft_path(path: &Path) -> PathBuf {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    path.with_added_extension(format!("{}-{}.tmp", process::id(), MADE.fetch_add(1, Relaxed)))
}

#[cfg(unix)]
fn has_one_name(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) == 1
}

/// Stable Rust cannot count a file's links here.
#[cfg(not(unix))]
fn has_one_name(_: &Metadata) -> bool {
    true
}

impl Draft {
    fn create(of: &Path, len: usize) -> io::Result<Self> {
        let path = draft_path(of);
        // A killed process with the same id may have left one, which may be the file itself.
        let _ = fs::remove_file(&path);
        let (file, lacks) = (File::create_new(&path)?, Vec::from_iter(Some(0..len)));
        Ok(Self { path, file, lacks, modified: None })
    }

    /// While it was the file itself, the user may have changed it, or renamed it to keep it.
    fn is_untouched(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|it| has_one_name(&it) && it.modified().ok() == self.modified)
    }

    fn complete(&mut self, text: &[u8]) -> io::Result<()> {
        self.lacks.sort_unstable_by_key(|range| range.start);
        let mut done = 0;
        for Range { start, end } in self.lacks.drain(..) {
            if end > done {
                let start = start.max(done);
                self.file.seek(SeekFrom::Start(start as u64))?;
                self.file.write_all(&text[start..end])?;
                done = end;
            }
        }
        self.modified = self.file.metadata()?.modified().ok();
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_version_is_whole_and_one_that_the_user_moves_away_stays_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let (path, saved) = (folder.path().join("file"), folder.path().join("saved"));
        let (mut file, mut text) = (AtomicFile::new(path.clone()), vec![0; 2 * SMALL]);
        let mut saved_text = Vec::new();
        for version in 1..10 {
            text[version] = 1;
            text.push(2);
            file.replace(&text, &[version..version + 1, text.len() - 1..text.len()]).unwrap();
            assert!(fs::read(&path).unwrap() == text);
            if version == 4 {
                fs::rename(&path, &saved).unwrap();
                saved_text.clone_from(&text);
            }
        }
        file.remove_drafts();
        assert!(fs::read(&path).unwrap() == text && fs::read(&saved).unwrap() == saved_text);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
