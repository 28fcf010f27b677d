use gpu_runtime::prelude::*;

struct Settings {
    scale: f32,
}

#[kernel]
fn vector(x: Vec<f32>, out: &mut [f32]) { //~
    out[0] = x[0];
}

#[kernel]
fn string(name: String, out: &mut [usize]) { //~
    out[0] = name.len();
}

#[kernel]
fn text(name: &str, out: &mut [usize]) { //~
    out[0] = name.len();
}

#[kernel]
fn underived(settings: Settings, out: &mut [f32]) { //~
    out[0] = settings.scale;
}

#[kernel]
fn underived_element(settings: &[Settings], out: &mut [f32]) { //~
    out[0] = settings[0].scale;
}

fn main() {}
