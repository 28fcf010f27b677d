use gpu_runtime::prelude::*;

#[device]
struct Pair<'a> {
    from: &'a [f32],
    to: &'a mut [f32],
}

#[kernel]
fn copy(pair: Pair) {
    pair.to[0] = pair.from[0];
}

fn main() {
    let gpu = Device::new().unwrap();
    let mut x = gpu.zeros(1).unwrap();
    gpu.launch(1, 1, copy(OnHost::<Pair> { from: &x, to: &mut x })).unwrap(); //~
}
