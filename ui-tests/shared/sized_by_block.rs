use gpu_runtime::prelude::*;

#[kernel]
fn stage(out: &mut [f32]) {
    #[shared]
    let mut tile: [f32; blockDim.x]; //~
    out[0] = tile[0];
}

fn main() {}
