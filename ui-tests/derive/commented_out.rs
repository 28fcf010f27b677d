use gpu_runtime::prelude::*;

// #[derive(PartialEq)]
#[derive(Clone, Copy, DeviceCopy)]
struct Hour(u8);

impl PartialEq for Hour {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 24 == other.0 % 24
    }
}

#[kernel]
fn same(hours: &[Hour], out: &mut bool) {
    *out = hours[0] == hours[1]; //~
}

fn main() {}
