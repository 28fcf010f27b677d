use gpu_runtime::prelude::*;

#[device]
fn widened(result: Result<f32, u8>) -> Result<f32, u32> {
    Ok(result? * 2.0) //~
}

fn main() {}
