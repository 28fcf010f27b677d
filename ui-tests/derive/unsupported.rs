use gpu_runtime::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, packed)] //~
struct Packed(u8, u32);

#[derive(Clone, Copy, DeviceCopy)]
union Bits { //~
    float: f32,
    integer: u32,
}

#[derive(Clone, Copy, DeviceCopy)]
struct Borrowing<'a>(&'a f32); //~

#[derive(Clone, Copy, DeviceCopy)]
struct Lap {
    elapsed: std::time::Duration, //~
}

fn main() {}
