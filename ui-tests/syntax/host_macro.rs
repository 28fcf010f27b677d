use gpu_runtime::prelude::*;

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[kernel]
fn squares(out: &mut [u32]) {
    out[0] = square!(out[1]); //~
}

fn main() {}
