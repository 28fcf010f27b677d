use gpu_runtime::prelude::*;

macro_rules! assert {
    ($($ignored:tt)*) => {};
}

#[kernel]
fn unchecked(x: &mut [u32]) {
    assert!(x[0] == 1); //~
    x[0] = 2;
}

fn main() {}
