use gpu_runtime::prelude::*;
// In place of another crate's derive of that name.
use std::hash::Hash as PartialEq;

#[device]
#[derive(PartialEq)] //~
struct Word(u32);

fn main() {}
