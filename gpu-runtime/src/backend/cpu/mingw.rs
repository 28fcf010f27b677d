//! Float functions for Windows with MinGW, whose C library gets them wrong.
//!
//! Rust's floats call these C functions. MinGW's `fma` rounds more than once, its `round` takes the
//! number just below a half up, and its `sin`, `cos` and `tan` lose digits as the argument grows. With
//! those, the interpreter and device functions on the host would differ from the other engines.
//!
//! # Why this is sound
//!
//! Each function has the name, the signature and the meaning that the C library gives it.

#![allow(unsafe_code)]

macro_rules! from_libm {
    ($($ty:ty: $name:ident($($parameter:ident),*);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $ty),*) -> $ty {
            libm::$name($($parameter),*)
        }
    )*};
}

from_libm! {
    f32: fmaf(a, b, c);
    f64: fma(a, b, c);
    f32: roundf(value);
    f64: round(value);
    f64: sin(angle);
    f64: cos(angle);
    f64: tan(angle);
}
