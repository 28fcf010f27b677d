//! Adds the kernels that a program launches to a [file](super::saved).
//!
//! Each entry is appended under a lock, so that several runs and processes can fill one file.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::cache::Key;
use super::nvrtc::Product;
use super::saved::{Entry, Saved, heading, key};
use super::{bound, build};
use crate::backend::cuda::write;
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::launch::cache;
use crate::launch::needs::latest_feature;
use crate::model::Capability;
use crate::sync::lock;

#[derive(Debug)]
pub(crate) struct Saver {
    /// Tells it from others in the cache of what has been done to a kernel.
    number: usize,
    /// Absolute, since the program may change its folder.
    path: PathBuf,
    /// In ascending order.
    architectures: Vec<Capability>,
    known: Mutex<HashSet<(Key, Capability, Product)>>,
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    let title = format!("cannot save kernels to `{}`: {cause}", path.display());
    Error::new(ErrorKind::InvalidConfiguration, title)
}

/// The file, which has at least its heading, and which nobody else writes until it is closed.
fn locked(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Windows cannot shorten a file that is open only to append.
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    file.lock()?;
    if file.metadata()?.len() == 0 {
        file.write_all(heading().as_bytes())?;
        file.rewind()?;
    }
    Ok(file)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    locked(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Leaves no part of an entry behind if the disk is full.
fn append(path: &Path, entry: &Entry) -> io::Result<()> {
    let mut file = locked(path)?;
    let len = file.seek(SeekFrom::End(0))?;
    file.write_all(&entry.to_bytes()).inspect_err(|_| drop(file.set_len(len)))
}

impl Saver {
    pub fn open(path: &Path, architectures: &[Capability]) -> Result<Self, Error> {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let bytes = read(path).map_err(|cause| unwritable(path, &cause))?;
        let saved = Saved::parse(&bytes, &format!("`{}`", path.display()))?;
        let entries = saved.entries.values().flatten();
        let known = entries.map(|it| (it.key, it.architecture, it.product)).collect();
        let mut architectures = architectures.to_vec();
        tiny_sort::stable::sort(&mut architectures);
        let path = std::path::absolute(path).map_err(|cause| unwritable(path, &cause))?;
        let number = OPENED.fetch_add(1, Relaxed);
        Ok(Self { number, path, architectures, known: Mutex::new(known) })
    }

    /// Saves what blocks of `threads` need, or of any size, for each architecture from `oldest`.
    /// Later cards get the PTX of the last.
    pub fn save(
        &self,
        kernel: &Arc<Kernel>,
        oldest: Capability,
        threads: Option<usize>,
    ) -> Result<(), Error> {
        cache::get(kernel, ("saved", self.number, threads), || {
            let largest = kernel.options.max_threads.unwrap_or(1024);
            let sizes = threads.map_or(1..=largest, |threads| threads..=threads);
            let feature = latest_feature(kernel);
            let can_run = |it: &&Capability| {
                **it >= oldest && feature.is_none_or(|feature| feature.is_in(**it))
            };
            for &architecture in self.architectures.iter().filter(can_run) {
                let registers = self.add(kernel, None, architecture)?.max(1).next_multiple_of(8);
                let most = (1 << 16) / registers / 128 * 128;
                let bounds: HashSet<_> =
                    sizes.clone().flat_map(|it| bound(kernel, it, most)).collect();
                for bound in bounds {
                    self.add(kernel, Some(bound), architecture)?;
                }
            }
            Ok(())
        })
    }

    /// Gives the code's registers.
    fn add(
        &self,
        kernel: &Kernel,
        bound: Option<usize>,
        architecture: Capability,
    ) -> Result<usize, Error> {
        let source = write(kernel, bound)?;
        let is_last = self.architectures.last() == Some(&architecture);
        let mut registers = 0;
        for product in [Product::Cubin].into_iter().chain(is_last.then_some(Product::Ptx)) {
            let image = build(kernel, &source, architecture, product)?;
            registers = registers.max(image.registers);
            let (key, name) = (key(kernel, &source), kernel.name.to_owned());
            let mut known = lock(&self.known);
            if !known.contains(&(key, architecture, product)) {
                append(&self.path, &Entry { key, architecture, product, name, image })
                    .map_err(|cause| unwritable(&self.path, &cause))?;
                known.insert((key, architecture, product));
            }
        }
        Ok(registers)
    }
}
