use gpu_runtime::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Failure(u8);

impl From<u8> for Failure {
    fn from(code: u8) -> Self {
        Self(code)
    }
}

#[device]
fn widened(result: Result<f32, u8>) -> Result<f32, Failure> {
    Ok(result? * 2.0) //~
}

fn main() {}
