use gpu_runtime::prelude::*;
use gpu_runtime::tensor::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Posit(u16);

impl Factor<16, 16> for Posit { //~
    type Stored = u16;
    type Sum = f32;
}

fn main() {}
