//! Compiled kernels on disk.
//!
//! An entry is written under another name and then renamed, so readers and other writers never
//! see half of one. It starts with a digest of its key and contents, so a damaged one is a miss.
//! A cache that cannot be written costs only time, and is no error.
//!
//! An entry's modification time is that of its last use, to an hour. Only files that are named
//! like entries are ever removed, since the folder may be one that holds other things.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::Image;

/// The most bytes that entries take.
const CAPACITY: u64 = 256 << 20;

pub(super) type Key = [u8; 32];

pub(super) fn key(compiler: &str, options: &[String], source: &str) -> Key {
    let options = options.iter().map(String::as_bytes);
    digest([compiler.as_bytes(), source.as_bytes()].into_iter().chain(options))
}

pub(super) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Most hits write nothing.
fn note_use(entry: &Path) -> io::Result<()> {
    let now = SystemTime::now();
    if fs::metadata(entry)?.modified()? < now - Duration::from_hours(1) {
        fs::File::options().write(true).open(entry)?.set_modified(now)?;
    }
    Ok(())
}

#[derive(Debug)]
pub(super) struct Cache {
    folder: PathBuf,
    capacity: u64,
}

impl Cache {
    /// The folder that `GPU_CACHE` names, or one among the user's caches. `off` means none.
    pub fn from_environment() -> Option<Self> {
        let folder = match env::var_os("GPU_CACHE").filter(|value| !value.is_empty()) {
            Some(value) if value.eq_ignore_ascii_case("off") || value == "0" => return None,
            Some(value) => value.into(),
            None => dirs::cache_dir()?.join("gpu-runtime"),
        };
        Some(Self { folder, capacity: CAPACITY })
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.map(|byte| format!("{byte:02x}")).concat())
    }

    pub fn get(&self, key: &Key) -> Option<Image> {
        let path = self.path(key);
        let file = fs::read(&path).ok()?;
        let _ = note_use(&path);
        let (expected, rest) = file.split_first_chunk::<32>()?;
        let (registers, bytes) = rest.split_first_chunk::<8>()?;
        (digest([key, &registers[..], bytes]) == *expected).then(|| Image {
            bytes: bytes.to_vec(),
            registers: u64::from_le_bytes(*registers) as usize,
        })
    }

    pub fn put(&self, key: &Key, image: &Image) {
        let registers = (image.registers as u64).to_le_bytes();
        let check = digest([key, &registers[..], &image.bytes]);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&[&check, &registers[..], &image.bytes].concat())?;
            file.persist(self.path(key))?;
            self.trim()
        };
        let _ = write();
    }

    /// Keeps the entries that were used last, as many as fit.
    fn trim(&self) -> io::Result<()> {
        let is_key = |name: &[u8]| {
            name.len() == 2 * size_of::<Key>() && name.iter().all(u8::is_ascii_hexdigit)
        };
        let files = fs::read_dir(&self.folder)?.flatten();
        let entries = files.filter(|file| is_key(file.file_name().as_encoded_bytes()));
        let entries = entries.filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
        });
        let mut entries: Vec<_> = entries.collect();
        tiny_sort::stable::sort(&mut entries);
        let mut total = 0;
        for (_, bytes, path) in entries {
            total += bytes;
            if total > self.capacity {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn image(fill: u8) -> Image {
        Image { bytes: vec![fill; 50_000], registers: fill.into() }
    }

    #[test]
    fn source_options_and_compiler_all_change_the_key() {
        let options = ["a".to_owned(), "b".to_owned()];
        let base = key("13.0", &options, "source");
        assert_ne!(base, key("13.1", &options, "source"));
        assert_ne!(base, key("13.0", &["ab".to_owned()], "source"));
        assert_ne!(base, key("13.0", &options, "source "));
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join("new"), capacity: CAPACITY };
        let (key, other) = ([1; 32], [2; 32]);
        cache.put(&other, &image(7));
        let misplaced = fs::read(cache.path(&other)).unwrap();
        cache.put(&key, &image(7));
        let whole = fs::read(cache.path(&key)).unwrap();
        let mut flipped = whole.clone();
        flipped[999] ^= 1;
        for damaged in [&[][..], &whole[..35], &whole[..whole.len() - 1], &flipped, &misplaced] {
            fs::write(cache.path(&key), damaged).unwrap();
            assert_eq!(cache.get(&key), None);
            cache.put(&key, &image(7));
            assert_eq!(cache.get(&key), Some(image(7)));
        }
    }

    #[test]
    fn a_full_cache_drops_what_was_used_longest_ago_and_no_other_file() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), capacity: 160_000 };
        let notes = folder.path().join("notes");
        fs::write(&notes, [0; 200_000]).unwrap();
        for number in 1..=3 {
            cache.put(&[number; 32], &image(number));
            let used = SystemTime::UNIX_EPOCH + Duration::from_hours(number.into());
            let file = fs::File::options().write(true).open(cache.path(&[number; 32]));
            file.unwrap().set_modified(used).unwrap();
        }
        assert_eq!(cache.get(&[1; 32]), Some(image(1)));
        cache.put(&[4; 32], &image(4));
        let kept = [1, 2, 3, 4].map(|number| cache.get(&[number; 32]).is_some());
        assert_eq!((kept, notes.exists()), ([true, false, true, true], true));
    }

    #[test]
    fn concurrent_writers_always_leave_one_whole_entry() {
        let folder = tempfile::tempdir().unwrap();
        let cache = &Cache { folder: folder.path().to_owned(), capacity: CAPACITY };
        std::thread::scope(|scope| {
            for writer in 1..=4 {
                scope.spawn(move || {
                    for _ in 0..10 {
                        cache.put(&[0; 32], &image(writer));
                        let found = cache.get(&[0; 32]).unwrap();
                        assert_eq!(found, image(found.bytes[0]));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
