use gpu_runtime::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

fn clear(x: &mut [f32]) {
    x.fill(0.0);
}

#[kernel]
fn in_expression(out: &mut [f32]) {
    out[0] = square(out[1]) + 1.0; //~
}

#[kernel]
fn as_statement(out: &mut [f32]) {
    clear(out); //~
}

#[kernel]
fn method(out: &mut [usize]) {
    out[0] = out.to_vec().len(); //~
}

#[kernel]
fn rare_method(out: &mut [usize]) {
    out[0] = out.get_disjoint_mut([0, 1]).is_ok() as usize; //~
}

#[derive(Clone, Copy, DeviceCopy)]
struct Metres(f32);

impl Metres {
    fn new(value: f32) -> Self {
        Self(value)
    }

    fn feet(self) -> f32 {
        self.0 / 0.3048
    }
}

#[kernel]
fn own_method(lengths: &[Metres], out: &mut [f32]) {
    out[0] = lengths[0].feet(); //~
}

#[kernel]
fn own_function(out: &mut [Metres]) {
    out[0] = Metres::new(1.0); //~
}

fn main() {}
