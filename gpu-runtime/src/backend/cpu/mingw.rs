//! Exact float operations for Windows with MinGW, whose C library rounds them wrongly.
//!
//! `mul_add` and `round` of Rust's floats call these C functions. With MinGW's, the interpreter and
//! device functions on the host would not give the bits of the other engines.
//!
//! # Why this is sound
//!
//! Each function has the name, the signature and the meaning that the C standard gives it.

#![allow(unsafe_code)]

#[unsafe(no_mangle)]
extern "C" fn fma(a: f64, b: f64, c: f64) -> f64 {
    libm::fma(a, b, c)
}

#[unsafe(no_mangle)]
extern "C" fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

#[unsafe(no_mangle)]
extern "C" fn round(value: f64) -> f64 {
    libm::round(value)
}

#[unsafe(no_mangle)]
extern "C" fn roundf(value: f32) -> f32 {
    libm::roundf(value)
}
