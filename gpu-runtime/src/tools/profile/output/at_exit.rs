//! A last chance to write files, for a program that never drops its device.

#![allow(unsafe_code)]

use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};

use crate::sync::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The process is ending, and its other threads still run.
    Orderly,
    /// The process has killed its other threads, whatever locks they held. Or only a thread is ending.
    #[cfg_attr(not(windows), allow(dead_code))]
    Abrupt,
}

impl Ending {
    /// `None` if waiting for the lock might never end.
    pub fn lock<T>(self, mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
        match mutex.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => (self == Self::Orderly).then(|| lock(mutex)),
        }
    }
}

static FUNCTION: OnceLock<fn(Ending)> = OnceLock::new();

// SAFETY: this is the signature that C gives `atexit`, and `std` links the C library on every
// platform with threads and files. Any function that lives as long as the process is valid for it.
unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> std::ffi::c_int;
}

/// Only the first function counts. It may be called several times, or never if the system has no room.
pub(super) fn call_at_exit(function: fn(Ending)) {
    extern "C" fn on_exit() {
        call(Ending::Orderly);
    }
    if FUNCTION.set(function).is_ok() {
        atexit(on_exit);
    }
    #[cfg(windows)]
    windows::watch_this_thread();
}

fn call(ending: Ending) {
    if let Some(function) = FUNCTION.get() {
        function(ending);
    }
}

/// There `process::exit` goes past the C library. Windows still runs the program's TLS callbacks.
/// Wine does not, but both run the FLS callbacks of the thread that exits.
#[cfg(windows)]
mod windows {
    use std::ffi::c_void;
    use std::ptr;
    use std::sync::LazyLock;

    use super::{Ending, call};

    const DLL_PROCESS_DETACH: u32 = 0;
    const FLS_OUT_OF_INDEXES: u32 = u32::MAX;

    // SAFETY: the linker gathers the sections `.CRT$XL?` into the module's list of TLS callbacks,
    // which are pointers to functions of this signature. `std` has one there too, so the list exists.
    #[unsafe(link_section = ".CRT$XLB")]
    #[used]
    static CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_event;

    // SAFETY: these are the signatures of `fibersapi.h`. Only an index of our own is ever set, and
    // nothing reads through its value.
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn FlsAlloc(callback: extern "system" fn(*const c_void)) -> u32;
        safe fn FlsSetValue(index: u32, value: *const c_void) -> i32;
    }

    extern "system" fn on_event(_: *mut c_void, reason: u32, _: *mut c_void) {
        if reason == DLL_PROCESS_DETACH {
            call(Ending::Abrupt);
        }
    }

    pub(super) fn watch_this_thread() {
        extern "system" fn on_end(_: *const c_void) {
            call(Ending::Abrupt);
        }
        static INDEX: LazyLock<u32> = LazyLock::new(|| FlsAlloc(on_end));
        if *INDEX != FLS_OUT_OF_INDEXES {
            // A null value gets no call.
            FlsSetValue(*INDEX, ptr::dangling());
        }
    }
}
