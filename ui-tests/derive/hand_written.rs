use gpu_runtime::prelude::*;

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

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
enum Alarm {
    Off,
    At(Hour),
}

#[kernel]
fn same_alarm(alarms: &[Alarm], out: &mut bool) {
    *out = alarms[0] != alarms[1]; //~
}

fn main() {}
