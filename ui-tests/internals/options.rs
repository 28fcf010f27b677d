use gpu_runtime::prelude::*;

#[device(__model)] //~
fn forge<'a>(bits: [u64; 3]) -> &'a mut [u8] {
    intrinsic!(Reinterpret)
}

#[device]
struct Raw(u8);

#[device]
impl Raw {
    #[device(__library)] //~
    fn unchecked(&self) {}
}

#[device]
fn bare() -> usize {
    intrinsic!(LaneId) //~
}

fn main() {}
