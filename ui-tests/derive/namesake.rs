use gpu_runtime::prelude::*;
// In place of another crate's derive of that name.
use std::prelude::v1::Hash as Ord;

#[device]
#[derive(PartialEq, Eq, PartialOrd, Ord)] //~
struct Word(u32);

impl std::cmp::Ord for Word {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.0.cmp(&self.0)
    }
}

fn main() {}
