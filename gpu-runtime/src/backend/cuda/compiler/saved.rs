//! A file of compiled kernels, with which a program needs no NVRTC.
//!
//! It has the line `gpu-runtime kernels 1`, and then entries. Numbers are little-endian.
//!
//! | bytes | in an entry |
//! | --- | --- |
//! | 8 | the length of the rest after the digest |
//! | 32 | the [`digest`] of that rest |
//! | 32 | the [`key`] of the source |
//! | 3 | the major and the minor of the architecture; 0 for machine code or 1 for PTX |
//! | to a zero byte | the kernel's name |
//! | the rest | what the driver loads |

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use gpu_codegen::cuda::writer::{self, Source};

use super::cache::{Key, digest};
use super::nvrtc::Product;
use super::{Image, architecture};
use crate::backend::cuda::write;
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::model::Capability;

const MAGIC: &str = "gpu-runtime kernels ";
const VERSION: &str = "1";

pub(super) fn heading() -> String {
    format!("{MAGIC}{VERSION}\n")
}

/// Code that has only moved in its file, or to another folder, keeps its key.
pub(super) fn key(kernel: &Kernel, source: &Source) -> Key {
    let options = writer::options(kernel);
    let lines = source.text.lines().filter(|line| !line.trim_start().starts_with("#line "));
    digest(options.iter().map(String::as_str).chain(lines).map(str::as_bytes))
}

#[derive(Debug)]
pub(super) struct Entry {
    pub key: Key,
    pub architecture: Capability,
    pub product: Product,
    pub name: String,
    pub image: Image,
}

impl Entry {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Capability { major, minor } = self.architecture;
        let target = [major as u8, minor as u8, (self.product == Product::Ptx).into()];
        let rest = [&self.key, &target[..], self.name.as_bytes(), &[0], &self.image.bytes].concat();
        [&(rest.len() as u64).to_le_bytes()[..], &digest([&rest[..]]), &rest].concat()
    }

    /// Takes one from the front of `bytes`.
    fn parse(bytes: &mut &[u8]) -> Option<Self> {
        let (len, rest) = bytes.split_first_chunk()?;
        let (expected, rest) = rest.split_first_chunk()?;
        let (rest, later) = rest.split_at_checked(u64::from_le_bytes(*len) as usize)?;
        *bytes = later;
        let (&key, rest) = rest.split_first_chunk().filter(|_| digest([rest]) == *expected)?;
        let (&[major, minor, is_ptx], rest) = rest.split_first_chunk()?;
        let (name, image) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
        Some(Self {
            key,
            architecture: Capability::new(major.into(), minor.into()),
            product: if is_ptx == 1 { Product::Ptx } else { Product::Cubin },
            name: String::from_utf8_lossy(name).into_owned(),
            image: Image { bytes: image[1..].to_vec(), registers: 0 },
        })
    }

    /// Machine code runs on later cards of its major version, and PTX on all later ones.
    fn runs_on(&self, card: Capability) -> bool {
        self.architecture <= card
            && (self.product == Product::Ptx || self.architecture.major == card.major)
    }
}

#[derive(Debug)]
pub(crate) struct Saved {
    /// What errors call the file.
    name: String,
    identity: Key,
    pub(super) entries: HashMap<Key, Vec<Entry>>,
}

impl Saved {
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self, Error> {
        let refusal = |why: &str| {
            Error::new(ErrorKind::InvalidConfiguration, format!("{name} {why}"))
                .help("`GPU_SAVE_KERNELS`, or `save_kernels` on the builder, writes such a file")
        };
        let (line, mut rest) =
            bytes.split_at(bytes.iter().position(|&it| it == b'\n').map_or(0, |it| it + 1));
        let Some(version) = line.strip_prefix(MAGIC.as_bytes()) else {
            return Err(refusal("is not a file of kernels"));
        };
        let version = String::from_utf8_lossy(version.trim_ascii());
        if version != VERSION {
            return Err(refusal(&format!(
                "has format {version}, and this program reads {VERSION}"
            )));
        }
        let mut entries = HashMap::<_, Vec<_>>::new();
        while !rest.is_empty() {
            let entry = Entry::parse(&mut rest).ok_or_else(|| {
                refusal("is damaged or cut short")
                    .help("it is binary: copy it unchanged, or delete it and save again")
            })?;
            entries.entry(entry.key).or_default().push(entry);
        }
        Ok(Self { name: name.to_owned(), identity: digest([bytes]), entries })
    }

    pub(in crate::backend::cuda) fn identity(&self) -> Key {
        self.identity
    }

    /// An error unless it has a kernel for a card.
    pub fn require(&self, kernel: &Arc<Kernel>, card: Capability) -> Result<(), Error> {
        let find = || self.image(kernel, &write(kernel, None)?, card).map(drop);
        crate::launch::cache::get(kernel, (self.identity, card), find)
    }

    pub(in crate::backend::cuda) fn image(
        &self,
        kernel: &Kernel,
        source: &Source,
        card: Capability,
    ) -> Result<&Image, Error> {
        let same = self.entries.get(&key(kernel, source)).map_or(&[][..], Vec::as_slice);
        let suitable = same.iter().filter(|entry| entry.runs_on(card));
        match suitable.max_by_key(|entry| (entry.product == Product::Cubin, entry.architecture)) {
            Some(entry) => Ok(&entry.image),
            None => Err(self.lacks(kernel, same, card)),
        }
    }

    fn lacks(&self, kernel: &Kernel, same: &[Entry], card: Capability) -> Error {
        let (file, name, wanted) = (&self.name, kernel.name, architecture(card));
        let refusal = |title| {
            Error::new(ErrorKind::Unsupported, title).at(kernel.site(kernel.site).location, "")
        };
        let error = if !same.is_empty() {
            let others: BTreeSet<_> = same.iter().map(|it| architecture(it.architecture)).collect();
            refusal(format!("{file} has no code for {wanted} of kernel `{name}`"))
                .note(format!("it was compiled for {}", Vec::from_iter(others).join(", ")))
        } else if self.entries.values().flatten().any(|entry| entry.name == name) {
            refusal(format!("kernel `{name}` in {file} is stale")).note(
                "its code has changed since, or the version of `gpu-runtime`; or it was saved only \
                 for other generic arguments",
            )
        } else {
            refusal(format!("kernel `{name}` is missing from {file}"))
                .note("only the kernels that a run launches are saved")
        };
        error.help(format!("run this launch with `GPU_SAVE_KERNELS` and `GPU_COMPILE={wanted}`"))
    }
}
