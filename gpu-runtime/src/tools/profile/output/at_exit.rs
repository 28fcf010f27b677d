//! A last chance to write files, for a program that never drops its device.

#![allow(unsafe_code)]

// SAFETY: this is the signature that C gives `atexit`, and `std` links the C library on every
// platform with threads and files. Any function that lives as long as the process is valid for it.
unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> std::ffi::c_int;
}

/// If the C library has no room for it, `function` is never called.
pub(super) fn call_at_exit(function: extern "C" fn()) {
    atexit(function);
}
