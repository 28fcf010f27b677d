use gpu_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceCopy)]
struct Version(u8, u8);

#[kernel]
fn compare(versions: &[Version], out: &mut [bool]) {
    out[0] = versions[0] < versions[1]; //~
    out[1] = versions[0].eq(&Version(1, 0)); //~
}

fn main() {}
