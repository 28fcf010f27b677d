//! The Rust code of the README and of each page in `docs/`, as `build.rs` has gathered it.

#![allow(unused, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
