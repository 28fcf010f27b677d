//! Executable memory.
//!
//! # Why this is sound
//!
//! The pages are this value's own, and are written only before anyone can run them. No thread may
//! write and run them at once, except on macOS for x86-64, which has no other way.

#![allow(unsafe_code)]

use std::io;

/// Pages that start with some code.
#[derive(Debug)]
pub(super) struct Pages(Mapping);

impl Pages {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let pages = Self(map(code)?);
        // x86 sees new code by itself.
        if cfg!(target_arch = "x86_64") || flush(pages.start(), code.len()) {
            Ok(pages)
        } else {
            Err(io::Error::other("it cannot flush the instruction cache"))
        }
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

fn flush(_start: *const u8, _len: usize) -> bool {
    #[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos", windows)))]
    // SAFETY: the range is mapped.
    if unsafe { clear_cache::clear_cache(_start, _start.wrapping_add(_len)) } {
        return true;
    }
    false
}

#[cfg(not(target_os = "macos"))]
type Mapping = memmap2::Mmap;

#[cfg(not(target_os = "macos"))]
fn map(code: &[u8]) -> io::Result<Mapping> {
    let mut pages = memmap2::MmapMut::map_anon(code.len())?;
    pages[..code.len()].copy_from_slice(code);
    pages.make_exec()
}

#[cfg(target_os = "macos")]
use macos::{Mapping, map};

/// Under the Hardened Runtime `mprotect` succeeds, and the process is killed when it runs the
/// pages. A mapping with `MAP_JIT` fails at once if the program has no entitlement for it.
#[cfg(target_os = "macos")]
mod macos {
    use std::{io, ptr};

    #[derive(Debug)]
    pub(super) struct Mapping {
        address: usize,
        len: usize,
    }

    pub(super) fn map(code: &[u8]) -> io::Result<Mapping> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: a new mapping, at an address of the system's choice.
        let start = unsafe { libc::mmap(ptr::null_mut(), code.len(), protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the mapping has this length. On Arm, the calls switch this thread alone from
        // running such pages to writing them, and back.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            libc::pthread_jit_write_protect_np(0);
            ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), code.len());
            #[cfg(target_arch = "aarch64")]
            libc::pthread_jit_write_protect_np(1);
        }
        Ok(Mapping { address: start.expose_provenance(), len: code.len() })
    }

    impl Mapping {
        pub(super) fn as_ptr(&self) -> *const u8 {
            ptr::with_exposed_provenance(self.address)
        }
    }

    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: the mapping is this value's own, and no call into it outlives a borrow.
            unsafe { libc::munmap(self.as_ptr().cast_mut().cast(), self.len) };
        }
    }
}
