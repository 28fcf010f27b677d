use gpu_runtime::prelude::*;

#[kernel]
fn everything(out: &mut [u32]) {
    let list = vec![1, 2]; //~
    out[1] = unsafe { *out.get_unchecked(0) }; //~
    let f: &dyn Fn(u32) -> u32 = &|x| x; //~
    let p = &raw const out[0]; //~
    match (out[0], out[1]) {
        (0, a @ 1 | a @ 2) if a > 1 => {} //~
        _ => {}
    }
    #[unroll] //~
    out[0] = 1;
}

fn main() {}
