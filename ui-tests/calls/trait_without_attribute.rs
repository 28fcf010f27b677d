use gpu_runtime::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Ball(f32);

trait Area {
    fn area(&self) -> f32;
}

#[device]
impl Area for Ball { //~
    fn area(&self) -> f32 {
        self.0
    }
}

fn main() {}
